from libc.string cimport memcmp, memset

from sptstore.engine.base cimport SPT_BATCH, SPT_ERROR_LAYOUT, SPT_ERROR_LIMIT, SPT_OK, is_structured
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.model.level_type cimport group_size, has_coordinates, has_positions, spti_level_type_check


cdef extern spt_status spti_check_rank(Job* job, int64_t rank) noexcept nogil:
    if rank > SPT_MAX_RANK:
        return spti_fail(job, SPT_ERROR_LIMIT, "rank %ld is above the limit of %d", rank, SPT_MAX_RANK)
    return SPT_OK


cdef spt_status check_map(Job* job, Layout* layout) noexcept nogil:
    cdef int uses[SPT_MAX_RANK]
    cdef int level, dimension
    memset(uses, 0, sizeof(uses))
    for level in range(layout.levels):
        dimension = layout.order[level]
        if not 0 <= dimension < layout.ndim:
            return spti_fail(
                job, SPT_ERROR_LAYOUT, "level %d names dimension %d, but the rank is %d", level, dimension, layout.ndim)
        if layout.blocks[dimension]:
            layout.parts[level] = IN_BLOCK if uses[dimension] else BLOCK_NUMBER
        uses[dimension] += 1
    for dimension in range(layout.ndim):
        if layout.blocks[dimension] < 0 or layout.blocks[dimension] == 1:
            return spti_fail(job, SPT_ERROR_LAYOUT, "the block size of dimension %d must be above 1", dimension)
        if uses[dimension] != (2 if layout.blocks[dimension] else 1):
            return spti_fail(
                job, SPT_ERROR_LAYOUT,
                "dimension %d is in %d levels; it needs one, or with blocks one floordiv and then one mod",
                dimension, uses[dimension])
    return SPT_OK


cdef const char* misplaced_structured(const Layout* layout, int level) noexcept nogil:
    cdef int above, blocked = 0
    if level != layout.levels - 1:
        return "a structured level must be the last"
    for above in range(level):
        if not is_dense(layout.types[above]):
            return "only dense levels may come before a structured level"
        if layout.parts[above] == BLOCK_NUMBER:
            blocked += 1
            if blocked > 1 or layout.blocks[layout.order[above]] != group_size(layout.types[level]):
                return "structured[n, m] allows one blocked dimension, with block size m"
    return NULL


cdef const char* misplaced(const Layout* layout, int level) noexcept nogil:
    cdef spt_level_type current = layout.types[level], above = layout.types[level - 1] if level else SPT_BATCH
    if is_singleton(current) and is_singleton(above):
        if (current ^ above) & SPT_SOA:
            return "singleton levels in a region must be all soa or all not"
    elif is_singleton(current) and not has_positions(above):
        return "a singleton level must follow a compressed or loose_compressed level"
    if current == SPT_BATCH and above != SPT_BATCH:
        return "batch levels must come first"
    return misplaced_structured(layout, level) if is_structured(current) else NULL


cdef extern spt_status spti_layout_finish(Job* job, Layout* layout) noexcept nogil:
    cdef int level
    if check_map(job, layout):
        return failure(job)
    for level in range(layout.levels):
        if spti_level_type_check(job, layout.types[level]):
            return failure(job)
        if misplaced(layout, level):
            return spti_fail(job, SPT_ERROR_LAYOUT, "level %d: %s", level, misplaced(layout, level))
    return SPT_OK


cdef extern bint spti_same_levels(const Layout* a, const Layout* b) noexcept nogil:
    cdef Layout other = b[0]
    other.pos_width, other.crd_width = a.pos_width, a.crd_width
    return memcmp(a, &other, sizeof(Layout)) == 0


cdef extern int spti_level_arrays(const Layout* layout, LevelArray* arrays) noexcept nogil:
    cdef int level = 0, count = 0
    while level < layout.levels:
        if has_positions(layout.types[level]):
            arrays[count] = LevelArray(level, is_positions=True, columns=1)
            count += 1
        if has_coordinates(layout.types[level]):
            arrays[count] = LevelArray(level, is_positions=False, columns=buffer_columns(layout, level))
            count += 1
        level += buffer_columns(layout, level)
    return count


cdef extern int spti_coo_start(const Layout* layout) noexcept nogil:
    cdef int level
    for level in range(layout.levels):
        if buffer_columns(layout, level) > 1:
            return level
    return -1
