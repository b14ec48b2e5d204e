from libc.stdint cimport int64_t

from formats.front.options cimport PATTERN, Field, spti_dtype_field, spti_field_dtype, spti_field_name
from formats.text.rows.row_writer cimport RowStyle
from sptstore.engine.base cimport SPT_ERROR_ARGUMENT, SPT_ERROR_FORMAT, SPT_OK
from sptstore.engine.base.array cimport element
from sptstore.engine.base.job cimport Job, failure, spti_explain, spti_fail
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, spti_for_ranges
from sptstore.engine.base.text cimport Text, spti_tuple_text
from sptstore.engine.model.entries cimport Entries, release_entries
from sptstore.engine.model.layout cimport has_padding
from sptstore.engine.model.tensor cimport Tensor, spti_tensor_release, spti_transpose
from sptstore.engine.model.traverse cimport spti_list_entries
from sptstore.engine.stream.lister cimport (
    spti_edit_listed, spti_lister_prepare, spti_sum_listed_duplicates, spti_visit_pieces, spti_visit_with_mirrors,
)
from sptstore.engine.transform.compare cimport Difference, spti_canonical, spti_first_difference
from sptstore.engine.transform.mirror_search cimport spti_finds_every_mirror
from sptstore.engine.transform.symmetry cimport (
    GENERAL, LOWER_SIDE, spti_find_unmirrorable, spti_note_sides, spti_symmetry_name,
)
from sptstore.engine.transform.triangle cimport spti_move_to_side
from sptstore.engine.values.casts cimport spti_number_text
from sptstore.engine.values.number cimport (
    NO_LOSS, Number, integer_number, is_zero, spti_load_number, spti_numbers_equal, spti_store_number,
)


cdef bint field_holds(Field field, Number value) noexcept nogil:
    cdef double scratch[2]
    if field == PATTERN:
        return spti_numbers_equal(value, integer_number(False, 1))
    return spti_store_number(spti_field_dtype(field), <char*>scratch, value) == NO_LOSS


cdef inline Number value_at(const Tensor* tensor, int64_t slot) noexcept nogil:
    return spti_load_number(tensor.dtype, element(&tensor.values, slot))


cdef int64_t find_unfit(void* context, Range part) noexcept nogil:
    cdef const RowStyle* style = <const RowStyle*>context
    cdef bint padded = has_padding(&style.tensor.layout)
    cdef Number value
    cdef int64_t slot
    for slot in range(part.begin, part.end):
        value = value_at(style.tensor, slot)
        if not (padded and is_zero(value)) and not field_holds(style.field, value):
            return slot
    return NO_FAULT


cdef spt_status verify_field(void* context, const Tensor* piece) noexcept nogil:
    cdef const Plan* plan = <Plan*>context
    cdef RowStyle style = plan.style
    cdef int64_t slot = NO_FAULT
    cdef Text value
    style.tensor = piece
    if spti_for_ranges(plan.job, piece.values.length, GRAIN, find_unfit, &style, &slot):
        return failure(plan.job)
    if slot == NO_FAULT:
        return SPT_OK
    spti_fail(plan.job, SPT_ERROR_FORMAT, plan.holder, spti_field_name(style.field))
    spti_explain(plan.job, " cannot hold the value %s; ", spti_number_text(&value, value_at(piece, slot)))
    return spti_explain(plan.job, plan.cure, spti_field_name(spti_dtype_field(piece.dtype)))


cdef extern spt_status spti_plan_field(
    Plan* plan, Field field, bint may_wait, const char* holder, const char* cure
) noexcept nogil:
    cdef bint is_read_once = False
    plan.style.field, plan.holder, plan.cure = field, holder, cure
    if field == spti_dtype_field(plan.style.tensor.dtype):
        return SPT_OK
    if spti_lister_prepare(&plan.lister, &is_read_once, NULL):
        return failure(plan.job)
    if not (is_read_once and may_wait):
        return spti_visit_pieces(&plan.lister, verify_field, plan)
    plan.late_check = verify_field
    return SPT_OK


cdef struct Mirrors:
    Job* job
    Symmetry symmetry
    const char* reason  # why a file could not hold some entry as it stands


cdef spt_status note_unmirrorable(void* context, const Tensor* piece) noexcept nogil:
    cdef Mirrors* mirrors = <Mirrors*>context
    cdef Entries entries
    cdef spt_status status = spti_list_entries(mirrors.job, piece, False, &entries)
    if status == SPT_OK:
        spti_find_unmirrorable(&entries, mirrors.symmetry, &mirrors.reason)
    release_entries(&entries)
    return status


