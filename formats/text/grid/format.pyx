from libc.stdint cimport int64_t
from libc.string cimport memset

from formats.front.options cimport COMPLEX, FROM_ZERO, PATTERN, REAL, Options
from formats.text.cells.notation cimport (
    Notation, customary_notation, spti_is_missing_cell, spti_is_number_cell, spti_learn_notation,
    spti_may_show_notation,
)
from formats.text.cells.records cimport (
    Cells, Records, cells_of, spti_is_empty_record, spti_next_cell, spti_next_record, usual_separators,
)
from formats.text.grid.file cimport spti_hold_grid
from formats.text.grid.lines cimport spti_keep_name, spti_scan_grid
from formats.text.rows.header cimport BY_CONTENT, BY_FORMAT, Evidence, Header
from formats.text.rows.lines cimport MAX_LINE, Tokens
from formats.text.rows.opening cimport spti_rows_format
from formats.text.rows.prelude cimport Prelude, spti_put_back, spti_resume, untaken_text
from formats.text.rows.row cimport spti_advise_on_ids
from formats.text.table.titles cimport spti_counts_columns, spti_take_stated_separator
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_OK, spt_status
from sptstore.engine.base.job cimport Job, failure, spti_fail, spti_fail_at
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.stream cimport Bytes, contents
from sptstore.engine.base.text cimport Span, span_between, span_length, span_of, spells_in_any_case, starts_with
from sptstore.engine.transform.symmetry cimport GENERAL


cdef enum:
    LINES_ABOVE = 8  # that may come before the titles, with one cell each
    ROWS_SEEN = 16   # by which a column is found to hold names


# A record under some separator. The counts of words and numbers leave out the first cell.
cdef struct Outline:
    Span record
    int64_t line
    Span first
    int64_t filled  # the cells up to the last that is not empty
    int64_t words
    int64_t numbers


# The first two records that have cells, and the text from each on.
cdef struct Top:
    char separator
    Outline head
    Outline row
    Records from_head
    Records from_row


cdef Outline outline_of(Span record, char separator, int64_t line) noexcept nogil:
    cdef Outline outline = Outline(record, line, span_between(NULL, NULL), 0, 0, 0)
    cdef Cells cells = cells_of(record, separator)
    cdef Span cell
    while spti_next_cell(&cells, &cell):
        outline.filled = cells.count if span_length(cell) else outline.filled
        if cells.count == 1:
            outline.first = cell
        elif spti_is_number_cell(cell):
            outline.numbers += 1
        else:
            outline.words += not spti_is_missing_cell(cell)
    return outline


# An outline with no cells at the end.
cdef Outline next_outline(Records* records) noexcept nogil:
    cdef Span record
    while spti_next_record(records, &record):
        if not spti_is_empty_record(record, records.separator):
            return outline_of(record, records.separator, records.line)
    return outline_of(span_between(NULL, NULL), c' ', 0)


cdef Top top_under(Records records, char separator) noexcept nogil:
    cdef int above = 0
    cdef Top top
    records.separator = top.separator = separator
    top.from_head = records
    top.head = next_outline(&records)
    top.from_row = records
    top.row = next_outline(&records)
    while above < LINES_ABOVE and is_caption(&top):
        top.from_head, top.head, above = top.from_row, top.row, above + 1
        top.from_row = records
        top.row = next_outline(&records)
    return top


cdef inline bint is_caption(const Top* top) noexcept nogil:
    if top.head.filled != 1 or spti_is_number_cell(top.head.first):
        return False
    # One word over rows of a name and a number is their title.
    return top.row.filled > 0 and not (top.row.filled == 2 and top.row.numbers == 1)


cdef inline bint is_aligned(const Top* top) noexcept nogil:
    return top.row.numbers > 0 and 0 <= top.row.filled - top.head.filled <= 1


# A wrong separator may align the two records by chance, but it leaves fewer numbers, or words among them.
cdef int64_t score(const Top* top) noexcept nogil:
    if not is_aligned(top):
        return top.head.filled > 1
    return 1 + top.row.numbers + (top.row.words == 0) * <int64_t>MAX_LINE


