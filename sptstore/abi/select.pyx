# Selecting from a tensor, and from a file that stays on disk.

from libc.stdint cimport INT64_MAX, int64_t
from libc.stdlib cimport free
from libc.string cimport memset

from formats.front.file_format cimport FileFormat
from formats.front.load cimport spti_load, spti_select_directly
from formats.front.registry cimport spti_format
from formats.front.tensor_file cimport as_source_error, spti_file_entries, spti_stored_arrays
from sptstore.abi.call cimport Call, require, spti_call_begin, spti_call_end, tensor_of
from sptstore.abi.options cimport spti_packing, spti_take_picks
from sptstore.abi.source cimport Source, spti_source_close, spti_source_facts, spti_source_open
from sptstore.engine.base cimport (
    SPT_ERROR_ARGUMENT, SPT_ERROR_FORMAT, SPT_OK, spt_error, spt_facts, spt_file, spt_options, spt_pick, spt_status,
    spt_tensor,
)
from sptstore.engine.base.job cimport Job, failure, spti_fail
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.model.layout cimport Layout, rules_out_duplicates
from sptstore.engine.model.stored cimport Stored
from sptstore.engine.model.tensor cimport Tensor, spti_tensor_release
from sptstore.engine.pack.duplicates cimport SUM
from sptstore.engine.pack.packing cimport Packing, spti_imply_layout, spti_repack
from sptstore.engine.platform.stamp cimport Stamp
from sptstore.engine.select.select cimport spti_select
from sptstore.engine.select.selection cimport Selection
from sptstore.engine.stream.budget cimport SCANNING_LIMIT, Budget, spti_budget
from sptstore.engine.stream.flow cimport Flow, spti_flow_close
from sptstore.engine.stream.partition cimport spti_can_partition_stored, spti_partition_flow, spti_partition_stored


cdef struct File:
    Source source
    Stamp stamp
    spt_facts* facts


# A rule for duplicates applies without a layout too, but changes none that has no room for them.
cdef spt_status take_packing(
    Call* call, const char* layout, const Layout* own, Selection* selection, Packing* packing
) noexcept nogil:
    if spti_packing(call, layout, own.ndim, packing):
        return failure(&call.job)
    if not rules_out_duplicates(own):
        spti_imply_layout(packing, own.ndim)
    selection.policy = packing.policy
    return SPT_OK


cdef public spt_status spt_select(
    const spt_tensor* handle, const spt_pick* picks, int pick_count, const char* layout, const spt_options* options,
    spt_tensor** out, spt_error* error
) noexcept nogil:
    cdef const Tensor* tensor = tensor_of(handle)
    cdef Tensor* part = NULL
    cdef Selection selection
    cdef Packing packing
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, tensor, "tensor") or require(&call, out, "out")
        or spti_take_picks(&call, picks, pick_count, tensor.layout.ndim, tensor.shape, &selection)
        or take_packing(&call, layout, &tensor.layout, &selection, &packing)
        or spti_select(&call.job, tensor, &selection, &part)
        or spti_repack(&call.job, part, &packing, SUM, &call.result)
    )
    spti_tensor_release(part)
    return spti_call_end(&call, status, out, error)


cdef spt_status open_lazily(Call* call, const char* path, File** out) noexcept nogil:
    cdef File* file = <File*>spti_allocate(&call.job, 1, sizeof(File))
    out[0] = file
    if file == NULL:
        return failure(&call.job)
    file.source.reading.keeps_comment = True
    if spti_source_open(call, &file.source, path):
        return failure(&call.job)
    file.stamp = call.job.source
    cdef FileFormat row = spti_format(file.source.file.format)
    if not row.is_lazy:
        return spti_fail(
            &call.job, SPT_ERROR_FORMAT, "%s files cannot be read a part at a time; first spt_convert it to .spt",
            row.title)
    if file.source.unpacking.is_packed:
        return spti_fail(
            &call.job, SPT_ERROR_FORMAT, "a packed file cannot be read a part at a time; first spt_convert it to .spt")
    if not file.source.is_regular:
        return spti_fail(&call.job, SPT_ERROR_FORMAT, "only a regular file can be read a part at a time")
    return spti_source_facts(call, &file.source, &file.facts)


