"""Writing a Zarr store beside its target, and putting it in place once it is complete."""

import ctypes
import itertools
import math
import os
import re
import stat
import tempfile
import zipfile
from contextlib import suppress
from typing import Any

import numcodecs
import numpy as np
import zarr
from numpy.typing import NDArray

from sptstore._core.errors import Message
from sptstore._core.io.output import AtomicFile, copy_attributes
from sptstore.io.adapter import AnnDataFill, Destination
from sptstore.io.adapters.folders import HIDDEN, check_writable, sync_folder, writers_turn
from sptstore.io.adapters.hdf5.conventions.names import with_names
from sptstore.io.adapters.hdf5.writing.arrays import ArrayWriter, TensorWriter
from sptstore.io.adapters.zarr.marks import files_in, is_zip_name
from sptstore.io.labels.names import Column
from sptstore.io.silence import ignoring
from sptstore.io.work import Work

CHUNK_ELEMENTS = 1 << 16  # A row costs the decoding of a chunk, and zarr's cost for each chunk forbids shorter ones.
CHUNKS_IN_A_SHARD = 32
NAMES_IN_A_CHUNK = 1 << 15
UNSPECIFIED = re.compile("Consolidated metadata is currently not part|.*does not have a Zarr V3 specification")
AT_FDCWD, RENAME_EXCHANGE = -100, 2


def compressors_for(compression: str | None, version: int) -> Any:
    if compression == "none":
        return None
    if compression == "gzip":
        return numcodecs.GZip(1) if version == 2 else zarr.codecs.GzipCodec(level=1)
    return numcodecs.Blosc("lz4") if version == 2 else zarr.codecs.BloscCodec(cname="lz4", shuffle="shuffle")


