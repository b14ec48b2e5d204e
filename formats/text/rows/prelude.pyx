from libc.string cimport memchr, memset

from formats.text.cells.notation cimport spti_is_number_cell
from formats.text.cells.records cimport Cells, cells_of, spti_next_cell, spti_whole_records, usual_separators
from formats.text.numbers.decimal cimport is_decimal
from formats.text.rows.comments cimport spti_is_annotation, spti_keep_comment, spti_read_annotation
from formats.text.rows.foreign cimport spti_refuse_foreign
from formats.text.rows.lines cimport (
    CHUNK_SIZE, is_blank, kept_tokens, spti_check_line_length, spti_claim_chunk, spti_read_chunk, spti_split, take_line,
    trimmed, without_byte_order_mark, without_comment,
)
from formats.text.rows.row cimport spti_advise_on_ids, spti_refuse_token, spti_scan_count
from sptstore.engine.base cimport SPT_FLOAT64, SPT_OK, SPT_UINT64, saturated_product, saturated_sum
from sptstore.engine.base.job cimport failure, spti_explain, spti_fail_at, spti_poll, spti_require_memory
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.stream cimport contents, spti_bytes_append
from sptstore.engine.base.text cimport (
    is_digit, is_letter, span_length, span_of, spells, spells_in_any_case, starts_with,
)


cdef enum:
    FIRST_COMMENTS_SIZE = 4096


cdef spt_status refill(Job* job, Prelude* prelude) noexcept nogil:
    if spti_read_chunk(job, &prelude.input, &prelude.chunk):
        return failure(job)
    prelude.unread = contents(&prelude.chunk)
    return spti_poll(job, False)


# Reads on, and keeps the text that is there.
cdef spt_status extend(Job* job, Prelude* prelude) noexcept nogil:
    cdef int64_t offset = prelude.unread.start - contents(&prelude.chunk).start
    cdef Records lines = records_of(prelude.unread, 0, prelude.lines_read)
    cdef Bytes more
    memset(&more, 0, sizeof(more))
    while span_length(lines.rest):
        take_line(&lines.rest)
        lines.lines += 1
    cdef spt_status status = (
        spti_read_chunk(job, &prelude.input, &more) or spti_check_line_length(job, contents(&more), lines.lines + 1)
        or spti_require_memory(job, 2 * (prelude.chunk.length + more.length), "the first lines of the file")
        or spti_bytes_append(job, &prelude.chunk, contents(&more)) or spti_poll(job, False))
    spti_buffer_release(more.buffer)
    prelude.unread = contents(&prelude.chunk)
    prelude.unread.start += offset
    return status


cdef extern spt_status spti_read_ahead(Job* job, Prelude* prelude) noexcept nogil:
    return SPT_OK if prelude.input.ended or span_length(prelude.unread) > CHUNK_SIZE // 2 else extend(job, prelude)


cdef spt_status hold(Job* job, Prelude* prelude, Line* line, Span text) noexcept nogil:
    line.number = prelude.lines_read
    if spti_bytes_append(job, &line.text, text):
        return failure(job)
    spti_split(contents(&line.text), prelude.commas, &line.tokens)
    return SPT_OK


# With one `%`, only the word that follows tells a banner from a remark about MatrixMarket.
cdef bint is_banner(Span comment, const Tokens* words) noexcept nogil:
    if words.count == 0 or not spells_in_any_case(words.items[0], "matrixmarket"):
        return False
    if starts_with(comment, "%%"):
        return True
    return words.count > 1 and words.items[0].start == comment.start + 1 and (
        spells_in_any_case(words.items[1], "matrix") or spells_in_any_case(words.items[1], "vector")
        or spells_in_any_case(words.items[1], "tensor"))


cdef void note_graphblas_type(Prelude* prelude, Span name) noexcept nogil:
    if spells(name, "uint64_t"):
        prelude.widened = SPT_UINT64
    elif spells(name, "float") or spells(name, "double"):
        prelude.widened = SPT_FLOAT64


