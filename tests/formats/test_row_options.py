"""Edge lists, triplets, and the options for rows: columns, check_count, triangle and index_base."""

import io
import json

import c_files
import h5py
import numpy as np
import pytest
import scipy.io
from c_library import CONSTANTS, Handle, call
from helpers import BANNER, DATA, listed, read, written
from hypothesis import given
from hypothesis import strategies as st
from spilling import assert_same_storage, tiny_pieces

import sptstore as spt

pytestmark = pytest.mark.filterwarnings("error::sptstore.DataWarning")

SNAP = "# Directed graph: a.txt\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n"


def saved(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize(
    ("name", "text", "weights"),
    [
        ("a.txt", SNAP + "1\t4\n2\t1\n", (1, 1)),
        ("a.el", "1 4\r\n2 1", (1, 1)),
        ("a.wel", "1 4 0.5\n2 1 -3\n", (0.5, -3)),
        ("a.edges", "% asym\n1,4\n2,1,7\n", (1, 7)),
        ("a.edges", "source target weight\n1 4 2\n2 1\n", (2, 1)),
        ("a.edgelist", "1 4 {}\n2 1 {'weight': 2.5}\n", (1, 2.5)),
    ],
)
def test_node_numbers_are_the_coordinates_of_a_square_matrix(name, text, weights, tmp_path, either_path):
    path = saved(tmp_path, name, text)
    tensor = spt.load(path)
    assert (tensor.shape, listed(tensor)) == ((5, 5), list(zip([(1, 4), (2, 1)], weights, strict=True)))
    assert spt.info(path)[0].format == "edges"
    assert next(spt.iter_entries(path))[0].T.tolist() == c_files.read_all(path)[0].T.tolist() == [[1, 4], [2, 1]]


def test_an_edge_list_becomes_a_tns_file_that_stays_one(tmp_path):
    spt.convert(saved(tmp_path, "a.txt", SNAP + "0 2\n2 0\n"), pipe := io.BytesIO(), target_format="tns")
    assert listed(read(pipe.getvalue())) == [((0, 2), 1), ((2, 0), 1)]


def test_an_undirected_graph_is_mirrored_however_wide_its_numbers(tmp_path):
    path, expected = saved(tmp_path, "a.el", "5000000000 1\n2 1\n"), [(5 * 10**9, 1), (2, 1), (1, 5 * 10**9), (1, 2)]
    assert listed(spt.load(path, symmetry="symmetric")) == [(point, 1) for point in expected]
    assert list(map(tuple, next(spt.iter_entries(path, symmetry="symmetric"))[0].T.tolist())) == expected


def test_an_empty_edge_list_has_no_nodes():
    assert read("# nothing\n", format="edges").shape == (0, 0)


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        ("3 3 2 -1\n1 1 4 0\n3 1 2 5\n", [((0, 0), 4), ((2, 0), 2 + 5j), ((0, 2), 2 - 5j)]),
        ("% zero-based\n3 3 1 1\n0 2 7.5\n", [((0, 2), 7.5), ((2, 0), 7.5)]),
        ("3 3 1 0\n3 1\n", [((2, 0), 1)]),
    ],
)
def test_cholmod_triplets(text, entries, tmp_path):
    path = saved(tmp_path, "a.tri", text)
    assert (spt.load(path).shape, listed(spt.load(path))) == ((3, 3), entries)
    with tiny_pieces(1):
        spt.convert(path, tmp_path / "a.spt")
    assert listed(spt.load(tmp_path / "a.spt")) == entries


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ('user,note,item,rating\n1,"a, ""b"" # c",2,0.5\n3,,1,4\n,,,\n', ["user", "item", "rating"]),
        ("the user\tnote\titem\trating\n1\t50% of it\t2\t0.5\n3\t\t1\t4\n", ["the user", 2, "rating"]),
        ("0.5;x;2;1\n4;é;1;3\n", [3, 2, 0]),
        ("# i j v\n1 2 0.5 any text, at all\n# no row\n3 1 4\n", "i,j,v"),
        ("a 1 2 0.5\n# 9 9 9\nb 3 1 4 # remark\n", [1, 2, 3]),
        ('"1","2","0.5"\n"3","1","4"\n', np.arange(3)),
        (BANNER + "3 2 2\n1 2 x 0.5\n3 1 y 4\n", [0, 1, 3]),
        ("2 2\n3 2\n1 2 x 0.5\n3 1 y 4\n", [0, 1, 3]),
    ],
)
def test_columns_that_are_not_chosen_hold_any_text(text, columns, either_path):
    tensor = read(text, columns=columns)
    assert (tensor.shape, listed(tensor)) == ((3, 2), [((0, 1), 0.5), ((2, 0), 4)])


