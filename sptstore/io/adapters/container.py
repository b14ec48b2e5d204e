"""What a folder and every kind of archive can do: list files, and open them."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

from sptstore.io.open_file import OpenFile
from sptstore.io.options import Reading
from sptstore.io.positioned import PositionedFile
from sptstore.io.streams import Place
from sptstore.io.urls import RemoteFile, exists
from sptstore.io.work import Work


class Container(ABC):
    """Its members' names have / between their parts. A container that is read as a stream learns them as it goes."""

    name: str | None
    position: Callable[[], tuple[int, int]] | None = None  # for progress, where a member's own position does not tell
    is_archive = True  # its members belong together, whereas a folder may hold anything

    @abstractmethod
    def names(self) -> list[str]:
        """The files that have been listed."""

    @abstractmethod
    def find(self, name: str) -> Hashable | None:
        """A value that is equal for all names of one file, or None if there is no such file."""

    @abstractmethod
    def open(self, name: str, at_end: Callable[[], object] | None = None) -> Place:
        """A member, to be read once. A member of a stream calls `at_end` when its last byte has been read."""

    def passing(self) -> Iterator[str]:
        """List further files of a stream, each at the moment when it can be opened without going back.

        Raises if the stream is damaged, or if a file that was opened proves out of date.
        """
        return iter(())

    def can_open(self, name: str) -> bool:
        """False for a file that a pipe has passed."""
        return self.find(name) is not None

    def hold(self, name: str) -> None:  # noqa: B027 - only a stream has anything to do
        """Make a file cheap to open later."""

    def path_of(self, name: str) -> str:
        """What a message calls a member."""
        return f"{self.name.rstrip('/')}/{name}" if self.name else name


class Surroundings(Container):
    """The folder of a file that is named by its path. It may be large, so it is listed only on demand."""

    is_archive = False

    def __init__(self, folder: str) -> None:
        self.name, self.start = folder, os.path.join(folder, "")

    def names(self) -> list[str]:
        return sorted(os.listdir(self.name or os.curdir))

    def find(self, name: str) -> str | None:
        return name if os.access(self.start + name, os.F_OK) else None

    def open(self, name: str, _at_end: Callable[[], object] | None = None) -> str:
        return self.start + name


class RemoteSurroundings(Container):
    """The folder of a file that is named by a URL. A server need not list it, so each name is asked for."""

    is_archive, name = False, None

    def __init__(self, before: str, after: str, work: Work, reading: Reading) -> None:
        """`before` and `after` are the parts of the URL around the file's name."""
        self.before, self.after, self.work, self.storage_options = before, after, work, reading.get("storage_options")
        self.exists: dict[str, bool] = {}

    def names(self) -> list[str]:
        return []

    def find(self, name: str) -> str | None:
        if name not in self.exists:
            self.exists[name] = exists(self.before + name + self.after, self.storage_options)
        return name if self.exists[name] else None

    def open(self, name: str, _at_end: Callable[[], object] | None = None) -> RemoteFile:
        return self.work.enter_context(RemoteFile(self.before + name + self.after, self.storage_options))


class Sample:
    """A member of an open container, as a place to read from. It can be opened any number of times."""

    def __init__(self, name: str, open: Callable[[Work, Reading], Iterable[OpenFile]]) -> None:
        self.name, self.open = name, open


class MemberFile(PositionedFile):
    """An archive's open member. `read_at` fills some of a buffer from an offset, and returns how much."""

    def __init__(
        self,
        read_at: Callable[[int, memoryview], int],
        size: int,
        name: str,
        can_seek: bool,
        at_end: Callable[[], object] | None = None,
    ) -> None:
        self.read_at, self.size, self.name, self.can_seek, self.at_end = read_at, size, name, can_seek, at_end

    def seekable(self) -> bool:
        return self.can_seek

    def readinto(self, buffer: Any) -> int:
        filled, room = 0, memoryview(buffer).cast("B")[: max(self.size - self.position, 0)]
        while filled < len(room) and (count := self.read_at(self.position, room[filled:])):
            filled, self.position = filled + count, self.position + count
        if self.at_end and self.position == self.size:
            self.at_end()
        return filled
