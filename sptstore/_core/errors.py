"""The exceptions. A message puts the names of options in backticks, so that a caller can rename them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Error(Exception):
    """The base of sptstore's errors. `path` and `line` say where, as far as they are known."""

    __module__ = "sptstore"

    def __init__(self, message: str, path: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.path = path
        self.line = line

    def __str__(self) -> str:
        place = [self.path] if self.path is not None else []
        if self.line is not None:
            place.append(f"line {self.line}")
        return f"{', '.join(place)}: {self.args[0]}" if place else str(self.args[0])


class FormatError(Error, ValueError):
    """A file is damaged or ambiguous, or its format cannot hold a tensor."""

    __module__ = "sptstore"


class LayoutError(Error, ValueError):
    """A layout, array or coordinate is wrong, or a merge or cast would change a number."""

    __module__ = "sptstore"


class LimitError(Error):
    """The input or the result is past a documented limit."""

    __module__ = "sptstore"


class OverwriteError(FormatError, FileExistsError):
    """A write would replace data that it was not told to."""

    __module__ = "sptstore._errors"


class NotATensorFolderError(FormatError, IsADirectoryError):
    """A folder stands where a tensor should, and no manifest makes it one."""

    __module__ = "sptstore._errors"


@contextmanager
def at_path(path: str | None) -> Iterator[None]:
    """Say which file an error in the block is about, unless it says where already."""
    try:
        yield
    except Error as error:
        if error.path is None and error.line is None:
            error.path = path
        raise


def rename_options(error: Exception, rename: Callable[[str], str]) -> None:
    """Rewrite each option that the error's message names."""
    if error.args and isinstance(error.args[0], str):
        error.args = (re.sub(r"`(\w+)`", lambda option: rename(option[1]), error.args[0]), *error.args[1:])
