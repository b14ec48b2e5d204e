"""A stream of text gives what loading gives, or refuses. It refuses a sound file only for what comes too late."""

import gzip
import io
import json
from pathlib import Path

import h5py
import pytest
from c_files import read_all
from c_library import Failure
from helpers import listed

import sptstore as spt
import sptstore.dask
from sptstore.cli import main

SYMMETRIC = "%%MatrixMarket matrix coordinate real symmetric\n"
LONG = 30_000  # rows of filler, which are more than a stream looks ahead
FILLER = "... "

# The suffix, the text, and what a stream says of the long form if loading accepts it.
CASES = {
    "from 1": (".tns", "1 1 1.5\n... 2 2\n3 3 2.5\n", None),
    "from 0": (".tns", "1 1 1.5\n2 1 1\n0 0 2.5\n... 2 2\n", None),
    "a late 0": (".tns", "1 1 1.5\n... 2 2\n0 0 2.5\n", "`index_base` to 0"),
    "a 0 in one column": (".tns", "0 1 1.5\n... 2 2\n", None),
    "a late 0 in the other column": (".tns", "0 1 1.5\n... 2 2\n1 0 2.5\n", None),
    "a 0 and then the size": (".tns", "2\n3 3\n0 0 1.5\n... 2 2\n3 1 1\n", None),
    "the size and then a 0": (".tns", "2\n3 3\n3 1 1.5\n... 2 2\n0 0 1\n", None),
    "sptensor from either": (".tns", "sptensor\n2\n5 5\n{count}\n1 2 1\n... 2 2\n", None),
    "sptensor from 0": (".tns", "sptensor\n2\n5 5\n{count}\n0 2 1\n... 2 2\n", None),
    "sptensor from 1": (".tns", "sptensor\n2\n5 5\n{count}\n1 2 1\n... 2 2\n5 1 1\n", None),
    "tri from 0": (".tri", "3 4 {count}\n0 2 1\n... 2 2\n", None),
    "tri of one side": (".tri", "3 3 {count}\n2 1 1\n... 3 1\n", None),
    "tri of both sides": (".tri", "3 3 {count}\n2 1 1\n... 3 1\n1 2 1\n", None),
    "tri with a late 0": (".tri", "3 3 {count} -1\n2 1 1\n... 2 1\n1 0 1\n", None),
    "tri with mirrors": (".tri", "3 3 {count} -1\n2 1 1\n... 3 1\n1 2 1\n", None),
    "the lower side": (".mtx", SYMMETRIC + "3 3 {count}\n2 1 1\n... 3 1\n", None),
    "the upper side after the diagonal": (".mtx", SYMMETRIC + "3 3 {count}\n... 1 1\n1 2 1\n", None),
    "mixed sides": (".mtx", SYMMETRIC + "3 3 {count}\n2 1 1\n1 3 1\n... 3 2\n", None),
    "mixed sides and a late mirror": (".mtx", SYMMETRIC + "3 3 {count}\n2 1 1\n1 3 1\n... 3 2\n1 2 1\n", None),
    "a late mirror": (".mtx", SYMMETRIC + "3 3 {count}\n2 1 1\n... 3 3\n1 2 1\n", None),
    "a late side": (".mtx", SYMMETRIC + "3 3 {count}\n2 1 1\n... 3 3\n1 3 1\n", "convert it first"),
}
# No later row can move the first entry of these, so `head` stops before it meets what is wrong.
PLACED_BY_FIRST_ROWS = {
    "a 0 and then the size": "(0, 0)",
    "the size and then a 0": "(2, 0)",
    "a late mirror": "(1, 0)",
    "a late side": "(1, 0)",
}


@pytest.fixture(params=[(name, rows) for name in CASES for rows in (1, LONG)], ids=str)
def case(request, tmp_path):
    """The file, the entries that it loads with or None, and the advice with which a stream may refuse it."""
    name, rows = request.param
    suffix, text, advice = CASES[name]
    head, tail = text.split(FILLER)
    text = head + f"{tail[:3]} 0.125000\n" * rows + tail[4:]
    count = text.split("{count}")[-1].count("\n") - 1
    (path := tmp_path / f"a{suffix}").write_text(text.format(count=count))
    try:
        expected = listed(spt.load(path))
    except spt.FormatError:
        expected = None
    return str(path), expected, advice if rows == LONG else None


def rows_of(coords, values):
    return list(zip(map(tuple, coords.T.tolist()), values.tolist(), strict=True))


def assert_agrees(stream, expected, advice):
    if expected is None or advice:
        with pytest.raises((spt.FormatError, Failure), match=advice):
            stream()
    else:
        assert sorted(stream()) == sorted(expected)


def test_iter_entries(case):
    path, expected, advice = case
    Path(f"{path}.gz").write_bytes(gzip.compress(Path(path).read_bytes(), 1))
    for source, size in [(path, 1000), (f"{path}.gz", None)]:
        batches = spt.iter_entries(source, batch_size=size)
        assert_agrees(lambda: [row for batch in batches for row in rows_of(*batch)], expected, advice)  # noqa: B023


