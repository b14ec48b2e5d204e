"""A tensor that stays in its file until a part of it is asked for."""

import math
import os
import threading
from functools import partial
from typing import Any, NoReturn, Self, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sptstore._core.counts import Counts
from sptstore._core.errors import FormatError
from sptstore._core.io.flows import ENOUGH_TO_SCAN, level_sizes
from sptstore._core.io.formats import FORMATS
from sptstore._core.keys import CellKey, PairedKey, PartKey
from sptstore._core.layout import Layout
from sptstore._core.selection import Selection, from_items, from_key
from sptstore._core.tensor import Tensor
from sptstore.io.facts import DimNames
from sptstore.io.labels.names import LabelArrays, as_arrays
from sptstore.io.labels.selecting import Finder, indices_named, needs_labels
from sptstore.io.open_file import OpenFile
from sptstore.io.opening import open_tensor
from sptstore.io.options import OpenOptions, Reading, ReadOptions, Running, reading_of, share_of
from sptstore.io.signatures import takes_options
from sptstore.io.streams import Place, name_of, path_of
from sptstore.io.urls import is_url
from sptstore.io.work import Work


def not_lazy_error(format: str, name: str | None) -> FormatError:
    if FORMATS[format].is_lazy:
        problem = "a pipe, a compressed file or a member of an archive cannot be opened lazily"
        return FormatError(f"{problem}; load it, or first copy its content to a plain file", name)
    titles = " and ".join(row.title for row in FORMATS.values() if row.is_lazy)
    return FormatError(f"only plain {titles} files can be opened lazily; convert the file to .spt first", name)


@takes_options
def lazy_options(**options: Unpack[OpenOptions]) -> OpenOptions:
    return options


