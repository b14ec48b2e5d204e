"""Getting weights out of an MLIR model."""

import subprocess
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.testing import assert_array_equal
from numpy.typing import NDArray

import sptstore as spt
from tools.benchmark.data import Data
from tools.benchmark.measure import Workload

BYTES_PER_ENTRY = 10  # so that the usual ten million entries give 100 MB


def weights(size: int) -> NDArray[np.float32]:
    return np.random.default_rng(size).standard_normal(size // 4, np.float32)


def loading(data: Data, model: Mapping[str, NDArray[np.float32]], key: str) -> Workload:
    """mlir-opt runs as a process. It prints no resource, so its time is that of parsing."""
    path = data.folder / "model.mlir"
    with path.open("w") as file:
        for name, array in model.items():
            file.write(f"memref.global constant @{name} : memref<{len(array)}xf32> = dense_resource<{name}_data>\n")
        blobs = (f'{name}_data: "0x04000000{array.tobytes().hex().upper()}"' for name, array in model.items())
        file.write("{-# dialect_resources: { builtin: { " + ", ".join(blobs) + " } } #-}\n")
    return Workload(
        lambda threads: spt.load(path, key=key, threads=threads),
        partial(subprocess.check_output, ["mlir-opt-22", path, "--mlir-elide-resource-strings-if-larger=1"]),
        partial(check, model[key]),
    )


def check(expected: NDArray[Any], ours: spt.Tensor, theirs: bytes) -> None:
    assert_array_equal(ours.values, expected)
    assert b"dense_resource<large_data>" in theirs and b'"0x' not in theirs


def load_resource(data: Data) -> Workload:
    return loading(data, {"large": weights(BYTES_PER_ENTRY * data.entries)}, "large")


def load_small_weight(data: Data) -> Workload:
    size = BYTES_PER_ENTRY * data.entries
    return loading(data, {"large": weights(size), "small": weights(size // 100)}, "small")
