# Text as whole lines, and lines as tokens. LF, CRLF and a lone CR each end one line.

from libc.stdint cimport int64_t
from libc.string cimport memchr

from sptstore.engine.base cimport SPT_MAX_RANK, spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.stream cimport Bytes, Stream
from sptstore.engine.base.text cimport Span, span_between, spells, starts_with


cdef enum:
    CHUNK_SIZE = 1 << 18           # bytes, so that a chunk and its entries stay in L2
    MAX_LINE = 1 << 24             # bytes: the documented limit of 16 MiB
    MAX_TOKENS = SPT_MAX_RANK + 2  # the indices, and the two parts of a complex value


cdef struct Input:
    Stream stream
    Bytes partial_line  # read, but not yet part of a chunk
    int64_t bytes_read
    bint ended
    bint lacked_ending  # its last line, which has been given one
    char separator      # of cells in whose quotes a chunk must not end; else 0


# Bytes of a regular file that any thread can read.
cdef struct Claim:
    int descriptor
    int64_t offset
    int64_t length


cdef struct Tokens:
    int64_t count  # only the first MAX_TOKENS are kept
    Span items[MAX_TOKENS]
    Span comment
    bint has_open_end  # a tab or a comma at either end of the line may stand for an empty cell


# Replaces `text` with about CHUNK_SIZE bytes of whole, ended lines; none at the end of input. A line
# above MAX_LINE is cut short and ends the input, and spti_check_line_length refuses it.
cdef extern spt_status spti_read_chunk(Job* job, Input* source, Bytes* text) noexcept nogil
# As spti_read_chunk, but leaves a regular file's bytes for a worker to read. Then `claim` has a length, and those bytes
# belong after `text`.
cdef extern spt_status spti_claim_chunk(Job* job, Input* source, Bytes* text, Claim* claim) noexcept nogil
cdef extern spt_status spti_read_claim(Job* job, const Claim* claim, Bytes* text) noexcept nogil
# Checks a chunk's first line, the only one that can be long.
cdef extern spt_status spti_check_line_length(Job* job, Span chunk, int64_t line) noexcept nogil
# Splits a line without its comment on blanks, or on commas, and takes the quotes off each token. There is an empty
# token between two tabs or two commas, but none at the end.
cdef extern void spti_split(Span line, bint commas, Tokens* tokens) noexcept nogil


cdef inline int64_t kept_tokens(const Tokens* tokens) noexcept nogil:
    return min(tokens.count, <int64_t>MAX_TOKENS)


cdef inline Span without_byte_order_mark(Span text) noexcept nogil:
    return span_between(text.start + 3, text.end) if starts_with(text, b"\xef\xbb\xbf") else text


cdef inline bint is_blank(char byte) noexcept nogil:
    return byte == c' ' or byte == c'\t'


cdef inline bint is_line_end(char byte) noexcept nogil:
    return byte == c'\n' or byte == c'\r'


cdef inline bint has_byte(Span text, char byte) noexcept nogil:
    return text.start < text.end and memchr(text.start, byte, text.end - text.start) != NULL


cdef inline Span trimmed(Span text) noexcept nogil:
    while text.start < text.end and is_blank(text.start[0]):
        text.start += 1
    while text.start < text.end and is_blank(text.end[-1]):
        text.end -= 1
    return text


# Takes the first line off `text`, and returns it without its ending.
cdef inline Span take_line(Span* text) noexcept nogil:
    cdef const char* at = text.start
    while at < text.end and not is_line_end(at[0]):
        at += 1
    cdef Span line = span_between(text.start, at)
    cdef bint is_crlf = at + 1 < text.end and at[0] == c'\r' and at[1] == c'\n'
    text.start = at + (at < text.end) + is_crlf
    return line


cdef inline bint is_marker(char byte) noexcept nogil:
    return byte == c'%' or byte == c'#'


cdef inline bint ends_cell(char byte) noexcept nogil:
    return byte in (c'\t', c',', c';')


# Whether a text starts with what a spreadsheet writes for a formula that failed. As a comment it would hide a missing
# value, or a whole row. Other languages' errors are known by their form, but only in the place of a whole cell.
cdef inline bint is_error_cell(Span text, bint follows_cell) noexcept nogil:
    cdef const char* at = text.start
    if not starts_with(text, "#"):
        return False
    if (
        starts_with(text, "#N/A") or starts_with(text, "#DIV/0!") or starts_with(text, "#NAME?")
        or starts_with(text, "#NULL!") or starts_with(text, "#NUM!") or starts_with(text, "#REF!")
        or starts_with(text, "#VALUE!")
    ):
        return True
    while at < text.end and not (ends_cell(at[0]) or at[0] == c' ' or is_line_end(at[0]) or c'a' <= at[0] <= c'z'):
        at += 1
    if not (follows_cell if at == text.end or is_line_end(at[0]) else ends_cell(at[0])):
        return False
    text.end = at
    return (at - text.start > 3 and at[-1] in (c'!', c'?')) or starts_with(text, "#N/") or spells(text, "#NV")


# Whether a word starts a comment. After a line's first word, a percent sign by itself is a number's.
cdef inline bint starts_comment(const char* at, const char* end, bint is_first) noexcept nogil:
    if at == end or at[0] != c'%':
        return at < end and at[0] == c'#' and not is_error_cell(span_between(at, end), not is_first and at[-1] == c'\t')
    at += 1
    while at < end and at[0] == c' ':
        at += 1
    return is_first or not (at == end or is_line_end(at[0]) or ends_cell(at[0]))


# A marker that touches a field is part of that, as in 5% or 1.#INF. No field ends in a number sign.
cdef inline bint is_apart(const char* marker, const char* end) noexcept nogil:
    if is_blank(marker[-1]):
        return True
    return marker[0] == c'#' and marker[-1] not in (c',', c'#') and (marker + 1 == end or marker[1] == c' ')


cdef inline Span without_comment(Span line) noexcept nogil:
    cdef const char* first = trimmed(line).start
    cdef const char* at = first
    while at < line.end and not (
        is_marker(at[0]) and (at == first or is_apart(at, line.end)) and starts_comment(at, line.end, at == first)
    ):
        at += 1
    return span_between(line.start, at)
