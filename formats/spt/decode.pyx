from libc.stdint cimport uint64_t

from formats.spt cimport BLOCK_ROWS, holds, number_at
from formats.spt.decimals cimport spti_take_decimals
from formats.spt.dictionary cimport spti_take_dictionary
from formats.spt.encodings cimport (
    COLUMN_HEAD_SIZE, DECIMALS, DICTIONARY, ENCODING_COUNT, SHIFTED, VERBATIM, Body, Encoding, body_length,
    side_by_side,
)
from formats.spt.integer_decoder cimport spti_take_integers
from formats.spt.shifted cimport spti_take_shifted
from sptstore.engine.base.array cimport spti_copy_elements
from sptstore.engine.base.text cimport span_between, span_length


cdef bint take_contiguous(Body* body, const Array* column) noexcept nogil:
    cdef bint is_sound
    if body.encoding == SHIFTED:
        is_sound = spti_take_shifted(body, column)
    elif body.encoding == DECIMALS:
        is_sound = spti_take_decimals(body, column)
    elif body.encoding == DICTIONARY:
        is_sound = spti_take_dictionary(body, column)
    else:
        is_sound = spti_take_integers(body, column)
    return is_sound and span_length(body.rest) == 0


cdef bint take_strided(Body* body, const Array* column) noexcept nogil:
    cdef uint64_t scratch[BLOCK_ROWS]
    cdef Array words = side_by_side(column, scratch)
    if not take_contiguous(body, &words):
        return False
    spti_copy_elements(column, &words, column.length)
    return True


cdef bint take_verbatim(Span body, const Array* column) noexcept nogil:
    cdef Array words = side_by_side(column, body.start)
    if span_length(body) != column.length * column.size:
        return False
    spti_copy_elements(column, &words, column.length)
    return True


# Only the encodings before `limit` are known.
cdef Verdict take_column(Span* rest, const Array* column, Encoding limit, bint is_vector) noexcept nogil:
    cdef Body body
    cdef bint is_sound
    if not holds(rest, COLUMN_HEAD_SIZE) or not holds(rest, COLUMN_HEAD_SIZE + body_length(rest.start)):
        return MALFORMED
    body.rest = span_between(rest.start + COLUMN_HEAD_SIZE, rest.start + COLUMN_HEAD_SIZE + body_length(rest.start))
    cdef int encoding = number_at(body.rest.start - 1, 1)
    rest.start = body.rest.end
    if span_length(body.rest) > column.length * column.size:
        return MALFORMED
    if column.data == NULL:
        return DECODED
    if encoding >= limit:
        return UNKNOWN_ENCODING
    body.encoding, body.is_vector, body.take_inner = <Encoding>encoding, is_vector, take_inner
    if encoding == VERBATIM:
        is_sound = take_verbatim(body.rest, column)
    elif column.stride == column.size:
        is_sound = take_contiguous(&body, column)
    else:
        is_sound = take_strided(&body, column)
    return DECODED if is_sound else MALFORMED


# An inner column has an earlier encoding than its outer one, which bounds the depth.
cdef bint take_inner(Body* body, const Array* column) noexcept nogil:
    return take_column(&body.rest, column, body.encoding, body.is_vector) == DECODED


cdef extern Verdict spti_decode_column(Span* rest, const Array* column, bint is_vector) noexcept nogil:
    return take_column(rest, column, ENCODING_COUNT, is_vector)
