from libc.stdlib cimport qsort
from libc.string cimport memchr, memcmp

from sptstore.engine.base cimport SPT_MAX_RANK, SPT_OK
from sptstore.engine.base.lexer cimport back_at, spti_peek, spti_refuse_nesting, spti_sigil_name, spti_syntax_error
from sptstore.engine.base.stream cimport spti_bytes_append
from sptstore.engine.base.text cimport Quote, span_between, span_length, spti_quote


cdef extern spt_status spti_define(Job* job, Definitions* definitions, Definition definition) noexcept nogil:
    return spti_bytes_append(job, &definitions.items, span_between(<char*>&definition, <char*>(&definition + 1)))


cdef int compare_names(const Definition* a, const Definition* b) noexcept nogil:
    if span_length(a.name) != span_length(b.name):
        return -1 if span_length(a.name) < span_length(b.name) else 1
    return memcmp(a.name.start, b.name.start, span_length(a.name))


cdef int by_place(const void* a, const void* b) noexcept nogil:
    cdef int64_t distance = (<const Definition*>a).value - (<const Definition*>b).value
    return (distance > 0) - (distance < 0)


cdef int by_name(const void* a, const void* b) noexcept nogil:
    return compare_names(<const Definition*>a, <const Definition*>b) or by_place(a, b)


cdef extern void spti_sort_by_name(Definitions* definitions) noexcept nogil:
    if definition_count(definitions):
        qsort(definition_at(definitions, 0), definition_count(definitions), sizeof(Definition), by_name)


cdef extern void spti_number_repeats(Definitions* definitions) noexcept nogil:
    cdef Definition* items = definition_at(definitions, 0)
    cdef int64_t i, count = definition_count(definitions)
    spti_sort_by_name(definitions)
    for i in range(1, count):
        if compare_names(&items[i - 1], &items[i]) == 0:
            items[i - 1].repeat = max(items[i - 1].repeat, 1)
            items[i].repeat = items[i - 1].repeat + 1
    if count:
        qsort(items, count, sizeof(Definition), by_place)


# The last definition before the use, as a file of several modules may reuse a name. NULL if there is none.
cdef const char* look_up(const Definitions* aliases, Span name) noexcept nogil:
    cdef int64_t middle, low = 0, high = definition_count(aliases) if aliases else 0
    cdef Definition use
    use.name, use.value = name, name.start
    while low < high:
        middle = (low + high) // 2
        if by_name(definition_at(aliases, middle), &use) < 0:
            low = middle + 1
        else:
            high = middle
    if low == 0 or compare_names(definition_at(aliases, low - 1), &use):
        return NULL
    return definition_at(aliases, low - 1).value


cdef extern spt_status spti_follow_alias(Lexer* lexer, const Definitions* aliases, const char** after) noexcept nogil:
    cdef const char* value
    cdef Span name
    cdef Quote quote
    cdef int step
    for step in range(<int>SPT_MAX_RANK + 1):
        if spti_peek(lexer) not in (c'#', c'!'):
            return SPT_OK
        name = spti_sigil_name(lexer)
        # A dialect's own types and attributes have a dot or a body.
        if memchr(name.start, c'.', span_length(name)) or (lexer.at < lexer.end and lexer.at[0] == c'<'):
            lexer.at = name.start
            return SPT_OK
        value = look_up(aliases, name)
        if value == NULL:
            return spti_syntax_error(
                back_at(lexer, name.start), "the alias %q is not defined", spti_quote(&quote, name))
        if step == 0:
            after[0] = name.end
        lexer.at = value
    return spti_refuse_nesting(lexer)
