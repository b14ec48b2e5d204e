# Where a C caller's bytes come from: a file, memory or a callback.

from libc.errno cimport EINTR, errno
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memset
from posix.fcntl cimport O_CLOEXEC, O_RDONLY, open
from posix.stat cimport S_ISREG, fstat, struct_stat
from posix.unistd cimport close

from formats.load cimport spti_load
from formats.opening cimport spti_open_file
from formats.options cimport ReadOptions
from formats.tensor_file cimport TensorFile, spti_file_close
from sptstore.abi.call cimport Call, require, spti_call_begin, spti_call_end
from sptstore.abi.file_options cimport spti_reading
from sptstore.abi.packing cimport spti_packing
from sptstore.engine.base cimport (
    SPT_ERROR_ARGUMENT, SPT_OK, spt_error, spt_options, spt_read_callback, spt_status, spt_tensor,
)
from sptstore.engine.base.job cimport failure, spti_fail, spti_fail_system, spti_poll
from sptstore.engine.base.stream cimport Stream, read_span
from sptstore.engine.base.text cimport Span, Text, span_between
from sptstore.engine.build.packing cimport Packing


# Sets the call's result. `path` only suggests a format, and may be NULL.
cdef spt_status load_source(Call* call, Stream stream, const char* path, const char* layout) noexcept nogil:
    cdef ReadOptions reading
    cdef Packing packing
    cdef Text given
    if spti_reading(call, path, &reading, &given):
        return failure(&call.job)
    cdef TensorFile* file = spti_open_file(&call.job, stream, &reading, given.data)
    if file == NULL:
        return failure(&call.job)
    cdef spt_status status = (
        spti_packing(call, layout, file.facts.ndim, &packing)
        or spti_load(&call.job, file, NULL, &packing, NULL, &call.result)
    )
    spti_file_close(file)
    return status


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
    cdef spt_status status = load_source(call, stream, path, layout)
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
    return load_source(call, stream, NULL, layout)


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
    return max((<Callback*>callback).read((<Callback*>callback).context, data, size), -1)


cdef public spt_status spt_load_stream(
    spt_read_callback read, void* context, const char* layout, const spt_options* options, spt_tensor** out,
    spt_error* error
) noexcept nogil:
    cdef Call call
    cdef Callback callback = Callback(read=read, context=context)
    cdef Stream stream = Stream(transfer=call_back, context=&callback, descriptor=-1, size=0)
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, <void*>read, "read") or require(&call, out, "out")
        or load_source(&call, stream, NULL, layout)
    )
    return spti_call_end(&call, status, out, error)
