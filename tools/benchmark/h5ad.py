"""Files as anndata and h5py write them, in small chunks."""

import io
from functools import cache, partial
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import scipy.sparse
from numpy.testing import assert_array_equal

import sptstore as spt
from tools.benchmark.common import same_as_compressed
from tools.benchmark.data import Data, cell_counts
from tools.benchmark.measure import Workload
from tools.benchmark.operations import minibatch

DENSE_COLUMNS = 2_000


def write_h5ad(data: Data, compression: str | None) -> Path:
    anndata.AnnData(cell_counts(data.entries)).write_h5ad(path := data.folder / "counts.h5ad", compression=compression)
    return path


def read_x(path: Path | io.BytesIO) -> object:
    """Only the matrix, since that is all that we read."""
    with h5py.File(path) as file:
        return anndata.io.read_elem(file["X"])


def load_h5ad(data: Data, compression: str | None) -> Workload:
    path = write_h5ad(data, compression)
    return Workload(lambda threads: spt.load(path, threads=threads), partial(read_x, path), same_as_compressed)


def load_from_memory(data: Data) -> Workload:
    content = write_h5ad(data, None).read_bytes()
    return Workload(
        lambda threads: spt.load(io.BytesIO(content), threads=threads),
        lambda: read_x(io.BytesIO(content)),
        same_as_compressed,
    )


def opener(path: Path) -> Any:
    """For a number of threads, a lazy tensor that stays open, as the peer's file does."""
    return cache(lambda threads: spt.open(path, threads=threads))


def random_rows(data: Data, compression: str | None) -> Workload:
    path = write_h5ad(data, compression)
    lazy, backed = opener(path), anndata.read_h5ad(path, backed="r").X
    rows = minibatch(backed.shape[0])
    return Workload(lambda threads: lazy(threads)[rows], lambda: backed[rows], same_as_compressed)


def loop_over_rows(data: Data, compression: str | None) -> Workload:
    path = write_h5ad(data, compression)
    lazy, backed = opener(path), anndata.read_h5ad(path, backed="r").X
    rows = minibatch(backed.shape[0]).tolist()

    def check(ours: list[spt.Tensor], theirs: list[Any]) -> None:
        assert_array_equal([row.to_dense() for row in ours], scipy.sparse.vstack(theirs).toarray())

    return Workload(
        lambda threads: [lazy(threads)[row] for row in rows],
        lambda: [backed[row] for row in rows],
        check,
        is_threaded=False,
    )


def rows_of_a_larger_file(data: Data) -> Workload:
    """The same rows, each taken from any of ten copies of the matrix."""
    matrix, small, large = cell_counts(data.entries), write_h5ad(data, None), data.folder / "large.h5ad"
    anndata.AnnData(scipy.sparse.vstack([matrix] * 10)).write_h5ad(large)
    rows = minibatch(matrix.shape[0])
    spread = rows + matrix.shape[0] * (np.arange(len(rows)) % 10)
    lazy, peer = opener(large), spt.open(small)
    return Workload(
        lambda threads: lazy(threads)[spread],
        lambda: peer[rows],
        lambda ours, _theirs: same_as_compressed(ours, matrix[rows]),
    )


def line_of_dense(data: Data, axis: int, compression: str | None) -> Workload:
    """A row or a column, and another each time, so that nobody's cache of chunks answers."""
    values = np.random.default_rng(0).poisson(1, (data.entries // DENSE_COLUMNS, DENSE_COLUMNS)).astype(np.float32)
    with h5py.File(path := data.folder / "dense.h5", "w") as file:
        file.create_dataset("X", data=values, compression=compression)
    lazy, dataset = opener(path), h5py.File(path)["X"]
    keys = [(*[slice(None)] * axis, index) for index in minibatch(values.shape[axis])[:16].tolist()]
    return Workload(
        lambda threads: [lazy(threads)[key] for key in keys],
        lambda: [dataset[key] for key in keys],
        lambda ours, theirs: assert_array_equal([line.to_dense() for line in ours], theirs),
    )
