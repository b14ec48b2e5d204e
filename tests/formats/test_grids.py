"""Every cell of a matrix with its names, as GEO's count tables have them. test_tables.py compares them with pandas."""

import gzip
import io

import c_files
import numpy as np
import pytest
from helpers import read

import sptstore as spt

pytestmark = pytest.mark.filterwarnings("error::sptstore.DataWarning")

COUNTS = [[4, 0, 1.5], [0, 0, 0], [0, 7, 0]]
NAMES = [["Aa", "Bb", "Cc"], ["x", "y", "z"]]
CLEAN = ",x,y,z\nAa,4,0,1.5\nBb,0,0,0\nCc,0,7,0\n"


def names_in(source, **options):
    labels = spt.read_labels(io.BytesIO(source.encode()) if isinstance(source, str) else source, **options)
    return [table and list(table["name"]) for table in labels]


@pytest.mark.parametrize(
    ("text", "format"),
    [
        (CLEAN, None),
        ("x\ty\tz\r\nAa\t4\t0\t1.5\r\nBb\t0.0\t0.000\t-0\r\nCc\t0e0\t7\t0", None),
        ('"x" "y" "z"\n"Aa" 4 0 1.5\n"Bb" 0 0 0\n"Cc" 0 7 0\n', None),
        ("     x   y    z\nAa   4   0  1.5\nBb   0   0    0\nCc   0   7    0\n", None),
        ("sep=;\nCounts;;;\n;;;\n;x;y;z;\nAa;4;0,0;1,5;\n;;;\nBb;0;0;0;\nCc;0;7;0;\n", None),
        ("# made today\n" + CLEAN, None),
        ("gene" + CLEAN, "grid"),
        ("# from BIOM\n#OTU ID" + CLEAN.replace(",", "\t"), "grid"),
        ("# gene" + CLEAN, "grid"),
    ],
)
def test_a_grid_loads_as_csr_with_its_names(text, format, either_path):
    tensor = read(text, format=format)
    assert (tensor.layout.name, tensor.nnz, tensor.to_dense().tolist()) == ("csr", 3, COUNTS)
    assert names_in(text, format=format) == NAMES


def test_names_travel_as_labels(tmp_path):
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    (facts,) = spt.info(path)
    assert (facts.format, facts.shape, facts.number_of_entries) == ("grid", (3, 3), 3)
    assert spt.load(path, select=(["Cc", "Aa"], ["y"])).to_dense().tolist() == [[7], [0]]
    spt.convert(path, tmp_path / "a.spt", axes=(1, 0), dtype="float32")
    assert names_in(tmp_path / "a.spt") == NAMES[::-1]
    assert spt.load(tmp_path / "a.spt").to_dense().T.tolist() == COUNTS
    with pytest.warns(spt.DataWarning, match="labels"):
        spt.convert(path, tmp_path / "a.mtx")
    (tmp_path / "a.csv").write_text(CLEAN)
    assert c_files.read_all(tmp_path / "a.csv")[1].tolist() == [4, 1.5, 7]


@pytest.mark.parametrize("text", ['|"a,b\nc,1,2\nd"|e|f\nAa|4|0|1\n', "\t7 days\t9 days\tf\nAa\t4\t0\t1\n"])
def test_numbers_inside_titles_do_not_hide_a_grid(text):
    assert read(text).to_dense().tolist() == [[4, 0, 1]]


def test_further_columns_of_text_are_labels_too():
    (rows, _) = spt.read_labels(io.BytesIO(b"id,symbol,x\nE1,Aa,4\n#E2,Bb,0\n"), format="grid")
    assert {title: list(column) for title, column in rows.items()} == {"name": ["E1", "#E2"], "symbol": ["Aa", "Bb"]}


