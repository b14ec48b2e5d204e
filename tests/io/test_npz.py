"""NumPy's files, against the libraries that write them."""

import dataclasses
import gzip
import io
import shutil
import subprocess
import tracemalloc
import zipfile
from contextlib import nullcontext

import h5py
import numpy as np
import pytest
import scipy.sparse
import sparse
from helpers import random_tensor, read
from peers import peer

import sptstore as spt

DENSE = np.array([[0, 5, 0, 1], [2, 0, 0, 0], [0, 0, 7, 0], [0, 3, 0, 0], [0, 0, 0, 0], [4, 0, 0, 0]], np.float32)
CUBE = DENSE.reshape(2, 3, 4)
CSR = scipy.sparse.csr_array(DENSE)
ARRAYS = {"data": CSR.data, "indices": CSR.indices, "indptr": CSR.indptr, "shape": CSR.shape}


def archive(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


@pytest.mark.parametrize("compressed", [True, False])
@pytest.mark.parametrize(
    "array",
    [
        *(CSR.asformat(name) for name in ("csr", "csc", "coo", "dia")),
        CSR.tobsr((2, 2)),
        CSR.tobsr((1, 1)),
        scipy.sparse.csr_matrix(DENSE > 0),
        scipy.sparse.csr_array(DENSE[0]),
        scipy.sparse.coo_array(CUBE * 1j),
        scipy.sparse.csc_array((0, 3)),
        scipy.sparse.csr_array(([1, 2, 3], [1, 0, 1], [0, 3])),
    ],
    ids=repr,
)
def test_scipy_and_we_read_each_other(array, compressed, tmp_path):
    if array.ndim != 2:
        pytest.importorskip("scipy", "1.17")
    scipy.sparse.save_npz(path := tmp_path / "a.npz", array, compressed)
    tensor = spt.load(path)
    np.testing.assert_array_equal(tensor.to_dense(), array.toarray(), strict=True)
    assert spt.check(path)[0].shape == spt.info(path, scan=True)[0].shape == array.shape
    spt.save(path, tensor, compression=None if compressed else "none")
    np.testing.assert_array_equal(scipy.sparse.load_npz(path).toarray(), array.toarray(), strict=True)
    assert spt.load(path).equals(tensor)


@pytest.mark.parametrize(
    ("dense", "axes"), [(CUBE, None), (CUBE, (0,)), (CUBE, (0, 2)), (CUBE, (1,)), (DENSE, (1,)), (DENSE[0], None)]
)
def test_pydata_and_we_read_each_other(dense, axes, tmp_path):
    # Its own conversions take seconds to compile.
    array = sparse.COO.from_numpy(dense)
    if axes:
        order = [*axes, *(axis for axis in range(dense.ndim) if axis not in axes)]
        rows = scipy.sparse.csr_array(dense.transpose(order).reshape(np.prod([dense.shape[axis] for axis in axes]), -1))
        array = sparse.GCXS((rows.data, rows.indices, rows.indptr), dense.shape, compressed_axes=axes)
    sparse.save_npz(path := tmp_path / "a.npz", array)
    np.testing.assert_array_equal(spt.load(path).to_dense(), dense, strict=True)
    if dense.ndim != 2:
        spt.save(ours := tmp_path / "ours.npz", spt.load(path).to_layout("csf"))
        np.testing.assert_array_equal(sparse.load_npz(ours).todense(), dense, strict=True)


@pytest.mark.parametrize("array", [CSR, CSR.tocsc() * 1j, CSR.tocoo() > 0])
def test_the_binsparse_references_archives(array, tmp_path):
    peer("binsparse").save_binsparse(peer("binsparse.conversions").from_scipy(array), tmp_path / "a.npz")
    np.testing.assert_array_equal(spt.load(tmp_path / "a.npz").to_dense(), array.toarray(), strict=True)


@pytest.mark.parametrize("stating", [{}, {"target_symmetry": "symmetric"}])
@pytest.mark.parametrize("layout", ["csr", "bsr:2x2"])
def test_binsparse_says_the_same_in_an_archive_as_in_hdf5(layout, stating, tmp_path):
    (source := tmp_path / "a.mtx").write_text("%%MatrixMarket matrix coordinate pattern symmetric\n4 4 2\n2 1\n4 4\n")
    paths = tmp_path / "a.h5", tmp_path / "a.npz"
    spt.convert(source, paths[0], layout=layout, dim_names=("from", "to"), comment="a graph", **stating)
    with h5py.File(paths[0]) as file:
        descriptor, arrays = file.attrs["binsparse"].decode(), {name: file[name][()] for name in file}
    np.savez(paths[1], binsparse=descriptor, **arrays)
    for options in ({}, {"triangle": "upper"}):
        (expected,), (found,) = (spt.info(path, **options) for path in paths)
        assert found == dataclasses.replace(expected, format="npz") and found.dim_names == ("from", "to")
        assert spt.load(paths[1], **options).equals(spt.load(paths[0], **options))
    np.savez(paths[1], binsparse=descriptor.replace("a graph", "a giraffe"), **arrays)
    with pytest.raises(spt.FormatError, match="does not match its checksum"):
        spt.load(paths[1])


@pytest.mark.parametrize("array", [CUBE, np.asfortranarray(CUBE), CUBE.astype(">i2"), np.float16(3), DENSE[:0]])
def test_dense_arrays(array, tmp_path):
    np.save(path := tmp_path / "a.npy", array)
    for tensor in (spt.load(path), read(gzip.compress(path.read_bytes())), read(archive(x=array))):
        np.testing.assert_array_equal(tensor.to_dense(), array)
    spt.convert(path, tmp_path / "a.npz")
    np.testing.assert_array_equal(spt.load(tmp_path / "a.npz").to_dense(), array)


@pytest.mark.parametrize("layout", ["csr", "coo_aos", "dcsc", "bsr:2x7"])
def test_many_pieces_do_not_depend_on_the_threads(layout, tmp_path):
    tensor, files = random_tensor(300_000, (700, 700), layout=layout), [io.BytesIO(), io.BytesIO()]
    for threads, file in enumerate(files, 1):
        spt.save(file, tensor, format="npz", threads=threads, comment="é")
    assert files[0].getvalue() == files[1].getvalue() and zipfile.ZipFile(files[0]).testzip() is None
    (path := tmp_path / "a.npz").write_bytes(files[0].getvalue())
    assert spt.load(path, threads=2).equals(tensor) and spt.info(path)[0].comment == "é"
    with pytest.raises(spt.LimitError):
        spt.load(path, memory_limit="1MB")


def test_keys_choose_among_arrays_and_matrices_saved_by_hand(tmp_path):
    data = archive(**{f"adj_{name}": array for name, array in ARRAYS.items()}, labels=[1, 2], names=["a"])
    (path := tmp_path / "graph.npz").write_bytes(data)
    assert [facts.key for facts in spt.info(path)] == ["adj", "labels"]
    np.testing.assert_array_equal(spt.load(path, key="adj").to_dense(), DENSE)
    with pytest.raises(spt.FormatError, match="`key` to one of adj, labels"):
        spt.load(path)
    with pytest.raises(FileExistsError):
        spt.save(path, DENSE)
    assert path.read_bytes() == data
    with pytest.warns(spt.DataWarning, match="leaves behind extra"):
        spt.convert(io.BytesIO(archive(**ARRAYS, format="csr", extra=[1])), path, overwrite=True)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"data": np.array([print] * 6)}, "pickle"),
        ({"indices": CSR.indices + 1}, "indices"),
        ({"indices": CSR.indices / 2}, "integers"),
        ({"indptr": CSR.indptr[::-1]}, "indptr"),
        ({"shape": (-6, 4)}, "shape"),
        ({"shape": (2**60, 4)}, "indptr"),
        ({"format": "lil"}, "unknown"),
        ({"fill_value": 1.0}, "fill_value"),
    ],
)
def test_every_array_is_validated(change, problem):
    with pytest.raises(spt.FormatError, match=problem):
        read(archive(**ARRAYS | {"format": "csr"} | change))


