from libc.stdint cimport int64_t

from formats.front.file_format cimport LIKELY, NO_MATCH, Match
from formats.front.options cimport COMPLEX, FROM_ONE, FROM_ZERO, FROSTT, MLIR, PARTI, PATTERN, REAL, SPTENSOR, Options
from formats.text.numbers.decimal cimport is_decimal
from formats.text.rows.header cimport (
    BY_COMMENT, BY_DIALECT, BY_HEADER, NO_EVIDENCE, RANK_OF_COLUMNS, UNMARKED, ZERO_OR_FULL_SIZE, Evidence, Header,
)
from formats.text.rows.lines cimport MAX_TOKENS, Tokens, kept_tokens
from formats.text.rows.opening cimport spti_rows_format
from formats.text.rows.prelude cimport (
    Line, Prelude, spti_look_ahead, spti_plain_count, spti_skip_titles, spti_take_counts,
)
from formats.text.rows.row cimport spti_refuse_index
from formats.text.tns.mlir_output cimport spti_is_mlir_output, spti_note_mlir_values
from formats.text.tns.writer cimport spti_write_tns
from formats.text.triplets.format cimport is_stype
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_OK, spt_status
from sptstore.engine.base.job cimport Job, failure, spti_explain, spti_fail, spti_fail_at
from sptstore.engine.base.text cimport Quote, Span, is_digit, span_length, spells_in_any_case, spti_quote, starts_with
from sptstore.engine.model.layout cimport spti_check_rank
from sptstore.engine.transform.symmetry cimport GENERAL


cdef inline bint is_digits(Span token) noexcept nogil:
    return spti_plain_count(token) >= 0


cdef bint all_digits(const Tokens* tokens) noexcept nogil:
    cdef int i
    for i in range(kept_tokens(tokens)):
        if not is_digits(tokens.items[i]):
            return False
    return tokens.count > 0


cdef void suspect_sizes_row(const Tokens* first, Header* header) noexcept nogil:
    cdef int i
    if all_digits(first) and first.count < MAX_TOKENS:
        for i in range(first.count - 1):
            header.suspect_sizes[i] = spti_plain_count(first.items[i])
        header.suspect_count = spti_plain_count(first.items[first.count - 1])
        header.suspect_cure = "set `dialect` to frostt"


cdef spt_status refuse_unmarked(Job* job, const Prelude* prelude) noexcept nogil:
    cdef const Line* line = &prelude.lines[prelude.taken]
    cdef const Tokens* row = &line.tokens
    cdef bint has_attributes = row.count > 2 and starts_with(row.items[2], "{")
    cdef bint has_counts = row.count > 2 and is_digits(row.items[0]) and is_digits(row.items[1]) and is_digits(
        row.items[2]) and not prelude.taken
    if not is_decimal(row.items[0]):
        return spti_refuse_index(job, row.items[0], line.number)
    spti_fail_at(job, line.number, "neither a header nor a suffix says what these rows are; ")
    if has_attributes:
        return spti_explain(job, "for an edge list set `format` to edges")
    spti_explain(job, "for a tensor of rank %ld set `format` to tns, ", row.count - 1)
    if row.count <= 3:
        spti_explain(job, "for an edge list set `format` to edges, ")
    if has_counts and row.count == 3:
        spti_explain(job, "if this row has the sizes and the count set `format` to smat (from 0) or tri (from 1), ")
    elif has_counts and row.count == 4 and is_stype(row.items[3]):
        spti_explain(job, "if this row is CHOLMOD's header set `format` to tri, ")
    return spti_explain(job, "or choose the indices and the value with `columns`")


# A rank, and that many sizes on the next line.
cdef bint starts_with_rank(const Prelude* prelude) noexcept nogil:
    cdef const Tokens* first = &prelude.lines[0].tokens
    cdef const Tokens* second = &prelude.lines[1].tokens
    return all_digits(first) and all_digits(second) and second.count == spti_plain_count(first.items[0])


