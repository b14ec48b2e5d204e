"""Convert a file, or many, to another format or layout."""

import argparse
import os
import sys
import time
from typing import Any

import sptstore
from sptstore import ConversionReport, FormatError, error_text
from sptstore.cli import parsers
from sptstore.cli.flags import (
    FILE_HELP,
    add_flag,
    flag_of,
    given,
    is_for_reading,
    options_of,
    source_named,
    target_named,
)
from sptstore.cli.many import for_each, targets_in
from sptstore.cli.terminal import UsageError, counted, layout_text, printable, shape_text, size_text

EXAMPLES = """\
sptstore convert web.mtx.gz web.h5 --layout csr --compression gzip
sptstore convert nell-2.tns.gz nell-2.h5 --layout csf --memory-limit 2GB
sptstore convert matrices/*.mtx.gz --out-dir packed --to spt --layout csr
sptstore convert filtered_feature_bc_matrix/ sample.h5ad
sptstore convert cells.h5ad - --source-key layers/counts --to mtx | head"""
TARGET_HELP = "a file, a folder, or - for standard output"
# The formats whose name is not their suffix. 10x writes folders.
SUFFIXES = {"hdf5": ".h5", "10x": ""}
# The command has flags of its own for these.
SET_HERE = ("overwrite", "exist_ok", "labels", "report", "concat_axis", "join")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace all of OUT, or only its --target-key")
    parser.add_argument("--quiet", action="store_true", help="show no progress, and do not say what was written")
    parser.add_argument("--no-labels", dest="labels", action="store_false", help="drop the names of the indices")
    reading = parser.add_argument_group("reading")
    meaning = "files with the names of IN's rows and columns, one name on each line; either file may be left out"
    reading.add_argument("--labels", type=parsers.files, default=True, metavar="FILE,FILE", help=meaning)
    packing = parser.add_argument_group("packing", "Text is written in the layout's order.")
    writing = parser.add_argument_group("writing")
    for name, option in options_of(sptstore.convert).items():
        if name in SET_HERE:
            continue
        if is_for_reading(name):
            add_flag(reading, option)
        elif name in options_of(sptstore.check):
            add_flag(parser, option)
        else:
            add_flag(packing if name in options_of(sptstore.load) else writing, option)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] IN OUT\n       %(prog)s [options] IN... --out-dir DIR --to FORMAT"
    parser.add_argument("source", metavar="IN", help=FILE_HELP)
    parser.add_argument("target", metavar="OUT", nargs="*", default=[], help=TARGET_HELP)
    parser.set_defaults(sources=[])  # for those that follow a flag
    meaning = "write each IN to this folder, with the suffix that --to gives, such as spt, h5ad or mtx.gz"
    parser.add_argument("--out-dir", metavar="DIR", help=meaning)
    add_options(parser)


def summary(report: ConversionReport, element_type: str | None, seconds: float) -> str:
    notes = [f"{shape_text(report.shape)} {element_type or report.dtype}", counted(report.entries, "entry", "entries")]
    if report.layout:
        notes.append(layout_text(report.layout))
    if report.turned_to:
        notes.append(f"transposed to {report.turned_to}")
    if report.expanded:
        notes.append(f"{report.expanded} triangle expanded")
    if report.merged:
        notes.append(f"{counted(report.merged, 'duplicate')} merged")
    effort = f"{size_text(report.size or 0)} in {seconds:.2f} s" + ", through spill files" * report.spilled
    return f"{', '.join(notes)} ({effort})"


def convert(source: Any, arguments: argparse.Namespace) -> None:
    if arguments.target == "-" and not arguments.target_format:
        raise ValueError("writing to standard output needs --to")
    start, reports = time.perf_counter(), list[ConversionReport]()
    options = given(arguments, sptstore.convert) | {"overwrite": arguments.force, "exist_ok": arguments.force}
    try:
        sptstore.convert(
            source, target_named(arguments.target), progress=not arguments.quiet, report=reports.append, **options
        )
    except FormatError as error:
        if "target_format" in error.options:  # OUT's name is at fault, and no data.
            spell = (lambda _option: "one of them as --to") if vars(arguments).get("out_dir") else flag_of
            raise UsageError(error_text(error, spell)) from None
        raise
    if not arguments.quiet and reports[0].size is not None:
        line = f"wrote {arguments.target}: {summary(reports[0], arguments.element_type, time.perf_counter() - start)}"
        print(printable(line), file=sys.stderr)


def convert_many(sources: list[str], arguments: argparse.Namespace) -> int:
    if not arguments.target_format:
        raise ValueError("--out-dir needs --to")
    suffix = SUFFIXES.get(arguments.target_format, "." + arguments.target_format.removeprefix("."))
    targets = targets_in(arguments.out_dir, sources, suffix)
    if suffix:
        arguments.target_format = None
    os.makedirs(arguments.out_dir, exist_ok=True)

    def convert_one(source: str) -> None:
        arguments.target = targets[source]
        convert(source, arguments)

    return for_each(sources, convert_one)


def run(arguments: argparse.Namespace) -> int:
    names = [arguments.source, *arguments.target, *arguments.sources]
    if arguments.out_dir is not None:
        return convert_many(names, arguments)
    if len(names) != 2:
        raise ValueError("give IN and OUT, or for many files --out-dir and --to")
    source, arguments.target = names
    convert(source_named(source), arguments)
    return 0
