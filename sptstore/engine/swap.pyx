# The entries are cut into one share for each thread. A share has its own count of every coordinate,
# which then becomes the slot where its next entry with that coordinate goes.

from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memset

from sptstore.engine.array cimport (
    Array, element, index_at, prefetch_elements, release_array, set_index, spti_array_new, spti_load_indices,
    spti_scatter_elements, tail,
)
from sptstore.engine.base cimport (
    BLOCK, SPT_OK, ceil_div, is_compressed, is_dense, prefetch, saturated_product, saturated_sum,
)
from sptstore.engine.dtypes cimport index_dtype_for
from sptstore.engine.job cimport failure, spti_admit
from sptstore.engine.layout cimport rules_out_duplicates
from sptstore.engine.level cimport Level, spti_list_parents
from sptstore.engine.memory cimport spti_allocate
from sptstore.engine.parallel cimport GRAIN, NO_FAULT, Range, RangeTask, accumulate, spti_for_ranges, spti_worker_count
from sptstore.engine.tensor cimport deliver, spti_tensor_new
from sptstore.engine.widths cimport spti_settle_arrays


ctypedef fused counter:
    int32_t
    int64_t


cdef enum:
    STRETCH = 1 << 23  # entries of each share between chances to cancel
    AHEAD = 24         # entries between asking for a cache line and using it


cdef struct Swap:
    const Tensor* source
    Tensor* result
    int64_t shares
    int64_t share_length
    int64_t done      # of each share
    Array places      # [share][coordinate]
    int64_t* totals   # [range of coordinates]: its entries, then those before it


cdef extern bint spti_can_swap_levels(const Layout* source, const Layout* target) noexcept nogil:
    return (
        source.ndim == source.levels == target.levels == 2 and source.order[0] != target.order[0]
        and is_dense(source.types[0]) and is_compressed(source.types[1]) and rules_out_duplicates(source)
        and is_dense(target.types[0]) and is_compressed(target.types[1])
    )


# Replaces each coordinate by its counter's value, and advances that.
cdef void take_places(counter* places, int64_t* coordinates, int64_t count) noexcept nogil:
    cdef int64_t i, place
    for i in range(count):
        prefetch(places + coordinates[i + AHEAD], 1)
        place = places[coordinates[i]]
        places[coordinates[i]] = place + 1
        coordinates[i] = place


# The next block of a share, with the slots that its entries take. Returns their number.
cdef int64_t next_block(const Swap* swap, int64_t share, int64_t start, int64_t* slots) noexcept nogil:
    cdef const Level* level = &swap.source.levels[1]
    cdef char* places = element(&swap.places, share * level.size)
    cdef int64_t end = share * swap.share_length + min(swap.done + STRETCH, swap.share_length)
    cdef int64_t count = min(<int64_t>BLOCK, min(end, level.slots) - start)
    if count <= 0:
        return 0
    memset(slots + count, 0, AHEAD * sizeof(int64_t))
    spti_load_indices(&level.coordinates, start, min(count + AHEAD, level.slots - start), slots)
    prefetch_elements(&level.coordinates, start + count, count)
    if swap.places.size == 4:
        take_places(<int32_t*>places, slots, count)
    else:
        take_places(<int64_t*>places, slots, count)
    return count


cdef int64_t count_share(void* context, Range part) noexcept nogil:
    cdef Swap* swap = <Swap*>context
    cdef int64_t slots[BLOCK + AHEAD]
    cdef int64_t start = part.number * swap.share_length + swap.done
    while next_block(swap, part.number, start, slots) == BLOCK:
        start += BLOCK
    return NO_FAULT


