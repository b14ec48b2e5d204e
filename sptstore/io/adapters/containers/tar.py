"""Tar archives: listing their members and opening them in place. reader.py chooses among the members."""

import os
import posixpath
import tarfile
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

from sptstore._core.errors import FormatError, Message
from sptstore.io.adapters.container import Container, MemberFile
from sptstore.io.damage import reporting_damage
from sptstore.io.streams import RawSource, Source
from sptstore.io.work import Work

LONGEST_RECORD = 1 << 20  # of an extended header, which tarfile would hold in memory
READ_AT_ONCE = 1 << 20
COPIED_IN_MEMORY = 1 << 18
MOST_LINKS = 40  # in one path, as on Linux
DAMAGE = (tarfile.TarError, RecursionError)


class Extent(NamedTuple):
    """Where a file's bytes are. A name that links to the file has the same extent."""

    offset: int
    size: int
    sparse: Any  # the parts that a file with holes stores


class StrictHeader(tarfile.TarInfo):
    """tarfile takes a damaged header for the end of the archive, which would hide the members after it."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except (tarfile.InvalidHeaderError, tarfile.TruncatedHeaderError) as error:  # type: ignore[attr-defined]
            raise tarfile.ReadError(str(error)) from None


class ArchiveBytes:
    """A source's content as tarfile reads it. Only a plain file can jump. A compressed one starts again."""

    def __init__(self, source: Source) -> None:
        self.source, self.offset = source, 0
        self.can_jump = source.start is not None and not source.is_compressed

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.offset

    def seek(self, offset: int) -> None:
        if self.can_jump and 0 <= offset < 2**62:
            self.offset = offset
        elif self.can_jump or offset < (self.offset if self.source.start is None else 0):
            raise tarfile.ReadError("a header points outside the archive")
        elif offset < self.offset:
            self.source.rewind()
            self.offset = 0
        while self.offset < offset and self.read(min(offset - self.offset, READ_AT_ONCE)):
            pass

    def read(self, count: int) -> bytes:
        if not 0 <= count <= LONGEST_RECORD:
            raise tarfile.ReadError(f"a header has {count} bytes")
        if self.can_jump:
            self.source.raw.file.seek((self.source.start or 0) + self.offset)
        # tarfile takes a short read for the end of the archive.
        data = (RawSource(self.source.raw.file) if self.can_jump else self.source).read(count) or b""
        self.offset += len(data)
        return data


def normal(name: str) -> str:
    return posixpath.normpath(name).lstrip("/")


class TarArchive(Container):
    """It holds what tar would extract: the last member of each name, with links followed."""

    def __init__(self, source: Source, work: Work) -> None:
        self.source, self.work, self.content = source, work, ArchiveBytes(source)
        self.name = source.name
        self.position = source.position if source.is_compressed else None
        self.entries: dict[str, Extent | str] = {}  # a str is the target of a symbolic link
        self.opened: set[str] = set()
        self.copies: Any = None  # a temporary file
        self.held: dict[Extent, int] = {}  # where each file's copy starts there
        with reporting_damage("the tar archive", DAMAGE, self.name):
            self.tar = tarfile.TarFile(fileobj=self.content, tarinfo=StrictHeader)  # type: ignore[arg-type]
        self.unlisted = self.read_headers()
        if self.content.can_jump:
            deque(self.unlisted, maxlen=0)

    def read_headers(self) -> Iterator[str]:
        with reporting_damage("the tar archive", DAMAGE, self.name):
            while header := self.tar.next():
                self.tar.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
                if header.size < 0 or self.tar.offset <= header.offset:
                    raise tarfile.ReadError("a header points backwards")
                # macOS keeps a file's attributes under its name, behind "._".
                if not posixpath.basename(name := normal(header.name)).startswith("._"):
                    self.enter(name, header)
                    if header.isfile():
                        yield name
            while self.source.is_compressed and self.content.read(READ_AT_ONCE):  # The checksum is at the end.
                pass

    def enter(self, name: str, header: tarfile.TarInfo) -> None:
        entry: Extent | str | None = None
        if header.isfile():
            entry = Extent(header.offset_data, header.size, header.sparse and tuple(header.sparse))
        elif header.islnk():
            entry = self.entries.get(normal(header.linkname))
        elif header.issym():
            entry = header.linkname
        if name in self.opened and entry != self.entries[name]:
            problem = (
                "a later member replaces {name}, which has been read already; "
                "unpack the archive, or store it as an uncompressed file"
            )
            raise FormatError(Message(problem, name=name), self.name)
        if entry is None:
            self.entries.pop(name, None)
        else:
            self.entries[name] = entry

    def passing(self) -> Iterator[str]:
        return self.unlisted

    def names(self) -> list[str]:
        return [name for name in self.entries if self.find(name)]

    def find(self, name: str) -> Extent | None:
        path, rest, links = "", name.split("/")[::-1], 0
        while rest and links <= MOST_LINKS:
            step = posixpath.normpath(posixpath.join(path, rest.pop()))
            if isinstance(target := self.entries.get(step), str):
                path, links = "/" if target.startswith("/") else path, links + 1
                rest += target.split("/")[::-1]
            else:
                path = step
        entry = None if rest else self.entries.get(path)
        return entry if isinstance(entry, Extent) else None

    def can_open(self, name: str) -> bool:
        extent = self.extent_of(name)
        return self.source.start is not None or extent.offset >= self.content.offset or extent in self.held

    def extent_of(self, name: str) -> Extent:
        extent = self.find(name)
        assert extent is not None
        return extent

    def in_place(self, extent: Extent) -> Callable[[int, memoryview], int]:
        header = tarfile.TarInfo()
        header.offset_data, header.size, header.sparse = extent
        file: Any = self.tar.extractfile(header)

        def read_at(offset: int, buffer: memoryview) -> int:
            with reporting_damage("the tar archive", DAMAGE, self.name):
                file.seek(offset)
                return int(file.readinto(buffer[:READ_AT_ONCE]))

        return read_at

    def hold(self, name: str) -> None:
        if self.content.can_jump or (extent := self.extent_of(name)) in self.held:
            return
        if self.copies is None:
            folder = None if (given := self.work.running.get("temp_dir")) is None else os.fspath(given)
            self.copies = self.work.enter_context(tempfile.SpooledTemporaryFile(COPIED_IN_MEMORY, dir=folder))  # noqa: SIM115
        member, start = MemberFile(self.in_place(extent), extent.size, name, False), self.copies.seek(0, os.SEEK_END)
        while data := member.read(min(READ_AT_ONCE, extent.size)):
            try:
                self.copies.write(data)
                self.copies.flush()
            except OSError:  # Without room for a copy, the archive is read again.
                return
        self.held[extent] = start

    def open(self, name: str, at_end: Callable[[], object] | None = None) -> MemberFile:
        self.opened.add(name)
        extent, path = self.extent_of(name), self.path_of(name)
        if extent not in self.held:
            return MemberFile(self.in_place(extent), extent.size, path, self.content.can_jump, at_end)

        def read_copy(offset: int, buffer: memoryview) -> int:
            self.copies.seek(self.held[extent] + offset)
            return int(self.copies.readinto(buffer))

        self.position = None
        return MemberFile(read_copy, extent.size, path, True, at_end)
