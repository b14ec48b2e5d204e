from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from formats.spt cimport BLOCK_ROWS, low_bits, put_number
from formats.spt.encodings cimport (
    INTEGERS, REPEATING_INTEGERS, REPEATING_WHOLE_FLOATS, WHOLE_FLOATS, Recurrence, is_wide_float, is_worth_decoding,
    span_size, word,
)
from formats.spt.planes cimport GROUP, PLACE_BITS, spti_pack_plane
from formats.spt.references cimport REFERENCES_ROOM, spti_pack_references
from formats.spt.strays cimport put_strays
from sptstore.engine.base cimport bit_length, double_of, load_word


cdef extern from "vector.h" nogil:
    char* integers_apart "SPTI_APART"(
        char* (*put)(const Words*, bint, Encoding*, char*) noexcept nogil, bint, const Words*, bint, Encoding*, char*)


cdef enum:
    STRAY_SHARE = 8      # at most one row in this many is a stray
    GLANCE = 16          # rows that tell whether floats are worth trying as whole
    SMALLEST_BODY = 48   # that references could shorten
    NARROW_SPAN = 6      # in which words repeat as often as their differences do
    CLEAR_GAIN = 3       # by which one order shrinks a body, for the other not to be tried
    RECURRENCE_ROOM = 32
    SAMPLE_SIZE = 64


# Words less the base.
cdef struct Sample:
    int64_t count
    uint64_t values[SAMPLE_SIZE]
    uint64_t before[SAMPLE_SIZE]  # the neighbour of each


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


cdef int64_t packed_bits(const uint64_t* numbers, int64_t count, uint64_t step, int span) noexcept nogil:
    cdef uint8_t of_length[65]
    cdef uint64_t residual, mask = low_bits(span)
    cdef int64_t i, width, widest = span, exceptions = 0
    memset(of_length, 0, sizeof(of_length))
    for i in range(count):
        residual = (numbers[i] - step) & mask
        of_length[bit_length(residual | 1) - (residual == 0)] += 1  # zeros are too common to branch on
    while widest and of_length[widest] == 0:
        widest -= 1
    cdef int64_t best = count * widest
    for width in range(widest - 1, -1, -1):
        exceptions += of_length[width + 1]
        best = min(best, count * width + exceptions * (PLACE_BITS + widest - width))
    return best


# The numbers lie on a circle of 2^span. This is the lowest but one, on the half circle either side of the first, so
# that a single number far below the others becomes an exception.
cdef uint64_t low_end(const uint64_t* numbers, int64_t count, int span) noexcept nogil:
    cdef uint64_t height, mask = low_bits(span), origin = numbers[0] + (<uint64_t>1 << (span - 1))
    cdef uint64_t lowest = mask, second = mask
    cdef int64_t i
    for i in range(count):
        height = (numbers[i] - origin) & mask
        second = min(second, max(lowest, height))
        lowest = min(lowest, height)
    return (origin + (second if count > 1 else lowest)) & mask


cdef void consider(
    const uint64_t* numbers, int64_t count, int order, uint64_t step, Recurrence* best, int64_t* fewest_bits
) noexcept nogil:
    cdef int64_t bits = packed_bits(numbers, count, step, best.span)
    # The sample is small, so a later and bolder choice must win clearly.
    if bits + count // 4 < fewest_bits[0]:
        best.order, best.step, fewest_bits[0] = order, step, bits


# Sets the order and the step of a recurrence that has its span. Returns about how many bits the sample would take.
cdef int64_t fit_sample(const Sample* sample, Recurrence* recurrence) noexcept nogil:
    cdef uint64_t differences[SAMPLE_SIZE]
    cdef int64_t i, count = sample.count, bits = packed_bits(sample.values, count, 0, recurrence.span)
    cdef bint never_repeats = True
    recurrence.order = recurrence.step = 0
    for i in range(count):
        differences[i] = sample.values[i] - sample.before[i]
        never_repeats &= differences[i] != 0
    # The same step cannot win at its second try.
    cdef uint64_t step = low_end(sample.values, count, recurrence.span)
    if step != 0:
        consider(sample.values, count, 0, step, recurrence, &bits)
    consider(differences, count, 1, never_repeats, recurrence, &bits)
    step = low_end(differences, count, recurrence.span)
    if step != <uint64_t>never_repeats:
        consider(differences, count, 1, step, recurrence, &bits)
    return bits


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
    return fit_sample(&sample, recurrence) // sample.count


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


cdef inline char* put_recurrence(Recurrence recurrence, uint64_t first_word, int size, char* out) noexcept nogil:
    cdef uint64_t start = (first_word - recurrence.base - recurrence.step) & low_bits(recurrence.span)
    out = put_number(put_number(out, recurrence.span, 1), recurrence.order, 1)
    out = put_number(out, recurrence.base, size)
    out = put_number(out, recurrence.step, span_size(recurrence.span))
    return put_number(out, start, span_size(recurrence.span)) if recurrence.order else out


