from libc.stdint cimport int64_t
from libc.string cimport memchr, memcpy, strcspn

from formats.options cimport MLIR_TEXT, MTX, TNS, UNSTATED_FORMAT
from formats.rows.lines cimport take_line
from sptstore.engine.base cimport SPT_ERROR_FORMAT
from sptstore.engine.base.lexer cimport Lexer, lexer_over, spti_accept, spti_identifier, spti_peek, spti_sigil_name
from sptstore.engine.base.text cimport (
    is_digit, span_between, span_length, spells, spells_in_any_case, starts_in_any_case, starts_with,
)


cdef extern const char* spti_format_suffixes(Format format, bint for_writing) noexcept nogil:
    if format == MTX:
        return <const char*>".mtx .mm" if for_writing else <const char*>".mtx .mm .ttx"
    return <const char*>".tns" if format == TNS else <const char*>".mlir"


cdef bint ends_with_one_of(Span name, const char* suffixes) noexcept nogil:
    cdef char suffix[8]
    cdef int64_t length
    while suffixes[0]:
        length = strcspn(suffixes, " ")
        memcpy(suffix, suffixes, length)
        suffix[length] = 0
        if span_length(name) >= length and spells_in_any_case(span_between(name.end - length, name.end), suffix):
            return True
        suffixes += length + (suffixes[length] != 0)
    return False


cdef extern Format spti_format_of_name(Span name, bint for_writing) noexcept nogil:
    cdef int format
    for format in range(<int>MTX, <int>MLIR_TEXT + 1):
        if ends_with_one_of(name, spti_format_suffixes(<Format>format, for_writing)):
            return <Format>format
    return UNSTATED_FORMAT


# The other formats' comments start with `#` and `%` too, so `#rank = 3` is not enough.
cdef bint is_definition(Lexer* lexer) noexcept nogil:
    cdef Span name = spti_sigil_name(lexer)
    if span_length(name) == 1 or not spti_accept(lexer, "="):
        return False
    if name.start[0] == c'!' or spti_accept(lexer, "arith.constant") or spti_accept(lexer, "loc("):
        return True
    spti_accept(lexer, "#")
    return span_length(spti_identifier(lexer)) > 0 and spti_peek(lexer) == c'<'


cdef bint is_mlir(Span head) noexcept nogil:
    cdef Lexer lexer = lexer_over(NULL, head, SPT_ERROR_FORMAT)
    cdef char first = spti_peek(&lexer)
    if lexer.at == lexer.end:
        return memchr(head.start, c'/', span_length(head)) != NULL
    if first in (c'#', c'%', c'!'):
        return is_definition(&lexer)
    cdef bint is_generic = spti_accept(&lexer, '"')
    cdef Span word = spti_identifier(&lexer)
    cdef Span rest = span_between(lexer.at, lexer.end)
    cdef Span line = take_line(&rest)
    if memchr(word.start, c'.', span_length(word)):
        return starts_with(line, '"(') if is_generic else memchr(line.start, c'@', span_length(line)) != NULL
    if spells(word, "module"):
        return spti_peek(&lexer) in (c'{', c'@') or spti_accept(&lexer, "attributes")
    return (starts_with(word, "dense") or spells(word, "sparse")) and spti_peek(&lexer) == c'<'


cdef extern Format spti_detect_format(Span head, Format suggested) noexcept nogil:
    if starts_with(head, b"\xef\xbb\xbf"):
        head.start += 3
    if span_length(head) == 0:
        return suggested or TNS
    if starts_in_any_case(head, "%%matrixmarket"):
        return MTX
    if is_mlir(head):
        return MLIR_TEXT
    if suggested == MLIR_TEXT and (is_digit(head.start[0]) or starts_with(head, "# ") or starts_with(head, "sptensor")):
        return TNS
    return suggested or TNS
