from libc.string cimport memset

from formats.front.options cimport FROM_ZERO
from formats.text.cells.records cimport Records, records_of, spti_next_record
from formats.text.rows.header cimport ZERO_OR_FULL_SIZE, Header
from formats.text.rows.lines cimport CHUNK_SIZE, MAX_LINE, Input, has_byte, is_line_end, spti_read_chunk
from formats.text.rows.opening cimport spti_waits_to_mirror
from formats.text.rows.prelude cimport Prelude
from formats.text.rows.tally cimport spti_tally_is_sure
from sptstore.engine.base cimport SPT_OK, share_start
from sptstore.engine.base.job cimport failure
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.stream cimport FAILED_TRANSFER, Bytes, Stream, contents, spti_read_at
from sptstore.engine.base.text cimport Span, span_between, span_length
from sptstore.engine.transform.symmetry cimport BOTH_SIDES, LOWER_SIDE, UPPER_SIDE


cdef enum:
    SCAN_SIZE = 1 << 14
    LONGEST_RECORD = MAX_LINE + 2 * CHUNK_SIZE  # bytes; the reader refuses any that is longer


cdef int64_t read_part(void* context, char* data, int64_t size) noexcept nogil:
    cdef TextPart* text = <TextPart*>context
    cdef int64_t count = min(size, text.end - text.offset)
    if spti_read_at(text.job, text.descriptor, text.offset, data, count):
        return FAILED_TRANSFER
    text.offset += count
    return count


cdef inline bint is_between_lines(char before, char after) noexcept nogil:
    return is_line_end(before) and not (before == c'\r' and after == c'\n')


# Moves `offset`, which is not 0, on to where a line starts or the file ends.
cdef spt_status find_line(TextPart whole, int64_t* offset) noexcept nogil:
    cdef char piece[SCAN_SIZE]
    cdef char before = 0
    cdef int64_t i, count = 1
    whole.offset = offset[0] - 1
    while count > 0:
        count = read_part(&whole, piece, sizeof(piece))
        for i in range(count):
            if is_between_lines(before, piece[i]):
                offset[0] = whole.offset - count + i
                return SPT_OK
            before = piece[i]
    offset[0] = whole.end
    return failure(whole.job) if count else SPT_OK


cdef spt_status find_quote(TextPart text, bint* is_found) noexcept nogil:
    cdef char piece[SCAN_SIZE]
    cdef int64_t count = 1
    while count > 0 and not is_found[0]:
        count = read_part(&text, piece, sizeof(piece))
        is_found[0] = count > 0 and has_byte(span_between(piece, piece + count), c'"')
    return failure(text.job) if count < 0 else SPT_OK


# Moves `offset` on to where a record starts or the file ends, by following the records from the start of `rest`.
cdef spt_status follow_records(TextPart rest, char separator, int64_t* offset) noexcept nogil:
    cdef int64_t start = rest.offset
    cdef spt_status status = SPT_OK
    cdef Records records
    cdef Input source
    cdef Bytes chunk
    cdef Span record
    memset(&source, 0, sizeof(source))
    memset(&chunk, 0, sizeof(chunk))
    source.stream = Stream(transfer=read_part, context=&rest, descriptor=-1, size=rest.end - start)
    source.separator = separator
    while status == SPT_OK and start + chunk.length < offset[0] and not source.ended:
        start += chunk.length
        status = spti_read_chunk(rest.job, &source, &chunk)
    if start + chunk.length < offset[0]:
        offset[0] = rest.end  # A record is too long, and the part that starts it says so.
    elif status == SPT_OK:
        records = records_of(contents(&chunk), separator, 0)
        while start + chunk.length - span_length(records.rest) < offset[0]:
            spti_next_record(&records, &record)
        offset[0] = min(start + chunk.length - span_length(records.rest), rest.end)
    spti_buffer_release(chunk.buffer)
    spti_buffer_release(source.partial_line.buffer)
    return status


