"""Graphs as KONECT, SNAP, NetworkX and METIS save them."""

import io
import tarfile

import c_files
import numpy as np
import pytest
from helpers import listed, read
from hypothesis import given
from hypothesis import strategies as st
from spilling import assert_same_storage, tiny_pieces

import sptstore as spt

pytestmark = pytest.mark.filterwarnings("error::sptstore.DataWarning")

UNDIRECTED = "# Undirected graph: a.txt\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n"
PATH = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]


def read_every_way(text, name, folder, **options):
    """The matrix, once a load, a conversion in batches, a stream and C have agreed on it."""
    (path := folder / name).write_text(text)
    tensor = spt.load(path, **options)
    with tiny_pieces(2):
        renamed = {f"source_{key}": value for key, value in options.items()}
        spt.convert(path, folder / "a.spt", overwrite=True, **renamed)
    assert_same_storage(spt.load(folder / "a.spt"), tensor)
    streamed = np.zeros(tensor.shape)
    for coords, values in spt.iter_entries(path, **options):
        np.add.at(streamed, tuple(coords), values)
    np.testing.assert_array_equal(streamed, tensor.to_dense())
    parts = [c_files.read_all(path, part=part, parts=2, **options)[1] for part in range(2)] if tensor.nnz else [[]]
    assert sorted(np.concatenate(parts)) == sorted(tensor.values)
    return tensor.to_dense().tolist()


@pytest.mark.parametrize(
    ("text", "matrix"),
    [
        ("% sym unweighted\n1 2\n3 2\n", PATH),
        ("% sym unweighted\n% 4 3 3\n1 2\n2 1\n3 2\n2 3\n", PATH),
        ("% bip unweighted\n% 2 2 4\n1 1 \n2 3 \n", [[1, 0, 0, 0], [0, 0, 1, 0]]),
        ("%bip weighted\n1 3 .5 99\n", [[0, 0, 0.5]]),
        ("% asym positive\n% 3 2 2\n1 2\n1 2 2\n2 1\t1 1200000000\n", [[0, 3], [1, 0]]),
        ("% sym positive\n1 2 1 100\n2 1 1 160\n1 2 1 190\n", [[0, 3], [3, 0]]),
        (UNDIRECTED + "0\t1\n1\t2\n", PATH),
        (UNDIRECTED + "0\t1\n1\t0\n1\t2\n2\t1\n", PATH),
        ("# Directed graph\n# Nodes: 3 Edges: 1\n0 1\n", [[0, 1, 0], [0, 0, 0], [0, 0, 0]]),
        ("# Nodes: 2 Edges: 1\n# FromNodeId ToNodeId Time\n0 1 1200000000\n", [[0, 1], [0, 0]]),
    ],
)
def test_a_header_gives_symmetry_sizes_and_base(text, matrix, tmp_path):
    assert read_every_way(text, "out.net", tmp_path) == matrix


@pytest.mark.parametrize(
    "text",
    [
        "% asym unweighted\n% 3 3 3\n1 2\n",
        "% sym unweighted\n% 1 3 3\n1 2\n1 3\n",
        UNDIRECTED + "0 1\n",
        UNDIRECTED + "0 1\n1 0\n1 2\n0 2\n",
        "# Nodes: 3 Edges: 1\n0 1\n1 2\n",
    ],
)
def test_a_header_counts_the_edges(text):
    for call in (read, lambda text: list(spt.iter_entries(io.BytesIO(text.encode())))):
        with pytest.raises(spt.FormatError, match="check_count"):
            call(text)
    assert read(text, check_count=False).nnz > 0


def test_konects_archive_loads_as_its_graph(tmp_path):
    (tmp_path / "net").mkdir()
    for name, text in {
        "README.net": "A graph.\n",
        "out.net": "% sym unweighted\n1 2\n2 3\n",
        "meta.net": "a: b",
    }.items():
        (tmp_path / "net" / name).write_text(text)
    with tarfile.open(path := tmp_path / "download.tsv.net.tar.bz2", "w:bz2") as archive:
        archive.add(tmp_path / "net", "net")
    assert spt.load(path).to_dense().tolist() == PATH


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.booleans()), max_size=12), st.randoms())
def test_an_edge_is_one_edge_however_it_is_listed(tmp_path, edges, random):
    matrix, rows = np.zeros((6, 6)), ["5 5 1\n"]
    matrix[5, 5] = 1
    for source, target, is_listed_twice in edges:
        if source != target and not matrix[source, target]:
            matrix[source, target] = matrix[target, source] = weight = random.randint(1, 3) / 2
            rows += [f"{source} {target} {weight}\n", f"{target} {source} {weight}\n" * is_listed_twice]
    random.shuffle(rows)
    assert read_every_way("0 0 0.0\n" + "".join(rows), "a.edges", tmp_path, symmetry="symmetric") == matrix.tolist()


@pytest.mark.parametrize("text", ["0 1 2\n1 0 3\n", "0 1\n0 1\n1 0\n"])
def test_two_directions_that_disagree_are_refused(text):
    with pytest.raises(spt.FormatError, match=r"\(1, 0\).*`symmetry` to general"):
        read(text, format="edges", symmetry="symmetric")


def test_the_mirror_of_a_skew_edge_is_negated():
    assert read("0 1 2\n1 0 -2\n", format="edges", symmetry="skew-symmetric").to_dense().tolist() == [[0, 2], [-2, 0]]


