"""Paths and file objects as the engine takes them: a descriptor, or a function that moves bytes."""

import errno
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, TypeAlias

from sptstore._core.call import Call, Stamp
from sptstore._core.errors import FormatError, LimitError
from sptstore._core.io.formats import compression_of_name
from sptstore._core.io.output import AtomicFile
from sptstore.io.compression import compression_of, decompressing
from sptstore.io.urls import is_url, without_secrets
from sptstore.io.versions import Versions
from sptstore.io.work import Work

Place: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes] | IO[bytes] | io.IOBase
ByteMover: TypeAlias = Callable[[memoryview], int]  # fills or writes some of a buffer, and returns how many bytes
Endpoint: TypeAlias = int | ByteMover

COMPRESSED_AT_ONCE = 1 << 18  # little enough for xz to notice Ctrl-C soon
HEAD_SIZE = 8192
SHRANK = "the file shrank while it was read"


def path_of(place: Place) -> str | None:
    return os.fsdecode(place) if isinstance(place, (str, bytes, os.PathLike)) else None


def name_of(place: Place) -> str | None:
    """The path, or the name of a file object that has one."""
    name = getattr(place, "name", None) if path_of(place) is None else place
    if is_url(name):
        return without_secrets(str(name))
    return None if name is None else path_of(name)


def is_group(place: Any) -> bool:
    """Whether a place is an h5py group or dataset. This never imports h5py."""
    return "h5py" in sys.modules and isinstance(place, sys.modules["h5py"].HLObject)


def binary_file(place: Any, method: str) -> Any:
    if isinstance(place, io.TextIOBase) or not hasattr(place, method):
        raise TypeError(f"expected a path or a binary file object, not {type(place).__name__}")
    return place


def position_of(file: Any) -> int | None:
    """Where a file object stands, or None if it cannot seek."""
    with suppress(AttributeError, OSError):
        return int(file.tell()) if file.seekable() else None
    return None


def stamp_of(file: Any) -> Stamp:
    """The stamp of the file on disk that a file object reads, if there is one."""
    # Asking any other kind of object for its descriptor may make it create a file.
    if isinstance(file, io.RawIOBase | io.BufferedIOBase):
        with suppress(AttributeError, OSError, ValueError):
            descriptor = file.fileno()
            if isinstance(file, io.BufferedRandom):
                file.flush()
            return Stamp(descriptor)
    return Stamp(-1)


class RawSource(io.RawIOBase):
    """Reads a file object and counts the bytes. Only the end of the file makes a read short."""

    def __init__(self, file: Any) -> None:
        self.file = file
        self.bytes_read = 0
        self.failed = False

    def readable(self) -> bool:
        return True

    def read_once(self, buffer: memoryview) -> int | None:
        if type(self.file) is io.FileIO:
            return self.file.readinto(buffer)
        # BufferedReader.read loops in C, where it would miss a Ctrl-C and then wait for ever on a stalled pipe.
        if type(self.file) is io.BufferedReader:
            return self.file.readinto1(buffer)
        if (data := self.file.read(len(buffer))) is None:
            return None
        buffer[: len(data)] = data
        return len(data)

    def readinto(self, buffer: Any) -> int:
        filled = 0
        self.failed = True
        while filled < len(buffer) and (count := self.read_once(memoryview(buffer)[filled:])) != 0:
            if count is None:
                raise BlockingIOError(errno.EAGAIN, "the source must be a blocking stream")
            filled += count
        self.failed = False
        self.bytes_read += filled
        return filled


