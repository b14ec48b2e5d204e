# What the encoders and decoders of a column share. A column is an Array of at most BLOCK_ROWS words, at any stride.

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from formats.spt cimport number_at
from sptstore.engine.base cimport SPT_FLOAT32, SPT_FLOAT64, SPT_NO_DTYPE, spt_dtype
from sptstore.engine.base.array cimport Array
from sptstore.engine.base.text cimport Span


cdef enum Encoding:
    VERBATIM
    INTEGERS
    WHOLE_FLOATS
    REPEATING_INTEGERS
    REPEATING_WHOLE_FLOATS
    SHIFTED
    DECIMALS
    DICTIONARY
    ENCODING_COUNT


cdef enum:
    COLUMN_HEAD_SIZE = 3  # the body's length, then the encoding
    ROW_NUMBER_SIZE = 2


# Words of one and two bytes are worked on as four.
ctypedef fused word:
    uint32_t
    uint64_t


ctypedef fused stored_word:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


# What an encoding is given to write.
cdef struct Words:
    const void* data  # side by side, each as a `word`
    int64_t count
    int size
    spt_dtype dtype
    bint is_vector
    # Writes an inner column, in an encoding before `limit`, and returns its end.
    char* (*put_inner)(const Array* column, Encoding limit, char* out, bint is_vector) noexcept nogil


# What an encoding is given to read.
cdef struct Body:
    Span rest
    Encoding encoding
    bint is_vector
    # Takes an inner column from `rest`, or returns False if it is malformed.
    bint (*take_inner)(Body* body, const Array* column) noexcept nogil


cdef extern from "vector.h" nogil:
    bint take_apart "SPTI_APART"(bint (*take)(Body*, const Array*) noexcept nogil, bint is_vector, Body*, const Array*)


# Word i is base + x[i], where x[i] = (step + residual[i] + order * x[i - 1]) mod 2^span, and x[-1] is `start`.
cdef struct Recurrence:
    int span
    int order
    uint64_t base
    uint64_t step
    uint64_t start  # for the decoder alone


cdef inline Array integer_column(const void* data, int64_t count, int size, int stride) noexcept nogil:
    return Array(data=<char*>data, length=count, stride=stride, size=size, dtype=SPT_NO_DTYPE, buffer=NULL)


# A column like this one, with its words side by side at `data`.
cdef inline Array side_by_side(const Array* column, const void* data) noexcept nogil:
    cdef Array words = column[0]
    words.data, words.stride = <char*>data, column.size
    return words


# Writes an inner column of small integers, for which only the first encodings are worth trying.
cdef inline char* put_inner_integers(const Words* words, Array column, char* out) noexcept nogil:
    return words.put_inner(&column, SHIFTED, out, words.is_vector)


cdef inline bint take_inner_integers(Body* body, void* out, int64_t count, int size) noexcept nogil:
    cdef Array column = integer_column(out, count, size, size)
    return body.take_inner(body, &column)


cdef inline int64_t body_length(const char* head) noexcept nogil:
    return number_at(head, 2)


cdef inline int span_size(int span) noexcept nogil:
    return (span + 7) // 8


cdef inline bint is_wide_float(spt_dtype dtype) noexcept nogil:
    return dtype == SPT_FLOAT32 or dtype == SPT_FLOAT64


# A slower encoding must save a sixteenth.
cdef inline bint is_worth_decoding(int64_t size, int64_t simpler_size) noexcept nogil:
    return size < simpler_size - simpler_size // 16


cdef inline uint64_t word_at(const Words* words, int64_t row) noexcept nogil:
    return (<const uint64_t*>words.data)[row] if words.size == 8 else (<const uint32_t*>words.data)[row]
