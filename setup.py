"""Builds libsptstore.so from the engine and the formats, then the Python modules that link to it."""

import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).parent))
from tools.library_build import EXPORTS, check_generated, powers_of_ten_header, write_if_changed

BUILD = Path("build")
GENERATED = BUILD / "generated"
LIBRARY = "sptstore.lib.libsptstore"
JOBS = len(os.sched_getaffinity(0))

INCLUDES = ["sptstore/include", "sptstore/engine", "formats", str(GENERATED)]
COMPILE = ["-std=c++17", "-pthread", "-g0", "-fno-strict-aliasing", "-fwrapv", "-Wno-unused-function"]
LIBRARY_COMPILE = ["-O3", "-ffp-contract=off", "-fno-semantic-interposition", "-ffunction-sections", "-fdata-sections"]
# Public functions take C linkage from sptstore.h. Internal ones keep C++'s, so the linker checks their signatures.
LINKAGE = ("CYTHON_EXTERN_C", "extern")
# Unused and static, each module's initialiser is dropped, and with it every reference to Python.
NO_INITIALISER = ("PyMODINIT_FUNC", "[[maybe_unused]] static PyObject *")


def translate(*patterns: str) -> list[Extension]:
    modules: list[Extension] = cythonize(
        [Extension("*", [pattern], language="c++") for pattern in patterns],
        build_dir=str(GENERATED),
        nthreads=JOBS,
        compiler_directives={"language_level": 3, "cdivision": True, "auto_pickle": False},
    )
    return modules


def library() -> Extension:
    sources = [module.sources[0] for module in translate("sptstore/engine/*.pyx", "formats/*.pyx")]
    for source in sources:
        check_generated(source, Path(source).read_text())
    write_if_changed(GENERATED / "powers_of_ten.h", powers_of_ten_header())
    write_if_changed(GENERATED / "exports.map", EXPORTS)
    return Extension(
        LIBRARY,
        sources,
        language="c++",
        define_macros=[LINKAGE, NO_INITIALISER],
        extra_compile_args=COMPILE + LIBRARY_COMPILE,
        extra_link_args=[
            "-pthread",
            "-Wl,--gc-sections,--no-undefined,-Bsymbolic-functions,-soname,libsptstore.so",
            f"-Wl,--version-script={GENERATED / 'exports.map'}",
        ],
    )


def python_modules() -> list[Extension]:
    modules = translate("sptstore/*.pyx")
    for module in modules:
        module.define_macros = [LINKAGE]
        module.extra_compile_args = [*COMPILE, "-O1", "-fvisibility=hidden"]
        module.extra_link_args = ["-lsptstore", "-Wl,-rpath,$ORIGIN/lib"]
    return modules


class BuildExtensions(build_ext):  # type: ignore[misc]
    """Compiles on every core, and only what is out of date, which setuptools does not do within one extension."""

    def get_ext_filename(self, name: str) -> str:
        is_library = name.endswith("libsptstore")
        return os.path.join(*name.split(".")) + ".so" if is_library else super().get_ext_filename(name)

    def copy_extensions_to_source(self) -> None:
        Path("sptstore/lib").mkdir(exist_ok=True)
        super().copy_extensions_to_source()

    def compile_source(self, extension: Extension, source: str) -> str:
        folder = str(BUILD / f"objects-{sys.implementation.cache_tag}")
        target: str = self.compiler.object_filenames([source], output_dir=folder)[0]
        code = Path(source).read_text()
        included = [
            header for folder in INCLUDES for header in Path(folder).glob("*.h") if f'#include "{header.name}"' in code
        ]
        newest = max(map(os.path.getmtime, [Path(source), Path(__file__), *included]))
        if self.force or not os.path.exists(target) or os.path.getmtime(target) < newest:
            self.compiler.compile(
                [source],
                output_dir=folder,
                macros=extension.define_macros,
                include_dirs=INCLUDES,
                extra_postargs=extension.extra_compile_args,
            )
        return target

    def build_extensions(self) -> None:
        with ThreadPoolExecutor(JOBS) as pool:
            objects = [
                [pool.submit(self.compile_source, extension, source) for source in extension.sources]
                for extension in self.extensions
            ]
        for extension, compiled in zip(self.extensions, objects, strict=True):
            self.compiler.link_shared_object(
                [future.result() for future in compiled],
                self.get_ext_fullpath(extension.name),
                library_dirs=[os.path.dirname(self.get_ext_fullpath(LIBRARY))],
                extra_postargs=extension.extra_link_args,
                target_lang="c++",
            )


if __name__ == "__main__":
    setup(
        version=re.findall(r'#define SPT_VERSION "(.*)"', Path("sptstore/include/sptstore.h").read_text())[0],
        ext_modules=[library(), *python_modules()],
        cmdclass={"build_ext": BuildExtensions},
    )
