"""Files as anndata and h5py write them, in small chunks."""

from functools import partial
from pathlib import Path

import anndata
import h5py

import sptstore as spt
from tools.benchmark.common import same_as_compressed
from tools.benchmark.data import Data, cell_counts
from tools.benchmark.measure import Workload


def write_h5ad(data: Data, compression: str | None) -> Path:
    anndata.AnnData(cell_counts(data.entries)).write_h5ad(path := data.folder / "counts.h5ad", compression=compression)
    return path


def read_x(path: Path) -> object:
    """Only the matrix, since that is all that we read."""
    with h5py.File(path) as file:
        return anndata.io.read_elem(file["X"])


def load_h5ad(data: Data, compression: str | None) -> Workload:
    path = write_h5ad(data, compression)
    return Workload(lambda threads: spt.load(path, threads=threads), partial(read_x, path), same_as_compressed)
