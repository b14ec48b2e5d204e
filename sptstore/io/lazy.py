"""A tensor that stays in its file until a part of it is asked for."""

import math
import os
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NoReturn, Self

import numpy as np

from sptstore._core.call import Call
from sptstore._core.columns import pads
from sptstore._core.errors import FormatError, LayoutError
from sptstore._core.indexing import resolve_index
from sptstore._core.layout import Layout
from sptstore._core.tensor import Tensor
from sptstore.io.large.batches import Batch, empty_batch, joined
from sptstore.io.large.duplicates import merged
from sptstore.io.large.source import spill
from sptstore.io.large.tensor import is_all_dense, level_sizes
from sptstore.io.options import Reading, Running
from sptstore.io.scan import scanning_budget
from sptstore.io.streams import Place, name_of, path_of
from sptstore.io.table import open_tensors


def inside(batch: Batch, box: Sequence[range], shape: Sequence[int]) -> Batch:
    """The entries in the box, counted from its corner, in columns no wider than it needs."""
    for dimension, (wanted, extent) in enumerate(zip(box, shape, strict=True)):
        column = batch.coords[dimension]
        if len(wanted) < extent and not (is_inside := (column >= wanted.start) & (column < wanted.stop)).all():
            batch = batch.take(is_inside)
    if batch.size == 0:
        return empty_batch(len(box), batch.values.dtype)
    coords = [
        (column - wanted.start if wanted.start else column).astype(np.int32 if len(wanted) <= 2**31 else np.int64)
        for column, wanted in zip(batch.coords, box, strict=True)
    ]
    return Batch(coords, batch.values)


class LazyTensor:
    """What `sptstore.open` returns: a tensor's facts, and indexing that reads only what it needs to."""

    def __init__(self, source: Place, key: str | None) -> None:
        path = path_of(source)
        self._source, self._key = source if path is None else os.path.abspath(path), key
        self._reopening = threading.Lock()
        with ExitStack() as stack:
            (self._file,) = open_tensors(source, stack, Reading(key=key), Running(), None)
            self._facts = facts = self._file.describe()
            if facts.format != "hdf5":
                raise FormatError("only HDF5 can be opened lazily; convert the file to .h5 first", name_of(source))
            if facts.dtype is None:
                raise FormatError("the values are not numbers of a type that a tensor can have", name_of(source))
            assert facts.shape is not None and facts.layout is not None
            self.shape, self.dtype, self.layout = facts.shape, facts.dtype, facts.layout
            self._count, self._budget = facts.number_of_entries, scanning_budget(Running())
            self._size = self._budget.batch_size(self.ndim, self.dtype)
            self._stack: ExitStack | None = stack.pop_all()

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def level_sizes(self) -> tuple[int, ...]:
        return level_sizes(self.layout, self.shape)

    @property
    def num_elements(self) -> int:
        return math.prod(self.shape)

    @property
    def number_of_entries(self) -> int:
        """Counted on first use, for a file that stores a triangle or blocks without their padding."""
        if self._count is None:
            self._count = sum(batch.size for batch in self._opened().batches(self._size))
        return self._count

    @property
    def nnz(self) -> int:
        return self.number_of_entries

    @property
    def nbytes(self) -> int:
        """The size of the arrays in the file, uncompressed."""
        return int(self._opened().nbytes)

    def count_nonzero(self) -> int:
        """Reads the whole file, in bounded memory."""
        file, order = self._opened(), tuple(range(self.ndim))
        with ExitStack() as stack:
            batches = file.batches(self._size)
            if self.ndim and not (file.passage().order and file.passage().is_settled):
                runs = spill(batches, file.passage().triangle, order, self._size, self._budget, stack)
                batches = merged(runs.batches(), self.shape, order, None, Call())
            return sum(batch.nonzero().size for batch in batches)

    def __getitem__(self, key: Any) -> Any:
        bounds, is_lookup = resolve_index(key, self.shape)
        box = [range(start, stop) for start, stop, _dropped in bounds]
        part = self._read(box)
        if is_lookup or any(bound.dropped for bound in bounds):
            index = tuple(0 if bound.dropped else slice(None) for bound in bounds)
            return part[index if is_lookup else (*index, ...)]
        return part

    def _read(self, box: Sequence[range]) -> Tensor:
        call, parts, size = Call(), [empty_batch(self.ndim, self.dtype)], 0
        skips_zeros = pads(self.layout) and not is_all_dense(self.layout)
        for batch in self._opened().batches(self._size, box) if all(box) else ():
            parts.append(inside(batch.nonzero() if skips_zeros else batch, box, self.shape))
            size += sum(column.nbytes for column in parts[-1].columns)
            call.admit(size, "the slice")
        entries, shape = joined(parts), [len(wanted) for wanted in box]
        del parts
        try:
            return entries.tensor(shape, call, Layout(self.layout.levels, self.layout.order, blocks=self.layout.blocks))
        except LayoutError:
            return entries.tensor(shape, call, Layout.parse("coo", self.ndim))

    def _opened(self) -> Any:
        if self._stack is None:
            raise ValueError("the tensor's file is closed")
        if isinstance(self._source, str) and getattr(self._file, "has_changed", bool)():
            with self._reopening:
                self._reopen(self._source, self._stack)
        return self._file

    def _reopen(self, path: str, owner: ExitStack) -> None:
        """Another program has changed the file in place, perhaps only beside our tensor."""
        with ExitStack() as stack:
            (file,) = open_tensors(path, stack, Reading(key=self._facts.key or self._key), Running(), None)
            if file.describe() != self._facts:
                raise FormatError("the tensor has changed since it was opened; open it again", path)
            owner.close()
            owner.push(stack.pop_all())
            self._file = file

    def close(self) -> None:
        if self._stack is not None:
            self._stack.close()
        self._stack = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __array__(self, *_arguments: Any, **_options: Any) -> NoReturn:
        raise TypeError("a lazy tensor is never made dense implicitly; slice it and call to_dense()")

    def __iter__(self) -> NoReturn:
        raise TypeError("a lazy tensor is not iterable; call sptstore.iter_entries")

    def __repr__(self) -> str:
        return f"<LazyTensor shape={self.shape} dtype={self.dtype} layout={self.layout.name or self.layout}>"
