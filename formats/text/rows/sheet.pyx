from libc.stdint cimport UINT32_MAX, uint64_t, uint8_t

from formats.text.rows.lines cimport is_line_end, is_marker, starts_comment
from sptstore.engine.base cimport count_ones, prefetch, trailing_zeros
from sptstore.engine.platform.lanes cimport LANES, Lanes, in_every_lane, load_lanes, store_lanes


cdef extern from "vector.h" nogil:
    void find_apart "SPTI_APART"(
        void (*find)(Sheet*, const RowCursor*, int64_t) noexcept nogil, bint vector, Sheet*, const RowCursor*, int64_t)


cdef extern from "bit_lists.h" nogil:
    const bint COMPRESSES "spti_compresses"
    uint32_t* list_word "spti_list_word"(uint64_t word, uint32_t start, uint32_t* out)
    int64_t with_compression "SPTI_WITH_COMPRESSION"(
        int64_t (*list)(const RowCursor*, const uint64_t*, uint64_t, int64_t, uint32_t*) noexcept nogil,
        const RowCursor*, const uint64_t*, uint64_t, int64_t, uint32_t*)


cdef extern from "bit_places.h":
    const uint32_t BIT_PLACES "spti_bits_of_byte.places"[256][8]
    const uint8_t BIT_COUNTS "spti_bits_of_byte.counts"[256]


cdef inline uint32_t* list_byte(uint64_t byte, const Lanes& starts, uint32_t* out) noexcept nogil:
    store_lanes(out, load_lanes(BIT_PLACES[byte]) + starts)
    return out + BIT_COUNTS[byte]


