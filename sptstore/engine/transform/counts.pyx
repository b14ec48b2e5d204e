from libc.stdlib cimport free
from libc.string cimport memset

from sptstore.engine.base cimport (
    SPT_INT64, SPT_OK, STRIP, fetch_add, is_compressed, is_dense, is_unique, saturated_product,
)
from sptstore.engine.base.array cimport index_at, spti_array_new, spti_gather_indices, spti_load_indices
from sptstore.engine.base.job cimport failure, spti_require_memory
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, RangeTask, spti_for_ranges, spti_worker_count
from sptstore.engine.model.entries cimport filled, release_entries, values_of
from sptstore.engine.model.layout cimport WHOLE, is_plainly_dense, rules_out_duplicates
from sptstore.engine.model.level cimport Level, Slots, children, spti_slot_parents
from sptstore.engine.model.level_type cimport has_coordinates
from sptstore.engine.model.tensor cimport spti_tensor_release, without_gaps
from sptstore.engine.model.traverse cimport Strip, spti_next_strip, spti_share_columns, strip_column
from sptstore.engine.transform.compare cimport spti_canonical
from sptstore.engine.transform.copies cimport COPY_GRAIN, first_slot
from sptstore.engine.values.casts cimport (
    spti_count_nonzero_slots, spti_count_nonzero_values, spti_nonzero_slots, spti_tally_nonzero,
)


cdef enum:
    ENTRIES_PER_CELL = 8  # below this, a table for each thread costs more than it saves
    LONG_ROW = 6          # cells of a dense tensor, from which a call for each row pays


cdef struct Counting:
    const Counts* counts
    const Entries* batch
    const Tensor* tensor
    int64_t* spare  # [worker - 1][cell]; the first worker adds to the totals themselves


cdef extern spt_status spti_counts_new(
    Job* job, Counts* counts, int ndim, const int64_t* shape, const bint* stays
) noexcept nogil:
    cdef int64_t cells = 1
    cdef int dimension
    counts.ndim = ndim
    for dimension in range(ndim - 1, -1, -1):
        counts.strides[dimension] = cells if stays[dimension] else 0
        if stays[dimension]:
            cells = saturated_product(cells, shape[dimension])
    return (
        spti_require_memory(job, saturated_product(cells, sizeof(int64_t)), "the counts")
        or spti_array_new(job, &counts.totals, SPT_INT64, cells))


cdef inline int64_t* table_of(const Counting* counting, int worker) noexcept nogil:
    cdef const Array* totals = &counting.counts.totals
    return counting.spare + (worker - 1) * totals.length if worker else <int64_t*>totals.data


cdef inline void add_cells(const Counting* counting, int worker, const int64_t* cells, int64_t count) noexcept nogil:
    cdef int64_t* table = table_of(counting, worker)
    cdef int64_t i
    for i in range(count):
        table[cells[i]] += 1


cdef inline void add_dimension(int64_t* cells, const int64_t* column, int64_t stride, int64_t count) noexcept nogil:
    cdef int64_t i
    if stride == 1:
        for i in range(count):
            cells[i] += column[i]
    elif stride:
        for i in range(count):
            cells[i] += column[i] * stride


cdef int64_t counting_entries(void* context, Range part) noexcept nogil:
    cdef Counting* counting = <Counting*>context
    cdef const Entries* batch = counting.batch
    cdef int64_t slots[STRIP]
    cdef int64_t cells[STRIP]
    cdef int64_t column[STRIP]
    cdef int64_t length, count, start = part.begin
    cdef int dimension
    while start < part.end:
        length = min(<int64_t>STRIP, part.end - start)
        count = spti_count_nonzero_slots(values_of(batch), start, length)
        if count < length:
            spti_nonzero_slots(values_of(batch), start, length, slots)
        memset(cells, 0, sizeof(cells))
        for dimension in range(batch.rank):
            if counting.counts.strides[dimension] == 0:
                continue
            if count < length:
                spti_gather_indices(&batch.columns[dimension], slots, count, column)
            else:
                spti_load_indices(&batch.columns[dimension], start, count, column)
            add_dimension(cells, column, counting.counts.strides[dimension], count)
        add_cells(counting, part.worker, cells, count)
        start += length
    return NO_FAULT