class Source:
    """An open input, decompressed if its content calls for that.

    Where the stack is a `Work`, its engine refuses what it has read of a file that has changed since it was opened.
    """

    def __init__(self, place: Place, stack: ExitStack) -> None:
        self.name = name_of(place)
        path = path_of(place)
        if path is None:
            self.stamp = stamp_of(file := binary_file(place, "read"))
        else:
            file, self.stamp = (stack.versions if isinstance(stack, Work) else Versions()).open(path, stack)
        self.stored_size = 0 if path is None else self.stamp.size  # 0 where it is unknown
        self.call = stack.call if isinstance(stack, Work) else Call()
        if self.stamp:
            self.call.watch(self.stamp)
            stack.callback(self.call.watch, None)
        self.start, self.stack = position_of(file), stack
        self.begin(file)

    def rewind(self) -> None:
        """Read the content again from its start. The file must be seekable."""
        self.raw.file.seek(self.start)
        self.begin(self.raw.file)

    def begin(self, file: Any) -> None:
        self.raw = RawSource(file)
        self.decoded: Any = io.BufferedReader(self.raw)
        self.head: bytes = self.decoded.peek()
        compression = compression_of(self.head)
        self.is_compressed = compression is not None
        if compression is not None:
            self.decoded = self.stack.enter_context(decompressing(self.decoded, compression, self.call))
        self.size = 0 if self.is_compressed else self.stored_size

    @property
    def endpoint(self) -> Endpoint:
        """A descriptor at the start of a plain file, or else a function that reads. It replaces `decoded`."""
        if not self.size:
            return self.readinto
        self.raw.file.seek(0)
        return int(self.raw.file.fileno())

    def decompressed_head(self) -> bytes:
        """The first bytes of the content, which stay unread."""
        if not self.is_compressed:
            return self.head
        with self.blaming_damage():
            return bytes(self.decoded.peek(HEAD_SIZE))

    def position(self) -> tuple[int, int]:
        """The bytes of the file that have been read, and its size or 0."""
        return self.raw.bytes_read, self.stored_size

    @contextmanager
    def blaming_damage(self) -> Iterator[None]:
        """Report any failure of a decompressor in the block as damage. Each has its own exceptions."""
        try:
            yield
        except (FormatError, LimitError, MemoryError):
            raise
        except Exception as error:
            if self.raw.failed and not isinstance(error, EOFError):
                raise
            self.stamp.check(self.name)
            raise FormatError(f"the compressed data is damaged or cut short: {error}", self.name) from error
        self.stamp.check(self.name)

    def readinto(self, buffer: memoryview) -> int:
        with self.blaming_damage():
            return int(self.decoded.readinto(buffer))

    def read(self, count: int) -> bytes:
        with self.blaming_damage():
            return bytes(self.decoded.read(count))


@contextmanager
def writing_to(place: Place) -> Iterator[ByteMover]:
    """A file object is flushed, and stays open."""
    file = binary_file(place, "write")

    def write(data: memoryview) -> int:
        count: int | None = file.write(part := bytes(data))
        if count is None and isinstance(file, io.RawIOBase):
            raise BlockingIOError(errno.EAGAIN, "the target must be a blocking stream")
        return len(part) if count is None else count

    yield write
    if hasattr(place, "flush"):
        place.flush()


def write_all(write: ByteMover, data: Any) -> None:
    rest = memoryview(data)
    while rest:
        if not (count := write(rest)):
            raise OSError("the stream takes no more bytes")
        rest = rest[count:]


@contextmanager
def open_target(place: Place, fsync: bool, check_old: Callable[[int], object], call: Call) -> Iterator[ByteMover]:
    """Open a target for writing. A path is replaced atomically, and is compressed as its suffix says.

    A file object gets plain bytes. `check_old` gets a descriptor of the file that is being replaced,
    once no other writer can change it.
    """
    path = path_of(place)
    if path is None:
        with writing_to(place) as write:
            yield write
        return
    compression = compression_of_name(path)
    with AtomicFile(path, fsync) as output:
        if output.old is not None:
            check_old(output.old)
        if compression is None:
            yield output
            return
        from sptstore.io.compressing import compressing  # Every program that imports sptstore would pay for it.

        with open(output.fileno(), "wb", closefd=False) as file, compressing(file, compression, call) as compressed:
            yield lambda data: int(compressed.write(data[:COMPRESSED_AT_ONCE]))
