"""Commands on many files, where a bad file is reported and the rest go on."""

import os
import re
import sys
from collections.abc import Callable, Sequence

from sptstore.cli.terminal import BAD_DATA, FAULTS, UsageError, complain

COMPRESSION = re.compile(r"\.(gz|bz2|xz|zst)$", re.IGNORECASE)


def for_each(sources: Sequence[str], work: Callable[[str], None]) -> int:
    """Work on each file, and give the exit status."""
    status = 0
    for source in sources:
        try:
            work(source)
        except (BrokenPipeError, UsageError):
            raise
        except FAULTS as error:
            sys.stdout.flush()
            complain(error, source)
            status = BAD_DATA
    return status


def stem_of(source: str) -> str:
    """A source's name without its format and compression. The dots in a folder's name are part of it."""
    # The query of a signed link must not end up in a file's name.
    name = os.path.basename(os.path.abspath(re.split("[?#]", source)[0] if "://" in source else source))
    if os.path.isdir(source):
        return name.removesuffix(".zarr")
    return os.path.splitext(COMPRESSION.sub("", name))[0].removesuffix(".zarr")


def targets_in(folder: str, sources: Sequence[str], suffix: str) -> dict[str, str]:
    """The path of each source's target, if no two have the same."""
    sources_by_target: dict[str, str] = {}
    for source in sources:
        if source == "-":
            raise ValueError("standard input has no name to give its target in --out-dir")
        target = os.path.join(folder, stem_of(source) + suffix)
        if target in sources_by_target:
            raise ValueError(f"{sources_by_target[target]} and {source} would both be written to {target}")
        sources_by_target[target] = source
    return {source: target for target, source in sources_by_target.items()}
