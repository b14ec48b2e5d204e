from libc.stdint cimport uint64_t
from libc.string cimport memset

from formats.numbers.classify cimport Bitmaps, spti_classify
from formats.rows.lines cimport Tokens, spti_check_line_length, spti_split, take_line
from formats.rows.plain_rows cimport spti_scan_plain_rows
from formats.rows.row cimport most_rows, spti_scan_row
from sptstore.engine.base cimport SPT_INT64, SPT_OK, spt_status
from sptstore.engine.base.array cimport Array, spti_array_new, spti_array_resize
from sptstore.engine.base.job cimport failure
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.stream cimport SLACK, contents, spti_bytes_reserve
from sptstore.engine.base.text cimport Span
from sptstore.engine.model.entries cimport release_entries


cdef extern from "vector.h" nogil:
    void widest "SPTI_WIDEST"(void (*function)(Chunk*, int) noexcept nogil, Chunk*, int)


cdef spt_status make_room(const RowFormat* rows, int rank, Chunk* chunk) noexcept nogil:
    cdef int64_t capacity = most_rows(rows, chunk.text.length) + 1
    cdef Array* array
    cdef int column
    chunk.entries.rank = rank
    for column in range(rank + 1):
        array = &chunk.entries.columns[column]
        if array.buffer == NULL and spti_array_new(&chunk.job, array, SPT_INT64 if column < rank else rows.dtype, 0):
            return failure(&chunk.job)
        if array.length < capacity and spti_array_resize(&chunk.job, array, capacity + capacity // 8):
            return failure(&chunk.job)
    return SPT_OK


cdef spt_status classify(const RowFormat* rows, Chunk* chunk, Bitmaps* bitmaps) noexcept nogil:
    # A bitmap has a word for each 64 bytes begun, and two of blanks after the text to keep every window inside it.
    cdef int64_t words = chunk.text.length // 64 + 1 + 2
    if spti_bytes_reserve(&chunk.job, &chunk.bitmaps, 3 * words * sizeof(uint64_t)):
        return failure(&chunk.job)
    bitmaps.edges = <uint64_t*>chunk.bitmaps.buffer.data
    bitmaps.nondigits = bitmaps.edges + words
    bitmaps.line_ends = bitmaps.nondigits + words
    memset(chunk.text.buffer.data + chunk.text.length, c' ', SLACK)
    spti_classify(chunk.text.buffer.data, words, rows.vector, bitmaps[0])
    return SPT_OK


cdef void scan_lines(const RowFormat* rows, Chunk* chunk, const Bitmaps* bitmaps) noexcept nogil:
    cdef const char* text = chunk.text.buffer.data
    cdef Span rest = contents(&chunk.text)
    cdef Tokens tokens
    cdef int64_t before
    while rest.start < rest.end:
        if not rows.commas:
            before = chunk.entries.count
            rest.start = text + spti_scan_plain_rows(
                rows, text, bitmaps, rest.start - text, chunk.text.length, &chunk.entries)
            chunk.lines += chunk.entries.count - before
        if rest.start < rest.end:
            chunk.lines += 1
            spti_split(take_line(&rest), rows.commas, &tokens)
            if tokens.count and spti_scan_row(&chunk.job, rows, &tokens, chunk.lines, &chunk.entries):
                return


cdef void measure_column(Chunk* chunk, int column) noexcept nogil:
    cdef const int64_t* coordinates = <const int64_t*>chunk.entries.columns[column].data
    cdef int64_t i, high = -2, any_bits = 0
    for i in range(chunk.entries.count):
        high = max(high, coordinates[i])
        any_bits |= coordinates[i]
    chunk.has_negative[column], chunk.high[column] = any_bits < 0, high


cdef extern void spti_parse_chunk(const RowFormat* rows, int rank, Chunk* chunk) noexcept nogil:
    cdef Bitmaps bitmaps
    cdef int column
    chunk.lines = chunk.entries.count = 0
    if not (
        spti_check_line_length(&chunk.job, contents(&chunk.text), 1)
        or make_room(rows, rank, chunk) or classify(rows, chunk, &bitmaps)
    ):
        scan_lines(rows, chunk, &bitmaps)
    for column in range(rows.indices):
        widest(measure_column, chunk, column)


cdef extern int64_t spti_line_of_entry(const RowFormat* rows, const Chunk* chunk, int64_t entry) noexcept nogil:
    cdef Span rest = contents(&chunk.text)
    cdef Tokens tokens
    cdef int64_t line = 0
    while entry >= 0 and rest.start < rest.end:
        spti_split(take_line(&rest), rows.commas, &tokens)
        entry -= tokens.count > 0
        line += 1
    return line


cdef extern void spti_chunk_release(Chunk* chunk) noexcept nogil:
    spti_buffer_release(chunk.text.buffer)
    spti_buffer_release(chunk.bitmaps.buffer)
    release_entries(&chunk.entries)
