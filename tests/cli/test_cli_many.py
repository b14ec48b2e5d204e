"""Many files in one command, and completions."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import BANNER, ROOT
from programs import require

import sptstore as spt
from sptstore import cli


@pytest.fixture
def sptstore(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    spt.save("a.v2.mtx.gz", spt.Tensor.from_dense(np.eye(2)))
    spt.save("b.npz", spt.Tensor.from_dense(np.eye(3), layout="csr"))
    Path("bad.mtx").write_text(BANNER + "2 2\n")

    def run(line):
        try:
            status = cli.run(line.split())
        except SystemExit as stop:
            status = stop.code
        return (status, *capfd.readouterr())

    return run


@pytest.mark.parametrize(
    ("to", "suffix"), [("spt", ".spt"), ("hdf5", ".h5"), ("h5ad", ".h5ad"), ("tns.gz", ".tns.gz"), ("10x", "")]
)
def test_a_bad_file_is_reported_and_the_rest_go_on(sptstore, to, suffix):
    status, _, err = sptstore(f"convert a.v2.mtx.gz bad.mtx gone.mtx --to {to} --quiet b.npz --out-dir new/d")
    assert (status, [line.split()[1] for line in err.splitlines()]) == (1, ["bad.mtx,", "gone.mtx:"])
    assert sorted(os.listdir("new/d")) == [f"a.v2{suffix}", f"b{suffix}"]
    assert spt.load(f"new/d/b{suffix}").equals(spt.load("b.npz"))


def test_an_existing_target_needs_force(sptstore):
    assert sptstore("convert b.npz --out-dir d --to .spt")[0] == 0
    status, _, err = sptstore("convert b.npz a.v2.mtx.gz --out-dir d --to spt --dtype int8")
    assert (status, "b.npz: d/b.spt" in err, "wrote d/a.v2.spt" in err) == (1, True, True)
    assert spt.load("d/b.spt").dtype == "float64"
    assert sptstore("convert b.npz a.v2.mtx.gz --out-dir d --to spt --dtype int8 --force")[0] == 0
    assert spt.load("d/b.spt").dtype == "int8"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.v2.mtx.gz b.npz sub/b.mtx --out-dir d --to spt", "b.npz and sub/b.mtx would both be written to d/b.spt"),
        ("b.npz - --out-dir d --to spt", "standard input has no name"),
        ("b.npz --out-dir d", "needs --to"),
        ("a.v2.mtx.gz b.npz --out-dir d --to spd", "spd"),
        ("b.npz --out-dir d --to csv", "give one of them as --to"),
        ("a.v2.mtx.gz b.npz bad.mtx --force", "give IN and OUT"),
        ("b.npz", "give IN and OUT"),
    ],
)
def test_bad_usage_is_refused_before_anything_is_written(sptstore, line, message):
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    status, _, err = sptstore(f"convert {line}")
    assert (status, message in err, err.count("\n")) == (2, True, 1)
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_flags_may_stand_between_in_and_out(sptstore):
    assert sptstore("convert b.npz --layout csc c.spt")[0] == sptstore("convert b.npz --quiet -- -c.spt")[0] == 0
    assert (spt.load("c.spt").layout.name, spt.load("-c.spt").nnz) == ("csc", 3)
    assert sptstore("convert b.npz --quite d.spt")[0] == 2


def test_info_of_many_files_is_a_table(sptstore):
    shutil.copy(ROOT / "examples/constants.mlir", "c.mlir")
    status, out, err = sptstore("info a.v2.mtx.gz bad.mtx b.npz c.mlir")
    header, *rows = out.splitlines()
    assert (status, err.split()[1], header.split()[:4]) == (1, "bad.mtx,", ["file", "key", "format", "shape"])
    assert [row.split()[0] for row in rows] == ["a.v2.mtx.gz", "b.npz", "c.mlir", "c.mlir", "c.mlir"]
    assert rows[1][header.index("shape") :].startswith("3 x 3 ")
    assert "empty slices" in sptstore("info a.v2.mtx.gz b.npz --scan")[1]
    listed = json.loads(sptstore("info a.v2.mtx.gz b.npz --json")[1])
    assert [(each["file"], each["shape"]) for each in listed] == [("a.v2.mtx.gz", [2, 2]), ("b.npz", [3, 3])]


@pytest.mark.parametrize(
    ("words", "expected"),
    [("conv", "convert"), ("convert --out-", "--out-dir"), ("info b.", "b.npz"), ("convert a --duplicates f", "first")],
)
def test_bash_completes(sptstore, words, expected):
    script = sptstore("completion bash")[1]
    script += f"COMP_WORDS=(sptstore {words}); COMP_CWORD={len(words.split())}; _shtab_sptstore; echo $COMPREPLY"
    assert subprocess.run(["bash"], input=script, capture_output=True, text=True).stdout.split() == [expected]


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_the_other_shells_take_their_scripts(sptstore, shell):
    require(shell)
    script = sptstore(f"completion {shell}")[1]
    assert "out-dir" in script
    subprocess.run([shell, "-n"], input=script, text=True, check=True)
