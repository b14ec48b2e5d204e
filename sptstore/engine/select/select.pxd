# Selecting from a tensor in memory. See stored.pxd for a file's arrays, and lookup.pxd for batches of entries.

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.tensor cimport Tensor
from sptstore.engine.select.selection cimport Selection


# The selection's extents are the tensor's. Ordered levels are searched, so the time follows the part and not the
# whole. The layout is as spti_build_selected gives it. With every dimension dropped, the result has rank 0.
cdef extern spt_status spti_select(
    Job* job, const Tensor* tensor, const Selection* selection, Tensor** out) noexcept nogil
