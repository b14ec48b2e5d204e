from libc.stdint cimport INT64_MAX
from libc.stdlib cimport free
from libc.string cimport memset, strlen

from formats.front.stash cimport spti_stash_release, spti_stash_write, stash_in_place
from formats.spt.input cimport is_seekable
from formats.text.rows.foreign cimport spti_refuse_foreign
from formats.text.rows.lines cimport CHUNK_SIZE, without_byte_order_mark
from sptstore.engine.base cimport SPT_ERROR_LIMIT, SPT_OK
from sptstore.engine.base.job cimport failure, spti_fail, spti_memory_limit, spti_poll, spti_require_memory
from sptstore.engine.base.lexer cimport continues_word, is_sigil, spti_syntax_error
from sptstore.engine.base.memory cimport spti_allocate, spti_buffer_release
from sptstore.engine.base.stream cimport spti_bytes_append, spti_read
from sptstore.engine.base.text cimport Span, span_between, span_length, span_of, spells, starts_with
from sptstore.engine.platform.disk cimport spti_temporary_folder
from sptstore.engine.stream.budget cimport Budget


cdef enum:
    LONGEST_KEPT = 128   # bytes of a body or a blob
    LANDMARK_STEP = 512  # bytes of the outline, so that a place is quickly found
    SEEK_BLOCK = 128     # bytes that are compared at once


cdef enum:
    LONGEST_COPY = 1 << 24  # bytes of a stream in memory
    SHARE_OF_LIMIT = 4      # the rest is for the outline and the constant


cdef enum Surrounding:
    CODE
    COMMENT
    STRING


# The bytes that need attention, besides the ends of lines.
cdef struct Stops:
    char first
    char second
    char third


cdef extern from "vector.h" nogil:
    const char* widest_seek "SPTI_WIDEST"(const char* (*seek)(Span, Stops) noexcept nogil, Span, Stops)


# Offsets are the original's, so that nothing depends on where a chunk ends.
cdef struct Outliner:
    Job* job
    Job machine            # without the caller's limit
    Outline* outline
    int64_t offset         # of the next byte
    int64_t line
    int64_t line_start
    int64_t after_return   # the offset after the last carriage return
    int64_t after_slash    # the same for a slash in code
    int64_t escaped        # the same for a backslash in a string
    int64_t last_landmark  # in the outline
    Surrounding surrounding
    Landmark quote         # that opened the string
    bint is_in_body
    int64_t bulk_start     # in the outline, of the body or string that may be left out
    int64_t bulk_limit     # the offset at which it is too long, or INT64_MAX


cdef inline bint is_stop(char byte, Stops stops) noexcept nogil:
    return (byte == stops.first) | (byte == stops.second) | (byte == stops.third) | (byte == c'\n') | (byte == c'\r')


# Passes whole blocks that have no stop, in a loop that the compiler turns into vector instructions.
cdef const char* seek_block(Span text, Stops stops) noexcept nogil:
    cdef unsigned char found
    cdef int i
    while span_length(text) >= SEEK_BLOCK:
        found = 0
        for i in range(<int>SEEK_BLOCK):
            found |= is_stop(text.start[i], stops)
        if found:
            break
        text.start += <int>SEEK_BLOCK
    return text.start


cdef const char* seek(Span text, Stops stops) noexcept nogil:
    cdef const char* at = widest_seek(seek_block, text, stops)
    while at < text.end and not is_stop(at[0], stops):
        at += 1
    return at


cdef Stops current_stops(const Outliner* outliner) noexcept nogil:
    if outliner.surrounding == COMMENT:
        return Stops(c'\n', c'\n', c'\n')
    if outliner.surrounding == STRING:
        return Stops(c'"', c'\\', c'\\')
    return Stops(c'"', c'/', c'>' if outliner.is_in_body else c'<')


cdef Landmark here(const Outliner* outliner) noexcept nogil:
    return Landmark(
        offset=outliner.outline.text.length, file_offset=outliner.offset, line=outliner.line,
        column=outliner.offset - outliner.line_start + 1)


cdef spt_status add_landmark(Outliner* outliner) noexcept nogil:
    cdef Landmark landmark = here(outliner)
    outliner.last_landmark = landmark.offset
    return spti_bytes_append(
        outliner.job, &outliner.outline.landmarks, span_between(<char*>&landmark, <char*>(&landmark + 1)))


cdef Span bulk_so_far(const Outliner* outliner) noexcept nogil:
    cdef Span text = contents(&outliner.outline.text)
    return span_between(text.start + outliner.bulk_start, text.end)


cdef void begin_bulk(Outliner* outliner) noexcept nogil:
    outliner.bulk_start = outliner.outline.text.length
    outliner.bulk_limit = outliner.offset + LONGEST_KEPT


