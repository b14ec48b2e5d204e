from libc.math cimport fabs, hypot, isfinite
from libc.string cimport memcmp

from sptstore.engine.base cimport (
    SPT_COMPRESSED, SPT_INT8, SPT_NONUNIQUE, SPT_OK, SPT_UINT64, STRIP, is_ordered, spt_dtype,
)
from sptstore.engine.base.array cimport Array, element, index_at, spti_load_indices
from sptstore.engine.base.job cimport failure, spti_poll
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, spti_for_ranges
from sptstore.engine.model.entries cimport Entries, clear_entries, release_entries, values_of
from sptstore.engine.model.layout cimport (
    OPEN_WIDTH, Layout, leading_dense_levels, region_end, rules_out_duplicates, spti_same_levels,
)
from sptstore.engine.model.layout_names cimport COO, spti_family_layout
from sptstore.engine.model.tensor cimport spti_tensor_release, without_gaps
from sptstore.engine.model.traverse cimport spti_list_entries
from sptstore.engine.pack.build cimport spti_to_layout
from sptstore.engine.pack.duplicates cimport SUM
from sptstore.engine.pack.matrix cimport can_swap_levels
from sptstore.engine.transform.symmetry cimport GENERAL, SYMMETRIC, mirrored
from sptstore.engine.values.casts cimport spti_count_nonzero_values
from sptstore.engine.values.doubles cimport spti_load_doubles
from sptstore.engine.values.number cimport Number, integer_number, spti_load_number, spti_numbers_equal


# Two lists of arrays that are compared element by element.
cdef struct Columns:
    const Array* a
    const Array* b
    int count
    Symmetry mirror  # of the last of `b`


cdef struct Comparison:
    Entries a                   # both in order, and without zeros
    Entries b
    Symmetry mirror             # of b's values
    const Tolerance* tolerance  # NULL to stop at the first values that are not equal
    Difference* listed
    int64_t room
    int64_t count               # of the differences so far


cdef inline bint fits_int64(spt_dtype dtype) noexcept nogil:
    return SPT_INT8 <= dtype < SPT_UINT64


# A shortcut for at most STRIP elements of any two types. False says nothing.
cdef bint are_plainly_equal(const Array* a, const Array* b, int64_t start, int64_t count) noexcept nogil:
    cdef int64_t indices[2][STRIP]
    cdef double doubles[2][STRIP]
    if a.dtype == b.dtype and a.stride == b.stride == a.size:
        return memcmp(element(a, start), element(b, start), count * a.size) == 0
    if fits_int64(a.dtype) and fits_int64(b.dtype):
        spti_load_indices(a, start, count, indices[0])
        spti_load_indices(b, start, count, indices[1])
        return memcmp(indices[0], indices[1], count * sizeof(int64_t)) == 0
    return (
        spti_load_doubles(a, start, count, doubles[0]) and spti_load_doubles(b, start, count, doubles[1])
        and memcmp(doubles[0], doubles[1], count * sizeof(double)) == 0)


cdef inline Number number_at(const Array* values, int64_t index) noexcept nogil:
    return spti_load_number(values.dtype, element(values, index))


cdef bint is_same_strip(const Columns* columns, int64_t start, int64_t count) noexcept nogil:
    cdef Symmetry mirror
    cdef int64_t i
    cdef int column
    for column in range(columns.count):
        mirror = columns.mirror if column == columns.count - 1 else GENERAL
        if mirror in (GENERAL, SYMMETRIC) and are_plainly_equal(&columns.a[column], &columns.b[column], start, count):
            continue
        for i in range(start, start + count):
            if not spti_numbers_equal(
                number_at(&columns.a[column], i), mirrored(number_at(&columns.b[column], i), mirror)
            ):
                return False
    return True


cdef int64_t find_unequal_strip(void* columns, Range part) noexcept nogil:
    cdef int64_t start = part.begin
    while start < part.end:
        if not is_same_strip(<Columns*>columns, start, min(<int64_t>STRIP, part.end - start)):
            return start
        start += STRIP
    return NO_FAULT


cdef extern spt_status spti_canonical(Job* job, const Tensor* tensor, Tensor** out) noexcept nogil:
    cdef Layout coo
    spti_family_layout(&coo, COO, tensor.layout.ndim)
    return spti_to_layout(job, tensor, &coo, SUM, out)


