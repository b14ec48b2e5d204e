"""Selecting, joining, casting, comparing and counting in memory, on single-cell counts and on a graph."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.testing import assert_array_equal, assert_equal
from numpy.typing import NDArray

import sptstore as spt
from tools.benchmark.data import Data, cell_counts
from tools.benchmark.measure import Workload

MINIBATCH = 256

Source: TypeAlias = Callable[[Data], tuple[spt.Tensor, Any]]


def counts(data: Data) -> tuple[spt.Tensor, Any]:
    """Ours and SciPy's, with an even number of rows for the sake of blocks."""
    matrix = scipy.sparse.csr_array(cell_counts(data.entries))
    matrix = matrix[: matrix.shape[0] // 2 * 2]
    return spt.as_tensor(matrix), matrix


def graph(data: Data) -> tuple[spt.Tensor, Any]:
    """Two entries in an average row, as a road network has, so that the work for each row counts most."""
    rng, nodes = np.random.default_rng(0), max(data.entries // 2, 2)
    edges = tuple(rng.integers(0, nodes, (2, data.entries), np.int32))
    matrix = scipy.sparse.csr_array((1 + rng.random(data.entries), edges), (nodes, nodes))
    return spt.as_tensor(matrix), matrix


def same_arrays(tensor: spt.Tensor, matrix: Any) -> None:
    matrix.sort_indices()
    assert_equal((tensor.shape, tensor.dtype), (matrix.shape, matrix.dtype))
    assert_array_equal(tensor.positions(1), matrix.indptr)
    assert_array_equal(tensor.coordinates(1), matrix.indices)
    assert_array_equal(tensor.values, matrix.data.ravel())


def middle_half(extent: int) -> slice:
    return slice(extent // 4, extent * 3 // 4)


def minibatch(extent: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(0, extent, MINIBATCH)


def random_half(extent: int) -> NDArray[np.bool]:
    return np.random.default_rng(0).random(extent) < 0.5


def select(data: Data, axis: int, item_for: Callable[[int], Any], source: Source = counts) -> Workload:
    tensor, matrix = source(data)
    key = (*[slice(None)] * axis, item_for(tensor.shape[axis]))
    return Workload(lambda threads: tensor.select(*key, threads=threads), lambda: matrix[key], same_arrays)


def subgraph(data: Data) -> Workload:
    tensor, matrix = graph(data)
    nodes = np.flatnonzero(random_half(tensor.shape[0]))
    return Workload(
        lambda threads: tensor.select(nodes, nodes, threads=threads), lambda: matrix[nodes][:, nodes], same_arrays
    )


def concatenate(data: Data, axis: int, source: Source = counts) -> Workload:
    matrix = source(data)[1]
    half = matrix.shape[axis] // 2
    matrices = [matrix[(*[slice(None)] * axis, part)] for part in (slice(half), slice(half, None))]
    tensors, stack = list(map(spt.as_tensor, matrices)), (scipy.sparse.vstack, scipy.sparse.hstack)[axis]
    return Workload(
        lambda threads: spt.concatenate(tensors, axis, threads=threads), lambda: stack(matrices), same_arrays
    )


def astype(data: Data, dtype: str) -> Workload:
    tensor, matrix = counts(data)
    # Without a copy SciPy too shares the indices where it can.
    return Workload(
        lambda threads: tensor.astype(dtype, threads=threads), lambda: matrix.astype(dtype, copy=False), same_arrays
    )


def equals(data: Data) -> Workload:
    (tensor, matrix), (other_tensor, other_matrix) = counts(data), counts(data)
    other_matrix = other_matrix.copy()
    return Workload(
        lambda threads: tensor.equals(other_tensor, threads=threads),
        lambda: (matrix != other_matrix).nnz == 0,
        assert_equal,
    )


def csr_to_bsr(data: Data) -> Workload:
    tensor, matrix = counts(data)
    return Workload(
        lambda threads: tensor.to_layout("bsr:2x2", threads=threads), lambda: matrix.tobsr((2, 2)), same_arrays
    )


def bsr_to_csr(data: Data) -> Workload:
    def check(ours: spt.Tensor, theirs: Any) -> None:
        """SciPy keeps the padding, and is not timed for dropping it."""
        theirs.eliminate_zeros()
        same_arrays(ours, theirs)

    tensor = counts(data)[0].to_layout("bsr:2x2")
    return Workload(lambda threads: tensor.to_layout("csr", threads=threads), tensor.to_scipy().tocsr, check)


def entries(data: Data) -> Workload:
    tensor, matrix = counts(data)
    return Workload(
        lambda threads: tensor.entries(threads=threads),
        matrix.tocoo,
        lambda ours, theirs: assert_equal([*ours[0], ours[1]], [*theirs.coords, theirs.data]),
    )


def count_nonzero(data: Data, axis: int, source: Source = counts) -> Workload:
    tensor, matrix = source(data)
    return Workload(
        lambda threads: tensor.count_nonzero(axis, threads=threads),
        lambda: matrix.count_nonzero(axis),
        assert_array_equal,
    )


def dense_counts(data: Data) -> NDArray[Any]:
    """As many of the first rows as have a cell for each entry."""
    matrix = counts(data)[1]
    cells: NDArray[Any] = matrix[: max(data.entries // matrix.shape[1], 2)].toarray()
    return cells


def same_cells(tensor: spt.Tensor, array: NDArray[Any]) -> None:
    assert_array_equal(tensor.to_dense(), array, strict=True)


def dense_slice(data: Data) -> Workload:
    array = dense_counts(data)
    tensor, key = spt.as_tensor(array), (slice(1, None), middle_half(array.shape[1]))
    return Workload(lambda threads: tensor.select(*key, threads=threads), lambda: array[key].copy(), same_cells)


def dense_concatenate(data: Data, axis: int) -> Workload:
    arrays = [part.copy() for part in np.array_split(dense_counts(data), 2, axis)]
    tensors = list(map(spt.as_tensor, arrays))
    return Workload(
        lambda threads: spt.concatenate(tensors, axis, threads=threads),
        lambda: np.concatenate(arrays, axis),
        same_cells,
    )
