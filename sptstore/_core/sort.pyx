"""Sorting users' arrays in place."""

import operator
from itertools import combinations

from libc.stdlib cimport free

from sptstore._core.arrays cimport borrow, engine_dtype
from sptstore._core.call cimport Call
from sptstore.engine.base cimport SPT_NO_DTYPE
from sptstore.engine.base.array cimport Array
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.sort.sort cimport spti_sort

import numpy as np

from sptstore._core.errors import LayoutError, Message
from sptstore._core.shapes import check_rank


def check_movable(arrays):
    for array in arrays:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"sorting in place needs NumPy arrays, not {type(array).__name__}")
        if not array.flags.writeable:
            raise LayoutError("sorting in place needs writable arrays, but one is read-only")
        if array.ndim == 0 or len(array) != len(arrays[0]):
            raise LayoutError(f"the arrays must have equal lengths, not the shapes {arrays[0].shape} and {array.shape}")
        if array.dtype.hasobject or (array.ndim > 1 and not array[:1].flags.c_contiguous):
            raise LayoutError("each entry of an array must be contiguous, and hold no Python objects")
    for a, b in combinations(arrays, 2):
        if np.shares_memory(a, b):
            raise LayoutError("the arrays to sort overlap in memory")


def arrange_columns(coords, payloads, order):
    """Split the arrays into the key columns and the arrays that follow them."""
    if isinstance(coords, np.ndarray):
        if coords.ndim != 2 or not coords.flags.c_contiguous:
            raise LayoutError("coords must be one C-contiguous (n, k) array, or a list of k arrays")
        check_movable([coords, *payloads])
        columns = list(coords.T)
    else:
        columns = list(coords)
        check_movable([*columns, *payloads])
    order = range(len(columns)) if order is None else [operator.index(column) for column in order]
    check_rank(len(order))
    if len(set(order)) != len(order) or not set(order) <= set(range(len(columns))):
        raise LayoutError(Message(
            "`order` must name columns from 0 to {last}, each once, but is {order}",
            last=len(columns) - 1, order=order))
    keys = [columns[column] for column in order]
    for key in keys:
        if key.ndim != 1 or key.dtype.kind not in "iu" or not key.dtype.isnative or not key.flags.aligned:
            raise LayoutError(f"a key column must be flat and of native integers, not {key.dtype} {key.shape}")
    return keys, [*[column for number, column in enumerate(columns) if number not in order], *payloads]


def sort_coo(coords, *payloads, order=None, threads=None):
    """Sort entries by their coordinates, in place and stably.

    Parameters
    ----------
    coords : ndarray of int, (n, k), or a list of k arrays
        One C-contiguous array, or one flat array for each column.
    *payloads : ndarray
        Arrays of length n, whose items follow their entries.
    order : sequence of int, optional
        The key columns, most significant first; the others follow their entries. By default, all in order.
    threads : int, optional
        By default, the CPUs that the process may use.

    Raises
    ------
    LayoutError
        If a key is negative, or the arrays are read-only, overlap or differ in length.

    Examples
    --------
    >>> rows, values = np.array([2, 0, 1]), np.array([0.2, 0.0, 0.1])
    >>> spt.sort_coo([rows], values)
    >>> print(rows, values)
    [0 1 2] [0.  0.1 0.2]
    """
    cdef Call call = Call(threads)
    keys, followers = arrange_columns(coords, payloads, order)
    arrays = [*keys, *[array for array in followers if array.nbytes]]
    cdef int i, key_count = len(keys), count = len(arrays)
    cdef Array* columns = <Array*>spti_allocate(&call.job, count, sizeof(Array))
    call.check_pointer(columns)
    try:
        for i in range(count):
            columns[i] = borrow(arrays[i], engine_dtype(arrays[i].dtype) if i < key_count else SPT_NO_DTYPE)
        with nogil:
            call.check(spti_sort(&call.job, columns, key_count, count))
    finally:
        free(columns)
