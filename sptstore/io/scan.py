"""What only a pass over a whole file can tell: whether it is sound, and the statistics of its entries."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from sptstore._core.columns import pads
from sptstore._core.exchange import weakened
from sptstore._core.layout import Layout
from sptstore.io.large.batches import Batch, Column, empty_batch
from sptstore.io.large.budget import Budget
from sptstore.io.large.runs import Order, sorted_batches
from sptstore.io.large.source import Spill, spill
from sptstore.io.large.tensor import dimension_order
from sptstore.io.loaded import Loaded
from sptstore.io.options import Running, TensorInfo
from sptstore.io.table import OpenFile

ENOUGH_MEMORY = 256_000_000


def scanning_budget(running: Running, folder: str | None = None) -> Budget:
    return Budget.of(running, folder, ENOUGH_MEMORY)


def loaded_if_small(file: OpenFile, budget: Budget) -> OpenFile:
    """Loading finds the true level types. A text file's are known, and its own order is worth seeing."""
    facts, most = file.describe(), file.passage().most_entries
    if facts.format in ("mtx", "tns") and file.ndim:
        return file
    is_small = most is None or most <= budget.batch_size(file.ndim, facts.dtype) or facts.format == "mlir"
    return Loaded(file.load(), facts) if is_small else file


def validate(file: OpenFile, budget: Budget) -> TensorInfo:
    """Make every check that loading would."""
    file = loaded_if_small(file, budget)
    size, triangle = budget.batch_size(file.ndim, file.describe().dtype), file.passage().triangle
    with ExitStack() as stack:
        if isinstance(file, Loaded):
            return file.describe()
        if triangle:
            count = spill(file.batches(size), triangle, None, size, budget, stack).number_of_entries
        else:
            count = sum(batch.size for batch in file.batches(size))
    facts = file.describe()
    return replace(facts, number_of_entries=facts.number_of_entries or count)


class Neighbours:
    """How each entry compares with the one before, across batches."""

    def __init__(self, order: Order) -> None:
        self.order = order
        self.last: list[int] | None = None
        self.descends = False
        self.prefixes = [0] * len(order)  # distinct ones of each length, if no entry descends

    def add(self, batch: Batch) -> None:
        if batch.size == 0 or self.descends:
            return
        differs, differs_from_last = np.zeros(batch.size - 1, bool), self.last is None
        first = [int(batch.coords[dimension][0]) - batch.shift for dimension in self.order]
        self.descends = self.last is not None and first < self.last
        for depth, dimension in enumerate(self.order):
            column = batch.coords[dimension]
            self.descends |= bool(((column[1:] < column[:-1]) & ~differs).any())
            differs |= column[1:] != column[:-1]
            differs_from_last |= self.last is not None and first[depth] != self.last[depth]
            self.prefixes[depth] += int(np.count_nonzero(differs)) + differs_from_last
        self.last = [int(batch.coords[dimension][-1]) - batch.shift for dimension in self.order]

    @classmethod
    def of(cls, batches: Iterable[Batch], order: Order) -> "Neighbours":
        neighbours = cls(order)
        for batch in batches:
            neighbours.add(batch)
        return neighbours


