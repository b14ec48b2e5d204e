"""Each operation's direct path, against the general one and against NumPy and SciPy."""

import itertools
import math

import numpy as np
import pytest
from helpers import DTYPES, INTEGERS, NO_ZERO, assert_same_bits, assert_same_entries, columns, listed, random_tensor
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import fitting, layouts, models, points, shapes

import sptstore as spt
from sptstore._core.operations import joined_shape

many = settings(max_examples=max(300, settings().max_examples))
LAYOUTS = ["csr", "csc", "dcsr", "coo", "coo_aos", "bsr:2x2", "dense"]


def assert_same_arrays(actual, expected):
    assert (actual.shape, actual.layout) == (expected.shape, expected.layout)
    for array, wanted in zip(actual.disassemble()[0], expected.disassemble()[0], strict=True):
        np.testing.assert_array_equal(array, wanted, strict=True)
    assert_same_bits(actual.values, expected.values)


def filled(data, shape, layout, values=(1, 2, 3)):
    entries = fitting({point: data.draw(st.sampled_from(values)) for point in data.draw(points(shape))}, layout)
    cells = np.array(list(entries.values()), float)
    return spt.Tensor.from_coo(columns(list(entries), len(shape)), cells, shape, layout=layout)


def joined_by_entries(tensors, axis):
    """An empty last tensor in another layout rules the direct path out."""
    shape = [0 if dimension == axis else extent for dimension, extent in enumerate(tensors[0].shape)]
    layout = "dense" if tensors[0].layout.name != "dense" else "coo"
    return spt.concatenate([*tensors, spt.as_tensor(np.empty(shape, tensors[0].dtype), layout=layout)], axis)


@many
@given(shapes.filter(len), st.data())
def test_concatenating_tensors_of_one_layout(shape, data):
    layout, axis = data.draw(layouts(shape)), data.draw(st.integers(0, len(shape) - 1))
    extents = data.draw(st.lists(st.sampled_from([0, shape[axis], 2 * shape[axis]]), min_size=1, max_size=4))
    parts = [filled(data, (*shape[:axis], extent, *shape[axis + 1 :]), layout) for extent in extents]
    joined, general = spt.concatenate(parts, axis), joined_by_entries(parts, axis)
    np.testing.assert_array_equal(joined.to_dense(), np.concatenate([part.to_dense() for part in parts], axis))
    assert_same_entries(spt.Tensor.assemble(joined.shape, joined.layout, *joined.disassemble()), joined)
    assert joined.layout == general.layout
    if all(level.is_ordered for level in layout.levels):
        assert_same_arrays(joined, general)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_concatenating_on_threads(layout, axis):
    parts = [random_tensor(count, (900, 800), count, layout=layout) for count in (350_000, 0, 9, 450_000)]
    assert_same_arrays(spt.concatenate(parts, axis, threads=3), joined_by_entries(parts, axis))


@pytest.mark.parametrize("widths", [(1, 1), (3, 20, 0, 7), (40_000, 3)])
def test_concatenating_dense_columns(widths):
    rng, rows = np.random.default_rng(0), 1_200_000 // sum(widths)
    parts = [rng.random((rows, width)) for width in widths]
    joined = spt.concatenate(map(spt.as_tensor, parts), 1, threads=3)
    np.testing.assert_array_equal(joined.to_dense(), np.hstack(parts))


@pytest.mark.parametrize("axis", [1, 2])
@pytest.mark.parametrize("layout", ["coo", "coo_aos", "csf", "csf:2,0,1"])
@pytest.mark.parametrize("shape", [(300, 400, 50), (10**9, 400, 50)])
def test_concatenating_below_sparse_levels(layout, axis, shape):
    parts = [random_tensor(count, shape, count, layout=layout) for count in (350_000, 0, 9, 450_000)]
    assert_same_arrays(spt.concatenate(parts, axis, threads=3), joined_by_entries(parts, axis))


@pytest.mark.parametrize("layout", ["coo", "dcsr"])
@pytest.mark.parametrize(("width", "expected"), [(8, 32), (16, 16), (64, 64)])
def test_concatenating_below_sparse_levels_keeps_the_widths_that_fit(layout, width, expected):
    tensor = spt.as_tensor(np.eye(200), layout=spt.Layout(spt.Layout.parse(layout, 2).levels, crd_width=width))
    joined = spt.concatenate([tensor, tensor], 1)
    assert (joined.layout.name, joined.layout.crd_width) == (layout, expected)
    np.testing.assert_array_equal(joined.to_dense(), np.tile(np.eye(200), 2))


