from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.job cimport failure
from sptstore.engine.model.layout cimport is_plainly_dense
from sptstore.engine.model.tensor cimport deliver, spti_tensor_clone, spti_tensor_release, without_gaps
from sptstore.engine.select.cells cimport spti_select_cells
from sptstore.engine.select.reorder cimport spti_reorders_inner, spti_select_reordering
from sptstore.engine.select.segments cimport spti_segments_suffice, spti_take_segments
from sptstore.engine.select.selection cimport is_contiguous, takes_everything
from sptstore.engine.select.walk cimport spti_select_by_walking
from sptstore.engine.transform.copies cimport spti_finish_widening


cdef bint is_box(const Selection* selection) noexcept nogil:
    cdef int dimension
    for dimension in range(selection.ndim):
        if not is_contiguous(&selection.picks[dimension]):
            return False
    return True


cdef extern spt_status spti_select(
    Job* job, const Tensor* tensor, const Selection* selection, Tensor** out
) noexcept nogil:
    cdef Selection rest = selection[0]
    cdef Tensor* part = NULL
    cdef spt_status status = SPT_OK
    tensor = without_gaps(tensor)
    if takes_everything(selection):
        part = spti_tensor_clone(job, tensor)
        return deliver(spti_finish_widening(job, part), part, out) if part else failure(job)
    if is_plainly_dense(&tensor.layout):
        return spti_select_cells(job, tensor, selection, out)
    if spti_reorders_inner(tensor, selection):
        return spti_select_reordering(job, tensor, selection, out)
    # A walk visits nothing outside a box, so copying a part of the way there would be wasted.
    if spti_segments_suffice(&tensor.layout, selection) or not is_box(selection):
        status = spti_take_segments(job, tensor, &rest, &part)
    if part == NULL:
        return status or spti_select_by_walking(job, tensor, selection, out)
    status = spti_select(job, part, &rest, out)
    spti_tensor_release(part)
    return status
