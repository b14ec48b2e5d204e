# Rows are taken a sheet of up to MAX_COLUMN at a time, in passes: find every token, then convert column by column.
# The steps for one token depend on each other, so short loops over many tokens keep the CPU far busier than one long
# loop over rows. A pass cuts the sheet at the first row that it cannot take.

from libc.stdint cimport UINT32_MAX, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from formats.numbers.plain_numbers cimport (
    MAX_COLUMN, TokenColumn, spti_scan_index_column, spti_scan_integer_column, spti_scan_real_column,
)
from formats.options cimport COMPLEX, INTEGER, PATTERN, REAL, UNSIGNED_INTEGER
from formats.rows.row cimport row_width
from sptstore.engine.base cimport count_ones, trailing_zeros
from sptstore.engine.base.array cimport Array, element, tail
from sptstore.engine.base.dtypes cimport is_complex, is_integral, part_dtype
from sptstore.engine.model.entries cimport values_of
from sptstore.engine.values.number cimport integer_number, spti_store_number


ctypedef int64_t (*RowScan)(const RowFormat*, const char*, const Bitmaps*, int64_t, int64_t, Entries*) noexcept nogil

cdef extern from "scanning.h" nogil:
    int64_t with_vectors "SPTI_WITH_VECTORS"(
        RowScan, const RowFormat*, const char*, const Bitmaps*, int64_t, int64_t, Entries*)


cdef extern from "bit_places.h":
    const uint32_t BIT_PLACES "spti_bits_of_byte.places"[256][8]
    const uint8_t BIT_COUNTS "spti_bits_of_byte.counts"[256]


cdef enum:
    MAX_EDGES = 8 * MAX_COLUMN  # a full sheet of rows of four tokens; wider rows make a shorter one
    FEW = 6                     # line ends in 64 bytes
    OVERRUN = 64 + 8            # what listing a word's bits may write past the last that was wanted


cdef struct Sheet:
    int64_t rows
    int width                              # tokens in a row
    uint32_t ends[MAX_COLUMN + OVERRUN]    # of each row's line
    uint32_t edges[MAX_EDGES + OVERRUN]    # [row][token]: its start and its end


cdef inline uint32_t* list_byte(uint64_t word, int shift, uint32_t start, uint32_t* out) noexcept nogil:
    cdef uint64_t i, byte = word >> shift & 0xFF
    for i in range(8):
        out[i] = BIT_PLACES[byte][i] + (start + shift)
    return out + BIT_COUNTS[byte]


cdef inline uint32_t* list_many(uint64_t word, uint32_t start, uint32_t* out) noexcept nogil:
    out = list_byte(word, 8, start, list_byte(word, 0, start, out))
    out = list_byte(word, 24, start, list_byte(word, 16, start, out))
    out = list_byte(word, 40, start, list_byte(word, 32, start, out))
    return list_byte(word, 56, start, list_byte(word, 48, start, out))


# A fixed number of steps, some of them wasted, costs less than a loop whose end is mispredicted.
cdef inline uint32_t* list_few(uint64_t word, uint32_t start, uint32_t* out) noexcept nogil:
    cdef int64_t i, count = count_ones(word)
    if count > FEW:
        return list_many(word, start, out)
    for i in range(FEW):
        out[i] = start + trailing_zeros(word | <uint64_t>1 << 63)
        word &= word - 1
    return out + count


# Lists the places of the set bits from `begin` on, a word at a time, until it has `wanted` or is past `end`.
cdef inline int64_t list_bits(
    const uint64_t* bitmap, bint are_few, uint64_t begin, uint64_t end, int64_t wanted, uint32_t* places
) noexcept nogil:
    cdef uint64_t word = bitmap[begin // 64] >> (begin % 64) << (begin % 64)
    cdef uint32_t start = begin // 64 * 64
    cdef uint32_t* out = places
    while start < end and out < places + wanted:
        out = list_few(word, start, out) if are_few else list_many(word, start, out)
        start += 64
        word = bitmap[start // 64]
    return out - places


# Takes the lines up to the first that has not exactly `width` tokens.
cdef void find_rows(Sheet* sheet, Bitmaps bitmaps, uint64_t offset, uint64_t length, int64_t wanted) noexcept nogil:
    cdef int64_t row = 0, stride = 2 * sheet.width
    cdef int64_t lines = min(list_bits(bitmaps.line_ends, True, offset, length, wanted, sheet.ends), wanted)
    cdef uint64_t end = sheet.ends[lines - 1] + 1 if lines else offset
    cdef int64_t count = list_bits(bitmaps.edges, False, offset, end, lines * stride + 1, sheet.edges)
    cdef const uint32_t* next_row = sheet.edges + stride
    sheet.edges[count] = UINT32_MAX
    lines = min(lines, count // stride)
    while row < lines and next_row[-1] <= sheet.ends[row] < next_row[0]:
        row += 1
        next_row += stride
    sheet.rows = row


cdef void fill_with_ones(Array values, int64_t count) noexcept nogil:
    cdef int64_t filled = 1
    if count:
        spti_store_number(values.dtype, values.data, integer_number(False, 1))
    while filled < count:
        memcpy(element(&values, filled), values.data, min(filled, count - filled) * values.size)
        filled *= 2


# Returns how many rows are good.
cdef int64_t convert_rows(const RowFormat* rows, TokenColumn column, const Entries* entries) noexcept nogil:
    cdef Array values = tail(values_of(entries), entries.count)
    cdef int number
    for number in range(rows.indices):
        column.count = spti_scan_index_column(
            column, rows.base, <int64_t*>element(&entries.columns[number], entries.count))
        column.edges += 2
    if rows.field == PATTERN:
        fill_with_ones(values, column.count)
        return column.count
    if rows.field in (INTEGER, UNSIGNED_INTEGER) or is_integral(rows.dtype):
        return spti_scan_integer_column(column, values)
    values.dtype = part_dtype(rows.dtype)
    column.count = spti_scan_real_column(column, values)
    if rows.field != COMPLEX:
        return column.count
    column.edges += 2
    values.data += values.size // 2
    return spti_scan_real_column(column, values)


cdef int64_t scan_sheets(
    const RowFormat* rows, const char* text, const Bitmaps* bitmaps, int64_t offset, int64_t length, Entries* entries
) noexcept nogil:
    cdef Sheet sheet
    cdef TokenColumn column
    cdef int64_t good, wanted = 1
    if rows.field in (REAL, COMPLEX) and is_complex(rows.dtype) != (rows.field == COMPLEX):
        return offset
    sheet.width = row_width(rows)
    column.text, column.nondigits, column.edges, column.stride = text, bitmaps.nondigits, sheet.edges, 2 * sheet.width
    column.vector = rows.vector
    while True:
        find_rows(&sheet, bitmaps[0], offset, length, wanted)
        column.count = sheet.rows
        good = convert_rows(rows, column, entries)
        entries.count += good
        offset = sheet.ends[good - 1] + 1 if good else offset
        if good < wanted:
            return offset
        # Sheets start small and grow, so the work lost to an odd line is in proportion to the work done.
        wanted = min(2 * wanted, <int64_t>MAX_COLUMN, MAX_EDGES // column.stride)


cdef extern int64_t spti_scan_plain_rows(
    const RowFormat* rows, const char* text, const Bitmaps* bitmaps, int64_t offset, int64_t length, Entries* entries
) noexcept nogil:
    if rows.vector:
        return with_vectors(scan_sheets, rows, text, bitmaps, offset, length, entries)
    return scan_sheets(rows, text, bitmaps, offset, length, entries)
