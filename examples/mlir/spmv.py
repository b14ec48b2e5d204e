"""Compile y += A x with MLIR's sparsifier, and run it on a tensor's own buffers. Usage: spmv.py MATRIX.mtx"""

import ctypes
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sptstore as spt

KERNEL = """
!A = tensor<{rows}x{columns}xf64, {encoding}>
!x = tensor<{columns}xf64>
!y = tensor<{rows}xf64>

func.func @spmv({parameters}, %values: tensor<?xf64>, %x: !x, %y: !y) -> !y attributes {{llvm.emit_c_interface}} {{
  %A = sparse_tensor.assemble ({names}), %values : ({types}), tensor<?xf64> to !A
  %result = linalg.matvec ins(%A, %x : !A, !x) outs(%y : !y) -> !y
  return %result : !y
}}
func.func @main() {{ return }}
"""


def memref(array: NDArray[Any]) -> ctypes.Array[ctypes.c_int64]:
    """MLIR's descriptor of the array's own memory: two pointers, an offset, sizes, and strides in elements."""
    words = [array.ctypes.data, array.ctypes.data, 0, *array.shape, *(step // array.itemsize for step in array.strides)]
    return (ctypes.c_int64 * len(words))(*words)


def compile_spmv(matrix: spt.Tensor) -> Callable[..., None]:
    arrays, _ = matrix.disassemble()
    names = [f"%level_array{number}" for number in range(len(arrays))]
    types = [f"tensor<{'?x2' if array.ndim == 2 else '?'}xi{8 * array.itemsize}>" for array in arrays]
    source = KERNEL.format(
        rows=matrix.shape[0],
        columns=matrix.shape[1],
        encoding=matrix.layout,
        parameters=", ".join(map("{}: {}".format, names, types)),
        names=", ".join(names),
        types=", ".join(types),
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.mlir").write_text(source)
        for command in [
            "mlir-opt-22 kernel.mlir --sparsifier=enable-runtime-library=false -o lowered.mlir",
            "mlir-runner-22 lowered.mlir --entry-point-result=void --dump-object-file --object-filename=kernel.o",
            "cc -shared -Wl,-z,notext kernel.o -o kernel.so",
        ]:
            subprocess.run(command.split(), cwd=folder, check=True)
        return ctypes.CDLL(f"{folder}/kernel.so")._mlir_ciface_spmv


def spmv(matrix: spt.Tensor, x: NDArray[np.float64]) -> NDArray[np.float64]:
    arrays, values = matrix.disassemble()  # views, not copies
    y = np.zeros(matrix.shape[0])
    # The first descriptor receives the result, which is y, updated in place.
    compile_spmv(matrix)(*map(memref, [y, *arrays, values, x, y]))
    return y


if __name__ == "__main__":
    for layout in ("csr", "coo", "coo_aos"):
        matrix = spt.load(sys.argv[1], layout=layout, dtype="float64")
        print(layout, *spmv(matrix, np.arange(1.0, matrix.shape[1] + 1)))
