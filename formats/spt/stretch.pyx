from libc.stdint cimport uint64_t
from libc.string cimport memcmp

from formats.spt cimport CHECKSUM_SIZE, OFFSET_SIZE, TABLE_ENTRY_SIZE, number_at, put_number
from formats.spt.checksum cimport spti_checksum, spti_checksums
from formats.spt.decode cimport MALFORMED, UNKNOWN_ENCODING, Verdict, spti_decode_column
from formats.spt.encode cimport ENCODER_ROOM, spti_encode_column
from formats.spt.encodings cimport body_length, integer_column, side_by_side
from formats.spt.input cimport longest_request, spti_take_at, spti_take_onto
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_OK
from sptstore.engine.base.array cimport Array, spti_copy_elements
from sptstore.engine.base.job cimport failure, spti_explain, spti_fail
from sptstore.engine.base.stream cimport contents, spti_bytes_reserve
from sptstore.engine.model.stored cimport COORDINATES, POSITIONS


cdef spt_status fail_at_block(Job* job, const FileArray* array, int64_t block, const char* pattern) noexcept nogil:
    if array.role == POSITIONS:
        spti_fail(job, SPT_ERROR_FORMAT, "block %ld of positions[%d] ", block, array.level)
    elif array.role == COORDINATES:
        spti_fail(job, SPT_ERROR_FORMAT, "block %ld of coordinates[%d] ", block, array.level)
    else:
        spti_fail(job, SPT_ERROR_FORMAT, "block %ld of the values ", block)
    return spti_explain(job, pattern)


cdef spt_status refuse_block(Job* job, const Stretch* stretch, int64_t index) noexcept nogil:
    return fail_at_block(job, stretch.array, stretch.first + index, "is damaged")


# Of block `index`, in rows that are `stride` bytes apart.
cdef Array column_at(const Stretch* stretch, int64_t index, const char* data, int64_t stride) noexcept nogil:
    cdef Array column = integer_column(data, block_rows(stretch, index), stretch.array.size, stride)
    column.dtype = stretch.array.dtype
    return column


cdef extern void spti_stretch_over(Stretch* stretch, const char* rows) noexcept nogil:
    cdef int64_t i
    stretch.edges[0] = rows
    for i in range(stretch.count):
        stretch.edges[i + 1] = stretch.edges[i] + block_size(stretch, i)


cdef extern spt_status spti_reserve_stretch(Job* job, Stretch* stretch) noexcept nogil:
    stretch.bytes.length = 0
    if spti_bytes_reserve(job, &stretch.bytes, stretch.count * block_size(stretch, 0) + ENCODER_ROOM):
        return failure(job)
    stretch.edges[0] = stretch.bytes.buffer.data
    return SPT_OK


cdef extern void spti_encode_stretch(Stretch* stretch, const char* rows) noexcept nogil:
    cdef int64_t i, number, stride = row_size(stretch.array)
    cdef char* out = stretch.bytes.buffer.data
    cdef Array column
    for i in range(stretch.count):
        for number in range(stretch.array.columns):
            column = column_at(stretch, i, rows + i * BLOCK_ROWS * stride + number * stretch.array.size, stride)
            out = spti_encode_column(&column, out, stretch.is_vector)
        stretch.edges[i + 1] = out


cdef void copy_block(const Stretch* stretch, int64_t index, int column, char* out) noexcept nogil:
    cdef Array source = column_at(stretch, index, stretch.edges[index], row_size(stretch.array))
    if column == ALL_COLUMNS:
        source.size = source.stride
    else:
        source.data += column * source.size
    cdef Array target = side_by_side(&source, out)
    spti_copy_elements(&target, &source, source.length)


cdef extern spt_status spti_decode_block(
    Job* job, const Stretch* stretch, int64_t index, int column, char* out
) noexcept nogil:
    cdef Span rest = span_between(stretch.edges[index], stretch.edges[index + 1])
    cdef int64_t number, size = stretch.array.size
    cdef Verdict verdict
    cdef Array target
    if not stretch.array.is_packed:
        copy_block(stretch, index, column, out)
        return SPT_OK
    for number in range(stretch.array.columns):
        if column == ALL_COLUMNS:
            target = column_at(stretch, index, out + number * size, row_size(stretch.array))
        else:
            target = column_at(stretch, index, out if number == column else NULL, size)
        verdict = spti_decode_column(&rest, &target, stretch.is_vector)
        if verdict == UNKNOWN_ENCODING:
            return fail_at_block(
                job, stretch.array, stretch.first + index,
                "is damaged, or has an encoding that is unknown here; a later sptstore may read it")
        if verdict == MALFORMED:
            return refuse_block(job, stretch, index)
    return SPT_OK if rest.start == rest.end else refuse_block(job, stretch, index)


