"""The rows of the benchmark."""

import subprocess
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import binsparse
import h5py
import numpy as np
import polars as pl
import scipy.io
import scipy.sparse
from binsparse.conversions import to_scipy
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray

import sptstore as spt
from tools.benchmark.data import Data
from tools.benchmark.measure import Workload

SQUARE = (1_000_000, 1_000_000)
CELLS = (30_000, 100_000)
ORDER_3 = (12_092, 9_184, 28_818)
ORDER_5 = (1_605, 4_198, 1_631, 4_209, 868_131)
HDF5_ARRAYS = ("pointers_to_1", "indices_1", "values")


def unordered(data: Data, shape: tuple[int, ...], kind: str) -> spt.Tensor:
    return spt.Tensor.from_coo(data.coords(shape), data.values(kind), shape, layout="coo_unordered")


def same_as_coo(tensor: spt.Tensor, matrix: Any) -> None:
    assert_array_equal(tensor.entries()[0], matrix.coords)
    assert_array_equal(tensor.values, matrix.data)


def same_as_compressed(tensor: spt.Tensor, matrix: Any) -> None:
    assert_array_equal(tensor.positions(1), matrix.indptr)
    assert_array_equal(tensor.coordinates(1), matrix.indices)
    # SciPy adds duplicates in another order.
    assert_allclose(tensor.values, matrix.data, atol=1e-9)


def mtx_file(data: Data, shape: tuple[int, ...], kind: str, suffix: str = "", by_column: bool = False) -> Path:
    path, tensor = data.folder / f"read.mtx{suffix}", unordered(data, shape, kind)
    if by_column:
        tensor = tensor.to_layout("(i, j) -> (j : dense, i : compressed(nonunique))")
    spt.save(path, tensor, field="pattern" if kind == "pattern" else None)
    return path


def read_mtx(data: Data, **file: Any) -> Workload:
    path = mtx_file(data, **file)
    return Workload(lambda threads: spt.load(path, threads=threads), partial(scipy.io.mmread, path), same_as_coo)


def read_small_mtx(data: Data) -> Workload:
    return replace(read_mtx(replace(data, entries=100), shape=(50, 50), kind="17 digits"), calls=200)


def mtx_to_csr(data: Data) -> Workload:
    path = mtx_file(data, SQUARE, "17 digits")
    return Workload(
        lambda threads: spt.load(path, layout="csr", threads=threads),
        lambda: scipy.io.mmread(path).tocsr(),
        same_as_compressed,
    )


def same_entries(ours: Path, theirs: Path) -> None:
    for written, expected in zip(spt.load(ours).entries(), spt.load(theirs).entries(), strict=True):
        assert_array_equal(written, expected)


def writing(
    data: Data,
    tensor: spt.Tensor,
    suffix: str,
    peer: Callable[[Path], Any],
    check: Callable[[Path, Path], None] = same_entries,
    compression: str | None = None,
) -> Workload:
    ours, theirs = data.folder / f"ours{suffix}", data.folder / f"theirs{suffix}"

    def reset() -> None:
        ours.unlink(missing_ok=True)
        theirs.unlink(missing_ok=True)

    def save(threads: int) -> None:
        spt.save(ours, tensor, fsync=False, compression=compression, threads=threads)

    return Workload(save, partial(peer, theirs), lambda *_results: check(ours, theirs), reset)


def write_mtx(data: Data, kind: str) -> Workload:
    tensor = unordered(data, SQUARE, kind)
    matrix = tensor.to_scipy()
    return writing(data, tensor, ".mtx", lambda path: scipy.io.mmwrite(path, matrix, symmetry="general"))


def frame_of(tensor: spt.Tensor, base: int) -> pl.DataFrame:
    columns = {f"i{level}": tensor.coordinates(level) + base for level in range(tensor.ndim)}
    return pl.DataFrame({**columns, "value": tensor.values})


