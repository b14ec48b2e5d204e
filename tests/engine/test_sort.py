import signal

import numpy as np
import pytest
from helpers import INTEGERS, cases
from hypothesis import given
from hypothesis import strategies as st

import sptstore as spt


@cases("sorts.jsonl")
def test_mlir_sorts(case):
    count, width = case["n"], len(case["perm"]) + case["ny"]
    xy, ys = np.array(case["xy"], np.int32).reshape(-1, width), np.array(case["ys"])
    if xy.min() < 0:
        with pytest.raises(spt.LayoutError, match="negative"):
            spt.sort_coo(xy[:count], ys[:count], order=case["perm"])
        return
    spt.sort_coo(xy[:count], ys[:count], order=case["perm"])
    expected = np.reshape(case["xy_out"], (-1, width))
    np.testing.assert_array_equal(xy[:, case["perm"]], expected[:, case["perm"]])
    if case["stable"]:
        assert (xy.tolist(), ys.tolist()) == (expected.tolist(), case["ys_out"])


def check_against_lexsort(keys, threads=None):
    expected = np.lexsort(keys[::-1])
    moved, numbers = [key.copy() for key in keys], np.arange(len(expected))
    spt.sort_coo(moved, numbers, threads=threads)
    np.testing.assert_array_equal(numbers, expected)
    for after, before in zip(moved, keys, strict=True):
        np.testing.assert_array_equal(after, before[expected])


@given(
    st.lists(
        st.tuples(st.sampled_from(INTEGERS), st.integers(0, 64), st.sampled_from([2, 50, 10**4])),
        min_size=1,
        max_size=7,
    ),
    st.sampled_from([0, 1, 2, 31, 33, 600, 9000]),
    st.integers(0, 2**32),
)
def test_keys_of_any_type_and_width(kinds, count, seed):
    rng = np.random.default_rng(seed)
    pools = [rng.integers(0, min(2**bits - 1, np.iinfo(t).max), size, t, endpoint=True) for t, bits, size in kinds]
    check_against_lexsort([rng.choice(pool, count) for pool in pools])


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("kind", ["uniform", "power law", "one row", "reversed", "falling", "few keys", "outlier"])
def test_large_and_skewed(kind, threads):
    rng, count = np.random.default_rng(1), 700_000
    rows, cols = rng.integers(0, 10**6, (2, count))
    rows = {
        "power law": rng.zipf(1.5, count) % 10**6,
        "one row": np.where(rng.random(count) < 0.9, 77, rows),
        "reversed": np.arange(count)[::-1].copy(),
        "falling": np.sort(rows)[::-1].copy(),
        "few keys": rows % 2,
        "outlier": np.append(rows[1:], 2**62),
    }.get(kind, rows)
    check_against_lexsort([rows, cols % 1 if kind in ("few keys", "falling") else cols], threads)


def test_other_columns_and_payloads_of_any_size_follow():
    rng = np.random.default_rng(2)
    coords = rng.integers(-5, 5, (5000, 3)) + np.array([5, 0, 5])
    payloads = [rng.random((5000, 3)), rng.random(5000).astype("S5"), rng.random(10000)[::-2], np.empty((5000, 0))]
    order = np.lexsort([coords[:, 0], coords[:, 2]])
    expected = [array[order] for array in [coords, *payloads]]
    spt.sort_coo(coords, *payloads, order=[2, 0])
    for array, wanted in zip([coords, *payloads], expected, strict=True):
        np.testing.assert_array_equal(array, wanted)


def test_unsafe_arguments_are_refused():
    keys = np.array([2, 1, 0])
    for arguments in [
        ([keys], keys),
        ([keys], np.zeros(2)),
        ([keys], np.zeros(3, object)),
        ([keys * 1.0],),
        (keys,),
        ([np.broadcast_to(1, 3)],),
    ]:
        with pytest.raises(spt.LayoutError):
            spt.sort_coo(*arguments)
    with pytest.raises(spt.LayoutError, match="order"):
        spt.sort_coo([keys], order=[0, 0])
    assert keys.tolist() == [2, 1, 0]


@pytest.mark.parametrize("delay", [0.01, 0.08, 0.16])
def test_an_interrupted_sort_loses_no_entry(delay):
    original = np.random.default_rng(3).integers(0, 2**60, 6_000_000)
    keys, numbers = original.copy(), np.arange(len(original))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, delay)
            spt.sort_coo([keys], numbers, threads=1)
            signal.pause()
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert (original[numbers] == keys).all()
    assert (np.bincount(numbers) == 1).all()


@pytest.mark.parametrize("threads", [1, 3])
def test_large_buckets_side_by_side(threads):
    """The keys fall into a few crowds, each too large to be ordered in cache."""
    rng = np.random.default_rng(0)
    keys = rng.integers(0, 7, 2_100_000) << 40 | rng.integers(0, 5000, 2_100_000)
    expected, places = np.argsort(keys, kind="stable"), np.arange(len(keys))
    spt.sort_coo([keys], places, threads=threads)
    np.testing.assert_array_equal(places, expected)


@pytest.mark.parametrize("threads", [1, 5])
@pytest.mark.parametrize(("extent", "skew"), [(50_000, 1), (300, 1), (50_000, 30)])
def test_a_load_that_uses_up_its_entries(tmp_path, threads, extent, skew):
    """With few duplicates, with little else, and with most entries in one bucket."""
    rng = np.random.default_rng(0)
    coords = (extent * rng.random((2, 1_200_000)) ** skew).astype(int)
    tensor = spt.Tensor.from_coo(coords, rng.integers(1, 9, 1_200_000), (extent, extent), layout="coo_unordered")
    spt.save(path := tmp_path / "a.mtx", tensor, fsync=False)
    loaded, expected = spt.load(path, layout="csr", threads=threads), tensor.to_scipy().tocsr()
    for found, wanted in zip(
        [*loaded.disassemble()[0], loaded.values], [expected.indptr, expected.indices, expected.data], strict=True
    ):
        np.testing.assert_array_equal(found, wanted)