cdef void close_file(File* file) noexcept nogil:
    if file:
        spti_source_close(&file.source)
        free(file.facts)
        free(file)


cdef public spt_status spt_file_open(
    const char* path, const spt_options* options, spt_file** out, spt_error* error
) noexcept nogil:
    cdef File* file = NULL
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, path, "path") or require(&call, out, "out")
        or open_lazily(&call, path, &file)
    )
    if status:
        close_file(file)
        file = NULL
    if out:
        out[0] = <spt_file*>file
    return spti_call_end(&call, status, NULL, error)


cdef public const spt_facts* spt_file_facts(const spt_file* file) noexcept nogil:
    if file == NULL:
        return NULL
    return (<const File*>file).facts


# Other threads share the file, and a packing would leave its rule for duplicates there.
cdef spt_status read_selected(Call* call, const File* file, const Selection* selection, Tensor** part) noexcept nogil:
    cdef Packing as_it_is
    call.job.source = file.stamp
    # Finding the free memory for a budget takes longer than reading a row.
    cdef spt_status status = spti_select_directly(&call.job, file.source.file, selection, part)
    if status or part[0]:
        return status
    cdef Budget budget = spti_budget(&call.job, call.options.temp_dir, SCANNING_LIMIT)
    memset(&as_it_is, 0, sizeof(as_it_is))
    return spti_load(&call.job, file.source.file, selection, &as_it_is, &budget, part)


cdef public spt_status spt_file_select(
    const spt_file* handle, const spt_pick* picks, int pick_count, const char* layout, const spt_options* options,
    spt_tensor** out, spt_error* error
) noexcept nogil:
    cdef const File* file = <const File*>handle
    cdef Tensor* part = NULL
    cdef Selection selection
    cdef Packing packing
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, file, "file") or require(&call, out, "out")
        or spti_take_picks(&call, picks, pick_count, file.facts.ndim, file.facts.shape, &selection)
        or take_packing(&call, layout, &file.source.file.facts.layout, &selection, &packing)
        or read_selected(&call, file, &selection, &part)
        or spti_repack(&call.job, part, &packing, SUM, &call.result)
    )
    spti_tensor_release(part)
    return spti_call_end(&call, status, out, error)


cdef spt_status partition(Call* call, const File* file, int dimension, int parts, int64_t* bounds) noexcept nogil:
    cdef Job* job = &call.job
    cdef Flow* flow = NULL
    cdef Stored stored
    if not 0 <= dimension < file.facts.ndim:
        return spti_fail(job, SPT_ERROR_ARGUMENT, "a tensor of rank %d has no dimension %d", file.facts.ndim, dimension)
    if parts < 1:
        return spti_fail(job, SPT_ERROR_ARGUMENT, "`parts` must be at least 1, not %d", parts)
    job.source = file.stamp
    if spti_stored_arrays(file.source.file, job, &stored):
        return failure(job)
    # A triangle's mirrors count too.
    if spti_can_partition_stored(&stored, dimension) and not file.source.file.facts.is_triangle:
        return as_source_error(job, spti_partition_stored(job, &stored, parts, bounds))
    cdef Budget budget = spti_budget(job, call.options.temp_dir, INT64_MAX)
    cdef spt_status status = (
        spti_file_entries(file.source.file, &budget, &flow) or spti_partition_flow(&flow, dimension, parts, bounds))
    spti_flow_close(flow)
    return status


cdef public spt_status spt_file_partition(
    const spt_file* file, int dimension, int parts, int64_t* bounds, const spt_options* options, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, file, "file") or require(&call, bounds, "bounds")
        or partition(&call, <const File*>file, dimension, parts, bounds)
    )
    return spti_call_end(&call, status, NULL, error)


cdef public void spt_file_close(spt_file* file) noexcept nogil:
    close_file(<File*>file)
