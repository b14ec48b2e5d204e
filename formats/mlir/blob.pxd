# A literal's numbers as one string of hex digits: little-endian, and for width 1 a bit each.

from libc.stdint cimport int64_t

from formats.mlir.literal cimport Literal
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.lexer cimport Lexer


# The cursor is at the quote, and the literal has its count.
cdef extern spt_status spti_read_blob(Lexer* lexer, Literal* literal) noexcept nogil
# The digits of `count` values from `start`, which is a multiple of 8. Returns their end.
cdef extern char* spti_print_blob(char* out, const Literal* literal, int64_t start, int64_t count) noexcept nogil
