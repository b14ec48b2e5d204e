"""Stored arrays that are read a piece at a time give what loading them gives, in results and in messages."""

from itertools import product

import h5py
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from spilling import assert_same_storage, tiny_pieces
from spt_forger import Forgery, verbatim
from spt_reader import COMPRESSED, DENSE
from strategies import models

import sptstore as spt

BATCHES = st.integers(1, 5)
COLUMNS = 6


def converted(source, target, batch, **options):
    with tiny_pieces(batch):
        spt.convert(source, target, fsync=False, **options)
    return spt.load(target)


def message(call):
    with pytest.raises(spt.FormatError) as caught:
        call()
    return str(caught.value)


def write_foreign(path, rows, dtype=np.int32, **changes):
    """A CSR matrix as anndata has it, whose rows may be in any order and have duplicates."""
    indices = np.array([column for row in rows for column in row], dtype)
    arrays = {
        "indptr": np.cumsum([0, *map(len, rows)]).astype(dtype),
        "indices": indices,
        "data": np.arange(len(indices), dtype=np.float32),
    }
    with h5py.File(path, "w") as file:
        group = file.create_group("X")
        group.attrs.update({"encoding-type": "csr_matrix", "shape": (len(rows), COLUMNS)})
        for name, array in arrays.items():
            for offset, value in changes.get(name, {}).items():
                array[offset] = value
            group[name] = array
    return path


@st.composite
def foreign_rows(draw):
    row = st.lists(st.integers(0, COLUMNS - 1), max_size=COLUMNS, unique=draw(st.booleans()))
    return draw(st.lists(row.map(sorted) if draw(st.booleans()) else row | row.map(sorted), min_size=1, max_size=5))


def ascending(extent):
    return st.just(slice(None)) | st.sets(st.integers(0, extent - 1)).map(sorted) if extent else st.just(slice(None))


@given(models(), BATCHES, st.data())
def test_a_copy_in_pieces_has_the_same_bytes(tmp_path_factory, model, batch, data):
    folder = tmp_path_factory.mktemp("copy")
    spt.save(source := folder / "a.spt", model.tensor, fsync=False)
    spt.save(whole := folder / "whole.spt", spt.load(source)[...] if model.tensor.ndim else model.tensor, fsync=False)
    assert_same_storage(converted(source, folder / "b.spt", batch), spt.load(whole))
    axis = data.draw(st.sampled_from([None, *range(model.tensor.ndim)]))
    with tiny_pieces(batch), spt.open(source) as lazy:
        assert_array_equal(lazy.count_nonzero(axis), model.tensor.count_nonzero(axis))


@given(models(), BATCHES, st.data())
def test_a_selection_in_pieces_has_the_same_entries(tmp_path_factory, model, batch, data):
    assume(model.tensor.ndim)
    folder, select = tmp_path_factory.mktemp("select"), tuple(data.draw(ascending(n)) for n in model.tensor.shape)
    spt.save(source := folder / "a.spt", model.tensor, fsync=False)
    # The arrays of a join are never read by segments.
    found = converted([source], folder / "b.spt", batch, select=select, concat_axis=model.tensor.layout.order[0])
    assert found.equals(model.tensor.select(*select))


@pytest.mark.parametrize("layout", ["csr", "dcsr", "coo", "coo_unordered"])
@pytest.mark.parametrize("batch", [1, 3, 100])
def test_a_join_in_pieces_is_the_concatenation(tmp_path, layout, batch):
    generator = np.random.default_rng(batch)
    parts = [spt.as_tensor(generator.integers(0, 2, (rows, 9)), layout=layout) for rows in (4, 0, 1, 7)]
    for number, part in enumerate(parts):
        spt.save(tmp_path / f"{number}.spt", part, fsync=False)
    sources, whole = [tmp_path / f"{number}.spt" for number in range(4)], spt.concatenate(parts)
    assert_same_storage(converted(sources, tmp_path / "a.spt", batch, concat_axis=0), whole)
    select = ([0, 3, 4, 8, 11], slice(1, None, 2))
    found = converted(sources, tmp_path / "b.spt", batch, concat_axis=0, select=select, dtype="float32")
    assert_same_storage(found, whole.select(*select).astype("float32"))


