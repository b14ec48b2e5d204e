# Each number becomes one word of text, padded with zero bytes. That is done a column at a time, in loops
# simple enough for the compiler to vectorise. The rows are then just those words, end to end.

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t

from formats.options cimport COMPLEX, PATTERN, REAL
from sptstore.engine.base cimport SPT_BOOL, SPT_FLOAT64, STRIP, leading_zeros, store_word, trailing_zeros
from sptstore.engine.base.array cimport Array, spti_gather_elements, spti_gather_indices
from sptstore.engine.base.dtypes cimport is_integral, is_signed_integer
from sptstore.engine.model.traverse cimport STRIP_COORDINATES
from sptstore.engine.ops.symmetry cimport GENERAL


cdef extern from "vector.h" nogil:
    char* widest "SPTI_WIDEST"(
        char* (*function)(char*, const RowStyle*, const Strip*) noexcept nogil, char*, const RowStyle*, const Strip*)


cdef enum:
    LIMIT = 10_000_000  # seven digits, which leave a word one byte for a sign or a separator


# Writes each number, below 10^8, as one digit a byte.
cdef void spell(const uint32_t* numbers, int64_t count, uint64_t* out) noexcept nogil:
    cdef uint32_t fours[STRIP]
    cdef uint16_t pairs[4 * STRIP]
    cdef uint32_t high
    cdef uint16_t number, half
    cdef int64_t i
    for i in range(count):
        high = numbers[i] // 10000
        fours[i] = high | (numbers[i] - high * 10000) << 16
    for i in range(2 * count):
        number = (<uint16_t*>fours)[i]
        half = number // 100
        pairs[2 * i], pairs[2 * i + 1] = half, number - half * 100
    for i in range(4 * count):
        half = pairs[i] // 10
        (<uint16_t*>out)[i] = half | (pairs[i] - half * 10) << 8


cdef inline uint64_t every_byte(uint64_t byte) noexcept nogil:
    return byte * 0x0101010101010101ULL


# Marks, by bit 4, each byte from the first digit that is not 0. The last digit always counts.
# `marks | marks << 1` is then 0x30, ASCII's 0, in just those bytes.
cdef inline uint64_t significant(uint64_t digits) noexcept nogil:
    digits |= <uint64_t>1 << 56
    return (digits | -digits) & every_byte(0x10)


cdef bint index_words(const int64_t* coordinates, int64_t count, uint64_t separator, uint64_t* out) noexcept nogil:
    cdef uint32_t numbers[STRIP]
    cdef uint64_t marks
    cdef int64_t i, room = 0
    for i in range(count):
        # This is negative if the index, which counts from 1, is above LIMIT - 1.
        room |= LIMIT - 2 - coordinates[i]
        numbers[i] = coordinates[i] + 1
    if room < 0:
        return False
    spell(numbers, count, out)
    for i in range(count):
        marks = significant(out[i])
        out[i] = (out[i] | marks | marks << 1) >> 8 | separator << 56
    return True


cdef struct Values:
    int64_t signs[STRIP]  # in the top bit
    uint32_t wholes[STRIP]
    uint32_t fractions[STRIP]  # in ten-millionths


cdef bint split_integers(const Array* stored, const Strip* strip, Values* values) noexcept nogil:
    cdef int64_t i, count = strip.count, lowest = -LIMIT if is_signed_integer(stored.dtype) else -1
    cdef int64_t misfits = 0
    spti_gather_indices(stored, strip.slots, count, values.signs)
    for i in range(count):
        misfits += (values.signs[i] <= lowest) | (values.signs[i] >= LIMIT)
        values.wholes[i], values.fractions[i] = -values.signs[i] if values.signs[i] < 0 else values.signs[i], 0
    return misfits == 0


cdef inline double in_millionths(double size) noexcept nogil:
    cdef double rounder = 4503599627370496.0  # 2^52, beyond which a double has no fraction
    return (size * 1e6 + rounder) - rounder


