from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from formats.classify cimport WINDOW, window
from formats.decimal cimport scale_long, scale_short
from formats.options cimport COMPLEX, INTEGER, PATTERN, UNSIGNED_INTEGER
from formats.powers cimport INTEGER_POWER
from sptstore.engine.array cimport element
from sptstore.engine.base cimport (
    SPT_FLOAT32, SPT_FLOAT64, SPT_INT64, load_word, rarely, spt_dtype, store_word, trailing_zeros,
)
from sptstore.engine.dtypes cimport is_complex, is_integral, part_dtype, spti_float_format
from sptstore.engine.entries cimport values_of
from sptstore.engine.minifloat cimport spti_minifloat_is_tie
from sptstore.engine.number cimport NO_LOSS, float_number, integer_number, spti_store_number


# What follows the indices. A row loop is compiled for each.
cdef struct NoValue:
    char unused
cdef struct OneInteger:
    char unused
cdef struct OneReal:
    char unused
cdef struct TwoReals:
    char unused

ctypedef fused Values:
    NoValue
    OneInteger
    OneReal
    TwoReals


cdef struct Token:
    uint64_t start
    uint64_t end


# Moves on to the token after this one, which may lie on a later line.
cdef inline bint advance(const uint64_t* edges, Token* token) noexcept nogil:
    cdef uint64_t origin = token.end + 1
    cdef uint64_t both = window(edges, origin)
    cdef uint64_t second = both & (both - 1)
    if rarely(second == 0):
        return False
    token.start = origin + <unsigned>trailing_zeros(both)
    token.end = origin + <unsigned>trailing_zeros(second)
    return True


# Eight digits, one a byte with the most significant lowest, joined in three products.
cdef inline uint64_t join_digits(uint64_t digits) noexcept nogil:
    digits = (digits * (10 * 256 + 1) >> 8) & 0x00FF00FF00FF00FFULL
    digits = (digits * (100 * 65536 + 1) >> 16) & 0x0000FFFF0000FFFFULL
    return digits * (10000 * 4294967296ULL + 1) >> 32


# The number in the first `count` bytes of `word`, from 0 to 8 of them, known to be digits.
cdef inline uint64_t short_number(uint64_t word, uint64_t count) noexcept nogil:
    return join_digits((word & 0x0F0F0F0F0F0F0F0FULL) << (32 - 4 * count) << (32 - 4 * count))


cdef inline uint64_t append_digits(uint64_t number, const char* digits, uint64_t count) noexcept nogil:
    cdef uint64_t first = min(count, <uint64_t>8)
    number = number * INTEGER_POWER[first] + short_number(load_word(digits), first)
    return number * INTEGER_POWER[count - first] + short_number(load_word(digits + 8), count - first)


cdef uint64_t long_number(const char* digits, uint64_t count) noexcept nogil:
    cdef uint64_t first = min(count, <uint64_t>8)
    return append_digits(short_number(load_word(digits), first), digits + first, count - first)


cdef inline uint64_t digits_at(const uint64_t* nondigits, uint64_t offset) noexcept nogil:
    return <unsigned>trailing_zeros(window(nondigits, offset) | <uint64_t>1 << WINDOW)


cdef inline bint scan_unsigned(const char* text, const uint64_t* nondigits, Token token, uint64_t* number) noexcept nogil:
    cdef uint64_t digits, count = token.end - token.start
    if rarely(count - 1 >= 8):
        if count - 1 >= 19 or digits_at(nondigits, token.start) != count:
            return False
        number[0] = long_number(text + token.start, count)
        return number[0] >> 63 == 0
    digits = (load_word(text + token.start) ^ 0x3030303030303030ULL) << (64 - 8 * count)
    number[0] = join_digits(digits)
    return ((digits + 0x7676767676767676ULL) | digits) & 0x8080808080808080ULL == 0


cdef inline bint take_sign(const char* text, Token* token) noexcept nogil:
    cdef char first = text[token.start]
    token.start += (first == c'-') | (first == c'+')
    return first == c'-'


cdef inline bint scan_exponent(const char* text, const uint64_t* nondigits, Token token, int64_t* exponent) noexcept nogil:
    cdef uint64_t size = 0
    if text[token.start] | 32 not in (c'e', c'd'):
        return False
    token.start += 1
    cdef bint negative = take_sign(text, &token)
    if not scan_unsigned(text, nondigits, token, &size) or size > 999:
        return False
    exponent[0] += -<int64_t>size if negative else <int64_t>size
    return True


# The digits on both sides of the point as one number, if it has at most 19 that count.
cdef inline bint scan_mantissa(const char* digits, uint64_t whole, uint64_t count, uint64_t* mantissa) noexcept nogil:
    if rarely(whole >= 8):
        if count > 19:
            return False
        mantissa[0] = append_digits(long_number(digits, whole), digits + whole + 1, count - whole)
        return True
    cdef uint64_t before_point = (<uint64_t>1 << 8 * whole) - 1
    cdef uint64_t word = load_word(digits) & before_point | load_word(digits + 1) & ~before_point
    if count <= 8:
        mantissa[0] = short_number(word, count)
        return count > 0
    if rarely(count > 24):
        return False
    word = short_number(word, 8)
    mantissa[0] = append_digits(word, digits + 9, count - 8)
    return word < INTEGER_POWER[27 - count]


