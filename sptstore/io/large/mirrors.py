"""Symmetry in batches. Folded along the diagonal and sorted, an entry lies beside its mirror."""

from collections.abc import Iterable, Iterator

import numpy as np

from sptstore.io.large.batches import Batch, joined
from sptstore.io.large.budget import Budget
from sptstore.io.large.duplicates import merged
from sptstore.io.large.runs import sorted_batches

FOLDED_ORDER = (0, 1, 2)


def sides_of(batch: Batch) -> set[str]:
    """The triangles that the file itself has entries in."""
    if batch.is_mirror:
        return set()
    rows, columns = batch.coords
    return {side for side, found in (("lower", rows > columns), ("upper", rows < columns)) if found.any()}


def folded(batch: Batch) -> Batch:
    rows, columns = batch.coords
    return Batch(
        [np.maximum(rows, columns), np.minimum(rows, columns), (rows < columns).astype(np.int32)], batch.values
    )


def unfolded(batch: Batch) -> Batch:
    high, low, is_upper = batch.coords
    return Batch([np.where(is_upper, low, high), np.where(is_upper, high, low)], batch.values)


def in_pairs(batches: Iterable[Batch], extent: int, policy: str | None, size: int, budget: Budget) -> Iterator[Batch]:
    """The matrix with its duplicates merged, in batches that never part an entry from its mirror."""
    in_order = sorted_batches(map(folded, batches), FOLDED_ORDER, size, budget)
    waiting: list[Batch] = []
    for batch in merged(in_order, (extent, extent, 2), FOLDED_ORDER, policy, budget.call()):
        batch = joined([*waiting, batch])
        end = batch.size - (not batch.coords[2][-1])
        waiting = [joined([batch.take(slice(end, None))])]
        yield unfolded(batch.take(slice(end)))
    yield from map(unfolded, waiting)
