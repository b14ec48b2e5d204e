from libc.stdint cimport INT32_MAX, int64_t
from libc.string cimport memset

from sptstore.engine.base cimport SPT_INT32, SPT_OK
from sptstore.engine.base.array cimport Array, make_exclusive, release_array, set_index, spti_array_unfilled
from sptstore.engine.base.job cimport failure
from sptstore.engine.model.columns cimport spti_renumber_column
from sptstore.engine.model.layout cimport OPEN_WIDTH, Layout
from sptstore.engine.model.level cimport Level
from sptstore.engine.model.tensor cimport deliver, retained, spti_tensor_release
from sptstore.engine.pack.build cimport spti_into_layout
from sptstore.engine.pack.duplicates cimport SUM
from sptstore.engine.pack.matrix cimport can_swap_levels
from sptstore.engine.select.ranking cimport Ranking, place_of
from sptstore.engine.select.read_set cimport ReadSet, release_read_set, spti_read_set, spti_renumber
from sptstore.engine.select.select cimport spti_select
from sptstore.engine.select.selection cimport Pick, ascends, whole_pick
from sptstore.engine.sort.segments cimport spti_sort_segments
from sptstore.engine.transform.copies cimport spti_finish_widening


cdef Layout swapped_layout(const Layout* layout) noexcept nogil:
    cdef Layout swapped = layout[0]
    swapped.order[0], swapped.order[1] = layout.order[1], layout.order[0]
    swapped.pos_width = swapped.crd_width = OPEN_WIDTH
    return swapped


cdef extern bint spti_reorders_inner(const Tensor* tensor, const Selection* selection) noexcept nogil:
    cdef Layout swapped = swapped_layout(&tensor.layout)
    if not can_swap_levels(&tensor.layout, &swapped) or selection.picks[tensor.layout.order[0]].dropped:
        return False
    cdef const Pick* pick = &selection.picks[tensor.layout.order[1]]
    # Each picked coordinate takes a position on the way, and a range may have far more of them than there are entries.
    return not ascends(pick) and (pick.list != NULL or pick.count <= tensor.values.length)


# These two replace `part`, and release the old one at once to save memory.
cdef spt_status select_from(Job* job, Tensor** part, const Selection* selection) noexcept nogil:
    cdef Tensor* source = part[0]
    part[0] = NULL
    cdef spt_status status = spti_select(job, source, selection, part)
    spti_tensor_release(source)
    return status


cdef spt_status swap_levels(Job* job, Tensor** part) noexcept nogil:
    cdef Tensor* source = part[0]
    cdef Layout swapped = swapped_layout(&source.layout)
    part[0] = NULL
    return spti_into_layout(job, source, &swapped, SUM, part)


# Repeats multiply entries. They are picked while they are the outer level, where that is a copy of segments.
cdef spt_status reorder_by_swapping(
    Job* job, Tensor** part, const Selection* selection, ReadSet* read_set
) noexcept nogil:
    cdef int outer = part[0].layout.order[0], inner = part[0].layout.order[1]
    cdef Selection reordering = selection[0]
    reordering.picks[outer] = whole_pick(selection.picks[outer].count)
    return (
        spti_renumber(job, read_set, &reordering.picks[inner]) or swap_levels(job, part)
        or select_from(job, part, &reordering) or swap_levels(job, part))


# Without repeats, each coordinate takes its place in the pick, and each segment is sorted again.
cdef spt_status reorder_in_place(Job* job, Tensor* part, const Ranking* ranking) noexcept nogil:
    cdef Level* level = &part.levels[1]
    cdef int64_t rank
    cdef Array places
    memset(&places, 0, sizeof(places))
    if spti_array_unfilled(job, &places, SPT_INT32, level.size):
        return failure(job)
    for rank in range(level.size):
        set_index(&places, rank, place_of(ranking, rank, 0))
    cdef spt_status status = spti_renumber_column(job, &level.coordinates, &places)
    release_array(&places)
    return (
        status or make_exclusive(job, &part.values, part.dtype)
        or spti_sort_segments(job, level, &part.values, NULL, NULL))


cdef spt_status reorder(Job* job, Tensor** part, const Selection* selection, ReadSet* read_set) noexcept nogil:
    cdef int inner = part[0].layout.order[1]
    cdef const Pick* pick = &selection.picks[inner]
    cdef const Pick* distinct = &read_set.ranking.distinct
    cdef Selection narrowing = selection[0]
    if spti_read_set(job, read_set, pick, 1):
        return failure(job)
    narrowing.picks[inner] = whole_pick(pick.extent) if distinct.count == pick.extent else distinct[0]
    if select_from(job, part, &narrowing):
        return failure(job)
    if distinct.count == pick.count <= INT32_MAX:
        return reorder_in_place(job, part[0], &read_set.ranking)
    return reorder_by_swapping(job, part, selection, read_set)


cdef extern spt_status spti_select_reordering(
    Job* job, const Tensor* tensor, const Selection* selection, Tensor** out
) noexcept nogil:
    cdef Tensor* part = retained(tensor)
    cdef ReadSet read_set
    memset(&read_set, 0, sizeof(read_set))
    cdef spt_status status = reorder(job, &part, selection, &read_set)
    release_read_set(&read_set)
    if status == SPT_OK:
        part.layout = tensor.layout
    return deliver(status or spti_finish_widening(job, part), part, out)
