import json
import operator
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import scipy.io
import sparse
from helpers import BANNER, listed, random_tensor
from hypothesis import given, settings
from hypothesis import strategies as st
from peers import read_by_binsparse
from spilling import assert_same_storage, outcome, packings, sources

import sptstore as spt
import sptstore.dask

pytestmark = pytest.mark.usefixtures("client")


@pytest.fixture
def matrix_file(tmp_path):
    spt.save(path := tmp_path / "a.mtx", random_tensor(30_000, (400, 300), layout="coo_unordered"), comment="noise")
    return path


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text())


@settings(max_examples=settings().max_examples // 5)
@given(sources(("tns", "mtx")), st.integers(20, 200), st.integers(1, 4), st.data())
def test_a_cluster_gives_what_memory_gives(tmp_path_factory, source, block_size, slabs, data):
    folder = tmp_path_factory.mktemp("cluster")
    path, options = source.saved(folder), {**source.reading, **data.draw(packings(source.tensor.shape))}
    options.update(layout=options["layout"] or "coo", fsync=False)
    expected = outcome(lambda: spt.convert(path, folder / "whole.h5", **options))
    actual = outcome(lambda: sptstore.dask.convert(path, folder / "out", block_size=block_size, slabs=slabs, **options))
    assert actual == expected
    if expected is None:
        assert_same_storage(spt.load(folder / "out"), spt.load(folder / "whole.h5"))
    else:
        assert not (folder / "out").exists()


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_every_cut_through_a_line(tmp_path, ending):
    text = "# note\n\n1 2 1.5\n2 1 2.5\n# more\n1 2 0.25\n3 3 -1".replace("\n", ending)
    (path := tmp_path / "a.tns").write_bytes(text.encode())
    sptstore.dask.convert(path, tmp_path / "out", block_size=1, slabs=2)
    assert listed(spt.load(tmp_path / "out")) == [((0, 1), 1.75), ((1, 0), 2.5), ((2, 2), -1)]


def test_a_folder_is_one_tensor_to_every_call(tmp_path, matrix_file):
    sptstore.dask.convert(matrix_file, folder := tmp_path / "out", layout="csr", slabs=5, memory_limit="100KB")
    expected = spt.load(matrix_file, layout="csr")
    assert_same_storage(spt.load(folder), expected)
    (facts,) = spt.info(folder)
    assert (facts.shape, facts.number_of_entries, facts.comment) == (expected.shape, expected.nnz, "noise")
    with spt.open(folder) as lazy:
        assert_same_storage(lazy[70:250], expected[70:250])
    spt.convert(folder, tmp_path / "one.h5", memory_limit="100KB")
    assert_same_storage(spt.load(tmp_path / "one.h5"), expected)


PATTERN = "%%MatrixMarket matrix coordinate pattern symmetric\n4 4 3\n2 1\n4 4\n"


@pytest.mark.parametrize(("last_row", "fields"), [("3 3", ["pattern", "pattern"]), ("4 4", ["pattern", None])])
def test_a_slab_is_a_pattern_unless_duplicates_add_up(tmp_path, last_row, fields):
    (path := tmp_path / "a.mtx").write_text(f"{PATTERN}{last_row}\n")
    sptstore.dask.convert(path, folder := tmp_path / "out", layout="csr", slabs=2)
    slabs = [folder / slab["file"] for slab in manifest_of(folder)["slabs"]]
    assert [spt.info(slab)[0].field for slab in slabs] == fields
    np.testing.assert_array_equal(spt.load(folder).to_dense(), scipy.io.mmread(path).toarray())


@pytest.mark.parametrize("options", [{}, {"dtype": "int8"}, {"triangle": "lower"}, {"layout": "bsr:2x2"}], ids=str)
@pytest.mark.parametrize(
    "text",
    [PATTERN + "3 3\n", PATTERN + "4 4\n", "%%MatrixMarket matrix coordinate integer skew-symmetric\n4 4 1\n2 1 7\n"],
    ids=["pattern", "duplicates", "skew"],
)
def test_a_folder_keeps_the_banner_that_one_file_keeps(tmp_path, text, options):
    (path := tmp_path / "a.mtx").write_text(text)
    options = {"layout": "csr"} | options
    triangle = options.pop("triangle", None)
    sptstore.dask.convert(path, tmp_path / "slabs", slabs=2, triangle=triangle, **options)
    spt.convert(path, tmp_path / "one.h5", source_triangle=triangle, **options)
    for name in ("slabs", "one.h5"):
        spt.convert(tmp_path / name, tmp_path / f"{name}.mtx")
    assert (tmp_path / "slabs.mtx").read_text() == (tmp_path / "one.h5.mtx").read_text()
    assert scipy.io.mminfo(tmp_path / "slabs.mtx")[5] == ("general" if triangle else scipy.io.mminfo(path)[5])


def test_a_symmetric_folder_gives_one_triangle(tmp_path):
    (path := tmp_path / "a.mtx").write_text(PATTERN + "3 3\n")
    sptstore.dask.convert(path, folder := tmp_path / "out", layout="csr", slabs=2)
    expected = np.triu(scipy.io.mmread(path).toarray())
    np.testing.assert_array_equal(spt.load(folder, triangle="upper").to_dense(), expected)
    np.testing.assert_array_equal(spt.load(folder, triangle="upper", select=([1, 2],)).to_dense(), expected[1:3])
    spt.convert(folder, tmp_path / "upper.spt", source_triangle="upper", memory_limit=1)
    np.testing.assert_array_equal(spt.load(tmp_path / "upper.spt").to_dense(), expected)


def test_each_slab_is_plain_binsparse(tmp_path, matrix_file):
    sptstore.dask.convert(matrix_file, folder := tmp_path / "out", layout="csr", slabs=3)
    slabs = [read_by_binsparse(folder / slab["file"]) for slab in manifest_of(folder)["slabs"]]
    assert len(slabs) == 3
    assert abs(scipy.sparse.vstack(slabs) - scipy.io.mmread(matrix_file)).max() < 1e-12


def test_slabs_are_balanced_on_skewed_data(tmp_path):
    rows = (100_000 ** np.random.default_rng(0).random(50_000)).astype(int)
    spt.save(path := tmp_path / "a.tns", spt.Tensor.from_coo([rows, np.arange(50_000)], np.ones(50_000)))
    sptstore.dask.convert(path, tmp_path / "out", slabs=5)
    assert [slab["number_of_entries"] for slab in manifest_of(tmp_path / "out")["slabs"]] == pytest.approx(
        [10_000] * 5, rel=0.15
    )


@settings(max_examples=settings().max_examples // 5)
@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.sampled_from([1, 1, 1, 2]), st.booleans()), max_size=8),
    st.sampled_from([{}, {"layout": "csc"}, {"duplicates": "last"}, {"axes": (1, 0)}]),
    st.data(),
)
def test_an_edge_that_is_listed_both_ways_is_one_edge(tmp_path_factory, edges, packing, data):
    folder = tmp_path_factory.mktemp("edges")
    rows = [f"{a} {b} {weight}\n" for a, b, weight, _is_twice in edges]
    rows += [f"{b} {a} {weight}\n" for a, b, weight, is_twice in edges if is_twice]
    cut, paths = data.draw(st.integers(0, len(rows))), [folder / name for name in ("all.edges", "a.edges", "b.edges")]
    for path, own in zip(paths, (rows, rows[:cut], rows[cut:]), strict=True):
        path.write_text("0 0 1\n" * (2 if own is rows else 1) + "".join(own))
    options = {"shape": (5, 5), "index_base": 0, "layout": "coo", "fsync": False, **packing}
    expected = outcome(lambda: spt.convert(paths[0], folder / "whole.h5", source_symmetry="symmetric", **options))
    for source in (paths[0], paths[1:]):
        convert = partial(sptstore.dask.convert, source, folder / "out", symmetry="symmetric", block_size=16, **options)
        assert (outcome(convert) is None) == (expected is None)
        if expected is None:
            assert_same_storage(spt.load(folder / "out"), spt.load(folder / "whole.h5"))


