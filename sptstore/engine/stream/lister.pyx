from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.array cimport Array, set_index, spti_array_copy
from sptstore.engine.base.job cimport Job, failure
from sptstore.engine.model.entries cimport (
    clear_entries, release_entries, spti_entries_append, spti_entries_new, values_of,
)
from sptstore.engine.model.layout cimport Layout, has_padding, is_all_dense, rules_out_duplicates
from sptstore.engine.model.layout_names cimport COO, COO_UNORDERED, DENSE, spti_family_layout
from sptstore.engine.model.stored cimport ArraySink, Role
from sptstore.engine.model.tensor cimport spti_tensor_new, spti_tensor_release, without_gaps
from sptstore.engine.model.traverse cimport spti_list_entries
from sptstore.engine.pack.build cimport spti_build
from sptstore.engine.pack.duplicates cimport SUM
from sptstore.engine.stream.flow cimport (
    UNKNOWN, Flow, spti_flow_close, spti_flow_each, spti_flow_pull, spti_flow_stage, spti_own_batch,
)
from sptstore.engine.stream.mirrors cimport spti_flow_in_pairs
from sptstore.engine.stream.packer cimport Packed
from sptstore.engine.stream.pieces cimport (
    PRESUMED, dtype_of, shape_of, spti_arrange, spti_change_layout, spti_check_pieces, spti_load_pieces, spti_pack_into,
    spti_pieces_of_tensor,
)
from sptstore.engine.stream.spill cimport spti_flow_keep
from sptstore.engine.stream.stages cimport spti_flow_borrow, spti_flow_report_writing


cdef extern spt_status spti_lister_begin(Lister* lister, Pieces* tensor) noexcept nogil:
    cdef Layout layout
    if spti_load_pieces(tensor):
        return failure(tensor.job)
    lister.tensor, lister.is_dense = tensor, is_all_dense(&tensor.layout)
    lister.may_repeat = tensor.claims == PRESUMED or not rules_out_duplicates(&tensor.layout)
    if spti_check_pieces(tensor):
        return failure(tensor.job)
    spti_family_layout(&layout, COO_UNORDERED, tensor.layout.ndim)
    lister.outline = spti_tensor_new(tensor.job, shape_of(tensor), &layout, dtype_of(tensor))
    return SPT_OK if lister.outline else failure(tensor.job)


# The tensor still counts as having the entries of its own layout.
cdef spt_status arrange_as(Pieces* tensor, const Layout* layout) noexcept nogil:
    cdef int64_t entries = tensor.entries
    cdef spt_status status = spti_change_layout(tensor, layout) or spti_arrange(tensor)
    tensor.entries = entries
    return status


# Sorts a flow as it will be listed, and leaves out any padding that will not be.
cdef spt_status put_in_order(Lister* lister) noexcept nogil:
    cdef Layout layout
    cdef int level
    if lister.tensor.whole or (lister.is_ordered and lister.is_by_cells == lister.wants_cells):
        return SPT_OK
    lister.is_ordered, lister.is_by_cells = True, lister.wants_cells
    spti_family_layout(&layout, DENSE if lister.wants_cells else COO_UNORDERED, lister.tensor.layout.ndim)
    if lister.wants_cells:
        for level in range(layout.levels):
            layout.order[level] = layout.levels - 1 - level
    return arrange_as(lister.tensor, &layout)


cdef extern spt_status spti_lister_prepare(Lister* lister, bint* is_read_once, int64_t* count) noexcept nogil:
    if put_in_order(lister):
        return failure(lister.tensor.job)
    cdef const Flow* flow = lister.tensor.flow
    if is_read_once:
        is_read_once[0] = flow != NULL and not flow.is_repeatable
    if count:
        count[0] = flow.count if flow else UNKNOWN
    return SPT_OK


cdef struct Pass:
    Flow* flow
    TensorVisitor visit
    void* context
    int64_t entries  # so far


cdef spt_status visit_batch(void* context, Entries* batch) noexcept nogil:
    cdef Pass* walk = <Pass*>context
    cdef Tensor* piece = NULL
    cdef Layout layout
    spti_family_layout(&layout, COO_UNORDERED, batch.rank)
    cdef spt_status status = (
        spti_build(walk.flow.job, batch, walk.flow.shape, &layout, SUM, &piece) or walk.visit(walk.context, piece))
    spti_tensor_release(piece)
    walk.entries += batch.count
    return status


cdef spt_status visit_flow(Flow* flow, TensorVisitor visit, void* context) noexcept nogil:
    cdef Pass walk = Pass(flow=flow, visit=visit, context=context, entries=0)
    return spti_flow_each(flow, visit_batch, &walk)


