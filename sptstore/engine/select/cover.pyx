from sptstore.engine.base cimport SPT_OK, ceil_div, saturated_product
from sptstore.engine.base.job cimport failure, spti_admit
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.select.ranking cimport spti_rank_coordinates, spti_ranking_new
from sptstore.engine.select.selection cimport is_contiguous, list_pick, picked, range_pick


# NULL on failure.
cdef int64_t* list_blocks(Job* job, const Pick* pick, int64_t block) noexcept nogil:
    cdef int64_t place
    if spti_admit(job, saturated_product(pick.count, sizeof(int64_t)), "the selection"):
        return NULL
    cdef int64_t* blocks = <int64_t*>spti_allocate(job, pick.count, sizeof(int64_t))
    if blocks:
        for place in range(pick.count):
            blocks[place] = picked(pick, place) // block
    return blocks


cdef extern spt_status spti_cover(Job* job, Cover* cover, const Pick* pick, int64_t block) noexcept nogil:
    cdef Pick of_level = pick[0]
    cdef int64_t size = pick.extent // block, first = pick.start // block
    cover.block = block
    if is_contiguous(pick):
        of_level = range_pick(size, first, ceil_div(pick.start + pick.count, block) - first, 1)
    elif block > 1:
        cover.blocks = list_blocks(job, pick, block)
        if cover.blocks == NULL:
            return failure(job)
        of_level = list_pick(size, cover.blocks, pick.count)
    return spti_ranking_new(job, &cover.ranking, &of_level)


cdef extern spt_status spti_renumber(Job* job, Cover* cover, Pick* pick) noexcept nogil:
    cdef int64_t place, block = cover.block, extent = cover.ranking.distinct.count * block
    if is_contiguous(pick):
        pick.extent, pick.start = extent, pick.start % block
    elif cover.ranking.is_reversed:
        pick[0] = range_pick(extent, extent - 1, extent, -1)
    elif block == 1 and cover.ranking.firsts == NULL:
        pick[0] = range_pick(extent, 0, extent, 1)
    else:
        cover.renumbered = list_blocks(job, pick, block)
        if cover.renumbered == NULL:
            return failure(job)
        spti_rank_coordinates(&cover.ranking, cover.renumbered, pick.count)
        for place in range(pick.count):
            cover.renumbered[place] = cover.renumbered[place] * block + picked(pick, place) % block
        pick[0] = list_pick(extent, cover.renumbered, pick.count)
    return SPT_OK
