# Any thread converts the plain lines at the start of a chunk, on the guess that they belong to the array that was
# being read when the chunk was. The caller takes the chunks in order, and reads whatever else they hold itself.

from libc.stdint cimport INT64_MAX, int64_t
from libc.stdlib cimport free

from formats cimport wants_vector_path
from formats.front.options cimport COMPLEX, PATTERN
from formats.text.rb.fortran cimport MAX_FIELDS, SPELLING_ROOM, FortranFormat, spti_find_fields, spti_spell_field
from formats.text.rb.plain_cards cimport spti_scan_plain_cards
from formats.text.rows.lines cimport CHUNK_SIZE, spti_check_line_length, spti_read_chunk, take_line, trimmed
from formats.text.rows.plain_rows cimport has_plain_values, spti_fill_with_ones
from formats.text.rows.row cimport RowFormat, spti_scan_count, spti_scan_value
from sptstore.engine.base cimport SPT_INT64, SPT_OK, saturated_product
from sptstore.engine.base.array cimport Array, element, set_index, spti_copy_elements, tail
from sptstore.engine.base.dtypes cimport spti_dtype_size
from sptstore.engine.base.job cimport failure, spti_fail_at
from sptstore.engine.base.memory cimport spti_allocate, spti_buffer_release
from sptstore.engine.base.pipeline cimport MAX_SLOTS, Stages, spti_run_pipeline
from sptstore.engine.base.stream cimport Bytes, contents, spti_bytes_append, spti_bytes_reserve
from sptstore.engine.base.text cimport Span, is_digit, span_between, span_length
from sptstore.engine.model.entries cimport spti_entries_new, spti_entries_reserve, values_of


cdef enum:
    MOST_AT_ONCE = CHUNK_SIZE >> 1  # numbers


cdef enum Part:
    POINTERS
    INDICES
    VALUES
    REST


# One array's numbers, of which each line has as many as its format, but for the last.
cdef struct Section:
    const FortranFormat* format
    const char* name
    int64_t count
    RowFormat kind


cdef struct Chunk:
    Bytes text
    Part guess
    int64_t taken  # bytes of plain lines
    int64_t count  # of their numbers
    Bytes numbers  # int64, or values


cdef struct Reading:
    Job* job
    Cards* cards
    const RbHeader* header
    bint may_go_on
    Section sections[3]
    Part part
    int64_t done     # numbers of that part
    Bytes pointers   # memory grows with what the file has, and not with what its header says
    int64_t column   # of the last entry
    Entries* entries
    Span parts[2]    # of a value, which may lie on two lines
    char rooms[2][SPELLING_ROOM]
    Chunk chunks[MAX_SLOTS]


cdef inline int64_t numbers_left(const Reading* reading) noexcept nogil:
    return reading.sections[<int>reading.part].count - reading.done


# Of one of some numbers that begin on the current line, and fill every line.
cdef inline int64_t line_of(const Reading* reading, int64_t number) noexcept nogil:
    return reading.cards.number + number // reading.sections[<int>reading.part].format.count


cdef spt_status add_pointers(Reading* reading, const int64_t* pointers, int64_t count) noexcept nogil:
    cdef int64_t i, entries = reading.header.count
    cdef int64_t previous = (<int64_t*>reading.pointers.buffer.data)[reading.done - 1] if reading.done else 1
    for i in range(count):
        if pointers[i] < previous or (reading.done + i == 0 and pointers[i] != 1) or pointers[i] - 1 > entries or (
            i + 1 == numbers_left(reading) and pointers[i] - 1 != entries
        ):
            return spti_fail_at(
                reading.job, line_of(reading, i),
                "the column pointers must rise from 1 to one more than the %ld entries, but number %ld is %ld",
                entries, reading.done + i + 1, pointers[i])
        previous = pointers[i]
    return spti_bytes_append(reading.job, &reading.pointers, span_between(<char*>pointers, <char*>(pointers + count)))


cdef spt_status add_indices(Reading* reading, const int64_t* indices, int64_t count) noexcept nogil:
    if spti_entries_reserve(reading.job, reading.entries, count):
        return failure(reading.job)
    cdef const int64_t* pointers = <const int64_t*>reading.pointers.buffer.data
    cdef Array rows = reading.entries.columns[0], columns = reading.entries.columns[1]
    cdef int64_t i, first = reading.done, column = reading.column, height = reading.header.shape[0]
    for i in range(count):
        if not 1 <= indices[i] <= height:
            return spti_fail_at(
                reading.job, line_of(reading, i), "the row index %ld is not from 1 to %ld", indices[i], height)
        while pointers[column + 1] - 1 <= first + i:
            column += 1
        set_index(&rows, first + i, indices[i] - 1)
        set_index(&columns, first + i, column)
    reading.column, reading.entries.count = column, first + count
    return SPT_OK


