from libc.stdio cimport snprintf
from libc.string cimport memcmp, memset

from formats.mlir.definitions cimport (
    Definition, definition_at, definition_count, spti_define, spti_number_repeats, spti_sort_by_name,
)
from formats.mlir.literal_reader cimport spti_is_literal_keyword, spti_literal_read, spti_skip_body
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_OK
from sptstore.engine.base.job cimport failure, spti_explain, spti_fail, spti_poll
from sptstore.engine.base.lexer cimport (
    Lexer, accept_mark, lexer_over, spti_expect_end, spti_identifier, spti_peek, spti_sigil_name, spti_take_string,
)
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.stream cimport spti_bytes_append
from sptstore.engine.base.text cimport (
    Quote, Text, clear_text, span_between, span_length, span_of, spells, spti_append, spti_quote, starts_with,
)


cdef enum:
    POLL_STEP = 1 << 14  # tokens
    LISTED_KEYS = 360    # bytes of a message


cdef struct Scan:
    Lexer lexer
    Module* module
    Definition next     # the name, and for a global the type, that the next constant would have
    bint awaits_symbol  # a global has begun, and its `@name` has not come
    Span attribute      # the word before an `=` that was the last token


cdef inline Span without_sigil(Span name) noexcept nogil:
    name.start += span_length(name) > 0 and name.start[0] in (c'#', c'%', c'@')
    return name


cdef spt_status note_symbol(Scan* scan, Span name) noexcept nogil:
    cdef Lexer* lexer = &scan.lexer
    if span_length(name) == 0 and spti_peek(lexer) == c'"' and spti_take_string(lexer, &name):
        return failure(lexer.job)
    if scan.awaits_symbol:
        scan.awaits_symbol, scan.next.name = False, name
        if accept_mark(lexer, c':') and spti_peek(lexer):
            scan.next.type = lexer.at
    return SPT_OK


cdef spt_status note_name(Scan* scan) noexcept nogil:
    cdef Lexer* lexer = &scan.lexer
    cdef Span name = spti_sigil_name(lexer)
    cdef Definition alias
    if name.start[0] == c'@':
        return note_symbol(scan, without_sigil(name))
    # What precedes the `=` of a global is its type.
    if name.start[0] == c'^' or name.start == scan.next.type or not accept_mark(lexer, c'='):
        return SPT_OK
    memset(&scan.next, 0, sizeof(Definition))
    scan.awaits_symbol, scan.next.name = False, without_sigil(name)
    if name.start[0] == c'%':
        return SPT_OK
    spti_peek(lexer)  # so that a definition does not come before a use of its own name
    alias = scan.next
    alias.name, alias.value = name, lexer.at
    return spti_define(lexer.job, &scan.module.aliases, alias)


# An operation's `value` takes the name of its result, and any other attribute its own.
cdef spt_status note_constant(Scan* scan, const char* start, Span attribute) noexcept nogil:
    cdef Definition constant = scan.next
    cdef bint is_payload = span_length(attribute) == 0 or spells(attribute, "value") or spells(attribute, "values")
    if is_payload:
        memset(&scan.next, 0, sizeof(Definition))
    if not is_payload or span_length(constant.name) == 0:
        constant.name = attribute if span_length(attribute) else span_of("constant")
        constant.type = NULL
    constant.value = start
    return spti_skip_body(&scan.lexer) or spti_define(scan.lexer.job, &scan.module.constants, constant)


cdef bint is_global(Span word) noexcept nogil:
    return span_length(word) > 7 and spells(span_between(word.end - 7, word.end), ".global")


cdef spt_status take_token(Scan* scan) noexcept nogil:
    cdef Lexer* lexer = &scan.lexer
    cdef Span word, attribute = scan.attribute
    scan.attribute.end = scan.attribute.start
    if lexer.at[0] == c'"':
        return spti_take_string(lexer, &word)
    if lexer.at[0] in (c'#', c'!', c'%', c'@', c'^'):
        return note_name(scan)
    word = spti_identifier(lexer)
    if span_length(word) == 0:
        lexer.at += 1
    elif spti_is_literal_keyword(word) and spti_peek(lexer) == c'<':
        return note_constant(scan, word.start, attribute)
    elif is_global(word):
        memset(&scan.next, 0, sizeof(Definition))
        scan.awaits_symbol = True
    elif accept_mark(lexer, c'='):
        scan.attribute = word
    return SPT_OK