@pytest.mark.parametrize(
    ("rows", "count", "entries"),
    [("1 2\n2 1\n3 1\n", 2, 4), ("1 2\n2 1\n3 1\n", 3, 4), ("1 2\n3 2\n3 1\n", 2, None), ("2 1\n3 1\n", 1, None)],
)
def test_a_header_counts_the_rows_or_the_edges(tmp_path, rows, count, entries):
    (path := tmp_path / "out.net").write_text(f"% sym unweighted\n% {count} 3 3\n{rows}")
    if entries is None:
        with pytest.raises(spt.FormatError, match=f"header declares {count}"):
            sptstore.dask.convert(path, tmp_path / "out", block_size=4)
    else:
        sptstore.dask.convert(path, tmp_path / "out", block_size=4)
        assert spt.load(tmp_path / "out").equals(spt.load(path)) and spt.load(path).nnz == entries


def test_a_list_of_files_is_read_in_its_order(tmp_path):
    paths = [tmp_path / "b.tns", tmp_path / "a.tns"]
    paths[0].write_text("1 1 1\n2 5 2\n")
    paths[1].write_text("1 1 3\n4 1 4\n")
    sptstore.dask.convert(paths, tmp_path / "out", duplicates="last")
    assert listed(spt.load(tmp_path / "out")) == [((0, 0), 3), ((1, 4), 2), ((3, 0), 4)]
    paths[1].write_text("0 1 3\n")
    with pytest.raises(spt.FormatError, match="index_base"):
        sptstore.dask.convert(paths, tmp_path / "out")


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_read_gives_sparse_chunks(tmp_path, matrix_file, layout):
    sptstore.dask.convert(matrix_file, tmp_path / "out", layout=layout, slabs=3)
    spt.convert(matrix_file, tmp_path / "one.h5", layout=layout)
    assert sptstore.dask.read(tmp_path / "out").numblocks == ((3, 1) if layout == "csr" else (1, 3))
    for name in ("out", "one.h5"):
        assert spt.as_tensor(sptstore.dask.read(tmp_path / name).compute()).equals(spt.load(matrix_file))


