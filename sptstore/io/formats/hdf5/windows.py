"""Stored levels, read a window at a time: in bounded memory, however large one slice is."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from sptstore._core.call import Call
from sptstore._core.errors import FormatError
from sptstore._core.layout import Layout
from sptstore._core.level_type import NONORDERED, NONUNIQUE
from sptstore._core.tensor import Tensor
from sptstore.io.formats.hdf5.arrays import ArrayReader
from sptstore.io.formats.hdf5.assembly import assemble_datasets
from sptstore.io.formats.hdf5.descriptor import layout_of
from sptstore.io.formats.hdf5.nodes import Levels, Node, key_of
from sptstore.io.large.batches import Column

SMALLEST_WINDOW = 1 << 17  # a compressed chunk is inflated whole, for each window that it is in


class Window(NamedTuple):
    """Some slots of one run of levels, and where the children of each slot in the window above begin."""

    first_level: int
    pointers: Column
    slots: range
    columns: Sequence[Column]


class Walker:
    def __init__(self, node: Node, shape: Sequence[int], levels: Levels, reader: ArrayReader) -> None:
        self.node, self.shape, self.levels, self.reader = node, shape, levels, reader
        self.runs = [range(*run.span()) for run in re.finditer(r"d|s\+*", levels.letters)]
        plain = layout_of(levels.letters.replace("d", "s"), levels.order)
        # A window claims nothing, so all that the engine checks is that it is sound.
        self.layout = Layout([level | NONUNIQUE | NONORDERED for level in plain.levels], levels.order)
        self.slots = self.checked_slots()

    def size_of(self, level: int) -> int:
        return self.shape[self.levels.order[level]]

    def checked_slots(self) -> list[int]:
        """The number of slots in each run, once the lengths of the datasets are seen to agree."""
        counts, parents = [], 1
        for run in self.runs:
            if self.levels.letters[run.start] == "d":
                slots = parents * self.size_of(run.start)
            else:
                lengths = {len(self.levels.indices[level]) if level in self.levels.indices else 0 for level in run}
                if len(lengths) > 1:
                    raise FormatError(f"the indices of {self.node.name} differ in length")
                slots = lengths.pop()
            if (pointers := self.levels.pointers.get(run.start)) is not None:
                if len(pointers) != parents + 1:
                    raise FormatError(f"{pointers.name} has length {len(pointers)}, but needs {parents + 1}")
                ends = [self.element(pointers, parents), self.element(pointers, 0)]
                if ends != [slots, 0]:
                    raise FormatError(f"{pointers.name} runs from {ends[1]} to {ends[0]}, but must from 0 to {slots}")
            counts.append(parents := slots)
        if parents != self.levels.number_of_values:
            raise FormatError(f"{self.node.name} has {self.levels.number_of_values} values, but needs {parents}")
        return counts

    def element(self, dataset: Node, offset: int) -> int:
        return int(self.reader.part(dataset, offset, offset + 1)[0])

    def pointers_of(self, number: int, parents: range) -> Column:
        level = self.runs[number].start
        if self.levels.letters[level] == "d":
            return np.arange(parents.start, parents.stop + 1) * self.size_of(level)
        dataset = self.levels.pointers[level]
        first = self.element(dataset, parents.start)
        pointers = np.empty(len(parents) + 1, np.int64)
        pointers[1:] = self.reader.part(dataset, parents.start + 1, parents.stop + 1)
        pointers[0] = min(max(first, -1), self.slots[number] + 1)
        is_bad = (pointers[1:] < pointers[:-1]) | (pointers[1:] > self.slots[number]) | (pointers[:-1] < 0)
        if is_bad.any():
            offset = parents.start + is_bad.argmax() + 1
            raise FormatError(f"{dataset.name} decreases or is out of range at offset {offset}")
        return pointers

    def coordinates_of(self, level: int, slots: range) -> Column:
        if self.levels.letters[level] == "d":
            return np.arange(slots.start, slots.stop) % self.size_of(level)
        return self.reader.part(self.levels.indices[level], slots.start, slots.stop)

    def tensor_of(self, trail: Sequence[Window]) -> Tensor:
        arrays, names = [], {}
        for window in trail:
            first, last = window.slots.start, window.slots.stop
            arrays += [np.clip(window.pointers, first, last) - first, *window.columns]
            for level in range(window.first_level, window.first_level + len(window.columns)):
                if level in self.levels.indices:
                    name = key_of(self.levels.indices[level]).rpartition("/")[2]
                    names[f"coordinates[{level}]"] = f"{name}[{first}:]" if first else name
        values = self.levels.values(trail[-1].slots.start, trail[-1].slots.stop)
        return assemble_datasets(
            self.node, self.shape, [self.layout], arrays, values, names, Call(self.reader.call.threads)
        )

    def descend(self, pointers: Column, above: list[Window], size: int) -> Iterator[Tensor]:
        run, end = self.runs[len(above)], int(pointers[-1])
        for start in range(int(pointers[0]), end, size):
            slots = range(start, min(start + size, end))
            trail = [*above, Window(run.start, pointers, slots, [self.coordinates_of(level, slots) for level in run])]
            if len(trail) == len(self.runs):
                yield self.tensor_of(trail)
            else:
                yield from self.descend(self.pointers_of(len(trail), slots), trail, size)

    @cached_property
    def outer_level_is_sorted(self) -> bool:
        """Binsparse demands it, but its reference writes SciPy's indices as they come."""
        for start in range(0, 0 if self.levels.is_sorted else self.slots[0], SMALLEST_WINDOW):
            indices = self.coordinates_of(0, range(start, min(start + SMALLEST_WINDOW + 1, self.slots[0])))
            if (indices[1:] < indices[:-1]).any():
                return False
        return True

    def outer_slots(self, wanted: range | None) -> list[int]:
        if wanted is not None and self.levels.letters[0] == "d":
            return [wanted.start, wanted.stop]
        if wanted is None or not self.outer_level_is_sorted:
            return [0, self.slots[0]]
        coordinate = partial(self.element, self.levels.indices.get(0))
        return [bisect_left(range(self.slots[0]), bound, key=coordinate) for bound in (wanted.start, wanted.stop)]

    def windows(self, size: int, wanted: range | None) -> Iterator[Tensor]:
        """Tensors of the whole shape that hold every entry once, or at least those `wanted` of the outermost level."""
        # Each run above the last holds a window too.
        size = max(size // len(self.runs), SMALLEST_WINDOW)
        if self.levels.number_of_values or (wanted is None and "s" in self.levels.letters):
            yield from self.descend(np.array(self.outer_slots(wanted)), [], size)
        if wanted is None:
            self.levels.verify()
