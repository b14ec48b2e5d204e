# The fast path's conversions, a column of tokens at a time.

from libc.stdint cimport int64_t, uint32_t, uint64_t

from sptstore.engine.base.array cimport Array


cdef enum:
    MAX_COLUMN = 256  # tokens, so that every pass's scratch stays in L1


cdef struct TokenColumn:
    const char* text
    const uint64_t* nondigits  # the text's bitmap
    const uint32_t* edges      # token i reaches from edges[i * stride] up to the edge after it
    int64_t stride
    int64_t count              # at most MAX_COLUMN
    bint vector


# These convert a column's tokens, and return how many they did before one that needs more care.
cdef extern int64_t spti_scan_index_column(TokenColumn column, int64_t base, int64_t* out) noexcept nogil
cdef extern int64_t spti_scan_integer_column(TokenColumn column, Array out) noexcept nogil
cdef extern int64_t spti_scan_real_column(TokenColumn column, Array out) noexcept nogil