def write_tns(data: Data) -> Workload:
    tensor = unordered(data, ORDER_3, "3 decimals")
    frame = frame_of(tensor, base=1)
    return writing(data, tensor, ".tns", partial(frame.write_csv, separator=" ", include_header=False))


def read_tns(data: Data) -> Workload:
    path, frame = data.folder / "read.tns", frame_of(unordered(data, ORDER_3, "3 decimals"), base=1)
    frame.write_csv(path, separator=" ", include_header=False)
    return Workload(
        lambda threads: spt.load(path, threads=threads),
        partial(pl.read_csv, path, separator=" ", has_header=False, schema=frame.schema),
        lambda tensor, theirs: assert_array_equal(frame_of(tensor, base=1).to_numpy(), theirs.to_numpy()),
    )


def sort_by_packed_key(frame: pl.DataFrame) -> list[NDArray[Any]]:
    key = (pl.col("i0").cast(pl.Int64) * ORDER_3[1] + pl.col("i1")) * ORDER_3[2] + pl.col("i2")
    return [column.to_numpy() for column in frame.sort(key)]


def sorting(tensor: spt.Tensor, aos: bool, peer: Callable[[], list[NDArray[Any]]]) -> Workload:
    original = [*(tensor.coordinates(level) for level in range(tensor.ndim)), tensor.values]
    coords: Any = np.stack(original[:-1], axis=1) if aos else [column.copy() for column in original[:-1]]
    columns = [*(coords.T if aos else coords), tensor.values.copy()]

    def reset() -> None:
        for column, unsorted in zip(columns, original, strict=True):
            column[:] = unsorted

    def check(_ours: None, theirs: list[NDArray[Any]]) -> None:
        assert_array_equal(columns[:-1], theirs[:-1])
        # Weighted, because the peer may order the values of equal keys differently.
        assert_allclose(columns[-1] @ columns[-2], theirs[-1] @ theirs[-2])

    return Workload(
        lambda threads: spt.sort_coo(coords, columns[-1], threads=threads), peer, check, reset, tensor.nbytes
    )


def sort_order_3(data: Data, aos: bool) -> Workload:
    tensor = unordered(data, ORDER_3, "3 decimals")
    return sorting(tensor, aos, partial(sort_by_packed_key, frame_of(tensor, base=0)))


def sort_order_5(data: Data) -> Workload:
    tensor = unordered(data, ORDER_5, "3 decimals")
    keys = [tensor.coordinates(level) for level in range(tensor.ndim)]

    def lexsort_and_take() -> list[NDArray[Any]]:
        order = np.lexsort(keys[::-1])
        return [column.take(order) for column in [*keys, tensor.values]]

    return sorting(tensor, False, lexsort_and_take)


def relayout(tensor: spt.Tensor, layout: str, peer: Callable[[], Any], check: Callable[[Any, Any], None]) -> Workload:
    return Workload(lambda threads: tensor.to_layout(layout, threads=threads), peer, check, input_bytes=tensor.nbytes)


def coo_to_csr(data: Data) -> Workload:
    tensor = unordered(data, SQUARE, "17 digits")
    return relayout(tensor, "csr", tensor.to_scipy().tocsr, same_as_compressed)


def csr_to_csc(data: Data) -> Workload:
    tensor = unordered(data, SQUARE, "17 digits").to_layout("csr")
    return relayout(tensor, "csc", tensor.to_scipy().tocsc, same_as_compressed)


def coo_to_csf(data: Data) -> Workload:
    def check(csf: spt.Tensor, theirs: list[NDArray[Any]]) -> None:
        coords = np.stack(theirs[:-1])
        starts = np.flatnonzero(np.diff(coords, prepend=-1).any(axis=0))
        assert_array_equal(csf.entries()[0], coords[:, starts])
        assert_allclose(csf.values, np.add.reduceat(theirs[-1], starts))

    tensor = unordered(data, ORDER_3, "3 decimals")
    return relayout(tensor, "csf", partial(sort_by_packed_key, frame_of(tensor, base=0)), check)


