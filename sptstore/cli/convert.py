"""Convert a file to another format or layout."""

import argparse
import os
import stat
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from sptstore import Error, FormatError, Layout
from sptstore._core.errors import Message, OptionError, message_of, place_of
from sptstore.cli.flags import (
    FILE_HELP,
    OF_A_FILE,
    OF_READING,
    add_running,
    integers,
    keep_existing,
    source_named,
    target_named,
)
from sptstore.cli.terminal import counted, layout_text, printable, shape_text, size_text
from sptstore.io.replacing import adds_key, check_path, is_replaced
from sptstore.io.table import format_to_write

if TYPE_CHECKING:
    from sptstore.io.conversion import Summary

EXAMPLES = """\
sptstore convert web.mtx.gz web.h5 --layout csr --compression gzip
sptstore convert nell-2.tns.gz nell-2.h5 --layout csf --memory-limit 2GB
sptstore convert cells.h5ad - --source-key layers/counts --to mtx | head"""


def flag(option: str) -> str:
    """The flag for an argument of `sptstore.convert`."""
    return {"source_format": "--from", "target_format": "--to", "overwrite": "--force"}.get(
        option, "--" + option.replace("_", "-")
    )


def layout(text: str) -> str:
    """The tensor's rank is not known yet, and the names that need one take any."""
    with suppress(Error):
        Layout.parse(text, 2)
        return text
    try:
        Layout.parse(text)
    except Error as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] IN OUT"
    parser.add_argument("source", metavar="IN", help=FILE_HELP)
    parser.add_argument("target", metavar="OUT", help="a file, or - for standard output")
    parser.add_argument("--force", action="store_true", help="replace OUT if it exists")
    parser.add_argument("--quiet", action="store_true", help="show no progress, and do not say what was written")
    add_running(parser, "default: most of what is free", "the folder of OUT")

    reading = parser.add_argument_group("reading", "These override what IN says or leaves open.")
    writing = parser.add_argument_group("writing", "A field and a symmetry are verified against the data.")
    for side, group in (("source", reading), ("target", writing)):
        for option, settings in OF_A_FILE.items():
            group.add_argument(flag(f"{side}_{option}"), dest=f"{side}_{option}", **settings)
    for option, settings in OF_READING.items():
        reading.add_argument(flag(option), **settings)
    reading.add_argument("--axes", type=integers, help="transpose on the way in, such as 1,0")
    writing.add_argument("--comment", metavar="TEXT", help="default: the comment of IN")
    writing.add_argument("--compression", choices=("gzip",), help="of an HDF5 file; for text, end OUT with .gz")
    writing.add_argument("--binsparse-version", choices=("0.1.0", "0.1"), help="Finch needs 0.1")
    writing.add_argument("--no-fsync", dest="fsync", action="store_false", help="do not wait for the disk")

    packing = parser.add_argument_group("packing")
    packing.add_argument(
        "--layout", type=layout, help="such as csr or csf:2,0,1; text is written in the layout's order"
    )
    packing.add_argument("--index-width", type=int, choices=(32, 64), help="default: the narrower that fits")
    packing.add_argument(
        "--duplicates", choices=("sum", "first", "last", "error"), help="how entries with the same coordinates merge"
    )


def report(target: str, summary: "Summary", seconds: float) -> None:
    notes = [f"{shape_text(summary.shape)} {summary.dtype}", counted(summary.entries, "entry", "entries")]
    if summary.layout is not None:
        notes.append(layout_text(summary.layout))
    if summary.expanded:
        notes.append(f"{summary.expanded} triangle expanded")
    if summary.merged:
        notes.append(f"{counted(summary.merged, 'duplicate')} merged")
    size = size_text(os.path.getsize(target))
    line = f"wrote {target}: {', '.join(notes)} ({size} in {seconds:.2f} s{', through spill files' * summary.spilled})"
    print(printable(line), file=sys.stderr)


def target_format(arguments: argparse.Namespace) -> str:
    if arguments.target == "-" and not arguments.target_format:
        raise OptionError(Message("writing to standard output needs `target_format`"))
    try:
        return format_to_write(arguments.target, arguments.target_format)
    except FormatError as error:
        raise OptionError(
            Message("{place}{cause}", place=place_of(error), cause=message_of(error).with_options("target_{}".format))
        ) from None


def is_onto_itself(source: str, target: str) -> bool:
    try:
        read, written = os.stat(0 if source == "-" else source), os.stat(1 if target == "-" else target)
    except OSError:
        return False
    return os.path.samestat(read, written) and stat.S_ISREG(read.st_mode)


def keep_the_rest(target: str) -> None:
    """Any file needs --force to replace itself, so there the flag cannot also mean that the rest of it may go."""
    if target == "-" or not is_replaced(target):
        raise ValueError("standard output is the file that is being read")
    try:
        check_path(target, None, None, False)
    except FileExistsError:
        raise FormatError(
            "converting the file onto itself would lose the rest of it; give OUT another name", target
        ) from None


def run(arguments: argparse.Namespace) -> None:
    from sptstore.io.conversion import convert_file

    source, target, format = arguments.source, arguments.target, target_format(arguments)
    options = {name: value for name, value in vars(arguments).items() if name not in ("source", "target")}
    if target == "-" or not adds_key(target, format, arguments.target_key):
        if is_onto_itself(source, target):
            keep_the_rest(target)
        if not arguments.force and target != "-" and is_replaced(target):
            keep_existing(target)
    start = time.perf_counter()
    summary = convert_file(
        source_named(source),
        target_named(target, is_text=format != "hdf5"),
        overwrite=arguments.force,
        progress=not arguments.quiet,
        **options,
    )
    if not arguments.quiet and target != "-" and os.path.isfile(target):
        report(target, summary, time.perf_counter() - start)
