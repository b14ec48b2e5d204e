"""Conversion on a Dask cluster, and tensors as Dask arrays. The client and every worker must see the same files."""

import operator
import os
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import pairwise
from typing import Any

import dask.array
import distributed

import sptstore
from sptstore._core.errors import Message, OptionError
from sptstore._core.layout import Layout
from sptstore.io.cluster import client as cluster
from sptstore.io.formats.slabs import Folder
from sptstore.io.large.batches import empty_batch
from sptstore.io.options import Packing, Reading, Running, Writing
from sptstore.io.table import open_tensors

__all__ = ["convert", "read"]


def _absolute(path: str | os.PathLike[str]) -> str:
    """A worker has a working folder of its own."""
    return os.path.abspath(os.fsdecode(path))


def convert(
    source: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    folder: str | os.PathLike[str],
    *,
    layout: Layout | str | None = None,
    index_width: int | None = None,
    duplicates: str | None = None,
    format: str | None = None,
    dtype: Any = None,
    axes: Sequence[int] | None = None,
    shape: Sequence[int] | None = None,
    index_base: int | None = None,
    dialect: str | None = None,
    field: str | None = None,
    symmetry: str | None = None,
    comment: str | None = None,
    overwrite: bool = False,
    fsync: bool = True,
    compression: str | None = None,
    binsparse_version: str | None = None,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    block_size: int | None = None,
    slabs: int | None = None,
) -> None:
    """Convert a .mtx or .tns file, or a list of them that make one tensor, to a folder of slabs, on the current client.

    The layout defaults to "coo". `threads` (1) and `memory_limit` (at most 512 MB) are for each task. A task parses
    `block_size` bytes, or writes one of at most `slabs` slabs; by default both follow the data and the cluster.
    """
    paths = [_absolute(path) for path in ([source] if isinstance(source, str | bytes | os.PathLike) else source)]
    if not paths:
        raise ValueError("there are no files to convert")
    for name, number in (("block_size", block_size), ("slabs", slabs)):
        if number is not None and operator.index(number) < 1:
            raise OptionError(Message("`{name}` must be at least 1, not {number}", name=name, number=number))
    cluster.convert(
        distributed.get_client(),
        paths,
        _absolute(folder),
        Reading(format, dtype, axes, shape, index_base, dialect, field, symmetry),
        Writing("hdf5", comment, fsync, None, None, None, None, overwrite, compression, binsparse_version),
        Packing(layout, index_width, duplicates),
        Running(1 if threads is None else threads, memory_limit),
        block_size,
        slabs,
    )


def _keep_fill_values() -> None:
    from sptstore.io.cluster import fill_values  # It imports pydata/sparse, which `convert` does not need.

    fill_values.register()


def _read_chunk(path: str, key: str | None, index: tuple[Any, ...]) -> Any:
    _keep_fill_values()
    with sptstore.open(path, key=key) as tensor:
        return tensor[index].to_pydata()


def read(source: str | os.PathLike[str], *, key: str | None = None) -> Any:
    """A folder of slabs, or an HDF5 tensor, as a Dask array of `sparse.COO` chunks along its outermost dimension."""
    _keep_fill_values()
    path = _absolute(source)
    with sptstore.open(path, key=key) as tensor, ExitStack() as stack:
        shape, dtype, order = tensor.shape, tensor.dtype, tensor.layout.order
        (file,) = open_tensors(path, stack, Reading(key=key), Running(), None)
        chunks = 1 + (file.passage().most_entries or 0) // cluster.SLAB_ENTRIES
    meta = sptstore.Tensor.from_coo(*empty_batch(len(shape), dtype)[:2], (0,) * len(shape)).to_pydata()

    def chunk(index: tuple[Any, ...], extents: Sequence[int]) -> Any:
        return dask.array.from_delayed(
            dask.delayed(_read_chunk, pure=False)(path, key, index), tuple(extents), meta=meta
        )

    if not shape:
        return chunk((...,), ())
    outer, extent = order[0], shape[order[0]]
    if isinstance(file, Folder):
        bounds = [0, *(slab.stop for slab in file.slabs)]
    else:
        bounds = [0, *sorted({extent * number // chunks for number in range(1, chunks)} - {0}), extent]
    pieces = [
        chunk((*[slice(None)] * outer, slice(start, stop)), (*shape[:outer], stop - start, *shape[outer + 1 :]))
        for start, stop in pairwise(bounds)
    ]
    return dask.array.concatenate(pieces, axis=outer)