cdef spt_status sorted_nonzero(Job* job, const Tensor* tensor, Entries* entries) noexcept nogil:
    cdef Tensor* coo = NULL
    cdef spt_status status = spti_canonical(job, tensor, &coo) or spti_list_entries(job, coo, True, entries)
    spti_tensor_release(coo)
    return status


# Negative when a's entry comes first, positive when b's does. One of the two may be past its last entry.
cdef inline int compare_coordinates(const Comparison* both, int64_t in_a, int64_t in_b) noexcept nogil:
    cdef int64_t a, b
    cdef int dimension
    if in_a == both.a.count or in_b == both.b.count:
        return 1 if in_a == both.a.count else -1
    for dimension in range(both.a.rank):
        a, b = index_at(&both.a.columns[dimension], in_a), index_at(&both.b.columns[dimension], in_b)
        if a != b:
            return -1 if a < b else 1
    return 0


cdef void note_difference(Comparison* both, const Entries* entries, int64_t entry) noexcept nogil:
    cdef int dimension
    if both.count < both.room:
        both.listed[both.count].found = True
        for dimension in range(entries.rank):
            both.listed[both.count].coordinates[dimension] = index_at(&entries.columns[dimension], entry)
    both.count += 1


# A real part as two doubles, whose sum holds any 64-bit integer exactly.
cdef struct TwoDoubles:
    double high
    double low


cdef inline TwoDoubles real_part(Number number, double scale) noexcept nogil:
    if not number.is_integer:
        return TwoDoubles(high=scale * number.real, low=0)
    cdef int64_t low = number.magnitude % (1 << 11)
    scale = -scale if number.negative else scale
    return TwoDoubles(high=scale * (number.magnitude - low), low=scale * low)


cdef bint is_close(Number a, Number b, const Tolerance* tolerance) noexcept nogil:
    if spti_numbers_equal(a, b):
        return True
    if tolerance == NULL or not (isfinite(a.real) and isfinite(a.imag) and isfinite(b.real) and isfinite(b.imag)):
        return False
    # Near the largest double, a gap or a modulus would overflow.
    cdef double scale = 0.25 if max(fabs(a.real), fabs(a.imag), fabs(b.real), fabs(b.imag)) > 1e307 else 1
    cdef TwoDoubles one = real_part(a, scale), other = real_part(b, scale)
    cdef double gap = hypot((one.high - other.high) + (one.low - other.low), scale * a.imag - scale * b.imag)
    return gap <= scale * tolerance.absolute + tolerance.relative * hypot(other.high + other.low, scale * b.imag)


cdef inline Number value_if(bint present, const Entries* entries, int64_t entry) noexcept nogil:
    return number_at(values_of(entries), entry) if present else integer_number(False, 0)


cdef spt_status walk_both(Job* job, Comparison* both) noexcept nogil:
    cdef Columns columns = Columns(&both.a.columns[0], &both.b.columns[0], both.a.rank + 1, both.mirror)
    cdef int64_t unequal = NO_FAULT, common = min(both.a.count, both.b.count)
    cdef int order
    # Up to their first difference the entries lie side by side, so every thread can compare them.
    if spti_for_ranges(job, common, GRAIN, find_unequal_strip, &columns, &unequal):
        return failure(job)
    cdef int64_t in_a = common if unequal == NO_FAULT else unequal, in_b = in_a, next_poll = in_a + in_b + GRAIN
    while (in_a < both.a.count or in_b < both.b.count) and (both.tolerance or both.count == 0):
        if in_a + in_b >= next_poll:
            next_poll += GRAIN
            if spti_poll(job, False):
                return failure(job)
        if in_a == in_b and in_a % STRIP == 0 and in_a + STRIP <= common and is_same_strip(&columns, in_a, STRIP):
            in_a = in_b = in_a + STRIP
            continue
        order = compare_coordinates(both, in_a, in_b)
        if not is_close(
            value_if(order <= 0, &both.a, in_a), mirrored(value_if(order >= 0, &both.b, in_b), both.mirror),
            both.tolerance
        ):
            note_difference(both, &both.a if order <= 0 else &both.b, in_a if order <= 0 else in_b)
        in_a += order <= 0
        in_b += order >= 0
    return SPT_OK


