from formats.spt.file cimport SptFile
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.tensor cimport Tensor


# The whole tensor, with every byte of the file verified and every index checked. If `maps`, the arrays of a regular
# file that is not packed are mapped, and it must then stay unchanged. Progress counts the tensor's bytes.
cdef extern spt_status spti_spt_load(Job* job, SptFile* file, bint maps, Tensor** out) noexcept nogil
