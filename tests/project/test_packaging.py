import sys

import pytest
from programs import run

from tools.library_build import check_generated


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
