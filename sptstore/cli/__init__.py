"""The `sptstore` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence

from sptstore import Error, __version__
from sptstore._errors import rename_options
from sptstore.cli import config, convert, info
from sptstore.cli.terminal import printable

COMMANDS = {"convert": convert, "info": info, "config": config}
BAD_DATA, BAD_USAGE = 1, 2


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="sptstore", description="Convert and inspect sparse tensor files.")
    parser.add_argument("--version", action="version", version=f"sptstore {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        # An abbreviation that works today could not be kept working once flags are added.
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        )
    return parser


def complain(error: Exception, command: str) -> None:
    rename_options(error, convert.flag if command == "convert" else convert.flag_from_elsewhere)
    named = isinstance(error, OSError) and error.filename is not None
    message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and named else str(error)
    print(f"sptstore: {printable(message)}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    try:
        COMMANDS[arguments.command].run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python would otherwise complain as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (Error, OSError, ValueError) as error:
        complain(error, arguments.command)
        return BAD_DATA if isinstance(error, Error | OSError) else BAD_USAGE
    return 0
