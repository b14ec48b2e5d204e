from libc.stdint cimport INT32_MAX
from libc.string cimport memset

from sptstore.engine.base cimport SPT_ERROR_LIMIT, SPT_FLOAT8_E8M0FNU, SPT_MAX_RANK, SPT_OK, saturated_product
from sptstore.engine.base.job cimport STREAMING, WRITING, Job, failure, recover
from sptstore.engine.model.entries cimport Entries, clear_entries, release_entries
from sptstore.engine.model.layout cimport (
    has_only_children, has_padding, is_all_dense, keeps_input_order, level_weight, merges_duplicates,
    rules_out_duplicates, spti_same_levels,
)
from sptstore.engine.model.layout_names cimport COO, spti_family_layout
from sptstore.engine.model.level_type cimport has_coordinates, has_positions
from sptstore.engine.model.tensor cimport (
    retained, spti_check_shape, spti_tensor_release, spti_transpose_layout, without_gaps,
)
from sptstore.engine.pack.build cimport keeps_arrays, keeps_padding, spti_build, spti_to_layout
from sptstore.engine.pack.duplicates cimport REFUSE, SUM
from sptstore.engine.pack.validate cimport withdraw_claims
from sptstore.engine.pack.widths cimport spti_plan_widths
from sptstore.engine.stream.budget cimport spti_batch_size
from sptstore.engine.stream.flow cimport (
    UNKNOWN, Piece, replace_flow, spti_flow_close, spti_flow_count, spti_flow_each, spti_flow_each_piece,
    spti_flow_rewind,
)
from sptstore.engine.stream.folding cimport spti_flow_fold
from sptstore.engine.stream.gather cimport spti_flow_collect
from sptstore.engine.stream.listing cimport spti_flow_of_tensor, spti_note_stored_order
from sptstore.engine.stream.packer cimport spti_index_types, spti_pack_flow, spti_pack_whole, spti_packs_in_pieces
from sptstore.engine.stream.slabs cimport spti_count_piece, spti_scan_in_slabs
from sptstore.engine.stream.spill cimport spti_flow_keep, spti_flow_settle, spti_flow_sort
from sptstore.engine.stream.stages cimport (
    spti_flow_borrow, spti_flow_drop_zeros, spti_flow_reorder, spti_flow_report_writing, spti_flow_to_dimensions,
    spti_flow_to_levels,
)
from sptstore.engine.transform.counts cimport spti_count_entries
from sptstore.engine.transform.symmetry cimport GENERAL


cdef extern void spti_pieces_release(Pieces* pieces) noexcept nogil:
    replace_flow(&pieces.flow, NULL)
    spti_tensor_release(pieces.whole)
    pieces.whole = NULL
    pieces.load = NULL
    pieces.claims = PROVEN


cdef extern void spti_pieces_of_tensor(
    Job* job, const Budget* budget, const Tensor* tensor, Pieces* pieces
) noexcept nogil:
    spti_pieces_release(pieces)
    pieces.job, pieces.budget, pieces.whole = job, budget, retained(tensor)
    pieces.layout, pieces.policy, pieces.symmetry = tensor.layout, SUM, GENERAL
    pieces.is_arranged, pieces.entries = True, without_gaps(tensor).values.length


cdef extern spt_status spti_stream_pieces(Pieces* tensor) noexcept nogil:
    if tensor.whole == NULL:
        if spti_prove_claims(tensor):
            return failure(tensor.job)
        tensor.is_listed = True
        tensor.load = NULL
        return SPT_OK
    cdef Flow* flow = spti_flow_of_tensor(tensor.budget, tensor.whole)
    if flow == NULL:
        return failure(tensor.job)
    spti_pieces_release(tensor)
    tensor.flow = flow
    return SPT_OK


cdef extern spt_status spti_load_pieces(Pieces* tensor) noexcept nogil:
    cdef bint keeps_layout = tensor.claims != PRESUMED
    cdef Layout layout = tensor.layout
    cdef Tensor* loaded = NULL
    if tensor.load == NULL:
        return SPT_OK
    cdef spt_status status = tensor.load(tensor, &loaded)
    tensor.load = NULL
    if status:
        return SPT_OK if recover(tensor.job, status, SPT_ERROR_LIMIT) else status
    spti_pieces_of_tensor(tensor.job, tensor.budget, loaded, tensor)
    spti_tensor_release(loaded)
    tensor.job.step, tensor.job.done, tensor.job.total = WRITING, 0, 0
    return change_whole(tensor, &layout) if keeps_layout else SPT_OK


# Whether the flow's pieces are the tensor's own.
cdef inline bint is_packed(const Pieces* tensor) noexcept nogil:
    return (
        tensor.flow and tensor.flow.next_piece and tensor.is_arranged and not tensor.is_listed
        and spti_same_levels(&tensor.flow.layout, &tensor.layout))


