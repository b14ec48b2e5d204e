from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from formats.detect cimport spti_format_of_name
from formats.options cimport (
    FROM_ONE, FROM_ZERO, MLIR_TEXT, MTX, TNS, UNSTATED_FORMAT, Dialect, Field, Format, spti_dialect_named,
    spti_field_named, spti_symmetry_named,
)
from sptstore.abi.call cimport enum_value, spti_require_known, spti_require_shape
from sptstore.engine.base cimport SPT_ERROR_ARGUMENT, SPT_ERROR_FORMAT, SPT_FROM_ONE, SPT_FROM_ZERO, SPT_OK, spt_options
from sptstore.engine.base.job cimport Job, failure, spti_fail
from sptstore.engine.base.text cimport spells
from sptstore.engine.ops.symmetry cimport Symmetry


cdef Span text_of(const char* option) noexcept nogil:
    return span_of(option if option else <const char*>"")


cdef Format format_named(Span name) noexcept nogil:
    if spells(name, "mlir"):
        return MLIR_TEXT
    return MTX if spells(name, "mtx") else TNS if spells(name, "tns") else UNSTATED_FORMAT


cdef spt_status read_names(
    Call* call, Format* format, Field* field, Symmetry* symmetry, Dialect* dialect
) noexcept nogil:
    cdef const spt_options* given = &call.options
    cdef Job* job = &call.job
    format[0] = format_named(text_of(given.format))
    field[0], symmetry[0] = spti_field_named(text_of(given.field)), spti_symmetry_named(text_of(given.symmetry))
    dialect[0] = spti_dialect_named(text_of(given.dialect))
    return (
        spti_require_known(job, format[0], given.format, "format", "mtx, tns or mlir")
        or spti_require_known(
            job, field[0], given.field, "field", "real, integer, unsigned-integer, complex or pattern")
        or spti_require_known(
            job, symmetry[0], given.symmetry, "symmetry", "general, symmetric, skew-symmetric or hermitian")
        or spti_require_known(job, dialect[0], given.dialect, "dialect", "frostt, mlir, parti or sptensor")
    )


cdef extern spt_status spti_reading(Call* call, const char* path, ReadOptions* reading) noexcept nogil:
    cdef const spt_options* given = &call.options
    cdef int base = enum_value(&given.index_base)
    memset(reading, 0, sizeof(ReadOptions))
    reading.suffix, reading.dtype = spti_format_of_name(text_of(path), False), given.dtype
    if base == <int>SPT_FROM_ZERO:
        reading.base = FROM_ZERO
    elif base == <int>SPT_FROM_ONE:
        reading.base = FROM_ONE
    elif base:
        return spti_fail(&call.job, SPT_ERROR_ARGUMENT, "`index_base` is %d, which is not an spt_index_base", base)
    if given.shape or given.ndim:
        if spti_require_shape(&call.job, given.ndim, given.shape):
            return failure(&call.job)
        reading.has_shape, reading.ndim = True, given.ndim
        memcpy(reading.shape, given.shape, given.ndim * sizeof(int64_t))
    return read_names(call, &reading.format, &reading.field, &reading.symmetry, &reading.dialect)


cdef extern spt_status spti_writing(Call* call, const char* path, WriteOptions* writing) noexcept nogil:
    memset(writing, 0, sizeof(WriteOptions))
    if call.options.comment:
        writing.comment = span_of(call.options.comment)
    if read_names(call, &writing.format, &writing.field, &writing.symmetry, &writing.dialect):
        return failure(&call.job)
    writing.format = writing.format or spti_format_of_name(text_of(path), True)
    if writing.format == UNSTATED_FORMAT:
        return spti_fail(
            &call.job, SPT_ERROR_FORMAT,
            "the format to write is unknown; end the name with .mtx, .tns or .mlir, or give `format`")
    if call.options.key and writing.format != MLIR_TEXT:
        return spti_fail(&call.job, SPT_ERROR_ARGUMENT, "`key` is for MLIR modules")
    return SPT_OK
