from sptstore.engine.base cimport SPT_MAX_RANK, SPT_OK
from sptstore.engine.base.job cimport Job, failure
from sptstore.engine.build.build cimport keeps_padding
from sptstore.engine.build.duplicates cimport SUM
from sptstore.engine.build.widths cimport IndexTypes, spti_plan_widths
from sptstore.engine.external.folding cimport spti_flow_fold
from sptstore.engine.external.packer cimport spti_pack_flow
from sptstore.engine.external.spill cimport spti_flow_keep, spti_flow_settle, spti_flow_sort
from sptstore.engine.flow.flow cimport UNKNOWN, spti_flow_close
from sptstore.engine.flow.stages cimport (
    spti_flow_borrow, spti_flow_drop_zeros, spti_flow_report_writing, spti_flow_to_dimensions, spti_flow_to_levels,
)
from sptstore.engine.model.layout cimport has_padding, keeps_input_order, level_weight, merges_duplicates
from sptstore.engine.model.tensor cimport Tensor, spti_tensor_new, spti_tensor_release


cdef spt_status check_shape(Job* job, const int64_t* shape, const Layout* layout, const Flow* flow) noexcept nogil:
    cdef Tensor* outline = spti_tensor_new(job, shape, layout, flow.dtype)
    spti_tensor_release(outline)
    return SPT_OK if outline else failure(job)


cdef extern spt_status spti_flow_arrange(
    Flow** flow, const Layout* layout, Duplicates policy, int64_t* shape
) noexcept nogil:
    cdef Job* job = flow[0].job
    cdef int level
    # Which block an entry is in depends on the index base, though the order of the dimensions does not.
    if layout.levels != layout.ndim and spti_flow_settle(flow):
        return failure(job)
    if spti_flow_to_levels(flow, layout):
        return failure(job)
    if not keeps_input_order(layout) and spti_flow_sort(flow):
        return failure(job)
    if (not flow[0].is_settled or flow[0].most == UNKNOWN) and spti_flow_keep(flow):
        return failure(job)
    for level in range(layout.levels - 1, -1, -1):
        shape[layout.order[level]] = flow[0].shape[level] * level_weight(layout, level)
    if check_shape(job, shape, layout, flow[0]):
        return failure(job)
    return spti_flow_fold(flow, policy, layout) if merges_duplicates(layout) else SPT_OK


cdef extern spt_status spti_arrange(Unpacked* tensor) noexcept nogil:
    cdef int64_t shape[SPT_MAX_RANK]
    if tensor.is_arranged:
        return spti_flow_settle(&tensor.flow)
    tensor.is_arranged = True
    return spti_flow_arrange(&tensor.flow, &tensor.layout, tensor.policy, shape) or spti_flow_to_dimensions(
        &tensor.flow, &tensor.layout)


cdef extern spt_status spti_change_layout(Unpacked* tensor, const Layout* layout) noexcept nogil:
    cdef bint drops_zeros = has_padding(&tensor.layout) and not keeps_padding(&tensor.layout, layout)
    # Zeros are known only once the duplicates are merged, and an order that is kept must first be made.
    if (drops_zeros or keeps_input_order(layout)) and spti_arrange(tensor):
        return failure(tensor.flow.job)
    if not merges_duplicates(&tensor.layout):
        tensor.policy = SUM
    tensor.layout, tensor.is_arranged = layout[0], False
    return spti_flow_drop_zeros(&tensor.flow) if drops_zeros else SPT_OK


cdef extern spt_status spti_measure(Unpacked* tensor, Packed* packed) noexcept nogil:
    cdef int64_t shape[SPT_MAX_RANK]
    if spti_arrange(tensor) or spti_flow_keep(&tensor.flow):
        return failure(tensor.flow.job)
    cdef Flow* flow = spti_flow_borrow(tensor.flow)
    if flow == NULL:
        return failure(tensor.flow.job)
    cdef spt_status status = spti_flow_arrange(&flow, &tensor.layout, tensor.policy, shape) or spti_pack_flow(
        flow, shape, &tensor.layout, NULL, packed)
    spti_flow_close(flow)
    return status


cdef extern spt_status spti_prepare_packing(Unpacked* tensor) noexcept nogil:
    cdef IndexTypes types
    if spti_arrange(tensor) or (tensor.flow.most == UNKNOWN and spti_flow_keep(&tensor.flow)):
        return failure(tensor.flow.job)
    return spti_plan_widths(tensor.flow.job, tensor.flow.shape, &tensor.layout, tensor.flow.most, &types)


cdef extern spt_status spti_pack_into(Unpacked* tensor, const ArraySink* sink, Packed* packed) noexcept nogil:
    cdef int64_t shape[SPT_MAX_RANK]
    if (
        spti_prepare_packing(tensor) or spti_flow_arrange(&tensor.flow, &tensor.layout, tensor.policy, shape)
        or spti_flow_report_writing(&tensor.flow) or spti_pack_flow(tensor.flow, shape, &tensor.layout, sink, packed)
    ):
        return failure(tensor.flow.job)
    tensor.entries = packed.slots[tensor.layout.levels - 1]
    return SPT_OK
