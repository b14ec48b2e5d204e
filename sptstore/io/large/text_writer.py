"""Writing .mtx and .tns a batch at a time."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from sptstore._core.call import Call
from sptstore._core.columns import field_holds, merges, pads, verify_symmetry
from sptstore._core.errors import at_path
from sptstore._core.layout import Layout
from sptstore._core.text import PieceWriter
from sptstore.io.formats.text import check_options
from sptstore.io.large.batches import Batch, Column, empty_batch, spread
from sptstore.io.large.mirrors import in_pairs
from sptstore.io.large.runs import Order
from sptstore.io.large.tensor import LargeTensor, dimension_order, is_all_dense, keeps_input_order
from sptstore.io.options import Running, TensorInfo, Writing
from sptstore.io.progress import Meter, Report
from sptstore.io.streams import Place, name_of, open_target


def claims_symmetry(writing: Writing) -> bool:
    return writing.format == "mtx" and (writing.symmetry or "general").lower() != "general"


def order_to_write(layout: Layout, writing: Writing) -> Order | None:
    if writing.format == "mtx" and is_all_dense(layout):
        return tuple(reversed(range(layout.ndim)))
    return None if keeps_input_order(layout) and not claims_symmetry(writing) else dimension_order(layout)


def every_cell(tensor: LargeTensor, batches: Iterable[Batch]) -> Iterator[Batch]:
    """Column by column, with zeros where there is no entry."""
    rows, total, done = tensor.shape[0], math.prod(tensor.shape), 0

    def with_coordinates(pieces: Iterable[Column]) -> Iterator[Batch]:
        nonlocal done
        for values in pieces:
            columns, places = np.divmod(np.arange(done, done + len(values)), rows)
            done += len(values)
            yield Batch([places, columns][: len(tensor.shape)], values)

    for batch in batches:
        cells = batch.coords[0] + (batch.coords[1].astype(np.int64) * rows if len(batch.coords) > 1 else np.int64(0))
        yield from with_coordinates(spread(cells, batch.values, done, tensor.batch_size, gaps_take_next=False))
    if done < total:
        last = (np.array([total - 1]), np.zeros(1, tensor.dtype))
        yield from with_coordinates(spread(*last, done, tensor.batch_size, gaps_take_next=False))


class Rows:
    """What the file will hold, settled before its first byte."""

    def __init__(self, tensor: LargeTensor, writing: Writing, origin: TensorInfo | None) -> None:
        self.tensor, self.call = tensor, tensor.budget.call()
        self.is_mtx = writing.format == "mtx"
        self.is_merged = merges(tensor.layout)
        self.symmetry = writing.symmetry or (tensor.symmetry if self.is_mtx else None)
        if claims_symmetry(writing) and self.symmetry != tensor.symmetry:
            self.verify_symmetry(str(self.symmetry))
        inherited = origin.field if origin and self.is_mtx and writing.field is None else None
        if inherited == "pattern" and self.symmetry == "skew-symmetric":
            inherited = None
        self.field = writing.field or inherited
        self.count = tensor.count or 0
        is_counted = tensor.count is not None and not (self.is_merged or pads(tensor.layout) or self.is_triangle)
        needs_count = self.is_mtx or str(writing.dialect).lower() in ("mlir", "parti", "sptensor")
        if tensor.is_repeatable and (inherited or (needs_count and not is_counted)):
            self.survey(inherited)
        self.is_array = self.is_mtx and is_all_dense(tensor.layout) and str(self.field).lower() != "pattern"

    @property
    def is_triangle(self) -> bool:
        return self.is_mtx and (self.symmetry or "general").lower() != "general"

    def verify_symmetry(self, symmetry: str) -> None:
        tensor = self.tensor
        verify_symmetry(
            empty_batch(len(tensor.shape), tensor.dtype).tensor(tensor.shape, self.call), symmetry, self.call
        )
        for pairs in in_pairs(tensor.unique(), tensor.shape[0], None, tensor.batch_size, tensor.budget):
            verify_symmetry(pairs.tensor(tensor.shape, self.call), symmetry, self.call)
        # Duplicates may suit the symmetry only together.
        self.is_merged = True

    def survey(self, inherited_field: str | None) -> None:
        self.count = 0
        for batch in self.coordinate_rows(None):
            self.count += batch.size
            if self.field and inherited_field:
                holds = field_holds(inherited_field, batch.tensor(self.tensor.shape, self.call), self.call)
                self.field = self.field if holds else None

    def entries(self, report: Report | None) -> Iterator[Batch]:
        return self.tensor.unique(report) if self.is_merged else self.tensor.batches(report)

    def coordinate_rows(self, report: Report | None) -> Iterator[Batch]:
        lowest = str(self.symmetry).lower() == "skew-symmetric"
        for batch in self.entries(report):
            batch = batch.nonzero() if pads(self.tensor.layout) else batch
            yield batch.take(batch.coords[0] - batch.coords[1] >= lowest) if self.is_triangle else batch

    def in_file_order(self, report: Report | None) -> Iterator[Batch]:
        if self.is_array:
            self.tensor.budget.admit_on_disk(2 * math.prod(self.tensor.shape), "a dense tensor of this shape")
            return every_cell(self.tensor, self.entries(report))
        rows = self.coordinate_rows(report)
        return self.tensor.by_blocks(rows) if self.tensor.layout.blocks and self.tensor.order else rows


def write(
    target: Place, tensor: LargeTensor, writing: Writing, running: Running, meter: Meter, origin: TensorInfo | None
) -> None:
    check_options(writing)
    call = Call(running.threads, path=name_of(target))
    with at_path(name_of(target)):
        rows = Rows(tensor, writing, origin)
    with open_target(target, writing.fsync) as endpoint:
        settled = writing._replace(field=rows.field, symmetry=rows.symmetry)
        writer = PieceWriter(
            call, endpoint, settled, origin and replace(origin, field=None, symmetry=None), rows.count, rows.is_array
        )
        writer.write(empty_batch(len(tensor.shape), tensor.dtype).tensor(tensor.shape, rows.call))
        for batch in rows.in_file_order(meter.last_step()):
            writer.write(batch.tensor(tensor.shape, rows.call))
            tensor.written += batch.size
        meter.finish()
