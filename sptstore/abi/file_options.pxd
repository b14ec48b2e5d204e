# A C caller's reading and writing options, in the formats' terms.

from formats.options cimport ReadOptions, WriteOptions
from sptstore.abi.call cimport Call
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.text cimport Span, span_between, span_of


# `path` is NULL for a stream.
cdef extern spt_status spti_reading(Call* call, const char* path, ReadOptions* reading) noexcept nogil
cdef extern spt_status spti_writing(Call* call, const char* path, WriteOptions* writing) noexcept nogil


# Starts at NULL if there is none.
cdef inline Span key_of(const Call* call) noexcept nogil:
    return span_of(call.options.key) if call.options.key else span_between(NULL, NULL)
