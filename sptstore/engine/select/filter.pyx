# A first pass marks the entries that stay, with a bit each. Counting the marks gives the result's size, its positions
# and the place of every thread's entries.

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from sptstore.engine.base cimport (
    SPT_OK, STRIP, ceil_div, count_ones, load_word, saturated_product, spt_dtype, trailing_zeros,
)
from sptstore.engine.base.array cimport (
    element, index_at, set_index, spti_array_unfilled, spti_gather_elements, spti_gather_indices, spti_load_indices,
    spti_store_indices, tail,
)
from sptstore.engine.base.dtypes cimport index_dtype_for
from sptstore.engine.base.job cimport failure, spti_require_memory
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, accumulate, spti_for_ranges
from sptstore.engine.model.level cimport Level, Slots
from sptstore.engine.select.ranges cimport SHORT, are_short, piece_at, range_at, slot_at, spti_list_slots
from sptstore.engine.select.ranking cimport Ranking, release_ranking, spti_rank_coordinates, spti_ranking_new
from sptstore.engine.select.selection cimport is_whole
from sptstore.engine.transform.copies cimport COPY_GRAIN


cdef extern from "vector.h" nogil:
    void widest_marking "SPTI_WIDEST"(
        void (*mark)(const int64_t*, uint64_t*) noexcept nogil, const int64_t*, uint64_t*)


cdef enum:
    WORD = 64  # marks
    STRIP_WORDS = STRIP // WORD


cdef struct Filter:
    const Tensor* source
    Tensor* result
    const Ranges* ranges
    int first
    const Array* mask  # in place of the rankings, or NULL
    Ranking* rankings  # [level]
    uint64_t* dropped  # [word]: a bit for each offset in the ranges
    int32_t* before    # [word]: entries kept before it in its GRAIN
    int64_t* totals    # [GRAIN]: entries kept in it, then those before it


# NOT_PICKED is the one rank with a sign bit.
cdef void mark_unpicked(const int64_t* ranks, uint64_t* dropped) noexcept nogil:
    cdef uint64_t word, bit, marks
    for word in range(<uint64_t>STRIP_WORDS):
        marks = 0
        for bit in range(<uint64_t>WORD):
            marks |= (<uint64_t>ranks[word * WORD + bit] >> (WORD - 1)) << bit
        dropped[word] |= marks


