# Rows are taken a block at a time, in passes: find every token, then convert column by column. The
# steps for one token depend on each other, so short loops over many tokens keep the CPU far busier
# than one long loop over rows. A pass cuts the block at the first row that it cannot take.

from libc.stdint cimport uint32_t, uint64_t

from formats.classify cimport WINDOW, window
from formats.options cimport COMPLEX, INTEGER, PATTERN, REAL, UNSIGNED_INTEGER
from formats.plain_numbers cimport (
    MAX_COLUMN, Column, spti_scan_index_column, spti_scan_integer_column, spti_scan_real_column,
)
from formats.row cimport row_width
from sptstore.engine.array cimport Array, element, spti_copy_elements, tail
from sptstore.engine.base cimport rarely, store_result, trailing_zeros
from sptstore.engine.dtypes cimport is_complex, is_integral, part_dtype
from sptstore.engine.entries cimport values_of
from sptstore.engine.number cimport integer_number, spti_store_number


ctypedef int64_t (*RowScan)(const RowFormat*, const char*, const Bitmaps*, int64_t, int64_t, Entries*) noexcept nogil

cdef extern from "avx2.h" nogil:
    int64_t with_avx2 "SPTI_WITH_AVX2"(
        RowScan, const RowFormat*, const char*, const Bitmaps*, int64_t, int64_t, Entries*)


cdef enum:
    MAX_EDGES = 8 * MAX_COLUMN


cdef struct Block:
    int64_t rows
    int width                            # tokens in a row
    uint64_t starts[MAX_COLUMN + 1]      # of each row, and of the line after them
    uint32_t edges[MAX_EDGES]            # [row][token]: its start and its end


# The start of the next line, or 0 unless this one has exactly `width` tokens.
cdef uint64_t find_tokens_far(const Bitmaps* bitmaps, uint64_t offset, int width, uint32_t* edges) noexcept nogil:
    cdef uint64_t ends = 0, found, in_window = (<uint64_t>1 << WINDOW) - 1
    cdef int count = 0
    while ends == 0:
        ends = window(bitmaps.line_ends, offset) & in_window
        found = window(bitmaps.edges, offset) & (ends ^ (ends - 1)) & in_window
        while found:
            if count == 2 * width:
                return 0
            edges[count] = offset + trailing_zeros(found)
            count += 1
            found &= found - 1
        offset += trailing_zeros(ends) + 1 if ends else WINDOW
    return offset if count == 2 * width else 0


cdef inline uint64_t find_tokens(const Bitmaps* bitmaps, uint64_t offset, int width, uint32_t* edges) noexcept nogil:
    cdef uint64_t start, end, ends = window(bitmaps.line_ends, offset)
    cdef int64_t token
    if rarely(ends == 0):
        return find_tokens_far(bitmaps, offset, width, edges)
    cdef uint64_t found = window(bitmaps.edges, offset) & (ends ^ (ends - 1))
    for token in range(width):
        if rarely(found == 0):
            return 0
        start = <unsigned>trailing_zeros(found)
        found &= found - 1
        end = <unsigned>trailing_zeros(found)
        store_result(edges + 2 * token, (end << 32 | start) + (offset << 32 | offset))
        found &= found - 1
    return 0 if rarely(found != 0) else offset + trailing_zeros(ends) + 1


cdef void find_rows(Block* block, Bitmaps bitmaps, uint64_t offset, uint64_t length, int64_t wanted) noexcept nogil:
    cdef int width = block.width
    cdef int64_t rows = 0
    block.starts[0] = offset
    while rows < wanted and offset < length:
        offset = find_tokens(&bitmaps, offset, width, block.edges + 2 * width * rows)
        if offset == 0:
            break
        rows += 1
        store_result(&block.starts[rows], offset)
    block.rows = rows


cdef void fill_with_ones(Array values, int64_t count) noexcept nogil:
    cdef double one[2]
    cdef Array source = values
    spti_store_number(values.dtype, <char*>one, integer_number(False, 1))
    source.data, source.stride = <char*>one, 0
    spti_copy_elements(&values, &source, count)


# Returns how many rows are good.
cdef int64_t convert_rows(const RowFormat* rows, Column column, const Entries* entries) noexcept nogil:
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


cdef int64_t scan_blocks(
    const RowFormat* rows, const char* text, const Bitmaps* bitmaps, int64_t offset, int64_t length, Entries* entries
) noexcept nogil:
    cdef Block block
    cdef Column column
    cdef int64_t good, wanted = 1
    if rows.field in (REAL, COMPLEX) and is_complex(rows.dtype) != (rows.field == COMPLEX):
        return offset
    block.width = row_width(rows)
    column.text, column.nondigits, column.edges, column.stride = text, bitmaps.nondigits, block.edges, 2 * block.width
    column.vector = rows.vector
    while True:
        find_rows(&block, bitmaps[0], offset, length, wanted)
        column.count = block.rows
        good = convert_rows(rows, column, entries)
        entries.count += good
        offset = block.starts[good]
        if good < wanted:
            return offset
        # Blocks start small and grow, so the work lost to an odd line is in proportion to the work done.
        wanted = min(2 * wanted, <int64_t>MAX_COLUMN, MAX_EDGES // column.stride)


cdef extern int64_t spti_scan_plain_rows(
    const RowFormat* rows, const char* text, const Bitmaps* bitmaps, int64_t offset, int64_t length, Entries* entries
) noexcept nogil:
    if rows.vector:
        return with_avx2(scan_blocks, rows, text, bitmaps, offset, length, entries)
    return scan_blocks(rows, text, bitmaps, offset, length, entries)
