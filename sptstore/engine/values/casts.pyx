from libc.math cimport fabs, signbit
from libc.string cimport memset

from sptstore.engine.base cimport SPT_COMPLEX64, SPT_ERROR_LAYOUT, SPT_OK, STRIP, ceil_div, fetch_add, saturated_product
from sptstore.engine.base.array cimport element, move_array, release_array, spti_array_new, spti_copy_elements, tail
from sptstore.engine.base.dtypes cimport (
    NAN_AT_SIGN, has_zero, is_complex, is_integral, part_dtype, spti_dtype_name, spti_dtype_size, spti_float_format,
)
from sptstore.engine.base.job cimport failure, spti_fail, spti_require_memory
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, accumulate, spti_for_ranges
from sptstore.engine.base.text cimport clear_text, spti_append
from sptstore.engine.values.doubles cimport spti_load_doubles, spti_store_doubles
from sptstore.engine.values.number cimport spti_load_number, spti_loss_reason, spti_store_number


cdef extern from "support.h" nogil:
    const char* double_text "spti_double_text"(char* target, double value)


cdef extern from "vector.h" nogil:
    int64_t widest_count "SPTI_WIDEST"(
        int64_t (*count)(const Array*, int64_t, int64_t) noexcept nogil, const Array*, int64_t, int64_t)
    void widest_tally "SPTI_WIDEST"(
        void (*tally)(Array, int64_t, int64_t*, int64_t) noexcept nogil, Array, int64_t, int64_t*, int64_t)


cdef enum:
    CAST_GRAIN = 4 * GRAIN  # a huge page of the result for each range, or two threads would both clear it


ctypedef fused word:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef extern uint64_t spti_nonzero_mask(spt_dtype dtype) noexcept nogil:
    cdef spt_dtype part = part_dtype(dtype)
    if is_integral(dtype) or spti_float_format(part).specials == NAN_AT_SIGN:
        return ~<uint64_t>0
    cdef uint64_t mask = ~<uint64_t>0 >> (65 - 8 * spti_dtype_size(part))
    return mask | mask << 32 if dtype == SPT_COMPLEX64 else mask


cdef extern int64_t spti_nonzero_slots(
    const Array* values, int64_t start, int64_t count, int64_t* slots
) noexcept nogil:
    cdef Array view = values[0]
    cdef uint64_t mask = spti_nonzero_mask(view.dtype), always = not has_zero(view.dtype)
    cdef int64_t slot, found = 0
    for slot in range(start, start + count):
        slots[found] = slot
        found += (value_bits(element(&view, slot), view.size) & mask | always) != 0
    return found


cdef int64_t count_words(const word* words, int64_t count, uint64_t mask) noexcept nogil:
    cdef int64_t i, found = 0
    for i in range(count):
        found += <word>(words[i] & <word>mask) != 0
    return found


cdef int64_t count_slots(const Array* values, int64_t start, int64_t count) noexcept nogil:
    cdef uint64_t mask = spti_nonzero_mask(values.dtype)
    cdef const char* data = element(values, start)
    cdef int64_t i, found = 0
    if values.stride != values.size or values.size > 8 or values.dtype == SPT_COMPLEX64:
        for i in range(count):
            found += value_bits(data + i * values.stride, values.size) & mask != 0
        return found
    if values.size == 8:
        return count_words(<const uint64_t*>data, count, mask)
    if values.size == 4:
        return count_words(<const uint32_t*>data, count, mask)
    if values.size == 2:
        return count_words(<const uint16_t*>data, count, mask)
    return count_words(<const uint8_t*>data, count, mask)


cdef extern int64_t spti_count_nonzero_slots(const Array* values, int64_t start, int64_t count) noexcept nogil:
    return widest_count(count_slots, values, start, count) if has_zero(values.dtype) else count


cdef void tally_words(const word* words, int64_t count, uint64_t mask, int64_t* totals) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        totals[i] += <word>(words[i] & <word>mask) != 0


cdef void tally_slots(Array values, int64_t count, int64_t* totals, int64_t step) noexcept nogil:
    cdef uint64_t mask = spti_nonzero_mask(values.dtype), always = not has_zero(values.dtype)
    cdef int64_t i
    if step != 1 or always or values.stride != values.size or values.size > 8 or values.dtype == SPT_COMPLEX64:
        for i in range(count):
            totals[i * step] += (value_bits(element(&values, i), values.size) & mask | always) != 0
    elif values.size == 8:
        tally_words(<const uint64_t*>values.data, count, mask, totals)
    elif values.size == 4:
        tally_words(<const uint32_t*>values.data, count, mask, totals)
    elif values.size == 2:
        tally_words(<const uint16_t*>values.data, count, mask, totals)
    else:
        tally_words(<const uint8_t*>values.data, count, mask, totals)


cdef extern void spti_tally_nonzero(
    const Array* values, int64_t start, int64_t count, int64_t* totals, int64_t step
) noexcept nogil:
    widest_tally(tally_slots, tail(values, start), count, totals, step)


