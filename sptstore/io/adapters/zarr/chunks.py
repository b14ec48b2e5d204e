"""Decoding the chunks of a Zarr array.

zarr knows every codec and store, but takes as long to get to a chunk as to decode it. So chunks with the usual codecs
go straight from a folder to numcodecs, on our own threads.
"""

import math
import os
from collections.abc import Iterator
from typing import Any

import numcodecs
import numpy as np
import zarr
from numpy.typing import NDArray

from sptstore._core.errors import FormatError
from sptstore.io.adapters.hdf5.chunks.decoding import Content, Shape, Tiles
from sptstore.io.adapters.hdf5.chunks.table import Indices, chunks_across
from sptstore.io.damage import reporting_damage

COMPRESSORS = {"blosc": numcodecs.Blosc, "zstd": numcodecs.Zstd, "gzip": numcodecs.GZip}
LITTLE_ENDIAN = {"name": "bytes", "configuration": {"endian": "little"}}
ABSENT = 2**64 - 1  # the offset of a chunk that its shard lacks


class ZarrTiles(Tiles):
    """The array's chunks, or those inside its shards, as zarr reads them."""

    is_parallel = True

    def __init__(self, array: Any, dtype: np.dtype[Any]) -> None:
        super().__init__(array, dtype, array.chunks or (1,))

    def read_box(self, corner: Shape, extents: Shape, target: NDArray[Any]) -> None:
        box = tuple(slice(start, start + extent) for start, extent in zip(corner, extents, strict=True))
        with reporting_damage(self.dataset.name):
            target[tuple(map(slice, extents))] = self.dataset[box[: self.dataset.ndim]]


class LocalTiles(ZarrTiles):
    """Chunks in a folder, which have their elements in row-major order, and at most one compressor."""

    def __init__(self, array: Any, dtype: np.dtype[Any], compressor: str) -> None:
        super().__init__(array, dtype)
        self.folder, self.shard = os.path.join(array.store.root, array.path), array.shards
        self.compressor, self.decode = compressor, COMPRESSORS[compressor]().decode if compressor else bytes
        self.inside = chunks_across(self.shard, self.tile) if self.shard else ()
        self.latest_index: tuple[str, NDArray[np.uint64]] | None = None

    def index_of(self, path: str, descriptor: int) -> NDArray[np.uint64]:
        """Return the offset and the size of each chunk of a shard. They are at its end, before their checksum."""
        if (latest := self.latest_index) is None or latest[0] != path:
            size = 16 * math.prod(self.inside) + 4
            index = numcodecs.CRC32C(location="end").decode(
                os.pread(descriptor, size, max(os.fstat(descriptor).st_size - size, 0))
            )
            latest = self.latest_index = path, np.frombuffer(index, "<u8").reshape(*self.inside, 2)
        return latest[1]

    def stored(self, number: int) -> bytes | None:
        """Return a chunk's bytes, or None if it was never written."""
        corner, unit = self.corner_of(number), self.shard or self.tile
        key = self.dataset.metadata.encode_chunk_key(tuple(at // step for at, step in zip(corner, unit, strict=True)))
        try:
            with open(path := os.path.join(self.folder, key), "rb", buffering=0) as file:
                if not self.shard:
                    return file.readall()
                inner = tuple(at % step // tile for at, step, tile in zip(corner, unit, self.tile, strict=True))
                offset, size = self.index_of(path, file.fileno())[inner].tolist()
                size = min(size, os.fstat(file.fileno()).st_size)
                return None if offset == ABSENT else os.pread(file.fileno(), size, offset)
        except FileNotFoundError:
            return None

    def content(self, number: int) -> Content:
        with reporting_damage(self.dataset.name):
            if (stored := self.stored(number)) is None:
                return self.read_tile(number)
            # Blosc believes the length in its header, and would read past the end of a chunk that was cut short.
            is_cut = self.compressor == "blosc" and int.from_bytes(stored[12:16], "little") != len(stored)
            data = b"" if is_cut else self.decode(stored)
        if len(data) != self.tile_bytes:
            offset = ", ".join(map(str, self.corner_of(number)))
            raise FormatError(f"{self.dataset.name} is damaged at offset {offset}: a chunk has the wrong size")
        return Content(data, False)

    def contents(self, numbers: list[int], _places: Indices | None) -> Iterator[Content]:
        return map(self.content, numbers)


def codec_names(metadata: dict[str, Any]) -> list[str] | None:
    """Return the compressors that follow an array's plain bytes, or None if it has any other codec."""
    if metadata["zarr_format"] == 2:
        is_plain = not metadata["filters"] and (metadata["order"] == "C" or len(metadata["shape"]) == 1)
        return ([metadata["compressor"]["id"]] if metadata["compressor"] else []) if is_plain else None
    first, *others = metadata["codecs"]
    if first["name"] == "sharding_indexed" and not others:
        shards = first["configuration"]
        if list(shards["index_codecs"]) != [LITTLE_ENDIAN, {"name": "crc32c"}] or shards["index_location"] != "end":
            return None
        first, *others = shards["codecs"]
    return [codec["name"] for codec in others] if first in (LITTLE_ENDIAN, {"name": "bytes"}) else None


def tiles_of(array: Any, dtype: np.dtype[Any]) -> ZarrTiles:
    names = codec_names(array.metadata.to_dict()) if isinstance(array.store, zarr.storage.LocalStore) else None
    if names is None or array.dtype != dtype or not array.ndim:
        return ZarrTiles(array, dtype)
    compressor = " ".join(names)
    return LocalTiles(array, dtype, compressor) if compressor in ("", *COMPRESSORS) else ZarrTiles(array, dtype)
