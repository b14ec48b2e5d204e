from libc.stdint cimport UINT32_MAX, int64_t, uint32_t
from libc.string cimport memset

from formats.labels cimport (
    LabelColumn, name_at, name_count, names_between, spti_labels_add, spti_labels_check, title_of,
)
from formats.spt cimport holds, take_number
from formats.spt.header cimport as_damage
from formats.spt.writer cimport spti_begin_section, spti_end_section, spti_put_contents
from sptstore.engine.base cimport (
    SPT_ERROR_FORMAT, SPT_ERROR_LIMIT, SPT_INT64, SPT_OK, SPT_UINT8, saturated_product, saturated_sum,
)
from sptstore.engine.base.array cimport Array, release_array, set_index, spti_array_new
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.base.stream cimport contents
from sptstore.engine.base.text cimport Span, span_between, span_length


cdef enum:
    NUMBER_SIZE = 4


cdef spt_status refuse_labels(Job* job) noexcept nogil:
    return spti_fail(job, SPT_ERROR_FORMAT, "the file is damaged: its labels do not fit its shape")


# A view, which is not a reference of its own.
cdef bint take_text(const Bytes* section, Span* rest, int64_t size, Array* text) noexcept nogil:
    if not holds(rest, size):
        return False
    text.data, text.length, text.buffer, text.dtype = <char*>rest.start, size, section.buffer, SPT_UINT8
    text.stride = text.size = 1
    rest.start += size
    return True


# `column` comes with the dimension of the one before it.
cdef spt_status take_label_column(
    Job* job, const Bytes* section, Span* rest, const Tensor* outline, LabelColumn* column
) noexcept nogil:
    cdef int64_t i, edge = 0
    if not holds(rest, 2 * NUMBER_SIZE):
        return refuse_labels(job)
    cdef int64_t dimension = take_number(rest, NUMBER_SIZE)
    cdef int64_t title_size = take_number(rest, NUMBER_SIZE)
    if not column.dimension <= dimension < outline.layout.ndim:
        return refuse_labels(job)
    if not take_text(section, rest, title_size, &column.title):
        return refuse_labels(job)
    cdef int64_t count = outline.shape[dimension]
    column.dimension = dimension
    if not holds(rest, saturated_product(count, NUMBER_SIZE)):
        return refuse_labels(job)
    if spti_array_new(job, &column.edges, SPT_INT64, count + 1):
        return failure(job)
    for i in range(count):
        edge = saturated_sum(edge, take_number(rest, NUMBER_SIZE))
        set_index(&column.edges, i + 1, edge)
    return SPT_OK if take_text(section, rest, edge, &column.text) else refuse_labels(job)


cdef extern spt_status spti_parse_labels(
    Job* job, const Bytes* section, const Tensor* outline, Labels* labels
) noexcept nogil:
    cdef Span rest = contents(section)
    cdef LabelColumn column
    memset(&column, 0, sizeof(column))
    try:
        while rest.start < rest.end:
            if take_label_column(job, section, &rest, outline, &column) or spti_labels_add(job, labels, &column):
                return as_damage(job)
        return SPT_OK
    finally:
        release_array(&column.edges)


cdef extern spt_status spti_admit_labels(Job* job, const Labels* labels, const Tensor* outline) noexcept nogil:
    cdef const LabelColumn* column
    cdef int64_t number, i
    if labels == NULL:
        return SPT_OK
    if spti_labels_check(job, labels, outline.shape, outline.layout.ndim):
        return failure(job)
    for number in range(labels.count):
        column = &labels.columns[number]
        for i in range(name_count(column)):
            if span_length(name_at(column, i)) > UINT32_MAX:
                return spti_fail(
                    job, SPT_ERROR_LIMIT, "label %ld of dimension %d is longer than 4 GiB", i, column.dimension)
    return SPT_OK


cdef Span all_names(const LabelColumn* column) noexcept nogil:
    return names_between(column, 0, name_count(column))


cdef spt_status put_length(Writer* writer, uint32_t number) noexcept nogil:
    return spti_put_contents(writer, span_between(<char*>&number, <char*>&number + NUMBER_SIZE))


cdef spt_status put_label_column(Writer* writer, const LabelColumn* column) noexcept nogil:
    cdef int64_t i
    if (
        put_length(writer, column.dimension) or put_length(writer, column.title.length)
        or spti_put_contents(writer, title_of(column))
    ):
        return failure(writer.job)
    for i in range(name_count(column)):
        if put_length(writer, span_length(name_at(column, i))):
            return failure(writer.job)
    return spti_put_contents(writer, all_names(column))


cdef extern spt_status spti_put_labels(Writer* writer, const Labels* labels) noexcept nogil:
    cdef const LabelColumn* column
    cdef int64_t i, size = 0
    if labels == NULL or labels.count == 0:
        return SPT_OK
    for i in range(labels.count):
        column = &labels.columns[i]
        size += (2 + name_count(column)) * NUMBER_SIZE + column.title.length + span_length(all_names(column))
    if spti_begin_section(writer, "LABL", size):
        return failure(writer.job)
    for i in range(labels.count):
        if put_label_column(writer, &labels.columns[i]):
            return failure(writer.job)
    return spti_end_section(writer)
