from libc.stdint cimport INT32_MAX, int64_t
from libc.stdlib cimport free
from libc.string cimport memset

from formats.spt cimport BLOCK_ROWS, low_bits
from formats.spt.cutter cimport Cutter, spti_cut_rows, spti_cutter_release
from formats.spt.header cimport MAX_FILE_ARRAYS, FileArray, Header, row_size, spti_count_slots, spti_file_arrays
from formats.spt.input cimport spti_take
from formats.spt.spool cimport Spool, spti_spool_add, spti_spool_clear, spti_spool_rewind
from formats.spt.stretch cimport (
    MAX_STRETCH_BLOCKS, Stretch, spti_reserve_stretch, spti_stretch_over, spti_sum_stretch, spti_take_column,
    start_stretch, stretch_bytes, stretch_size,
)
from formats.spt.writer cimport BlockSum, Writer, spti_put_spooled, spti_put_stretch, spti_write_spt_file
from sptstore.engine.base cimport MAX_LEVELS, SPT_ERROR_LAYOUT, SPT_OK, is_loose
from sptstore.engine.base.array cimport part_of, release_array, spti_array_copy, spti_array_new, spti_copy_elements
from sptstore.engine.base.job cimport Job, failure, spti_fail, spti_poll
from sptstore.engine.base.memory cimport spti_allocate, spti_buffer_release
from sptstore.engine.base.parallel cimport GRAIN
from sptstore.engine.base.stream cimport Bytes, contents, spti_bytes_append, spti_bytes_reserve
from sptstore.engine.base.text cimport Span, span_between, span_length
from sptstore.engine.model.columns cimport Bounds, spti_column_bounds
from sptstore.engine.model.layout cimport OPEN_WIDTH
from sptstore.engine.model.level_type cimport has_positions
from sptstore.engine.model.stored cimport COORDINATES, POSITIONS, VALUES, ArraySink, Role
from sptstore.engine.model.tensor cimport Tensor, spti_tensor_new, spti_tensor_release
from sptstore.engine.pack.widths cimport IndexTypes
from sptstore.engine.stream.budget cimport Budget
from sptstore.engine.stream.packer cimport Packed
from sptstore.engine.stream.pieces cimport spti_measure, spti_pack_into, spti_prepare_packing


cdef enum:
    MOST_IN_MEMORY = 48 << 20  # bytes of blocks, which then need not be written twice
    BYTES_FOR_A_SUM = 64       # of blocks, which are seldom so short


# One of the arrays that are appended to. Those of an AoS region are joined at the end.
cdef struct Held:
    FileArray array  # with the rows so far
    Spool blocks
    Spool sums       # of packed blocks
    Bytes left_over  # fewer rows than a block, not yet packed


cdef struct Sink:
    const Budget* budget
    Header header
    Cutter cutter
    Held* growing
    Held held[MAX_FILE_ARRAYS]  # positions by level, coordinates by level, and values


cdef inline Held* held_for(Sink* sink, Role role, int level) noexcept nogil:
    return &sink.held[<int>role * MAX_LEVELS + level]


# How many arrays make up one of the file's.
cdef inline int held_count(const FileArray* array) noexcept nogil:
    return array.columns if array.role == COORDINATES else 1


cdef spt_status hold_stretch(void* context, const Stretch* stretch) noexcept nogil:
    cdef Sink* sink = <Sink*>context
    cdef BlockSum sums[MAX_STRETCH_BLOCKS]
    cdef int64_t i
    for i in range(stretch.count):
        sums[i] = BlockSum(size=stretch.edges[i + 1] - stretch.edges[i], checksum=stretch.checksums[i])
    return (
        spti_spool_add(sink.budget.job, &sink.growing.blocks, stretch_bytes(stretch))
        or spti_spool_add(sink.budget.job, &sink.growing.sums, span_between(<char*>sums, <char*>(sums + stretch.count)))
    )


cdef void clear_held(Held* held) noexcept nogil:
    spti_spool_clear(&held.blocks)
    spti_spool_clear(&held.sums)


cdef spt_status pack_rows(Sink* sink, Held* held, Span rows) noexcept nogil:
    cdef FileArray part = held.array
    part.rows = span_length(rows) // row_size(&part)
    sink.growing = held
    return spti_cut_rows(sink.budget.job, &sink.cutter, &part, rows.start, hold_stretch, sink) if part.rows else SPT_OK


cdef spt_status pack_left_over(Sink* sink, Held* held) noexcept nogil:
    cdef Span rows = contents(&held.left_over)
    held.left_over.length = 0
    return pack_rows(sink, held, rows)


