import ml_dtypes
import numpy as np
import pytest
from helpers import DTYPES, NO_ZERO, SMALL_FLOATS, assert_same_bits

import sptstore as spt
from sptstore import Tensor


def vector(values):
    return Tensor.from_coo([np.arange(len(values))], values)


def summed(values, dtype):
    return Tensor.from_coo([[0] * len(values)], np.array(values, dtype)).values[0]


@pytest.mark.parametrize("dtype", [*SMALL_FLOATS, NO_ZERO], ids=str)
def test_small_floats_agree_with_ml_dtypes(dtype):
    every = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
    with np.errstate(invalid="ignore"):
        wide = every.astype(np.float64)
    assert_same_bits(vector(every).astype("float64").values, wide)
    assert_same_bits(vector(wide).astype(dtype).values, every)
    assert vector(every).count_nonzero() == np.count_nonzero(wide)
    finite = np.unique(wide[np.isfinite(wide)])[1:]
    for share in (0.25, 0.5, 0.75):
        between = finite[:-1] + share * np.diff(finite)
        assert_same_bits(vector(between).astype(dtype).values, between.astype(dtype))
    with pytest.raises(spt.LayoutError, match="outside the range"):
        vector([finite[-1] * 2]).astype(dtype)


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_zero_and_one_cast_between_all_types(source):
    for target in DTYPES:
        assert_same_bits(vector(np.array([0, 1]).astype(source)).astype(target).values, np.array([0, 1]).astype(target))


@pytest.mark.parametrize(
    ("value", "dtype", "message"),
    [
        (1.5, "int64", "1.5 would lose its fraction"),
        (2**53 + 1, "float64", "9007199254740993 would be inexact"),
        (2**64 - 1, "float64", "inexact"),
        (2049, "float16", "inexact"),
        (1 + 2j, "float64", r"1\+2j would lose its imaginary part"),
        (1e39, "float32", "outside"),
        (1e39j, "complex64", "outside"),
        (2.0**63, "int64", "outside"),
        (-129, "int8", "outside"),
        (-1, "uint64", "outside"),
        (2, "bool", "outside"),
        (np.nan, "int32", "outside"),
        (np.inf, "float8_e4m3fn", "outside"),
        (1.0, "U3", "cannot hold"),
    ],
)
def test_lossy_casts(value, dtype, message):
    with pytest.raises(spt.LayoutError, match=message):
        vector([value]).astype(dtype)


def test_casts_at_the_edge():
    assert vector([-(2.0**63)]).astype("int64").values[0] == -(2**63)
    assert vector([0.1, np.inf, 1e-60]).astype("float32").values.tolist() == [np.float32(0.1), np.inf, 0]


def test_sums():
    assert summed([127, 1, -2], "int8") == 126
    assert summed([-(2**63), 5, -5], "int64") == -(2**63)
    assert summed([True, False, True], bool) == np.True_
    assert summed([2048, 1, 1], "float16") == 2050
    assert summed([np.inf, 1], "float32") == np.inf
    assert summed([1 + 2j, 3 - 1j], "complex64") == 4 + 1j
    for values, dtype in [
        ([127, 1], "int8"),
        ([-(2**63)] * 2, "int64"),
        ([2**64 - 1, 1], "uint64"),
        ([1e308] * 2, float),
        ([6e4] * 2, "float16"),
    ]:
        with pytest.raises(spt.LayoutError, match="overflows"):
            summed(values, dtype)


def test_equals_is_exact_across_types():
    assert vector([np.nan, -0.0, 2.0]).equals(Tensor.from_coo([[2, 0, 2]], np.array([1, np.nan, 1], "complex64")))
    assert not vector([2**53 + 1]).equals(vector([2.0**53]))
    assert not vector([1, 0]).equals(vector([1]))
    assert not vector([1, 0]).equals(vector([0, 1]))
    assert not vector([1, 0]).equals(vector([1, 1]))


def test_a_type_without_zero_is_never_padded():
    tensor = Tensor.from_coo([[1]], np.array([4.0]).astype(NO_ZERO))
    assert tensor[1] == 4
    for ask in (tensor.to_dense, lambda: tensor[0]):
        with pytest.raises(spt.LayoutError, match="no zero"):
            ask()


def test_input_is_taken_as_it_is_meant():
    assert vector(np.array([1.5, 2.5], ">f4")).values.tolist() == [1.5, 2.5]
    for values in ([2**53 + 1, 0.5], np.ma.array([1, 2], mask=[0, 1])):
        with pytest.raises(spt.LayoutError):
            vector(values)


@pytest.mark.parametrize("dtype", SMALL_FLOATS, ids=str)
def test_duplicates_in_a_narrow_float_are_summed_wide_and_rounded_once(dtype):
    count = int(min(5000, float(ml_dtypes.finfo(dtype).max) * 4))
    tensor = Tensor.from_coo(np.zeros((1, count), int), np.full(count, 0.25, dtype), (1,))
    assert tensor.values[0] == np.float64(count / 4).astype(dtype)


def test_a_narrow_sum_may_leave_its_range_and_come_back():
    values = np.float16([60000, 60000, -60000])
    assert Tensor.from_coo([[0, 0, 0]], values, (1,)).values.tolist() == [60000]
    with pytest.raises(spt.LayoutError, match="overflows float16"):
        Tensor.from_coo([[0, 0]], values[:2], (1,))