def test_the_client_reads_no_entries(tmp_path, matrix_file, monkeypatch):
    with monkeypatch.context() as patch:
        # Entries are either loaded, or come in batches that a budget sizes.
        patch.delattr("sptstore.io.open_file.OpenFile.read")
        patch.delattr("sptstore.io.work.Budget")
        sptstore.dask.convert(matrix_file, tmp_path / "out")
    assert spt.info(tmp_path / "out")[0].shape == (400, 300)


@pytest.mark.parametrize("step", ["open_part", "slab_of"], ids=["while parsing", "while writing"])
def test_a_killed_worker_changes_nothing(client, tmp_path, matrix_file, step):
    def die_once(mark):
        from sptstore.io.cluster import tasks

        original = getattr(tasks, step)

        def dying(*arguments):
            result = original(*arguments)
            try:
                os.mkdir(mark)
            except (FileExistsError, FileNotFoundError):
                return result
            os.kill(os.getpid(), signal.SIGKILL)

        setattr(tasks, step, dying)

    client.wait_for_workers(2)
    client.run(die_once, mark := tmp_path / "died")
    sptstore.dask.convert(matrix_file, folder := tmp_path / "out", layout="csr", block_size=100_000, slabs=4)
    assert mark.exists()
    assert_same_storage(spt.load(folder), spt.load(matrix_file, layout="csr"))
    assert len(os.listdir(folder)) == 5


