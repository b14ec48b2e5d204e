"""Sorted batches into the datasets of a tensor's levels.

The engine packs each batch with its dense levels compressed, so that a piece is no larger than its entries. Here the
pieces are joined: a slot that two of them share is kept once, positions are renumbered, and dense levels are filled in.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from sptstore._core.call import Call
from sptstore._core.errors import LayoutError
from sptstore._core.layout import Layout
from sptstore._core.level_type import NONUNIQUE, SOA, LevelType
from sptstore._core.tensor import Tensor
from sptstore.io.formats.hdf5.array_writer import ArrayWriter, GrowingArray
from sptstore.io.formats.hdf5.nodes import Node
from sptstore.io.large.batches import Batch, Column, joined
from sptstore.io.large.budget import Budget
from sptstore.io.large.tensor import LargeTensor, level_sizes

INT32_MAX = 2**31 - 1


def index_type(width: int | None, largest: int) -> np.dtype[Any]:
    if (width or 32) == 32 and largest <= INT32_MAX:
        return np.dtype(np.int32)
    return np.dtype(np.int64 if (width or 64) == 64 else f"uint{width}")


def narrowed(dtype: np.dtype[Any], noun: str, key: str, indices: Column) -> Column:
    if not np.can_cast(indices.dtype, dtype) and (largest := indices.max(initial=0)) > np.iinfo(dtype).max:
        raise LayoutError(
            f"the {noun} {largest} is too wide for {8 * dtype.itemsize} bits; raise {key} or `index_width`"
        )
    return indices.astype(dtype, copy=False)


def index_types(layout: Layout, sizes: Sequence[int], most_entries: int) -> tuple[np.dtype[Any], np.dtype[Any]]:
    """Of positions and of coordinates. They must be chosen before the duplicates are known."""
    sparse_sizes = [size for size, level in zip(sizes, layout.levels, strict=True) if not level.is_dense]
    most_slots = most_entries if sparse_sizes else 0
    return index_type(layout.pos_width, most_slots), index_type(layout.crd_width, max(sparse_sizes, default=0) - 1)


def without_dense_levels(layout: Layout) -> Layout:
    levels = [
        level | SOA if level.is_singleton else LevelType.COMPRESSED | (level & NONUNIQUE) for level in layout.levels
    ]
    return Layout(levels, layout.order)


class Stitcher:
    """For an ordered, unique layout without blocks. `names` turns Binsparse's names into the datasets'."""

    def __init__(
        self,
        group: Node,
        tensor: LargeTensor,
        layout: Layout,
        stored_values: Callable[[Column], Column],
        writer: ArrayWriter,
        names: Callable[[str], str] = str,
    ) -> None:
        self.tensor, self.shape, self.sizes = tensor, tensor.shape, level_sizes(layout, tensor.shape)
        self.levels, self.sparse_layout = layout.levels, without_dense_levels(layout)
        # Progress is by the entries that come in, as the bytes that will go out are unknown.
        self.report, writer.report = writer.report, None
        positions, coordinates = index_types(layout, self.sizes, tensor.most)
        self.opened = [0] * len(self.levels)  # slots so far, in each level that is not dense
        self.last: list[Batch] = []
        as_positions = partial(narrowed, positions, "position", "posWidth")
        as_coordinates = partial(narrowed, coordinates, "coordinate", "crdWidth")
        self.check_root = as_positions
        plan = {"values": (tensor.dtype, stored_values)}
        for number, level in enumerate(self.levels):
            if number and not level.is_dense and not level.is_singleton:
                plan[f"pointers_to_{number}"] = (np.dtype(np.int64), as_positions)
            if not level.is_dense:
                plan[f"indices_{number}"] = (coordinates, as_coordinates)
        self.arrays = {name: GrowingArray(group, names(name), *kind, writer) for name, kind in plan.items()}

    def admit(self, budget: Budget) -> None:
        """Refuse dense levels that no disk here could hold."""
        slots = 1
        for level, size in zip(self.levels, self.sizes, strict=True):
            slots = slots * size if level.is_dense else 1
            budget.admit_on_disk(slots if math.prod(self.sizes) else 0, "a tensor of this shape and layout")

    def shared_levels(self, batch: Batch, call: Call) -> list[bool]:
        """Whether the batch starts in the slot where the one before ended, for each level."""
        if not self.last:
            return [False] * len(self.levels)
        pair = joined([*self.last, batch.take(slice(1))]).tensor(self.shape, call, self.sparse_layout)
        return [len(pair.coordinates(number)) == 1 for number in range(len(self.levels))]

    def add(self, batch: Batch, call: Call) -> None:
        piece, shared = batch.tensor(self.shape, call, self.sparse_layout), self.shared_levels(batch, call)
        slots: Column | range = range(1)  # of the piece's slots in the level above, within the whole tensor
        for number, level in enumerate(self.levels):
            if level.is_dense:
                parents = np.repeat(as_array(slots), np.diff(piece.positions(number)))
                slots = parents * self.sizes[number] + piece.coordinates(number)
            else:
                slots = self.add_level(piece, number, slots, number > 0 and shared[number - 1], shared[number])
        self.arrays["values"].place(if_scattered(slots), piece.values, gaps_take_next=False)
        self.last = [joined([batch.take(slice(-1, None))])]
        self.tensor.written += batch.size

    def add_level(
        self, piece: Tensor, number: int, parents: Column | range, shares_parent: bool, shares: bool
    ) -> range:
        coordinates, first = piece.coordinates(number), self.opened[number] - shares
        if pointers := self.arrays.get(f"pointers_to_{number}"):
            begins = piece.positions(number)[shares_parent:-1] + np.int64(first)
            pointers.place(if_scattered(parents[shares_parent:]), begins, gaps_take_next=True)
        self.arrays[f"indices_{number}"].append(coordinates[shares:])
        self.opened[number] = first + len(coordinates)
        return range(first, self.opened[number])

    def write(self, skips_zeros: bool = False) -> dict[str, int]:
        """Returns the datasets' checksums."""
        budget = self.tensor.budget
        self.admit(budget)
        for batch in self.tensor.unique(self.report):
            batch = batch.nonzero() if skips_zeros else batch
            if batch.size:
                self.add(batch, budget.call())
            del batch
        slots = 1
        for number, level in enumerate(self.levels):
            if pointers := self.arrays.get(f"pointers_to_{number}"):
                pointers.place(np.array([slots]), np.array([self.opened[number]]), gaps_take_next=True)
            slots = slots * self.sizes[number] if level.is_dense else self.opened[number]
        self.check_root(np.array(self.opened[:1]))
        values = self.arrays["values"]
        if self.tensor.written < slots and (zero := np.zeros(1, values.dtype))[0] != 0:
            raise LayoutError(f"{zero.dtype} has no zero to stand where there is no entry")
        if values.length < slots:
            values.place(np.array([slots - 1]), np.zeros(1, values.dtype), gaps_take_next=False)
        return {name: array.close() for name, array in self.arrays.items()}


def as_array(slots: Column | range) -> Column:
    return np.arange(slots.start, slots.stop) if isinstance(slots, range) else slots


def if_scattered(slots: Column | range) -> Column | None:
    return None if isinstance(slots, range) else slots