def test_concatenating_loose_levels_with_gaps():
    layout = spt.Layout(["dense", "loose_compressed"])
    tensor = spt.Tensor.assemble((2, 3), layout, [[3, 4, 0, 2, 0], [0, 2, 0, 1]], [1, 2, 9, 3])
    for axis in (0, 1):
        expected = np.concatenate([[[0, 3, 0], [1, 0, 2]]] * 2, axis)
        np.testing.assert_array_equal(spt.concatenate([tensor, tensor], axis).to_dense(), expected)


def test_a_concatenation_may_outgrow_32_bits():
    tensor = spt.Tensor.from_coo([[0], [2**31 - 2]], [5], layout="csr")
    assert listed(spt.concatenate([tensor] * 3, 1)) == [((0, n * (2**31 - 1) - 1), 5) for n in (1, 2, 3)]


def test_shapes_that_do_not_fit_are_refused_with_their_numbers():
    assert joined_shape([(2, 4), (3, 4), (0, 4)], -2, "file") == (5, 4)
    for other, message in [
        ((2, 5), "file 2 has the extent 5 in dimension 1, but file 0 has 4"),
        ((2,), "file 2 has rank 1, but file 0 has 2"),
        ((2**63 - 2, 4), "the joined extent of dimension 0 is above"),
    ]:
        with pytest.raises(spt.LayoutError, match=message):
            joined_shape([(2, 4), (3, 4), other], 0, "file")


def block_layouts(height, width):
    """Rows or columns of blocks, whose cells are in either order."""
    blocks = {dimension: size for dimension, size in enumerate((height, width)) if size > 1}
    levels = ["dense", "compressed"] + ["dense"] * len(blocks)
    for outer, inner in itertools.product([(0, 1), (1, 0)], itertools.permutations(blocks)):
        yield spt.Layout(levels[:2], outer), spt.Layout(levels, [*outer, *inner], blocks=blocks)


def check_blocks(tensor, height, width, **options):
    for plain, blocked in block_layouts(height, width):
        there = tensor.to_layout(plain, **options).to_layout(blocked, threads=3)
        assert_same_arrays(there, tensor.to_layout(blocked))
        back = there.to_layout(blocked, **options).to_layout(plain, threads=3)
        assert_same_arrays(back, there.to_layout("coo").to_layout(plain))


@given(st.sampled_from([(2, 2), (1, 3), (4, 1), (3, 4)]), st.sampled_from(DTYPES), st.sampled_from([32, 64]), st.data())
def test_csr_to_and_from_bsr(block, dtype, index_width, data):
    shape = tuple(size * data.draw(st.integers(0, 3)) for size in block)
    tensor = filled(data, shape, spt.Layout.parse("coo", 2), (0.0, -0.0, 1, 1)).astype(dtype)
    check_blocks(tensor, *block, index_width=index_width)


@pytest.mark.parametrize("shape", [(1500, 1500), (60, 3 * 10**5), (60, 3 * 2**30), (60, 3 * 2**40)])
def test_blocks_on_threads(shape):
    tensor = random_tensor(700_000, shape)
    blocked = tensor.to_layout("csr").to_layout("bsr:2x3", threads=3)
    assert_same_arrays(blocked, tensor.to_layout("bsr:2x3"))
    assert_same_arrays(blocked.to_layout("csr", threads=3), tensor.to_layout("csr"))


@pytest.mark.parametrize("shape", [(60, 90), (60, 3 * 10**5)])
def test_blocks_are_scipys(shape):
    tensor = random_tensor(1000, shape)
    check_blocks(tensor, 2, 3)
    theirs = tensor.to_scipy().tobsr((2, 3))
    theirs.sort_indices()
    assert_same_arrays(tensor.to_layout("csr").to_layout("bsr:2x3"), spt.as_tensor(theirs))


MACHINE_TYPES = [np.dtype(name) for name in ("bool", "float32", "float64", "complex64", "complex128")] + INTEGERS
EDGES = [0, 0.5, 0.1, 1e-50, 3.4028235e38, 1e39, math.inf, math.nan, 1 + 1j]
EDGES += [2**bits + step for bits in (0, 7, 8, 15, 16, 24, 31, 32, 51, 52, 53, 63, 64) for step in (-1, 0, 1)]


def cast_exactly(number, dtype):
    """A Python number as `dtype`, or None where `astype` must refuse."""
    if dtype.kind != "c" and number.imag:
        return None
    if dtype.kind in "biu":
        lowest, highest = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return dtype.type(int(number.real)) if lowest <= number.real <= highest and number.real % 1 == 0 else None
    with np.errstate(over="ignore"):
        cast = dtype.type(number if dtype.kind == "c" else number.real)
    if isinstance(number, int):
        return cast if cast.item() == number else None
    return cast if np.isinf(cast) == np.isinf(number) else None


