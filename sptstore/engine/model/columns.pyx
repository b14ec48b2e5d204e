from libc.stdint cimport INT32_MAX, UINT64_MAX, int32_t, uint16_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memchr, memset

from sptstore.engine.base cimport SPT_OK, STRIP, ceil_div
from sptstore.engine.base.array cimport (
    element, index_at, is_exclusive, move_array, shared, spti_array_unfilled, spti_gather_elements, spti_load_indices,
    tail,
)
from sptstore.engine.base.dtypes cimport largest_integer
from sptstore.engine.base.job cimport failure
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, spti_for_ranges


ctypedef fused word:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


ctypedef fused usual_index:
    int32_t
    int64_t


cdef extern from "vector.h" nogil:
    Bounds widest_bounds "SPTI_WIDEST"(
        Bounds (*scan)(const Array*, int64_t, int64_t) noexcept nogil, const Array*, int64_t, int64_t)
    void widest_comparison "SPTI_WIDEST"(
        void (*compare)(const Array*, int, int64_t, int64_t, uint8_t*, uint8_t*) noexcept nogil,
        const Array*, int, int64_t, int64_t, uint8_t*, uint8_t*)
    bint widest_ascent "SPTI_WIDEST"(
        bint (*scan)(const Array*, int64_t, int64_t, const Array*, int64_t) noexcept nogil,
        const Array*, int64_t, int64_t, const Array*, int64_t)


cdef enum:
    SCAN_GRAIN = 4 * GRAIN  # these loops take under a nanosecond an element
    ENTRIES_IN_CACHE = 8 * STRIP  # so that interleaved columns are fetched once


cdef inline word word_at(const word* data, int64_t stride, int64_t index) noexcept nogil:
    return (<const word*>(<const char*>data + index * stride))[0]


cdef inline Bounds strided_bounds(const word* data, int64_t stride, int64_t count) noexcept nogil:
    cdef word value, low = <word>UINT64_MAX, high = 0
    cdef Bounds bounds
    cdef int64_t i
    for i in range(count):
        value = word_at(data, stride, i)
        low = min(low, value)
        high = max(high, value)
    bounds.low, bounds.high = low, high
    return bounds


# A constant stride lets the compiler vectorise.
cdef Bounds typed_bounds(const word* data, int64_t stride, int64_t count) noexcept nogil:
    if stride == sizeof(word):
        return strided_bounds(data, sizeof(word), count)
    return strided_bounds(data, stride, count)


cdef Bounds range_bounds(const Array* column, int64_t start, int64_t count) noexcept nogil:
    cdef char* data = element(column, start)
    cdef Bounds bounds
    if column.size == 4:
        bounds = typed_bounds(<uint32_t*>data, column.stride, count)
    elif column.size == 8:
        bounds = typed_bounds(<uint64_t*>data, column.stride, count)
    elif column.size == 2:
        bounds = typed_bounds(<uint16_t*>data, column.stride, count)
    else:
        bounds = typed_bounds(<uint8_t*>data, column.stride, count)
    if bounds.high > largest_integer(column.dtype):
        bounds.high = UINT64_MAX
    return bounds


cdef struct BoundsScan:
    const Array* columns
    int count
    Bounds* of_range  # [range][column]
    uint64_t limit


cdef inline void widen(Bounds* bounds, Bounds other, bint is_first) noexcept nogil:
    bounds.low = other.low if is_first else min(bounds.low, other.low)
    bounds.high = max(bounds.high, other.high)


cdef int64_t measure_range(void* context, Range part) noexcept nogil:
    cdef BoundsScan* scan = <BoundsScan*>context
    cdef int64_t count, start = part.begin
    cdef int column
    while start < part.end:
        count = min(<int64_t>ENTRIES_IN_CACHE, part.end - start)
        for column in range(scan.count):
            widen(
                &scan.of_range[part.number * scan.count + column],
                widest_bounds(range_bounds, &scan.columns[column], start, count), start == part.begin)
        start += count
    return NO_FAULT