def test_nothing_is_unpickled_or_allocated_on_trust():
    with pytest.raises(spt.FormatError, match=r"pickle.*save_npz"):
        read(archive(matrix=CSR))
    np.lib.format.write_array_header_1_0(
        vast := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (2**50,)}
    )
    with pytest.raises(spt.LimitError):
        read(vast.getvalue())


def test_a_changed_byte_is_refused_or_harmless():
    scipy.sparse.save_npz(file := io.BytesIO(), CSR)
    data, rng = file.getvalue(), np.random.default_rng(0)
    for place in range(len(data)):
        damaged = data[:place] + bytes([data[place] ^ 1 << rng.integers(8)]) + data[place + 1 :]
        try:
            np.testing.assert_array_equal(read(damaged, format="npz").to_dense(), DENSE)
        except spt.Error:
            continue


def test_types_that_others_could_not_read_are_refused(tmp_path):
    with pytest.raises(spt.FormatError, match="cannot hold bfloat16"):
        spt.save(tmp_path / "a.npz", spt.as_tensor(CUBE).astype("bfloat16"))
    assert not list(tmp_path.iterdir())


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as target:
        for name, data in members.items():
            target.writestr(name, data)
    return file.getvalue()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]


@pytest.mark.parametrize("method", METHODS)
def test_an_array_may_be_far_larger_than_its_member(method):
    array = np.repeat(np.arange(3.0), 100_000)
    np.testing.assert_array_equal(read(zipped({"é.npy": npy(array)}, method), key="é").to_dense(), array)


