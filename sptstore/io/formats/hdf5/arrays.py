"""Datasets to arrays: on threads, straight into their final memory, with their CRC-32."""

import importlib
import math
import mmap
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import h5py
import numpy as np
from h5py._objects import phil as hdf5_lock
from isal import isal_zlib
from numpy.typing import NDArray

from sptstore._core.arrays import value_type
from sptstore._core.call import Call
from sptstore._core.errors import FormatError, LayoutError
from sptstore._core.hdf5 import unshuffle
from sptstore._core.inputs import native
from sptstore.io.formats.hdf5.nodes import Node
from sptstore.io.formats.hdf5.opening import OpenedFile
from sptstore.io.formats.hdf5.transfer import PIECE_BYTES, Transfer, checksum, joined
from sptstore.io.progress import Report

SHUFFLE, DEFLATE = h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE


def stored_type(dataset: Node) -> np.dtype[Any] | None:
    """The value type that a dataset holds, or None if a tensor cannot."""
    try:
        dtype = dataset.dtype
    except (TypeError, ValueError):  # HDF5 has types that NumPy lacks.
        return None
    if dtype.names in (("real", "imag"), ("r", "i")) and dtype[0] == dtype[1] and dtype[0].kind == "f":
        return np.result_type(dtype[0], np.complex64) if dtype[0].itemsize <= 8 else None
    try:
        return value_type(dtype) if dtype.kind in "biufc" else None
    except LayoutError:
        return None


def whole_pieces(size: int) -> NDArray[np.uint8]:
    """Bytes whose pieces are each one huge page, so that no two threads stop to clear the same one."""
    if size <= PIECE_BYTES:
        return np.empty(size, np.uint8)
    room = np.empty(size + PIECE_BYTES, np.uint8)
    return room[-room.ctypes.data % PIECE_BYTES :][:size]


def filters_of(dataset: Node) -> list[int]:
    properties = dataset.id.get_create_plist()
    if dataset.is_virtual or properties.get_external_count():
        kind = "is a virtual dataset" if dataset.is_virtual else "has external storage"
        raise FormatError(f"{dataset.name} {kind}, which is not followed")
    filters = [properties.get_filter(number) for number in range(properties.get_nfilters())]
    for code, _flags, _values, name in filters:
        if not h5py.h5z.filter_avail(code):
            with suppress(ModuleNotFoundError):
                importlib.import_module("hdf5plugin")  # It registers its filters as it is imported.
        if not h5py.h5z.filter_avail(code):
            raise FormatError(
                f"{dataset.name} needs the compression filter {code} ({name.decode(errors='replace')}), "
                "which is not installed; the package hdf5plugin has the common ones"
            )
    return [code for code, *_ in filters]


def fill_value(dataset: Node) -> Any:
    """What the elements that were never written hold."""
    is_set = dataset.id.get_create_plist().fill_value_defined() == h5py.h5d.FILL_VALUE_USER_DEFINED
    return dataset.fillvalue if is_set else 0


