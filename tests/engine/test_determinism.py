"""Results depend neither on the number of threads nor on the CPU's vector instructions."""

import hashlib
import io

import numpy as np
import pytest
from helpers import ROOT, run_python

import sptstore as spt

COUNT, SHAPE = 2_200_000, (70_000, 90_000)  # enough to give each of 16 threads a share


def results(threads):
    rng = np.random.default_rng(0)
    coords = [(extent ** rng.random(COUNT)).astype(int) - 1 for extent in SHAPE]
    values = np.append(rng.standard_normal(COUNT // 2), rng.standard_normal(COUNT // 2).round(3))
    tensor = spt.Tensor.from_coo(coords, values, SHAPE, layout="coo_unordered", threads=threads)
    for format in ("mtx", "tns", "hdf5"):
        spt.save(file := io.BytesIO(), tensor, format=format, threads=threads)
        if format != "hdf5":
            yield np.frombuffer(file.getvalue(), np.uint8)
        yield from spt.load(io.BytesIO(file.getvalue()), threads=threads).entries()
    for layout in ("csr", "csc", "dcsr", "coo_aos", "bsr:2x2"):
        tensor = tensor.to_layout(layout, threads=threads)
        yield from (*tensor.disassemble()[0], tensor.values)
    spt.sort_coo(coords, values, order=[1], threads=threads)
    yield from (*coords, values)


def digests(threads):
    return [hashlib.sha1(array.tobytes()).hexdigest() for array in results(threads)]


@pytest.fixture(scope="module")
def expected():
    return digests(1)


@pytest.mark.parametrize("threads", [2, 3, 16, 64])
def test_any_number_of_threads(expected, threads):
    assert digests(threads) == expected


def test_the_portable_path(expected, monkeypatch):
    monkeypatch.setenv("SPTSTORE_PORTABLE", "1")
    monkeypatch.setenv("PYTHONPATH", f"{ROOT}/tests/support:{ROOT}/tests/engine", prepend=":")
    assert run_python("from test_determinism import digests; print(*digests(2))").split() == expected


@pytest.mark.parametrize("threads", [1, 2, 16])
@pytest.mark.parametrize("dtype", ["int8", "complex128"])
@pytest.mark.parametrize("chances", [[1e-4], [0.03], [0.5], [0.97], [1], [1, 0, 0], [0, 0, 1], [0, 0.9, 0, 0.1, 1, 0]])
def test_survivors_close_up_wherever_the_duplicates_are(chances, dtype, threads):
    rng = np.random.default_rng(0)
    is_first = rng.random(COUNT) >= np.array(chances)[np.arange(COUNT) * len(chances) // COUNT]
    is_first[0] = True
    coords, values = np.divmod(np.cumsum(is_first), 1000), rng.integers(-99, 99, COUNT).astype(dtype)
    tensor = spt.Tensor.from_coo(coords, values, SHAPE, layout="dcsr", duplicates="first", threads=threads)
    found_coords, found_values = tensor.entries()
    assert np.array_equal(found_coords, np.array(coords)[:, is_first])
    assert np.array_equal(found_values, values[is_first])
