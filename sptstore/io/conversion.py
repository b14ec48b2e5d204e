"""Converting a file: in memory where it fits, else as a stream, else through sorted runs on disk."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sptstore._core.columns import pads
from sptstore._core.errors import LimitError, on_side
from sptstore._core.layout import Layout, resolve_layout
from sptstore._core.shapes import as_permutation
from sptstore._core.tensor import Tensor
from sptstore.io.interrupts import raise_if_interrupted, watching_signals
from sptstore.io.large.batches import Batch, empty_batch, joined
from sptstore.io.large.budget import Budget
from sptstore.io.large.source import spill
from sptstore.io.large.tensor import LargeTensor, can_stream, is_all_dense, level_sizes
from sptstore.io.leftovers import warn_of_leftovers
from sptstore.io.loaded import Loaded
from sptstore.io.options import ON_BOTH_SIDES, Packing, Reading, Running, Writing
from sptstore.io.packing import check_packing, load_packed
from sptstore.io.progress import Meter, metered
from sptstore.io.replacing import check_target
from sptstore.io.streams import Place, name_of, path_of
from sptstore.io.table import FORMATS, OpenFile, format_to_write, open_tensors

Options = TypeVar("Options", Reading, Writing, Packing, Running)


class Summary(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    layout: Layout | None  # where the target records one
    entries: int
    merged: int
    expanded: str | None  # the symmetry of a source whose triangle was written out in full
    spilled: bool


def spill_folder(target: Place, temp_dir: str | os.PathLike[str] | None) -> str | None:
    if temp_dir is not None:
        return os.fspath(temp_dir)
    path = path_of(target)
    is_file = path is not None and (os.path.isfile(path) or not os.path.exists(path))
    return os.path.dirname(os.path.realpath(str(path))) if is_file else None


def used_up(waiting: deque[Batch], rest: Iterable[Batch]) -> Iterator[Batch]:
    while waiting:
        yield waiting.popleft()
    yield from rest


class Conversion:
    def __init__(
        self, source: Place, target: Place, reading: Reading, writing: Writing, packing: Packing, budget: Budget
    ) -> None:
        self.source, self.target, self.budget = source, target, budget
        self.reading, self.writing, self.packing = reading, writing, packing
        self.format = FORMATS[str(writing.format)]
        self.has_spilled = False

    def run(self, meter: Meter, stack: ExitStack) -> Summary:
        self.meter, self.stack = meter, stack
        self.opening = self.budget.running()._replace(calls=[])
        (file,) = open_tensors(self.source, stack, self.reading, self.opening, meter.first_step())
        check_packing(file.ndim, self.reading, self.packing)
        self.origin = file.describe()
        warn_of_leftovers(self.source, self.reading.key, file, self.origin.key)
        if self.reading.dtype is not None and self.origin.field != "pattern":
            self.origin = replace(self.origin, field=None)
        if self.format.large is None or self.origin.format == "mlir" or not can_stream(self.layout_for(file)):
            return self.in_memory(file, self.budget.running())

        size, passage = self.budget.batch_size(file.ndim, self.origin.dtype), file.passage()
        if passage.most_entries is None:
            waiting: deque[Batch] = deque()
            for batch in (batches := file.batches(size)):
                waiting.append(batch)
                del batch
                if sum(batch.size for batch in waiting) > size:
                    return self.in_batches(file, used_up(waiting, batches))
            file = self.gathered(file, waiting)
        elif passage.most_entries > size:
            return self.in_batches(file, None)
        elif not passage.is_repeatable:
            file = Loaded(file.load(), self.origin)
        try:
            return self.in_memory(file, self.budget.running(share=2))
        except LimitError:
            # Few entries can still make a large tensor, in a layout with dense levels.
            return self.in_batches(file, None)

    def gathered(self, file: OpenFile, batches: deque[Batch]) -> Loaded:
        facts = file.describe()
        for batch in batches:
            for column in batch.coords if batch.shift < batches[-1].shift else ():
                column += 1
        whole = batches.pop() if len(batches) == 1 else joined([empty_batch(file.ndim, facts.dtype), *batches])
        batches.clear()
        return Loaded(whole.tensor(facts.shape or (), self.budget.call()), facts)

    def layout_for(self, file: OpenFile) -> Layout:
        layout, index_width, duplicates = self.packing
        if layout is None and duplicates is None:
            stored = file.describe().layout
            assert stored is not None
            is_kept = self.reading.axes is None and index_width is None
            layout = stored if is_kept else stored.name or stored
        return resolve_layout("coo" if layout is None else layout, file.ndim, index_width)

    def write(self, tensor: Tensor | LargeTensor, merged: int) -> Summary:
        raise_if_interrupted()
        tally, is_list = self.budget.running()._replace(calls=[]), self.writing.format in ("mtx", "tns")
        with on_side("target", ON_BOTH_SIDES):
            if isinstance(tensor, LargeTensor):
                assert self.format.large is not None
                self.format.large.write(self.target, tensor, self.writing, tally, self.meter, self.origin)
                entries, merged = tensor.written, tensor.merged_away
            else:
                self.format.write(self.target, tensor, self.writing, tally, self.meter, self.origin)
                # A text writer merges only to verify a symmetry.
                merged_now = 0 if is_list else tally.merged
                entries, merged = tensor.nnz - merged_now, merged + merged_now
        keeps_triangle = self.writing.format == "mtx" and str(self.writing.symmetry).lower() != "general"
        expanded = None if keeps_triangle or self.origin.symmetry == "general" else self.origin.symmetry
        layout = None if is_list or self.packing.layout is None else tensor.layout
        return Summary(tensor.shape, tensor.dtype, layout, entries, merged, expanded, self.has_spilled)

    def in_memory(self, file: OpenFile, running: Running) -> Summary:
        tally = running._replace(calls=[])
        tensor = load_packed(file, name_of(self.source), self.reading, self.packing, tally)
        return self.write(tensor, self.opening.merged + tally.merged)

    def in_batches(self, file: OpenFile, begun: Iterable[Batch] | None) -> Summary:
        assert self.format.large is not None
        facts, passage, layout = file.describe(), file.passage(), self.layout_for(file)
        assert facts.layout is not None and facts.dtype is not None
        axes = range(file.ndim) if self.reading.axes is None else as_permutation(self.reading.axes, file.ndim)
        order, size = self.format.large.order(layout, self.writing), self.budget.batch_size(file.ndim, facts.dtype)
        has_same_levels = facts.layout.levels == layout.levels and facts.layout.blocks == layout.blocks
        drops_padding = pads(facts.layout) and not (
            is_all_dense(layout) or (has_same_levels and self.reading.axes is None)
        )

        def read() -> Iterator[Batch]:
            with on_side("source", ON_BOTH_SIDES):
                for batch in file.batches(size) if begun is None else begun:
                    batch = batch._replace(coords=[batch.coords[axis] for axis in axes])
                    yield batch.nonzero() if drops_padding else batch
                    del batch
                    raise_if_interrupted()
            raise_if_interrupted()

        # An array file lists its cells by column, but "as loaded" is by row.
        is_array = is_all_dense(facts.layout) and not is_all_dense(layout)
        by = order or (tuple(axes.index(dimension) for dimension in facts.layout.order) if is_array else None)
        is_in_order = by is None or passage.order == tuple(axes[dimension] for dimension in by)
        count = None if drops_padding else facts.number_of_entries
        self.has_spilled = not (passage.is_settled and is_in_order and (passage.is_repeatable or count is not None))
        if self.has_spilled:
            runs = spill(read(), passage.triangle, by, size, self.budget, self.stack)
            entries, count, most = runs.batches, runs.number_of_entries, runs.number_of_entries
        else:
            self.meter.steps = 1
            entries, most = read, facts.number_of_entries or passage.most_entries or 0
        extents = file.describe().shape or ()
        shape = tuple(extents[axis] for axis in axes)
        level_sizes(layout, shape)
        tensor = LargeTensor(
            shape, facts.dtype, layout, self.packing.duplicates, entries, order, count, most, self.budget
        )
        tensor.symmetry = facts.symmetry if passage.triangle else None
        tensor.is_repeatable = self.has_spilled or passage.is_repeatable
        return self.write(tensor, 0)


def options_of(kind: type[Options], side: str, options: dict[str, Any]) -> Options:
    given: list[Any] = [options.get(f"{side}_{name}" if name in ON_BOTH_SIDES else name) for name in kind._fields]
    return kind(*given)


def convert_file(source: Place, target: Place, **options: Any) -> Summary:
    """`options` are all of `convert`'s."""
    with on_side("target", ON_BOTH_SIDES):
        name = format_to_write(target, options["target_format"])
    reading = options_of(Reading, "source", options)._replace(wants_comment=options["comment"] is None)
    writing = options_of(Writing, "target", options)._replace(format=name)
    budget = Budget.of(options_of(Running, "", options), spill_folder(target, options["temp_dir"]))
    with on_side("target", ON_BOTH_SIDES):
        check_target(target, writing)
    with (
        watching_signals(),
        metered(options["progress"], steps=2) as meter,
        on_side("source", ON_BOTH_SIDES),
        ExitStack() as stack,
    ):
        return Conversion(source, target, reading, writing, options_of(Packing, "", options), budget).run(meter, stack)
