from libc.string cimport memcpy, memset

from formats cimport wants_vector_path
from formats.front.dim_names cimport has_dim_names
from formats.front.labels cimport spti_labels_check, spti_take_label_bytes
from formats.spt cimport ALIGNMENT, SIGNATURE_SIZE, TABLE_ENTRY_SIZE, VERSION, padding_at, put_number, signature
from formats.spt.checksum cimport spti_checksum
from formats.spt.header cimport MAX_FILE_ARRAYS, MAX_HEADER_SIZE, Notes, spti_file_arrays, spti_put_header
from formats.spt.input cimport spti_take
from formats.spt.sections cimport FACTS_SIZE, SECTION_HEAD_SIZE, TAG_SIZE
from formats.spt.spool cimport spti_spool_add, spti_spool_clear, spti_spool_next, spti_spool_rewind
from formats.spt.stretch cimport MAX_STRETCH_BLOCKS, spti_put_entries, spti_put_entry, stretch_bytes
from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.job cimport failure, spti_poll
from sptstore.engine.base.memory cimport spti_buffer_release
from sptstore.engine.base.stream cimport contents, spti_bytes_append, spti_write
from sptstore.engine.base.text cimport Span, span_between, span_length


cdef enum:
    WORTH_A_WRITE = 1 << 15
    LABEL_PIECE = 1 << 14


cdef spt_status flush(Writer* writer) noexcept nogil:
    cdef Span gathered = contents(&writer.unwritten)
    writer.unwritten.length = 0
    return spti_write(writer.job, writer.stream, gathered)


cdef spt_status put(Writer* writer, Span data) noexcept nogil:
    writer.offset += span_length(data)
    if span_length(data) >= WORTH_A_WRITE:
        return flush(writer) or spti_write(writer.job, writer.stream, data)
    if spti_bytes_append(writer.job, &writer.unwritten, data):
        return failure(writer.job)
    return flush(writer) if writer.unwritten.length >= WORTH_A_WRITE else SPT_OK


cdef spt_status put_uint32(Writer* writer, uint32_t number) noexcept nogil:
    return put(writer, span_between(<char*>&number, <char*>&number + sizeof(number)))


cdef spt_status put_with_checksum(Writer* writer, Span data) noexcept nogil:
    return put(writer, data) or put_uint32(writer, spti_checksum(0, data, writer.is_vector))


cdef spt_status begin_section(Writer* writer, const char* tag, int64_t length) noexcept nogil:
    cdef char head[SECTION_HEAD_SIZE]
    memcpy(head, tag, TAG_SIZE)
    writer.checksum = 0
    return put_with_checksum(writer, span_between(head, put_number(head + TAG_SIZE, length, 8)))


cdef spt_status put_contents(Writer* writer, Span data) noexcept nogil:
    writer.checksum = spti_checksum(writer.checksum, data, writer.is_vector)
    return put(writer, data)


cdef spt_status end_section(Writer* writer) noexcept nogil:
    return put_uint32(writer, writer.checksum)


# Writes nothing if there is nothing to say.
cdef spt_status put_facts(Writer* writer, const Notes* notes) noexcept nogil:
    cdef char fixed[FACTS_SIZE]
    cdef Span names = notes.dim_names if has_dim_names(notes.dim_names) else span_between(fixed, fixed)
    # A reader that passed over the section would take a triangle for the whole matrix.
    cdef const char* tag = <const char*>"FACT" if notes.banner.is_triangle else <const char*>"fact"
    if not (notes.banner.field or notes.banner.symmetry or span_length(names)):
        return SPT_OK
    put_number(put_number(fixed, notes.banner.field, 1), notes.banner.symmetry, 1)
    return (
        begin_section(writer, tag, FACTS_SIZE + span_length(names))
        or put_contents(writer, span_between(fixed, fixed + FACTS_SIZE)) or put_contents(writer, names)
        or end_section(writer)
    )


cdef spt_status put_labels(Writer* writer, const Labels* labels) noexcept nogil:
    cdef char piece[LABEL_PIECE]
    cdef int64_t size, done = 0
    if labels == NULL or labels.count == 0:
        return SPT_OK
    if begin_section(writer, "LABL", labels.bytes.size):
        return failure(writer.job)
    while done < labels.bytes.size:
        size = min(labels.bytes.size - done, <int64_t>LABEL_PIECE)
        if (
            spti_take_label_bytes(writer.job, labels, done, piece, size)
            or put_contents(writer, span_between(piece, piece + size)) or spti_poll(writer.job, False)
        ):
            return failure(writer.job)
        done += size
    return end_section(writer)


