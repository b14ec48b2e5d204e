from libc.stdint cimport int16_t, uint8_t

from formats.numbers.classify cimport WINDOW, window
from formats.numbers.decimal cimport SAFE_DIGITS, Decimal, scale_quickly, spti_decimal_real, spti_scan_decimal
from formats.numbers.digits cimport zeros_text
from formats.numbers.powers cimport INTEGER_POWER
from sptstore.engine.base cimport (
    SPT_FLOAT32, SPT_FLOAT64, SPT_INT64, double_of, load_word, rarely, spt_dtype, store_result, trailing_zeros,
)
from sptstore.engine.base.array cimport element, tail
from sptstore.engine.base.dtypes cimport spti_float_format
from sptstore.engine.base.text cimport CASE_BIT, span_between
from sptstore.engine.values.minifloat cimport spti_minifloat_is_tie
from sptstore.engine.values.number cimport NO_LOSS, float_number, integer_number, spti_store_number


ctypedef int64_t (*ColumnScan)(TokenColumn column, Array out) noexcept nogil

cdef extern from "scanning.h" nogil:
    bint four_integers "spti_four_integers"(
        const char* text, const uint32_t* edges, int64_t stride, int64_t base, int64_t* out)
    bint four_reals "spti_four_reals"(const char* text, const uint32_t* edges, int64_t stride, double* out)
    void join_around_point "spti_join_around_point"(
        const char* end, uint64_t adjacent, uint64_t count, uint64_t* groups)
    int64_t with_vectors "SPTI_WITH_VECTORS"(ColumnScan scan, TokenColumn column, Array out)
    int64_t indices_with_vectors "SPTI_WITH_VECTORS"(
        int64_t (*scan)(TokenColumn, int64_t, int64_t*) noexcept nogil, TokenColumn column, int64_t base, int64_t* out)


cdef enum:
    NOT_PLAIN = -1
    LONGEST_MANTISSA = 3 * 8  # digits, leading zeros included: three words
    VECTOR_REACH = 32 + 1     # bytes that join_around_point reads: a vector, and one more for the point


# Eight digits, one a byte with the most significant lowest, joined into pairs, fours and then all eight.
# Each product adds a lane, times its weight, to the lane above.
cdef inline uint64_t join_digits(uint64_t digits) noexcept nogil:
    digits = (digits * ((10 << 8) + 1) >> 8) & 0x00FF00FF00FF00FFULL
    digits = (digits * ((100 << 16) + 1) >> 16) & 0x0000FFFF0000FFFFULL
    return digits * ((10000ULL << 32) + 1) >> 32


# The number in the first `count` bytes of `word`, from 0 to 8 of them, known to be digits.
cdef inline uint64_t short_number(uint64_t word, uint64_t count) noexcept nogil:
    # An ASCII digit's low four bits are its value. The shift is in halves, because one of 64 bits is undefined.
    return join_digits((word & 0x0F0F0F0F0F0F0F0FULL) << (32 - 4 * count) << (32 - 4 * count))


# Appends at most 16 digits.
cdef inline uint64_t append_digits(uint64_t number, const char* digits, uint64_t count) noexcept nogil:
    cdef uint64_t first = min(count, <uint64_t>8)
    number = number * INTEGER_POWER[first] + short_number(load_word(digits), first)
    return number * INTEGER_POWER[count - first] + short_number(load_word(digits + 8), count - first)


# Reads a number of more than eight digits. A `count` of 0 wraps round, and is refused with those that are too long.
cdef int64_t scan_long(const char* text, const uint64_t* nondigits, uint64_t start, uint64_t count) noexcept nogil:
    if count - 1 >= SAFE_DIGITS or window(nondigits, start) << (64 - count):
        return NOT_PLAIN
    return append_digits(short_number(load_word(text + start), 8), text + start + 8, count - 8)


# Negative unless the bytes are digits of a number below 2^63.
cdef inline int64_t scan_unsigned(const TokenColumn* column, uint64_t start, uint64_t end) noexcept nogil:
    if rarely(end - start - 1 >= 8):
        return scan_long(column.text, column.nondigits, start, end - start)
    cdef uint64_t digits = (load_word(column.text + start) ^ zeros_text()) << (8 * (start - end) & 63)
    # 0x76 is 0x80 - 10, so a byte that is no digit has its top bit set before the sum or after it.
    if rarely(((digits + 0x7676767676767676ULL) | digits) & 0x8080808080808080ULL != 0):
        return NOT_PLAIN
    return join_digits(digits)