cdef spt_status check_mirror(Job* job, const Tensor* coo, Symmetry symmetry) noexcept nogil:
    cdef int[2] swap = [1, 0]
    cdef Mirrors mirrors = Mirrors(job=job, symmetry=symmetry, reason=NULL)
    cdef Tensor* transposed = NULL
    cdef Difference difference
    cdef Text where
    cdef spt_status status = (
        spti_transpose(job, coo, swap, &transposed)
        or spti_first_difference(job, coo, transposed, symmetry, &difference)
        or note_unmirrorable(&mirrors, coo)
    )
    spti_tensor_release(transposed)
    if status == SPT_OK and difference.found:
        return spti_fail(
            job, SPT_ERROR_FORMAT, "the matrix is not %s at %s; set `symmetry` to general",
            spti_symmetry_name(symmetry), spti_tuple_text(&where, difference.coordinates, 2))
    # A NaN on the diagonal is its own mirror, and yet no file can hold it there.
    return spti_fail(job, SPT_ERROR_FORMAT, mirrors.reason) if mirrors.reason else status


cdef spt_status require_square(const Plan* plan, Symmetry symmetry) noexcept nogil:
    cdef const Tensor* tensor = plan.style.tensor
    if tensor.layout.ndim == 2 and tensor.shape[0] == tensor.shape[1]:
        return SPT_OK
    return spti_fail(
        plan.job, SPT_ERROR_FORMAT, "only a square matrix can be %s; set `symmetry` to general",
        spti_symmetry_name(symmetry))


cdef spt_status verify_pairs(void* mirrors, const Tensor* tensor) noexcept nogil:
    cdef Job* job = (<Mirrors*>mirrors).job
    cdef Symmetry symmetry = (<Mirrors*>mirrors).symmetry
    cdef Tensor* coo = NULL
    cdef bint is_paired = False
    # Only the comparison with the transpose can say where a matrix fails.
    if spti_finds_every_mirror(job, tensor, symmetry, &is_paired):
        return failure(job)
    if is_paired:
        return SPT_OK
    cdef spt_status status = spti_canonical(job, tensor, &coo) or check_mirror(job, coo, symmetry)
    spti_tensor_release(coo)
    return status


cdef spt_status verify_symmetry(Plan* plan, Symmetry symmetry) noexcept nogil:
    cdef Mirrors mirrors = Mirrors(job=plan.job, symmetry=symmetry, reason=NULL)
    if require_square(plan, symmetry) or spti_visit_with_mirrors(&plan.lister, verify_pairs, &mirrors):
        return failure(plan.job)
    # Duplicates may suit the symmetry only together.
    if plan.lister.may_repeat and spti_visit_pieces(&plan.lister, note_unmirrorable, &mirrors):
        return failure(plan.job)
    return spti_sum_listed_duplicates(&plan.lister) if mirrors.reason else SPT_OK


cdef extern spt_status spti_plan_symmetry(Plan* plan, Symmetry symmetry) noexcept nogil:
    cdef spt_status status = SPT_OK
    cdef int64_t merged = plan.job.merged
    if symmetry != GENERAL and symmetry != plan.lister.tensor.symmetry:
        status = verify_symmetry(plan, symmetry)
        # These were merged only to be compared.
        plan.job.merged = merged
    if status == SPT_OK:
        plan.style.symmetry = symmetry
    return status


# A file lists the lower triangle, whichever the tensor is.
cdef spt_status make_lower(void* context, const Entries* entries) noexcept nogil:
    cdef Plan* plan = <Plan*>context
    cdef const char* reason = NULL
    cdef int sides = 0
    if spti_note_sides(plan.job, entries, &sides):
        return failure(plan.job)
    if sides & ~plan.side:
        return spti_fail(
            plan.job, SPT_ERROR_FORMAT,
            "the tensor has entries %s the diagonal, outside its `triangle`; leave that out",
            <const char*>"above" if plan.side == LOWER_SIDE else <const char*>"below")
    if spti_find_unmirrorable(entries, plan.style.symmetry, &reason) != NO_FAULT:
        return spti_fail(plan.job, SPT_ERROR_FORMAT, reason)
    spti_move_to_side(entries, plan.style.symmetry, LOWER_SIDE)
    return SPT_OK


cdef extern spt_status spti_plan_triangle(Plan* plan, Symmetry symmetry, int side) noexcept nogil:
    if symmetry == GENERAL:
        return spti_fail(
            plan.job, SPT_ERROR_ARGUMENT,
            "`triangle` needs to know the other side; set `symmetry` to symmetric, or the like")
    plan.style.symmetry, plan.side = symmetry, side
    return require_square(plan, symmetry) or spti_edit_listed(&plan.lister, make_lower, plan)
