"""NumPy's rules for indices, as far as a tensor follows them."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

# Checked, and counted from 0. An integer drops its dimension.
Item: TypeAlias = int | range | NDArray[np.int64]


class Key(NamedTuple):
    items: list[Item]
    is_lookup: bool  # a single value is asked for, not a tensor of rank 0
    lists: list[int]  # the dimensions that have one; two or more pair up
    place: int  # of the lists' dimension in NumPy's result


def check_range(index: int, dimension: int, extent: int) -> None:
    if not -extent <= index < extent:
        raise IndexError(f"index {index} is out of range for dimension {dimension} of extent {extent}")


def is_integer(index: Any) -> bool:
    return isinstance(index, int | np.integer) and not isinstance(index, bool)


def index_count(index: Any) -> int:
    """How many coordinates a list or a mask comes to, and 0 for any other index."""
    if getattr(getattr(index, "dtype", None), "kind", None) == "b":
        return int(np.count_nonzero(index))
    return len(index) if isinstance(index, list | tuple) or getattr(index, "ndim", 0) > 0 else 0


def coordinates_of(array: NDArray[Any], dimension: int, extent: int, is_new: bool) -> NDArray[np.int64]:
    """Check a list or a mask, and give its coordinates in a new array, which the caller cannot change."""
    if array.dtype.kind == "b":
        if len(array) != extent:
            raise IndexError(f"the mask has length {len(array)}, but dimension {dimension} has the extent {extent}")
        return np.flatnonzero(array)
    if len(array) == 0:
        return np.empty(0, np.int64)
    # NumPy keeps integers beyond 64 bits as objects.
    if array.dtype.kind not in "iu" and not (array.dtype.kind == "O" and all(map(is_integer, array))):
        raise IndexError(f"the indices for dimension {dimension} must be integers or booleans, not {array.dtype}")
    lowest = int(array.min())
    check_range(lowest, dimension, extent)
    check_range(int(array.max()), dimension, extent)
    coordinates = array.astype(np.int64, copy=not is_new)
    if lowest < 0:
        coordinates[coordinates < 0] += extent
    return coordinates


def item_of(index: Any, dimension: int, extent: int) -> Item:
    if isinstance(index, slice):
        return range(*index.indices(extent))
    if index is None:
        raise IndexError(f"the index for dimension {dimension} is None; for all of a dimension, give slice(None)")
    if not is_integer(index):
        try:
            array = np.asarray(index)
        except (TypeError, ValueError):
            raise IndexError(f"the index for dimension {dimension} is not a flat list or array") from None
        if array.ndim > 1:
            raise IndexError(
                f"the index for dimension {dimension} must be flat, but has the shape {array.shape}; "
                "for every combination of several lists, give them to select()"
            )
        if array.ndim == 1:
            return coordinates_of(array, dimension, extent, isinstance(index, list | tuple))
        if array.dtype.kind == "b" or not hasattr(index, "__index__") or array.dtype.kind not in "iuO":
            raise IndexError(
                f"the index for dimension {dimension} must be an integer, a slice, a list or a mask, "
                f"not {type(index).__name__}"
            )
    check_range(operator.index(index), dimension, extent)
    return operator.index(index) % extent


def items_of(indices: Sequence[Any], shape: Sequence[int]) -> list[Item]:
    if len(indices) > len(shape):
        raise IndexError(f"too many indices: {len(indices)} for a tensor of rank {len(shape)}")
    items = [item_of(index, dimension, shape[dimension]) for dimension, index in enumerate(indices)]
    return items + [range(extent) for extent in shape[len(indices) :]]


def resolve_items(indices: Sequence[Any], shape: Sequence[int]) -> list[Item]:
    """Check the arguments of `select`, and give an item for every dimension."""
    items = items_of(indices, shape)
    for dimension, item in enumerate(items):
        if isinstance(item, int):
            index = indices[dimension]
            raise IndexError(f"select keeps every dimension; for dimension {dimension} give [{index}], not {index}")
    return items


def numpy_place(indices: Sequence[Any], items: Sequence[Item], first_list: int) -> int:
    """The dimension of a result that NumPy gives to the lists.

    Beside a list, NumPy counts integers as lists too. Lists with a slice between them give the first dimension.
    """
    places = [place for place, index in enumerate(indices) if index is not ... and not isinstance(index, slice)]
    if places[-1] - places[0] >= len(places):
        return 0
    return sum(isinstance(item, range) for item in items[:first_list])


def paired(items: Sequence[Item]) -> list[Item]:
    """Give every list the same length. As in NumPy, a list of one index pairs with all of another's."""
    lengths = [len(item) for item in items if isinstance(item, np.ndarray) and len(item) != 1] or [1]
    if len(set(lengths)) > 1:
        raise IndexError(
            f"lists pair up, but these have {' and '.join(map(str, lengths))} indices; "
            "to take every combination, call select()"
        )
    return [np.broadcast_to(item, lengths[0]) if isinstance(item, np.ndarray) else item for item in items]


def resolve_key(key: Any, shape: Sequence[int]) -> Key:
    """Check the key of `tensor[key]`, and give an item for every dimension."""
    indices = key if isinstance(key, tuple) else (key,)
    if any(index is None for index in indices):
        raise IndexError("None is not an index of a tensor, which cannot gain a dimension")
    ellipses = [place for place, index in enumerate(indices) if index is ...]
    if len(ellipses) > 1:
        raise IndexError("an index can have only one ellipsis")
    spelled_out = list(indices)
    for place in ellipses:
        spelled_out[place : place + 1] = [slice(None)] * (len(shape) - len(indices) + 1)
    items = items_of(spelled_out, shape)
    lists = [dimension for dimension, item in enumerate(items) if isinstance(item, np.ndarray)]
    is_lookup = not ellipses and all(isinstance(item, int) for item in items)
    place = numpy_place(indices, items, lists[0]) if lists else 0
    return Key(paired(items) if len(lists) > 1 else items, is_lookup, lists, place)


def finish_key(key: Key, part: Any) -> Any:
    """Turn the tensor that is selected for a key into NumPy's result. Paired lists count in that tensor's indices."""
    if key.is_lookup:
        return part.values[0]
    if not key.lists:
        return part
    kept = [item for item in key.items if not isinstance(item, int)]
    lists = {axis: item for axis, item in enumerate(kept) if isinstance(item, np.ndarray)}
    slices = [axis for axis in range(len(kept)) if axis not in lists]
    if len(lists) == 1:
        return part if key.place in lists else part.transpose([*lists, *slices])
    if not slices:
        return part[tuple(kept)]
    # With the lists' dimensions unfolded into one, each pair is a row.
    extents = [part.shape[axis] for axis in lists]
    unfolded = part.transpose([*lists, *slices]).reshape([math.prod(extents), *(part.shape[axis] for axis in slices)])
    rows = np.ravel_multi_index(tuple(lists.values()), extents)
    return np.moveaxis(unfolded.select(rows).to_dense(), 0, key.place)
