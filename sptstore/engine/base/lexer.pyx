from libc.stdint cimport INT64_MAX
from libc.stdio cimport snprintf
from libc.string cimport memchr, strlen

from sptstore.engine.base cimport SPT_ERROR_LIMIT, SPT_MAX_RANK, SPT_OK
from sptstore.engine.base.job cimport failure, spti_explain_with, spti_fail
from sptstore.engine.base.text cimport (
    Quote, is_digit, is_letter, span_between, spti_quote, starts_with, va_end, va_list, va_start,
)


cdef enum:
    SEEK_WINDOW = 1024  # so that a byte which is far away is not sought again and again


cdef extern char spti_peek(Lexer* lexer) noexcept nogil:
    while lexer.at < lexer.end:
        if lexer.at[0] in (c' ', c'\t', c'\n', c'\r'):
            lexer.at += 1
        elif lexer.at[0] == c'/' and lexer.at + 1 < lexer.end and lexer.at[1] == c'/':
            while lexer.at < lexer.end and lexer.at[0] not in (c'\n', c'\r'):
                lexer.at += 1
        else:
            return lexer.at[0]
    return 0


cdef extern bint spti_accept(Lexer* lexer, const char* token) noexcept nogil:
    if spti_peek(lexer) != token[0] or not starts_with(span_between(lexer.at, lexer.end), token):
        return False
    cdef const char* after = lexer.at + strlen(token)
    if after < lexer.end and continues_word(after[-1]) and continues_word(after[0]):
        return False
    lexer.at = after
    return True


cdef extern spt_status spti_expect(Lexer* lexer, const char* token) noexcept nogil:
    cdef char quoted[64]
    if spti_accept(lexer, token):
        return SPT_OK
    snprintf(quoted, sizeof(quoted), "'%s'", token)
    return spti_expected(lexer, quoted)


cdef extern Span spti_identifier(Lexer* lexer) noexcept nogil:
    cdef char first = spti_peek(lexer)
    cdef const char* start = lexer.at
    if is_letter(first) or first == c'_':
        while lexer.at < lexer.end and continues_word(lexer.at[0]):
            lexer.at += 1
    return span_between(start, lexer.at)


cdef extern spt_status spti_expect_count(Lexer* lexer, int64_t* count) noexcept nogil:
    if not is_digit(spti_peek(lexer)):
        return spti_expected(lexer, "a whole number")
    count[0] = 0
    while lexer.at < lexer.end and is_digit(lexer.at[0]):
        if count[0] > (INT64_MAX - (lexer.at[0] - c'0')) // 10:
            return spti_syntax_error(lexer, "a number is above 2^63 - 1")
        count[0] = count[0] * 10 + (lexer.at[0] - c'0')
        lexer.at += 1
    return SPT_OK


cdef extern Span spti_sigil_name(Lexer* lexer) noexcept nogil:
    cdef const char* start = lexer.at
    lexer.at += 1
    while lexer.at < lexer.end and (continues_word(lexer.at[0]) or lexer.at[0] == c'-'):
        lexer.at += 1
    return span_between(start, lexer.at)


cdef extern void spti_seek_any(Lexer* lexer, const char* wanted) noexcept nogil:
    cdef const char* window_end
    cdef const char* nearest
    cdef const char* found
    cdef size_t i
    while lexer.at < lexer.end:
        nearest = window_end = lexer.at + min(lexer.end - lexer.at, <int64_t>SEEK_WINDOW)
        for i in range(strlen(wanted)):
            found = <const char*>memchr(lexer.at, wanted[i], nearest - lexer.at)
            nearest = found if found else nearest
        lexer.at = nearest
        if nearest < window_end:
            return


cdef extern spt_status spti_take_string(Lexer* lexer, Span* inside) noexcept nogil:
    cdef const char* quote = lexer.at
    lexer.at += 1
    while True:
        spti_seek_any(lexer, '"\\\n')
        if lexer.at == lexer.end or lexer.at[0] == c'\n':
            return spti_syntax_error(back_at(lexer, quote), "the string is not closed on its line")
        if lexer.at[0] == c'"':
            inside[0] = span_between(quote + 1, lexer.at)
            lexer.at += 1
            return SPT_OK
        lexer.at += min(lexer.end - lexer.at, 2)


