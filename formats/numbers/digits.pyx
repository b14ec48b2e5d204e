# Shortest digits by Giulietti's Schubfach method, which needs only a number's rounding interval and
# so serves every float type.

from libc.math cimport fabs, isfinite, isnan
from libc.string cimport memcpy

from formats.numbers.powers cimport INTEGER_POWER, LOWEST_POWER, POWER_HIGH, POWER_LOW, binary_exponent
from sptstore.engine.base cimport (
    SPT_FLOAT8_E8M0FNU, SPT_FLOAT64, STRIP, leading_zeros, load_word, multiply_wide, rarely,
)
from sptstore.engine.base.dtypes cimport FloatFormat, spti_float_format


cdef extern from "vector.h" nogil:
    void widest "SPTI_WIDEST"(
        void (*function)(const double*, int64_t, spt_dtype, Digits*) noexcept nogil,
        const double*, int64_t, spt_dtype, Digits*)


cdef enum:
    # Whole numbers below this print in full: float16's 65504 as "65500" would be no shorter, and
    # would mislead a reader that takes it as a double.
    PRINTED_WHOLE = 1 << 24
    FRACTION_BITS = 52                       # of a double
    LOWEST_EXPONENT = -1022 - FRACTION_BITS  # of a double's last bit


cdef struct Binary:
    uint64_t significand
    int exponent
    bint narrow_below  # at a power of two, the neighbour below is half as far


cdef struct Shortest:
    uint64_t digits
    int exponent


cdef inline Binary decompose(double value, spt_dtype dtype) noexcept nogil:
    cdef uint64_t bits = load_word(&value), one = <uint64_t>1 << FRACTION_BITS
    cdef int biased = bits >> FRACTION_BITS, lowest = LOWEST_EXPONENT, shift = 0
    cdef FloatFormat format
    cdef Binary binary
    binary.significand = bits & (one - 1) | (one if biased else 0)
    binary.exponent = max(biased, 1) - 1 + LOWEST_EXPONENT
    binary.narrow_below = binary.significand == one
    if dtype != SPT_FLOAT64 and dtype != SPT_FLOAT8_E8M0FNU:
        format = spti_float_format(dtype)
        lowest = 1 - format.bias - format.mantissa_bits
        shift = max(FRACTION_BITS - format.mantissa_bits, lowest - binary.exponent)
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


cdef inline Shortest shortest(Binary binary) noexcept nogil:
    cdef Shortest result
    # In units of 10^exponent the interval is at least 1 wide and less than 10. Over 2^22, 1262611 is log10(2),
    # and 524031 is log10(4 / 3), for an interval that is a quarter narrower.
    result.exponent = (binary.exponent * 1262611 - (524031 if binary.narrow_below else 0)) >> 22
    cdef int shift = binary.exponent + binary_exponent(-result.exponent) + 1
    cdef uint64_t quarters = 4 * binary.significand, is_open = binary.significand & 1
    cdef uint64_t value = scale_to_odd(quarters << shift, -result.exponent)
    cdef uint64_t low = scale_to_odd((quarters - 2 + binary.narrow_below) << shift, -result.exponent) + is_open
    cdef uint64_t high = scale_to_odd((quarters + 2) << shift, -result.exponent) - is_open

    # These three count quarters of a unit.
    cdef uint64_t units = value // 4, tens = value // 40
    cdef bint ten_below = low <= 40 * tens, ten_above = 40 * tens + 40 <= high
    cdef bint unit_below = low <= 4 * units, unit_above = 4 * units + 4 <= high
    cdef bint nearer_above = value + (units & 1) > 4 * units + 2
    cdef bint by_tens = (tens != 0) & (ten_below != ten_above)
    units += unit_above if unit_below != unit_above else nearer_above
    result.digits = tens + ten_above if by_tens else units
    result.exponent += by_tens
    return result


