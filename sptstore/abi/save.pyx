from libc.stdint cimport int64_t
from libc.string cimport memset

from formats.front.file_format cimport Writing
from formats.front.save cimport spti_save
from formats.front.target cimport Target, spti_check_annotations, spti_inspect_target, spti_target_release
from sptstore.abi.call cimport Call, require, spti_call_begin, spti_call_end, tensor_of
from sptstore.abi.options cimport spti_writing
from sptstore.engine.base cimport spt_error, spt_options, spt_status, spt_tensor, spt_write_callback
from sptstore.engine.base.stream cimport Stream
from sptstore.engine.model.tensor cimport Tensor
from sptstore.engine.stream.pieces cimport Pieces, spti_pieces_of_tensor, spti_pieces_release


# To the file at `path`, or else to the stream.
cdef spt_status save(Call* call, const char* path, Stream* stream, const Tensor* tensor) noexcept nogil:
    cdef Target target
    cdef Pieces pieces
    cdef Writing writing
    memset(&target, 0, sizeof(target))
    memset(&pieces, 0, sizeof(pieces))
    memset(&writing, 0, sizeof(writing))
    spti_pieces_of_tensor(&call.job, NULL, tensor, &pieces)
    writing.job, writing.tensor, writing.stream = &call.job, &pieces, stream
    cdef spt_status status = (
        spti_writing(call, path, &target) or spti_inspect_target(&call.job, &target)
        or spti_check_annotations(&call.job, &target) or spti_save(&target, &writing)
    )
    spti_pieces_release(&pieces)
    spti_target_release(&target)
    return status


cdef public spt_status spt_save(
    const char* path, const spt_tensor* tensor, const spt_options* options, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, path, "path") or require(&call, tensor, "tensor")
        or save(&call, path, NULL, tensor_of(tensor))
    )
    return spti_call_end(&call, status, NULL, error)


cdef struct WriteCallback:
    spt_write_callback write
    void* context


cdef int64_t call_writer(void* callback, char* data, int64_t size) noexcept nogil:
    return max((<WriteCallback*>callback).write((<WriteCallback*>callback).context, data, size), -1)


cdef public spt_status spt_save_stream(
    spt_write_callback write, void* context, const spt_tensor* tensor, const spt_options* options, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef WriteCallback callback = WriteCallback(write=write, context=context)
    cdef Stream stream = Stream(transfer=call_writer, context=&callback, descriptor=-1, size=0)
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, <void*>write, "write") or require(&call, tensor, "tensor")
        or save(&call, NULL, &stream, tensor_of(tensor))
    )
    return spti_call_end(&call, status, NULL, error)
