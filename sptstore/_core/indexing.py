"""NumPy's rules for integers, step-1 slices and the ellipsis."""

import operator
from typing import Any, NamedTuple

import numpy as np


class Bounds(NamedTuple):
    start: int
    stop: int
    dropped: bool


def bounds_of(index: Any, dimension: int, extent: int) -> Bounds:
    if isinstance(index, slice):
        start, stop, step = index.indices(extent)
        if step != 1:
            raise IndexError("a slice of a tensor must have step 1")
        return Bounds(start, max(start, stop), False)
    if isinstance(index, bool | np.bool) or not hasattr(index, "__index__") or np.ndim(index):
        raise IndexError(f"a tensor takes integers, slices and ... as indices, not {type(index).__name__}")
    if not -extent <= operator.index(index) < extent:
        raise IndexError(f"index {index} is out of range for dimension {dimension} of extent {extent}")
    start = operator.index(index) % extent
    return Bounds(start, start + 1, True)


def resolve_index(key: Any, shape: tuple[int, ...]) -> tuple[list[Bounds], bool]:
    """The bounds in each dimension, and whether the key asks for a single value."""
    indices = list(key) if isinstance(key, tuple) else [key]
    ellipses = [place for place, index in enumerate(indices) if index is ...]
    missing = len(shape) - len(indices) + len(ellipses)
    if len(ellipses) > 1:
        raise IndexError("an index can have only one ellipsis")
    if missing < 0:
        raise IndexError(f"too many indices for a tensor of rank {len(shape)}")
    place = ellipses[0] if ellipses else len(indices)
    indices[place : place + 1] = [slice(None)] * missing
    box = [bounds_of(index, dimension, shape[dimension]) for dimension, index in enumerate(indices)]
    return box, not ellipses and all(bounds.dropped for bounds in box)
