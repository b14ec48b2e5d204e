"""Threads and memory follow the control groups of a container or a batch job, which are mocked here."""

import os
import sys

import pytest
from helpers import ROOT
from programs import STRICT, require, run

import sptstore as spt

pytestmark = [pytest.mark.linux, pytest.mark.unsanitized]

MIB = 1 << 20
NO_V1_LIMIT = 2**63 - 4096
ASK_THE_LIBRARY = """
import ctypes, sys
library = ctypes.CDLL(sys.argv[1])
for name in ("spti_usable_cpus", "spti_spare_memory"):
    function = library[f"_Z{len(name)}{name}v"]
    function.restype = ctypes.c_int if name.endswith("cpus") else ctypes.c_int64
    print(function())
"""


@pytest.fixture(scope="module")
def mock(tmp_path_factory):
    require("cc")
    path = tmp_path_factory.mktemp("mock") / "mock_groups.so"
    run("cc", *STRICT, "-shared", "-fPIC", ROOT / "tests/abi/c/mock_groups.c", "-o", path, "-ldl")
    return path


@pytest.fixture
def under(mock, tmp_path):
    """The CPUs and the spare memory that a process finds in these groups."""

    def ask(groups, files, program=None):
        for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{n}": t for n, t in files.items()}}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        environment = os.environ | {"LD_PRELOAD": str(mock), "MOCK_GROUPS": str(tmp_path)}
        if program:
            return run(sys.executable, "-c", program, env=environment, cwd=tmp_path).split()
        library = os.path.join(spt.get_library_dir(), "libsptstore.so")
        return [
            int(word) for word in run(sys.executable, "-S", "-c", ASK_THE_LIBRARY, library, env=environment).split()
        ]

    return ask


LIMITS = {
    "own group": ("0::/a/b", {"a/b/memory.max": 200 * MIB, "a/memory.max": 300 * MIB}),
    "outer group": ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 200 * MIB}),
    "container": ("0::/", {"memory.max": 200 * MIB}),
    "throttle": ("0::/a", {"a/memory.max": 300 * MIB, "a/memory.high": 200 * MIB}),
    "colon in a name": ("0::/a:b", {"a:b/memory.max": 200 * MIB}),
    "Slurm, version 1": (
        "5:cpuset:/other\n4:memory:/slurm/job_1/step_0\n0::/",
        {
            "memory/slurm/job_1/step_0/memory.limit_in_bytes": NO_V1_LIMIT,
            "memory/slurm/job_1/memory.limit_in_bytes": 200 * MIB,
            "memory/other/memory.limit_in_bytes": 100 * MIB,
        },
    ),
    "Docker, version 1": ("4:memory:/docker/0123", {"memory/memory.limit_in_bytes": 200 * MIB}),
}


@pytest.mark.parametrize("name", LIMITS)
def test_the_lowest_limit_on_memory_binds(under, name):
    assert 150 * MIB < under(*LIMITS[name])[1] < 200 * MIB


@pytest.mark.parametrize(
    ("groups", "folder", "limit", "charge", "prefix", "cache"),
    [
        ("0::/a/b", "a", "memory.max", "memory.current", "", "file"),
        ("4:memory:/a/b", "memory/a", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_", "cache"),
    ],
)
def test_what_a_group_holds_is_not_spare_but_its_cache_is(under, groups, folder, limit, charge, prefix, cache):
    figures = f"{prefix}{cache}_mapped 7\n{prefix}{cache} {100 * MIB}\n{prefix}shmem {30 * MIB}"
    files = {f"{folder}/{limit}": 500 * MIB, f"{folder}/{charge}": 490 * MIB, f"{folder}/memory.stat": figures}
    assert under(groups, files)[1] == 80 * MIB


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/a", {"a/cpu.max": "50000 100000"}, 1),
        ("0::/a", {"a/cpu.max": "150000 100000"}, 2),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "20000 20000"}, 1),
        ("0::/a", {"a/cpu.max": "max 100000"}, None),
        ("3:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": 100000, "cpu/a/cpu.cfs_period_us": 100000}, 1),
        ("3:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": -1, "cpu/a/cpu.cfs_period_us": 100000}, None),
        ("3:cpuset:/a", {"cpu/a/cpu.cfs_quota_us": 100000, "cpu/a/cpu.cfs_period_us": 100000}, None),
        ("nonsense", {}, None),
    ],
)
def test_threads_follow_the_quota(under, groups, files, quota):
    allowed = len(os.sched_getaffinity(0))
    assert under(groups, files)[0] == min(allowed, quota or allowed)


NEARLY_FULL = "0::/a", {"a/memory.max": 4000 * MIB, "a/memory.current": 3900 * MIB}


def test_the_default_limit_is_what_is_free_and_spares_what_is_held_already(under):
    program = """if True:
    import numpy, sptstore
    held = sptstore.Tensor.from_coo([[0], [0]], [1.0], shape=(30_000_000, 1))
    try:
        held.to_layout("csr")
    except sptstore.LimitError as error:
        print(str(error).split()[-1])
    arrays = [numpy.zeros(30_000_001, "int32"), numpy.zeros(0, "int32")]
    print(sptstore.Tensor.assemble((30_000_000, 1), "csr", arrays, numpy.zeros(0), copy=False).nnz)
    """
    assert under(*NEARLY_FULL, program) == [str(100 * MIB), "0"]


def test_a_builder_asks_for_the_free_memory_only_when_it_grows(under):
    program = """if True:
    import numpy, sptstore
    builder = sptstore.Builder((9, 9), "float64")
    builder.extend(numpy.zeros((2, 2_000_000), "int32"), numpy.ones(2_000_000))
    builder.insert((1, 1), 1)
    open("sys/fs/cgroup/a/memory.max", "w").write("1")
    for _entry in range(100):
        builder.insert((1, 1), 1)
    try:
        builder.extend(numpy.zeros((2, 3_000_000), "int32"), numpy.ones(3_000_000))
    except sptstore.LimitError:
        print("refused")
    """
    assert under(*NEARLY_FULL, program) == ["refused"]
