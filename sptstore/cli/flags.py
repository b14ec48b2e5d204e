"""The flags that several commands have, and the files that they name."""

import argparse
import errno
import os
import re
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO, Any, get_args

from sptstore._core.arrays import value_type
from sptstore._core.choices import Dialect, Field, IndexBase, Symmetry
from sptstore.io.options import Reading, Running
from sptstore.io.progress import Report
from sptstore.io.table import FORMATS, OpenFile, open_tensors

DIALECTS, FIELDS, SYMMETRIES = get_args(Dialect), get_args(Field), get_args(Symmetry)
FILE_HELP = "a file, or - for standard input"


def integers(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, re.split("[,x]", text)))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected whole numbers joined by , or x, not {text!r}") from None


def dtype(name: str) -> str:
    try:
        value_type(name)
    except (TypeError, ValueError):
        raise argparse.ArgumentTypeError(
            f"expected a value type such as bool, uint8, int64, bfloat16, float32 or complex128, not {name!r}"
        ) from None
    return name


def folder(path: str) -> str:
    if not os.path.isdir(path):
        raise argparse.ArgumentTypeError(f"{path!r} is not a folder")
    return path


# These describe a file, whether it is read or written.
OF_A_FILE: dict[str, dict[str, Any]] = {
    "format": {"choices": list(FORMATS), "help": "the format, where the file does not show it"},
    "key": {"metavar": "KEY", "help": "a path in an HDF5 file, or a constant's name in an MLIR module"},
    "dialect": {"choices": DIALECTS, "help": "of a .tns file"},
    "field": {"choices": FIELDS, "metavar": "FIELD", "help": f"of a .mtx file: {', '.join(FIELDS)}"},
    "symmetry": {"choices": SYMMETRIES, "metavar": "SYMMETRY", "help": f"of a .mtx file: {', '.join(SYMMETRIES)}"},
}
OF_READING: dict[str, dict[str, Any]] = {
    "dtype": {"type": dtype, "metavar": "TYPE", "help": "the value type, such as float32"},
    "shape": {"type": integers, "metavar": "SHAPE", "help": "such as 6x7x8"},
    "index_base": {"type": int, "choices": get_args(IndexBase), "help": "what the indices in a text file count from"},
}


def reading_flag(option: str, side: str = "") -> str:
    """The flag for an option, whose name may start with its side already."""
    words = [side, *option.split("_")] if side else option.split("_")
    return "--" + "-".join("from" if word == "format" else word for word in words)


def add_reading(parser: argparse.ArgumentParser, side: str = "") -> None:
    name = side.upper() or "FILE"
    group = parser.add_argument_group(f"reading {name}", f"These override what {name} says or leaves open.")
    for option, settings in (OF_A_FILE | OF_READING).items():
        group.add_argument(reading_flag(option, side), dest=side + option, **settings)


def add_running(parser: argparse.ArgumentParser, limit_help: str, temp_dir: str | None) -> None:
    parser.add_argument("--threads", type=int, metavar="N", help="default: the CPUs that the process may use")
    parser.add_argument("--memory-limit", metavar="SIZE", help=f"such as 2GB; {limit_help}")
    if temp_dir:
        parser.add_argument("--temp-dir", type=folder, metavar="DIR", help=f"for spill files; default: {temp_dir}")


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


def target_named(name: str, is_text: bool) -> str | IO[bytes]:
    if name == "-" and not is_text and sys.stdout.isatty():
        raise ValueError("the output is not text, so it is not written to a terminal")
    return sys.stdout.buffer if name == "-" else name


def keep_existing(name: str) -> None:
    """A pipe or a device is written to, so there is nothing to lose."""
    if name != "-" and os.path.isfile(name):
        raise FileExistsError(errno.EEXIST, "the file exists; pass --force to replace it", name)


def open_source(
    arguments: argparse.Namespace, stack: ExitStack, report: Report | None, *, every_key: bool
) -> Sequence[OpenFile]:
    running = running_of(arguments).at_least_buffers()
    reading = reading_of(arguments)._replace(every_key=every_key and arguments.key is None)
    reading = reading._replace(wants_comment=arguments.command == "info")
    return open_tensors(source_named(arguments.source), stack, reading, running, report)
