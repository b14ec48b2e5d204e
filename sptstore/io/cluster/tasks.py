"""The tasks of a conversion on many machines: a range of bytes to sorted runs, and runs to a slab.

They meet in a folder that every machine sees, and each can be run again.
"""

import os
import tempfile
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sptstore._core.call import Stamp, changed_error
from sptstore._core.errors import FormatError
from sptstore._core.io.cluster import Rows, check_one_sided, has_rows, merge_runs, slab_of
from sptstore._core.io.flows import Flow, Measured, is_dense
from sptstore._core.layout import Layout
from sptstore.io.adapters.hdf5.slabs import Slab
from sptstore.io.open_file import OpenFile
from sptstore.io.opening import open_tensor
from sptstore.io.options import Reading, Running, Writing
from sptstore.io.saving import Target
from sptstore.io.work import Work

TASK_MEMORY = 512_000_000


class Plan(NamedTuple):
    """The options that every task of a conversion gets."""

    reading: Reading
    axes: Sequence[int]
    layout: Layout
    duplicates: str | None
    field: str | None  # of the source, where the slabs inherit it
    writing: Writing  # for each slab
    running: Running  # whose `temp_dir` is the folder for the work in progress

    @property
    def order(self) -> tuple[int, ...]:
        """The dimensions by which the runs are sorted."""
        return tuple(dict.fromkeys(self.layout.order))

    @property
    def block(self) -> int:
        """The size of a block along the outermost dimension."""
        return self.layout.blocks[self.order[0]] if self.layout.blocks else 1

    def work(self) -> Work:
        """Start a task's work. This runs on the worker, so that the budget follows that machine's memory."""
        return Work.in_batches(self.running, enough=TASK_MEMORY)


class Part(NamedTuple):
    """The lines in one of `parts` equal ranges of a file's bytes."""

    path: str
    version: tuple[int, int]  # of the file whose header the client read
    number: int
    parts: int


class Parsed(NamedTuple):
    """The result of parsing a part."""

    path: str  # of the file that has the runs
    runs: list[bytes]
    sides: int  # of the diagonal, on which a triangle has entries
    samples: list[tuple[int, list[int]]]  # each run's length, and evenly spaced outermost coordinates before any shift
    tally: bytes


class TextFile(NamedTuple):
    """A file whose header has been read."""

    file: OpenFile
    rows: Rows
    stamp: Stamp


def open_text(path: str, work: Work, reading: Reading) -> TextFile:
    file = open_tensor(path, work, reading)
    if not has_rows(engine := file.engine(work)) or os.path.isdir(path):
        raise FormatError("only .mtx and .tns files are converted on a cluster", path)
    return TextFile(file, Rows(engine, work.call), work.versions.stamps[path])


def parts_of(path: str, text: TextFile, block_size: int) -> list[Part]:
    count = -(-text.stamp.size // block_size) if text.rows.can_be_cut else 1
    return [Part(path, text.stamp.version, number, count) for number in range(count)]


def open_part(part: Part, work: Work, reading: Reading) -> Rows:
    text = open_text(part.path, work, reading)
    if text.stamp.version != part.version:
        raise changed_error(part.path)
    if part.parts > 1:
        text.rows.take_part(part.number, part.parts)
    return text.rows


def sorted_into_runs(rows: Rows, flow: Flow, plan: Plan, mirrors: bool) -> Parsed:
    """The runs go into a new file of the work folder."""
    descriptor, path = tempfile.mkstemp(dir=plan.running.get("temp_dir"))
    os.close(descriptor)
    columns = [plan.axes[dimension] for dimension in plan.order] if mirrors else [0, 1]
    drops_zeros = rows.is_array and not is_dense(plan.layout)
    return Parsed(path, *rows.write_runs(flow, path, columns, mirrors, drops_zeros), rows.tally())


def parse(part: Part, plan: Plan, mirrors: bool = True) -> Parsed:
    """Sort a part's rows into runs."""
    with plan.work() as work:
        rows = open_part(part, work, plan.reading)
        try:
            return sorted_into_runs(rows, rows.entries(work), plan, mirrors)
        finally:
            work.versions.stamps[part.path].check(part.path)


class Sorted(NamedTuple):
    """The whole tensor, as runs."""

    files: list[tuple[str, int, list[bytes]]]  # each one's path, the shift of its coordinates, and its runs
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def entries(self, work: Work) -> Flow:
        return merge_runs(work, self.files, self.shape, self.dtype, 0, self.shape[0])


def check_triangles(rows: Sorted, base: int, plan: Plan) -> None:
    """Refuse a triangle in which a row is the mirror of another. `rows` have not been mirrored."""
    with plan.work() as work:
        check_one_sided(rows.entries(work), base)


def merge_edges(edges: Sorted, first: Part, declared_count: int | None, plan: Plan) -> Parsed:
    """Sort a graph into new runs, in which an edge that is listed both ways is one. `edges` have not been mirrored."""
    with plan.work() as work:
        rows = open_part(first, work, plan.reading)
        rows.merge_both_ways(flow := edges.entries(work), declared_count)
        return sorted_into_runs(rows, flow, plan, True)


class Written(NamedTuple):
    slab: Slab
    measured: Measured | None
    belies_field: bool  # as a sum of duplicates does a pattern


def write_slab(slab: Slab, whole: Sorted, plan: Plan) -> Written:
    """Merge one range of the runs into a slab, in the work folder."""
    path = os.path.join(str(plan.running.get("temp_dir")), slab.file)
    with plan.work() as work:
        extents = [whole.shape[dimension] for dimension in plan.order]
        flow = merge_runs(work, whole.files, extents, whole.dtype, slab.start, slab.stop)
        columns = Layout(Layout.parse("csf", len(extents)).levels, plan.order)
        tensor = slab_of(flow, columns, plan.layout, plan.duplicates, slab.start, slab.stop)
        target = Target(path, plan.writing)
        if plan.field:
            target.engine.inherit_field(plan.field)
        target.write(tensor, work)
        assert target.stored is not None
        belies_field = plan.field == "pattern" and open_tensor(path, work, Reading()).describe().field != "pattern"
        count = None if plan.layout.blocks else target.stored[1]
        return Written(slab._replace(number_of_entries=count), tensor.measured, belies_field)
