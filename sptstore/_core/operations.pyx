"""The engine calls on tensors that are not Tensor's methods."""

from libc.stdint cimport int64_t
from libc.stdlib cimport free

from sptstore._core.call cimport Call
from sptstore._core.handles cimport assemble_handle, copy_extents
from sptstore._core.tensor cimport Tensor, wrap_tensor
from sptstore.engine.base cimport SPT_MAX_RANK
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.model cimport tensor as engine
from sptstore.engine.transform.compare cimport Difference, Tolerance, spti_differences
from sptstore.engine.transform.concatenate cimport spti_concatenate, spti_join_shape

import numpy as np

from sptstore._core.errors import LayoutError
from sptstore._core.shapes import as_axis, as_shape


def assemble(shape, layout, level_arrays, values, Call call not None):
    """`Tensor.assemble` as a step of a longer call, for arrays that it takes over and that have no spare room."""
    return wrap_tensor(assemble_handle(shape, layout, level_arrays, values, False, False, call))


def common_type(dtypes):
    """The value type of a concatenation."""
    try:
        return np.result_type(*set(dtypes))
    except TypeError:
        raise LayoutError("the tensors have no common value type; cast them to one first") from None


def joined_shape(shapes, axis, str noun not None):
    """The shape of a concatenation. An error calls the owner of a shape that does not fit by `noun` and its place."""
    cdef Call call = Call()
    cdef int64_t joined[SPT_MAX_RANK]
    cdef int64_t extents[SPT_MAX_RANK]
    cdef int number, ndim = len(shapes[0]), dimension = as_axis(axis, ndim)
    copy_extents(as_shape(shapes[0]), joined)
    for number in range(1, len(shapes)):
        copy_extents(as_shape(shapes[number]), extents)
        call.check(
            spti_join_shape(&call.job, joined, ndim, extents, len(shapes[number]), dimension, noun.encode(), number))
    return tuple([joined[number] for number in range(ndim)])


def find_differences(Tensor a not None, Tensor b not None, double rtol, double atol, int64_t room, Call call not None):
    """Count the cells in which two tensors of one shape differ, and list the lowest `room` of them."""
    cdef Tolerance tolerance
    cdef int64_t i, count = 0
    if a.shape != b.shape:
        raise ValueError("the shapes differ")
    tolerance.relative, tolerance.absolute = rtol, atol
    room = min(room, a.handle.values.length + b.handle.values.length)
    cdef Difference* listed = <Difference*>spti_allocate(&call.job, room, sizeof(Difference))
    call.check_pointer(listed)
    try:
        with nogil:
            call.check(spti_differences(&call.job, a.handle, b.handle, tolerance, listed, room, &count))
        return count, [tuple([listed[i].coordinates[d] for d in range(a.ndim)]) for i in range(min(room, count))]
    finally:
        free(listed)


def concatenate(tensors, axis=0, *, threads=None):
    """Join tensors along an axis.

    Parameters
    ----------
    tensors : iterable of Tensor
        Their other extents must agree.
    axis : int, default 0
        The dimension to join along. A negative one counts from the last.
    threads : int, optional
        By default, the CPUs that the process may use.

    Returns
    -------
    Tensor
        In the first one's layout, with the value types promoted as in NumPy.

    Raises
    ------
    LayoutError
        If there are no tensors, their shapes do not fit together, or promotion would change a number.

    Examples
    --------
    >>> eye = spt.as_tensor(np.eye(2), layout="csr")
    >>> spt.concatenate([eye, eye], axis=1)
    <Tensor shape=(2, 4) dtype=float64 layout=csr entries=4>
    """
    cdef Call call = Call(threads)
    cdef engine.Tensor* result = NULL
    parts = list(tensors)
    for part in parts:
        if not isinstance(part, Tensor):
            raise TypeError(f"expected Tensors, not {type(part).__name__}; convert it with as_tensor()")
    if not parts:
        raise LayoutError("there are no tensors to concatenate")
    dtype = common_type([part.dtype for part in parts])
    parts = [part if part.dtype == dtype else part.astype(dtype, threads=threads) for part in parts]
    cdef int i, count = len(parts), dimension = as_axis(axis, parts[0].ndim)
    cdef engine.Tensor** handles = <engine.Tensor**>spti_allocate(&call.job, count, sizeof(void*))
    call.check_pointer(handles)
    for i in range(count):
        handles[i] = (<Tensor>parts[i]).handle
    try:
        with nogil:
            call.check(spti_concatenate(&call.job, handles, count, dimension, &result))
    finally:
        free(handles)
    return wrap_tensor(result)
