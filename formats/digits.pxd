# Numbers to text. Each function returns the end of what it wrote, and may scribble on up to
# NUMBER_ROOM bytes from `out`.

from libc.stdint cimport uint64_t

from sptstore.engine.base cimport spt_dtype, store_word, trailing_zeros


cdef enum:
    NUMBER_ROOM = 64
    LONGEST_NUMBER = 24


# The fewest digits that read back as the same `dtype` value. With `marked`, a whole number gets ".0".
cdef extern char* spti_print_real(char* out, double value, spt_dtype dtype, bint marked) noexcept nogil


# A number below 10^8 as one digit a byte, split in halves three times over.
cdef inline uint64_t eight_digits(uint64_t number) noexcept nogil:
    cdef uint64_t high = number // 10000
    cdef uint64_t lanes = high | (number - high * 10000) << 32
    high = (lanes * 10486 >> 20) & 0x7F0000007FULL
    lanes = high | (lanes - high * 100) << 16
    high = (lanes * 103 >> 10) & 0x000F000F000F000FULL
    return high | (lanes - high * 10) << 8


cdef inline char* print_short(char* out, uint64_t number) noexcept nogil:
    cdef uint64_t digits = eight_digits(number)
    cdef int padding = trailing_zeros(digits | <uint64_t>1 << 56) & 56
    store_word(out, (digits | 0x3030303030303030ULL) >> padding)
    return out + 8 - (padding >> 3)


cdef inline char* print_padded(char* out, uint64_t number) noexcept nogil:
    store_word(out, eight_digits(number) | 0x3030303030303030ULL)
    return out + 8


cdef inline char* print_unsigned(char* out, uint64_t number) noexcept nogil:
    cdef uint64_t step = 100_000_000
    if number < step:
        return print_short(out, number)
    cdef uint64_t high = number // step
    out = print_short(out, high) if high < step else print_padded(print_short(out, high // step), high % step)
    return print_padded(out, number - high * step)


cdef inline char* print_integer(char* out, bint negative, uint64_t magnitude) noexcept nogil:
    out[0] = c'-'
    return print_unsigned(out + negative, magnitude)
