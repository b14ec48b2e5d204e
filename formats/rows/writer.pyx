from libc.stdio cimport snprintf
from libc.string cimport memset

from formats.options cimport (
    FROSTT, MLIR, MTX, PATTERN, REAL, SPTENSOR, UNSTATED_DIALECT, Dialect, Field, spti_dialect_name, spti_dtype_field,
    spti_field_dtype, spti_field_name,
)
from formats.rows.comments cimport spti_write_annotation, spti_write_comment
from formats.rows.row_writer cimport RowStyle, spti_write_rows
from formats.rows.survey cimport spti_count_rows, spti_rows_show_shape
from formats.rows.verify cimport spti_verify_field, spti_verify_symmetry
from sptstore.engine.base cimport SPT_ERROR_ARGUMENT, SPT_ERROR_FORMAT, SPT_ERROR_LAYOUT, SPT_FLOAT64, SPT_OK
from sptstore.engine.base.dtypes cimport is_complex, part_dtype
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.stream cimport Bytes, contents, spti_bytes_append, spti_write
from sptstore.engine.base.text cimport Span, Text, clear_text, span_length, span_of, spti_append
from sptstore.engine.model.layout cimport has_padding, is_all_dense
from sptstore.engine.model.tensor cimport spti_tensor_release, without_gaps
from sptstore.engine.ops.symmetry cimport GENERAL, SKEW_SYMMETRIC, Symmetry, spti_symmetry_name


cdef struct Plan:
    Job* job
    const WriteOptions* options
    const Whole* whole  # NULL unless the tensor is one piece of it
    RowStyle style
    Tensor* verified  # keeps the style's tensor alive, where verifying made a new one
    int64_t rows
    Bytes header


cdef spt_status add_text(Plan* plan, const Text* text) noexcept nogil:
    return spti_bytes_append(plan.job, &plan.header, span_of(text.data))


cdef spt_status add_comments(Plan* plan, char marker, bint annotated, Dialect dialect) noexcept nogil:
    cdef Span comment = plan.options.comment if plan.options.comment.start else plan.options.source_comment
    if annotated and spti_write_annotation(plan.job, &plan.header, marker, plan.style.tensor, dialect):
        return failure(plan.job)
    return spti_write_comment(plan.job, &plan.header, marker, comment)


cdef spt_status count_rows(Plan* plan) noexcept nogil:
    if plan.whole:
        plan.rows = plan.whole.rows
        return SPT_OK
    if has_padding(&plan.style.tensor.layout) or plan.style.symmetry != GENERAL:
        return spti_count_rows(plan.job, &plan.style, &plan.rows)
    plan.rows = plan.style.tensor.values.length
    return SPT_OK


# What was only inherited from a conversion's source is dropped if it does not hold.
cdef spt_status unless_inherited(spt_status status, bint inherited) noexcept nogil:
    return SPT_OK if inherited and status in (SPT_ERROR_FORMAT, SPT_ERROR_LAYOUT) else status


cdef spt_status choose_symmetry(Plan* plan) noexcept nogil:
    cdef Symmetry symmetry = plan.options.symmetry or plan.options.source_symmetry or GENERAL
    cdef spt_status status = SPT_OK
    if plan.whole:
        plan.style.symmetry = symmetry
    elif symmetry != GENERAL:
        status = spti_verify_symmetry(plan.job, plan.style.tensor, symmetry, &plan.verified)
    if plan.verified:
        plan.style.tensor, plan.style.symmetry = plan.verified, symmetry
    return unless_inherited(status, not plan.options.symmetry)


cdef spt_status choose_field(Plan* plan) noexcept nogil:
    cdef Field natural = spti_dtype_field(plan.style.tensor.dtype)
    cdef char holder[64]
    cdef char cure[64]
    cdef spt_status status
    plan.style.field = plan.options.field or plan.options.source_field or natural
    snprintf(holder, sizeof(holder), "the field %s", spti_field_name(plan.style.field))
    snprintf(cure, sizeof(cure), "set `field` to %s", spti_field_name(natural))
    if plan.style.field == PATTERN and plan.style.symmetry == SKEW_SYMMETRIC:
        status = spti_fail(
            plan.job, SPT_ERROR_FORMAT, "a pattern cannot be skew-symmetric; set `field` to %s",
            spti_field_name(natural))
    else:
        status = spti_verify_field(plan.job, &plan.style, holder, cure)
    if status:
        plan.style.field = natural
    return unless_inherited(status, not plan.options.field)


cdef spt_status plan_mtx(Plan* plan) noexcept nogil:
    cdef RowStyle* style = &plan.style
    cdef int ndim = style.tensor.layout.ndim
    cdef const char* kind = "coordinate"
    cdef Text text
    if plan.options.dialect:
        return spti_fail(plan.job, SPT_ERROR_ARGUMENT, "`dialect` is for .tns files, not MatrixMarket")
    if ndim > 2 and is_complex(style.tensor.dtype):
        return refuse_complex(plan)
    if ndim > 2:
        return spti_fail(plan.job, SPT_ERROR_FORMAT, "MatrixMarket cannot hold rank %d; save it as .tns", ndim)
    if choose_symmetry(plan) or choose_field(plan):
        return failure(plan.job)
    style.is_array = is_all_dense(&style.tensor.layout) and style.field != PATTERN
    cdef bint lists_cells = style.is_array or (plan.whole != NULL and plan.whole.is_array)
    if lists_cells:
        kind = "array"
    else:
        style.indices = 2
        if count_rows(plan):
            return failure(plan.job)

    clear_text(&text)
    spti_append(
        &text, "%%%%MatrixMarket matrix %s %s %s\n", kind, spti_field_name(style.field),
        spti_symmetry_name(style.symmetry))
    if add_text(plan, &text) or add_comments(
        plan, c'%', ndim != 2 or style.tensor.dtype != spti_field_dtype(style.field), UNSTATED_DIALECT
    ):
        return failure(plan.job)
    clear_text(&text)
    spti_append(&text, "%ld %ld", style.tensor.shape[0] if ndim else 1, style.tensor.shape[1] if ndim == 2 else 1)
    if not lists_cells:
        spti_append(&text, " %ld", plan.rows)
    spti_append(&text, "\n")
    return add_text(plan, &text)


