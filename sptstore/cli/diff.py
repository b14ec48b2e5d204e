"""Compare two files by the value at every coordinate, whatever their formats and layouts."""

import argparse
from contextlib import ExitStack

from sptstore._core.columns import differences
from sptstore._core.errors import at_path, on_side
from sptstore._core.tensor import Tensor
from sptstore.cli.flags import (
    FILE_HELP,
    OF_A_FILE,
    OF_READING,
    add_reading,
    add_running,
    reading_of,
    running_of,
    source_named,
)
from sptstore.cli.terminal import BAD_DATA, counted, shape_text
from sptstore.io.progress import metered
from sptstore.io.streams import name_of
from sptstore.io.table import open_tensors

EXAMPLES = """\
sptstore diff web.mtx web.h5
sptstore diff single.tns double.tns --rtol 1e-6
sptstore diff cells.h5ad cells.h5ad --b-key layers/counts"""


def tolerance(text: str) -> float:
    if not 0 <= float(text) < float("inf"):
        raise ValueError(text)
    return float(text)


def count(text: str) -> int:
    if not 0 <= int(text) < 2**63:
        raise ValueError(text)
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] A B"
    parser.add_argument("a", metavar="A", help=FILE_HELP)
    parser.add_argument("b", metavar="B", help=FILE_HELP)
    parser.add_argument("--rtol", type=tolerance, default=0.0, help="values agree when |a - b| <= ATOL + RTOL * |b|")
    parser.add_argument("--atol", type=tolerance, default=0.0, help="both are 0 by default; NaN agrees with NaN")
    parser.add_argument("--show", type=count, default=10, metavar="N", help="list the first N differences (10)")
    add_running(parser, "a larger tensor is refused", None)
    for side in "ab":
        add_reading(parser, side)


def load(arguments: argparse.Namespace, side: str) -> Tensor:
    running, source = running_of(arguments), source_named(getattr(arguments, side))
    with on_side(side, OF_A_FILE | OF_READING), at_path(name_of(source)), metered(True) as meter, ExitStack() as stack:
        (file,) = open_tensors(source, stack, reading_of(arguments, side), running, meter.first_step())
        return file.load().to_layout("coo", threads=running.threads)


def run(arguments: argparse.Namespace) -> int:
    if arguments.a == arguments.b == "-":
        raise ValueError("only one of the files can be standard input")
    a, b = load(arguments, "a"), load(arguments, "b")
    if a.shape != b.shape:
        print(f"the shapes differ: {shape_text(a.shape)} and {shape_text(b.shape)}")
        return BAD_DATA
    call = running_of(arguments).call(None)
    total, cells = differences(a, b, arguments.rtol, arguments.atol, arguments.show, call)
    if total == 0:
        return 0
    print(counted(total, "value differs", "values differ") + ("; coordinates count from 0" if cells else ""))
    # As Python numbers, so that a float32 shows the digits that make it differ from a float64.
    rows = [("at", "A", "B"), *((f"({', '.join(map(str, at))})", str(a[at].item()), str(b[at].item())) for at in cells)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows if cells else ():
        print("  ".join(text.ljust(width) for text, width in zip(row, widths, strict=True)).rstrip())
    if cells and total > len(cells):
        print(f"... and {total - len(cells):,} more")
    return BAD_DATA
