"""Reading and writing text."""

import math
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal
from numpy.typing import NDArray

import sptstore as spt
from tools.benchmark.common import frame_of, same_as_compressed, unordered, writing
from tools.benchmark.data import ORDER_3, SQUARE, Data
from tools.benchmark.measure import Workload


def same_as_coo(tensor: spt.Tensor, matrix: Any) -> None:
    assert_array_equal(tensor.entries()[0], matrix.coords)
    assert_array_equal(tensor.values, matrix.data.astype(tensor.dtype))


def mtx_file(data: Data, shape: tuple[int, ...], kind: str, suffix: str = "", by_column: bool = False) -> Path:
    path, tensor = data.folder / f"read.mtx{suffix}", unordered(data, shape, kind)
    if by_column:
        tensor = tensor.to_layout("(i, j) -> (j : dense, i : compressed(nonunique))")
    spt.save(path, tensor, field="pattern" if kind == "pattern" else None)
    return path


def write_rows(path: Path, header: str, row: str, columns: list[NDArray[Any]]) -> Path:
    with path.open("w", newline="") as file:
        file.write(header)
        file.writelines(row % entry for entry in zip(*(column.tolist() for column in columns), strict=True))
    return path


def read_mtx(data: Data, **file: Any) -> Workload:
    path = mtx_file(data, **file)
    return Workload(lambda threads: spt.load(path, threads=threads), partial(scipy.io.mmread, path), same_as_coo)


def read_small_mtx(data: Data) -> Workload:
    return replace(read_mtx(replace(data, entries=100), shape=(50, 50), kind="17 digits"), calls=200, is_threaded=False)


def mtx_to_csr(data: Data) -> Workload:
    path = mtx_file(data, SQUARE, "17 digits")
    return Workload(
        lambda threads: spt.load(path, layout="csr", threads=threads),
        lambda: scipy.io.mmread(path).tocsr(),
        same_as_compressed,
    )


def read_symmetric_mtx(data: Data) -> Workload:
    (rows, columns), path = data.coords(SQUARE), data.folder / "read.mtx"
    lower = [np.maximum(rows, columns), np.minimum(rows, columns)]
    spt.save(path, spt.Tensor.from_coo(lower, data.values("17 digits"), SQUARE, layout="coo_unordered"))
    path.write_bytes(path.read_bytes().replace(b"general", b"symmetric", 1))
    return Workload(
        lambda threads: spt.load(path, threads=threads),
        partial(scipy.io.mmread, path),
        lambda tensor, matrix: same_as_compressed(tensor.to_layout("csr"), matrix.tocsr()),
    )


def read_untidy_mtx(data: Data, row: str) -> Workload:
    """Beside the clean file, byte for byte."""
    clean, untidy = mtx_file(data, SQUARE, "3 decimals"), data.folder / "untidy.mtx"
    with clean.open() as lines, untidy.open("w", newline="") as file:
        file.write(next(lines))
        file.writelines(row.format(*line.split()) for line in lines)
    return Workload(
        lambda threads: spt.load(untidy, threads=threads),
        partial(spt.load, clean),
        lambda ours, theirs: same_as_coo(ours, theirs.to_scipy()),
        peer_weight=untidy.stat().st_size / clean.stat().st_size,
    )


def read_respelled_mtx(data: Data, kind: str, row: str, peer_row: str | None = None) -> Workload:
    """`peer_row` is for SciPy, where it cannot read ours."""
    columns = [*(column + 1 for column in data.coords(SQUARE)), data.values(kind)]
    header = f"%%MatrixMarket matrix coordinate real general\n{SQUARE[0]} {SQUARE[1]} {data.entries}\n"
    ours = write_rows(data.folder / "ours.mtx", header, row, columns)
    theirs = write_rows(data.folder / "theirs.mtx", header, peer_row, columns) if peer_row else ours
    return Workload(lambda threads: spt.load(ours, threads=threads), partial(scipy.io.mmread, theirs), same_as_coo)


def write_array_mtx(data: Data) -> Workload:
    side = math.isqrt(data.entries)
    array = data.values("17 digits")[: side * side].reshape(side, side)
    return writing(data, spt.as_tensor(array), ".mtx", lambda path: scipy.io.mmwrite(path, array, symmetry="general"))


def write_mtx(data: Data, kind: str, shape: tuple[int, ...] = SQUARE) -> Workload:
    tensor = unordered(data, shape, kind)
    matrix = tensor.to_scipy()
    return writing(data, tensor, ".mtx", lambda path: scipy.io.mmwrite(path, matrix, symmetry="general"))


def write_tns(data: Data) -> Workload:
    tensor = unordered(data, ORDER_3, "3 decimals")
    frame = frame_of(tensor, base=1)
    return writing(data, tensor, ".tns", partial(frame.write_csv, separator=" ", include_header=False))


def reading_tns(path: Path, separator: str, schema: pl.Schema) -> Workload:
    return Workload(
        lambda threads: spt.load(path, threads=threads),
        partial(pl.read_csv, path, separator=separator, has_header=False, schema=schema),
        lambda tensor, theirs: assert_array_equal(frame_of(tensor, base=1).to_numpy(), theirs.to_numpy()),
    )


def read_tns(data: Data, shape: tuple[int, ...] = ORDER_3, separator: str = " ") -> Workload:
    path, frame = data.folder / "read.tns", frame_of(unordered(data, shape, "3 decimals"), base=1)
    frame.write_csv(path, separator=separator, include_header=False)
    return reading_tns(path, separator, frame.schema)


def read_savetxt(data: Data) -> Workload:
    """NumPy's default spells every column as a real of 19 digits."""
    path, frame = data.folder / "read.tns", frame_of(unordered(data, ORDER_3, "3 decimals"), base=1).cast(pl.Float64)
    np.savetxt(path, frame.to_numpy())
    return reading_tns(path, " ", frame.schema)


def parse_and_print_literal(data: Data) -> Workload:
    """From text in memory, with decimal values, to text in memory. mlir-opt runs as a process, through pipes."""
    tensor = unordered(replace(data, entries=data.entries // 10), SQUARE, "17 digits")
    values = ", ".join(f"{value:.16e}" for value in tensor.values)
    text = f"sparse<{tensor.entries()[0].T.tolist()}, [{values}]> : tensor<{SQUARE[0]}x{SQUARE[1]}xf64>"
    module = f"module attributes {{my.value = {text}}} {{}}".encode()

    def check(ours: str, theirs: bytes) -> None:
        assert f"= {ours}}}" in theirs.decode()

    return Workload(
        lambda _threads: str(spt.parse_literal(text)),
        partial(subprocess.check_output, ["mlir-opt-22", "--allow-unregistered-dialect"], input=module),
        check,
        is_threaded=False,
    )