# Below 10^-4 the general path prints an exponent.
cdef inline bint is_short(double size) noexcept nogil:
    return (in_millionths(size) / 1e6 == size) & (size < LIMIT) & ((size >= 1e-4) | (size == 0))


cdef bint split_reals(const Array* stored, const Strip* strip, Values* values) noexcept nogil:
    cdef double* reals = <double*>values.signs
    cdef Array gathered = stored[0]
    cdef int64_t i, count = strip.count, misfits = 0
    cdef int32_t whole
    gathered.data, gathered.stride = <char*>reals, sizeof(double)
    spti_gather_elements(&gathered, stored, strip.slots, count)
    for i in range(count):
        misfits += not is_short(fabs(reals[i]))
    if misfits:
        return False
    for i in range(count):
        whole = <int32_t>fabs(reals[i])
        values.wholes[i], values.fractions[i] = whole, 10 * <int32_t>(in_millionths(fabs(reals[i])) - whole * 1e6)
    return True


# Two words for each value: its sign and whole part, and the rest of its line.
cdef void value_words(const Values* values, int64_t count, bint marked, uint64_t* out) noexcept nogil:
    cdef uint64_t* tails = out + count
    cdef uint64_t marks, minus, kept, end, shown = <uint64_t>marked << 8
    cdef int64_t i
    spell(values.wholes, count, out)
    for i in range(count):
        marks = significant(out[i])
        # For a negative value, 1 in the byte before the first digit: 12 bits below that digit's mark.
        minus = (marks & -marks) >> 12 & -(<uint64_t>values.signs[i] >> 63)
        out[i] |= marks | marks << 1 | minus * c'-'
    spell(values.fractions, count, tails)
    for i in range(count):
        # Every byte up to the last digit that is shown becomes non-zero, and adding 0x0F carries that to its mark.
        kept = tails[i] | shown
        kept |= kept >> 8
        kept |= kept >> 16
        kept |= kept >> 32
        marks = (kept + every_byte(0x0F)) & every_byte(0x10)
        # The marks cancel each other but for a 1 in the byte after the last.
        end = (marks << 4) - (marks >> 4) + 1
        # The first byte is a 0 that becomes the point.
        tails[i] = (tails[i] | marks | marks << 1) - (marks >> 3 & (c'0' - c'.')) | end * c'\n'


# Prints a word without the zero bytes at either end.
cdef inline char* put(char* out, uint64_t word) noexcept nogil:
    word >>= trailing_zeros(word) & 56
    store_word(out, word)
    return out + 8 - (leading_zeros(word) >> 3)


cdef char* print_words(char* out, const RowStyle* style, const Strip* strip) noexcept nogil:
    cdef uint64_t words[STRIP_COORDINATES + 2 * STRIP]
    cdef const Array* stored = &style.tensor.values
    cdef bint has_values = style.field != PATTERN, has_reals = stored.dtype == SPT_FLOAT64
    cdef int64_t i, column, count = strip.count, columns = style.indices + 2 * has_values
    cdef Values values
    if has_values:
        if not (split_reals(stored, strip, &values) if has_reals else split_integers(stored, strip, &values)):
            return NULL
        value_words(&values, count, has_reals and style.marks_reals, words + style.indices * count)
    for column in range(style.indices):
        if not index_words(
            strip.coordinates + column * count, count, c' ' if column + 1 < columns else c'\n', words + column * count
        ):
            return NULL
    for i in range(count):
        for column in range(columns):
            out = put(out, words[column * count + i])
    return out


cdef extern char* spti_print_short_rows(char* out, const RowStyle* style, const Strip* strip) noexcept nogil:
    cdef bint has_integers = is_integral(style.tensor.dtype) and style.tensor.dtype != SPT_BOOL
    cdef bint suits_values = style.field == PATTERN or (
        style.field != COMPLEX if has_integers else style.field == REAL and style.tensor.dtype == SPT_FLOAT64)
    if not suits_values or style.symmetry != GENERAL or style.indices > style.tensor.layout.ndim:
        return NULL
    return widest(print_words, out, style, strip)
