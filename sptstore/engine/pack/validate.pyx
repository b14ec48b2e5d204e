from libc.stdint cimport uint8_t
from libc.string cimport memchr, memset

from sptstore.engine.base cimport (
    MAX_LEVELS, SPT_COMPRESSED, SPT_ERROR_FORMAT, SPT_ERROR_LAYOUT, SPT_LOOSE_COMPRESSED, SPT_NONORDERED, SPT_NONUNIQUE,
    SPT_OK, STRIP, is_loose, is_ordered, is_singleton, is_unique, saturated_product, saturated_sum,
)
from sptstore.engine.base.array cimport (
    index_at, part_of, set_index, spti_array_detach, spti_array_new, spti_store_indices, tail,
)
from sptstore.engine.base.dtypes cimport index_dtype_for
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, spti_for_ranges
from sptstore.engine.model.columns cimport (
    spti_ascends_in_segments, spti_check_order, spti_compare_neighbours, spti_find_outside,
)
from sptstore.engine.model.entries cimport Entries, clear_entries, release_entries, values_of
from sptstore.engine.model.layout cimport region_end, region_start
from sptstore.engine.model.level cimport children, fanout, spti_list_parents, spti_slot_parents
from sptstore.engine.model.level_type cimport has_coordinates, has_positions
from sptstore.engine.model.tensor cimport spti_tensor_new, spti_tensor_release
from sptstore.engine.sort.sort cimport spti_sort


cdef spt_status check_lengths(Job* job, Tensor* tensor) noexcept nogil:
    cdef int64_t length, slots = 1
    cdef Level* level
    cdef bint loose
    cdef int number
    for number in range(tensor.layout.levels):
        level = &tensor.levels[number]
        level.parents, loose = slots, is_loose(level.type)
        if has_positions(level.type):
            length = saturated_sum(saturated_product(level.parents, 1 + loose), not loose)
            if not 0 <= level.positions.length - length <= loose:
                return spti_fail(
                    job, SPT_ERROR_LAYOUT, "positions[%d] has length %ld, but %ld parent slots need %ld",
                    number, level.positions.length, level.parents, length)
            slots = level.coordinates.length if level.parents or loose else 0
        else:
            slots = saturated_product(slots, fanout(level))
        level.slots = slots
        if has_coordinates(level.type) and level.coordinates.length != slots:
            return spti_fail(
                job, SPT_ERROR_LAYOUT, "coordinates[%d] has length %ld, but its level has %ld slots",
                number, level.coordinates.length, slots)
    if tensor.values.length != slots:
        return spti_fail(
            job, SPT_ERROR_LAYOUT, "values has length %ld, but the levels have %ld entries",
            tensor.values.length, slots)
    return SPT_OK


cdef extern Tensor* spti_stored_outline(Job* job, const Stored* stored) noexcept nogil:
    cdef Tensor* outline = spti_tensor_new(job, stored.shape, &stored.layout, stored.dtype)
    cdef Level* level
    cdef int number
    if outline == NULL:
        return NULL
    outline.values.length = stored.values
    for number in range(outline.layout.levels):
        level = &outline.levels[number]
        level.positions.length, level.coordinates.length = stored.positions[number], stored.coordinates[number]
        if is_loose(level.type):
            level.type ^= SPT_LOOSE_COMPRESSED | SPT_COMPRESSED
    if check_lengths(job, outline) == SPT_OK:
        return outline
    job.error.status = SPT_ERROR_FORMAT
    spti_tensor_release(outline)
    return NULL


cdef extern spt_status spti_check_positions(
    Job* job, const Level* level, int number, const Array* positions, Slots offsets, int64_t lowest
) noexcept nogil:
    cdef int64_t i, first = index_at(positions, 0), last = index_at(positions, positions.length - 1)
    cdef bint ascends = False, ends = offsets.end == level.parents + 1
    if offsets.begin == 0 and first != 0:
        return spti_fail(job, SPT_ERROR_LAYOUT, "positions[%d] at offset 0 is %ld, but must start at 0", number, first)
    # The scan in vectors only says whether there is a fault. It takes a negative position for a vast one.
    if spti_check_order(job, positions, 1, positions.length, NULL, &ascends):
        return failure(job)
    if not (ascends and lowest <= first <= last <= level.slots):
        for i in range(positions.length):
            if index_at(positions, i) < lowest:
                return spti_fail(
                    job, SPT_ERROR_LAYOUT, "positions[%d] decreases at offset %ld, from %ld to %ld",
                    number, offsets.begin + i, lowest, index_at(positions, i))
            lowest = index_at(positions, i)
            if lowest > level.slots and not (ends and i == positions.length - 1):
                return spti_fail(
                    job, SPT_ERROR_LAYOUT, "positions[%d] at offset %ld is %ld, but coordinates[%d] has length %ld",
                    number, offsets.begin + i, lowest, number, level.slots)
    if ends and last != level.slots:
        return spti_fail(
            job, SPT_ERROR_LAYOUT, "positions[%d] ends with %ld at offset %ld, but coordinates[%d] has length %ld",
            number, last, level.parents, number, level.slots)
    return SPT_OK


