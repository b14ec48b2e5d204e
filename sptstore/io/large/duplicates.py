"""Merging the duplicates in sorted batches, to the same bits as in memory."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from sptstore._core.call import Call
from sptstore._core.columns import build
from sptstore._core.layout import Layout
from sptstore.io.large.batches import Batch, Column, batch_of, joined
from sptstore.io.large.runs import Key, Order


def exact_sum(integers: Column) -> int:
    wide = integers.astype(np.int64 if integers.dtype.kind == "i" else np.uint64, copy=False)
    step = 1 << 30  # so many halves cannot overflow
    parts = (wide[start : start + step] for start in range(0, len(wide), step))
    return sum((int((part >> 32).sum()) << 32) + int((part & 0xFFFFFFFF).sum()) for part in parts)


class Cell:
    """The last coordinates of a batch, whose duplicates may go on in the next."""

    def __init__(self, key: Key, first: Batch, fold: Callable[[Batch], Batch], sums: bool) -> None:
        self.key, self.fold = key, fold
        self.entry = joined([first.take(slice(1))])
        # An integer sum may leave its type on the way and come back. Any other can be carried as one entry.
        self.total = exact_sum(self.entry.values) if sums and first.values.dtype.kind in "iu" else None
        self.add(first.take(slice(1, None)))

    def add(self, more: Batch) -> None:
        if self.total is not None:
            self.total += exact_sum(more.values)
        elif more.size:
            self.entry = self.fold(joined([self.entry, more]))

    def result(self) -> Batch:
        if self.total is not None:
            limits = np.iinfo(self.entry.values.dtype)
            self.entry.values[0] = self.total if limits.min <= self.total <= limits.max else limits.max
            if self.entry.values[0] != self.total:
                # This overflows too, so the engine gives the error in its own words.
                self.fold(joined([self.entry, self.entry]))
        return self.entry


def key_of(batch: Batch, order: Order, entry: int) -> Key:
    return tuple(int(batch.coords[dimension][entry]) for dimension in order)


def merged(
    batches: Iterable[Batch], shape: Sequence[int], order: Order, policy: str | None, call: Call
) -> Iterator[Batch]:
    layout = Layout(Layout.parse("coo", len(shape)).levels, order)

    def fold(batch: Batch) -> Batch:
        return batch_of(build(batch.columns, shape, layout, policy, call), call)

    cell = None
    for batch in batches:
        entries, key = range(batch.size), partial(key_of, batch, order)
        first = 0 if cell is None else bisect_right(entries, cell.key, key=key)
        if cell is not None:
            cell.add(batch.take(slice(first)))
        if first < batch.size:
            if cell is not None:
                yield cell.result()
            last = bisect_left(entries, key(-1), key=key)
            if first < last:
                yield fold(batch.take(slice(first, last)))
            cell = Cell(key(-1), batch.take(slice(last, None)), fold, policy in (None, "sum"))
        del batch, key
    if cell is not None:
        yield cell.result()
