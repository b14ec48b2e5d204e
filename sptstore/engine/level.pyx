from sptstore.engine.array cimport spti_gather_indices
from sptstore.engine.level_type cimport has_coordinates


cdef enum:
    NEARBY = 8  # parents stepped over one by one before a search pays


cdef extern void spti_slot_coordinates(
    const Level* level, const int64_t* slots, int64_t count, int64_t* coordinates
) noexcept nogil:
    cdef int64_t i, size = level.size
    if has_coordinates(level.type):
        spti_gather_indices(&level.coordinates, slots, count, coordinates)
    else:
        for i in range(count):
            coordinates[i] = slots[i] if slots[i] < size else slots[i] % size


# The parent of `slot`, known not to be before `first`.
cdef inline int64_t parent_from(const Level* level, int64_t slot, int64_t first) noexcept nogil:
    cdef int64_t middle, last = level.parents - 1, nearby = first + NEARBY
    while first < nearby:
        if slot < children(level, first).end:
            return first
        first += 1
    while first < last:
        middle = first + (last - first) // 2
        if slot < children(level, middle).end:
            last = middle
        else:
            first = middle + 1
    return first


cdef extern void spti_slot_parents(const Level* level, int64_t* slots, int64_t count) noexcept nogil:
    cdef int64_t i, step, parent = -1, end = 0
    if has_positions(level.type):
        for i in range(count):
            if slots[i] >= end:
                parent = parent_from(level, slots[i], parent + 1)
                end = children(level, parent).end
            slots[i] = parent
    elif fanout(level) > 1:
        step = fanout(level)
        for i in range(count):
            slots[i] //= step


cdef int64_t first_above(const Level* level, Slots siblings, int64_t coordinate) noexcept nogil:
    cdef int64_t middle
    if not has_coordinates(level.type):
        return siblings.begin + coordinate + 1
    while siblings.begin < siblings.end:
        middle = siblings.begin + (siblings.end - siblings.begin) // 2
        if index_at(&level.coordinates, middle) > coordinate:
            siblings.end = middle
        else:
            siblings.begin = middle + 1
    return siblings.begin


cdef extern Slots spti_locate(const Level* level, Slots siblings, int64_t first, int64_t last) noexcept nogil:
    cdef Slots found = siblings
    if first > 0:
        found.begin = first_above(level, siblings, first - 1)
    if last < level.size - 1:
        found.end = first_above(level, siblings, last)
    return found
