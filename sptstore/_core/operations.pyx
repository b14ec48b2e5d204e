"""The engine calls that take NumPy arrays or make new ones."""

from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memset

from sptstore._core.arrays cimport adopt, borrow, borrow_entries, engine_dtype, view
from sptstore._core.call cimport Call
from sptstore._core.layout cimport Layout, duplicates_policy, resolve_layout
from sptstore._core.tensor cimport Tensor, wrap_tensor
from sptstore.engine.base cimport MAX_LEVELS, SPT_INT64, SPT_MAX_RANK, SPT_OK, saturated_product, spt_status
from sptstore.engine.base.array cimport Array, is_exclusive, part_of, release_array, spti_array_new
from sptstore.engine.base.job cimport failure, spti_admit
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.build.assemble cimport spti_assemble
from sptstore.engine.build.build cimport spti_build
from sptstore.engine.build.duplicates cimport Duplicates
from sptstore.engine.model cimport tensor as engine
from sptstore.engine.model.entries cimport Entries, spti_entries_check, spti_entries_shape
from sptstore.engine.model.layout cimport LevelArray, spti_level_arrays
from sptstore.engine.model.tensor cimport without_gaps
from sptstore.engine.model.traverse cimport spti_fill_coordinates
from sptstore.engine.ops.concatenate cimport spti_concatenate

import numpy as np

from sptstore._core.errors import LayoutError, LimitError
from sptstore._core.inputs import as_array, as_columns, as_indices, flat
from sptstore._core.shapes import as_axis, as_shape


cdef int copy_extents(tuple shape, int64_t* extents) except -1:
    cdef int dimension
    for dimension in range(len(shape)):
        extents[dimension] = shape[dimension]
    return 0


def from_coo(coords, values, shape, layout, index_width, duplicates, threads):
    cdef Call call = Call(threads)
    cdef int64_t extents[SPT_MAX_RANK]
    cdef Entries entries
    cdef engine.Tensor* result = NULL
    cdef spt_status status = SPT_OK
    cdef bint infers_shape = shape is None
    if not infers_shape:
        shape = as_shape(shape)
        copy_extents(shape, extents)
    columns = as_columns(coords, values, None if infers_shape else len(shape))
    borrow_entries(columns, &entries)
    cdef Layout target = resolve_layout("coo" if layout is None else layout, entries.rank, index_width)
    cdef Duplicates policy = duplicates_policy(duplicates)
    with nogil:
        if infers_shape:
            status = spti_entries_shape(&call.job, &entries, extents)
        status = (
            status or spti_entries_check(&call.job, &entries, extents)
            or spti_build(&call.job, &entries, extents, &target.value, policy, &result)
        )
    call.check(status)
    return wrap_tensor(result)


cdef str field_name(LevelArray field):
    return f"{'positions' if field.is_positions else 'coordinates'}[{field.level}]"


cdef list flat_fields(Layout layout, list level_arrays):
    cdef LevelArray fields[2 * MAX_LEVELS]
    cdef int i, count = spti_level_arrays(&layout.value, fields)
    names = [field_name(fields[i]) for i in range(count)]
    if len(level_arrays) != count:
        raise LayoutError(f"the layout has {count} level arrays ({', '.join(names)}), not {len(level_arrays)}")
    arrays = []
    for i in range(count):
        array = as_indices(level_arrays[i], names[i])
        if fields[i].columns > 1 and array.size and array.shape[1:] != (fields[i].columns,):
            raise LayoutError(f"{names[i]} must have the shape (n, {fields[i].columns}), but has {array.shape}")
        arrays.append(array.reshape(-1) if fields[i].columns > 1 else flat(array, names[i]))
    return arrays


def assemble(shape, layout, level_arrays, values, bint copy, Call call not None):
    cdef int64_t extents[SPT_MAX_RANK]
    cdef Array stored[2 * MAX_LEVELS + 1]
    cdef engine.Tensor* result = NULL
    cdef spt_status status
    shape = as_shape(shape)
    copy_extents(shape, extents)
    cdef Layout target = resolve_layout(layout, len(shape), None)
    arrays = [*flat_fields(target, list(level_arrays)), flat(as_array(values, "values"), "values")]
    cdef int i, count = len(arrays)
    memset(stored, 0, sizeof(stored))
    try:
        for i in range(count):
            stored[i] = borrow(arrays[i], engine_dtype(arrays[i].dtype)) if copy else adopt(call, arrays[i])
        with nogil:
            status = spti_assemble(&call.job, extents, &target.value, stored, &stored[count - 1], &result)
    finally:
        for i in range(count):
            release_array(&stored[i])
    call.check(status)
    return wrap_tensor(result)


def entries(Tensor tensor not None):
    cdef Call call = Call()
    cdef const engine.Tensor* stored = without_gaps(tensor.handle)
    cdef int64_t count = stored.values.length, total = saturated_product(count, stored.layout.ndim)
    cdef Array columns[SPT_MAX_RANK]
    cdef Array coords
    cdef spt_status status
    cdef int dimension
    memset(&coords, 0, sizeof(coords))
    call.check(
        spti_admit(&call.job, saturated_product(total, 8), "the coordinates")
        or spti_array_new(&call.job, &coords, SPT_INT64, total))
    try:
        for dimension in range(stored.layout.ndim):
            columns[dimension] = part_of(&coords, dimension * count, count)
        with nogil:
            status = spti_fill_coordinates(&call.job, stored, columns)
        call.check(status)
        return view(&coords, True).reshape(stored.layout.ndim, count), view(&stored.values, False)
    finally:
        release_array(&coords)


def to_dense(Tensor tensor not None):
    cdef Tensor dense = tensor.to_layout("dense")
    cells = view(&dense.handle.values, True) if is_exclusive(&dense.handle.values) else dense.values.copy()
    try:
        return cells.reshape(dense.shape)
    except ValueError:
        raise LimitError(f"NumPy cannot hold an array of shape {dense.shape}") from None


def concatenate(tensors, axis=0):
    """Join tensors along an axis, in the first one's layout. Value types are promoted as in NumPy, and checked."""
    cdef Call call = Call()
    cdef engine.Tensor* result = NULL
    cdef spt_status status
    parts = [<Tensor?>tensor for tensor in tensors]
    if not parts:
        raise LayoutError("there are no tensors to concatenate")
    try:
        dtype = np.result_type(*{part.dtype for part in parts})
    except TypeError:
        raise LayoutError("the tensors have no common value type; cast them with astype()") from None
    parts = [part if part.dtype == dtype else part.astype(dtype) for part in parts]
    cdef int i, count = len(parts), dimension = as_axis(axis, parts[0].ndim)
    cdef engine.Tensor** handles = <engine.Tensor**>spti_allocate(&call.job, count, sizeof(void*))
    if handles == NULL:
        call.check(failure(&call.job))
    for i in range(count):
        handles[i] = (<Tensor>parts[i]).handle
    with nogil:
        status = spti_concatenate(&call.job, handles, count, dimension, &result)
    free(handles)
    call.check(status)
    return wrap_tensor(result)
