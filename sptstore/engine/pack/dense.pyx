from libc.string cimport memset

from sptstore.engine.base cimport SPT_ERROR_LAYOUT, SPT_OK, STRIP, saturated_product
from sptstore.engine.base.array cimport Array, spti_array_new, spti_array_recycled, spti_scatter_elements, tail
from sptstore.engine.base.dtypes cimport has_zero, spti_dtype_name, spti_dtype_size
from sptstore.engine.base.job cimport spti_fail, spti_require_memory
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, spti_for_ranges
from sptstore.engine.model.layout cimport level_coordinate
from sptstore.engine.model.tensor cimport spti_count_dense_slots, spti_tensor_new, spti_tensor_release
from sptstore.engine.model.traverse cimport spti_next_strip, strip_column


cdef Tensor* new_dense(
    Job* job, const int64_t* shape, const Layout* layout, spt_dtype dtype, bint is_zeroed
) noexcept nogil:
    cdef Tensor* tensor = spti_tensor_new(job, shape, layout, dtype)
    if tensor == NULL:
        return NULL
    cdef int64_t slots = spti_count_dense_slots(tensor, 0, 1)
    if (
        spti_require_memory(job, saturated_product(slots, spti_dtype_size(dtype)), "a dense tensor of this shape")
        or (spti_array_new if is_zeroed else spti_array_recycled)(job, &tensor.values, dtype, slots)
    ):
        spti_tensor_release(tensor)
        return NULL
    return tensor


cdef extern Tensor* spti_dense_new(
    Job* job, const int64_t* shape, const Layout* layout, spt_dtype dtype
) noexcept nogil:
    return new_dense(job, shape, layout, dtype, True)


cdef extern Tensor* spti_dense_unfilled(
    Job* job, const int64_t* shape, const Layout* layout, spt_dtype dtype
) noexcept nogil:
    return new_dense(job, shape, layout, dtype, False)


cdef extern void spti_dense_slots(const Tensor* dense, const Strip* strip, int64_t* slots) noexcept nogil:
    cdef const int64_t* column
    cdef int64_t i, size
    cdef int level
    memset(slots, 0, strip.count * sizeof(int64_t))
    for level in range(dense.layout.levels):
        column, size = strip_column(strip, dense.layout.order[level]), dense.levels[level].size
        for i in range(strip.count):
            slots[i] = slots[i] * size + level_coordinate(&dense.layout, level, column[i])


cdef struct Scatter:
    Tensor* dense
    const Tensor* source


cdef int64_t scatter_range(void* context, Range part) noexcept nogil:
    cdef Scatter* scatter = <Scatter*>context
    cdef int64_t slots[STRIP]
    cdef int64_t cursor = part.begin
    cdef Strip strip
    cdef Array values
    while spti_next_strip(scatter.source, &cursor, part.end, False, &strip):
        spti_dense_slots(scatter.dense, &strip, slots)
        values = tail(&scatter.source.values, strip.slots[0])
        spti_scatter_elements(&scatter.dense.values, slots, &values, strip.count)
    return NO_FAULT


cdef extern spt_status spti_dense_scatter(Job* job, Tensor* dense, const Tensor* source) noexcept nogil:
    cdef Scatter scatter
    scatter.dense, scatter.source = dense, source
    return spti_for_ranges(job, source.values.length, GRAIN, scatter_range, &scatter, NULL)


cdef extern spt_status spti_check_padding(Job* job, const Tensor* tensor, int64_t entries) noexcept nogil:
    if entries < tensor.values.length and not has_zero(tensor.dtype):
        return spti_fail(
            job, SPT_ERROR_LAYOUT, "%s has no zero to stand where there is no entry", spti_dtype_name(tensor.dtype))
    return SPT_OK