# Finds the first parent whose segment does not continue from the one before.
cdef int64_t find_break(void* context, Range part) noexcept nogil:
    cdef Level level = (<Level*>context)[0]
    cdef int64_t parent, end = children(&level, part.begin - 1).end if part.begin else 0
    cdef Slots segment
    for parent in range(part.begin, part.end):
        segment = children(&level, parent)
        if segment.begin != end or segment.end < end:
            return parent
        end = segment.end
    return NO_FAULT


cdef extern spt_status spti_check_structure(Job* job, Tensor* tensor, bint* has_gaps) noexcept nogil:
    cdef int64_t end, parent = NO_FAULT
    cdef Level* level
    cdef int number
    if check_lengths(job, tensor):
        return failure(job)
    for number in range(tensor.layout.levels):
        level = &tensor.levels[number]
        if is_loose(level.type):
            if spti_for_ranges(job, level.parents, GRAIN, find_break, level, &parent):
                return failure(job)
            end = children(level, level.parents - 1).end if level.parents else 0
            has_gaps[0] = has_gaps[0] or parent != NO_FAULT or end != level.slots
        elif has_positions(level.type) and spti_check_positions(
            job, level, number, &level.positions, Slots(0, level.parents + 1), 0
        ):
            return failure(job)
    return SPT_OK


cdef struct Region:
    const Level* levels
    int length
    int unique_length  # siblings differ within this many levels; above `length` if they need not
    bint has_order     # in any of its levels
    bint hides_repeats  # it is unique, but its order does not bring duplicates together
    bint must_descend  # a trial, in place of the levels' own order
    Array columns[MAX_LEVELS]
    Entries sorted     # for a region that is unique but not ordered: parent, coordinates, slot


# Marks each slot that would be wrong if the slot before it were its sibling.
cdef void mark_suspects(const Region* region, int64_t start, int64_t count, uint8_t* suspects) noexcept nogil:
    cdef uint8_t depths[STRIP]
    cdef uint8_t descends[STRIP]
    cdef uint8_t depth, unique_length = region.unique_length
    cdef int64_t i
    spti_compare_neighbours(region.columns, region.length, start, count, depths, descends)
    for i in range(count):
        suspects[i] = depths[i] > unique_length
    if region.must_descend:
        for i in range(count):
            suspects[i] |= not descends[i]
        return
    for depth in range(1, region.length + 1):
        if is_ordered(region.levels[depth - 1].type):
            for i in range(count):
                suspects[i] |= descends[i] & (depths[i] == depth)


# A first child has no sibling before it. Goes on from `parent`, and returns the first whose children start later.
cdef int64_t clear_first_children(Level level, int64_t parent, Slots strip, uint8_t* suspects) noexcept nogil:
    cdef int64_t first_child
    while parent < level.parents:
        first_child = children(&level, parent).begin
        if first_child >= strip.end:
            break
        if first_child >= strip.begin:
            suspects[first_child - strip.begin] = False
        parent += 1
    return parent


cdef int64_t find_bad_neighbour(void* context, Range part) noexcept nogil:
    cdef Region* region = <Region*>context
    cdef uint8_t suspects[STRIP]
    cdef const uint8_t* found
    cdef int64_t count, parent = 0, start = part.begin
    spti_list_parents(region.levels, start, 1, &parent)
    while start < part.end:
        count = min(<int64_t>STRIP, part.end - start)
        mark_suspects(region, start, count, suspects)
        parent = clear_first_children(region.levels[0], parent, Slots(begin=start, end=start + count), suspects)
        found = <const uint8_t*>memchr(suspects, True, count)
        if found:
            return start + (found - suspects)
        start += count
    return NO_FAULT


cdef int64_t number_slots(void* context, Range part) noexcept nogil:
    cdef Region* region = <Region*>context
    cdef int64_t parents[STRIP]
    cdef int64_t i, count, start = part.begin
    while start < part.end:
        count = min(<int64_t>STRIP, part.end - start)
        spti_list_parents(region.levels, start, count, parents)
        spti_store_indices(&region.sorted.columns[0], start, count, parents)
        start += count
    for i in range(part.begin, part.end):
        set_index(values_of(&region.sorted), i, i)
    return NO_FAULT


