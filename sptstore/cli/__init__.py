"""The `sptstore` command. Each subcommand is a module with `add_arguments`, `run` and its `EXAMPLES`."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence

from sptstore import Error, __version__
from sptstore.cli import check, config, convert, diff, info, spy
from sptstore.cli.terminal import BAD_DATA, BAD_USAGE, complain

COMMANDS = {"convert": convert, "info": info, "check": check, "diff": diff, "spy": spy, "config": config}
EXAMPLES = """\
sptstore info web.mtx.gz
sptstore convert web.mtx.gz web.h5 --layout csr
sptstore diff web.mtx.gz web.h5"""


def epilog(examples: str) -> str:
    return "examples:\n" + "".join(f"  {line}\n" for line in examples.splitlines())


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sptstore",
        description="Convert and inspect sparse tensors in .mtx, .tns, HDF5 and .mlir files.",
        epilog=epilog(EXAMPLES) + "\nexit status: 0; 1 for bad data or a difference; 2 for bad usage",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"sptstore {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=module.__doc__,
            description=module.__doc__,
            epilog=epilog(module.EXAMPLES),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            # An abbreviation that works today could not be kept working once flags are added.
            allow_abbrev=False,
        )
        module.add_arguments(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # As an exception, so that a half-written file is removed on the way out.
    before = signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        status: int | None = COMMANDS[arguments.command].run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python would otherwise complain as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (Error, OSError, MemoryError, ValueError) as error:
        complain(error, convert.flag if arguments.command == "convert" else None)
        return BAD_DATA if isinstance(error, Error | OSError | MemoryError) else BAD_USAGE
    finally:
        signal.signal(signal.SIGTERM, before)
    return status or 0
