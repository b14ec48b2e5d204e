# Where a C caller's bytes come from: a file, memory or a callback.

from libc.errno cimport EINTR, errno
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memset
from posix.fcntl cimport O_CLOEXEC, O_RDONLY, open
from posix.stat cimport S_ISREG, fstat, struct_stat
from posix.unistd cimport close

from sptstore.abi.call cimport Call, require, spti_call_begin, spti_call_end
from sptstore.abi.source cimport read_span, spti_load_source
from sptstore.engine.base cimport (
    SPT_ERROR_ARGUMENT, SPT_OK, spt_error, spt_options, spt_read_callback, spt_status, spt_tensor,
)
from sptstore.engine.base.job cimport failure, spti_fail, spti_fail_system, spti_poll
from sptstore.engine.base.stream cimport Stream
from sptstore.engine.base.text cimport Span, span_between


cdef spt_status load_file(Call* call, const char* path, const char* layout) noexcept nogil:
    cdef struct_stat facts
    cdef Stream stream
    memset(&stream, 0, sizeof(stream))
    while True:
        stream.descriptor = open(path, O_RDONLY | O_CLOEXEC)
        if stream.descriptor >= 0:
            break
        if errno != EINTR:
            return spti_fail_system(&call.job, "cannot open the file")
        if spti_poll(&call.job, True):
            return failure(&call.job)
    if fstat(stream.descriptor, &facts) == 0 and S_ISREG(facts.st_mode):
        stream.size = facts.st_size
    cdef spt_status status = spti_load_source(call, stream, path, layout)
    close(stream.descriptor)
    return status


cdef public spt_status spt_load(
    const char* path, const char* layout, const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, path, "path") or require(&call, out, "out")
        or load_file(&call, path, layout)
    )
    return spti_call_end(&call, status, out, error)


cdef spt_status load_memory(Call* call, const char* data, size_t size, const char* layout) noexcept nogil:
    if size > <size_t>INT64_MAX:
        return spti_fail(&call.job, SPT_ERROR_ARGUMENT, "`size` cannot be %zu", size)
    cdef Span rest = span_between(data, data + size)
    cdef Stream stream = Stream(transfer=read_span, context=&rest, descriptor=-1, size=size)
    return spti_load_source(call, stream, NULL, layout)


cdef public spt_status spt_load_memory(
    const void* data, size_t size, const char* layout, const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or (require(&call, data, "data") if size else SPT_OK)
        or require(&call, out, "out") or load_memory(&call, <const char*>data, size, layout)
    )
    return spti_call_end(&call, status, out, error)


cdef struct Callback:
    spt_read_callback read
    void* context


cdef int64_t call_back(void* callback, char* data, int64_t size) noexcept nogil:
    return (<Callback*>callback).read((<Callback*>callback).context, data, size)


cdef public spt_status spt_load_stream(
    spt_read_callback read, void* context, const char* layout, const spt_options* options, spt_tensor** out,
    spt_error* error
) noexcept nogil:
    cdef Call call
    cdef Callback callback = Callback(read=read, context=context)
    cdef Stream stream = Stream(transfer=call_back, context=&callback, descriptor=-1, size=0)
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, <void*>read, "read") or require(&call, out, "out")
        or spti_load_source(&call, stream, NULL, layout)
    )
    return spti_call_end(&call, status, out, error)
