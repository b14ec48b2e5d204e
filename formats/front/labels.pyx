from libc.stdint cimport uint8_t
from libc.stdlib cimport free
from libc.string cimport memset

from formats.front.stash cimport spti_stash_read, spti_stash_release, spti_stash_write
from sptstore.engine.base cimport SPT_ERROR_ARGUMENT, SPT_ERROR_FORMAT, SPT_ERROR_LIMIT, SPT_OK
from sptstore.engine.base.job cimport failure, spti_fail, spti_poll
from sptstore.engine.base.memory cimport spti_allocate, spti_buffer_release
from sptstore.engine.base.stream cimport contents, spti_bytes_append, spti_bytes_reserve
from sptstore.engine.base.text cimport Quote, is_same_text, span_between, span_length, spti_quote


cdef enum:
    LIMIT_PARTS = 16  # labels may take one such part of a memory limit


cdef extern bint spti_is_utf8(Span text) noexcept nogil:
    cdef uint32_t code, least
    cdef int i, following
    while text.start < text.end:
        code = <uint8_t>text.start[0]
        text.start += 1
        if code < 0x80:
            continue
        following = 1 + (code >= 0xE0) + (code >= 0xF0)
        if not 0xC0 <= code < 0xF8 or span_length(text) < following:
            return False
        code &= 0x3F >> following
        for i in range(following):
            if text.start[i] & 0xC0 != 0x80:
                return False
            code = code << 6 | text.start[i] & 0x3F
        text.start += following
        least = 0x80 if following == 1 else 0x800 if following == 2 else 0x10000
        if not least <= code <= 0x10FFFF or 0xD800 <= code <= 0xDFFF:
            return False
    return True


cdef spt_status refuse_overrun(Job* job) noexcept nogil:
    return spti_fail(job, SPT_ERROR_FORMAT, "the file is damaged: its labels do not fit its shape")


cdef extern spt_status spti_take_label_bytes(
    Job* job, const Labels* labels, int64_t offset, char* data, int64_t size
) noexcept nogil:
    if size > labels.bytes.size - offset:
        return refuse_overrun(job)
    return spti_stash_read(job, &labels.bytes, offset, data, size)