def test_a_bad_line_has_its_number_and_the_old_folder_stands(tmp_path, matrix_file):
    sptstore.dask.convert(matrix_file, folder := tmp_path / "out")
    names, old = sorted(os.listdir(folder)), spt.load(folder)
    (bad := tmp_path / "bad.mtx").write_text(BANNER + "9 9 5002\n" + "1 1 1\n" * 5000 + "1 x 1\n1 y 1\n")
    with pytest.raises(spt.FormatError, match="x") as caught:
        sptstore.dask.convert(bad, folder, block_size=1000)
    assert (caught.value.path, caught.value.line) == (str(bad), 5003)
    assert sorted(os.listdir(folder)) == names
    assert_same_storage(spt.load(folder), old)


def test_converting_again_replaces_our_files_and_spares_others(tmp_path, matrix_file):
    folder = tmp_path / "out"
    for slabs in (4, 2):
        sptstore.dask.convert(matrix_file, folder, slabs=slabs)
    assert len(os.listdir(folder)) == 3
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match="overwrite"):
        sptstore.dask.convert(matrix_file, folder)
    sptstore.dask.convert(matrix_file, folder, overwrite=True)
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(("layout", "entries"), [("csr", 1), ("dense", 4)])
def test_the_zeros_of_an_array_file_are_padding(tmp_path, layout, entries):
    spt.save(tmp_path / "a.mtx", np.array([[0.0, 2.0], [0.0, 0.0]]))
    sptstore.dask.convert(tmp_path / "a.mtx", tmp_path / "out", layout=layout)
    assert spt.load(tmp_path / "out").nnz == entries


def test_results_that_pydata_keeps_in_the_fill_value(tmp_path, client):
    spt.save(path := tmp_path / "t.h5", spt.as_tensor(dense := np.array([[1.0, 0], [0, 3]]), layout="csr"))
    array = sptstore.dask.read(path)
    for operation in (np.sum, np.exp, lambda a: a + 1, lambda a: a == 0, lambda a: (a > 0).any()):
        np.testing.assert_allclose(sparse.as_coo(operation(array).compute()).todense(), operation(dense))
    # A worker that joins later is only handed a chunk, and reads none.
    chunk, earlier = (array + 1).compute(), set(client.nthreads())
    client.cluster.scale(3)
    try:
        client.wait_for_workers(3)
        (late,) = set(client.nthreads()) - earlier
        there = client.scatter(chunk, workers=[late])
        assert client.submit(operator.neg, there, workers=[late]).result().fill_value == -1
    finally:
        client.cluster.scale(2)


def test_writers_of_one_folder_take_turns(tmp_path, matrix_file):
    spt.save(other := tmp_path / "b.mtx", random_tensor(2_000, (50, 60), layout="coo"))
    sources = [matrix_file, other] * 2
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda source: sptstore.dask.convert(source, tmp_path / "out", slabs=2, fsync=False), sources))
    assert any(spt.load(tmp_path / "out").equals(spt.load(source)) for source in sources)
    assert len(os.listdir(tmp_path / "out")) == 3


def test_nothing_is_more_readable_than_what_it_replaces(tmp_path, matrix_file, monkeypatch):
    sptstore.dask.convert(matrix_file, folder := tmp_path / "out", slabs=2)
    next(folder.glob("slab-*")).chmod(0o600)
    modes, replace = [], os.replace

    def noting(old, new):
        modes.extend([os.stat(old).st_mode, os.stat(os.path.dirname(old)).st_mode])
        replace(old, new)

    monkeypatch.setattr(os, "replace", noting)
    sptstore.dask.convert(matrix_file, folder, slabs=3)
    assert len(modes) == 8 and not any(mode & 0o077 for mode in modes)


