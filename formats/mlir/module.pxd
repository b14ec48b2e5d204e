# The constants in MLIR text. Operations are not parsed, so any dialect will do.

from libc.stdint cimport int64_t

from formats.mlir.definitions cimport Definitions
from formats.mlir.literal cimport Literal
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.stream cimport Bytes
from sptstore.engine.base.text cimport Span


# Start from all zeros, and end with spti_module_close whatever happened between.
cdef struct Module:
    Span text
    Bytes storage          # of the text, where it came from a stream
    bint is_bare           # the text is one literal, which has no key
    Definitions aliases
    Definitions constants  # in the order of the text


# Finds at least one constant, or fails. `text` must outlive the module.
cdef extern spt_status spti_module_scan(Job* job, Span text, Module* module) noexcept nogil
cdef extern void spti_module_close(Module* module) noexcept nogil
# Appends a constant's key: its name, and where several share that, `#1`, `#2` and so on.
cdef extern spt_status spti_module_key(Job* job, const Module* module, int64_t number, Bytes* key) noexcept nogil
# The constant with this key, or the only one if `key` starts at NULL.
cdef extern spt_status spti_module_pick(Job* job, const Module* module, Span key, int64_t* number) noexcept nogil
# Without `with_body`, only the kind and the type are set.
cdef extern spt_status spti_module_read(
    Job* job, const Module* module, int64_t number, bint with_body, Literal* literal) noexcept nogil