cdef int64_t counting_strips(void* context, Range part) noexcept nogil:
    cdef Counting* counting = <Counting*>context
    cdef int64_t cells[STRIP]
    cdef int64_t cursor = part.begin
    cdef Strip strip
    cdef int dimension
    while spti_next_strip(counting.tensor, &cursor, part.end, True, &strip):
        memset(cells, 0, sizeof(cells))
        for dimension in range(counting.counts.ndim):
            add_dimension(cells, strip_column(&strip, dimension), counting.counts.strides[dimension], strip.count)
        add_cells(counting, part.worker, cells, strip.count)
    return NO_FAULT


# In a plainly dense tensor, a row of the last level adds to one total, or to evenly spaced ones.
cdef int64_t counting_rows(void* context, Range part) noexcept nogil:
    cdef Counting* counting = <Counting*>context
    cdef const Tensor* tensor = counting.tensor
    cdef const int64_t* strides = &counting.counts.strides[0]
    cdef int level, last = tensor.layout.levels - 1
    cdef int64_t rest, count, width = tensor.levels[last].size, step = strides[tensor.layout.order[last]]
    cdef int64_t row = part.begin // width, column = part.begin % width
    cdef int64_t* total
    while part.begin < part.end:
        total, rest = table_of(counting, part.worker) + column * step, row
        for level in range(last - 1, 0, -1):
            total += rest % tensor.levels[level].size * strides[tensor.layout.order[level]]
            rest //= tensor.levels[level].size
        total += rest * strides[tensor.layout.order[0]]
        count = min(width - column, part.end - part.begin)
        if step:
            spti_tally_nonzero(&tensor.values, part.begin, count, total, step)
        else:
            total[0] += spti_count_nonzero_slots(&tensor.values, part.begin, count)
        part.begin, row, column = part.begin + count, row + 1, 0
    return NO_FAULT


