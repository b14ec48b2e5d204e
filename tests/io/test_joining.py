"""Joining files against joining the loaded tensors, and against NumPy."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from helpers import random_tensor
from hypothesis import given, settings
from hypothesis import strategies as st
from indices import selected, selections
from spilling import assert_same_storage, tiny_pieces
from spt_forger import label_column, section
from strategies import layouts

import sptstore as spt

pytestmark = pytest.mark.filterwarnings("error")


@settings(max_examples=max(60, settings().max_examples))
@given(st.lists(st.sampled_from([0, 2, 3, 4]), min_size=1, max_size=3), st.sampled_from([0, 1, 3]), st.data())
def test_files_of_any_formats_join_as_arrays_do(tmp_path_factory, shape, batch, data):
    folder, axis = tmp_path_factory.mktemp("parts"), data.draw(st.integers(-len(shape), len(shape) - 1))
    rng, paths, arrays = np.random.default_rng(data.draw(st.integers(0, 9))), [], []
    for number in range(data.draw(st.integers(1, 3))):
        shape[axis] = data.draw(st.sampled_from([0, 1, 2, 4]))
        dtype = data.draw(st.sampled_from(["float64", "float32", "int16"]))
        suffix = data.draw(st.sampled_from(["h5", "spt", "tns", "tns.gz", *["mtx"] * (len(shape) < 3)]))
        arrays.append((rng.integers(1, 9, shape) * (rng.random(shape) < 0.5)).astype(dtype))
        paths.append(folder / f"{number}.{suffix}")
        spt.save(paths[-1], spt.Tensor.from_dense(arrays[-1], layout=data.draw(layouts(shape, False))), fsync=False)
    whole = np.concatenate(arrays, axis)
    items = data.draw(st.none() | selections(whole.shape))
    options = {"select": items, "layout": data.draw(st.sampled_from([None, None, "csf", "dense"])), "fsync": False}
    spt.convert(paths, folder / "held.h5", concat_axis=axis, **options)
    with tiny_pieces(batch):
        spt.convert(paths, folder / "spilled.h5", concat_axis=axis, **options)
    joined = spt.load(folder / "held.h5")
    np.testing.assert_array_equal(joined.to_dense(), selected(whole, items or ()), strict=True)
    assert_same_storage(spt.load(folder / "spilled.h5"), joined)


@pytest.mark.parametrize(
    ("shape", "message"),
    [((5, 7), r"b\.h5: .*(7 .*dimension 1.* 6|dimension 1.* 7.* 6)"), ((5,), r"b\.h5: .*rank 1.* 2")],
)
def test_a_file_that_does_not_fit_is_named_with_the_numbers(tmp_path, shape, message):
    spt.save(tmp_path / "a.mtx", random_tensor(9, (4, 6)))
    spt.save(tmp_path / "b.h5", random_tensor(9, shape))
    with pytest.raises(spt.LayoutError, match=message):
        spt.convert([tmp_path / "a.mtx", tmp_path / "b.h5"], tmp_path / "c.h5", concat_axis=0)
    assert not (tmp_path / "c.h5").exists()


def test_a_list_without_cells_needs_an_axis(tmp_path):
    spt.save(tmp_path / "a.mtx", [[1]])
    with pytest.raises(ValueError, match="`concat_axis`"):
        spt.convert([tmp_path / "a.mtx"], tmp_path / "c.h5")


@pytest.mark.parametrize("name", ["a.mtx", "a.h5", "a.spt"])
@pytest.mark.parametrize("batch", [0, 2])
def test_a_part_may_be_the_target_or_a_stream(tmp_path, name, batch):
    tensor = random_tensor(9, (4, 6), layout="csr")
    spt.save(path := tmp_path / name, tensor)
    with tiny_pieces(batch):
        spt.convert([path, io.BytesIO(path.read_bytes()), path], path, concat_axis=1)
    assert spt.load(path).equals(spt.concatenate([tensor] * 3, 1))


def test_a_stream_keeps_its_labels_after_an_earlier_file_was_read_twice(tmp_path):
    """The duplicates fail the attempt to take the first file as sorted."""
    scipy.sparse.save_npz(first := io.BytesIO(), scipy.sparse.coo_array(([1.0, 1.0], ([1, 1], [0, 0])), (2, 2)))
    spt.save(second := io.BytesIO(), np.eye(2), format="spt", labels=(None, ["a", "b"]))
    streams = [io.BytesIO(gzip.compress(file.getvalue())) for file in (first, second)]
    spt.convert(streams, tmp_path / "both.spt", concat_axis=0)
    assert spt.read_labels(tmp_path / "both.spt")[1]["name"].tolist() == ["a", "b"]


def test_a_stream_s_invalid_labels_are_refused_as_a_file_s_are(tmp_path):
    spt.save(sound := tmp_path / "a.spt", np.eye(2), labels=(None, ["a", "b"]))
    good, bad = (section(b"LABL", label_column(1, b"name", [name, b"b"])) for name in (b"a", b"\xff"))
    invalid = io.BytesIO(gzip.compress(sound.read_bytes().replace(good, bad)))
    with pytest.raises(spt.FormatError, match="not UTF-8"):
        spt.convert([sound, invalid], tmp_path / "both.spt", concat_axis=0)


@pytest.mark.parametrize("batch", [0, 1])
@pytest.mark.parametrize("options", [{"duplicates": "error"}, {"duplicates": "sum", "dtype": "int8"}])
def test_duplicates_of_a_join_are_not_blamed_on_another_file(tmp_path, batch, options):
    (first := tmp_path / "a.tns").write_text("1 1 100\n1 1 100\n2 2 1\n")
    (second := tmp_path / "b.tns").write_text("2 2 1\n")
    with tiny_pieces(batch), pytest.raises(spt.LayoutError, match=r"^[^/]* at \(0, 0\)"):
        spt.convert([first, second], tmp_path / "both.spt", concat_axis=0, **options)


@pytest.mark.parametrize("batch", [0, 5])
@pytest.mark.parametrize("layout", ["csr", "csc", "dcsc", "coo:1,0"])
@pytest.mark.parametrize("items", [np.s_[1:, 1:], np.s_[:, ::2], np.s_[::2, :]])
def test_a_selection_from_joined_triangles_has_each_entry_in_its_place(tmp_path, batch, layout, items):
    """A triangle has no pieces of its own, so the join makes them from its entries."""
    matrix = np.add.outer(np.arange(6), np.arange(6))
    tensor = spt.as_tensor(matrix, layout=layout)
    spt.save(path := tmp_path / "lower.spt", tensor, symmetry="symmetric")
    axis = tensor.layout.order[0]
    with tiny_pieces(batch):
        spt.convert([path, path], target := tmp_path / "both.spt", concat_axis=axis, select=items)
    np.testing.assert_array_equal(spt.load(target).to_dense(), np.concatenate([matrix, matrix], axis)[items])


def test_blocks_that_do_not_divide_the_whole_give_way_to_coo(tmp_path):
    parts = [spt.as_tensor(np.ones((2, 2)), layout="bsr:2x2"), spt.as_tensor(np.full((1, 2), 5.0), layout="csr")]
    paths = [tmp_path / "blocks.spt", tmp_path / "row.spt"]
    for path, part in zip(paths, parts, strict=True):
        spt.save(path, part)
    spt.convert(paths, tmp_path / "whole.spt", concat_axis=0)
    for whole in (spt.load(tmp_path / "whole.spt"), spt.concatenate(parts)):
        assert whole.layout.levels == spt.Layout.parse("coo", 2).levels
        assert whole.to_dense().tolist() == [[1, 1], [1, 1], [5, 5]]


@pytest.mark.parametrize("batch", [0, 3])
def test_a_layout_that_is_replaced_need_not_hold_the_whole(tmp_path, batch):
    spt.save(part := tmp_path / "a.spt", spt.as_tensor(np.eye(8), layout=spt.Layout(["compressed", "singleton"])))
    with tiny_pieces(batch):
        spt.convert([part, part], tmp_path / "out.spt", concat_axis=1, layout="csr")
    assert np.array_equal(spt.load(tmp_path / "out.spt").to_dense(), np.tile(np.eye(8), 2))


def test_blocks_without_padding_are_aligned_by_label(tmp_path):
    layout = spt.Layout(["dense", "dense", "compressed"], (0, 1, 1), blocks={1: 2})
    for name in ("ab", "bc"):
        spt.save(tmp_path / f"{name}.spt", spt.as_tensor([[1, 2]], layout=layout), labels=[None, list(name)])
    spt.convert([tmp_path / "ab.spt", tmp_path / "bc.spt"], tmp_path / "out.spt", concat_axis=0, join="outer")
    assert spt.load(tmp_path / "out.spt").to_dense().tolist() == [[1, 2, 0], [0, 1, 2]]


TWO_OF_FOUR = "(i, j) -> (i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4])"
ONE_IN_A_ROW = "(i, j) -> (i : compressed, j : singleton)"


def assert_joins_as_in_memory(folder, tensors, axis, batch, layout=None):
    tensors = [tensor.to_layout(tensor.layout, index_width=32) for tensor in tensors]  # as a join chooses them
    paths = [folder / f"{number}.spt" for number in range(len(tensors))]
    for path, tensor in zip(paths, tensors, strict=True):
        spt.save(path, tensor, fsync=False)
    with tiny_pieces(batch):
        spt.convert(paths, folder / "joined.spt", concat_axis=axis, layout=layout, fsync=False)
    expected = spt.concatenate(tensors, axis)
    assert_same_storage(joined := spt.load(folder / "joined.spt"), expected.to_layout(layout) if layout else expected)
    return joined


@pytest.mark.parametrize("batch", [0, 2])
@pytest.mark.parametrize(
    ("first", "second", "row", "axis", "fits"),
    [
        (TWO_OF_FOUR, "csr", [1, 2, 3, 4], 0, False),
        (TWO_OF_FOUR, "csr", [0, 2, 0, 4], 0, True),
        (TWO_OF_FOUR, "dense", [1, 2, 3, 0], 1, False),
        (ONE_IN_A_ROW, "csr", [1, 2, 0, 0], 0, False),
        (ONE_IN_A_ROW, "csr", [0, 2, 0, 0], 0, True),
        (ONE_IN_A_ROW, ONE_IN_A_ROW, [0, 2, 0, 0], 1, False),
    ],
)
def test_a_whole_that_does_not_fit_the_first_layout_is_coo(tmp_path, first, second, row, axis, fits, batch):
    arrays = np.array([[0.0, 0, 5, 0]]), np.array([row], float)
    tensors = [spt.as_tensor(array, layout=layout) for array, layout in zip(arrays, (first, second), strict=True)]
    joined = assert_joins_as_in_memory(tmp_path, tensors, axis, batch)
    assert joined.layout.levels == spt.Layout.parse(first if fits else "coo", 2).levels
    np.testing.assert_array_equal(joined.to_dense(), np.concatenate(arrays, axis))


def test_one_child_in_each_tensor_may_be_several_in_the_whole(tmp_path):
    layout = "(i, j, k) -> (i : compressed, j : singleton, k : compressed)"
    arrays = np.array([[[1.0], [0]]]), np.array([[[0.0], [2]]])
    joined = assert_joins_as_in_memory(tmp_path, [spt.as_tensor(array, layout=layout) for array in arrays], 2, 0)
    np.testing.assert_array_equal(joined.to_dense(), np.concatenate(arrays, 2))


def test_trying_the_first_layout_merges_nothing_twice(tmp_path):
    spt.save(tmp_path / "a.spt", spt.as_tensor([[0.0, 0, 5, 0]], layout=TWO_OF_FOUR))
    (tmp_path / "b.tns").write_text("1 4 1.0\n1 4 2.0\n")
    reports = []
    spt.convert([tmp_path / "a.spt", tmp_path / "b.tns"], tmp_path / "c.spt", concat_axis=0, report=reports.append)
    assert (reports[0].merged, spt.load(tmp_path / "c.spt").to_dense()[1, 3]) == (1, 3)


@pytest.mark.parametrize("batch", [0, 3])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("layout", [None, "dense", "csr"])
@pytest.mark.parametrize(
    "stored",
    [
        ("dense", "dense"),
        ("dense", "bsr:2x2"),
        ("bsr:2x2", "bsr:2x2"),
        (TWO_OF_FOUR, TWO_OF_FOUR),
        ("(i, j) -> (i : compressed, j : dense)",) * 2,
    ],
)
def test_a_join_keeps_the_padding_that_concatenate_keeps(tmp_path, stored, layout, axis, batch):
    entries = [[0, 0, 1, 2], [0, 1, 1, 2]], [1, -0.0, 2, -0.0]
    tensors = [spt.Tensor.from_coo(*entries, (4, 4), layout=own) for own in stored]
    joined = assert_joins_as_in_memory(tmp_path, tensors, axis, batch, layout)
    if stored[0] == "dense" and layout != "csr":
        assert np.signbit(joined.to_dense()).sum() == 4


def signed_zeros(layout):
    return spt.Tensor.from_coo([[0, 0, 1, 1], [0, 1, 2, 3]], [1, -0.0, -0.0, 2], (2, 4), layout=layout)


@pytest.mark.parametrize("batch", [0, 3])
@pytest.mark.parametrize("asked", [None, "dense", "csr"])
@pytest.mark.parametrize(
    ("layout", "join", "genes", "fits"),
    [
        ("dense", "inner", "cdef", True),
        ("dense", "outer", "cdef", True),
        ("csc", "outer", "cdef", True),
        ("bsr:2x2", "inner", "cdef", True),
        ("bsr:2x2", "outer", "cdef", True),
        ("bsr:2x2", "outer", "bcde", False),
        (TWO_OF_FOUR, "outer", "efgh", True),
        (TWO_OF_FOUR, "inner", "cdef", False),
    ],
)
def test_files_that_are_aligned_keep_the_first_layout(tmp_path, layout, join, genes, fits, asked, batch):
    tensor, names = signed_zeros(layout), ["abcd", genes]
    paths = [tmp_path / f"{own}.spt" for own in names]
    for path, own in zip(paths, names, strict=True):
        spt.save(path, tensor, labels=[None, list(own)], fsync=False)
    with tiny_pieces(batch):
        spt.convert(paths, tmp_path / "out.spt", concat_axis=0, join=join, layout=asked, fsync=False)
    frames = [pd.DataFrame(tensor.to_dense(), columns=list(own)) for own in names]
    expected, joined = pd.concat(frames, join=join).fillna(0).to_numpy(), spt.load(tmp_path / "out.spt")
    assert joined.layout.levels == spt.Layout.parse(asked or (layout if fits else "coo"), 2).levels
    np.testing.assert_array_equal(joined.to_dense(), expected)
    if asked == "csr" and layout != "csc":
        assert joined.nnz == np.count_nonzero(expected)
    elif layout == "dense":
        np.testing.assert_array_equal(np.signbit(joined.to_dense()), np.signbit(expected))


@pytest.mark.parametrize("batch", [0, 3])
@pytest.mark.parametrize("asked", [None, "dense", "csr"])
@pytest.mark.parametrize("first", ["dense", "csr", "coo_unordered"])
def test_a_dense_file_that_is_turned_joins_as_one_that_is_not(tmp_path, first, asked, batch):
    one, other = signed_zeros(first), signed_zeros("dense")
    spt.save(tmp_path / "a.spt", one, dim_names=("x", "y"))
    spt.save(tmp_path / "b.spt", spt.as_tensor(other.to_dense().T.copy(), layout="dense"), dim_names=("y", "x"))
    with tiny_pieces(batch):
        spt.convert([tmp_path / "a.spt", tmp_path / "b.spt"], tmp_path / "c.spt", concat_axis=0, layout=asked)
    joined, expected = spt.load(tmp_path / "c.spt"), spt.concatenate([one, other], 0)
    expected = expected.to_layout(asked) if asked else expected
    assert (joined.layout.levels, joined.nnz) == (expected.layout.levels, expected.nnz)
    assert joined.to_dense().tobytes() == expected.to_dense().tobytes()
