# Each region has a window on its slots, all of whose parents lie in the window of the region above. A piece is the last
# region's window with its ancestors.

from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcpy, memset

from sptstore.engine.base cimport (
    MAX_LEVELS, SPT_COMPRESSED, SPT_ERROR_FORMAT, SPT_ERROR_LAYOUT, SPT_INT32, SPT_INT64, SPT_MAX_RANK, SPT_NONORDERED,
    SPT_NONUNIQUE, SPT_OK, SPT_SOA, is_dense, is_singleton, saturated_product, spt_level_type,
)
from sptstore.engine.base.array cimport (
    Array, element, index_at, move_array, release_array, set_index, shared, spti_array_new,
)
from sptstore.engine.base.dtypes cimport index_dtype_for, spti_dtype_size
from sptstore.engine.base.job cimport WRITING, failure, spti_fail, spti_poll
from sptstore.engine.base.parallel cimport NO_FAULT
from sptstore.engine.model.columns cimport spti_find_outside
from sptstore.engine.model.entries cimport Entries, values_of
from sptstore.engine.model.layout cimport Layout, level_weight, region_end, region_start
from sptstore.engine.model.level cimport Level, fanout
from sptstore.engine.model.level_type cimport has_coordinates, has_positions
from sptstore.engine.model.stored cimport COORDINATES, POSITIONS, VALUES, Role
from sptstore.engine.model.tensor cimport Tensor, spti_tensor_new, spti_tensor_release
from sptstore.engine.pack.validate cimport (
    Origin, spti_check_coordinates, spti_check_positions, spti_find_true_claims, spti_levels_to_sort,
    spti_refuse_repeat, spti_stored_outline,
)
from sptstore.engine.stream.budget cimport SCANNING_LIMIT, spti_budget
from sptstore.engine.stream.flow cimport (
    Piece, batch_size, piece_size, release_piece, spti_flow_close, spti_flow_each_piece, spti_flow_new,
)
from sptstore.engine.stream.listing cimport spti_list_next_piece, spti_note_stored_order
from sptstore.engine.stream.neighbours cimport spti_find_repeat
from sptstore.engine.stream.spill cimport spti_flow_sort


cdef struct Window:
    Slots slots
    Slots taken      # by the latest piece
    int64_t next     # the first slot that has descendants still to be taken
    Slots children   # of all the parents in the window above
    Array ends       # of each of those parents' children, in a level with positions
    int64_t scanned  # the end of the latest slice that was sorted in search of duplicates
    bint is_placed   # it has had parents, and so knows where their children begin


cdef struct Windows:
    Flow flow
    Stored stored
    Tensor* outline
    int last                    # the first level of the last region that is walked
    Slots wanted                # of that region's slots
    Slots slices                # of level 0, in a slab
    bint is_slab
    bint only_checks            # for spti_report_damage
    spt_level_type withdrawn
    Window root                 # the one slot above level 0
    Window windows[MAX_LEVELS]  # at each region's first level
    Array coordinates[MAX_LEVELS]
    int64_t latest[MAX_LEVELS]  # the coordinates of the last slots that were taken
    Piece* piece                # that is being made


cdef inline Window* window_above(Windows* walk, int number) noexcept nogil:
    return &walk.windows[region_start(&walk.stored.layout, number - 1)] if number else &walk.root


# Where the children of a parent in the window above end.
cdef inline int64_t end_of(Windows* walk, int number, int64_t parent) noexcept nogil:
    cdef const Level* level = &walk.outline.levels[number]
    if has_positions(level.type):
        return index_at(&walk.windows[number].ends, parent - window_above(walk, number).slots.begin)
    return walk.slices.end if walk.is_slab and number == 0 else (parent + 1) * fanout(level)


cdef inline int64_t begin_of(Windows* walk, int number, int64_t parent) noexcept nogil:
    if parent == window_above(walk, number).slots.begin:
        return walk.windows[number].children.begin
    return end_of(walk, number, parent - 1)


cdef int64_t parent_of(Windows* walk, int number, int64_t slot) noexcept nogil:
    cdef int64_t middle, low = window_above(walk, number).slots.begin, high = window_above(walk, number).slots.end - 1
    while low < high:
        middle = low + (high - low) // 2
        if end_of(walk, number, middle) > slot:
            high = middle
        else:
            low = middle + 1
    return low