cdef spt_status add_rows(Sink* sink, Held* held, const char* rows, int64_t count) noexcept nogil:
    cdef Job* job = sink.budget.job
    cdef int64_t block_size = BLOCK_ROWS * row_size(&held.array), size = count * row_size(&held.array)
    cdef const char* end = rows + size
    held.array.rows += count
    if not held.array.is_packed:
        return spti_spool_add(job, &held.blocks, span_between(rows, end))
    cdef const char* first_block = rows + min(size, (block_size - held.left_over.length) % block_size)
    cdef const char* last_block = end - (end - first_block) % block_size
    if spti_bytes_append(job, &held.left_over, span_between(rows, first_block)):
        return failure(job)
    if held.left_over.length == block_size and pack_left_over(sink, held):
        return failure(job)
    return (
        pack_rows(sink, held, span_between(first_block, last_block))
        or spti_bytes_append(job, &held.left_over, span_between(last_block, end))
    )


cdef spt_status check_width(Job* job, const Held* held, const Array* indices) noexcept nogil:
    cdef Bounds bounds
    if indices.size <= held.array.size:
        return SPT_OK
    if spti_column_bounds(job, indices, 1, &bounds):
        return failure(job)
    if bounds.high > low_bits(8 * held.array.size):
        return spti_fail(
            job, SPT_ERROR_LAYOUT, "the index %lu is too wide for %d bits; raise `index_width`",
            bounds.high, 8 * held.array.size)
    return SPT_OK


# Gives indices the file's width, and each `copies` times, but for the very first.
cdef spt_status add_indices(Sink* sink, Held* held, const Array* indices, int copies) noexcept nogil:
    cdef Job* job = sink.budget.job
    cdef int64_t copy, skipped, done = 0
    cdef Array converted, source, target
    memset(&converted, 0, sizeof(converted))
    try:
        if check_width(job, held, indices) or spti_array_new(
            job, &converted, held.array.dtype, copies * min(indices.length, <int64_t>GRAIN)
        ):
            return failure(job)
        while done < indices.length:
            source = part_of(indices, done, min(indices.length - done, <int64_t>GRAIN))
            for copy in range(copies):
                target = part_of(&converted, copy, source.length)
                target.stride *= copies
                if spti_array_copy(job, &target, &source):
                    return failure(job)
            skipped = 0 if held.array.rows else copies - 1
            if add_rows(sink, held, converted.data + skipped * converted.size, copies * source.length - skipped):
                return failure(job)
            done += source.length
        return SPT_OK
    finally:
        release_array(&converted)


cdef spt_status append(void* context, Job* job, Role role, int level, const Array* elements) noexcept nogil:
    cdef Sink* sink = <Sink*>context
    cdef Held* held = held_for(sink, role, level)
    if elements.length == 0:
        return SPT_OK
    if role == VALUES:
        test_pattern(&sink.header.notes, elements, &sink.header.outline.layout)
    # One segment's end is also the next one's beginning, or the spare position.
    if role == POSITIONS and is_loose(sink.header.outline.layout.types[level]):
        return add_indices(sink, held, elements, 2)
    if elements.size != row_size(&held.array):
        return add_indices(sink, held, elements, 1)
    return add_rows(sink, held, elements.data, elements.length)


cdef spt_status restart(void* context, Job* _job) noexcept nogil:
    cdef Held* held = (<Sink*>context).held
    cdef int i
    for i in range(MAX_FILE_ARRAYS):
        clear_held(&held[i])
        held[i].array.rows = held[i].left_over.length = 0
    return SPT_OK


# The widths that the tensor would have in memory. Merging may leave it few enough entries for narrow positions.
cdef spt_status choose_widths(Pieces* tensor) noexcept nogil:
    cdef int stated = tensor.layout.pos_width
    cdef IndexTypes types
    cdef Packed measured
    if spti_prepare_packing(tensor, &types):
        return failure(tensor.flow.job)
    if stated == OPEN_WIDTH and tensor.flow.most > INT32_MAX:
        tensor.layout.pos_width = OPEN_WIDTH
        if spti_measure(tensor, &measured):
            return failure(tensor.flow.job)
        tensor.layout = measured.layout
    return SPT_OK