cdef inline bint is_sign(char byte) noexcept nogil:
    return (byte == c'-') | (byte == c'+')


# Returns how many tokens it took, in fours, before one that is not one to eight digits.
cdef int64_t scan_short_by_fours(TokenColumn column, int64_t base, int64_t* out) noexcept nogil:
    cdef int64_t done = 0
    while done + 4 <= column.count and four_integers(
        column.text, column.edges + done * column.stride, column.stride, base, out + done
    ):
        done += 4
    return done


cdef extern int64_t spti_scan_index_column(TokenColumn column, int64_t base, int64_t* out) noexcept nogil:
    cdef int64_t i, index, done = 0
    if column.vector:
        done = indices_with_vectors(scan_short_by_fours, column, base, out)
    for i in range(done, column.count):
        index = scan_unsigned(&column, column.edges[i * column.stride], column.edges[i * column.stride + 1])
        if rarely(index < 0):
            return i
        store_result(out + i, index - base)
    return column.count


cdef extern int64_t spti_scan_integer_column(TokenColumn column, Array out) noexcept nogil:
    cdef int64_t i, start, magnitude, done = 0
    cdef char first
    if column.vector and out.dtype == SPT_INT64:
        done = indices_with_vectors(scan_short_by_fours, column, 0, <int64_t*>out.data)
    for i in range(done, column.count):
        start = column.edges[i * column.stride]
        first = column.text[start]
        magnitude = scan_unsigned(&column, start + is_sign(first), column.edges[i * column.stride + 1])
        if rarely(magnitude < 0):
            return i
        if out.dtype == SPT_INT64:
            store_result(element(&out, i), -magnitude if first == c'-' else magnitude)
        elif spti_store_number(out.dtype, element(&out, i), integer_number(first == c'-', magnitude)):
            return i
    return column.count


# Where a real's digits are. One word, so that it is stored at once.
cdef struct Parts:
    uint32_t start
    uint8_t whole     # digits before the point
    uint8_t count     # digits in all
    int16_t exponent  # of the digits taken as an integer


cdef inline uint64_t parts_word(uint64_t start, uint64_t whole, uint64_t count, uint64_t exponent) noexcept nogil:
    return start | whole << 32 | count << 40 | exponent << 48


cdef inline bint add_exponent(
    const TokenColumn* column, uint64_t start, uint64_t end, int64_t* exponent
) noexcept nogil:
    cdef char sign = column.text[start + 1]
    if column.text[start] | CASE_BIT not in (c'e', c'd'):
        return False
    cdef int64_t size = scan_unsigned(column, start + 1 + is_sign(sign), end)
    exponent[0] += -size if sign == c'-' else size
    return 0 <= size <= 999


cdef int64_t find_parts(TokenColumn column, Parts* out) noexcept nogil:
    cdef uint64_t start, end, stops, has_sign, whole, has_point, length
    cdef int64_t i, exponent
    for i in range(column.count):
        start, end = column.edges[i * column.stride], column.edges[i * column.stride + 1]
        has_sign = is_sign(column.text[start])
        # The two top bits stop digits that are too many for the window, and for the next pass.
        stops = window(column.nondigits, start) - has_sign | <uint64_t>3 << WINDOW
        whole = <unsigned>trailing_zeros(stops)
        has_point = column.text[start + whole] == c'.'
        length = <unsigned>trailing_zeros(stops & (stops - has_point))
        exponent = whole + has_point - length
        if rarely(start + length != end) and not add_exponent(&column, start + length, end, &exponent):
            return i
        store_result(out + i, parts_word(start + has_sign, whole - has_sign, length - has_point - has_sign, exponent))
    return column.count


