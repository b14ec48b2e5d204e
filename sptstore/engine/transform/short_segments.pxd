# Interleaving segments that are too short to be copied one by one, as a graph's rows are. Each tensor's slots are
# scattered to their places instead.

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.tensor cimport Tensor


# `top` is the axis' level, and `result` has its slots counted.
cdef extern bint spti_has_short_segments(const Tensor* result, int count, int top) noexcept nogil
# Fills in the arrays of `result`.
cdef extern spt_status spti_interleave_short(
    Job* job, Tensor** tensors, int count, int top, const Tensor* result) noexcept nogil