class ZarrArrayWriter(ArrayWriter):
    """Fills an array a shard at a time. `chunk` holds the next shard, or as many chunks in version 2."""

    writer: "ZarrWriter"

    def choose_chunk(self, length: int) -> None:
        self.rows = max(CHUNK_ELEMENTS // self.width, 1)  # of a chunk
        super().choose_chunk(max(length // (self.rows * self.width), 1) * self.rows * self.width)

    def create(self, length: int) -> None:
        self.choose_chunk(min(length + CHUNK_ELEMENTS, self.writer.longest_chunk))
        if length < self.rows * self.width:
            self.rows = max(length // self.width, 1)
            self.chunk = self.chunk[: self.rows * self.width]
        self.create_chunked(length)

    def create_chunked(self, length: int) -> None:
        row = self.storage.row
        self.dataset = self.group.create_array(
            self.name,
            shape=(length // self.width, *row),
            dtype=self.dtype,
            chunks=(self.rows, *row),
            shards=(len(self.chunk) // self.width, *row) if self.group.metadata.zarr_format > 2 else None,
            compressors=self.writer.compressors,
            config={"write_empty_chunks": True},  # Zarr would take a chunk of -0.0 for an empty one.
        )

    def write(self, elements: NDArray[Any]) -> None:
        if self.dataset is None:
            self.create_chunked(0)
        for start in range(0, len(elements), len(self.chunk)):
            part, first = elements[start : start + len(self.chunk)], self.written // self.width
            self.written += len(part)
            # Resizing takes time for each chunk that there is, so the array doubles.
            if self.dataset.shape[0] < (rows := self.written // self.width):
                self.dataset.resize((2 * rows, *self.storage.row))
            self.dataset[first:rows] = part.reshape(-1, *self.storage.row)
            self.writer.advance(part.nbytes)

    def close(self) -> None:
        super().close()
        if self.dataset.shape[0] != self.written // self.width:
            self.dataset.resize((self.written // self.width, *self.storage.row))


class ZarrWriter(TensorWriter):
    def __init__(self, work: Work, compression: str | None, version: int) -> None:
        super().__init__(work, compression != "none", lambda: None)
        self.compressors = compressors_for(compression, version)
        self.array_writer, self.settings = ZarrArrayWriter, {"compressors": self.compressors, "shards": None}
        self.longest_chunk = CHUNKS_IN_A_SHARD * CHUNK_ELEMENTS
        if limit := work.call.memory_limit:
            self.longest_chunk = min(self.longest_chunk, limit // 256)

    def empty_array(self, group: Any, name: str | None, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        return group.create_array(name, shape=shape, dtype=dtype, chunks=tuple(max(extent, 1) for extent in shape))

    def write_names(self, group: Any, name: str, column: Column, _what: Message) -> int:
        step, names, checksum = min(max(column.length, 1), NAMES_IN_A_CHUNK), iter(column), 0
        array = group.create_array(name, shape=(column.length,), dtype=str, chunks=(step,), **self.settings)
        for number in range(math.ceil(column.length / step)):
            batch = list(itertools.islice(names, step))
            array[number * step : (number + 1) * step] = np.array(batch, object)
            checksum = with_names(checksum, batch)
        next(names, None)  # A source verifies its checksum at the end.
        return checksum

    def set_comment(self, node: Any, comment: str) -> None:
        node.attrs["comment"] = comment


def sync_tree(folder: str) -> None:
    for path in files_in(folder):
        with open(path, "rb") as file:
            os.fsync(file.fileno())
    for inner, _folders, _names in os.walk(folder):
        sync_folder(inner)


def exchange(new: str, old: str) -> None:
    """Give two folders each other's name: in one step where the system can, and else with a moment in between."""
    with suppress(AttributeError):
        if ctypes.CDLL(None).renameat2(AT_FDCWD, os.fsencode(new), AT_FDCWD, os.fsencode(old), RENAME_EXCHANGE) == 0:
            return
    try:
        os.rename(old, f"{new}-old")
        os.rename(new, old)
    except BaseException:
        if not os.path.lexists(old):
            os.rename(f"{new}-old", old)
        raise


def inherit_access(old: str, new: str) -> None:
    """Give the new store the old one's owner, ACL and mode, which guard all that is inside."""
    descriptors = [os.open(folder, os.O_RDONLY | os.O_DIRECTORY) for folder in (old, new)]
    try:
        copy_attributes(*descriptors)
        with suppress(OSError):  # Some file systems have no modes.
            os.chmod(new, stat.S_IMODE(os.stat(old).st_mode))
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def put_in_place(staged: str, path: str, destination: Destination) -> None:
    if destination.fsync:
        sync_tree(staged)
    with writers_turn(os.path.dirname(path)) as lock:
        destination.check_old_folder()
        lock.check()
        if os.path.isdir(path):
            inherit_access(path, staged)
            exchange(staged, path)
        else:
            os.rename(staged, path)
    if destination.fsync:
        sync_folder(os.path.dirname(path))


def put_in_zip(staged: str, path: str, destination: Destination) -> None:
    """zarr could write the zip itself, but would add a file's metadata again at each change."""
    with (
        AtomicFile(path, destination.fsync) as output,
        open(output.fileno(), "wb", closefd=False) as file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        destination.check_old_folder()
        for member in files_in(staged):
            archive.write(member, os.path.relpath(member, staged))
            os.remove(member)


def write_store(path: str, destination: Destination, fill: AnnDataFill) -> None:
    is_zip, place = is_zip_name(path), os.path.realpath(path)
    if os.path.isdir(place) and not is_zip:
        with writers_turn(os.path.dirname(place)):
            check_writable(files_in(place))
    # anndata's own stores have consolidated metadata and records too, which version 3 has yet to specify.
    with tempfile.TemporaryDirectory(prefix=HIDDEN, dir=os.path.dirname(place)) as private, ignoring(UNSPECIFIED):
        root = zarr.create_group(staged := os.path.join(private, "store"))
        fill(root, ZarrWriter(destination.work, destination.writing.get("compression"), root.metadata.zarr_format))
        zarr.consolidate_metadata(staged)  # Without it, a store on a web server cannot be listed.
        destination.work.meter.finish()
        (put_in_zip if is_zip else put_in_place)(staged, place, destination)
