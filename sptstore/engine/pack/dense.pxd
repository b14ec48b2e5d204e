# All-dense tensors, where an entry's slot follows from its coordinates and nothing needs sorting.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport spt_dtype, spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.layout cimport Layout
from sptstore.engine.model.tensor cimport Tensor
from sptstore.engine.model.traverse cimport Strip


# A tensor of zeros, whose widths are still to be chosen; or NULL.
cdef extern Tensor* spti_dense_new(Job* job, const int64_t* shape, const Layout* layout, spt_dtype dtype) noexcept nogil
# The same with undefined values.
cdef extern Tensor* spti_dense_unfilled(
    Job* job, const int64_t* shape, const Layout* layout, spt_dtype dtype) noexcept nogil
# The slots in `dense` of the strip's coordinates.
cdef extern void spti_dense_slots(const Tensor* dense, const Strip* strip, int64_t* slots) noexcept nogil
# Writes the entries of `source`, which has neither gaps nor duplicates, into `dense`.
cdef extern spt_status spti_dense_scatter(Job* job, Tensor* dense, const Tensor* source) noexcept nogil
# Refuses to pad `entries` out to the tensor's slots when its value type has no zero.
cdef extern spt_status spti_check_padding(Job* job, const Tensor* tensor, int64_t entries) noexcept nogil