cdef void mark_level(const Filter* filter, int level, int64_t start, int64_t end) noexcept nogil:
    cdef const Array* coordinates = &filter.source.levels[level].coordinates
    cdef int64_t ranks[STRIP]
    cdef int64_t slots[STRIP + SHORT]
    cdef int64_t count, done, number = range_at(filter.ranges, start)
    cdef Slots piece
    while start < end:
        count, done = min(<int64_t>STRIP, end - start), 0
        if are_short(filter.ranges):
            spti_list_slots(filter.ranges[0], start, count, slots)
            spti_gather_indices(coordinates, slots, count, ranks)
            done = count
        while done < count:
            piece = piece_at(filter.ranges, &number, start + done, start + count)
            spti_load_indices(coordinates, piece.begin, piece.end - piece.begin, ranks + done)
            done += piece.end - piece.begin
        spti_rank_coordinates(&filter.rankings[level], ranks, count)
        memset(ranks + count, -1, (STRIP - count) * sizeof(int64_t))
        widest_marking(mark_unpicked, ranks, filter.dropped + start // WORD)
        start += count


# A bit for each of the eight bytes that is not zero.
cdef inline uint64_t true_bytes(uint64_t bytes) noexcept nogil:
    cdef uint64_t low = 0x7F7F7F7F7F7F7F7FULL
    return ((((bytes & low) + low) | bytes) & ~low) * 0x0002040810204081ULL >> 56


cdef void mark_false(const Filter* filter, int64_t start, int64_t end) noexcept nogil:
    cdef Array mask = filter.mask[0]
    cdef int64_t word, i, count
    cdef uint64_t kept
    for word in range(start // WORD, ceil_div(end, WORD)):
        kept, count = 0, min(<int64_t>WORD, end - word * WORD)
        if count == WORD and mask.stride == 1:
            for i in range(0, 64, 8):
                kept |= true_bytes(load_word(mask.data + word * WORD + i)) << i
        else:
            for i in range(count):
                kept |= <uint64_t>(element(&mask, word * WORD + i)[0] != 0) << i
        filter.dropped[word] = ~kept


cdef inline bint is_ranked(const Filter* filter, int level) noexcept nogil:
    return filter.mask == NULL and not is_whole(&filter.rankings[level].distinct)


cdef int64_t mark_range(void* context, Range part) noexcept nogil:
    cdef Filter* filter = <Filter*>context
    cdef int64_t word, kept = 0
    cdef int level
    if filter.mask:
        mark_false(filter, part.begin, part.end)
    for level in range(filter.first, filter.source.layout.levels):
        if is_ranked(filter, level):
            mark_level(filter, level, part.begin, part.end)
    for word in range(part.begin // WORD, ceil_div(part.end, WORD)):
        filter.before[word] = kept
        kept += count_ones(~filter.dropped[word])
    filter.totals[part.number] = kept
    return NO_FAULT


cdef int64_t recount_positions(void* context, Range part) noexcept nogil:
    cdef Filter* filter = <Filter*>context
    cdef const Level* level = &filter.result.levels[filter.first]
    cdef int64_t i, offset, kept
    for i in range(part.begin, part.end):
        offset, kept = index_at(&level.positions, i), level.slots
        if offset < filter.ranges.total:
            kept = filter.totals[offset // GRAIN] + filter.before[offset // WORD]
            kept += count_ones(~filter.dropped[offset // WORD] & ((<uint64_t>1 << offset % WORD) - 1))
        set_index(&level.positions, i, kept)
    return NO_FAULT


cdef void copy_kept(const Filter* filter, const int64_t* slots, int64_t count, int64_t place) noexcept nogil:
    cdef Array column, values = tail(&filter.result.values, place)
    cdef int64_t coordinates[STRIP]
    cdef int level
    for level in range(filter.first, filter.source.layout.levels):
        if not is_ranked(filter, level):
            column = tail(&filter.result.levels[level].coordinates, place)
            spti_gather_elements(&column, &filter.source.levels[level].coordinates, slots, count)
            continue
        spti_gather_indices(&filter.source.levels[level].coordinates, slots, count, coordinates)
        spti_rank_coordinates(&filter.rankings[level], coordinates, count)
        spti_store_indices(&filter.result.levels[level].coordinates, place, count, coordinates)
    spti_gather_elements(&values, &filter.source.values, slots, count)


cdef int64_t copy_range(void* context, Range part) noexcept nogil:
    cdef Filter* filter = <Filter*>context
    cdef Ranges ranges = filter.ranges[0]
    cdef int64_t slots[STRIP]
    cdef int64_t word, offset, count = 0, place = filter.totals[part.begin // GRAIN]
    cdef int64_t number = range_at(&ranges, part.begin)
    cdef bint is_masked = filter.mask != NULL
    cdef uint64_t kept
    for word in range(part.begin // WORD, ceil_div(part.end, WORD)):
        if count > STRIP - WORD:
            copy_kept(filter, slots, count, place)
            place, count = place + count, 0
        kept = ~filter.dropped[word]
        while kept:
            offset = word * WORD + trailing_zeros(kept)
            slots[count] = offset if is_masked else slot_at(&ranges, &number, offset)
            count += 1
            kept &= kept - 1
    copy_kept(filter, slots, count, place)
    return NO_FAULT


cdef spt_status allocate_region(Job* job, const Filter* filter, int64_t count) noexcept nogil:
    cdef Tensor* result = filter.result
    cdef int number, first = filter.first
    cdef int64_t entry_size = filter.source.values.size + sizeof(int32_t) * (result.layout.levels - first)
    cdef Level* level
    cdef spt_dtype dtype
    if spti_require_memory(job, saturated_product(count, entry_size), "the selection"):
        return failure(job)
    for number in range(first, result.layout.levels):
        level = &result.levels[number]
        level.slots = count
        if number > first:
            level.parents = count
        dtype = filter.source.levels[number].coordinates.dtype
        if is_ranked(filter, number):
            dtype = index_dtype_for(level.size - 1)
        if spti_array_unfilled(job, &level.coordinates, dtype, count):
            return failure(job)
    return spti_array_unfilled(job, &result.values, result.dtype, count)


cdef spt_status run(Job* job, Filter* filter) noexcept nogil:
    cdef int64_t total = filter.ranges.total, words = ceil_div(total, STRIP) * STRIP_WORDS
    cdef int64_t positions = filter.result.levels[filter.first].positions.length
    cdef int64_t grain = COPY_GRAIN if total > 4 * COPY_GRAIN else <int64_t>GRAIN
    filter.dropped = <uint64_t*>spti_allocate(job, words, sizeof(uint64_t))
    filter.before = <int32_t*>spti_allocate(job, words, sizeof(int32_t))
    filter.totals = <int64_t*>spti_allocate(job, ceil_div(total, GRAIN), sizeof(int64_t))
    try:
        if filter.dropped == NULL or filter.before == NULL or filter.totals == NULL:
            return failure(job)
        return (
            spti_for_ranges(job, total, GRAIN, mark_range, filter, NULL)
            or allocate_region(job, filter, accumulate(filter.totals, ceil_div(total, GRAIN), 1))
            or spti_for_ranges(job, positions, GRAIN, recount_positions, filter, NULL)
            or spti_for_ranges(job, total, grain, copy_range, filter, NULL)
        )
    finally:
        free(filter.dropped)
        free(filter.before)
        free(filter.totals)


cdef extern spt_status spti_filter_region(
    Job* job, const Tensor* source, int first, const Ranges* ranges, const Pick* picks, Tensor* result
) noexcept nogil:
    cdef spt_status status = SPT_OK
    cdef Filter filter
    cdef int level
    memset(&filter, 0, sizeof(filter))
    filter.source, filter.result, filter.ranges, filter.first = source, result, ranges, first
    filter.rankings = <Ranking*>spti_allocate(job, source.layout.levels, sizeof(Ranking))
    if filter.rankings == NULL:
        return failure(job)
    for level in range(first, source.layout.levels):
        status = status or spti_ranking_new(job, &filter.rankings[level], &picks[level])
    status = status or run(job, &filter)
    for level in range(source.layout.levels):
        release_ranking(&filter.rankings[level])
    free(filter.rankings)
    return status


cdef extern spt_status spti_mask_region(
    Job* job, const Tensor* source, int first, const Array* mask, Tensor* result
) noexcept nogil:
    cdef Slots every = Slots(0, mask.length)
    cdef int64_t[2] offsets = [0, mask.length]
    cdef Ranges ranges
    cdef Filter filter
    ranges.count, ranges.total, ranges.items, ranges.offsets = 1, mask.length, &every, &offsets[0]
    memset(&filter, 0, sizeof(filter))
    filter.source, filter.result, filter.ranges, filter.first, filter.mask = source, result, &ranges, first, mask
    return run(job, &filter)
