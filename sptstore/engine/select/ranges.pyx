from sptstore.engine.base cimport SPT_OK, STRIP, ceil_div, is_loose, prefetch, saturated_product
from sptstore.engine.base.array cimport (
    copy_bytes, element, spti_copy_shifted, spti_gather_elements, spti_gather_indices, spti_store_indices, tail,
)
from sptstore.engine.base.job cimport failure, spti_require_memory
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, RangeTask, spti_for_ranges
from sptstore.engine.model.level_type cimport has_positions
from sptstore.engine.platform.pages cimport spti_advise_huge_pages
from sptstore.engine.select.selection cimport is_contiguous, is_whole, picked
from sptstore.engine.transform.copies cimport (
    COPY_GRAIN, end_segment, spti_copy_ends, spti_copy_positions, spti_positions_new,
)


cdef extern from "vector.h" nogil:
    void widest_listing "SPTI_WIDEST"(
        void (*listing)(Ranges, int64_t, int64_t, int64_t*) noexcept nogil, Ranges, int64_t, int64_t, int64_t*)


cdef enum:
    AHEAD = 16  # ranges between asking for a cache line and using it
    RANGE_GRAIN = GRAIN // 4


cdef extern spt_status spti_ranges_new(Job* job, Ranges* ranges, int64_t capacity) noexcept nogil:
    release_ranges(ranges)
    if spti_require_memory(job, saturated_product(capacity, sizeof(Slots) + sizeof(int64_t)), "the selection"):
        return failure(job)
    ranges.items = <Slots*>spti_allocate(job, capacity, sizeof(Slots))
    ranges.offsets = <int64_t*>spti_allocate(job, capacity + 1, sizeof(int64_t))
    if ranges.items == NULL or ranges.offsets == NULL:
        return failure(job)
    if capacity > COPY_GRAIN:
        spti_advise_huge_pages(<char*>ranges.items, capacity * sizeof(Slots))
        spti_advise_huge_pages(<char*>ranges.offsets, capacity * sizeof(int64_t))
    return SPT_OK


cdef extern spt_status spti_root_range(Job* job, Ranges* ranges) noexcept nogil:
    if spti_ranges_new(job, ranges, 1):
        return failure(job)
    add_range(ranges, 0, 1)
    return SPT_OK


cdef void add_picked(Ranges* ranges, Slots parents, Pick pick, bint joins) noexcept nogil:
    cdef Ranges added = ranges[0]  # This copy stays in registers.
    cdef int64_t parent, place, slot
    if is_whole(&pick):
        join_range(&added, parents.begin * pick.extent, parents.end * pick.extent)
    elif pick.count:
        for parent in range(parents.begin, parents.end):
            slot = parent * pick.extent
            if is_contiguous(&pick):
                join_range(&added, slot + pick.start, slot + pick.start + pick.count)
            elif joins:
                for place in range(pick.count):
                    join_range(&added, slot + picked(&pick, place), slot + picked(&pick, place) + 1)
            else:
                for place in range(pick.count):
                    add_range(&added, slot + picked(&pick, place), slot + picked(&pick, place) + 1)
    ranges[0] = added


cdef extern spt_status spti_descend_dense(Job* job, Ranges* ranges, const Pick* pick, bint joins) noexcept nogil:
    cdef Ranges parents = ranges[0]
    cdef int64_t i, capacity = parents.count
    if not is_whole(pick):
        capacity = saturated_product(parents.total, min(pick.count, 1) if is_contiguous(pick) else pick.count)
    memset(ranges, 0, sizeof(Ranges))
    cdef spt_status status = spti_ranges_new(job, ranges, capacity)
    if status == SPT_OK:
        for i in range(parents.count):
            add_picked(ranges, parents.items[i], pick[0], joins)
    release_ranges(&parents)
    return status


# Where some of the ranges start in the result.
cdef struct Start:
    int64_t parent
    int64_t slot


cdef struct Descent:
    Job* job  # set where one task has all the ranges, and so may share out a long one
    Ranges* ranges
    const Level* source
    const Level* result
    Start* starts  # [task]


cdef inline void prefetch_children(const Level* level, const Slots* parents, int64_t i, int64_t end) noexcept nogil:
    if has_positions(level.type):
        prefetch(element(&level.positions, parents[min(i + AHEAD, end - 1)].begin << is_loose(level.type)), 0)


cdef int64_t count_part(void* context, Range part) noexcept nogil:
    cdef Descent* descent = <Descent*>context
    cdef Level source = descent.source[0]
    cdef const Slots* items = descent.ranges.items
    cdef int64_t i, count = 0
    cdef Slots slots
    for i in range(part.begin, part.end):
        prefetch_children(&source, items, i, part.end)
        slots = children_of_range(&source, items[i])
        count = saturated_sum(count, slots.end - slots.begin)
    descent.starts[part.number] = Start(descent.ranges.offsets[part.begin], count)
    return NO_FAULT