cdef extern spt_status spti_module_scan(Job* job, Span text, Module* module) noexcept nogil:
    cdef int64_t tokens = 0
    cdef Scan scan
    if starts_with(text, b"\xef\xbb\xbf"):
        text.start += 3
    memset(&scan, 0, sizeof(scan))
    scan.lexer, scan.module, module.text = lexer_over(job, text, SPT_ERROR_FORMAT), module, text
    spti_peek(&scan.lexer)
    cdef const char* first = scan.lexer.at
    while spti_peek(&scan.lexer) or scan.lexer.at < scan.lexer.end:
        tokens += 1
        if take_token(&scan) or (tokens % POLL_STEP == 0 and spti_poll(job, False)):
            return failure(job)
    if definition_count(&module.constants) == 0:
        return spti_fail(job, SPT_ERROR_FORMAT, "the MLIR text has no dense<> or sparse<> constant")
    module.is_bare = definition_count(&module.constants) == 1 and definition_at(&module.constants, 0).value == first
    spti_sort_by_name(&module.aliases)
    spti_number_repeats(&module.constants)
    return SPT_OK


cdef extern void spti_module_close(Module* module) noexcept nogil:
    spti_buffer_release(module.storage.buffer)
    spti_buffer_release(module.aliases.items.buffer)
    spti_buffer_release(module.constants.items.buffer)
    memset(module, 0, sizeof(Module))


cdef struct Suffix:
    char data[24]


cdef const char* repeat_suffix(Suffix* suffix, const Definition* constant) noexcept nogil:
    suffix.data[0] = 0
    if constant.repeat:
        snprintf(suffix.data, sizeof(suffix.data), "#%lld", <long long>constant.repeat)
    return suffix.data


cdef extern spt_status spti_module_key(Job* job, const Module* module, int64_t number, Bytes* key) noexcept nogil:
    cdef const Definition* constant = definition_at(&module.constants, number)
    cdef Suffix suffix
    if module.is_bare:
        return SPT_OK
    return (
        spti_bytes_append(job, key, constant.name)
        or spti_bytes_append(job, key, span_of(repeat_suffix(&suffix, constant)))
    )


cdef bint has_key(const Definition* constant, Span key) noexcept nogil:
    cdef int64_t length = span_length(constant.name)
    cdef Suffix suffix
    return (
        span_length(key) >= length and memcmp(key.start, constant.name.start, length) == 0
        and spells(span_between(key.start + length, key.end), repeat_suffix(&suffix, constant))
    )


cdef spt_status list_keys(Job* job, const Module* module, Span key) noexcept nogil:
    cdef int64_t number, count = definition_count(&module.constants)
    cdef const Definition* constant
    cdef Suffix suffix
    cdef Quote quote
    cdef Text text
    clear_text(&text)
    if key.start:
        spti_fail(job, SPT_ERROR_FORMAT, "there is no constant named %q", spti_quote(&quote, key))
    else:
        spti_fail(job, SPT_ERROR_FORMAT, "the module holds %ld constants", count)
    for number in range(count):
        if text.length > LISTED_KEYS:
            spti_append(&text, "...")
            break
        constant = definition_at(&module.constants, number)
        spti_append(
            &text, "%.*s%s", <int>min(span_length(constant.name), 100), constant.name.start,
            repeat_suffix(&suffix, constant))
        if number + 1 < count:
            spti_append(&text, ", ")
    return spti_explain(job, "; set `key` to one of %s", text.data)


cdef extern spt_status spti_module_pick(Job* job, const Module* module, Span key, int64_t* number) noexcept nogil:
    cdef int64_t candidate, count = definition_count(&module.constants)
    number[0] = 0
    if key.start == NULL:
        return SPT_OK if count == 1 else list_keys(job, module, key)
    if module.is_bare:
        return spti_fail(job, SPT_ERROR_FORMAT, "the text is one literal without a name; leave `key` out")
    for candidate in range(count):
        if has_key(definition_at(&module.constants, candidate), without_sigil(key)):
            number[0] = candidate
            return SPT_OK
    return list_keys(job, module, key)


cdef extern spt_status spti_module_read(
    Job* job, const Module* module, int64_t number, bint with_body, Literal* literal
) noexcept nogil:
    cdef const Definition* constant = definition_at(&module.constants, number)
    cdef Lexer lexer = lexer_over(job, module.text, SPT_ERROR_FORMAT)
    lexer.at = constant.value
    if spti_literal_read(&lexer, &module.aliases, constant.type, with_body, literal):
        return failure(job)
    return spti_expect_end(&lexer) if module.is_bare else SPT_OK
