# A layout: level types, the map from dimensions to levels, and index widths.
#
# A region is a level with positions and the singleton levels that follow it: what MLIR calls a COO region.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport (
    MAX_LEVELS, SPT_MAX_RANK, SPT_SOA, is_dense, is_ordered, is_singleton, is_unique, spt_level_type, spt_status,
)
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.level_type cimport pads


# A width is 8, 16, 32, 64 or one of these.
cdef enum:
    OPEN_WIDTH = 0   # 32 where that fits, else 64
    INDEX_WIDTH = 1  # MLIR's `index`: 64 bits, left out of the encoding's text


# What a level holds of its dimension's coordinate.
cdef enum Part:
    WHOLE
    BLOCK_NUMBER  # floordiv
    IN_BLOCK      # mod


# Start from all zeros, so that layouts compare with memcmp.
cdef struct Layout:
    int ndim
    int levels
    spt_level_type types[MAX_LEVELS]
    int order[MAX_LEVELS]          # each level's dimension
    Part parts[MAX_LEVELS]         # set by spti_layout_finish
    int64_t blocks[SPT_MAX_RANK]   # each dimension's block size, or 0
    int pos_width
    int crd_width


# One of a tensor's index arrays, as MLIR lists them.
cdef struct LevelArray:
    int level
    bint is_positions
    int columns  # above 1 for an AoS region


cdef extern spt_status spti_check_rank(Job* job, int64_t rank) noexcept nogil
# Checks a layout whose other members are filled in. Every kernel relies on it.
cdef extern spt_status spti_layout_finish(Job* job, Layout* layout) noexcept nogil
# Whether the layouts are equal but for their widths.
cdef extern bint spti_same_levels(const Layout* a, const Layout* b) noexcept nogil
# Lists a layout's index arrays and returns their number, at most 2 * MAX_LEVELS.
cdef extern int spti_level_arrays(const Layout* layout, LevelArray* arrays) noexcept nogil
# The first level of the first AoS region, or -1.
cdef extern int spti_coo_start(const Layout* layout) noexcept nogil


cdef inline int region_start(const Layout* layout, int level) noexcept nogil:
    while is_singleton(layout.types[level]):
        level -= 1
    return level


# The level after the last of `level`'s region.
cdef inline int region_end(const Layout* layout, int level) noexcept nogil:
    level += 1
    while level < layout.levels and is_singleton(layout.types[level]):
        level += 1
    return level


# How many levels share the coordinates buffer that starts at `level`.
cdef inline int buffer_columns(const Layout* layout, int level) noexcept nogil:
    cdef int end = region_end(layout, level)
    return 1 if layout.types[end - 1] & SPT_SOA else end - level


cdef inline int leading_dense_levels(const Layout* layout) noexcept nogil:
    cdef int level = 0
    while level < layout.levels and is_dense(layout.types[level]):
        level += 1
    return level


cdef inline bint is_all_dense(const Layout* layout) noexcept nogil:
    return leading_dense_levels(layout) == layout.levels


# Whether the values are the cells of an array, in some order of its dimensions.
cdef inline bint is_plainly_dense(const Layout* layout) noexcept nogil:
    return is_all_dense(layout) and layout.levels == layout.ndim


# Whether a stored zero is padding rather than an entry of its own.
cdef inline bint has_padding(const Layout* layout) noexcept nogil:
    return layout.levels == 0 or pads(layout.types[layout.levels - 1])


# Whether entries are stored as they come, neither sorted nor merged.
cdef inline bint keeps_input_order(const Layout* layout) noexcept nogil:
    cdef int level
    for level in range(layout.levels):
        if is_ordered(layout.types[level]) or is_unique(layout.types[level]):
            return False
    return layout.levels > 0


cdef inline bint merges_duplicates(const Layout* layout) noexcept nogil:
    return layout.levels == 0 or is_unique(layout.types[layout.levels - 1])


# Whether the level types promise that no two stored entries share their coordinates.
cdef inline bint rules_out_duplicates(const Layout* layout) noexcept nogil:
    cdef int level = 0
    while level < layout.levels:
        level = region_end(layout, level)
        if not is_unique(layout.types[level - 1]):
            return False
    return True


# Whether one of the first `levels` levels is a singleton under a unique level, which then has room for one child each.
cdef inline bint has_only_children(const Layout* layout, int levels) noexcept nogil:
    cdef int level
    for level in range(1, levels):
        if is_singleton(layout.types[level]) and is_unique(layout.types[level - 1]):
            return True
    return False


# Whether the entries ascend by whole dimensions, without duplicates.
cdef inline bint is_strictly_sorted(const Layout* layout) noexcept nogil:
    cdef int level
    for level in range(layout.levels):
        if not is_ordered(layout.types[level]):
            return False
    return layout.levels == layout.ndim and rules_out_duplicates(layout)


# The outermost level that holds a part of a dimension.
cdef inline int level_of(const Layout* layout, int dimension) noexcept nogil:
    cdef int level = 0
    while layout.order[level] != dimension:
        level += 1
    return level


cdef inline int64_t level_coordinate(const Layout* layout, int level, int64_t coordinate) noexcept nogil:
    cdef int64_t block = layout.blocks[layout.order[level]]
    if layout.parts[level] == WHOLE:
        return coordinate
    return coordinate // block if layout.parts[level] == BLOCK_NUMBER else coordinate % block


# A dimension's coordinate is the sum over its levels of coordinate * weight.
cdef inline int64_t level_weight(const Layout* layout, int level) noexcept nogil:
    return layout.blocks[layout.order[level]] if layout.parts[level] == BLOCK_NUMBER else 1
