from libc.string cimport memset

from formats.front.options cimport comment_to_write, dim_names_to_write
from formats.text.rows.comments cimport spti_write_annotation, spti_write_comment, spti_write_dim_names
from formats.text.rows.row_writer cimport spti_write_rows
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_OK
from sptstore.engine.base.dtypes cimport part_dtype
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.stream cimport contents, spti_bytes_append, spti_write
from sptstore.engine.base.text cimport span_of
from sptstore.engine.model.layout cimport is_all_dense
from sptstore.engine.model.tensor cimport Tensor, spti_tensor_release
from sptstore.engine.stream.lister cimport spti_lister_begin, spti_lister_prepare, spti_visit_last
from sptstore.engine.transform.symmetry cimport GENERAL


cdef extern spt_status spti_add_text(Plan* plan, const Text* text) noexcept nogil:
    return spti_bytes_append(plan.job, &plan.header, span_of(text.data))


cdef extern spt_status spti_add_comments(Plan* plan, char marker, bint annotated, Dialect dialect) noexcept nogil:
    if (annotated or plan.style.is_from_zero) and spti_write_annotation(
        plan.job, &plan.header, marker, plan.style.tensor, dialect, plan.style.is_from_zero
    ):
        return failure(plan.job)
    return spti_write_dim_names(plan.job, &plan.header, marker, dim_names_to_write(plan.writing.options)) or (
        spti_write_comment(plan.job, &plan.header, marker, comment_to_write(plan.writing.options)))


cdef extern spt_status spti_refuse_complex(Plan* plan) noexcept nogil:
    if plan.style.tensor.layout.ndim <= 2:
        return spti_fail(plan.job, SPT_ERROR_FORMAT, "a .tns file cannot hold complex values; save them as .mtx")
    return spti_fail(
        plan.job, SPT_ERROR_FORMAT, "neither .mtx nor .tns holds complex values above rank 2; save them as .h5")


cdef spt_status write_piece(void* context, const Tensor* piece) noexcept nogil:
    cdef Plan* plan = <Plan*>context
    cdef RowStyle style = plan.style
    style.tensor, style.is_piece = piece, plan.writing.tensor.whole == NULL
    style.is_array &= is_all_dense(&piece.layout)
    if plan.late_check and plan.late_check(plan, piece):
        return failure(plan.job)
    return spti_write_rows(plan.job, &style, plan.writing.stream)


cdef extern spt_status spti_plan_begin(Job* job, Plan* plan, Pieces* tensor) noexcept nogil:
    memset(plan, 0, sizeof(Plan))
    plan.job = job
    if spti_lister_begin(&plan.lister, tensor):
        return failure(plan.job)
    plan.style.tensor, plan.is_dense = plan.lister.outline, plan.lister.is_dense
    plan.style.symmetry, plan.style.precision = GENERAL, part_dtype(plan.style.tensor.dtype)
    return SPT_OK


cdef extern spt_status spti_write_planned(Writing* writing, Planner planner) noexcept nogil:
    cdef Plan plan
    cdef spt_status status = spti_plan_begin(writing.job, &plan, writing.tensor)
    plan.writing = writing
    status = (
        status or planner(&plan) or spti_lister_prepare(&plan.lister, NULL, NULL)
        or spti_write(plan.job, writing.stream, contents(&plan.header))
        or spti_visit_last(&plan.lister, write_piece, &plan)
    )
    spti_buffer_release(plan.header.buffer)
    spti_tensor_release(plan.lister.outline)
    return status
