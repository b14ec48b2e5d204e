from libc.float cimport FLT_MAX
from libc.math cimport fabs
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from sptstore.engine.base cimport SPT_FLOAT32, SPT_FLOAT64, STRIP, double_of, load_word, spt_dtype
from sptstore.engine.base.array cimport element, spti_load_indices, spti_store_indices
from sptstore.engine.base.dtypes cimport is_integral, is_signed_integer, largest_integer


cdef extern from "vector.h" nogil:
    bint widest_load "SPTI_WIDEST"(
        bint (*load)(const Array*, int64_t, int64_t, double*) noexcept nogil, const Array*, int64_t, int64_t, double*)
    bint widest_store "SPTI_WIDEST"(
        bint (*store)(const Array*, int64_t, int64_t, const double*, bint) noexcept nogil,
        const Array*, int64_t, int64_t, const double*, bint)


# AVX2 cannot convert between doubles and 64-bit integers. But the doubles around 1.5 * 2^52 are consecutive integers
# with consecutive bits, so adding that number converts any integer of 52 bits, its sign included.
cdef inline uint64_t pivot_bits() noexcept nogil:
    cdef uint64_t exponent = 1023 + 52, one_half = <uint64_t>1 << 51  # with a double's bias, above 52 bits of fraction
    return exponent << 52 | one_half


cdef inline uint64_t reach() noexcept nogil:
    return <uint64_t>1 << 51


# The range of an integer type, as far as the pivot reaches. Its length is a power of two.
cdef struct Interval:
    uint64_t below_zero
    uint64_t last  # counted from the lowest


cdef inline Interval interval_of(spt_dtype dtype) noexcept nogil:
    cdef Interval interval
    interval.last = min(largest_integer(dtype), reach() - 1)
    interval.below_zero = interval.last + 1 if is_signed_integer(dtype) else 0
    interval.last += interval.below_zero
    return interval


cdef bint load_integers(const Array* values, int64_t start, int64_t count, double* doubles) noexcept nogil:
    cdef uint64_t integers[STRIP]
    cdef Interval interval = interval_of(values.dtype)
    cdef uint64_t seen = 0
    cdef int64_t i
    spti_load_indices(values, start, count, <int64_t*>integers)
    for i in range(count):
        seen |= integers[i] + interval.below_zero
        doubles[i] = double_of(integers[i] + pivot_bits()) - double_of(pivot_bits())
    return seen <= interval.last


cdef bint load(const Array* values, int64_t start, int64_t count, double* doubles) noexcept nogil:
    cdef const float* floats = <const float*>element(values, start)
    cdef int64_t i
    if is_integral(values.dtype):
        return load_integers(values, start, count, doubles)
    if values.dtype == SPT_FLOAT64:
        memcpy(doubles, floats, count * sizeof(double))
    elif values.dtype == SPT_FLOAT32:
        for i in range(count):
            doubles[i] = floats[i]
    return values.dtype == SPT_FLOAT64 or values.dtype == SPT_FLOAT32


cdef extern bint spti_load_doubles(const Array* values, int64_t start, int64_t count, double* doubles) noexcept nogil:
    return values.stride == values.size and widest_load(load, values, start, count, doubles)


cdef bint store_integers(const Array* values, int64_t start, int64_t count, const double* doubles) noexcept nogil:
    cdef uint64_t integers[STRIP]
    cdef Interval interval = interval_of(values.dtype)
    cdef uint64_t seen = 0, changed = 0
    cdef double moved
    cdef int64_t i
    for i in range(count):
        moved = doubles[i] + double_of(pivot_bits())
        integers[i] = load_word(&moved) - pivot_bits()
        seen |= integers[i] + interval.below_zero
        changed |= moved - double_of(pivot_bits()) != doubles[i]
    spti_store_indices(values, start, count, <const int64_t*>integers)
    return seen <= interval.last and not changed


cdef bint store_floats(float* floats, int64_t count, const double* doubles, bint may_round) noexcept nogil:
    cdef uint64_t large = 0, changed = 0
    cdef int64_t i
    for i in range(count):
        floats[i] = <float>doubles[i]
        large |= fabs(doubles[i]) > FLT_MAX
    for i in range(0 if may_round else count):
        changed |= floats[i] != doubles[i]
    return not large and not changed


cdef bint store(
    const Array* values, int64_t start, int64_t count, const double* doubles, bint may_round
) noexcept nogil:
    if is_integral(values.dtype):
        return store_integers(values, start, count, doubles)
    if values.dtype == SPT_FLOAT32:
        return store_floats(<float*>element(values, start), count, doubles, may_round)
    if values.dtype == SPT_FLOAT64:
        memcpy(element(values, start), doubles, count * sizeof(double))
    return values.dtype == SPT_FLOAT64


cdef extern bint spti_store_doubles(
    const Array* values, int64_t start, int64_t count, const double* doubles, bint may_round
) noexcept nogil:
    return values.stride == values.size and widest_store(store, values, start, count, doubles, may_round)
