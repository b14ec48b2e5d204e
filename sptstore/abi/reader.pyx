# A file's facts, and its entries a batch at a time.

from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset, strlen

from formats.front.parts cimport spti_file_part
from formats.front.tensor_file cimport TensorFile, spti_file_rows
from sptstore.abi.call cimport Call, require, spti_call_begin, spti_call_end
from sptstore.abi.source cimport Source, spti_source_close, spti_source_facts, spti_source_open
from sptstore.engine.base cimport (
    SPT_ERROR_ARGUMENT, SPT_INT64, SPT_OK, spt_error, spt_facts, spt_options, spt_reader, spt_status,
)
from sptstore.engine.base.array cimport Array, part_of, spti_array_copy
from sptstore.engine.base.job cimport failure, spti_check_source, spti_fail
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.model.entries cimport Entries, release_entries, values_of
from sptstore.engine.stream.budget cimport SCANNING_LIMIT, Budget, spti_budget
from sptstore.engine.stream.flow cimport UNKNOWN, Flow, spti_flow_close, spti_flow_count, spti_flow_next
from sptstore.engine.stream.mirrors cimport spti_flow_mirror


cdef struct Reader:
    Call call
    spt_status status  # of the first failure, whose message the call keeps
    Budget budget
    Source source
    spt_facts* facts
    Flow* flow
    Entries batch
    int64_t taken  # of the batch
    # The budget's folder follows.


cdef spt_status scan(TensorFile* file, const Budget* budget) noexcept nogil:
    cdef Flow* flow = NULL
    cdef int64_t rows = 0
    cdef spt_status status = spti_file_rows(file, budget, &flow) or spti_flow_count(flow, &rows)
    spti_flow_close(flow)
    file.facts.rows = rows
    if file.facts.entries == UNKNOWN and not file.facts.is_triangle:
        file.facts.entries = rows
    return status


cdef spt_status learn_facts(Call* call, Source* source, const char* path, spt_facts** out) noexcept nogil:
    cdef Budget budget = spti_budget(&call.job, call.options.temp_dir, SCANNING_LIMIT)
    source.reading.keeps_comment = True
    if spti_source_open(call, source, path):
        return failure(&call.job)
    if not source.file.facts.has_shape or source.file.facts.rows == source.file.facts.entries == UNKNOWN:
        if scan(source.file, &budget):
            return failure(&call.job)
    return spti_source_facts(call, source, out)


cdef public spt_status spt_info(
    const char* path, const spt_options* options, spt_facts** out, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef Source source
    memset(&source, 0, sizeof(source))
    if out:
        out[0] = NULL
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, path, "path") or require(&call, out, "out")
        or learn_facts(&call, &source, path, out)
    )
    spti_source_close(&source)
    return spti_call_end(&call, status, NULL, error)


cdef public void spt_facts_release(spt_facts* facts) noexcept nogil:
    free(facts)


cdef spt_status start_reading(Reader* reader, const char* path) noexcept nogil:
    cdef Call* call = &reader.call
    cdef int part = call.options.part, parts = call.options.parts or 1
    if not 0 <= part < parts:
        return spti_fail(&call.job, SPT_ERROR_ARGUMENT, "`part` is from 0 to below `parts`, not %d of %d", part, parts)
    if call.options.pick_count:
        return spti_fail(&call.job, SPT_ERROR_ARGUMENT, "a reader gives every entry; for `picks`, call spt_load")
    reader.budget = spti_budget(&call.job, call.options.temp_dir, SCANNING_LIMIT)
    reader.source.reading.keeps_comment = reader.source.reading.is_streamed = True
    if spti_source_open(call, &reader.source, path) or spti_source_facts(call, &reader.source, &reader.facts):
        return failure(&call.job)
    if parts > 1 and not reader.source.is_regular:
        return spti_fail(&call.job, SPT_ERROR_ARGUMENT, "only a regular file can be read in `parts`")
    cdef TensorFile* file = reader.source.file
    cdef bint was_triangle = file.facts.is_triangle
    if spti_file_part(file, &reader.budget, part, parts, &reader.facts.read, &reader.flow):
        return failure(&call.job)
    if file.facts.is_triangle:
        return spti_flow_mirror(&reader.flow, file.facts.symmetry, file.facts.side, NULL)
    # A file that is loaded whole comes with its mirrors, which `read` then counts too.
    if was_triangle:
        reader.facts.listed = UNKNOWN
    return SPT_OK


