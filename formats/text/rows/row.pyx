from libc.float cimport DBL_DIG
from libc.stdint cimport INT64_MAX, uint64_t

from formats.front.options cimport INTEGER, REAL, UNSIGNED_INTEGER, spti_field_name
from formats.text.cells.notation cimport Spelling, spti_is_missing_cell, spti_spell_plainly
from formats.text.numbers.decimal cimport (
    FINITE, NOT_A_DECIMAL, Decimal, is_decimal, is_spelled_whole, spti_decimal_compare, spti_decimal_integer,
    spti_decimal_real, spti_scan_decimal,
)
from formats.text.rows.lines cimport MAX_TOKENS, has_byte, is_error_cell, kept_tokens, spti_split
from formats.text.table.picks cimport spti_is_table_row, spti_pick_tokens
from sptstore.engine.base cimport SPT_FLOAT64, SPT_INT64, SPT_INT8, SPT_OK
from sptstore.engine.base.array cimport element, set_index
from sptstore.engine.base.dtypes cimport is_complex, is_integral, part_dtype, spti_dtype_name
from sptstore.engine.base.job cimport failure, spti_explain, spti_fail_at
from sptstore.engine.base.text cimport Quote, is_letter, span_length, spti_quote
from sptstore.engine.model.entries cimport values_of
from sptstore.engine.values.number cimport (
    DROPS_FRACTION, DROPS_IMAGINARY, INEXACT_INTEGER, NO_LOSS, OUT_OF_RANGE, Loss, Number, float_number, integer_number,
    spti_load_number, spti_loss_reason, spti_numbers_equal, spti_store_number,
)


cdef const char* likely_cause(Span token) noexcept nogil:
    cdef const char* at = token.start
    if has_byte(token, 0):
        return ": it has NUL bytes, so the file is damaged or is not text"
    if is_error_cell(token, True):
        return ": it is a spreadsheet's mark of a formula that failed"
    if token.start[0] == c'{':
        return ": the attributes of an edge need a number named 'weight'"
    if is_letter(token.start[0]):
        return ""
    if token.end[-1] == c'%':
        return ": write a percentage as a plain number"
    if has_byte(token, c'#') or has_byte(token, c'%'):
        return ": a comment needs a blank before it, and cannot stand in the place of a number"
    if has_byte(token, c';'):
        return ": for columns with semicolons between them, give `columns`"
    if has_byte(token, c','):
        return ": write a point for a decimal comma, and no commas between thousands"
    if has_byte(token, c' ') or has_byte(token, c'\t'):
        return ": the first row has a comma, so rows are split on commas; write a point for a decimal comma"
    while at < token.end:
        if <unsigned char>at[0] >= 128:
            return ": it has bytes that are not ASCII"
        at += 1
    return ""


cdef extern spt_status spti_refuse_token(Job* job, Span token, int64_t line) noexcept nogil:
    cdef Quote quote
    if span_length(token) == 0:
        return spti_fail_at(job, line, "a column is empty")
    spti_fail_at(job, line, "%q is not a number", spti_quote(&quote, token))
    return spti_explain(job, likely_cause(token))


cdef extern spt_status spti_advise_on_ids(Job* job) noexcept nogil:
    return spti_explain(job, "; names cannot be indices, but the manual has a recipe for them under \"String IDs\"")


cdef bint is_word(Span token) noexcept nogil:
    cdef const char* at = token.start
    while at < token.end and not (is_letter(at[0]) or <unsigned char>at[0] >= 0xC3):
        at += 1
    if at == token.end or has_byte(token, 0) or spti_is_missing_cell(token):
        return False
    return not is_decimal(token)


cdef extern spt_status spti_refuse_index(Job* job, Span token, int64_t line) noexcept nogil:
    spti_refuse_token(job, token, line)
    return spti_advise_on_ids(job) if is_word(token) else failure(job)


