from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from formats.mlir.blob cimport spti_read_blob
from formats.mlir.element cimport STRINGS, Element, StringPlace
from formats.mlir.literal cimport DENSE_LITERAL, LISTS, SPARSE_LITERAL, element_count, spti_literal_new_values
from formats.mlir.literal_type cimport spti_read_type, spti_require_supported
from formats.mlir.scalar_reader cimport add_digits, spti_read_index, spti_read_part, spti_read_string
from formats.text.numbers.decimal cimport SAFE_DIGITS
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_INT64, SPT_MAX_RANK, SPT_OK, store_result
from sptstore.engine.base.array cimport spti_array_new, spti_array_resize
from sptstore.engine.base.job cimport failure, spti_poll, spti_require_memory
from sptstore.engine.base.lexer cimport (
    accept_mark, back_at, lexer_over, peek_quickly, spti_accept, spti_expect, spti_expect_end, spti_expected,
    spti_identifier, spti_peek, spti_refuse_nesting, spti_seek_any, spti_syntax_error, spti_take_string,
)
from sptstore.engine.base.text cimport span_between, span_length, spells


cdef enum:
    POLL_STEP = 1 << 14  # values or entries


ctypedef spt_status (*NumberReader)(Lexer* lexer, Literal* literal, int64_t index) noexcept nogil


