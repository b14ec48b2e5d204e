"""Builds of the library's generated code under a sanitizer, each in its own folder beside the ordinary build."""

import os
import subprocess
import sysconfig
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

from setuptools import Extension

import setup

COMMON = ["-O1", "-g1", "-fPIC", "-fno-omit-frame-pointer", "-fno-sanitize-recover=all", "-w"]


@cache
def library() -> Extension:
    return setup.library()


class Build(NamedTuple):
    name: str
    compiler: str
    flags: list[str]

    @property
    def folder(self) -> Path:
        return (setup.BUILD / self.name).absolute()

    def compile_source(self, source: str) -> Path:
        target = self.folder / Path(source).relative_to(setup.GENERATED).with_suffix(".o")
        if setup.is_out_of_date(target, source):
            target.parent.mkdir(parents=True, exist_ok=True)
            macros = {**dict(library().define_macros), "SPTI_MAPS_PAGES": "0"}
            includes = [*setup.INCLUDES, sysconfig.get_path("include")]
            self.run(
                *(f"-D{name}={value}" for name, value in macros.items()),
                *(f"-I{folder}" for folder in includes),
                *("-c", source, "-o", target),
            )
        return target

    def compile(self, sources: Sequence[str]) -> list[Path]:
        with ThreadPoolExecutor(setup.JOBS) as pool:
            return list(pool.map(self.compile_source, sorted(sources, key=os.path.getsize, reverse=True)))

    def run(self, *arguments: str | Path) -> None:
        # Under -fwrapv signed overflow is defined, so UBSan would not report it.
        ordinary = [flag for flag in library().extra_compile_args if flag != "-fwrapv"]
        subprocess.run([self.compiler, *ordinary, *COMMON, *self.flags, *arguments], check=True)

    def runtime(self, name: str) -> Path:
        return Path(subprocess.check_output([self.compiler, f"-print-file-name={name}"], text=True).strip())

    def shared_library(self) -> Path:
        target = self.folder / "libsptstore.so"
        self.run("-shared", *self.compile(library().sources), *library().extra_link_args, "-o", target)
        return target

    def program(self, name: str, *inputs: str | Path) -> Path:
        self.run(*inputs, "-Wl,--gc-sections", "-o", self.folder / name)
        return self.folder / name

    def fuzz_target(self, name: str, *driver: str | Path) -> Path:
        sources = setup.translate_without_python("tools/fuzz/checks.pyx", f"tools/fuzz/{name}.pyx")
        return self.program(f"fuzz-{name}", *driver, *self.compile([*library().sources, *sources]))


ADDRESS = Build("address", "g++", ["-fsanitize=address,undefined,float-cast-overflow"])
THREAD = Build("thread", "g++", ["-fsanitize=thread"])
FUZZER = Build("fuzzer", "clang++", ["-fsanitize=address,undefined,fuzzer-no-link", "-O2"])
