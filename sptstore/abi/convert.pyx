from libc.stdint cimport INT64_MAX
from libc.string cimport memset
from posix.stat cimport fstat, stat, struct_stat

from formats.front.conversion cimport Conversion, spti_convert
from formats.front.labels cimport Labels, spti_labels_release
from formats.front.target cimport Target, spti_inspect_target, spti_target_release
from formats.front.tensor_file cimport TensorFile
from sptstore.abi.call cimport Call, require, spti_call_begin, spti_call_end
from sptstore.abi.options cimport spti_packing, spti_take_file_picks, spti_writing
from sptstore.abi.source cimport Source, spti_source_close, spti_source_open
from sptstore.engine.base cimport SPT_OK, spt_error, spt_options, spt_status
from sptstore.engine.base.job cimport failure, take_failure
from sptstore.engine.base.locks cimport is_same_file
from sptstore.engine.select.selection cimport Selection
from sptstore.engine.stream.budget cimport Budget, spti_budget
from sptstore.engine.stream.flow cimport replace_flow


cdef spt_status plan_target(Call* call, const char* path, const spt_options* options, Target* target) noexcept nogil:
    cdef Call side
    if spti_call_begin(&side, options) or spti_writing(&side, path, target):
        return take_failure(&call.job, &side.job)
    return SPT_OK


cdef bint is_at(const Source* source, const char* path) noexcept nogil:
    cdef struct_stat read, written
    return fstat(source.descriptor, &read) == 0 and stat(path, &written) == 0 and is_same_file(&read, &written)


cdef spt_status convert(
    Call* call, Source* source, const char* path, Target* target, const char* layout, Labels* labels
) noexcept nogil:
    cdef Budget budget = spti_budget(&call.job, call.options.temp_dir, INT64_MAX)
    cdef Conversion conversion
    cdef Selection selection
    source.reading.keeps_comment = target.options.comment.start == NULL
    if spti_source_open(call, source, path):
        return failure(&call.job)
    cdef TensorFile* file = source.file
    memset(&conversion, 0, sizeof(conversion))
    conversion.file, conversion.reading, conversion.key = file, &source.reading, file.facts.key
    conversion.labels, conversion.target = labels, target
    if call.options.pick_count:
        conversion.selection = &selection
    target.is_source = is_at(source, target.path)
    cdef spt_status status = (
        (SPT_OK if target.is_source else spti_inspect_target(&call.job, target))
        or (file.labels(file, &call.job, labels) if file.labels else SPT_OK)
        or spti_packing(call, layout, file.facts.ndim, &conversion.packing)
        or (spti_take_file_picks(call, file, &budget, &selection) if conversion.selection else SPT_OK)
        or spti_convert(&conversion, &budget)
    )
    replace_flow(&file.held, NULL)
    return status


cdef public spt_status spt_convert(
    const char* source, const char* target, const char* layout, const spt_options* options,
    const spt_options* target_options, spt_error* error
) noexcept nogil:
    cdef Source opened
    cdef Target planned
    cdef Labels labels
    cdef Call call
    memset(&opened, 0, sizeof(opened))
    memset(&planned, 0, sizeof(planned))
    memset(&labels, 0, sizeof(labels))
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, source, "source") or require(&call, target, "target")
        or plan_target(&call, target, target_options, &planned)
        or convert(&call, &opened, source, &planned, layout, &labels)
    )
    spti_labels_release(&labels)
    spti_target_release(&planned)
    spti_source_close(&opened)
    return spti_call_end(&call, status, NULL, error)
