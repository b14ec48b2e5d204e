"""Reading, writing and converting to HDF5."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import binsparse
import h5py
from binsparse.conversions import to_scipy

import sptstore as spt
from sptstore._core.choices import Compression
from tools.benchmark.common import remove, same_as_compressed, same_entries, unordered, writing
from tools.benchmark.data import ORDER_3, SQUARE, Data
from tools.benchmark.measure import Workload

HDF5_ARRAYS = ("pointers_to_1", "indices_1", "values")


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


def read_hdf5(data: Data, compression: Compression | None) -> Workload:
    path = data.folder / "read.h5"
    spt.save(path, unordered(data, SQUARE, "17 digits").to_layout("csr"), compression=compression)
    return Workload(
        lambda threads: spt.load(path, threads=threads),
        partial(read_with_h5py if compression else binsparse.load_binsparse, path),
        lambda tensor, theirs: same_as_compressed(tensor, theirs if compression else to_scipy(theirs)),
    )


def convert_under_limit(data: Data) -> Workload:
    """Five times the entries, a third of them in one slice that alone exceeds the limit: at 10M, 200 MB."""
    data, limit = replace(data, entries=5 * data.entries, distribution="power-law"), 20 * data.entries
    source, ours, theirs = (data.folder / name for name in ("skewed.tns", "spilled.h5", "whole.h5"))
    coords = data.coords(ORDER_3)
    coords[0][::3] = 0
    spt.save(source, spt.Tensor.from_coo(coords, data.values("3 decimals"), ORDER_3, layout="coo_unordered"))
    convert = partial(spt.convert, source, layout="csf", fsync=False)
    return Workload(
        lambda threads: convert(ours, memory_limit=limit, threads=threads),
        lambda: spt.save(theirs, spt.load(source, layout="csf"), fsync=False),
        lambda *_results: same_entries(ours, theirs),
        partial(remove, ours, theirs),
        memory_limit=limit,
    )