cdef void withdraw(Pieces* tensor, spt_level_type withdrawn) noexcept nogil:
    if tensor.claims == REQUIRED:
        tensor.is_listed, tensor.is_arranged, tensor.claims, tensor.entries = True, False, PROVEN, UNKNOWN
    else:
        tensor.withdrawn |= withdrawn
        withdraw_claims(&tensor.layout, withdrawn)
        withdraw_claims(&tensor.flow.layout, withdrawn)


# Follows a pass that has seen every piece.
cdef void note_proof(Pieces* tensor) noexcept nogil:
    if tensor.claims != PROVEN:
        spti_note_stored_order(tensor.flow, &tensor.layout)
    tensor.claims, tensor.flow.is_presumed = PROVEN, False


cdef struct Scan:
    Pieces* tensor
    Counts* counts  # may be NULL
    int64_t entries
    bint is_void    # the pass relied on a false claim


cdef spt_status scan_piece(void* context, const Piece* piece) noexcept nogil:
    cdef Scan* scan = <Scan*>context
    cdef Pieces* tensor = scan.tensor
    if piece.withdrawn & ~tensor.withdrawn:
        scan.is_void = tensor.flow.has_ended = tensor.claims == REQUIRED or scan.counts != NULL
        withdraw(tensor, piece.withdrawn)
    scan.entries += piece.tensor.values.length
    return SPT_OK if scan.counts == NULL or scan.is_void else spti_count_piece(tensor.job, scan.counts, piece)


cdef spt_status scan_packed(Pieces* tensor, Counts* counts, Scan* scan) noexcept nogil:
    scan[0] = Scan(tensor=tensor, counts=counts, entries=0, is_void=False)
    if spti_flow_each_piece(tensor.flow, scan_piece, scan):
        return failure(tensor.job)
    if not scan.is_void:
        note_proof(tensor)
    return SPT_OK


cdef extern spt_status spti_prove_claims(Pieces* tensor) noexcept nogil:
    cdef Scan scan
    return SPT_OK if tensor.claims == PROVEN else scan_packed(tensor, NULL, &scan)


cdef extern spt_status spti_scan_pieces(Pieces* tensor, int64_t* count) noexcept nogil:
    cdef bint is_done = False
    cdef Scan scan
    count[0] = tensor.flow.count
    if spti_scan_in_slabs(tensor.flow, NULL, &is_done) or is_done:
        return failure(tensor.job)
    if tensor.claims != PRESUMED:
        return spti_flow_count(tensor.flow, count)
    cdef spt_status status = scan_packed(tensor, NULL, &scan)
    count[0] = scan.entries
    return status


cdef spt_status add_batch_count(void* context, Entries* batch) noexcept nogil:
    return spti_count_entries((<Scan*>context).tensor.job, (<Scan*>context).counts, batch)


cdef extern spt_status spti_count_pieces(Pieces* tensor, Counts* counts) noexcept nogil:
    cdef Scan scan = Scan(tensor=tensor, counts=counts, entries=0, is_void=False)
    cdef bint is_done = False
    cdef Layout coo
    if spti_scan_in_slabs(tensor.flow, counts, &is_done) or is_done:
        return failure(tensor.job)
    while is_packed(tensor) and rules_out_duplicates(&tensor.layout):
        if scan_packed(tensor, counts, &scan):
            return failure(tensor.job)
        if not scan.is_void:
            return SPT_OK
        memset(counts.totals.data, 0, counts.totals.length * counts.totals.size)
    spti_family_layout(&coo, COO, tensor.layout.ndim)
    if not tensor.flow.is_unique and (spti_change_layout(tensor, &coo) or spti_arrange(tensor)):
        return failure(tensor.job)
    return spti_flow_each(tensor.flow, add_batch_count, &scan)


# The widths are chosen from it, so a loose bound is worth a pass where it would ask for 64 bits.
cdef spt_status find_most(Flow** flow) noexcept nogil:
    cdef int64_t count = 0
    if flow[0].most == UNKNOWN and spti_flow_keep(flow):
        return failure(flow[0].job)
    if 0 <= flow[0].most <= INT32_MAX or flow[0].most == flow[0].count != UNKNOWN or not flow[0].is_repeatable:
        return SPT_OK
    if spti_flow_count(flow[0], &count):
        return failure(flow[0].job)
    flow[0].most = flow[0].count = count
    return spti_flow_rewind(flow[0])


