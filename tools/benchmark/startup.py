"""New processes, beside one that only imports NumPy."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import sptstore as spt
from tools.benchmark.data import Data
from tools.benchmark.measure import Workload


def start(arguments: list[Any], expected: bytes) -> Workload:
    def check(output: bytes, _theirs: bytes) -> None:
        assert expected in output

    # An installed package has its bytecode, so a checkout must be allowed to write it.
    run = partial(subprocess.check_output, env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""})
    run([sys.executable, *arguments])
    return Workload(
        lambda _threads: run([sys.executable, *arguments]),
        partial(run, [sys.executable, "-c", "import numpy"]),
        check,
        calls=5,
        is_threaded=False,
    )


def start_import(_data: Data) -> Workload:
    return start(["-c", "import sptstore; print(sptstore.Tensor)"], b"Tensor")


def start_info(data: Data) -> Workload:
    spt.save(path := data.folder / "small.mtx", np.eye(3))
    return start([Path(sys.executable).with_name("sptstore"), "info", path], b"float64")