cdef Top find_top(Records records) noexcept nogil:
    cdef char stated = spti_take_stated_separator(&records)
    cdef const char* separator = usual_separators()
    cdef Top other, best = top_under(records, stated or separator[0])
    # Blanks come last, and could find more numbers inside a name.
    while not stated and separator[1] and not (separator[1] == c' ' and score(&best) > MAX_LINE):
        separator += 1
        other = top_under(records, separator[0])
        if score(&other) > score(&best):
            best = other
    return best


cdef inline bint has_corner(const Top* top) noexcept nogil:
    return span_length(top.head.first) > 0 and top.row.filled != top.head.filled + 1


cdef inline bint is_name(Span cell) noexcept nogil:
    return span_length(cell) > 0 and not spti_is_number_cell(cell)


cdef bint is_surely_grid(const Top* top) noexcept nogil:
    if has_corner(top) or top.head.numbers or top.row.words or top.head.filled < 2 or not is_name(top.row.first):
        return False
    return span_length(top.head.first) == 0 or is_name(top.head.first)


# A file that only may be a grid is refused here, so that the refusal can offer that reading.
cdef Evidence recognise_grid(const Prelude* prelude, const Options* _options, Evidence named) noexcept nogil:
    cdef const Tokens* first = &prelude.lines[0].tokens
    if named or prelude.is_table or prelude.banner.number or first.count == 0:
        return named
    cdef bint starts_with_number = spti_is_number_cell(first.items[0])
    if starts_with_number and not first.has_open_end:
        return named
    cdef Top top = find_top(untaken_text(prelude))
    if starts_with_number and top.head.words == 0:
        return named
    if is_aligned(&top) and (is_name(top.row.first) or not has_corner(&top)):
        return BY_CONTENT
    return named


cdef spt_status refuse_unsure(Job* job, const Top* top) noexcept nogil:
    spti_fail_at(
        job, top.row.line, "this could be a matrix with all its cells, or a table with an entry in each row; "
        "for the first set `format` to grid, and for the second choose the indices and the value with `columns`")
    return spti_advise_on_ids(job) if has_corner(top) else failure(job)


# Such as GeneID or gene_id, whose column has names even if they are numbers.
cdef bint titles_ids(Span title) noexcept nogil:
    if span_length(title) < 3:
        return spells_in_any_case(title, "id")
    cdef Span ending = span_between(title.end - 2, title.end)
    return spells_in_any_case(title, "geneid") or spells_in_any_case(title, "entrezid") or (
        spells_in_any_case(ending, "id") and (
            title.end[-3] in (c'_', c' ', c'.') or (c'a' <= title.end[-3] <= c'z' and starts_with(ending, "I"))))


# Whether the first record is titles. BIOM has them in the comment before it.
cdef spt_status find_titles(Job* job, const Prelude* prelude, Top* top, bint* has_titles) noexcept nogil:
    cdef Outline comment = outline_of(contents(&prelude.titles), top.separator, top.head.line)
    cdef bint is_cornered = False, is_row = top.head.words == 0 and has_corner(top)
    has_titles[0] = not is_row or titles_ids(top.head.first) or (top.head.filled == 1 and is_name(top.head.first))
    if is_row and comment.filled == top.head.filled > 1 and comment.numbers == 0 and top.separator != c' ':
        top.row, top.from_row, top.head, has_titles[0] = top.head, top.from_head, comment, True
    elif not has_titles[0] and (
        is_name(top.head.first) or spti_counts_columns(top.head.record, top.separator, &is_cornered)
    ):
        return spti_fail_at(
            job, top.head.line, "the numbers in this row could be values or the names of columns; if they are names "
            "put an empty cell over the names of the rows, and if not add a row of titles")
    return SPT_OK


# The columns before the first in which one of the first rows has a number.
cdef int64_t count_name_columns(Records records) noexcept nogil:
    cdef int64_t seen = 0, count = -1
    cdef Span record, cell
    cdef Cells cells
    while seen < ROWS_SEEN and spti_next_record(&records, &record):
        cells, seen = cells_of(record, records.separator), seen + 1
        while cells.count != count and spti_next_cell(&cells, &cell):
            if cells.count > 1 and (spti_is_number_cell(cell) or (seen == 1 and spti_is_missing_cell(cell))):
                count = cells.count - 1
                break
    return max(count, 1)


