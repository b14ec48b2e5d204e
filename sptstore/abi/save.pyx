from libc.stdint cimport int64_t
from libc.string cimport memset

from formats.detect cimport spti_format_of_name
from formats.mlir.file cimport spti_write_mlir
from formats.options cimport MLIR_TEXT, WriteOptions
from formats.replacing cimport ONE_TENSOR, Content, spti_allow_replacing, spti_old_content
from formats.rows.writer cimport spti_write_text
from sptstore.abi.call cimport Call, require, spti_call_begin, spti_call_end, tensor_of
from sptstore.abi.file_options cimport key_of, spti_writing
from sptstore.engine.base cimport SPT_OK, spt_error, spt_options, spt_status, spt_tensor, spt_write_callback
from sptstore.engine.base.job cimport failure
from sptstore.engine.base.output cimport Output, spti_output_close, spti_output_commit, spti_output_open
from sptstore.engine.base.stream cimport Stream
from sptstore.engine.base.text cimport span_of
from sptstore.engine.model.tensor cimport Tensor


cdef spt_status save(Call* call, const Tensor* tensor, const WriteOptions* writing, Stream* stream) noexcept nogil:
    if writing.format == MLIR_TEXT:
        return spti_write_mlir(&call.job, tensor, writing, key_of(call), stream)
    return spti_write_text(&call.job, tensor, writing, stream)


cdef spt_status check_old_file(Call* call, const char* path, int descriptor) noexcept nogil:
    cdef Stream old = Stream(transfer=NULL, context=NULL, descriptor=descriptor, size=0)
    cdef Content content = ONE_TENSOR
    cdef bint has_key = call.options.key != NULL
    if descriptor < 0 or (call.options.overwrite and not has_key):
        return SPT_OK
    return (
        spti_old_content(&call.job, &old, spti_format_of_name(span_of(path), False), key_of(call), &content)
        or spti_allow_replacing(&call.job, content, has_key, call.options.overwrite)
    )


cdef spt_status save_file(Call* call, const char* path, const Tensor* tensor) noexcept nogil:
    cdef WriteOptions writing
    cdef Output output
    cdef Stream stream
    if spti_writing(call, path, &writing):
        return failure(&call.job)
    cdef spt_status status = spti_output_open(&call.job, &output, path)
    memset(&stream, 0, sizeof(stream))
    stream.descriptor = output.descriptor
    status = (
        status or check_old_file(call, path, output.old) or save(call, tensor, &writing, &stream)
        or spti_output_commit(&call.job, &output, not call.options.skip_fsync)
    )
    spti_output_close(&output)
    return status


cdef public spt_status spt_save(
    const char* path, const spt_tensor* tensor, const spt_options* options, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, path, "path") or require(&call, tensor, "tensor")
        or save_file(&call, path, tensor_of(tensor))
    )
    return spti_call_end(&call, status, NULL, error)


cdef struct Callback:
    spt_write_callback write
    void* context


cdef int64_t call_back(void* callback, char* data, int64_t size) noexcept nogil:
    return (<Callback*>callback).write((<Callback*>callback).context, data, size)


cdef public spt_status spt_save_stream(
    spt_write_callback write, void* context, const spt_tensor* tensor, const spt_options* options, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef WriteOptions writing
    cdef Callback callback = Callback(write=write, context=context)
    cdef Stream stream = Stream(transfer=call_back, context=&callback, descriptor=-1, size=0)
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, <void*>write, "write") or require(&call, tensor, "tensor")
        or spti_writing(&call, NULL, &writing) or save(&call, tensor_of(tensor), &writing, &stream)
    )
    return spti_call_end(&call, status, NULL, error)
