from sptstore.engine.base cimport SPT_INT64, SPT_OK, is_structured, saturated_product, saturated_sum, spt_dtype
from sptstore.engine.base.array cimport (
    Array, spti_array_recycled, spti_array_unfilled, spti_copy_elements, spti_copy_shifted, tail,
)
from sptstore.engine.base.dtypes cimport index_dtype_for, spti_dtype_size
from sptstore.engine.base.job cimport failure, spti_require_memory
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, spti_for_ranges
from sptstore.engine.model.layout cimport Layout, is_all_dense, leading_dense_levels, level_of, spti_same_levels
from sptstore.engine.model.level cimport Level
from sptstore.engine.model.level_type cimport has_coordinates, has_positions
from sptstore.engine.model.tensor cimport deliver, spti_tensor_bytes, spti_tensor_new, without_gaps
from sptstore.engine.transform.copies cimport (
    COPY_GRAIN, end_segment, first_slot, spti_copy_ends, spti_finish_widening,
    spti_positions_new,
)
from sptstore.engine.transform.short_segments cimport spti_has_short_segments, spti_interleave_short


cdef enum:
    NARROW = 8         # cells in a row, below which copying column by column is quicker
    TILE = 1 << 11     # cells that stay in L1 while their columns are copied


cdef struct Join:
    Tensor** tensors
    int count
    int top           # the axis' level
    int64_t parents   # of that level
    int level         # whose slots are being copied
    Tensor* result


# Where one tensor's slots under one parent go.
cdef struct Share:
    const Tensor* source
    int64_t first  # in the source
    int64_t count
    int64_t place  # in the result
    int64_t shift  # for coordinates
    int64_t step   # for the positions of the level below


cdef extern bint spti_can_interleave(Tensor** tensors, int count, int axis) noexcept nogil:
    cdef int i, top = level_of(&tensors[0].layout, axis)
    # A structured level has a fixed number of slots for each parent, so its groups cannot be put end to end.
    if leading_dense_levels(&tensors[0].layout) < top or is_structured(tensors[0].layout.types[top]):
        return False
    for i in range(1, count):
        if not spti_same_levels(&tensors[0].layout, &tensors[i].layout):
            return False
    return True


cdef inline const Tensor* source_at(const Join* join, int number) noexcept nogil:
    return without_gaps(join.tensors[number])


cdef inline int64_t source_slot(const Join* join, const Tensor* source, int64_t parent, int level) noexcept nogil:
    return first_slot(source.levels, join.top - 1, parent, level)


cdef int64_t result_slot(const Join* join, int64_t parent, int level) noexcept nogil:
    cdef int64_t slot = 0
    cdef int number
    for number in range(join.count):
        slot += source_slot(join, source_at(join, number), parent, level)
    return slot


cdef int64_t parent_of(const Join* join, int64_t slot) noexcept nogil:
    cdef int64_t middle, low = 0, high = join.parents - 1
    while low < high:
        middle = low + (high - low) // 2
        if result_slot(join, middle + 1, join.level) > slot:
            high = middle
        else:
            low = middle + 1
    return low


cdef inline bint has_positions_below(const Join* join) noexcept nogil:
    return join.level + 1 < join.result.layout.levels and has_positions(join.result.layout.types[join.level + 1])


cdef inline void copy_array(const Array* target, const Array* source, const Share* share, int64_t shift) noexcept nogil:
    cdef Array to = tail(target, share.place), start = tail(source, share.first)
    spti_copy_shifted(&to, &start, share.count, shift)


cdef void copy_share(const Join* join, Share share, Range part) noexcept nogil:
    cdef const Level* target = &join.result.levels[join.level]
    cdef const Level* source = &share.source.levels[join.level]
    cdef int64_t skipped = max(part.begin - share.place, 0)
    share.count = min(share.count, part.end - share.place) - skipped
    if share.count <= 0:
        return
    share.first, share.place = share.first + skipped, share.place + skipped
    if has_coordinates(target.type):
        copy_array(&target.coordinates, &source.coordinates, &share, share.shift)
    if has_positions_below(join):
        spti_copy_ends(&target[1], share.place, &source[1], share.first, share.count, share.step)
    elif join.level + 1 == join.result.layout.levels:
        copy_array(&join.result.values, &share.source.values, &share, 0)


cdef int64_t copy_slots(void* context, Range part) noexcept nogil:
    cdef Join* join = <Join*>context
    cdef int64_t parent = parent_of(join, part.begin)
    cdef int64_t below = result_slot(join, parent, join.level + 1) if has_positions_below(join) else 0
    cdef Share share
    cdef int number
    share.place, share.step = result_slot(join, parent, join.level), 0
    while share.place < part.end:
        share.shift = 0
        for number in range(join.count):
            share.source = source_at(join, number)
            share.first = source_slot(join, share.source, parent, join.level)
            share.count = source_slot(join, share.source, parent + 1, join.level) - share.first
            if has_positions_below(join):
                share.step = below - source_slot(join, share.source, parent, join.level + 1)
                below = share.step + source_slot(join, share.source, parent + 1, join.level + 1)
            copy_share(join, share, part)
            share.place += share.count
            if join.level == join.top:
                share.shift += share.source.levels[join.top].size
        parent += 1
    return NO_FAULT


