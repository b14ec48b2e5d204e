from libc.string cimport memcmp

from sptstore.engine.array cimport Array, element, index_at
from sptstore.engine.base cimport SPT_OK
from sptstore.engine.build cimport spti_to_layout
from sptstore.engine.entries cimport Entries, clear_entries, release_entries, values_of
from sptstore.engine.job cimport failure
from sptstore.engine.layout cimport Layout, rules_out_duplicates
from sptstore.engine.layout_names cimport COO, spti_family_layout
from sptstore.engine.merge cimport SUM
from sptstore.engine.number cimport spti_load_number, spti_numbers_equal
from sptstore.engine.parallel cimport GRAIN, NO_FAULT, Range, spti_for_ranges
from sptstore.engine.symmetry cimport GENERAL, mirrored
from sptstore.engine.tensor cimport spti_tensor_release, without_gaps
from sptstore.engine.traverse cimport spti_list_entries
from sptstore.engine.values cimport spti_count_nonzero_values


cdef struct Pair:
    Entries a
    Entries b
    Symmetry mirror


cdef extern spt_status spti_canonical(Job* job, const Tensor* tensor, Tensor** out) noexcept nogil:
    cdef Layout coo
    spti_family_layout(&coo, COO, tensor.layout.ndim)
    return spti_to_layout(job, tensor, &coo, SUM, out)


cdef spt_status sorted_nonzero(Job* job, const Tensor* tensor, Entries* entries) noexcept nogil:
    cdef Tensor* coo = NULL
    cdef spt_status status = spti_canonical(job, tensor, &coo) or spti_list_entries(job, coo, True, entries)
    spti_tensor_release(coo)
    return status


# Negative when a's entry comes first, positive when b's does.
cdef inline int compare_coordinates(const Pair* pair, int64_t entry) noexcept nogil:
    cdef int64_t a, b
    cdef int dimension
    for dimension in range(pair.a.rank):
        a, b = index_at(&pair.a.columns[dimension], entry), index_at(&pair.b.columns[dimension], entry)
        if a != b:
            return -1 if a < b else 1
    return 0


cdef int64_t find_mismatch(void* context, Range part) noexcept nogil:
    cdef Pair* pair = <Pair*>context
    cdef const Array* a = values_of(&pair.a)
    cdef const Array* b = values_of(&pair.b)
    cdef int64_t i
    for i in range(part.begin, part.end):
        if compare_coordinates(pair, i) or not spti_numbers_equal(
            spti_load_number(a.dtype, element(a, i)), mirrored(spti_load_number(b.dtype, element(b, i)), pair.mirror)
        ):
            return i
    return NO_FAULT


cdef spt_status locate_difference(Job* job, Pair* pair, Difference* difference) noexcept nogil:
    cdef int64_t entry = NO_FAULT, common = min(pair.a.count, pair.b.count)
    cdef const Entries* lower
    cdef int dimension
    if spti_for_ranges(job, common, GRAIN, find_mismatch, pair, &entry):
        return failure(job)
    difference.found = entry != NO_FAULT or pair.a.count != pair.b.count
    if entry != NO_FAULT:
        lower = &pair.a if compare_coordinates(pair, entry) < 0 else &pair.b
    else:
        entry, lower = common, &pair.a if pair.a.count > common else &pair.b
    for dimension in range(lower.rank if difference.found else 0):
        difference.coordinates[dimension] = index_at(&lower.columns[dimension], entry)
    return SPT_OK


cdef extern spt_status spti_first_difference(
    Job* job, const Tensor* a, const Tensor* b, Symmetry mirror, Difference* difference
) noexcept nogil:
    cdef Pair pair
    pair.mirror = mirror
    clear_entries(&pair.a, 0)
    clear_entries(&pair.b, 0)
    cdef spt_status status = (
        sorted_nonzero(job, a, &pair.a) or sorted_nonzero(job, b, &pair.b) or locate_difference(job, &pair, difference))
    release_entries(&pair.a)
    release_entries(&pair.b)
    return status


cdef extern spt_status spti_equals(Job* job, const Tensor* a, const Tensor* b, bint* equal) noexcept nogil:
    cdef Difference difference
    equal[0] = a.layout.ndim == b.layout.ndim and memcmp(a.shape, b.shape, a.layout.ndim * sizeof(int64_t)) == 0
    if equal[0]:
        if spti_first_difference(job, a, b, GENERAL, &difference):
            return failure(job)
        equal[0] = not difference.found
    return SPT_OK


cdef extern spt_status spti_count_nonzero(Job* job, const Tensor* tensor, int64_t* count) noexcept nogil:
    cdef Tensor* coo = NULL
    if rules_out_duplicates(&tensor.layout):
        return spti_count_nonzero_values(job, &without_gaps(tensor).values, NULL, count)
    cdef spt_status status = (
        spti_canonical(job, tensor, &coo) or spti_count_nonzero_values(job, &coo.values, NULL, count))
    spti_tensor_release(coo)
    return status
