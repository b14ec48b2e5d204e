from libc.stdint cimport uint64_t
from libc.string cimport memset

from formats.front.options cimport comment_to_write, dim_names_to_write
from formats.text.rows.comments cimport spti_write_annotation, spti_write_comment, spti_write_dim_names
from formats.text.rows.row_writer cimport is_written, spti_write_rows
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_OK, count_ones, fetch_add, fetch_or
from sptstore.engine.base.dtypes cimport part_dtype
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, spti_for_ranges
from sptstore.engine.base.stream cimport contents, spti_bytes_append, spti_write
from sptstore.engine.base.text cimport span_of
from sptstore.engine.model.layout cimport has_padding, is_all_dense
from sptstore.engine.model.tensor cimport Tensor, spti_tensor_release
from sptstore.engine.model.traverse cimport Strip, spti_next_strip, strip_column
from sptstore.engine.stream.flow cimport UNKNOWN
from sptstore.engine.stream.lister cimport spti_lister_begin, spti_lister_prepare, spti_visit_last, spti_visit_pieces
from sptstore.engine.transform.symmetry cimport GENERAL


cdef struct Survey:
    const Plan* plan
    const Tensor* piece
    int64_t rows
    int64_t reached  # a bit for each dimension whose last index has been seen


cdef int64_t count_range(void* context, Range part) noexcept nogil:
    cdef Survey* survey = <Survey*>context
    cdef int64_t i, rows = 0, cursor = part.begin
    cdef Strip strip
    while spti_next_strip(survey.piece, &cursor, part.end, has_padding(&survey.piece.layout), &strip):
        for i in range(strip.count):
            rows += is_written(survey.plan.style.symmetry, &strip, i)
    fetch_add(&survey.rows, rows)
    return NO_FAULT


cdef spt_status count_piece(void* context, const Tensor* piece) noexcept nogil:
    cdef Survey* survey = <Survey*>context
    survey.piece = piece
    if has_padding(&piece.layout) or survey.plan.style.symmetry != GENERAL:
        return spti_for_ranges(survey.plan.job, piece.values.length, GRAIN, count_range, survey, NULL)
    survey.rows += piece.values.length
    return SPT_OK


cdef extern spt_status spti_count_rows(Plan* plan, int64_t* rows) noexcept nogil:
    cdef Survey survey = Survey(plan=plan, piece=NULL, rows=0, reached=0)
    if spti_lister_prepare(&plan.lister, NULL, rows):
        return failure(plan.job)
    if rows[0] != UNKNOWN and plan.style.symmetry == GENERAL:
        return SPT_OK
    cdef spt_status status = spti_visit_pieces(&plan.lister, count_piece, &survey)
    rows[0] = survey.rows
    return status


# Stops the search, as if at a fault, once every dimension's last index has been seen.
cdef int64_t find_last_indices(void* context, Range part) noexcept nogil:
    cdef Survey* survey = <Survey*>context
    cdef const Tensor* tensor = survey.piece
    # From the end, where a sorted tensor has its largest.
    cdef int64_t i, last, cursor = tensor.values.length - part.end, end = tensor.values.length - part.begin
    cdef uint64_t found, reached = 0
    cdef Strip strip
    cdef int dimension
    while spti_next_strip(tensor, &cursor, end, has_padding(&tensor.layout), &strip):
        for dimension in range(tensor.layout.ndim):
            found, last = 0, tensor.shape[dimension] - 1
            for i in range(strip.count):
                found |= strip_column(&strip, dimension)[i] == last
            reached |= found << dimension
    reached |= fetch_or(&survey.reached, reached)
    return part.begin if reached == ~<uint64_t>0 >> (64 - tensor.layout.ndim) else NO_FAULT


cdef spt_status search_piece(void* context, const Tensor* piece) noexcept nogil:
    cdef Survey* survey = <Survey*>context
    survey.piece = piece
    return spti_for_ranges(survey.plan.job, piece.values.length, GRAIN, find_last_indices, survey, NULL)


cdef extern spt_status spti_rows_show_shape(Plan* plan, bint* shown) noexcept nogil:
    cdef Survey survey = Survey(plan=plan, piece=NULL, rows=0, reached=0)
    cdef bint is_read_once = False
    if spti_lister_prepare(&plan.lister, &is_read_once, NULL):
        return failure(plan.job)
    if not is_read_once and spti_visit_pieces(&plan.lister, search_piece, &survey):
        return failure(plan.job)
    shown[0] = count_ones(survey.reached) == plan.style.tensor.layout.ndim
    return SPT_OK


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
