from libc.stdint cimport INT64_MAX, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from formats cimport wants_vector_path
from formats.spt cimport CHECKSUM_SIZE, number_at
from formats.spt.checksum cimport spti_checksum
from formats.spt.input cimport (
    is_called_back, is_seekable, longest_request, skip_input, spti_refuse_cut, spti_take, spti_take_onto,
)
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_OK
from sptstore.engine.base.job cimport failure, spti_fail, spti_poll, spti_require_memory
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.stream cimport contents
from sptstore.engine.base.text cimport Quote, Span, span_between, spti_quote


cdef enum:
    PIECE = 1 << 18  # contents are taken in pieces, so that a false length costs no memory


cdef const char* quoted_tag(Quote* quote, const Section* section) noexcept nogil:
    return spti_quote(quote, span_between(section.tag, section.tag + TAG_SIZE))


cdef extern spt_status spti_take_section(Job* job, Input* input, Section* section) noexcept nogil:
    cdef char head[SECTION_HEAD_SIZE + CHECKSUM_SIZE]
    cdef Span summed = span_between(head, head + SECTION_HEAD_SIZE)
    cdef int64_t start = input.offset
    if spti_take(job, input, head, sizeof(head)):
        return failure(job)
    if spti_checksum(0, summed, False) != number_at(summed.end, CHECKSUM_SIZE):
        return spti_fail(
            job, SPT_ERROR_FORMAT, "the file is damaged: the section at byte %ld fails its checksum", start)
    cdef uint64_t length = number_at(head + TAG_SIZE, 8)
    cdef int64_t end = input.stream.size if is_seekable(&input.stream) else INT64_MAX
    if length > <uint64_t>(end - input.offset) or end - input.offset - <int64_t>length < CHECKSUM_SIZE:
        return spti_refuse_cut(job)
    memcpy(section.tag, head, TAG_SIZE)
    section.offset, section.length = input.offset, length
    return SPT_OK


cdef extern spt_status spti_take_contents(Job* job, Input* input, const Section* section, Bytes* kept) noexcept nogil:
    cdef bint is_vector = wants_vector_path()
    cdef int64_t size, left = section.length
    cdef int64_t piece = longest_request(job) if is_called_back(&input.stream) else PIECE
    cdef uint32_t checksum = 0, stated = 0
    cdef Bytes passing
    cdef Bytes* run = kept if kept else &passing
    cdef Quote quote
    memset(&passing, 0, sizeof(passing))
    if kept and left > PIECE and spti_require_memory(job, left, "the file's comment or labels"):
        return failure(job)
    try:
        while left:
            passing.length, size = 0, min(left, piece)
            if spti_take_onto(job, input, run, size) or spti_poll(job, False):
                return failure(job)
            checksum = spti_checksum(checksum, span_between(contents(run).end - size, contents(run).end), is_vector)
            left -= size
    finally:
        spti_buffer_release(passing.buffer)
    if spti_take(job, input, <char*>&stated, CHECKSUM_SIZE):
        return failure(job)
    if checksum != stated:
        return spti_fail(
            job, SPT_ERROR_FORMAT, "the file is damaged: its section %q fails its checksum",
            quoted_tag(&quote, section))
    return SPT_OK


cdef spt_status pass_contents(
    Job* job, Input* input, bint verifies, const Section* section, Bytes* kept
) noexcept nogil:
    if verifies or not is_seekable(&input.stream):
        return spti_take_contents(job, input, section, kept)
    skip_input(input, section.length + CHECKSUM_SIZE)
    return SPT_OK


cdef extern spt_status spti_pass_unknown(Job* job, Input* input, bint verifies, Section* section) noexcept nogil:
    cdef Quote quote
    while not (is_tagged(section, "LABL") or is_tagged(section, "DATA")):
        if not c'a' <= section.tag[0] <= c'z':
            return spti_fail(
                job, SPT_ERROR_FORMAT, "the file has a section %q that is unknown here; a later sptstore may read it",
                quoted_tag(&quote, section))
        if (
            pass_contents(job, input, verifies, section, NULL) or spti_poll(job, False)
            or spti_take_section(job, input, section)
        ):
            return failure(job)
    return SPT_OK


cdef extern spt_status spti_find_section(Job* job, Input* input, bint verifies, Section* section) noexcept nogil:
    return spti_take_section(job, input, section) or spti_pass_unknown(job, input, verifies, section)


cdef extern spt_status spti_pass_labels(
    Job* job, Input* input, bint verifies, Section* section, Bytes* kept
) noexcept nogil:
    if pass_contents(job, input, verifies, section, kept) or spti_find_section(job, input, verifies, section):
        return failure(job)
    if is_tagged(section, "LABL"):
        return spti_fail(job, SPT_ERROR_FORMAT, "the file is damaged: it has two sections of labels")
    return SPT_OK


cdef extern spt_status spti_pass_sections(Job* job, Input* input, bint verifies, Section* section) noexcept nogil:
    if is_tagged(section, "LABL") and spti_pass_labels(job, input, verifies, section, NULL):
        return failure(job)
    if section.length:
        return spti_fail(job, SPT_ERROR_FORMAT, "the file is damaged: its section DATA is not empty")
    return spti_take_contents(job, input, section, NULL)