cdef extern spt_status spti_visit_pieces(Lister* lister, TensorVisitor visit, void* context) noexcept nogil:
    cdef Pieces* tensor = lister.tensor
    if tensor.whole:
        return visit(context, without_gaps(tensor.whole))
    return put_in_order(lister) or spti_flow_keep(&tensor.flow) or visit_flow(tensor.flow, visit, context)


cdef extern spt_status spti_visit_with_mirrors(Lister* lister, TensorVisitor visit, void* context) noexcept nogil:
    cdef Pieces* tensor = lister.tensor
    if tensor.whole:
        return visit(context, without_gaps(tensor.whole))
    if put_in_order(lister) or spti_flow_keep(&tensor.flow):
        return failure(tensor.job)
    cdef Flow* pairs = spti_flow_borrow(tensor.flow)
    if pairs == NULL:
        return failure(tensor.job)
    cdef spt_status status = spti_flow_in_pairs(&pairs, SUM) or visit_flow(pairs, visit, context)
    spti_flow_close(pairs)
    return status


# Takes the values of a dense tensor, as the packer gives them with the gaps filled.
cdef spt_status visit_cells(void* context, Job* job, Role _role, int _level, const Array* values) noexcept nogil:
    cdef Pass* walk = <Pass*>context
    cdef const Flow* flow = walk.flow
    cdef int64_t i, cell
    cdef Entries batch
    cdef int dimension
    try:
        if spti_entries_new(job, &batch, flow.rank, flow.shape, flow.dtype, values.length):
            return failure(job)
        batch.count = values.length
        for i in range(batch.count):
            cell = walk.entries + i
            for dimension in range(batch.rank):
                set_index(&batch.columns[dimension], i, cell % flow.shape[dimension])
                cell //= flow.shape[dimension]
        return spti_array_copy(job, values_of(&batch), values) or visit_batch(walk, &batch)
    finally:
        release_entries(&batch)


cdef extern spt_status spti_visit_last(Lister* lister, TensorVisitor visit, void* context) noexcept nogil:
    cdef Pieces* tensor = lister.tensor
    cdef Pass walk
    cdef ArraySink sink = ArraySink(append=visit_cells, restart=NULL, context=&walk)
    cdef Packed packed
    if tensor.whole:
        return visit(context, without_gaps(tensor.whole))
    if put_in_order(lister) or (not lister.wants_cells and spti_flow_report_writing(&tensor.flow)):
        return failure(tensor.job)
    walk = Pass(flow=tensor.flow, visit=visit, context=context, entries=0)
    if lister.wants_cells:
        return spti_pack_into(tensor, &sink, &packed)
    if spti_flow_each(tensor.flow, visit_batch, &walk):
        return failure(tensor.job)
    if tensor.entries == UNKNOWN:
        tensor.entries = walk.entries
    return SPT_OK


cdef extern spt_status spti_sum_listed_duplicates(Lister* lister) noexcept nogil:
    cdef Layout coo
    spti_family_layout(&coo, COO, lister.tensor.layout.ndim)
    return arrange_as(lister.tensor, &coo)


cdef struct Editing:
    Flow flow
    EntryEditor edit
    void* context


cdef spt_status next_edited(Flow* flow, Entries* batch) noexcept nogil:
    if spti_flow_pull(flow, batch) or (batch.count and spti_own_batch(flow, batch)):
        return failure(flow.job)
    return (<Editing*>flow).edit((<Editing*>flow).context, batch) if batch.count else SPT_OK


cdef spt_status edit_whole(Lister* lister, EntryEditor edit, void* context) noexcept nogil:
    cdef Pieces* tensor = lister.tensor
    cdef const Tensor* outline = lister.outline
    cdef Tensor* edited = NULL
    cdef Entries stored, own
    clear_entries(&own, 0)
    cdef spt_status status = (
        spti_list_entries(tensor.job, tensor.whole, has_padding(&tensor.layout), &stored)
        or spti_entries_new(tensor.job, &own, stored.rank, outline.shape, outline.dtype, stored.count)
        or spti_entries_append(tensor.job, &own, &stored) or edit(context, &own)
        or spti_build(tensor.job, &own, outline.shape, &outline.layout, SUM, &edited)
    )
    if status == SPT_OK:
        spti_pieces_of_tensor(tensor.job, tensor.budget, edited, tensor)
    spti_tensor_release(edited)
    release_entries(&stored)
    release_entries(&own)
    return status


cdef extern spt_status spti_edit_listed(Lister* lister, EntryEditor edit, void* context) noexcept nogil:
    if lister.tensor.whole:
        return edit_whole(lister, edit, context)
    if put_in_order(lister):
        return failure(lister.tensor.job)
    cdef Editing* stage = <Editing*>spti_flow_stage(&lister.tensor.flow, sizeof(Editing), next_edited)
    if stage == NULL:
        return failure(lister.tensor.job)
    stage.edit, stage.context, stage.flow.is_sorted = edit, context, False
    return SPT_OK
