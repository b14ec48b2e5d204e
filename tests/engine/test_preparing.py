"""reshape, compact, filter, with_values and paired lists, against NumPy and Python's own integers."""

import math

import numpy as np
import pytest
import scipy.sparse
from helpers import NO_ZERO, columns, listed, nonzero, random_tensor
from hypothesis import given
from hypothesis import strategies as st
from indices import integers, slices
from numpy.testing import assert_array_equal
from strategies import layouts, models, points, shapes

import sptstore as spt
from sptstore import Tensor

TERA = 10**12
LOOSE = "(i, j) -> (i : dense, j : loose_compressed)"


def checked(tensor):
    """The tensor's cells, once its arrays have passed the validator."""
    again = Tensor.assemble(tensor.shape, tensor.layout, *tensor.disassemble())
    assert (again.nnz, again.nbytes) == (tensor.nnz, tensor.nbytes)
    return tensor.to_dense()


@st.composite
def with_duplicates(draw):
    shape = draw(shapes)
    cells = draw(points(shape))
    cells += cells[: draw(st.integers(0, 3))]
    layout = draw(layouts(shape, structured=False))
    return Tensor.from_coo(columns(cells, len(shape)), np.arange(len(cells)) - 2, shape, layout=layout)


tensors = models().map(lambda model: model.tensor) | with_duplicates()


@st.composite
def regrouped(draw, factors):
    """A shape whose extents are products of the factors."""
    shape = [1] * draw(st.integers(1, 4))
    for factor in factors:
        place = draw(st.integers(0, len(shape) - 1))
        if shape[place] * factor < 2**63:
            shape[place] *= factor
        else:
            shape.append(factor)
    return tuple(shape)


