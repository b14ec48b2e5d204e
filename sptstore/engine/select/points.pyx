# A batch of cells goes down the levels together, so that their searches wait for memory together.
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcpy, memset

from sptstore.engine.base cimport (
    SPT_COMPRESSED, SPT_DENSE, SPT_ERROR_LAYOUT, SPT_ERROR_LIMIT, SPT_NONUNIQUE, SPT_OK, fetch_add, is_dense,
    is_ordered, is_singleton, is_unique, prefetch,
)
from sptstore.engine.base.array cimport Array, element, index_at, spti_load_indices
from sptstore.engine.base.dtypes cimport has_zero, spti_dtype_name
from sptstore.engine.base.job cimport failure, recover, spti_fail
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, spti_for_ranges
from sptstore.engine.base.text cimport Text
from sptstore.engine.model.entries cimport values_of
from sptstore.engine.model.layout cimport Layout, level_coordinate, region_end
from sptstore.engine.model.layout_names cimport COO, spti_family_layout
from sptstore.engine.model.level cimport Level, Slots, children, spti_search_in_step
from sptstore.engine.model.tensor cimport spti_tensor_release, without_gaps
from sptstore.engine.pack.build cimport spti_to_layout
from sptstore.engine.pack.duplicates cimport SUM, spti_entry_text, spti_refuse_merge
from sptstore.engine.values.sums cimport Sum, empty_sum, spti_sum_add, spti_sum_store


cdef enum:
    BATCH = 128                 # cells, whose cache lines stay in L1 from one step to the next
    ENTRIES_PER_SEARCH = 64     # that are packed anew in the time of one search
    POINT_GRAIN = GRAIN // 16  # a search misses the cache several times
    ADDITIONS_PER_ENTRY = 8     # that take as long as merging all the duplicates


cdef struct PointSearch:
    const Tensor* tensor
    const Entries* cells
    int64_t additions  # of duplicates, that it may still make; the search gives up below 0


# The cells that may still have an entry, and the slots in which each may lie.
cdef struct Batch:
    int64_t count
    int64_t places[BATCH]  # among the cells that the batch began with
    int64_t wanted[BATCH]  # coordinates in the current level
    int64_t begins[BATCH]
    int64_t ends[BATCH]


# Moves each of `firsts`, which is before its end, to the first slot whose coordinate is at least `wanted` + `step`.
cdef void search_slots(const Array* coordinates, const Batch* batch, int64_t step, int64_t* firsts) noexcept nogil:
    cdef int64_t highest[BATCH]
    cdef int64_t lengths[BATCH]
    cdef int64_t i
    for i in range(batch.count):
        highest[i], lengths[i] = batch.wanted[i] + step - 1, batch.ends[i] - firsts[i]
    spti_search_in_step(coordinates, highest, firsts, lengths, batch.count)
    for i in range(batch.count):
        firsts[i] += index_at(coordinates, firsts[i]) <= highest[i]


cdef void drop_missing(Batch* batch) noexcept nogil:
    cdef int64_t i, kept = 0
    for i in range(batch.count):
        batch.places[kept], batch.wanted[kept] = batch.places[i], batch.wanted[i]
        batch.begins[kept], batch.ends[kept] = batch.begins[i], batch.ends[i]
        kept += batch.begins[i] < batch.ends[i]
    batch.count = kept


# Narrows each cell's slots, which are siblings, to those with its coordinate.
cdef void narrow(const Level* level, Batch* batch) noexcept nogil:
    cdef int64_t ends[BATCH]
    cdef int64_t i, slot
    drop_missing(batch)
    memcpy(ends, batch.begins, batch.count * sizeof(int64_t))
    search_slots(&level.coordinates, batch, 1, ends)
    if is_unique(level.type):
        for i in range(batch.count):
            slot = max(ends[i] - 1, batch.begins[i])
            batch.begins[i], ends[i] = slot, slot + (index_at(&level.coordinates, slot) == batch.wanted[i])
    else:
        search_slots(&level.coordinates, batch, 0, batch.begins)
    memcpy(batch.ends, ends, batch.count * sizeof(int64_t))
    drop_missing(batch)


cdef void descend(const PointSearch* search, int number, int64_t start, int64_t count, Batch* batch) noexcept nogil:
    cdef const Layout* layout = &search.tensor.layout
    cdef Level level = search.tensor.levels[number]
    cdef int64_t coordinates[BATCH]
    cdef Slots siblings
    cdef int64_t i
    spti_load_indices(&search.cells.columns[layout.order[number]], start, count, coordinates)
    for i in range(batch.count):
        batch.wanted[i] = level_coordinate(layout, number, coordinates[batch.places[i]])
    if is_dense(level.type):
        for i in range(batch.count):
            batch.begins[i] = batch.begins[i] * level.size + batch.wanted[i]
            batch.ends[i] = batch.begins[i] + 1
        return
    if not is_singleton(level.type):
        for i in range(batch.count):
            siblings = children(&level, batch.begins[i])
            batch.begins[i], batch.ends[i] = siblings.begin, siblings.end
    narrow(&level, batch)


# Returns the place of a cell whose sum overflows, or NO_FAULT.
cdef int64_t store_values(const Array* values, const Batch* batch, char* target) noexcept nogil:
    cdef Sum total
    cdef int64_t i
    for i in range(batch.count):
        prefetch(element(values, batch.begins[i]), 0)
    for i in range(batch.count):
        if batch.ends[i] - batch.begins[i] == 1:
            memcpy(target + batch.places[i] * values.size, element(values, batch.begins[i]), values.size)
            continue
        total = empty_sum(values.dtype)
        spti_sum_add(&total, values, batch.begins[i], batch.ends[i] - batch.begins[i])
        if not spti_sum_store(&total, target + batch.places[i] * values.size):
            return batch.places[i]
    return NO_FAULT


