from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from formats.spt cimport BLOCK_ROWS, holds, low_bits, number_at, take_number
from formats.spt.encodings cimport (
    COLUMN_HEAD_SIZE, INTEGERS, ROW_NUMBER_SIZE, VERBATIM, WHOLE_FLOATS, Recurrence, body_length, may_be_whole,
    span_size, word,
)
from formats.spt.planes cimport spti_unpack_plane
from sptstore.engine.base.array cimport spti_copy_elements
from sptstore.engine.base.text cimport span_between, span_length
from sptstore.engine.platform.lanes cimport (
    LANES, Lanes, in_every_lane, last_in_every_lane, load_lanes, running_sums, store_lanes,
)


cdef extern from "vector.h" nogil:
    bint decode_with_vectors "SPTI_WITH_VECTORS"(
        bint (*decode)(Span, const Array*, bint, char*, bint) noexcept nogil, Span, const Array*, bint, char*, bint)


ctypedef fused result:
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double


cdef inline bint take_recurrence(Span* body, int size, Recurrence* recurrence) noexcept nogil:
    if not holds(body, 2):
        return False
    recurrence.span = take_number(body, 1)
    recurrence.order = take_number(body, 1)
    cdef int field = span_size(recurrence.span)
    if recurrence.span > 8 * size or recurrence.order > 1 or not holds(body, size + field * (1 + recurrence.order)):
        return False
    recurrence.base = take_number(body, size)
    recurrence.step = take_number(body, field)
    recurrence.start = take_number(body, field) if recurrence.order else 0
    return True