cdef inline char closer_of(char byte) noexcept nogil:
    if byte == c'(':
        return c')'
    return byte + 2 if byte in (c'<', c'[', c'{') else 0


cdef extern spt_status spti_take_item(Lexer* lexer, bint one_group, Span* item) noexcept nogil:
    cdef char closers[SPT_MAX_RANK]
    cdef char byte = spti_peek(lexer)
    cdef int depth = 0
    cdef Span inside
    item[0] = span_between(lexer.at, lexer.at)
    while byte and (depth or byte not in (c',', c')', c'>', c']', c'}')):
        if byte == c'"':
            if spti_take_string(lexer, &inside):
                return failure(lexer.job)
        elif not spti_accept(lexer, "->"):
            if closer_of(byte):
                if depth == SPT_MAX_RANK:
                    return spti_refuse_nesting(lexer)
                closers[depth] = closer_of(byte)
                depth += 1
            elif byte in (c')', c'>', c']', c'}'):
                if byte != closers[depth - 1]:
                    break
                depth -= 1
            lexer.at += 1
        item.end = lexer.at
        if one_group and depth == 0:
            break
        byte = spti_peek(lexer)
    if depth:
        return spti_expected(lexer, "the matching closing bracket")
    return SPT_OK if item.start < item.end else spti_expected(lexer, "an attribute")


cdef extern spt_status spti_expect_end(Lexer* lexer) noexcept nogil:
    spti_peek(lexer)
    return SPT_OK if lexer.at == lexer.end else spti_expected(lexer, "the end of the text")


cdef extern spt_status spti_refuse_nesting(Lexer* lexer) noexcept nogil:
    lexer.status = SPT_ERROR_LIMIT
    return spti_syntax_error(lexer, "the nesting is above the limit of %d", <int>SPT_MAX_RANK)


# The last one at or before a place, or the start of a text that is whole.
cdef Landmark last_landmark(const Lexer* lexer, const char* place) noexcept nogil:
    cdef int64_t middle, low = 0, high = lexer.landmark_count
    while low < high:
        middle = (low + high) // 2
        if lexer.landmarks[middle].offset <= place - lexer.start:
            low = middle + 1
        else:
            high = middle
    return lexer.landmarks[low - 1] if low else Landmark(offset=0, file_offset=0, line=1, column=1)


cdef extern int64_t spti_file_offset(const Lexer* lexer, const char* place) noexcept nogil:
    cdef Landmark landmark = last_landmark(lexer, place)
    return landmark.file_offset + (place - lexer.start - landmark.offset)


cdef extern Landmark spti_landmark_at(const Lexer* lexer, const char* place) noexcept nogil:
    cdef Landmark found = last_landmark(lexer, place)
    cdef const char* byte = lexer.start + found.offset
    found.file_offset += place - byte
    found.offset = place - lexer.start
    while byte < place:
        found.column += 1
        if byte[0] == c'\n' or (byte[0] == c'\r' and (byte + 1 == lexer.end or byte[1] != c'\n')):
            found.line, found.column = found.line + 1, 1
        byte += 1
    return found


cdef extern spt_status spti_syntax_error(Lexer* lexer, const char* pattern, ...) noexcept nogil:
    cdef va_list arguments
    cdef Landmark place = spti_landmark_at(lexer, lexer.at)
    spti_fail(lexer.job, lexer.status, "column %ld: ", place.column)
    lexer.job.error.line = place.line
    lexer.job.details.column = place.column
    va_start(arguments, pattern)
    spti_explain_with(lexer.job, pattern, arguments)
    va_end(arguments)
    return lexer.status


cdef extern spt_status spti_expected(Lexer* lexer, const char* what) noexcept nogil:
    cdef Quote found
    spti_peek(lexer)
    if lexer.at == lexer.end:
        return spti_syntax_error(lexer, "expected %s, but the text ends", what)
    return spti_syntax_error(
        lexer, "expected %s, found %q", what,
        spti_quote(&found, span_between(lexer.at, lexer.at + min(lexer.end - lexer.at, 16))))
