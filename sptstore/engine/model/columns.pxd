# Passes over columns of coordinates: their bounds, how each entry differs from the one before, and new numbers.

from libc.stdint cimport int64_t, uint8_t, uint64_t

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.array cimport Array
from sptstore.engine.base.job cimport Job


# Unsigned, so a negative element makes `high` UINT64_MAX. An empty column has low > high.
cdef struct Bounds:
    uint64_t low
    uint64_t high


# Finds the bounds of each of one or more columns of the same length.
cdef extern spt_status spti_column_bounds(Job* job, const Array* columns, int count, Bounds* bounds) noexcept nogil
# The first offset whose element is negative or not below `limit`, or NO_FAULT.
cdef extern spt_status spti_find_outside(Job* job, const Array* column, uint64_t limit, int64_t* offset) noexcept nogil
# Whether the elements from `begin` to `end` are below `limit`, and each is above the one before unless it starts a
# segment. `starts` ascend between those two offsets, and may repeat. False says nothing of an array of an unusual type.
cdef extern bint spti_ascends_in_segments(
    const Array* column, int64_t begin, int64_t end, const Array* starts, int64_t limit) noexcept nogil

# An entry's depth is the number, from 1, of the first column in which it differs from the entry
# before it: rank + 1 for a duplicate, and 0 for the very first entry. It descends when it is the
# smaller one in that column. This handles at most STRIP entries.
cdef extern void spti_compare_neighbours(
    const Array* columns, int rank, int64_t start, int64_t count, uint8_t* depths, uint8_t* descends) noexcept nogil
# Whether no entry descends. If so, `depths`, which may be NULL, has every entry's depth.
cdef extern spt_status spti_check_order(
    Job* job, const Array* columns, int rank, int64_t count, uint8_t* depths, bint* in_order) noexcept nogil

# Replaces each coordinate i by numbers[i]. The column is then exclusive, and has the type of the numbers.
cdef extern spt_status spti_renumber_column(Job* job, Array* column, const Array* numbers) noexcept nogil