cdef int64_t first_missing(const Batch* batch) noexcept nogil:
    cdef int64_t place = 0
    while place < batch.count and batch.places[place] == place:
        place += 1
    return place


cdef bint takes_too_many_additions(PointSearch* search, const Batch* batch) noexcept nogil:
    cdef int64_t i, additions = -batch.count
    for i in range(batch.count):
        additions += batch.ends[i] - batch.begins[i]
    return additions and fetch_add(&search.additions, -additions) < additions


# A fault is twice the cell's number, and one more if its sum overflows. Otherwise its type has no zero.
cdef int64_t search_points(void* context, Range part) noexcept nogil:
    cdef PointSearch* search = <PointSearch*>context
    cdef const Array* values = &search.tensor.values
    cdef char* target
    cdef int64_t i, count, overflow, start = part.begin
    cdef Batch batch
    cdef int level
    while start < part.end:
        batch.count = count = min(<int64_t>BATCH, part.end - start)
        for i in range(count):
            batch.places[i], batch.begins[i], batch.ends[i] = i, 0, 1
        for level in range(search.tensor.layout.levels):
            descend(search, level, start, count, &batch)
        if batch.count < count and not has_zero(values.dtype):
            return 2 * (start + first_missing(&batch))
        if takes_too_many_additions(search, &batch):
            return 2 * start
        target = element(values_of(search.cells), start)
        memset(target, 0, count * values.size)
        overflow = store_values(values, &batch, target)
        if overflow != NO_FAULT:
            return 2 * (start + overflow) + 1
        start += count
    return NO_FAULT


# Whether a cell's entries lie together, where a search finds them.
cdef bint can_search_points(const Layout* layout) noexcept nogil:
    cdef int level
    for level in range(layout.levels):
        if not is_ordered(layout.types[level]):
            return False
        if level and not is_singleton(layout.types[level]) and not is_unique(layout.types[level - 1]):
            return False
    return True


# Cells with many duplicates are asked for again and again, so each is summed once.
cdef spt_status search_merged(Job* job, const Tensor* tensor, const Entries* cells) noexcept nogil:
    cdef Tensor* merged = NULL
    cdef Layout coo
    spti_family_layout(&coo, COO, cells.rank)
    cdef spt_status status = spti_to_layout(job, tensor, &coo, SUM, &merged)
    # The sum that overflows may be of a cell that is not asked for.
    if status == SPT_OK or recover(job, status, SPT_ERROR_LAYOUT) or recover(job, status, SPT_ERROR_LIMIT):
        status = search_cells(job, merged, cells, False) if merged else search_cells(job, tensor, cells, False)
    spti_tensor_release(merged)
    return status


cdef spt_status search_cells(Job* job, const Tensor* tensor, const Entries* cells, bint may_merge) noexcept nogil:
    cdef int64_t fault = NO_FAULT
    cdef PointSearch search
    cdef Layout plain
    cdef Text where
    search.tensor, search.cells = tensor, cells
    search.additions = ADDITIONS_PER_ENTRY * tensor.values.length if may_merge else INT64_MAX
    if spti_for_ranges(job, cells.count, POINT_GRAIN, search_points, &search, &fault):
        return failure(job)
    if search.additions < 0:
        return search_merged(job, tensor, cells)
    if fault == NO_FAULT:
        return SPT_OK
    spti_family_layout(&plain, COO, cells.rank)
    if fault % 2:
        return spti_refuse_merge(job, cells, fault // 2, &plain, SUM)
    return spti_fail(
        job, SPT_ERROR_LAYOUT, "there is no entry at %s, and %s has no zero",
        spti_entry_text(&where, cells, fault // 2, &plain), spti_dtype_name(tensor.dtype))


# With many cells, giving COO's first level positions takes less time than searching that level for each.
cdef bint repays_positions(const Tensor* tensor, int64_t cells) noexcept nogil:
    return (
        1 < tensor.layout.levels == region_end(&tensor.layout, 0) and tensor.levels[0].size <= cells
        and tensor.values.length // ENTRIES_PER_SEARCH < cells)


cdef extern spt_status spti_values_at(Job* job, const Tensor* tensor, const Entries* cells) noexcept nogil:
    cdef Tensor* other = NULL
    cdef Layout layout = tensor.layout
    cdef spt_status status
    if cells.count == 0 or (can_search_points(&layout) and not repays_positions(tensor, cells.count)):
        return search_cells(job, without_gaps(tensor), cells, True)
    if can_search_points(&layout):
        layout.types[0], layout.types[1] = SPT_DENSE, SPT_COMPRESSED | (layout.types[1] & SPT_NONUNIQUE)
        status = spti_to_layout(job, tensor, &layout, SUM, &other) or search_cells(job, other, cells, True)
    else:
        # Duplicates stay apart, so that only the sum of a cell that is asked for can overflow.
        spti_family_layout(&layout, COO, cells.rank)
        layout.types[cells.rank - 1] |= SPT_NONUNIQUE
        status = spti_to_layout(job, tensor, &layout, SUM, &other) or spti_values_at(job, other, cells)
    spti_tensor_release(other)
    return status
