"""The flags that several commands have, and the files that they name."""

import argparse
import re
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO, Any

from sptstore._arrays import value_type
from sptstore.io.formats import FORMATS, OpenFile, open_tensors
from sptstore.io.options import Reading, Running
from sptstore.io.progress import Report

DIALECTS = ("frostt", "mlir", "parti", "sptensor")
FIELDS = ("real", "integer", "unsigned-integer", "complex", "pattern")
SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")
FILE_HELP = "a file, or - for standard input"


def integers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.split("[,x]", text)))


def dtype(name: str) -> str:
    value_type(name)
    return name


# These describe a file, whether it is read or written.
OF_A_FILE: dict[str, dict[str, Any]] = {
    "format": {"choices": list(FORMATS)},
    "key": {"metavar": "KEY", "help": "a path in an HDF5 file, or a constant's name in an MLIR module"},
    "dialect": {"choices": DIALECTS, "help": "of a .tns file"},
    "field": {"choices": FIELDS, "metavar": "FIELD", "help": f"of a .mtx file: {', '.join(FIELDS)}"},
    "symmetry": {"choices": SYMMETRIES, "metavar": "SYMMETRY", "help": f"of a .mtx file: {', '.join(SYMMETRIES)}"},
}
OF_READING: dict[str, dict[str, Any]] = {
    "dtype": {"type": dtype, "metavar": "TYPE", "help": "the value type, such as float32"},
    "shape": {"type": integers, "metavar": "SHAPE", "help": "such as 6x7x8"},
    "index_base": {"type": int, "choices": (0, 1)},
}


def reading_flag(option: str, side: str = "") -> str:
    return "--" + (side and f"{side}-") + ("from" if option == "format" else option.replace("_", "-"))


def add_reading(parser: argparse.ArgumentParser, side: str = "") -> None:
    name = side.upper() or "FILE"
    group = parser.add_argument_group(f"reading {name}", f"These override what {name} says or leaves open.")
    for option, settings in (OF_A_FILE | OF_READING).items():
        group.add_argument(reading_flag(option, side), dest=side + option, **settings)


def add_running(parser: argparse.ArgumentParser, limit_help: str, temp_dir: str | None) -> None:
    parser.add_argument("--threads", type=int, metavar="N", help="default: the CPUs that the process may use")
    parser.add_argument("--memory-limit", metavar="SIZE", help=f"such as 2GB; {limit_help}")
    if temp_dir:
        parser.add_argument("--temp-dir", metavar="DIR", help=f"for what does not fit in memory; default: {temp_dir}")


def add_scanning(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="FILE", help=FILE_HELP)
    add_running(parser, "default: 256MB", "the system's")
    add_reading(parser)


def reading_of(arguments: argparse.Namespace, side: str = "") -> Reading:
    return Reading(**{option: getattr(arguments, side + option) for option in OF_A_FILE | OF_READING})


def running_of(arguments: argparse.Namespace) -> Running:
    return Running(arguments.threads, arguments.memory_limit)


def source_named(name: str) -> str | IO[bytes]:
    return sys.stdin.buffer if name == "-" else name


def open_source(
    arguments: argparse.Namespace, stack: ExitStack, running: Running, report: Report | None, *, every_key: bool
) -> Sequence[OpenFile]:
    reading = reading_of(arguments)._replace(every_key=every_key and arguments.key is None)
    reading = reading._replace(wants_comment=arguments.command == "info")
    return open_tensors(source_named(arguments.source), stack, reading, running, report)
