from libc.stdint cimport int64_t
from libc.string cimport memset

from sptstore.engine.base cimport MAX_LEVELS, SPT_MAX_RANK, SPT_OK, is_ordered, saturated_product, saturated_sum
from sptstore.engine.base.array cimport Array, spti_array_unfilled
from sptstore.engine.base.dtypes cimport index_dtype_for
from sptstore.engine.base.job cimport failure, spti_require_memory
from sptstore.engine.model.layout cimport IN_BLOCK, leading_dense_levels, level_weight, region_end
from sptstore.engine.model.level cimport Level
from sptstore.engine.model.level_type cimport has_coordinates, has_positions
from sptstore.engine.model.tensor cimport deliver, spti_count_dense_slots, spti_tensor_bytes, spti_tensor_new
from sptstore.engine.select.filter cimport spti_filter_region
from sptstore.engine.select.ranges cimport (
    Gather, Ranges, count_children, release_ranges, spti_descend, spti_descend_dense, spti_gather_ranges,
    spti_root_range,
)
from sptstore.engine.select.search cimport searches_for, spti_descend_searching, spti_number_found
from sptstore.engine.select.selection cimport Pick, ascends, is_contiguous, is_whole, range_pick, whole_pick


cdef enum:
    SEARCH_COST = 64         # entries that a filter passes in the time of one search
    FEW_SEARCHES = 1 << 16
    LONG_RUN = 4             # neighbouring coordinates of a list, on average


cdef enum Method:
    COPY
    SEARCH
    FILTER


cdef struct Plan:
    int first_sparse  # the number of levels where all are dense
    Method method     # for that level
    Pick picks[MAX_LEVELS]  # in level coordinates; whole where the selection is left for later


# Whether the pick cuts no block of its dimension.
cdef bint keeps_blocks(const Pick* pick, int64_t block) noexcept nogil:
    return block == 0 or (is_contiguous(pick) and pick.start % block == 0 and pick.count % block == 0)