cdef spt_status note_comment(Job* job, Prelude* prelude, Span comment) noexcept nogil:
    cdef Span body = comment, words = comment
    cdef Tokens tokens
    cdef int64_t kept = min(span_length(comment), FIRST_COMMENTS_SIZE - prelude.first_comments.length)
    if kept > 0 and (
        spti_bytes_append(job, &prelude.first_comments, span_between(comment.start, comment.start + kept))
        or spti_bytes_append(job, &prelude.first_comments, span_of("\n"))
    ):
        return failure(job)
    body.start += 1
    words.start += 1 + starts_with(comment, "%%")
    spti_split(words, False, &tokens)
    if comment.start[0] == c'%' and prelude.banner.number == 0 and is_banner(comment, &tokens):
        words.start = tokens.items[0].end
        return hold(job, prelude, &prelude.banner, words)
    if starts_with(comment, "%%GraphBLAS"):
        if tokens.count > 2 and spells(tokens.items[1], "type"):
            note_graphblas_type(prelude, tokens.items[2])
        return SPT_OK
    if spti_is_annotation(body):
        return spti_read_annotation(job, body, prelude.lines_read, &prelude.annotation)
    prelude.titles.length = 0
    if prelude.is_table and spti_bytes_append(job, &prelude.titles, trimmed(body)):
        return failure(job)
    return spti_keep_comment(job, body, &prelude.comment) if prelude.keeps_comment else SPT_OK


# Whether a line that starts with a marker has the form of a row, before the separator is known: it has numbers among
# its cells, or the marker is part of the first of them.
cdef bint could_be_row(Span line) noexcept nogil:
    cdef bint is_attached = span_length(line) > 1 and not (is_blank(line.start[1]) or starts_with(line, "%%"))
    cdef const char* separator = usual_separators()
    cdef int64_t numbers
    cdef Cells cells
    cdef Span cell
    while separator[0]:
        cells, numbers = cells_of(line, separator[0]), 0
        while spti_next_cell(&cells, &cell):
            numbers += spti_is_number_cell(cell)
        if separator[0] == c' ':
            return is_attached and numbers > 1
        if numbers or (is_attached and cells.count > 1):
            return True
        separator += 1
    return False


# NetworkX's attributes have commas of their own.
cdef bint has_commas(Span content) noexcept nogil:
    while span_length(content) and content.start[0] not in (c',', c'{'):
        content.start += 1
    return span_length(content) > 0 and content.start[0] == c','


cdef spt_status note_line(Job* job, Prelude* prelude, Span line) noexcept nogil:
    cdef Span content = without_comment(line)
    cdef Tokens tokens
    cdef bint is_row = False
    if prelude.held == 0 and span_length(trimmed(content)) == 0:
        if content.end == line.end:
            return SPT_OK
        is_row = prelude.has_marked_rows and not prelude.banner.number and could_be_row(trimmed(line))
        if not is_row or spti_is_annotation(span_between(content.end + 1, line.end)):
            return note_comment(job, prelude, span_between(content.end, line.end))
    if prelude.held == 0:
        prelude.commas = prelude.banner.number == 0 and has_commas(content)
    spti_split(content, prelude.commas, &tokens)
    if tokens.count == 0 and not is_row:
        prelude.commas = prelude.commas and prelude.held > 0
        return SPT_OK
    prelude.lines[prelude.held].offset = line.start - prelude.chunk.buffer.data
    prelude.held += 1
    return hold(job, prelude, &prelude.lines[prelude.held - 1], line)


cdef spt_status read_on(Job* job, Prelude* prelude) noexcept nogil:
    if prelude.is_table and prelude.held:
        return extend(job, prelude)
    return refill(job, prelude) or spti_check_line_length(job, prelude.unread, prelude.lines_read + 1)


