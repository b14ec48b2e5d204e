"""Compare two files by the value at every coordinate, whatever their formats and layouts."""

import argparse

import sptstore
from sptstore._core.errors import at_path, on_side
from sptstore.cli.flags import FILE_HELP, add_group, add_reading, given, options_to_read, reading_flag, source_named
from sptstore.cli.parsers import count
from sptstore.cli.terminal import BAD_DATA, counted, print_table, shape_text
from sptstore.io.options import Running

EXAMPLES = """\
sptstore diff web.mtx web.h5
sptstore diff single.tns double.tns --rtol 1e-6
sptstore diff cells.h5ad cells.h5ad --b-key layers/counts"""
FLAG = reading_flag


def tolerance(text: str) -> float:
    if not 0 <= float(text) < float("inf"):
        raise ValueError(text)
    return float(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] A B"
    parser.add_argument("a", metavar="A", help=FILE_HELP)
    parser.add_argument("b", metavar="B", help=FILE_HELP)
    parser.add_argument("--rtol", type=tolerance, default=0.0, help="values agree when |a - b| <= ATOL + RTOL * |b|")
    parser.add_argument("--atol", type=tolerance, default=0.0, help="both are 0 by default; NaN agrees with NaN")
    parser.add_argument("--show", type=count, default=10, metavar="N", help="list the first N differences (10)")
    add_group(parser, Running, FLAG, without=["temp_dir"])
    for side in "ab":
        add_reading(parser, side)


def load(arguments: argparse.Namespace, side: str) -> sptstore.Tensor:
    name = getattr(arguments, side)
    options = {option: getattr(arguments, f"{side}_{option}") for option in options_to_read()}
    with on_side(side, options), at_path("<stdin>" if name == "-" else name):
        tensor = sptstore.load(source_named(name), progress=True, **options, **given(arguments, Running))
        return tensor.to_layout("coo", threads=arguments.threads)


def run(arguments: argparse.Namespace) -> int:
    if arguments.a == arguments.b == "-":
        raise ValueError("only one of the files can be standard input")
    a, b = load(arguments, "a"), load(arguments, "b")
    if a.shape != b.shape:
        print(f"the shapes differ: {shape_text(a.shape)} and {shape_text(b.shape)}")
        return BAD_DATA
    total, coords = sptstore.differences(
        a, b, rtol=arguments.rtol, atol=arguments.atol, limit=arguments.show, threads=arguments.threads
    )
    cells = list(map(tuple, coords.T.tolist()))
    if total == 0:
        return 0
    print(counted(total, "value differs", "values differ") + ("; coordinates count from 0" if cells else ""))
    # As Python numbers, so that a float32 shows the digits that make it differ from a float64.
    rows = [("at", "A", "B"), *((f"({', '.join(map(str, at))})", str(a[at].item()), str(b[at].item())) for at in cells)]
    print_table(rows if cells else [])
    if cells and total > len(cells):
        print(f"... and {total - len(cells):,} more")
    return BAD_DATA