cdef void plan_levels(Plan* plan, const Layout* layout, const Selection* selection) noexcept nogil:
    cdef const Pick* pick
    cdef int64_t block
    cdef int level
    plan.first_sparse, plan.method = leading_dense_levels(layout), COPY
    for level in range(layout.levels):
        pick = &selection.picks[layout.order[level]]
        block = layout.blocks[layout.order[level]]
        if block == 0:
            plan.picks[level] = pick[0]
        elif layout.parts[level] == IN_BLOCK:
            plan.picks[level] = whole_pick(block)
        elif keeps_blocks(pick, block):
            plan.picks[level] = range_pick(pick.extent // block, pick.start // block, pick.count // block, 1)
        else:
            plan.picks[level] = whole_pick(pick.extent // block)


cdef bint is_searchable(const Layout* layout, int level) noexcept nogil:
    return level < layout.levels and has_positions(layout.types[level]) and is_ordered(layout.types[level])


cdef extern bint spti_is_filterable(const Layout* layout, int first) noexcept nogil:
    cdef int level
    if first == layout.levels or not has_positions(layout.types[first]) or region_end(layout, first) < layout.levels:
        return False
    # Below an unordered level, order holds only between neighbours, and a filter makes new ones.
    for level in range(first + 1, layout.levels):
        if is_ordered(layout.types[level]) and not is_ordered(layout.types[level - 1]):
            return False
    return True


cdef extern bint spti_segments_suffice(const Layout* layout, const Selection* selection) noexcept nogil:
    cdef Plan plan
    cdef int dimension, level
    for dimension in range(layout.ndim):
        if selection.picks[dimension].dropped or not keeps_blocks(
            &selection.picks[dimension], layout.blocks[dimension]
        ):
            return False
    plan_levels(&plan, layout, selection)
    if spti_is_filterable(layout, plan.first_sparse):
        return True
    for level in range(plan.first_sparse + is_searchable(layout, plan.first_sparse), layout.levels):
        if not is_whole(&plan.picks[level]):
            return False
    return True


cdef bint prefers_search(const Tensor* tensor, int level, const Pick* pick, const Ranges* parents) noexcept nogil:
    if is_whole(pick) or not is_searchable(&tensor.layout, level):
        return False
    cdef int64_t searches = saturated_product(parents.total, searches_for(pick))
    cdef int64_t slots = count_children(&tensor.levels[level], parents)
    if searches <= slots // SEARCH_COST:
        return True
    if ascends(pick) and spti_is_filterable(&tensor.layout, level):
        return False
    # What is left would be sorted. Only a range of a huge extent can need more searches than that is worth.
    return is_contiguous(pick) or (level == 0 and (pick.list != NULL or searches <= max(slots, <int64_t>FEW_SEARCHES)))


cdef void choose_method(Plan* plan, const Tensor* tensor, const Ranges* parents) noexcept nogil:
    cdef int level, first = plan.first_sparse
    cdef bint searches = first < tensor.layout.levels and prefers_search(tensor, first, &plan.picks[first], parents)
    cdef bint filters = not searches and spti_is_filterable(&tensor.layout, first)
    if searches:
        plan.method = SEARCH
    for level in range(first + searches, tensor.layout.levels):
        if filters and not is_whole(&plan.picks[level]) and ascends(&plan.picks[level]):
            plan.method = FILTER
        else:
            plan.picks[level] = whole_pick(plan.picks[level].extent)


# Makes whole the picks that the plan applies, and returns whether there are any.
cdef bint strike_applied(const Plan* plan, const Layout* layout, Selection* selection) noexcept nogil:
    cdef bint dropped, applies = False
    cdef Pick* pick
    cdef int level
    for level in range(layout.levels):
        if not is_whole(&plan.picks[level]):
            pick = &selection.picks[layout.order[level]]
            dropped, applies = pick.dropped, True
            pick[0] = whole_pick(plan.picks[level].count * level_weight(layout, level))
            pick.dropped = dropped
    return applies


cdef spt_status add_gather(
    Job* job, Gather* gather, const Tensor* result, Array* target, const Array* source, int64_t count
) noexcept nogil:
    gather.target, gather.source, gather.step = target, source, 0
    return (
        spti_require_memory(
            job, saturated_sum(spti_tensor_bytes(result), saturated_product(count, source.size)), "the selection")
        or spti_array_unfilled(job, target, source.dtype, count))


# Copies the region that begins at level `first`, and with the last one the values, so that threads start once.
cdef spt_status copy_region(
    Job* job, const Plan* plan, const Tensor* source, int first, const Ranges* ranges, Tensor* result
) noexcept nogil:
    cdef Gather arrays[MAX_LEVELS + 1]
    cdef int number, count = 0, end = region_end(&source.layout, first)
    cdef Level* level
    for number in range(first, end):
        level = &result.levels[number]
        if number > first:
            level.parents = level.slots = ranges.total
        if not is_contiguous(&plan.picks[number]):
            if (
                spti_require_memory(job, saturated_product(ranges.total, 4), "the selection")
                or spti_array_unfilled(job, &level.coordinates, index_dtype_for(level.size - 1), ranges.total)
                or spti_number_found(job, ranges, &plan.picks[number], level)
            ):
                return failure(job)
        elif has_coordinates(level.type):
            if add_gather(
                job, &arrays[count], result, &level.coordinates, &source.levels[number].coordinates, ranges.total
            ):
                return failure(job)
            arrays[count].step = -plan.picks[number].start
            count += 1
    if end >= source.layout.levels:
        if add_gather(job, &arrays[count], result, &result.values, &source.values, ranges.total):
            return failure(job)
        count += 1
    return spti_gather_ranges(job, ranges, arrays, count)


cdef spt_status fill(Job* job, const Plan* plan, const Tensor* source, Ranges* ranges, Tensor* result) noexcept nogil:
    cdef Gather values
    cdef spt_status status
    cdef int level = plan.first_sparse
    spti_count_dense_slots(result, 0, 1)
    if level == source.layout.levels:
        return (
            add_gather(job, &values, result, &result.values, &source.values, ranges.total)
            or spti_gather_ranges(job, ranges, &values, 1))
    if plan.method == FILTER:
        return (
            spti_descend(job, ranges, &source.levels[level], &result.levels[level])
            or spti_filter_region(job, source, level, ranges, plan.picks, result))
    while level < source.layout.levels:
        if is_whole(&plan.picks[level]):
            status = spti_descend(job, ranges, &source.levels[level], &result.levels[level])
        else:
            status = spti_descend_searching(
                job, ranges, &source.levels[level], &plan.picks[level], &result.levels[level])
        if status or copy_region(job, plan, source, level, ranges, result):
            return failure(job)
        level = region_end(&source.layout, level)
    return SPT_OK


# Joining short runs, as a random mask has, would cost more in mispredicted branches than it saves.
cdef bint has_long_runs(const Pick* pick) noexcept nogil:
    cdef int64_t place, runs = 1
    if pick.list == NULL:
        return False
    for place in range(1, pick.count):
        runs += pick.list[place] != pick.list[place - 1] + 1
    return runs * LONG_RUN <= pick.count


cdef extern spt_status spti_take_segments(
    Job* job, const Tensor* tensor, Selection* selection, Tensor** out
) noexcept nogil:
    cdef int64_t shape[SPT_MAX_RANK]
    cdef Tensor* result
    cdef Ranges ranges
    cdef Plan plan
    cdef int level, dimension
    out[0] = NULL
    memset(&ranges, 0, sizeof(ranges))
    plan_levels(&plan, &tensor.layout, selection)
    try:
        if spti_root_range(job, &ranges):
            return failure(job)
        for level in range(plan.first_sparse):
            if spti_descend_dense(job, &ranges, &plan.picks[level], has_long_runs(&plan.picks[level])):
                return failure(job)
        choose_method(&plan, tensor, &ranges)
        if not strike_applied(&plan, &tensor.layout, selection):
            return SPT_OK
        for dimension in range(selection.ndim):
            shape[dimension] = selection.picks[dimension].extent
        result = spti_tensor_new(job, shape, &tensor.layout, tensor.dtype)
        if result == NULL:
            return failure(job)
        return deliver(fill(job, &plan, tensor, &ranges, result), result, out)
    finally:
        release_ranges(&ranges)