# The same before rows whose columns are chosen, and so may have any width.
cdef bint has_header_over_table(const Prelude* prelude) noexcept nogil:
    return starts_with_rank(prelude) and prelude.lines[0].tokens.count <= 2 and (
        prelude.lines[1].tokens.count != prelude.lines[2].tokens.count)


cdef spt_status detect_dialect(Job* job, Prelude* prelude, Header* header) noexcept nogil:
    cdef const Tokens* first = &prelude.lines[0].tokens
    cdef const Tokens* second = &prelude.lines[1].tokens
    cdef Span word = first.items[0]
    if spti_look_ahead(job, prelude, 3):
        return failure(job)
    cdef bint sizes_follow = starts_with_rank(prelude)
    header.dialect = FROSTT
    if spells_in_any_case(word, "sptensor"):
        header.dialect = SPTENSOR
    elif first.count == 1 and (
        spells_in_any_case(word, "tensor") or spells_in_any_case(word, "matrix") or spells_in_any_case(word, "ktensor")
    ):
        return spti_fail_at(job, header.line, "this is a dense or factored Tensor Toolbox file, not a sparse tensor")
    elif prelude.is_table and not has_header_over_table(prelude):
        return SPT_OK
    elif spti_skip_titles(job, prelude, MAX_TOKENS):
        return failure(job)
    elif prelude.taken:
        return SPT_OK
    elif first.count == 1:
        if not sizes_follow:
            return spti_fail_at(
                job, header.line, "a lone number must be a rank with the sizes on the next line; "
                "for a scalar, set `dialect` to frostt")
        header.dialect = PARTI
    elif first.count == 2 and sizes_follow and (
        second.count != 2 or prelude.lines[2].tokens.count == 3 or prelude.is_table
    ):
        header.dialect = MLIR
    elif first.count == 2 and sizes_follow and prelude.held == 2 and spti_plain_count(first.items[1]) == 0:
        return spti_fail_at(
            job, header.line, "this is an empty matrix with a header or a vector with two entries; "
            "set `dialect` to mlir or frostt")
    else:
        suspect_sizes_row(first, header)
    return SPT_OK


cdef spt_status read_keyword_line(Job* job, Prelude* prelude, Header* header) noexcept nogil:
    cdef const Tokens* words = &prelude.lines[0].tokens
    cdef Quote quote
    if prelude.held == 0 or not spells_in_any_case(words.items[0], "sptensor"):
        return spti_fail_at(job, header.line, "the sptensor `dialect` starts with the word sptensor")
    prelude.taken, header.base_rule = 1, ZERO_OR_FULL_SIZE
    if words.count == 2 and spells_in_any_case(words.items[1], "indices-start-at-one"):
        header.base = FROM_ONE
    elif words.count == 2 and spells_in_any_case(words.items[1], "indices-start-at-zero"):
        header.base = FROM_ZERO
    elif words.count > 1:
        return spti_fail_at(
            job, header.line, "unknown keyword %q after sptensor",
            spti_quote(&quote, words.items[kept_tokens(words) - 1]))
    return SPT_OK


cdef spt_status read_sizes(Job* job, Prelude* prelude, Header* header) noexcept nogil:
    cdef int64_t counts[2]
    if header.dialect == MLIR:
        if spti_take_counts(job, prelude, "the rank and the number of entries", 2, counts):
            return failure(job)
        header.count = counts[1]
    elif spti_take_counts(job, prelude, "the rank", 1, counts):
        return failure(job)
    if spti_check_rank(job, counts[0]) or spti_take_counts(job, prelude, "the sizes", counts[0], header.sizes):
        return failure(job)
    header.rank, header.has_sizes = counts[0], True
    if header.dialect == SPTENSOR:
        return spti_take_counts(job, prelude, "the number of entries", 1, &header.count)
    return SPT_OK


