"""Decoding a dataset's chunks. We inflate gzip; HDF5 knows every other filter and type, but uses one thread."""

import math
import os
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import h5py
import numpy as np
from h5py._objects import phil as hdf5_lock
from isal import igzip_lib
from numpy.typing import NDArray

from sptstore._core.errors import FormatError
from sptstore.io.adapters.hdf5.chunks.table import Indices, chunks_across
from sptstore.io.adapters.hdf5.nodes import Node, key_of
from sptstore.io.caching import cached_property

Shape: TypeAlias = tuple[int, ...]

MOST_READ_AT_ONCE = 1 << 30


class Content(NamedTuple):
    data: bytes | NDArray[np.uint8]
    is_shuffled: bool


def boxes_of(shape: Shape, start: int, stop: int) -> Iterator[tuple[Shape, Shape]]:
    """Yield the corners and extents of the boxes that make up a range of an array's elements, in row-major order."""
    row = math.prod(shape[1:])
    while start < stop:
        first, inside = divmod(start, row)
        if inside == 0 and (rows := (stop - start) // row):
            yield (first, *(0 for _ in shape[1:])), (rows, *shape[1:])
            start += rows * row
        else:
            end = min(row, inside + stop - start)
            yield from (((first, *corner), (1, *extents)) for corner, extents in boxes_of(shape[1:], inside, end))
            start += end - inside


def read_at(descriptor: int, addresses: Indices, sizes: Indices) -> Iterator[bytes | memoryview]:
    """Read parts of a file. Parts that lie close together take one call, since each call gives up the GIL."""
    first, places = int(addresses.min()), zip(addresses.tolist(), sizes.tolist(), strict=True)
    if (span := int((addresses + sizes).max()) - first) > min(2 * sizes.sum(), MOST_READ_AT_ONCE):
        return (os.pread(descriptor, size, address) for address, size in places)
    together = memoryview(os.pread(descriptor, span, first))
    return (together[address - first : address - first + size] for address, size in places)


class Tiles:
    """A dataset cut into boxes of the shape `tile`, which HDF5 reads."""

    is_parallel = False  # threads can decode tiles side by side

    def __init__(self, dataset: Node, dtype: np.dtype[Any], tile: Shape) -> None:
        self.dataset, self.dtype, self.tile = dataset, dtype, tile
        self.shape: Shape = dataset.shape or (1,)
        self.across = chunks_across(self.shape, tile)
        self.tile_bytes = math.prod(tile) * dtype.itemsize
        names = dataset.dtype.names
        self.stored_dtype = np.dtype([(name, np.empty(0, dtype).real.dtype) for name in names]) if names else dtype
        if dataset.dtype.kind == "c":  # HDF5 cannot change the byte order of its own complex type for h5py.
            self.stored_dtype = dataset.dtype

    @cached_property
    def fill(self) -> Any:
        """The value of the elements that were never written, or None if HDF5 is sure to give it."""
        state = (properties := self.dataset.id.get_create_plist()).fill_value_defined()
        if state != h5py.h5d.FILL_VALUE_UNDEFINED and properties.get_fill_time() == h5py.h5d.FILL_TIME_ALLOC:
            return None
        return self.dataset.fillvalue if state == h5py.h5d.FILL_VALUE_USER_DEFINED else 0

    def read_box(self, corner: Shape, extents: Shape, target: NDArray[Any]) -> None:
        """Read a box of the dataset into the first corner of an array of the same rank."""
        stored = target.view(self.stored_dtype)
        if self.fill is not None:
            stored[...] = self.fill
        in_file, in_memory = self.dataset.id.get_space(), h5py.h5s.create_simple(target.shape)
        if self.dataset.shape:
            in_file.select_hyperslab(corner, extents)
        in_memory.select_hyperslab((0,) * len(extents), extents)
        self.dataset.id.read(in_memory, in_file, stored)
        if self.stored_dtype.isnative != self.dtype.isnative:
            stored.byteswap(inplace=True)

    def corner_of(self, number: int) -> Shape:
        corner: list[int] = []
        for count, step in zip(self.across[::-1], self.tile[::-1], strict=True):
            number, index = divmod(number, count)
            corner.append(index * step)
        return tuple(corner[::-1])

    def contents(self, numbers: list[int], places: Indices | None) -> Iterator[Content]:
        """Decode the tiles `numbers`. `places` has the chunks' addresses and sizes, where those are known."""
        return map(self.read_tile, numbers)

    def read_tile(self, number: int) -> Content:
        corner, tile = self.corner_of(number), np.empty(self.tile, self.dtype)
        self.read_box(corner, tuple(map(min, self.tile, np.subtract(self.shape, corner).tolist())), tile)
        return Content(tile.reshape(-1).view(np.uint8), False)


class DeflatedChunks(Tiles):
    """The dataset's own chunks, which threads can inflate side by side."""

    is_parallel = True

    def __init__(self, dataset: Node, dtype: np.dtype[Any], is_shuffled: bool, descriptor: int | None) -> None:
        super().__init__(dataset, dtype, dataset.chunks)
        self.is_shuffled, self.descriptor = is_shuffled, descriptor

    def contents(self, numbers: list[int], places: Indices | None) -> Iterator[Content]:
        if places is None or self.descriptor is None or not numbers or self.tile_bytes > MOST_READ_AT_ONCE // 2:
            return map(self.inflated, numbers, map(self.read_by_hdf5, numbers))
        if (is_too_large := places[1] > 2 * self.tile_bytes).any():
            raise self.damage(numbers[is_too_large.argmax()], "a chunk has the wrong size")
        return map(self.inflated, numbers, read_at(self.descriptor, places[0], places[1]))

    def read_by_hdf5(self, number: int) -> bytes:
        """Return a chunk's stored bytes, or no bytes if the chunk is missing or in any way unusual."""
        try:
            with hdf5_lock:  # before 3.16, h5py leaves direct chunks outside its lock
                skipped_filters, stored = self.dataset.id.read_direct_chunk(self.corner_of(number))
        except (OSError, RuntimeError):  # HDF5's own read then tells a missing chunk from damage.
            return b""
        return b"" if skipped_filters else stored

    def inflated(self, number: int, deflated: bytes | memoryview) -> Content:
        # A file may be set to leave the chunks at its edge unfiltered, and only their size shows it.
        if len(deflated) in (0, self.tile_bytes):
            return self.read_tile(number)
        inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_ZLIB)
        try:
            data = inflater.decompress(deflated, self.tile_bytes + 1)
        except igzip_lib.IsalError as error:  # type: ignore[misc]  # the stub calls it an instance
            raise self.damage(number, str(error)) from None
        if len(data) != self.tile_bytes or not inflater.eof:
            raise self.damage(number, "a chunk has the wrong size")
        return Content(data, self.is_shuffled)

    def damage(self, number: int, cause: str) -> FormatError:
        offset = ", ".join(map(str, self.corner_of(number)))
        return FormatError(f"{key_of(self.dataset)} is damaged at offset {offset}: {cause}")