cdef spt_status begin_holding(Sink* sink, const Pieces* tensor) noexcept nogil:
    cdef const Budget* budget = sink.budget
    cdef FileArray arrays[MAX_FILE_ARRAYS]
    cdef Held* held
    cdef int i, column
    sink.header.outline = spti_tensor_new(budget.job, tensor.flow.shape, &tensor.layout, tensor.flow.dtype)
    if sink.header.outline == NULL:
        return failure(budget.job)
    cdef int count = spti_file_arrays(&sink.header, arrays)
    cdef int64_t room = min(budget.limit // 8, <int64_t>MOST_IN_MEMORY) // (tensor.layout.levels + 1)
    for i in range(count):
        for column in range(held_count(&arrays[i])):
            held = held_for(sink, arrays[i].role, arrays[i].level + column)
            held.array, held.blocks.budget, held.sums.budget = arrays[i], budget, budget
            held.blocks.room = 0 if arrays[i].role == POSITIONS else room
            held.sums.room = held.blocks.room // BYTES_FOR_A_SUM
            held.array.columns //= held_count(&arrays[i])
    return SPT_OK


cdef void complete_outline(Sink* sink, const Layout* layout) noexcept nogil:
    cdef Tensor* outline = <Tensor*>sink.header.outline
    cdef int i
    outline.layout = layout[0]
    for i in range(outline.layout.levels):
        outline.levels[i].type, outline.levels[i].slots = layout.types[i], held_for(sink, COORDINATES, i).array.rows
        outline.levels[i].positions.length = has_positions(layout.types[i])
    spti_count_slots(outline)


cdef spt_status end_appending(Sink* sink, const FileArray* array) noexcept nogil:
    cdef Held* held = held_for(sink, array.role, array.level)
    cdef int i
    for i in range(held_count(array)):
        if held[i].array.rows != array.rows:
            return spti_fail(
                sink.budget.job, SPT_ERROR_LAYOUT, "an array of level %d has length %ld, but the levels need %ld",
                array.level + i, held[i].array.rows, array.rows)
        if pack_left_over(sink, &held[i]) or spti_spool_rewind(&held[i].blocks) or spti_spool_rewind(&held[i].sums):
            return failure(sink.budget.job)
    return SPT_OK


cdef spt_status join_packed(Job* job, Held* held, Stretch* stretch) noexcept nogil:
    cdef int64_t block, column
    for block in range(stretch.count):
        for column in range(stretch.array.columns):
            if spti_take_column(job, &held[column].blocks.input, stretch, block):
                return failure(job)
    return SPT_OK


cdef spt_status join_unpacked(Job* job, Held* held, Stretch* stretch) noexcept nogil:
    cdef int64_t column, count = held_count(stretch.array), size = stretch_size(stretch)
    cdef char* rows = stretch.bytes.buffer.data
    cdef Array source, target
    spti_stretch_over(stretch, rows)
    if count == 1:
        return spti_take(job, &held.blocks.input, rows, size)
    if spti_bytes_reserve(job, &held.left_over, size // count):
        return failure(job)
    source.data, source.size, source.stride = held.left_over.buffer.data, stretch.array.size, stretch.array.size
    target.size, target.stride = source.size, row_size(stretch.array)
    for column in range(count):
        if spti_take(job, &held[column].blocks.input, source.data, size // count):
            return failure(job)
        target.data = rows + column * target.size
        spti_copy_elements(&target, &source, size // target.stride)
    return SPT_OK


# Makes the file's blocks from arrays that were held apart, or that were not cut into blocks.
cdef spt_status put_joined(Writer* writer, const FileArray* array, Held* held, Stretch* stretch) noexcept nogil:
    cdef Job* job = writer.job
    cdef int64_t first = 0
    stretch.is_vector = writer.is_vector
    while start_stretch(stretch, array, first):
        if spti_poll(job, False) or spti_reserve_stretch(job, stretch):
            return failure(job)
        if join_packed(job, held, stretch) if array.is_packed else join_unpacked(job, held, stretch):
            return failure(job)
        spti_sum_stretch(stretch)
        if spti_put_stretch(writer, stretch):
            return failure(job)
        first += stretch.count
    return SPT_OK


cdef spt_status put_held(void* context, Writer* writer, const FileArray* array) noexcept nogil:
    cdef Sink* sink = <Sink*>context
    cdef Held* held = held_for(sink, array.role, array.level)
    cdef spt_status status
    cdef int i
    if array.is_packed and held_count(array) == 1:
        status = spti_put_spooled(writer, &held.blocks, &held.sums)
    else:
        status = put_joined(writer, array, held, &sink.cutter.slots[0])
    for i in range(held_count(array)):
        clear_held(&held[i])
    return status


# The layout may claim less than it did at first.
cdef spt_status write_file(Sink* sink, const Layout* layout, Stream* stream, const Labels* labels) noexcept nogil:
    cdef FileArray arrays[MAX_FILE_ARRAYS]
    cdef Job* job = sink.budget.job
    complete_outline(sink, layout)
    cdef int i, count = spti_file_arrays(&sink.header, arrays)
    for i in range(count):
        if end_appending(sink, &arrays[i]):
            return failure(job)
    return spti_write_spt_file(job, sink.budget, stream, &sink.header, labels, put_held, sink)


cdef extern spt_status spti_spt_save_pieces(
    Stream* stream, Pieces* tensor, bint is_packed, const Notes* notes, const Labels* labels
) noexcept nogil:
    cdef Sink* sink = <Sink*>spti_allocate(tensor.job, 1, sizeof(Sink))
    cdef ArraySink arrays = ArraySink(append=append, restart=restart, context=sink)
    cdef Packed packed
    cdef int i
    if sink == NULL:
        return failure(tensor.job)
    sink.budget, sink.header.is_packed, sink.header.notes = tensor.flow.budget, is_packed, notes[0]
    cdef spt_status status = (
        choose_widths(tensor) or begin_holding(sink, tensor) or spti_pack_into(tensor, &arrays, &packed)
        or write_file(sink, &tensor.layout, stream, labels)
    )
    for i in range(MAX_FILE_ARRAYS):
        clear_held(&sink.held[i])
        spti_buffer_release(sink.held[i].left_over.buffer)
    spti_cutter_release(&sink.cutter)
    spti_tensor_release(<Tensor*>sink.header.outline)
    free(sink)
    return status
