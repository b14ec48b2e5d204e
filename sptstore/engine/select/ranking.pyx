from libc.stdint cimport INT32_MAX, uint64_t
from libc.string cimport memcpy, memset

from sptstore.engine.base cimport SPT_INT64, SPT_OK, saturated_product
from sptstore.engine.base.array cimport spti_array_new
from sptstore.engine.base.job cimport failure, spti_require_memory
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.select.selection cimport ascends, list_pick, picked, range_pick
from sptstore.engine.sort.sort cimport spti_sort


cdef enum:
    SMALL_TABLE = 1 << 18  # coordinates that a table may always span
    TABLE_SPREAD = 16      # or this many for each one that is picked
    TABLE_SHARE = 4        # of a memory limit, above which the list is searched instead


cdef spt_status sort_list(Job* job, Ranking* ranking, const Pick* pick) noexcept nogil:
    cdef Array columns[2]
    cdef int64_t place, count = 0
    if spti_require_memory(job, saturated_product(pick.count, SORTING_COST), "sorting the list of indices"):
        return failure(job)
    ranking.firsts = <int64_t*>spti_allocate(job, pick.count + 1, sizeof(int64_t))
    if (
        ranking.firsts == NULL or spti_array_new(job, &ranking.sorted, SPT_INT64, pick.count)
        or spti_array_new(job, &ranking.places, SPT_INT64, pick.count)
    ):
        return failure(job)
    cdef int64_t* coordinates = <int64_t*>ranking.sorted.data
    memcpy(coordinates, pick.list, pick.count * sizeof(int64_t))
    for place in range(pick.count):
        (<int64_t*>ranking.places.data)[place] = place
    columns[0], columns[1] = ranking.sorted, ranking.places
    if spti_sort(job, columns, 1, 2):
        return failure(job)
    for place in range(pick.count):
        if place == 0 or coordinates[place] != coordinates[count - 1]:
            coordinates[count], ranking.firsts[count] = coordinates[place], place
            count += 1
    ranking.firsts[count] = pick.count
    ranking.distinct = list_pick(pick.extent, coordinates, count)
    return SPT_OK


cdef inline int64_t span(const Pick* distinct) noexcept nogil:
    return distinct.list[distinct.count - 1] - distinct.list[0] + 1


cdef spt_status tabulate(Job* job, Ranking* ranking) noexcept nogil:
    cdef const Pick* distinct = &ranking.distinct
    cdef int64_t rank
    if span(distinct) > min(max(<int64_t>SMALL_TABLE, TABLE_SPREAD * distinct.count), <int64_t>INT32_MAX):
        return SPT_OK
    if span(distinct) > SMALL_TABLE and 0 < job.memory_limit < TABLE_SHARE * span(distinct) * <int64_t>sizeof(int32_t):
        return SPT_OK
    ranking.table = <int32_t*>spti_allocate(job, span(distinct) + 1, sizeof(int32_t))
    if ranking.table == NULL:
        return failure(job)
    for rank in range(distinct.count):
        ranking.table[distinct.list[rank] - distinct.list[0]] = rank + 1
    return SPT_OK


cdef extern spt_status spti_ranking_new(Job* job, Ranking* ranking, const Pick* pick) noexcept nogil:
    memset(ranking, 0, sizeof(Ranking))
    if ascends(pick):
        ranking.distinct = pick[0]
    elif pick.list == NULL:
        ranking.distinct = range_pick(pick.extent, picked(pick, pick.count - 1), pick.count, -pick.step)
        ranking.is_reversed = True
    elif sort_list(job, ranking, pick):
        return failure(job)
    return tabulate(job, ranking) if ranking.distinct.list else SPT_OK


cdef inline int64_t search_list(const Pick* distinct, int64_t coordinate) noexcept nogil:
    cdef int64_t half, rank = 0, length = distinct.count
    while length > 1:
        half = length // 2
        rank += half if distinct.list[rank + half] <= coordinate else 0
        length -= half
    return rank if distinct.list[rank] == coordinate else <int64_t>NOT_PICKED


cdef extern void spti_rank_coordinates(const Ranking* ranking, int64_t* coordinates, int64_t count) noexcept nogil:
    cdef Pick distinct = ranking.distinct
    cdef const int32_t* table = ranking.table
    # Unsigned, so that a coordinate below the start is far above the end.
    cdef uint64_t offset, rank, limit = span(&distinct) if table else distinct.count, step = distinct.step
    cdef int64_t i
    if table:
        for i in range(count):
            offset = coordinates[i] - distinct.start
            coordinates[i] = table[min(offset, limit)] - 1
    elif distinct.list:
        for i in range(count):
            coordinates[i] = search_list(&distinct, coordinates[i])
    elif step == 1:
        for i in range(count):
            offset = coordinates[i] - distinct.start
            coordinates[i] = offset | -<uint64_t>(offset >= limit)
    else:
        for i in range(count):
            offset = coordinates[i] - distinct.start
            rank = offset // step
            coordinates[i] = rank | -<uint64_t>((rank >= limit) | (rank * step != offset))