cdef inline char* put_planes(const word* integers, const Words* words, Recurrence recurrence, char* out) noexcept nogil:
    cdef uint32_t plane[BLOCK_ROWS]
    cdef int shift
    out = put_recurrence(recurrence, integers[0], words.size, out)
    for shift in range(0, recurrence.span, 32):
        find_residuals(integers, words.count, recurrence, shift, plane)
        out = spti_pack_plane(plane, words.count, out, words.is_vector)
    return out


# Replaces the body at `out` if references shorten it, and returns its size.
cdef inline int64_t try_references(
    const word* integers, const Words* words, Recurrence recurrence, char* out, int64_t plain_size
) noexcept nogil:
    cdef uint32_t plane[BLOCK_ROWS]
    cdef char trial[RECURRENCE_ROOM + REFERENCES_ROOM]
    cdef int64_t size = plain_size
    cdef char* end
    cdef int _order
    for _order in range(2):
        find_residuals(integers, words.count, recurrence, 0, plane)
        end = put_recurrence(recurrence, integers[0], words.size, trial)
        end = spti_pack_references(plane, words.count, plain_size, end, words.is_vector)
        if end == NULL:
            # The order that packs best need not repeat: a stencil's differences are wide, but recur in every row.
            if recurrence.order or recurrence.span <= NARROW_SPAN:
                break
        else:
            if end - trial < size and is_worth_decoding(end - trial, plain_size):
                size = end - trial
                memcpy(out, trial, size)
            if size < plain_size // CLEAR_GAIN:
                break
        recurrence.order, recurrence.step = 1 - recurrence.order, 0
    return size


cdef inline char* put_integers(
    const word* integers, const Words* words, Recurrence recurrence, bint* has_references, char* out
) noexcept nogil:
    cdef int64_t plain_size = put_planes(integers, words, recurrence, out) - out, size = plain_size
    if plain_size >= SMALLEST_BODY and recurrence.span <= 32:
        size = try_references(integers, words, recurrence, out, plain_size)
    has_references[0] = size < plain_size
    return out + size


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
cdef inline int64_t to_integers(const word* floats, int64_t count, word* integers, uint8_t* is_whole) noexcept nogil:
    cdef uint32_t whole = 0
    cdef int64_t i
    for i in range(count):
        is_whole[i] = to_integer(floats[i], &integers[i])
        whole += is_whole[i]
    return count - whole


# NULL unless nearly all are whole.
cdef inline char* put_whole_floats(
    const word* floats, const Words* words, bint* has_references, char* out
) noexcept nogil:
    cdef word integers[BLOCK_ROWS]
    cdef uint8_t is_whole[BLOCK_ROWS]
    cdef int64_t start = 0, strays = 0
    cdef Recurrence recurrence
    if words.count > GLANCE and to_integers(floats, GLANCE, integers, is_whole) > GLANCE // 2:
        return NULL
    while start < words.count:
        strays += to_integers(
            floats + start, min(<int64_t>GROUP, words.count - start), &integers[start], &is_whole[start])
        if strays > words.count // STRAY_SHARE:
            return NULL
        start += GROUP
    out = put_strays(floats, is_whole, strays, integers, out)
    find_span(&integers[0], words.count, &recurrence)
    predict(&integers[0], words.count, &recurrence)
    return put_integers(&integers[0], words, recurrence, has_references, out)


cdef inline char* put_typed(
    const word* data, const Words* words, bint is_thorough, Encoding* encoding, char* out
) noexcept nogil:
    cdef Recurrence recurrence
    cdef int64_t most_bits = 8 * words.size - 1
    cdef bint has_references = False
    cdef char* end
    if is_wide_float(words.dtype) and memcmp(data, data + 1, (words.count - 1) * sizeof(word)):
        end = put_whole_floats(data, words, &has_references, out)
        if end:
            encoding[0] = REPEATING_WHOLE_FLOATS if has_references else WHOLE_FLOATS
            return end
        # Fractions often share their exponents, but saving only those bits is not worth the time to unpack them.
        if not is_thorough:
            most_bits = 8 * words.size * 3 // 4
    find_span(data, words.count, &recurrence)
    if predict(data, words.count, &recurrence) > most_bits:
        return NULL
    # Fractions that repeat are left to the dictionary, which is smaller and quicker to read.
    if is_wide_float(words.dtype):
        encoding[0] = INTEGERS
        return put_planes(data, words, recurrence, out)
    end = put_integers(data, words, recurrence, &has_references, out)
    encoding[0] = REPEATING_INTEGERS if has_references else INTEGERS
    return end


cdef char* put_integer_body(const Words* words, bint is_thorough, Encoding* encoding, char* out) noexcept nogil:
    if words.size == 8:
        return put_typed(<const uint64_t*>words.data, words, is_thorough, encoding, out)
    return put_typed(<const uint32_t*>words.data, words, is_thorough, encoding, out)


cdef extern char* spti_put_integers(const Words* words, bint is_thorough, Encoding* encoding, char* out) noexcept nogil:
    return integers_apart(put_integer_body, words.is_vector, words, is_thorough, encoding, out)