cdef spt_status counting_on_threads(Job* job, Counting* counting, int64_t count, RangeTask task) noexcept nogil:
    cdef int64_t* totals = <int64_t*>counting.counts.totals.data
    cdef int64_t worker, cell, cells = counting.counts.totals.length
    cdef int threads = job.threads
    cdef int workers = min(<int64_t>spti_worker_count(job, count, GRAIN), 1 + count // ENTRIES_PER_CELL // cells)
    counting.spare = <int64_t*>spti_allocate(job, (workers - 1) * cells, sizeof(int64_t))
    if counting.spare == NULL:
        return failure(job)
    job.threads = workers
    cdef spt_status status = spti_for_ranges(job, count, GRAIN, task, counting, NULL)
    job.threads = threads
    for worker in range(workers - 1):
        for cell in range(cells):
            totals[cell] += counting.spare[worker * cells + cell]
    free(counting.spare)
    return status


cdef extern spt_status spti_count_entries(Job* job, Counts* counts, const Entries* batch) noexcept nogil:
    cdef Array values = filled(batch, batch.rank)
    cdef int64_t count = 0
    cdef Counting counting
    if batch.count == 0:
        return SPT_OK
    if counts.totals.length > 1:
        counting.counts, counting.batch = counts, batch
        return counting_on_threads(job, &counting, batch.count, counting_entries)
    cdef spt_status status = spti_count_nonzero_values(job, &values, NULL, &count)
    (<int64_t*>counts.totals.data)[0] += count
    return status


# Adds the numbers of children of some parents in a compressed level.
cdef void add_lengths(int64_t* totals, const Level* level, Slots parents) noexcept nogil:
    cdef int64_t positions[STRIP + 1]
    cdef int64_t i, count
    while parents.begin < parents.end:
        count = min(<int64_t>STRIP, parents.end - parents.begin)
        spti_load_indices(&level.positions, parents.begin, count + 1, positions)
        for i in range(count):
            totals[parents.begin + i] += positions[i + 1] - positions[i]
        parents.begin += count


# Each slot of the outermost level has a stretch of the values to itself.
cdef int64_t counting_outermost(void* context, Range part) noexcept nogil:
    cdef Counting* counting = <Counting*>context
    cdef const Tensor* tensor = counting.tensor
    cdef const Array* coordinates = &tensor.levels[0].coordinates
    cdef int64_t* total
    cdef int64_t end, count, start = part.begin, slot = part.begin, last_slot = part.end - 1
    cdef int level, last = tensor.layout.levels - 1
    cdef bint has_zeros = spti_count_nonzero_slots(&tensor.values, start, part.end - start) < part.end - start
    for level in range(last, 0, -1):
        spti_slot_parents(&tensor.levels[level], &slot, 1)
        spti_slot_parents(&tensor.levels[level], &last_slot, 1)
    cdef bint is_plain = (
        last == 1 and not has_zeros and is_dense(tensor.layout.types[0]) and is_compressed(tensor.layout.types[1]))
    while start < part.end:
        end = min(first_slot(tensor.levels, 0, slot + 1, last), part.end)
        count = spti_count_nonzero_slots(&tensor.values, start, end - start) if has_zeros else end - start
        total = <int64_t*>counting.counts.totals.data
        total += index_at(coordinates, slot) if has_coordinates(tensor.layout.types[0]) else slot
        # Only a stretch at either end can reach into another thread's range.
        if start == part.begin or end == part.end:
            fetch_add(total, count)
        else:
            total[0] += count
        start, slot = end, slot + 1
        if is_plain and slot < last_slot:
            add_lengths(<int64_t*>counting.counts.totals.data, &tensor.levels[1], Slots(slot, last_slot))
            start, slot = children(&tensor.levels[1], last_slot).begin, last_slot
    return NO_FAULT


cdef bint keeps_only_outermost(const Counts* counts, const Tensor* tensor) noexcept nogil:
    cdef int dimension
    for dimension in range(counts.ndim):
        if (counts.strides[dimension] != 0) != (dimension == tensor.layout.order[0]):
            return False
    return tensor.layout.parts[0] == WHOLE and is_unique(tensor.layout.types[0])


cdef bint has_every_column(const Counts* counts, const Entries* stored) noexcept nogil:
    cdef int dimension
    for dimension in range(counts.ndim):
        if counts.strides[dimension] and stored.columns[dimension].size == 0:
            return False
    return True


cdef spt_status count_unique(Job* job, Counts* counts, const Tensor* tensor) noexcept nogil:
    cdef Entries stored
    cdef Counting counting
    counting.counts, counting.tensor = counts, tensor
    if tensor.values.length == 0:
        return SPT_OK
    spti_share_columns(tensor, &stored)
    try:
        if has_every_column(counts, &stored):
            return spti_count_entries(job, counts, &stored)
        if keeps_only_outermost(counts, tensor):
            return spti_for_ranges(job, tensor.values.length, COPY_GRAIN, counting_outermost, &counting, NULL)
        if is_plainly_dense(&tensor.layout) and tensor.levels[tensor.layout.levels - 1].size >= LONG_ROW:
            return counting_on_threads(job, &counting, tensor.values.length, counting_rows)
        return counting_on_threads(job, &counting, tensor.values.length, counting_strips)
    finally:
        release_entries(&stored)


cdef extern spt_status spti_count_cells(Job* job, Counts* counts, const Tensor* tensor) noexcept nogil:
    cdef Tensor* coo = NULL
    if rules_out_duplicates(&tensor.layout):
        return count_unique(job, counts, without_gaps(tensor))
    cdef spt_status status = spti_canonical(job, tensor, &coo) or count_unique(job, counts, coo)
    spti_tensor_release(coo)
    return status
