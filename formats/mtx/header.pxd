# The MatrixMarket header: a banner and a size line.

from formats.options cimport ReadOptions
from formats.rows.header cimport Header
from formats.rows.prelude cimport Prelude
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job


cdef extern spt_status spti_read_mtx_header(
    Job* job, Prelude* prelude, const ReadOptions* options, Header* header) noexcept nogil
# What depends on the final sizes.
cdef extern spt_status spti_finish_mtx_header(Job* job, Header* header) noexcept nogil
