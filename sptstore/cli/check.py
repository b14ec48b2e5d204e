"""Validate whole files, checksums included."""

import argparse
import io
import os
import sys
from contextlib import ExitStack, suppress
from functools import partial

import sptstore
from sptstore import Error
from sptstore.cli.flags import FILE_HELP, add_scanning, given, reading_flag, source_named
from sptstore.cli.terminal import BAD_DATA, complain, counted, printable, shape_text
from sptstore.io.options import Reading, Running
from sptstore.io.streams import Source

EXAMPLES = """\
sptstore check matrix.mtx.gz matrix.h5
sptstore check from-zero.tns --index-base 0"""
FLAG = reading_flag
SHOWN = 100  # characters of a line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] FILE..."
    parser.add_argument("sources", metavar="FILE", nargs="+", help=FILE_HELP)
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


def is_sound(source: str, arguments: argparse.Namespace) -> bool:
    try:
        tensors = sptstore.check(source_named(source), progress=True, **given(arguments, Reading, Running))
    except (Error, OSError) as error:
        sys.stdout.flush()
        complain(error, FLAG)
        if isinstance(error, Error) and error.line and error.path == source and os.path.isfile(source):
            show_line(source, error.line, error.column)
        return False
    for tensor in tensors:
        name = source + (f" {tensor.key}" if tensor.key else "")
        entries = counted(tensor.number_of_entries or 0, "entry", "entries")
        print(printable(f"{name}: ok, {shape_text(tensor.shape or ())} {tensor.dtype}, {entries}"))
    return True


def run(arguments: argparse.Namespace) -> int:
    faults = sum(not is_sound(source, arguments) for source in arguments.sources)
    return BAD_DATA if faults else 0
