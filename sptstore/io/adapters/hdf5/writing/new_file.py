"""The file that HDF5 writes to, which never lets it see a write fail.

When HDF5 cannot flush a dataset or a file, it frees half of it and later crashes on the rest. So a failure is only
noted here, and raised by `check` between HDF5's calls.
"""

import os
from collections.abc import Callable
from typing import Any

from sptstore._core.io.output import reserve_ahead
from sptstore.io.positioned import PositionedFile


class NewFile(PositionedFile):
    """A descriptor, as the binary file that h5py takes."""

    def __init__(self, descriptor: int, name: str | None) -> None:
        self.descriptor, self.name = descriptor, name
        self.size = os.fstat(descriptor).st_size
        self.failure: OSError | None = None
        self.unwritten: list[tuple[int, bytes]] = []  # by offset, since the failure; HDF5 may read them back

    def check(self) -> None:
        if self.failure is not None:
            raise OSError(self.failure.errno, self.failure.strerror, self.name) from None

    def readinto(self, buffer: Any) -> int:
        view, start = memoryview(buffer).cast("B"), self.position
        count = os.preadv(self.descriptor, [view], start)
        view[count:] = bytes(len(view) - count)
        self.position += len(view)
        for offset, data in self.unwritten:
            first, last = max(offset, start), min(offset + len(data), self.position)
            if first < last:
                view[first - start : last - start] = data[first - offset : last - offset]
        return len(view)

    def store(self, view: memoryview) -> int:
        """Put bytes on the disk at the current position, and return how many arrived."""
        written = 0
        reserve_ahead(self.descriptor, self.position, len(view))
        try:
            while self.failure is None and written < len(view):
                written += os.pwrite(self.descriptor, view[written:], self.position + written)
        except OSError as error:
            self.failure = error.with_traceback(None)
        return written

    def write(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        if (written := self.store(view)) < len(view):
            self.unwritten.append((self.position + written, bytes(view[written:])))
        self.position += len(view)
        self.size = max(self.size, self.position)
        return len(view)

    def truncate(self, size: int) -> int:  # type: ignore[override]
        self.size = size
        try:
            os.ftruncate(self.descriptor, size)
        except OSError as error:
            self.failure = self.failure or error
        return size


class Draft(NewFile):
    """An old file whose changes stay in memory. While `before_read` is set, it may raise to stop HDF5's work."""

    before_read: Callable[[], None] | None = None

    def readinto(self, buffer: Any) -> int:
        if self.before_read:
            self.before_read()
        return super().readinto(buffer)

    def store(self, _view: memoryview) -> int:
        return 0

    def truncate(self, size: int) -> int:  # type: ignore[override]
        self.size = size
        return size
