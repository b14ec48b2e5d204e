"""`convert` keeps within its limit, or refuses, with long selections and with tensors that it must hold whole."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from helpers import run_python

import sptstore as spt

pytestmark = [pytest.mark.linux, pytest.mark.unsanitized]

LIMIT, ROWS = 40_000_000, 3_000_000
TWO_OF_FOUR = "(i, j) -> (i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4])"
MEASURE = r"""if True:
    import re, sys, numpy as np, scipy.io, sptstore
    def memory(name):
        return 1024 * int(re.search(name + r":\s+(\d+)", open("/proc/self/status").read())[1])
    np.ones(30_000_000, "u1")  # Once a program has freed such an array, malloc keeps the smaller ones.
    options = eval(sys.argv[3])
    open("/proc/self/clear_refs", "w").write("5")
    before, outcome = memory("VmRSS"), "converted"
    try:
        sptstore.convert(sys.argv[1], sys.argv[2], memory_limit=int(sys.argv[4]), fsync=False, threads=2, **options)
    except sptstore.LimitError:
        outcome = "refused"
    print(outcome, memory("VmHWM") - before)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("sources"), np.arange(ROWS)
    spt.save(
        folder / "tall.spt", spt.Tensor.from_coo([rows, rows % 50], np.ones(ROWS, "f4"), layout="csr"), fsync=False
    )
    matrix = scipy.sparse.csr_array(np.tile([1.0, 0.0], (2000, 1000)))  # 24 MB
    spt.save(folder / "square.spt", matrix, fsync=False)
    spt.save(folder / "square.npz", matrix, fsync=False)
    scipy.io.savemat(folder / "square.mat", {"m": matrix})
    return folder


@pytest.mark.parametrize(
    ("source", "suffix", "options", "expected"),
    [
        ("tall.spt", "spt", f"dict(select=(np.arange({ROWS}) % 10 > 0,))", "converted"),
        ("tall.spt", "spt", f"dict(select=(np.random.default_rng(0).permutation({ROWS}),))", "refused"),
        ("tall.spt", "spt", f"dict(select=(np.zeros({3 * ROWS}, 'i4'),))", "refused"),
        ("square.spt", "spt", "dict(select=(np.arange(1500),), layout='csf:1,0')", "converted"),
        ("square.npz", "spt", "dict(layout='csc')", "converted"),
        ("square.mat", "spt", "dict(layout='csf')", "converted"),
        ("square.spt", "spt", f"dict(layout={TWO_OF_FOUR!r})", "refused"),
        ("square.spt", "mlir", "{}", "refused"),
    ],
)
def test_a_conversion_keeps_within_its_limit(folder, tmp_path, source, suffix, options, expected):
    outcome, peak = run_python(MEASURE, folder / source, tmp_path / f"out.{suffix}", options, LIMIT).split()
    assert outcome == expected and int(peak) <= LIMIT


@pytest.mark.parametrize(("extent", "limit"), [(100_000, 70_000_000), (500_000, 100_000_000)])
def test_unsorted_lists_take_their_share_of_the_limit(tmp_path, extent, limit):
    coords = np.random.default_rng(0).integers(0, extent, (2, 6_000_000))
    tensor = spt.Tensor.from_coo(coords, np.ones(6_000_000), (extent, extent), layout="csr")
    spt.save(tmp_path / "a.spt", tensor, fsync=False)
    options = f"dict(select=(np.random.default_rng(0).permutation({extent}),) * 2)"
    outcome, peak = run_python(MEASURE, tmp_path / "a.spt", tmp_path / "b.spt", options, limit).split()
    assert outcome == "converted" and int(peak) <= limit