# Most data was decimal once. With at most 15 digits, any decimal that reads back is the only one.
cdef inline bint has_six_decimals(double value, Shortest* decimal) noexcept nogil:
    if not value < 1e9:
        return False
    cdef int64_t millionths = <int64_t>(value * 1e6 + 0.5)
    decimal.digits, decimal.exponent = millionths, -6
    return <double>millionths / 1e6 == value


cdef inline Shortest decimal_of(double value, spt_dtype dtype) noexcept nogil:
    cdef Shortest decimal
    if dtype == SPT_FLOAT64:
        if has_six_decimals(value, &decimal):
            return decimal
    elif value < PRINTED_WHOLE and value == <int64_t>value:
        decimal.digits, decimal.exponent = <int64_t>value, 0
        return decimal
    return shortest(decompose(value, dtype))


# The bytes of a word of digits up to its last that is not 0.
cdef inline int used_bytes(uint64_t digits) noexcept nogil:
    return 8 - (leading_zeros(digits | 1) >> 3) - (digits == 0)


# Scales the number up to 17 digits, a double's most, so that each has a fixed place and no step needs a branch.
cdef inline void spell(Shortest decimal, Digits* out) noexcept nogil:
    # 1233 / 2^12 is log10(2), so this is the number of digits or one less.
    cdef int length = (64 - leading_zeros(decimal.digits | 1)) * 1233 >> 12
    length += (decimal.digits | 1) >= INTEGER_POWER[length]
    cdef uint64_t scaled = decimal.digits * INTEGER_POWER[17 - length]
    cdef uint64_t head = scaled // 1_000_000_000, rest = scaled - head * 1_000_000_000
    cdef uint64_t first = eight_digits(head), second = 0, last = 0
    out.length = used_bytes(first | 1)
    if rest:
        second, last = eight_digits(rest // 10), rest % 10
        out.length = 17 if last else 8 + used_bytes(second)
    store_word(out.text, first | zeros_text())
    store_word(out.text + 8, second | zeros_text())
    store_word(out.text + 16, last | zeros_text())
    out.point = length + decimal.exponent if decimal.digits else 1


cdef void shortest_digits(const double* values, int64_t count, spt_dtype dtype, Digits* out) noexcept nogil:
    cdef Shortest decimals[STRIP]
    cdef int64_t i
    for i in range(count):
        decimals[i] = decimal_of(fabs(values[i]) if isfinite(values[i]) else 0, dtype)
    for i in range(count):
        spell(decimals[i], &out[i])
        out[i].negative, out[i].is_finite = load_word(&values[i]) >> 63, isfinite(values[i])
        if rarely(not out[i].is_finite):
            memcpy(out[i].text, <const char*>"nan" if isnan(values[i]) else <const char*>"inf", 3)
            out[i].negative = values[i] < 0


cdef extern void spti_shortest_digits(const double* values, int64_t count, spt_dtype dtype, Digits* out) noexcept nogil:
    widest(shortest_digits, values, count, dtype, out)


# Python's repr is positional from 10^-4 up to 10^16, and has an exponent elsewhere. Copies have fixed sizes, for speed.
cdef extern char* spti_print_digits(char* out, const Digits* digits, bint marked) noexcept nogil:
    cdef int length = digits.length, point = digits.point
    out[0] = c'-'
    out += digits.negative
    if -4 < point <= 0:
        memcpy(out, b"0.000000", 8)
        memcpy(out + 2 - point, digits.text, 24)
        return out + 2 - point + length
    memcpy(out, digits.text, 16)
    if rarely(not digits.is_finite):
        return out + 3
    if length <= point <= 16:
        memcpy(out + point, b".0", 2)
        return out + point + 2 * marked
    cdef int whole = point if 0 < point <= 16 else 1
    out[whole] = c'.'
    memcpy(out + whole + 1, digits.text + whole, 16)
    out += length + (length > whole)
    if whole == point:
        return out
    out[0] = c'e'
    return print_integer(out + 1, point < 1, point - 1 if point >= 1 else 1 - point)
