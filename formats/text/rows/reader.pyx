from libc.stdint cimport INT64_MAX
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from formats.text.rows.chunk cimport spti_chunk_release, spti_parse_chunk
from formats.text.rows.header_reader cimport spti_read_header
from formats.text.rows.lines cimport CHUNK_SIZE
from formats.text.rows.prelude cimport spti_next_data, spti_prelude_close
from formats.text.rows.row cimport most_rows
from formats.text.rows.tally cimport spti_tally_finish, spti_tally_start, spti_tally_take
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_OK
from sptstore.engine.base.array cimport Array
from sptstore.engine.base.job cimport failure, spti_require_growth, take_failure
from sptstore.engine.base.memory cimport spti_allocate, spti_buffer_release
from sptstore.engine.base.pipeline cimport Stages, spti_run_finishing_pipeline
from sptstore.engine.base.stream cimport contents, spti_bytes_append
from sptstore.engine.base.text cimport span_length
from sptstore.engine.model.entries cimport values_of


cdef extern Reader* spti_reader_open(Job* job, Stream stream, const Options* options) noexcept nogil:
    cdef Reader* reader = <Reader*>spti_allocate(job, 1, sizeof(Reader))
    if reader == NULL:
        return NULL
    reader.job, reader.prelude.input.stream = job, stream
    if spti_read_header(job, &reader.prelude, options, &reader.header):
        spti_reader_close(reader)
        return NULL
    spti_tally_start(&reader.tally, &reader.header)
    return reader


cdef extern spt_status spti_reader_preview(const Reader* reader, Tally* tally, bint* ends_badly) noexcept nogil:
    cdef Prelude rest = reader.prelude
    cdef spt_status status = SPT_OK
    cdef Chunk chunk
    cdef Job job
    memset(&chunk, 0, sizeof(chunk))
    memset(&job, 0, sizeof(job))
    job.threads = 1
    spti_tally_start(tally, &reader.header)
    while status == SPT_OK and (rest.taken < rest.held or span_length(rest.unread)):
        status = spti_next_data(&job, &rest, &chunk)
        if status == SPT_OK:
            spti_parse_chunk(&reader.header.rows, reader.header.rank, &chunk)
            status = spti_tally_take(&job, tally, &reader.header, &chunk)
    spti_chunk_release(&chunk)
    if status == SPT_OK and rest.input.ended and rest.input.partial_line.length == 0:
        ends_badly[0] = spti_tally_finish(&job, tally, &reader.header) != SPT_OK
    # A bad line is reported when it is read.
    if status in (SPT_OK, SPT_ERROR_FORMAT):
        return SPT_OK
    take_failure(reader.job, &job)
    return status


cdef spt_status read_chunk(void* context, int slot, bint* filled) noexcept nogil:
    cdef Reader* reader = <Reader*>context
    if reader.room < most_rows(&reader.header.rows, CHUNK_SIZE):
        return SPT_OK
    if reader.chunks[slot] == NULL:
        reader.chunks[slot] = <Chunk*>spti_allocate(reader.job, 1, sizeof(Chunk))
    cdef Chunk* chunk = reader.chunks[slot]
    if chunk == NULL or spti_next_data(reader.job, &reader.prelude, chunk):
        return failure(reader.job)
    reader.job.done, reader.job.total = reader.prelude.input.bytes_read, reader.prelude.input.stream.size
    reader.room -= most_rows(&reader.header.rows, chunk.text.length + chunk.claim.length)
    reader.ended = chunk.text.length + chunk.claim.length == 0
    filled[0] = not reader.ended
    return SPT_OK


cdef void parse_chunk(void* context, int slot) noexcept nogil:
    cdef Reader* reader = <Reader*>context
    spti_parse_chunk(&reader.header.rows, reader.header.rank, reader.chunks[slot])


cdef void view_batch(const Reader* reader, int slot, Entries* batch) noexcept nogil:
    cdef const Entries* entries = &reader.chunks[slot].entries
    batch.rank, batch.count = reader.header.ndim, entries.count
    memcpy(batch.columns, entries.columns, batch.rank * sizeof(Array))
    values_of(batch)[0] = values_of(entries)[0]


cdef spt_status hand_on(void* context, int slot) noexcept nogil:
    cdef Reader* reader = <Reader*>context
    cdef Chunk* chunk = reader.chunks[slot]
    cdef Entries batch
    if spti_tally_take(reader.job, &reader.tally, &reader.header, chunk):
        return failure(reader.job)
    if chunk.names.length and (
        spti_require_growth(reader.job, reader.names.length, reader.names.length + chunk.names.length, "the names")
        or spti_bytes_append(reader.job, &reader.names, contents(&chunk.names))
    ):
        return failure(reader.job)
    reader.room += most_rows(&reader.header.rows, chunk.text.length) - chunk.entries.count
    view_batch(reader, slot, &batch)
    return reader.consumer.take(reader.consumer.context, &batch, &reader.places[slot])


cdef void finish_batch(void* context, int slot) noexcept nogil:
    cdef Reader* reader = <Reader*>context
    cdef Entries batch
    view_batch(reader, slot, &batch)
    reader.consumer.finish(reader.consumer.context, &batch, reader.places[slot])


cdef extern spt_status spti_reader_advance(Reader* reader, int64_t rows, Consumer consumer) noexcept nogil:
    reader.room, reader.consumer = max(rows, most_rows(&reader.header.rows, CHUNK_SIZE)), consumer
    return spti_run_finishing_pipeline(reader.job, Stages(read_chunk, parse_chunk, hand_on, reader), finish_batch)


cdef extern spt_status spti_reader_run(Reader* reader, Consumer consumer) noexcept nogil:
    return (
        spti_reader_advance(reader, INT64_MAX, consumer) or spti_tally_finish(reader.job, &reader.tally, &reader.header)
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
    spti_buffer_release(reader.names.buffer)
    free(reader)