cdef inline spt_status read(Windows* walk, Role role, int level, Slots slots, Array* out) noexcept nogil:
    if slots.begin == slots.end:
        return spti_array_new(walk.flow.job, out, walk.stored.dtype if role == VALUES else SPT_INT32, 0)
    return walk.stored.read(walk.stored.context, walk.flow.job, role, level, &slots, 1, out)


cdef spt_status as_damage(Windows* walk, spt_status status) noexcept nogil:
    if status != SPT_ERROR_LAYOUT:
        return status
    walk.flow.job.error.status = SPT_ERROR_FORMAT
    return SPT_ERROR_FORMAT if walk.only_checks or walk.is_slab else report_damage(walk.flow.budget, &walk.stored)


cdef spt_status read_positions(Windows* walk, int number, Slots offsets, int64_t lowest) noexcept nogil:
    cdef Array* ends = &walk.windows[number].ends
    return read(walk, POSITIONS, number, offsets, ends) or as_damage(
        walk, spti_check_positions(walk.flow.job, &walk.outline.levels[number], number, ends, offsets, lowest))


# Puts an empty window before the children of its first parent.
cdef spt_status place_window(Windows* walk, int number, int64_t parent) noexcept nogil:
    cdef Window* window = &walk.windows[number]
    cdef const Level* level = &walk.outline.levels[number]
    if not has_positions(level.type):
        window.next = parent * fanout(level) if number else walk.slices.begin
    elif read_positions(walk, number, Slots(parent, parent + 1), 0):
        return failure(walk.flow.job)
    else:
        window.next = index_at(&window.ends, 0)
    window.slots = window.children = Slots(window.next, window.next)
    window.is_placed = True
    return SPT_OK


# Follows the window above, which has just moved.
cdef spt_status take_parents(Windows* walk, int number) noexcept nogil:
    cdef Window* window = &walk.windows[number]
    cdef Slots parents = window_above(walk, number).slots
    window.children.begin = window.children.end
    if parents.begin == parents.end:
        return SPT_OK
    if not window.is_placed and place_window(walk, number, parents.begin):
        return failure(walk.flow.job)
    # Each position is read once and in order, for the sake of a checksum over the whole array.
    if has_positions(walk.outline.levels[number].type) and read_positions(
        walk, number, Slots(parents.begin + 1, parents.end + 1), window.children.begin
    ):
        return failure(walk.flow.job)
    window.children.end = end_of(walk, number, parents.end - 1)
    return SPT_OK


# A window ends where a parent's children do, unless the children of its first parent are too many.
cdef int64_t window_end(Windows* walk, int number, int64_t begin, int64_t most) noexcept nogil:
    cdef int64_t first, end = walk.windows[number].children.end
    if begin == end:
        return end
    first = parent_of(walk, number, begin)
    if begin > begin_of(walk, number, first) or end_of(walk, number, first) - begin > most:
        return begin + min(most, end_of(walk, number, first) - begin)
    return end if end - begin <= most else begin_of(walk, number, parent_of(walk, number, begin + most))


cdef spt_status move_window(Windows* walk, int number, int64_t most) noexcept nogil:
    cdef Window* window = &walk.windows[number]
    cdef int level, end = region_end(&walk.stored.layout, number)
    if number == walk.last:
        window.next = max(window.next, min(walk.wanted.begin, window.children.end))
        most = min(most, walk.wanted.end - window.next)
    else:
        # The windows above share half a piece's room, as each costs positions besides its coordinates.
        most = most // 2 + 1
    window.slots = Slots(window.next, window_end(walk, number, window.next, most))
    for level in range(number, end):
        if has_coordinates(walk.stored.layout.types[level]) and read(
            walk, COORDINATES, level, window.slots, &walk.coordinates[level]
        ):
            return failure(walk.flow.job)
    return SPT_OK if number == walk.last else take_parents(walk, end)