cdef extern spt_status spti_column_bounds(Job* job, const Array* columns, int count, Bounds* bounds) noexcept nogil:
    cdef BoundsScan scan
    cdef int64_t i, ranges = ceil_div(columns.length, SCAN_GRAIN)
    cdef int column
    scan.columns, scan.count = columns, count
    scan.of_range = <Bounds*>spti_allocate(job, ranges * count, sizeof(Bounds))
    if scan.of_range == NULL:
        return failure(job)
    cdef spt_status status = spti_for_ranges(job, columns.length, SCAN_GRAIN, measure_range, &scan, NULL)
    for column in range(count):
        bounds[column].low, bounds[column].high = UINT64_MAX, 0
        for i in range(ranges):
            widen(&bounds[column], scan.of_range[i * count + column], False)
    free(scan.of_range)
    return status


cdef int64_t find_outside(void* context, Range part) noexcept nogil:
    cdef BoundsScan* scan = <BoundsScan*>context
    cdef int64_t i
    if widest_bounds(range_bounds, scan.columns, part.begin, part.end - part.begin).high >= scan.limit:
        for i in range(part.begin, part.end):
            if <uint64_t>index_at(scan.columns, i) >= scan.limit:
                return i
    return NO_FAULT


cdef extern spt_status spti_find_outside(Job* job, const Array* column, uint64_t limit, int64_t* offset) noexcept nogil:
    cdef BoundsScan scan
    scan.columns, scan.limit = column, limit
    return spti_for_ranges(job, column.length, SCAN_GRAIN, find_outside, &scan, offset)


cdef inline void compare_strided(
    const word* data, int64_t stride, int64_t count, uint8_t depth, uint8_t* depths, uint8_t* descends
) noexcept nogil:
    cdef word before, value
    cdef uint8_t differs
    cdef int64_t i
    for i in range(count):
        before, value = word_at(data, stride, i - 1), word_at(data, stride, i)
        differs = -<uint8_t>(value != before)
        depths[i] = (depths[i] & ~differs) | (depth & differs)
        descends[i] = (descends[i] & ~differs) | (value < before)


cdef void compare_typed(
    const word* data, int64_t stride, int64_t count, uint8_t depth, uint8_t* depths, uint8_t* descends
) noexcept nogil:
    if stride == sizeof(word):
        compare_strided(data, sizeof(word), count, depth, depths, descends)
    else:
        compare_strided(data, stride, count, depth, depths, descends)


cdef void compare_neighbours(
    const Array* columns, int rank, int64_t start, int64_t count, uint8_t* depths, uint8_t* descends
) noexcept nogil:
    cdef const Array* column
    cdef char* data
    cdef int depth
    memset(depths, rank + 1, count)
    memset(descends, 0, count)
    if start == 0 and count:
        depths[0] = 0
        start, count, depths, descends = 1, count - 1, depths + 1, descends + 1
    for depth in range(rank, 0, -1):
        column = &columns[depth - 1]
        data = element(column, start)
        if column.size == 4:
            compare_typed(<uint32_t*>data, column.stride, count, depth, depths, descends)
        elif column.size == 8:
            compare_typed(<uint64_t*>data, column.stride, count, depth, depths, descends)
        elif column.size == 2:
            compare_typed(<uint16_t*>data, column.stride, count, depth, depths, descends)
        else:
            compare_typed(<uint8_t*>data, column.stride, count, depth, depths, descends)


cdef extern void spti_compare_neighbours(
    const Array* columns, int rank, int64_t start, int64_t count, uint8_t* depths, uint8_t* descends
) noexcept nogil:
    widest_comparison(compare_neighbours, columns, rank, start, count, depths, descends)


