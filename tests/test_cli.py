import json
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import BANNER, ROOT, run_python

import sptstore as spt

RING = ROOT / "examples" / "ring.mtx"


@pytest.fixture
def sptstore(tmp_path):
    def run(*arguments, input=None):
        command = [Path(sys.executable).with_name("sptstore"), *arguments]
        return subprocess.run(command, input=input, cwd=tmp_path, capture_output=True, text=True, timeout=60)

    return run


def test_convert_replaces_only_with_force(sptstore, tmp_path):
    assert sptstore("convert", RING, "out.tns.gz", "--layout", "csc").returncode == 0
    assert spt.load(tmp_path / "out.tns.gz").equals(spt.load(RING))
    refused = sptstore("convert", RING, "out.tns.gz", "--dtype", "bfloat16")
    assert (refused.returncode, "--force" in refused.stderr) == (1, True)
    assert sptstore("convert", RING, "out.tns.gz", "--dtype", "bfloat16", "--force").returncode == 0
    assert spt.load(tmp_path / "out.tns.gz").dtype.name == "bfloat16"


def test_hdf5_keys_need_force_only_to_replace(sptstore):
    statuses = [sptstore("convert", RING, "o.h5", "--target-key", key).returncode for key in ("a", "b")]
    assert (statuses, "--force" in sptstore("convert", RING, "o.h5", "--target-key", "a").stderr) == ([0, 0], True)
    assert "--source-key to one of /a, /b" in sptstore("convert", "o.h5", "o.mtx").stderr


def test_pipes(sptstore):
    done = sptstore(
        "convert", "-", "-", "--to", "mtx", "--index-base", "0", "--shape", "2x3", "--axes", "1,0", input="1 0 5\n"
    )
    assert (done.stdout, done.stderr) == (BANNER + "3 2 1\n1 2 5\n", "")


def test_bad_data_names_the_line_and_the_flag(sptstore):
    done = sptstore("convert", "-", "out.mtx", input=BANNER + "2 2 1\n1 1 5 \x1b[2J\n")
    assert (done.returncode, done.stderr) == (1, "sptstore: <stdin>, line 3: '\\x1b[2J' is not a number\n")
    assert "--source-field" in sptstore("convert", "-", "out.mtx", input=BANNER + "2 2 1\n1 1\n").stderr
    assert sptstore("info", "absent.mtx").stderr == "sptstore: absent.mtx: No such file or directory\n"


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["convert", RING, "-"],
        ["convert", RING, "o.mtx", "--dtype", "text"],
        ["convert", RING, "o.mtx", "--threads", "0"],
    ],
)
def test_bad_usage(sptstore, arguments):
    done = sptstore(*arguments)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)


def test_info(sptstore):
    (facts,) = json.loads(sptstore("info", RING, "--json", "--scan").stdout)
    assert (
        facts.items()
        >= {
            "key": None,
            "shape": [4, 4],
            "dtype": "float64",
            "number_of_entries": 12,
            "layout": "coo_unordered",
        }.items()
    )
    shown = sptstore("info", "-", input="# \x1b]0;title\x07\n1 1.5\n").stdout
    assert "\\x1b]0;title\\x07" in shown
    assert "unknown without --scan" in shown


def test_importing_loads_no_dependency_but_numpy():
    loaded = run_python("import sys, sptstore; print(*sys.modules)").split()
    assert not {"h5py", "scipy", "sparse", "xopen", "tqdm", "ml_dtypes"} & set(loaded)
