from libc.string cimport memset

from formats.detect cimport spti_detect_format
from formats.mlir.file cimport spti_mlir_open
from formats.mlir.literal cimport Literal, spti_literal_release
from formats.mlir.literal_tensor cimport spti_literal_to_tensor
from formats.mlir.module cimport Module, spti_module_close, spti_module_pick, spti_module_read
from formats.options cimport MLIR_TEXT, Format, ReadOptions
from formats.rows.load cimport spti_load_text
from formats.rows.reader cimport Reader, spti_reader_close, spti_reader_open
from sptstore.abi.file_options cimport key_of, spti_reading
from sptstore.abi.packing cimport Packing, spti_packing, spti_repack
from sptstore.engine.base cimport SPT_CANCELLED, SPT_ERROR_FORMAT, SPT_OK, spt_error
from sptstore.engine.base.job cimport Job, failure, spti_fail
from sptstore.engine.base.stream cimport spti_read
from sptstore.engine.base.text cimport span_between
from sptstore.engine.model.layout cimport Layout


cdef enum:
    HEAD_SIZE = 8192


# A stream whose first bytes were read to tell its format, and are given again.
cdef struct Replay:
    Job* job
    Stream source
    Span head
    bint ended
    spt_error error  # the source's own, which a reader would take for a callback's


cdef int64_t read_replay(void* context, char* data, int64_t size) noexcept nogil:
    cdef Replay* replay = <Replay*>context
    cdef int64_t count = read_span(&replay.head, data, size)
    if count or replay.ended:
        return count
    if spti_read(replay.job, &replay.source, data, size, &count):
        replay.error = replay.job.error
        return -1
    replay.ended = count < size
    return count


cdef spt_status load_rows(Call* call, Stream stream, const ReadOptions* reading, const char* layout) noexcept nogil:
    cdef Packing packing
    if call.options.key:
        return spti_fail(&call.job, SPT_ERROR_FORMAT, "`key` is for MLIR modules, and this is not one")
    cdef Reader* reader = spti_reader_open(&call.job, stream, reading)
    if reader == NULL:
        return failure(&call.job)
    # A mistake in the options should not wait for the whole file.
    cdef spt_status status = (
        spti_packing(call, layout, reader.header.ndim, &packing) or spti_load_text(reader, &call.result))
    spti_reader_close(reader)
    return status or (spti_repack(call, call.result, layout) if layout else SPT_OK)


cdef spt_status load_constant(Call* call, const Module* module, const char* layout) noexcept nogil:
    cdef Job* job = &call.job
    cdef const Layout* target = NULL
    cdef int64_t number = 0
    cdef Packing packing
    cdef Literal literal
    memset(&literal, 0, sizeof(literal))
    if call.options.duplicates == NULL:
        call.options.duplicates = "first"
    if layout:
        target = &packing.layout
    cdef spt_status status = (
        spti_module_pick(job, module, key_of(call), &number) or spti_module_read(job, module, number, True, &literal)
        or spti_packing(call, layout, literal.ndim, &packing)
        or spti_literal_to_tensor(job, &literal, call.options.dtype, target, packing.policy, &call.result)
    )
    spti_literal_release(&literal)
    return status


cdef spt_status load_module(Call* call, Stream stream, const ReadOptions* reading, const char* layout) noexcept nogil:
    cdef Module module
    if reading.has_shape or reading.base or reading.dialect or reading.field or reading.symmetry:
        return spti_fail(
            &call.job, SPT_ERROR_FORMAT,
            "`shape`, `index_base`, `dialect`, `field` and `symmetry` are for .mtx and .tns files, and this is MLIR")
    memset(&module, 0, sizeof(module))
    cdef spt_status status = spti_mlir_open(&call.job, &stream, &module) or load_constant(call, &module, layout)
    spti_module_close(&module)
    return status


cdef extern spt_status spti_load_source(Call* call, Stream stream, const char* path, const char* layout) noexcept nogil:
    cdef char head[HEAD_SIZE]
    cdef int64_t length = 0
    cdef ReadOptions reading
    cdef Replay replay
    cdef spt_status status
    if spti_reading(call, path, &reading) or spti_read(&call.job, &stream, head, HEAD_SIZE, &length):
        return failure(&call.job)
    memset(&replay, 0, sizeof(replay))
    replay.job, replay.source = &call.job, stream
    replay.head, replay.ended = span_between(head, head + length), length < HEAD_SIZE
    stream.transfer, stream.context = read_replay, &replay
    if layout == NULL and call.options.duplicates:
        layout = "coo"
    cdef Format format = reading.format or spti_detect_format(replay.head, reading.suffix)
    if format == MLIR_TEXT:
        status = load_module(call, stream, &reading, layout)
    else:
        status = load_rows(call, stream, &reading, layout)
    if status == SPT_CANCELLED and replay.error.status:
        call.job.error = replay.error
        return failure(&call.job)
    if status == SPT_OK and layout == NULL and call.options.index_width:
        return spti_repack(call, call.result, NULL)
    return status
