from libc.stdint cimport int64_t
from libc.string cimport memset

from sptstore.engine.base cimport STRIP, is_compressed
from sptstore.engine.base.array cimport (
    Array, spti_copy_shifted, spti_load_indices, spti_scatter_elements, spti_store_indices, tail,
)
from sptstore.engine.base.parallel cimport NO_FAULT, Range, spti_for_ranges
from sptstore.engine.model.layout cimport region_end
from sptstore.engine.model.level cimport Level, Slots, spti_list_parents
from sptstore.engine.transform.copies cimport COPY_GRAIN


cdef enum:
    SHORT_SEGMENT = 12  # slots on average


cdef struct Weave:
    Tensor** tensors
    int count
    int top
    const Tensor* result


cdef extern bint spti_has_short_segments(const Tensor* result, int count, int top) noexcept nogil:
    cdef const Level* level = &result.levels[top]
    return (
        is_compressed(level.type) and region_end(&result.layout, top) == result.layout.levels
        and level.slots // count // SHORT_SEGMENT < level.parents)


cdef void scatter_strip(
    const Weave* weave, const Tensor* source, int64_t first, const int64_t* places, int64_t count, int64_t shift
) noexcept nogil:
    cdef int64_t room[STRIP]
    cdef Array stored, moved
    cdef int level
    for level in range(weave.top, source.layout.levels):
        stored, moved = tail(&source.levels[level].coordinates, first), weave.result.levels[level].coordinates
        moved.data = <char*>room
        spti_copy_shifted(&moved, &stored, count, shift if level == weave.top else 0)
        spti_scatter_elements(&weave.result.levels[level].coordinates, places, &moved, count)
    stored = tail(&source.values, first)
    spti_scatter_elements(&weave.result.values, places, &stored, count)


# `vacant` has the next free slot under each of the parents, and moves on.
cdef void scatter_segments(
    const Weave* weave, const Tensor* source, Slots parents, int64_t* vacant, int64_t shift
) noexcept nogil:
    cdef int64_t positions[STRIP + 1]
    cdef int64_t steps[STRIP]
    cdef int64_t places[STRIP]
    cdef Level level = source.levels[weave.top]
    level.positions, level.parents = tail(&level.positions, parents.begin), parents.end - parents.begin
    spti_load_indices(&level.positions, 0, level.parents + 1, positions)
    level.slots = positions[level.parents] - positions[0]
    cdef int64_t i, count, slot = positions[0]
    for i in range(level.parents):
        steps[i] = vacant[i] - positions[i]
        vacant[i] += positions[i + 1] - positions[i]
    while slot < positions[level.parents]:
        count = min(<int64_t>STRIP, positions[level.parents] - slot)
        spti_list_parents(&level, slot, count, places)
        for i in range(count):
            places[i] = slot + i + steps[places[i]]
        scatter_strip(weave, source, slot, places, count, shift)
        slot += count


cdef void weave_strip(const Weave* weave, Slots parents) noexcept nogil:
    cdef int64_t own[STRIP + 1]
    cdef int64_t positions[STRIP + 1]
    cdef int64_t i, shift = 0, count = parents.end - parents.begin
    cdef int number
    memset(positions, 0, sizeof(positions))
    for number in range(weave.count):
        spti_load_indices(&weave.tensors[number].levels[weave.top].positions, parents.begin, count + 1, own)
        for i in range(count + 1):
            positions[i] += own[i]
    spti_store_indices(&weave.result.levels[weave.top].positions, parents.begin + 1, count, positions + 1)
    for number in range(weave.count):
        scatter_segments(weave, weave.tensors[number], parents, positions, shift)
        shift += weave.tensors[number].levels[weave.top].size


cdef int64_t weave_range(void* context, Range part) noexcept nogil:
    while part.begin < part.end:
        weave_strip(<Weave*>context, Slots(part.begin, min(part.begin + STRIP, part.end)))
        part.begin += STRIP
    return NO_FAULT


cdef extern spt_status spti_interleave_short(
    Job* job, Tensor** tensors, int count, int top, const Tensor* result
) noexcept nogil:
    cdef const Level* level = &result.levels[top]
    cdef int64_t grain = max(COPY_GRAIN // (count + level.slots // level.parents), <int64_t>STRIP)
    cdef Weave weave
    weave.tensors, weave.count, weave.top, weave.result = tensors, count, top, result
    return spti_for_ranges(job, level.parents, grain, weave_range, &weave, NULL)