# Moves each window that is used up.
cdef spt_status advance(Windows* walk, int64_t most) noexcept nogil:
    cdef int number = 0
    if walk.root.slots.end == 0:
        walk.root.slots.end = 1
        if take_parents(walk, 0):
            return failure(walk.flow.job)
    while number <= walk.last:
        if walk.windows[number].next == walk.windows[number].slots.end and move_window(walk, number, most):
            return failure(walk.flow.job)
        number = region_end(&walk.stored.layout, number)
    return SPT_OK


# Takes the last window, and from there up the parents of what is taken, with any before them that have no children.
cdef void take_slots(Windows* walk, Piece* piece) noexcept nogil:
    cdef Window* window = &walk.windows[walk.last]
    cdef Window* above
    cdef int level, number = walk.last
    window.taken, window.next = window.slots, window.slots.end
    while window != &walk.root:
        above = window_above(walk, number)
        for level in range(region_start(&walk.stored.layout, number - 1) if number else 0, number):
            piece.continues[level] = above.next < above.taken.end
        above.taken.begin = above.next
        if window.next == window.children.end:
            above.taken.end = above.next = above.slots.end
        else:
            above.taken.end = parent_of(walk, number, window.taken.end - 1) + 1
            above.next = above.taken.end - (end_of(walk, number, above.taken.end - 1) > window.next)
        window, number = above, region_start(&walk.stored.layout, number - 1) if number else 0


cdef spt_status place_positions(Windows* walk, int number, Level* level) noexcept nogil:
    cdef Slots taken = walk.windows[number].taken
    cdef int64_t i, first = window_above(walk, number).taken.begin
    if spti_array_new(walk.flow.job, &level.positions, index_dtype_for(level.slots), level.parents + 1):
        return failure(walk.flow.job)
    for i in range(level.parents):
        set_index(&level.positions, i + 1, max(0, min(end_of(walk, number, first + i), taken.end) - taken.begin))
    return SPT_OK


cdef spt_status number_slots(Job* job, Level* level, int64_t first) noexcept nogil:
    cdef int64_t i, coordinate = first % level.size
    if spti_array_new(job, &level.coordinates, index_dtype_for(level.size - 1), level.slots):
        return failure(job)
    for i in range(level.slots):
        set_index(&level.coordinates, i, coordinate)
        coordinate = coordinate + 1 if coordinate + 1 < level.size else 0
    return SPT_OK


cdef spt_status fill_level(Windows* walk, int number, Level* level) noexcept nogil:
    cdef int first = region_start(&walk.stored.layout, number)
    cdef const Window* window = &walk.windows[first]
    cdef Slots parents = window_above(walk, first).taken
    level.slots = window.taken.end - window.taken.begin
    if has_coordinates(level.type):
        level.coordinates = shared(&walk.coordinates[number])
        level.coordinates.data = element(&level.coordinates, window.taken.begin - window.slots.begin)
        level.coordinates.length = level.slots
    if first == walk.last:
        release_array(&walk.coordinates[number])
    if is_singleton(level.type):
        level.type |= SPT_SOA
        return SPT_OK
    if not has_positions(level.type):
        if level.slots == (parents.end - parents.begin) * fanout(level):
            return SPT_OK
        if is_dense(level.type) and number_slots(walk.flow.job, level, window.taken.begin):
            return failure(walk.flow.job)
        level.type = SPT_COMPRESSED
    return place_positions(walk, number, level)


# Below the last region that is walked there are no values, and so no arrays but those of levels without parents.
cdef spt_status fill_empty_level(Job* job, Level* level) noexcept nogil:
    level.slots = saturated_product(level.parents, fanout(level))
    if has_positions(level.type) and spti_array_new(job, &level.positions, SPT_INT32, 1):
        return failure(job)
    return spti_array_new(job, &level.coordinates, SPT_INT32, 0) if has_coordinates(level.type) else SPT_OK


