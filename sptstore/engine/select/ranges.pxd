# The slots of one level that a result takes, as ranges in the result's order, and how they lead to the next level.
#
# Counting through the ranges gives each of their slots an offset, which is its slot in the result.

from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memset

from sptstore.engine.base cimport saturated_sum, spt_status
from sptstore.engine.base.array cimport Array
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.level cimport Level, Slots, children
from sptstore.engine.select.selection cimport Pick


cdef enum:
    SHORT = 8  # slots in a range, up to which listing them is quicker than a copy of the range


# All zeros is no ranges.
cdef struct Ranges:
    int64_t count
    int64_t total     # slots in all of them
    Slots* items      # may be empty, overlap and come in any order
    int64_t* offsets  # of each one's first slot, and then `total`


# An array to fill from the ranges of another.
cdef struct Gather:
    const Array* target
    const Array* source
    int64_t step  # added to each index


# Replaces the ranges by none, with room for `capacity`.
cdef extern spt_status spti_ranges_new(Job* job, Ranges* ranges, int64_t capacity) noexcept nogil
# Replaces the ranges by the one slot above level 0.
cdef extern spt_status spti_root_range(Job* job, Ranges* ranges) noexcept nogil
# Replaces parents by the children that `pick` takes of each in a dense level. With `joins`, no range continues
# the one before it.
cdef extern spt_status spti_descend_dense(Job* job, Ranges* ranges, const Pick* pick, bint joins) noexcept nogil
# Replaces parents by all their children in `source`. Gives `result` its counts of parents and slots, and its positions.
cdef extern spt_status spti_descend(Job* job, Ranges* ranges, const Level* source, Level* result) noexcept nogil
# Lists the slots at `count` offsets. `slots` has room for SHORT more.
cdef extern void spti_list_slots(Ranges ranges, int64_t offset, int64_t count, int64_t* slots) noexcept nogil
cdef extern spt_status spti_gather_ranges(
    Job* job, const Ranges* ranges, const Gather* arrays, int count) noexcept nogil


cdef inline bint are_short(const Ranges* ranges) noexcept nogil:
    return ranges.total // SHORT < ranges.count


cdef inline void release_ranges(Ranges* ranges) noexcept nogil:
    free(ranges.items)
    free(ranges.offsets)
    memset(ranges, 0, sizeof(Ranges))


cdef inline void add_range(Ranges* ranges, int64_t begin, int64_t end) noexcept nogil:
    ranges.items[ranges.count].begin, ranges.items[ranges.count].end = begin, end
    ranges.count += 1
    ranges.offsets[ranges.count] = ranges.total = saturated_sum(ranges.total, end - begin)


# The same, but an empty range is left out, and one that continues the last becomes part of it.
cdef inline void join_range(Ranges* ranges, int64_t begin, int64_t end) noexcept nogil:
    if ranges.count and ranges.items[ranges.count - 1].end == begin:
        ranges.items[ranges.count - 1].end = end
        ranges.offsets[ranges.count] = ranges.total = saturated_sum(ranges.total, end - begin)
    elif begin < end:
        add_range(ranges, begin, end)


cdef inline Slots children_of_range(const Level* level, Slots parents) noexcept nogil:
    if parents.begin == parents.end:
        return Slots(0, 0)
    return Slots(children(level, parents.begin).begin, children(level, parents.end - 1).end)


cdef inline int64_t count_children(const Level* level, const Ranges* parents) noexcept nogil:
    cdef int64_t i, count = 0
    cdef Slots slots
    for i in range(parents.count):
        slots = children_of_range(level, parents.items[i])
        count = saturated_sum(count, slots.end - slots.begin)
    return count


# The number of the range that holds an offset below the total.
cdef inline int64_t range_at(const Ranges* ranges, int64_t offset) noexcept nogil:
    cdef int64_t middle, low = 0, high = ranges.count - 1
    while low < high:
        middle = low + (high - low) // 2
        if ranges.offsets[middle + 1] > offset:
            high = middle
        else:
            low = middle + 1
    return low


# The slots from `offset` to the end of their range, or to the offset `end`. `number` is at or before that range, and
# moves on to it.
cdef inline Slots piece_at(const Ranges* ranges, int64_t* number, int64_t offset, int64_t end) noexcept nogil:
    cdef Slots piece
    while ranges.offsets[number[0] + 1] <= offset:
        number[0] += 1
    piece.begin = ranges.items[number[0]].begin + offset - ranges.offsets[number[0]]
    piece.end = piece.begin + min(end, ranges.offsets[number[0] + 1]) - offset
    return piece


cdef inline int64_t slot_at(const Ranges* ranges, int64_t* number, int64_t offset) noexcept nogil:
    return piece_at(ranges, number, offset, offset + 1).begin
