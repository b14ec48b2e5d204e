# Giving a dimension's coordinates new numbers, as aligning files by their labels does.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport spt_status
from sptstore.engine.stream.flow cimport Flow


# Coordinate i of a settled flow's column becomes numbers[i], or its entries are dropped if that is negative. The other
# numbers are distinct and below `extent`. CSR stays packed if its columns are renumbered, and CSC if its rows are.
cdef extern spt_status spti_flow_renumber(
    Flow** flow, int column, const int64_t* numbers, int64_t extent) noexcept nogil
