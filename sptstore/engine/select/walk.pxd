# The path that serves every layout and selection, and against which the direct ones are tested: walk down the
# levels, select from the entries found, and build the result.

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.tensor cimport Tensor
from sptstore.engine.select.selection cimport Selection


# Ordered levels are searched for the lowest and highest coordinate picked. The tensor is without gaps.
cdef extern spt_status spti_select_by_walking(
    Job* job, const Tensor* tensor, const Selection* selection, Tensor** out) noexcept nogil
