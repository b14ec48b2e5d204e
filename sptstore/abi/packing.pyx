from sptstore.abi.call cimport require, spti_call_begin, spti_call_end, spti_require_known, tensor_of
from sptstore.engine.base cimport SPT_ERROR_ARGUMENT, SPT_MAX_RANK, SPT_OK, spt_error, spt_options, spt_tensor
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.base.text cimport Span, span_of, spells
from sptstore.engine.build.build cimport spti_astype, spti_to_layout
from sptstore.engine.build.duplicates cimport FIRST, LAST, REFUSE, SUM
from sptstore.engine.model.layout_names cimport spti_layout_parse
from sptstore.engine.model.tensor cimport spti_tensor_release, spti_transpose


cdef spt_status choose_policy(Call* call, Duplicates* policy) noexcept nogil:
    cdef const char* given = call.options.duplicates
    cdef Span name = span_of(given if given else <const char*>"sum")
    policy[0] = FIRST if spells(name, "first") else LAST if spells(name, "last") else SUM
    if spells(name, "error"):
        policy[0] = REFUSE
    return spti_require_known(
        &call.job, policy[0] != SUM or spells(name, "sum"), given, "duplicates", "sum, first, last or error")


cdef spt_status apply_options(Call* call, Packing* packing) noexcept nogil:
    cdef int width = call.options.index_width
    if width not in (0, 32, 64):
        return spti_fail(
            &call.job, SPT_ERROR_ARGUMENT, "`index_width` is 32 or 64, not %d; an encoding can state narrower widths",
            width)
    if width:
        packing.layout.pos_width = packing.layout.crd_width = width
    return choose_policy(call, &packing.policy)


cdef extern spt_status spti_packing(Call* call, const char* layout, int ndim, Packing* packing) noexcept nogil:
    cdef Span text = span_of(layout if layout else <const char*>"coo")
    return spti_layout_parse(&call.job, text, ndim, &packing.layout) or apply_options(call, packing)


cdef extern spt_status spti_repack(Call* call, const Tensor* tensor, const char* layout) noexcept nogil:
    cdef Tensor* previous = call.result
    cdef Tensor* cast = NULL
    cdef Packing packing
    call.result = NULL
    packing.layout = tensor.layout
    try:
        if spti_packing(call, layout, tensor.layout.ndim, &packing) if layout else apply_options(call, &packing):
            return failure(&call.job)
        # Before duplicates merge, so that a sum has the wider type's room.
        if call.options.dtype and call.options.dtype != tensor.dtype:
            if spti_astype(&call.job, tensor, call.options.dtype, &cast):
                return failure(&call.job)
            tensor = cast
        return spti_to_layout(&call.job, tensor, &packing.layout, packing.policy, &call.result)
    finally:
        spti_tensor_release(cast)
        spti_tensor_release(previous)


cdef public spt_status spt_to_layout(
    const spt_tensor* tensor, const char* layout, const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, tensor, "tensor") or require(&call, out, "out")
        or spti_repack(&call, tensor_of(tensor), layout)
    )
    return spti_call_end(&call, status, out, error)


cdef public spt_status spt_transpose(
    const spt_tensor* tensor, const int* axes, spt_tensor** out, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef int backwards[SPT_MAX_RANK]
    cdef int dimension
    cdef spt_status status = (
        spti_call_begin(&call, NULL) or require(&call, tensor, "tensor") or require(&call, out, "out"))
    if status == SPT_OK and axes == NULL:
        for dimension in range(tensor_of(tensor).layout.ndim):
            backwards[dimension] = tensor_of(tensor).layout.ndim - 1 - dimension
        axes = backwards
    return spti_call_end(&call, status or spti_transpose(&call.job, tensor_of(tensor), axes, &call.result), out, error)
