# Finding what a pick takes of an ordered level with positions, by binary search under each parent.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.level cimport Level
from sptstore.engine.select.ranges cimport Ranges
from sptstore.engine.select.selection cimport Pick, is_contiguous


# As spti_descend, for the picked children alone. Each parent gives searches_for(pick) ranges.
cdef extern spt_status spti_descend_searching(
    Job* job, Ranges* ranges, const Level* source, const Pick* pick, Level* result) noexcept nogil
# Fills in the coordinates of what was found for a pick that is not contiguous: each range has its place in the pick.
cdef extern spt_status spti_number_found(
    Job* job, const Ranges* ranges, const Pick* pick, const Level* result) noexcept nogil


cdef inline int64_t searches_for(const Pick* pick) noexcept nogil:
    return 1 if is_contiguous(pick) else pick.count
