from libc.stdint cimport int64_t

from formats.front.dim_names cimport has_dim_names
from formats.front.options cimport (
    FROM_ZERO, FROSTT, MLIR, REAL, SPTENSOR, Dialect, comment_to_write, dim_names_to_write, spti_dialect_name,
    spti_dtype_field,
)
from formats.text.edges.headers cimport spti_is_snap_comment
from formats.text.rows.lines cimport take_line
from formats.text.rows.plan cimport (
    Plan, spti_add_comments, spti_add_text, spti_count_rows, spti_refuse_complex, spti_rows_show_shape,
    spti_write_planned,
)
from formats.text.rows.verify cimport spti_plan_field
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_FLOAT64
from sptstore.engine.base.dtypes cimport is_complex
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.base.stream cimport spti_bytes_append
from sptstore.engine.base.text cimport Span, Text, clear_text, span_length, span_of, spti_append
from sptstore.engine.model.tensor cimport Tensor


# A comment that came from an edge list would make the rows pass for one.
cdef bint has_snap_comment(const Plan* plan) noexcept nogil:
    cdef Span comment = comment_to_write(plan.writing.options)
    while span_length(comment):
        if spti_is_snap_comment(take_line(&comment)):
            return True
    return False


cdef spt_status plan_frostt(Plan* plan) noexcept nogil:
    cdef const Tensor* tensor = plan.style.tensor
    cdef bint annotated = tensor.dtype != SPT_FLOAT64 or tensor.layout.ndim == 0
    # Without the suffix, only the comment tells these rows from an edge list or a table.
    annotated |= plan.writing.options.suffix != plan.writing.options.format
    cdef bint shows_shape = False
    if not (annotated or has_snap_comment(plan)) and spti_rows_show_shape(plan, &shows_shape):
        return failure(plan.job)
    return spti_add_comments(plan, c'#', not shows_shape, FROSTT)


# pyttb refuses comments, so nothing can record a value type: values are written as exact doubles.
cdef spt_status plan_sptensor(Plan* plan) noexcept nogil:
    if span_length(plan.writing.options.comment):
        return spti_fail(
            plan.job, SPT_ERROR_FORMAT, "the sptensor dialect cannot hold a `comment`; set `dialect` to frostt or mlir")
    if plan.writing.options.given.dim_names and has_dim_names(dim_names_to_write(plan.writing.options)):
        return spti_fail(
            plan.job, SPT_ERROR_FORMAT, "the sptensor dialect cannot hold `dim_names`; set `dialect` to frostt or mlir")
    cdef const char* keyword = "sptensor indices-start-at-one\n"
    if plan.style.is_from_zero:
        keyword = "sptensor indices-start-at-zero\n"
    plan.style.precision = SPT_FLOAT64
    return (
        spti_plan_field(plan, REAL, True, "the sptensor dialect", "set `dialect` to frostt or mlir")
        or spti_bytes_append(plan.job, &plan.header, span_of(keyword))
    )


cdef spt_status add_sizes(Plan* plan, Dialect dialect, int64_t rows) noexcept nogil:
    cdef const Tensor* tensor = plan.style.tensor
    cdef int dimension, ndim = tensor.layout.ndim
    cdef Text text
    clear_text(&text)
    spti_append(&text, "%d", ndim)
    if dialect == MLIR:
        spti_append(&text, " %ld", rows)
    for dimension in range(ndim):
        spti_append(&text, "%c%ld", c' ' if dimension else c'\n', tensor.shape[dimension])
    if dialect == SPTENSOR:
        spti_append(&text, "\n%ld", rows)
    spti_append(&text, "\n")
    return spti_add_text(plan, &text)


cdef spt_status plan_tns(Plan* plan) noexcept nogil:
    cdef const Tensor* tensor = plan.style.tensor
    cdef Dialect dialect = plan.writing.options.dialect or FROSTT
    cdef int64_t rows = 0
    if is_complex(tensor.dtype):
        return spti_refuse_complex(plan)
    plan.style.indices, plan.style.marks_reals = tensor.layout.ndim, True
    plan.style.field, plan.style.is_from_zero = spti_dtype_field(tensor.dtype), plan.writing.options.base == FROM_ZERO
    if dialect == FROSTT:
        return plan_frostt(plan)
    if tensor.layout.ndim == 0:
        return spti_fail(
            plan.job, SPT_ERROR_FORMAT, "the %s dialect cannot hold rank 0; set `dialect` to frostt",
            spti_dialect_name(dialect))
    if spti_count_rows(plan, &rows):
        return failure(plan.job)
    if dialect == SPTENSOR:
        return plan_sptensor(plan) or add_sizes(plan, dialect, rows)
    # An empty matrix under MLIR's header could pass for a vector.
    cdef bint annotated = tensor.dtype != SPT_FLOAT64 or (dialect == MLIR and tensor.layout.ndim == 2 and rows == 0)
    annotated |= plan.writing.options.suffix not in (0, plan.writing.options.format)
    return spti_add_comments(plan, c'#', annotated or has_snap_comment(plan), dialect) or add_sizes(plan, dialect, rows)


cdef extern spt_status spti_write_tns(Writing* writing) noexcept nogil:
    return spti_write_planned(writing, plan_tns)
