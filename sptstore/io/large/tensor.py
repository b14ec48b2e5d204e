"""A tensor that is known by its facts and by passes over its entries."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from sptstore._core.call import Call
from sptstore._core.columns import merges
from sptstore._core.layout import Layout
from sptstore._core.level_type import LevelType
from sptstore.io.large.batches import Batch, empty_batch
from sptstore.io.large.budget import Budget
from sptstore.io.large.duplicates import merged
from sptstore.io.large.runs import Order, sorted_batches
from sptstore.io.progress import Report


def dimension_order(layout: Layout) -> Order:
    """The order of the dimensions, were none of them blocked."""
    return tuple(dict.fromkeys(layout.order))


def level_sizes(layout: Layout, shape: Sequence[int]) -> tuple[int, ...]:
    """The engine's, so it also refuses blocks that do not divide the shape."""
    sparse = Layout([LevelType.COMPRESSED] * len(layout.levels), layout.order, blocks=layout.blocks)
    return empty_batch(len(shape), bool).tensor(shape, Call(), sparse).level_sizes


def is_all_dense(layout: Layout) -> bool:
    return all(level.is_dense for level in layout.levels)


def keeps_input_order(layout: Layout) -> bool:
    return not any(level.is_ordered or level.is_unique for level in layout.levels)


def can_stream(layout: Layout) -> bool:
    """The others have rules that only a whole tensor can be checked against."""
    levels = layout.levels
    has_only_child = any(above.is_unique and level.is_singleton for above, level in pairwise(levels))
    is_plain = all(not level.is_structured and str(level) != "batch" for level in levels)
    return bool(levels) and is_plain and not (layout.blocks and has_only_child)


@dataclass
class LargeTensor:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    layout: Layout  # that it is to have
    duplicates: str | None
    entries: Callable[[], Iterable[Batch]]  # a pass over them, with their duplicates
    order: Order | None  # in which a pass gives them
    count: int | None  # that a pass gives, where that is known ahead
    most: int  # that it can give
    budget: Budget
    symmetry: str | None = None  # that it has by construction
    is_repeatable: bool = True
    # What its writer found:
    merged_away: int = 0
    written: int = 0

    @property
    def batch_size(self) -> int:
        return self.budget.batch_size(len(self.shape), self.dtype)

    def batches(self, report: Report | None = None) -> Iterator[Batch]:
        done = 0
        for batch in self.entries():
            done += batch.size
            yield batch
            del batch
            if report:
                report(done, self.most)

    def unique(self, report: Report | None = None) -> Iterator[Batch]:
        """Merged as the layout would merge them, or else by their sum, for a format that holds no duplicates."""
        policy = self.duplicates if merges(self.layout) else None
        self.merged_away = 0

        def counted(batches: Iterable[Batch], sign: int) -> Iterator[Batch]:
            for batch in batches:
                self.merged_away += sign * batch.size
                yield batch
                del batch

        order = self.order or ()
        return counted(merged(counted(self.batches(report), 1), self.shape, order, policy, self.budget.call()), -1)

    def by_blocks(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Sorted again, from the order of the dimensions into that of the layout's levels."""
        blocks, levels = self.layout.blocks or (), list(enumerate(self.layout.order))
        outer = {dimension: self.layout.order.index(dimension) for dimension in self.layout.order}
        inner = {dimension: level for level, dimension in levels if level != outer[dimension]}

        def to_levels(batch: Batch) -> Batch:
            wide = [column.astype(np.int64) for column in batch.coords]
            coords = [wide[at] // blocks[at] if level == outer[at] else wide[at] % blocks[at] for level, at in levels]
            return Batch(coords, batch.values)

        size = self.budget.batch_size(len(levels), self.dtype)
        for batch in sorted_batches(map(to_levels, batches), tuple(range(len(levels))), size, self.budget):
            coords = [batch.coords[outer[dimension]] * block for dimension, block in enumerate(blocks)]
            for dimension, level in inner.items():
                coords[dimension] += batch.coords[level]
            yield Batch(coords, batch.values)