cdef spt_status end_bulk(Outliner* outliner) noexcept nogil:
    cdef bint is_long = outliner.offset > outliner.bulk_limit
    outliner.bulk_limit = INT64_MAX
    if not is_long:
        return SPT_OK
    outliner.outline.text.length = outliner.bulk_start + (0 if outliner.is_in_body else strlen("0x"))
    return add_landmark(outliner)


# Passes some bytes, and copies them as far as the bulk's limit.
cdef spt_status advance(Outliner* outliner, Span some) noexcept nogil:
    cdef Bytes* text = &outliner.outline.text
    cdef int64_t kept = max(min(span_length(some), outliner.bulk_limit - outliner.offset), 0)
    if spti_bytes_append(outliner.job, text, span_between(some.start, some.start + kept)):
        return failure(outliner.job)
    outliner.offset += span_length(some)
    if kept == span_length(some) or outliner.is_in_body or starts_with(bulk_so_far(outliner), "0x"):
        return SPT_OK
    # A string that is no blob may be a name, so it stays whole.
    outliner.bulk_limit = INT64_MAX
    return spti_bytes_append(outliner.job, text, span_between(some.start + kept, some.end))


cdef bint ends_with_keyword(Span text) noexcept nogil:
    cdef const char* start = text.end
    while start > text.start and continues_word(start[-1]):
        start -= 1
    if start > text.start and (is_sigil(start[-1]) or start[-1] == c'-'):
        return False
    return spells(span_between(start, text.end), "dense") or spells(span_between(start, text.end), "sparse")


cdef spt_status refuse_open_string(const Outliner* outliner) noexcept nogil:
    cdef Lexer lexer = lexer_over(outliner.job, span_of(""), SPT_ERROR_FORMAT)
    cdef Landmark quote = outliner.quote
    quote.offset = 0
    lexer.landmarks = &quote
    lexer.landmark_count = 1
    return spti_syntax_error(&lexer, "the string is not closed on its line")


cdef spt_status take_line_end(Outliner* outliner, Span stop) noexcept nogil:
    if outliner.surrounding == STRING and stop.start[0] == c'\n' and outliner.offset != outliner.escaped:
        return refuse_open_string(outliner)
    if outliner.surrounding == COMMENT:
        outliner.surrounding = CODE
    outliner.line_start = outliner.offset + 1
    if stop.start[0] == c'\r':
        outliner.after_return = outliner.offset + 1
    if stop.start[0] == c'\r' or outliner.offset != outliner.after_return:
        outliner.line += 1
    return advance(outliner, stop)


cdef spt_status take_in_string(Outliner* outliner, Span stop) noexcept nogil:
    if outliner.offset == outliner.escaped:
        return advance(outliner, stop)
    if stop.start[0] == c'\\':
        outliner.escaped = outliner.offset + 1
        return advance(outliner, stop)
    outliner.surrounding = CODE
    if not outliner.is_in_body and end_bulk(outliner):
        return failure(outliner.job)
    return advance(outliner, stop)


cdef spt_status open_string(Outliner* outliner, Span stop) noexcept nogil:
    outliner.surrounding, outliner.quote = STRING, here(outliner)
    # A body that is a blob is left out as a blob, so that it can be decoded without its text.
    if outliner.is_in_body and span_length(bulk_so_far(outliner)) == 0:
        outliner.is_in_body = False
    if advance(outliner, stop):
        return failure(outliner.job)
    if not outliner.is_in_body:
        begin_bulk(outliner)
    return SPT_OK


cdef spt_status open_bracket(Outliner* outliner, Span stop) noexcept nogil:
    cdef const Bytes* text = &outliner.outline.text
    cdef bint opens_body = ends_with_keyword(contents(text))
    if (text.length - outliner.last_landmark > LANDMARK_STEP and add_landmark(outliner)) or advance(outliner, stop):
        return failure(outliner.job)
    if opens_body:
        outliner.is_in_body = True
        begin_bulk(outliner)
    return SPT_OK


cdef spt_status take_stop(Outliner* outliner, Span stop) noexcept nogil:
    cdef char byte = stop.start[0]
    if byte in (c'\n', c'\r'):
        return take_line_end(outliner, stop)
    if outliner.surrounding == STRING:
        return take_in_string(outliner, stop)
    if byte == c'"':
        return open_string(outliner, stop)
    if byte == c'<':
        return open_bracket(outliner, stop)
    if byte == c'>':
        if end_bulk(outliner):
            return failure(outliner.job)
        outliner.is_in_body = False
    elif outliner.offset == outliner.after_slash:
        outliner.surrounding = COMMENT
    else:
        outliner.after_slash = outliner.offset + 1
    return advance(outliner, stop)


