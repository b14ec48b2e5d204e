"""Reading datasets into arrays: on threads, straight into their final memory, and with their CRC-32."""

import importlib
import math
import mmap
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from sptstore._core.arrays import value_type
from sptstore._core.call import Call
from sptstore._core.errors import FormatError, LayoutError
from sptstore._core.inputs import native, swapped_to_native
from sptstore.io.adapters.hdf5.chunks.reading import StoredArray
from sptstore.io.adapters.hdf5.chunks.table import Indices
from sptstore.io.adapters.hdf5.coding import coding_of
from sptstore.io.adapters.hdf5.nodes import Node
from sptstore.io.adapters.hdf5.opening import OpenedFile
from sptstore.io.adapters.hdf5.transfer import PIECE_BYTES, Part, Tasks, Transfer, checksum, combined, run_tasks
from sptstore.io.options import Reading
from sptstore.io.progress import Report


def stored_type(dataset: Node) -> np.dtype[Any] | None:
    """Return the value type that a dataset holds, or None if a tensor cannot have that type."""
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


def whole_pieces(length: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Allocate an array that starts on a huge page, so that no two threads wait to clear the same page."""
    if (size := length * dtype.itemsize) <= PIECE_BYTES:
        return np.empty(length, dtype)
    room = np.empty(size + PIECE_BYTES, np.uint8)
    return room[-room.ctypes.data % PIECE_BYTES :][:size].view(dtype)


def filters_of(dataset: Node) -> list[int]:
    """Return the codes of a dataset's filters. Refuse a dataset that lacks a filter or lies in another file."""
    properties = dataset.id.get_create_plist()
    if (is_virtual := properties.get_layout() == h5py.h5d.VIRTUAL) or properties.get_external_count():
        kind = "is a virtual dataset" if is_virtual else "has external storage"
        raise FormatError(f"{dataset.name} {kind}, which is not followed")
    filters = [properties.get_filter(number) for number in range(properties.get_nfilters())]
    for code, _flags, _values, name in filters:
        if not h5py.h5z.filter_avail(code):
            with suppress(ModuleNotFoundError):
                importlib.import_module("hdf5plugin")  # It registers its filters as it is imported.
        if not h5py.h5z.filter_avail(code):
            raise FormatError(
                f"{dataset.name} needs the compression filter {code} ({name.decode(errors='replace')}), "
                "which is not installed; for the common ones, run: pip install 'sptstore[filters]'"
            )
    return [code for code, *_ in filters]


def check_indices(dataset: Node) -> Node:
    if dataset.ndim != 1 or dataset.dtype.kind not in "iu":
        raise FormatError(f"{dataset.name} must be a flat array of integers, not {dataset.dtype} {dataset.shape}")
    return dataset


class Pending(NamedTuple):
    """A planned read. `array` has its elements once the tasks have run."""

    name: str
    stored: StoredArray
    array: NDArray[Any]
    tasks: Tasks
    summed_from: int | None = None  # its first element, where the read extends the dataset's checksum


class ArrayReader(Transfer):
    """Reads the datasets of one file.

    With `keeps_checksums`, `checksums` has the CRC-32 of what has been read of each flat dataset, in order from its
    start.
    """

    def __init__(
        self, call: Call, report: Report | None, file: OpenedFile, reading: Reading, arrays: dict[str, StoredArray]
    ) -> None:
        """Start a read. `arrays` keeps what is known of each dataset, for later readers of the same file."""
        super().__init__(call, report)
        self.file, self.reading = file, reading
        self.keeps_checksums = False
        self.checksums: dict[str, int] = {}
        self.checked: dict[str, int] = {}
        self.arrays = arrays
        self.bytes_read = 0

    def decoded(self, dataset: Node, stored: NDArray[Any]) -> NDArray[Any]:
        coding = coding_of(dataset)
        return coding.decoded(stored, self.reading.get("dtype")) if coding else stored

    def read(self, dataset: Node) -> NDArray[Any]:
        return self.read_all([dataset])[0]

    def read_all(self, datasets: Iterable[Node]) -> list[NDArray[Any]]:
        """Read whole datasets. All are planned first, so that threads start once and never wait for HDF5."""
        reads, arrays = [], []
        try:
            for dataset in datasets:
                with self.file.reading(dataset.name):
                    length = 0 if dataset.shape is None else math.prod(dataset.shape)
                    self.bytes_read += length * dataset.dtype.itemsize
                    self.call.require_memory(self.bytes_read, "the arrays")
                    reads.append(self.plan(dataset, np.array([0], np.int64), np.array([length], np.int64)))
            with closing(run_tasks(read.tasks for read in reads)) as parts:
                for read in reads:
                    with self.file.reading(read.name):
                        arrays.append(self.finish(read, parts).reshape(read.stored.dataset.shape))
        except BaseException:
            self.arrays.clear()
            raise
        return arrays

    def part(self, dataset: Node, start: int, stop: int) -> NDArray[Any]:
        """Read one range of a dataset's elements, as a flat array."""
        return self.ranges(dataset, np.array([start], np.int64), np.array([stop], np.int64))

    def ranges(self, dataset: Node, starts: Indices, stops: Indices) -> NDArray[Any]:
        """Read ranges of a dataset's elements into one flat array. The ranges ascend and do not overlap."""
        try:
            with self.file.reading(dataset.name):
                read = self.plan(dataset, starts, stops)
                with closing(run_tasks([read.tasks])) as parts:
                    return self.finish(read, parts)
        except BaseException:
            self.arrays.clear()  # The chunks that they have kept may be what went wrong.
            raise

    def plan(self, dataset: Node, starts: Indices, stops: Indices) -> Pending:
        stored = self.arrays.get(name := dataset.name) or self.arrays.setdefault(name, self.stored_array(dataset))
        if (length := stops.item() - starts.item() if len(starts) == 1 else int((stops - starts).sum())) == 0:
            return Pending(name, stored, np.empty(0, stored.dtype), Tasks([]))
        start = starts.item(0)
        is_one_range = stops.item(-1) - start == length
        is_next = is_one_range and len(stored.shape) == 1 and start in (0, self.checked.get(name))
        sums = self.keeps_checksums and is_next
        if self.reading.get("mmap") and is_one_range and stored.address is not None:
            array, tasks = self.mapped(stored, start, length, sums)
        else:
            array = whole_pieces(length, stored.dtype)
            tasks = stored.tasks(starts, stops, array, self, sums)
        return Pending(name, stored, array, tasks, start if sums else None)

    def finish(self, read: Pending, parts: Iterator[Part]) -> NDArray[Any]:
        try:
            crc = self.collect(islice(parts, len(read.tasks.calls)))
        except EOFError:
            raise read.stored.cut_short() from None
        array = swapped_to_native(read.array)
        if (start := read.summed_from) is not None:
            crc = crc if read.stored.dtype.isnative else checksum(array)
            self.checksums[read.name] = combined(self.checksums[read.name] if start else 0, crc, array.nbytes)
            self.checked[read.name] = start + len(array)
        return array

    def stored_array(self, dataset: Node) -> StoredArray:
        dtype, filters = stored_type(dataset), filters_of(dataset)
        if dtype is None or dataset.shape is None:
            raise FormatError(f"{dataset.name} does not hold numbers of a type that a tensor can have")
        if math.prod(dataset.shape) >= 2**63:
            raise FormatError(f"{dataset.name} has 2^63 elements or more")
        return StoredArray(dataset, dtype, filters, self.file)

    def mapped(self, stored: StoredArray, start: int, length: int, sums: bool) -> tuple[NDArray[Any], Tasks]:
        assert stored.address is not None and stored.descriptor is not None
        self.file.check()  # Touching what a file has lost would end the process.
        whole, itemsize = mmap.mmap(stored.descriptor, 0, access=mmap.ACCESS_READ), stored.dtype.itemsize
        data = np.frombuffer(whole, np.uint8, length * itemsize, stored.address + start * itemsize)

        def sum_piece(first: int) -> Part:
            piece = data[first : first + PIECE_BYTES]
            return checksum(piece) if sums else 0, len(piece)

        calls = [partial(sum_piece, first) for first in range(0, len(data), PIECE_BYTES)]
        return native(data.view(stored.dtype)), Tasks(calls, self.call.threads if sums else 1)
