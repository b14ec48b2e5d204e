"""What `sptstore.capi` adds to the header, as a compiled Cython module meets it."""

import gc
import importlib.util
import sys
import sysconfig

import numpy as np
import pytest
from helpers import BANNER, ROOT, random_tensor
from programs import require, run

import sptstore as spt

pytestmark = pytest.mark.unsanitized

MODULE = """
from libc.stdint cimport int32_t
from sptstore cimport capi

def coordinates(tensor, int level):
    cdef const int32_t[:] view = capi.array_view(capi.spt_coordinates(capi.tensor_borrow(tensor), level), tensor)
    return view

def symmetry(const char* path):
    cdef capi.spt_facts* facts
    cdef capi.spt_error error
    with nogil:
        capi.spt_info(path, NULL, &facts, &error)
    capi.check(&error)
    name = facts.symmetry.decode()
    capi.spt_facts_release(facts)
    return name
"""


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    require("cc")
    folder = tmp_path_factory.mktemp("capi")
    (folder / "user.pyx").write_text(MODULE)
    run(sys.executable, "-m", "cython", "-3", f"-I{ROOT}", "user.pyx", cwd=folder)
    includes = [f"-I{spt.get_include()}", f"-I{sysconfig.get_path('include')}"]
    run("cc", "-shared", "-fPIC", *includes, "user.c", "-o", "user.so", cwd=folder)
    spec = importlib.util.spec_from_file_location("user", folder / "user.so")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@pytest.mark.parametrize("layout", ["csr", "coo_aos"])
@pytest.mark.parametrize("count", [0, 1, 5000])
def test_a_typed_memoryview_keeps_its_tensor_alive(user, layout, count):
    tensor = random_tensor(count, (900, 900), layout=layout)
    expected, view = tensor.coordinates(1).copy(), np.asarray(user.coordinates(tensor, 1))
    assert count == 0 or np.shares_memory(view, tensor.coordinates(1))
    del tensor
    gc.collect()
    random_tensor(count, (900, 900), layout=layout, seed=1)
    assert view.tolist() == expected.tolist() and not view.flags.writeable


def test_a_view_of_another_type_or_of_nothing_is_refused(user):
    with pytest.raises(ValueError, match="dtype mismatch"):
        user.coordinates(random_tensor(3, (9, 2**40), layout="csr"), 1)
    with pytest.raises(ValueError, match="not there"):
        user.coordinates(random_tensor(3, (9, 9), layout="csr"), 0)


def test_an_error_is_raised_as_python_s(user, tmp_path):
    assert user.symmetry(bytes(ROOT / "examples/ring.mtx")) == "symmetric"
    with pytest.raises(FileNotFoundError):
        user.symmetry(bytes(tmp_path / "absent.mtx"))
    (tmp_path / "bad.mtx").write_text(BANNER + "2 x 1\n")
    with pytest.raises(spt.FormatError, match="line 2") as caught:
        user.symmetry(bytes(tmp_path / "bad.mtx"))
    assert caught.value.line == 2
