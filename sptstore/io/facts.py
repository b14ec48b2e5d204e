"""What is known of a tensor in a file."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from sptstore._core.layout import Layout

DimNames: TypeAlias = tuple[str | None, ...]
CELLS, FEATURES = "cells", "features"
CELLS_BY_FEATURES: DimNames = CELLS, FEATURES
FEATURES_BY_CELLS: DimNames = FEATURES, CELLS


def known_sum(counts: Iterable[int | None]) -> int | None:
    """The sum, or None if any of the counts is unknown."""
    listed = list(counts)
    return None if None in listed else sum(filter(None, listed))


@dataclasses.dataclass(frozen=True)
class TensorInfo:
    """A tensor in a file, as `info` describes it.

    What the file's header does not tell, or its format does not have, is None.

    Parameters
    ----------
    key : str or None
        The key that chooses this tensor in its file.
    format : str
        The name of the file's format.
    shape : tuple of int or None
        The extents. A text file without a header needs a scan.
    dtype : numpy.dtype or None
        The value type, or None if the values are not numbers.
    number_of_entries : int or None
        The number of entries that `load` would give.
    layout : Layout or None
        The layout that `load` would give.
    comment : str or None
        The text that was saved with the tensor.
    dialect, field, symmetry : str or None
        As the options of these names. An .spt or HDF5 file may record a symmetry, and still store both triangles.
    duplicates : int or None
        The entries that share their coordinates with an earlier one. This field and the next six need a scan.
    explicit_zeros : int or None
        The entries that are zero, padding aside.
    empty_slices : tuple of int or None
        For each dimension, how many of its coordinates no entry has.
    is_sorted : bool or None
        Whether the file's entries are sorted by the dimensions in `sort_order`.
    sort_order : tuple of int or None
        The dimensions, from the outermost.
    value_range : tuple or None
        The least and the greatest value, NaN aside. Of complex values, it has the magnitudes.
    layout_bytes : dict or None
        The size in memory in each common layout.
    entries_in_triangle : int or None
        The number of stored entries, if the file stores only one triangle.
    element_type : str or None
        MLIR's name for the values of a constant.
    problem : str or None
        Why the tensor or its labels cannot be read. An MLIR constant may have no data, for example.
    first_labels : tuple or None
        The labels as `read_labels` gives them, with only the first three names of each column.
    dim_names : tuple or None
        A name or None for each dimension, or None if none has one. Single-cell files have "cells" and "features".

    Examples
    --------
    >>> spt.save("eye.h5", spt.as_tensor(np.eye(4), layout="csr"))
    >>> (facts,) = spt.info("eye.h5")
    >>> facts.shape, facts.layout.name, facts.density
    ((4, 4), 'csr', 0.25)
    """

    __module__ = "sptstore"

    key: str | None
    format: str
    shape: tuple[int, ...] | None
    dtype: np.dtype[Any] | None
    number_of_entries: int | None
    layout: Layout | None
    comment: str | None
    dialect: str | None = None
    field: str | None = None
    symmetry: str | None = None
    duplicates: int | None = None
    explicit_zeros: int | None = None
    empty_slices: tuple[int, ...] | None = None
    is_sorted: bool | None = None
    sort_order: tuple[int, ...] | None = None
    value_range: tuple[Any, Any] | None = None
    layout_bytes: dict[str, int] | None = dataclasses.field(default=None, hash=False)
    entries_in_triangle: int | None = dataclasses.field(default=None, compare=False)
    element_type: str | None = dataclasses.field(default=None, compare=False)
    problem: str | None = None
    first_labels: tuple[dict[str, list[str]] | None, ...] | None = dataclasses.field(default=None, compare=False)
    dim_names: DimNames | None = None

    @property
    def density(self) -> float | None:
        """The entries as a share of the cells."""
        if self.shape is None or self.number_of_entries is None or 0 in self.shape:
            return None
        return self.number_of_entries / math.prod(self.shape)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ConversionReport:
    """A summary of what `convert` wrote, which its `report` function receives.

    Parameters
    ----------
    shape : tuple of int
        The shape of the tensor that was written.
    dtype : numpy.dtype
        Its value type.
    layout : Layout or None
        The layout in the file, if one was asked for and the format records layouts.
    entries : int
        The number of entries that were written.
    merged : int
        The number of duplicates that were merged into other entries.
    expanded : str or None
        The symmetry of a source that lists one triangle, if both triangles were written.
    turned_to : str or None
        "cells by genes" or "genes by cells", if the matrix was transposed to suit the target.
    spilled : bool
        Whether entries passed through temporary files.
    size : int or None
        The bytes of the target's files. A stream has no size.

    Examples
    --------
    >>> spt.save("eye.mtx", spt.as_tensor(np.eye(3), layout="coo"))
    >>> spt.convert("eye.mtx", "eye.spt", report=lambda report: print(report.shape, report.entries))
    (3, 3) 3
    """

    __module__ = "sptstore"

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    layout: Layout | None
    entries: int
    merged: int
    expanded: str | None
    turned_to: str | None
    spilled: bool
    size: int | None
