"""Zip archives, which are read by the code that reads .npz files."""

from collections.abc import Callable

from sptstore._core.errors import at_path
from sptstore._core.io.formats import FORMATS, Format, member_rank
from sptstore.io.adapters.container import Container, MemberFile
from sptstore.io.adapters.content import Content
from sptstore.io.adapters.npz.arrays import DAMAGE, Archive
from sptstore.io.adapters.zarr.marks import is_zarr
from sptstore.io.damage import reporting_damage
from sptstore.io.streams import Source
from sptstore.io.work import Work


class ZipArchive(Container):
    def __init__(self, content: Content, name: str | None) -> None:
        self.name = name
        with at_path(name):
            self.archive = Archive(content)

    def names(self) -> list[str]:
        return list(self.archive.files)

    def find(self, name: str) -> str | None:
        return name if name in self.archive.files else None

    def open(self, name: str, _at_end: Callable[[], object] | None = None) -> MemberFile:
        member, unread = self.archive.files[name], memoryview(b"")
        pieces = self.archive.checked_pieces(member)

        def read_next(offset: int, buffer: memoryview) -> int:
            nonlocal unread
            with reporting_damage(f"the member {name}", DAMAGE, self.name):
                unread = unread or memoryview(next(filter(None, pieces), b""))
                count = min(len(buffer), len(unread))
                buffer[:count], unread = unread[:count], unread[count:]
                # Asking for one more piece verifies the checksum.
                if count == 0 or (offset + count == member.file_size and (unread or any(pieces))):
                    raise ValueError("it does not have the size that the directory says")
            return count

        return MemberFile(read_next, member.file_size, self.path_of(name), False)


def zip_in(source: Source, work: Work) -> ZipArchive | Format:
    """The archive, or the format whose one file it is. The source is then at its start again."""
    content = Content.of(source, work.call)
    archive = ZipArchive(content, source.name)
    tensors = [name for name in archive.names() if member_rank(name)]
    if is_zarr(archive.names()) or (tensors and all(name.endswith(".npy") for name in tensors)):
        content.file.seek(0)
        source.start = 0
        source.begin(content.file)
        return FORMATS["zarr" if is_zarr(archive.names()) else "npz"]
    return archive
