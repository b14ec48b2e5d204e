from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from formats.spt cimport BLOCK_ROWS, low_bits, put_number
from formats.spt.encodings cimport (
    COLUMN_HEAD_SIZE, INTEGERS, ROW_NUMBER_SIZE, VERBATIM, WHOLE_FLOATS, Encoding, Recurrence, may_be_whole, span_size,
    word,
)
from formats.spt.planes cimport GROUP, spti_pack_plane
from formats.spt.prediction cimport SAMPLE_SIZE, Sample, spti_predict
from sptstore.engine.base cimport bit_length, double_of, load_word
from sptstore.engine.base.array cimport spti_copy_elements


cdef extern from "vector.h" nogil:
    char* encode_with_vectors "SPTI_WITH_VECTORS"(
        char* (*encode)(const Array*, char*, bint) noexcept nogil, const Array*, char*, bint)


cdef enum:
    STRAY_SHARE = 8  # at most one row in this many is a stray
    GLANCE = 16      # rows that tell whether floats are worth trying as whole


cdef inline void find_span(const word* words, int64_t count, Recurrence* recurrence) noexcept nogil:
    # Words are compared as signed, so that small numbers of both signs lie together.
    cdef word sign = <word>1 << (8 * sizeof(word) - 1)
    cdef word lowest = words[0] ^ sign, highest = lowest
    cdef int64_t i
    for i in range(count):
        lowest = min(lowest, <word>(words[i] ^ sign))
        highest = max(highest, <word>(words[i] ^ sign))
    memset(recurrence, 0, sizeof(Recurrence))
    recurrence.base, recurrence.span = lowest ^ sign, bit_length(highest - lowest)


