from libc.string cimport memcpy, memset

from formats.spt.input cimport spti_take_at
from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.job cimport failure
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.stream cimport contents, spti_bytes_reserve
from sptstore.engine.base.text cimport span_length
from sptstore.engine.stream.spill_file cimport spti_spill_close, spti_spill_open, spti_spill_write


cdef extern spt_status spti_stash_write(
    Job* job, const Budget* budget, int64_t room, Stash* stash, int64_t offset, Span data
) noexcept nogil:
    cdef Span held = contents(&stash.held)
    stash.size = max(stash.size, offset + span_length(data))
    if budget and not stash.is_in_file and stash.size > room:
        if spti_spill_open(budget, &stash.spill) or spti_spill_write(
            budget, &stash.spill, 0, held.start, span_length(held)
        ):
            return failure(job)
        stash.is_in_file, stash.file.descriptor = True, stash.spill.descriptor
        spti_buffer_release(stash.held.buffer)
        memset(&stash.held, 0, sizeof(Bytes))
    if stash.is_in_file:
        return spti_spill_write(budget, &stash.spill, offset, data.start, span_length(data))
    if spti_bytes_reserve(job, &stash.held, stash.size - stash.held.length):
        return failure(job)
    stash.held.length = stash.size
    if span_length(data):
        memcpy(stash.held.buffer.data + offset, data.start, span_length(data))
    return SPT_OK


cdef extern spt_status spti_stash_read(
    Job* job, const Stash* stash, int64_t offset, char* data, int64_t size
) noexcept nogil:
    if stash.is_in_file:
        return spti_take_at(job, &stash.file, stash.start + offset, data, size)
    if size:
        memcpy(data, stash.held.buffer.data + offset, size)
    return SPT_OK


cdef extern void spti_stash_release(Stash* stash) noexcept nogil:
    spti_buffer_release(stash.held.buffer)
    spti_spill_close(&stash.spill)
    memset(stash, 0, sizeof(Stash))