cdef spt_status put_bytes(
    Job* job, const Budget* budget, Labels* labels, int64_t offset, const void* data, int64_t size
) noexcept nogil:
    cdef Span added = span_between(<const char*>data, <const char*>data + size)
    return spti_stash_write(job, budget, budget.limit // LIMIT_PARTS if budget else 0, &labels.bytes, offset, added)


cdef spt_status check_title(Job* job, const Labels* labels, int dimension, Span title) noexcept nogil:
    cdef const LabelColumn* other
    cdef Quote quote
    cdef int i
    if not 0 < span_length(title) <= MAX_TITLE_SIZE or not spti_is_utf8(title):
        return spti_fail(
            job, SPT_ERROR_ARGUMENT, "the title of a column of labels must be 1 to %d bytes of UTF-8, not %q",
            MAX_TITLE_SIZE, spti_quote(&quote, title))
    for i in range(labels.count):
        other = &labels.columns[i]
        if other.dimension > dimension:
            return spti_fail(job, SPT_ERROR_ARGUMENT, "the labels are not in the order of their dimensions")
        if other.dimension == dimension and is_same_text(contents(&other.title), title):
            return spti_fail(
                job, SPT_ERROR_ARGUMENT, "dimension %d has two columns of labels titled %q",
                dimension, spti_quote(&quote, title))
    return SPT_OK


# The column begins at `offset`, with its dimension and the size of its title.
cdef spt_status list_column(
    Job* job, Labels* labels, int64_t offset, int dimension, Span title, int64_t count, NameCursor* cursor
) noexcept nogil:
    if labels.count == MAX_LABEL_COLUMNS:
        return spti_fail(job, SPT_ERROR_LIMIT, "there are more than %d columns of labels", MAX_LABEL_COLUMNS)
    if check_title(job, labels, dimension, title):
        return failure(job)
    if labels.columns == NULL:
        labels.columns = <LabelColumn*>spti_allocate(job, MAX_LABEL_COLUMNS, sizeof(LabelColumn))
        if labels.columns == NULL:
            return failure(job)
    cursor.count, cursor.lengths = count, offset + 2 * NUMBER_SIZE + span_length(title)
    cursor.text = cursor.lengths + count * NUMBER_SIZE
    cdef LabelColumn* column = &labels.columns[labels.count]
    column.dimension, column.names = dimension, cursor[0]
    labels.count += 1
    return spti_bytes_append(job, &column.title, title)


cdef extern spt_status spti_labels_add(
    Job* job, const Budget* budget, Labels* labels, int dimension, Span title, int64_t count, NameCursor* cursor
) noexcept nogil:
    cdef uint32_t head[2]
    head[0], head[1] = dimension, span_length(title)
    return (
        list_column(job, labels, labels.bytes.size, dimension, title, count, cursor)
        or put_bytes(job, budget, labels, labels.bytes.size, head, sizeof(head))
        or put_bytes(job, budget, labels, labels.bytes.size, title.start, span_length(title))
    )


cdef void advance(NameCursor* cursor, const NameBatch* batch) noexcept nogil:
    cursor.count -= batch.count
    cursor.lengths += batch.count * NUMBER_SIZE
    cursor.text += batch.text.length


cdef extern spt_status spti_put_names(
    Job* job, const Budget* budget, Labels* labels, NameCursor* cursor, const NameBatch* batch
) noexcept nogil:
    if batch.count > cursor.count:
        return spti_fail(job, SPT_ERROR_ARGUMENT, "a column of labels has more names than it was said to")
    if (
        put_bytes(job, budget, labels, cursor.lengths, batch.lengths, batch.count * NUMBER_SIZE)
        or put_bytes(job, budget, labels, cursor.text, contents(&batch.text).start, batch.text.length)
    ):
        return failure(job)
    advance(cursor, batch)
    return SPT_OK


cdef extern spt_status spti_take_names(
    Job* job, const Labels* labels, NameCursor* cursor, NameBatch* batch
) noexcept nogil:
    cdef int64_t size = 0, listed = min(cursor.count, <int64_t>NAMES_AT_ONCE)
    batch.count = batch.text.length = 0
    if spti_take_label_bytes(job, labels, cursor.lengths, <char*>batch.lengths, listed * NUMBER_SIZE):
        return failure(job)
    while batch.count < listed and size < TEXT_AT_ONCE:
        size += batch.lengths[batch.count]
        batch.count += 1
    if size > labels.bytes.size - cursor.text:
        return refuse_overrun(job)
    if (
        spti_bytes_reserve(job, &batch.text, size)
        or spti_take_label_bytes(job, labels, cursor.text, batch.text.buffer.data, size)
    ):
        return failure(job)
    batch.text.length = size
    advance(cursor, batch)
    return spti_poll(job, False)


# Leaves the cursor's `text` at the end of the column.
cdef spt_status check_names(
    Job* job, const Labels* labels, int dimension, NameCursor* cursor, NameBatch* batch
) noexcept nogil:
    cdef int64_t i, index = 0
    cdef Quote quote
    cdef Span name
    while cursor.count:
        if spti_take_names(job, labels, cursor, batch):
            return failure(job)
        name.end = batch.text.buffer.data
        for i in range(batch.count):
            name = span_between(name.end, name.end + batch.lengths[i])
            if not spti_is_utf8(name):
                return spti_fail(
                    job, SPT_ERROR_ARGUMENT, "label %ld of dimension %d is not UTF-8: %q",
                    index + i, dimension, spti_quote(&quote, name))
        index += batch.count
    return SPT_OK


cdef extern spt_status spti_labels_parse(Job* job, Labels* labels, const int64_t* shape, int ndim) noexcept nogil:
    cdef char title[MAX_TITLE_SIZE]
    cdef uint32_t head[2]  # the dimension, and the size of the title
    cdef NameCursor cursor
    cdef NameBatch batch
    cdef int64_t size = labels.bytes.size
    memset(&batch.text, 0, sizeof(Bytes))
    cursor.text = 0
    try:
        while cursor.text < size:
            if spti_take_label_bytes(job, labels, cursor.text, <char*>head, sizeof(head)):
                return failure(job)
            if head[0] >= <uint32_t>ndim or head[1] > MAX_TITLE_SIZE or shape[head[0]] > size // NUMBER_SIZE:
                return refuse_overrun(job)
            if (
                spti_take_label_bytes(job, labels, cursor.text + sizeof(head), title, head[1])
                or list_column(
                    job, labels, cursor.text, head[0], span_between(title, title + head[1]), shape[head[0]], &cursor)
                or check_names(job, labels, head[0], &cursor, &batch)
            ):
                return failure(job)
        return SPT_OK
    finally:
        spti_buffer_release(batch.text.buffer)


cdef extern spt_status spti_labels_check(Job* job, const Labels* labels, const int64_t* shape, int ndim) noexcept nogil:
    cdef const LabelColumn* column
    cdef Quote quote
    cdef int i
    for i in range(labels.count):
        column = &labels.columns[i]
        if not 0 <= column.dimension < ndim:
            return spti_fail(
                job, SPT_ERROR_ARGUMENT, "there are labels for dimension %d, but the rank is %d",
                column.dimension, ndim)
        if column.names.count != shape[column.dimension]:
            return spti_fail(
                job, SPT_ERROR_ARGUMENT, "the column %q has %ld labels, but dimension %d has the extent %ld",
                spti_quote(&quote, contents(&column.title)), column.names.count, column.dimension,
                shape[column.dimension])
    return SPT_OK


cdef extern void spti_labels_release(Labels* labels) noexcept nogil:
    cdef int i
    for i in range(labels.count):
        spti_buffer_release(labels.columns[i].title.buffer)
    free(labels.columns)
    spti_stash_release(&labels.bytes)
    memset(labels, 0, sizeof(Labels))