@st.composite
def vast_tensors(draw):
    """Extents of 10^12 and more, in any layout whose dense levels are short."""
    shape = draw(st.lists(st.sampled_from([1, 4, 6, 2**31, TERA, TERA, 2**63 - 1]), min_size=1, max_size=4))
    drawn = draw(layouts(shape, structured=False))
    levels = [
        spt.LevelType.COMPRESSED if level.is_dense and shape[dimension] > 6 else level
        for level, dimension in zip(drawn.levels, drawn.order, strict=True)
    ]
    axes = [st.integers(0, extent - 1) | st.sampled_from([0, extent // 2, extent - 1]) for extent in shape]
    cells = draw(st.lists(st.tuples(*axes), max_size=10, unique=True))
    layout = spt.Layout(levels, drawn.order, blocks=drawn.blocks)
    return Tensor.from_coo(columns(cells, len(shape)), np.arange(1, len(cells) + 1), shape, layout=layout)


def factors_of(shape):
    known = {4: [2, 2], 6: [2, 3], 2**31: [2**30, 2], TERA: [10**7, 2**5, 5**5], 2**63 - 1: [49, (2**63 - 1) // 49]}
    return [factor for extent in shape for factor in known.get(extent, [extent])]


def moved(point, shape, new_shape):
    cell, result = 0, []
    for coordinate, extent in zip(point, shape, strict=True):
        cell = cell * extent + coordinate
    for extent in reversed(new_shape):
        cell, coordinate = divmod(cell, extent)
        result.append(coordinate)
    return tuple(reversed(result))


def unpadded(tensor):
    last = tensor.layout.levels[-1] if tensor.ndim else spt.LevelType.DENSE
    return [point for point, value in listed(tensor) if value != 0 or not (last.is_dense or last.is_structured)]


@given(tensors, st.data())
def test_reshape_is_numpys(tensor, data):
    shape = list(data.draw(regrouped(factors_of(tensor.shape))))
    if tensor.num_elements and data.draw(st.booleans()):
        shape[data.draw(st.integers(0, len(shape) - 1))] = -1
    layout = data.draw(st.sampled_from([None, None, "csf", "dense"]))
    assert_array_equal(checked(tensor.reshape(shape, layout=layout)), tensor.to_dense().reshape(shape), strict=True)


@given(vast_tensors(), st.data())
def test_reshape_is_exact_for_any_number_of_cells(tensor, data):
    shape = data.draw(regrouped(factors_of(tensor.shape)))
    result = tensor.reshape((-1, *shape[1:]))
    expected = {moved(point, tensor.shape, shape): value for point, value in nonzero(listed(tensor)).items()}
    assert (result.shape, nonzero(listed(result))) == (shape, expected)


def test_reshape_of_the_largest_shape():
    shape = (2**63 - 1, 2**63 - 2) * 32
    point = tuple(extent - 1 - place for place, extent in enumerate(shape))
    tensor = Tensor.from_coo(columns([point], 64), [7], shape)
    assert listed(tensor.reshape(shape[::-1])) == [(moved(point, shape, shape[::-1]), 7)]
    with pytest.raises(spt.LayoutError, match=rf"about {str(math.prod(shape))[0]}\.\d+e1213 cells, but `shape` has 5"):
        tensor.reshape(5)


@pytest.mark.parametrize("name", ["dense", "coo", "coo_aos", "coo_unordered", "csf", "csr", "bsr:2x2"])
def test_reshape_keeps_a_layout_that_suits_every_rank(name):
    tensor = spt.as_tensor(np.eye(4), layout=name)
    assert tensor.reshape((2, 2, 4)).layout.name == ("coo" if name in ("csr", "bsr:2x2") else name)
    assert tensor[:1, :1].reshape(()).reshape((1, 1, 1)).to_dense().tolist() == [[[1]]]


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((TERA, 7), f"has {TERA**2} cells, but `shape` has {7 * TERA}$"),
        ((7, -1), f"{TERA**2} cells cannot be divided by the 7 "),
        ((0, -1), "cannot be divided by the 0 "),
        (-1, f"stands for {TERA**2}"),
        ((-1, -1), "one -1"),
        ((-2, 5), "has -2"),
    ],
)
def test_reshape_says_both_numbers(shape, message):
    with pytest.raises(spt.LayoutError, match=message):
        Tensor.from_coo([[5], [6]], [1], (TERA, TERA)).reshape(shape)


@given(tensors, st.data())
def test_compact_drops_the_empty_slices(tensor, data):
    axes = data.draw(st.none() | st.lists(st.sampled_from(range(tensor.ndim)), unique=True)) if tensor.ndim else None
    result, kept = tensor.compact(axes)
    used = columns(unpadded(tensor), tensor.ndim)
    for dimension, extent in enumerate(tensor.shape):
        expected = np.unique(used[dimension]) if axes is None or dimension in axes else np.arange(extent)
        assert_array_equal(kept[dimension], expected, strict=True)
    assert_array_equal(checked(result), tensor.to_dense()[np.ix_(*kept)], strict=True)
    assert result.layout == tensor.layout or max(tensor.layout.blocks or [1]) > 1


@given(vast_tensors(), st.data())
def test_the_rest_take_vast_extents(tensor, data):
    entries = nonzero(listed(tensor))
    result, kept = tensor.compact(data.draw(st.sampled_from([None, 0, -1])))
    old = {tuple(map(lambda indices, new: indices[new], kept, point)): value for point, value in listed(result)}
    assert (nonzero(old), result.shape) == (entries, tuple(map(len, kept)))
    assert tensor.compact()[0].shape == tuple(len(set(row)) for row in columns(list(entries), tensor.ndim))
    odd = {point: value for point, value in entries.items() if value % 2}
    assert nonzero(listed(tensor.filter(tensor.values % 2 == 1))) == odd
    assert nonzero(listed(tensor.with_values(tensor.values % 2 * tensor.values))) == odd
    if tensor.ndim > 1:
        cells = [*entries, (0,) * tensor.ndim, *((0, *point[1:]) for point in entries)]
        assert tensor[tuple(columns(cells, tensor.ndim))].tolist() == [entries.get(cell, 0) for cell in cells]


def summed(tensor, values):
    cells = np.zeros(tensor.shape, values.dtype)
    for (point, _), value in zip(listed(tensor), values, strict=True):
        cells[point] += value
    return cells


@given(tensors, st.data())
def test_filter_and_with_values_go_by_the_order_of_entries(tensor, data):
    mask = np.random.default_rng(data.draw(st.integers(0, 99))).random(tensor.nnz) < data.draw(st.floats(0, 1))
    part, numbers = tensor.filter(mask), np.arange(tensor.nnz, dtype="float32")
    assert_array_equal(checked(part), summed(tensor, np.where(mask, tensor.values, np.zeros((), tensor.dtype))))
    other = tensor.with_values(numbers)
    assert_array_equal(checked(other), summed(tensor, numbers), strict=True)
    assert part.layout == other.layout == tensor.layout
    for ours, theirs in zip(other.disassemble()[0], tensor.disassemble()[0], strict=True):
        assert ours.size == 0 or np.shares_memory(ours, theirs)


def test_gaps_are_no_entries():
    tensor = Tensor.assemble((3, 4), LOOSE, [[3, 5, 0, 0, 0, 1], [2, -7, 99, 0, 3]], [1.0, np.nan, 0.5, 4.0, 5.0])
    assert listed(tensor.filter([True, False, True])) == [((0, 0), 4), ((2, 2), 1)]
    assert listed(tensor.with_values([7, 8, 9])) == [((0, 0), 7), ((0, 3), 8), ((2, 2), 9)]
    assert checked(tensor.compact()[0]).tolist() == [[4, 0, 5], [0, 1, 0]]
    assert (tensor[[0, 2, 1], [3, 2, 2]].tolist(), listed(tensor.reshape(-1))[-1]) == ([5, 1, 0], ((10,), 1))


def test_values_are_shared_only_on_request():
    tensor, values = spt.as_tensor(np.eye(2), layout="csr"), np.array([3, 4])
    assert not np.shares_memory(tensor.with_values(values).values, values)
    assert np.shares_memory(tensor.with_values(values, copy=False).values, values)
    assert tensor.with_values(values[::-1], copy=False).values.tolist() == [4, 3]


@pytest.mark.parametrize(
    ("call", "argument", "message"),
    [
        ("filter", [True] * 4, "has 3 entries, but the length of the mask is 4"),
        ("filter", [0, 1, 2], "booleans, not int64"),
        ("filter", np.eye(3) > 0, "one-dimensional"),
        ("with_values", [1, 2], "has 3 entries, but the length of the values is 2"),
        ("compact", [0, -2], "`axes` names a dimension twice"),
        ("compact", 2, "out of range"),
    ],
)
def test_bad_arguments(call, argument, message):
    with pytest.raises(spt.LayoutError, match=message):
        getattr(Tensor.from_dense(np.eye(3)), call)(argument)


@st.composite
def paired_keys(draw, shape):
    count, paired = draw(st.integers(0, 6)), draw(st.permutations(range(len(shape))))[:2]
    key = []
    for dimension, extent in enumerate(shape):
        length = draw(st.sampled_from([count, count, 1]))
        lists = st.lists(integers(extent), min_size=length, max_size=length)
        key.append(draw(lists if dimension in paired else lists | integers(extent) | slices(extent)))
    return tuple(key)


@given(tensors.filter(lambda tensor: tensor.ndim > 1 and tensor.num_elements), st.data())
def test_lists_pair_up_as_in_numpy(tensor, data):
    key = data.draw(paired_keys(tensor.shape))
    assert_array_equal(tensor[key], tensor.to_dense()[key], strict=True)


@pytest.mark.parametrize("name", ["cells.spt", "cells.h5"])
def test_lists_pair_up_in_a_lazy_tensor(tmp_path, name):
    cells = np.arange(60).reshape(3, 4, 5) % 7
    spt.save(tmp_path / name, spt.as_tensor(cells, layout="csf"))
    with spt.open(tmp_path / name) as lazy:
        for key in np.s_[[2, 0, 2], [3, 3, 1], [4, 0, 0]], np.s_[[2, 0], 1:, [4, 1]], np.s_[1, cells[0, :, 0] > 1, [2]]:
            assert_array_equal(lazy[key], cells[key], strict=True)


def test_only_a_cell_that_is_asked_for_can_fail():
    tensor = Tensor.from_coo([[1, 0, 1], [1, 0, 1]], np.array([100, 5, 100], "int8"), layout="coo_unordered")
    assert tensor[[0, 1], [0, 0]].tolist() == [5, 0]
    with pytest.raises(spt.LayoutError, match=r"duplicates at \(1, 1\) overflows int8"):
        tensor[[0, 1], [0, 1]]
    scales = Tensor.from_coo([[0, 1], [0, 1]], np.array([1, 2], NO_ZERO))
    assert scales[[1, 0], [1, 0]].tolist() == [2, 1]
    with pytest.raises(spt.LayoutError, match=r"no entry at \(1, 0\), and float8_e8m0fnu has no zero"):
        scales[[0, 1], [0, 0]]


@pytest.mark.parametrize(
    ("layout", "shape"), [("csr", (900_000, 70_000)), ("csr", (3, 10**7)), ("coo", (TERA, 1000)), ("csf", (5000, TERA))]
)
def test_many_entries_on_several_threads(layout, shape):
    tensor = random_tensor(600_000, shape, layout=layout)
    (rows, cols), values = tensor.entries()
    mask = values > 0.3
    part = tensor.filter(mask, threads=3).entries()
    assert_array_equal(np.vstack(part), np.vstack([rows[mask], cols[mask], values[mask]]))
    small, kept = tensor.compact(threads=3)
    for old, new, indices in zip((rows, cols), small.entries()[0], kept, strict=True):
        assert_array_equal(indices[new], old)
        assert (np.diff(indices) > 0).all() and np.bincount(new, minlength=len(indices)).all()
    assert_array_equal(
        tensor.reshape((-1, 125), threads=3).entries()[0], np.divmod(rows * shape[1] + cols, 125), strict=True
    )
    asked = np.random.default_rng(0).integers(0, tensor.nnz, 30_000)
    assert_array_equal(tensor.filter(mask)[rows[asked], cols[asked]], np.where(mask, values, 0)[asked])


def test_from_dense_drops_the_zeros_of_a_sparse_array():
    matrix = scipy.sparse.coo_array(([1, 0, 2, -2], ([0, 0, 1, 1], [0, 1, 1, 1])))
    for source in matrix, spt.as_tensor(matrix), spt.as_tensor(matrix).to_pydata():
        assert listed(Tensor.from_dense(source)) == [((0, 0), 1)]
    assert Tensor.from_dense(matrix, layout="csr", duplicates="last").to_dense().tolist() == [[1, 0], [0, -2]]


@pytest.mark.parametrize("count", [300, 400_000])
def test_a_cell_that_is_asked_for_often_is_summed_once(count):
    """Summing it for each pair would take minutes."""
    rng = np.random.default_rng(0)
    coords, values = rng.integers(0, 2, (2, count)), rng.random(count, np.float32)
    tensor = Tensor.from_coo(coords, values, (3, 3), layout="coo_unordered")
    assert_array_equal(tensor[coords[0], coords[1]], tensor.to_dense()[coords[0], coords[1]])


def test_frequent_cells_are_found_beside_a_sum_that_overflows():
    coords = np.repeat([[0, 1], [0, 1]], 100, axis=1)
    tensor = Tensor.from_coo(coords, np.int8([1] * 100 + [2] * 100), layout="coo_unordered")
    assert tensor[[0] * 500, [0] * 500].tolist() == [100] * 500
    with pytest.raises(spt.LayoutError, match=r"\(1, 1\)"):
        tensor[[0] * 500 + [1], [0] * 500 + [1]]
