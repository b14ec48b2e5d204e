"""Datasets to and from arrays: on threads, straight into their final memory, with their CRC-32."""

import mmap
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import reduce
from typing import Any, TypeVar

import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from sptstore._arrays import value_type
from sptstore._call import Call
from sptstore._errors import FormatError, LayoutError
from sptstore._hdf5 import shuffle, unshuffle
from sptstore._inputs import native
from sptstore.io.hdf5.nodes import Node, blaming
from sptstore.io.progress import Report

T = TypeVar("T")

CHUNK_ELEMENTS = 131_072
PIECE_BYTES = 1 << 21
IN_FLIGHT = 24
SHUFFLE, DEFLATE = h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE


def stored_type(dataset: Node) -> np.dtype[Any] | None:
    """The value type that a dataset holds, or None if a tensor cannot."""
    dtype = dataset.dtype
    if dtype.names in (("real", "imag"), ("r", "i")) and dtype[0] == dtype[1] and dtype[0].kind == "f":
        return np.result_type(dtype[0], np.complex64) if dtype[0].itemsize <= 8 else None
    try:
        return value_type(dtype) if dtype.kind in "biufc" else None
    except LayoutError:
        return None


def checksum(array: NDArray[Any]) -> int:
    return isal_zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def joined(pieces: Iterator[tuple[int, int]]) -> int:
    """The checksum of a whole, from each piece's checksum and size."""
    return reduce(lambda whole, piece: isal_zlib.crc32_combine(whole, *piece), pieces, 0)


def filters_of(dataset: Node) -> list[int]:
    properties = dataset.id.get_create_plist()
    if dataset.is_virtual or properties.get_external_count():
        kind = "is a virtual dataset" if dataset.is_virtual else "has external storage"
        raise FormatError(f"{dataset.name} {kind}, which is not followed")
    filters = [properties.get_filter(number) for number in range(properties.get_nfilters())]
    for code, _flags, _values, name in filters:
        if not h5py.h5z.filter_avail(code):
            raise FormatError(
                f"{dataset.name} needs the compression filter {code} ({name.decode(errors='replace')}), "
                "which is not installed; importing hdf5plugin first adds the common ones"
            )
    return [code for code, *_ in filters]


class Transfer:
    """The threads, limits and progress of one load or save."""

    def __init__(self, call: Call, report: Report | None) -> None:
        self.call = call
        self.report = report
        self.done = self.total = 0

    def each(self, work: Callable[[int], T], length: int, step: int, itemsize: int) -> Iterator[T]:
        """`work` for every `step` elements, in order, with few enough in flight to bound memory and stop soon."""
        pending: deque[Future[T]] = deque()
        starts = range(0, length, step)
        if len(starts) < 2 or self.call.threads == 1:
            for start in starts:
                yield work(start)
                self.advance(min(step, length - start) * itemsize)
            return
        with ThreadPoolExecutor(self.call.threads) as pool:
            for number, start in enumerate(starts):
                pending += [pool.submit(work, ahead) for ahead in starts[number + len(pending) : number + IN_FLIGHT]]
                yield pending.popleft().result()
                self.advance(min(step, length - start) * itemsize)

    def advance(self, size: int) -> None:
        self.done += size
        if self.report:
            self.report(min(self.done, self.total), self.total)