cdef spt_status find_names(Job* job, const Top* top, const Options* options, int64_t* leading) noexcept nogil:
    if not has_corner(top) or top.row.filled == 0 or is_name(top.row.first) or titles_ids(top.head.first):
        leading[0] = count_name_columns(top.from_row)
    elif options.has_shape and options.ndim == 2:
        leading[0] = options.shape[1] < top.head.filled
    else:
        return spti_fail_at(
            job, top.row.line, "the numbers in the first column could be values or the names of rows; "
            "give `shape`, with %ld columns if they are values and %ld if not", top.head.filled, top.head.filled - 1)
    return SPT_OK


# Replaces the prelude's titles with the name of each column, those of the rows' names included.
cdef spt_status keep_titles(Job* job, const Top* top, int64_t width, Prelude* prelude) noexcept nogil:
    cdef Cells cells = cells_of(top.head.record, top.separator)
    cdef spt_status status = SPT_OK
    cdef Bytes names
    cdef Span cell
    memset(&names, 0, sizeof(names))
    if width > top.head.filled:
        status = spti_keep_name(job, span_of(""), False, 0, &names)
    while status == SPT_OK and cells.count < top.head.filled and spti_next_cell(&cells, &cell):
        status = spti_keep_name(job, cell, cells.is_quoted, top.head.line, &names)
    spti_buffer_release(prelude.titles.buffer)
    prelude.titles = names
    return status


cdef Notation find_notation(Records records, int64_t leading) noexcept nogil:
    cdef Notation notation = customary_notation(records.separator)
    cdef bint has_marks = spti_may_show_notation(records.rest, records.separator)
    cdef Span record, cell
    cdef Cells cells
    while has_marks and not notation.is_shown and spti_next_record(&records, &record):
        cells = cells_of(record, records.separator)
        while not notation.is_shown and spti_next_cell(&cells, &cell):
            if cells.count > leading:
                spti_learn_notation(&notation, cell)
    return notation


cdef spt_status read_grid(Job* job, Prelude* prelude, const Options* options, Header* header) noexcept nogil:
    cdef Top top = find_top(spti_put_back(prelude))
    cdef bint has_titles = False
    if header.evidence != BY_FORMAT and not is_surely_grid(&top):
        return refuse_unsure(job, &top)
    if top.head.filled == 0:
        return spti_fail_at(job, 0, "the file is empty")
    # Each line would pass for a caption or a name, and the matrix would be empty.
    if top.head.filled == 1 and is_name(top.head.first) and top.row.filled <= 1:
        return spti_fail_at(
            job, top.head.line, "the lines have one cell each, which is no number; if they have a separator, "
            "state it in a first line such as sep=:")
    if options.field in (PATTERN, COMPLEX):
        return spti_fail(job, SPT_ERROR_FORMAT, "a cell of a grid has one number; leave `field` out")
    if find_titles(job, prelude, &top, &has_titles):
        return failure(job)
    cdef int64_t width = top.head.filled + (has_titles and top.row.filled == top.head.filled + 1)
    if not has_titles:
        top.from_row, prelude.titles.length = top.from_head, 0
    elif find_names(job, &top, options, &header.rows.leading) or keep_titles(job, &top, width, prelude):
        return failure(job)
    header.rows.leading = min(header.rows.leading, width)
    header.rank, header.base, header.symmetry, header.lacks_field = 2, FROM_ZERO, GENERAL, True
    header.sizes[1] = header.rows.picks.width = width - header.rows.leading
    header.rows.field, header.rows.scan_slices = options.field or REAL, spti_scan_grid
    header.rows.picks.separator, header.rows.picks.has_titles = top.separator, has_titles
    header.rows.picks.notation = find_notation(top.from_row, header.rows.leading)
    return spti_resume(job, prelude, top.from_row)


cdef extern void spti_grid_format(FileFormat* row) noexcept nogil:
    spti_rows_format(row)
    row.name, row.title, row.reading_options = "grid", "grid", "shape field"
    row.rows.recognise, row.rows.read_header, row.rows.has_text = recognise_grid, read_grid, True
    row.rows.adopt = spti_hold_grid
