# What is known of a module once it has been scanned.

from libc.stdint cimport int64_t

from formats.mlir.definitions cimport Definition, Definitions
from formats.mlir.module.outline cimport Outline
from sptstore.engine.base.stream cimport Bytes, contents
from sptstore.engine.base.text cimport Span


# Its pointers and spans are into the outline. A name that it lacks is empty.
cdef struct Constant:
    const char* value
    const char* type            # where a global states the type before its value; else NULL
    Span name                   # of its result, alias, global or attribute
    char sigil                  # of that name, or 0
    int64_t repeat              # counts from 1 among those that share a name; else 0
    Span symbol                 # of a global in generic form
    bint has_own_symbol         # no other constant goes by it
    Span resource_name
    const Definition* resource  # NULL where there is none of that name
    Span part                   # of the text, between lines of `// -----`


# Start from all zeros, and end with spti_module_close whatever happened between.
cdef struct Module:
    Outline outline
    bint is_bare           # the text is one literal, which has no key
    Definitions aliases
    Definitions resources  # each at the quote of its blob
    Bytes constants        # in the order of the text


cdef inline int64_t constant_count(const Module* module) noexcept nogil:
    return module.constants.length // sizeof(Constant)


cdef inline Constant* constant_at(const Module* module, int64_t number) noexcept nogil:
    return <Constant*>contents(&module.constants).start + number
