# A selection drops the coordinates that get no number. A stage then numbers the rest, and sorts each segment again.
from libc.stdint cimport int64_t
from libc.string cimport memset

from sptstore.engine.base cimport SPT_INT32, SPT_INT64, SPT_NONORDERED, SPT_OK
from sptstore.engine.base.array cimport Array, make_exclusive, move_array, release_array, set_index, spti_array_new
from sptstore.engine.base.dtypes cimport index_dtype_for
from sptstore.engine.base.job cimport failure
from sptstore.engine.model.columns cimport spti_renumber_column
from sptstore.engine.model.entries cimport Entries
from sptstore.engine.model.layout cimport Layout
from sptstore.engine.model.level cimport Level
from sptstore.engine.pack.matrix cimport is_compressed_matrix
from sptstore.engine.select.selection cimport Selection, list_pick, whole_pick
from sptstore.engine.sort.segments cimport spti_sort_segments
from sptstore.engine.stream.flow cimport Piece, keep_packed, spti_flow_pull, spti_flow_pull_piece, spti_flow_stage
from sptstore.engine.stream.selecting cimport spti_flow_select


cdef struct Renumbering:
    Flow flow
    int column
    Array kept     # the old coordinates that stay, which the selection borrows
    Array numbers  # of those
    bint ascends


cdef spt_status renumber(const Renumbering* stage, Array* column) noexcept nogil:
    # After an inner join, the selection has mostly given each coordinate its number already.
    if stage.ascends and stage.numbers.length == stage.flow.shape[stage.column]:
        return SPT_OK
    return spti_renumber_column(stage.flow.job, column, &stage.numbers)


cdef spt_status next_renumbered(Flow* flow, Entries* batch) noexcept nogil:
    cdef Renumbering* stage = <Renumbering*>flow
    if spti_flow_pull(flow, batch):
        return failure(flow.job)
    return renumber(stage, &batch.columns[stage.column]) if batch.count else SPT_OK


cdef spt_status next_renumbered_piece(Flow* flow, int64_t most, Piece* piece) noexcept nogil:
    cdef Renumbering* stage = <Renumbering*>flow
    if spti_flow_pull_piece(flow, most, piece) or piece.tensor == NULL:
        return failure(flow.job)
    cdef Level* level = &piece.tensor.levels[1]
    piece.tensor.shape[stage.column] = level.size = flow.shape[stage.column]
    if renumber(stage, &level.coordinates):
        return failure(flow.job)
    if stage.ascends or piece.withdrawn & SPT_NONORDERED:
        return SPT_OK
    # A segment that is cut lies in several pieces, and no one of them can sort it.
    if piece.continues[0]:
        piece.withdrawn |= SPT_NONORDERED
    return (
        make_exclusive(flow.job, &piece.tensor.values, flow.dtype)
        or spti_sort_segments(flow.job, level, &piece.tensor.values, NULL, NULL))


cdef void release_renumbering(Flow* flow) noexcept nogil:
    release_array(&(<Renumbering*>flow).kept)
    release_array(&(<Renumbering*>flow).numbers)


cdef spt_status drop_unnumbered(Flow** flow, int column, const int64_t* numbers, Array* kept) noexcept nogil:
    cdef int64_t old, count = 0, extent = flow[0].shape[column]
    cdef Selection selection
    cdef int dimension
    if spti_array_new(flow[0].job, kept, SPT_INT64, extent):
        return failure(flow[0].job)
    for old in range(extent):
        set_index(kept, count, old)
        count += numbers[old] >= 0
    if count == extent:
        release_array(kept)
        return SPT_OK
    selection.ndim = flow[0].rank
    for dimension in range(selection.ndim):
        selection.picks[dimension] = whole_pick(flow[0].shape[dimension])
    selection.picks[column] = list_pick(extent, <int64_t*>kept.data, count)
    return spti_flow_select(flow, &selection, False)


cdef extern spt_status spti_flow_renumber(
    Flow** flow, int column, const int64_t* numbers, int64_t extent
) noexcept nogil:
    cdef int64_t old, count = 0, last = -1, old_extent = flow[0].shape[column]
    cdef Array kept
    memset(&kept, 0, sizeof(kept))
    if drop_unnumbered(flow, column, numbers, &kept) or not spti_flow_stage(flow, sizeof(Renumbering), next_renumbered):
        release_array(&kept)
        return failure(flow[0].job)
    cdef Renumbering* stage = <Renumbering*>flow[0]
    stage.column, stage.ascends, stage.flow.release = column, True, release_renumbering
    move_array(&stage.kept, &kept)
    if spti_array_new(stage.flow.job, &stage.numbers, index_dtype_for(extent - 1), stage.flow.shape[column]):
        return failure(stage.flow.job)
    for old in range(old_extent):
        if numbers[old] >= 0:
            set_index(&stage.numbers, count, numbers[old])
            stage.ascends &= numbers[old] > last
            count, last = count + 1, numbers[old]
    stage.flow.shape[column] = extent
    stage.flow.is_sorted &= stage.ascends
    stage.flow.is_presumed |= not stage.ascends
    cdef const Layout* layout = &stage.flow.layout
    if is_compressed_matrix(layout) and layout.order[1] == column and stage.numbers.dtype == SPT_INT32:
        keep_packed(&stage.flow, next_renumbered_piece)
    return SPT_OK
