from libc.stdint cimport int64_t
from libc.string cimport memset

from formats.mlir.file cimport spti_mlir_is_one_constant
from formats.mlir.module cimport Module, spti_module_close, spti_module_pick, spti_module_scan
from formats.table cimport spti_detect_format, spti_format_named
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_OK
from sptstore.engine.base.job cimport failure, spti_fail, spti_poll
from sptstore.engine.base.locks cimport spti_is_hdf5
from sptstore.engine.base.stream cimport Bytes, contents, spti_bytes_reserve, spti_read
from sptstore.engine.base.text cimport span_between, span_length, span_of, starts_with


cdef enum:
    STEP = 1 << 16
    TAR_SIGNATURE_OFFSET = 257


cdef bint is_container(Span head) noexcept nogil:
    if span_length(head) > TAR_SIGNATURE_OFFSET and head.start[TAR_SIGNATURE_OFFSET - 1] == 0:
        if starts_with(span_between(head.start + <int>TAR_SIGNATURE_OFFSET, head.end), "ustar"):
            return True
    return (
        starts_with(head, b"\x89HDF") or starts_with(head, "MATLAB ") or starts_with(head, b"ML\xefR")
        or starts_with(head, b"PK\x03\x04") or starts_with(head, b"\x1f\x8b") or starts_with(head, "BZh")
        or starts_with(head, b"\xfd7zXZ") or starts_with(head, b"\x28\xb5\x2f\xfd")
    )


cdef spt_status read_more(Job* job, Stream* old, Bytes* text, int64_t* count) noexcept nogil:
    if spti_bytes_reserve(job, text, STEP) or spti_read(job, old, text.buffer.data + text.length, STEP, count):
        return failure(job)
    text.length += count[0]
    return spti_poll(job, False)


cdef spt_status survey(
    Job* job, Stream* old, Format suggested, Span key, Module* module, Content* content
) noexcept nogil:
    cdef int64_t count = 0, number = 0
    if read_more(job, old, &module.storage, &count):
        return failure(job)
    if is_container(contents(&module.storage)) or (old.transfer == NULL and spti_is_hdf5(old.descriptor)):
        content[0] = CONTAINER
        return SPT_OK
    cdef Format format = spti_detect_format(contents(&module.storage), suggested, NULL)
    if count == 0 or format != spti_format_named(span_of("mlir")):
        return SPT_OK
    while count == STEP:
        if read_more(job, old, &module.storage, &count):
            return failure(job)
    cdef spt_status status = spti_module_scan(job, contents(&module.storage), module)
    # Code without a constant is still someone's code.
    if status == SPT_ERROR_FORMAT or (status == SPT_OK and not spti_mlir_is_one_constant(module)):
        content[0] = MLIR_MODULE
        return SPT_OK
    if status == SPT_OK and key.start and not module.is_bare and spti_module_pick(job, module, key, &number):
        content[0] = ANOTHER_KEY
    return status


cdef extern spt_status spti_old_content(
    Job* job, Stream* old, Format suggested, Span key, Content* content
) noexcept nogil:
    cdef Module module
    memset(&module, 0, sizeof(module))
    content[0] = ONE_TENSOR
    cdef spt_status status = survey(job, old, suggested, key, &module, content)
    spti_module_close(&module)
    return status


cdef extern spt_status spti_allow_replacing(Job* job, Content content, bint has_key, bint overwrite) noexcept nogil:
    cdef const char* holding = "other data than one tensor that sptstore wrote"
    if content == ONE_TENSOR or (overwrite and not has_key):
        return SPT_OK
    if content == MLIR_MODULE:
        holding = "MLIR that is more than one constant"
    elif content == ANOTHER_KEY:
        holding = "a constant of another name"
    if not has_key:
        return spti_fail(job, SPT_ERROR_FORMAT, "the file holds %s; replacing it needs `overwrite`", holding)
    return spti_fail(
        job, SPT_ERROR_FORMAT,
        "the file holds %s, which this write cannot keep; write to another file, or replace all of it with "
        "`overwrite` and no `key`", holding)
