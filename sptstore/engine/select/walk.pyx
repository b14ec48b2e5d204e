from libc.stdint cimport int64_t, uint64_t

from sptstore.engine.base cimport MAX_LEVELS, SPT_INT64, SPT_MAX_RANK, SPT_OK, STRIP, is_ordered, is_singleton
from sptstore.engine.base.array cimport Array, index_at, spti_gather_elements, spti_load_indices
from sptstore.engine.base.job cimport failure, spti_poll
from sptstore.engine.model.entries cimport (
    Entries, clear_entries, release_entries, spti_entries_new, spti_entries_trim, values_of,
)
from sptstore.engine.model.layout cimport IN_BLOCK, Layout, level_coordinate, region_end
from sptstore.engine.model.level cimport Level, Slots, children, spti_locate
from sptstore.engine.model.level_type cimport has_coordinates
from sptstore.engine.model.traverse cimport Strip, spti_strip_coordinates, strip_capacity, strip_column
from sptstore.engine.select.lookup cimport Lookup, spti_lookup_new, spti_lookup_release, spti_select_entries
from sptstore.engine.select.ranges cimport children_of_range
from sptstore.engine.select.selection cimport (
    Pick, picked, spti_build_selected, spti_selected_shape, spti_selection_skips_zeros,
)


cdef enum:
    POLL_MASK = (1 << 16) - 1
    SCANNED = 48  # children of a parent, up to which looking at them all is quicker than a search


# The bounds of each level allow more than the selection does. What the walk finds waits in a strip for the exact test.
cdef struct Walk:
    Job* job
    const Tensor* tensor
    Lookup lookup
    int64_t first[MAX_LEVELS]
    int64_t last[MAX_LEVELS]
    bint skips_zeros
    int64_t visited
    Strip candidates
    Entries found


cdef void bound_levels(Walk* walk) noexcept nogil:
    cdef const Layout* layout = &walk.tensor.layout
    cdef const Pick* distinct
    cdef int64_t first, last, size
    cdef int level
    for level in range(layout.levels):
        distinct = &walk.lookup.rankings[layout.order[level]].distinct
        first, last, size = picked(distinct, 0), picked(distinct, distinct.count - 1), walk.tensor.levels[level].size
        if layout.parts[level] == IN_BLOCK and first // size != last // size:
            first, last = 0, size - 1
        walk.first[level] = level_coordinate(layout, level, first)
        walk.last[level] = level_coordinate(layout, level, last)


cdef spt_status sift_candidates(Walk* walk) noexcept nogil:
    cdef Strip* strip = &walk.candidates
    cdef uint64_t values[2 * STRIP]  # room for complex128
    cdef Entries batch
    cdef Array* column
    cdef int dimension
    spti_strip_coordinates(walk.tensor, strip)
    clear_entries(&batch, walk.tensor.layout.ndim)
    for dimension in range(batch.rank):
        column = &batch.columns[dimension]
        column.data, column.dtype = <char*>strip_column(strip, dimension), SPT_INT64
        column.size = column.stride = sizeof(int64_t)
    column = values_of(&batch)
    column.data, column.dtype = <char*>values, walk.tensor.dtype
    column.size = column.stride = walk.tensor.values.size
    spti_gather_elements(column, &walk.tensor.values, strip.slots, strip.count)
    batch.count, strip.count = strip.count, 0
    return spti_select_entries(walk.job, &walk.lookup, &batch, walk.skips_zeros, &walk.found)


cdef spt_status add_candidates(Walk* walk, Slots slots) noexcept nogil:
    cdef Strip* strip = &walk.candidates
    cdef int64_t i, count, capacity = strip_capacity(walk.tensor.layout.ndim)
    while slots.begin < slots.end:
        count = min(slots.end - slots.begin, capacity - strip.count)
        for i in range(count):
            strip.slots[strip.count + i] = slots.begin + i
        strip.count += count
        slots.begin += count
        if strip.count == capacity and sift_candidates(walk):
            return failure(walk.job)
    return SPT_OK