@given(foreign_rows(), BATCHES, st.sampled_from([np.int32, np.int64]), st.sampled_from([None, "csr", "csc"]))
def test_false_claims_are_found_as_loading_finds_them(tmp_path_factory, rows, batch, dtype, layout):
    folder = tmp_path_factory.mktemp("foreign")
    source = write_foreign(folder / "a.h5", rows, dtype)
    loaded = spt.load(source)
    assert_same_storage(converted(source, folder / "b.spt", batch, layout=layout), spt.load(source, layout=layout))
    assert converted(source, folder / "b.h5", batch).equals(loaded)
    joined = converted([source, source], folder / "c.spt", batch, concat_axis=0)
    assert joined.layout.name == "csr"
    assert joined.equals(spt.concatenate([loaded, loaded]))
    with tiny_pieces(batch), spt.open(source) as lazy:
        assert spt.check(source)[0].layout == loaded.layout
        assert_array_equal(lazy.count_nonzero(1), loaded.count_nonzero(1))
        assert lazy[:, [4, 1]].equals(loaded[:, [4, 1]])


@given(foreign_rows(), BATCHES, st.sampled_from(["indptr", "indices"]), st.integers(-2, 40), st.data())
def test_damage_has_one_message(tmp_path_factory, rows, batch, name, value, data):
    length = len(rows) + 1 if name == "indptr" else sum(map(len, rows))
    assume(length)
    folder, offset = tmp_path_factory.mktemp("damage"), data.draw(st.integers(0, length - 1))
    source = write_foreign(folder / "a.h5", rows, **{name: {offset: value}})
    try:
        spt.load(source)
    except spt.FormatError as error:
        expected = str(error)
    else:
        assume(False)
    with tiny_pieces(batch), spt.open(source) as lazy:
        assert message(lambda: spt.check(source)) == expected
        assert message(lambda: spt.convert(source, folder / "b.spt")) == expected
        assert message(lambda: lazy[list(range(len(rows))) * 2]) == expected
        assert message(lambda: lazy[:, :2]) == expected


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("name", ["b.h5", "b.h5ad"])
def test_a_writer_starts_again_when_the_last_row_is_unsorted(tmp_path, name, compression):
    source = write_foreign(tmp_path / "a.h5", [*[[0, 2, 5]] * 20, [3, 1, 3]])
    with tiny_pieces(4):
        spt.convert(source, tmp_path / name, compression=compression, fsync=False)
    assert_same_storage(spt.load(tmp_path / name), spt.load(source, layout="csr"))


def test_the_entries_of_a_long_selection_are_listed(tmp_path):
    spt.save(source := tmp_path / "a.h5", spt.as_tensor(np.ones((9, 2)), layout="csr"), fsync=False)
    with tiny_pieces(3):
        ((coords, _values),) = spt.iter_entries(source, select=(slice(None), [1]))
    assert coords.tolist() == [list(range(9)), [0] * 9]


def test_binsparse_gets_no_empty_row(tmp_path):
    tensor = spt.Tensor.assemble((3, 3), "dcsr", [[0, 2], [0, 2], [0, 0, 2], [0, 1]], [1.0, 2.0])
    spt.save(source := tmp_path / "a.spt", tensor, fsync=False)
    assert_same_storage(converted(source, tmp_path / "b.spt", 1), tensor)
    assert converted(source, tmp_path / "b.h5", 1).coordinates(0).tolist() == [2]


def test_a_long_file_that_fits_keeps_contiguous_arrays(tmp_path):
    tensor = spt.as_tensor(np.ones((2100, 1000), np.int8), layout="csr")
    spt.save(source := tmp_path / "a.spt", tensor, fsync=False)
    for name, layout in [("b.spt", None), ("b.h5", None), ("c.h5", "csr"), ("b.mtx", None)]:
        spt.convert(source, tmp_path / name, layout=layout, fsync=False)
        assert_same_storage(spt.load(tmp_path / name, layout="csr"), tensor)
    assert (tmp_path / "b.spt").read_bytes() == source.read_bytes()
    with h5py.File(tmp_path / "b.h5") as file:
        assert file["values"].chunks is None