cdef int64_t find_repeat(void* context, Range part) noexcept nogil:
    cdef Entries* entries = <Entries*>context
    cdef uint8_t depths[STRIP]
    cdef uint8_t descends[STRIP]
    cdef int64_t i, count, start = part.begin
    while start < part.end:
        count = min(<int64_t>STRIP, part.end - start)
        spti_compare_neighbours(entries.columns, entries.rank, start, count, depths, descends)
        for i in range(count):
            if depths[i] > entries.rank:
                return start + i
        start += count
    return NO_FAULT


cdef spt_status find_distant_repeat(Job* job, Region* region, int64_t* slot) noexcept nogil:
    cdef Entries* entries = &region.sorted
    cdef int64_t count = region.levels.slots
    cdef int i
    # Cell Ranger writes every column's rows in descending order, which rules out a repeat without a sort.
    region.must_descend = True
    if spti_for_ranges(job, count, GRAIN, find_bad_neighbour, region, slot):
        return failure(job)
    if slot[0] == NO_FAULT:
        return SPT_OK
    clear_entries(entries, region.unique_length + 1)
    try:
        for i in range(region.unique_length):
            entries.columns[i + 1] = region.columns[i]
            if spti_array_detach(job, &entries.columns[i + 1], region.columns[i].dtype):
                return failure(job)
        if (
            spti_array_new(job, &entries.columns[0], index_dtype_for(region.levels.parents), count)
            or spti_array_new(job, values_of(entries), index_dtype_for(count), count)
            or spti_for_ranges(job, count, GRAIN, number_slots, region, NULL)
            or spti_sort(job, entries.columns, entries.rank, entries.rank + 1)
            or spti_for_ranges(job, count, GRAIN, find_repeat, entries, slot)
        ):
            return failure(job)
        if slot[0] != NO_FAULT:
            slot[0] = index_at(values_of(entries), slot[0])
        return SPT_OK
    finally:
        release_entries(entries)


# Returns False, with nothing described, unless `level` is the last of its region.
cdef bint describe_region(const Tensor* tensor, int level, Region* region) noexcept nogil:
    cdef bint repeats_are_adjacent = True
    cdef int i, first = region_start(&tensor.layout, level)
    if region_end(&tensor.layout, level) != level + 1:
        return False
    region.levels, region.length = &tensor.levels[first], level + 1 - first
    region.unique_length, region.has_order, region.must_descend = region.length + 1, False, False
    for i in range(region.length):
        region.columns[i] = tail(&region.levels[i].coordinates, 0)
        region.has_order = region.has_order or is_ordered(region.levels[i].type)
        if region.unique_length > region.length:
            repeats_are_adjacent = repeats_are_adjacent and is_ordered(region.levels[i].type)
            if is_unique(region.levels[i].type):
                region.unique_length = i + 1
    region.hides_repeats = region.unique_length <= region.length and not repeats_are_adjacent
    return True


cdef inline int64_t offset_of(const Origin* origin, int64_t slot) noexcept nogil:
    if origin == NULL:
        return slot
    return origin.offsets[slot] if origin.offsets else origin.first + slot


cdef extern spt_status spti_refuse_repeat(Job* job, int level, int64_t offset) noexcept nogil:
    return spti_fail(
        job, SPT_ERROR_LAYOUT, "coordinates[%d] has a duplicate at offset %ld, but its level is unique", level, offset)


# Checks a slot against the sibling before it, which has these coordinates.
cdef spt_status check_pair(
    Job* job, const Region* region, int first, const int64_t* sibling, int64_t slot, const Origin* origin
) noexcept nogil:
    cdef int same = 0
    while same < region.length and index_at(&region.columns[same], slot) == sibling[same]:
        same += 1
    if same >= region.unique_length:
        return spti_refuse_repeat(job, first + region.unique_length - 1, offset_of(origin, slot))
    if same < region.length and is_ordered(region.levels[same].type):
        if index_at(&region.columns[same], slot) < sibling[same]:
            return spti_fail(
                job, SPT_ERROR_LAYOUT, "coordinates[%d] is out of order at offset %ld, but its level is ordered",
                first + same, offset_of(origin, slot))
    return SPT_OK


# The first of some slots whose coordinate is out of range, or NO_FAULT. Any thread may ask.
cdef int64_t find_outside(const Level* level, int64_t begin, int64_t end) noexcept nogil:
    cdef Array coordinates = part_of(&level.coordinates, begin, end - begin)
    cdef int64_t outside = NO_FAULT
    cdef Job alone
    memset(&alone, 0, sizeof(alone))
    alone.threads = 1
    spti_find_outside(&alone, &coordinates, level.size, &outside)
    return NO_FAULT if outside == NO_FAULT else begin + outside


