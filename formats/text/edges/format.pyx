from libc.stdint cimport int64_t
from libc.string cimport memchr, strlen

from formats.front.options cimport COMPLEX, FROM_ONE, FROM_ZERO, REAL, Options
from formats.text.cells.records cimport Cells, cells_of, spti_next_cell
from formats.text.edges.headers cimport GraphHeader, spti_read_graph_header
from formats.text.edges.rows cimport spti_split_columns, spti_split_edge
from formats.text.rows.header cimport BY_COMMENT, Evidence, Header
from formats.text.rows.lines cimport MAX_TOKENS, Tokens, has_byte, kept_tokens, spti_split, take_line, trimmed
from formats.text.rows.opening cimport spti_rows_format
from formats.text.rows.prelude cimport Prelude, spti_plain_count, spti_skip_titles
from formats.text.rows.row cimport RowFormat
from sptstore.engine.base cimport SPT_OK, spt_status
from sptstore.engine.base.job cimport Job, failure, spti_fail_at
from sptstore.engine.base.stream cimport contents
from sptstore.engine.base.text cimport Span, span_length, spells_in_any_case, starts_in_any_case, starts_with
from sptstore.engine.transform.symmetry cimport GENERAL, SYMMETRIC


cdef enum:
    KONECT_WIDTH = 4  # any of its rows may have a weight and a time
    NO_COLUMN = -1


cdef Evidence recognise_edges(const Prelude* prelude, const Options* _options, Evidence named) noexcept nogil:
    cdef GraphHeader graph = spti_read_graph_header(contents(&prelude.first_comments))
    return max(named, BY_COMMENT) if (graph.is_snap or graph.is_konect) and not prelude.annotation.line else named


# Some collections start with the number of nodes, twice, and the number of edges.
cdef void suspect_sizes_row(const Tokens* first, Header* header) noexcept nogil:
    if first.count == 3 and spti_plain_count(first.items[0]) == spti_plain_count(first.items[1]) > 0:
        header.suspect_sizes[0] = header.suspect_sizes[1] = spti_plain_count(first.items[0])
        header.suspect_count, header.suspect_cure = max(spti_plain_count(first.items[2]), 0), "give `shape`"


cdef void apply_graph_header(const GraphHeader* graph, const Options* options, Header* header) noexcept nogil:
    header.symmetry = options.symmetry or (SYMMETRIC if graph.is_undirected else GENERAL)
    header.base = FROM_ONE if graph.is_konect else FROM_ZERO
    header.is_square = not graph.is_bipartite or header.symmetry != GENERAL
    header.rows.folds = graph.is_multigraph and graph.is_undirected and header.symmetry == SYMMETRIC
    header.may_list_mirrors = header.symmetry != GENERAL and not header.rows.folds
    if graph.has_count:
        header.count = graph.count
    # SNAP counts the nodes that there are, and their numbers may have gaps.
    header.least_size = graph.nodes[0] if graph.is_snap else 0
    if graph.is_konect and graph.has_count:
        header.has_sizes, header.sizes[0], header.sizes[1] = True, graph.nodes[0], graph.nodes[1]
        if not graph.is_bipartite:
            header.sizes[0] = header.sizes[1] = max(graph.nodes[0], graph.nodes[1])


cdef bint titles_time(Span title) noexcept nogil:
    return (
        spells_in_any_case(title, "time") or spells_in_any_case(title, "date") or spells_in_any_case(title, "datetime")
        or spells_in_any_case(title, "ts") or starts_in_any_case(title, "timestamp")
        or starts_in_any_case(title, "unixt"))


cdef bint titles_node(Span title, const char* word) noexcept nogil:
    if not starts_in_any_case(title, word):
        return False
    title.start += strlen(word)
    title.start += starts_with(title, "_")
    return span_length(title) == 0 or spells_in_any_case(title, "id") or starts_in_any_case(title, "node")


# The first of two columns in a row whose titles name an edge's ends; or NO_COLUMN.
cdef int64_t find_ends(const Tokens* titles) noexcept nogil:
    cdef int64_t column
    cdef Span start, end
    for column in range(kept_tokens(titles) - 1):
        start, end = titles.items[column], titles.items[column + 1]
        if (titles_node(start, "source") or titles_node(start, "src") or titles_node(start, "from")) and (
            titles_node(end, "target") or titles_node(end, "dst") or titles_node(end, "destination")
            or (titles_node(start, "from") and titles_node(end, "to"))
        ):
            return column
    return NO_COLUMN