cdef spt_status take_chunk(Outliner* outliner, Span chunk) noexcept nogil:
    cdef const char* stop
    while span_length(chunk):
        stop = seek(chunk, current_stops(outliner))
        if advance(outliner, span_between(chunk.start, stop)):
            return failure(outliner.job)
        if stop == chunk.end:
            break
        chunk.start = stop + 1
        if take_stop(outliner, span_between(stop, chunk.start)):
            return failure(outliner.job)
    return SPT_OK


cdef spt_status take_start(Outliner* outliner, Span* chunk) noexcept nogil:
    cdef Span text = without_byte_order_mark(chunk[0])
    if spti_refuse_foreign(outliner.job, chunk[0], "MLIR text", True):
        return failure(outliner.job)
    outliner.offset = outliner.line_start = text.start - chunk.start
    chunk[0] = text
    return add_landmark(outliner) or advance(outliner, span_between(chunk.start, chunk.start))


# A stream may unpack to any size, so its copy is given up once a constant is too large ever to be read.
cdef spt_status require_copy(Outliner* outliner) noexcept nogil:
    cdef int64_t length = max(outliner.offset - outliner.bulk_limit, 0)
    if not outliner.outline.original.spill.is_open:
        return SPT_OK
    if spti_require_memory(&outliner.machine, length if outliner.is_in_body else length // 2, "a constant") == SPT_OK:
        return SPT_OK
    return spti_fail(
        outliner.job, SPT_ERROR_LIMIT, "a constant is larger than the %ld bytes of memory that the process may use; "
        "to reach the others, give the module as a plain file", spti_memory_limit(&outliner.machine))


cdef spt_status take_within_limit(Outliner* outliner, Span chunk) noexcept nogil:
    cdef const Outline* outline = outliner.outline
    return (
        (take_start(outliner, &chunk) if outline.landmarks.length == 0 else SPT_OK) or take_chunk(outliner, chunk)
        or spti_require_memory(
            outliner.job, outline.text.length + outline.landmarks.length, "the MLIR text without its data")
        or require_copy(outliner) or spti_poll(outliner.job, False)
    )


# A regular file is read again where it is, and any other stream is copied.
cdef spt_status add_to_original(Job* job, Stash* original, const Stream* stream, Span chunk) noexcept nogil:
    cdef Budget budget = Budget(job=job, limit=0, ceiling=0, folder=spti_temporary_folder(), fixed_batch=0)
    cdef int64_t room = LONGEST_COPY
    if is_seekable(stream):
        stash_in_place(original, stream, 0, original.size + span_length(chunk))
        return SPT_OK
    if job.memory_limit > 0:
        room = min(room, job.memory_limit // SHARE_OF_LIMIT)
    return spti_stash_write(job, &budget, room, original, original.size, chunk)


cdef spt_status take_stream(Outliner* outliner, Stream* stream, bint keeps_original, char* buffer) noexcept nogil:
    cdef Job* job = outliner.job
    cdef int64_t count = CHUNK_SIZE
    cdef Span chunk
    while count == CHUNK_SIZE:
        if spti_read(job, stream, buffer, CHUNK_SIZE, &count):
            return failure(job)
        chunk = span_between(buffer, buffer + count)
        if keeps_original:
            # This pass is the first half of the progress, and parsing a constant is the second.
            job.done, job.total = outliner.offset // 2, stream.size
            if add_to_original(job, &outliner.outline.original, stream, chunk):
                return failure(job)
        if take_within_limit(outliner, chunk):
            return failure(job)
    if keeps_original:
        job.total = outliner.offset
    return refuse_open_string(outliner) if outliner.surrounding == STRING else add_landmark(outliner)


cdef extern spt_status spti_outline_read(
    Job* job, Stream* stream, bint keeps_original, Outline* outline
) noexcept nogil:
    cdef Outliner outliner
    cdef char* buffer = <char*>spti_allocate(job, CHUNK_SIZE, 1)
    if buffer == NULL:
        return failure(job)
    memset(&outliner, 0, sizeof(outliner))
    outliner.job, outliner.outline, outliner.line = job, outline, 1
    outliner.after_return = outliner.after_slash = outliner.escaped = -1
    outliner.bulk_limit = INT64_MAX
    cdef spt_status status = take_stream(&outliner, stream, keeps_original, buffer)
    free(buffer)
    return status


cdef extern void spti_outline_close(Outline* outline) noexcept nogil:
    spti_buffer_release(outline.text.buffer)
    spti_buffer_release(outline.landmarks.buffer)
    spti_stash_release(&outline.original)
    memset(outline, 0, sizeof(Outline))
