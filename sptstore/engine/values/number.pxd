# One value of any type, held exactly. Casts and comparisons all go through it.

from libc.stdint cimport int64_t, uint64_t

from sptstore.engine.base cimport spt_dtype


cdef struct Number:
    bint is_integer  # then `negative` and `magnitude` hold it; otherwise `real` and `imag`
    bint negative
    uint64_t magnitude
    double real
    double imag


# Why a type cannot hold a number.
cdef enum Loss:
    NO_LOSS
    OUT_OF_RANGE
    DROPS_FRACTION
    DROPS_IMAGINARY
    INEXACT_INTEGER


cdef extern Number spti_load_number(spt_dtype dtype, const char* source) noexcept nogil
# Floats may round. Any other change is a loss, and leaves `target` undefined.
cdef extern Loss spti_store_number(spt_dtype dtype, char* target, Number number) noexcept nogil
# Completes "the value ... <reason> <dtype>".
cdef extern const char* spti_loss_reason(Loss loss) noexcept nogil
# Exact, across types. NaN equals NaN.
cdef extern bint spti_numbers_equal(Number a, Number b) noexcept nogil


cdef inline Number integer_number(bint negative, uint64_t magnitude) noexcept nogil:
    cdef Number number
    number.is_integer = True
    number.negative = negative and magnitude != 0
    number.magnitude = magnitude
    number.real = number.imag = 0
    return number


cdef inline Number signed_number(int64_t value) noexcept nogil:
    return integer_number(value < 0, -<uint64_t>value if value < 0 else <uint64_t>value)


cdef inline Number float_number(double real, double imag) noexcept nogil:
    cdef Number number
    number.is_integer = number.negative = False
    number.magnitude = 0
    number.real = real
    number.imag = imag
    return number


cdef inline bint is_zero(Number number) noexcept nogil:
    return number.magnitude == 0 and number.real == 0 and number.imag == 0
