from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from formats.numbers.decimal cimport NOT_A_DECIMAL, Decimal, spti_decimal_integer, spti_scan_decimal
from formats.options cimport FROM_ONE, FROM_ZERO, FROSTT, MLIR, PARTI, REAL, SPTENSOR
from formats.rows.lines cimport MAX_TOKENS, Tokens
from formats.rows.prelude cimport spti_look_ahead, spti_take_counts
from formats.rows.row cimport spti_refuse_token
from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.job cimport failure, spti_fail_at
from sptstore.engine.base.text cimport Quote, Span, is_digit, is_letter, span_length, spells_in_any_case, spti_quote
from sptstore.engine.model.layout cimport spti_check_rank
from sptstore.engine.ops.symmetry cimport GENERAL
from sptstore.engine.values.number cimport Number


cdef inline int kept(const Tokens* tokens) noexcept nogil:
    return min(tokens.count, <int64_t>MAX_TOKENS)


cdef bint all_digits(const Tokens* tokens) noexcept nogil:
    cdef Span token
    cdef int64_t i, j
    for i in range(kept(tokens)):
        token = tokens.items[i]
        if span_length(token) == 0:
            return False
        for j in range(span_length(token)):
            if not is_digit(token.start[j]):
                return False
    return tokens.count > 0


cdef int64_t value_of_digits(Span token) noexcept nogil:
    cdef Decimal decimal = spti_scan_decimal(token)
    cdef Number number
    return INT64_MAX if spti_decimal_integer(&decimal, &number) else min(number.magnitude, <uint64_t>INT64_MAX)


cdef bint any_number(const Tokens* tokens) noexcept nogil:
    cdef int i
    for i in range(kept(tokens)):
        if spti_scan_decimal(tokens.items[i]).kind != NOT_A_DECIMAL:
            return True
    return False


# Starts with a letter of any script or an underscore, perhaps in quotes.
cdef bint is_name(Span token) noexcept nogil:
    if span_length(token) and token.start[0] in (c'"', c"'"):
        token.start += 1
    return span_length(token) > 0 and (
        is_letter(token.start[0]) or token.start[0] == c'_' or <unsigned char>token.start[0] >= 128)


cdef spt_status skip_title_row(Job* job, Prelude* prelude) noexcept nogil:
    cdef const Tokens* title = &prelude.lines[0].tokens
    cdef int i
    for i in range(kept(title)):
        if not is_name(title.items[i]):
            return spti_refuse_token(job, title.items[i], prelude.lines[0].number)
    if title.count != prelude.lines[1].tokens.count or title.count < 2:
        return spti_fail_at(
            job, prelude.lines[0].number,
            "this is not a .tns file: the line is neither numbers nor a title for each column of the next")
    prelude.taken = 1
    return SPT_OK


cdef void suspect_sizes_row(const Tokens* first, Header* header) noexcept nogil:
    cdef int i
    if all_digits(first) and first.count < MAX_TOKENS:
        for i in range(first.count - 1):
            header.suspect_sizes[i] = value_of_digits(first.items[i])
        header.suspect_count = value_of_digits(first.items[first.count - 1])


cdef spt_status detect_dialect(Job* job, Prelude* prelude, Header* header) noexcept nogil:
    cdef const Tokens* first = &prelude.lines[0].tokens
    cdef const Tokens* second = &prelude.lines[1].tokens
    cdef Span word = first.items[0]
    if spti_look_ahead(job, prelude, 3):
        return failure(job)
    cdef bint sizes_follow = all_digits(first) and all_digits(second) and second.count == value_of_digits(word)
    header.dialect = FROSTT
    if spells_in_any_case(word, "sptensor"):
        header.dialect = SPTENSOR
    elif first.count == 1 and (
        spells_in_any_case(word, "tensor") or spells_in_any_case(word, "matrix") or spells_in_any_case(word, "ktensor")
    ):
        return spti_fail_at(job, header.line, "this is a dense or factored Tensor Toolbox file, not a sparse tensor")
    elif not any_number(first):
        return skip_title_row(job, prelude)
    elif first.count == 1:
        if not sizes_follow:
            return spti_fail_at(
                job, header.line, "a lone number must be a rank with the sizes on the next line; "
                "for a scalar, set `dialect` to frostt")
        header.dialect = PARTI
    elif first.count == 2 and sizes_follow and (second.count != 2 or prelude.lines[2].tokens.count == 3):
        header.dialect = MLIR
    elif first.count == 2 and sizes_follow and prelude.held == 2 and value_of_digits(first.items[1]) == 0:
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
    prelude.taken = 1
    if words.count == 2 and spells_in_any_case(words.items[1], "indices-start-at-one"):
        header.base = FROM_ONE
    elif words.count == 2 and spells_in_any_case(words.items[1], "indices-start-at-zero"):
        header.base = FROM_ZERO
    elif words.count > 1:
        return spti_fail_at(
            job, header.line, "unknown keyword %q after sptensor", spti_quote(&quote, words.items[kept(words) - 1]))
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
    Job* job, const Prelude* prelude, const ReadOptions* options, Header* header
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


cdef extern spt_status spti_read_tns_header(
    Job* job, Prelude* prelude, const ReadOptions* options, Header* header
) noexcept nogil:
    header.rows.field, header.rows.commas, header.symmetry = REAL, prelude.commas, GENERAL
    header.dialect = options.dialect or prelude.annotation.dialect
    if prelude.annotation.line:
        header.base = FROM_ONE
    if prelude.annotation.line or prelude.held == 0:
        header.dialect = header.dialect or FROSTT
    if not header.dialect and detect_dialect(job, prelude, header):
        return failure(job)
    if header.dialect == FROSTT:
        return find_plain_rank(job, prelude, options, header)
    if header.dialect == SPTENSOR and read_keyword_line(job, prelude, header):
        return failure(job)
    return read_sizes(job, prelude, header)
