# Whole arrays of values: zeros and casts.

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from sptstore.engine.base cimport load_word, spt_dtype, spt_status
from sptstore.engine.base.array cimport Array
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.text cimport Text
from sptstore.engine.values.number cimport Loss, Number


# The bits of a value, or of each half of a complex128, that are clear in a zero of either sign.
cdef extern uint64_t spti_nonzero_mask(spt_dtype dtype) noexcept nogil
# Lists which of at most STRIP slots from `start` are not zero, and returns how many.
cdef extern int64_t spti_nonzero_slots(const Array* values, int64_t start, int64_t count, int64_t* slots) noexcept nogil
# Counts how many of any number of slots from `start` are not zero.
cdef extern int64_t spti_count_nonzero_slots(const Array* values, int64_t start, int64_t count) noexcept nogil
# Adds 1 to totals[i * step] for each slot `start` + i that is not zero.
cdef extern void spti_tally_nonzero(
    const Array* values, int64_t start, int64_t count, int64_t* totals, int64_t step) noexcept nogil
# Counts the non-zero values. `offsets`, which may be NULL, gets the count before each GRAIN of them.
cdef extern spt_status spti_count_nonzero_values(
    Job* job, const Array* values, int64_t* offsets, int64_t* total) noexcept nogil
# Replaces `values` by their checked cast, unless they have that type already.
cdef extern spt_status spti_cast_values(Job* job, Array* values, spt_dtype dtype) noexcept nogil
cdef extern spt_status spti_refuse_cast(Job* job, Number number, spt_dtype dtype, Loss loss) noexcept nogil
# Replaces the text with a number, for a message.
cdef extern const char* spti_number_text(Text* text, Number number) noexcept nogil


# What spti_nonzero_mask applies to.
cdef inline uint64_t value_bits(const char* value, int64_t size) noexcept nogil:
    if size == 8:
        return load_word(value)
    if size == 4:
        return (<const uint32_t*>value)[0]
    if size == 16:
        return load_word(value) | load_word(value + 8)
    return (<const uint16_t*>value)[0] if size == 2 else (<const uint8_t*>value)[0]