cdef spt_status add_counts(Reading* reading, const int64_t* counts, int64_t count) noexcept nogil:
    return add_pointers(reading, counts, count) if reading.part == POINTERS else add_indices(reading, counts, count)


cdef void advance(Reading* reading, int64_t count) noexcept nogil:
    reading.done += count
    while reading.part != REST and numbers_left(reading) == 0:
        reading.part, reading.done = <Part>(reading.part + 1), 0


cdef spt_status read_value(Reading* reading) noexcept nogil:
    cdef const RowFormat* kind = &reading.sections[<int>VALUES].kind
    cdef int parts = 2 if kind.field == COMPLEX else 1
    if (reading.done + 1) % parts:
        return SPT_OK
    return spti_scan_value(
        reading.job, kind, reading.parts, reading.cards.number,
        element(values_of(reading.entries), reading.done // parts))


cdef spt_status read_fields(Reading* reading, Span card) noexcept nogil:
    cdef const Section* section = &reading.sections[<int>reading.part]
    cdef int field, room, found = min(numbers_left(reading), <int64_t>section.format.count)
    cdef const char* noun = <const char*>"pointer" if reading.part == POINTERS else <const char*>"index"
    cdef Span texts[MAX_FIELDS]
    cdef int64_t number = 0
    spti_find_fields(section.format, card, found, texts)
    for field in range(found):
        room = reading.done % 2 if section.kind.field == COMPLEX else 0
        reading.parts[room] = spti_spell_field(&section.format.fields[field], texts[field], reading.rooms[room])
        if span_length(reading.parts[room]) == 0:
            return spti_fail_at(
                reading.job, reading.cards.number, "expected %d %s, but field %d is blank",
                found, section.name, field + 1)
        if read_value(reading) if reading.part == VALUES else (
            spti_scan_count(reading.job, reading.parts[0], noun, reading.cards.number, &number)
            or add_counts(reading, &number, 1)
        ):
            return failure(reading.job)
        advance(reading, 1)
    return SPT_OK


cdef spt_status read_card(Reading* reading, Span card) noexcept nogil:
    cdef Span content = trimmed(card)
    reading.cards.number += 1
    if span_length(content) == 0:
        return SPT_OK
    if reading.part != REST:
        return read_fields(reading, card)
    if not reading.may_go_on and (is_digit(content.end[-1]) or content.end[-1] == c'.'):
        return spti_fail_at(
            reading.job, reading.cards.number, "more numbers follow the matrix; to skip them, give `check_count=False`")
    return SPT_OK


cdef Array numbers_of(const Chunk* chunk, const RowFormat* kind) noexcept nogil:
    cdef int size = spti_dtype_size(kind.dtype)
    return Array(chunk.numbers.buffer.data, MOST_AT_ONCE, size, size, kind.dtype, NULL)


cdef void scan_plain_cards(const Reading* reading, Chunk* chunk, Span text, int64_t most) noexcept nogil:
    cdef Entries numbers
    chunk.taken = chunk.count = 0
    if chunk.guess == REST:
        return
    cdef const Section* section = &reading.sections[<int>chunk.guess]
    if section.kind.field != COMPLEX and has_plain_values(&section.kind) and spti_dtype_size(section.kind.dtype) <= 8:
        numbers.rank, numbers.columns[0] = section.kind.indices, numbers_of(chunk, &section.kind)
        chunk.taken = spti_scan_plain_cards(
            section.format, &section.kind, text, min(most, <int64_t>MOST_AT_ONCE), &numbers)
        chunk.count = numbers.count


cdef spt_status add_plain_cards(Reading* reading, const Chunk* chunk) noexcept nogil:
    cdef const Section* section = &reading.sections[<int>reading.part]
    cdef Array numbers = numbers_of(chunk, &section.kind), values
    reading.cards.number += 1
    if reading.part == VALUES:
        values = tail(values_of(reading.entries), reading.done)
        spti_copy_elements(&values, &numbers, chunk.count)
    elif add_counts(reading, <const int64_t*>numbers.data, chunk.count):
        return failure(reading.job)
    reading.cards.number = line_of(reading, chunk.count - 1)
    advance(reading, chunk.count)
    return SPT_OK


# The file is read to its end in any case, since a compressed one's checksum comes last.
cdef spt_status read_chunk(void* context, int slot, bint* filled) noexcept nogil:
    cdef Reading* reading = <Reading*>context
    cdef Chunk* chunk = &reading.chunks[slot]
    cdef Cards* cards = reading.cards
    chunk.text.length, chunk.guess = 0, reading.part
    if span_length(cards.unread):
        if spti_bytes_append(reading.job, &chunk.text, cards.unread):
            return failure(reading.job)
        cards.unread.start = cards.unread.end
    elif spti_read_chunk(reading.job, &cards.input, &chunk.text):
        return failure(reading.job)
    filled[0] = chunk.text.length > 0
    reading.job.done, reading.job.total = cards.input.bytes_read, cards.input.stream.size
    return spti_bytes_reserve(
        reading.job, &chunk.numbers, min(chunk.text.length, <int64_t>MOST_AT_ONCE) * sizeof(int64_t))


cdef void scan_ahead(void* context, int slot) noexcept nogil:
    cdef Reading* reading = <Reading*>context
    scan_plain_cards(reading, &reading.chunks[slot], contents(&reading.chunks[slot].text), INT64_MAX)


cdef spt_status take_chunk(void* context, int slot) noexcept nogil:
    cdef Reading* reading = <Reading*>context
    cdef Chunk* chunk = &reading.chunks[slot]
    cdef Span text = contents(&chunk.text)
    cdef bint is_scanned = chunk.guess == reading.part != REST and chunk.count <= numbers_left(reading)
    if spti_check_line_length(reading.job, text, reading.cards.number + 1):
        return failure(reading.job)
    while span_length(text):
        if not is_scanned:
            chunk.guess = reading.part
            scan_plain_cards(reading, chunk, text, numbers_left(reading) if reading.part != REST else 0)
        is_scanned = False
        text.start += chunk.taken
        if (chunk.count and add_plain_cards(reading, chunk)) or (
            span_length(text) and read_card(reading, take_line(&text))
        ):
            return failure(reading.job)
    return SPT_OK


cdef void plan_sections(Reading* reading, spt_dtype dtype) noexcept nogil:
    cdef const RbHeader* header = reading.header
    cdef Section* pointers = &reading.sections[<int>POINTERS]
    cdef Section* indices = &reading.sections[<int>INDICES]
    cdef Section* values = &reading.sections[<int>VALUES]
    pointers.format, pointers.count = &header.pointers, min(header.shape[1], INT64_MAX - 1) + 1
    indices.format, indices.count = &header.indices, header.count
    values.format = &header.values
    values.count = saturated_product(header.count, (header.field != PATTERN) + (header.field == COMPLEX))
    pointers.name, indices.name, values.name = "column pointers", "row indices", "values"
    values.kind.field, values.kind.dtype, values.kind.vector = header.field, dtype, wants_vector_path()
    pointers.kind.indices, pointers.kind.dtype, pointers.kind.vector = 1, SPT_INT64, values.kind.vector
    indices.kind = pointers.kind


cdef spt_status read_sections(Reading* reading) noexcept nogil:
    cdef Entries* entries = reading.entries
    if spti_run_pipeline(reading.job, Stages(read_chunk, scan_ahead, take_chunk, reading)):
        return failure(reading.job)
    if reading.part != REST:
        return spti_fail_at(
            reading.job, 0, "the file ends with %ld of its %s to come",
            numbers_left(reading), reading.sections[<int>reading.part].name)
    if reading.header.field == PATTERN:
        entries.count = 0
        spti_fill_with_ones(entries, reading.header.count)
        entries.count = reading.header.count
    return SPT_OK


cdef extern spt_status spti_read_rb_entries(
    Job* job, Cards* cards, const RbHeader* header, bint may_go_on, spt_dtype dtype, Entries* entries
) noexcept nogil:
    cdef Reading* reading = <Reading*>spti_allocate(job, 1, sizeof(Reading))
    cdef int slot
    if reading == NULL:
        return failure(job)
    reading.job, reading.cards, reading.header, reading.entries = job, cards, header, entries
    reading.may_go_on = may_go_on
    plan_sections(reading, dtype)
    cdef spt_status status = spti_entries_new(job, entries, 2, header.shape, dtype, 0) or read_sections(reading)
    for slot in range(MAX_SLOTS):
        spti_buffer_release(reading.chunks[slot].text.buffer)
        spti_buffer_release(reading.chunks[slot].numbers.buffer)
    spti_buffer_release(reading.pointers.buffer)
    free(reading)
    return status
