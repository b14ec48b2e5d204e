"""Runs of entries in files, and the merge of sorted ones."""

import os
import tempfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import IO, Any, Self, TypeAlias

import numpy as np

from sptstore._core.sort import sort_coo
from sptstore.io.large.batches import Batch, Column
from sptstore.io.large.budget import Budget

Order: TypeAlias = tuple[int, ...]
Key: TypeAlias = tuple[int, ...]

SMALLEST_READ = 1 << 14  # entries from each run at a time; with less, a disk spends its time seeking
SMALLEST_FAN_IN = 8


@contextmanager
def naming(folder: str | None) -> Iterator[None]:
    """A spill file has no name, so a full disk is reported at its folder."""
    try:
        yield
    except OSError as error:
        error.filename = folder or tempfile.gettempdir()
        raise


@contextmanager
def spill_file(budget: Budget) -> Iterator[IO[bytes]]:
    """In memory while it is small. On disk it has no name, so no crash can leave it behind."""
    file = tempfile.SpooledTemporaryFile(budget.limit // 16 + 1, dir=budget.folder)  # noqa: SIM115
    try:
        yield file
    finally:
        # Closing would try once more to write what did not fit.
        with suppress(OSError):
            file.close()


@dataclass(frozen=True)
class Run:
    """Entries in a file, column after column."""

    file: IO[bytes] | str  # a path, where other processes read it
    starts: tuple[int, ...]
    dtypes: tuple[np.dtype[Any], ...]
    size: int
    is_mirror: bool
    steps: tuple[int, ...]  # added to each coordinate as it is read
    keys: dict[int, Key] = field(default_factory=dict, init=False, compare=False)

    def part(self, begin: int, end: int) -> Self:
        starts = tuple(start + begin * dtype.itemsize for start, dtype in zip(self.starts, self.dtypes, strict=True))
        return replace(self, starts=starts, size=end - begin)

    def moved(self, steps: Iterable[int]) -> Self:
        return replace(self, steps=tuple(old + new for old, new in zip(self.steps, steps, strict=True)))

    def opened(self) -> AbstractContextManager[Any]:
        return open(self.file, "rb") if isinstance(self.file, str) else nullcontext(self.file)

    def read_into(self, columns: Sequence[Column]) -> None:
        with self.opened() as file:
            for column, start, dtype, step in zip(columns, self.starts, self.dtypes, (*self.steps, 0), strict=True):
                stored = column if column.dtype == dtype else np.empty(self.size, dtype)
                file.seek(start)
                if file.readinto(stored.view(np.uint8)) != stored.nbytes:
                    raise OSError("a spill file was cut short")
                if stored is not column:
                    column[:] = stored
                if step:
                    column += step

    def key(self, entry: int, order: Order) -> Key:
        """A run is only ever asked in the order in which it is sorted."""
        if entry not in self.keys:
            with self.opened() as file:
                self.keys[entry] = tuple(self.coordinate(file, entry, dimension) for dimension in order)
        return self.keys[entry]

    def coordinate(self, file: IO[bytes], entry: int, dimension: int) -> int:
        width = self.dtypes[dimension].itemsize
        file.seek(self.starts[dimension] + entry * width)
        return int.from_bytes(file.read(width), "little", signed=True) + self.steps[dimension]

    def count_before(self, key: Key, order: Order, limit: int, *, inclusive: bool = False) -> int:
        """Among the first `limit` entries."""
        if self.key(0, order)[: len(key)] > key:
            return 0
        search = bisect_right if inclusive else bisect_left
        return search(range(min(limit, self.size)), key, key=lambda entry: self.key(entry, order))


def sort(batch: Batch, order: Order, threads: int) -> Batch:
    sort_coo(batch.coords, batch.values, order=order, threads=threads)
    return batch


def write_run(file: IO[bytes], batch: Batch) -> Run:
    """Its steps undo the batch's shift, for the caller to put the final one in its place."""
    starts = []
    columns = [
        column if column.dtype.kind == "i" and column.itemsize >= 4 else column.astype(np.int64)
        for column in batch.coords
    ]
    columns.append(batch.values)
    for column in columns:
        starts.append(file.seek(0, os.SEEK_END))
        file.write(np.ascontiguousarray(column).view(np.uint8).data)
    file.flush()
    dtypes = tuple(column.dtype for column in columns)
    return Run(file, tuple(starts), dtypes, batch.size, batch.is_mirror, (-batch.shift,) * len(batch.coords))


def write_runs(file: IO[bytes], batches: Iterable[Batch], order: Order | None, budget: Budget) -> list[Run]:
    """A run for each batch, sorted if there is an order."""
    runs = []
    for batch in batches:
        if batch.size:
            if order:
                sort(batch, order, budget.threads)
            with naming(budget.folder):
                runs.append(write_run(file, batch))
        del batch
    return runs


def settled(runs: Sequence[Run]) -> list[Run]:
    """The runs of one file, all with the shift that its last batch had."""
    shift = max((-step for run in runs for step in run.steps), default=0)
    return [run.moved([shift] * len(run.steps)) for run in runs]


def read_runs(runs: Sequence[Run]) -> Batch:
    widest = [
        max(dtypes, key=lambda dtype: dtype.itemsize) for dtypes in zip(*(run.dtypes for run in runs), strict=True)
    ]
    columns, place = [np.empty(sum(run.size for run in runs), dtype) for dtype in widest], 0
    for run in runs:
        run.read_into([column[place : place + run.size] for column in columns])
        place += run.size
    return Batch.of(columns)


def lowest_parts(runs: list[Run], order: Order, share: int) -> list[Run]:
    """Take at most `share` entries off the front of each run, such that all that stay come after them.

    Equal keys go by run, so the merge is stable and even a single cell can be cut.
    """
    bounds = [(run.key(share - 1, order), number) for number, run in enumerate(runs) if run.size > share]
    counts = [run.size for run in runs]
    if bounds:
        key, owner = min(bounds)
        counts = [
            share if number == owner else run.count_before(key, order, share, inclusive=number < owner)
            for number, run in enumerate(runs)
        ]
    parts = [run.part(0, count) for run, count in zip(runs, counts, strict=True) if count]
    runs[:] = [
        run.part(count, run.size) if count else run for run, count in zip(runs, counts, strict=True) if count < run.size
    ]
    return parts


def merge_at_once(runs: Sequence[Run], order: Order, size: int, threads: int) -> Iterator[Batch]:
    """The radix sort does the merging: it is faster than a heap, and uses every thread."""
    left, share = list(runs), max(1, size // max(1, len(runs)))
    parts: list[Run] = []
    while left:
        more = lowest_parts(left, order, share)
        if parts and sum(part.size for part in parts + more) > size:
            yield sort(read_runs(parts), order, threads)
            parts = []
        parts += more
    if parts:
        yield sort(read_runs(parts), order, threads)


def merge_into_one(file: IO[bytes], runs: Sequence[Run], order: Order, size: int, budget: Budget) -> Run:
    dtypes = tuple(
        max(kinds, key=lambda dtype: dtype.itemsize) for kinds in zip(*(run.dtypes for run in runs), strict=True)
    )
    total, done = sum(run.size for run in runs), 0
    offsets = np.cumsum([file.seek(0, os.SEEK_END), *(total * dtype.itemsize for dtype in dtypes[:-1])]).tolist()
    for batch in merge_at_once(runs, order, size, budget.threads):
        with naming(budget.folder):
            for column, start, dtype in zip(batch.columns, offsets, dtypes, strict=True):
                file.seek(start + done * dtype.itemsize)
                file.write(column.astype(dtype, copy=False).view(np.uint8).data)
            file.flush()
        done += batch.size
    return Run(file, tuple(offsets), dtypes, total, False, (0,) * (len(dtypes) - 1))


def merge(runs: Sequence[Run], order: Order, size: int, budget: Budget) -> Iterator[Batch]:
    """Sorted runs as sorted batches of at most `size` entries, with duplicates in their input order."""
    fan_in = max(SMALLEST_FAN_IN, size // SMALLEST_READ)
    with ExitStack() as stack:
        while len(runs) > fan_in:
            earlier = stack.pop_all()
            # Not spooled, because columns are written far apart.
            with earlier, naming(budget.folder):
                file = stack.enter_context(tempfile.TemporaryFile(dir=budget.folder))
                groups = [runs[first : first + fan_in] for first in range(0, len(runs), fan_in)]
                runs = [merge_into_one(file, group, order, size, budget) for group in groups]
        yield from merge_at_once(runs, order, size, budget.threads)


def sorted_batches(batches: Iterable[Batch], order: Order, size: int, budget: Budget) -> Iterator[Batch]:
    with spill_file(budget) as file:
        yield from merge(write_runs(file, batches, order, budget), order, size, budget)
