# One number or string of a literal, from its text.

from libc.stdint cimport int64_t

from formats.element cimport Element, StringPlace
from formats.stream cimport Bytes
from sptstore.engine.base cimport spt_status
from sptstore.engine.lexer cimport Lexer


# One part of a numeric value.
cdef extern spt_status spti_read_part(Lexer* lexer, const Element* element, char* part) noexcept nogil
# A sparse literal's index, which is below `extent`.
cdef extern spt_status spti_read_index(Lexer* lexer, int64_t extent, int64_t* index) noexcept nogil
# Appends the string's bytes to `strings`.
cdef extern spt_status spti_read_string(Lexer* lexer, Bytes* strings, StringPlace* place) noexcept nogil


cdef inline bint is_hex_digit(unsigned char byte) noexcept nogil:
    return (<unsigned char>(byte - c'0') < 10) | (<unsigned char>((byte | 32) - c'a') < 6)


cdef inline unsigned char digit_value(unsigned char hex_digit) noexcept nogil:
    return (hex_digit & 15) + (9 if hex_digit & 64 else 0)
