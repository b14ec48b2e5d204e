from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memset

from sptstore.engine.base cimport (
    SPT_COMPRESSED, SPT_ERROR_LAYOUT, SPT_INT32, SPT_MAX_RANK, SPT_OK, is_ordered, saturated_product, saturated_sum,
    spt_dtype, spt_level_type,
)
from sptstore.engine.base.array cimport Array, release_array, spti_array_new
from sptstore.engine.base.dtypes cimport spti_dtype_size
from sptstore.engine.base.job cimport failure, spti_require_memory
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.model.layout cimport IN_BLOCK, Layout, leading_dense_levels, level_weight, region_end
from sptstore.engine.model.level cimport Level, Slots
from sptstore.engine.model.level_type cimport has_coordinates, has_positions
from sptstore.engine.model.stored cimport COORDINATES, POSITIONS, VALUES, Role
from sptstore.engine.model.tensor cimport (
    spti_count_dense_slots, spti_tensor_bytes, spti_tensor_new, spti_tensor_release,
)
from sptstore.engine.pack.validate cimport (
    spti_check_coordinates, spti_check_positions, spti_find_true_claims, spti_stored_outline,
)
from sptstore.engine.pack.widths cimport IndexTypes, spti_largest_position, spti_plan_widths
from sptstore.engine.select.bisect cimport spti_bisect_stored
from sptstore.engine.select.ranges cimport (
    Ranges, join_range, release_ranges, spti_descend, spti_descend_dense, spti_root_range,
)
from sptstore.engine.select.read_set cimport ReadSet, release_read_set, spti_read_set, spti_renumber
from sptstore.engine.select.search cimport searches_for
from sptstore.engine.select.select cimport spti_select
from sptstore.engine.select.selection cimport Pick, is_whole, whole_pick
from sptstore.engine.stream.windows cimport spti_report_damage
from sptstore.engine.transform.copies cimport end_segment


cdef struct Fetch:
    Job* job
    const Stored* stored
    Tensor* whole    # the sizes of the file's levels, without arrays
    Tensor* part     # the segments read
    Selection rest   # what is still to be selected from them
    ReadSet* read_sets    # [level]
    Ranges ranges    # of the level being read: ascending, and with gaps between them


cdef bint searches_outermost(const Stored* stored, const Selection* selection) noexcept nogil:
    cdef const Layout* layout = &stored.layout
    if layout.levels == 0 or not (stored.is_trusted and has_positions(layout.types[0]) and is_ordered(layout.types[0])):
        return False
    cdef const Pick* pick = &selection.picks[layout.order[0]]
    # A range with a step may have far more coordinates than the file has entries.
    return not is_whole(pick) and (pick.list != NULL or searches_for(pick) <= stored.coordinates[0])


cdef extern bint spti_narrows_stored(const Stored* stored, const Selection* selection) noexcept nogil:
    cdef const Layout* layout = &stored.layout
    cdef int level
    for level in range(leading_dense_levels(layout)):
        if not is_whole(&selection.picks[layout.order[level]]):
            return True
    return searches_outermost(stored, selection)


cdef spt_status close_widths(Job* job, Tensor* whole) noexcept nogil:
    cdef IndexTypes types
    return spti_plan_widths(job, whole.shape, &whole.layout, spti_largest_position(whole), &types)


# Narrows the ranges and the selection by a dense level on top.
cdef spt_status pick_dense(Fetch* fetch, int level) noexcept nogil:
    cdef const Layout* layout = &fetch.whole.layout
    cdef Pick* pick = &fetch.rest.picks[layout.order[level]]
    cdef Pick everything = whole_pick(fetch.whole.levels[level].size)
    cdef ReadSet* read_set = &fetch.read_sets[level]
    if layout.parts[level] == IN_BLOCK:
        return spti_descend_dense(fetch.job, &fetch.ranges, &everything, True)
    return (
        spti_read_set(fetch.job, read_set, pick, level_weight(layout, level))
        or spti_descend_dense(fetch.job, &fetch.ranges, &read_set.ranking.distinct, True)
        or spti_renumber(fetch.job, read_set, pick))


cdef spt_status pick_sparse(Fetch* fetch) noexcept nogil:
    cdef const Layout* layout = &fetch.whole.layout
    if (
        spti_read_set(fetch.job, fetch.read_sets, &fetch.rest.picks[layout.order[0]], level_weight(layout, 0))
        or spti_bisect_stored(fetch.job, fetch.stored, &fetch.read_sets.ranking.distinct, &fetch.ranges)
    ):
        return failure(fetch.job)
    fetch.part.levels[0].slots = fetch.ranges.total
    end_segment(fetch.part.levels, 0, fetch.ranges.total)
    return SPT_OK


# Requires memory for what has been read together with `size` more bytes for each slot in the ranges.
cdef spt_status require_memory(Fetch* fetch, int64_t size) noexcept nogil:
    return spti_require_memory(
        fetch.job, saturated_sum(spti_tensor_bytes(fetch.part), saturated_product(fetch.ranges.total, size)),
        "the selection")


cdef spt_status read(Fetch* fetch, Role role, int level, Array* out) noexcept nogil:
    cdef const Stored* stored = fetch.stored
    cdef spt_dtype dtype = stored.dtype if role == VALUES else SPT_INT32
    if fetch.ranges.count == 0:
        return spti_array_new(fetch.job, out, dtype, 0)
    return stored.read(stored.context, fetch.job, role, level, fetch.ranges.items, fetch.ranges.count, out)


cdef inline spt_status as_damage(Fetch* fetch, spt_status status) noexcept nogil:
    return spti_report_damage(fetch.job, fetch.stored) if status == SPT_ERROR_LAYOUT else status


