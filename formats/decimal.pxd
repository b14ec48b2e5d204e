# Decimal text to numbers, correctly rounded and without the locale.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from formats.powers cimport EXACT_POWER, HIGHEST_POWER, LOWEST_POWER, POWER_HIGH, binary_exponent
from sptstore.engine.base cimport leading_zeros, multiply_wide, rarely, spt_dtype
from sptstore.engine.number cimport Loss, Number
from sptstore.engine.text cimport Span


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


cdef extern Decimal spti_scan_decimal(Span token) noexcept nogil
# The exact integer, or the loss that makes it none.
cdef extern Loss spti_decimal_integer(const Decimal* decimal, Number* number) noexcept nogil
# A double that rounds to `dtype` as the decimal itself would. False if it overflows a double.
cdef extern bint spti_decimal_real(const Decimal* decimal, spt_dtype dtype, double* value) noexcept nogil
# The sign of |decimal| - |value|, for finite numbers other than zero.
cdef extern int spti_decimal_compare(const Decimal* decimal, double value) noexcept nogil


# For a mantissa below 2^53 and an exponent within 22 of zero: both operands are exact, so the one
# rounding is the right one (Clinger).
cdef inline double scale_short(uint64_t mantissa, int exponent) noexcept nogil:
    if exponent <= 0:
        return <double><int64_t>mantissa / EXACT_POWER[-exponent]
    return <double><int64_t>mantissa * EXACT_POWER[exponent]


# mantissa * 10^exponent by one wide product (Eisel and Lemire). The power is cut to 64 bits, so the
# product is low by less than two in its high half. False when that could change the rounding, or
# the result is not a normal double.
cdef inline bint scale_long(uint64_t mantissa, int64_t exponent, double* value) noexcept nogil:
    cdef uint64_t low = 0
    if mantissa == 0:
        value[0] = 0
        return True
    if rarely(exponent < LOWEST_POWER or exponent > HIGHEST_POWER):
        return False
    cdef int shift = leading_zeros(mantissa)
    cdef uint64_t high = multiply_wide(mantissa << shift, POWER_HIGH[exponent - LOWEST_POWER], &low)
    cdef int dropped = 10 + (high >> 63)
    cdef uint64_t half = <uint64_t>1 << (dropped - 1)
    cdef uint64_t rest = high & (2 * half - 1)
    cdef int64_t biased = binary_exponent(exponent) + dropped - shift + 1076
    if rarely(rest == half - 1 or (rest == half and low == 0) or not 0 < biased < 2046):
        return False
    cdef uint64_t bits = ((biased - 1) << 52) + (high >> dropped) + (rest >= half)
    memcpy(value, &bits, 8)
    return True
