# A literal's numbers as one string of hex digits, little-endian.
#
# In a literal's body, one value is a splat, and values of width 1 take a bit each. A resource's blob starts with its
# alignment, and then has whole bytes for every value.

from libc.stdint cimport int64_t

from formats.front.stash cimport Stash
from formats.mlir.literal cimport Literal
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.lexer cimport Lexer


cdef enum:
    ALIGNMENT_SIZE = 4  # bytes


# Reads a blob into the literal, which has its count. The cursor is at the quote. `original` is NULL unless the lexer's
# text is its outline.
cdef extern spt_status spti_read_blob(Lexer* lexer, const Stash* original, Literal* literal) noexcept nogil
# Reads a resource's blob likewise. Without `with_values`, only its length is checked.
cdef extern spt_status spti_read_resource(
    Lexer* lexer, const Stash* original, bint with_values, Literal* literal) noexcept nogil
# Prints the digits of `count` values from `start`, which is a multiple of 8, and returns their end.
cdef extern char* spti_print_blob(
    char* out, const Literal* literal, int64_t start, int64_t count, bint packs_bits) noexcept nogil
