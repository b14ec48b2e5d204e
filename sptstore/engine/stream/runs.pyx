from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.array cimport (
    Array, part_of, release_array, spti_array_copy, spti_array_unfilled,
)
from sptstore.engine.base.dtypes cimport index_dtype_for, spti_dtype_size
from sptstore.engine.base.job cimport failure
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.model.entries cimport spti_entries_shift
from sptstore.engine.stream.spill_file cimport spti_spill_close, spti_spill_read, spti_spill_write


cdef extern spt_status spti_runs_new(Job* job, Runs* runs, int64_t file_count) noexcept nogil:
    runs.files = <SpillFile*>spti_allocate(job, file_count, sizeof(SpillFile))
    if runs.files == NULL:
        return failure(job)
    runs.file_count = file_count
    return SPT_OK


cdef extern void spti_runs_release(Runs* runs) noexcept nogil:
    cdef int64_t file
    for file in range(runs.file_count):
        spti_spill_close(&runs.files[file])
    free(runs.files)
    free(runs.items)
    memset(runs, 0, sizeof(Runs))


cdef extern Run* spti_runs_add(Job* job, Runs* runs) noexcept nogil:
    cdef Run* items
    if runs.count == runs.capacity:
        items = <Run*>spti_allocate(job, 2 * runs.capacity + 16, sizeof(Run))
        if items == NULL:
            return NULL
        if runs.count:
            memcpy(items, runs.items, runs.count * sizeof(Run))
        free(runs.items)
        runs.items, runs.capacity = items, 2 * runs.capacity + 16
    runs.count += 1
    return &runs.items[runs.count - 1]


cdef inline int element_size(const Flow* flow, const Run* run, int column) noexcept nogil:
    return run.sizes[column] if column < flow.rank else spti_dtype_size(flow.dtype)


cdef int64_t offset_of(const Flow* flow, const Run* run, int column, int64_t entry) noexcept nogil:
    cdef int64_t offset = run.offset
    cdef int before
    for before in range(column):
        offset += run.length * run.sizes[before]
    return offset + entry * element_size(flow, run, column)


cdef extern Run* spti_run_reserve(const Flow* flow, Runs* runs, const int* sizes, int64_t length) noexcept nogil:
    cdef Run* run = spti_runs_add(flow.job, runs)
    cdef int column
    if run == NULL:
        return NULL
    run.offset, run.length, run.end = runs.files[0].size, length, length
    for column in range(flow.rank):
        run.sizes[column] = sizes[column] if sizes else spti_dtype_size(index_dtype_for(flow.shape[column] - 1))
    runs.files[0].size = offset_of(flow, run, flow.rank, length)
    return run


cdef extern spt_status spti_run_write(
    const Flow* flow, Runs* runs, const Run* run, int64_t start, const Entries* batch
) noexcept nogil:
    cdef const Array* column
    cdef int number
    for number in range(flow.rank + 1):
        column = &batch.columns[number]
        if spti_spill_write(
            flow.budget, &runs.files[run.file], offset_of(flow, run, number, start), column.data,
            batch.count * column.size
        ):
            return failure(flow.job)
    return SPT_OK


cdef spt_status read_column(
    const Flow* flow, const Runs* runs, const Run* run, int column, const Array* target
) noexcept nogil:
    cdef int64_t offset = offset_of(flow, run, column, run.begin), size = element_size(flow, run, column)
    cdef const SpillFile* file = &runs.files[run.file]
    cdef Array stored
    if size == target.size:
        return spti_spill_read(flow.budget, file, offset, target.data, target.length * size)
    memset(&stored, 0, sizeof(stored))
    cdef spt_status status = (
        spti_array_unfilled(flow.job, &stored, coordinate_dtype(size), target.length)
        or spti_spill_read(flow.budget, file, offset, stored.data, target.length * size)
        or spti_array_copy(flow.job, target, &stored)
    )
    release_array(&stored)
    return status


cdef extern spt_status spti_run_read(
    const Flow* flow, const Runs* runs, Run* run, int64_t count, Entries* batch
) noexcept nogil:
    cdef Array target
    cdef int column
    for column in range(flow.rank + 1):
        target = part_of(&batch.columns[column], batch.count, count)
        if read_column(flow, runs, run, column, &target):
            return failure(flow.job)
    batch.count += count
    run.begin += count
    for column in range(flow.rank):
        spti_entries_shift(batch, column, batch.count - count, run.shift)
    return SPT_OK


cdef extern spt_status spti_run_coordinate(
    const Flow* flow, const Runs* runs, const Run* run, int column, int64_t entry, int64_t* coordinate
) noexcept nogil:
    coordinate[0] = 0
    cdef spt_status status = spti_spill_read(
        flow.budget, &runs.files[run.file], offset_of(flow, run, column, entry), <char*>coordinate, run.sizes[column])
    coordinate[0] += run.shift
    return status


# Reads no more of the entry than it takes to tell.
cdef spt_status is_before(
    const Flow* flow, const Runs* runs, const Run* run, int64_t entry, const int64_t* key, int columns, bint inclusive,
    bint* result
) noexcept nogil:
    cdef int64_t coordinate = 0
    cdef int column
    result[0] = inclusive
    for column in range(columns):
        if spti_run_coordinate(flow, runs, run, column, entry, &coordinate):
            return failure(flow.job)
        if coordinate != key[column]:
            result[0] = coordinate < key[column]
            break
    return SPT_OK


cdef extern spt_status spti_run_count_before(
    const Flow* flow, const Runs* runs, const Run* run, const int64_t* key, int columns, bint inclusive, int64_t* count
) noexcept nogil:
    # The first entry is tried first: where the input was nearly sorted, most runs lie wholly ahead.
    cdef int64_t low = 0, high = count[0], middle = 0
    cdef bint before = False
    while low < high:
        if is_before(flow, runs, run, run.begin + middle, key, columns, inclusive, &before):
            return failure(flow.job)
        if before:
            low = middle + 1
        else:
            high = middle
        middle = low + (high - low) // 2
    count[0] = low
    return SPT_OK
