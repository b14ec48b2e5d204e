# A dense tensor with its levels in another order, copied in tiles so that each cache line is fetched once.

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.tensor cimport Tensor


# Both are plainly dense, and have the same shape.
cdef extern spt_status spti_transpose_cells(Job* job, Tensor* target, const Tensor* source) noexcept nogil
