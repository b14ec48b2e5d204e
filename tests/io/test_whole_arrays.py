"""The quick ways to .npy headers and to large plain arrays, beside NumPy's and SciPy's own."""

import gzip
import io
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

import sptstore as spt


@pytest.mark.parametrize("dtype", ["?", "i1", "<u2", ">i4", "<i8", "<f2", "<f4", ">f8", "<c8"])
@pytest.mark.parametrize("shape", [(), (0,), (10,), (3, 4), (2, 0, 3), (2, 1, 3, 2), (1, 2, 1, 2, 3)])
@pytest.mark.parametrize("order", "CF")
def test_usual_and_unusual_headers_give_numpys_array(dtype, shape, order):
    array = np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype, order=order)
    np.save(file := io.BytesIO(), array)
    tensor = spt.load(io.BytesIO(file.getvalue()))
    assert (tensor.shape, tensor.dtype) == (shape, array.dtype.newbyteorder("="))
    assert_array_equal(tensor.to_dense(), array)


@pytest.mark.parametrize("options", [{}, {"chunks": True}, {"compression": "gzip", "shuffle": True}], ids=str)
@pytest.mark.parametrize("mmap", [False, True])
def test_our_checksums_hold_in_the_other_byte_order(tmp_path, options, mmap):
    matrix = scipy.sparse.random_array((900, 900), density=0.5, format="csr", rng=0)
    spt.save(path := tmp_path / "a.h5", matrix)
    with h5py.File(path, "r+") as file:
        for name in list(file):
            array = file.pop(name)[()]
            file.create_dataset(name, data=array.astype(array.dtype.newbyteorder()), **options)
    assert spt.load(path, mmap=mmap).equals(spt.as_tensor(matrix))
    assert spt.check(path, memory_limit="2MB")[0].number_of_entries == matrix.nnz


@pytest.mark.parametrize("change", [-1, 1])
def test_a_header_of_another_length_than_it_states_is_refused(tmp_path, change):
    np.save(path := tmp_path / "a.npy", np.arange(5))
    content = bytearray(path.read_bytes())
    content[8] += change
    path.write_bytes(content)
    with pytest.raises(spt.FormatError):
        spt.load(path)


@pytest.mark.parametrize("layout", ["csr", "coo", "bsr:2x2"])
def test_written_members_are_as_numpy_writes_them(tmp_path, layout):
    spt.save(path := tmp_path / "a.npz", spt.as_tensor(np.eye(4), layout=layout), comment="é")
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            np.save(theirs := io.BytesIO(), np.load(io.BytesIO(ours := archive.read(name))))
            assert ours == theirs.getvalue()


@pytest.mark.parametrize("shape", [(1100, 1030), (3, 400_001), (400_001, 3), (300, 13, 290)])
@pytest.mark.parametrize("threads", [1, 3])
def test_arrays_of_several_shares_and_tiles(tmp_path, shape, threads):
    array = np.arange(np.prod(shape), dtype=float).reshape(shape)
    np.save(tmp_path / "a.npy", array)
    scipy.io.savemat(tmp_path / "a.mat", {"A": array})
    for source in (tmp_path / "a.npy", tmp_path / "a.mat", io.BytesIO((tmp_path / "a.mat").read_bytes())):
        assert np.array_equal(spt.load(source, threads=threads).to_dense(), array)


def test_a_small_file_may_hold_more_than_its_budget(tmp_path):
    count = 2_000_000
    (path := tmp_path / "a.tns.gz").write_bytes(gzip.compress(b"1 2 3\n" * count))
    assert path.stat().st_size < 1 << 16
    assert spt.check(path)[0].number_of_entries == count
    assert spt.info(path, scan=True)[0].duplicates == count - 1
