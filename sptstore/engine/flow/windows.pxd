# A file's arrays as a flow, read a window at a time: in bounded memory, however large one slice is.

from sptstore.engine.flow.budget cimport Budget
from sptstore.engine.flow.flow cimport Flow
from sptstore.engine.model.stored cimport Stored


# Every entry in storage order, padding included, checked as it comes; or NULL. The layout has at least one level, and
# the file outlives the flow. The job's progress is in bytes of values.
cdef extern Flow* spti_flow_of_stored(const Budget* budget, const Stored* stored) noexcept nogil
