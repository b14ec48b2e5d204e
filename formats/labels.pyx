from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memmove, memset

from sptstore.engine.base cimport SPT_ERROR_ARGUMENT, SPT_ERROR_LIMIT, SPT_OK
from sptstore.engine.base.array cimport release_array, shared, spti_array_detach
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.base.text cimport Quote, span_length, spti_quote


# Overlong forms and surrogates are not UTF-8.
cdef bint is_utf8(Span text) noexcept nogil:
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


cdef spt_status check_title(Job* job, const Labels* labels, const LabelColumn* column) noexcept nogil:
    cdef const LabelColumn* other
    cdef Quote quote
    cdef int i
    if not 0 < column.title.length <= MAX_TITLE_SIZE or not is_utf8(title_of(column)):
        return spti_fail(
            job, SPT_ERROR_ARGUMENT, "the title of a column of labels must be 1 to %d bytes of UTF-8, not %q",
            MAX_TITLE_SIZE, spti_quote(&quote, title_of(column)))
    for i in range(labels.count):
        other = &labels.columns[i]
        if (
            other.dimension == column.dimension and other.title.length == column.title.length
            and memcmp(other.title.data, column.title.data, column.title.length) == 0
        ):
            return spti_fail(
                job, SPT_ERROR_ARGUMENT, "dimension %d has two columns of labels titled %q",
                column.dimension, spti_quote(&quote, title_of(column)))
    return SPT_OK


cdef spt_status check_names(Job* job, const LabelColumn* column) noexcept nogil:
    cdef int64_t i, edge, before = 0
    cdef Quote quote
    for i in range(column.edges.length):
        edge = index_at(&column.edges, i)
        if not before <= edge <= column.text.length:
            return spti_fail(job, SPT_ERROR_ARGUMENT, "the labels of dimension %d overrun their text", column.dimension)
        if i and not is_utf8(name_at(column, i - 1)):
            return spti_fail(
                job, SPT_ERROR_ARGUMENT, "label %ld of dimension %d is not UTF-8: %q",
                i - 1, column.dimension, spti_quote(&quote, name_at(column, i - 1)))
        before = edge
    return SPT_OK


cdef spt_status keep(Job* job, Array* target, const Array* source) noexcept nogil:
    target[0] = shared(source)
    return SPT_OK if source.buffer else spti_array_detach(job, target, source.dtype)


cdef void release_column(LabelColumn* column) noexcept nogil:
    release_array(&column.title)
    release_array(&column.text)
    release_array(&column.edges)


cdef extern spt_status spti_labels_add(Job* job, Labels* labels, const LabelColumn* column) noexcept nogil:
    cdef int place = labels.count
    cdef LabelColumn kept
    if labels.count == MAX_LABEL_COLUMNS:
        return spti_fail(job, SPT_ERROR_LIMIT, "there are more than %d columns of labels", MAX_LABEL_COLUMNS)
    if check_title(job, labels, column) or check_names(job, column):
        return failure(job)
    if labels.columns == NULL:
        labels.columns = <LabelColumn*>spti_allocate(job, MAX_LABEL_COLUMNS, sizeof(LabelColumn))
    memset(&kept, 0, sizeof(kept))
    kept.dimension = column.dimension
    if (
        labels.columns == NULL or keep(job, &kept.title, &column.title) or keep(job, &kept.text, &column.text)
        or keep(job, &kept.edges, &column.edges)
    ):
        release_column(&kept)
        return failure(job)
    while place and labels.columns[place - 1].dimension > column.dimension:
        place -= 1
    memmove(&labels.columns[place + 1], &labels.columns[place], (labels.count - place) * sizeof(LabelColumn))
    labels.columns[place] = kept
    labels.count += 1
    return SPT_OK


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
        if name_count(column) != shape[column.dimension]:
            return spti_fail(
                job, SPT_ERROR_ARGUMENT, "the column %q has %ld labels, but dimension %d has the extent %ld",
                spti_quote(&quote, title_of(column)), name_count(column), column.dimension, shape[column.dimension])
    return SPT_OK


cdef extern void spti_labels_release(Labels* labels) noexcept nogil:
    cdef int i
    for i in range(labels.count):
        release_column(&labels.columns[i])
    free(labels.columns)
    memset(labels, 0, sizeof(Labels))
