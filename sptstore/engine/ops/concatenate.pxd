from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.tensor cimport Tensor


# Joins one or more tensors of one value type along `axis`, in the first one's layout. Widths
# that the result has outgrown are chosen anew.
cdef extern spt_status spti_concatenate(
    Job* job, Tensor** tensors, int count, int axis, Tensor** out) noexcept nogil
