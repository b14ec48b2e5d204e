"""Reading a seekable file object by offset."""

import io
import os
import stat
import threading
from collections import deque
from contextlib import ExitStack
from typing import Any

from sptstore._core.errors import FormatError
from sptstore.io.positioned import PositionedFile
from sptstore.io.streams import SHRANK, RawSource, Source

COPIED_AT_ONCE = 1 << 20
REWINDING_PACKAGES = {"gzip", "bz2", "lzma", "compression", "backports", "isal", "zlib_ng", "zipfile", "tarfile"}

PAGE = 1 << 14  # the least that is read, since a read may be a request over a network
LONGEST_TAIL = 1 << 20
TAIL_PARTS = 128  # The last table of an .spt file mostly lies in the last such part of it.
MOST_KEPT_READS = 64
MOST_KEPT_BYTES = 1 << 21  # besides the latest read


def unbuffered(file: Any) -> Any:
    return file.raw if type(file) in (io.BufferedReader, io.BufferedRandom) else file


def rewinds(file: Any) -> bool:
    """Whether a file object goes back by decompressing again from its start."""
    return type(unbuffered(file)).__module__.partition(".")[0] in REWINDING_PACKAGES


def is_regular_file(file: Any) -> bool:
    """Whether a file object gives the bytes of its descriptor, which is that of a regular file."""
    return type(unbuffered(file)) is io.FileIO and stat.S_ISREG(os.fstat(file.fileno()).st_mode)


def reopened(descriptor: int, stack: ExitStack) -> int:
    """Return a new descriptor of a file, which shares neither its life nor its locks with the given one."""
    return stack.enter_context(io.FileIO(f"/dev/fd/{descriptor}")).fileno()


class FileView(PositionedFile):
    """A file object from `start` on, or a descriptor, with a position of its own. It never reads short.

    h5py takes a short read for zeros, and may drop an exception, so `failure` keeps the last one.
    """

    def __init__(self, file: Any, start: int) -> None:
        # The second BytesIO shares the first one's memory, and outlives its closing.
        file = io.BytesIO(file.getvalue()) if type(file) is io.BytesIO else file
        self.file, self.start = file, start
        self.copy: Any = None
        if not isinstance(file, int):
            file.seek(0, os.SEEK_END)
        self.size = (os.fstat(file).st_size if isinstance(file, int) else file.tell()) - start
        self.process = os.getpid()
        self.failure: BaseException | None = None

    def readinto(self, buffer: Any) -> int:
        try:
            wanted = memoryview(buffer).cast("B")[: max(self.size - self.position, 0)]
            if wanted and self.read_from(self.position, wanted) < len(wanted):
                raise FormatError(SHRANK)
        except BaseException as failure:
            self.failure = failure
            raise
        self.position += len(wanted)
        return len(wanted)

    def read_from(self, position: int, buffer: memoryview) -> int:
        """Fill a buffer from a position, which is not kept. Returns fewer bytes only at the end of the file."""
        return self.read_at(self.start + position, buffer)

    def read_at(self, offset: int, buffer: memoryview) -> int:
        if isinstance(self.file, int):
            filled = 0
            while filled < len(buffer) and (count := os.preadv(self.file, [buffer[filled:]], offset + filled)):
                filled += count
            return filled
        if self.process != os.getpid() and self.shares_position:
            raise io.UnsupportedOperation("the file object belongs to the parent process; open it again in this one")
        self.file.seek(offset)
        if type(self.file) is io.BytesIO:
            return self.file.readinto(buffer)
        return RawSource(self.file).readinto(buffer)

    @property
    def shares_position(self) -> bool:
        """Whether reading in a forked process could disturb this one."""
        return not (isinstance(self.file, int | io.BytesIO) or getattr(self.file, "is_fork_safe", False))

    def move_to_copy(self) -> None:
        import tempfile  # It is slow to import.

        copy = tempfile.TemporaryFile()  # noqa: SIM115 - it is closed with the view
        buffer = memoryview(bytearray(COPIED_AT_ONCE))
        for offset in range(0, self.size, COPIED_AT_ONCE):
            copy.write(buffer[: self.read_from(offset, buffer[: self.size - offset])])
        copy.flush()
        self.copy, self.file, self.start = copy, copy.fileno(), 0


def without_short_reads(source: Source) -> Any:
    """Return a seekable source's file, for a library that takes a short read for the end, as zipfile does."""
    file = source.raw.file
    return file if source.size or isinstance(file, FileView) else FileView(file, 0)


class OffsetReader:
    """Serves the engine's reads by offset, from any thread, with few reads of the file object."""

    def __init__(self, view: FileView, head: bytes) -> None:
        self.view, self.lock = view, threading.Lock()
        self.tail = max(view.size - min(max(view.size // TAIL_PARTS, PAGE), LONGEST_TAIL), 0)
        self.kept = deque([(0, memoryview(head))], MOST_KEPT_READS)

    def bytes_at(self, offset: int, size: int) -> memoryview:
        """Return some of the file's bytes. They are kept for a while, so that their parts cost no further read."""
        with self.lock:
            for start, data in self.kept:
                if start <= offset and offset + size <= start + len(data):
                    break
            else:
                start, data = self.read_around(offset, offset + size)
            return data[offset - start : offset - start + size]

    def read_around(self, start: int, end: int) -> tuple[int, memoryview]:
        start, end = start - start % PAGE, min(end + -end % PAGE, self.view.size)
        if end == self.view.size:
            start = min(start, self.tail)
        while sum(len(data) for _start, data in self.kept) > MOST_KEPT_BYTES:
            self.kept.remove(max(self.kept, key=lambda read: len(read[1])))
        self.view.seek(start)
        self.view.readinto(data := memoryview(bytearray(end - start)))
        self.kept.appendleft((start, data))
        return start, data


def by_offset(source: Source, stack: ExitStack) -> tuple[int | OffsetReader, int]:
    """Return what the engine reads a seekable file object through, and the size of its content."""
    file = source.raw.file
    assert source.start is not None
    if source.start == 0 and is_regular_file(file):
        return reopened(file.fileno(), stack), source.stamp.size
    view = FileView(file, source.start)
    if not rewinds(file):
        return OffsetReader(view, source.head), view.size
    view.move_to_copy()
    return stack.enter_context(view.copy).fileno(), view.size