class ArrayReader(Transfer):
    """`descriptor` is the file's, where it is at hand. `checksums` has those of the datasets read so far."""

    def __init__(self, call: Call, report: Report | None, descriptor: int | None, maps: bool) -> None:
        super().__init__(call, report)
        self.descriptor = descriptor
        self.maps = maps
        self.checksums: dict[str, int] = {}
        self.bytes_read = 0

    def indices(self, dataset: Node) -> NDArray[Any]:
        if dataset.ndim != 1 or dataset.dtype.kind not in "iu":
            raise FormatError(f"{dataset.name} must be a flat array of integers, not {dataset.dtype} {dataset.shape}")
        return self.read(dataset)

    def read(self, dataset: Node) -> NDArray[Any]:
        with blaming(dataset.name):
            dtype, filters = stored_type(dataset), filters_of(dataset)
            if dtype is None or dataset.shape is None:
                raise FormatError(f"{dataset.name} does not hold numbers of a type that a tensor can have")
            self.bytes_read += dataset.size * dtype.itemsize
            self.call.admit(self.bytes_read, "the arrays")
            is_plain = dataset.size and dataset.id.get_type() == h5py.h5t.py_create(dtype)
            is_whole = dataset.id.get_storage_size() == dataset.nbytes
            if is_plain and is_whole and self.descriptor is not None and dataset.id.get_offset() is not None:
                array, crc = self.read_contiguous(dataset, dtype, self.descriptor)
            elif is_plain and dataset.ndim == 1 and filters in ([DEFLATE], [SHUFFLE, DEFLATE]):
                array, crc = self.read_chunks(dataset, dtype, SHUFFLE in filters)
            else:
                array = self.read_through_hdf5(dataset, dtype)
                crc = checksum(array)
            self.checksums[dataset.name] = crc
            return array.reshape(dataset.shape)

    def read_through_hdf5(self, dataset: Node, dtype: np.dtype[Any]) -> NDArray[Any]:
        array = np.empty(dataset.shape, dtype)
        target = (
            array.view([(name, array.real.dtype) for name in dataset.dtype.names]) if dataset.dtype.names else array
        )
        if array.ndim == 0:
            target[()] = dataset[()]
        elif array.size:
            rows = (dataset.chunks or (1,))[0]
            rows *= max(1, 8 * PIECE_BYTES // (rows * array[0].nbytes))
            for first in range(0, len(array), rows):
                dataset.read_direct(target, np.s_[first : first + rows], np.s_[first : first + rows])
                self.advance(array[first : first + rows].nbytes)
        return array

    def read_contiguous(self, dataset: Node, dtype: np.dtype[Any], descriptor: int) -> tuple[NDArray[Any], int]:
        offset, size, name = dataset.id.get_offset(), dataset.nbytes, dataset.name
        if offset + size > os.fstat(descriptor).st_size:
            raise FormatError(f"the file ends inside {name}")
        if self.maps:
            data = np.frombuffer(mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ), np.uint8, size, offset)
        else:
            data = np.empty(size, np.uint8)

        def read_piece(start: int) -> tuple[int, int]:
            piece = data[start : start + PIECE_BYTES]
            if not self.maps and os.preadv(descriptor, [piece.data], offset + start) != len(piece):
                raise FormatError(f"the file ends inside {name}")
            return checksum(piece), len(piece)

        crc = joined(self.each(read_piece, size, PIECE_BYTES, 1))
        return native(data.view(dtype)), crc

    def read_chunks(self, dataset: Node, dtype: np.dtype[Any], shuffled: bool) -> tuple[NDArray[Any], int]:
        array, step, name = np.empty(dataset.size, dtype), dataset.chunks[0], dataset.name
        has_every_chunk = dataset.id.get_num_chunks() * step >= len(array)

        def read_chunk(start: int) -> tuple[int, int]:
            piece = array[start : start + step]
            skipped_filters, stored = dataset.id.read_direct_chunk((start,)) if has_every_chunk else (True, b"")
            if skipped_filters:
                piece[:] = dataset[start : start + step]
                return checksum(piece), piece.nbytes
            inflater = isal_zlib.decompressobj()
            try:
                data = inflater.decompress(stored, step * dtype.itemsize + 1)
            except isal_zlib.IsalError as error:  # type: ignore[misc]  # the stub calls it an instance
                raise FormatError(f"{name} is damaged at offset {start}: {error}") from None
            if len(data) != step * dtype.itemsize or not inflater.eof:
                raise FormatError(f"{name} is damaged at offset {start}: a chunk has the wrong size")
            whole = piece if len(piece) == step else np.empty(step, dtype)
            if shuffled:
                unshuffle(data, whole)
            else:
                whole[:] = np.frombuffer(data, dtype)
            if whole is not piece:
                piece[:] = whole[: len(piece)]
            return checksum(piece), piece.nbytes

        return array, joined(self.each(read_chunk, len(array), step, dtype.itemsize))


class ArrayWriter(Transfer):
    def __init__(self, call: Call, report: Report | None, compressed: bool) -> None:
        super().__init__(call, report)
        self.compressed = compressed

    def write_all(self, group: Node, arrays: dict[str, NDArray[Any]]) -> dict[str, int]:
        """Write flat arrays, and return their checksums."""
        self.total = sum(array.nbytes for array in arrays.values())
        write = self.write_chunks if self.compressed else self.write_contiguous
        return {
            name: joined((write if array.size else self.write_contiguous)(group, name, array))
            for name, array in arrays.items()
        }

    def write_contiguous(self, group: Node, name: str, array: NDArray[Any]) -> Iterator[tuple[int, int]]:
        dataset, step = group.create_dataset(name, array.shape, array.dtype), 4 * PIECE_BYTES // array.itemsize
        for start in range(0, len(array), step):
            dataset[start : start + step] = piece = np.ascontiguousarray(array[start : start + step])
            self.advance(piece.nbytes)
            yield checksum(piece), piece.nbytes

    def write_chunks(self, group: Node, name: str, array: NDArray[Any]) -> Iterator[tuple[int, int]]:
        step = min(len(array), CHUNK_ELEMENTS)
        dataset = group.create_dataset(
            name, array.shape, array.dtype, chunks=(step,), shuffle=True, compression="gzip", compression_opts=1
        )

        def compress(start: int) -> tuple[int, bytes, tuple[int, int]]:
            piece = array[start : start + step]
            whole = piece if len(piece) == step else np.pad(piece, (0, step - len(piece)))
            return start, isal_zlib.compress(shuffle(whole).data, 1), (checksum(piece), piece.nbytes)

        for start, chunk, piece in self.each(compress, len(array), step, array.itemsize):
            dataset.id.write_direct_chunk((start,), chunk)
            yield piece
