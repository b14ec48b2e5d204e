import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT

import sptstore
from tools.library_build import check_generated


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_library_needs_no_python():
    symbols = run("nm", "-D", Path(sptstore.__file__).parent / "lib" / "libsptstore.so").split()
    assert "spt_version" in symbols
    assert not [symbol for symbol in symbols if symbol.lstrip("_").startswith("Py")]


@pytest.mark.parametrize(
    "trap",
    [
        "cdef int limit = 7\ncdef public int f() noexcept nogil:\n    return limit\n",
        "from other cimport g\ncdef public int f() noexcept nogil:\n    return g()\n",
    ],
)
def test_the_build_stops_at_code_that_needs_an_initialiser(tmp_path, trap):
    (tmp_path / "other.pxd").write_text("cdef int g() noexcept nogil\n")
    (tmp_path / "trap.pyx").write_text(trap)
    run(sys.executable, "-m", "cython", "--cplus", "trap.pyx", cwd=tmp_path)
    with pytest.raises(SystemExit, match="module-level variable"):
        check_generated("trap", (tmp_path / "trap.cpp").read_text())


@pytest.mark.slow
def test_a_wheel_from_the_sdist_converts_a_file_elsewhere(tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name.partition("/")[0] for name in archive.namelist() if ".dist-info" not in name} == {"sptstore"}
    run(sys.executable, "-m", "venv", tmp_path / "env")
    run(tmp_path / "env/bin/pip", "install", wheel)
    text = run(tmp_path / "env/bin/sptstore", "convert", ROOT / "examples/ring.mtx", "-", "--to", "tns", cwd=tmp_path)
    assert text.splitlines()[1] == "1 1 3.5"
