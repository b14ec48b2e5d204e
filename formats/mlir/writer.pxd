# Writing a tensor or a literal as a file of one constant.

from formats.front.file_format cimport Writing
from formats.mlir.literal cimport Literal, LiteralKind
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.text cimport Span


# Refuses a caller's element type, which may start at NULL, unless it is one of numbers.
cdef extern spt_status spti_check_element_type(Job* job, Span name) noexcept nogil
# Makes the literal to write from the writing's tensor or literal. Floats may round only if the options state the
# element type.
cdef extern spt_status spti_literal_to_write(
    const Writing* writing, LiteralKind kind, Span element_type, bint with_encoding, bint may_splat, Literal* made
) noexcept nogil
# Writes `#key = <literal>`. Without a key the name is "tensor". Whatever cannot be written is refused before the first
# byte.
cdef extern spt_status spti_write_mlir(Writing* writing) noexcept nogil
