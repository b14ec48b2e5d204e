"""Convert a file to another format or layout."""

import argparse
import errno
import os
import sys
import time
from typing import TYPE_CHECKING

from sptstore.cli.flags import FILE_HELP, OF_A_FILE, OF_READING, add_running, integers, source_named
from sptstore.cli.terminal import counted, layout_text, printable, shape_text, size_text
from sptstore.io.formats import format_to_write
from sptstore.io.streams import split_suffixes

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
    packing.add_argument("--layout", help="such as csr or csf:2,0,1; text is written in the layout's order")
    packing.add_argument("--index-width", type=int, choices=(32, 64))
    packing.add_argument("--duplicates", choices=("sum", "first", "last", "error"))


def adds_a_key(arguments: argparse.Namespace) -> bool:
    """The HDF5 writer then keeps what the file holds, and itself refuses a key that is taken."""
    if not (arguments.target_key or "").strip("/.") or split_suffixes(arguments.target)[0] == ".h5ad":
        return False
    return (arguments.target_format or format_to_write(arguments.target, None)) == "hdf5"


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


def run(arguments: argparse.Namespace) -> None:
    from sptstore.io.conversion import convert_file, on_side

    options = dict(vars(arguments), overwrite=arguments.force, progress=not arguments.quiet)
    source, target = options.pop("source"), options.pop("target")
    if target == "-" and not arguments.target_format:
        raise ValueError("writing to standard output needs `target_format`")
    if target == "-" and arguments.target_format == "hdf5" and sys.stdout.isatty():
        raise ValueError("HDF5 is not text, so it is not written to a terminal")
    with on_side("target"):
        if target != "-" and os.path.isfile(target) and not arguments.force and not adds_a_key(arguments):
            raise FileExistsError(errno.EEXIST, "the file exists; pass --force to replace it", target)
    start = time.perf_counter()
    summary = convert_file(source_named(source), sys.stdout.buffer if target == "-" else target, **options)
    if not arguments.quiet and target != "-" and os.path.isfile(target):
        report(target, summary, time.perf_counter() - start)
