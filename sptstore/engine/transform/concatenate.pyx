from libc.stdlib cimport free
from libc.string cimport memcpy

from sptstore.engine.base cimport (
    SPT_COMPRESSED, SPT_DENSE, SPT_ERROR_LAYOUT, SPT_MAX_RANK, SPT_OK, SPT_SINGLETON, SPT_SOA, is_singleton,
    saturated_product, saturated_sum, sum_overflows,
)
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.model.entries cimport (
    Entries, release_entries, spti_entries_append, spti_entries_new, spti_entries_shift, spti_entries_trim,
)
from sptstore.engine.model.layout cimport (
    OPEN_WIDTH, Layout, has_only_children, has_padding, is_all_dense, is_strictly_sorted, level_of, spti_same_levels,
)
from sptstore.engine.model.tensor cimport deliver, spti_tensor_release
from sptstore.engine.model.traverse cimport spti_list_entries
from sptstore.engine.pack.build cimport spti_into_layout, spti_rebuild, spti_to_layout
from sptstore.engine.pack.duplicates cimport SUM
from sptstore.engine.transform.copies cimport spti_finish_widening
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


# Whether the tensors could be interleaved if their levels above the axis' were dense, at little cost in positions.
cdef bint suits_dense_parents(Tensor** tensors, int count, int axis) noexcept nogil:
    cdef const Layout* layout = &tensors[0].layout
    cdef int64_t segments = count, entries = 0
    cdef int i
    if not is_strictly_sorted(layout) or has_padding(layout):
        return False
    # Down to the axis, the whole may have several children where each tensor has one.
    if has_only_children(layout, level_of(layout, axis) + 1):
        return False
    for i in range(level_of(layout, axis)):
        segments = saturated_product(segments, tensors[0].levels[i].size)
    for i in range(count):
        if not spti_same_levels(layout, &tensors[i].layout):
            return False
        entries = saturated_sum(entries, tensors[i].values.length)
    return 0 < segments // 2 <= entries


# COO is joined side by side as CSR is, for example, which needs no sort.
cdef spt_status join_under_dense_parents(
    Job* job, Tensor** tensors, int count, int axis, const int64_t* shape, Tensor** out
) noexcept nogil:
    cdef Layout layout = tensors[0].layout
    layout.pos_width = layout.crd_width = OPEN_WIDTH
    cdef Layout with_dense = layout
    cdef int i, top = level_of(&layout, axis)
    for i in range(top):
        with_dense.types[i] = SPT_DENSE
    if is_singleton(layout.types[top]):
        with_dense.types[top] = layout.types[top] & ~(SPT_SINGLETON | SPT_SOA) | SPT_COMPRESSED
    cdef Tensor* joined = NULL
    cdef Tensor** parts = <Tensor**>spti_allocate(job, count, sizeof(Tensor*))
    if parts == NULL:
        return failure(job)
    cdef spt_status status = SPT_OK
    for i in range(count):
        status = status or spti_to_layout(job, tensors[i], &with_dense, SUM, &parts[i])
    status = status or spti_interleave(job, parts, count, axis, shape, &joined)
    for i in range(count):
        spti_tensor_release(parts[i])
    free(parts)
    if status or spti_into_layout(job, joined, &layout, SUM, &joined):
        return failure(job)
    joined.layout = tensors[0].layout
    return deliver(spti_finish_widening(job, joined), joined, out)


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
    if suits_dense_parents(tensors, count, axis):
        return join_under_dense_parents(job, tensors, count, axis, shape, out)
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