cdef inline spt_status count_visit(Walk* walk) noexcept nogil:
    walk.visited += 1
    return spti_poll(walk.job, False) if walk.visited & POLL_MASK == 0 else SPT_OK


# Adds the slots whose coordinates are within their level's bounds.
cdef spt_status scan(Walk* walk, int number, Slots slots) noexcept nogil:
    cdef Strip* strip = &walk.candidates
    cdef uint64_t first = walk.first[number], width = walk.last[number] - walk.first[number]
    cdef int64_t coordinates[STRIP]
    cdef int64_t i, count, found, capacity = strip_capacity(walk.tensor.layout.ndim)
    while slots.begin < slots.end:
        count, found = min(slots.end - slots.begin, capacity - strip.count), strip.count
        spti_load_indices(&walk.tensor.levels[number].coordinates, slots.begin, count, coordinates)
        for i in range(count):
            strip.slots[found] = slots.begin + i
            found += coordinates[i] - first <= width
        strip.count, slots.begin = found, slots.begin + count
        if count_visit(walk) or (2 * found > capacity and sift_candidates(walk)):
            return failure(walk.job)
    return SPT_OK


cdef spt_status visit(Walk* walk, int number, Slots siblings) noexcept nogil:
    cdef const Layout* layout = &walk.tensor.layout
    cdef const Level* level = &walk.tensor.levels[number]
    cdef int64_t slot, first = walk.first[number], last = walk.last[number]
    cdef Slots below
    if is_ordered(level.type):
        siblings = spti_locate(level, siblings, first, last)
        # Under one coordinate, the next level of a region is in order across these slots.
        if first == last and number + 1 < layout.levels and is_singleton(level[1].type):
            return visit(walk, number + 1, siblings)
    if region_end(layout, number) == layout.levels:
        return add_candidates(walk, siblings)
    if is_ordered(level.type) and region_end(layout, number + 1) == layout.levels and has_coordinates(level[1].type):
        below = children_of_range(&level[1], siblings)
        if (below.end - below.begin) // SCANNED < siblings.end - siblings.begin:
            return scan(walk, number + 1, below)
    for slot in range(siblings.begin, siblings.end):
        if count_visit(walk):
            return failure(walk.job)
        if is_ordered(level.type) or first <= index_at(&level.coordinates, slot) <= last:
            if visit(walk, number + 1, children(&level[1], slot)):
                return failure(walk.job)
    return SPT_OK


cdef spt_status find_entries(Walk* walk) noexcept nogil:
    cdef int dimension
    for dimension in range(walk.lookup.selection.ndim):
        if walk.lookup.selection.picks[dimension].count == 0:
            return SPT_OK
    bound_levels(walk)
    return visit(walk, 0, children(walk.tensor.levels, 0)) or sift_candidates(walk)


cdef extern spt_status spti_select_by_walking(
    Job* job, const Tensor* tensor, const Selection* selection, Tensor** out
) noexcept nogil:
    cdef Walk walk
    cdef int64_t shape[SPT_MAX_RANK]
    cdef int rank = spti_selected_shape(selection, shape)
    walk.job, walk.tensor, walk.skips_zeros = job, tensor, spti_selection_skips_zeros(selection, &tensor.layout)
    walk.visited = walk.candidates.count = 0
    clear_entries(&walk.found, rank)
    cdef spt_status status = (
        spti_lookup_new(job, &walk.lookup, selection)
        or spti_entries_new(job, &walk.found, rank, shape, tensor.dtype, 0)
        or find_entries(&walk) or spti_entries_trim(job, &walk.found)
        or spti_build_selected(job, selection, &tensor.layout, &walk.found, out)
    )
    spti_lookup_release(&walk.lookup)
    release_entries(&walk.found)
    return status