cdef extern spt_status spti_look_ahead(Job* job, Prelude* prelude, int count) noexcept nogil:
    while prelude.held < count:
        # Rows that all start with a marker would be read to their end.
        if span_length(prelude.unread) == 0 and prelude.has_marked_rows and prelude.held and not prelude.banner.number:
            break
        if span_length(prelude.unread) == 0 and read_on(job, prelude):
            return failure(job)
        if span_length(prelude.unread) == 0:
            break
        prelude.lines_read += 1
        if note_line(job, prelude, take_line(&prelude.unread)):
            return failure(job)
    return SPT_OK


cdef extern Records spti_put_back(Prelude* prelude) noexcept nogil:
    cdef Records records = untaken_text(prelude)
    prelude.unread, prelude.lines_read, prelude.held = records.rest, records.lines, prelude.taken
    return records


cdef extern spt_status spti_resume(Job* job, Prelude* prelude, Records rest) noexcept nogil:
    cdef Input* source = &prelude.input
    cdef Bytes partial_line = source.partial_line
    prelude.unread, prelude.lines_read, source.separator = rest.rest, rest.lines, rest.separator
    if source.ended or not source.separator:
        return SPT_OK
    prelude.unread.end = rest.rest.start + spti_whole_records(rest.rest, rest.separator)
    memset(&source.partial_line, 0, sizeof(Bytes))
    cdef spt_status status = (
        spti_bytes_append(job, &source.partial_line, span_between(prelude.unread.end, rest.rest.end))
        or spti_bytes_append(job, &source.partial_line, contents(&partial_line)))
    spti_buffer_release(partial_line.buffer)
    return status


cdef extern spt_status spti_prelude_open(Job* job, Prelude* prelude) noexcept nogil:
    if refill(job, prelude):
        return failure(job)
    prelude.unread = without_byte_order_mark(prelude.unread)
    if spti_refuse_foreign(job, prelude.unread, "a MatrixMarket, .tns or like file", prelude.is_table):
        return failure(job)
    return spti_check_line_length(job, prelude.unread, 1) or spti_look_ahead(job, prelude, 1)


cdef extern spt_status spti_take_counts(
    Job* job, Prelude* prelude, const char* what, int width, int64_t* counts
) noexcept nogil:
    cdef const Line* line = &prelude.lines[prelude.taken]
    cdef int i
    if spti_look_ahead(job, prelude, prelude.taken + 1):
        return failure(job)
    if line.number == 0:
        return spti_fail_at(job, 0, "the file ends before its line with %s", what)
    for i in range(min(<int64_t>width, line.tokens.count)):
        if spti_scan_count(job, line.tokens.items[i], "size", line.number, &counts[i]):
            return failure(job)
    if line.tokens.count != width:
        return spti_fail_at(
            job, line.number, "expected %s, in %d columns, but found %ld", what, width, line.tokens.count)
    prelude.taken += 1
    return SPT_OK


cdef extern int64_t spti_plain_count(Span token) noexcept nogil:
    cdef int64_t i, count = 0
    for i in range(span_length(token)):
        if not is_digit(token.start[i]):
            return -1
        count = saturated_sum(saturated_product(count, 10), token.start[i] - c'0')
    return count if span_length(token) else -1


cdef bint any_number(const Tokens* tokens) noexcept nogil:
    cdef int i
    for i in range(kept_tokens(tokens)):
        if is_decimal(tokens.items[i]):
            return True
    return False


# Starts with a letter of any script or an underscore, perhaps in quotes.
cdef bint is_name(Span token) noexcept nogil:
    if span_length(token) and token.start[0] in (c'"', c"'"):
        token.start += 1
    return span_length(token) > 0 and (
        is_letter(token.start[0]) or token.start[0] == c'_' or <unsigned char>token.start[0] >= 128)


cdef spt_status refuse_text_column(Job* job, const Line* row, int checked) noexcept nogil:
    cdef int i, numbers = 0, text = -1, width = kept_tokens(&row.tokens)
    for i in range(width):
        if is_decimal(row.tokens.items[i]):
            numbers += 1
        elif text < 0 and i < checked and is_name(row.tokens.items[i]):
            text = i
    if text < 0 or numbers < 2:
        return SPT_OK
    spti_refuse_token(job, row.tokens.items[text], row.number)
    cdef const char* pattern = "; if its column is not wanted, set `columns` to %d"
    for i in range(width):
        if is_decimal(row.tokens.items[i]):
            spti_explain(job, pattern, i)
            pattern = ",%d"
    return spti_advise_on_ids(job)


