from libc.stdint cimport INT64_MAX, uint8_t
from libc.string cimport memset

from sptstore.engine.base cimport (
    SPT_COMPRESSED, SPT_ERROR_LIMIT, SPT_INT32, SPT_INT64, SPT_LOOSE_COMPRESSED, SPT_OK, is_dense, is_loose,
    is_structured, saturated_product, saturated_sum, spt_dtype,
)
from sptstore.engine.base.array cimport (
    Array, index_at, part_of, release_array, spti_array_copy, spti_array_new, spti_copy_shifted, tail,
)
from sptstore.engine.base.dtypes cimport spti_dtype_size
from sptstore.engine.base.job cimport Job, failure, spti_fail, spti_poll
from sptstore.engine.model.columns cimport Bounds, spti_column_bounds
from sptstore.engine.model.entries cimport Entries, clear_entries, release_entries
from sptstore.engine.model.layout cimport OPEN_WIDTH, keeps_input_order, level_weight
from sptstore.engine.model.level cimport Level
from sptstore.engine.model.level_type cimport has_coordinates, has_positions
from sptstore.engine.model.stored cimport COORDINATES, POSITIONS, VALUES, Role
from sptstore.engine.model.tensor cimport Tensor, spti_tensor_new, spti_tensor_release, without_gaps
from sptstore.engine.pack.build cimport spti_to_layout
from sptstore.engine.pack.dense cimport spti_check_padding
from sptstore.engine.pack.duplicates cimport SUM
from sptstore.engine.pack.pack cimport Edges, spti_pack_piece
from sptstore.engine.pack.widths cimport (
    IndexTypes, spti_close_widths, spti_largest_coordinate, spti_largest_position, spti_plan_widths,
)
from sptstore.engine.stream.batches cimport share_batch
from sptstore.engine.stream.budget cimport spti_require_disk
from sptstore.engine.stream.flow cimport Piece, batch_size, spti_flow_each, spti_flow_each_piece
from sptstore.engine.stream.neighbours cimport Neighbours, reset_neighbours, spti_compare_batch


cdef enum:
    LONGEST_APPEND = 1 << 18  # elements, so that converting them stays in cache


cdef struct Packer:
    Job* job
    Flow* flow
    const ArraySink* sink
    Tensor* whole     # without arrays; each level's slots are those up to the latest entry's
    IndexTypes types
    Neighbours neighbours
    bint has_begun
    int64_t entries
    int64_t largest   # coordinate
    int64_t stride    # the entries to try in the next piece
    Packed* packed
    spt_level_type withdrawn  # what the layout has given up already


cdef inline int64_t last_coordinate(const Level* level) noexcept nogil:
    return index_at(&level.coordinates, level.slots - 1) if has_coordinates(level.type) else level.slots - 1


cdef extern bint spti_packs_in_pieces(const Layout* layout) noexcept nogil:
    return layout.levels > 0 and not is_structured(layout.types[layout.levels - 1])


cdef inline spt_dtype array_dtype(const Packer* packer, Role role) noexcept nogil:
    if role == VALUES:
        return packer.whole.dtype
    return packer.types.positions if role == POSITIONS else packer.types.coordinates


# Appends each element of `source` with `step` added; where `source` is NULL, `count` times `step` itself. Only indices
# may have a step.
cdef spt_status append_shifted(
    Packer* packer, Role role, int level, const Array* source, int64_t count, int64_t step
) noexcept nogil:
    cdef int64_t zero = 0, done = 0
    cdef Array rest, scratch, zeros = Array(<char*>&zero, count, 0, sizeof(zero), SPT_INT64, NULL)
    memset(&scratch, 0, sizeof(scratch))
    cdef spt_status status = spti_array_new(
        packer.job, &scratch, array_dtype(packer, role), min(count, <int64_t>LONGEST_APPEND))
    while status == SPT_OK and done < count:
        scratch.length = min(count - done, scratch.length)
        if source or step:
            rest = tail(source if source else &zeros, done)
            spti_copy_shifted(&scratch, &rest, scratch.length, step)
        status = packer.sink.append(packer.sink.context, packer.job, role, level, &scratch)
        status = status or spti_poll(packer.job, False)
        done += scratch.length
    release_array(&scratch)
    return status