@pytest.mark.unsanitized
@pytest.mark.parametrize("holder", ["stream", "gzip", "header", *METHODS])
def test_a_size_is_not_allocated_on_trust(holder):
    header, size = io.BytesIO(), 200_000_000
    np.lib.format.write_array_header_1_0(header, {"descr": "|u1", "fortran_order": False, "shape": (size,)})
    data = header.getvalue() + np.random.default_rng(0).bytes(250_000)
    if holder == "header":
        data = b"\x93NUMPY\2\0" + size.to_bytes(4, "little") + data
    elif holder == "gzip":
        data = gzip.compress(data)
    elif holder in METHODS:
        data = zipped({"a.npy": data}, holder)
        at = data.rindex(b"PK\1\2") + 24
        data = data[:at] + (size + header.tell()).to_bytes(4, "little") + data[at + 4 :]
    tracemalloc.start()
    try:
        with pytest.raises(spt.FormatError):
            read(data)
        assert tracemalloc.get_traced_memory()[1] < size // 10
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("data", [DENSE, DENSE[0]])
@pytest.mark.parametrize(
    "other",
    [
        {"coords": np.linspace(0, 1, 4)},
        {"coords": [[1, 2], [3, 4]]},
        {"format": "RGB"},
        {"format": 3},
        {"row": 1, "col": 2},
        {"binsparse": [1]},
    ],
    ids=str,
)
def test_ordinary_arrays_may_have_the_names_of_a_sparse_one(data, other):
    file = archive(data=data, shape=data.shape, **other)
    np.testing.assert_array_equal(read(file, key="data").to_dense(), data)
    assert "data" in [facts.key for facts in spt.check(io.BytesIO(file))]


def test_any_array_loads_by_its_name():
    np.testing.assert_array_equal(read(archive(data=DENSE, shape=(6, 4), format="csr"), key="data").to_dense(), DENSE)
    np.testing.assert_array_equal(read(archive(**ARRAYS, format="csr"), key="indptr").to_dense(), CSR.indptr)


@pytest.mark.parametrize("other", ["row.npy", "offsets.npy", "coords.npy", "comment.npy", "notes.txt"])
def test_whatever_lies_beside_a_matrix_is_named_and_kept(other, tmp_path):
    members = {f"{name}.npy": npy(array) for name, array in (ARRAYS | {"format": "csr"}).items()}
    (path := tmp_path / "a.npz").write_bytes(zipped(members | {other: npy([1, 2])}))
    with pytest.warns(spt.DataWarning, match=f"leaves behind {other.removesuffix('.npy')}"):
        spt.convert(path, tmp_path / "a.mtx")
    with pytest.raises(FileExistsError):
        spt.save(path, DENSE)


@pytest.mark.skipif(shutil.which("jar") is None, reason="needs Java")
@pytest.mark.parametrize("compression", [None, "none"])
def test_java_reads_our_files_as_streams(compression):
    spt.save(file := io.BytesIO(), spt.as_tensor(CSR), format="npz", compression=compression)
    listing = subprocess.run(["jar", "t"], input=file.getvalue(), capture_output=True, check=True).stdout
    assert listing.decode().split() == zipfile.ZipFile(file).namelist()


@pytest.mark.parametrize("compression", [None, "none"])
def test_the_records_of_members_beyond_4_gb(compression, monkeypatch):
    monkeypatch.setattr("sptstore.io.adapters.npz.writer.LARGEST_PLAIN", 0)
    spt.save(file := io.BytesIO(), spt.as_tensor(CSR), format="npz", compression=compression)
    np.testing.assert_array_equal(scipy.sparse.load_npz(io.BytesIO(file.getvalue())).toarray(), DENSE)


@pytest.mark.parametrize("kind", ["plain", "gzip", "fortran", "narrow"])
def test_copies_count_towards_the_limit(kind):
    """Each file's arrays have 2 MB, and all but the plain one need as much again."""
    cells = np.ones((500, 500), order="F" if kind == "fortran" else "C")
    data = archive(x=cells)
    if kind == "narrow":
        indices = np.tile(np.arange(200, dtype=np.uint8), 5000)
        data = archive(data=indices, indices=indices, indptr=np.arange(5001) * 200, shape=(5000, 200), format="csr")
    data = gzip.compress(data) if kind == "gzip" else data
    assert read(data, memory_limit="11MB").nnz
    with nullcontext() if kind == "plain" else pytest.raises(spt.LimitError):
        read(data, memory_limit="3MB")


def test_a_conversion_counts_the_entries_that_it_lists(tmp_path):
    spt.save(source := tmp_path / "a.spt", random_tensor(500_000, (7000, 7000), layout="dcsc"))
    with pytest.raises(spt.LimitError, match="listing the entries"):
        spt.convert(source, tmp_path / "a.npz", memory_limit="19MB")


def test_a_piped_array_can_be_joined(tmp_path):
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    unsorted = archive(format="coo", shape=(2, 4), row=[1, 0], col=[0, 3], data=np.float32([5, 6]))
    spt.convert([Pipe(npy(DENSE)), Pipe(unsorted)], tmp_path / "a.spt", concat_axis=0)
    expected = np.vstack([DENSE, [[0, 0, 0, 6], [5, 0, 0, 0]]])
    np.testing.assert_array_equal(spt.load(tmp_path / "a.spt").to_dense(), expected)