def test_only_the_old_tensor_is_removed(tmp_path, matrix_file):
    sptstore.dask.convert(matrix_file, first := tmp_path / "first", slabs=1)
    (folder := tmp_path / "links").mkdir()
    for path in first.iterdir():
        (folder / path.name).symlink_to(path)
    kept = shutil.copy(next(first.glob("slab-*")), folder / "slab-01234567-00000.h5")
    with pytest.raises(FileExistsError, match="other files"):
        sptstore.dask.convert(matrix_file, folder)
    sptstore.dask.convert(matrix_file, folder, layout="csr", slabs=1, overwrite=True)
    assert len(os.listdir(folder)) == 3 and spt.load(kept).equals(spt.load(first))
    spt.save(slab := next(first.glob("slab-*")), [[1]], key="mine")
    with pytest.raises(FileExistsError, match="overwrite"):
        sptstore.dask.convert(matrix_file, first)
    assert spt.load(slab, key="mine")[0, 0] == 1


def test_a_source_is_never_replaced(tmp_path, matrix_file):
    (folder := tmp_path / "out").mkdir()
    source = shutil.copy(matrix_file, folder / "manifest.json")
    with pytest.raises(FileExistsError, match="destroy this source"):
        sptstore.dask.convert(source, folder, overwrite=True)
    assert source.read_bytes() == matrix_file.read_bytes()


@pytest.mark.parametrize("moves", [1, 3], ids=["before the manifest", "after it"])
def test_the_next_writer_tidies_up_after_a_killed_one(tmp_path, matrix_file, monkeypatch, moves):
    sptstore.dask.convert(matrix_file, folder := tmp_path / "out", slabs=2)
    replace, moved = os.replace, []

    def stopping(old, new):
        moved.append(replace(old, new))
        if len(moved) == moves:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", stopping)
        patch.setattr("sptstore.io.cluster.replacing.Replacement.tidy", lambda _self: None)
        sptstore.dask.convert(matrix_file, folder, slabs=2)
    assert spt.load(folder).equals(spt.load(matrix_file))
    sptstore.dask.convert(matrix_file, folder, slabs=1)
    assert len(os.listdir(folder)) == 2


def test_a_source_that_changes_after_its_header_is_refused(tmp_path, matrix_file, monkeypatch):
    from sptstore.io.cluster import tasks

    def changing(*arguments, parts_of=tasks.parts_of):
        matrix_file.write_bytes(matrix_file.read_bytes() + b"\n")
        return parts_of(*arguments)

    monkeypatch.setattr(tasks, "parts_of", changing)
    with pytest.raises(spt.FormatError, match="changed while it was read"):
        sptstore.dask.convert(matrix_file, tmp_path / "out")


def test_a_comment_does_not_stand_in_the_way_of_the_next_conversion(tmp_path, matrix_file):
    for comment, expected in (("mine", "mine"), (None, "noise"), ("", None)):
        sptstore.dask.convert(matrix_file, tmp_path / "out", comment=comment, slabs=1)
        assert spt.info(tmp_path / "out")[0].comment == expected


@pytest.mark.parametrize("last", ["9007199254740993", "0.5", "x"])
def test_a_late_value_is_read_as_load_reads_it(tmp_path, last):
    (path := tmp_path / "a.tns").write_text("".join(f"{row} 1 1\n" for row in range(1, 3000)) + f"1 2 {last}\n")
    expected = outcome(lambda: spt.convert(path, tmp_path / "whole.h5", layout="coo"))
    assert outcome(lambda: sptstore.dask.convert(path, tmp_path / "out", block_size=5000)) == expected
    if expected is None:
        assert_same_storage(spt.load(tmp_path / "out"), spt.load(tmp_path / "whole.h5"))


def test_read_takes_a_url(tmp_path):
    spt.save(path := tmp_path / "a.spt", eye := spt.as_tensor(np.eye(4), layout="csr"))
    assert spt.as_tensor(sptstore.dask.read(path.as_uri()).compute()).equals(eye)
