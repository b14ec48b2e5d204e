"""The bytes of a file whose arrays are read whole, as those of .npz and MATLAB files are."""

import io
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore.io.file_objects import without_short_reads
from sptstore.io.progress import Report
from sptstore.io.streams import SHRANK, Source
from sptstore.io.threads import in_order

PIECE = 1 << 18  # bytes, so that what is inflated is still in the cache when it is summed and copied
STEP = 1 << 24  # bytes of an array between two reports of progress
SHARE = 1 << 22  # bytes that one thread reads at a time, so that threads seldom meet in a huge page
USUAL_INFLATION, MOST_INFLATION = 16, 1032  # deflate can reach no more


class Content:
    """Reads a source at any offset. A source that is compressed or cannot seek is first copied to memory."""

    def __init__(self, file: IO[bytes], descriptor: int | None = None, held: int = 0) -> None:
        self.file, self.descriptor, self.lock = file, descriptor, threading.Lock()
        self.size = file.seek(0, os.SEEK_END)
        self.held = held  # the bytes that stay in memory beside any array that is read

    @classmethod
    def of(cls, source: Source, call: Call) -> "Content":
        if source.start == 0 and not source.is_compressed:
            return cls(without_short_reads(source), source.raw.file.fileno() if source.size else None)
        copy = io.BytesIO()
        while piece := source.read(PIECE):
            call.require_memory(copy.tell() + len(piece), "a file that cannot be read in place")
            copy.write(piece)
        return cls(copy, held=copy.tell())

    def require_memory(self, call: Call, size: int, what: str) -> None:
        call.require_memory(self.held + size, what)

    def pieces(self, offset: int, count: int) -> Iterator[bytes]:
        """A range of the bytes, or as much of it as the file has."""
        end = min(offset + count, self.size)
        while offset < end and (piece := self.read_once(offset, min(PIECE, end - offset))):
            offset += len(piece)
            yield piece

    def read_once(self, offset: int, count: int) -> bytes:
        if self.descriptor is not None:
            return os.pread(self.descriptor, count, offset)
        with self.lock:
            self.file.seek(offset)
            return self.file.read(count)

    def bytes_at(self, offset: int, count: int) -> bytes:
        return b"".join(self.pieces(offset, count))

    def threads(self, call: Call) -> int:
        """A caller's file object is used only on the caller's thread."""
        return 1 if self.descriptor is None else call.threads

    def array_at(self, offset: int, count: int, call: Call) -> NDArray[np.uint8]:
        """Read a range into a new array: on threads and without a copy, where there is a descriptor."""
        if offset + count > self.size:
            raise EOFError(f"it has {max(self.size - offset, 0)} of {count} bytes")
        data = np.empty(count, np.uint8)

        def fill(start: int) -> int:
            stop = min(start + SHARE, count)
            while start < stop:
                if not (added := self.read_into(offset + start, data.data[start:stop])):
                    raise EOFError(SHRANK)
                start += added
            return stop

        run_with_progress(fill, range(0, count, SHARE), count, self.threads(call), call.reporter)
        return data

    def read_into(self, offset: int, room: memoryview) -> int:
        if self.descriptor is not None:
            return os.preadv(self.descriptor, [room], offset)
        piece = self.read_once(offset, min(len(room), PIECE))
        room[: len(piece)] = piece
        return len(piece)


def run_with_progress(
    work: Callable[[int], int], starts: range, total: int, threads: int, report: Report | None
) -> None:
    """Do the work from each start. It returns how much of `total` is then done."""
    with closing(in_order(work, starts, threads)) as steps:
        for done in steps:
            if report:
                report(done, total)


def decompressed(pieces: Iterator[bytes], decompressor: Any, at_once: int = PIECE) -> Iterator[bytes]:
    """One stream's content in small pieces, however well it was compressed."""
    while not decompressor.eof:
        given = next(pieces, None) if decompressor.needs_input else b""
        if piece := decompressor.decompress(given or b"", at_once):
            yield piece
        elif given is None and not decompressor.eof:
            raise EOFError("its compressed data ends early")


class Buffer:
    """Room for the `size` bytes that a header announces.

    The header is believed only in proportion to the `stored` bytes that the file has. Beyond that, the room grows as
    data arrives.
    """

    def __init__(self, size: int, stored: int) -> None:
        self.size, self.filled = size, 0
        self.data: NDArray[np.uint8] = np.empty(min(size, max(PIECE, USUAL_INFLATION * stored)), np.uint8)

    def fill(self, pieces: Iterable[bytes]) -> Iterator[int]:
        """Add the pieces, and yield how many bytes each step has added."""
        reported = 0
        for piece in pieces:
            if (end := self.filled + len(piece)) > self.size:
                raise ValueError("it is longer than its header says")
            if end > len(self.data):
                self.data.resize(min(self.size, 2 * end), refcheck=False)
            self.data[self.filled : end] = np.frombuffer(piece, np.uint8)
            self.filled = end
            if end - reported >= STEP:
                yield end - reported
                reported = end
        yield self.filled - reported

    def whole(self) -> NDArray[np.uint8]:
        if self.filled < self.size:
            raise EOFError(f"it has {self.filled} of {self.size} bytes")
        return self.data
