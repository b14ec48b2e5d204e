# If each entry on one side of the diagonal has its mirror, and the two sides have as many entries, all are paired.

from libc.math cimport isnan
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp

from sptstore.engine.base cimport SPT_COMPRESSED, SPT_OK, STRIP, fetch_add, prefetch
from sptstore.engine.base.array cimport Array, element, index_at, spti_gather_elements, spti_load_indices
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, spti_for_ranges
from sptstore.engine.model.layout cimport Layout, rules_out_duplicates
from sptstore.engine.model.layout_names cimport DENSE, spti_family_layout
from sptstore.engine.model.level cimport Level, spti_list_parents, spti_search_in_step
from sptstore.engine.model.tensor cimport spti_tensor_release
from sptstore.engine.pack.build cimport spti_to_layout
from sptstore.engine.pack.duplicates cimport SUM
from sptstore.engine.pack.matrix cimport is_compressed_matrix
from sptstore.engine.transform.symmetry cimport SYMMETRIC, mirrored
from sptstore.engine.values.number cimport Number, spti_load_number, spti_numbers_equal


cdef struct Search:
    const Tensor* matrix
    Symmetry symmetry
    int64_t surplus  # of the entries on one side over those on the other


# Entries whose coordinate is below their parent.
cdef struct Queries:
    int64_t count
    int64_t slots[STRIP]
    int64_t parents[STRIP]
    int64_t coordinates[STRIP]


# Returns how many of the slots lie on the other side. With `has_diagonal`, those on the diagonal are listed and
# counted too.
cdef int64_t list_queries(
    const Level* level, int64_t start, int64_t count, bint has_diagonal, Queries* queries
) noexcept nogil:
    cdef int64_t i, parent, coordinate, kept = 0, others = 0
    spti_list_parents(level, start, count, queries.parents)
    spti_load_indices(&level.coordinates, start, count, queries.coordinates)
    for i in range(count):
        parent, coordinate = queries.parents[i], queries.coordinates[i]
        queries.slots[kept], queries.parents[kept], queries.coordinates[kept] = start + i, parent, coordinate
        kept += coordinate < parent + has_diagonal
        others += coordinate > parent - has_diagonal
    queries.count = kept
    return others


cdef bint locate_mirrors(const Level* level, const Queries* queries, int64_t* mirrors) noexcept nogil:
    cdef Array positions = level.positions, coordinates = level.coordinates
    cdef int64_t lengths[STRIP]
    cdef int64_t i, first, length, count = queries.count
    cdef bint is_missing = False
    for i in range(count):
        prefetch(element(&positions, queries.coordinates[i]), 0)
    for i in range(count):
        first = index_at(&positions, queries.coordinates[i])
        length = index_at(&positions, queries.coordinates[i] + 1) - first
        mirrors[i], lengths[i] = first, length
        is_missing |= length == 0
    if is_missing:
        return False
    spti_search_in_step(&level.coordinates, queries.parents, mirrors, lengths, count)
    for i in range(count):
        is_missing |= index_at(&coordinates, mirrors[i]) != queries.parents[i]
    return not is_missing


cdef bint values_agree(const Search* search, const Queries* queries, const int64_t* mirrors) noexcept nogil:
    cdef uint64_t room[2][2 * STRIP]  # for complex128
    cdef Array ours = search.matrix.values, theirs = ours
    cdef Number value, mirror
    cdef int64_t i
    ours.data, theirs.data = <char*>room[0], <char*>room[1]
    spti_gather_elements(&ours, &search.matrix.values, queries.slots, queries.count)
    spti_gather_elements(&theirs, &search.matrix.values, mirrors, queries.count)
    if search.symmetry == SYMMETRIC and memcmp(ours.data, theirs.data, queries.count * ours.size) == 0:
        return True
    for i in range(queries.count):
        value = spti_load_number(ours.dtype, element(&ours, i))
        mirror = mirrored(spti_load_number(ours.dtype, element(&theirs, i)), search.symmetry)
        # A NaN is its own mirror, and yet may be no value for the diagonal.
        if not spti_numbers_equal(value, mirror) or isnan(value.real) or isnan(value.imag):
            return False
    return True


cdef int64_t search_range(void* context, Range part) noexcept nogil:
    cdef Search* search = <Search*>context
    cdef const Level* level = &search.matrix.levels[1]
    cdef int64_t mirrors[STRIP]
    cdef int64_t surplus = 0, start = part.begin
    cdef bint tests_diagonal = search.symmetry != SYMMETRIC
    cdef Queries queries
    while start < part.end:
        surplus += list_queries(level, start, min(<int64_t>STRIP, part.end - start), tests_diagonal, &queries)
        surplus -= queries.count
        if not (locate_mirrors(level, &queries, mirrors) and values_agree(search, &queries, mirrors)):
            return start
        start += STRIP
    fetch_add(&search.surplus, surplus)
    return NO_FAULT


cdef extern spt_status spti_finds_every_mirror(
    Job* job, const Tensor* tensor, Symmetry symmetry, bint* found
) noexcept nogil:
    cdef Search search = Search(NULL, symmetry, 0)
    cdef int64_t unpaired = NO_FAULT
    cdef Tensor* matrix = NULL
    cdef Layout layout
    found[0] = False
    if tensor.shape[0] > tensor.values.length:
        return SPT_OK
    spti_family_layout(&layout, DENSE, 2)
    layout.types[1] = SPT_COMPRESSED
    # Without duplicates to sum, and so to name in a message, columns serve as well as rows.
    if rules_out_duplicates(&tensor.layout) and tensor.layout.order[0] == 1:
        layout.order[0], layout.order[1] = 1, 0
    if is_compressed_matrix(&tensor.layout) and rules_out_duplicates(&tensor.layout):
        layout.pos_width, layout.crd_width = tensor.layout.pos_width, tensor.layout.crd_width
    cdef spt_status status = spti_to_layout(job, tensor, &layout, SUM, &matrix)
    search.matrix = matrix
    status = status or spti_for_ranges(job, matrix.values.length, GRAIN, search_range, &search, &unpaired)
    found[0] = status == SPT_OK and unpaired == NO_FAULT and search.surplus == 0
    spti_tensor_release(matrix)
    return status
