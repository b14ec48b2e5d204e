"""The groups of options that the public calls hand to a format, and what a format reports."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sptstore._core.call import Call, parse_size
from sptstore._core.layout import Layout

ON_BOTH_SIDES = ("format", "key", "dialect", "field", "symmetry")  # `convert` gives these a prefix
READER_BUFFERS = 1 << 22


class Reading(NamedTuple):
    format: str | None = None
    dtype: Any = None
    axes: Sequence[int] | None = None
    shape: Sequence[int] | None = None
    index_base: int | None = None
    dialect: str | None = None
    field: str | None = None
    symmetry: str | None = None
    key: str | None = None
    mmap: bool = False
    every_key: bool = False
    wants_comment: bool = False


class Writing(NamedTuple):
    format: str | None
    comment: str | None
    fsync: bool
    field: str | None
    symmetry: str | None
    dialect: str | None
    key: str | None
    overwrite: bool
    compression: str | None
    binsparse_version: str | None


class Packing(NamedTuple):
    layout: Layout | str | None = None
    index_width: int | None = None
    duplicates: str | None = None


class Running(NamedTuple):
    threads: int | None = None
    memory_limit: int | str | None = None
    calls: list[Call] | None = None  # collects those that are made, for their counts

    def call(self, path: str | None, report: Callable[[int, int], None] | None = None) -> Call:
        call = Call(self.threads, self.memory_limit, report, path)
        if self.calls is not None:
            self.calls.append(call)
        return call

    def at_least_buffers(self) -> "Running":
        """For a job in batches: the readers' own buffers take some room, however small the limit."""
        if self.memory_limit is None:
            return self
        return self._replace(memory_limit=max(parse_size(self.memory_limit), READER_BUFFERS))

    @property
    def merged(self) -> int:
        return sum(call.merged for call in self.calls or ())


class Triangle(NamedTuple):
    """Of a file that stores one."""

    extent: int
    base: int  # of the indices in a message


class Passage(NamedTuple):
    """What is known of a file's batches before they are read."""

    most_entries: int | None  # that loading it whole would hold
    is_settled: bool  # each batch is final as it comes, and the shape is known
    is_repeatable: bool = False
    order: tuple[int, ...] | None = None  # of the dimensions, if the entries are sure to be sorted
    triangle: Triangle | None = None


@dataclasses.dataclass(frozen=True)
class TensorInfo:
    """A tensor in a file. What the file's header does not tell, or its format does not have, is None."""

    key: str | None
    format: str
    shape: tuple[int, ...] | None
    dtype: np.dtype[Any] | None
    number_of_entries: int | None
    layout: Layout | None
    comment: str | None
    dialect: str | None = None
    field: str | None = None
    symmetry: str | None = None
    # Found by a scan:
    duplicates: int | None = None  # entries that share their coordinates with an earlier one
    explicit_zeros: int | None = None
    empty_slices: tuple[int, ...] | None = None  # for each dimension, its coordinates that no entry has
    is_sorted: bool | None = None  # by the dimensions in `sort_order`
    sort_order: tuple[int, ...] | None = None
    value_range: tuple[Any, Any] | None = None  # of the entries, NaN aside; for complex values, of their magnitudes
    layout_bytes: dict[str, int] | None = dataclasses.field(default=None, hash=False)

    @property
    def density(self) -> float | None:
        """The entries as a share of the cells."""
        if self.shape is None or self.number_of_entries is None or 0 in self.shape:
            return None
        return self.number_of_entries / math.prod(self.shape)
