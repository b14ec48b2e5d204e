"""Show a tensor's first entries."""

import argparse

from sptstore.cli import parsers
from sptstore.cli.flags import FILE_HELP, add_reading, given, reading_flag, source_named
from sptstore.cli.terminal import print_table, printable
from sptstore.io.entries import first_entries
from sptstore.io.options import Reading

EXAMPLES = """\
sptstore head web.mtx.gz
sptstore head web.h5 -n 3 --select 1:2"""
FLAG = reading_flag


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] FILE"
    parser.add_argument("source", metavar="FILE", help=FILE_HELP)
    parser.add_argument("-n", "--entries", type=parsers.count, default=10, metavar="N", help="how many to show (10)")
    add_reading(parser, without=())


def run(arguments: argparse.Namespace) -> None:
    head = first_entries(source_named(arguments.source), arguments.entries, Reading.of(given(arguments, Reading)))
    if head is None:
        print("the tensor has no entries")
        return
    places = [f"({', '.join(map(str, at))})" for at in head.coords.T.tolist()]
    columns = [["at (from 0)", *places], ["value", *map(str, head.values)]]
    for dimension, names in enumerate(head.names):
        columns += [] if names is None else [[f"name {dimension}", *map(printable, names)]]
    print_table(list(zip(*columns, strict=True)))