SLAB_LEVELS = [
    ["dense", "compressed", "compressed"],
    ["dense", "dense", "compressed"],
    ["dense", "compressed", "dense"],
    ["dense", "loose_compressed", "compressed"],
    ["dense", "dense", "dense"],
]


@pytest.mark.parametrize("levels", SLAB_LEVELS)
@pytest.mark.parametrize(("batch", "threads"), [(1, 16), (7, 3), (50, 2)])
def test_threads_that_each_count_a_slab_find_every_cell(tmp_path, levels, batch, threads):
    cells = np.random.default_rng(batch).integers(0, 3, (40, 2, 30))
    cells[:3] = cells[17:25] = cells[-2:] = cells[::3, 0] = 0
    spt.save(source := tmp_path / "a.spt", spt.as_tensor(cells, layout=spt.Layout(levels)), fsync=False)
    with tiny_pieces(batch), spt.open(source, threads=threads) as lazy:
        assert spt.check(source, threads=threads)[0].number_of_entries == len(spt.load(source).values)
        for axis in None, 0, 2, (0, 1), (1, 2):
            assert_array_equal(lazy.count_nonzero(axis), np.count_nonzero(cells, axis))


@pytest.mark.parametrize("threads", [2, 5])
@pytest.mark.parametrize("name", ["positions", "coordinates"])
def test_damage_in_any_slab_has_the_message_of_a_load(tmp_path, name, threads):
    sound = {"positions": list(range(0, 25, 2)), "coordinates": [1, 3] * 12}
    for offset, value in product(range(len(sound[name])), [1, 3, 99]):
        arrays = {key: [*array] for key, array in sound.items()}
        arrays[name][offset] = value
        forgery = Forgery(
            dimensions=((12, 0), (4, 0)),
            levels=((DENSE, 0, 0, 0), (COMPRESSED, 1, 0, 24)),
            values=verbatim([1] * 24, "<f4"),
            **{key: verbatim(array) for key, array in arrays.items()},
        )
        (source := tmp_path / "a.spt").write_bytes(bytes(forgery))
        with tiny_pieces(1), spt.open(source, threads=threads) as lazy:
            try:
                loaded = spt.load(source)
            except spt.FormatError as error:
                assert message(lazy.count_nonzero) == str(error)
            else:
                assert_array_equal(lazy.count_nonzero(1), loaded.count_nonzero(1))


@pytest.mark.parametrize("batch", [0, 3])
@pytest.mark.parametrize("name", ["a.spt", "a.h5"])
def test_one_side_of_n_m_groups_is_counted_with_its_padding(tmp_path, name, batch):
    layout = spt.Layout(["dense", "dense", "structured[2, 4]"], (0, 1, 1), blocks={1: 4})
    spt.save(path := tmp_path / name, spt.as_tensor(np.eye(8) + np.eye(8)[::-1], layout=layout), symmetry="symmetric")
    with tiny_pieces(batch), spt.open(path, triangle="upper") as lazy:
        assert lazy.nnz == spt.check(path, triangle="upper")[0].number_of_entries == 32


@pytest.mark.parametrize("batch", [0, 7])
@pytest.mark.parametrize("name", ["out.spt", "out.h5"])
@pytest.mark.parametrize(
    ("dense", "layout", "message"),
    [
        (np.ones((18, 18)), spt.Layout(["dense", "compressed"], pos_width=8), "too wide"),
        (
            np.diag([1.0] * 29 + [0]) + np.eye(30, k=29) + np.eye(30, k=-29),
            spt.Layout(["compressed", "singleton"]),
            "child",
        ),
    ],
)
def test_a_triangle_is_stored_only_in_a_layout_that_holds_the_whole(tmp_path, dense, layout, message, name, batch):
    spt.save(source := tmp_path / "a.mtx", spt.as_tensor(dense, layout="coo"), symmetry="symmetric")
    with tiny_pieces(batch), pytest.raises(spt.LayoutError, match=message):
        spt.convert(source, tmp_path / name, layout=layout, target_symmetry="symmetric")