cdef spt_status make_piece(Windows* walk, Piece* piece) noexcept nogil:
    cdef const Layout* layout = &walk.stored.layout
    cdef Job* job = walk.flow.job
    cdef int64_t shape[SPT_MAX_RANK]
    cdef Level* level
    cdef int number
    take_slots(walk, piece)
    memcpy(shape, walk.stored.shape, sizeof(shape))
    if is_dense(layout.types[0]):
        piece.start = walk.windows[0].taken.begin * level_weight(layout, 0)
        shape[layout.order[0]] = walk.windows[0].taken.end * level_weight(layout, 0) - piece.start
    piece.tensor = spti_tensor_new(job, shape, layout, walk.stored.dtype)
    if piece.tensor == NULL:
        return failure(job)
    for number in range(layout.levels):
        level = &piece.tensor.levels[number]
        level.type, level.parents = walk.outline.levels[number].type, (level - 1).slots if number else 1
        if fill_level(walk, number, level) if number < region_end(layout, walk.last) else fill_empty_level(job, level):
            return failure(job)
        piece.tensor.layout.types[number] = level.type
    return SPT_OK


# The coordinates of the children of one parent, each with its offset for a value.
cdef struct Slice:
    Flow flow
    Windows* walk
    int first    # level
    Slots rest


cdef spt_status next_of_slice(Flow* flow, Entries* batch) noexcept nogil:
    cdef Slice* slice = <Slice*>flow
    cdef Slots slots = Slots(slice.rest.begin, min(slice.rest.end, slice.rest.begin + batch_size(flow)))
    cdef int64_t i, outside = NO_FAULT
    cdef int column
    slice.rest.begin, flow.has_ended = slots.end, slots.end == slice.rest.end
    for column in range(flow.rank):
        if read(slice.walk, COORDINATES, slice.first + column, slots, &batch.columns[column]) or spti_find_outside(
            flow.job, &batch.columns[column], flow.shape[column], &outside
        ):
            return failure(flow.job)
        # The sort cannot take such a batch, and the walk will refuse it.
        if outside != NO_FAULT:
            return SPT_OK
    if spti_array_new(flow.job, values_of(batch), SPT_INT64, slots.end - slots.begin):
        return failure(flow.job)
    batch.count = slots.end - slots.begin
    for i in range(batch.count):
        set_index(values_of(batch), i, slots.begin + i)
    return SPT_OK


# No piece holds all of this slice, whose duplicates could lie anywhere.
cdef spt_status check_long_slice(Windows* walk, int first, int levels) noexcept nogil:
    cdef int64_t parent = window_above(walk, first).taken.begin, repeat = NO_FAULT
    cdef Slots slots = Slots(begin_of(walk, first, parent), end_of(walk, first, parent))
    cdef int64_t sizes[MAX_LEVELS]
    cdef int i
    if walk.windows[first].scanned == slots.end:
        return SPT_OK
    for i in range(levels):
        sizes[i] = walk.outline.levels[first + i].size
    cdef Flow* flow = spti_flow_new(walk.flow.budget, sizeof(Slice), next_of_slice, levels, sizes, SPT_INT64)
    if flow == NULL:
        return failure(walk.flow.job)
    (<Slice*>flow).walk, (<Slice*>flow).first, (<Slice*>flow).rest = walk, first, slots
    cdef spt_status status = spti_flow_sort(&flow) or spti_find_repeat(flow, &repeat)
    spti_flow_close(flow)
    if status == SPT_OK and repeat != NO_FAULT:
        return spti_refuse_repeat(walk.flow.job, first + levels - 1, repeat)
    walk.windows[first].scanned = slots.end
    return status


cdef spt_status check_piece(void* context) noexcept nogil:
    cdef Windows* walk = <Windows*>context
    cdef const Tensor* tensor = walk.piece.tensor
    cdef int64_t parent
    cdef int last, levels, first = 0
    cdef Origin origin
    cdef bint is_cut
    while first <= walk.last:
        last = region_end(&tensor.layout, first) - 1
        if has_coordinates(walk.stored.layout.types[first]) and tensor.levels[first].slots:
            origin = Origin(first=walk.windows[first].taken.begin, offsets=NULL, sibling=NULL)
            parent = window_above(walk, first).taken.begin
            is_cut = origin.first > max(begin_of(walk, first, parent), walk.wanted.begin if first == walk.last else 0)
            if is_cut and not walk.piece.continues[first]:
                origin.sibling = &walk.latest[first]
            if spti_check_coordinates(walk.flow.job, tensor, last, &origin):
                return failure(walk.flow.job)
            levels = spti_levels_to_sort(tensor, last)
            if is_cut and levels and check_long_slice(walk, first, levels):
                return failure(walk.flow.job)
        first = last + 1
    return SPT_OK


