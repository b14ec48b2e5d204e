# Slicing and lookup.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport SPT_MAX_RANK, spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.tensor cimport Tensor


# 0 <= start <= stop <= extent. A dropped dimension has one coordinate, and leaves the result.
cdef struct Box:
    int64_t start[SPT_MAX_RANK]
    int64_t stop[SPT_MAX_RANK]
    bint dropped[SPT_MAX_RANK]


# Ordered levels are searched, so the time follows the part and not the whole. With every dimension
# dropped this is a lookup, and the result has rank 0.
cdef extern spt_status spti_slice(Job* job, const Tensor* tensor, const Box* box, Tensor** out) noexcept nogil
