from sptstore.engine.base cimport SPT_ERROR_FORMAT
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.base.parallel cimport NO_FAULT
from sptstore.engine.build.build cimport spti_build
from sptstore.engine.build.duplicates cimport SUM
from sptstore.engine.model.entries cimport (
    Entries, clear_entries, release_entries, spti_entries_append, spti_entries_new,
)
from sptstore.engine.model.layout cimport has_padding
from sptstore.engine.model.traverse cimport spti_list_entries
from sptstore.engine.ops.symmetry cimport spti_append_mirrors, spti_check_one_sided, spti_find_unmirrorable


cdef extern spt_status spti_expand_triangle(
    Job* job, const Tensor* triangle, Symmetry symmetry, const Layout* layout, Tensor** out
) noexcept nogil:
    cdef const char* reason = NULL
    cdef Entries stored, whole
    if triangle.layout.ndim != 2 or triangle.shape[0] != triangle.shape[1]:
        return spti_fail(job, SPT_ERROR_FORMAT, "only a square matrix can be stored as a triangle")
    clear_entries(&whole, 2)
    try:
        if spti_list_entries(job, triangle, has_padding(&triangle.layout), &stored):
            return failure(job)
        if spti_find_unmirrorable(&stored, symmetry, &reason) != NO_FAULT:
            return spti_fail(job, SPT_ERROR_FORMAT, reason)
        return (
            spti_entries_new(job, &whole, 2, triangle.shape, triangle.dtype, stored.count)
            or spti_entries_append(job, &whole, &stored) or spti_check_one_sided(job, &whole, 0)
            or spti_append_mirrors(job, &whole, symmetry) or spti_build(job, &whole, triangle.shape, layout, SUM, out)
        )
    finally:
        release_entries(&stored)
        release_entries(&whole)
