from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy

from formats.spt cimport BLOCK_ROWS, put_number
from formats.spt.decimals cimport spti_put_decimals
from formats.spt.dictionary cimport MANY_REPEATS, NO_REPEATS, SOME_REPEATS, Repeats, spti_put_dictionary, spti_repeats
from formats.spt.encodings cimport (
    COLUMN_HEAD_SIZE, DECIMALS, DICTIONARY, ENCODING_COUNT, SHIFTED, VERBATIM, Encoding, Words, is_wide_float,
    is_worth_decoding, side_by_side, stored_word,
)
from formats.spt.integer_encoder cimport spti_put_integers
from formats.spt.shifted cimport spti_put_shifted
from sptstore.engine.base.array cimport spti_copy_elements


cdef enum:
    # Bits a word, below which no further encoding is tried.
    FEW_FOR_FLOATS = 5
    FEW_FOR_INTEGERS = 8
    FEW_FOR_CHANCE = 20  # some of so short words repeat by chance, and a dictionary gains nothing by them
    TRIAL_ROOM = 2 * 8 * BLOCK_ROWS + ENCODER_ROOM  # twice the words: strays, codes and exponents take less


# The best body so far.
cdef struct Choice:
    Encoding encoding
    char* body  # not yet written while it is verbatim
    int64_t size


# Returns the end of a body, or NULL if a sample shows that the encoding does not suit the words.
ctypedef char* (*Encoder)(const Words* words, char* out) noexcept nogil


cdef void attempt(const Words* words, Encoding encoding, Encoder put, Choice* best) noexcept nogil:
    cdef char trial[TRIAL_ROOM]
    cdef char* end = put(words, trial)
    if end and is_worth_decoding(end - trial, best.size):
        best.encoding, best.size = encoding, end - trial
        memcpy(best.body, trial, best.size)


cdef inline bint takes_more_than(int bits, const Words* words, const Choice* best) noexcept nogil:
    return 8 * best.size > bits * words.count


# Tries the encodings that have inner columns.
cdef void improve(const Words* words, Encoding limit, Choice* best) noexcept nogil:
    cdef int few = FEW_FOR_FLOATS if is_wide_float(words.dtype) else FEW_FOR_INTEGERS
    if not takes_more_than(few, words, best):
        return
    cdef Repeats repeats = spti_repeats(words) if limit > DICTIONARY else NO_REPEATS
    if repeats == MANY_REPEATS:
        attempt(words, DICTIONARY, spti_put_dictionary, best)
    if takes_more_than(FEW_FOR_INTEGERS, words, best):
        attempt(words, SHIFTED, spti_put_shifted, best)
        attempt(words, DECIMALS, spti_put_decimals, best)
    if repeats == SOME_REPEATS and takes_more_than(FEW_FOR_CHANCE, words, best):
        attempt(words, DICTIONARY, spti_put_dictionary, best)


cdef inline void copy_side_by_side(const Array* column, void* out) noexcept nogil:
    cdef Array target = side_by_side(column, out)
    spti_copy_elements(&target, column, column.length)


cdef inline void widen(const stored_word* words, int64_t count, int64_t stride, uint32_t* out) noexcept nogil:
    cdef int64_t i
    # The compiler vectorises only the first loop.
    if stride == sizeof(stored_word):
        for i in range(count):
            out[i] = words[i]
    else:
        for i in range(count):
            out[i] = (<const stored_word*>(<const char*>words + i * stride))[0]


# The column's words side by side, of at least four bytes each.
cdef inline const void* as_words(const Array* column, uint64_t* scratch) noexcept nogil:
    if column.size == 1:
        widen(<const uint8_t*>column.data, column.length, column.stride, <uint32_t*>scratch)
    elif column.size == 2:
        widen(<const uint16_t*>column.data, column.length, column.stride, <uint32_t*>scratch)
    elif column.stride == column.size:
        return column.data
    else:
        copy_side_by_side(column, scratch)
    return scratch


cdef char* put_column(const Array* column, Encoding limit, char* out, bint is_vector) noexcept nogil:
    cdef uint64_t scratch[BLOCK_ROWS]
    cdef Words words = Words(
        data=as_words(column, scratch), count=column.length, size=column.size, dtype=column.dtype, is_vector=is_vector,
        put_inner=put_column)
    cdef Choice best = Choice(encoding=VERBATIM, body=out + COLUMN_HEAD_SIZE, size=column.length * column.size)
    cdef Encoding encoding = VERBATIM
    cdef char* end = spti_put_integers(&words, limit < ENCODING_COUNT, &encoding, best.body)
    if end and end - best.body < best.size:
        best.encoding, best.size = encoding, end - best.body
    if limit > SHIFTED:
        improve(&words, limit, &best)
    if best.encoding == VERBATIM:
        copy_side_by_side(column, best.body)
    return put_number(put_number(out, best.size, 2), best.encoding, 1) + best.size


cdef extern char* spti_encode_column(const Array* column, char* out, bint is_vector) noexcept nogil:
    return put_column(column, ENCODING_COUNT, out, is_vector)