cdef extern spt_status spti_take_column(Job* job, Input* input, Stretch* stretch, int64_t index) noexcept nogil:
    if spti_take_onto(job, input, &stretch.bytes, COLUMN_HEAD_SIZE):
        return failure(job)
    cdef int64_t length = body_length(contents(&stretch.bytes).end - COLUMN_HEAD_SIZE)
    # This keeps it within the reserved room, so the earlier edges stay where they are.
    if length > block_rows(stretch, index) * stretch.array.size:
        return refuse_block(job, stretch, index)
    if spti_take_onto(job, input, &stretch.bytes, length):
        return failure(job)
    stretch.edges[index + 1] = contents(&stretch.bytes).end
    return SPT_OK


cdef extern void spti_sum_stretch(Stretch* stretch) noexcept nogil:
    spti_checksums(stretch.edges, stretch.count, stretch.checksums, stretch.is_vector)


cdef extern char* spti_put_entry(uint32_t checksum, int64_t end, char* out, bint is_vector) noexcept nogil:
    cdef char* middle = put_number(out, end, OFFSET_SIZE)
    return put_number(middle, spti_checksum(checksum, span_between(out, middle), is_vector), CHECKSUM_SIZE)


cdef extern void spti_put_entries(const Stretch* stretch, int64_t offset, char* out) noexcept nogil:
    cdef int64_t i
    for i in range(stretch.count):
        out = spti_put_entry(
            stretch.checksums[i], offset + (stretch.edges[i + 1] - stretch.edges[0]), out, stretch.is_vector)


cdef extern spt_status spti_compare_entries(
    Job* job, const FileArray* array, int64_t first, int64_t count, const char* expected, const char* found
) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        if memcmp(expected + i * TABLE_ENTRY_SIZE, found + i * TABLE_ENTRY_SIZE, TABLE_ENTRY_SIZE):
            return fail_at_block(job, array, first + i, "is damaged: it fails its checksum")
    return SPT_OK


# Sets the edges from the table's entries, once it is sure that they lie within the array and the reserved room.
cdef spt_status place_blocks(Job* job, Stretch* stretch, uint64_t start, const char* entries) noexcept nogil:
    cdef const FileArray* array = stretch.array
    cdef uint64_t end
    cdef int64_t i
    if start < <uint64_t>array.start:
        return refuse_block(job, stretch, 0)
    for i in range(stretch.count):
        end = number_at(entries + i * TABLE_ENTRY_SIZE, OFFSET_SIZE)
        if not start < end <= <uint64_t>array.table or end - start > <uint64_t>block_size(stretch, i):
            return refuse_block(job, stretch, i)
        if stretch.first + i + 1 == block_count(array) and end != <uint64_t>array.table:
            return refuse_block(job, stretch, i)
        stretch.edges[i + 1] = stretch.edges[i] + (end - start)
        start = end
    return SPT_OK


cdef extern spt_status spti_fetch_stretch(
    Job* job, const Stream* file, Stretch* stretch, char* place, bint is_there
) noexcept nogil:
    cdef const FileArray* array = stretch.array
    cdef char table[(1 + MAX_STRETCH_BLOCKS) * TABLE_ENTRY_SIZE]  # starts with the entry before the stretch's
    cdef char expected[MAX_STRETCH_BLOCKS * TABLE_ENTRY_SIZE]
    cdef char* entries = table + TABLE_ENTRY_SIZE
    cdef int64_t start, before = TABLE_ENTRY_SIZE if stretch.first else 0
    if spti_take_at(
        job, file, array.table + stretch.first * TABLE_ENTRY_SIZE - before, entries - before,
        before + stretch.count * TABLE_ENTRY_SIZE,
    ):
        return failure(job)
    if place == NULL and spti_reserve_stretch(job, stretch):
        return failure(job)
    if array.is_packed:
        start = <int64_t>number_at(table, OFFSET_SIZE) if stretch.first else array.start
        if place_blocks(job, stretch, start, entries):
            return failure(job)
    else:
        start = array.start + stretch.first * BLOCK_ROWS * row_size(array)
        spti_stretch_over(stretch, place if place else stretch.bytes.buffer.data)
    cdef Span blocks = stretch_bytes(stretch)
    if not is_there and spti_take_at(job, file, start, <char*>blocks.start, blocks.end - blocks.start):
        return failure(job)
    spti_sum_stretch(stretch)
    spti_put_entries(stretch, start, expected)
    return spti_compare_entries(job, array, stretch.first, stretch.count, expected, entries)


cdef extern spt_status spti_announce_blocks(
    Job* job, const Stream* file, const FileArray* array, int64_t first, int64_t count
) noexcept nogil:
    cdef int64_t before = array.table + max(first - 1, 0) * TABLE_ENTRY_SIZE
    cdef int64_t last = array.table + (first + count - 1) * TABLE_ENTRY_SIZE
    cdef int64_t start = array.start, end = 0
    if (
        spti_take_at(job, file, before, NULL, last + TABLE_ENTRY_SIZE - before)
        or (first and spti_take_at(job, file, before, <char*>&start, OFFSET_SIZE))
        or spti_take_at(job, file, last, <char*>&end, OFFSET_SIZE)
    ):
        return failure(job)
    # A damaged table is refused when its blocks are fetched.
    if not array.start <= start < end <= array.table:
        return SPT_OK
    return spti_take_at(job, file, start, NULL, min(end - start, 2 * longest_request(job)))