@given(
    separator=st.sampled_from(["\t", ",", " "]),
    order=st.permutations(range(5)),
    notes=st.lists(st.sampled_from(["a", "7", "x#y", '"7 7"', "", "7 7", "é"]), min_size=2, max_size=60),
)
def test_columns_agree_with_the_cells_that_were_written(separator, order, notes):
    notes = ["a", "b", *(note for note in notes if separator != " " or note not in ("", "7 7"))]
    rows = [[row + 1, 2 * row + 1, row / 4, *notes[row : row + 2]] for row in range(len(notes) - 1)]
    text = "".join(separator.join(str(row[cell]) for cell in order) + "\n" for row in rows)
    tensor = read(text, columns=[order.index(cell) for cell in range(3)])
    assert listed(tensor) == [((row, 2 * row), row / 4) for row in range(len(rows))]


def test_columns_of_a_pattern_are_all_indices():
    assert listed(read("1 x 2 3\n", columns=[0, 2, 3], field="pattern")) == [((0, 1, 2), 1)]
    assert listed(read("1 x 2 3\n", columns=[0, 2], format="edges")) == [((1, 2), 1)]


@pytest.mark.parametrize(
    ("text", "columns", "problem"),
    [
        ("1 2 3\n", [0, 1, 3], "line 1.*only 3"),
        ("a,b,c\n1,2,3\n", ["a", "d"], "title 'd'"),
        ("a 1 2 5\nroute 66 1 2 5\n", [1, 2, 3], "line 2.*5 columns"),
        ('1,2,3,"a\nb\n', [0, 1, 2], "line 1.*quote"),
        ("1 2 3\n", [0, 0, 1], "twice"),
        ("1 2 3\n", [0, -1], "from 0"),
        (BANNER + "2 2 1\n1 2 x\n", [0, 1], "`field` to pattern"),
    ],
)
def test_columns_that_do_not_fit_are_refused(text, columns, problem):
    with pytest.raises(ValueError, match=problem):
        read(text, columns=columns)


@pytest.mark.parametrize("count", [0, 1, 3, 10**15])
def test_the_rows_can_be_believed(count, tmp_path):
    path = saved(tmp_path, "a.mtx", f"{BANNER}2 2 {count}\n1 1 5\n2 1 7\n")
    with pytest.raises(spt.FormatError, match="`check_count=False`") as caught:
        spt.load(path)
    assert caught.value.options == ("check_count",)
    spt.convert(path, tmp_path / "b.mtx", check_count=False)
    assert (
        listed(spt.load(tmp_path / "b.mtx")) == listed(spt.load(path, check_count=False)) == [((0, 0), 5), ((1, 0), 7)]
    )


def matrix_of(symmetry):
    rng = np.random.default_rng(0)
    lower = np.tril((rng.integers(1, 9, (6, 6)) + 1j * rng.integers(1, 9, (6, 6))) * (rng.random((6, 6)) < 0.6), -1)
    if symmetry == "skew-symmetric":
        return lower - lower.T
    return lower + np.eye(6) + (lower.T.conj() if symmetry == "hermitian" else lower.T)


@pytest.mark.parametrize("layout", ["csr", "dense"])
@pytest.mark.parametrize("side", ["lower", "upper"])
@pytest.mark.parametrize("symmetry", ["symmetric", "skew-symmetric", "hermitian"])
def test_a_triangle_is_read_and_written_alone(symmetry, side, layout, tmp_path):
    whole, path, copy = matrix_of(symmetry), tmp_path / "a.mtx", tmp_path / "b.mtx"
    half = (np.tril if side == "lower" else np.triu)(whole)
    spt.save(path, spt.as_tensor(whole, layout=layout), symmetry=symmetry)
    loaded = spt.load(path, triangle=side)
    np.testing.assert_array_equal(loaded.to_dense(), half)
    spt.save(copy, spt.as_tensor(half, layout=layout), symmetry=symmetry, triangle=side)
    np.testing.assert_array_equal(scipy.io.mmread(copy, spmatrix=False).toarray(), whole)
    for batch in (2, 10**6):
        with tiny_pieces(batch):
            spt.convert(path, tmp_path / "half.spt", source_triangle=side)
            assert_same_storage(spt.load(tmp_path / "half.spt"), loaded)
            spt.convert(path, copy, source_triangle=side)
            np.testing.assert_array_equal(spt.load(copy).to_dense(), half)
            spt.convert(tmp_path / "half.spt", copy, target_symmetry=symmetry, target_triangle=side)
            np.testing.assert_array_equal(spt.load(copy).to_dense(), whole)
    np.testing.assert_array_equal(
        spt.Tensor.from_coo(*next(spt.iter_entries(path, triangle=side)), (6, 6)).to_dense(), half
    )


def test_a_triangle_is_verified():
    symmetric = BANNER.replace("general", "symmetric")
    assert listed(read(symmetric + "3 3 2\n2 1 5\n1 3 7\n", triangle="upper")) == [((0, 1), 5), ((0, 2), 7)]
    with pytest.raises(spt.FormatError, match="mirror"):
        read(symmetric + "2 2 2\n2 1 5\n1 2 5\n", triangle="lower")
    with pytest.raises(spt.FormatError, match="`triangle` is for a symmetric"):
        read(BANNER + "1 1 0\n", triangle="lower")
    with pytest.raises(spt.FormatError, match="above the diagonal"):
        written(np.ones((2, 2)), "mtx", symmetry="symmetric", triangle="lower")
    with pytest.raises(ValueError, match="`symmetry`"):
        written(np.eye(2), "mtx", triangle="lower")
    with pytest.raises(ValueError, match="lower or upper"):
        read("", triangle="both")


