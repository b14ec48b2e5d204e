"""Entries a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.columns import build, columns_of, mirrors_of
from sptstore._core.layout import Layout
from sptstore._core.tensor import Tensor

Column: TypeAlias = NDArray[Any]


class Batch(NamedTuple):
    """Owned, writable columns."""

    coords: Sequence[Column]
    values: Column
    is_mirror: bool = False  # of the batch before, in a file that stores one triangle
    # A text file's base may show late. This much has been added to the coordinates; the last batch's is right.
    shift: int = 0

    @classmethod
    def of(cls, columns: Sequence[Column]) -> Self:
        return cls(columns[:-1], columns[-1])

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def columns(self) -> list[Column]:
        return [*self.coords, self.values]

    def take(self, index: slice | Column) -> Self:
        return self._replace(coords=[column[index] for column in self.coords], values=self.values[index])

    def nonzero(self) -> Self:
        with np.errstate(invalid="ignore"):
            is_kept = self.values != 0
        return self if is_kept.all() else self.take(is_kept)

    def tensor(self, shape: Sequence[int], call: Call, layout: Layout | None = None) -> Tensor:
        return build(self.columns, shape, layout or Layout.parse("coo_unordered", len(shape)), None, call)


def empty_batch(ndim: int, dtype: Any) -> Batch:
    return Batch([np.empty(0, np.int32)] * ndim, np.empty(0, dtype))


def batch_of(tensor: Tensor, call: Call) -> Batch:
    """For a tensor that nobody else holds."""
    return Batch.of(columns_of(tensor, False, call))


def joined(batches: Sequence[Batch]) -> Batch:
    return Batch.of([np.concatenate(columns) for columns in zip(*(batch.columns for batch in batches), strict=True)])


def split(batch: Batch, size: int) -> Iterator[Batch]:
    for start in range(0, batch.size, size):
        yield batch.take(slice(start, start + size))


def regrouped(batches: Iterable[Batch], size: int) -> Iterator[list[Batch]]:
    """Lists of parts that add up to `size` entries, and then what is left."""
    parts: list[Batch] = []
    room = size
    for batch in batches:
        while batch.size:
            parts.append(batch.take(slice(room)))
            batch, room = batch.take(slice(room, None)), room - parts[-1].size
            if room == 0:
                yield parts
                parts, room = [], size
    if parts:
        yield parts


def spread(slots: Column, items: Column, start: int, step: int, *, gaps_take_next: bool) -> Iterator[Column]:
    """The array from `start` to the last of the ascending `slots`, in pieces. A gap is zero, or the next item."""
    end = int(slots[-1]) + 1 if len(slots) else start
    if end - start == len(items):
        yield items
        return
    for first in range(start, end, step):
        last = min(first + step, end)
        low, high = np.searchsorted(slots, [first, last])
        if gaps_take_next:
            edges = np.minimum(slots[low : high + 1] + 1, last)
            yield np.repeat(items[low : high + 1], np.diff(edges, prepend=first))
        else:
            piece = np.zeros(last - first, items.dtype)
            piece[slots[low:high] - first] = items[low:high]
            yield piece


def with_mirrors(batch: Batch, extent: int, symmetry: str | None, call: Call) -> list[Batch]:
    if symmetry in (None, "general") or len(batch.coords) != 2:
        return [batch]
    mirrors = Batch.of(mirrors_of(batch.columns, extent, str(symmetry), call))
    return [batch, mirrors._replace(is_mirror=True, shift=batch.shift)]