cdef int64_t list_by_words(
    const RowCursor* cursor, const uint64_t* bitmap, uint64_t end, int64_t wanted, uint32_t* places
) noexcept nogil:
    cdef const char* text = cursor.text
    cdef uint64_t skipped = cursor.offset % 64, start = cursor.offset - skipped
    cdef uint32_t* out = list_word(bitmap[start // 64] >> skipped << skipped, start, places)
    while start + 64 <= end and out < places + wanted:
        start += 64
        out = list_word(bitmap[start // 64], start, out)
        prefetch(text + start, 0)
    return out - places


# Lists the places of the set bits from the cursor on, a word at a time, until it has `wanted` or is past `end`.
cdef inline int64_t list_bits(
    const RowCursor* cursor, const uint64_t* bitmap, uint64_t end, int64_t wanted, uint32_t* places
) noexcept nogil:
    if COMPRESSES and cursor.vector:
        return with_compression(list_by_words, cursor, bitmap, end, wanted, places)
    cdef const char* text = cursor.text
    cdef uint64_t begin = cursor.offset
    cdef const uint8_t* bytes = <const uint8_t*>bitmap + begin // 8
    cdef Lanes starts = in_every_lane(begin // 8 * 8), step = in_every_lane(8)
    cdef uint32_t* out = list_byte(bytes[0] >> (begin % 8) << (begin % 8), starts, places)
    cdef int i
    while bytes < <const uint8_t*>bitmap + end // 8 and out < places + wanted:
        for i in range(1, 9):
            starts = starts + step
            out = list_byte(bytes[i], starts, out)
        bytes += 8
        # The passes that follow will want the text.
        prefetch(text + 8 * (bytes - <const uint8_t*>bitmap), 0)
    return out - places


# Covers the lines up to the one that has the byte at `place`.
cdef inline void include_line_at(Sheet* sheet, const RowCursor* cursor, uint64_t place) noexcept nogil:
    cdef const uint64_t* line_ends = cursor.bitmaps.line_ends
    cdef uint64_t number = place // 64, word = line_ends[number] >> (place % 64) << (place % 64)
    while word == 0:
        number += 1
        word = line_ends[number]
    sheet.end = 64 * number + trailing_zeros(word) + 1
    sheet.lines = (
        count_ones(line_ends[number] << (63 - trailing_zeros(word)))
        - count_ones(line_ends[cursor.offset // 64] & ((<uint64_t>1 << (cursor.offset % 64)) - 1)))
    for place in range(<uint64_t>cursor.offset // 64, number):
        sheet.lines += count_ones(line_ends[place])


cdef extern void spti_cut_sheet(Sheet* sheet, const RowCursor* cursor, int64_t rows) noexcept nogil:
    sheet.rows, sheet.end, sheet.lines, sheet.is_stopped = rows, cursor.offset, 0, True
    if rows:
        include_line_at(sheet, cursor, sheet.edges[rows * sheet.stride - 1])


# If a line ends directly after each row, and there are no more lines than rows, then each row is a line.
cdef inline bint find_tidy_rows(Sheet* sheet, const RowCursor* cursor, int64_t wanted) noexcept nogil:
    cdef int64_t row, stride = sheet.stride
    cdef int64_t count = list_bits(cursor, cursor.bitmaps.edges, cursor.length, wanted * stride, sheet.edges)
    cdef const uint32_t* last_edge = sheet.edges + stride - 1
    cdef const char* text = cursor.text
    cdef uint64_t followers = 0
    sheet.rows = min(wanted, count // stride)
    if sheet.rows == 0:
        return False
    # What follows a token is a space or a comma, and the low five bits of those all differ.
    for row in range(sheet.rows):
        followers |= <uint32_t>1 << (text[last_edge[row * stride]] & 31)
    include_line_at(sheet, cursor, last_edge[(sheet.rows - 1) * stride])
    return followers & ~(1 << <int>c'\n' | 1 << <int>c'\r') == 0 and sheet.lines == sheet.rows


cdef inline void find_untidy_rows(Sheet* sheet, const RowCursor* cursor, int64_t wanted) noexcept nogil:
    cdef uint32_t ends[MAX_COLUMN + OVERRUN]
    cdef uint32_t edges[MAX_EDGES + OVERRUN]
    cdef const char* text = cursor.text
    cdef int64_t i, first, line = 0, at = 0, rows = 0, stride = sheet.stride
    cdef int64_t lines = min(list_bits(cursor, cursor.bitmaps.line_ends, cursor.length, wanted, ends), wanted)
    cdef int64_t count = list_bits(cursor, cursor.bitmaps.edges, ends[lines - 1] + 1, MAX_EDGES, edges)
    edges[count] = UINT32_MAX
    # A list that was cut short may lack tokens of its last line.
    while count >= MAX_EDGES and lines and ends[lines - 1] >= edges[count - 1]:
        lines -= 1
    while line < lines:
        first = at
        while edges[at] < ends[line] and not (
            is_marker(text[edges[at]]) and starts_comment(text + edges[at], text + ends[line], at == first)
        ):
            at += 2
        if at == first and edges[at] < ends[line] and not sheet.has_comments:
            break
        if at - first == stride:
            i = 0
            while i < stride:
                store_lanes(sheet.edges + rows * stride + i, load_lanes(edges + first + i))
                i += LANES
            rows += 1
        elif at > first:
            break
        while edges[at] < ends[line]:
            at += 2
        line += 1
    sheet.rows, sheet.lines, sheet.is_stopped = rows, line, line < lines or line == 0
    sheet.end = ends[line - 1] + 1 if line else cursor.offset


# The rows before the first that lacks a comma between two tokens, or has one after its last.
cdef inline int64_t rows_with_commas(const Sheet* sheet, const char* text) noexcept nogil:
    cdef int64_t row, rows = sheet.rows, edge = 1
    while edge < sheet.stride:
        row = 0
        while row < rows and (text[sheet.edges[row * sheet.stride + edge]] == c',') == (edge + 1 < sheet.stride):
            row += 1
        rows = row
        edge += 2
    return rows


cdef void find_rows(Sheet* sheet, const RowCursor* cursor, int64_t wanted) noexcept nogil:
    sheet.is_stopped = False
    sheet.is_untidy = sheet.is_untidy or not find_tidy_rows(sheet, cursor, wanted)
    if sheet.is_untidy:
        find_untidy_rows(sheet, cursor, wanted)
    cdef int64_t rows = rows_with_commas(sheet, cursor.text) if sheet.commas else sheet.rows
    if rows < sheet.rows:
        spti_cut_sheet(sheet, cursor, rows)


cdef extern void spti_find_rows(Sheet* sheet, const RowCursor* cursor, int64_t wanted) noexcept nogil:
    find_apart(find_rows, cursor.vector, sheet, cursor, wanted)


cdef void find_cells(Sheet* sheet, const RowCursor* cursor, int64_t wanted) noexcept nogil:
    cdef int64_t rows = 0, stride = sheet.stride
    cdef int64_t count = list_bits(cursor, cursor.bitmaps.edges, cursor.length, wanted * stride, sheet.edges)
    count = min(wanted, count // stride)
    cdef const uint32_t* last_edge = sheet.edges + stride - 1
    cdef const char* text = cursor.text
    while rows < count and is_line_end(text[last_edge[rows * stride]]):
        rows += 1
    spti_cut_sheet(sheet, cursor, rows)
    while sheet.lines != sheet.rows:
        spti_cut_sheet(sheet, cursor, sheet.rows // 2)
    # After a cut, the next sheet starts with good rows or with the bad one.
    sheet.is_stopped = sheet.rows == 0


cdef extern void spti_find_cells(Sheet* sheet, const RowCursor* cursor, int64_t wanted) noexcept nogil:
    find_apart(find_cells, cursor.vector, sheet, cursor, wanted)
