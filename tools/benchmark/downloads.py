"""What solver and graph users download: .npz files and edge lists."""

from functools import partial
from pathlib import Path

import polars as pl
import scipy.sparse
from numpy.testing import assert_array_equal

import sptstore as spt
from tools.benchmark.common import frame_of, same_as_compressed, unordered, writing
from tools.benchmark.data import SQUARE, Data, cell_counts
from tools.benchmark.measure import Workload


def load_npz(data: Data) -> Workload:
    scipy.sparse.save_npz(path := data.folder / "read.npz", cell_counts(data.entries))
    return Workload(
        lambda threads: spt.load(path, threads=threads), partial(scipy.sparse.load_npz, path), same_as_compressed
    )


def save_npz(data: Data) -> Workload:
    matrix = cell_counts(data.entries)
    tensor = spt.as_tensor(matrix)

    def check(ours: Path, _theirs: Path) -> None:
        same_as_compressed(tensor, scipy.sparse.load_npz(ours))

    return writing(data, tensor, ".npz", partial(scipy.sparse.save_npz, matrix=matrix), check)


def read_edges(data: Data) -> Workload:
    """As SNAP has them: two node numbers and a tab."""
    path, frame = data.folder / "read.edges", frame_of(unordered(data, SQUARE, "pattern"), base=0).drop("value")
    frame.write_csv(path, separator="\t", include_header=False)

    def check(tensor: spt.Tensor, theirs: pl.DataFrame) -> None:
        for level, column in enumerate(theirs):
            assert_array_equal(tensor.coordinates(level), column.to_numpy())

    return Workload(
        lambda threads: spt.load(path, threads=threads),
        partial(pl.read_csv, path, separator="\t", has_header=False, schema=frame.schema),
        check,
    )