def test_a_binsparse_triangle_is_read_alone(tmp_path):
    spt.save(path := tmp_path / "a.h5", spt.as_tensor(np.tril(np.arange(1, 10).reshape(3, 3)), layout="csr"))
    with h5py.File(path, "r+") as file:
        described = json.loads(file.attrs["binsparse"])["binsparse"] | {"structure": "symmetric_lower"}
        file.attrs["binsparse"] = json.dumps({"binsparse": described})
    with tiny_pieces(2):
        spt.convert(path, tmp_path / "a.spt", source_triangle="upper")
    for tensor in (spt.load(path, triangle="upper"), spt.load(tmp_path / "a.spt")):
        assert tensor.to_dense().tolist() == [[1, 4, 7], [0, 5, 8], [0, 0, 9]]


@pytest.mark.parametrize("dialect", ["frostt", "mlir", "parti", "sptensor"])
@pytest.mark.parametrize("last", [2, 9_999_999, 10**12])
def test_rows_from_zero_read_back_without_options(dialect, last, tmp_path):
    tensor = spt.Tensor.from_coo([[0, last], [1, 2]], [0.5, 7.0], (last + 1, 3))
    text = written(tensor, "tns", index_base=0, dialect=dialect)
    assert text.endswith(f"0 1 0.5\n{last} 2 7.0\n")
    assert read(text).equals(tensor)
    with tiny_pieces(1):
        spt.convert(io.BytesIO(text.encode()), tmp_path / "a.tns", target_index_base=0, target_dialect=dialect)
    assert (tmp_path / "a.tns").read_text() == text


def test_only_tns_is_written_from_zero(tmp_path):
    with pytest.raises(ValueError, match=r"`target_index_base` is for .tns"):
        spt.convert(DATA / "written" / "1.mtx", tmp_path / "a.mtx", target_index_base=0)


@pytest.mark.parametrize(("value", "field"), [(2**63 - 1, "integer"), (2**63, "unsigned-integer")])
def test_unsigned_values_are_integers_where_they_fit(value, field, tmp_path):
    tensor = spt.Tensor.from_coo([[0, 1], [0, 1]], np.array([1, value], np.uint64))
    text = written(tensor, "mtx")
    assert text.split()[3] == field
    assert_same_storage(read(text, layout="coo"), tensor)
    with tiny_pieces(1):
        spt.convert(io.BytesIO(written(tensor, "mtx", field="unsigned-integer").encode()), tmp_path / "a.mtx")
    assert (tmp_path / "a.mtx").read_text() == text


def test_c_has_every_option(tmp_path):
    path = saved(tmp_path, "a.mtx", BANNER.replace("general", "symmetric") + "2 2 0\n2 1 x 5\n")
    reading = {"columns": "0,1,3", "skip_count_check": 1, "triangle": "upper"}
    assert [part.tolist() for part in c_files.read_all(path, **reading)[:2]] == [[[0], [1]], [5]]
    tensor = Handle("load", path, None, c_files.options(**reading))
    call("save", tmp_path / "b.mtx", tensor, c_files.options(symmetry="symmetric", triangle="upper"))
    call("save", tmp_path / "b.tns", tensor, c_files.options(index_base=CONSTANTS["FROM_ZERO"]))
    assert (tmp_path / "b.mtx").read_text().endswith("symmetric\n2 2 1\n2 1 5\n")
    assert (tmp_path / "b.tns").read_text().endswith("\n0 1 5.0\n")
    assert c_files.info(DATA / "reported" / "square.rb")["shape"] == (3, 3)


@pytest.mark.parametrize(("text", "options"), [(b"5\n", {"dialect": "frostt"}), (b"u,v\n1,5\n", {"columns": ["v"]})])
def test_a_scalar_without_a_header_has_its_shape_at_once(text, options):
    assert spt.info(io.BytesIO(text), **options)[0].shape == ()
    with pytest.raises(IndexError, match="rank 0"):
        spt.load(io.BytesIO(text), select=([0],), **options)


@pytest.mark.parametrize("shape", [(), (1,)])
def test_a_symmetric_matrix_that_is_read_in_a_lower_rank_has_no_symmetry(shape, tmp_path):
    text = b"%%MatrixMarket matrix coordinate real symmetric\n1 1 1\n1 1 4.5\n"
    spt.convert(io.BytesIO(text), tmp_path / "a.spt", shape=shape)
    np.testing.assert_array_equal(spt.load(tmp_path / "a.spt").to_dense(), np.full(shape, 4.5), strict=True)