cdef extern spt_status spti_scan_count(
    Job* job, Span token, const char* noun, int64_t line, int64_t* count
) noexcept nogil:
    cdef Decimal decimal = spti_scan_decimal(token)
    cdef Number number
    cdef Quote quote
    if decimal.kind == NOT_A_DECIMAL:
        return spti_refuse_token(job, token, line)
    cdef Loss loss = spti_decimal_integer(&decimal, &number)
    if loss == DROPS_FRACTION or decimal.kind != FINITE:
        return spti_fail_at(job, line, "the %s %q is not a whole number", noun, spti_quote(&quote, token))
    if decimal.negative and decimal.count:
        return spti_fail_at(job, line, "the %s %q is negative", noun, spti_quote(&quote, token))
    if loss or number.magnitude > <uint64_t>INT64_MAX:
        return spti_fail_at(job, line, "the %s %q is above 2^63 - 1", noun, spti_quote(&quote, token))
    count[0] = number.magnitude
    return SPT_OK


# Rounds to the type that the digits were printed for.
cdef bint scan_real(const RowFormat* rows, const Decimal* decimal, double* real) noexcept nogil:
    cdef spt_dtype precision = rows.precision or part_dtype(rows.dtype)
    cdef double stored
    if not spti_decimal_real(decimal, precision, real):
        return False
    if spti_store_number(precision, <char*>&stored, float_number(real[0], 0)):
        return False
    real[0] = spti_load_number(precision, <char*>&stored).real
    return True


cdef inline bint is_long_integer(const RowFormat* rows, const Decimal* decimal, Span token) noexcept nogil:
    return rows.keeps_integers and decimal.count + decimal.scale > DBL_DIG and is_spelled_whole(token)


# Whether a whole number such as 1.152921504606847e18 may be the fewest digits of another, here 2^60.
cdef bint may_be_shortened(const RowFormat* rows, const Decimal* decimal, Span token, Number number) noexcept nogil:
    cdef double scratch
    return rows.field in (REAL, COMPLEX) and decimal.scale > 0 and not is_spelled_whole(token) and (
        spti_store_number(SPT_FLOAT64, <char*>&scratch, number) != NO_LOSS)


cdef spt_status refuse_value(Job* job, const RowFormat* rows, Span token, Loss loss, int64_t line) noexcept nogil:
    cdef const char* cure = "; choose another `dtype`"
    cdef Quote quote
    if rows.states_field and rows.field in (INTEGER, UNSIGNED_INTEGER):
        cure = "; set `field` to real, or choose another `dtype`"
    elif part_dtype(rows.dtype) == SPT_FLOAT64 and loss == OUT_OF_RANGE:
        cure = ""
    spti_fail_at(
        job, line, "the value %q %s %s", spti_quote(&quote, token), spti_loss_reason(loss), spti_dtype_name(rows.dtype))
    return spti_explain(job, cure)


cdef spt_status refuse_rounding(Job* job, const RowFormat* rows, Span token, int64_t line) noexcept nogil:
    cdef Decimal decimal = spti_scan_decimal(token)
    cdef Number number
    cdef int64_t scratch
    cdef Quote quote
    spti_fail_at(job, line, "the whole number %q would be rounded as float64; ", spti_quote(&quote, token))
    if rows.field == REAL and spti_decimal_integer(&decimal, &number) == NO_LOSS:
        if spti_store_number(SPT_INT64, <char*>&scratch, number) == NO_LOSS:
            spti_explain(job, "to keep it set `dtype` to int64, or ")
        elif not number.negative:
            spti_explain(job, "to keep it set `dtype` to uint64, or ")
    return spti_explain(job, "to round it set `field` to %s", spti_field_name(rows.field))


cdef spt_status refuse_real(Job* job, const RowFormat* rows, Span token, int64_t line) noexcept nogil:
    cdef Quote quote
    if not rows.precision:
        return refuse_value(job, rows, token, OUT_OF_RANGE, line)
    return spti_fail_at(
        job, line, "the value %q is outside the range of %s, which the sptstore comment names; remove its dtype",
        spti_quote(&quote, token), spti_dtype_name(rows.precision))


