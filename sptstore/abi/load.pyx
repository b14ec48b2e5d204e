# Where a C caller's bytes come from: a file, memory or a callback.

from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcpy, memset

from formats.front.load cimport spti_load
from formats.front.tensor_file cimport TensorFile
from sptstore.abi.call cimport Call, require, spti_call_begin, spti_call_end, tensor_of
from sptstore.abi.options cimport spti_packing, spti_take_file_picks
from sptstore.abi.source cimport Source, spti_source_close, spti_source_facts, spti_source_open, spti_source_over
from sptstore.engine.base cimport (
    SPT_ERROR_ARGUMENT, SPT_OK, spt_error, spt_facts, spt_options, spt_read_callback, spt_status, spt_tensor,
)
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.base.stream cimport Stream, read_span
from sptstore.engine.base.text cimport Span, span_between
from sptstore.engine.pack.packing cimport Packing
from sptstore.engine.select.selection cimport Selection
from sptstore.engine.stream.budget cimport Budget, spti_budget


cdef spt_status read_tensor(Call* call, TensorFile* file, const Packing* packing, Budget* budget) noexcept nogil:
    cdef Selection selection
    if call.options.pick_count:
        budget[0] = spti_budget(&call.job, call.options.temp_dir, INT64_MAX)
        return spti_take_file_picks(call, file, budget, &selection) or spti_load(
            &call.job, file, &selection, packing, budget, &call.result)
    if spti_load(&call.job, file, NULL, packing, NULL, &call.result):
        return failure(&call.job)
    # Text may have had no header.
    file.facts.has_shape = True
    memcpy(file.facts.shape, call.result.shape, file.facts.ndim * sizeof(int64_t))
    return SPT_OK


# From the file at `path`, or else from the stream. Sets the call's result.
cdef spt_status load(Call* call, const char* path, const Stream* stream, const char* layout) noexcept nogil:
    cdef Packing packing
    cdef Budget budget
    cdef Source source
    memset(&source, 0, sizeof(source))
    source.reading.keeps_comment = call.options.comment == NULL
    cdef spt_status status = (
        (spti_source_open(call, &source, path) if path else spti_source_over(call, &source, stream[0], NULL))
        or spti_packing(call, layout, source.file.facts.ndim, &packing)
        or read_tensor(call, source.file, &packing, &budget)
        or spti_source_facts(call, &source, <spt_facts**>&call.result.origin)
    )
    spti_source_close(&source)
    return status


cdef public const spt_facts* spt_tensor_facts(const spt_tensor* tensor) noexcept nogil:
    if tensor == NULL:
        return NULL
    return <const spt_facts*>tensor_of(tensor).origin


cdef public spt_status spt_load(
    const char* path, const char* layout, const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, path, "path") or require(&call, out, "out")
        or load(&call, path, NULL, layout)
    )
    return spti_call_end(&call, status, out, error)


cdef spt_status load_memory(Call* call, const char* data, size_t size, const char* layout) noexcept nogil:
    if size > <size_t>INT64_MAX:
        return spti_fail(&call.job, SPT_ERROR_ARGUMENT, "`size` cannot be %zu", size)
    cdef Span rest = span_between(data, data + size)
    cdef Stream stream = Stream(transfer=read_span, context=&rest, descriptor=-1, size=size)
    return load(call, NULL, &stream, layout)


cdef public spt_status spt_load_memory(
    const void* data, size_t size, const char* layout, const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or (require(&call, data, "data") if size else SPT_OK)
        or require(&call, out, "out") or load_memory(&call, <const char*>data, size, layout)
    )
    return spti_call_end(&call, status, out, error)


cdef struct ReadCallback:
    spt_read_callback read
    void* context


cdef int64_t call_reader(void* callback, char* data, int64_t size) noexcept nogil:
    return max((<ReadCallback*>callback).read((<ReadCallback*>callback).context, data, size), -1)


cdef public spt_status spt_load_stream(
    spt_read_callback read, void* context, const char* layout, const spt_options* options, spt_tensor** out,
    spt_error* error
) noexcept nogil:
    cdef Call call
    cdef ReadCallback callback = ReadCallback(read=read, context=context)
    cdef Stream stream = Stream(transfer=call_reader, context=&callback, descriptor=-1, size=0)
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, <void*>read, "read") or require(&call, out, "out")
        or load(&call, NULL, &stream, layout)
    )
    return spti_call_end(&call, status, out, error)
