"""Each limit in the README is refused by a process that has little memory and CPU time."""

import gzip
import json
import re

import h5py
import numpy as np
import pytest
from helpers import BANNER, run_python

import sptstore as spt

CAPPED = """if True:
    import json, os, resource, sys
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    import h5py, sptstore as spt
    os.chdir(sys.argv[1])
    # From what is in use already, because a sanitizer reserves terabytes.
    in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**28,) * 2)
    for call in json.loads(sys.argv[2]):
        resource.setrlimit(resource.RLIMIT_CPU, (int(sum(os.times()[:2])) + 10, resource.RLIM_INFINITY))
        try:
            eval(call)
            print("accepted")
        except Exception as error:
            print(type(error).__name__, str(error)[:200], flush=True)
"""
TERABYTE = 2**40

TEXTS = {
    "rank.tns": "1 " * 66,
    "rank.ttx": BANNER.replace("matrix", "tensor") + "1 " * 65 + "0\n",
    "rank.mlir": f"dense<1> : tensor<{'1x' * 65}i8>",
    "nested.mlir": f"dense<{'[' * 10**6}{']' * 10**6}> : tensor<1xi8>",
    "width.mlir": "dense<1> : tensor<1xi16000000>",
    "splat.mlir": f"dense<1> : tensor<{TERABYTE}xi8>",
    "rows.mtx": f"{BANNER}{TERABYTE} {TERABYTE} 0\n",
    "extent.mtx": f"{BANNER}{2**63} 1 0\n",
    "count.mtx": f"{BANNER}9 9 {TERABYTE}\n1 1 1\n",
}
# A start, and what then fills 32 GiB.
BOMBS = {
    "line.tns.gz": ("1 1\n", "1"),
    "comment.tns.gz": ("", "#" * 63 + "\n"),
    "entries.tns.gz": ("", "1 1\n"),
    "entries.mtx.gz": (f"{BANNER}9 9 {TERABYTE}\n", "1 1 1.0\n"),
    "text.mlir.gz": ("dense<[", "1,"),
}
REFUSALS = {
    "spt.load('rank.tns')": "LimitError .*64",
    "spt.load('rank.ttx')": "LimitError .*64",
    "spt.load('rank.mlir')": "LimitError .*64",
    "spt.load('rank.h5')": "LimitError .*64",
    "spt.Builder([1] * 65, float)": "LimitError .*64",
    "spt.Layout(['dense'] * 65)": "LimitError .*64",
    "spt.load('nested.mlir')": "LimitError .*64",
    "spt.load('nested.h5')": "FormatError ",
    "spt.load('width.mlir')": "LimitError .*4096",
    "spt.load('extent.mtx')": "FormatError .*line 2",
    "spt.load('count.mtx')": f"FormatError .*{TERABYTE}",
    "spt.load('splat.mlir')": "LimitError .*memory_limit",
    "spt.load('unwritten.h5')": "LimitError .*memory_limit",
    "spt.load('rows.mtx', layout='csr')": "LimitError .*memory_limit",
    "spt.load('rows.mtx').to_dense()": "LimitError .*memory",
    "spt.convert('rows.mtx', 'out.h5', layout='dense')": "LimitError ",
    "spt.save('out.tns', [1], comment='c' * (2**24 + 1))": "LimitError .*16 MiB",
    "spt.load('line.tns.gz')": "LimitError .*line 2.*16 MiB",
    "spt.info('line.tns.gz', scan=True)": "LimitError .*line 2.*16 MiB",
    "spt.info('comment.tns.gz')": "LimitError .*16 MiB",
    "spt.convert('comment.tns.gz', 'out.mtx')": "LimitError .*16 MiB",
    "spt.load('entries.tns.gz', threads=2)": "LimitError .*memory",
    "spt.load('entries.mtx.gz', memory_limit='50MB', threads=2)": "LimitError .*memory_limit",
    "spt.load('text.mlir.gz')": "LimitError .*memory",
    "spt.info('text.mlir.gz')": "LimitError .*memory",
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, text in TEXTS.items():
        (folder / name).write_text(text)
    for name, (start, filling) in BOMBS.items():
        member = gzip.compress(filling.encode() * (2**22 // len(filling)))
        (folder / name).write_bytes(gzip.compress(start.encode()) + member * 2**13)
    with h5py.File(folder / "unwritten.h5", "w") as file:
        file.create_dataset("a", (TERABYTE,), float, chunks=(1024,))
    with h5py.File(folder / "nested.h5", "w") as file:
        file.attrs["binsparse"] = "[" * 10**6
    spt.save(folder / "rank.h5", [1])
    with h5py.File(folder / "rank.h5", "r+") as file:
        descriptor = json.loads(file.attrs["binsparse"])["binsparse"]
        file.attrs["binsparse"] = json.dumps({"binsparse": {**descriptor, "shape": [1] * 65}})
    return dict(zip(REFUSALS, run_python(CAPPED, folder, json.dumps(list(REFUSALS))).splitlines(), strict=True))


@pytest.mark.parametrize("call", REFUSALS)
def test_a_limit_is_refused_under_caps(outcomes, call):
    assert re.match(REFUSALS[call], outcomes[call]), outcomes[call]


def long_comment_line(path):
    path.write_text(f"{BANNER}2 2 1\n%{'x' * 3_000_000}\n1 1 1\n")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.mtx", long_comment_line),
        ("a.mtx", lambda path: spt.save(path, np.eye(2), comment="x\n" * 2_000_000)),
        ("a.h5", lambda path: spt.save(path, np.eye(2), comment="x" * 3_000_000)),
    ],
    ids=["a line", "a comment in text", "a comment in HDF5"],
)
def test_text_that_is_held_whole_counts_against_the_limit(tmp_path, name, write):
    write(source := tmp_path / name)
    with pytest.raises(spt.LimitError, match="memory_limit") as caught:
        spt.convert(source, tmp_path / "out.h5", memory_limit="8MB")
    assert caught.value.path == str(source)
    spt.convert(source, tmp_path / "out.h5", memory_limit="100MB")


def test_a_cast_counts_against_the_limit(tmp_path):
    spt.save(path := tmp_path / "a.h5", np.ones(1_000_000, np.int8))
    assert spt.load(path, dtype="int16", memory_limit="5MB").dtype == np.int16
    with pytest.raises(spt.LimitError, match="memory_limit"):
        spt.load(path, dtype="complex128", memory_limit="5MB")
