"""Show a tensor's first entries."""

import argparse
from contextlib import closing

import sptstore
from sptstore.cli import parsers
from sptstore.cli.flags import FILE_HELP, add_reading, given, reading_flag, source_named
from sptstore.cli.terminal import print_table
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
    source, options = source_named(arguments.source), given(arguments, Reading)
    with closing(sptstore.iter_entries(source, batch_size=max(arguments.entries, 1), **options)) as batches:
        first = next(batches, None)
    if first is None:
        print("the tensor has no entries")
        return
    coords, values = first[0][:, : arguments.entries], first[1][: arguments.entries]
    rows = [(f"({', '.join(map(str, at))})", str(value)) for at, value in zip(coords.T.tolist(), values, strict=True)]
    print_table([("at (from 0)", "value"), *rows])