@pytest.mark.parametrize("source", MACHINE_TYPES, ids=str)
def test_casts_and_comparisons_at_every_edge(source):
    edges = [cast_exactly(sign * edge, source) for edge in EDGES for sign in (1, -1.0, -1)]
    for edge in {edge.tobytes(): edge for edge in edges if edge is not None}.values():
        values = np.ones(300, source)
        values[277] = edge
        tensor = spt.as_tensor(values)
        for target in MACHINE_TYPES:
            expected = np.ones(300, target)
            if (cast := cast_exactly(edge.item(), target)) is None:
                with pytest.raises(spt.LayoutError):
                    tensor.astype(target)
            else:
                expected[277] = cast
                assert_same_bits(tensor.astype(target).values, expected)
            same = expected[277].item() == edge.item() or (cast != cast and edge != edge)
            assert tensor.equals(spt.as_tensor(expected)) == same


@many
@given(shapes, st.data())
def test_equals_within_one_layout(shape, data):
    layout, values = data.draw(layouts(shape)), data.draw(st.sampled_from([(1,), (1, 0), (0, -0.0, math.nan)]))
    a = filled(data, shape, layout, values)
    others = [filled(data, shape, layout, values), spt.as_tensor(a.to_dense(), layout=layout), a.astype("float32")]
    for b in others:
        assert a.equals(b) == b.equals(a) == np.array_equal(a.to_dense(), b.to_dense(), equal_nan=True)


def test_equals_sees_through_other_ways_to_store_the_same():
    for levels, first, second in [
        (["dense", "compressed(nonordered)"], [[0, 2, 2], [0, 1]], [[0, 2, 2], [1, 0]]),
        (["compressed", "compressed"], [[0, 1], [0], [0, 2], [0, 1]], [[0, 2], [0, 1], [0, 2, 2], [0, 1]]),
        (["dense", "loose_compressed"], [[0, 2, 2, 2, 2], [0, 1]], [[0, 2, 0, 0, 0], [0, 1]]),
    ]:
        a, b = (spt.Tensor.assemble((2, 2), spt.Layout(levels), arrays, [7, 7]) for arrays in (first, second))
        assert a.equals(b)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_equals_finds_one_change_in_many_entries(layout):
    dense = random_tensor(300_000, (600, 700)).to_dense()
    tensor = spt.as_tensor(dense, layout="csr")
    (row, column), empty = np.argwhere(dense)[-70_000], tuple(np.argwhere(dense == 0)[-9])
    changed, moved = dense.copy(), dense.copy()
    changed[row, column] = np.nextafter(dense[row, column], 9)
    moved[empty], moved[row, column] = dense[row, column], 0
    for other, expected in [(dense, True), (changed, False), (moved, False)]:
        other = spt.as_tensor(other, layout=layout)
        assert tensor.equals(other, threads=3) == other.equals(tensor.to_layout(layout), threads=3) == expected


@pytest.mark.parametrize("shape", [(7, 10**6), (10**6, 7), (300, 40, 50)])
def test_entries_on_threads(shape):
    tensor = random_tensor(800_000, shape)
    expected = [tensor.coordinates(level) for level in range(len(shape))]
    region = ["compressed(nonunique)", "singleton"] if len(shape) == 3 else ["compressed"]
    for layout in ("coo", "coo_aos", "csf", spt.Layout(["dense", *region])):
        stored = tensor.to_layout(layout)
        np.testing.assert_array_equal(stored.entries(threads=3)[0], expected)
        assert_same_arrays(stored.to_layout("coo", threads=3), tensor)


def axes_of(ndim):
    axis = st.integers(-ndim, ndim - 1) if ndim else st.nothing()
    return st.none() | axis | st.lists(axis, unique_by=lambda item: item % ndim, max_size=ndim).map(tuple)


@many
@given(models(), st.data())
def test_count_nonzero_is_numpys(model, data):
    axis = data.draw(axes_of(model.tensor.ndim))
    expected = np.count_nonzero(model.dense() != 0, axis)
    counted = model.tensor.count_nonzero(axis)
    np.testing.assert_array_equal(counted, expected, strict=True)
    assert type(counted) is (int if axis is None else type(expected))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_count_nonzero_on_threads(layout):
    rng, shape = np.random.default_rng(0), (4, 150_000)
    values = rng.integers(-1, 3, shape) * 1.0
    values[rng.random(shape) < 0.1] = -0.0
    cells = np.nonzero(rng.random(shape) < 0.9)
    tensor = spt.Tensor.from_coo(cells, values[cells], shape, layout=layout)
    for axis in (None, 0, 1):
        np.testing.assert_array_equal(tensor.count_nonzero(axis, threads=3), np.count_nonzero(tensor.to_dense(), axis))