cdef struct NonzeroCount:
    const Array* values
    int64_t* counts
    int64_t total


cdef int64_t count_range(void* context, Range part) noexcept nogil:
    cdef NonzeroCount* counting = <NonzeroCount*>context
    cdef int64_t found = spti_count_nonzero_slots(counting.values, part.begin, part.end - part.begin)
    if counting.counts:
        counting.counts[part.number] = found
    fetch_add(&counting.total, found)
    return NO_FAULT


cdef extern spt_status spti_count_nonzero_values(
    Job* job, const Array* values, int64_t* offsets, int64_t* total
) noexcept nogil:
    cdef NonzeroCount counting
    counting.values, counting.counts, counting.total = values, offsets, 0
    if spti_for_ranges(job, values.length, GRAIN, count_range, &counting, NULL):
        return failure(job)
    if offsets:
        accumulate(offsets, ceil_div(values.length, GRAIN), 1)
    total[0] = counting.total
    return SPT_OK


cdef struct Cast:
    const Array* source
    Array target


cdef inline Loss cast_one(const Cast* cast, int64_t index) noexcept nogil:
    return spti_store_number(
        cast.target.dtype, element(&cast.target, index),
        spti_load_number(cast.source.dtype, element(cast.source, index)))


# The elements from `start` on as reals, of which a contiguous complex array has two for each.
cdef inline Array parts_from(const Array* values, int64_t start) noexcept nogil:
    cdef Array parts = tail(values, start)
    if is_complex(parts.dtype) and parts.stride == parts.size:
        parts.dtype = part_dtype(parts.dtype)
        parts.stride = parts.size = parts.size // 2
    return parts


# Returns False to leave at most STRIP // 2 values to `cast_one`.
cdef bint cast_as_doubles(const Cast* cast, int64_t start, int64_t count) noexcept nogil:
    cdef double doubles[STRIP]
    cdef double reals[STRIP]
    cdef Array source = parts_from(cast.source, start), target = parts_from(&cast.target, start), staged = target
    cdef bint may_round = not is_integral(source.dtype)
    if is_complex(cast.source.dtype):
        count *= 2
        if not is_complex(cast.target.dtype):
            return False
    if not spti_load_doubles(&source, 0, count, doubles):
        return False
    if is_complex(cast.source.dtype) or not is_complex(cast.target.dtype):
        return spti_store_doubles(&target, 0, count, doubles, may_round)
    # The imaginary parts are zero already.
    staged.data, target.stride = <char*>reals, cast.target.stride
    if not spti_store_doubles(&staged, 0, count, doubles, may_round):
        return False
    spti_copy_elements(&target, &staged, count)
    return True


cdef int64_t cast_range(void* context, Range part) noexcept nogil:
    cdef Cast* cast = <Cast*>context
    cdef int64_t i, count, start = part.begin
    while start < part.end:
        count = min(<int64_t>STRIP // 2, part.end - start)
        if not cast_as_doubles(cast, start, count):
            for i in range(start, start + count):
                if cast_one(cast, i):
                    return i
        start += count
    return NO_FAULT


cdef extern spt_status spti_cast_values(Job* job, Array* values, spt_dtype dtype) noexcept nogil:
    cdef Cast cast
    cdef int64_t lossy = NO_FAULT
    if values.dtype == dtype:
        return SPT_OK
    memset(&cast, 0, sizeof(cast))
    cast.source = values
    try:
        if (
            spti_require_memory(job, saturated_product(values.length, spti_dtype_size(dtype)), "the values")
            or spti_array_new(job, &cast.target, dtype, values.length)
            or spti_for_ranges(job, values.length, CAST_GRAIN, cast_range, &cast, &lossy)
        ):
            return failure(job)
        if lossy != NO_FAULT:
            return spti_refuse_cast(
                job, spti_load_number(values.dtype, element(values, lossy)), dtype, cast_one(&cast, lossy))
        move_array(values, &cast.target)
        return SPT_OK
    finally:
        release_array(&cast.target)


cdef extern spt_status spti_refuse_cast(Job* job, Number number, spt_dtype dtype, Loss loss) noexcept nogil:
    cdef Text text
    return spti_fail(
        job, SPT_ERROR_LAYOUT, "the value %s %s %s",
        spti_number_text(&text, number), spti_loss_reason(loss), spti_dtype_name(dtype))


cdef extern const char* spti_number_text(Text* text, Number number) noexcept nogil:
    cdef char digits[32]
    clear_text(text)
    if number.is_integer:
        if number.negative:
            spti_append(text, "-")
        spti_append(text, "%lu", number.magnitude)
    else:
        spti_append(text, "%s", double_text(digits, number.real))
    if number.imag != 0:
        spti_append(text, "%c%sj", c'-' if signbit(number.imag) else c'+', double_text(digits, fabs(number.imag)))
    return text.data
