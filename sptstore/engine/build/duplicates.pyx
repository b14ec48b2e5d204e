from libc.string cimport memchr, memmove, memset

from sptstore.engine.base cimport SPT_ERROR_LAYOUT, SPT_MAX_RANK, SPT_OK, STRIP
from sptstore.engine.base.array cimport (
    Array, element, index_at, is_exclusive, spti_array_detach, spti_copy_elements, spti_gather_elements, tail,
)
from sptstore.engine.base.dtypes cimport spti_dtype_name
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, spti_for_ranges
from sptstore.engine.base.text cimport spti_tuple_text
from sptstore.engine.model.entries cimport spti_entries_trim, values_of
from sptstore.engine.model.layout cimport level_weight
from sptstore.engine.values.sums cimport Sum, empty_sum, spti_sum_add, spti_sum_store


cdef enum:
    STRETCH = 1 << 24  # entries compacted between chances to cancel


cdef struct Merge:
    Entries* entries
    uint8_t* depths
    Duplicates policy
    int64_t begin  # the stretch being compacted, and where it goes
    int64_t end
    int64_t place


cdef extern const char* spti_entry_text(
    Text* text, const Entries* entries, int64_t entry, const Layout* layout
) noexcept nogil:
    cdef int64_t coordinates[SPT_MAX_RANK]
    cdef int level
    memset(coordinates, 0, sizeof(coordinates))
    for level in range(layout.levels):
        coordinates[layout.order[level]] += index_at(&entries.columns[level], entry) * level_weight(layout, level)
    return spti_tuple_text(text, coordinates, layout.ndim)


cdef extern spt_status spti_refuse_duplicate(
    Job* job, const Entries* entries, int64_t entry, const Layout* layout
) noexcept nogil:
    cdef Text where
    return spti_fail(
        job, SPT_ERROR_LAYOUT, "duplicate entries at %s; `duplicates` can merge them by sum, first or last",
        spti_entry_text(&where, entries, entry, layout))


cdef extern spt_status spti_refuse_sum(
    Job* job, const Entries* entries, int64_t entry, const Layout* layout
) noexcept nogil:
    cdef Text where
    return spti_fail(
        job, SPT_ERROR_LAYOUT, "the sum of the duplicates at %s overflows %s; choose a wider `dtype`",
        spti_entry_text(&where, entries, entry, layout), spti_dtype_name(values_of(entries).dtype))


cdef inline int64_t next_duplicate(const Merge* merge, int64_t begin, int64_t end) noexcept nogil:
    cdef const uint8_t* found = <const uint8_t*>memchr(merge.depths + begin, merge.entries.rank + 1, end - begin)
    return found - merge.depths if found else end


# Folds each group into its first entry. A group belongs to the range that has its second entry.
cdef int64_t fold_groups(void* context, Range part) noexcept nogil:
    cdef Merge* merge = <Merge*>context
    cdef Array* values = values_of(merge.entries)
    cdef uint8_t duplicate = merge.entries.rank + 1
    cdef int64_t first, end = part.begin
    cdef Sum total
    while end and end < part.end and merge.depths[end - 1] == duplicate:
        end += 1
    while end < part.end:
        end = next_duplicate(merge, end, part.end)
        if end == part.end:
            break
        first = end - 1
        while end < merge.entries.count and merge.depths[end] == duplicate:
            end += 1
        if merge.policy == LAST:
            memmove(element(values, first), element(values, end - 1), values.size)
            continue
        total = empty_sum(values.dtype)
        spti_sum_add(&total, values, first, end - first)
        if not spti_sum_store(&total, element(values, first)):
            return first
    return NO_FAULT


# Moves the stretch's surviving elements down, and returns the place after them.
cdef int64_t compact(const Merge* merge, const Array* column) noexcept nogil:
    cdef uint8_t duplicate = merge.entries.rank + 1
    cdef int64_t slots[STRIP]
    cdef int64_t i, kept, stop, start = merge.begin, place = merge.place
    cdef Array source, target
    while start < merge.end:
        stop = next_duplicate(merge, start, merge.end)
        source, target = tail(column, start), tail(column, place)
        spti_copy_elements(&target, &source, stop - start if place != start else 0)
        place += stop - start
        start, kept = min(stop + STRIP, merge.end), 0
        for i in range(stop, start):
            slots[kept] = i
            kept += merge.depths[i] != duplicate
        target = tail(column, place)
        spti_gather_elements(&target, column, slots, kept)
        place += kept
    return place


# Values go first because they are the widest.
cdef int64_t compact_columns(void* context, Range part) noexcept nogil:
    cdef Merge* merge = <Merge*>context
    cdef int64_t i
    for i in range(part.begin, part.end):
        compact(merge, &merge.entries.columns[merge.entries.rank - i])
    return NO_FAULT


cdef spt_status drop_duplicates(Job* job, Merge* merge) noexcept nogil:
    cdef int64_t count = merge.entries.count, columns = merge.entries.rank + 1
    cdef Array depths
    memset(&depths, 0, sizeof(depths))
    depths.data = <char*>merge.depths
    depths.size = depths.stride = 1
    merge.end = merge.place = 0
    while merge.end < count:
        merge.begin, merge.end = merge.end, min(merge.end + STRETCH, count)
        if spti_for_ranges(job, columns, 1 if count > GRAIN else columns, compact_columns, merge, NULL):
            return failure(job)
        merge.place = compact(merge, &depths)
    job.merged += count - merge.place
    merge.entries.count = merge.place
    return spti_entries_trim(job, merge.entries)


cdef extern spt_status spti_merge_duplicates(
    Job* job, Entries* entries, uint8_t* depths, Duplicates policy, const Layout* layout
) noexcept nogil:
    cdef Merge merge
    cdef Array* column
    cdef int number
    cdef int64_t overflow = NO_FAULT
    merge.entries, merge.depths, merge.policy = entries, depths, policy
    cdef int64_t first = next_duplicate(&merge, 0, entries.count)
    if first == entries.count:
        return SPT_OK
    if policy == REFUSE:
        return spti_refuse_duplicate(job, entries, first, layout)
    for number in range(entries.rank + 1):
        column = &entries.columns[number]
        if not is_exclusive(column) and spti_array_detach(job, column, column.dtype):
            return failure(job)
    if policy != FIRST and spti_for_ranges(job, entries.count, GRAIN, fold_groups, &merge, &overflow):
        return failure(job)
    if overflow != NO_FAULT:
        return spti_refuse_sum(job, entries, overflow, layout)
    return drop_duplicates(job, &merge)
