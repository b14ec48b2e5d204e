"""Every kind of index, and what NumPy makes of it."""

import numpy as np
from hypothesis import strategies as st


def integers(extent):
    return st.integers(-extent, extent - 1) if extent else st.nothing()


def slices(extent):
    bounds = st.none() | st.integers(-extent - 1, extent + 1)
    return st.just(slice(None)) | st.builds(
        slice, bounds, bounds, st.sampled_from([None, None, 1, -1, 2, -2, 3, 2**70])
    )


def lists(extent):
    """Lists and arrays, in order or not and with repeats, and masks."""
    indices = st.lists(integers(extent), max_size=8) if extent else st.just([])
    ascending = indices.map(lambda items: sorted({item % extent for item in items}))
    masks = st.lists(st.booleans(), min_size=extent, max_size=extent)
    return st.one_of(
        indices,
        ascending,
        masks,
        st.builds(np.array, indices, st.sampled_from(["int64", "int16", ">i4"])),
        st.builds(np.array, ascending, st.sampled_from(["uint64", "uint16"])),
        st.builds(np.array, masks, st.just(bool)),
    )


@st.composite
def selections(draw, shape):
    """The items of `select`."""
    count = len(shape) - draw(st.integers(0, len(shape)))
    return tuple(draw(slices(extent) | lists(extent)) for extent in shape[:count])


@st.composite
def keys(draw, shape):
    """What stands between brackets: integers, slices, at most one list, and perhaps an ellipsis."""
    key = [draw(slices(extent) | integers(extent)) for extent in shape]
    if shape and draw(st.booleans()):
        dimension = draw(st.integers(0, len(shape) - 1))
        key[dimension] = draw(lists(shape[dimension]))
    start = len(shape) - draw(st.integers(0, len(shape)))
    if draw(st.booleans()):
        key[start : draw(st.integers(start, len(shape)))] = [...]
    else:
        del key[start:]
    return key[0] if len(key) == 1 else tuple(key)


def selected(array, items):
    """What `select(*items)` means for a NumPy array."""
    for dimension, item in enumerate(items):
        array = array[(slice(None),) * dimension + (item,)]
    return array