# Appends an array of the piece from `start` on.
cdef spt_status append_array(
    Packer* packer, Role role, int level, const Array* array, int64_t start, int64_t end, int64_t step
) noexcept nogil:
    cdef Array part = part_of(array, start, end - start)
    if part.length == 0:
        return SPT_OK
    if step or part.dtype != array_dtype(packer, role) or part.stride != part.size:
        return append_shifted(packer, role, level, &part, part.length, step)
    return packer.sink.append(packer.sink.context, packer.job, role, level, &part)


# `firsts` has the piece's first slot in each level, counted in the whole, and `before` the slots that were there.
# `start` is added to the coordinates of level 0.
cdef spt_status hand_on(
    Packer* packer, Tensor* piece, int64_t start, const int64_t* firsts, const int64_t* before
) noexcept nogil:
    cdef int64_t first_parent = 0, parents_before = packer.has_begun
    cdef const Level* level
    cdef spt_level_type type
    cdef int number
    for number in range(piece.layout.levels):
        level, type = &piece.levels[number], packer.whole.levels[number].type
        if has_positions(type) and level.parents and (
            append_shifted(packer, POSITIONS, number, NULL, first_parent + 1 - parents_before, before[number])
            or append_array(packer, POSITIONS, number, &level.positions, 1, level.parents, firsts[number])
        ):
            return failure(packer.job)
        if has_coordinates(type) and append_array(
            packer, COORDINATES, number, &level.coordinates, before[number] - firsts[number], level.slots,
            0 if number else start,
        ):
            return failure(packer.job)
        first_parent, parents_before = firsts[number], before[number]
    return (
        append_shifted(packer, VALUES, 0, NULL, first_parent - parents_before, 0)
        or append_array(packer, VALUES, 0, &piece.values, 0, piece.values.length, 0))


# The checks that a whole tensor gets, on what there is of it so far.
cdef spt_status check_so_far(Packer* packer, int64_t entries) noexcept nogil:
    cdef Tensor* whole = packer.whole
    cdef IndexTypes types
    cdef int number
    whole.values.length = whole.levels[whole.layout.levels - 1].slots
    for number in range(whole.layout.levels):
        if whole.levels[number].slots == INT64_MAX:
            return spti_fail(
                packer.job, SPT_ERROR_LIMIT, "a tensor of this shape and layout would take more than 2^63 bytes")
    packer.packed.layout.pos_width, packer.packed.layout.crd_width = whole.layout.pos_width, whole.layout.crd_width
    return spti_check_padding(packer.job, whole, entries) or spti_close_widths(
        packer.job, &packer.packed.layout, spti_largest_position(whole), packer.largest, &types)


cdef spt_status join_piece(
    Packer* packer, Tensor* tensor, const Edges* piece, int64_t start, int64_t entries
) noexcept nogil:
    cdef int64_t firsts[MAX_LEVELS]
    cdef int64_t before[MAX_LEVELS]
    cdef int64_t first = 0
    cdef Level* level
    cdef int number
    for number in range(tensor.layout.levels):
        level = &packer.whole.levels[number]
        if is_dense(level.type):
            first = saturated_sum(saturated_product(first, level.size), piece.before[number])
        elif has_positions(level.type):
            first = level.slots - piece.continues[number]
        firsts[number], before[number] = first, level.slots
        level.slots = saturated_sum(first, tensor.levels[number].slots)
    if check_so_far(packer, packer.entries + entries):
        return failure(packer.job)
    if packer.sink and hand_on(packer, tensor, start, firsts, before):
        return failure(packer.job)
    packer.entries += entries
    packer.has_begun = True
    return SPT_OK


# Packs `stride` entries, unless the gaps between them would make a piece larger than a batch.
cdef spt_status try_piece(Packer* packer, const Entries* part, uint8_t* depths, bint* fits) noexcept nogil:
    cdef Tensor* tensor = spti_tensor_new(packer.job, packer.whole.shape, &packer.whole.layout, packer.whole.dtype)
    cdef Edges piece
    if tensor == NULL:
        return failure(packer.job)
    memset(&piece, 0, sizeof(piece))
    if packer.sink:
        piece.room = INT64_MAX if part.count == 1 else batch_size(packer.flow) * (
            8 * tensor.layout.levels + spti_dtype_size(tensor.dtype))
    cdef spt_status status = spti_pack_piece(packer.job, tensor, part, depths, &piece)
    fits[0] = piece.is_filled or packer.sink == NULL
    if status == SPT_OK and fits[0]:
        status = join_piece(packer, tensor, &piece, 0, part.count)
    spti_tensor_release(tensor)
    return status


