# Searching the ordered coordinates of a file's outermost level, without reading them all.

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.stored cimport Stored
from sptstore.engine.select.ranges cimport Ranges
from sptstore.engine.select.selection cimport Pick


# Replaces the ranges by the slots whose coordinates an ascending pick takes. They ascend, whatever the file holds.
cdef extern spt_status spti_bisect_stored(
    Job* job, const Stored* stored, const Pick* pick, Ranges* ranges) noexcept nogil