cdef spt_status validate(Windows* walk, Piece* piece) noexcept nogil:
    cdef const Array* coordinates
    cdef spt_status status
    cdef int level
    walk.piece = piece
    if walk.stored.is_trusted:
        status = check_piece(walk)
    else:
        status = spti_find_true_claims(walk.flow.job, piece.tensor, &walk.withdrawn, check_piece, walk)
    piece.withdrawn = walk.withdrawn
    for level in range(piece.tensor.layout.levels):
        coordinates = &piece.tensor.levels[level].coordinates
        if coordinates.length:
            walk.latest[level] = index_at(coordinates, coordinates.length - 1)
    return as_damage(walk, status)


cdef spt_status finish_walk(Windows* walk) noexcept nogil:
    cdef const Level* level
    cdef int number
    walk.flow.has_ended = True
    if walk.stored.verify == NULL:
        return SPT_OK
    for number in range(walk.stored.layout.levels):
        level = &walk.outline.levels[number]
        if has_positions(level.type) and level.parents == 0 and read_positions(walk, number, Slots(0, 1), 0):
            return failure(walk.flow.job)
    return walk.stored.verify(walk.stored.context, walk.flow.job)


cdef spt_status next_piece(Flow* flow, int64_t most, Piece* piece) noexcept nogil:
    cdef Windows* walk = <Windows*>flow
    cdef Array values
    cdef int level
    if walk.last < 0 or walk.root.next == 1 or walk.windows[walk.last].next == walk.wanted.end:
        release_piece(piece)
        return finish_walk(walk)
    # Memory that has been touched is far cheaper than new memory, and may still be in cache.
    memset(&values, 0, sizeof(values))
    if piece.tensor and piece.tensor.references == 1:
        move_array(&values, &piece.tensor.values)
        for level in range(walk.last, region_end(&walk.stored.layout, walk.last)):
            move_array(&walk.coordinates[level], &piece.tensor.levels[level].coordinates)
    release_piece(piece)
    if advance(walk, most) or make_piece(walk, piece) or validate(walk, piece):
        release_array(&values)
        return failure(flow.job)
    piece.tensor.values = values
    if walk.only_checks:
        return SPT_OK
    cdef Slots slots = walk.windows[walk.last].slots if flow.count else Slots(0, 0)
    if flow.job.step != WRITING:
        flow.job.done = saturated_product(slots.end, spti_dtype_size(flow.dtype))
        flow.job.total = saturated_product(flow.count, spti_dtype_size(flow.dtype))
    return read(walk, VALUES, 0, slots, &piece.tensor.values)


cdef void restart_windows(Flow* flow) noexcept nogil:
    cdef Windows* walk = <Windows*>flow
    cdef int level
    for level in range(walk.stored.layout.levels):
        release_array(&walk.windows[level].ends)
        release_array(&walk.coordinates[level])
    memset(walk.windows, 0, walk.stored.layout.levels * sizeof(Window))
    memset(&walk.root, 0, sizeof(Window))


cdef void release_windows(Flow* flow) noexcept nogil:
    restart_windows(flow)
    spti_tensor_release((<Windows*>flow).outline)


cdef inline bint has_arrays_to_check(const Level* level) noexcept nogil:
    return has_coordinates(level.type) and level.parents > 0