@pytest.mark.parametrize(
    ("titles", "row", "weight"),
    [
        ("", "0 1\t2.5 1200000000", 2.5),
        ("", "0,1,2.5,2024-01-05", 2.5),
        ("source target timestamp\n", "0 1 1200000000", 1),
        ("Source,Target,Type,Weight\n", "0,1,Directed,2.5", 2.5),
        ("from, to\n", "0 1", 1),
        ("first node\tsecond node\tsent at\tweight\n", "0\t1\t1200000000\t2.5", 2.5),
        ("# Columns: source target time\n", "0 1 1200000000", 1),
        ("% format: source target\n", "0 1 2.5", 2.5),
        ("# src dst time\n", "0 1 1200000000", 1),
        ("# source,target,timestamp,weight\n", "0,1,1200000000,2.5", 2.5),
        ("# edges with time\n", "0 1 2.5", 2.5),
        ("# maps source to target\n", "0 1 2.5 9", 2.5),
        ("u,v,from_date,to_date,weight\n", "0,1,8,9,2.5", 2.5),
        ("", "0,1,{'weight': 2.5}", 2.5),
        ("", "0 1 {'weight': np.float64(2.5)}", 2.5),
        ("", "0 1 {'a': {'weight': 9}, 'b': \"it's #1, 'weight': 8\", 'weight': 2.5}", 2.5),
        ("", "0 1 {'color': '#f00'} # remark", 1),
    ],
)
def test_the_weight_is_found_among_other_columns(titles, row, weight, either_path):
    assert listed(read(titles + f"{row}\n" * 20, format="edges")) == [((0, 1), weight)] * 20


@pytest.mark.parametrize(
    "titles", ["id,source,target", "edge,Src_ID,Dst_ID", "# id,from,to", "weight,u,v", ",source,target", '"",u,v']
)
def test_nodes_in_later_columns_need_to_be_chosen(titles):
    text = f"{titles}\n7,0,1\n8,1,2\n"
    with pytest.raises(spt.FormatError, match="`columns`"):
        read(text, format="edges")
    assert listed(read(text, format="edges", columns=[1, 2])) == [((0, 1), 1), ((1, 2), 1)]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("3\t1\t\n1\t2\t5\n", "line 1.*empty"),
        ("1\t2\t5\t99\n" * 9 + "\t2\t5\t99\n", "line 10.*empty"),
        ("1,2,1,5\n3,1,2\n", "line 2.*empty"),
        ("1 2 5\n3 1 2 4 5 6\n", "line 2.*found 6"),
        ("0 1 {'capacity': 3}\n", "named 'weight'"),
        ("% sym unweighted\n0 1\n", "index 0"),
        ("% bip unweighted\n% 1 2 2\n1 3\n", "line 3.*beyond the size"),
    ],
)
def test_damaged_edge_lists_are_refused(text, problem, either_path):
    with pytest.raises(spt.FormatError, match=problem):
        read(text, format="edges")


@pytest.mark.parametrize(
    ("text", "matrix"),
    [
        ("3 2\n2\n1 3\n2\n", PATH),
        ("% a path\r\n3 2 0\r\n 2 \r\n% the middle\r\n3\t1\r\n2\r\n\r\n", PATH),
        ("4 1\n\n3\n2\n", [[0, 0, 0, 0], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]]),
        ("2 1 001\n2 2.5\n1 2.5", [[0, 2.5], [2.5, 0]]),
        ("3 5 100\n1 2 2\n1 1\n\n", [[1, 2, 0], [2, 0, 0], [0, 0, 0]]),
    ],
)
def test_adjacency_lists(text, matrix, tmp_path, either_path):
    assert read_every_way(text, "a.graph", tmp_path) == matrix


@pytest.mark.parametrize("text", ["2 1 11 2\n7 8 2 5\n0 9 1 5\n", "2 1 101\n7 2 5\n9 1 5\n"])
def test_the_weights_of_vertices_are_left_behind(text, tmp_path):
    (path := tmp_path / "a.metis").write_text(text)
    with pytest.warns(spt.DataWarning, match="weights of the vertices"):
        spt.convert(path, tmp_path / "a.mtx")
    assert spt.load(tmp_path / "a.mtx").to_dense().tolist() == [[0, 5], [5, 0]]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("3 2\n2\n1 3\n", "ends after 3 of 4"),
        ("3 2\n2\n1 4\n2\n", "line 3.*neighbour 4"),
        ("3 2\n2\n0 3\n2\n", "line 3.*neighbour 0"),
        ("3 2\n2\n1\t\t3\n2\n", "line 3.*empty"),
        ("2 2\n2\n1\n1\n2\n", "more lines"),
        ("2 1 1\n2 5\n1\n", "line 3.*lacks a weight"),
        ("2 1 1\n2 5\n1 6\n", "both its ends"),
        ("4 4\n1 2\n2 3\n3 4\n4 1\n", "`format` to edges"),
        ("2 1 7\n2\n1\n", "line 1.*format 7"),
    ],
)
def test_damaged_adjacency_lists_are_refused(text, problem, either_path):
    with pytest.raises(spt.FormatError, match=problem):
        read(text, format="metis")


@pytest.mark.parametrize("threads", [1, 3])
def test_vertices_are_counted_across_chunks(threads, tmp_path):
    scipy_sparse = pytest.importorskip("scipy.sparse")
    rng, size = np.random.default_rng(0), 30_000
    half = scipy_sparse.triu(
        scipy_sparse.coo_array((np.arange(1, 50_001), rng.integers(0, size, (2, 50_000))), (size, size)), 1
    )
    matrix = (half + half.T).tolil()
    lines = [
        " ".join(f"{at + 1} {weight}" for at, weight in zip(*row, strict=True))
        for row in zip(matrix.rows, matrix.data, strict=True)
    ]
    (path := tmp_path / "a.graph").write_text("\n".join([f"{size} {matrix.nnz // 2} 1", *lines]))
    assert (spt.load(path, threads=threads).to_scipy() != matrix).nnz == 0
