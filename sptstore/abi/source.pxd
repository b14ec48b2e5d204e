# From a stream of any text format to the tensor that a C caller asked for.

from libc.stdint cimport int64_t
from libc.string cimport memcpy

from sptstore.abi.call cimport Call
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.stream cimport Stream
from sptstore.engine.base.text cimport Span, span_length


# Sets the call's result. `path` only suggests a format, and may be NULL.
cdef extern spt_status spti_load_source(Call* call, Stream stream, const char* path, const char* layout) noexcept nogil


# A Transfer that uses up a Span.
cdef inline int64_t read_span(void* span, char* data, int64_t size) noexcept nogil:
    cdef Span* rest = <Span*>span
    size = min(size, span_length(rest[0]))
    if size:
        memcpy(data, rest.start, size)
        rest.start += size
    return size