cdef spt_status refuse_complex(Plan* plan) noexcept nogil:
    if plan.style.tensor.layout.ndim <= 2:
        return spti_fail(plan.job, SPT_ERROR_FORMAT, "a .tns file cannot hold complex values; save them as .mtx")
    return spti_fail(
        plan.job, SPT_ERROR_FORMAT, "neither .mtx nor .tns holds complex values above rank 2; save them as .h5")


cdef spt_status plan_frostt(Plan* plan) noexcept nogil:
    cdef const Tensor* tensor = plan.style.tensor
    cdef bint annotated = tensor.dtype != SPT_FLOAT64 or tensor.layout.ndim == 0 or plan.whole != NULL
    cdef bint shows_shape = False
    if not annotated and spti_rows_show_shape(plan.job, &plan.style, &shows_shape):
        return failure(plan.job)
    return add_comments(plan, c'#', not shows_shape, FROSTT)


# pyttb refuses comments, so nothing can record a value type: values are written as exact doubles.
cdef spt_status plan_sptensor(Plan* plan) noexcept nogil:
    if span_length(plan.options.comment):
        return spti_fail(
            plan.job, SPT_ERROR_FORMAT, "the sptensor dialect cannot hold a `comment`; set `dialect` to frostt or mlir")
    plan.style.field, plan.style.precision = REAL, SPT_FLOAT64
    return (
        spti_verify_field(plan.job, &plan.style, "the sptensor dialect", "set `dialect` to frostt or mlir")
        or spti_bytes_append(plan.job, &plan.header, span_of("sptensor indices-start-at-one\n"))
    )


cdef spt_status add_tns_sizes(Plan* plan, Dialect dialect) noexcept nogil:
    cdef const Tensor* tensor = plan.style.tensor
    cdef int dimension, ndim = tensor.layout.ndim
    cdef Text text
    clear_text(&text)
    spti_append(&text, "%d", ndim)
    if dialect == MLIR:
        spti_append(&text, " %ld", plan.rows)
    for dimension in range(ndim):
        spti_append(&text, "%c%ld", c' ' if dimension else c'\n', tensor.shape[dimension])
    if dialect == SPTENSOR:
        spti_append(&text, "\n%ld", plan.rows)
    spti_append(&text, "\n")
    return add_text(plan, &text)


cdef spt_status plan_tns(Plan* plan) noexcept nogil:
    cdef const Tensor* tensor = plan.style.tensor
    cdef Dialect dialect = plan.options.dialect or FROSTT
    if plan.options.field or plan.options.symmetry:
        return spti_fail(plan.job, SPT_ERROR_ARGUMENT, "`field` and `symmetry` are for MatrixMarket files, not .tns")
    if is_complex(tensor.dtype):
        return refuse_complex(plan)
    plan.style.indices, plan.style.marks_reals = tensor.layout.ndim, True
    plan.style.field = spti_dtype_field(tensor.dtype)
    if dialect == FROSTT:
        return plan_frostt(plan)
    if tensor.layout.ndim == 0:
        return spti_fail(
            plan.job, SPT_ERROR_FORMAT, "the %s dialect cannot hold rank 0; set `dialect` to frostt",
            spti_dialect_name(dialect))
    if count_rows(plan):
        return failure(plan.job)
    if dialect == SPTENSOR:
        return plan_sptensor(plan) or add_tns_sizes(plan, dialect)
    # An empty matrix under MLIR's header could pass for a vector.
    cdef bint ambiguous = dialect == MLIR and tensor.layout.ndim == 2 and plan.rows == 0
    return add_comments(plan, c'#', ambiguous or tensor.dtype != SPT_FLOAT64, dialect) or add_tns_sizes(plan, dialect)


cdef spt_status plan_and_write(
    Job* job, const Tensor* tensor, const WriteOptions* options, const Whole* whole, Stream* stream
) noexcept nogil:
    cdef Plan plan
    memset(&plan, 0, sizeof(plan))
    plan.job, plan.options, plan.whole = job, options, whole
    plan.style.tensor, plan.style.symmetry = without_gaps(tensor), GENERAL
    plan.style.precision = part_dtype(tensor.dtype)
    cdef spt_status status = plan_mtx(&plan) if options.format == MTX else plan_tns(&plan)
    if whole and whole.has_begun:
        plan.header.length = 0
    status = status or spti_write(job, stream, contents(&plan.header)) or spti_write_rows(job, &plan.style, stream)
    spti_buffer_release(plan.header.buffer)
    spti_tensor_release(plan.verified)
    return status


cdef extern spt_status spti_write_text(
    Job* job, const Tensor* tensor, const WriteOptions* options, Stream* stream
) noexcept nogil:
    return plan_and_write(job, tensor, options, NULL, stream)


cdef extern spt_status spti_write_text_piece(
    Job* job, const Tensor* piece, const WriteOptions* options, Whole* whole, Stream* stream
) noexcept nogil:
    cdef spt_status status = plan_and_write(job, piece, options, whole, stream)
    whole.has_begun = True
    return status
