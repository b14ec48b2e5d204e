from libc.stdint cimport int64_t

from formats.front.options cimport (
    COMPLEX, INTEGER, PATTERN, UNSIGNED_INTEGER, UNSTATED_DIALECT, Field, Options, spti_dtype_field, spti_field_dtype,
    spti_field_name,
)
from formats.text.rows.plan cimport (
    Plan, plan_cells, spti_add_comments, spti_add_text, spti_count_rows, spti_refuse_complex, spti_write_planned,
)
from formats.text.rows.row_writer cimport RowStyle
from formats.text.rows.verify cimport spti_plan_field, spti_plan_symmetry, spti_plan_triangle
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_ERROR_LAYOUT, SPT_OK, SPT_UINT64
from sptstore.engine.base.dtypes cimport is_complex
from sptstore.engine.base.job cimport failure, recover, spti_fail
from sptstore.engine.base.text cimport Text, clear_text, spti_append
from sptstore.engine.model.tensor cimport Tensor
from sptstore.engine.transform.symmetry cimport (
    GENERAL, HERMITIAN, SKEW_SYMMETRIC, SYMMETRIC, Symmetry, spti_symmetry_name,
)


# What was only inherited from a conversion's source is dropped if it does not hold.
cdef inline bint is_dropped(const Plan* plan, spt_status status, bint is_stated) noexcept nogil:
    if is_stated or plan.job.details.is_in_source:
        return False
    return recover(plan.job, status, SPT_ERROR_FORMAT) or recover(plan.job, status, SPT_ERROR_LAYOUT)


cdef spt_status choose_symmetry(Plan* plan) noexcept nogil:
    cdef const Options* options = plan.writing.options
    if options.side:
        return spti_plan_triangle(plan, options.symmetry or options.source_symmetry or GENERAL, options.side)
    cdef spt_status status = spti_plan_symmetry(plan, options.symmetry or options.source_symmetry or GENERAL)
    return SPT_OK if is_dropped(plan, status, options.symmetry) else status


cdef spt_status choose_field(Plan* plan, Field field) noexcept nogil:
    cdef Field natural = spti_dtype_field(plan.style.tensor.dtype)
    cdef bint is_stated = plan.writing.options.field
    cdef spt_status status
    if field == PATTERN and plan.style.symmetry == SKEW_SYMMETRIC:
        status = spti_fail(
            plan.job, SPT_ERROR_FORMAT, "a pattern cannot be skew-symmetric; set `field` to %s",
            spti_field_name(natural))
    else:
        # A stream has had nothing merged, so a pattern that it inherits still holds.
        status = spti_plan_field(plan, field, is_stated or field == PATTERN, "the field %s", "set `field` to %s")
    if not is_dropped(plan, status, is_stated):
        return status
    plan_cells(plan, plan.is_dense)
    if natural == UNSIGNED_INTEGER and field != INTEGER:
        return choose_field(plan, INTEGER)
    plan.style.field = natural
    return SPT_OK


cdef spt_status add_header(Plan* plan, int64_t rows) noexcept nogil:
    cdef const RowStyle* style = &plan.style
    cdef int ndim = style.tensor.layout.ndim
    cdef Text text
    # The format has `hermitian` only for complex values, and for others it means the same.
    cdef Symmetry symmetry = SYMMETRIC if style.symmetry == HERMITIAN and style.field != COMPLEX else style.symmetry
    clear_text(&text)
    spti_append(
        &text, "%%%%MatrixMarket matrix %s %s %s\n",
        <const char*>"array" if style.is_array else <const char*>"coordinate",
        spti_field_name(style.field), spti_symmetry_name(symmetry))
    if spti_add_text(plan, &text) or spti_add_comments(
        plan, c'%', ndim != 2 or style.tensor.dtype != spti_field_dtype(style.field), UNSTATED_DIALECT
    ):
        return failure(plan.job)
    clear_text(&text)
    spti_append(&text, "%ld %ld", style.tensor.shape[0] if ndim else 1, style.tensor.shape[1] if ndim == 2 else 1)
    if not style.is_array:
        spti_append(&text, " %ld", rows)
    spti_append(&text, "\n")
    return spti_add_text(plan, &text)


cdef spt_status plan_mtx(Plan* plan) noexcept nogil:
    cdef const Options* options = plan.writing.options
    cdef const Tensor* tensor = plan.style.tensor
    cdef Field field = options.field or options.source_field or spti_dtype_field(tensor.dtype)
    cdef int64_t rows = 0
    if tensor.layout.ndim > 2 and is_complex(tensor.dtype):
        return spti_refuse_complex(plan)
    if tensor.layout.ndim > 2:
        return spti_fail(
            plan.job, SPT_ERROR_FORMAT, "MatrixMarket cannot hold rank %d; save it as .tns", tensor.layout.ndim)
    # MLIR and mmio refuse unsigned-integer, so it is only for values that need it.
    if field == UNSIGNED_INTEGER and not options.field:
        field = INTEGER if tensor.dtype == SPT_UINT64 else spti_dtype_field(tensor.dtype)
    plan.is_dense &= not options.side
    plan_cells(plan, plan.is_dense and field != PATTERN)
    if choose_symmetry(plan) or choose_field(plan, field):
        return failure(plan.job)
    if not plan.style.is_array:
        plan.style.indices = 2
        if spti_count_rows(plan, &rows):
            return failure(plan.job)
    return add_header(plan, rows)


cdef extern spt_status spti_write_mtx(Writing* writing) noexcept nogil:
    return spti_write_planned(writing, plan_mtx)
