# The calls that take a C caller's own arrays.

from libc.stdint cimport int64_t
from libc.stdlib cimport free

from sptstore.abi.call cimport (
    Call, require, spti_borrow_array, spti_borrow_entries, spti_call_begin, spti_call_end, spti_require_length,
    spti_require_rank, spti_require_shape,
)
from sptstore.abi.options cimport spti_pack_entries
from sptstore.engine.base cimport (
    MAX_LEVELS, SPT_ERROR_ARGUMENT, SPT_ERROR_LAYOUT, SPT_ERROR_LIMIT, SPT_MAX_RANK, SPT_OK, spt_array, spt_column,
    spt_error, spt_options, spt_release_callback, spt_status, spt_tensor,
)
from sptstore.engine.base.array cimport Array
from sptstore.engine.base.job cimport Job, failure, spti_fail
from sptstore.engine.base.memory cimport Buffer, spti_allocate, spti_buffer_foreign, spti_buffer_release
from sptstore.engine.base.text cimport span_of
from sptstore.engine.model.entries cimport Entries, release_entries, spti_entries_check, spti_entries_shape
from sptstore.engine.model.layout cimport Layout, LevelArray, spti_check_rank, spti_level_arrays
from sptstore.engine.model.layout_names cimport spti_layout_parse
from sptstore.engine.pack.assemble cimport spti_assemble
from sptstore.engine.pack.spare cimport spti_drop_spare_room
from sptstore.engine.platform.compiler cimport product_overflows
from sptstore.engine.sort.sort cimport spti_sort


cdef spt_status build_from_coo(
    Call* call, int ndim, const int64_t* shape, const spt_array* coordinates, const spt_array* values,
    const char* layout
) noexcept nogil:
    cdef Job* job = &call.job
    cdef int64_t extents[SPT_MAX_RANK]
    cdef Entries entries
    if spti_borrow_entries(call, ndim, coordinates, values, &entries):
        return failure(job)
    if shape == NULL:
        shape = extents
        if spti_entries_shape(job, &entries, extents):
            return failure(job)
    cdef spt_status status = (
        spti_require_shape(job, ndim, shape) or spti_entries_check(job, &entries, shape)
        or spti_pack_entries(call, &entries, shape, layout)
    )
    release_entries(&entries)
    return status


cdef public spt_status spt_from_coo(
    int ndim, const int64_t* shape, const spt_array* coordinates, spt_array values, const char* layout,
    const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, out, "out") or spti_require_rank(&call.job, ndim)
        or build_from_coo(&call, ndim, shape, coordinates, &values, layout)
    )
    return spti_call_end(&call, status, out, error)


cdef spt_status assemble_arrays(
    Call* call, const int64_t* shape, const Layout* layout, const spt_array* level_arrays, int array_count,
    const spt_array* values, Buffer* owner
) noexcept nogil:
    cdef LevelArray fields[2 * MAX_LEVELS]
    cdef Array stored[2 * MAX_LEVELS + 1]
    cdef int64_t no_extents = 0
    cdef int i, count = spti_level_arrays(layout, fields)
    if array_count != count:
        return spti_fail(&call.job, SPT_ERROR_LAYOUT, "the layout has %d level arrays, not %d", count, array_count)
    if count and require(call, level_arrays, "level_arrays"):
        return failure(&call.job)
    for i in range(count):
        if spti_borrow_array(&call.job, &level_arrays[i], "level_arrays", True, &stored[i]):
            return failure(&call.job)
    if spti_borrow_array(&call.job, values, "values", False, &stored[count]):
        return failure(&call.job)
    for i in range(count + 1):
        if stored[i].data:
            stored[i].buffer = owner
    if shape == NULL:
        shape = &no_extents
    return (
        spti_drop_spare_room(&call.job, shape, layout, stored, &stored[count])
        or spti_assemble(&call.job, shape, layout, stored, &stored[count], &call.result))


cdef public spt_status spt_assemble(
    int ndim, const int64_t* shape, const char* layout, const spt_array* level_arrays, int array_count,
    spt_array values, spt_release_callback release, void* owner, const spt_options* options, spt_tensor** out,
    spt_error* error
) noexcept nogil:
    cdef Call call
    cdef Layout parsed
    cdef Buffer* adopted = NULL
    cdef spt_status status = spti_call_begin(&call, options)
    if release:
        adopted = spti_buffer_foreign(&call.job, release, owner)
        status = status if adopted else failure(&call.job)
    status = (
        status or require(&call, out, "out") or require(&call, layout, "layout")
        or spti_require_shape(&call.job, ndim, shape) or spti_layout_parse(&call.job, span_of(layout), ndim, &parsed)
        or assemble_arrays(&call, shape, &parsed, level_arrays, array_count, &values, adopted)
    )
    spti_buffer_release(adopted)
    return spti_call_end(&call, status, out, error)


cdef spt_status sort_columns(Job* job, const spt_column* given, int count, int keys) noexcept nogil:
    cdef int i
    if not 0 <= keys <= count:
        return spti_fail(job, SPT_ERROR_ARGUMENT, "%d of %d columns cannot be keys", keys, count)
    cdef Array* columns = <Array*>spti_allocate(job, count, sizeof(Array))
    try:
        if columns == NULL or spti_check_rank(job, keys):
            return failure(job)
        for i in range(count):
            if (
                spti_borrow_array(job, <const spt_array*>&given[i], "columns", i < keys, &columns[i])
                or spti_require_length(job, &columns[i], columns[0].length)
            ):
                return failure(job)
        return spti_sort(job, columns, keys, count)
    finally:
        free(columns)


cdef public spt_status spt_sort_coo(
    const spt_column* columns, int column_count, int key_count, const spt_options* options, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, columns, "columns")
        or sort_columns(&call.job, columns, column_count, key_count)
    )
    return spti_call_end(&call, status, NULL, error)


cdef spt_status multiply_extents(Job* job, int ndim, const int64_t* shape, int64_t* product) noexcept nogil:
    cdef bint overflows = False
    cdef int dimension
    product[0] = 1
    for dimension in range(ndim):
        overflows |= product_overflows(product[0], shape[dimension], product)
        if shape[dimension] == 0:
            return SPT_OK
    return spti_fail(job, SPT_ERROR_LIMIT, "the shape has more than 2^63 - 1 elements") if overflows else SPT_OK


cdef public spt_status spt_num_elements(
    int ndim, const int64_t* shape, int64_t* count, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, NULL) or require(&call, count, "count") or spti_require_shape(&call.job, ndim, shape)
        or multiply_extents(&call.job, ndim, shape, count)
    )
    if status and count:
        count[0] = 0
    return spti_call_end(&call, status, NULL, error)
