"""Sorting and changing layout."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray

import sptstore as spt
from tools.benchmark.common import frame_of, same_as_compressed, unordered
from tools.benchmark.data import ORDER_3, ORDER_5, SQUARE, Data
from tools.benchmark.measure import Workload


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


def sort_any_order(data: Data, shape: tuple[int, ...]) -> Workload:
    tensor = unordered(data, shape, "3 decimals")
    frame = frame_of(tensor, base=0)
    return sorting(tensor, False, lambda: [column.to_numpy() for column in frame.sort(frame.columns[:-1])])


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
