"""Arrays to datasets, with their CRC-32."""

import os
from collections.abc import Callable, Iterator
from typing import Any

import h5py
import numpy as np
from h5py._objects import phil as hdf5_lock
from isal import isal_zlib
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.hdf5 import shuffle
from sptstore.io.formats.hdf5.nodes import Node
from sptstore.io.formats.hdf5.transfer import PIECE_BYTES, Transfer, checksum, joined
from sptstore.io.large.batches import Column, spread
from sptstore.io.progress import Report

CHUNK_ELEMENTS = 131_072
GZIP = {"shuffle": True, "compression": "gzip", "compression_opts": 1}


def contiguous_dataset(group: Node, name: str, array: NDArray[Any]) -> Node:
    """HDF5 holds a small write back until the dataset closes, and crashes if the disk is full by then.

    A `NewFile` hides that failure. In a caller's own file, the room is taken first.
    """
    if array.size == 0 or group.file.driver != "sec2":
        return group.create_dataset(name, array.shape, array.dtype)
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    dataset = group.create_dataset(name, array.shape, array.dtype, dcpl=properties)
    os.posix_fallocate(group.file.id.get_vfd_handle(), dataset.id.get_offset(), array.nbytes)
    return dataset


class ArrayWriter(Transfer):
    def __init__(self, call: Call, report: Report | None, compressed: bool, check: Callable[[], None]) -> None:
        super().__init__(call, report)
        self.compressed, self.check = compressed, check

    def advance(self, size: int) -> None:
        self.check()
        super().advance(size)

    def write_all(self, group: Node, arrays: dict[str, NDArray[Any]]) -> dict[str, int]:
        """Write flat arrays, and return their checksums."""
        self.total = sum(array.nbytes for array in arrays.values())
        write = self.write_compressed if self.compressed else self.write_contiguous
        return {
            name: joined((write if array.size else self.write_contiguous)(group, name, array))
            for name, array in arrays.items()
        }

    def write_contiguous(self, group: Node, name: str, array: NDArray[Any]) -> Iterator[tuple[int, int]]:
        dataset, step = contiguous_dataset(group, name, array), 4 * PIECE_BYTES // array.itemsize
        for start in range(0, len(array), step):
            dataset[start : start + step] = piece = np.ascontiguousarray(array[start : start + step])
            self.advance(piece.nbytes)
            yield checksum(piece), piece.nbytes

    def write_compressed(self, group: Node, name: str, array: NDArray[Any]) -> Iterator[tuple[int, int]]:
        dataset = group.create_dataset(
            name, array.shape, array.dtype, chunks=(min(len(array), CHUNK_ELEMENTS),), **GZIP
        )
        return self.put_chunks(dataset, array, 0)

    def put_chunks(self, dataset: Node, array: NDArray[Any], first: int) -> Iterator[tuple[int, int]]:
        (step,) = dataset.chunks

        def encode(start: int) -> tuple[int, Any, tuple[int, int]]:
            piece = array[start : start + step]
            whole = np.ascontiguousarray(piece) if len(piece) == step else np.pad(piece, (0, step - len(piece)))
            chunk = isal_zlib.compress(shuffle(whole).data, 1) if self.compressed else whole.view(np.uint8).data
            return start, chunk, (checksum(piece), piece.nbytes)

        for start, chunk, piece in self.each(encode, len(array), step, array.itemsize):
            with hdf5_lock:  # as for reading one
                dataset.id.write_direct_chunk((first + start,), chunk)
            yield piece


class GrowingArray:
    """A dataset that is written before its length is known.

    `stored` turns items into the flat array that the file holds, and may refuse them.
    """

    def __init__(
        self, group: Node, name: str, dtype: Any, stored: Callable[[Column], Column], writer: ArrayWriter
    ) -> None:
        self.group, self.name, self.dtype, self.stored, self.writer = group, name, np.dtype(dtype), stored, writer
        self.length = 0
        self.checksum = 0
        self.dataset: Node = None
        self.chunk = np.empty(CHUNK_ELEMENTS, stored(np.empty(0, dtype)).dtype)
        self.filled = 0

    def append(self, items: Column) -> None:
        self.length += len(items)
        elements = self.stored(items)
        while len(elements):
            if self.filled == 0 and len(elements) >= CHUNK_ELEMENTS:
                taken = len(elements) - len(elements) % CHUNK_ELEMENTS
                self.write(elements[:taken])
            else:
                taken = min(len(elements), CHUNK_ELEMENTS - self.filled)
                self.chunk[self.filled : self.filled + taken] = elements[:taken]
                self.filled = (self.filled + taken) % CHUNK_ELEMENTS
                if self.filled == 0:
                    self.write(self.chunk)
            elements = elements[taken:]

    def place(self, slots: Column | None, items: Column, *, gaps_take_next: bool) -> None:
        """Without slots, the items come next."""
        step = 4 * CHUNK_ELEMENTS
        for piece in (
            [items] if slots is None else spread(slots, items, self.length, step, gaps_take_next=gaps_take_next)
        ):
            self.append(piece)

    def write(self, elements: Column) -> None:
        if self.dataset is None:
            filters = GZIP if self.writer.compressed else {}
            self.dataset = self.group.create_dataset(
                self.name, (0,), elements.dtype, chunks=(CHUNK_ELEMENTS,), maxshape=(None,), **filters
            )
        first = len(self.dataset)
        self.dataset.resize((first + len(elements),))
        added = joined(self.writer.put_chunks(self.dataset, elements, first))
        self.checksum = isal_zlib.crc32_combine(self.checksum, added, elements.nbytes)

    def close(self) -> int:
        """Returns the checksum. An array that never filled a chunk is stored as any other is."""
        if self.dataset is None:
            return self.writer.write_all(self.group, {self.name: self.chunk[: self.filled]})[self.name]
        if self.filled:
            self.write(self.chunk[: self.filled])
        return self.checksum