# The digits on both sides of the point as one number, if it has at most 19 that count.
cdef inline bint join_mantissa(const char* digits, uint64_t whole, uint64_t count, uint64_t* mantissa) noexcept nogil:
    if rarely(whole >= 8):
        if count > SAFE_DIGITS:
            return False
        mantissa[0] = append_digits(
            append_digits(short_number(load_word(digits), 8), digits + 8, whole - 8), digits + whole + 1, count - whole)
        return True
    cdef uint64_t after_point = ~<uint64_t>0 << 8 * whole
    cdef uint64_t word = load_word(digits) & ~after_point | load_word(digits + 1) & after_point
    word &= 0x0F0F0F0F0F0F0F0FULL
    if count <= 8:
        mantissa[0] = join_digits(word << (-8 * count & 63))
        return count > 0
    if rarely(count > LONGEST_MANTISSA):
        return False
    word = join_digits(word)
    mantissa[0] = append_digits(word, digits + 9, count - 8)
    # More digits than are safe will do if the first eight start with enough zeros.
    return word < INTEGER_POWER[SAFE_DIGITS + 8 - count]


cdef inline bint join_mantissa_at_once(const char* text, Parts parts, uint64_t* mantissa) noexcept nogil:
    cdef uint64_t groups[4]
    cdef uint64_t fraction = parts.count - parts.whole
    join_around_point(
        text + parts.start + parts.count + (fraction > 0), fraction if fraction else parts.count, parts.count, groups)
    mantissa[0] = (groups[1] * 100_000_000 + groups[2]) * 100_000_000 + groups[3]
    return groups[1] < 1000  # three digits, and two groups of eight, are SAFE_DIGITS


cdef int64_t join_mantissas(TokenColumn column, const Parts* parts, uint64_t* out) noexcept nogil:
    cdef uint64_t mantissa = 0
    cdef int64_t i
    for i in range(column.count):
        if column.vector and 8 < parts[i].count <= LONGEST_MANTISSA and parts[i].start >= VECTOR_REACH:
            if rarely(not join_mantissa_at_once(column.text, parts[i], &mantissa)):
                return i
        elif rarely(not join_mantissa(column.text + parts[i].start, parts[i].whole, parts[i].count, &mantissa)):
            return i
        store_result(out + i, mantissa)
    return column.count


cdef bint store_narrow(spt_dtype dtype, char* target, double value) noexcept nogil:
    # Rounding a tie again needs the digits. A float32 drops 29 of a double's bits, so in a tie the last 28 are zero.
    cdef bint may_tie = dtype != SPT_FLOAT32 or load_word(&value) & 0x0FFFFFFF == 0
    if may_tie and spti_minifloat_is_tie(spti_float_format(dtype), value):
        return False
    return spti_store_number(dtype, target, float_number(value, 0)) == NO_LOSS


# A hard rounding is one token in hundreds, too common to end the sheet for.
cdef bint scale_slowly(const char* text, const uint32_t* edges, uint64_t* bits) noexcept nogil:
    cdef Decimal decimal = spti_scan_decimal(span_between(text + edges[0], text + edges[1]))
    cdef double value = 0
    cdef bint in_range = spti_decimal_real(&decimal, SPT_FLOAT64, &value)
    bits[0] = load_word(&value)
    return in_range


cdef int64_t scan_reals(TokenColumn column, Array out) noexcept nogil:
    cdef Parts parts[MAX_COLUMN]
    cdef uint64_t mantissas[MAX_COLUMN]
    cdef const uint32_t* edges
    cdef uint64_t bits = 0
    cdef int64_t i
    column.count = find_parts(column, parts)
    column.count = join_mantissas(column, parts, mantissas)
    for i in range(column.count):
        edges = column.edges + i * column.stride
        if rarely(not scale_quickly(mantissas[i], parts[i].exponent, &bits)):
            if not scale_slowly(column.text, edges, &bits):
                return i
        bits |= <uint64_t>(column.text[edges[0]] == c'-') << 63
        if not rarely(out.dtype != SPT_FLOAT64):
            store_result(element(&out, i), bits)
        elif not store_narrow(out.dtype, element(&out, i), double_of(bits)):
            return i
    return column.count


cdef int64_t scan_reals_by_fours(TokenColumn column, Array out) noexcept nogil:
    cdef int64_t done = 0
    while out.dtype == SPT_FLOAT64 and out.stride == sizeof(double) and column.count >= 4 and four_reals(
        column.text, column.edges, column.stride, <double*>element(&out, done)
    ):
        done += 4
        column.edges += 4 * column.stride
        column.count -= 4
    return done + scan_reals(column, tail(&out, done))


cdef extern int64_t spti_scan_real_column(TokenColumn column, Array out) noexcept nogil:
    return with_vectors(scan_reals_by_fours, column, out) if column.vector else scan_reals(column, out)