# Moves `offset` on to where a row starts or the file ends. One starts where `rest` does.
cdef spt_status find_row(TextPart rest, char separator, int64_t* offset) noexcept nogil:
    cdef TextPart near = rest
    cdef bint has_quote = False
    if offset[0] <= rest.offset:
        offset[0] = rest.offset
        return SPT_OK
    if find_line(rest, offset):
        return failure(rest.job)
    # A cell in quotes may span lines, and only all the text before a quote shows whether it opens one.
    near.offset, near.end = max(rest.offset, offset[0] - LONGEST_RECORD), offset[0]
    if separator and offset[0] < rest.end and find_quote(near, &has_quote):
        return failure(rest.job)
    return follow_records(rest, separator, offset) if has_quote else SPT_OK


# No reader of a part sees what the others see, so the first rows must answer whatever the end of the file would.
cdef bint preview_suffices(const RowsFile* rows) noexcept nogil:
    cdef const Header* header = &rows.reader.header
    if rows.ends_badly or (rows.file.facts.is_triangle and rows.preview.sides not in (LOWER_SIDE, UPPER_SIDE)):
        return False
    if header.may_be_triangle and rows.preview.sides != BOTH_SIDES:
        return False
    # Without a 0, rows count from 1 by convention, and the part that meets a 0 fails.
    return spti_tally_is_sure(&rows.preview, header) or (
        not rows.preview.first_zero_line and header.base_rule != ZERO_OR_FULL_SIZE)


cdef extern bint spti_can_part_rows(const RowsFile* rows) noexcept nogil:
    cdef const Stream* stream = &rows.reader.prelude.input.stream
    cdef const Header* header = &rows.reader.header
    if spti_waits_to_mirror(rows) or (rows.is_streamed and not preview_suffices(rows)):
        return False
    if header.is_array or header.rows.scan_slices or (header.may_list_mirrors and not rows.is_part):
        return False
    return stream.transfer == NULL and stream.size > 0 and header.ndim


cdef extern spt_status spti_part_rows(RowsFile* rows, int part, int parts, TextPart* text) noexcept nogil:
    cdef Prelude* prelude = &rows.reader.prelude
    cdef int64_t size = prelude.input.stream.size
    cdef int64_t first = prelude.input.bytes_read - prelude.input.partial_line.length - span_length(prelude.unread)
    first = min(first + prelude.input.lacked_ending, size)
    cdef int64_t begin = first + share_start(size - first, part, parts)
    cdef int64_t end = first + share_start(size - first, part + 1, parts)
    text.job, text.descriptor = rows.reader.job, prelude.input.stream.descriptor
    text.offset, text.end = first, size
    if find_row(text[0], prelude.input.separator, &begin):
        return failure(text.job)
    text.offset = begin
    if find_row(text[0], prelude.input.separator, &end):
        return failure(text.job)
    text.end, text.uncounted = end, begin if part else 0
    prelude.input.stream = Stream(transfer=read_part, context=text, descriptor=-1, size=end - begin)
    prelude.input.partial_line.length = prelude.input.bytes_read = 0
    prelude.input.ended, prelude.unread.start, rows.is_part = False, prelude.unread.end, True
    # The first rows have shown a base that this part's rows may not show.
    if rows.reader.tally.first_zero_line:
        rows.reader.header.base, rows.reader.header.rows.base, rows.reader.tally.first_zero_line = FROM_ZERO, 0, 0
    # The rows that were read with the header are the first part's.
    if part:
        prelude.taken, prelude.lines_read = prelude.held, 0
    return SPT_OK


cdef extern void spti_place_failure(const TextPart* text) noexcept nogil:
    cdef TextPart skipped = text[0]
    cdef char piece[SCAN_SIZE]
    cdef char before = 0
    cdef int64_t i, count = text.uncounted and text.job.error.line
    skipped.offset, skipped.end = 0, text.uncounted
    while count > 0:
        count = read_part(&skipped, piece, sizeof(piece))
        for i in range(count):
            text.job.error.line += piece[i] == c'\r' or (piece[i] == c'\n' and before != c'\r')
            before = piece[i]
