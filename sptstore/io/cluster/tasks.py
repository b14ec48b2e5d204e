"""The two tasks of a conversion on many machines: a range of bytes to sorted runs, and runs to a slab.

They meet in a folder that every machine sees, and either can be run again.
"""

import io
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sptstore._core.errors import FormatError
from sptstore._core.layout import Layout
from sptstore.io.formats.slabs import Slab
from sptstore.io.formats.text import TextFile
from sptstore.io.large.batches import Batch
from sptstore.io.large.budget import Budget
from sptstore.io.large.runs import Order, Run, naming, write_runs
from sptstore.io.large.source import Spill, noting_sides, refuse_both_triangles
from sptstore.io.large.tensor import LargeTensor, dimension_order, is_all_dense
from sptstore.io.options import Reading, Running, Triangle, Writing
from sptstore.io.progress import Meter
from sptstore.io.streams import Place, name_of
from sptstore.io.table import FORMATS, open_tensors

LINE_END = re.compile(rb"\r\n|\r(?=.)|\n", re.DOTALL)
LONGEST_LINE = (1 << 24) + 2  # with its ending; the reader refuses a longer one
TASK_MEMORY = 512_000_000
SAMPLES = 256  # from each run


class Job(NamedTuple):
    reading: Reading
    axes: Sequence[int]
    layout: Layout
    running: Running
    folder: str  # for the work in progress

    @property
    def order(self) -> Order:
        return dimension_order(self.layout)

    def budget(self) -> Budget:
        """Asked on the worker, whose memory it is."""
        return Budget.of(self.running, self.folder, TASK_MEMORY)


class Part(NamedTuple):
    """The lines that start in a range of a file's bytes."""

    path: str
    head: int = 0  # the bytes that reading the header takes
    span: range | None = None  # None is the whole file


class Parsed(NamedTuple):
    runs: list[Run]
    samples: list[Any]  # of each run's outermost coordinates, evenly spaced, before any shift
    tally: bytes
    sides: set[str]


def line_end(descriptor: int, offset: int) -> int:
    """Where the line that has the byte at `offset` ends."""
    for size in (1 << 12, LONGEST_LINE):
        data = os.pread(descriptor, size + 1, offset)
        if (end := LINE_END.search(data)) or len(data) <= size:
            return offset + (end.end() if end else len(data))
    return offset + LONGEST_LINE


class Ranges(io.RawIOBase):
    """Some ranges of a file's bytes, one after another."""

    def __init__(self, file: io.FileIO, spans: Sequence[range]) -> None:
        self.file, self.spans, self.name = file, [span for span in spans if span], file.name

    def readinto(self, buffer: Any) -> int:
        if not self.spans:
            return 0
        span = self.spans[0]
        count = os.preadv(self.file.fileno(), [memoryview(buffer)[: len(span)]], span.start)
        if count == 0:
            raise FormatError("the file shrank while it was read", name_of(self))
        self.spans[:1] = [span[count:]] if count < len(span) else []
        return count


def open_text(place: Place, stack: ExitStack, reading: Reading, running: Running) -> TextFile:
    (file,) = open_tensors(place, stack, reading, running, None)
    if not isinstance(file, TextFile):
        raise FormatError("only .mtx and .tns files are converted on a cluster", name_of(place))
    return file


def parts_of(path: str, file: TextFile, block_size: int) -> list[Part]:
    """A compressed file can only be read from its start, and an array file's cells are known by counting."""
    if not file.source.size or file.reader.is_array:
        return [Part(path)]
    head = 0
    with io.FileIO(path) as raw:
        for _line in range(file.reader.head_lines):
            head = line_end(raw.fileno(), head)
    starts = range(head, max(file.source.size, head + 1), block_size)
    return [Part(path, head, range(start, min(start + block_size, file.source.size))) for start in starts]


def open_part(part: Part, stack: ExitStack, reading: Reading, running: Running) -> TextFile:
    if part.span is None:
        return open_text(part.path, stack, reading, running)
    raw = stack.enter_context(io.FileIO(part.path))
    start, stop = (max(part.head, line_end(raw.fileno(), max(at, 1) - 1)) for at in (part.span.start, part.span.stop))
    file = open_text(Ranges(raw, [range(part.head), range(start, stop)]), stack, reading, running)
    if part.span.start > part.head:
        file.reader.skip_head()
    return file


def parse(part: Part, job: Job) -> Parsed:
    """An error's line counts from the part's first, except in the part that has the header."""
    budget, sides = job.budget(), set[str]()
    with ExitStack() as stack:
        file = open_part(part, stack, job.reading, budget.running())
        with naming(job.folder):
            descriptor, path = tempfile.mkstemp(dir=job.folder)
        output = stack.enter_context(open(descriptor, "r+b"))
        stored = file.unfinished_batches(budget.batch_size(file.ndim, file.describe().dtype))
        if file.reader.is_array and not is_all_dense(job.layout):
            stored = map(Batch.nonzero, stored)
        batches = (batch._replace(coords=[batch.coords[axis] for axis in job.axes]) for batch in stored)
        runs = write_runs(
            output, noting_sides(batches, sides) if file.passage().triangle else batches, job.order, budget
        )
        places = [
            np.linspace(0, run.size, min(run.size, SAMPLES), endpoint=False).astype(np.int64).tolist() for run in runs
        ]
        samples = [
            np.array([run.coordinate(output, place, job.order[0]) for place in spaced], np.int64)
            for run, spaced in zip(runs, places, strict=True)
        ]
        return Parsed([replace(run, file=path) for run in runs], samples, file.reader.tally(), sides)


class Sorted(NamedTuple):
    """The whole tensor, as runs."""

    runs: list[Run]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    duplicates: str | None

    def spill(self, runs: Sequence[Run], job: Job) -> Spill:
        budget = job.budget()
        return Spill(runs, job.order, budget.batch_size(len(self.shape), self.dtype), budget)


def check_triangles(whole: Sorted, triangle: Triangle, job: Job) -> None:
    refuse_both_triangles(whole.spill(whole.runs, job), *triangle)


def write_slab(slab: Slab, whole: Sorted, writing: Writing, job: Job) -> Slab:
    outer, order = job.order[0], job.order
    bounds = [[run.count_before((at,), order, run.size) for at in (slab.start, slab.stop)] for run in whole.runs]
    runs = whole.spill(
        [run.part(*ends) for run, ends in zip(whole.runs, bounds, strict=True) if ends[0] < ends[1]], job
    )
    count = runs.number_of_entries
    # Merged in the whole tensor's coordinates, which are the ones that an error should show.
    part = LargeTensor(
        whole.shape, whole.dtype, job.layout, whole.duplicates, runs.batches, order, count, count, runs.budget
    )

    def entries() -> Iterator[Batch]:
        for batch in part.unique():
            coords = list(batch.coords)
            coords[outer] = coords[outer] - slab.start
            yield Batch(coords, batch.values)

    shape = tuple(slab.stop - slab.start if at == outer else extent for at, extent in enumerate(whole.shape))
    path, large = os.path.join(job.folder, slab.file), FORMATS["hdf5"].large
    assert large is not None
    large.write(path, replace(part, shape=shape, entries=entries), writing, runs.budget.running(), Meter(None, 1), None)
    with ExitStack() as stack:
        (written,) = open_tensors(path, stack, Reading(), Running(), None)
        return slab._replace(number_of_entries=written.describe().number_of_entries)
