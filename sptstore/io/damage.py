"""Reporting another library's failure to read a file as damage to that file."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from sptstore._core.errors import Error, FormatError


@contextmanager
def reporting_damage(
    what: str, kinds: tuple[type[Exception], ...] = (Exception,), path: str | None = None
) -> Iterator[None]:
    """Turn these kinds of exception into a FormatError. Our own errors and the system's failures pass."""
    try:
        yield
    except (Error, MemoryError, ImportError):
        raise
    except kinds as error:
        # A damaged offset shows as an invalid seek.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise FormatError(f"{what} is damaged or cut short: {error}", path) from error