def write_with_h5py(path: Path, tensor: spt.Tensor) -> None:
    with h5py.File(path, "w") as file:
        for name, array in zip(HDF5_ARRAYS, (*tensor.disassemble()[0], tensor.values), strict=True):
            file.create_dataset(name, data=array, chunks=(min(len(array), 131_072),), shuffle=True, compression=1)


def read_with_h5py(path: Path) -> Any:
    with h5py.File(path) as file:
        indptr, indices, values = (file[name][()] for name in HDF5_ARRAYS)
    return SimpleNamespace(indptr=indptr, indices=indices, data=values)


def write_hdf5(data: Data) -> Workload:
    tensor = unordered(data, SQUARE, "17 digits").to_layout("csr")

    def check(ours: Path, theirs: Path) -> None:
        same_as_compressed(tensor, read_with_h5py(ours))
        assert ours.stat().st_size <= 1.1 * theirs.stat().st_size

    return writing(data, tensor, ".h5", partial(write_with_h5py, tensor=tensor), check, compression="gzip")


def read_hdf5(data: Data, compression: str | None) -> Workload:
    path = data.folder / "read.h5"
    spt.save(path, unordered(data, SQUARE, "17 digits").to_layout("csr"), compression=compression)
    return Workload(
        lambda threads: spt.load(path, threads=threads),
        partial(read_with_h5py if compression else binsparse.load_binsparse, path),
        lambda tensor, theirs: same_as_compressed(tensor, theirs if compression else to_scipy(theirs)),
    )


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
    )


class Row(NamedTuple):
    name: str
    peer: str
    target: float
    prepare: Callable[[Data], Workload]


ROWS = [
    Row("Read .mtx, 17 digits", "SciPy", 2.5, partial(read_mtx, shape=SQUARE, kind="17 digits")),
    Row("Read .mtx, 3 decimals", "SciPy", 3.5, partial(read_mtx, shape=SQUARE, kind="3 decimals", by_column=True)),
    Row("Read .mtx, pattern", "SciPy", 3.5, partial(read_mtx, shape=SQUARE, kind="pattern")),
    Row("Read .mtx, counts", "SciPy", 3, partial(read_mtx, shape=CELLS, kind="counts", by_column=True)),
    Row(
        "Read .mtx.gz, counts",
        "SciPy",
        2.5,
        partial(read_mtx, shape=CELLS, kind="counts", suffix=".gz", by_column=True),
    ),
    Row("Read .mtx, 100 entries", "SciPy", 1, read_small_mtx),
    Row(".mtx to CSR", "SciPy", 3, mtx_to_csr),
    Row("Write .mtx, 17 digits", "SciPy", 3, partial(write_mtx, kind="17 digits")),
    Row("Write .mtx, 3 decimals", "SciPy", 6, partial(write_mtx, kind="3 decimals")),
    Row("Read .tns", "polars", 4, read_tns),
    Row("Write .tns", "polars", 2, write_tns),
    Row("Sort order 3, AoS", "polars", 5, partial(sort_order_3, aos=True)),
    Row("Sort order 3, SoA", "polars", 5, partial(sort_order_3, aos=False)),
    Row("Sort order 5", "NumPy", 50, sort_order_5),
    Row("COO to CSR", "SciPy", 3, coo_to_csr),
    Row("CSR to CSC", "SciPy", 2, csr_to_csc),
    Row("COO to CSF", "polars", 3, coo_to_csf),
    Row("Write HDF5, gzip", "h5py", 6, write_hdf5),
    Row("Read HDF5, gzip", "h5py", 1.8, partial(read_hdf5, compression="gzip")),
    Row("Read HDF5, plain", "binsparse", 1, partial(read_hdf5, compression=None)),
    Row("Parse and print sparse<>, a tenth of the entries", "mlir-opt", 10, parse_and_print_literal),
]
