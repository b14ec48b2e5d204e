# Either way, a first pass counts what each row of blocks gives, and a second one fills it in.

from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from sptstore.engine.base cimport (
    SPT_COMPRESSED, SPT_INT32, SPT_INT64, is_dense, saturated_product, saturated_sum, spt_dtype,
)
from sptstore.engine.base.array cimport CACHE_LINE, Array, index_at, set_index, spti_array_new
from sptstore.engine.base.dtypes cimport has_zero, index_dtype_for, spti_dtype_size
from sptstore.engine.base.job cimport failure, spti_admit
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, RangeTask, spti_for_ranges, spti_worker_count
from sptstore.engine.build.widths cimport spti_settle_arrays
from sptstore.engine.model.level cimport Level, Slots, children
from sptstore.engine.model.tensor cimport deliver, spti_tensor_new
from sptstore.engine.values.casts cimport spti_nonzero_mask, value_bits


ctypedef fused index:
    int32_t
    int64_t


cdef struct Change:
    const Tensor* source
    Tensor* result
    int64_t height, width            # of a block
    int64_t row_step, column_step    # between the cells of a block
    int64_t block_rows
    int64_t grain                    # in rows of blocks
    bint fills                       # the second pass
    Slots* rests                     # [worker][row of a block]: the entries not yet merged; workers lie apart


cdef bint is_compressed_rows(const Layout* layout) noexcept nogil:
    cdef int level
    if layout.ndim != 2 or layout.order[0] == layout.order[1] or layout.types[1] != SPT_COMPRESSED:
        return False
    for level in range(layout.levels):
        if level != 1 and not is_dense(layout.types[level]):
            return False
    return True


cdef extern bint spti_can_change_blocks(const Tensor* tensor, const Layout* layout) noexcept nogil:
    return (
        is_compressed_rows(&tensor.layout) and is_compressed_rows(layout) and tensor.layout.order[0] == layout.order[0]
        and (tensor.layout.levels == 2) != (layout.levels == 2) and has_zero(tensor.dtype)
        and tensor.levels[1].coordinates.dtype in (SPT_INT32, SPT_INT64))


cdef inline void copy_value(char* target, const char* source, int64_t size) noexcept nogil:
    if size == 4:
        memcpy(target, source, 4)
    elif size == 8:
        memcpy(target, source, 8)
    else:
        memcpy(target, source, size)