cdef inline spt_status report(Lexer* lexer, int64_t count) noexcept nogil:
    if count % POLL_STEP:
        return SPT_OK
    # The first half of the progress was finding the constant.
    lexer.job.done = max(lexer.job.done, (lexer.job.total + (lexer.at - lexer.start)) // 2)
    return spti_poll(lexer.job, False)


cdef spt_status read_value(Lexer* lexer, Literal* literal, int64_t index) noexcept nogil:
    cdef const Element* element = &literal.element
    cdef char* value = literal.values.data + index * literal.values.size
    if element.kind == STRINGS:
        return spti_read_string(lexer, &literal.strings, <StringPlace*>value)
    if not element.is_complex:
        return spti_read_part(lexer, element, value)
    if not accept_mark(lexer, c'('):
        return spti_expected(lexer, "a complex value, as (real, imaginary)")
    return (
        spti_read_part(lexer, element, value) or spti_expect(lexer, ",")
        or spti_read_part(lexer, element, value + element.part_size) or spti_expect(lexer, ")")
    )


# Passes what follows item `number` of a list that must have `length` of them.
cdef inline spt_status end_item(Lexer* lexer, int64_t number, int64_t length) noexcept nogil:
    if accept_mark(lexer, c',' if number + 1 < length else c']'):
        return SPT_OK
    if spti_peek(lexer) == c']':
        return spti_syntax_error(lexer, "the list ends after %ld of the %ld items that it needs", number + 1, length)
    if spti_peek(lexer) == c',':
        return spti_syntax_error(lexer, "the list goes on after the %ld items that it needs", length)
    return spti_expected(lexer, "',' or ']'")


# No extent is zero.
cdef spt_status read_list(
    Lexer* lexer, Literal* literal, const int64_t* shape, int ndim, int64_t* done
) noexcept nogil:
    cdef int64_t i
    if not accept_mark(lexer, c'['):
        return spti_expected(lexer, "'[', as the lists must nest as deep as the rank")
    for i in range(shape[0]):
        if ndim > 1:
            if read_list(lexer, literal, shape + 1, ndim - 1, done):
                return failure(lexer.job)
        elif read_value(lexer, literal, done[0]) or report(lexer, done[0] + 1):
            return failure(lexer.job)
        else:
            done[0] += 1
        if end_item(lexer, i, shape[0]):
            return failure(lexer.job)
    return SPT_OK


# Older printers spelled "no elements" with brackets, which need not match the shape.
cdef bint accept_empty_lists(Lexer* lexer, int depth) noexcept nogil:
    if depth == SPT_MAX_RANK or not accept_mark(lexer, c'['):
        return False
    if accept_mark(lexer, c']'):
        return True
    while accept_empty_lists(lexer, depth + 1):
        if not accept_mark(lexer, c','):
            return accept_mark(lexer, c']')
    return False


# MLIR takes round brackets in a type that is not complex too: they hold pairs, and the numbers in them come in order.
# `read` takes each of the `count` numbers.
cdef spt_status read_pairs(
    Lexer* lexer, Literal* literal, NumberReader read, int64_t count, int64_t* done, int depth
) noexcept nogil:
    if not accept_mark(lexer, c'('):
        if done[0] == count:
            return spti_syntax_error(lexer, "the round brackets go on after the %ld items that they need", count)
        done[0] += 1
        return read(lexer, literal, done[0] - 1)
    if depth == SPT_MAX_RANK:
        return spti_refuse_nesting(lexer)
    if (
        read_pairs(lexer, literal, read, count, done, depth + 1) or spti_expect(lexer, ",")
        or read_pairs(lexer, literal, read, count, done, depth + 1) or spti_expect(lexer, ")")
    ):
        return failure(lexer.job)
    if depth == 0 and done[0] < count:
        return spti_syntax_error(
            lexer, "the round brackets end after %ld of the %ld items that they need", done[0], count)
    return SPT_OK


# A blob, a splat, or lists of the given shape. `end` is the end of the body.
cdef spt_status read_values(
    Lexer* lexer, const Stash* original, Literal* literal, const int64_t* shape, int ndim, const char* end
) noexcept nogil:
    cdef int64_t done = 0
    cdef char first = spti_peek(lexer)
    # Each value takes two bytes of text, so a shape is believed only as far as the text can back it.
    cdef int64_t most = min(literal.count, (end - lexer.at) // 2 + 1)
    if first == c'"' and literal.element.kind != STRINGS:
        return spti_read_blob(lexer, original, literal)
    # A lone pair is a complex value, which a real type must not take for two.
    if first == c'(' and not literal.element.is_complex and literal.count > 2:
        literal.notation = LISTS
        return (
            spti_literal_new_values(lexer.job, literal, most)
            or read_pairs(lexer, literal, read_value, literal.count, &done, 0)
        )
    if first != c'[' or ndim == 0:
        return spti_literal_new_values(lexer.job, literal, 1) or read_value(lexer, literal, 0)
    if literal.count == 0:
        if not accept_empty_lists(lexer, 0):
            return spti_expected(lexer, "only empty lists, as there are no elements")
        return spti_literal_new_values(lexer.job, literal, 0)
    literal.notation = LISTS
    return spti_literal_new_values(lexer.job, literal, most) or read_list(lexer, literal, shape, ndim, &done)


# A shortcut for an entry as MLIR prints it. Returns its end, or NULL for anything that needs read_entry's care.
cdef inline const char* scan_plain_entry(
    const char* at, const char* end, const int64_t* shape, int ndim, int64_t* indices
) noexcept nogil:
    cdef const char* digits
    cdef uint64_t index
    cdef int dimension
    for dimension in range(ndim):
        if end - at < 2 or (at[0] != c',' or at[1] != c' ' if dimension else at[0] != c'['):
            return NULL
        digits, index = at + 1 + (dimension > 0), 0
        at = add_digits(digits, end, &index)
        if <uint64_t>(at - digits - 1) >= SAFE_DIGITS or index >= <uint64_t>shape[dimension]:
            return NULL
        store_result(indices + dimension, index)
    if ndim == 0 or at == end or at[0] != c']':
        return NULL
    return at + 1


cdef inline spt_status read_entry(Lexer* lexer, const Literal* literal, int64_t* indices) noexcept nogil:
    cdef int dimension
    if literal.has_flat_indices:
        return spti_read_index(lexer, literal.shape[0], indices)
    peek_quickly(lexer)
    cdef const char* after = scan_plain_entry(lexer.at, lexer.end, literal.shape, literal.ndim, indices)
    if after:
        lexer.at = after
        return SPT_OK
    if not accept_mark(lexer, c'['):
        return spti_expected(lexer, "an entry's indices in brackets")
    for dimension in range(literal.ndim):
        if spti_read_index(lexer, literal.shape[dimension], indices + dimension) or end_item(
            lexer, dimension, literal.ndim
        ):
            return failure(lexer.job)
    return SPT_OK if literal.ndim else spti_expect(lexer, "]")


cdef inline spt_status make_room_for_entry(Job* job, Literal* literal) noexcept nogil:
    cdef int64_t needed = (literal.count + 1) * literal.ndim
    if needed <= literal.indices.length:
        return SPT_OK
    return spti_require_memory(job, 8 * needed, "the indices") or spti_array_resize(job, &literal.indices, 2 * needed)


# A bare k is the one entry (k, ..., k).
cdef spt_status read_bare_index(Lexer* lexer, Literal* literal) noexcept nogil:
    cdef int64_t index = 0, extent = INT64_MAX
    cdef int dimension
    for dimension in range(literal.ndim):
        extent = min(extent, literal.shape[dimension])
    if spti_read_index(lexer, extent, &index) or spti_array_resize(lexer.job, &literal.indices, literal.ndim):
        return failure(lexer.job)
    for dimension in range(literal.ndim):
        (<int64_t*>literal.indices.data)[dimension] = index
    literal.count = 1
    return SPT_OK


cdef spt_status read_only_index(Lexer* lexer, Literal* literal, int64_t dimension) noexcept nogil:
    return spti_read_index(lexer, literal.shape[dimension], <int64_t*>literal.indices.data + dimension)


cdef spt_status read_indices(Lexer* lexer, Literal* literal) noexcept nogil:
    cdef int64_t done = 0
    if spti_peek(lexer) == c'(':
        literal.count = 1
        return (
            spti_array_resize(lexer.job, &literal.indices, literal.ndim)
            or read_pairs(lexer, literal, read_only_index, literal.ndim, &done, 0)
        )
    if spti_peek(lexer) != c'[':
        return read_bare_index(lexer, literal)
    cdef const char* start = lexer.at
    if literal.ndim and accept_empty_lists(lexer, 0):
        return SPT_OK
    if accept_mark(back_at(lexer, start + 1), c']'):
        return SPT_OK
    literal.has_flat_indices = literal.ndim == 1 and peek_quickly(lexer) != c'['
    while literal.count == 0 or accept_mark(lexer, c','):
        if (
            make_room_for_entry(lexer.job, literal)
            or read_entry(lexer, literal, <int64_t*>literal.indices.data + literal.count * literal.ndim)
            or report(lexer, literal.count + 1)
        ):
            return failure(lexer.job)
        literal.count += 1
    if not accept_mark(lexer, c']'):
        return spti_expected(lexer, "',' or ']'")
    return spti_array_resize(lexer.job, &literal.indices, literal.count * literal.ndim)


cdef spt_status read_body(Lexer* lexer, const Stash* original, Literal* literal, const char* end) noexcept nogil:
    if literal.kind == SPARSE_LITERAL and spti_array_new(lexer.job, &literal.indices, SPT_INT64, 0):
        return failure(lexer.job)
    if spti_peek(lexer) == c'>':
        if literal.count:
            return spti_syntax_error(lexer, "the literal is empty, but its shape has elements")
        return spti_literal_new_values(lexer.job, literal, 0)
    if literal.kind == DENSE_LITERAL:
        return read_values(lexer, original, literal, literal.shape, literal.ndim, end)
    if read_indices(lexer, literal) or spti_expect(lexer, ","):
        return failure(lexer.job)
    return read_values(lexer, original, literal, &literal.count, 1, end)


# Whatever else is wrong with a body, lists that nest too deep are what is reported.
cdef spt_status fail_at_nesting(Lexer lexer, const char* body) noexcept nogil:
    cdef int64_t depth = 0
    lexer.at = body
    while failure(lexer.job) == SPT_ERROR_FORMAT and spti_peek(&lexer) not in (0, c'>', c'"'):
        depth += (lexer.at[0] == c'[') - (lexer.at[0] == c']')
        if depth > SPT_MAX_RANK:
            return spti_refuse_nesting(&lexer)
        lexer.at += 1
    return failure(lexer.job)


cdef extern spt_status spti_skip_body(Lexer* lexer) noexcept nogil:
    cdef const char* body = lexer.at
    cdef Span inside
    if spti_expect(lexer, "<"):
        return failure(lexer.job)
    while True:
        spti_seek_any(lexer, '"/>')
        if lexer.at == lexer.end:
            spti_expected(lexer, "the '>' that closes the literal")
            return fail_at_nesting(lexer[0], body)
        if lexer.at[0] == c'"':
            if spti_take_string(lexer, &inside):
                return failure(lexer.job)
        elif accept_mark(lexer, c'>'):
            return SPT_OK
        elif spti_peek(lexer) == c'/':
            lexer.at += 1  # it starts no comment, and is refused when the body is read


cdef extern bint spti_is_literal_keyword(Span word) noexcept nogil:
    return spells(word, "dense") or spells(word, "sparse") or spells(word, "dense_resource") or spells(word, "opaque")


cdef bint is_elided(Lexer* body) noexcept nogil:
    return spti_accept(body, "__elided__") or spti_accept(body, '"elided_large_const"') or spti_accept(body, '"_"')


cdef extern spt_status spti_require_values(Lexer* lexer, const Literal* literal, const Body* body) noexcept nogil:
    cdef Span keyword = body.keyword
    cdef Lexer inside = lexer_over(lexer.job, body.inside, lexer.status)
    if spells(keyword, "dense") or spells(keyword, "sparse"):
        return spti_require_supported(back_at(lexer, body.inside.end + 1), literal)
    lexer.at = keyword.start
    if is_elided(&inside):
        return spti_syntax_error(
            lexer, "the %.*s constant was elided when it was printed, so it has no data", <int>span_length(keyword),
            keyword.start)
    if spells(keyword, "opaque"):
        return spti_syntax_error(lexer, "opaque constants are not supported")
    return spti_syntax_error(
        lexer, "dense_resource constants are not supported in a lone literal; load the module that has their data")


cdef extern spt_status spti_literal_read_type(
    Lexer* lexer, const Definitions* aliases, const char* type, Literal* literal, Body* body
) noexcept nogil:
    body.keyword = spti_identifier(lexer)
    if not spti_is_literal_keyword(body.keyword):
        return spti_expected(back_at(lexer, body.keyword.start), "dense<...> or sparse<...>")
    literal.kind = SPARSE_LITERAL if spells(body.keyword, "sparse") else DENSE_LITERAL
    spti_peek(lexer)
    cdef const char* opening = lexer.at
    if spti_skip_body(lexer):
        return failure(lexer.job)
    body.inside = span_between(opening + 1, lexer.at - 1)
    if not accept_mark(lexer, c':'):
        if type == NULL:
            spti_expected(lexer, "':' and the literal's type")
            return fail_at_nesting(lexer[0], opening)
        lexer.at = type
    if spti_read_type(lexer, aliases, literal):
        return failure(lexer.job)
    literal.count = element_count(literal) if literal.kind == DENSE_LITERAL else 0
    return SPT_OK


cdef extern spt_status spti_literal_read_body(
    Lexer* lexer, const Stash* original, Span inside, Literal* literal
) noexcept nogil:
    if read_body(back_at(lexer, inside.start), original, literal, inside.end) or spti_expect(lexer, ">"):
        return fail_at_nesting(lexer[0], inside.start)
    return SPT_OK


cdef extern spt_status spti_literal_parse(Job* job, Span text, Literal* literal) noexcept nogil:
    cdef Lexer lexer = lexer_over(job, text, SPT_ERROR_FORMAT)
    cdef Lexer in_body = lexer
    cdef Body body
    return (
        spti_literal_read_type(&lexer, NULL, NULL, literal, &body) or spti_require_values(&in_body, literal, &body)
        or spti_literal_read_body(&in_body, NULL, body.inside, literal) or spti_expect_end(&lexer)
    )
