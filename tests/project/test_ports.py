"""The library on another CPU, with another compiler, and without Linux."""

import json
import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from helpers import DATA, DTYPES, ROOT
from programs import compile_c, require, run
from spt_tensors import BLOCK, VALUE_KINDS, awkward_values

import sptstore as spt
from tools.instrumented import AARCH64, APPLE_SILICON, POSIX_CLANG, library

pytestmark = [pytest.mark.slow, pytest.mark.skipif(platform.machine() != "x86_64", reason="builds from x86-64")]

TRANSCRIBE = ROOT / "tests/abi/c/transcribe.c"
SPELLINGS = ["%d", "%.0f.", "%.1f", "%.3f", "%+.2f", "%.7f", "%.17g", "%.16e", "%.25f"]


@pytest.fixture(autouse=True)
def in_the_project(monkeypatch):
    monkeypatch.chdir(ROOT)


def cases():
    for name, suffix in (("text.jsonl", None), ("literals.jsonl", ".mlir")):
        for case in map(json.loads, (DATA / name).read_text().splitlines()):
            yield suffix or case["suffix"], bytes.fromhex(case["hex"]) if "hex" in case else case["text"].encode()


def long_texts(rng, rows=1500):
    """The cases are too short for the vector kernels, which take tokens in fours."""
    for spelling in SPELLINGS:
        for digits, ending in ((2, "\n"), (4, "\r\n"), (11, "\n")):
            indices = 1 + rng.integers(0, 10 ** rng.integers(1, 2 * digits if digits < 9 else digits, (rows, 2)))
            values = rng.standard_normal(rows) * 10.0 ** rng.integers(0, digits, rows)
            lines = [f"{i} {j}\t{spelling % value}" for (i, j), value in zip(indices, values, strict=True)]
            yield ".tns", ending.join(lines).encode()
    for odd in ["-", ".", "-.", ".5", "5.", "-.5", "1.2.3", "1-2", "1:2", "1/2", "12345678", "-1234567", "1\xb5"]:
        for place in range(4):
            yield ".tns", ("1 1 2.5\n" * (40 + place) + f"2 2 {odd}\n" + "3 3 1\n" * 40).encode("latin-1")
            yield ".tns", ("1 1 2.5\n" * (40 + place) + f"2 {odd} 2\n" + "3 3 1\n" * 40).encode("latin-1")


def write_inputs(folder):
    rng = np.random.default_rng(0)
    for number, (suffix, data) in enumerate([*cases(), *long_texts(rng)]):
        (folder / f"{number}{suffix}").write_bytes(data)
    for dtype in DTYPES:
        values = np.concatenate([awkward_values(rng, BLOCK, dtype, kind) for kind in VALUE_KINDS])
        spt.save(folder / f"{dtype}.spt", spt.Tensor.assemble(values.shape, "dense", [], values), fsync=False)
    return [*sorted(folder.iterdir()), *sorted(DATA.rglob("*.spt"))]


def printed_by(*command, **variables):
    return subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, check=True).stdout.split(b"\n")


def test_aarch64_gives_the_bytes_that_x86_gives(tmp_path_factory):
    require("aarch64-linux-gnu-g++", "qemu-aarch64")
    inputs = write_inputs(tmp_path_factory.mktemp("inputs"))
    expected = printed_by(compile_c(TRANSCRIBE, tmp_path_factory.mktemp("c") / "transcribe"), *inputs)
    assert sum(line.endswith(b" as spt: 0 ") for line in expected) > 500
    objects = AARCH64.compile(library().sources)
    program = AARCH64.program("transcribe", "-static", f"-I{spt.get_include()}", TRANSCRIBE, *objects)
    for portable in "01":
        found = printed_by("qemu-aarch64", program, *inputs, SPTSTORE_PORTABLE=portable)
        assert next((pair for pair in zip(found, expected, strict=True) if pair[0] != pair[1]), None) is None


def test_the_library_compiles_and_links_for_macos():
    built = APPLE_SILICON.shared_library().read_bytes()
    assert built.startswith(bytes.fromhex("cffaedfe 0c000001"))  # Mach-O, for arm64
    assert b"@rpath/libsptstore.dylib" in built and b"_spt_load\0" in built


def test_the_native_tests_pass_with_clang_and_without_linux_s_own_calls():
    require("clang++")
    built = POSIX_CLANG.shared_library()
    assert not {"mremap", "sched_getaffinity", "fallocate64"} & set(
        run("nm", "-Duj", "--without-symbol-versions", built).split()
    )
    # It has the ordinary library's soname, and so stands in for it.
    environment = os.environ | {"LD_PRELOAD": str(built)}
    mappings = run(sys.executable, "-c", "import sptstore; print(open('/proc/self/maps').read())", env=environment)
    assert mappings.count(built.name) == mappings.count(str(built.resolve()))
    tests = [
        "tests/abi/test_c_interface.py",
        "tests/abi/test_c_files.py",
        "tests/engine",
        "tests/formats",
        "tests/io/test_safe_writes.py",
        "tests/io/test_spilling.py",
    ]
    options = ["-q", "--numprocesses=auto", "-m", "not slow and not linux"]
    run(sys.executable, "-m", "pytest", *options, *tests, env=environment)