@pytest.mark.parametrize(
    ("text", "options", "names"),
    [
        ("4,0\n0,7\n", {}, [None, None]),
        ("GeneID\tx\ty\n7157\t4\t0\n672\t0\t7\n", {}, [["7157", "672"], ["x", "y"]]),
        (",2020,2021\n5,4,0\n9,0,7\n", {}, [["5", "9"], ["2020", "2021"]]),
        ("x,y\n4,0\n0,7\n", {"shape": (2, 2)}, [None, ["x", "y"]]),
        ("n,x,y\n5,4,0\n9,0,7\n", {"shape": (2, 2)}, [["5", "9"], ["x", "y"]]),
    ],
)
def test_numbers_are_names_only_where_something_says_so(text, options, names):
    assert read(text, format="grid", **options).to_dense().tolist() == [[4, 0], [0, 7]]
    assert names_in(text, format="grid", **options) == names


@pytest.mark.parametrize(
    ("text", "options", "problem"),
    [
        ("gene,x,y\nAa,1,2\n", {}, "`format` to grid.*`columns`"),
        (",x,y\n0,1,2\n", {}, "`format` to grid.*`columns`"),
        ("x,y\n1,2\n", {"format": "grid"}, "line 2.*`shape`"),
        ("Aa,1,2\nBb,3,4\n", {"format": "grid"}, "line 1.*names of columns"),
        ("0,1\n3,4\n", {"format": "grid"}, "line 1.*names of columns"),
        (CLEAN + "Dd,1,,2\n", {}, "line 5.*column 3 is empty"),
        (CLEAN + "Dd,1,2,\n", {}, "line 5.*column 4 is empty"),
        (CLEAN + "Dd,1,NA,2\n", {}, "line 5.*'NA' is not a number"),
        (CLEAN + "Dd,0.0.0,1,2\n", {}, "line 5.*not a number"),
        (CLEAN + "Dd,1,2\n", {}, "line 5.*3 columns under 4"),
        (CLEAN + "Dd,1,2,3,4\n", {}, "line 5.*5 columns under 4"),
        (CLEAN.encode() + b"D\xe9,1,2,3\n", {}, "line 5.*UTF-8"),
        (";x;y\nAa;1.000;2\n", {}, "line 2.*thousands"),
        (CLEAN, {"dtype": "int32"}, "line 2.*1.5"),
        (CLEAN, {"shape": (4, 3)}, "3 rows and 3 columns"),
        (CLEAN, {"symmetry": "symmetric"}, "`symmetry` is for"),
        ("", {"format": "grid"}, "empty"),
    ],
)
def test_what_is_unclear_or_damaged_is_refused(text, options, problem, either_path):
    with pytest.raises(spt.FormatError, match=problem):
        read(text, **options)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("shape", [(3, 60_000), (9_000, 30)])
def test_rows_and_names_stay_together_across_chunks(shape, threads, tmp_path):
    counts = np.random.default_rng(0).poisson(0.3, shape)
    names = [[f"g\n{row}" for row in range(shape[0])], [f"cell{column}" for column in range(shape[1])]]
    rows = [f'"{name}",' + ",".join(map(str, row)) for name, row in zip(names[0], counts.tolist(), strict=True)]
    (path := tmp_path / "a.csv").write_text("\n".join(["," + ",".join(names[1]), *rows]))
    np.testing.assert_array_equal(spt.load(path, threads=threads, dtype="uint8").to_dense(), counts)
    assert names_in(path) == names
    with pytest.raises(spt.LimitError):
        spt.load(path, memory_limit=100_000)


@pytest.mark.parametrize("rows", [1, 20])
@pytest.mark.parametrize("stated", ["", "sep=;\n"])
def test_an_unknown_separator_does_not_give_an_empty_matrix(stated, rows):
    text = ":a:b\n" + "x:1:2\n" * rows
    with pytest.raises(spt.FormatError, match="sep=:"):
        read(stated + text, format="grid")
    assert read("sep=:\n" + text, format="grid").to_dense().tolist() == [[1, 2]] * rows
