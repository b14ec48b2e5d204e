# What the encoder and the decoder of a column share. A column is an Array of at most BLOCK_ROWS words, at any stride.

from libc.stdint cimport int64_t, uint32_t, uint64_t

from formats.spt cimport number_at
from sptstore.engine.base cimport SPT_FLOAT32, SPT_FLOAT64, spt_dtype


cdef enum Encoding:
    VERBATIM
    INTEGERS
    WHOLE_FLOATS


cdef enum:
    COLUMN_HEAD_SIZE = 3  # the body's length, then the encoding
    ROW_NUMBER_SIZE = 2


# Words of one and two bytes are worked on as four.
ctypedef fused word:
    uint32_t
    uint64_t


# Word i is base + x[i], where x[i] = (step + residual[i] + order * x[i - 1]) mod 2^span, and x[-1] is `start`.
cdef struct Recurrence:
    int span
    int order
    uint64_t base
    uint64_t step
    uint64_t start


cdef inline int64_t body_length(const char* head) noexcept nogil:
    return number_at(head, 2)


cdef inline int span_size(int span) noexcept nogil:
    return (span + 7) // 8


cdef inline bint may_be_whole(spt_dtype dtype) noexcept nogil:
    return dtype == SPT_FLOAT32 or dtype == SPT_FLOAT64