# Titles that have tabs between them may have blanks inside them.
cdef bint titles_fit(const Line* titles, int64_t width) noexcept nogil:
    cdef int64_t i, tabs = 0
    for i in range(titles.tokens.comment.start - titles.text.buffer.data):
        tabs += titles.text.buffer.data[i] == c'\t'
    return width > 1 and (titles.tokens.count == width or (titles.tokens.count > width and tabs + 1 == width))


cdef extern spt_status spti_skip_titles(Job* job, Prelude* prelude, int numbers) noexcept nogil:
    cdef const Line* first = &prelude.lines[0]
    cdef int i
    if prelude.held == 0 or any_number(&first.tokens):
        return SPT_OK
    if spti_look_ahead(job, prelude, 2):
        return failure(job)
    for i in range(kept_tokens(&first.tokens)):
        if span_length(first.tokens.items[i]) == 0:
            return spti_fail_at(
                job, first.number, "the title of a column is empty; choose the indices and the value with `columns`, "
                "or for a matrix with all its cells set `format` to grid")
        if not is_name(first.tokens.items[i]):
            return spti_refuse_token(job, first.tokens.items[i], first.number)
    # The rows have their own separator, whatever the titles have.
    if prelude.held > 1 and prelude.commas != has_commas(without_comment(contents(&prelude.lines[1].text))):
        prelude.commas = not prelude.commas
        spti_split(contents(&prelude.lines[1].text), prelude.commas, &prelude.lines[1].tokens)
    if prelude.held > 1 and not any_number(&prelude.lines[1].tokens):
        if memchr(first.text.buffer.data, c';', first.text.length):
            return spti_fail_at(
                job, first.number, "the columns are separated by semicolons; choose them with `columns`")
        spti_fail_at(
            job, first.number, "the lines hold names and no numbers; if this is 10x's features.tsv or barcodes.tsv, "
            "load the folder that has it")
        return spti_advise_on_ids(job)
    if not titles_fit(first, prelude.lines[1].tokens.count):
        return spti_fail_at(
            job, first.number,
            "the line is neither numbers nor a title for each column of the next; "
            "if it is a table, choose the indices and the value with `columns`")
    prelude.taken = 1
    return refuse_text_column(job, &prelude.lines[1], numbers)


cdef extern spt_status spti_next_data(Job* job, Prelude* prelude, Chunk* chunk) noexcept nogil:
    cdef Bytes* text = &chunk.text
    cdef const Line* line
    cdef Span unread = prelude.unread
    text.length = chunk.claim.length = 0
    if prelude.taken < prelude.held:
        line = &prelude.lines[prelude.taken]
        prelude.taken += 1
        chunk.first_line = line.number
        return spti_bytes_append(job, text, contents(&line.text)) or spti_bytes_append(job, text, span_of("\n"))
    chunk.first_line = prelude.lines_read + 1 if prelude.lines_read else 0
    prelude.lines_read = 0
    prelude.unread.start = prelude.unread.end
    if span_length(unread):
        return spti_bytes_append(job, text, unread)
    return spti_claim_chunk(job, &prelude.input, text, &chunk.claim)


cdef extern void spti_prelude_close(Prelude* prelude) noexcept nogil:
    cdef int i
    spti_buffer_release(prelude.input.partial_line.buffer)
    spti_buffer_release(prelude.chunk.buffer)
    spti_buffer_release(prelude.banner.text.buffer)
    spti_buffer_release(prelude.comment.buffer)
    spti_buffer_release(prelude.first_comments.buffer)
    spti_buffer_release(prelude.titles.buffer)
    for i in range(LOOKAHEAD):
        spti_buffer_release(prelude.lines[i].text.buffer)