cdef spt_status list_differences(Job* job, const Tensor* a, const Tensor* b, Comparison* both) noexcept nogil:
    both.count = 0
    clear_entries(&both.a, 0)
    clear_entries(&both.b, 0)
    cdef spt_status status = sorted_nonzero(job, a, &both.a) or sorted_nonzero(job, b, &both.b) or walk_both(job, both)
    release_entries(&both.a)
    release_entries(&both.b)
    return status


cdef extern spt_status spti_first_difference(
    Job* job, const Tensor* a, const Tensor* b, Symmetry mirror, Difference* difference
) noexcept nogil:
    cdef Comparison both
    both.mirror, both.listed, both.room, difference.found = mirror, difference, 1, False
    both.tolerance = NULL
    return list_differences(job, a, b, &both)


cdef extern spt_status spti_differences(
    Job* job, const Tensor* a, const Tensor* b, Tolerance tolerance, Difference* listed, int64_t room, int64_t* count
) noexcept nogil:
    cdef Comparison both
    both.mirror, both.tolerance, both.listed, both.room = GENERAL, &tolerance, listed, room
    cdef spt_status status = list_differences(job, a, b, &both)
    count[0] = both.count
    return status


cdef spt_status compare_entries(Job* job, const Tensor* a, const Tensor* b, bint* equal) noexcept nogil:
    cdef Difference difference
    if spti_first_difference(job, a, b, GENERAL, &difference):
        return failure(job)
    equal[0] = not difference.found
    return SPT_OK


# Whether a layout without duplicates has just one way to store given entries.
cdef bint stores_one_way(const Layout* layout) noexcept nogil:
    cdef int level, first = max(min(leading_dense_levels(layout), layout.levels - 1), 0)
    for level in range(first, layout.levels):
        if not is_ordered(layout.types[level]):
            return False
    return layout.types[first] & ~SPT_NONUNIQUE == SPT_COMPRESSED and region_end(layout, first) == layout.levels


# Leaves `equal` true only if it was so, and the arrays are equal too.
cdef spt_status compare_arrays(Job* job, const Array* a, const Array* b, bint* equal) noexcept nogil:
    cdef Columns columns = Columns(a, b, 1, GENERAL)
    cdef int64_t unequal = NO_FAULT
    equal[0] &= a.length == b.length
    if equal[0] and spti_for_ranges(job, a.length, GRAIN, find_unequal_strip, &columns, &unequal):
        return failure(job)
    equal[0] &= unequal == NO_FAULT
    return SPT_OK


# Compares tensors that have the same levels, and neither gaps nor duplicates.
cdef spt_status compare_stored(Job* job, const Tensor* a, const Tensor* b, bint* equal) noexcept nogil:
    cdef int64_t in_a = 0, in_b = 0
    cdef int level
    equal[0] = True
    for level in range(a.layout.levels):
        if (
            compare_arrays(job, &a.levels[level].positions, &b.levels[level].positions, equal)
            or compare_arrays(job, &a.levels[level].coordinates, &b.levels[level].coordinates, equal)
        ):
            return failure(job)
    if equal[0]:
        return compare_arrays(job, &a.values, &b.values, equal)
    if spti_count_nonzero_values(job, &a.values, NULL, &in_a) or spti_count_nonzero_values(job, &b.values, NULL, &in_b):
        return failure(job)
    if in_a != in_b or (in_a == a.values.length == b.values.length and stores_one_way(&a.layout)):
        return SPT_OK
    return compare_entries(job, a, b, equal)


cdef extern spt_status spti_equals(Job* job, const Tensor* a, const Tensor* b, bint* equal) noexcept nogil:
    cdef Layout layout = a.layout
    cdef Tensor* swapped = NULL
    equal[0] = a.layout.ndim == b.layout.ndim and memcmp(a.shape, b.shape, a.layout.ndim * sizeof(int64_t)) == 0
    if not equal[0]:
        return SPT_OK
    if rules_out_duplicates(&layout) and spti_same_levels(&layout, &b.layout):
        return compare_stored(job, without_gaps(a), without_gaps(b), equal)
    if not (rules_out_duplicates(&layout) and can_swap_levels(&b.layout, &layout)):
        return compare_entries(job, a, b, equal)
    layout.pos_width = layout.crd_width = OPEN_WIDTH
    cdef spt_status status = spti_to_layout(job, b, &layout, SUM, &swapped) or compare_stored(job, a, swapped, equal)
    spti_tensor_release(swapped)
    return status
