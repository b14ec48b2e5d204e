from libc.stdint cimport int64_t
from libc.stdlib cimport free

from formats.spt cimport BLOCK_ROWS, TABLE_ENTRY_SIZE
from formats.spt.header cimport block_count, row_size
from formats.spt.input cimport spti_take
from formats.spt.stretch cimport (
    ALL_COLUMNS, MAX_STRETCH_BLOCKS, Stretch, rows_of, spti_compare_entries, spti_decode_block, spti_put_entries,
    spti_reserve_stretch, spti_stretch_over, spti_sum_stretch, spti_take_column, start_stretch, stretch_size,
)
from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.job cimport failure, take_failure
from sptstore.engine.base.memory cimport spti_allocate, spti_buffer_release
from sptstore.engine.base.pipeline cimport MAX_SLOTS, Stages, spti_run_pipeline
from sptstore.engine.base.stream cimport Bytes, spti_bytes_reserve


cdef struct Slot:
    Job job
    int64_t offset
    Stretch stretch


cdef struct OrderedRead:
    Job* job
    SptFile* file
    const FileArray* array
    Destination destination
    int64_t next_block
    Bytes table  # as it should be
    Slot slots[MAX_SLOTS]


cdef char* place_of(const OrderedRead* reading, int64_t block) noexcept nogil:
    return reading.destination.data + block * BLOCK_ROWS * row_size(reading.array)


cdef spt_status take_stretch(void* context, int slot, bint* filled) noexcept nogil:
    cdef OrderedRead* reading = <OrderedRead*>context
    cdef Stretch* stretch = &reading.slots[slot].stretch
    cdef int64_t block, _column
    filled[0] = start_stretch(stretch, reading.array, reading.next_block)
    if not filled[0]:
        return SPT_OK
    reading.slots[slot].offset, stretch.is_vector = reading.file.input.offset, reading.file.is_vector
    reading.next_block += stretch.count
    if not reading.array.is_packed:
        spti_stretch_over(stretch, place_of(reading, stretch.first))
        return spti_take(reading.job, &reading.file.input, place_of(reading, stretch.first), stretch_size(stretch))
    if spti_reserve_stretch(reading.job, stretch):
        return failure(reading.job)
    for block in range(stretch.count):
        for _column in range(reading.array.columns):
            if spti_take_column(reading.job, &reading.file.input, stretch, block):
                return failure(reading.job)
    return SPT_OK


cdef void decode_stretch(void* context, int slot) noexcept nogil:
    cdef OrderedRead* reading = <OrderedRead*>context
    cdef Stretch* stretch = &reading.slots[slot].stretch
    cdef Job* job = &reading.slots[slot].job
    cdef int64_t i
    spti_sum_stretch(stretch)
    if reading.array.is_packed:
        for i in range(stretch.count):
            if spti_decode_block(job, stretch, i, ALL_COLUMNS, place_of(reading, stretch.first + i)):
                return
    if reading.destination.inspect:
        reading.destination.inspect(reading.destination.context, rows_of(reading.array, stretch.first, stretch.count))


cdef spt_status note_stretch(void* context, int slot) noexcept nogil:
    cdef OrderedRead* reading = <OrderedRead*>context
    cdef Slot* done = &reading.slots[slot]
    if failure(&done.job):
        return take_failure(reading.job, &done.job)
    if spti_bytes_reserve(reading.job, &reading.table, done.stretch.count * TABLE_ENTRY_SIZE):
        return failure(reading.job)
    spti_put_entries(&done.stretch, done.offset, reading.table.buffer.data + reading.table.length)
    reading.table.length += done.stretch.count * TABLE_ENTRY_SIZE
    if reading.destination.adds_progress:
        reading.job.done += stretch_size(&done.stretch)
    return SPT_OK


cdef spt_status take_table(OrderedRead* reading) noexcept nogil:
    cdef char found[MAX_STRETCH_BLOCKS * TABLE_ENTRY_SIZE]
    cdef int64_t count, first = 0
    while first < block_count(reading.array):
        count = min(<int64_t>MAX_STRETCH_BLOCKS, block_count(reading.array) - first)
        if spti_take(reading.job, &reading.file.input, found, count * TABLE_ENTRY_SIZE) or spti_compare_entries(
            reading.job, reading.array, first, count, reading.table.buffer.data + first * TABLE_ENTRY_SIZE, found
        ):
            return failure(reading.job)
        first += count
    return SPT_OK


cdef extern spt_status spti_read_in_order(
    Job* job, SptFile* file, FileArray* array, Destination destination
) noexcept nogil:
    cdef OrderedRead* reading = <OrderedRead*>spti_allocate(job, 1, sizeof(OrderedRead))
    cdef int slot
    if reading == NULL:
        return failure(job)
    reading.job, reading.file, reading.array, reading.destination = job, file, array, destination
    cdef spt_status status = spti_run_pipeline(job, Stages(take_stretch, decode_stretch, note_stretch, reading))
    array.table = file.input.offset
    status = status or take_table(reading)
    for slot in range(MAX_SLOTS):
        spti_buffer_release(reading.slots[slot].stretch.bytes.buffer)
    spti_buffer_release(reading.table.buffer)
    free(reading)
    return status
