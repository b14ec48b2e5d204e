from libc.math cimport INFINITY, NAN, fabs, floor, ilogb, isfinite, isinf, isnan, ldexp, nearbyint, signbit

from sptstore.engine.base.dtypes cimport FINITE_ONLY, IEEE, NAN_AT_SIGN, POWERS_ONLY


cdef inline uint64_t sign_bit(FloatFormat format) noexcept nogil:
    return <uint64_t>1 << (format.exponent_bits + format.mantissa_bits)


cdef inline uint64_t largest_finite(FloatFormat format) noexcept nogil:
    if format.specials == IEEE:
        return sign_bit(format) - (<uint64_t>1 << format.mantissa_bits) - 1
    # The pattern of all ones is a number in these two, and NaN in the others.
    return sign_bit(format) - (1 if format.specials in (NAN_AT_SIGN, FINITE_ONLY) else 2)


# The exponent that a non-zero `value` would be stored with.
cdef inline int stored_exponent(FloatFormat format, double value) noexcept nogil:
    # Where there are subnormals, they share the exponent that is stored as 1.
    cdef int lowest_stored = 0 if format.specials == POWERS_ONLY else 1
    return max(ilogb(value), lowest_stored - format.bias)


cdef extern double spti_minifloat_decode(FloatFormat format, uint64_t bits) noexcept nogil:
    cdef uint64_t magnitude = bits & (sign_bit(format) - 1)
    cdef uint64_t one = <uint64_t>1 << format.mantissa_bits
    cdef int exponent = magnitude >> format.mantissa_bits
    cdef double value
    if format.specials == NAN_AT_SIGN and bits == sign_bit(format):
        return NAN
    if magnitude > largest_finite(format):
        value = INFINITY if format.specials == IEEE and magnitude % one == 0 else NAN
    elif exponent == 0 and format.specials != POWERS_ONLY:
        value = ldexp(magnitude, 1 - format.bias - format.mantissa_bits)
    else:
        value = ldexp(one + magnitude % one, exponent - format.bias - format.mantissa_bits)
    return -value if bits & sign_bit(format) else value


cdef extern bint spti_minifloat_encode(FloatFormat format, double value, uint64_t* bits) noexcept nogil:
    cdef uint64_t one = <uint64_t>1 << format.mantissa_bits
    cdef uint64_t magnitude = 0
    cdef int exponent
    if isnan(value):
        if format.specials == FINITE_ONLY:
            return False
        if format.specials == IEEE:
            magnitude = largest_finite(format) + 1 + one // 2
        else:
            magnitude = largest_finite(format) + 1
    elif isinf(value):
        if format.specials != IEEE:
            return False
        magnitude = largest_finite(format) + 1
    elif format.specials == POWERS_ONLY and value < ldexp(1, -format.bias):
        return False
    elif value != 0:
        # A mantissa that rounds up to two carries into the exponent by itself.
        exponent = stored_exponent(format, value)
        magnitude = <uint64_t>nearbyint(ldexp(fabs(value), format.mantissa_bits - exponent))
        magnitude += (exponent + format.bias) * one - one
        if magnitude > largest_finite(format):
            return False
    if signbit(value) and format.specials != POWERS_ONLY and (format.specials != NAN_AT_SIGN or magnitude):
        magnitude |= sign_bit(format)
    bits[0] = magnitude
    return True


cdef extern uint64_t spti_minifloat_overflow(FloatFormat format, bint negative) noexcept nogil:
    cdef uint64_t magnitude = largest_finite(format) + (format.specials != FINITE_ONLY)
    return magnitude | sign_bit(format) if negative and format.specials != POWERS_ONLY else magnitude


cdef extern bint spti_minifloat_is_tie(FloatFormat format, double value) noexcept nogil:
    if value == 0 or not isfinite(value):
        return False
    cdef double scaled = ldexp(fabs(value), format.mantissa_bits - stored_exponent(format, value))
    return scaled - floor(scaled) == 0.5