# `positions` has those of the ranges, each of which takes in the one after its last parent.
cdef spt_status check_positions(Fetch* fetch, int number, const Array* positions) noexcept nogil:
    if fetch.ranges.count == 0:
        return SPT_OK
    cdef Slots offsets = Slots(fetch.ranges.items[0].begin, fetch.ranges.items[fetch.ranges.count - 1].end)
    return as_damage(fetch, spti_check_positions(fetch.job, &fetch.whole.levels[number], number, positions, offsets, 0))


cdef spt_status follow_positions(Fetch* fetch, int number) noexcept nogil:
    cdef Ranges* ranges = &fetch.ranges
    cdef Level segments
    cdef int64_t i
    memset(&segments, 0, sizeof(segments))
    segments.type = SPT_COMPRESSED
    for i in range(ranges.count):
        ranges.items[i].end += 1
    cdef spt_status status = (
        require_memory(fetch, sizeof(int64_t)) or read(fetch, POSITIONS, number, &segments.positions)
        or check_positions(fetch, number, &segments.positions))
    # The parents are now numbered by where their positions are in what was read.
    for i in range(ranges.count):
        ranges.items[i] = Slots(ranges.offsets[i] + i, ranges.offsets[i + 1] + i)
    status = status or spti_descend(fetch.job, ranges, &segments, &fetch.part.levels[number])
    release_array(&segments.positions)
    return status


cdef void join_neighbours(Ranges* ranges) noexcept nogil:
    cdef int64_t i, count = ranges.count
    ranges.count = ranges.total = 0
    for i in range(count):
        join_range(ranges, ranges.items[i].begin, ranges.items[i].end)


cdef spt_status check_part(void* context) noexcept nogil:
    cdef Fetch* fetch = <Fetch*>context
    cdef int level
    for level in range(fetch.part.layout.levels):
        if spti_check_coordinates(fetch.job, fetch.part, level, NULL):
            return failure(fetch.job)
    return SPT_OK


cdef spt_status check_coordinates(Fetch* fetch) noexcept nogil:
    cdef spt_level_type withdrawn = 0
    if fetch.stored.is_trusted:
        return as_damage(fetch, check_part(fetch))
    return as_damage(fetch, spti_find_true_claims(fetch.job, fetch.part, &withdrawn, check_part, fetch))


cdef spt_status read_region(Fetch* fetch, int first) noexcept nogil:
    cdef const Layout* layout = &fetch.whole.layout
    cdef Level* level = &fetch.part.levels[first]
    cdef int number, end = region_end(layout, first)
    if has_positions(level.type):
        if follow_positions(fetch, first):
            return failure(fetch.job)
    elif spti_descend(fetch.job, &fetch.ranges, &fetch.whole.levels[first], level):
        return failure(fetch.job)
    join_neighbours(&fetch.ranges)
    if first == 0 and searches_outermost(fetch.stored, &fetch.rest) and pick_sparse(fetch):
        return failure(fetch.job)
    if not has_coordinates(level.type):
        return SPT_OK
    cdef int64_t value_size = spti_dtype_size(fetch.stored.dtype) if end == layout.levels else 0
    if require_memory(fetch, (end - first) * spti_dtype_size(SPT_INT32) + value_size):
        return failure(fetch.job)
    for number in range(first, end):
        level = &fetch.part.levels[number]
        if number > first:
            level.parents = level.slots = fetch.ranges.total
        if read(fetch, COORDINATES, number, &level.coordinates):
            return failure(fetch.job)
    return SPT_OK


cdef spt_status read_part(Fetch* fetch) noexcept nogil:
    cdef const Layout* layout = &fetch.whole.layout
    cdef int64_t shape[SPT_MAX_RANK]
    cdef int dimension, level
    for level in range(leading_dense_levels(layout)):
        if pick_dense(fetch, level):
            return failure(fetch.job)
    for dimension in range(layout.ndim):
        shape[dimension] = fetch.rest.picks[dimension].extent
    fetch.part = spti_tensor_new(fetch.job, shape, layout, fetch.stored.dtype)
    if fetch.part == NULL:
        return failure(fetch.job)
    spti_count_dense_slots(fetch.part, 0, 1)
    level = leading_dense_levels(layout)
    while level < layout.levels:
        if read_region(fetch, level):
            return failure(fetch.job)
        level = region_end(layout, level)
    return (
        check_coordinates(fetch) or require_memory(fetch, spti_dtype_size(fetch.stored.dtype))
        or read(fetch, VALUES, 0, &fetch.part.values))


cdef extern spt_status spti_select_stored(
    Job* job, const Stored* stored, const Selection* selection, Tensor** out
) noexcept nogil:
    cdef Fetch fetch
    cdef int level
    memset(&fetch, 0, sizeof(fetch))
    fetch.job, fetch.stored, fetch.rest = job, stored, selection[0]
    fetch.read_sets = <ReadSet*>spti_allocate(job, stored.layout.levels, sizeof(ReadSet))
    if fetch.read_sets == NULL:
        return failure(job)
    try:
        fetch.whole = spti_stored_outline(job, stored)
        if fetch.whole == NULL or close_widths(job, fetch.whole):
            return failure(job)
        if spti_root_range(job, &fetch.ranges) or read_part(&fetch):
            return failure(job)
        return spti_select(job, fetch.part, &fetch.rest, out)
    finally:
        for level in range(stored.layout.levels):
            release_read_set(&fetch.read_sets[level])
        free(fetch.read_sets)
        release_ranges(&fetch.ranges)
        spti_tensor_release(fetch.part)
        spti_tensor_release(fetch.whole)
