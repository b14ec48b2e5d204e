"""Conversion on a Dask cluster, and tensors as Dask arrays. The client and every worker must see the same files."""

import operator
import os
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Unpack

import numpy as np

import sptstore
from sptstore._core.errors import Message, OptionError
from sptstore._core.extras import needing
from sptstore.io.lazy import file_of
from sptstore.io.options import ClusterOptions, ReadOptions, Running
from sptstore.io.signatures import takes_options
from sptstore.io.urls import is_url
from sptstore.io.work import Work

with needing("dask", "sptstore.dask"):
    import dask.array
    import distributed

    from sptstore.io.cluster import client as cluster

__all__ = ["convert", "read"]


def _absolute(path: str | os.PathLike[str]) -> str:
    """Make a path absolute, since a worker has a working folder of its own."""
    return os.path.abspath(os.fsdecode(path))


@takes_options
def convert(
    source: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    folder: str | os.PathLike[str],
    *,
    block_size: int | None = None,
    slabs: int | None = None,
    **options: Unpack[ClusterOptions],
) -> None:
    """Convert text to a folder of HDF5 slabs, on the current client's cluster.

    The default layout is "coo". `threads` and `memory_limit` apply to each task, which by default has one thread and at
    most 512 MB.

    Parameters
    ----------
    source : path or list of paths
        A .mtx or .tns file, or several that have the entries of one tensor.
    folder : path
        The target. Any tensor that it holds stays readable until the new one is whole.
    block_size : int, optional
        The bytes that one task parses. By default each worker thread gets two tasks, of 64 KiB to 256 MiB.
    slabs : int, optional
        The largest number of slabs to write. The default is two for each worker thread, or one for every 2^25 entries
        if that is more.
    {options}

    Raises
    ------
    FormatError, LayoutError, LimitError
        As `sptstore.convert` does.

    Examples
    --------
    >>> import distributed, sptstore.dask
    >>> spt.save("eye.mtx", spt.as_tensor(np.eye(4), layout="coo"))
    >>> with distributed.Client(processes=False, dashboard_address=None):
    ...     sptstore.dask.convert("eye.mtx", "eye", layout="csr")
    >>> spt.load("eye")
    <Tensor shape=(4, 4) dtype=float64 layout=csr entries=4>
    """
    paths = [_absolute(path) for path in ([source] if isinstance(source, str | bytes | os.PathLike) else source)]
    if not paths:
        raise ValueError("there are no files to convert")
    for name, number in (("block_size", block_size), ("slabs", slabs)):
        if number is not None and operator.index(number) < 1:
            raise OptionError(Message("`{name}` must be at least 1, not {number}", name=name, number=number))
    cluster.convert(distributed.get_client(), paths, _absolute(folder), {"threads": 1, **options}, block_size, slabs)


def _keep_fill_values() -> None:
    from sptstore.io.cluster import fill_values  # It imports pydata/sparse, which `convert` does not need.

    fill_values.register()


def _read_chunk(path: str, options: ReadOptions, index: tuple[Any, ...]) -> Any:
    _keep_fill_values()
    with sptstore.open(path, **options) as tensor:
        return tensor[index].to_pydata()


@takes_options
def read(source: str | os.PathLike[str], **options: Unpack[ReadOptions]) -> Any:
    """Open a tensor as a Dask array of `sparse.COO` chunks along its outermost dimension.

    Parameters
    ----------
    source : path
        Anything that `sptstore.open` takes. A folder has a chunk for each slab.
    {options}

    Returns
    -------
    dask.array.Array

    Raises
    ------
    FormatError
        If the file is damaged, or of a format that can only be read whole.

    Examples
    --------
    >>> import sptstore.dask
    >>> spt.save("eye.h5", spt.as_tensor(np.eye(4), layout="csr"))
    >>> sptstore.dask.read("eye.h5").shape
    (4, 4)
    """
    _keep_fill_values()
    path = str(source) if is_url(source) else _absolute(source)
    with sptstore.open(path, **options) as tensor, Work.in_batches(Running()) as work:
        shape, dtype, order = tensor.shape, tensor.dtype, tensor.layout.order
        bounds = file_of(tensor).pieces()
        chunks = 1 + (file_of(tensor).engine(work).longest_array or 0) // cluster.SLAB_ENTRIES
    meta = sptstore.Tensor.from_coo(
        np.empty((len(shape), 0), np.int64), np.empty(0, dtype), (0,) * len(shape)
    ).to_pydata()

    def chunk(index: tuple[Any, ...], extents: Sequence[int]) -> Any:
        return dask.array.from_delayed(
            dask.delayed(_read_chunk, pure=False)(path, options, index), tuple(extents), meta=meta
        )

    if not shape:
        return chunk((...,), ())
    outer, extent = order[0], shape[order[0]]
    if bounds is None:
        bounds = [0, *sorted({extent * number // chunks for number in range(1, chunks)} - {0}), extent]
    pieces = [
        chunk((*[slice(None)] * outer, slice(start, stop)), (*shape[:outer], stop - start, *shape[outer + 1 :]))
        for start, stop in pairwise(bounds)
    ]
    return dask.array.concatenate(pieces, axis=outer)
