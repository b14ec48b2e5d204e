"""Users' coordinates and values as native arrays, with no number changed on the way."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sptstore._core.errors import LayoutError
from sptstore._core.shapes import check_rank


def native(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.isnative and array.flags.aligned:
        return array
    return array.astype(array.dtype.newbyteorder("="))


def swapped_to_native(flat: NDArray[Any]) -> NDArray[Any]:
    """Put a flat array of our own into the machine's byte order, in place. A cast is quicker than `byteswap`."""
    if flat.dtype.isnative:
        return flat
    np.copyto(swapped := flat.view(flat.dtype.newbyteorder("=")), flat)
    return swapped


def as_array(items: Any, name: str) -> NDArray[Any]:
    if hasattr(items, "mask") and np.ma.is_masked(items):
        raise LayoutError(f"{name} has masked elements; fill them first")
    try:
        array = np.asarray(items)
    except ValueError as error:
        raise LayoutError(f"{name} is not a regular array: {error}") from None
    # NumPy turns a list that mixes large integers with floats, or with both signs, into doubles.
    if array.dtype.kind in "fc" and isinstance(items, list | tuple) and (abs(array) >= 2.0**53).any():
        for item, number in zip(np.asarray(items, dtype=object).flat, array.flat, strict=True):
            if isinstance(item, int | np.integer) and int(item) != number.item():
                raise LayoutError(f"the integer {item} in {name} would be inexact as {array.dtype}")
    return native(array)


def as_indices(items: Any, name: str) -> NDArray[Any]:
    array = as_array(items, name)
    if array.dtype.kind in "iu":
        return array
    if array.size:
        raise LayoutError(f"{name} must be integers from 0 to 2^63 - 1, but has the type {array.dtype}")
    return array.astype(np.int32)


def flat(array: NDArray[Any], name: str) -> NDArray[Any]:
    if array.ndim != 1:
        raise LayoutError(f"{name} must be one-dimensional, but has the shape {array.shape}")
    return array


def refuse_transposed(coords: Any, count: int, ndim: int | None) -> None:
    """Refuse coordinates that have a row for each entry, unless that is also a row for each dimension."""
    if count == 0 or len(coords) != count or not isinstance(coords, np.ndarray | list | tuple):
        return
    row = as_array(coords[0], "coords").shape
    if len(row) == 1 and row[0] != count and ndim in (None, row[0]):
        raise LayoutError(
            f"coords must have the shape (ndim, n), but has {(count, *row)} for {count} values; "
            "transpose it, as with np.transpose(coords)"
        )


def as_columns(coords: Any, values: Any, ndim: int | None) -> list[NDArray[Any]]:
    """Check a user's entries, and give one column for each dimension and then the values."""
    values = flat(as_array(values, "values"), "values")
    if isinstance(coords, np.ndarray) and coords.ndim != 2 and coords.size:
        raise LayoutError(f"coords must have the shape (ndim, n), but has {coords.shape}")
    refuse_transposed(coords, len(values), ndim)
    if len(coords) == 0 and len(values) == 0 and ndim is not None:
        coords = [()] * ndim
    if ndim is not None and len(coords) != ndim:
        raise LayoutError(f"coords must have one row for each of the {ndim} dimensions, but has {len(coords)}")
    check_rank(len(coords))
    columns = [flat(as_indices(row, "coords"), "each row of coords") for row in coords]
    for dimension, column in enumerate(columns):
        if len(column) != len(values):
            raise LayoutError(f"there are {len(values)} values, but {len(column)} coords in dimension {dimension}")
    return [*columns, values]