class LazyTensor:
    """A tensor on disk, of which an index reads only the part that it selects.

    `open` makes one. It takes the indices that a `Tensor` takes, or labels in their place, and gives a `Tensor`. It is
    a context manager, works on any thread and after `fork`, pickles as its path and options, and can be given to
    `save`.

    Parameters
    ----------
    source, key, threads, **options : object
        As for `open`.

    Examples
    --------
    >>> spt.save("eye.h5", spt.as_tensor(np.eye(4), layout="csr"))
    >>> with spt.open("eye.h5") as eye:
    ...     eye[[3, 0]].to_dense()
    array([[0., 0., 0., 1.],
           [1., 0., 0., 0.]])
    """

    __module__ = "sptstore"

    def __init__(self, source: Place, key: str | None = None, threads: int | None = None, **options: Any) -> None:
        given = lazy_options(key=key, threads=threads, **options)
        path = path_of(source)
        self._path = path if path is None or is_url(source) else os.path.abspath(path)
        self._reading = reading_of(given) | Reading(wants_comment=True, is_lazy=True)
        self._running, self._reopening = Running(threads=threads), threading.Lock()
        with Work(self._running) as work:
            self._file = open_tensor(source, work, self._reading)
            self._facts = facts = self._file.describe()
            if not self._file.is_lazy:
                raise not_lazy_error(facts.format, name_of(source))
            if facts.dtype is None:
                raise FormatError("the values are not numbers of a type that a tensor can have", name_of(source))
            assert facts.shape is not None and facts.layout is not None
            self._shape, self._dtype, self._layout = facts.shape, facts.dtype, facts.layout
            self._count = facts.number_of_entries
            self._finders: dict[int, Finder] = {}  # by dimension, so that only the first name costs a search
            self._labels: LabelArrays | None = None
            self._closing: Work | None = work.pop_all()

    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each dimension."""
        return self._shape

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self._shape)

    @property
    def dim_names(self) -> DimNames | None:
        """A name or None for each dimension, or None if none has one."""
        return self._facts.dim_names

    @property
    def labels(self) -> LabelArrays:
        """The names of each dimension's indices, as `read_labels` gives them. The first use reads them."""
        if self._closing is not None:
            self._opened()  # A file that has changed may have other labels.
        if (labels := self._labels) is None:
            with self._work() as work:
                labels = self._labels = as_arrays(self._opened().labels(work))
        return labels

    @property
    def dtype(self) -> np.dtype[Any]:
        """The value type."""
        return self._dtype

    @property
    def layout(self) -> Layout:
        """The layout that the file states."""
        return self._layout

    @property
    def level_sizes(self) -> tuple[int, ...]:
        """The extent of each level."""
        return level_sizes(self._layout, self._shape)

    @property
    def num_elements(self) -> int:
        """The number of cells."""
        return math.prod(self._shape)

    @property
    def number_of_entries(self) -> int:
        """The number of stored values.

        Where the file stores a triangle, or blocks without their padding, the first use reads it all to count them.
        """
        if self._count is None:
            with self._work() as work:
                self._count = self._opened().engine(work).pieces(work).measure().slots[-1]
        return self._count

    @property
    def nnz(self) -> int:
        """The same as `number_of_entries`."""
        return self.number_of_entries

    @property
    def nbytes(self) -> int:
        """The size of the arrays in the file, uncompressed."""
        return self._opened().stored_bytes()

    @overload
    def count_nonzero(self, axis: None = None, *, threads: int | None = None) -> int: ...
    @overload
    def count_nonzero(self, axis: int | tuple[int, ...], *, threads: int | None = None) -> NDArray[np.int64]: ...
    def count_nonzero(self, axis: int | tuple[int, ...] | None = None, *, threads: int | None = None) -> Any:
        """Count the cells that are not zero, by reading the whole file in bounded memory.

        Parameters
        ----------
        axis : int or tuple of int, optional
            The dimensions to count along. By default, all of them.
        threads : int, optional
            By default, those that `open` was given.

        Returns
        -------
        int or numpy.ndarray
            What NumPy's `count_nonzero` gives.

        Raises
        ------
        FormatError
            If the file is damaged.

        Examples
        --------
        >>> spt.save("rows.h5", spt.as_tensor([[1, 2], [0, 3]], layout="csr"))
        >>> with spt.open("rows.h5") as rows:
        ...     rows.count_nonzero(axis=1)
        array([2, 1])
        """
        with self._work(threads) as work:
            file, counts = self._opened(), Counts(self._shape, axis, work.call)
            if self.ndim == 0:
                return file.read(work).count_nonzero(axis)
            return file.engine(work).pieces(work).count_nonzero(counts)

    def select(self, *items: slice | ArrayLike, threads: int | None = None) -> Tensor:
        """Read every combination of some coordinates, as `Tensor.select` takes them.

        Parameters
        ----------
        *items : slice, list, array or mask
            One for each leading dimension. A list may hold labels.
        threads : int, optional
            By default, those that `open` was given.

        Returns
        -------
        Tensor
            It has the same rank.

        Raises
        ------
        IndexError
            If an index is out of range, or a mask has the wrong length.
        LayoutError
            If a label is unknown, or names several indices.
        FormatError
            If what is read is damaged.

        Examples
        --------
        >>> spt.save("eye.h5", spt.as_tensor(np.eye(4), layout="csr"))
        >>> with spt.open("eye.h5") as eye:
        ...     eye.select([0, 2], [2, 3]).to_dense()
        array([[0., 0.],
               [1., 0.]])
        """
        return self._read(from_items(self._without_names(items), self._shape), threads)

    @overload
    def __getitem__(self, key: CellKey) -> Any: ...
    @overload
    def __getitem__(self, key: PairedKey) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, key: PartKey) -> Tensor: ...
    @overload
    def __getitem__(self, key: object) -> Any: ...
    def __getitem__(self, key: Any) -> Any:
        selection = from_key(self._without_names(key if isinstance(key, tuple) else (key,)), self._shape)
        return selection.finish(self._read(selection))

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a lazy tensor of rank 0 has no len()")
        return self._shape[0]

    def __bool__(self) -> bool:
        return True  # as any object, whatever its length

    def _without_names(self, items: tuple[Any, ...]) -> tuple[Any, ...]:
        """The items, with indices in place of labels. Those after an ellipsis are for the last dimensions."""
        indices, skipped = list(items), 0
        for place, item in enumerate(items):
            if item is ...:
                skipped = self.ndim - len(items)
            elif (isinstance(item, str) or needs_labels(item)) and 0 <= place + skipped < self.ndim:
                indices[place] = self._indices_named(item, place + skipped)
        return tuple(indices)

    def _indices_named(self, item: Any, dimension: int) -> int | list[int]:
        file, finders = self._opened(), self._finders
        if isinstance(item, os.PathLike) or dimension not in finders:
            with self._work() as work:
                table = file.labels(work)[dimension]
                if isinstance(item, os.PathLike):
                    return indices_named(item, table, dimension)
                finders[dimension] = Finder(table, None, dimension)
        finder = finders[dimension]
        return finder.index_of(item) if isinstance(item, str) else finder.indices_of(item)

    def _read(self, selection: Selection, threads: int | None = None) -> Tensor:
        with self._work(threads) as work:
            return self._opened().read_part(work, selection)

    def _work(self, threads: int | None = None) -> Work:
        return Work(self._running if threads is None else Running(threads=threads), enough=ENOUGH_TO_SCAN)

    def _opened(self) -> OpenFile:
        if self._closing is None:
            raise ValueError("the tensor's file is closed")
        if self._path is not None and self._file.has_changed():
            with self._reopening:
                if self._file.has_changed():  # Another thread may have opened it again already.
                    self._reopen(self._path, self._closing)
        return self._file

    def _reopen(self, path: str, closing: Work) -> None:
        """Another program has changed the file in place, perhaps only beside our tensor."""
        with Work(self._running) as work:
            file = open_tensor(path, work, self._reading | Reading(key=self._facts.key or self._reading.get("key")))
            if file.describe() != self._facts:
                raise FormatError("the tensor has changed since it was opened; open it again", path)
            self._file, self._closing = file, work.pop_all()
        self._count, self._finders = self._facts.number_of_entries, {}
        self._labels = None
        closing.close()

    def close(self) -> None:
        """Close the file. What has been read from it stays valid.

        Examples
        --------
        >>> spt.save("eye.h5", np.eye(2))
        >>> spt.open("eye.h5").close()
        """
        if self._closing is not None:
            self._closing.close()
        self._closing = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        if self._path is None:
            raise TypeError("a lazy tensor pickles as its path, but this one was opened from an object")
        return partial(LazyTensor, **share_of(ReadOptions, self._reading), **self._running), (self._path,)

    def __array__(self, *_arguments: Any, **_options: Any) -> NoReturn:
        raise TypeError("a lazy tensor is never read implicitly; index it, as lazy[...] does, to get a Tensor")

    def __iter__(self) -> NoReturn:
        raise TypeError("a lazy tensor is not iterable; call sptstore.iter_entries")

    def __repr__(self) -> str:
        return f"<LazyTensor shape={self.shape} dtype={self.dtype} layout={self.layout.name or self.layout}>"


def file_of(tensor: LazyTensor) -> OpenFile:
    return tensor._opened()


def path_of_lazy(tensor: LazyTensor) -> str | None:
    return tensor._path
