"""Reading ranges of a dataset in the quickest way that its storage allows."""

import math
import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from sptstore._core.chunks import Picking
from sptstore._core.errors import FormatError
from sptstore.io.adapters.hdf5.chunks.decoding import DeflatedChunks, Shape, Tiles, boxes_of
from sptstore.io.adapters.hdf5.chunks.kept import KeptChunks
from sptstore.io.adapters.hdf5.chunks.table import ChunkTable, Indices
from sptstore.io.adapters.hdf5.nodes import Node, key_of
from sptstore.io.adapters.hdf5.opening import OpenedFile
from sptstore.io.adapters.hdf5.transfer import PIECE_BYTES, Part, Tasks, Transfer, checksum
from sptstore.io.caching import cached_property

SHUFFLE, DEFLATE = h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE
SMALLEST_CHUNK = 1 << 10  # smaller ones cost too much apiece, and are left to HDF5 in tiles of several
TILE_BYTES = 1 << 15
MOST_ROOM = 1 << 26  # for a dataset's table, and again for the chunks that it keeps
SYSTEM_CALL_BYTES = 1 << 13  # copying this many takes as long as one
# Work is shared out finely enough to keep threads level, and else so coarsely that they seldom meet in a page.
LARGEST_SHARE, SHARES_FOR_A_THREAD = 8 * PIECE_BYTES, 8
COPIED_AT_ONCE = 1 << 18  # enough to be worth letting go of the GIL, and still in the cache
WORTH_A_THREAD = 4 * PIECE_BYTES  # of plain copying
MANY_ROWS_OF_CHUNKS = 8  # of which the two at the ends may be decoded again by another read
DECODING_COST = 4  # of a byte, against copying it


