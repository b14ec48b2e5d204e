# Level types: which bit patterns are valid, their text, and MLIR's numbering.

from libc.stdint cimport uint64_t

from sptstore.engine.base cimport (
    SPT_BATCH, SPT_COMPRESSED, SPT_DENSE, SPT_LOOSE_COMPRESSED, SPT_SINGLETON, SPT_STRUCTURED, is_any, spt_level_type,
    spt_status,
)
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.lexer cimport Lexer
from sptstore.engine.base.text cimport Span, Text


cdef enum:
    # Bits 9 to 15 are free for more formats or properties.
    FORMAT_BITS = SPT_DENSE | SPT_COMPRESSED | SPT_SINGLETON | SPT_LOOSE_COMPRESSED | SPT_STRUCTURED | SPT_BATCH
    GROUP_KEPT_SHIFT = 16
    GROUP_SIZE_SHIFT = 24
    LARGEST_GROUP = 255  # n and m have a byte each


cdef extern spt_status spti_level_type_check(Job* job, uint64_t value) noexcept nogil
# The format bit with this name, or 0.
cdef extern spt_level_type spti_level_format_named(Span name) noexcept nogil
# Takes "compressed(nonunique)" and the older "compressed-nu".
cdef extern spt_status spti_level_type_read(Lexer* lexer, spt_level_type* level) noexcept nogil
cdef extern spt_status spti_level_type_parse(Job* job, Span text, spt_level_type* level) noexcept nogil
cdef extern void spti_level_type_print(Text* text, spt_level_type level) noexcept nogil
cdef extern uint64_t spti_level_type_to_mlir(spt_level_type level) noexcept nogil
cdef extern spt_status spti_level_type_from_mlir(Job* job, uint64_t value, spt_level_type* level) noexcept nogil


# The n and m of an n:m level.
cdef inline int group_kept(spt_level_type level) noexcept nogil:
    return (level >> GROUP_KEPT_SHIFT) & LARGEST_GROUP


cdef inline int group_size(spt_level_type level) noexcept nogil:
    return level >> GROUP_SIZE_SHIFT


cdef inline bint has_positions(spt_level_type level) noexcept nogil:
    return is_any(level, SPT_COMPRESSED | SPT_LOOSE_COMPRESSED)


cdef inline bint has_coordinates(spt_level_type level) noexcept nogil:
    return is_any(level, SPT_COMPRESSED | SPT_LOOSE_COMPRESSED | SPT_SINGLETON | SPT_STRUCTURED)


# Whether the level has slots that no entry asked for.
cdef inline bint pads(spt_level_type level) noexcept nogil:
    return is_any(level, SPT_DENSE | SPT_STRUCTURED | SPT_BATCH)