# NumPy's savetxt writes the titles as a comment, which only the names of the ends tell from a remark.
cdef void find_titles_in_comments(const Prelude* prelude, Tokens* titles) noexcept nogil:
    cdef Span line, comments = contents(&prelude.first_comments)
    cdef const char* colon
    cdef Tokens words
    while span_length(comments):
        line = take_line(&comments)
        # They follow the marker, or a label such as "Columns:".
        colon = <const char*>memchr(line.start, c':', span_length(line))
        line.start = (colon if colon else line.start) + 1
        spti_split(line, has_byte(line, c','), &words)
        if find_ends(&words) != NO_COLUMN:
            titles[0] = words


# Titles that have tabs between them may have blanks inside them.
cdef void split_at_tabs(Span line, Tokens* titles) noexcept nogil:
    cdef Cells cells = cells_of(trimmed(line), c'\t')
    titles.count = 0
    while titles.count < MAX_TOKENS and spti_next_cell(&cells, &titles.items[titles.count]):
        titles.count += 1


# The third column is the weight, unless the titles put that elsewhere or call the third a time.
cdef spt_status follow_titles(Job* job, const Tokens* titles, RowFormat* rows) noexcept nogil:
    cdef int64_t column
    if titles.count != rows.first_width or not 2 < titles.count <= MAX_TOKENS:
        return SPT_OK
    if find_ends(titles) > 0 or spells_in_any_case(titles.items[0], "weight") or spells_in_any_case(
        titles.items[1], "weight"
    ):
        return spti_fail_at(
            job, 0, "by their titles, the first two columns are not the nodes; choose the nodes and any weight with "
            "`columns`")
    if rows.field == COMPLEX:
        return SPT_OK
    rows.skips_value = titles_time(titles.items[2])
    for column in range(2, titles.count):
        if spells_in_any_case(titles.items[column], "weight"):
            rows.picks.columns[2], rows.skips_value = column, False
    return SPT_OK


# A first row that ends in a separator may lack a cell that the next rows have.
cdef int64_t usual_width(const Prelude* prelude) noexcept nogil:
    cdef Span rest = prelude.unread
    cdef Tokens tokens
    spti_split_columns(contents(&prelude.lines[prelude.taken].text), prelude.commas, &tokens)
    cdef int64_t width = tokens.count
    cdef bint may_be_short = tokens.has_open_end
    while may_be_short and span_length(rest):
        spti_split_columns(take_line(&rest), prelude.commas, &tokens)
        width = max(width, tokens.count)
    return width


cdef spt_status read_edges(Job* job, Prelude* prelude, const Options* options, Header* header) noexcept nogil:
    cdef GraphHeader graph = spti_read_graph_header(contents(&prelude.first_comments))
    cdef RowFormat* rows = &header.rows
    cdef Tokens titles
    if prelude.held == 0 and prelude.first_comments.length == 0 and not options.has_shape:
        return spti_fail_at(job, 0, "the file is empty; if the graph has no edges, give `shape`")
    header.rank, rows.field, rows.may_lack_value = 2, options.field or REAL, True
    apply_graph_header(&graph, options, header)
    if options.columns.start:
        return SPT_OK
    if not (options.has_shape or graph.has_count):
        suspect_sizes_row(&prelude.lines[0].tokens, header)
    if spti_skip_titles(job, prelude, 2):
        return failure(job)
    rows.commas, rows.split, rows.first_width = prelude.commas, spti_split_edge, usual_width(prelude)
    rows.picks.most = max(rows.first_width, <int64_t>KONECT_WIDTH if graph.is_konect else 0)
    spti_split(graph.titles, False, &titles)
    find_titles_in_comments(prelude, &titles)
    if prelude.taken:
        titles = prelude.lines[0].tokens
        if titles.count > rows.first_width:
            split_at_tabs(contents(&prelude.lines[0].text), &titles)
    return follow_titles(job, &titles, rows)


cdef extern void spti_edges_format(FileFormat* row) noexcept nogil:
    spti_rows_format(row)
    row.name = "edges"
    row.title = "edge list"
    row.other_suffixes = ".edges .edgelist .el .wel"
    row.rows.recognise, row.rows.read_header = recognise_edges, read_edges
