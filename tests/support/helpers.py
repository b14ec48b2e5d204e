import io
import json
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import sptstore as spt

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
BANNER = "%%MatrixMarket matrix coordinate real general\n"

EIGHT_BIT = ["e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz"]
SMALL_FLOATS = [np.dtype(t) for t in [np.float16, ml_dtypes.bfloat16, *(f"float8_{name}" for name in EIGHT_BIT)]]
INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
REAL_DTYPES = [np.dtype("float64"), np.dtype("float32"), np.dtype(bool), *INTEGERS, *SMALL_FLOATS]
DTYPES = [*REAL_DTYPES, np.dtype("complex64"), np.dtype("complex128")]
NO_ZERO = np.dtype(ml_dtypes.float8_e8m0fnu)


def cases(name):
    records = map(json.loads, (DATA / name).read_text().splitlines())
    return pytest.mark.parametrize("case", [pytest.param(record, id=record["id"]) for record in records])


def columns(points, ndim):
    return np.array(points, dtype=np.int64).reshape(len(points), ndim).T


def listed(tensor):
    """(coordinates, value) of every stored entry."""
    coords, values = tensor.entries()
    return list(zip(map(tuple, coords.T.tolist()), values.tolist(), strict=True))


def nonzero(entries):
    return {point: value for point, value in dict(entries).items() if value != 0}


def assert_same_bits(actual, expected):
    """NaN payloads aside."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if actual.dtype.kind == "c":
        actual, expected = np.stack([actual.real, actual.imag]), np.stack([expected.real, expected.imag])
    with np.errstate(invalid="ignore"):
        is_nan = expected != expected
        np.testing.assert_array_equal(actual != actual, is_nan)
    bits = f"u{actual.itemsize}"
    np.testing.assert_array_equal(actual[~is_nan].view(bits), expected[~is_nan].view(bits))


def assert_same_entries(actual, expected):
    assert actual.shape == expected.shape
    np.testing.assert_array_equal(actual.entries()[0], expected.entries()[0])
    assert_same_bits(actual.entries()[1], expected.entries()[1])


def read(text, **options):
    return spt.load(io.BytesIO(text.encode() if isinstance(text, str) else text), **options)


def written(tensor, format, **options):
    spt.save(target := io.BytesIO(), tensor, format=format, **options)
    return target.getvalue().decode()


def random_tensor(count, shape, seed=0, **options):
    rng = np.random.default_rng(seed)
    coords = [rng.integers(0, extent, count) for extent in shape]
    return spt.Tensor.from_coo(coords, rng.standard_normal(count), shape, **options)


def run_python(code, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
