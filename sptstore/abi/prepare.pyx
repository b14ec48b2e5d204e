# Making one tensor from another, and looking up cells.

from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from sptstore.abi.call cimport (
    Call, require, spti_borrow_array, spti_borrow_entries, spti_call_begin, spti_call_end, spti_require_rank, tensor_of,
)
from sptstore.abi.options cimport spti_packing
from sptstore.engine.base cimport (
    SPT_ERROR_ARGUMENT, SPT_ERROR_LAYOUT, SPT_MAX_RANK, SPT_OK, spt_array, spt_error, spt_options, spt_release_callback,
    spt_status, spt_tensor,
)
from sptstore.engine.base.array cimport Array, release_array
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.base.memory cimport Buffer, spti_buffer_foreign, spti_buffer_release
from sptstore.engine.model.entries cimport Entries, spti_entries_check
from sptstore.engine.model.tensor cimport Tensor, spti_transpose
from sptstore.engine.pack.duplicates cimport SUM
from sptstore.engine.pack.packing cimport Packing, spti_repack
from sptstore.engine.select.points cimport spti_values_at
from sptstore.engine.transform.compact cimport spti_compact
from sptstore.engine.transform.reshape cimport spti_reshape
from sptstore.engine.transform.subset cimport spti_filter, spti_with_values


cdef spt_status to_layout(Call* call, const Tensor* tensor, const char* layout) noexcept nogil:
    cdef Packing packing
    if spti_packing(call, layout, tensor.layout.ndim, &packing):
        return failure(&call.job)
    if layout == NULL:
        packing.has_layout, packing.layout = True, tensor.layout
    return spti_repack(&call.job, tensor, &packing, SUM, &call.result)


cdef public spt_status spt_to_layout(
    const spt_tensor* tensor, const char* layout, const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, tensor, "tensor") or require(&call, out, "out")
        or to_layout(&call, tensor_of(tensor), layout)
    )
    return spti_call_end(&call, status, out, error)


cdef public spt_status spt_transpose(
    const spt_tensor* tensor, const int* axes, spt_tensor** out, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef int backwards[SPT_MAX_RANK]
    cdef int dimension
    cdef spt_status status = (
        spti_call_begin(&call, NULL) or require(&call, tensor, "tensor") or require(&call, out, "out"))
    if status == SPT_OK and axes == NULL:
        for dimension in range(tensor_of(tensor).layout.ndim):
            backwards[dimension] = tensor_of(tensor).layout.ndim - 1 - dimension
        axes = backwards
    return spti_call_end(&call, status or spti_transpose(&call.job, tensor_of(tensor), axes, &call.result), out, error)


cdef public spt_status spt_reshape(
    const spt_tensor* tensor, int ndim, const int64_t* shape, const char* layout, const spt_options* options,
    spt_tensor** out, spt_error* error
) noexcept nogil:
    cdef Packing packing
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, tensor, "tensor") or require(&call, out, "out")
        or spti_require_rank(&call.job, ndim) or (require(&call, shape, "shape") if ndim else SPT_OK)
        or spti_packing(&call, layout, ndim, &packing)
        or spti_reshape(&call.job, tensor_of(tensor), ndim, shape, &packing, &call.result)
    )
    return spti_call_end(&call, status, out, error)


cdef spt_status choose_axes(Call* call, int ndim, const int* axes, int count, bint* chosen) noexcept nogil:
    cdef int i
    for i in range(ndim):
        chosen[i] = axes == NULL
    if axes == NULL:
        return SPT_OK
    if count < 0:
        return spti_fail(&call.job, SPT_ERROR_ARGUMENT, "`axis_count` cannot be %d", count)
    for i in range(count):
        if not 0 <= axes[i] < ndim or chosen[axes[i]]:
            return spti_fail(
                &call.job, SPT_ERROR_LAYOUT, "`axes` has %d, which is repeated or out of range for rank %d",
                axes[i], ndim)
        chosen[axes[i]] = True
    return SPT_OK


cdef spt_status compact(Call* call, const Tensor* tensor, const bint* chosen, int64_t* const* kept) noexcept nogil:
    cdef Array indices[SPT_MAX_RANK]
    cdef int dimension
    memset(indices, 0, sizeof(indices))
    cdef spt_status status = spti_compact(&call.job, tensor, chosen, indices, &call.result)
    for dimension in range(tensor.layout.ndim):
        if status == SPT_OK and kept and kept[dimension] and indices[dimension].length:
            memcpy(kept[dimension], indices[dimension].data, indices[dimension].length * sizeof(int64_t))
        release_array(&indices[dimension])
    return status


cdef public spt_status spt_compact(
    const spt_tensor* tensor, const int* axes, int axis_count, int64_t* const* kept, const spt_options* options,
    spt_tensor** out, spt_error* error
) noexcept nogil:
    cdef bint chosen[SPT_MAX_RANK]
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, tensor, "tensor") or require(&call, out, "out")
        or choose_axes(&call, tensor_of(tensor).layout.ndim, axes, axis_count, chosen)
        or compact(&call, tensor_of(tensor), chosen, kept)
    )
    return spti_call_end(&call, status, out, error)


cdef public spt_status spt_filter(
    const spt_tensor* tensor, spt_array mask, const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil:
    cdef Array borrowed
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, tensor, "tensor") or require(&call, out, "out")
        or spti_borrow_array(&call.job, &mask, "mask", False, &borrowed)
        or spti_filter(&call.job, tensor_of(tensor), &borrowed, &call.result)
    )
    return spti_call_end(&call, status, out, error)


cdef public spt_status spt_with_values(
    const spt_tensor* tensor, spt_array values, spt_release_callback release, void* owner, const spt_options* options,
    spt_tensor** out, spt_error* error
) noexcept nogil:
    cdef Buffer* adopted = NULL
    cdef Array given
    cdef Call call
    cdef spt_status status = spti_call_begin(&call, options)
    if release:
        adopted = spti_buffer_foreign(&call.job, release, owner)
        status = status if adopted else failure(&call.job)
    status = (
        status or require(&call, tensor, "tensor") or require(&call, out, "out")
        or spti_borrow_array(&call.job, &values, "values", False, &given)
    )
    if status == SPT_OK:
        if given.data:
            given.buffer = adopted
        status = spti_with_values(&call.job, tensor_of(tensor), &given, &call.result)
    spti_buffer_release(adopted)
    return spti_call_end(&call, status, out, error)


cdef spt_status look_up(
    Call* call, const Tensor* tensor, const spt_array* coordinates, int64_t count, void* values
) noexcept nogil:
    cdef spt_array target = spt_array(data=values, length=count, stride=1, dtype=tensor.dtype)
    cdef Entries cells
    return (
        spti_borrow_entries(call, tensor.layout.ndim, coordinates, &target, &cells)
        or spti_entries_check(&call.job, &cells, tensor.shape) or spti_values_at(&call.job, tensor, &cells))


cdef public spt_status spt_values_at(
    const spt_tensor* tensor, const spt_array* coordinates, int64_t count, void* values, const spt_options* options,
    spt_error* error
) noexcept nogil:
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, tensor, "tensor")
        or look_up(&call, tensor_of(tensor), coordinates, count, values)
    )
    return spti_call_end(&call, status, NULL, error)