cdef spt_status scan_imaginary(Job* job, const RowFormat* rows, Span token, int64_t line, double* imag) noexcept nogil:
    cdef Decimal decimal = spti_scan_decimal(token)
    cdef double scratch[2]
    if decimal.kind == NOT_A_DECIMAL:
        return spti_refuse_token(job, token, line)
    if not is_complex(rows.dtype):
        if decimal.kind != FINITE or decimal.count:
            return refuse_value(job, rows, token, DROPS_IMAGINARY, line)
    elif not scan_real(rows, &decimal, imag):
        return refuse_real(job, rows, token, line)
    elif spti_store_number(rows.dtype, <char*>scratch, float_number(0, imag[0])):
        return refuse_value(job, rows, token, OUT_OF_RANGE, line)
    elif is_long_integer(rows, &decimal, token) and spti_decimal_compare(&decimal, imag[0]):
        return refuse_rounding(job, rows, token, line)
    return SPT_OK


# An integer stays exact whichever side asks for one: the file's field or the value type.
cdef spt_status store_value(
    Job* job, const RowFormat* rows, const Decimal* decimal, Span token, double imag, int64_t line, char* target
) noexcept nogil:
    cdef bint is_long = is_long_integer(rows, decimal, token)
    cdef bint wants_integer = rows.field in (INTEGER, UNSIGNED_INTEGER) or is_integral(rows.dtype) or is_long
    cdef bint is_checked
    cdef Loss loss = DROPS_FRACTION
    cdef Number number
    cdef Quote quote
    cdef double real = 0
    if wants_integer and not rows.precision and imag == 0:
        loss = spti_decimal_integer(decimal, &number)
    if loss == NO_LOSS:
        loss = spti_store_number(rows.dtype, target, number)
        if loss == NO_LOSS and may_be_shortened(rows, decimal, token, number):
            return spti_fail_at(
                job, line, "the value %q may stand for the nearest float64, which is another whole number; to take it "
                "as it is written set `field` to integer, or else leave `dtype` out", spti_quote(&quote, token))
    elif rows.precision or not is_integral(rows.dtype):
        if not scan_real(rows, decimal, &real):
            return refuse_real(job, rows, token, line)
        is_checked = is_long or (loss == OUT_OF_RANGE and decimal.kind == FINITE)
        loss = spti_store_number(rows.dtype, target, float_number(real, imag))
        if loss == NO_LOSS and is_checked and spti_decimal_compare(decimal, real):
            loss = INEXACT_INTEGER
    if loss == INEXACT_INTEGER and is_long:
        return refuse_rounding(job, rows, token, line)
    return refuse_value(job, rows, token, loss, line) if loss else SPT_OK


cdef extern spt_status spti_scan_value(
    Job* job, const RowFormat* rows, const Span* parts, int64_t line, char* target
) noexcept nogil:
    cdef Decimal decimal = spti_scan_decimal(parts[0])
    cdef Number number
    cdef Quote quote
    cdef double imag = 0
    if decimal.kind == NOT_A_DECIMAL:
        return spti_refuse_token(job, parts[0], line)
    if rows.field == PATTERN and (
        spti_decimal_integer(&decimal, &number) or not spti_numbers_equal(number, integer_number(False, 1))
    ):
        return spti_fail_at(
            job, line, "a pattern file has the value %q; set `field` to real or integer", spti_quote(&quote, parts[0]))
    if rows.field == COMPLEX and scan_imaginary(job, rows, parts[1], line, &imag):
        return failure(job)
    return store_value(job, rows, &decimal, parts[0], imag, line, target)


