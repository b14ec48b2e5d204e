from formats.front.containers cimport has_at
from formats.front.options cimport UNSTATED_FORMAT
from formats.front.registry cimport spti_format_of_name
from sptstore.engine.base.text cimport span_between, span_length, spells, starts_with


# Archivers may begin a name with / or ./
cdef Span relative(Span name) noexcept nogil:
    while starts_with(name, "/") or starts_with(name, "./"):
        name.start += 1
    return name


cdef Span last_part(Span name) noexcept nogil:
    cdef const char* start = name.end
    while start > name.start and start[-1] != c'/':
        start -= 1
    return span_between(start, name.end)


cdef bint has_prefix(Span text, Span prefix) noexcept nogil:
    return has_at(text, 0, prefix.start, span_length(prefix))


# The collections put right-hand sides, coordinates and notes beside the matrix.
cdef bint is_main(Span name, Span file) noexcept nogil:
    if file.start == name.start:
        return False
    cdef Span folder = span_between(name.start, file.start - 1)
    if starts_with(file, "out."):
        return has_prefix(span_between(file.start + 4, file.end), folder)
    if not has_prefix(file, folder):
        return False
    cdef Span suffix = span_between(file.start + span_length(folder), file.end)
    return spells(suffix, ".mtx") or spells(suffix, ".rb")


cdef extern MemberRank spti_member_rank(Span name, Span key) noexcept nogil:
    name = relative(name)
    cdef Span file = last_part(name)
    # macOS keeps a file's attributes under its name, behind "._".
    if span_length(file) == 0 or starts_with(file, "._"):
        return NO_TENSOR
    if key.start:
        key = relative(key)
        if has_prefix(key, name) and (span_length(key) == span_length(name) or key.start[span_length(name)] == c'/'):
            return CHOSEN
        return NO_TENSOR
    if is_main(name, file):
        return CHOSEN
    if spti_format_of_name(file, False) != UNSTATED_FORMAT:
        return CANDIDATE
    return POSSIBLE if starts_with(file, "out.") else NO_TENSOR


cdef extern Span spti_key_in_member(Span name, Span key) noexcept nogil:
    if key.start:
        key = relative(span_between(relative(key).start + span_length(relative(name)), key.end))
    return key if span_length(key) else span_between(NULL, NULL)
