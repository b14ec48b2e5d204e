# The last step of making a tensor: giving its arrays the form that its layout states.

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.tensor cimport Tensor


# Closes open widths, converts index arrays to them, interleaves AoS runs, and copies whatever is
# only borrowed. Arrays that are right already stay shared.
cdef extern spt_status spti_settle_arrays(Job* job, Tensor* tensor) noexcept nogil
