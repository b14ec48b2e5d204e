from libc.stdint cimport int64_t

from sptstore.engine.base cimport SPT_ERROR_LIMIT, SPT_OK, STRIP
from sptstore.engine.base.array cimport spti_load_indices
from sptstore.engine.base.job cimport failure, recover
from sptstore.engine.model.entries cimport (
    Entries, clear_entries, release_entries, spti_entries_append, spti_entries_new,
)
from sptstore.engine.model.layout cimport has_padding
from sptstore.engine.model.tensor cimport spti_tensor_release
from sptstore.engine.model.traverse cimport spti_list_entries
from sptstore.engine.pack.build cimport spti_build
from sptstore.engine.pack.duplicates cimport SUM
from sptstore.engine.stream.batches cimport spti_filter_batch
from sptstore.engine.stream.flow cimport UNKNOWN, spti_flow_pull, spti_flow_stage, spti_own_batch
from sptstore.engine.stream.pieces cimport spti_check_pieces, spti_pieces_of_tensor, spti_stream_pieces
from sptstore.engine.transform.symmetry cimport LOWER_SIDE


cdef int64_t choose_side(
    const void* side, const Entries* entries, int64_t start, int64_t count, int64_t* slots
) noexcept nogil:
    cdef int64_t larger[STRIP]
    cdef int64_t smaller[STRIP]
    cdef int64_t i, found = 0
    cdef int column = (<const int*>side)[0] != LOWER_SIDE
    spti_load_indices(&entries.columns[column], start, count, larger)
    spti_load_indices(&entries.columns[1 - column], start, count, smaller)
    for i in range(count):
        slots[found] = start + i
        found += larger[i] >= smaller[i]
    return found


cdef extern spt_status spti_side_of(Job* job, const Tensor* matrix, int side, Tensor** out) noexcept nogil:
    cdef Entries stored, own
    clear_entries(&own, 0)
    cdef spt_status status = (
        spti_list_entries(job, matrix, has_padding(&matrix.layout), &stored)
        or spti_entries_new(job, &own, 2, matrix.shape, matrix.dtype, stored.count)
        or spti_entries_append(job, &own, &stored)
    )
    release_entries(&stored)
    if status == SPT_OK:
        spti_filter_batch(&own, choose_side, &side)
        status = spti_build(job, &own, matrix.shape, &matrix.layout, SUM, out)
    release_entries(&own)
    return status


cdef struct OneSide:
    Flow flow
    int side


cdef spt_status next_of_side(Flow* flow, Entries* batch) noexcept nogil:
    if spti_flow_pull(flow, batch) or (batch.count and spti_own_batch(flow, batch)):
        return failure(flow.job)
    spti_filter_batch(batch, choose_side, &(<OneSide*>flow).side)
    return SPT_OK


cdef extern spt_status spti_flow_keep_side(Flow** flow, int side) noexcept nogil:
    cdef OneSide* stage = <OneSide*>spti_flow_stage(flow, sizeof(OneSide), next_of_side)
    if stage == NULL:
        return failure(flow[0].job)
    stage.side, stage.flow.count = side, UNKNOWN
    return SPT_OK


cdef extern spt_status spti_keep_side_of_pieces(Pieces* matrix, int side) noexcept nogil:
    cdef Tensor* kept = NULL
    cdef spt_status status
    if matrix.whole:
        status = spti_side_of(matrix.job, matrix.whole, side, &kept)
        if status == SPT_OK:
            spti_pieces_of_tensor(matrix.job, matrix.budget, kept, matrix)
        spti_tensor_release(kept)
        if not (matrix.budget and recover(matrix.job, status, SPT_ERROR_LIMIT)):
            return status
    # Loading rebuilds the whole matrix, so the layout must hold more than this side.
    status = spti_check_pieces(matrix) or spti_stream_pieces(matrix) or spti_flow_keep_side(&matrix.flow, side)
    matrix.entries = UNKNOWN
    return status