# Turns residuals into sums of order 1. Works on whole rows of lanes.
cdef inline void add_up(uint32_t* numbers, int64_t count, uint32_t step, uint32_t start) noexcept nogil:
    cdef Lanes steps = in_every_lane(step)
    cdef Lanes carried = in_every_lane(start)
    cdef Lanes sums
    cdef int64_t row
    for row in range((count + LANES - 1) // LANES):
        sums = running_sums(load_lanes(numbers + LANES * row) + steps)
        store_lanes(numbers + LANES * row, sums + carried)
        carried = carried + last_in_every_lane(sums)


cdef inline void put_typed(const word* numbers, int64_t count, Recurrence recurrence, result* out) noexcept nogil:
    cdef word step = recurrence.step, mask = low_bits(recurrence.span)
    cdef uint32_t short_base = recurrence.base
    cdef uint64_t base = recurrence.base, half = <uint64_t>1 << 30
    cdef int64_t i
    if result is float:
        for i in range(count):
            out[i] = <int32_t>(short_base + ((numbers[i] + step) & mask))
    elif result is double:
        # Only 32-bit integers can be converted in vectors.
        if mask < half and base + half < 2 * half:
            for i in range(count):
                out[i] = <int32_t>(short_base + ((numbers[i] + step) & mask))
        else:
            for i in range(count):
                out[i] = <int64_t>(base + ((numbers[i] + step) & mask))
    else:
        for i in range(count):
            out[i] = <result>base + <result>((numbers[i] + step) & mask)


# Finishes a recurrence of order 0.
cdef inline void put_words(
    const word* numbers, const Array* column, Recurrence recurrence, bint as_floats, char* out
) noexcept nogil:
    if column.size == 8 and as_floats:
        put_typed(numbers, column.length, recurrence, <double*>out)
    elif column.size == 8:
        put_typed(numbers, column.length, recurrence, <uint64_t*>out)
    elif word is uint64_t:
        pass  # only words of eight bytes have so wide a span
    elif as_floats:
        put_typed(numbers, column.length, recurrence, <float*>out)
    elif column.size == 4:
        put_typed(numbers, column.length, recurrence, <uint32_t*>out)
    elif column.size == 2:
        put_typed(numbers, column.length, recurrence, <uint16_t*>out)
    else:
        put_typed(numbers, column.length, recurrence, <uint8_t*>out)


cdef inline bint take_two_planes(
    Span* body, const Array* column, Recurrence recurrence, bint as_floats, char* out, bint is_vector
) noexcept nogil:
    cdef uint32_t low[BLOCK_ROWS]
    cdef uint32_t high[BLOCK_ROWS]
    cdef uint64_t numbers[BLOCK_ROWS]
    cdef uint64_t total = recurrence.start
    cdef int64_t i, count = column.length
    if not spti_unpack_plane(body, count, low, is_vector) or not spti_unpack_plane(body, count, high, is_vector):
        return False
    for i in range(count):
        numbers[i] = <uint64_t>high[i] << 32 | low[i]
    if recurrence.order:
        for i in range(count):
            total += numbers[i] + recurrence.step
            numbers[i] = total
        recurrence.step = 0
    put_words(&numbers[0], column, recurrence, as_floats, out)
    return True


cdef inline bint take_integers(
    Span* body, const Array* column, bint as_floats, char* out, bint is_vector
) noexcept nogil:
    cdef uint32_t numbers[BLOCK_ROWS]
    cdef Recurrence recurrence
    if not take_recurrence(body, column.size, &recurrence):
        return False
    if recurrence.span > 32:
        return take_two_planes(body, column, recurrence, as_floats, out, is_vector)
    if recurrence.span == 0:
        memset(numbers, 0, column.length * sizeof(uint32_t))
    elif not spti_unpack_plane(body, column.length, numbers, is_vector):
        return False
    elif recurrence.order:
        add_up(numbers, column.length, recurrence.step, recurrence.start)
        recurrence.step = 0
    put_words(&numbers[0], column, recurrence, as_floats, out)
    return True


cdef inline bint put_strays(const char* rows, int64_t strays, const Array* column, char* out) noexcept nogil:
    cdef const char* words = rows + strays * ROW_NUMBER_SIZE
    cdef int64_t i, row, before = -1
    for i in range(strays):
        row = number_at(rows + i * ROW_NUMBER_SIZE, ROW_NUMBER_SIZE)
        if not before < row < column.length:
            return False
        memcpy(out + row * column.size, words + i * column.size, column.size)
        before = row
    return True


# Of either encoding that packs. `out` gets the words side by side.
cdef bint decode_body(Span body, const Array* column, bint as_floats, char* out, bint is_vector) noexcept nogil:
    cdef int64_t strays = 0
    if as_floats:
        if not may_be_whole(column.dtype) or not holds(&body, ROW_NUMBER_SIZE):
            return False
        strays = take_number(&body, ROW_NUMBER_SIZE)
    cdef const char* rows = body.start
    if not holds(&body, strays * (ROW_NUMBER_SIZE + column.size)):
        return False
    body.start += strays * (ROW_NUMBER_SIZE + column.size)
    if not take_integers(&body, column, as_floats, out, is_vector):
        return False
    return body.start == body.end and put_strays(rows, strays, column, out)


cdef extern Verdict spti_decode_column(Span* rest, const Array* column, bint is_vector) noexcept nogil:
    cdef uint64_t scratch[BLOCK_ROWS]
    cdef Array words = column[0]
    cdef bint is_sound
    if not holds(rest, COLUMN_HEAD_SIZE) or not holds(rest, COLUMN_HEAD_SIZE + body_length(rest.start)):
        return MALFORMED
    cdef Span body = span_between(rest.start + COLUMN_HEAD_SIZE, rest.start + COLUMN_HEAD_SIZE)
    body.end += body_length(rest.start)
    cdef int encoding = number_at(body.start - 1, 1)
    rest.start = body.end
    if span_length(body) > column.length * column.size:
        return MALFORMED
    if column.data == NULL:
        return DECODED

    words.stride = column.size
    if encoding == VERBATIM:
        words.data = <char*>body.start
        is_sound = span_length(body) == column.length * column.size
    elif encoding in (INTEGERS, WHOLE_FLOATS):
        if column.stride != column.size:
            words.data = <char*>scratch
        if is_vector:
            is_sound = decode_with_vectors(decode_body, body, column, encoding == WHOLE_FLOATS, words.data, True)
        else:
            is_sound = decode_body(body, column, encoding == WHOLE_FLOATS, words.data, False)
    else:
        return UNKNOWN_ENCODING
    if not is_sound:
        return MALFORMED
    if words.data != column.data:
        spti_copy_elements(column, &words, column.length)
    return DECODED