class FirstPass:
    """Over the entries in the file's own order."""

    def __init__(self, layout: Layout) -> None:
        orders = [dimension_order(layout), tuple(range(layout.ndim)), tuple(reversed(range(layout.ndim)))]
        self.orders = [Neighbours(order) for order in dict.fromkeys(orders)]
        self.has_padding = pads(layout)
        self.count = self.zeros = 0
        self.extremes: list[Any] = []

    def note_range(self, values: Column) -> None:
        with np.errstate(all="ignore"):
            if values.dtype.kind not in "biu":
                values = np.abs(values.astype(np.complex128)) if values.dtype.kind == "c" else values.astype(np.float64)
                values = values[~np.isnan(values)]
        if len(values):
            found = [*self.extremes, values.min().item(), values.max().item()]
            self.extremes = [min(found), max(found)]

    def watch(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Passes on the entries that are not padding."""
        for batch in batches:
            for neighbours in () if batch.is_mirror else self.orders:
                neighbours.add(batch)
            self.note_range(batch.values)
            nonzero = batch.nonzero()
            self.count += batch.size
            self.zeros += 0 if self.has_padding else batch.size - nonzero.size
            yield nonzero if self.has_padding else batch


def used_coordinates(runs: Spill, dimension: int, extent: int) -> int:
    if extent <= runs.budget.limit // 4:
        is_used = np.zeros(extent, bool)
        for batch in runs.run_by_run():
            is_used[batch.coords[dimension]] = True
        return int(np.count_nonzero(is_used))
    columns = (Batch([batch.coords[dimension]], np.zeros(batch.size, bool)) for batch in runs.run_by_run())
    return Neighbours.of(sorted_batches(columns, (0,), runs.size, runs.budget), (0,)).prefixes[0]


def stored_bytes(layout: Layout, shape: Sequence[int], slots: Sequence[int], itemsize: int) -> int:
    """`slots` has the number for each level that is not dense."""
    positions = coordinates = largest = 0
    parents = 1
    for level, dimension, count in zip(layout.levels, layout.order, slots, strict=True):
        if not level.is_dense:
            positions += (parents + 1) * level.is_compressed
            coordinates, largest = coordinates + count, max(largest, shape[dimension] - 1)
        parents = parents * shape[dimension] if level.is_dense else count
    position_width, coordinate_width = (4 if number < 2**31 else 8 for number in (max(slots, default=0), largest))
    return positions * position_width + coordinates * coordinate_width + parents * itemsize


def common_layouts(shape: Sequence[int], prefixes: Sequence[int], used: Sequence[int], itemsize: int) -> dict[str, int]:
    slots = {"coo": [*prefixes[-1:]] * len(shape), "csf": list(prefixes)} if shape else {}
    if len(shape) == 2:
        cells = slots.pop("csf")[-1]
        slots |= {"csr": [0, cells], "csc": [0, cells], "dcsr": [used[0], cells], "dcsc": [used[1], cells]}
    sizes = {
        name: stored_bytes(Layout.parse(name, len(shape)), shape, count, itemsize) for name, count in slots.items()
    }
    return {**sizes, "dense": math.prod(shape) * itemsize}


def true_layout(file: OpenFile, is_canonical: bool, budget: Budget) -> Layout:
    facts = file.describe()
    assert facts.layout is not None and facts.shape is not None
    if facts.layout.name == "coo_unordered" and facts.layout.crd_width is None:
        return empty_batch(file.ndim, bool).tensor(facts.shape, budget.call()).layout
    is_trusted = is_canonical or isinstance(file, Loaded) or facts.layout.blocks or file.passage().order
    return facts.layout if is_trusted else weakened(facts.layout)[-1]


def scanned(file: OpenFile, budget: Budget) -> TensorInfo:
    file = loaded_if_small(file, budget)
    facts, order = file.describe(), tuple(range(file.ndim))
    assert facts.layout is not None and facts.dtype is not None
    first, size = FirstPass(facts.layout), budget.batch_size(file.ndim, facts.dtype)
    with ExitStack() as stack:
        runs = spill(first.watch(file.batches(size)), file.passage().triangle, order, size, budget, stack)
        shape, prefixes = file.describe().shape or (), Neighbours.of(runs.batches(), order).prefixes
        used = prefixes[:1] + [used_coordinates(runs, at, extent) for at, extent in enumerate(shape) if at]
    duplicates = runs.number_of_entries - prefixes[-1] if prefixes else 0
    sort_order = next((neighbours.order for neighbours in first.orders if not neighbours.descends), None)
    return replace(
        facts,
        shape=shape,
        number_of_entries=facts.number_of_entries or first.count,
        layout=true_layout(file, not (duplicates or first.orders[0].descends), budget),
        duplicates=duplicates,
        explicit_zeros=first.zeros,
        empty_slices=tuple(extent - count for extent, count in zip(shape, used, strict=True)),
        is_sorted=sort_order is not None,
        sort_order=sort_order,
        value_range=(first.extremes[0], first.extremes[1]) if first.extremes else None,
        layout_bytes=common_layouts(shape, prefixes, used, facts.dtype.itemsize),
    )


def settled_batches(file: OpenFile, budget: Budget, stack: ExitStack) -> Iterable[Batch]:
    """With their final coordinates. When this returns, the file knows its shape."""
    size, passage = budget.batch_size(file.ndim, file.describe().dtype), file.passage()
    if passage.is_settled:
        return file.batches(size)
    return spill(file.batches(size), passage.triangle, None, size, budget, stack).batches()
