# The named things in an MLIR module: its aliases and its constants.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.lexer cimport Lexer
from sptstore.engine.base.stream cimport Bytes, contents
from sptstore.engine.base.text cimport Span


cdef struct Definition:
    Span name          # an alias's has its sigil
    const char* value
    const char* type   # where a global states the type before its value; else NULL
    int64_t repeat     # counts from 1 among those that share a name; else 0


cdef struct Definitions:
    Bytes items


cdef extern spt_status spti_define(Job* job, Definitions* definitions, Definition definition) noexcept nogil
cdef extern void spti_sort_by_name(Definitions* definitions) noexcept nogil
# Sets each one's `repeat`, and leaves them in the order of the text.
cdef extern void spti_number_repeats(Definitions* definitions) noexcept nogil
# If an alias comes next, moves the cursor to what it stands for, and sets `after` to the end of its name.
# `aliases` are sorted by name, or NULL.
cdef extern spt_status spti_follow_alias(Lexer* lexer, const Definitions* aliases, const char** after) noexcept nogil


cdef inline int64_t definition_count(const Definitions* definitions) noexcept nogil:
    return definitions.items.length // sizeof(Definition)


cdef inline Definition* definition_at(const Definitions* definitions, int64_t number) noexcept nogil:
    return <Definition*>contents(&definitions.items).start + number
