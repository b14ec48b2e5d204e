# Names for a tensor's indices. They ride beside it, as its comment does.
#
# A dimension has no labels, or some titled columns, each with a name for every index. Its first column is the one that
# identifies them. Titles and names are UTF-8, and may hold any character, NUL too.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.array cimport Array, index_at
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.text cimport Span, span_between


cdef enum:
    MAX_LABEL_COLUMNS = 1024  # of all dimensions together
    MAX_TITLE_SIZE = 1024


cdef struct LabelColumn:
    int dimension
    Array title  # bytes
    Array text   # bytes: the names, one after another
    Array edges  # integers, one more than the names: name i is text[edges[i]:edges[i + 1]]


# All zeros is no labels.
cdef struct Labels:
    int count
    LabelColumn* columns  # in ascending order of dimension


# Checks a column, and puts it after the others of its dimension. Its arrays are shared, or copied if only borrowed.
cdef extern spt_status spti_labels_add(Job* job, Labels* labels, const LabelColumn* column) noexcept nogil
# Refuses labels that are not those of a tensor of this shape.
cdef extern spt_status spti_labels_check(Job* job, const Labels* labels, const int64_t* shape, int ndim) noexcept nogil
cdef extern void spti_labels_release(Labels* labels) noexcept nogil


cdef inline int64_t name_count(const LabelColumn* column) noexcept nogil:
    return column.edges.length - 1


cdef inline Span title_of(const LabelColumn* column) noexcept nogil:
    return span_between(column.title.data, column.title.data + column.title.length)


# The names from `begin` up to `end`, as they lie together.
cdef inline Span names_between(const LabelColumn* column, int64_t begin, int64_t end) noexcept nogil:
    return span_between(
        column.text.data + index_at(&column.edges, begin), column.text.data + index_at(&column.edges, end))


cdef inline Span name_at(const LabelColumn* column, int64_t index) noexcept nogil:
    return names_between(column, index, index + 1)