cdef extern Flow* spti_flow_of_stored(const Budget* budget, const Stored* stored) noexcept nogil:
    cdef Flow* flow = spti_flow_new(
        budget, sizeof(Windows), spti_list_next_piece, stored.layout.ndim, stored.shape, stored.dtype)
    cdef Windows* walk = <Windows*>flow
    if flow == NULL:
        return NULL
    walk.stored, flow.restart, flow.release = stored[0], restart_windows, release_windows
    walk.wanted.end = INT64_MAX
    walk.outline = spti_stored_outline(budget.job, stored)
    if walk.outline == NULL:
        spti_flow_close(flow)
        return NULL
    # Without values there are only the stored arrays to check, and the dense levels around them may be vast.
    walk.last = stored.layout.levels - 1
    while stored.values == 0 and walk.last >= 0 and not has_arrays_to_check(&walk.outline.levels[walk.last]):
        walk.last -= 1
    if walk.last >= 0:
        walk.last = region_start(&stored.layout, walk.last)
    flow.count = flow.most = stored.values
    flow.is_repeatable = True
    flow.next_piece, flow.layout, flow.is_presumed = next_piece, stored.layout, not stored.is_trusted
    if stored.is_shared:
        flow.shared_arrays = &walk.stored
    if stored.is_trusted:
        spti_note_stored_order(flow, &stored.layout)
        flow.is_unique = flow.is_sorted  # distant duplicates show only after some have been given
    return flow


cdef extern void spti_narrow_stored_flow(Flow* flow, Slots wanted) noexcept nogil:
    cdef Windows* walk = <Windows*>flow
    walk.wanted = wanted
    walk.stored.verify = NULL
    flow.shared_arrays = NULL
    flow.count = flow.most = wanted.end - wanted.begin


cdef extern Flow* spti_flow_of_slab(const Budget* budget, const Stored* stored, Slots slices) noexcept nogil:
    cdef Windows* walk = <Windows*>spti_flow_of_stored(budget, stored)
    if walk:
        walk.is_slab, walk.slices, walk.flow.has_ended = True, slices, slices.begin == slices.end
        walk.stored.verify = NULL
        walk.flow.shared_arrays = NULL
    return <Flow*>walk


# Reads an array to its end. With `checks`, it is one of positions.
cdef spt_status read_through(Windows* walk, Role role, int level, int64_t length, bint checks) noexcept nogil:
    cdef Array* elements = &walk.windows[level].ends
    cdef Slots slots = Slots(0, 0)
    cdef int64_t lowest = 0
    while slots.end < length:
        slots = Slots(slots.end, min(length, slots.end + piece_size(&walk.flow)))
        if read_positions(walk, level, slots, lowest) if checks else read(walk, role, level, slots, elements):
            return failure(walk.flow.job)
        lowest = index_at(elements, elements.length - 1) if checks else 0
        if spti_poll(walk.flow.job, False):
            return failure(walk.flow.job)
    return SPT_OK


# Makes the checks in the order of a load: our own checksums, every level's positions, and each region in turn.
cdef spt_status check_in_order(Windows* walk) noexcept nogil:
    cdef const Stored* stored = &walk.stored
    cdef Job* job = walk.flow.job
    cdef int level, levels = stored.layout.levels
    if stored.is_trusted and stored.verify:
        for level in range(levels):
            if read_through(walk, POSITIONS, level, stored.positions[level], False) or read_through(
                walk, COORDINATES, level, stored.coordinates[level], False
            ):
                return failure(job)
        if read_through(walk, VALUES, 0, stored.values, False) or stored.verify(stored.context, job):
            return failure(job)
    for level in range(levels):
        if has_positions(stored.layout.types[level]) and read_through(
            walk, POSITIONS, level, stored.positions[level], True
        ):
            return failure(job)
    walk.stored.verify = NULL
    walk.withdrawn = SPT_NONORDERED | SPT_NONUNIQUE
    for level in range(levels):
        if has_arrays_to_check(&walk.outline.levels[level]) and not is_singleton(stored.layout.types[level]):
            walk.last = level
            if spti_flow_each_piece(&walk.flow, NULL, NULL):
                return failure(job)
    return spti_fail(job, SPT_ERROR_FORMAT, "the file changed while it was read")


cdef spt_status report_damage(const Budget* budget, const Stored* stored) noexcept nogil:
    cdef Flow* flow = spti_flow_of_stored(budget, stored)
    if flow:
        (<Windows*>flow).only_checks = True
        check_in_order(<Windows*>flow)
    spti_flow_close(flow)
    return failure(budget.job)


cdef extern spt_status spti_report_damage(Job* job, const Stored* stored) noexcept nogil:
    cdef Budget budget = spti_budget(job, NULL, SCANNING_LIMIT)
    return report_damage(&budget, stored)
