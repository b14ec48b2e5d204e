from libc.string cimport memcpy

from sptstore.engine.base cimport SPT_ERROR_LAYOUT, SPT_MAX_RANK, SPT_OK, sum_overflows
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.model.entries cimport (
    Entries, release_entries, spti_entries_append, spti_entries_new, spti_entries_shift, spti_entries_trim,
)
from sptstore.engine.model.layout cimport Layout, has_padding, is_all_dense
from sptstore.engine.model.traverse cimport spti_list_entries
from sptstore.engine.pack.build cimport spti_rebuild
from sptstore.engine.pack.duplicates cimport SUM
from sptstore.engine.transform.interleave cimport spti_can_interleave, spti_interleave


cdef extern spt_status spti_join_shape(
    Job* job, int64_t* joined, int ndim, const int64_t* shape, int rank, int axis, const char* noun, int number
) noexcept nogil:
    cdef int dimension
    if rank != ndim:
        return spti_fail(job, SPT_ERROR_LAYOUT, "%s %d has rank %d, but %s 0 has %d", noun, number, rank, noun, ndim)
    for dimension in range(ndim):
        if dimension != axis and shape[dimension] != joined[dimension]:
            return spti_fail(
                job, SPT_ERROR_LAYOUT, "%s %d has the extent %ld in dimension %d, but %s 0 has %ld",
                noun, number, shape[dimension], dimension, noun, joined[dimension])
    if sum_overflows(joined[axis], shape[axis], &joined[axis]):
        return spti_fail(job, SPT_ERROR_LAYOUT, "the joined extent of dimension %d is above 2^63 - 1", axis)
    return SPT_OK


cdef spt_status joined_shape(Job* job, Tensor** tensors, int count, int axis, int64_t* shape) noexcept nogil:
    cdef int i, ndim = tensors[0].layout.ndim
    if not 0 <= axis < ndim:
        return spti_fail(job, SPT_ERROR_LAYOUT, "`axis` is out of range for rank %d", ndim)
    memcpy(shape, tensors[0].shape, ndim * sizeof(int64_t))
    for i in range(1, count):
        if spti_join_shape(job, shape, ndim, tensors[i].shape, tensors[i].layout.ndim, axis, "tensor", i):
            return failure(job)
    return SPT_OK


cdef spt_status append_tensor(
    Job* job, Entries* joined, const Tensor* tensor, bint skip_zeros, int axis, int64_t offset
) noexcept nogil:
    cdef Entries entries
    cdef int64_t start = joined.count
    try:
        if spti_list_entries(job, tensor, skip_zeros, &entries) or spti_entries_append(job, joined, &entries):
            return failure(job)
        spti_entries_shift(joined, axis, start, offset)
        return SPT_OK
    finally:
        release_entries(&entries)


cdef extern spt_status spti_concatenate(Job* job, Tensor** tensors, int count, int axis, Tensor** out) noexcept nogil:
    cdef Layout layout = tensors[0].layout
    cdef int64_t shape[SPT_MAX_RANK]
    cdef int64_t offset = 0
    cdef Entries joined
    cdef bint skip_zeros
    cdef int i
    if joined_shape(job, tensors, count, axis, shape):
        return failure(job)
    if spti_can_interleave(tensors, count, axis):
        return spti_interleave(job, tensors, count, axis, shape, out)
    try:
        if spti_entries_new(job, &joined, layout.ndim, shape, tensors[0].dtype, 0):
            return failure(job)
        for i in range(count):
            skip_zeros = has_padding(&tensors[i].layout) and not is_all_dense(&layout)
            if append_tensor(job, &joined, tensors[i], skip_zeros, axis, offset):
                return failure(job)
            offset += tensors[i].shape[axis]
        return spti_entries_trim(job, &joined) or spti_rebuild(job, &joined, shape, &layout, SUM, out)
    finally:
        release_entries(&joined)
