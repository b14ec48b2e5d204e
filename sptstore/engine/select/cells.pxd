# Selecting from an all-dense tensor without blocks, where a cell's slot is a sum of strides.

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.tensor cimport Tensor
from sptstore.engine.select.selection cimport Selection


cdef extern spt_status spti_select_cells(
    Job* job, const Tensor* tensor, const Selection* selection, Tensor** out) noexcept nogil