cdef int64_t add_positions(void* context, Range part) noexcept nogil:
    cdef Join* join = <Join*>context
    cdef int64_t parent
    for parent in range(part.begin, part.end):
        end_segment(&join.result.levels[join.top], parent, result_slot(join, parent + 1, join.top))
    return NO_FAULT


cdef void copy_rows(const Array* target, int64_t width, const Array* source, int64_t own, int64_t rows) noexcept nogil:
    cdef Array to, start
    cdef int64_t i
    if own < NARROW:
        for i in range(own):
            to, start = tail(target, i), tail(source, i)
            to.stride, start.stride = to.stride * width, start.stride * own
            spti_copy_elements(&to, &start, rows)
    else:
        for i in range(rows):
            to, start = tail(target, i * width), tail(source, i * own)
            spti_copy_elements(&to, &start, own)


# This suits dense tensors with so few cells under a parent that finding the shares costs more than copying them.
cdef int64_t copy_tiles(void* context, Range part) noexcept nogil:
    cdef Join* join = <Join*>context
    cdef int64_t own, rows, column, width = join.result.values.length // join.parents, row = part.begin
    cdef Array target, source
    cdef int number
    while row < part.end:
        rows, column = min(max(TILE // width, NARROW), part.end - row), 0
        for number in range(join.count):
            own = join.tensors[number].values.length // join.parents
            target = tail(&join.result.values, row * width + column)
            source = tail(&join.tensors[number].values, row * own)
            copy_rows(&target, width, &source, own, rows)
            column += own
        row += rows
    return NO_FAULT


cdef void count_slots(Join* join) noexcept nogil:
    cdef int64_t slots = 1
    cdef Level* level
    cdef int number, i
    for number in range(join.result.layout.levels):
        level = &join.result.levels[number]
        level.parents = slots
        if number < join.top:
            level.slots = saturated_product(slots, level.size)
        for i in range(0 if number < join.top else join.count):
            level.slots = saturated_sum(level.slots, source_at(join, i).levels[number].slots)
        slots = level.slots
    join.parents = join.result.levels[join.top].parents


cdef spt_status add_array(Job* job, Tensor* result, Array* array, spt_dtype dtype, int64_t length) noexcept nogil:
    cdef int64_t size = saturated_sum(spti_tensor_bytes(result), saturated_product(length, spti_dtype_size(dtype)))
    return spti_require_memory(job, size, "the tensor") or spti_array_unfilled(job, array, dtype, length)


cdef spt_status allocate(Job* job, Join* join) noexcept nogil:
    cdef Tensor* result = join.result
    cdef Level* level = result.levels
    cdef spt_dtype dtype
    cdef bint is_wide
    cdef int number
    for number in range(join.top, result.layout.levels):
        level = &result.levels[number]
        is_wide = source_at(join, 0).levels[number].coordinates.size == 8
        dtype = SPT_INT64 if is_wide else index_dtype_for(level.size - 1)
        if has_positions(level.type) and spti_positions_new(job, level):
            return failure(job)
        if has_coordinates(level.type) and add_array(job, result, &level.coordinates, dtype, level.slots):
            return failure(job)
    if is_all_dense(&result.layout):
        return (
            spti_require_memory(job, saturated_product(level.slots, spti_dtype_size(result.dtype)), "the tensor")
            or spti_array_recycled(job, &result.values, result.dtype, level.slots))
    return add_array(job, result, &result.values, result.dtype, level.slots)


cdef spt_status fill(Job* job, Join* join) noexcept nogil:
    cdef const Layout* layout = &join.result.layout
    cdef int64_t cells = join.result.values.length
    cdef int level
    if is_all_dense(layout) and cells and cells // join.parents <= TILE:
        return spti_for_ranges(job, join.parents, COPY_GRAIN // (cells // join.parents), copy_tiles, join, NULL)
    if spti_has_short_segments(join.result, join.count, join.top):
        return spti_interleave_short(job, join.tensors, join.count, join.top, join.result)
    if has_positions(layout.types[join.top]) and spti_for_ranges(
        job, join.parents, max(GRAIN // join.count, 1), add_positions, join, NULL
    ):
        return failure(job)
    for level in range(join.top, layout.levels):
        join.level = level
        if not (has_coordinates(layout.types[level]) or has_positions_below(join) or level + 1 == layout.levels):
            continue
        if spti_for_ranges(job, join.result.levels[level].slots, COPY_GRAIN, copy_slots, join, NULL):
            return failure(job)
    return SPT_OK


cdef extern spt_status spti_interleave(
    Job* job, Tensor** tensors, int count, int axis, const int64_t* shape, Tensor** out
) noexcept nogil:
    cdef Join join
    join.tensors, join.count, join.top = tensors, count, level_of(&tensors[0].layout, axis)
    join.result = spti_tensor_new(job, shape, &tensors[0].layout, tensors[0].dtype)
    if join.result == NULL:
        return failure(job)
    count_slots(&join)
    return deliver(allocate(job, &join) or fill(job, &join) or spti_finish_widening(job, join.result), join.result, out)
