"""MATLAB's files, of every version."""

import io
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from helpers import read

import sptstore as spt

DENSE = np.array([[0, 5, 0], [2, 0, 7.0]])
SPARSE = scipy.sparse.csc_array(DENSE)
SAMPLES = sorted((Path(scipy.io.matlab.__file__).parent / "tests" / "data").glob("test*_[4-7]*.mat"))
VERSIONS = [{"format": "4"}, {"format": "5"}, {"do_compression": True}]


def mat(variables, **options):
    scipy.io.savemat(file := io.BytesIO(), variables, **options)
    return file.getvalue()


def nested():
    cells, records = np.empty((1, 3), object), np.zeros((1, 2), [("m", object)])
    cells[0, 0], cells[0, 1], cells[0, 2] = "text", SPARSE, {"inner": DENSE}
    records[0, 0], records[0, 1] = (SPARSE,), (2 * SPARSE,)
    return {"Problem": {"A": SPARSE, "title": "x"}, "c": cells, "s": records}


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("array", [SPARSE, SPARSE * 1j, DENSE, DENSE * 1j, scipy.sparse.csc_array((2, 3))])
def test_a_lone_variable(version, array):
    tensor = read(mat({"title": "text", "A": array}, **version))
    np.testing.assert_array_equal(tensor.to_dense(), scipy.sparse.csc_array(array).toarray(), strict=True)
    assert tensor.layout.name == ("csc" if scipy.sparse.issparse(array) else "dense")


def test_cells_and_structs_are_listed(tmp_path):
    (path := tmp_path / "a.mat").write_bytes(mat(nested(), do_compression=True))
    expected = {"Problem/A": 1, "c{2}": 1, "c{3}/inner": 1, "s(1)/m": 1, "s(2)/m": 2}
    assert [facts.key for facts in spt.check(path)] == list(expected)
    for key, factor in expected.items():
        np.testing.assert_array_equal(spt.load(path, key=key).to_dense(), factor * DENSE)
    for key in (None, "Problem/B"):
        with pytest.raises(spt.FormatError, match=r"`key` to one of Problem/A, c\{2\}"):
            spt.load(path, key=key)


def test_cells_and_struct_arrays_of_version_7_3(tmp_path):
    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=512) as file:

        def variable(name, data, kind, dtype=None):
            file.create_dataset(name, data=data, dtype=dtype).attrs["MATLAB_class"] = np.bytes_(kind)
            return file[name].ref

        one, two = (variable(f"#refs#/{factor}", factor * DENSE.T, "double") for factor in (1, 2))
        variable("c", [[one], [variable("#refs#/c", [[two]], "cell", h5py.ref_dtype)], [one]], "cell", h5py.ref_dtype)
        file["c"][2, 0] = file["c"].ref  # A loop is walked once.
        file.create_dataset("s/m", data=[[one], [two]], dtype=h5py.ref_dtype)
        file["s"].attrs["MATLAB_class"] = np.bytes_("struct")
    expected = {"/c{1}": 1, "/c{2}{1}": 2, "/s(1)/m": 1, "/s(2)/m": 2}
    assert [facts.key for facts in spt.info(path)] == list(expected)
    for key, factor in expected.items():
        np.testing.assert_array_equal(spt.load(path, key=key[1:]).to_dense(), factor * DENSE)


@pytest.mark.parametrize("path", [path for path in SAMPLES if "hdf5" not in path.name], ids=lambda path: path.name)
def test_what_matlab_wrote_for_scipys_tests(path):
    theirs = scipy.io.loadmat(path, spmatrix=False)
    tensors = {facts.key: spt.load(path, key=facts.key) for facts in spt.info(path)}
    for name, value in theirs.items():
        if not name.startswith("__") and value.dtype.kind in "biufc":
            dense = value.toarray() if scipy.sparse.issparse(value) else value
            np.testing.assert_array_equal(tensors[name].to_dense(), dense)
            assert tensors[name].dtype.kind in "bfc"


def test_sizes_are_admitted_first():
    with pytest.raises(spt.LimitError):
        read(mat({"c": {"zeros": np.zeros((1000, 1000))}}, do_compression=True), memory_limit="2MB")


@pytest.mark.parametrize("version", VERSIONS)
def test_damage_never_crashes(version):
    data = mat({"A": SPARSE * 1j} if version == VERSIONS[0] else {"p": {"A": SPARSE * 1j}}, **version)
    for place in range(len(data)):
        with pytest.raises(spt.Error):
            read(data[:place], format="mat")
        for byte in (0x20, 0xFF):
            with suppress(spt.Error):
                read(data[:place] + bytes([byte]) + data[place + 1 :], format="mat", memory_limit="10MB")
