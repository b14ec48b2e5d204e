from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_NONORDERED, SPT_NONUNIQUE, SPT_OK
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.model.entries cimport Entries, clear_entries, release_entries
from sptstore.engine.model.layout cimport spti_same_levels
from sptstore.engine.model.layout_names cimport COO_UNORDERED, spti_family_layout
from sptstore.engine.pack.build cimport spti_build
from sptstore.engine.pack.duplicates cimport SUM
from sptstore.engine.stream.flow cimport (
    Piece, release_piece, replace_flow, spti_flow_new, spti_flow_next, spti_flow_next_piece,
)
from sptstore.engine.stream.stages cimport spti_flow_cast, spti_flow_move


cdef struct Chain:
    Flow flow
    Parts parts
    int64_t opened
    int64_t start   # of the open part along the axis
    int64_t extent
    Flow* part


cdef bint fits_the_whole(const Chain* chain) noexcept nogil:
    cdef int dimension, axis = chain.parts.axis
    if chain.part.rank != chain.flow.rank:
        return False
    for dimension in range(chain.flow.rank):
        if dimension != axis and chain.part.shape[dimension] != chain.flow.shape[dimension]:
            return False
    return chain.part.shape[axis] <= chain.flow.shape[axis] - chain.start


# Opens the next part, or ends the chain.
cdef spt_status open_next(Chain* chain) noexcept nogil:
    if chain.part:
        chain.start += chain.extent
    replace_flow(&chain.part, NULL)
    chain.flow.has_ended = chain.opened == chain.parts.count
    if chain.flow.has_ended:
        return SPT_OK
    if chain.parts.open(chain.parts.context, chain.opened, &chain.part):
        return failure(chain.flow.job)
    if not fits_the_whole(chain):
        return spti_fail(chain.flow.job, SPT_ERROR_FORMAT, "a file changed while it was read")
    chain.opened += 1
    chain.extent = chain.part.shape[chain.parts.axis]
    return spti_flow_cast(&chain.part, chain.flow.dtype)


cdef spt_status next_chained(Flow* flow, Entries* batch) noexcept nogil:
    cdef Chain* chain = <Chain*>flow
    cdef int axis = chain.parts.axis
    if chain.part and not chain.part.has_ended:
        return spti_flow_next(chain.part, batch)
    if open_next(chain):
        return failure(flow.job)
    return spti_flow_move(&chain.part, axis, chain.start, flow.shape[axis]) if chain.part else SPT_OK


# The piece has the whole's order of levels, since its `start` counts in the outermost.
cdef spt_status piece_of_entries(Chain* chain, Piece* piece) noexcept nogil:
    cdef Flow* part = chain.part
    cdef Entries batch
    cdef Layout layout
    spti_family_layout(&layout, COO_UNORDERED, part.rank)
    layout.order = chain.flow.layout.order
    release_piece(piece)
    clear_entries(&batch, 0)
    cdef spt_status status = spti_flow_next(part, &batch)
    if status == SPT_OK and batch.count:
        piece.withdrawn = SPT_NONORDERED | SPT_NONUNIQUE
        status = spti_build(part.job, &batch, part.shape, &layout, SUM, &piece.tensor)
    release_entries(&batch)
    return status


cdef spt_status next_chained_piece(Flow* flow, int64_t most, Piece* piece) noexcept nogil:
    cdef Chain* chain = <Chain*>flow
    if chain.part == NULL or chain.part.has_ended:
        release_piece(piece)
        return open_next(chain)
    if chain.part.next_piece and spti_same_levels(&chain.part.layout, &flow.layout):
        if spti_flow_next_piece(chain.part, most, piece):
            return failure(flow.job)
    elif piece_of_entries(chain, piece):
        return failure(flow.job)
    piece.start += chain.start
    return SPT_OK


cdef void restart_chain(Flow* flow) noexcept nogil:
    cdef Chain* chain = <Chain*>flow
    replace_flow(&chain.part, NULL)
    chain.opened = chain.start = 0


cdef extern Flow* spti_flow_chain(
    const Budget* budget, Parts parts, int rank, const int64_t* shape, spt_dtype dtype
) noexcept nogil:
    cdef Flow* flow = spti_flow_new(budget, sizeof(Chain), next_chained, rank, shape, dtype)
    if flow:
        (<Chain*>flow).parts = parts
        flow.restart = flow.release = restart_chain
        flow.is_repeatable = True
        if parts.layout:
            flow.layout, flow.is_presumed = parts.layout[0], True
            flow.next_piece = next_chained_piece
    return flow