cdef int64_t descend_part(void* context, Range part) noexcept nogil:
    cdef Descent* descent = <Descent*>context
    cdef Level source = descent.source[0], result = descent.result[0]
    cdef Ranges ranges = descent.ranges[0]
    cdef Start at = descent.starts[part.number]
    cdef Slots parents, slots
    cdef int64_t i, count
    for i in range(part.begin, part.end):
        prefetch_children(&source, ranges.items, i, part.end)
        parents = ranges.items[i]
        ranges.items[i] = slots = children_of_range(&source, parents)
        ranges.offsets[i + 1] = at.slot = saturated_sum(at.slot, slots.end - slots.begin)
        count = parents.end - parents.begin if has_positions(source.type) else 0
        if count == 1:
            end_segment(&result, at.parent, at.slot)
        elif count > GRAIN and descent.job:
            if spti_copy_positions(descent.job, &result, at.parent, &source, parents.begin, count, at.slot - slots.end):
                return i
        elif count:
            spti_copy_ends(&result, at.parent, &source, parents.begin, count, at.slot - slots.end)
        at.parent += count
    return NO_FAULT


cdef extern spt_status spti_descend(Job* job, Ranges* ranges, const Level* source, Level* result) noexcept nogil:
    cdef int64_t task, count, fault = NO_FAULT, tasks = ceil_div(ranges.count, RANGE_GRAIN)
    cdef Descent descent
    descent.job = job if tasks == 1 else NULL
    descent.ranges, descent.source, descent.result = ranges, source, result
    descent.starts = <Start*>spti_allocate(job, tasks, sizeof(Start))
    try:
        if descent.starts == NULL or spti_for_ranges(job, ranges.count, RANGE_GRAIN, count_part, &descent, NULL):
            return failure(job)
        result.parents, result.slots = ranges.total, 0
        for task in range(tasks):
            count = descent.starts[task].slot
            descent.starts[task].slot, result.slots = result.slots, saturated_sum(result.slots, count)
        ranges.total = result.slots
        if has_positions(source.type) and spti_positions_new(job, result):
            return failure(job)
        if spti_for_ranges(job, ranges.count, RANGE_GRAIN, descend_part, &descent, &fault) or fault != NO_FAULT:
            return failure(job)
        return SPT_OK
    finally:
        free(descent.starts)


cdef struct Gathering:
    const Ranges* ranges
    const Gather* arrays
    int count


cdef void gather_array(const Ranges* ranges, const Gather* array, int64_t offset, int64_t end) noexcept nogil:
    cdef int64_t number = range_at(ranges, offset)
    cdef int64_t size = array.source.size
    cdef bint is_plain = array.step == 0 and array.source.stride == array.target.stride == size
    cdef Array target, source
    cdef Slots piece
    while offset < end:
        piece = piece_at(ranges, &number, offset, end)
        prefetch(element(array.source, ranges.items[min(number + AHEAD, ranges.count - 1)].begin), 0)
        if is_plain:
            copy_bytes(
                element(array.target, offset), element(array.source, piece.begin), (piece.end - piece.begin) * size)
        else:
            target, source = tail(array.target, offset), tail(array.source, piece.begin)
            spti_copy_shifted(&target, &source, piece.end - piece.begin, array.step)
        offset += piece.end - piece.begin


# Each range gets SHORT slots, whatever it has, so that few need a loop.
cdef void list_slots(Ranges ranges, int64_t offset, int64_t count, int64_t* slots) noexcept nogil:
    cdef int64_t i, step, end, done = 0, number = range_at(&ranges, offset)
    while done < count:
        step = ranges.items[number].begin + offset - ranges.offsets[number]
        end = min(ranges.offsets[number + 1] - offset, count)
        for i in range(SHORT):
            slots[done + i] = step + done + i
        for i in range(done + SHORT, end):
            slots[i] = step + i
        done, number = end, number + 1


cdef extern void spti_list_slots(Ranges ranges, int64_t offset, int64_t count, int64_t* slots) noexcept nogil:
    widest_listing(list_slots, ranges, offset, count, slots)


cdef void gather_slots(const Gather* array, const int64_t* slots, int64_t offset, int64_t count) noexcept nogil:
    cdef Array target = tail(array.target, offset)
    cdef int64_t indices[STRIP]
    cdef int64_t i
    if array.step == 0 and target.size == array.source.size:
        spti_gather_elements(&target, array.source, slots, count)
        return
    spti_gather_indices(array.source, slots, count, indices)
    for i in range(count):
        indices[i] += array.step
    spti_store_indices(&target, 0, count, indices)


cdef int64_t gather_short_ranges(void* context, Range part) noexcept nogil:
    cdef Gathering* gathering = <Gathering*>context
    cdef int64_t slots[STRIP + SHORT]
    cdef int64_t count, offset = part.begin
    cdef int i
    while offset < part.end:
        count = min(<int64_t>STRIP, part.end - offset)
        spti_list_slots(gathering.ranges[0], offset, count, slots)
        for i in range(gathering.count):
            gather_slots(&gathering.arrays[i], slots, offset, count)
        offset += count
    return NO_FAULT


cdef int64_t gather_range(void* context, Range part) noexcept nogil:
    cdef Gathering* gathering = <Gathering*>context
    cdef int i
    for i in range(gathering.count):
        gather_array(gathering.ranges, &gathering.arrays[i], part.begin, part.end)
    return NO_FAULT


cdef extern spt_status spti_gather_ranges(
    Job* job, const Ranges* ranges, const Gather* arrays, int count
) noexcept nogil:
    cdef Gathering gathering
    gathering.ranges, gathering.arrays, gathering.count = ranges, arrays, count
    cdef RangeTask task = gather_short_ranges if are_short(ranges) else gather_range
    return spti_for_ranges(job, ranges.total, COPY_GRAIN, task, &gathering, NULL)