cdef spt_status new_reader(Call* call, Reader** out) noexcept nogil:
    cdef const char* folder = call.options.temp_dir
    cdef int64_t folder_size = strlen(folder) + 1 if folder else 0
    cdef Reader* reader = <Reader*>spti_allocate(&call.job, 1, sizeof(Reader) + folder_size)
    if reader == NULL:
        return failure(&call.job)
    reader.call, out[0] = call[0], reader
    if folder:
        reader.call.options.temp_dir = <char*>memcpy(reader + 1, folder, folder_size)
    return SPT_OK


cdef void close_reader(Reader* reader) noexcept nogil:
    if reader:
        release_entries(&reader.batch)
        spti_flow_close(reader.flow)
        spti_source_close(&reader.source)
        free(reader.facts)
        free(reader)


cdef public spt_status spt_reader_open(
    const char* path, const spt_options* options, spt_reader** out, spt_error* error
) noexcept nogil:
    cdef Call call
    cdef Reader* reader = NULL
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, path, "path") or require(&call, out, "out")
        or new_reader(&call, &reader) or start_reading(reader, path)
    )
    if status and reader:
        call = reader.call
        close_reader(reader)
        reader = NULL
    if out:
        out[0] = <spt_reader*>reader
    return spti_call_end(&call, status, NULL, error)


cdef spt_status give_entries(Reader* reader, int64_t count, int64_t* coordinates, char* values) noexcept nogil:
    cdef const Entries* batch = &reader.batch
    cdef Array source, target
    cdef int column
    memset(&target, 0, sizeof(target))
    target.length, target.dtype, target.size = count, SPT_INT64, sizeof(int64_t)
    target.stride = batch.rank * target.size
    if coordinates:
        for column in range(batch.rank):
            source, target.data = part_of(&batch.columns[column], reader.taken, count), <char*>(coordinates + column)
            if spti_array_copy(&reader.call.job, &target, &source):
                return failure(&reader.call.job)
    source = part_of(values_of(batch), reader.taken, count)
    target.data, target.dtype, target.size, target.stride = values, source.dtype, source.size, source.size
    reader.taken += count
    return spti_array_copy(&reader.call.job, &target, &source) if values else SPT_OK


cdef spt_status read_entries(
    Reader* reader, int64_t capacity, int64_t* coordinates, void* values, int64_t* count
) noexcept nogil:
    cdef const TensorFile* file = reader.source.file
    if reader.taken == reader.batch.count:
        reader.taken = 0
        if spti_check_source(&reader.call.job, spti_flow_next(reader.flow, &reader.batch)):
            return failure(&reader.call.job)
        if file.facts.has_shape:
            reader.facts.has_shape = True
            memcpy(reader.facts.shape, file.facts.shape, file.facts.ndim * sizeof(int64_t))
    cdef int64_t ready = min(capacity, reader.batch.count - reader.taken)
    if ready and give_entries(reader, ready, coordinates, <char*>values):
        return failure(&reader.call.job)
    count[0] = ready
    return SPT_OK


cdef public spt_status spt_reader_next(
    spt_reader* handle, int64_t capacity, int64_t* coordinates, void* values, int64_t* count, spt_error* error
) noexcept nogil:
    cdef Reader* reader = <Reader*>handle
    cdef Call call
    if count:
        count[0] = 0
    cdef spt_status status = (
        spti_call_begin(&call, NULL) or require(&call, reader, "reader") or require(&call, count, "count"))
    if status == SPT_OK and capacity < 1:
        status = spti_fail(&call.job, SPT_ERROR_ARGUMENT, "`capacity` must be at least 1, not %ld", capacity)
    if status:
        return spti_call_end(&call, status, NULL, error)
    reader.status = reader.status or read_entries(reader, capacity, coordinates, values, count)
    return spti_call_end(&reader.call, reader.status, NULL, error)


cdef public const spt_facts* spt_reader_facts(const spt_reader* reader) noexcept nogil:
    if reader == NULL:
        return NULL
    return (<const Reader*>reader).facts


cdef public void spt_reader_close(spt_reader* reader) noexcept nogil:
    close_reader(<Reader*>reader)