def boxes_of(shape: tuple[int, ...], start: int, stop: int) -> Iterator[tuple[int | slice, ...]]:
    """The boxes that make up a range of an array's elements, in row-major order."""
    row = math.prod(shape[1:])
    while start < stop:
        first, inside = divmod(start, row)
        if inside == 0 and (rows := (stop - start) // row):
            yield (slice(first, first + rows),)
            start += rows * row
        else:
            end = min(row, inside + stop - start)
            yield from ((first, *box) for box in boxes_of(shape[1:], inside, end))
            start += end - inside


def check_indices(dataset: Node) -> Node:
    if dataset.ndim != 1 or dataset.dtype.kind not in "iu":
        raise FormatError(f"{dataset.name} must be a flat array of integers, not {dataset.dtype} {dataset.shape}")
    return dataset


class ArrayReader(Transfer):
    """`checksums` cover what has been read in order from the start."""

    def __init__(self, call: Call, report: Report | None, file: OpenedFile, maps: bool) -> None:
        super().__init__(call, report)
        self.file, self.descriptor = file, file.descriptor
        self.maps = maps
        self.checksums: dict[str, int] = {}
        self.checked: dict[str, int] = {}
        self.methods: dict[str, Callable[[int, int], tuple[NDArray[Any], int]]] = {}
        self.bytes_read = 0

    def indices(self, dataset: Node) -> NDArray[Any]:
        return self.read(check_indices(dataset))

    def admit(self, dataset: Node) -> int:
        size: int = dataset.nbytes if dataset.shape is not None else 0
        self.call.admit(self.bytes_read + size, "the arrays")
        return size

    def read(self, dataset: Node) -> NDArray[Any]:
        with self.file.reading(dataset.name):
            self.bytes_read += self.admit(dataset)
            return self.part(dataset, 0, dataset.size).reshape(dataset.shape)

    def ranges(self, dataset: Node, starts: NDArray[np.int64], stops: NDArray[np.int64]) -> NDArray[Any]:
        """Ranges of the flat elements, which ascend and do not overlap, one after another."""
        bounds = list(zip(starts.tolist(), stops.tolist(), strict=True)) or [(1, 1)]
        parts = [self.part(dataset, start, stop) for start, stop in bounds]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def part(self, dataset: Node, start: int, stop: int) -> NDArray[Any]:
        """Some of the elements, flat."""
        name = dataset.name
        with self.file.reading(name):
            if name not in self.methods:
                self.methods[name] = self.method_for(dataset)
            array, crc = self.methods[name](start, stop)
        if start == 0:
            self.checksums[name], self.checked[name] = crc, stop
        elif start == self.checked.get(name):
            self.checksums[name] = isal_zlib.crc32_combine(self.checksums[name], crc, array.nbytes)
            self.checked[name] = stop
        return array

    def method_for(self, dataset: Node) -> Callable[[int, int], tuple[NDArray[Any], int]]:
        dtype, filters = stored_type(dataset), filters_of(dataset)
        if dtype is None or dataset.shape is None:
            raise FormatError(f"{dataset.name} does not hold numbers of a type that a tensor can have")
        if not dataset.size or dataset.id.get_type() != h5py.h5t.py_create(dtype):
            return partial(self.read_through_hdf5, dataset, dtype)
        offset = dataset.id.get_offset()
        if self.descriptor is not None and offset is not None and dataset.id.get_storage_size() == dataset.nbytes:
            return partial(self.read_contiguous, dataset.name, offset, dtype, self.descriptor)
        is_deflated = dataset.ndim == 1 and filters in ([DEFLATE], [SHUFFLE, DEFLATE])
        if is_deflated and dataset.id.get_num_chunks() * dataset.chunks[0] >= dataset.size:
            return partial(self.read_chunks, dataset, dtype, SHUFFLE in filters)
        return partial(self.read_through_hdf5, dataset, dtype)

    def read_through_hdf5(self, dataset: Node, dtype: np.dtype[Any], start: int, stop: int) -> tuple[NDArray[Any], int]:
        array, row = np.empty(stop - start, dtype), math.prod(dataset.shape[1:])
        names = dataset.dtype.names
        target = array.view([(name, array.real.dtype) for name in names]) if names else array
        target[:] = fill_value(dataset)  # HDF5 may leave alone the part that was never written.
        if dataset.ndim == 0:
            target[0] = dataset[()]
        # In whole rows of chunks, so that none is inflated twice.
        step = max(1, row * (dataset.chunks[0] if dataset.chunks else 1))
        step *= max(1, 8 * PIECE_BYTES // (step * dtype.itemsize))
        for first in range(start - start % step, stop if dataset.ndim else 0, step):
            place = max(first, start)
            for box in boxes_of(dataset.shape, place, min(first + step, stop)):
                shape = (box[-1].stop - box[-1].start, *dataset.shape[len(box) :])  # type: ignore[union-attr]
                piece = target[place - start : place - start + math.prod(shape)]
                dataset.read_direct(piece.reshape(shape), box)
                place += len(piece)
                self.advance(piece.nbytes)
        return array, checksum(array)

    def read_contiguous(
        self, name: str, offset: int, dtype: np.dtype[Any], descriptor: int, start: int, stop: int
    ) -> tuple[NDArray[Any], int]:
        offset, size = offset + start * dtype.itemsize, (stop - start) * dtype.itemsize
        if offset + size > os.fstat(descriptor).st_size:
            raise FormatError(f"the file ends inside {name}")
        if self.maps:
            data = np.frombuffer(mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ), np.uint8, size, offset)
        else:
            data = whole_pieces(size)

        def read_piece(first: int) -> tuple[int, int]:
            piece = data[first : first + PIECE_BYTES]
            if not self.maps and os.preadv(descriptor, [piece.data], offset + first) != len(piece):
                raise FormatError(f"the file ends inside {name}")
            return checksum(piece), len(piece)

        crc = joined(self.each(read_piece, size, PIECE_BYTES, 1))
        return native(data.view(dtype)), crc

    def read_chunks(
        self, dataset: Node, dtype: np.dtype[Any], shuffled: bool, start: int, stop: int
    ) -> tuple[NDArray[Any], int]:
        array, step, name = np.empty(stop - start, dtype), dataset.chunks[0], dataset.name
        lead = start % step

        def read_chunk(offset: int) -> tuple[int, int]:
            first, skip = start - lead + offset, max(lead - offset, 0)
            piece = array[offset + skip - lead : offset + step - lead]
            with hdf5_lock:  # before 3.16, h5py leaves direct chunks outside its lock
                skipped_filters, stored = dataset.id.read_direct_chunk((first,))
            # A file may be set to leave its last chunk unfiltered, and the mask does not say so.
            if skipped_filters or (first + step > dataset.size and len(stored) == step * dtype.itemsize):
                piece[:] = dataset[first + skip : first + skip + len(piece)]
                return checksum(piece), piece.nbytes
            inflater = isal_zlib.decompressobj()
            try:
                data = inflater.decompress(stored, step * dtype.itemsize + 1)
            except isal_zlib.IsalError as error:  # type: ignore[misc]  # the stub calls it an instance
                raise FormatError(f"{name} is damaged at offset {first}: {error}") from None
            if len(data) != step * dtype.itemsize or not inflater.eof:
                raise FormatError(f"{name} is damaged at offset {first}: a chunk has the wrong size")
            whole = piece if len(piece) == step else np.empty(step, dtype)
            if shuffled:
                unshuffle(data, whole)
            else:
                whole[:] = np.frombuffer(data, dtype)
            if whole is not piece:
                piece[:] = whole[skip : skip + len(piece)]
            return checksum(piece), piece.nbytes

        return array, joined(self.each(read_chunk, lead + len(array) if len(array) else 0, step, dtype.itemsize))