@pytest.mark.parametrize("parts", [1, 3])
def test_the_c_reader(case, parts):
    path, expected, advice = case

    def stream():
        return [row for part in range(parts) for row in rows_of(*read_all(path, part=part, parts=parts)[:2])]

    assert_agrees(stream, expected, advice)


def test_head(case, capsys, request):
    path, expected, _advice = case
    name, rows = request.node.callspec.params["case"]
    status, shown = main(["head", path, "-n", "1"]), capsys.readouterr()
    if rows == LONG and name in PLACED_BY_FIRST_ROWS:
        assert status == 0 and shown.out.splitlines()[1].startswith(PLACED_BY_FIRST_ROWS[name])
    elif expected is None:
        assert status == 1 and shown.out == ""
    else:
        assert status == 0 and shown.out.splitlines()[1].startswith(str(expected[0][0]))


def test_head_reads_to_the_end_only_while_the_base_is_open(tmp_path, capsys):
    (path := tmp_path / "a.tns").write_text("1 1 1.5\n" * 300_000 + "0 0 1\n")
    assert main(["head", str(path)]) == 0 and "(1, 1)" in capsys.readouterr().out
    path.write_text("1 1 1.5\n" * 300_000 + "not read\n")
    assert main(["head", str(path), "--index-base", "0"]) == 0 and "(1, 1)" in capsys.readouterr().out


@pytest.mark.parametrize("count", [3, LONG - 1, 2 * LONG])
def test_head_moves_its_entries_at_a_late_0(count):
    rows = "".join(f"{row} {row % 7 + 1} 0.1250000000000000\n" for row in range(1, LONG))
    text = (rows + "0 0 1\n5 6 2\n").encode()
    coords, values = spt.load(io.BytesIO(text), format="tns").entries()
    found = spt.head(io.BytesIO(text), count, format="tns", axes=(1, 0))
    assert rows_of(*found[:2]) == rows_of(coords[::-1, :count], values[:count])
    assert rows_of(*found[:2])[0] == ((2, 1), 0.125)


def test_dask(case, tmp_path, client):
    path, expected, _ = case
    # Workers mirror a triangle before any of them has seen its end.
    advice = "`index_base`" if Path(path).read_text().partition("\n")[0].endswith(" -1") else None

    def stream():
        sptstore.dask.convert(path, tmp_path / "slabs", layout="coo", block_size=100_000)
        return listed(spt.load(tmp_path / "slabs"))

    assert_agrees(stream, expected and listed(spt.load(path, layout="coo")), advice)


def test_a_short_file_is_refused_by_its_parts(tmp_path):
    (path := tmp_path / "a.mtx").write_text(SYMMETRIC + "3 3 3\n2 1 1\n3 1 1\n")
    with pytest.raises(Failure, match="ends after 2 of 3"):
        read_all(str(path), part=1, parts=2)


@pytest.mark.parametrize(("upper", "is_sound"), [(1, False), (2, True)])
def test_a_stored_triangle_is_checked_too(tmp_path, upper, is_sound):
    arrays = {"pointers_to_1": [0, 1, 2, 2], "indices_1": [upper, 0], "values": [5, 5]}
    facts = {"version": "0.1", "format": "CSR", "shape": [3, 3], "number_of_stored_values": 2}
    facts |= {"structure": "symmetric_lower", "data_types": dict.fromkeys(arrays, "int64")}
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.update(arrays)
        file.attrs["binsparse"] = json.dumps({"binsparse": facts})
    expected = listed(spt.load(path)) if is_sound else None
    assert_agrees(lambda: [row for batch in spt.iter_entries(path) for row in rows_of(*batch)], expected, None)
    assert_agrees(lambda: rows_of(*spt.head(path)[:2]), expected, None)


def test_a_checksum_is_blamed_before_a_diagonal_that_cannot_be_mirrored(tmp_path, monkeypatch):
    whole = spt.as_tensor([[0, 1j, 2j], [-1j, 0, 0], [-2j, 0, 0]], layout="coo_unordered")
    spt.save(path := tmp_path / "a.h5", whole, symmetry="hermitian")
    with h5py.File(path, "r+") as file:
        file["indices_1"][0] = file["indices_0"][0]
    monkeypatch.setenv("SPTSTORE_BATCH", "1")
    for read in (spt.load, spt.check, lambda source: list(spt.iter_entries(source))):
        with pytest.raises(spt.FormatError, match="checksum"):
            read(path)


@pytest.mark.parametrize("name", ["a.h5", "a.spt"])
@pytest.mark.parametrize(
    ("stored", "dtype", "message"),
    [(0.5, "int32", "value 0.5 would"), (3, "uint8", "negated value"), (-128, "int8", "negated value")],
)
def test_a_triangle_is_cast_before_it_is_mirrored(tmp_path, name, stored, dtype, message):
    matrix = spt.as_tensor([[0, -stored], [stored, 0]], layout="csr")
    spt.save(path := tmp_path / name, matrix, symmetry="skew-symmetric")
    with pytest.raises(spt.Error, match=message) as loading:
        spt.load(path, dtype=dtype)
    with pytest.raises(spt.Error) as streaming:
        list(spt.iter_entries(path, dtype=dtype))
    assert repr(streaming.value) == repr(loading.value)