cdef spt_status note_coordinates(Packer* packer, const Entries* batch) noexcept nogil:
    cdef int number
    for number in range(batch.rank):
        packer.whole.levels[number].coordinates = part_of(&batch.columns[number], 0, batch.count)
    packer.packed.last_outer = index_at(&batch.columns[0], batch.count - 1)
    return spti_largest_coordinate(packer.job, packer.whole, &packer.largest)


cdef spt_status pack_batch(void* context, Entries* batch) noexcept nogil:
    cdef Packer* packer = <Packer*>context
    cdef bint fits = False, is_sorted = not keeps_input_order(&packer.whole.layout)
    cdef int64_t start = 0
    cdef Entries part
    if note_coordinates(packer, batch) or (is_sorted and spti_compare_batch(packer.job, &packer.neighbours, batch)):
        return failure(packer.job)
    clear_entries(&part, 0)
    try:
        while start < batch.count:
            share_batch(&part, batch, start, min(packer.stride, batch.count - start))
            if try_piece(packer, &part, packer.neighbours.depths + start if is_sorted else NULL, &fits):
                return failure(packer.job)
            if fits:
                start += part.count
                packer.stride = max(packer.stride, 2 * part.count)
            else:
                packer.stride = part.count // 2
        return SPT_OK
    finally:
        release_entries(&part)


cdef spt_status note_stored_coordinates(Packer* packer, const Piece* piece) noexcept nogil:
    cdef const Level* outermost = piece.tensor.levels
    cdef Bounds bounds
    cdef int number
    for number in range(piece.tensor.layout.levels):
        packer.whole.levels[number].coordinates = tail(&piece.tensor.levels[number].coordinates, 0)
    if piece.start and outermost.coordinates.length and packer.whole.layout.crd_width != OPEN_WIDTH:
        if spti_column_bounds(packer.job, &outermost.coordinates, 1, &bounds):
            return failure(packer.job)
        packer.largest = max(packer.largest, piece.start + <int64_t>bounds.high)
    if outermost.slots:
        packer.packed.last_outer = piece.start // level_weight(&packer.whole.layout, 0) + last_coordinate(outermost)
    return spti_largest_coordinate(packer.job, packer.whole, &packer.largest)


cdef spt_status join_stored_piece(void* context, const Piece* piece) noexcept nogil:
    cdef Packer* packer = <Packer*>context
    cdef const Array* coordinates
    cdef Edges edges
    cdef int number
    packer.packed.withdrawn |= piece.withdrawn
    if piece.withdrawn & ~packer.withdrawn:
        packer.flow.has_ended = True
        return SPT_OK
    for number in range(piece.tensor.layout.levels):
        coordinates = &piece.tensor.levels[number].coordinates
        edges.before[number] = index_at(coordinates, 0) if coordinates.length else 0
        edges.continues[number] = piece.continues[number]
    edges.before[0] = piece.start // level_weight(&packer.whole.layout, 0)
    return note_stored_coordinates(packer, piece) or join_piece(
        packer, piece.tensor, &edges, piece.start, piece.tensor.values.length)


# Dense levels run on to their ends, and each level with positions gets its last ones.
cdef spt_status finish_packer(Packer* packer) noexcept nogil:
    cdef int64_t before[MAX_LEVELS]
    cdef int64_t parents = 1, parents_before = packer.has_begun
    cdef Tensor* whole = packer.whole
    cdef Level* level
    cdef int number
    for number in range(whole.layout.levels):
        level = &whole.levels[number]
        level.parents, before[number] = parents, level.slots
        if is_dense(level.type):
            level.slots = saturated_product(parents, level.size)
        packer.packed.slots[number] = parents = level.slots
    if check_so_far(packer, packer.entries):
        return failure(packer.job)
    if packer.sink == NULL:
        return SPT_OK
    for number in range(whole.layout.levels):
        level = &whole.levels[number]
        if has_positions(level.type) and append_shifted(
            packer, POSITIONS, number, NULL, level.parents + 1 - parents_before, level.slots
        ):
            return failure(packer.job)
        parents_before = before[number]
    return append_shifted(packer, VALUES, 0, NULL, parents - parents_before, 0)


