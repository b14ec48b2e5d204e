# A pick turned around: from a coordinate of the source to its places in the result.
#
# A coordinate's rank is its place among the picked coordinates once they are sorted and rid of repeats.

from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.array cimport Array, release_array
from sptstore.engine.base.job cimport Job
from sptstore.engine.select.selection cimport Pick


cdef enum:
    NOT_PICKED = -1
    SORTING_COST = 40  # bytes for each index: its three arrays, and the sort's record


# Its size follows the pick, not the extent. It borrows the pick's list.
cdef struct Ranking:
    Pick distinct     # the coordinate of each rank
    bint is_reversed  # a range that steps down
    # For a list that does not ascend: the places of rank r are places[firsts[r]:firsts[r + 1]], ascending.
    Array sorted, places
    int64_t* firsts
    # For a list whose coordinates lie close: rank + 1 of each from the lowest on, and a last 0 for all others.
    int32_t* table


# `ranking` need not be set up, and is to be released even after a failure.
cdef extern spt_status spti_ranking_new(Job* job, Ranking* ranking, const Pick* pick) noexcept nogil
# Replaces each coordinate by its rank, or by NOT_PICKED.
cdef extern void spti_rank_coordinates(const Ranking* ranking, int64_t* coordinates, int64_t count) noexcept nogil


cdef inline void release_ranking(Ranking* ranking) noexcept nogil:
    release_array(&ranking.sorted)
    release_array(&ranking.places)
    free(ranking.firsts)
    free(ranking.table)
    ranking.firsts = NULL
    ranking.table = NULL


cdef inline int64_t place_count(const Ranking* ranking, int64_t rank) noexcept nogil:
    return ranking.firsts[rank + 1] - ranking.firsts[rank] if ranking.firsts else 1


cdef inline int64_t place_of(const Ranking* ranking, int64_t rank, int64_t repeat) noexcept nogil:
    if ranking.firsts:
        return (<const int64_t*>ranking.places.data)[ranking.firsts[rank] + repeat]
    return ranking.distinct.count - 1 - rank if ranking.is_reversed else rank


# About the bytes that an unsorted list needs: three arrays, and a table.
cdef inline int64_t sorted_size(const Ranking* ranking) noexcept nogil:
    return 28 * ranking.places.length