cdef inline bint scan_real(const char* text, const uint64_t* nondigits, Token token, double* value) noexcept nogil:
    cdef uint64_t mantissa = 0
    cdef uint64_t sign = <uint64_t>take_sign(text, &token) << 63
    cdef uint64_t stops = window(nondigits, token.start) | <uint64_t>3 << 62
    cdef uint64_t whole = <unsigned>trailing_zeros(stops)
    cdef uint64_t has_point = text[token.start + whole] == c'.'
    cdef uint64_t length = <unsigned>trailing_zeros(stops & (stops - has_point))
    cdef uint64_t count = length - has_point
    cdef int64_t exponent = whole - count
    if rarely(not scan_mantissa(text + token.start, whole, count, &mantissa)):
        return False
    token.start += length
    if token.start != token.end and not scan_exponent(text, nondigits, token, &exponent):
        return False
    if count <= 15 and -22 <= exponent <= 22:
        value[0] = scale_short(mantissa, exponent)
    elif rarely(not scale_long(mantissa, exponent, value)):
        return False
    store_word(value, load_word(value) | sign)
    return True


cdef bint store_narrow(spt_dtype dtype, char* target, double value) noexcept nogil:
    # Rounding a tie again needs the digits.
    cdef bint may_tie = dtype != SPT_FLOAT32 or load_word(&value) & 0x0FFFFFFF == 0
    if may_tie and spti_minifloat_is_tie(spti_float_format(dtype), value):
        return False
    return spti_store_number(dtype, target, float_number(value, 0)) == NO_LOSS


cdef inline bint read_real(
    const char* text, Bitmaps bitmaps, Token* token, spt_dtype dtype, char* target
) noexcept nogil:
    cdef double value = 0
    if not advance(bitmaps.edges, token) or not scan_real(text, bitmaps.nondigits, token[0], &value):
        return False
    if dtype != SPT_FLOAT64:
        return store_narrow(dtype, target, value)
    (<double*>target)[0] = value
    return True


cdef inline bint read_integer(
    const char* text, Bitmaps bitmaps, Token* token, spt_dtype dtype, char* target
) noexcept nogil:
    cdef uint64_t magnitude = 0
    if not advance(bitmaps.edges, token):
        return False
    cdef bint negative = take_sign(text, token)
    if not scan_unsigned(text, bitmaps.nondigits, token[0], &magnitude):
        return False
    if dtype != SPT_INT64:
        return spti_store_number(dtype, target, integer_number(negative, magnitude)) == NO_LOSS
    (<uint64_t*>target)[0] = -magnitude if negative else magnitude
    return True


cdef inline uint64_t line_end_from(const uint64_t* line_ends, uint64_t offset) noexcept nogil:
    while window(line_ends, offset) == 0:
        offset += WINDOW
    return offset + <unsigned>trailing_zeros(window(line_ends, offset))


cdef inline bint ends_line(const uint64_t* edges, Token token, uint64_t line_end) noexcept nogil:
    cdef uint64_t gap = line_end - token.end
    return gap == 0 or (gap < WINDOW and window(edges, token.end + 1) << (64 - gap) == 0)


# Each line's start comes from the bitmap and not from the line before, so the CPU overlaps lines.
cdef int64_t scan_rows(
    const Values* _kind, const RowFormat* rows, const char* text, Bitmaps bitmaps, uint64_t offset, uint64_t length,
    Entries* entries,
) noexcept nogil:
    cdef int64_t count = entries.count, size = values_of(entries).size, base = rows.base
    cdef char* value = element(values_of(entries), count)
    cdef spt_dtype dtype = part_dtype(rows.dtype) if Values is TwoReals else rows.dtype
    cdef int column, indices = rows.indices
    cdef uint64_t line_end, index = 0
    cdef double one[2]
    cdef Token token
    if Values is NoValue:
        spti_store_number(dtype, <char*>one, integer_number(False, 1))
    while offset < length:
        line_end = line_end_from(bitmaps.line_ends, offset)
        token.end = offset - 1
        column = 0
        while column < indices:
            if rarely(not advance(bitmaps.edges, &token) or not scan_unsigned(text, bitmaps.nondigits, token, &index)):
                break
            (<int64_t*>entries.columns[column].data)[count] = index - base
            column += 1
        if column < indices:
            break
        if Values is NoValue:
            memcpy(value, one, 16)
        elif Values is OneInteger:
            if not read_integer(text, bitmaps, &token, dtype, value):
                break
        else:
            if not read_real(text, bitmaps, &token, dtype, value):
                break
            if Values is TwoReals:
                if not read_real(text, bitmaps, &token, dtype, value + size // 2):
                    break
        if rarely(not ends_line(bitmaps.edges, token, line_end)):
            break
        offset = line_end + 1
        count += 1
        value += size
    entries.count = count
    return offset


cdef extern int64_t spti_scan_plain_rows(
    const RowFormat* rows, const char* text, const Bitmaps* bitmaps, int64_t offset, int64_t length, Entries* entries
) noexcept nogil:
    if rows.field == PATTERN:
        return scan_rows(<NoValue*>NULL, rows, text, bitmaps[0], offset, length, entries)
    if rows.field in (INTEGER, UNSIGNED_INTEGER) or (is_integral(rows.dtype) and rows.field != COMPLEX):
        return scan_rows(<OneInteger*>NULL, rows, text, bitmaps[0], offset, length, entries)
    if is_complex(rows.dtype) != (rows.field == COMPLEX):
        return offset
    if rows.field == COMPLEX:
        return scan_rows(<TwoReals*>NULL, rows, text, bitmaps[0], offset, length, entries)
    return scan_rows(<OneReal*>NULL, rows, text, bitmaps[0], offset, length, entries)
