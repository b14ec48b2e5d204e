from libc.stdint cimport int64_t
from libc.string cimport memset

from sptstore.engine.base cimport SPT_OK, is_ordered
from sptstore.engine.base.array cimport Array, part_of, spti_array_copy, spti_copy_elements, tail
from sptstore.engine.base.job cimport Job, failure
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, spti_for_ranges
from sptstore.engine.base.thread_pool cimport ThreadPool, spti_thread_pool_close, spti_thread_pool_open
from sptstore.engine.model.entries cimport release_entries, spti_entries_new, values_of
from sptstore.engine.model.layout cimport rules_out_duplicates
from sptstore.engine.model.level cimport Slots
from sptstore.engine.model.tensor cimport retained, spti_tensor_release, without_gaps
from sptstore.engine.model.traverse cimport spti_fill_coordinates, spti_list_entries, spti_list_shifted
from sptstore.engine.stream.batches cimport cut_batch
from sptstore.engine.stream.flow cimport batch_size, release_piece, spti_flow_new, spti_flow_next, spti_flow_next_piece


cdef enum:
    SHORTEST_PIECE = 1 << 12  # entries that cost a file about as much to give as one does


cdef struct Listing:
    Flow flow
    Tensor* tensor
    int64_t start    # of the next batch


cdef spt_status next_listed(Flow* flow, Entries* batch) noexcept nogil:
    cdef Listing* listing = <Listing*>flow
    cdef int64_t count = min(batch_size(flow), flow.count - listing.start)
    cdef Slots slots = Slots(listing.start, listing.start + count)
    cdef Array values = part_of(&listing.tensor.values, listing.start, count)
    flow.has_ended = listing.start + count == flow.count
    if count == flow.count:
        return spti_list_entries(flow.job, listing.tensor, False, batch)
    if (
        spti_entries_new(flow.job, batch, flow.rank, flow.shape, flow.dtype, count)
        or spti_fill_coordinates(flow.job, listing.tensor, slots, 0, batch.columns)
        or spti_array_copy(flow.job, values_of(batch), &values)
    ):
        return failure(flow.job)
    batch.count = count
    listing.start += count
    return SPT_OK


cdef void restart_listing(Flow* flow) noexcept nogil:
    (<Listing*>flow).start = 0


cdef void release_listing(Flow* flow) noexcept nogil:
    spti_tensor_release((<Listing*>flow).tensor)


cdef extern Flow* spti_flow_of_tensor(const Budget* budget, const Tensor* tensor) noexcept nogil:
    cdef Flow* flow = spti_flow_new(
        budget, sizeof(Listing), next_listed, tensor.layout.ndim, tensor.shape, tensor.dtype)
    if flow == NULL:
        return NULL
    (<Listing*>flow).tensor = retained(without_gaps(tensor))
    flow.restart, flow.release = restart_listing, release_listing
    flow.count = flow.most = without_gaps(tensor).values.length
    flow.is_repeatable = flow.is_gathered = True
    spti_note_stored_order(flow, &tensor.layout)
    return flow


cdef inline spt_status list_piece(const Flow* flow, const Piece* piece, Entries* batch) noexcept nogil:
    return spti_list_shifted(flow.job, piece.tensor, flow.shape, piece.start, batch)


cdef extern spt_status spti_list_next_piece(Flow* flow, Entries* batch) noexcept nogil:
    cdef Piece piece
    cdef ThreadPool thread_pool
    memset(&piece, 0, sizeof(piece))
    spti_thread_pool_open(flow.job, &thread_pool)
    cdef spt_status status = flow.next_piece(flow, batch_size(flow), &piece)
    if status == SPT_OK and piece.tensor and piece.tensor.values.length:
        status = list_piece(flow, &piece, batch)
    spti_thread_pool_close(flow.job, &thread_pool)
    release_piece(&piece)
    return status


cdef int64_t copy_range(void* context, Range part) noexcept nogil:
    cdef Array target = tail(<Array*>context, part.begin), source = tail(<Array*>context + 1, part.begin)
    spti_copy_elements(&target, &source, part.end - part.begin)
    return NO_FAULT


# The threads are awake already, so that even a short copy is worth sharing.
cdef spt_status fill_from_piece(Job* job, const Piece* piece, const Entries* room) noexcept nogil:
    cdef Array arrays[2]
    arrays[0], arrays[1] = values_of(room)[0], piece.tensor.values
    return spti_for_ranges(job, arrays[1].length, GRAIN, copy_range, arrays, NULL) or spti_fill_coordinates(
        job, piece.tensor, Slots(0, arrays[1].length), piece.start, room.columns)


# Adds to `room`, which is what is still empty of the target, and moves its start on.
cdef spt_status fill_some(Flow* flow, Leftovers* rest, Entries* room) noexcept nogil:
    cdef int64_t count = min(rest.batch.count, room.count)
    cdef Array source
    cdef int column
    if count:
        for column in range(room.rank + 1):
            source = part_of(&rest.batch.columns[column], 0, count)
            if spti_array_copy(flow.job, &room.columns[column], &source):
                return failure(flow.job)
        cut_batch(&rest.batch, count, rest.batch.count - count)
    elif flow.next_piece == NULL:
        return spti_flow_next(flow, &rest.batch)
    else:
        release_entries(&rest.batch)
        if spti_flow_next_piece(flow, min(max(room.count, <int64_t>SHORTEST_PIECE), batch_size(flow)), &rest.piece):
            return failure(flow.job)
        count = rest.piece.tensor.values.length if rest.piece.tensor else 0
        if count > room.count:
            return list_piece(flow, &rest.piece, &rest.batch)
        if count and fill_from_piece(flow.job, &rest.piece, room):
            return failure(flow.job)
    cut_batch(room, count, room.count - count)
    return SPT_OK


cdef extern spt_status spti_fill_batch(Flow* flow, Leftovers* rest, Entries* target) noexcept nogil:
    cdef spt_status status = SPT_OK
    cdef Entries room = target[0]
    cdef ThreadPool thread_pool
    if flow.next_piece:
        spti_thread_pool_open(flow.job, &thread_pool)
    while status == SPT_OK and room.count and (rest.batch.count or not flow.has_ended):
        status = fill_some(flow, rest, &room)
    spti_thread_pool_close(flow.job, &thread_pool)
    target.count -= room.count
    return status


cdef extern void spti_note_stored_order(Flow* flow, const Layout* layout) noexcept nogil:
    cdef int level
    flow.is_unique = rules_out_duplicates(layout)
    # Under a parent that repeats, the order starts again.
    flow.is_sorted = flow.is_unique and layout.levels == layout.ndim
    for level in range(layout.levels):
        flow.is_sorted &= is_ordered(layout.types[level])
        flow.order[level] = layout.order[level]
