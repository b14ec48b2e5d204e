from sptstore.engine.base cimport SPT_OK, prefetch, saturated_product
from sptstore.engine.base.array cimport element, tail
from sptstore.engine.base.job cimport failure, spti_admit
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.base.parallel cimport NO_FAULT, Range, spti_for_ranges
from sptstore.engine.model.level cimport children
from sptstore.engine.model.level_type cimport has_positions
from sptstore.engine.ops.copies cimport COPY_GRAIN, spti_copy_positions, spti_copy_shifted, spti_positions_new
from sptstore.engine.select.selection cimport is_contiguous, is_whole, picked


cdef enum:
    AHEAD = 8  # ranges between asking for a cache line and using it


cdef extern spt_status spti_ranges_new(Job* job, Ranges* ranges, int64_t capacity) noexcept nogil:
    release_ranges(ranges)
    if spti_admit(job, saturated_product(capacity, sizeof(Slots) + sizeof(int64_t)), "the selection"):
        return failure(job)
    ranges.items = <Slots*>spti_allocate(job, capacity, sizeof(Slots))
    ranges.offsets = <int64_t*>spti_allocate(job, capacity + 1, sizeof(int64_t))
    return SPT_OK if ranges.items and ranges.offsets else failure(job)


cdef extern spt_status spti_root_range(Job* job, Ranges* ranges) noexcept nogil:
    if spti_ranges_new(job, ranges, 1):
        return failure(job)
    add_range(ranges, 0, 1)
    return SPT_OK


cdef void join_picked(Ranges* ranges, Slots parents, const Pick* pick) noexcept nogil:
    cdef int64_t parent, place, slot
    if is_whole(pick):
        join_range(ranges, parents.begin * pick.extent, parents.end * pick.extent)
    elif pick.count:
        for parent in range(parents.begin, parents.end):
            slot = parent * pick.extent
            if is_contiguous(pick):
                join_range(ranges, slot + pick.start, slot + pick.start + pick.count)
                continue
            for place in range(pick.count):
                join_range(ranges, slot + picked(pick, place), slot + picked(pick, place) + 1)


cdef extern spt_status spti_descend_dense(Job* job, Ranges* ranges, const Pick* pick) noexcept nogil:
    cdef Ranges parents = ranges[0]
    cdef int64_t i, capacity = parents.count
    if not is_whole(pick):
        capacity = saturated_product(parents.total, min(pick.count, 1) if is_contiguous(pick) else pick.count)
    memset(ranges, 0, sizeof(Ranges))
    cdef spt_status status = spti_ranges_new(job, ranges, capacity)
    if status == SPT_OK:
        for i in range(parents.count):
            join_picked(ranges, parents.items[i], pick)
    release_ranges(&parents)
    return status


cdef spt_status copy_positions(
    Job* job, const Ranges* parents, const Ranges* ranges, const Level* source, Level* result
) noexcept nogil:
    cdef int64_t i
    if spti_positions_new(job, result):
        return failure(job)
    for i in range(parents.count):
        if spti_copy_positions(
            job, result, parents.offsets[i], source, parents.items[i].begin,
            parents.items[i].end - parents.items[i].begin, ranges.offsets[i] - ranges.items[i].begin
        ):
            return failure(job)
    return SPT_OK


cdef extern spt_status spti_descend(Job* job, Ranges* ranges, const Level* source, Level* result) noexcept nogil:
    cdef Ranges parents = ranges[0]
    cdef Slots item
    cdef int64_t i
    memset(ranges, 0, sizeof(Ranges))
    try:
        if spti_ranges_new(job, ranges, parents.count):
            return failure(job)
        for i in range(parents.count):
            item = parents.items[i]
            if item.begin < item.end:
                add_range(ranges, children(source, item.begin).begin, children(source, item.end - 1).end)
            else:
                add_range(ranges, 0, 0)
        result.parents, result.slots = parents.total, ranges.total
        return copy_positions(job, &parents, ranges, source, result) if has_positions(source.type) else SPT_OK
    finally:
        release_ranges(&parents)


cdef struct Gathering:
    const Ranges* ranges
    const Gather* arrays
    int count


cdef void gather_array(const Ranges* ranges, const Gather* array, int64_t offset, int64_t end) noexcept nogil:
    cdef int64_t number = range_at(ranges, offset)
    cdef Array target, source
    cdef Slots piece
    while offset < end:
        piece = piece_at(ranges, &number, offset, end)
        prefetch(element(array.source, ranges.items[min(number + AHEAD, ranges.count - 1)].begin), 0)
        target, source = tail(array.target, offset), tail(array.source, piece.begin)
        spti_copy_shifted(&target, &source, piece.end - piece.begin, array.step)
        offset += piece.end - piece.begin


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
    return spti_for_ranges(job, ranges.total, COPY_GRAIN, gather_range, &gathering, NULL)
