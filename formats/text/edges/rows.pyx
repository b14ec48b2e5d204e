from libc.stdint cimport int64_t
from libc.string cimport memchr

from formats.text.numbers.decimal cimport is_decimal
from formats.text.rows.lines cimport is_blank, kept_tokens, spti_split, trimmed, without_comment
from formats.text.rows.row cimport row_width
from sptstore.engine.base.text cimport span_between, span_length, spells, starts_with


# Takes text off a Python dict's inside, up to a `stop` that is in no string and no brackets.
cdef Span take_until(Span* text, char stop) noexcept nogil:
    cdef const char* at = text.start
    cdef int64_t depth = 0
    cdef char quote = 0
    while at < text.end and (quote or depth or at[0] != stop):
        if quote:
            quote = 0 if at[0] == quote else quote
            at += at[0] == c'\\' and at + 1 < text.end
        elif at[0] in (c"'", c'"'):
            quote = at[0]
        else:
            depth += (at[0] in (c'(', c'[', c'{')) - (at[0] in (c')', c']', c'}'))
        at += 1
    cdef Span taken = trimmed(span_between(text.start, at))
    text.start = at + (at < text.end)
    return taken


# NumPy 2 prints a scalar as np.float64(2.5).
cdef Span without_type(Span value) noexcept nogil:
    if starts_with(value, "np.") and value.end[-1] == c')':
        take_until(&value, c'(')
        value.end -= span_length(value) > 0
    return value


# Empty if no attribute is a number. If one is, and none is the weight, the result is all of them.
cdef Span find_weight(Span attributes) noexcept nogil:
    cdef Span key, value, rest = span_between(attributes.start + 1, attributes.end - 1)
    cdef bint has_number = False
    while span_length(rest):
        key = take_until(&rest, c':')
        value = without_type(take_until(&rest, c','))
        if spells(key, "'weight'") or spells(key, '"weight"'):
            return value if span_length(value) else attributes
        has_number |= is_decimal(value)
    return attributes if has_number else rest


cdef extern void spti_split_columns(Span line, bint commas, Tokens* tokens) noexcept nogil:
    cdef const char* brace = <const char*>memchr(line.start, c'{', span_length(line)) if span_length(line) else NULL
    if brace and without_comment(line).end > brace:
        spti_split(span_between(line.start, brace), commas, tokens)
    if brace == NULL or without_comment(line).end <= brace or tokens.count != 2:
        spti_split(line, commas, tokens)
        return
    cdef Span attributes = trimmed(span_between(brace, line.end))
    if attributes.end[-1] != c'}':
        attributes = trimmed(without_comment(attributes))
    tokens.items[2] = find_weight(attributes) if attributes.end[-1] == c'}' else attributes
    tokens.count, tokens.has_open_end = 2 + (span_length(tokens.items[2]) > 0), False


cdef bint has_empty_token(const Tokens* tokens) noexcept nogil:
    cdef int64_t i
    for i in range(kept_tokens(tokens)):
        if span_length(tokens.items[i]) == 0:
            return True
    return False


cdef extern void spti_split_edge(const RowFormat* rows, Span line, Tokens* tokens) noexcept nogil:
    cdef int64_t width = row_width(rows), weight = rows.picks.columns[2]
    spti_split_columns(line, rows.commas, tokens)
    # Where the first row has a further cell, neither a separator nor a word like a comment may stand for it.
    cdef bint hides_cell = span_length(tokens.comment) > 1 and not is_blank(tokens.comment.start[1])
    if 2 <= tokens.count < rows.first_width and (
        tokens.has_open_end or (hides_cell and tokens.count <= weight) or (rows.commas and rows.first_width > width)
        or 2 < tokens.count <= weight
    ):
        tokens.count, tokens.items[2] = 3, tokens.comment if hides_cell else span_between(NULL, NULL)
    elif 2 < tokens.count <= rows.picks.most and not has_empty_token(tokens):
        tokens.items[2] = tokens.items[weight]
        tokens.count = 2 if rows.skips_value else min(tokens.count, width)
