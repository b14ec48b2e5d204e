# Decimal text to numbers, correctly rounded and without the locale.

from libc.stdint cimport int64_t, uint64_t

from formats.text.numbers.powers cimport HIGHEST_POWER, LOWEST_POWER, POWER_HIGH, binary_exponent
from sptstore.engine.base cimport leading_zeros, multiply_wide, rarely, spt_dtype
from sptstore.engine.base.text cimport Span, is_digit
from sptstore.engine.values.number cimport Loss, Number


cdef enum:
    SAFE_DIGITS = 19  # 10^19 < 2^64, so this many decimal digits always fit a word


cdef enum DecimalKind:
    NOT_A_DECIMAL
    FINITE
    INFINITE
    NAN_VALUE


# A token as written: its significant digits, as an integer, times 10^scale.
cdef struct Decimal:
    DecimalKind kind
    bint negative
    Span digits     # from the first non-zero digit to the last; may hold the point
    int64_t count   # of digits; 0 for a zero
    int64_t scale


# Whether a token that is a number has neither a point nor an exponent.
cdef inline bint is_spelled_whole(Span token) noexcept nogil:
    cdef const char* at = token.start + 1
    while at < token.end and is_digit(at[0]):
        at += 1
    return at == token.end and token.start[0] != c'.'


cdef extern Decimal spti_scan_decimal(Span token) noexcept nogil
# The exact integer, or the loss that makes it none.
cdef extern Loss spti_decimal_integer(const Decimal* decimal, Number* number) noexcept nogil
# A double that rounds to `dtype` as the decimal itself would. False if it overflows a double.
cdef extern bint spti_decimal_real(const Decimal* decimal, spt_dtype dtype, double* value) noexcept nogil
# The sign of |decimal| - |value|, for finite numbers other than zero.
cdef extern int spti_decimal_compare(const Decimal* decimal, double value) noexcept nogil


# The bits of mantissa * 10^exponent, by one wide product (Eisel and Lemire). The power is cut to 64
# bits, so the normalised product is low by less than four. False when that could change the rounding,
# or the result is not a normal double.
cdef inline bint scale_quickly(uint64_t mantissa, int64_t exponent, uint64_t* bits) noexcept nogil:
    cdef uint64_t low = 0
    if rarely(<uint64_t>(exponent - LOWEST_POWER) > HIGHEST_POWER - LOWEST_POWER):
        return False
    cdef int64_t shift = leading_zeros(mantissa | 1)
    cdef uint64_t high = multiply_wide(mantissa << shift, POWER_HIGH[exponent - LOWEST_POWER], &low)
    cdef int64_t top = high >> 63
    # A double's bias is 1023, and the mantissa's leading one is at bit 63 - shift. One is left to be added below.
    cdef uint64_t biased = binary_exponent(exponent) + top - shift + (1023 + 63 - 1)
    high <<= 1 - top
    # The mantissa's leading one, and any carry from rounding it, add to the exponent.
    bits[0] = (biased << 52) + (((high >> 10) + 1) >> 1) if mantissa else 0
    # A double keeps 53 of the 64 bits, and the other 11 are a tie at 0x400. With its one and a carry, the exponent
    # must stay within 2046, the largest finite one.
    return (0x400 - high) & 0x7FF > 3 and biased <= 2046 - 2


cdef inline bint is_decimal(Span token) noexcept nogil:
    return spti_scan_decimal(token).kind != NOT_A_DECIMAL