cdef spt_status advise_columns(Job* job, const RowFormat* rows) noexcept nogil:
    cdef int column
    spti_explain(job, "; to leave some columns out, set `columns` to 0")
    for column in range(1, rows.indices if rows.may_lack_value else row_width(rows)):
        spti_explain(job, ",%d", column)
    return spti_explain(job, " or the like")


cdef spt_status refuse_width(
    Job* job, const RowFormat* rows, const Tokens* tokens, int expected, int64_t line
) noexcept nogil:
    cdef int64_t i, parts = tokens.count - rows.indices
    # No option helps a row that differs from the first.
    cdef bint is_usual = tokens.count == rows.first_width and rows.indices > 0
    for i in range(kept_tokens(tokens)):
        if not is_decimal(tokens.items[i]):
            if i < rows.indices:
                return spti_refuse_index(job, tokens.items[i], line)
            spti_refuse_token(job, tokens.items[i], line)
            return advise_columns(job, rows) if is_usual else failure(job)
    spti_fail_at(job, line, "expected %d columns but found %ld", expected, tokens.count)
    if not is_usual:
        return failure(job)
    if rows.states_field and 0 <= parts <= 2:
        spti_explain(
            job, "; if every row is like this, set `field` to %s",
            spti_field_name(PATTERN if parts == 0 else REAL if parts == 1 else COMPLEX))
        return spti_explain(job, ", or choose `columns`") if tokens.count > expected else failure(job)
    return advise_columns(job, rows) if tokens.count > expected else failure(job)


cdef extern void spti_split_row(const RowFormat* rows, Span line, Tokens* tokens) noexcept nogil:
    if rows.picks.count:
        tokens.count, tokens.items[0] = spti_is_table_row(&rows.picks, line), line
    elif rows.split:
        rows.split(rows, line, tokens)
    else:
        spti_split(line, rows.commas, tokens)


cdef spt_status scan_numbers(
    Job* job, const RowFormat* rows, const Tokens* tokens, int64_t line, Entries* entries
) noexcept nogil:
    cdef char* value = element(values_of(entries), entries.count)
    cdef int column, expected = row_width(rows)
    cdef int64_t index = 0
    cdef Loss loss
    if not (
        tokens.count == expected or (rows.field == PATTERN and tokens.count == expected + 1)
        or (rows.may_lack_value and tokens.count == rows.indices)
    ):
        return refuse_width(job, rows, tokens, expected, line)
    for column in range(rows.indices):
        if spti_scan_count(job, tokens.items[column], "index", line, &index):
            return spti_advise_on_ids(job) if is_word(tokens.items[column]) else failure(job)
        set_index(&entries.columns[column], entries.count, index - rows.base)
    if tokens.count == rows.indices:
        spti_store_number(rows.dtype, value, integer_number(False, 1))
    elif rows.has_raw_bytes:
        loss = spti_store_number(rows.dtype, value, spti_load_number(SPT_INT8, tokens.items[rows.indices].start))
        if loss:
            return refuse_value(job, rows, tokens.items[rows.indices], loss, line)
    elif spti_scan_value(job, rows, &tokens.items[rows.indices], line, value):
        return advise_columns(job, rows) if rows.split and is_word(tokens.items[rows.indices]) else failure(job)
    entries.count += 1
    return SPT_OK


cdef extern spt_status spti_scan_row(
    Job* job, const RowFormat* rows, const Tokens* tokens, int64_t line, Entries* entries
) noexcept nogil:
    cdef Spelling spellings[MAX_TOKENS]
    cdef Tokens picked
    cdef int number
    if rows.picks.count == 0:
        return scan_numbers(job, rows, tokens, line, entries)
    if spti_pick_tokens(job, &rows.picks, tokens.items[0], line, &picked):
        return failure(job)
    for number in range(picked.count):
        if spti_spell_plainly(job, rows.picks.notation, line, &picked.items[number], &spellings[number]):
            return failure(job)
    return scan_numbers(job, rows, &picked, line, entries)