# Completes a recurrence that has its span, and returns about how many bits each word would take.
cdef inline int64_t predict(const word* words, int64_t count, Recurrence* recurrence) noexcept nogil:
    # An odd stride does not keep step with rows whose length is a power of two.
    cdef int64_t i, stride = max(<int64_t>0, (count - 1) // SAMPLE_SIZE - 1) | 1
    cdef Sample sample
    if recurrence.span == 0:
        return 0
    sample.count = min(<int64_t>SAMPLE_SIZE, count - 1)
    for i in range(sample.count):
        sample.values[i] = <word>(words[i * stride + 1] - recurrence.base)
        sample.before[i] = <word>(words[i * stride] - recurrence.base)
    cdef int64_t bits = spti_predict(&sample, recurrence)
    recurrence.start = (words[0] - recurrence.base - recurrence.step) & low_bits(recurrence.span)
    return bits // sample.count


cdef inline void find_residuals(
    const word* words, int64_t count, Recurrence recurrence, int shift, uint32_t* plane
) noexcept nogil:
    cdef word mask = low_bits(recurrence.span), step = recurrence.step, origin = recurrence.base + recurrence.step
    cdef int64_t i
    if recurrence.order:
        plane[0] = 0
        for i in range(1, count):
            plane[i] = <word>((words[i] - words[i - 1] - step) & mask) >> shift
    else:
        for i in range(count):
            plane[i] = <word>((words[i] - origin) & mask) >> shift
    memset(plane + count, 0, (-count & (GROUP - 1)) * sizeof(uint32_t))


cdef inline char* put_integers(
    const word* words, int64_t count, int size, Recurrence recurrence, char* out, bint is_vector
) noexcept nogil:
    cdef uint32_t plane[BLOCK_ROWS]
    cdef int shift
    out = put_number(put_number(out, recurrence.span, 1), recurrence.order, 1)
    out = put_number(out, recurrence.base, size)
    out = put_number(out, recurrence.step, span_size(recurrence.span))
    if recurrence.order:
        out = put_number(out, recurrence.start, span_size(recurrence.span))
    for shift in range(0, recurrence.span, 32):
        find_residuals(words, count, recurrence, shift, plane)
        out = spti_pack_plane(plane, count, out, is_vector)
    return out


# Returns whether the integer stands for exactly these bits.
cdef inline bint to_integer(word bits, word* integer) noexcept nogil:
    # What is too large for the conversion is masked to 0, without a branch, so that loops vectorise.
    cdef word safe, back = 0
    cdef float single = 0
    cdef double twice
    if word is uint32_t:
        safe = bits & -<uint32_t>(<int32_t>(bits & 0x7FFFFFFF) < (127 + 31) << 23)
        memcpy(&single, &safe, sizeof(safe))
        integer[0] = <int32_t>single
        single = <int32_t>integer[0]
        memcpy(&back, &single, sizeof(back))
    else:
        safe = bits & -<uint64_t>((bits >> 52 & 0x7FF) < 1023 + 63)
        integer[0] = <int64_t>double_of(safe)
        twice = <int64_t>integer[0]
        back = load_word(&twice)
    return back == bits


# Returns the number of strays.
cdef inline int64_t to_integers(const word* words, int64_t count, word* integers) noexcept nogil:
    cdef uint32_t whole = 0
    cdef int64_t i
    for i in range(count):
        whole += to_integer(words[i], &integers[i])
    return count - whole


# Also gives each stray the integer before it, which is cheap to pack.
cdef inline char* put_strays(const word* words, int64_t strays, word* integers, char* out) noexcept nogil:
    cdef char* rows = put_number(out, strays, ROW_NUMBER_SIZE)
    cdef int64_t row = 0
    out = rows + strays * ROW_NUMBER_SIZE
    while strays:
        if not to_integer(words[row], &integers[row]):
            rows = put_number(rows, row, ROW_NUMBER_SIZE)
            out = put_number(out, words[row], sizeof(word))
            integers[row] = integers[row - 1] if row else 0
            strays -= 1
        row += 1
    return out


# NULL unless nearly all are whole.
cdef inline char* put_whole_floats(const word* words, int64_t count, char* out, bint is_vector) noexcept nogil:
    cdef word integers[BLOCK_ROWS]
    cdef Recurrence recurrence
    if count > GLANCE and to_integers(words, GLANCE, integers) > GLANCE // 2:
        return NULL
    cdef int64_t strays = to_integers(words, count, integers)
    if strays > count // STRAY_SHARE:
        return NULL
    out = put_strays(words, strays, integers, out)
    find_span(&integers[0], count, &recurrence)
    predict(&integers[0], count, &recurrence)
    return put_integers(&integers[0], count, sizeof(word), recurrence, out, is_vector)


# Writes a body and returns its end, or NULL if the words are best left as they are.
cdef inline char* put_body(
    const word* words, const Array* column, Encoding* encoding, char* out, bint is_vector
) noexcept nogil:
    cdef Recurrence recurrence
    cdef int64_t most_bits = 8 * column.size - 1
    cdef char* end
    find_span(words, column.length, &recurrence)
    if recurrence.span and may_be_whole(column.dtype):
        end = put_whole_floats(words, column.length, out, is_vector)
        if end:
            encoding[0] = WHOLE_FLOATS
            return end
        # Fractions often share their exponents, but saving only those bits is not worth the time to unpack them.
        most_bits = 8 * column.size * 3 // 4
    if predict(words, column.length, &recurrence) > most_bits:
        return NULL
    encoding[0] = INTEGERS
    return put_integers(words, column.length, column.size, recurrence, out, is_vector)


cdef inline void copy_side_by_side(const Array* column, void* out) noexcept nogil:
    cdef Array target = column[0]
    target.data, target.stride = <char*>out, column.size
    spti_copy_elements(&target, column, column.length)


# The column's words side by side, of at least four bytes each.
cdef inline const void* as_words(const Array* column, uint64_t* scratch) noexcept nogil:
    cdef int64_t i, count = column.length, stride = column.stride
    cdef const char* data = column.data
    if column.size == 1:
        for i in range(count):
            (<uint32_t*>scratch)[i] = <uint8_t>data[i * stride]
    elif column.size == 2:
        for i in range(count):
            (<uint32_t*>scratch)[i] = (<const uint16_t*>(data + i * stride))[0]
    elif stride == column.size:
        return data
    else:
        copy_side_by_side(column, scratch)
    return scratch


cdef char* encode_column(const Array* column, char* out, bint is_vector) noexcept nogil:
    cdef uint64_t scratch[BLOCK_ROWS]
    cdef const void* words = as_words(column, scratch)
    cdef Encoding encoding = VERBATIM
    cdef char* body = out + COLUMN_HEAD_SIZE
    cdef char* end
    if column.size == 8:
        end = put_body(<const uint64_t*>words, column, &encoding, body, is_vector)
    else:
        end = put_body(<const uint32_t*>words, column, &encoding, body, is_vector)
    if end == NULL or end - body >= column.length * column.size:
        copy_side_by_side(column, body)
        encoding, end = VERBATIM, body + column.length * column.size
    put_number(put_number(out, end - body, 2), encoding, 1)
    return end


cdef extern char* spti_encode_column(const Array* column, char* out, bint is_vector) noexcept nogil:
    return encode_with_vectors(encode_column, column, out, True) if is_vector else encode_column(column, out, False)
