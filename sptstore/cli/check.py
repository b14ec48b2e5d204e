"""Validate a whole file, checksums included."""

import argparse
import io
import os
import sys
from contextlib import ExitStack, suppress
from functools import partial

from sptstore._core.errors import Error, FormatError
from sptstore.cli.flags import add_scanning, open_source, reading_flag, running_of
from sptstore.cli.terminal import BAD_DATA, complain, counted, printable, shape_text
from sptstore.io.progress import metered
from sptstore.io.streams import Source

EXAMPLES = """\
sptstore check matrix.mtx.gz
sptstore check from-zero.tns --index-base 0"""
SHOWN = 100  # characters of a line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] FILE"
    add_scanning(parser)


def part_of_line(path: str, line: int, skipped: int) -> bytes:
    """Read again, in bounded memory: the reader has moved on by the time that it knows of a fault."""
    with ExitStack() as stack:
        text = stack.enter_context(io.TextIOWrapper(Source(path, stack).decoded, "latin-1"))
        for block in iter(partial(text.read, 1 << 20), ""):
            if (ends := block.count("\n")) >= line - 1:
                rest = block.split("\n", line - 1)[-1] + text.read(skipped + SHOWN + 1)
                return rest.partition("\n")[0][skipped : skipped + SHOWN + 1].encode("latin-1")
            line -= ends
    return b""


def show_line(path: str, line: int, column: int | None) -> None:
    skipped = max(0, (column or 1) - 1 - SHOWN // 2)
    with suppress(Error, OSError, EOFError):
        part = part_of_line(path, line, skipped)
        lead = "..." if skipped else ""
        tail = "..." if len(part) > SHOWN else ""

        def shown(data: bytes) -> str:
            return lead + printable(data.decode("utf-8", "backslashreplace").replace("\t", " "))

        print(f"  {line} | {shown(part[:SHOWN])}{tail}", file=sys.stderr)
        if column is not None:
            print(f"  {' ' * len(str(line))} | {' ' * len(shown(part[: column - 1 - skipped]))}^", file=sys.stderr)


def run(arguments: argparse.Namespace) -> int:
    from sptstore.io.scan import scanning_budget, validate

    budget = scanning_budget(running_of(arguments), arguments.temp_dir)
    try:
        with metered(True) as meter, ExitStack() as stack:
            files = open_source(arguments, stack, meter.first_step(), every_key=True)
            tensors = [validate(file, budget) for file in files]
        if not tensors:
            raise FormatError("the file holds no tensor", arguments.source)
    except Error as error:
        complain(error, reading_flag)
        if error.line and error.path == arguments.source and os.path.isfile(arguments.source):
            show_line(arguments.source, error.line, error.column)
        return BAD_DATA
    for tensor in tensors:
        name = arguments.source + (f" {tensor.key}" if tensor.key else "")
        entries = counted(tensor.number_of_entries or 0, "entry", "entries")
        print(printable(f"{name}: ok, {shape_text(tensor.shape or ())} {tensor.dtype}, {entries}"))
    return 0
