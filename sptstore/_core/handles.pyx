"""The engine calls behind Tensor's constructors and methods."""

from libc.string cimport memset

from sptstore._core.arrays cimport adopt, borrow, borrow_entries, column_views, engine_dtype, numpy_dtype, view
from sptstore._core.layout cimport Layout, duplicates_policy, resolve_layout
from sptstore.engine.base cimport MAX_LEVELS, SPT_INT64, SPT_MAX_RANK, saturated_product, spt_status
from sptstore.engine.base.array cimport Array, part_of, release_array, spti_array_new
from sptstore.engine.base.job cimport spti_require_memory
from sptstore.engine.model.entries cimport Entries, release_entries, spti_entries_check, spti_entries_shape
from sptstore.engine.model.layout cimport LevelArray, has_padding, spti_level_arrays
from sptstore.engine.model.level cimport Slots
from sptstore.engine.model.tensor cimport spti_tensor_release, without_gaps
from sptstore.engine.model.traverse cimport spti_fill_coordinates, spti_list_entries
from sptstore.engine.pack.assemble cimport spti_assemble
from sptstore.engine.pack.build cimport spti_build
from sptstore.engine.pack.duplicates cimport Duplicates
from sptstore.engine.pack.packing cimport Packing
from sptstore.engine.pack.spare cimport spti_drop_spare_room
from sptstore.engine.select.points cimport spti_values_at
from sptstore.engine.transform.compact cimport spti_compact
from sptstore.engine.transform.reshape cimport spti_reshape
from sptstore.engine.transform.subset cimport spti_filter, spti_with_values

import numpy as np

from sptstore._core.errors import LayoutError
from sptstore._core.inputs import as_array, as_columns, as_indices, flat
from sptstore._core.shapes import as_axes, as_shape


cdef enum:
    SHORT_EXTENT = 1 << 20  # whose indices are listed however few the entries are


cdef int copy_extents(tuple shape, int64_t* extents) except -1:
    cdef int dimension
    for dimension in range(len(shape)):
        extents[dimension] = shape[dimension]
    return 0


cdef Tensor* build_handle(coords, values, shape, layout, index_width, duplicates, Call call) except NULL:
    cdef int64_t extents[SPT_MAX_RANK]
    cdef Entries entries
    cdef Tensor* result = NULL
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
            call.check(spti_entries_shape(&call.job, &entries, extents))
        call.check(spti_entries_check(&call.job, &entries, extents))
        call.check(spti_build(&call.job, &entries, extents, &target.value, policy, &result))
    return result


cdef str array_name(LevelArray array):
    return f"{'positions' if array.is_positions else 'coordinates'}[{array.level}]"


cdef list flat_level_arrays(Layout layout, list level_arrays):
    cdef LevelArray wanted[2 * MAX_LEVELS]
    cdef int i, count = spti_level_arrays(&layout.value, wanted)
    names = [array_name(wanted[i]) for i in range(count)]
    if len(level_arrays) != count:
        raise LayoutError(f"the layout has {count} level arrays ({', '.join(names)}), not {len(level_arrays)}")
    arrays = []
    for i in range(count):
        array = as_indices(level_arrays[i], names[i])
        if wanted[i].columns > 1 and array.size and array.shape[1:] != (wanted[i].columns,):
            raise LayoutError(f"{names[i]} must have the shape (n, {wanted[i].columns}), but has {array.shape}")
        arrays.append(array.reshape(-1) if wanted[i].columns > 1 else flat(array, names[i]))
    return arrays


cdef Tensor* assemble_handle(shape, layout, level_arrays, values, bint copy, bint has_room, Call call) except NULL:
    cdef int64_t extents[SPT_MAX_RANK]
    cdef Array stored[2 * MAX_LEVELS + 1]
    cdef Tensor* result = NULL
    shape = as_shape(shape)
    copy_extents(shape, extents)
    cdef Layout target = resolve_layout(layout, len(shape), None)
    arrays = [*flat_level_arrays(target, list(level_arrays)), flat(as_array(values, "values"), "values")]
    cdef int i, count = len(arrays)
    memset(stored, 0, sizeof(stored))
    try:
        for i in range(count):
            stored[i] = borrow(arrays[i], engine_dtype(arrays[i].dtype)) if copy else adopt(call, arrays[i])
        if has_room:
            call.check(spti_drop_spare_room(&call.job, extents, &target.value, stored, &stored[count - 1]))
        with nogil:
            call.check(spti_assemble(&call.job, extents, &target.value, stored, &stored[count - 1], &result))
    finally:
        for i in range(count):
            release_array(&stored[i])
    return result


