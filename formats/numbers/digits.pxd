# Numbers to text. Each function returns the end of what it wrote, and may scribble on up to
# NUMBER_ROOM bytes from `out`.

from libc.stdint cimport int64_t, uint64_t

from sptstore.engine.base cimport spt_dtype, store_word, trailing_zeros


cdef enum:
    NUMBER_ROOM = 64
    LONGEST_NUMBER = 24        # "-1.2345678901234567e-308"
    SHORT_LIMIT = 100_000_000  # eight digits, which fill a word


# The text of a whole number below SHORT_LIMIT.
cdef struct Word:
    uint64_t text
    uint64_t length


# A real's digits, ready to be laid out: 0.text * 10^point.
cdef struct Digits:
    char text[32]  # "inf" or "nan" where it is not finite
    int length
    int point
    bint negative
    bint is_finite


# The fewest digits that read back as the same `dtype` value, for each of at most STRIP values.
cdef extern void spti_shortest_digits(const double* values, int64_t count, spt_dtype dtype, Digits* out) noexcept nogil
# Lays the digits out as Python does. With `marked`, a whole number gets ".0".
cdef extern char* spti_print_digits(char* out, const Digits* digits, bint marked) noexcept nogil


cdef inline char* print_real(char* out, double value, spt_dtype dtype, bint marked) noexcept nogil:
    cdef Digits digits
    spti_shortest_digits(&value, 1, dtype, &digits)
    return spti_print_digits(out, &digits, marked)


# "00000000", which or-ed with a word of digits' values makes their text.
cdef inline uint64_t zeros_text() noexcept nogil:
    return 0x3030303030303030ULL


# A number below 10^8 as one digit a byte, split in halves three times over. Products divide every lane at once:
# 10486 is 2^20 / 100 and 103 is 2^10 / 10, rounded up, and both are exact for numbers this small.
cdef inline uint64_t eight_digits(uint64_t number) noexcept nogil:
    cdef uint64_t high = number // 10000
    cdef uint64_t lanes = high | (number - high * 10000) << 32
    high = (lanes * 10486 >> 20) & 0x7F0000007FULL
    lanes = high | (lanes - high * 100) << 16
    high = (lanes * 103 >> 10) & 0x000F000F000F000FULL
    return high | (lanes - high * 10) << 8


cdef inline Word short_word(uint64_t number) noexcept nogil:
    cdef uint64_t digits = eight_digits(number)
    # The leading zeros, but for the last digit, as a number of bits in whole bytes.
    cdef int padding = trailing_zeros(digits | <uint64_t>1 << 56) & 56
    cdef Word word
    word.text, word.length = (digits | zeros_text()) >> padding, 8 - (padding >> 3)
    return word


cdef inline char* print_word(char* out, Word word) noexcept nogil:
    store_word(out, word.text)
    return out + word.length


cdef inline char* print_padded(char* out, uint64_t number) noexcept nogil:
    store_word(out, eight_digits(number) | zeros_text())
    return out + 8


cdef inline char* print_unsigned(char* out, uint64_t number) noexcept nogil:
    cdef uint64_t step = SHORT_LIMIT
    if number < step:
        return print_word(out, short_word(number))
    cdef uint64_t high = number // step
    if high < step:
        out = print_word(out, short_word(high))
    else:
        out = print_padded(print_word(out, short_word(high // step)), high % step)
    return print_padded(out, number - high * step)


cdef inline char* print_integer(char* out, bint negative, uint64_t magnitude) noexcept nogil:
    out[0] = c'-'
    return print_unsigned(out + negative, magnitude)