# What spti_build does before it packs: from dimensions to levels, sorted and merged as the layout needs. The flow is
# then settled and knows its `most`, and `shape` has the tensor's.
cdef spt_status arrange_in_levels(Flow** flow, const Layout* layout, Duplicates policy, int64_t* shape) noexcept nogil:
    cdef Job* job = flow[0].job
    cdef int level
    # Which block an entry is in depends on the index base, though the order of the dimensions does not.
    if layout.levels != layout.ndim and spti_flow_settle(flow):
        return failure(job)
    if spti_flow_to_levels(flow, layout):
        return failure(job)
    if not keeps_input_order(layout) and spti_flow_sort(flow):
        return failure(job)
    if spti_flow_settle(flow) or find_most(flow):
        return failure(job)
    for level in range(layout.levels - 1, -1, -1):
        shape[layout.order[level]] = flow[0].shape[level] * level_weight(layout, level)
    if spti_check_shape(job, shape, layout):
        return failure(job)
    return spti_flow_fold(flow, policy, layout) if merges_duplicates(layout) else SPT_OK


cdef extern spt_status spti_arrange(Pieces* tensor) noexcept nogil:
    cdef int64_t shape[SPT_MAX_RANK]
    # Entries that are only presumed to have their layout are stored as they come in any case.
    if tensor.claims == REQUIRED and not tensor.flow.is_sorted and spti_prove_claims(tensor):
        return failure(tensor.job)
    if tensor.is_arranged:
        return spti_flow_settle(&tensor.flow) if tensor.flow else SPT_OK
    tensor.is_arranged = True
    return arrange_in_levels(&tensor.flow, &tensor.layout, tensor.policy, shape) or spti_flow_to_dimensions(
        &tensor.flow, &tensor.layout)


# Leaves the tensor as it is, with a flow in its place, if there is no room for the copy.
cdef spt_status change_whole(Pieces* tensor, const Layout* layout) noexcept nogil:
    cdef const Tensor* whole = tensor.whole
    cdef Tensor* changed = NULL
    cdef bint can_stream = tensor.budget and spti_packs_in_pieces(&whole.layout) and spti_packs_in_pieces(layout)
    if can_stream and tensor.entries > spti_batch_size(tensor.budget, layout.ndim, whole.dtype):
        return spti_stream_pieces(tensor)
    cdef spt_status status = spti_to_layout(tensor.job, whole, layout, SUM, &changed)
    if status:
        return spti_stream_pieces(tensor) if can_stream and recover(tensor.job, status, SPT_ERROR_LIMIT) else status
    spti_pieces_of_tensor(tensor.job, tensor.budget, changed, tensor)
    spti_tensor_release(changed)
    return SPT_OK


cdef extern spt_status spti_change_layout(Pieces* tensor, const Layout* layout) noexcept nogil:
    if not keeps_arrays(&tensor.layout, layout) and spti_load_pieces(tensor):
        return failure(tensor.job)
    if tensor.whole and change_whole(tensor, layout):
        return failure(tensor.job)
    if tensor.whole:
        return SPT_OK
    cdef bint drops_zeros = has_padding(&tensor.layout) and not keeps_padding(&tensor.layout, layout)
    if keeps_arrays(&tensor.layout, layout):
        tensor.layout, tensor.entries = layout[0], UNKNOWN
        if tensor.claims == PRESUMED:
            tensor.claims = REQUIRED
        return SPT_OK
    # Zeros are known only once the duplicates are merged, and an order that is kept must first be made.
    if ((drops_zeros and not tensor.flow.is_unique) or keeps_input_order(layout)) and spti_arrange(tensor):
        return failure(tensor.job)
    if not merges_duplicates(&tensor.layout):
        tensor.policy = SUM
    # Merging cannot wait for a layout that keeps duplicates, and a refusal names the first in the present order.
    elif (tensor.policy == REFUSE or not merges_duplicates(layout)) and not tensor.flow.is_unique and spti_arrange(
        tensor
    ):
        return failure(tensor.job)
    tensor.layout, tensor.entries, tensor.claims = layout[0], UNKNOWN, PROVEN
    tensor.is_arranged, tensor.is_listed = False, True
    return spti_flow_drop_zeros(&tensor.flow) if drops_zeros else SPT_OK


cdef spt_status pack_entries(Pieces* tensor, const ArraySink* sink, Packed* packed) noexcept nogil:
    cdef int64_t shape[SPT_MAX_RANK]
    cdef Flow* flow = spti_flow_borrow(tensor.flow)
    if flow == NULL:
        return failure(tensor.job)
    packed.withdrawn = 0
    cdef spt_status status = (
        arrange_in_levels(&flow, &tensor.layout, tensor.policy, shape)
        or (spti_flow_report_writing(&flow) if sink else SPT_OK)
        or spti_pack_flow(flow, False, shape, &tensor.layout, sink, packed)
    )
    spti_flow_close(flow)
    if status == SPT_OK:
        tensor.entries = packed.slots[tensor.layout.levels - 1]
    return status


