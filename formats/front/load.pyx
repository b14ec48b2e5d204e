from formats.front.tensor_file cimport as_source_error, spti_file_entries, spti_stored_arrays
from sptstore.engine.base cimport SPT_ERROR_LIMIT, SPT_OK
from sptstore.engine.base.job cimport failure, recover
from sptstore.engine.model.entries cimport Entries, clear_entries, release_entries
from sptstore.engine.model.layout cimport OPEN_WIDTH, Layout, spti_same_levels
from sptstore.engine.model.stored cimport Stored
from sptstore.engine.model.tensor cimport spti_tensor_release
from sptstore.engine.model.traverse cimport spti_list_entries
from sptstore.engine.pack.build cimport spti_build, spti_into_layout
from sptstore.engine.pack.packing cimport spti_repack_taking
from sptstore.engine.select.select cimport spti_select
from sptstore.engine.select.selection cimport spti_build_selected, spti_selection_skips_zeros
from sptstore.engine.select.stored cimport spti_narrows_stored, spti_select_stored
from sptstore.engine.stream.flow cimport Flow, spti_flow_close
from sptstore.engine.stream.gather cimport spti_flow_collect
from sptstore.engine.stream.selecting cimport spti_flow_select
from sptstore.engine.stream.spill cimport spti_flow_settle


cdef spt_status select_arrays(
    Job* job, const TensorFile* file, const Stored* stored, const Selection* selection, Tensor** out
) noexcept nogil:
    cdef Tensor* part = NULL
    cdef Entries entries
    if spti_same_levels(&stored.layout, &file.facts.layout):
        return spti_select_stored(job, stored, selection, out)
    # The file keeps its entries in a plainer layout than the tensor's.
    clear_entries(&entries, 0)
    cdef spt_status status = (
        spti_select_stored(job, stored, selection, &part)
        or spti_list_entries(job, part, spti_selection_skips_zeros(selection, &file.facts.layout), &entries)
        or spti_build_selected(job, selection, &file.facts.layout, &entries, out)
    )
    release_entries(&entries)
    spti_tensor_release(part)
    return status


cdef extern spt_status spti_refit_widths(Job* job, Duplicates policy, Tensor** part) noexcept nogil:
    cdef Tensor* given = part[0]
    cdef Layout layout = given.layout
    layout.pos_width = layout.crd_width = OPEN_WIDTH
    part[0] = NULL
    return spti_into_layout(job, given, &layout, policy, part)


cdef extern spt_status spti_select_directly(
    Job* job, TensorFile* file, const Selection* selection, Tensor** out
) noexcept nogil:
    cdef Stored stored
    if file.facts.is_triangle:
        return SPT_OK
    if spti_stored_arrays(file, job, &stored):
        return failure(job)
    if stored.read == NULL or not spti_narrows_stored(&stored, selection):
        return SPT_OK
    cdef spt_status status = as_source_error(job, select_arrays(job, file, &stored, selection, out))
    status = status or spti_refit_widths(job, selection.policy, out)
    # The segments that it reads may hold much more than is selected from them.
    return SPT_OK if recover(job, status, SPT_ERROR_LIMIT) else status


cdef spt_status read_selected(
    Job* job, TensorFile* file, const Selection* selection, const Layout* goal, const Budget* budget, Tensor** out
) noexcept nogil:
    cdef Tensor* whole = NULL
    if spti_select_directly(job, file, selection, out):
        return failure(job)
    if out[0]:
        return SPT_OK
    if file.flow or file.stored:
        return spti_load_entries(file, selection, budget, out) or spti_refit_widths(job, selection.policy, out)
    cdef spt_status status = as_source_error(job, file.load(file, job, goal, &whole))
    status = status or spti_select(job, whole, selection, out) or spti_refit_widths(job, selection.policy, out)
    spti_tensor_release(whole)
    return status


cdef extern spt_status spti_read_for(
    Job* job, TensorFile* file, const Selection* selection, const Packing* packing, const Budget* budget, Tensor** out
) noexcept nogil:
    cdef const Layout* goal = NULL
    if packing.has_layout:
        goal = &packing.layout
    if selection:
        return as_source_error(job, read_selected(job, file, selection, goal, budget, out))
    return as_source_error(job, file.load(file, job, goal, out))


cdef extern spt_status spti_load(
    Job* job, TensorFile* file, const Selection* selection, const Packing* packing, const Budget* budget, Tensor** out
) noexcept nogil:
    cdef Packing implied = packing[0]
    cdef Tensor* tensor = NULL
    cdef Selection chosen
    selection = apply_packing(file, selection, &implied, &chosen)
    if spti_read_for(job, file, selection, &implied, budget, &tensor):
        spti_tensor_release(tensor)
        return failure(job)
    return as_source_error(job, spti_repack_taking(job, tensor, &implied, file.facts.policy, out))


cdef extern spt_status spti_load_entries(
    TensorFile* file, const Selection* selection, const Budget* budget, Tensor** out
) noexcept nogil:
    cdef const Layout* own = &file.facts.layout
    cdef Flow* flow = NULL
    cdef Entries entries
    clear_entries(&entries, 0)
    cdef spt_status status = spti_file_entries(file, budget, &flow) or spti_flow_settle(&flow)
    if selection:
        status = (
            status or spti_flow_select(&flow, selection, spti_selection_skips_zeros(selection, own))
            or spti_flow_collect(flow, &entries) or spti_build_selected(budget.job, selection, own, &entries, out))
    else:
        status = (
            status or spti_flow_collect(flow, &entries)
            or spti_build(budget.job, &entries, flow.shape, own, file.facts.policy, out))
    release_entries(&entries)
    spti_flow_close(flow)
    return status
