"""The groups of options that the public calls hand to a format, and what a format reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sptstore._call import Call
from sptstore._layout import Layout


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

    def call(self, path: str | None, report: Callable[[int, int], None] | None = None) -> Call:
        return Call(self.threads, self.memory_limit, report, path)


@dataclass(frozen=True)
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
