"""The datasets that hold a tensor's arrays, read whole or in ranges."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.errors import FormatError, LayoutError, at_path, message_of
from sptstore._core.imports import weakened
from sptstore._core.layout import Layout
from sptstore._core.tensor import Tensor, assemble_truthfully
from sptstore.io.adapters.hdf5.arrays import ArrayReader, check_indices
from sptstore.io.adapters.hdf5.coding import coding_of
from sptstore.io.adapters.hdf5.nodes import Node, dataset, key_of
from sptstore.io.open_file import Offsets, Role

Elements: TypeAlias = NDArray[Any]
ValueReader: TypeAlias = Callable[[ArrayReader, Offsets, Offsets], Elements]


class Values(NamedTuple):
    dataset: Node
    length: int
    read: ValueReader


def plain_values(dataset: Node) -> Values:
    coding = coding_of(dataset)

    def read(reader: ArrayReader, starts: Offsets, stops: Offsets) -> Elements:
        stored = reader.ranges(dataset, starts, stops)
        return coding.decoded(stored, reader.reading.get("dtype")) if coding else stored

    return Values(dataset, dataset.size, read)


def assemble_datasets(
    shape: Sequence[int], layouts: list[Layout], arrays: list[Any], values: Elements, paths: dict[str, str], call: Call
) -> Tensor:
    """Assemble a tensor, and name any fault by its dataset. `paths` has those of "positions[1]", "values" and so on."""
    try:
        return assemble_truthfully(shape, layouts, arrays, values, copy=False, call=call)
    except LayoutError as error:
        raise FormatError(message_of(error).with_arrays(paths)) from None


class Levels:
    """The datasets of a tensor. `pointers` and `indices` are by level, and `verify` checks any checksums."""

    def __init__(
        self,
        layout: Layout,
        pointers: dict[int, Node],
        indices: dict[int, Node],
        values: Values,
        *,
        is_trusted: bool = False,
        verify: Callable[[ArrayReader], None] | None = None,
    ) -> None:
        self.layout, self.values, self.is_trusted, self.check_sums = layout, values, is_trusted, verify
        self.datasets: dict[tuple[Role, int], Node] = {("positions", level): each for level, each in pointers.items()}
        self.datasets |= {("coordinates", level): each for level, each in indices.items()}
        self.names = {f"{role}[{level}]": key_of(each) for (role, level), each in self.datasets.items()}
        self.names["values"] = key_of(values.dataset)
        self.lengths = {array: len(each) for array, each in self.datasets.items()}
        # No file stores the two positions of the outermost level.
        self.lengths |= {("positions", 0): 2, ("values", 0): values.length}

    def load(self, shape: Sequence[int], reader: ArrayReader) -> Tensor:
        """Read a CSR or CSC matrix whole."""
        *arrays, stored = reader.read_all([*self.datasets.values(), self.values.dataset])
        values = reader.decoded(self.values.dataset, stored)
        return assemble_datasets(shape, weakened(self.layout), arrays, values, self.names, reader.call)

    def read(self, reader: ArrayReader, role: Role, level: int, starts: Offsets, stops: Offsets) -> Elements:
        if role == "values":
            with at_path(reader.file.name):
                return self.values.read(reader, starts, stops)
        if (role, level) in self.datasets:
            return reader.ranges(self.datasets[role, level], starts, stops)
        root = np.array([0, self.lengths.get(("coordinates", 0), 0)])
        return np.concatenate([root[:0], *(root[start:stop] for start, stop in zip(starts, stops, strict=True))])

    def verify(self, reader: ArrayReader) -> None:
        if self.check_sums:
            # The engine has no need of the one position of a level without parents.
            for array, stored in self.datasets.items():
                if self.lengths[array] == 1:
                    reader.part(stored, 0, 1)
            self.check_sums(reader)


def compressed_levels(group: Node, layout: Layout, names: tuple[str, str, str]) -> Levels:
    """Return the levels of a CSR or CSC matrix, given the names of its pointers, indices and values."""
    pointers, indices, data = (dataset(group, name) for name in names)
    if data.ndim != 1:
        raise FormatError(f"{data.name} must be flat, but has the shape {data.shape}")
    return Levels(layout, {1: check_indices(pointers)}, {1: check_indices(indices)}, plain_values(data))
