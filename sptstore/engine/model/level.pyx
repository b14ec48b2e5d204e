from libc.stdint cimport int32_t
from libc.string cimport memmove, memset

from sptstore.engine.base cimport SPT_INT32, is_compressed, is_unique, prefetch
from sptstore.engine.base.array cimport element, spti_gather_indices
from sptstore.engine.model.level_type cimport has_coordinates


cdef extern from "vector.h" nogil:
    void widest_parents "SPTI_WIDEST"(
        void (*listing)(const Level*, int64_t, int64_t, int64_t*) noexcept nogil,
        const Level*, int64_t, int64_t, int64_t*)


cdef enum:
    NEARBY = 8  # parents stepped over one by one before a search pays
    SPLASH = 16  # slots filled at once, whatever a parent has, so that short segments need no loop
    FEW = 4  # slots for each parent, or parents for each slot


cdef extern void spti_slot_coordinates(
    const Level* level, const int64_t* slots, int64_t count, int64_t* coordinates
) noexcept nogil:
    cdef int64_t i, first = 0, size = level.size
    if has_coordinates(level.type):
        spti_gather_indices(&level.coordinates, slots, count, coordinates)
    elif level.slots <= size:
        memmove(coordinates, slots, count * sizeof(int64_t))
    else:
        for i in range(count):
            # A division is slow, and only a new parent needs one.
            if slots[i] - first >= size:
                first = slots[i] - slots[i] % size
            coordinates[i] = slots[i] - first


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


cdef void find_parents(const Level* level, int64_t* slots, int64_t count, int64_t lowest) noexcept nogil:
    cdef int64_t i, step, parent = lowest - 1, end = 0
    if has_positions(level.type):
        for i in range(count):
            if slots[i] >= end:
                parent = parent_from(level, slots[i], parent + 1)
                end = children(level, parent).end
            slots[i] = parent
    elif fanout(level) > 1:
        step = fanout(level)
        for i in range(count):
            if slots[i] >= end:
                parent = slots[i] // step
                end = (parent + 1) * step
            slots[i] = parent


cdef extern void spti_slot_parents(const Level* level, int64_t* slots, int64_t count) noexcept nogil:
    find_parents(level, slots, count, 0)


cdef void list_parents(const Level* level, int64_t start, int64_t count, int64_t* parents) noexcept nogil:
    cdef int64_t i, end, done = 0, empty = 0
    cdef Level stored = level[0]
    cdef int64_t parent = parent_from(level, start, 0) if count and has_positions(level.type) else -1
    while parent >= 0 and done + SPLASH <= count:
        for i in range(SPLASH):
            parents[done + i] = parent
        end = min(children(&stored, parent).end - start, count)
        for i in range(done + SPLASH, end):
            parents[i] = parent
        # A few empty parents are passed as any others are, since a branch for each would often be mispredicted.
        empty, done = (empty + 1) * (end == done), end
        parent = parent_from(level, start + done, parent) if empty > NEARBY else parent + 1
    for i in range(done, count):
        parents[i] = start + i
    find_parents(level, parents + done, count - done, max(parent, 0))


# For segments of a slot or two: each parent marks its first slot, and the marks are carried forward.
cdef void mark_parents(Array positions, int64_t parent, int64_t start, int64_t count, int64_t* parents) noexcept nogil:
    cdef int64_t i, first = 0, latest = 0
    memset(parents, 0, count * sizeof(int64_t))
    while first < count:
        parents[first] = parent
        parent += 1
        first = index_at(&positions, parent) - start
    for i in range(count):
        parents[i] = latest = max(latest, parents[i])


cdef extern void spti_list_parents(const Level* level, int64_t start, int64_t count, int64_t* parents) noexcept nogil:
    cdef bint are_short = level.slots // FEW <= level.parents and level.parents // FEW <= level.slots
    if count and are_short and is_compressed(level.type):
        mark_parents(level.positions, parent_from(level, start, 0), start, count, parents)
    else:
        widest_parents(list_parents, level, start, count, parents)


# The halving has no branch, which a search would mispredict half the time.
cdef int64_t first_above(const Level* level, Slots siblings, int64_t coordinate) noexcept nogil:
    cdef int64_t half, first = siblings.begin, count = siblings.end - siblings.begin
    cdef Array coordinates = level.coordinates
    if not has_coordinates(level.type):
        return first + coordinate + 1
    while count > 1:
        half = count // 2
        prefetch(element(&coordinates, first + half // 2), 0)
        prefetch(element(&coordinates, first + half + half // 2), 0)
        first += half & -<int64_t>(index_at(&coordinates, first + half) <= coordinate)
        count -= half
    return first + 1 if count > 0 and index_at(&coordinates, first) <= coordinate else first


cdef extern Slots spti_locate(const Level* level, Slots siblings, int64_t first, int64_t last) noexcept nogil:
    cdef Slots found = siblings
    if first > 0:
        found.begin = first_above(level, siblings, first - 1)
    if last >= level.size - 1:
        return found
    if has_coordinates(level.type):
        siblings.begin = found.begin
        if is_unique(level.type):
            siblings.end = found.begin + min(max(last - first + 1, 0), siblings.end - found.begin)
    found.end = first_above(level, siblings, last)
    return found


# The loads of one step do not depend on each other, so their cache misses overlap.
cdef inline void halve_in_step(
    Array coordinates, bint is_int32, const int64_t* highest, int64_t* slots, int64_t* lengths, int64_t count
) noexcept nogil:
    cdef int64_t i, slot, length, half, middle, longest = 0
    for i in range(count):
        longest = max(longest, lengths[i])
        prefetch(element(&coordinates, slots[i] + (lengths[i] >> 1)), 0)
    while longest > 1:
        longest -= longest >> 1
        for i in range(count):
            slot, half = slots[i], lengths[i] >> 1
            if is_int32:
                middle = (<const int32_t*>element(&coordinates, slot + half))[0]
            else:
                middle = index_at(&coordinates, slot + half)
            slot, length = slot + (half & -<int64_t>(middle <= highest[i])), lengths[i] - half
            slots[i], lengths[i] = slot, length
            prefetch(element(&coordinates, slot + (length >> 1)), 0)


cdef extern void spti_search_in_step(
    const Array* coordinates, const int64_t* highest, int64_t* slots, int64_t* lengths, int64_t count
) noexcept nogil:
    # A constant type takes a branch out of the loop.
    if coordinates.dtype == SPT_INT32:
        halve_in_step(coordinates[0], True, highest, slots, lengths, count)
    else:
        halve_in_step(coordinates[0], False, highest, slots, lengths, count)
