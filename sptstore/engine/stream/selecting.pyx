from libc.stdint cimport int64_t
from libc.string cimport memcpy

from sptstore.engine.base cimport SPT_INT64, SPT_MAX_RANK, SPT_OK, is_dense, is_ordered, saturated_product
from sptstore.engine.base.array cimport Array, index_at, release_array, set_index, spti_array_new
from sptstore.engine.base.job cimport failure
from sptstore.engine.model.entries cimport Entries, clear_entries, release_entries, spti_entries_new, spti_entries_trim
from sptstore.engine.model.layout cimport Layout
from sptstore.engine.model.level cimport Level
from sptstore.engine.model.level_type cimport has_positions
from sptstore.engine.model.tensor cimport Tensor, retained, spti_tensor_release
from sptstore.engine.select.lookup cimport Lookup, spti_lookup_new, spti_lookup_release, spti_select_entries
from sptstore.engine.select.ranking cimport sorted_size
from sptstore.engine.select.read_set cimport ReadSet, release_read_set, spti_read_set, spti_renumber
from sptstore.engine.select.segments cimport spti_is_filterable, spti_take_segments
from sptstore.engine.select.selection cimport (
    Pick, ascends, is_contiguous, is_whole, list_pick, picked, range_pick, spti_selected_shape, takes_everything,
    whole_pick,
)
from sptstore.engine.stream.batches cimport split_batch
from sptstore.engine.stream.budget cimport spti_budget_left
from sptstore.engine.stream.flow cimport (
    PIECE_ENTRIES, UNKNOWN, Piece, batch_size, release_piece, spti_flow_next, spti_flow_pull_piece, spti_flow_stage,
)
from sptstore.engine.stream.listing cimport spti_list_next_piece


cdef struct Selecting:
    Flow flow
    Lookup lookup
    bint skips_zeros
    Entries rest  # of the source's latest batch
    int64_t reserved


# What a stage holds lies beside every batch, so the batches get smaller until the stage gives that memory back.
cdef void reserve_for_stage(Flow* flow, int64_t* reserved, int64_t size) noexcept nogil:
    if size:
        reserved[0] += size
        flow.job.reserved += size


