"""Selecting, joining and counting many short segments, at a size where threads share the ranges."""

import numpy as np
import pytest
import scipy.sparse

import sptstore as spt

ROWS, COLUMNS = 200_000, 40
RNG = np.random.default_rng(0)
ROW_PICKS = {
    "step": slice(1, None, 2),
    "reversed": slice(None, None, -1),
    "mask": RNG.random(ROWS) < 0.6,
    "repeats": RNG.integers(0, ROWS, ROWS),
    "a long run among short ones": np.r_[ROWS - 1 : 140_000 : -1, :140_000],
}
LAYOUTS = ["csr", "dcsr", "coo", "(i, j) -> (i : dense, j : loose_compressed)"]


@pytest.fixture(scope="module", params=[1, 12], ids=["short", "medium"])
def matrix(request):
    """Some rows are empty, alone and in long runs, and some are full."""
    rng = np.random.default_rng(request.param)
    is_stored = rng.random((ROWS, COLUMNS)) < request.param / COLUMNS
    is_stored[5000:9000], is_stored[::1000] = False, True
    return scipy.sparse.csr_array(is_stored * rng.integers(1, 99, is_stored.shape, np.int16))


def assert_holds(tensor, expected):
    coords, values = tensor.entries()
    expected = expected.sorted_indices().tocoo()
    assert tensor.shape == expected.shape
    np.testing.assert_array_equal(coords, expected.coords)
    np.testing.assert_array_equal(values, expected.data, strict=True)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("rows", ROW_PICKS)
def test_rows(matrix, layout, rows):
    tensor, expected = spt.as_tensor(matrix, layout=layout), matrix[ROW_PICKS[rows]]
    for threads in (1, 16):
        assert_holds(tensor.select(ROW_PICKS[rows], threads=threads), expected)
    assert_holds(tensor.select(ROW_PICKS[rows], slice(7, 30)), expected[:, 7:30])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("column", [0, 7, COLUMNS - 1])
def test_a_column(matrix, layout, column):
    tensor, expected = spt.as_tensor(matrix, layout=layout), matrix[:, [column]].toarray()[:, 0]
    np.testing.assert_array_equal(tensor[:, column].to_dense(), expected)
    np.testing.assert_array_equal(tensor[4000:99_999, column].to_dense(), expected[4000:99_999])


@pytest.mark.parametrize("index_width", [32, 64])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_joining_columns(matrix, layout, index_width):
    parts = [matrix, matrix[:, :0], matrix[::-1, 3:9], matrix[:, :1]]
    tensors = [spt.as_tensor(part, layout=layout) for part in parts]
    tensors[0] = tensors[0].to_layout(layout, index_width=index_width)
    for threads in (1, 16):
        assert_holds(spt.concatenate(tensors, 1, threads=threads), scipy.sparse.hstack(parts, format="csr"))


def test_rows_of_a_file(matrix, tmp_path):
    spt.save(path := tmp_path / "rows.spt", matrix, fsync=False)
    with spt.open(path) as lazy:
        for rows in ROW_PICKS.values():
            assert_holds(lazy[rows], matrix[rows])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("has_a_zero", [False, True])
def test_counts_of_rows(matrix, layout, has_a_zero):
    matrix = matrix.copy()
    matrix.data[150_000] *= not has_a_zero
    counts = spt.as_tensor(matrix, layout=layout).count_nonzero(axis=1, threads=2)
    np.testing.assert_array_equal(counts, np.count_nonzero(matrix.toarray(), axis=1))
