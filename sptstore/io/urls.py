"""Sources that are named by a URL, which fsspec opens."""

import errno
import io
import os
import re
from collections import deque
from collections.abc import Mapping
from typing import Any

from sptstore._core.errors import Message, OptionError
from sptstore._core.extras import require
from sptstore.io.positioned import PositionedFile

URL = re.compile(r"(\w+::)*[A-Za-z][\w+.-]+://")
WEB = re.compile(r"\bhttps?://")
PASSWORD = re.compile(r"(?<=://)[^/?#]*@")
# A file's place, and then a query or the URL of its archive. A query after a slash is itself the name of a download.
LOCATION = re.compile(r"(?s)(.*?://(?:[^/?#]*[]@])?.*?)((?:(?:(?<!/)|(?<=\.zarr/))[?#]|::).*)?")
NEEDLESS_ESCAPE = re.compile(r"(?i)%(2D|2E|5F)")  # of "-", "." and "_", as in GEO's links
ATTEMPTS = 3
BUSY = (408, 429)  # HTTP's statuses that ask for another attempt, besides those from 500 on
SHORTEST_READ, LONGEST_READ_AHEAD = 1 << 15, 1 << 23
KEPT_READS = 8


def is_url(place: object) -> bool:
    return isinstance(place, str) and URL.match(place) is not None


def split_url(url: str) -> tuple[str, str]:
    """The part that ends with the file's name, and what follows that."""
    location, rest = parts.groups("") if (parts := LOCATION.fullmatch(url)) else (url, "")
    if WEB.search(location):
        location = NEEDLESS_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), location)
    return location, rest


def without_secrets(url: str) -> str:
    """The URL as a message shows it, which also ends with the file's suffix."""
    return PASSWORD.sub("", split_url(url)[0])


def file_system(url: str, storage_options: Mapping[str, Any] | None) -> tuple[Any, str]:
    fsspec = require("fsspec", "url", "a URL")
    if WEB.search(url):
        require("aiohttp", "url", "a URL")
    try:
        system, path = fsspec.core.url_to_fs(url, **storage_options or {})
    except ValueError as error:
        raise OptionError(Message("{url} cannot be opened: {cause}", url=without_secrets(url), cause=error)) from None
    return system, path


def transfer_error(error: Exception, name: str) -> OSError:
    """Return any failure of a file system as an OSError. Their own messages may show the whole URL."""
    cause = error.__cause__ if isinstance(error, FileNotFoundError) and error.__cause__ else error
    if isinstance(cause, FileNotFoundError) or (status := getattr(cause, "status", None)) == 404:
        return OSError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    if isinstance(cause, PermissionError) or status in (401, 403):
        return OSError(errno.EACCES, os.strerror(errno.EACCES), name)
    if isinstance(cause, OSError) and (cause.errno or 0) > 0:
        return OSError(cause.errno, os.strerror(cause.errno or 0), name)
    return OSError(errno.EIO, f"the transfer failed ({f'HTTP {status}' if status else type(cause).__name__})", name)


def exists(url: str, storage_options: Mapping[str, Any] | None) -> bool:
    """A server may refuse a request for a file that it lacks. If it is busy or out of reach, nothing is known."""
    system, path = file_system(url, storage_options)
    for _attempt in range(ATTEMPTS):
        try:
            system.info(path)
            return True
        except Exception as error:
            failure, status = transfer_error(error, without_secrets(url)), getattr(error.__cause__, "status", None)
            if failure.errno in (errno.ENOENT, errno.EACCES) or (status in range(400, 500) and status not in BUSY):
                return False
    raise failure


class RemoteFile(PositionedFile):
    """A file that is read by ranges, and further ahead once the reads prove to be in order.

    A server that does not serve ranges has the file copied to the temporary folder.
    """

    is_fork_safe = True

    def __init__(self, url: str, storage_options: Mapping[str, Any] | None) -> None:
        self.url, self.storage_options, self.name = url, storage_options, without_secrets(url)
        self.copy: io.FileIO | None = None
        self.kept: deque[tuple[int, bytes]] = deque(maxlen=KEPT_READS)
        self.connect()
        if self.file.seekable():
            self.size = self.file.seek(0, os.SEEK_END)
        else:
            self.download()

    def connect(self) -> None:
        """A connection serves only the process that made it."""
        self.system, self.path = file_system(self.url, self.storage_options)
        try:
            self.file, self.process = self.system.open(self.path, "rb", cache_type="none"), os.getpid()
        except Exception as error:
            raise transfer_error(error, self.name) from None

    def download(self) -> None:
        import tempfile  # It is slow to import.

        for attempt in range(1, ATTEMPTS + 1):
            with tempfile.NamedTemporaryFile() as copy:
                try:
                    self.system.get_file(self.path, copy.name)
                except Exception as error:
                    if attempt < ATTEMPTS:
                        continue
                    raise transfer_error(error, self.name) from None
                self.copy, self.size = io.FileIO(copy.name), os.path.getsize(copy.name)
                return

    def fetch(self, start: int, size: int) -> bytes:
        failure: Exception = EOFError()
        for _attempt in range(ATTEMPTS):
            if self.copy is not None:
                return os.pread(self.copy.fileno(), size, start)
            if self.process != os.getpid():
                self.connect()
            try:
                self.file.seek(start)
                if len(data := self.file.read(size)) == size:
                    return bytes(data)
            except ValueError:  # fsspec's sign that the server has ignored the range
                self.download()
            except Exception as error:
                failure = error
        if self.copy is not None:
            return self.fetch(start, size)
        raise transfer_error(failure, self.name) from None

    def readinto(self, buffer: Any) -> int:
        target, position = memoryview(buffer).cast("B"), self.position
        if position >= self.size or not target:
            return 0
        for start, data in self.kept:
            if start <= position < start + len(data):
                break
        else:
            ahead = SHORTEST_READ
            if self.kept and position == self.kept[0][0] + len(self.kept[0][1]):
                ahead = min(4 * len(self.kept.popleft()[1]), LONGEST_READ_AHEAD)
            size = min(max(len(target), ahead), LONGEST_READ_AHEAD, self.size - position)
            start, data = position, self.fetch(position, size)
            # Only the latest read may be long.
            if self.kept and len(self.kept[0][1]) > SHORTEST_READ:
                self.kept.popleft()
            self.kept.appendleft((start, data))
        part = memoryview(data)[position - start :][: len(target)]
        target[: len(part)] = part
        self.position += len(part)
        return len(part)

    def close(self) -> None:
        for file in filter(None, (self.copy, vars(self).pop("file", None))):
            file.close()
        super().close()
