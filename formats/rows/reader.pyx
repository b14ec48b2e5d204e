from libc.stdint cimport INT64_MAX
from libc.stdlib cimport free
from libc.string cimport memcpy

from formats.rows.chunk cimport spti_chunk_release, spti_parse_chunk
from formats.rows.header cimport spti_read_header
from formats.rows.lines cimport CHUNK_SIZE
from formats.rows.prelude cimport spti_next_data, spti_prelude_close
from formats.rows.row cimport most_rows
from formats.rows.tally cimport spti_tally_finish, spti_tally_start, spti_tally_take
from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.array cimport Array
from sptstore.engine.base.job cimport failure
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.base.pipeline cimport Stages, spti_run_pipeline
from sptstore.engine.model.entries cimport values_of


cdef extern Reader* spti_reader_open(Job* job, Stream stream, const ReadOptions* options) noexcept nogil:
    cdef Reader* reader = <Reader*>spti_allocate(job, 1, sizeof(Reader))
    if reader == NULL:
        return NULL
    reader.job, reader.prelude.input.stream = job, stream
    if spti_read_header(job, &reader.prelude, options, &reader.header):
        spti_reader_close(reader)
        return NULL
    spti_tally_start(&reader.tally, &reader.header)
    return reader


cdef spt_status read_chunk(void* context, int slot, bint* filled) noexcept nogil:
    cdef Reader* reader = <Reader*>context
    if reader.room < most_rows(&reader.header.rows, CHUNK_SIZE):
        return SPT_OK
    if reader.chunks[slot] == NULL:
        reader.chunks[slot] = <Chunk*>spti_allocate(reader.job, 1, sizeof(Chunk))
    cdef Chunk* chunk = reader.chunks[slot]
    if chunk == NULL or spti_next_data(reader.job, &reader.prelude, &chunk.text, &chunk.first_line):
        return failure(reader.job)
    reader.job.done, reader.job.total = reader.prelude.input.bytes_read, reader.prelude.input.stream.size
    reader.room -= most_rows(&reader.header.rows, chunk.text.length)
    reader.ended = chunk.text.length == 0
    filled[0] = not reader.ended
    return SPT_OK


cdef void parse_chunk(void* context, int slot) noexcept nogil:
    cdef Reader* reader = <Reader*>context
    spti_parse_chunk(&reader.header.rows, reader.header.rank, reader.chunks[slot])


cdef spt_status hand_on(void* context, int slot) noexcept nogil:
    cdef Reader* reader = <Reader*>context
    cdef Chunk* chunk = reader.chunks[slot]
    cdef Entries batch
    if spti_tally_take(reader.job, &reader.tally, &reader.header, chunk):
        return failure(reader.job)
    reader.room += most_rows(&reader.header.rows, chunk.text.length) - chunk.entries.count
    batch.rank, batch.count = reader.header.ndim, chunk.entries.count
    memcpy(batch.columns, chunk.entries.columns, batch.rank * sizeof(Array))
    values_of(&batch)[0] = values_of(&chunk.entries)[0]
    return reader.consumer(reader.context, &batch)


cdef extern spt_status spti_reader_advance(
    Reader* reader, int64_t rows, Consumer consumer, void* context
) noexcept nogil:
    cdef Stages stages
    reader.room = max(rows, most_rows(&reader.header.rows, CHUNK_SIZE))
    reader.consumer, reader.context = consumer, context
    stages.produce, stages.work, stages.consume, stages.context = read_chunk, parse_chunk, hand_on, reader
    return spti_run_pipeline(reader.job, stages)


cdef extern spt_status spti_reader_run(Reader* reader, Consumer consumer, void* context) noexcept nogil:
    return (
        spti_reader_advance(reader, INT64_MAX, consumer, context)
        or spti_tally_finish(reader.job, &reader.tally, &reader.header)
    )


cdef extern void spti_reader_close(Reader* reader) noexcept nogil:
    cdef int slot
    if reader == NULL:
        return
    for slot in range(MAX_SLOTS):
        if reader.chunks[slot]:
            spti_chunk_release(reader.chunks[slot])
            free(reader.chunks[slot])
    spti_prelude_close(&reader.prelude)
    free(reader)
