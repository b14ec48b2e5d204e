from libc.string cimport memchr, memcpy

from formats.front.dim_names cimport has_dim_names
from formats.front.options cimport FROSTT, UNSTATED_DIALECT, spti_dialect_name, spti_dialect_named
from formats.text.rows.lines cimport CHUNK_SIZE, MAX_LINE, Tokens, is_blank, kept_tokens, spti_split, take_line, trimmed
from formats.text.rows.row cimport spti_scan_count
from sptstore.engine.base cimport SPT_ERROR_LIMIT, SPT_OK
from sptstore.engine.base.dtypes cimport spti_dtype_name, spti_dtype_named
from sptstore.engine.base.job cimport failure, spti_explain, spti_fail, spti_fail_at, spti_require_memory
from sptstore.engine.base.stream cimport spti_bytes_append
from sptstore.engine.base.text cimport (
    Quote, Text, clear_text, span_between, span_length, span_of, spells, spti_append, spti_quote, starts_with,
)
from sptstore.engine.model.layout cimport spti_check_rank


cdef bint take_prefix(Span* text, const char* prefix) noexcept nogil:
    if not starts_with(text[0], prefix):
        return False
    text.start += span_length(span_of(prefix))
    return True


# What follows the word "sptstore" at the start of a comment, or else nothing.
cdef Span our_words(Span comment) noexcept nogil:
    comment = trimmed(comment)
    if not take_prefix(&comment, "sptstore") or span_length(comment) == 0 or not is_blank(comment.start[0]):
        return span_between(comment.end, comment.end)
    return trimmed(comment)


cdef extern bint spti_is_annotation(Span comment) noexcept nogil:
    cdef Span words = our_words(comment)
    return starts_with(words, "shape=") or starts_with(words, "dtype=") or starts_with(words, "dim_names=")


# A user's line that would pass for ours is written behind a backslash, and so is one like that.
cdef bint needs_escape(Span line) noexcept nogil:
    while take_prefix(&line, "\\"):
        pass
    return spti_is_annotation(line)


cdef spt_status read_shape(Job* job, Span text, int64_t line, Annotation* out) noexcept nogil:
    cdef const char* cross = text.start if span_length(text) else NULL
    out.has_shape, out.ndim = True, 0
    while cross:
        cross = <const char*>memchr(text.start, c'x', span_length(text))
        if spti_check_rank(job, out.ndim + 1) or spti_scan_count(
            job, span_between(text.start, cross if cross else text.end), "size", line, &out.shape[out.ndim]
        ):
            return failure(job)
        out.ndim += 1
        text.start = cross + 1 if cross else text.end
    return SPT_OK


cdef spt_status read_dim_names(Job* job, Span names, int64_t line, Annotation* out) noexcept nogil:
    if span_length(names) > MAX_DIM_NAMES_SIZE or memchr(names.start, 0, span_length(names)):
        return spti_fail_at(job, line, "the sptstore comment's dim_names are too long, or have a NUL; remove the line")
    memcpy(out.dim_names, names.start, span_length(names))
    out.dim_names[span_length(names)] = 0
    return SPT_OK


cdef extern spt_status spti_read_annotation(Job* job, Span comment, int64_t line, Annotation* out) noexcept nogil:
    cdef Tokens tokens
    cdef Quote quote
    cdef Span item = our_words(comment)
    cdef bint understood
    cdef int64_t i
    if take_prefix(&item, "dim_names="):
        return read_dim_names(job, item, line, out)
    spti_split(comment, False, &tokens)
    out.line = line
    for i in range(1, kept_tokens(&tokens)):
        item, understood = tokens.items[i], False
        if take_prefix(&item, "shape="):
            if read_shape(job, item, line, out):
                return failure(job)
            understood = True
        elif take_prefix(&item, "dtype="):
            out.dtype = spti_dtype_named(item)
            understood = out.dtype != 0
        elif take_prefix(&item, "dialect="):
            out.dialect = spti_dialect_named(item)
            understood = out.dialect != 0
        elif spells(item, "index_base=0"):
            out.is_from_zero = understood = True
        if not understood:
            return spti_fail_at(
                job, line, "this version cannot honour %q in the sptstore comment", spti_quote(&quote, tokens.items[i]))
    return SPT_OK


cdef extern spt_status spti_keep_comment(Job* job, Span comment, Bytes* kept) noexcept nogil:
    take_prefix(&comment, " ")
    if needs_escape(comment):
        take_prefix(&comment, "\\")
    if kept.length + span_length(comment) > MAX_LINE:
        return spti_fail(
            job, SPT_ERROR_LIMIT, "the file's comment is above the limit of 16 MiB; replace it with `comment`")
    # On its way into another file, a comment is copied as bytes, as text and with escapes.
    if kept.length > CHUNK_SIZE and spti_require_memory(
        job, 8 * (kept.length + span_length(comment)), "the file's comment"
    ):
        return spti_explain(job, ", or replace it with `comment`")
    return spti_bytes_append(job, kept, comment) or spti_bytes_append(job, kept, span_of("\n"))


cdef extern spt_status spti_write_annotation(
    Job* job, Bytes* out, char marker, const Tensor* tensor, Dialect dialect, bint is_from_zero
) noexcept nogil:
    cdef Text text
    cdef int dimension
    clear_text(&text)
    spti_append(&text, "%c sptstore shape=", marker)
    for dimension in range(tensor.layout.ndim):
        if dimension:
            spti_append(&text, "x")
        spti_append(&text, "%ld", tensor.shape[dimension])
    spti_append(&text, " dtype=%s", spti_dtype_name(tensor.dtype))
    if dialect not in (UNSTATED_DIALECT, FROSTT):
        spti_append(&text, " dialect=%s", spti_dialect_name(dialect))
    if is_from_zero:
        spti_append(&text, " index_base=0")
    spti_append(&text, "\n")
    return spti_bytes_append(job, out, span_of(text.data))


cdef extern spt_status spti_write_dim_names(Job* job, Bytes* out, char marker, Span names) noexcept nogil:
    cdef Text text
    if not has_dim_names(names):
        return SPT_OK
    clear_text(&text)
    spti_append(&text, "%c sptstore dim_names=%.*s\n", marker, <int>span_length(names), names.start)
    return spti_bytes_append(job, out, span_of(text.data))


cdef extern spt_status spti_write_comment(Job* job, Bytes* out, char marker, Span comment) noexcept nogil:
    cdef char prefix[3]
    cdef Span line
    prefix[0], prefix[1], prefix[2] = marker, c' ', c'\\'
    if span_length(comment) > MAX_LINE - <int64_t>sizeof(prefix):
        return spti_fail(job, SPT_ERROR_LIMIT, "the `comment` is above the limit of 16 MiB")
    while span_length(comment):
        line = take_line(&comment)
        if (
            spti_bytes_append(job, out, span_between(prefix, prefix + 1 + (span_length(line) > 0) + needs_escape(line)))
            or spti_bytes_append(job, out, line) or spti_bytes_append(job, out, span_of("\n"))
        ):
            return failure(job)
    return SPT_OK