class Plan(NamedTuple):
    """The chunks that a read touches, and the function that copies their elements to the target."""

    numbers: Indices
    chunk_length: int
    fill_in: Callable[[slice], int]  # for a part of `numbers`; returns the bytes that it has filled
    cost: int  # as if in bytes copied
    threads: int

    def tasks(self, start: int, target: NDArray[Any], sums: bool) -> Tasks:
        """Share out the chunks. With `sums`, `target` is for one range from `start`, and each share is summed."""
        count = min(self.cost / PIECE_BYTES, max(self.cost / LARGEST_SHARE, SHARES_FOR_A_THREAD * self.threads))
        step = max(1, round(len(self.numbers) / count))

        def read_share(first: int) -> Part:
            size = self.fill_in(slice(first, first + step))
            begin = max(int(self.numbers[first]) * self.chunk_length - start, 0) if sums else 0
            return checksum(target[begin : begin + size // target.itemsize]) if sums else 0, size

        return Tasks([partial(read_share, first) for first in range(0, len(self.numbers), step)], self.threads)


def resized(tile: Shape, shape: Shape, length: int) -> Shape:
    """Return a tile of about `length` elements. It grows from the last axis, or shrinks from the first."""
    extents = list(tile)
    if math.prod(tile) < length:
        for axis in reversed(range(len(tile))):
            extents[axis] *= max(1, min(length // math.prod(extents), -(-shape[axis] // tile[axis])))
    else:
        for axis in range(len(tile)):
            extents[axis] = max(1, min(extents[axis], length // math.prod(extents[axis + 1 :])))
    return tuple(extents)


class ChunkedArray:
    """Reads ranges of an array that is not empty, by decoding the tiles that they touch."""

    is_steady = True  # what has been decoded stays true

    def __init__(self, make_tiles: Callable[[], Tiles]) -> None:
        self.make_tiles, self.kept = make_tiles, KeptChunks()

    @cached_property
    def tiles(self) -> Tiles:
        return self.make_tiles()

    def places(self, _numbers: Indices, _transfer: Transfer) -> Indices | None:
        """Return the addresses and the sizes of some chunks, where the tiles can use them."""
        return None

    def plan_decoding(self, starts: Indices, stops: Indices, target: NDArray[Any], transfer: Transfer) -> Plan:
        tiles, room, threads = self.tiles, room_of(transfer), 1
        numbers = (picking := Picking(tiles.shape, tiles.tile, starts, stops, target)).chunks()
        listed, places, kept = numbers.tolist(), None, KeptChunks()
        if tiles.is_parallel:
            places = self.places(numbers, transfer)
            threads = min(transfer.call.threads, max(1, 4 * room // (3 * tiles.tile_bytes)))
        if self.is_steady:
            span = range(starts[0], stops[-1])
            kept = self.kept = self.kept.followed_by(picking, listed, span, max(1, room // tiles.tile_bytes))

        def fill_in(part: slice) -> int:
            size = sum(kept.take(picking, number) for number in numbers[part][~is_new[part]].tolist())
            new = numbers[part][is_new[part]].tolist()
            contents = tiles.contents(new, None if places is None else places[:, part][:, is_new[part]])
            for first in range(0, len(new), step := max(1, COPIED_AT_ONCE // tiles.tile_bytes)):
                some = new[first : first + step]
                size += picking.take(some, [kept.offer(number, next(contents), target.itemsize) for number in some])
            return size

        is_new = np.array([number not in kept.earlier for number in listed])
        cost = DECODING_COST * int(is_new.sum()) * tiles.tile_bytes + target.nbytes
        return Plan(numbers, math.prod(tiles.tile), fill_in, cost, threads)


def raw_type_of(dataset: Node, dtype: np.dtype[Any]) -> np.dtype[Any] | None:
    """Return `dtype` in the byte order of the dataset's elements, or None if HDF5 must convert them."""
    stored = dataset.id.get_type()
    if stored == h5py.h5t.py_create(dtype):
        return dtype
    return dtype.newbyteorder() if dtype.kind in "iuf" and stored == h5py.h5t.py_create(dtype.newbyteorder()) else None


class StoredArray(ChunkedArray):
    """Reads ranges of one dataset that is not empty. Its `dtype` may have the other byte order."""

    def __init__(self, dataset: Node, dtype: np.dtype[Any], filters: list[int], file: OpenedFile) -> None:
        raw_type = raw_type_of(dataset, dtype)
        self.dtype = dtype if raw_type is None else raw_type
        self.dataset, self.filters, self.is_steady = dataset, filters, file.is_steady
        self.shape: Shape = dataset.shape or (1,)
        self.size = math.prod(self.shape)
        self.chunk: Shape | None = dataset.chunks
        self.chunk_bytes = math.prod(self.chunk) * dataset.dtype.itemsize if self.chunk else 0
        self.is_raw = raw_type is not None
        self.descriptor, self.view = (file.descriptor, file.view) if self.is_raw else (None, None)
        self.kept = KeptChunks()
        self.table: ChunkTable | None = None
        self.address: int | None = None  # of a dataset that is in one piece
        nbytes = self.size * dtype.itemsize
        if self.descriptor is not None and not self.chunk and dataset.id.get_storage_size() == nbytes:
            self.address = dataset.id.get_offset()
            if self.address is not None and self.address + nbytes > os.fstat(self.descriptor).st_size:
                raise self.cut_short()

    def cut_short(self) -> FormatError:
        return FormatError(f"the file ends inside {key_of(self.dataset)}")

    @cached_property
    def tiles(self) -> Tiles:
        is_deflated = self.filters in ([DEFLATE], [SHUFFLE, DEFLATE])
        if is_deflated and self.is_raw and self.chunk_bytes >= SMALLEST_CHUNK:
            return DeflatedChunks(self.dataset, self.dtype, SHUFFLE in self.filters, self.descriptor)
        tile = self.chunk or self.shape
        # HDF5 can read a part of a large chunk, unless a filter needs all of it.
        if self.chunk_bytes < SMALLEST_CHUNK or (self.chunk_bytes > 4 * PIECE_BYTES and not self.filters):
            tile = resized(tile, self.shape, TILE_BYTES // self.dtype.itemsize)
        return Tiles(self.dataset, self.dtype, tile)

    def tasks(self, starts: Indices, stops: Indices, target: NDArray[Any], transfer: Transfer, sums: bool) -> Tasks:
        """Return the tasks that fill `target` with the ranges. `sums` is for one range of a flat dataset."""
        start = starts.item(0)
        if self.address is not None and len(starts) == 1 and target.nbytes <= PIECE_BYTES:
            return Tasks([partial(self.read_piece, self.address + start * target.itemsize, target, sums)])
        if self.filters and self.chunk_bytes > PIECE_BYTES:
            transfer.call.require_memory(2 * self.chunk_bytes, f"decoding a chunk of {key_of(self.dataset)!a}")
        plan = self.plan_plain(starts, stops, target, transfer)
        if plan is None and len(starts) == 1 and self.suits_boxes(len(target)):
            return self.box_tasks(start, target, sums)
        return (plan or self.plan_decoding(starts, stops, target, transfer)).tasks(start, target, sums)

    def read_piece(self, address: int, target: NDArray[Any], sums: bool) -> Part:
        """Read a short range directly, which takes less time than making a plan would."""
        assert self.descriptor is not None
        if os.preadv(self.descriptor, [target.view(np.uint8).data], address) < target.nbytes:
            raise EOFError
        return checksum(target) if sums else 0, target.nbytes

    def places(self, numbers: Indices, transfer: Transfer) -> Indices | None:
        if self.table is None and self.descriptor is not None:
            self.table = ChunkTable(self.dataset, os.fstat(self.descriptor).st_size, room_of(transfer))
        if self.table is None and self.view is not None and not self.filters:
            self.table = ChunkTable(self.dataset, self.view.size, room_of(transfer))
        return None if self.table is None else self.table.places(numbers)

    def plan_plain(self, starts: Indices, stops: Indices, target: NDArray[Any], transfer: Transfer) -> Plan | None:
        """Plan to read only the wanted bytes, or return None if the file does not store them as they are."""
        source: int | Callable[[int, memoryview], int] | None = self.descriptor
        # Scattered reads of a file object may each be a request, so they are left to take whole chunks.
        if source is None and self.view is not None and len(starts) == 1:
            source = self.view.read_from
        if source is None or self.filters:
            return None
        if self.address is not None:
            length = PIECE_BYTES // self.dtype.itemsize
            numbers = (picking := Picking((self.size,), (length,), starts, stops, target)).chunks()
            addresses = self.address + numbers * PIECE_BYTES
        elif self.chunk and self.chunk_bytes >= SMALLEST_CHUNK:
            length = math.prod(self.chunk)
            numbers = (picking := Picking(self.shape, self.chunk, starts, stops, target)).chunks()
            if (places := self.places(numbers, transfer)) is None or (places[1] != self.chunk_bytes).any():
                return None
            addresses = places[0]
        else:
            return None
        span = int(stops[-1] - starts[0]) * target.itemsize
        cost = min(span, len(numbers) * length * target.itemsize, target.nbytes + SYSTEM_CALL_BYTES * len(starts))
        if cost < WORTH_A_THREAD:
            cost = 1  # It is then one task, which starts no thread unless other arrays are read with it.
        threads = 1 if self.descriptor is None else transfer.call.threads
        return Plan(numbers, length, lambda part: picking.read(source, numbers[part], addresses[part]), cost, threads)

    def suits_boxes(self, length: int) -> bool:
        """Whether HDF5 alone reads one range this long as well as we could, with few chunks left for later reads."""
        if not self.chunk or (len(self.shape) == 1 and not self.filters):
            return True
        is_long = length >= min(self.size, MANY_ROWS_OF_CHUNKS * self.chunk[0] * math.prod(self.shape[1:]))
        return is_long and not isinstance(self.tiles, DeflatedChunks)

    def box_tasks(self, start: int, target: NDArray[Any], sums: bool) -> Tasks:
        def read_box(corner: Shape, extents: Shape, piece: NDArray[Any]) -> Part:
            self.tiles.read_box(corner, extents, piece.reshape(extents))
            return checksum(piece) if sums else 0, piece.nbytes

        # In whole rows of chunks, so that none is decoded twice.
        step = math.prod(self.shape[1:]) * (self.chunk[0] if self.chunk else 1)
        step *= max(1, 8 * PIECE_BYTES // (step * target.itemsize))
        calls, stop, done = [], start + len(target), 0
        for first in range(start - start % step, stop, step):
            for corner, extents in boxes_of(self.shape, max(first, start), min(first + step, stop)):
                calls.append(partial(read_box, corner, extents, target[done : done + math.prod(extents)]))
                done += math.prod(extents)
        return Tasks(calls)


def room_of(transfer: Transfer) -> int:
    """Return the number of bytes that one dataset may keep between reads."""
    limit = transfer.call.memory_limit
    return MOST_ROOM if limit is None else min(MOST_ROOM, limit // 8)