cdef int64_t move_share(void* context, Range part) noexcept nogil:
    cdef Swap* swap = <Swap*>context
    cdef Array coordinates = swap.result.levels[1].coordinates, values = swap.result.values, source
    cdef int64_t slots[BLOCK + AHEAD]
    cdef int64_t parents[BLOCK]
    cdef int64_t i, count = BLOCK, start = part.number * swap.share_length + swap.done
    while count == BLOCK:
        count = next_block(swap, part.number, start, slots)
        spti_list_parents(&swap.source.levels[1], start, count, parents)
        prefetch_elements(&swap.source.values, start, count)
        for i in range(count):
            prefetch(element(&values, slots[i]), 1)
            set_index(&coordinates, slots[i], parents[i])
        source = tail(&swap.source.values, start)
        spti_scatter_elements(&values, slots, &source, count)
        start += count
    return NO_FAULT


cdef spt_status for_shares(Job* job, Swap* swap, RangeTask task) noexcept nogil:
    swap.done = 0
    while swap.done < swap.share_length:
        if spti_for_ranges(job, swap.shares, 1, task, swap, NULL):
            return failure(job)
        swap.done += STRETCH
    return SPT_OK


cdef int64_t add_counts(void* context, Range part) noexcept nogil:
    cdef Swap* swap = <Swap*>context
    cdef Array places = swap.places
    cdef int64_t share, coordinate, total = 0, size = swap.source.levels[1].size
    for share in range(swap.shares):
        for coordinate in range(part.begin, part.end):
            total += index_at(&places, share * size + coordinate)
    swap.totals[part.number] = total
    return NO_FAULT


cdef int64_t counts_to_places(void* context, Range part) noexcept nogil:
    cdef Swap* swap = <Swap*>context
    cdef Array places = swap.places, positions = swap.result.levels[1].positions
    cdef int64_t share, coordinate, count, size = swap.source.levels[1].size, slot = swap.totals[part.number]
    for coordinate in range(part.begin, part.end):
        for share in range(swap.shares):
            count = index_at(&places, share * size + coordinate)
            set_index(&places, share * size + coordinate, slot)
            slot += count
        set_index(&positions, coordinate + 1, slot)
    return NO_FAULT


cdef spt_status fill(Job* job, Swap* swap) noexcept nogil:
    cdef Tensor* result = swap.result
    cdef Level* level = &result.levels[1]
    cdef int64_t size = result.levels[0].size, count = swap.source.values.length
    result.levels[0].parents, result.levels[0].slots, level.parents, level.slots = 1, size, size, count
    # Fewer threads rather than more counters than entries.
    swap.shares = max(1, min(<int64_t>spti_worker_count(job, count, GRAIN), count // max(size, 1)))
    swap.share_length = ceil_div(count, swap.shares)
    if spti_admit(
        job, saturated_sum(saturated_product(size, 4), count * (4 + swap.source.values.size)),
        "a tensor of this shape and layout"
    ):
        return failure(job)
    swap.totals = <int64_t*>spti_allocate(job, ceil_div(size, GRAIN), sizeof(int64_t))
    if (
        swap.totals == NULL
        or spti_array_new(job, &swap.places, index_dtype_for(count), swap.shares * size)
        or spti_array_new(job, &level.positions, index_dtype_for(count), size + 1)
        or spti_array_new(job, &level.coordinates, index_dtype_for(level.size - 1), count)
        or spti_array_new(job, &result.values, result.dtype, count)
        or for_shares(job, swap, count_share) or spti_for_ranges(job, size, GRAIN, add_counts, swap, NULL)
    ):
        return failure(job)
    accumulate(swap.totals, ceil_div(size, GRAIN), 1)
    return spti_for_ranges(job, size, GRAIN, counts_to_places, swap, NULL) or for_shares(job, swap, move_share)


cdef extern spt_status spti_swap_levels(
    Job* job, const Tensor* tensor, const Layout* layout, Tensor** out
) noexcept nogil:
    cdef Swap swap
    memset(&swap, 0, sizeof(swap))
    swap.source, swap.result = tensor, spti_tensor_new(job, tensor.shape, layout, tensor.dtype)
    if swap.result == NULL:
        return failure(job)
    cdef spt_status status = fill(job, &swap)
    release_array(&swap.places)
    free(swap.totals)
    return deliver(status or spti_settle_arrays(job, swap.result), swap.result, out)