# Stored pieces are joined on trust. If they prove that wrong, the sink starts again.
cdef spt_status pack(Pieces* tensor, const ArraySink* sink, Packed* packed) noexcept nogil:
    if sink and sink.restart == NULL and spti_prove_claims(tensor):
        return failure(tensor.job)
    while is_packed(tensor):
        packed.withdrawn = tensor.withdrawn
        if sink:
            tensor.job.step = STREAMING
        if spti_pack_flow(tensor.flow, True, tensor.flow.shape, &tensor.layout, sink, packed):
            return failure(tensor.job)
        if not packed.withdrawn & ~tensor.withdrawn:
            note_proof(tensor)
            tensor.entries = packed.slots[tensor.layout.levels - 1]
            return SPT_OK
        withdraw(tensor, packed.withdrawn)
        if sink and sink.restart(sink.context, tensor.job):
            return failure(tensor.job)
    if spti_arrange(tensor) or (sink == NULL and spti_flow_keep(&tensor.flow)):
        return failure(tensor.job)
    return pack_entries(tensor, sink, packed)


cdef spt_status build_whole(Pieces* tensor) noexcept nogil:
    cdef Tensor* built = NULL
    cdef Entries entries
    clear_entries(&entries, 0)
    cdef spt_status status = (
        spti_flow_settle(&tensor.flow) or spti_flow_collect(tensor.flow, &entries)
        or spti_build(tensor.job, &entries, tensor.flow.shape, &tensor.layout, tensor.policy, &built))
    release_entries(&entries)
    if status == SPT_OK:
        spti_pieces_of_tensor(tensor.job, tensor.budget, built, tensor)
    spti_tensor_release(built)
    return status


cdef extern spt_status spti_measure(Pieces* tensor, Packed* packed) noexcept nogil:
    if tensor.flow and not spti_packs_in_pieces(&tensor.layout) and build_whole(tensor):
        return failure(tensor.job)
    if tensor.whole:
        return spti_pack_whole(tensor.job, tensor.whole, NULL, packed)
    return pack(tensor, NULL, packed)


cdef inline bint may_overflow(int width, int64_t largest) noexcept nogil:
    return width in (8, 16, 32) and (largest == UNKNOWN or largest >> width)


# Whether building depends on the entries themselves: on their fitting the widths, on a unique level's having one child
# each, or on how much padding they bring.
cdef bint needs_measuring(const Pieces* tensor) noexcept nogil:
    cdef const Layout* layout = &tensor.layout
    cdef int level
    for level in range(layout.levels):
        if has_coordinates(layout.types[level]):
            if may_overflow(layout.crd_width, max(tensor.flow.shape[layout.order[level]] - 1, 0)):
                return True
        if has_positions(layout.types[level]) and may_overflow(layout.pos_width, tensor.flow.most):
            return True
    if has_only_children(layout, layout.levels):
        return True
    return has_padding(layout) and not (is_all_dense(layout) and tensor.flow.dtype != SPT_FLOAT8_E8M0FNU)


cdef extern spt_status spti_check_pieces(Pieces* tensor) noexcept nogil:
    cdef Packed packed
    cdef int dimension
    if tensor.entries != UNKNOWN:
        return SPT_OK
    # Where the shape takes a spill, the same one may as well sort.
    if not tensor.flow.is_settled and spti_arrange(tensor):
        return failure(tensor.job)
    if needs_measuring(tensor):
        return spti_measure(tensor, &packed)
    if is_all_dense(&tensor.layout):
        tensor.entries = 1
        for dimension in range(tensor.layout.ndim):
            tensor.entries = saturated_product(tensor.entries, tensor.flow.shape[dimension])
    return spti_check_shape(tensor.job, tensor.flow.shape, &tensor.layout)


cdef extern spt_status spti_prepare_packing(Pieces* tensor, IndexTypes* types) noexcept nogil:
    if tensor.whole:
        types[0] = spti_index_types(tensor.whole)
        return SPT_OK
    if (not is_packed(tensor) and spti_arrange(tensor)) or find_most(&tensor.flow):
        return failure(tensor.job)
    return spti_plan_widths(tensor.job, tensor.flow.shape, &tensor.layout, tensor.flow.most, types)


cdef extern spt_status spti_pack_into(Pieces* tensor, const ArraySink* sink, Packed* packed) noexcept nogil:
    cdef IndexTypes types
    if tensor.whole:
        return spti_pack_whole(tensor.job, tensor.whole, sink, packed)
    return spti_prepare_packing(tensor, &types) or pack(tensor, sink, packed)


cdef extern spt_status spti_transpose_pieces(Pieces* tensor, const int* axes) noexcept nogil:
    cdef Layout own = tensor.layout
    return spti_transpose_layout(tensor.job, &own, axes, &tensor.layout) or spti_flow_reorder(
        &tensor.flow, axes, own.ndim)
