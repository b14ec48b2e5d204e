from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memset

from formats.spt cimport BLOCK_ROWS, holds, low_bits, take_number
from formats.spt.encodings cimport (
    REPEATING_INTEGERS, REPEATING_WHOLE_FLOATS, WHOLE_FLOATS, Recurrence, span_size, take_apart, word,
)
from formats.spt.planes cimport spti_unpack_plane
from formats.spt.references cimport spti_unpack_references
from formats.spt.strays cimport Strays, restore_strays, take_strays
from sptstore.engine.base.text cimport Span
from sptstore.engine.platform.lanes cimport (
    LANES, Lanes, in_every_lane, last_in_every_lane, load_lanes, running_sums, store_lanes,
)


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


cdef inline void restore_typed(const word* numbers, int64_t count, Recurrence recurrence, result* out) noexcept nogil:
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
    const word* numbers, const Array* column, Recurrence recurrence, bint as_floats
) noexcept nogil:
    cdef char* out = column.data
    if column.size == 8 and as_floats:
        restore_typed(numbers, column.length, recurrence, <double*>out)
    elif column.size == 8:
        restore_typed(numbers, column.length, recurrence, <uint64_t*>out)
    elif word is uint64_t:
        pass  # only words of eight bytes have so wide a span
    elif as_floats:
        restore_typed(numbers, column.length, recurrence, <float*>out)
    elif column.size == 4:
        restore_typed(numbers, column.length, recurrence, <uint32_t*>out)
    elif column.size == 2:
        restore_typed(numbers, column.length, recurrence, <uint16_t*>out)
    else:
        restore_typed(numbers, column.length, recurrence, <uint8_t*>out)


cdef inline bint take_plane(Body* body, int64_t count, uint32_t* numbers) noexcept nogil:
    if body.encoding in (REPEATING_INTEGERS, REPEATING_WHOLE_FLOATS):
        return spti_unpack_references(&body.rest, count, numbers, body.is_vector)
    return spti_unpack_plane(&body.rest, count, numbers, body.is_vector)


cdef inline bint take_two_planes(Body* body, const Array* column, Recurrence recurrence, bint as_floats) noexcept nogil:
    cdef uint32_t low[BLOCK_ROWS + LANES]
    cdef uint32_t high[BLOCK_ROWS + LANES]
    cdef uint64_t numbers[BLOCK_ROWS]
    cdef uint64_t total = recurrence.start
    cdef int64_t i, count = column.length
    if not take_plane(body, count, low) or not take_plane(body, count, high):
        return False
    for i in range(count):
        numbers[i] = <uint64_t>high[i] << 32 | low[i]
    if recurrence.order:
        for i in range(count):
            total += numbers[i] + recurrence.step
            numbers[i] = total
        recurrence.step = 0
    put_words(&numbers[0], column, recurrence, as_floats)
    return True


cdef inline bint take_integers(Body* body, const Array* column, bint as_floats) noexcept nogil:
    cdef uint32_t numbers[BLOCK_ROWS + LANES]
    cdef Recurrence recurrence
    if not take_recurrence(&body.rest, column.size, &recurrence):
        return False
    if recurrence.span > 32:
        return take_two_planes(body, column, recurrence, as_floats)
    if recurrence.span == 0:
        memset(numbers, 0, column.length * sizeof(uint32_t))
    elif not take_plane(body, column.length, numbers):
        return False
    elif recurrence.order:
        add_up(numbers, column.length, recurrence.step, recurrence.start)
        recurrence.step = 0
    put_words(&numbers[0], column, recurrence, as_floats)
    return True


cdef bint take_integer_body(Body* body, const Array* column) noexcept nogil:
    cdef bint as_floats = body.encoding in (WHOLE_FLOATS, REPEATING_WHOLE_FLOATS)
    cdef Strays strays = Strays(count=0, rows=NULL)
    if as_floats and not take_strays(&body.rest, column, &strays):
        return False
    return take_integers(body, column, as_floats) and (strays.count == 0 or restore_strays(strays, column))


cdef extern bint spti_take_integers(Body* body, const Array* column) noexcept nogil:
    return take_apart(take_integer_body, body.is_vector, body, column)
