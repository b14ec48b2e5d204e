# The digits of a blob, decoded on threads from wherever they are.

from libc.stdint cimport int64_t

from formats.front.stash cimport Stash
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.lexer cimport Lexer


# What follows the 0x of a string.
cdef struct HexDigits:
    const char* quote         # that opens the string, in the lexer's text
    int64_t count             # even
    const Stash* original     # that has them, or NULL if the lexer's text does
    int64_t offset            # of the first in the original


# Moves the cursor past a string of hex digits, and records where they are. `original` is NULL unless the lexer's text
# is its outline.
cdef extern spt_status spti_take_digits(Lexer* lexer, const Stash* original, HexDigits* digits) noexcept nogil
# Decodes `size` bytes from byte `start` on, and refuses any other character than a digit.
cdef extern spt_status spti_decode_digits(
    Lexer* lexer, const HexDigits* digits, int64_t start, int64_t size, unsigned char* out) noexcept nogil
