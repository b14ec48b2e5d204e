"""The commands that take a part of a file, or several files."""

import numpy as np
import pytest

import sptstore as spt
from sptstore import cli

ARRAY = np.arange(12.0).reshape(3, 4)


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    for name in ("a.mtx.gz", "a.h5", "a.spt"):
        spt.save(name, spt.as_tensor(ARRAY, layout="csr"), fsync=False)

    def run(line):
        try:
            status = cli.run(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capfd.readouterr())

    return run


@pytest.mark.parametrize(
    ("items", "expected"),
    [("1:,::-2", ARRAY[1:, ::-2]), ("2", ARRAY[2:]), (":,-1", ARRAY[:, 3:]), ("-2:", ARRAY[-2:]), ("5:", ARRAY[5:])],
)
def test_select(run, items, expected):
    assert run(f"convert a.mtx.gz b.spt --select={items}")[0] == 0
    np.testing.assert_array_equal(spt.load("b.spt").to_dense(), expected, strict=True)


def test_select_out_of_range(run):
    status, said = run("convert a.h5 b.spt --select :,4")
    assert status != 0
    assert "index 4" in said
    assert "dimension 1" in said
    assert "Traceback" not in said


def test_concat(run):
    assert run("concat a.mtx.gz a.h5 a.spt -o wide.h5 --axis 1")[0] == 0
    np.testing.assert_array_equal(spt.load("wide.h5").to_dense(), np.hstack([ARRAY] * 3))
    status, said = run("concat a.h5 wide.h5 -o tall.h5")
    assert status != 0
    assert all(part in said for part in ("wide.h5", "dimension 1", "12", "4"))


@pytest.mark.parametrize("name", ["a.mtx.gz", "a.h5", "a.spt"])
def test_head(run, name):
    status, said = run(f"head {name} -n 2 --select 1:")
    assert (status, [line.split() for line in said.splitlines()[1:]]) == (
        0,
        [["(0,", "0)", "4.0"], ["(0,", "1)", "5.0"]],
    )


def test_check_goes_on_after_a_bad_file(run, tmp_path):
    (tmp_path / "bad.tns").write_text("1 1 1\n1 x 1\n")
    status, said = run("check a.h5 bad.tns missing.mtx a.spt")
    assert status != 0
    assert all(part in said for part in ("a.h5: ok", "a.spt: ok", "bad.tns", "missing.mtx"))