# A run of dense levels is as large for one entry as for all, so it can be refused at once.
cdef spt_status require_dense_levels(const Packer* packer) noexcept nogil:
    cdef int64_t largest = 0, slots = 1
    cdef int number
    for number in range(packer.whole.layout.levels):
        if packer.whole.levels[number].size == 0:
            return SPT_OK
        if is_dense(packer.whole.levels[number].type):
            slots = saturated_product(slots, packer.whole.levels[number].size)
        else:
            slots = 1
        largest = max(largest, slots)
    return spti_require_disk(packer.flow.budget, largest, "a tensor of this shape and layout")


cdef extern spt_status spti_pack_flow(
    Flow* flow, bint takes_pieces, const int64_t* shape, const Layout* layout, const ArraySink* sink, Packed* packed
) noexcept nogil:
    cdef Layout plain = layout[0], planned = layout[0]
    cdef Packer packer
    cdef int number
    for number in range(plain.levels):
        if is_loose(plain.types[number]):
            plain.types[number] ^= SPT_LOOSE_COMPRESSED | SPT_COMPRESSED
    memset(&packer, 0, sizeof(packer))
    packer.job, packer.flow, packer.sink, packer.packed, packer.stride = flow.job, flow, sink, packed, INT64_MAX
    packed.layout, packed.last_outer, packer.withdrawn = layout[0], -1, packed.withdrawn
    packer.whole = spti_tensor_new(flow.job, shape, &plain, flow.dtype)
    if packer.whole == NULL:
        return failure(flow.job)
    cdef spt_status status = (
        spti_plan_widths(flow.job, shape, &planned, flow.most, &packer.types)
        or spti_largest_coordinate(flow.job, packer.whole, &packer.largest)
        or (require_dense_levels(&packer) if sink else SPT_OK)
    )
    if takes_pieces:
        status = status or spti_flow_each_piece(flow, join_stored_piece, &packer)
    else:
        status = status or spti_flow_each(flow, pack_batch, &packer)
    if status == SPT_OK and not packed.withdrawn & ~packer.withdrawn:
        status = finish_packer(&packer)
    reset_neighbours(&packer.neighbours)
    spti_tensor_release(packer.whole)
    return status


cdef extern IndexTypes spti_index_types(const Tensor* tensor) noexcept nogil:
    cdef IndexTypes types = IndexTypes(positions=SPT_INT32, coordinates=SPT_INT32)
    cdef int number
    for number in range(tensor.layout.levels):
        types.positions = tensor.levels[number].positions.dtype or types.positions
        types.coordinates = tensor.levels[number].coordinates.dtype or types.coordinates
    return types


# Of a loose level's pairs, the sink gets the first beginning and then the ends.
cdef spt_status hand_on_positions(Job* job, const Level* level, int number, const ArraySink* sink) noexcept nogil:
    cdef Array ends = tail(&level.positions, 1), plain, later
    if not is_loose(level.type):
        return sink.append(sink.context, job, POSITIONS, number, &level.positions)
    memset(&plain, 0, sizeof(plain))
    if spti_array_new(job, &plain, ends.dtype, level.parents + 1):
        return failure(job)
    ends.stride, ends.length, later = 2 * ends.stride, level.parents, tail(&plain, 1)
    cdef spt_status status = (
        spti_array_copy(job, &later, &ends) or sink.append(sink.context, job, POSITIONS, number, &plain))
    release_array(&plain)
    return status


cdef extern spt_status spti_pack_whole(
    Job* job, const Tensor* tensor, const ArraySink* sink, Packed* packed
) noexcept nogil:
    cdef const Tensor* compact = without_gaps(tensor)
    cdef const Level* level
    cdef int number
    packed.layout, packed.last_outer = tensor.layout, -1
    if sink and tensor.compact:
        if spti_to_layout(job, tensor, &tensor.layout, SUM, <Tensor**>&compact):
            return failure(job)
        try:
            return spti_pack_whole(job, compact, sink, packed)
        finally:
            spti_tensor_release(<Tensor*>compact)
    for number in range(tensor.layout.levels):
        level = &compact.levels[number]
        packed.slots[number] = level.slots
        if number == 0 and level.slots:
            packed.last_outer = last_coordinate(level)
        if sink and has_positions(level.type) and hand_on_positions(job, level, number, sink):
            return failure(job)
        if sink and has_coordinates(level.type) and sink.append(
            sink.context, job, COORDINATES, number, &level.coordinates
        ):
            return failure(job)
    return sink.append(sink.context, job, VALUES, 0, &compact.values) if sink else SPT_OK
