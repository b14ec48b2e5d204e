"""A tensor in an open HDF5 file."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property

import h5py

from sptstore._core.arrays import value_type
from sptstore._core.call import Call
from sptstore._core.errors import DataWarning, FormatError, Message
from sptstore._core.tensor import Tensor
from sptstore.io.formats.hdf5 import contents, matlab
from sptstore.io.formats.hdf5.arrays import ArrayReader, stored_type
from sptstore.io.formats.hdf5.conventions.convention import Orientation
from sptstore.io.formats.hdf5.conventions.names import Columns, Names
from sptstore.io.formats.hdf5.conventions.table import convention_of, labels_of
from sptstore.io.formats.hdf5.finding import KINDS, choose, tensors_under
from sptstore.io.formats.hdf5.nodes import Node, find, key_of, names_in
from sptstore.io.formats.hdf5.opening import open_file
from sptstore.io.formats.hdf5.windows import Walker
from sptstore.io.large.batches import Batch, batch_of, split, with_mirrors
from sptstore.io.options import Passage, Reading, Running, TensorInfo, Triangle
from sptstore.io.progress import Report
from sptstore.io.streams import Source

TEXT_OPTIONS = ("shape", "index_base", "dialect", "field", "symmetry")


class StoredTensor:
    def __init__(self, node: Node, reading: Reading, reader: ArrayReader) -> None:
        self.node, self.key, self.dtype, self.reader, self.file = node, key_of(node), reading.dtype, reader, reader.file
        self.kind = next(kind for kind in KINDS if kind.recognises(node))
        self.facts = self.kind.describe(node)
        self.ndim = len(self.facts.shape)
        if self.facts.layout.ndim != self.ndim:
            raise FormatError(f"{self.key} is a matrix, but has the shape {self.facts.shape}")
        if self.facts.guess and reading.axes is None:
            warnings.warn(DataWarning(self.facts.guess), stacklevel=2)

    def has_changed(self) -> bool:
        """Whether the file must be opened again before it is read."""
        return self.file.has_changed()

    def describe(self) -> TensorInfo:
        shape, own_type, count, layout, comment, symmetry, *_ = self.facts
        key = None if self.key == "/" else self.key
        dtype = own_type if self.dtype is None else value_type(self.dtype)
        return TensorInfo(key, "hdf5", shape, dtype, count, layout, comment, symmetry=symmetry)

    def left_behind(self, *, takes_labels: bool = False) -> list[str]:
        with self.file.reading():
            return contents.left_behind(self.node, self.labels() if takes_labels else ())

    @property
    def orientation(self) -> Orientation | None:
        with self.file.reading():
            return convention_of(self.node).orientation(self.node)

    def labels(self) -> tuple[Columns | None, ...]:
        """The columns of names of each dimension, which can be read while the file is open."""

        def guarded(names: Names) -> Names:
            return names._replace(read=self.file.reading(names.paths[0])(names.read))

        with self.file.reading():
            found = labels_of(self.node, self.facts.shape)
        return tuple(columns and {title: guarded(names) for title, names in columns.items()} for columns in found)

    @cached_property
    def datasets(self) -> list[Node]:
        with self.file.reading():
            members = [self.node]
            for name in names_in(self.node) if isinstance(self.node, h5py.Group) else ():
                with suppress(FormatError):  # A link that leads nowhere matters only if it is read.
                    members.append(find(self.node, name))
            arrays = [member for member in members if isinstance(member, h5py.Dataset) and member.shape is not None]
            return [array for array in arrays if stored_type(array) is not None]

    @property
    def nbytes(self) -> int:
        return sum(member.nbytes for member in self.datasets)

    def start_progress(self) -> None:
        if self.reader.report:
            self.reader.total = self.nbytes

    def load(self) -> Tensor:
        self.start_progress()
        with self.file.reading():
            tensor = self.kind.load(self.node, self.facts, self.reader)
            return tensor if self.dtype is None else tensor.astype(self.dtype)

    @cached_property
    def walker(self) -> Walker | None:
        """A scalar has no levels, and MATLAB stores no arrays for a variable without entries."""
        if self.ndim == 0 or (self.facts.number_of_entries == 0 and matlab.recognises(self.node)):
            return None
        with self.file.reading():
            if self.facts.symmetry and (self.ndim != 2 or len(set(self.facts.shape)) != 1):
                raise FormatError(f"{self.node.name} is stored as a triangle, but is not a square matrix")
            return Walker(
                self.node, self.facts.shape, self.kind.levels(self.node, self.facts, self.reader), self.reader
            )

    def passage(self) -> Passage:
        levels = self.walker and self.walker.levels
        longest = max(0, levels.number_of_values if levels else 0, *(member.size for member in self.datasets))
        return Passage(
            most_entries=max(longest, self.facts.number_of_entries or 0) * (2 if self.facts.symmetry else 1),
            is_settled=not self.facts.symmetry,
            is_repeatable=True,
            order=levels.order if levels and levels.is_sorted else None,
            triangle=Triangle(self.facts.shape[0], 0) if self.facts.symmetry else None,
        )

    def batches(self, size: int, box: Sequence[range] | None = None) -> Iterator[Batch]:
        if self.walker is None:
            yield from split(batch_of(self.load(), self.reader.call), size)
            return
        self.start_progress()
        wanted = None if box is None or self.facts.symmetry else box[self.walker.levels.order[0]]
        call, own_type, dtype = Call(self.reader.call.threads), self.facts.dtype, self.describe().dtype
        assert own_type is not None and dtype is not None
        with self.file.reading():
            for window in self.walker.windows(size, wanted):
                batch = batch_of(window.astype(own_type).astype(dtype), call)
                del window
                for part in split(batch, size):
                    yield from with_mirrors(part, self.facts.shape[0], self.facts.symmetry, call)


def open_tensors(
    source: Source | Node, stack: ExitStack, reading: Reading, running: Running, report: Report | None
) -> list[StoredTensor]:
    call, file = running.call(None), open_file(source, stack)
    with file.reading():
        if given := [option for option in TEXT_OPTIONS if getattr(reading, option) is not None]:
            raise FormatError(Message("`{option}` is for text files, and this is HDF5", option=given[0]))
        nodes = tensors_under(file.root) if reading.every_key else [choose(file.root, reading.key)]
        return [StoredTensor(node, reading, ArrayReader(call, report, file, reading.mmap)) for node in nodes]