# From the signature to the end of the sections.
cdef spt_status put_sections(Writer* writer, const Labels* labels) noexcept nogil:
    cdef const Header* header = writer.header
    cdef char room[MAX_HEADER_SIZE]
    cdef Span fields = span_between(room, spti_put_header(header, room))
    return (
        put(writer, span_between(signature(), signature() + SIGNATURE_SIZE)) or put_uint32(writer, VERSION)
        or begin_section(writer, "HEAD", span_length(fields) + span_length(header.notes.comment))
        or put_contents(writer, fields) or put_contents(writer, header.notes.comment)
        or end_section(writer) or put_facts(writer, &header.notes) or put_labels(writer, labels)
        or begin_section(writer, "DATA", 0) or end_section(writer)
    )


cdef extern spt_status spti_put_stretch(Writer* writer, const Stretch* stretch) noexcept nogil:
    cdef char entries[MAX_STRETCH_BLOCKS * TABLE_ENTRY_SIZE]
    spti_put_entries(stretch, writer.offset, entries)
    return (
        spti_spool_add(writer.job, &writer.table, span_between(entries, entries + stretch.count * TABLE_ENTRY_SIZE))
        or put(writer, stretch_bytes(stretch))
    )


cdef spt_status pour(Writer* writer, Spool* spool) noexcept nogil:
    cdef Span part = Span(NULL, NULL)
    while spool.input.offset < spool.input.stream.size:
        if spti_poll(writer.job, False) or spti_spool_next(writer.job, spool, &part) or put(writer, part):
            return failure(writer.job)
    spti_spool_clear(spool)
    return SPT_OK


cdef extern spt_status spti_put_spooled(Writer* writer, Spool* blocks, Spool* sums) noexcept nogil:
    cdef char entry[TABLE_ENTRY_SIZE]
    cdef int64_t end = writer.offset
    cdef BlockSum block
    while sums.input.offset < sums.input.stream.size:
        if spti_take(writer.job, &sums.input, <char*>&block, sizeof(block)):
            return failure(writer.job)
        end += block.size
        if spti_spool_add(
            writer.job, &writer.table, span_between(entry, spti_put_entry(block.checksum, end, entry, writer.is_vector))
        ):
            return failure(writer.job)
    return pour(writer, blocks)


# Each with its padding and its table, and then the footer.
cdef spt_status put_arrays(Writer* writer, BlockSource put_blocks, void* context) noexcept nogil:
    cdef FileArray arrays[MAX_FILE_ARRAYS]
    cdef int64_t tables[MAX_FILE_ARRAYS]
    cdef char zeros[ALIGNMENT]
    cdef int i, count = spti_file_arrays(writer.header, arrays)
    memset(zeros, 0, sizeof(zeros))
    for i in range(count):
        if (
            put(writer, span_between(zeros, zeros + padding_at(writer.offset, arrays[i].is_packed)))
            or put_blocks(context, writer, &arrays[i])
        ):
            return failure(writer.job)
        tables[i] = writer.offset
        if spti_spool_rewind(&writer.table) or pour(writer, &writer.table):
            return failure(writer.job)
    return put_with_checksum(writer, span_between(<char*>tables, <char*>(tables + count)))


cdef extern spt_status spti_write_spt_file(
    Job* job, const Budget* budget, Stream* stream, const Header* header, const Labels* labels, BlockSource put_blocks,
    void* context
) noexcept nogil:
    cdef Writer writer
    if labels and spti_labels_check(job, labels, header.outline.shape, header.outline.layout.ndim):
        return failure(job)
    memset(&writer, 0, sizeof(writer))
    writer.job, writer.stream, writer.header, writer.table.budget = job, stream, header, budget
    writer.is_vector = wants_vector_path()
    cdef spt_status status = put_sections(&writer, labels) or put_arrays(&writer, put_blocks, context) or flush(&writer)
    spti_buffer_release(writer.unwritten.buffer)
    spti_spool_clear(&writer.table)
    return status