cdef spt_status next_selected(Flow* flow, Entries* batch) noexcept nogil:
    cdef Selecting* stage = <Selecting*>flow
    cdef Entries part
    if stage.rest.count == 0 and spti_flow_next(flow.source, &stage.rest):
        return failure(flow.job)
    flow.has_ended = stage.rest.count == 0
    if flow.has_ended:
        return SPT_OK
    # Repeats could make a whole batch many times as long.
    clear_entries(&part, 0)
    split_batch(&part, &stage.rest, max(1, batch_size(flow) // stage.lookup.most_copies))
    cdef spt_status status = (
        spti_entries_new(flow.job, batch, flow.rank, flow.shape, flow.dtype, 0)
        or spti_select_entries(flow.job, &stage.lookup, &part, stage.skips_zeros, batch)
        or spti_entries_trim(flow.job, batch)
    )
    release_entries(&part)
    return status


cdef void restart_selecting(Flow* flow) noexcept nogil:
    release_entries(&(<Selecting*>flow).rest)


cdef void release_selecting(Flow* flow) noexcept nogil:
    cdef Selecting* stage = <Selecting*>flow
    restart_selecting(flow)
    spti_lookup_release(&stage.lookup)
    reserve_for_stage(flow, &stage.reserved, -stage.reserved)


cdef spt_status select_entries(Flow** flow, const Selection* selection, bint skips_zeros) noexcept nogil:
    cdef Selecting* stage = <Selecting*>spti_flow_stage(flow, sizeof(Selecting), next_selected)
    cdef int dimension
    if stage == NULL:
        return failure(flow[0].job)
    stage.flow.restart, stage.flow.release, stage.skips_zeros = restart_selecting, release_selecting, skips_zeros
    if spti_lookup_new(stage.flow.job, &stage.lookup, selection):
        return failure(stage.flow.job)
    stage.flow.rank, stage.flow.count = spti_selected_shape(selection, stage.flow.shape), UNKNOWN
    for dimension in range(selection.ndim):
        stage.flow.is_sorted &= ascends(&selection.picks[dimension]) and not selection.picks[dimension].dropped
        reserve_for_stage(&stage.flow, &stage.reserved, sorted_size(&stage.lookup.rankings[dimension]))
    # The source's batch lives on beside what is selected from it.
    reserve_for_stage(&stage.flow, &stage.reserved, spti_budget_left(stage.flow.budget) // 2)
    if stage.flow.most != UNKNOWN:
        stage.flow.most = saturated_product(stage.flow.most, stage.lookup.most_copies)
    return SPT_OK


# Takes from each piece the coordinates that a selection needs, in ascending order and once each.
cdef struct Narrowing:
    Flow flow
    Selection needed
    ReadSet read_sets[SPT_MAX_RANK]
    Piece given
    Array list  # the picked coordinates of the outermost level, counted from the start of `given`
    int64_t reserved


cdef int64_t picked_below(const Pick* pick, int64_t coordinate) noexcept nogil:
    cdef int64_t middle, low = 0, high = pick.count
    while low < high:
        middle = low + (high - low) // 2
        if picked(pick, middle) < coordinate:
            low = middle + 1
        else:
            high = middle
    return low


# Makes the pick of the outermost dimension one for the given piece, whose first picked coordinate is at `place`.
cdef spt_status pick_in_piece(Narrowing* stage, Pick* pick, int64_t extent, int64_t place) noexcept nogil:
    cdef int64_t i, start = stage.given.start, count = picked_below(pick, start + extent) - place
    if pick.list == NULL or count == 0:
        pick[0] = range_pick(extent, picked(pick, place) - start if count else 0, count, pick.step)
        return SPT_OK
    if spti_array_new(stage.flow.job, &stage.list, SPT_INT64, count):
        return failure(stage.flow.job)
    for i in range(count):
        set_index(&stage.list, i, pick.list[place + i] - start)
    pick[0] = list_pick(extent, <int64_t*>stage.list.data, count)
    return SPT_OK


cdef bint keeps_first_slot(const Piece* given, const Pick* pick) noexcept nogil:
    cdef const Level* level = given.tensor.levels
    cdef int64_t first = index_at(&level.coordinates, 0) if level.coordinates.length else 0
    return picked_below(pick, first + 1) > picked_below(pick, first)


cdef spt_status next_narrowed_piece(Flow* flow, int64_t most, Piece* piece) noexcept nogil:
    cdef Narrowing* stage = <Narrowing*>flow
    cdef int outermost = flow.layout.order[0]
    cdef Selection rest = stage.needed
    cdef Tensor* part = NULL
    release_piece(piece)
    if spti_flow_pull_piece(flow, min(most, <int64_t>PIECE_ENTRIES), &stage.given):
        return failure(flow.job)
    if stage.given.tensor == NULL:
        return SPT_OK
    cdef int64_t place = picked_below(&rest.picks[outermost], stage.given.start)
    if pick_in_piece(stage, &rest.picks[outermost], stage.given.tensor.shape[outermost], place):
        return failure(flow.job)
    if rest.picks[outermost].count == 0:
        return SPT_OK
    if keeps_first_slot(&stage.given, &rest.picks[outermost]):
        memcpy(piece.continues, stage.given.continues, sizeof(piece.continues))
    piece.tensor, piece.start, piece.withdrawn = retained(stage.given.tensor), place, stage.given.withdrawn
    # A search of one level leaves the others for a filter.
    while not takes_everything(&rest):
        if spti_take_segments(flow.job, piece.tensor, &rest, &part):
            return failure(flow.job)
        spti_tensor_release(piece.tensor)
        piece.tensor = part
    return SPT_OK


cdef void restart_narrowing(Flow* flow) noexcept nogil:
    release_piece(&(<Narrowing*>flow).given)
    release_array(&(<Narrowing*>flow).list)


cdef void release_narrowing(Flow* flow) noexcept nogil:
    cdef Narrowing* stage = <Narrowing*>flow
    cdef int dimension
    restart_narrowing(flow)
    for dimension in range(flow.rank):
        release_read_set(&stage.read_sets[dimension])
    reserve_for_stage(flow, &stage.reserved, -stage.reserved)


# Whether copying segments is sure to apply the ascending form of a dimension's pick to any piece.
cdef bint can_narrow(const Flow* flow, const Selection* selection, int dimension) noexcept nogil:
    cdef const Layout* layout = &flow.layout
    cdef const Pick* pick = &selection.picks[dimension]
    cdef bint is_rows = dimension == layout.order[0]
    if is_whole(pick) or layout.levels != layout.ndim:
        return False
    # Sorting a list once more is not worth its memory if the list is long, or leaves out little.
    if pick.count > min(batch_size(flow), pick.extent // 2) and not ascends(pick):
        return False
    if (is_rows and is_dense(layout.types[0])) or spti_is_filterable(layout, is_dense(layout.types[0])):
        return True
    return (
        is_rows and has_positions(layout.types[0]) and is_ordered(layout.types[0]) and not flow.is_presumed
        and is_contiguous(pick))


# Leaves in `rest` what is still to be selected.
cdef spt_status narrow_pieces(Flow** flow, Selection* rest) noexcept nogil:
    cdef Narrowing* stage = <Narrowing*>spti_flow_stage(flow, sizeof(Narrowing), spti_list_next_piece)
    cdef Pick* pick
    cdef int dimension
    if stage == NULL:
        return failure(flow[0].job)
    stage.flow.restart, stage.flow.release = restart_narrowing, release_narrowing
    stage.flow.next_piece, stage.flow.count, stage.needed.ndim = next_narrowed_piece, UNKNOWN, rest.ndim
    for dimension in range(rest.ndim):
        pick = &rest.picks[dimension]
        stage.needed.picks[dimension] = whole_pick(pick.extent)
        if can_narrow(flow[0], rest, dimension):
            if spti_read_set(flow[0].job, &stage.read_sets[dimension], pick, 1) or spti_renumber(
                flow[0].job, &stage.read_sets[dimension], pick
            ):
                return failure(flow[0].job)
            stage.needed.picks[dimension] = stage.read_sets[dimension].ranking.distinct
            stage.needed.picks[dimension].dropped = False
            stage.flow.shape[dimension] = pick.extent
    # Each list has a renumbered copy too.
    for dimension in range(rest.ndim):
        reserve_for_stage(&stage.flow, &stage.reserved, sorted_size(&stage.read_sets[dimension].ranking) * 4 // 3)
    return SPT_OK


cdef extern spt_status spti_flow_select(Flow** flow, const Selection* selection, bint skips_zeros) noexcept nogil:
    cdef Selection rest = selection[0]
    cdef bint narrows = False
    cdef int dimension
    for dimension in range(selection.ndim):
        narrows |= flow[0].next_piece != NULL and can_narrow(flow[0], selection, dimension)
    if narrows and narrow_pieces(flow, &rest):
        return failure(flow[0].job)
    return select_entries(flow, &rest, skips_zeros) if skips_zeros or not takes_everything(&rest) else SPT_OK
