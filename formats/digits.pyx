# Shortest digits by Giulietti's Schubfach method, which needs only a number's rounding interval and
# so serves every float type.

from libc.math cimport fabs, isfinite, isnan, signbit
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from formats.powers cimport INTEGER_POWER, LOWEST_POWER, POWER_HIGH, POWER_LOW, binary_exponent
from sptstore.engine.base cimport SPT_FLOAT8_E8M0FNU, SPT_FLOAT64, load_word, multiply_wide, rarely
from sptstore.engine.dtypes cimport FloatFormat, spti_float_format


cdef enum:
    # Whole numbers below this print in full: float16's 65504 as "65500" would be no shorter, and
    # would mislead a reader that takes it as a double.
    PRINTED_WHOLE = 1 << 24


cdef struct Binary:
    uint64_t significand
    int exponent
    bint narrow_below  # at a power of two, the neighbour below is half as far


cdef struct Digits:
    uint64_t digits
    int exponent


cdef inline Binary decompose(double value, spt_dtype dtype) noexcept nogil:
    cdef uint64_t bits = load_word(&value), one = <uint64_t>1 << 52
    cdef int biased = bits >> 52, lowest = -1074, shift = 0
    cdef FloatFormat format
    cdef Binary binary
    binary.significand = bits & (one - 1) | (one if biased else 0)
    binary.exponent = max(biased, 1) - 1075
    binary.narrow_below = binary.significand == one
    if dtype != SPT_FLOAT64 and dtype != SPT_FLOAT8_E8M0FNU:
        format = spti_float_format(dtype)
        lowest = 1 - format.bias - format.mantissa_bits
        shift = max(52 - format.mantissa_bits, lowest - binary.exponent)
    binary.significand >>= shift
    binary.exponent += shift
    binary.narrow_below &= binary.exponent > lowest
    return binary


# The top word of factor * 10^power's significand, made odd if anything was cut off.
cdef inline uint64_t scale_to_odd(uint64_t factor, int power) noexcept nogil:
    cdef uint64_t unused = 0, middle = 0
    cdef uint64_t carry = multiply_wide(factor, POWER_LOW[power - LOWEST_POWER], &unused)
    cdef uint64_t top = multiply_wide(factor, POWER_HIGH[power - LOWEST_POWER], &middle)
    middle += carry
    return (top + (middle < carry)) | (middle > 1)


cdef inline Digits shortest(Binary binary) noexcept nogil:
    cdef Digits result
    # In units of 10^exponent the interval is at least 1 wide and less than 10.
    result.exponent = (binary.exponent * 1262611 - (524031 if binary.narrow_below else 0)) >> 22
    cdef int shift = binary.exponent + binary_exponent(-result.exponent) + 1
    cdef uint64_t quarters = 4 * binary.significand, is_open = binary.significand & 1
    cdef uint64_t value = scale_to_odd(quarters << shift, -result.exponent)
    cdef uint64_t low = scale_to_odd((quarters - 2 + binary.narrow_below) << shift, -result.exponent) + is_open
    cdef uint64_t high = scale_to_odd((quarters + 2) << shift, -result.exponent) - is_open

    cdef uint64_t units = value // 4, tens = value // 40
    cdef bint ten_below = low <= 40 * tens, ten_above = 40 * tens + 40 <= high
    cdef bint unit_below = low <= 4 * units, unit_above = 4 * units + 4 <= high
    cdef bint nearer_above = value + (units & 1) > 4 * units + 2
    cdef bint by_tens = (tens != 0) & (ten_below != ten_above)
    units += unit_above if unit_below != unit_above else nearer_above
    result.digits = tens + ten_above if by_tens else units
    result.exponent += by_tens
    return result


cdef inline void drop_zeros(Digits* number, int count) noexcept nogil:
    if number.digits % INTEGER_POWER[count] == 0:
        number.digits //= INTEGER_POWER[count]
        number.exponent += count


cdef inline char* mark_whole(char* out, bint marked) noexcept nogil:
    memcpy(out, b".0", 2)
    return out + 2 * marked


# Positional over the range where Python's repr is, else with an exponent.
cdef inline char* lay_out(char* out, Digits number, bint marked) noexcept nogil:
    cdef char digits[48]
    cdef int length = print_unsigned(digits, number.digits) - digits
    cdef int point = length + number.exponent
    if -4 < point <= 0:
        memcpy(out, b"0.000000", 8)
        memcpy(out + 2 - point, digits, 24)
        return out + 2 - point + length
    memcpy(out, digits, 24)
    if length <= point <= 16:
        memset(out + length, c'0', 16)
        return mark_whole(out + point, marked)
    cdef int whole = point if 0 < point <= 16 else 1
    out[whole] = c'.'
    memcpy(out + whole + 1, digits + whole, 16)
    out += length + (length > whole)
    if whole == point:
        return out
    out[0] = c'e'
    return print_integer(out + 1, point < 1, point - 1 if point >= 1 else 1 - point)


cdef extern char* spti_print_real(char* out, double value, spt_dtype dtype, bint marked) noexcept nogil:
    out[0] = c'-'
    out += signbit(value) & (not isnan(value))
    value = fabs(value)
    if rarely(not isfinite(value)):
        memcpy(out, <const char*>"nan" if isnan(value) else <const char*>"inf", 3)
        return out + 3
    if value < PRINTED_WHOLE and value == <int64_t>value:
        return mark_whole(print_short(out, <int64_t>value), marked)
    cdef Digits number = shortest(decompose(value, dtype))
    if number.digits % 10 == 0:
        drop_zeros(&number, 8)
        drop_zeros(&number, 4)
        drop_zeros(&number, 2)
        drop_zeros(&number, 1)
        drop_zeros(&number, 1)
    return lay_out(out, number, marked)