# A shortcut for the columns of CSR and their like. False says nothing.
cdef bint is_plainly_sound(const Level* level, Slots slots) noexcept nogil:
    cdef int64_t[2] parents = [slots.begin, slots.end - 1]
    if level.type != SPT_COMPRESSED or slots.begin >= slots.end:
        return False
    spti_slot_parents(level, parents, 2)
    cdef Array starts = part_of(&level.positions, parents[0] + 1, parents[1] - parents[0])
    return spti_ascends_in_segments(&level.coordinates, slots.begin, slots.end, &starts, level.size)


# Makes every check of a range while it is in cache.
cdef int64_t find_bad_slot(void* context, Range part) noexcept nogil:
    cdef Region* region = <Region*>context
    cdef int64_t slot, fault = NO_FAULT
    cdef int i
    if region.length == 1 and is_plainly_sound(region.levels, Slots(max(part.begin - 1, 0), part.end)):
        return NO_FAULT
    for i in range(region.length):
        slot = find_outside(&region.levels[i], part.begin, part.end)
        if slot != NO_FAULT:
            fault = part.end = slot
    slot = find_bad_neighbour(region, part) if region.has_order and part.begin < part.end else NO_FAULT
    return fault if slot == NO_FAULT else slot


cdef spt_status refuse_slot(
    Job* job, const Region* region, int first, int64_t slot, const Origin* origin
) noexcept nogil:
    cdef int64_t sibling[MAX_LEVELS]
    cdef int i
    for i in range(region.length):
        if find_outside(&region.levels[i], slot, slot + 1) != NO_FAULT:
            return spti_fail(
                job, SPT_ERROR_LAYOUT, "coordinates[%d] at offset %ld is %ld, out of range for a level of size %ld",
                first + i, offset_of(origin, slot), index_at(&region.columns[i], slot), region.levels[i].size)
    for i in range(region.length):
        sibling[i] = index_at(&region.columns[i], slot - 1)
    return check_pair(job, region, first, sibling, slot, origin)


cdef extern spt_status spti_check_coordinates(
    Job* job, const Tensor* tensor, int level, const Origin* origin
) noexcept nogil:
    cdef int64_t slot = NO_FAULT
    cdef Region region
    if not has_coordinates(tensor.levels[level].type) or not describe_region(tensor, level, &region):
        return SPT_OK
    cdef int first = level + 1 - region.length
    if spti_for_ranges(job, region.levels.slots, GRAIN, find_bad_slot, &region, &slot):
        return failure(job)
    if slot != 0 and origin and origin.sibling and region.has_order:
        if check_pair(job, &region, first, origin.sibling, 0, origin):
            return failure(job)
    if slot != NO_FAULT:
        return refuse_slot(job, &region, first, slot, origin)
    if region.hides_repeats and find_distant_repeat(job, &region, &slot):
        return failure(job)
    if slot == NO_FAULT:
        return SPT_OK
    return spti_refuse_repeat(job, first + region.unique_length - 1, offset_of(origin, slot))


cdef extern bint spti_slots_are_sound(const Tensor* tensor, int level, Slots slots) noexcept nogil:
    cdef Range later = Range(number=0, begin=slots.begin + 1, end=slots.end, worker=0)
    cdef Region region
    if is_plainly_sound(&tensor.levels[level], slots):
        return True
    if find_outside(&tensor.levels[level], slots.begin, slots.end) != NO_FAULT:
        return False
    if later.begin >= later.end or not describe_region(tensor, level, &region) or not region.has_order:
        return True
    return find_bad_neighbour(&region, later) == NO_FAULT


cdef extern int spti_levels_to_sort(const Tensor* tensor, int level) noexcept nogil:
    cdef Region region
    return region.unique_length if describe_region(tensor, level, &region) and region.hides_repeats else 0


cdef extern spt_status spti_find_true_claims(
    Job* job, Tensor* tensor, spt_level_type* withdrawn, Check check, void* context
) noexcept nogil:
    cdef spt_level_type both = SPT_NONORDERED | SPT_NONUNIQUE
    cdef spt_level_type[4] choices = [0, SPT_NONORDERED, SPT_NONUNIQUE, both]
    cdef Layout claimed = tensor.layout
    cdef spt_status status = SPT_OK
    cdef bint has_singletons = False
    cdef int i, level
    for level in range(claimed.levels):
        has_singletons |= is_singleton(claimed.types[level])
    for i in range(4):
        if withdrawn[0] & ~choices[i] or (has_singletons and choices[i] not in (0, both)):
            continue
        tensor.layout = claimed
        withdraw_claims(&tensor.layout, choices[i])
        for level in range(claimed.levels):
            tensor.levels[level].type = tensor.layout.types[level]
        status = check(context)
        if status != SPT_ERROR_LAYOUT:
            withdrawn[0], job.error.status = choices[i], status
            break
    return status
