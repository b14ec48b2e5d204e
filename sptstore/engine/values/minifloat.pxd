# Floating-point formats narrower than a double, given by their parameters.

from libc.stdint cimport uint64_t

from sptstore.engine.base.dtypes cimport FloatFormat


cdef extern double spti_minifloat_decode(FloatFormat format, uint64_t bits) noexcept nogil
# Rounds to nearest, ties to even. False when the format has nothing near `value`.
cdef extern bint spti_minifloat_encode(FloatFormat format, double value, uint64_t* bits) noexcept nogil
# What MLIR makes of a number that is too large: infinity, else NaN, else the largest number.
cdef extern uint64_t spti_minifloat_overflow(FloatFormat format, bint negative) noexcept nogil
# Whether `value` lies exactly between two neighbours of the format.
cdef extern bint spti_minifloat_is_tie(FloatFormat format, double value) noexcept nogil