# Merges the rows of one row of blocks, and returns how many blocks they make.
cdef inline int64_t merge_rows(
    const Change* shared_change, const index* columns, int64_t block_row, Slots* rests, bint fills
) noexcept nogil:
    cdef Change change = shared_change[0]
    cdef Array source = change.source.values, target = change.result.values
    cdef Array numbers = change.result.levels[1].coordinates
    cdef int64_t row, slot, end, start, cell, lowest = INT64_MAX, size = source.size
    cdef int64_t first = index_at(&change.result.levels[1].positions, block_row) if fills else 0, block = first
    for row in range(change.height):
        rests[row] = children(&change.source.levels[1], block_row * change.height + row)
        if rests[row].begin < rests[row].end:
            lowest = min(lowest, <int64_t>columns[rests[row].begin])
    while lowest < INT64_MAX:
        if fills:
            set_index(&numbers, block, lowest // change.width)
        start, lowest = lowest // change.width * change.width, INT64_MAX
        for row in range(change.height):
            slot, end = rests[row].begin, rests[row].end
            cell = block * change.height * change.width + row * change.row_step
            while slot < end and columns[slot] - start < change.width:
                if fills:
                    copy_value(
                        target.data + (cell + (columns[slot] - start) * change.column_step) * size,
                        source.data + slot * size, size)
                slot += 1
            rests[row].begin = slot
            if slot < end:
                lowest = min(lowest, <int64_t>columns[slot])
        block += 1
    return block - first


cdef void gather_typed(const Change* change, const index* columns, Range part) noexcept nogil:
    cdef Slots* rests = change.rests + part.worker * (change.height + CACHE_LINE)
    cdef int64_t row
    for row in range(part.begin, part.end):
        if change.fills:
            merge_rows(change, columns, row, rests, True)
        else:
            set_index(&change.result.levels[1].positions, row + 1, merge_rows(change, columns, row, rests, False))


cdef int64_t gather_blocks(void* context, Range part) noexcept nogil:
    cdef Change* change = <Change*>context
    cdef const Array* columns = &change.source.levels[1].coordinates
    if columns.size == 4:
        gather_typed(change, <const int32_t*>columns.data, part)
    else:
        gather_typed(change, <const int64_t*>columns.data, part)
    return NO_FAULT


cdef inline int64_t count_row(const Change* change, Slots blocks, int64_t row, int64_t size) noexcept nogil:
    cdef uint64_t mask = spti_nonzero_mask(change.source.dtype)
    cdef int64_t block, column, count = 0, area = change.height * change.width
    cdef const char* cells
    for column in range(change.width):
        cells = change.source.values.data + (row * change.row_step + column * change.column_step) * size
        for block in range(blocks.begin, blocks.end):
            count += value_bits(cells + block * area * size, size) & mask != 0
    return count


# Every cell is written, and a zero is then written over, which spares a branch that nothing could predict.
cdef inline void fill_row(
    const Change* shared_change, int64_t block, int64_t row, Slots slots, int64_t size
) noexcept nogil:
    cdef Change change = shared_change[0]
    cdef Array numbers = change.source.levels[1].coordinates, columns = change.result.levels[1].coordinates
    cdef uint64_t mask = spti_nonzero_mask(change.source.dtype)
    cdef int64_t area = change.height * change.width, step = change.column_step * size
    cdef int64_t column = 0, end = 0, slot = slots.begin
    cdef const char* cells = change.source.values.data + row * change.row_step * size
    cdef const char* cell = cells
    cdef char* values = change.result.values.data
    while slot < slots.end:
        if column == end:
            column, cell = index_at(&numbers, block) * change.width, cells + block * area * size
            end, block = column + change.width, block + 1
        set_index(&columns, slot, column)
        memcpy(values + slot * size, cell, size)
        slot += value_bits(cell, size) & mask != 0
        column, cell = column + 1, cell + step


cdef inline void spread_sized(const Change* change, Range part, int64_t size) noexcept nogil:
    cdef const Level* rows = &change.result.levels[1]
    cdef int64_t block_row, row, first
    cdef Slots blocks
    for block_row in range(part.begin, part.end):
        blocks, first = children(&change.source.levels[1], block_row), block_row * change.height
        for row in range(change.height):
            if change.fills:
                fill_row(change, blocks.begin, row, children(rows, first + row), size)
            else:
                set_index(&rows.positions, first + row + 1, count_row(change, blocks, row, size))


# Each constant size compiles to plain loads and stores.
cdef int64_t spread_blocks(void* context, Range part) noexcept nogil:
    cdef Change* change = <Change*>context
    if change.source.values.size == 4:
        spread_sized(change, part, 4)
    elif change.source.values.size == 8:
        spread_sized(change, part, 8)
    else:
        spread_sized(change, part, change.source.values.size)
    return NO_FAULT


cdef void plan(Change* change, const Tensor* blocked) noexcept nogil:
    cdef const Layout* layout = &blocked.layout
    cdef bint is_row_major = layout.order[2] == layout.order[0]
    change.height, change.width = max(layout.blocks[layout.order[0]], 1), max(layout.blocks[layout.order[1]], 1)
    change.row_step = change.width if is_row_major else 1
    change.column_step = 1 if is_row_major else change.height
    change.block_rows = blocked.levels[0].size
    change.grain = max(GRAIN // (change.source.values.length // max(change.block_rows, 1) + change.height), 1)


cdef spt_status new_array(Job* job, Array* array, spt_dtype dtype, int64_t length) noexcept nogil:
    return (
        spti_admit(job, saturated_product(length, spti_dtype_size(dtype)), "the tensor")
        or spti_array_new(job, array, dtype, length))


# Turns the counts into positions, and makes the arrays that they need.
cdef spt_status allocate(Job* job, Tensor* result) noexcept nogil:
    cdef Level* level = &result.levels[1]
    cdef int64_t row, slots = 0
    cdef int number
    for row in range(level.parents):
        slots += index_at(&level.positions, row + 1)
        set_index(&level.positions, row + 1, slots)
    level.slots = slots
    for number in range(2, result.layout.levels):
        result.levels[number].parents = slots
        result.levels[number].slots = slots = saturated_product(slots, result.levels[number].size)
    return (
        new_array(job, &result.values, result.dtype, slots)
        or new_array(job, &level.coordinates, index_dtype_for(level.size - 1), level.slots))


cdef spt_status run(Job* job, Change* change) noexcept nogil:
    cdef Tensor* result = change.result
    cdef bint gathers = result.layout.levels > 2
    cdef RangeTask task = spread_blocks
    cdef int64_t rows = result.levels[0].size
    cdef spt_dtype dtype = index_dtype_for(change.source.values.length)
    plan(change, <const Tensor*>result if gathers else change.source)
    result.levels[0].parents = 1
    result.levels[0].slots = result.levels[1].parents = rows
    if gathers and rows:
        task = gather_blocks
        change.rests = <Slots*>spti_allocate(
            job, spti_worker_count(job, rows, change.grain) * (change.height + CACHE_LINE), sizeof(Slots))
        if change.rests == NULL:
            return failure(job)
    if (
        new_array(job, &result.levels[1].positions, dtype, saturated_sum(rows, 1))
        or spti_for_ranges(job, change.block_rows, change.grain, task, change, NULL) or allocate(job, result)
    ):
        return failure(job)
    change.fills = True
    return spti_for_ranges(job, change.block_rows, change.grain, task, change, NULL) or spti_settle_arrays(job, result)


cdef extern spt_status spti_change_blocks(
    Job* job, const Tensor* tensor, const Layout* layout, Tensor** out
) noexcept nogil:
    cdef Change change
    memset(&change, 0, sizeof(change))
    change.source, change.result = tensor, spti_tensor_new(job, tensor.shape, layout, tensor.dtype)
    if change.result == NULL:
        return failure(job)
    cdef spt_status status = run(job, &change)
    free(change.rests)
    return deliver(status, change.result, out)