cdef spt_status find_plain_rank(
    Job* job, const Prelude* prelude, const Options* options, Header* header
) noexcept nogil:
    cdef int64_t rank = prelude.lines[prelude.taken].tokens.count - 1
    if prelude.annotation.has_shape:
        rank = prelude.annotation.ndim
    elif prelude.held == 0 and options.has_shape:
        rank = options.ndim
    elif prelude.held == 0:
        return spti_fail_at(job, 0, "the file has no entries and no header, so its rank is unknown; give `shape`")
    header.rank = rank
    return spti_check_rank(job, rank)


cdef spt_status read_tns(Job* job, Prelude* prelude, const Options* options, Header* header) noexcept nogil:
    if options.symmetry:
        return spti_fail(job, SPT_ERROR_FORMAT, "`symmetry` is for matrices, and this is a .tns file; leave it out")
    if options.field in (PATTERN, COMPLEX) and not prelude.is_table:
        return spti_fail(
            job, SPT_ERROR_FORMAT, "a row of a .tns file has one value; leave `field` out, or give `columns` too")
    header.rows.field, header.rows.commas, header.symmetry = options.field or REAL, prelude.commas, GENERAL
    header.lacks_field = True
    header.dialect = options.dialect or prelude.annotation.dialect
    if prelude.annotation.line:
        header.base = FROM_ZERO if prelude.annotation.is_from_zero else FROM_ONE
    if prelude.annotation.line or prelude.held == 0:
        header.dialect = header.dialect or FROSTT
    if (header.dialect or MLIR) == MLIR and not prelude.is_table:
        if spti_look_ahead(job, prelude, 2):
            return failure(job)
        if prelude.held == 2 and starts_with_rank(prelude) and spti_is_mlir_output(prelude):
            header.dialect = MLIR
            spti_note_mlir_values(prelude, prelude.lines[1].tokens.count, &header.rows)
    if not header.dialect:
        if detect_dialect(job, prelude, header):
            return failure(job)
        if header.dialect == FROSTT and header.evidence == UNMARKED and not prelude.is_table:
            return refuse_unmarked(job, prelude)
    if header.dialect == FROSTT:
        header.rank = RANK_OF_COLUMNS
        return SPT_OK if prelude.is_table else find_plain_rank(job, prelude, options, header)
    if header.dialect == SPTENSOR and read_keyword_line(job, prelude, header):
        return failure(job)
    return read_sizes(job, prelude, header)


cdef Match match_tns(Span head, bint _is_suggested) noexcept nogil:
    if span_length(head) and (is_digit(head.start[0]) or starts_with(head, "# ") or starts_with(head, "sptensor")):
        return LIKELY
    return NO_MATCH


cdef Evidence recognise_tns(const Prelude* prelude, const Options* options, Evidence named) noexcept nogil:
    if options.dialect:
        return max(named, BY_DIALECT)
    # MatrixMarket's row of sizes would pass for an entry.
    if prelude.banner.number:
        return NO_EVIDENCE
    if prelude.annotation.line and not options.symmetry:
        return max(named, BY_HEADER)
    if prelude.held and spells_in_any_case(prelude.lines[0].tokens.items[0], "sptensor"):
        return max(named, BY_HEADER)
    return max(named, BY_COMMENT if prelude.is_table and has_header_over_table(prelude) else UNMARKED)


cdef bint drops_comment(const Options* options) noexcept nogil:
    return options.dialect == SPTENSOR


cdef extern void spti_tns_format(FileFormat* row) noexcept nogil:
    spti_rows_format(row)
    row.name = "tns"
    row.title = ".tns"
    row.suffixes = ".tns"
    row.writing_options = "dialect index_base dim_names"
    row.writes_unpacked = True
    row.match, row.write = match_tns, spti_write_tns
    row.rows.recognise, row.rows.read_header = recognise_tns, read_tns
    row.drops_comment = drops_comment