# Counts the breaks in the ascent, and then those at the segments' starts, so that no segment needs a loop of its own.
cdef bint ascends_typed(
    const usual_index* data, int64_t begin, int64_t end, const Array* starts, usual_index highest
) noexcept nogil:
    cdef usual_index is_outside = (data[begin] < 0) | (data[begin] > highest), breaks = 0
    cdef int64_t offsets[STRIP + 1]
    cdef int64_t i, count, done = 0
    for i in range(begin + 1, end):
        is_outside |= (data[i] < 0) | (data[i] > highest)
        breaks += data[i] <= data[i - 1]
    offsets[0] = begin
    while breaks and done < starts.length:
        count = min(<int64_t>STRIP, starts.length - done)
        spti_load_indices(starts, done, count, offsets + 1)
        for i in range(1, count + 1):
            breaks -= (offsets[i] > offsets[i - 1]) & (data[offsets[i]] <= data[offsets[i] - 1])
        offsets[0], done = offsets[count], done + count
    return breaks == 0 and not is_outside


cdef bint ascends_in_segments(
    const Array* column, int64_t begin, int64_t end, const Array* starts, int64_t limit
) noexcept nogil:
    if column.size == 8:
        return ascends_typed(<const int64_t*>column.data, begin, end, starts, limit - 1)
    return ascends_typed(<const int32_t*>column.data, begin, end, starts, <int32_t>min(limit - 1, INT32_MAX))


cdef extern bint spti_ascends_in_segments(
    const Array* column, int64_t begin, int64_t end, const Array* starts, int64_t limit
) noexcept nogil:
    if not (column.size == column.stride >= 4 and end - begin <= INT32_MAX):
        return False
    return widest_ascent(ascends_in_segments, column, begin, end, starts, limit)


cdef struct OrderScan:
    const Array* columns
    int rank
    uint8_t* depths


cdef int64_t find_descent(void* context, Range part) noexcept nogil:
    cdef OrderScan* scan = <OrderScan*>context
    cdef uint8_t unwanted[STRIP]
    cdef uint8_t descends[STRIP]
    cdef int64_t count, start = part.begin
    while start < part.end:
        count = min(<int64_t>STRIP, part.end - start)
        spti_compare_neighbours(
            scan.columns, scan.rank, start, count, scan.depths + start if scan.depths else &unwanted[0], descends)
        if memchr(descends, 1, count):
            return start
        start += count
    return NO_FAULT


cdef extern spt_status spti_check_order(
    Job* job, const Array* columns, int rank, int64_t count, uint8_t* depths, bint* in_order
) noexcept nogil:
    cdef OrderScan scan
    cdef int64_t descent = NO_FAULT
    scan.columns, scan.rank, scan.depths = columns, rank, depths
    if spti_for_ranges(job, count, GRAIN, find_descent, &scan, &descent):
        return failure(job)
    in_order[0] = descent == NO_FAULT
    return SPT_OK


cdef struct NewNumbers:
    const Array* numbers
    const Array* source
    Array target


cdef int64_t renumber_range(void* context, Range part) noexcept nogil:
    cdef const NewNumbers* task = <NewNumbers*>context
    cdef int64_t coordinates[STRIP]
    cdef int64_t count, start = part.begin
    cdef Array target
    while start < part.end:
        count, target = min(<int64_t>STRIP, part.end - start), tail(&task.target, start)
        spti_load_indices(task.source, start, count, coordinates)
        spti_gather_elements(&target, task.numbers, coordinates, count)
        start += count
    return NO_FAULT


cdef extern spt_status spti_renumber_column(Job* job, Array* column, const Array* numbers) noexcept nogil:
    cdef NewNumbers task = NewNumbers(numbers, column, tail(column, 0))
    if column.dtype == numbers.dtype and is_exclusive(column):
        task.target = shared(column)
    elif spti_array_unfilled(job, &task.target, numbers.dtype, column.length):
        return failure(job)
    cdef spt_status status = spti_for_ranges(job, column.length, GRAIN, renumber_range, &task, NULL)
    move_array(column, &task.target)
    return status
