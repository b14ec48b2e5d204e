from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from sptstore.abi.call cimport (
    Call, enum_value, require, spti_borrow_entries, spti_call_begin, spti_call_end, spti_refuse_null,
    spti_require_dtype, spti_require_shape,
)
from sptstore.abi.options cimport spti_pack_entries
from sptstore.engine.base cimport (
    SPT_OK, spt_array, spt_builder, spt_dtype, spt_error, spt_options, spt_status, spt_tensor,
)
from sptstore.engine.base.job cimport failure
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.model.entries cimport Entries, clear_entries, filled, release_entries, spti_entries_new, values_of
from sptstore.engine.pack.builder cimport Builder, spti_builder_extend, spti_builder_insert
from sptstore.engine.values.number cimport spti_load_number


# Setting up a call takes longer than inserting an entry, so a builder keeps one.
cdef struct KeptCall:
    Builder builder
    Call call


cdef void release_builder(Builder* builder) noexcept nogil:
    if builder:
        release_entries(&builder.entries)
        free(builder)


cdef public spt_status spt_builder_new(
    int ndim, const int64_t* shape, spt_dtype dtype, spt_builder** out, spt_error* error
) noexcept nogil:
    cdef Builder* builder = NULL
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, NULL) or require(&call, out, "out") or spti_require_shape(&call.job, ndim, shape)
        or spti_require_dtype(&call.job, enum_value(&dtype))
    )
    if status == SPT_OK:
        builder = <Builder*>spti_allocate(&call.job, 1, sizeof(KeptCall))
        status = SPT_OK if builder else failure(&call.job)
    if status == SPT_OK:
        if ndim:
            memcpy(builder.shape, shape, ndim * sizeof(int64_t))
        status = spti_entries_new(&call.job, &builder.entries, ndim, builder.shape, dtype, 0)
    if status:
        release_builder(builder)
        builder = NULL
    if out:
        out[0] = <spt_builder*>builder
    return spti_call_end(&call, status, NULL, error)


cdef public spt_status spt_builder_insert(
    spt_builder* handle, const int64_t* coordinates, const void* value, spt_error* error
) noexcept nogil:
    if handle == NULL:
        return spti_refuse_null("builder", error)
    cdef Builder* builder = <Builder*>handle
    cdef Call* call = &(<KeptCall*>handle).call
    call.job.error.status = SPT_OK
    cdef spt_status status = (
        require(call, value, "value") or (require(call, coordinates, "coordinates") if builder.entries.rank else SPT_OK)
        or spti_builder_insert(
            &call.job, builder, coordinates, spti_load_number(values_of(&builder.entries).dtype, <const char*>value))
    )
    return spti_call_end(call, status, NULL, error)


cdef public spt_status spt_builder_extend(
    spt_builder* handle, const spt_array* coordinates, spt_array values, spt_error* error
) noexcept nogil:
    cdef Builder* builder = <Builder*>handle
    cdef Entries batch
    cdef Call call
    clear_entries(&batch, 0)
    cdef spt_status status = (
        spti_call_begin(&call, NULL) or require(&call, builder, "builder")
        or spti_borrow_entries(&call, builder.entries.rank, coordinates, &values, &batch)
        or spti_builder_extend(&call.job, builder, &batch)
    )
    release_entries(&batch)
    return spti_call_end(&call, status, NULL, error)


cdef spt_status finish_builder(Call* call, const Builder* builder, const char* layout) noexcept nogil:
    # Borrowed, because the builder's buffers move as they grow.
    cdef Entries entries
    cdef int column
    entries.rank, entries.count = builder.entries.rank, builder.entries.count
    for column in range(entries.rank + 1):
        entries.columns[column] = filled(&builder.entries, column)
    cdef spt_status status = spti_pack_entries(call, &entries, builder.shape, layout)
    release_entries(&entries)
    return status


cdef public spt_status spt_builder_finish(
    const spt_builder* builder, const char* layout, const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, builder, "builder") or require(&call, out, "out")
        or finish_builder(&call, <const Builder*>builder, layout)
    )
    return spti_call_end(&call, status, out, error)


cdef public void spt_builder_release(spt_builder* builder) noexcept nogil:
    release_builder(<Builder*>builder)
