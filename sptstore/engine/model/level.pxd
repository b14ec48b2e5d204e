# One level of a tensor, by what it can do.
#
# A level has slots, each with a coordinate and one parent slot in the level above; above level 0
# is a single root. Formats differ in two ways only. A parent's children are given by `positions`,
# or else there are `fanout` of them. A slot's coordinate is in `coordinates`, or else it is the
# slot's place among its siblings.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport is_dense, is_loose, is_structured, spt_level_type
from sptstore.engine.base.array cimport Array, index_at
from sptstore.engine.model.level_type cimport group_kept, has_positions


cdef struct Level:
    spt_level_type type
    int64_t size          # coordinates are below this
    int64_t parents       # slots in the level above
    int64_t slots
    Array positions
    Array coordinates     # strided inside an AoS region


cdef struct Slots:
    int64_t begin
    int64_t end


# Both take at most STRIP slots in ascending order, of a level without gaps.
cdef extern void spti_slot_coordinates(
    const Level* level, const int64_t* slots, int64_t count, int64_t* coordinates) noexcept nogil
# Replaces each slot by its parent.
cdef extern void spti_slot_parents(const Level* level, int64_t* slots, int64_t count) noexcept nogil

# The parents of the slots from `start` on.
cdef extern void spti_list_parents(const Level* level, int64_t start, int64_t count, int64_t* parents) noexcept nogil

# Among siblings in ascending order, finds those whose coordinate is from `first` to `last`.
cdef extern Slots spti_locate(const Level* level, Slots siblings, int64_t first, int64_t last) noexcept nogil

# Many searches, each among `lengths[i]` ascending coordinates from `slots[i]` on, of which there is at least one. Each
# slot moves to the last whose coordinate is at most `highest[i]`, or stays if there is none. The lengths are used up.
cdef extern void spti_search_in_step(
    const Array* coordinates, const int64_t* highest, int64_t* slots, int64_t* lengths, int64_t count) noexcept nogil


# How many children each parent has in a level without positions.
cdef inline int64_t fanout(const Level* level) noexcept nogil:
    if is_dense(level.type):
        return level.size
    return group_kept(level.type) if is_structured(level.type) else 1


cdef inline Slots children(const Level* level, int64_t parent) noexcept nogil:
    cdef Slots found
    if has_positions(level.type):
        if is_loose(level.type):
            parent *= 2
        found.begin = index_at(&level.positions, parent)
        found.end = index_at(&level.positions, parent + 1)
    else:
        found.begin = parent * fanout(level)
        found.end = found.begin + fanout(level)
    return found
