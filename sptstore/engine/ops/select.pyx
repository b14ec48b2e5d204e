from libc.string cimport memcpy

from sptstore.engine.base cimport MAX_LEVELS, SPT_ERROR_LAYOUT, SPT_OK, is_ordered, is_singleton
from sptstore.engine.base.array cimport element, index_at, set_index
from sptstore.engine.base.job cimport failure, spti_poll
from sptstore.engine.build.build cimport spti_build
from sptstore.engine.build.duplicates cimport SUM
from sptstore.engine.model.entries cimport (
    Entries, release_entries, spti_entries_new, spti_entries_reserve, spti_entries_trim, values_of,
)
from sptstore.engine.model.layout cimport IN_BLOCK, Layout, has_padding, is_all_dense, level_coordinate
from sptstore.engine.model.layout_names cimport COO, DENSE, spti_family_layout
from sptstore.engine.model.level cimport Level, Slots, children, spti_locate
from sptstore.engine.model.tensor cimport without_gaps
from sptstore.engine.model.traverse cimport Strip, spti_strip_coordinates, strip_capacity, strip_column
from sptstore.engine.values.number cimport is_zero, spti_load_number


cdef enum:
    POLL_MASK = (1 << 16) - 1


# The walk prunes by level coordinates, which for blocks admit more than the box does. What it
# finds waits in a strip for the exact test.
cdef struct Search:
    Job* job
    const Tensor* tensor
    const Box* box
    int64_t first[MAX_LEVELS]
    int64_t last[MAX_LEVELS]
    bint skips_zeros
    int64_t visited
    Strip candidates
    Entries found


cdef void bound_levels(Search* search) noexcept nogil:
    cdef const Layout* layout = &search.tensor.layout
    cdef int64_t first, last, size
    cdef int level
    for level in range(layout.levels):
        first, last = search.box.start[layout.order[level]], search.box.stop[layout.order[level]] - 1
        size = search.tensor.levels[level].size
        if layout.parts[level] == IN_BLOCK and first // size != last // size:
            first, last = 0, size - 1
        search.first[level] = level_coordinate(layout, level, first)
        search.last[level] = level_coordinate(layout, level, last)


cdef void keep_if_inside(Search* search, int64_t candidate) noexcept nogil:
    cdef const Tensor* tensor = search.tensor
    cdef const char* value = element(&tensor.values, search.candidates.slots[candidate])
    cdef Entries* found = &search.found
    cdef int64_t coordinate
    cdef int dimension, column = 0
    if search.skips_zeros and is_zero(spti_load_number(tensor.dtype, value)):
        return
    for dimension in range(tensor.layout.ndim):
        coordinate = strip_column(&search.candidates, dimension)[candidate]
        if not search.box.start[dimension] <= coordinate < search.box.stop[dimension]:
            return
        if not search.box.dropped[dimension]:
            set_index(&found.columns[column], found.count, coordinate - search.box.start[dimension])
            column += 1
    memcpy(element(values_of(found), found.count), value, tensor.values.size)
    found.count += 1


cdef spt_status sift_candidates(Search* search) noexcept nogil:
    cdef int64_t i
    if spti_entries_reserve(search.job, &search.found, search.candidates.count):
        return failure(search.job)
    spti_strip_coordinates(search.tensor, &search.candidates)
    for i in range(search.candidates.count):
        keep_if_inside(search, i)
    search.candidates.count = 0
    return SPT_OK


cdef inline spt_status visit(Search* search, int next_level, int64_t slot) noexcept nogil:
    if next_level < search.tensor.layout.levels:
        return walk(search, next_level, children(&search.tensor.levels[next_level], slot))
    search.candidates.slots[search.candidates.count] = slot
    search.candidates.count += 1
    return sift_candidates(search) if search.candidates.count == strip_capacity(search.tensor.layout.ndim) else SPT_OK


cdef spt_status walk(Search* search, int number, Slots siblings) noexcept nogil:
    cdef const Level* level = &search.tensor.levels[number]
    cdef int64_t slot, first = search.first[number], last = search.last[number]
    if is_ordered(level.type):
        siblings = spti_locate(level, siblings, first, last)
        # Under one coordinate, the next level of a run is in order across these slots.
        if first == last and number + 1 < search.tensor.layout.levels and is_singleton(level[1].type):
            return walk(search, number + 1, siblings)
    for slot in range(siblings.begin, siblings.end):
        search.visited += 1
        if search.visited & POLL_MASK == 0 and spti_poll(search.job, False):
            return failure(search.job)
        if is_ordered(level.type) or first <= index_at(&level.coordinates, slot) <= last:
            if visit(search, number + 1, slot):
                return failure(search.job)
    return SPT_OK


cdef spt_status build_part(
    Job* job, const Entries* entries, const int64_t* shape, const Layout* whole, Tensor** out
) noexcept nogil:
    cdef Layout plain
    cdef spt_status status
    if entries.rank == whole.ndim:
        status = spti_build(job, entries, shape, whole, SUM, out)
        if status != SPT_ERROR_LAYOUT:
            return status
    spti_family_layout(&plain, DENSE if is_all_dense(whole) and entries.rank < whole.ndim else COO, entries.rank)
    return spti_build(job, entries, shape, &plain, SUM, out)


cdef extern spt_status spti_slice(Job* job, const Tensor* tensor, const Box* box, Tensor** out) noexcept nogil:
    cdef Search search
    cdef int64_t shape[SPT_MAX_RANK]
    cdef bint empty = tensor.values.length == 0, aligned = True
    cdef int dimension, rank = 0
    for dimension in range(tensor.layout.ndim):
        shape[rank] = box.stop[dimension] - box.start[dimension]
        empty = empty or shape[rank] == 0
        aligned = aligned and shape[rank] % max(tensor.layout.blocks[dimension], 1) == 0
        rank += not box.dropped[dimension]
    search.job, search.tensor, search.box = job, without_gaps(tensor), box
    search.visited = search.candidates.count = 0
    # A result that is all padding anyway keeps its zeros, and so their signs.
    cdef bint stays_dense = rank == 0 or (is_all_dense(&tensor.layout) and (aligned or rank < tensor.layout.ndim))
    search.skips_zeros = has_padding(&tensor.layout) and not stays_dense
    try:
        if spti_entries_new(job, &search.found, rank, shape, tensor.dtype, 0):
            return failure(job)
        if not empty:
            bound_levels(&search)
            if visit(&search, 0, 0) or sift_candidates(&search):
                return failure(job)
        if spti_entries_trim(job, &search.found):
            return failure(job)
        return build_part(job, &search.found, shape, &tensor.layout, out)
    finally:
        release_entries(&search.found)