@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0)])
def test_count_nonzero_of_dense_rows(dtype, order):
    cells = (np.random.default_rng(0).integers(-1, 2, (7, 301, 203)) * -1.0).astype(dtype)
    tensor = spt.as_tensor(cells, layout=spt.Layout(["dense"] * 3, order))
    for axis in (0, 1, 2, (0, 1), (0, 2), (1, 2)):
        np.testing.assert_array_equal(tensor.count_nonzero(axis, threads=3), np.count_nonzero(cells != 0, axis))


@pytest.mark.parametrize("dtype", ["i1", "f4", "c16"])
@pytest.mark.parametrize(
    "shape", [(1, 1), (0, 5), (700, 901), (3, 200_001), (70, 1, 130), (67, 5, 2, 600), (2, 3, 40_000)], ids=str
)
def test_dense_levels_in_every_order(dtype, shape):
    cells = np.random.default_rng(0).integers(-99, 99, shape).astype(dtype)
    tensor = spt.as_tensor(cells)
    for order in itertools.permutations(range(len(shape))):
        tensor = tensor.to_layout(spt.Layout(["dense"] * len(shape), order), threads=3)
        np.testing.assert_array_equal(tensor.values, cells.transpose(order).ravel(), strict=True)


def test_count_nonzero_sums_duplicates_and_knows_a_type_without_zero():
    tensor = spt.Tensor.from_coo([[0, 1, 0, 1], [1, 1, 1, 1]], [2, 1, -2, 1], layout="coo_unordered")
    assert tensor.count_nonzero(1).tolist() == [0, 1]
    tiny = spt.Tensor.from_coo([[0, 1], [1, 1]], np.zeros(2, "uint8").view(NO_ZERO), layout="csr")
    assert (tiny.count_nonzero(), tiny.count_nonzero(0).tolist(), tiny.count_nonzero(1).tolist()) == (2, [0, 2], [1, 1])
    assert spt.as_tensor(np.zeros((2, 9), "uint8").view(NO_ZERO)).count_nonzero(0).tolist() == [2] * 9


def test_count_nonzero_refuses_bad_axes_and_too_many_counts():
    tensor = spt.Tensor.from_coo([[0], [0]], [1], (2**62, 3))
    assert tensor.count_nonzero(0).tolist() == [1, 0, 0]
    for axis, error, message in [
        (2, spt.LayoutError, "axis 2 is out of range for rank 2"),
        ((1, -1), spt.LayoutError, "twice"),
        (1, spt.LimitError, "the counts"),
    ]:
        with pytest.raises(error, match=message):
            tensor.count_nonzero(axis)


def test_every_call_that_does_work_checks_its_threads():
    tensor = spt.as_tensor(np.eye(2), layout="csr")
    calls = {
        spt.Tensor.from_dense: [np.eye(2)],
        spt.Tensor.assemble: [(2, 2), "csr", *tensor.disassemble()],
        spt.as_tensor: [tensor],
        spt.concatenate: [[tensor]],
        spt.Builder((2,), "int8").finish: [],
        tensor.to_literal().to_tensor: [],
        tensor.equals: [tensor],
        tensor.astype: ["int8"],
        tensor.to_layout: ["coo"],
    }
    for name in ("entries", "count_nonzero", "select", "to_dense", "to_scipy", "to_pydata", "to_literal"):
        calls[getattr(tensor, name)] = []
    for call, arguments in calls.items():
        with pytest.raises(ValueError, match="`threads` must be at least 1"):
            call(*arguments, threads=0)


@pytest.mark.parametrize("shape", [None, (9, 9)])
@pytest.mark.parametrize("count", [1, 3, 100])
@pytest.mark.parametrize("kind", [np.array, list])
def test_coordinates_given_entry_by_entry_get_a_hint(kind, count, shape):
    coords = kind([(1, 2)] * count)
    with pytest.raises(spt.LayoutError, match=rf"has \({count}, 2\) for {count} values.*np.transpose"):
        spt.Tensor.from_coo(coords, np.ones(count), shape)
    with pytest.raises(spt.LayoutError, match="transpose"):
        spt.Builder((9, 9), float).extend(coords, np.ones(count))
    assert spt.Tensor.from_coo(np.transpose(coords), np.ones(count), shape)[1, 2] == count