cdef tuple entry_arrays(const Tensor* tensor, Call call):
    cdef const Tensor* stored = without_gaps(tensor)
    cdef int64_t count = stored.values.length, total = saturated_product(count, stored.layout.ndim)
    cdef Array columns[SPT_MAX_RANK]
    cdef Array coords
    cdef int dimension
    memset(&coords, 0, sizeof(coords))
    call.check(
        spti_require_memory(&call.job, saturated_product(total, sizeof(int64_t)), "the coordinates")
        or spti_array_new(&call.job, &coords, SPT_INT64, total))
    try:
        for dimension in range(stored.layout.ndim):
            columns[dimension] = part_of(&coords, dimension * count, count)
        with nogil:
            call.check(spti_fill_coordinates(&call.job, stored, Slots(0, stored.values.length), 0, columns))
        return view(&coords, True).reshape(stored.layout.ndim, count), view(&stored.values, False)
    finally:
        release_array(&coords)


cdef list unpadded_columns(const Tensor* tensor):
    cdef Call call = Call()
    cdef Entries entries
    try:
        with nogil:
            call.check(spti_list_entries(&call.job, tensor, has_padding(&tensor.layout), &entries))
        return column_views(&entries)
    finally:
        release_entries(&entries)


cdef Tensor* reshape_handle(const Tensor* tensor, shape, layout, Call call) except NULL:
    cdef int64_t extents[SPT_MAX_RANK]
    cdef Tensor* result = NULL
    cdef Packing packing
    shape = as_shape(shape, may_infer=True)
    copy_extents(shape, extents)
    cdef int ndim = len(shape)
    memset(&packing, 0, sizeof(packing))
    if layout is not None:
        packing.has_layout, packing.layout = True, resolve_layout(layout, ndim, None).value
    with nogil:
        call.check(spti_reshape(&call.job, tensor, ndim, extents, &packing, &result))
    return result


cdef object every_index(int64_t extent, int64_t entries):
    return np.arange(extent) if extent <= max(entries, <int64_t>SHORT_EXTENT) else range(extent)


cdef Tensor* compact_handle(const Tensor* tensor, axes, list kept, Call call) except NULL:
    cdef bint chosen[SPT_MAX_RANK]
    cdef Array indices[SPT_MAX_RANK]
    cdef Tensor* result = NULL
    cdef int dimension, ndim = tensor.layout.ndim
    axes = range(ndim) if axes is None else as_axes(axes, ndim, "axes")
    for dimension in range(ndim):
        chosen[dimension] = dimension in axes
    memset(indices, 0, sizeof(indices))
    try:
        with nogil:
            call.check(spti_compact(&call.job, tensor, chosen, indices, &result))
        for dimension in range(ndim):
            if chosen[dimension]:
                kept.append(view(&indices[dimension], True))
            else:
                kept.append(every_index(tensor.shape[dimension], tensor.values.length))
        return result
    except BaseException:
        spti_tensor_release(result)
        raise
    finally:
        for dimension in range(ndim):
            release_array(&indices[dimension])


cdef Tensor* filter_handle(const Tensor* tensor, mask, Call call) except NULL:
    cdef Tensor* result = NULL
    mask = flat(as_array(mask, "the mask"), "the mask")
    if len(mask) == 0:
        mask = mask.astype(bool)  # NumPy takes an empty list for floats.
    cdef Array borrowed = borrow(mask, engine_dtype(mask.dtype))
    with nogil:
        call.check(spti_filter(&call.job, tensor, &borrowed, &result))
    return result


cdef Tensor* with_values_handle(const Tensor* tensor, values, bint copy, Call call) except NULL:
    cdef Tensor* result = NULL
    cdef spt_status status
    values = flat(as_array(values, "values"), "values")
    cdef Array given = borrow(values, engine_dtype(values.dtype)) if copy else adopt(call, values)
    with nogil:
        status = spti_with_values(&call.job, tensor, &given, &result)
    release_array(&given)
    call.check(status)
    return result


cdef object values_at(const Tensor* tensor, list columns, Call call):
    cdef Entries cells
    values = np.empty(len(columns[0]), numpy_dtype(tensor.dtype))
    borrow_entries([*columns, values], &cells)
    with nogil:
        call.check(spti_values_at(&call.job, tensor, &cells))
    return values
