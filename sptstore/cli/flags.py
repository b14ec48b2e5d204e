"""The flags, which are made from the declared options, and the files that commands name."""

import argparse
import errno
import os
import sys
from collections.abc import Callable, Iterable
from typing import IO, Any

from sptstore._core.errors import Message
from sptstore.cli import parsers
from sptstore.io.options import Group, Option, Reading, Running

FILE_HELP = "a file, or - for standard input"

# How a command takes each kind of option that has no choices.
KINDS: dict[str, dict[str, Any]] = {
    "str": {},
    "int": {"type": int, "metavar": "N"},
    "int or str": {"metavar": "SIZE"},
    "path": {"type": parsers.folder, "metavar": "DIR"},
    "dtype": {"type": parsers.dtype, "metavar": "TYPE"},
    "sequence of int": {"type": parsers.integers, "metavar": "N,N"},
    "sequence of int or str": {"metavar": "N,TITLE"},
    "Layout or str": {"type": parsers.layout, "metavar": "LAYOUT"},
    "tuple": {"type": parsers.selection, "metavar": "ITEMS"},
}
NOT_FLAGS = ("mmap", "progress")
REARRANGING = ("select", "axes")
SHORT_FLAGS = {"source_format": "--from", "target_format": "--to", "overwrite": "--force", "concat_axis": "--axis"}


def converting_flag(option: str) -> str:
    """The flag for an argument of `sptstore.convert`."""
    if option.endswith("=False"):
        return f"--no-{converting_flag(option.removesuffix('=False'))[2:]}"
    return SHORT_FLAGS.get(option, "--" + option.replace("_", "-"))


def reading_flag(option: str) -> str:
    """The flag for an option of a command that only reads. Its name may start with a side."""
    if option.endswith("=False"):
        return f"--no-{reading_flag(option.removesuffix('=False'))[2:]}"
    return "--" + "-".join("from" if word == "format" else word for word in option.split("_"))


def help_of(option: Option, flag: Callable[[str], str]) -> str:
    """The option's meaning in argparse's manner, with flags for the options that it names."""
    text = Message(option.meaning.replace("{", "{{").replace("}", "}}")).text(flag).replace("%", "%%")
    return text[0].lower() + text[1:].removesuffix(".")


def add_option(parser: Any, name: str, option: Option, flag: Callable[[str], str]) -> None:
    meaning, metavar = help_of(option, flag), name.rpartition("_")[2].upper()
    if option.default is True:
        parser.add_argument(f"--no-{flag(name)[2:]}", dest=name, action="store_false", help=f"do not {meaning}")
    elif option.default is False:
        parser.add_argument(flag(name), dest=name, action="store_true", help=meaning)
    elif option.choices:
        listed = ", ".join(map(str, option.choices))
        settings = {"type": type(option.choices[0]), "choices": option.choices, "metavar": metavar}
        parser.add_argument(flag(name), dest=name, help=f"{meaning} ({listed})", **settings)
    else:
        parser.add_argument(flag(name), dest=name, help=meaning, **{"metavar": metavar, **KINDS[option.kind]})


def add_group(
    parser: Any, group: type[Group], flag: Callable[[str], str], side: str = "", without: Iterable[str] = ()
) -> None:
    for public, name in group.public_names(side).items():
        if name not in (*NOT_FLAGS, *without):
            add_option(parser, public, group.declared()[name], flag)


def options_to_read(without: Iterable[str] = REARRANGING) -> list[str]:
    return [name for name in Reading.declared() if name not in (*NOT_FLAGS, *without)]


def add_reading(parser: argparse.ArgumentParser, side: str = "", without: Iterable[str] = REARRANGING) -> None:
    """With a side, every option is named for it."""
    group = parser.add_argument_group(f"reading {side.upper() or 'FILE'}")
    for name in options_to_read(without):
        add_option(group, f"{side}_{name}" if side else name, Reading.declared()[name], reading_flag)


def add_scanning(parser: argparse.ArgumentParser) -> None:
    add_group(parser, Running, reading_flag)
    add_reading(parser)


def given(arguments: argparse.Namespace, *groups: type[Group]) -> dict[str, Any]:
    """The options of these groups that the command has flags for."""
    return {name: value for name, value in vars(arguments).items() if any(name in each.declared() for each in groups)}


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
