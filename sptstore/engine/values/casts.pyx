from libc.math cimport fabs, signbit
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from sptstore.engine.base cimport (
    SPT_COMPLEX64, SPT_ERROR_LAYOUT, SPT_OK, STRIP, ceil_div, fetch_add, load_word, saturated_product,
)
from sptstore.engine.base.array cimport element, move_array, release_array, spti_array_new
from sptstore.engine.base.dtypes cimport (
    NAN_AT_SIGN, has_zero, is_integral, part_dtype, spti_dtype_name, spti_dtype_size, spti_float_format,
)
from sptstore.engine.base.job cimport failure, spti_admit, spti_fail
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, accumulate, spti_for_ranges
from sptstore.engine.base.text cimport clear_text, spti_append
from sptstore.engine.values.number cimport spti_load_number, spti_loss_reason, spti_store_number


cdef extern from "support.h" nogil:
    const char* double_text "spti_double_text"(char* target, double value)


# The bits of a value, or of each half of a complex128, that are clear in a zero of either sign.
cdef uint64_t nonzero_mask(spt_dtype dtype) noexcept nogil:
    cdef spt_dtype part = part_dtype(dtype)
    if is_integral(dtype) or spti_float_format(part).specials == NAN_AT_SIGN:
        return ~<uint64_t>0
    cdef uint64_t mask = ~<uint64_t>0 >> (65 - 8 * spti_dtype_size(part))
    return mask | mask << 32 if dtype == SPT_COMPLEX64 else mask


cdef inline uint64_t value_bits(const char* value, int64_t size) noexcept nogil:
    if size == 8:
        return load_word(value)
    if size == 4:
        return (<const uint32_t*>value)[0]
    if size == 16:
        return load_word(value) | load_word(value + 8)
    return (<const uint16_t*>value)[0] if size == 2 else (<const uint8_t*>value)[0]


cdef extern int64_t spti_nonzero_slots(
    const Array* values, int64_t start, int64_t count, int64_t* slots
) noexcept nogil:
    cdef Array view = values[0]
    cdef uint64_t mask = nonzero_mask(view.dtype), always = not has_zero(view.dtype)
    cdef int64_t slot, found = 0
    for slot in range(start, start + count):
        slots[found] = slot
        found += (value_bits(element(&view, slot), view.size) & mask | always) != 0
    return found


cdef struct NonzeroCount:
    const Array* values
    int64_t* counts
    int64_t total


cdef int64_t count_range(void* context, Range part) noexcept nogil:
    cdef NonzeroCount* counting = <NonzeroCount*>context
    cdef int64_t slots[STRIP]
    cdef int64_t found = 0, start = part.begin
    while start < part.end:
        found += spti_nonzero_slots(counting.values, start, min(<int64_t>STRIP, part.end - start), slots)
        start += STRIP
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


cdef int64_t cast_range(void* context, Range part) noexcept nogil:
    cdef int64_t i
    for i in range(part.begin, part.end):
        if cast_one(<Cast*>context, i):
            return i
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
            spti_admit(job, saturated_product(values.length, spti_dtype_size(dtype)), "the values")
            or spti_array_new(job, &cast.target, dtype, values.length)
            or spti_for_ranges(job, values.length, GRAIN, cast_range, &cast, &lossy)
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
