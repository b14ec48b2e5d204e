# Names for a tensor's indices. They ride beside it, as its comment does.
#
# A dimension has no labels, or some titled columns, each with a name for every index. Its first column is the one that
# identifies them. Titles and names are UTF-8, and may hold any character, NUL too.
#
# They are kept as the section LABL of docs/spt.md has them, in memory or in a file, and are put and taken a few at a
# time, so that any number of them fit a memory limit.

from libc.stdint cimport int64_t, uint32_t

from formats.front.stash cimport Stash
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.stream cimport Bytes
from sptstore.engine.base.text cimport Span
from sptstore.engine.stream.budget cimport Budget


cdef enum:
    MAX_LABEL_COLUMNS = 1024  # of all dimensions together
    MAX_TITLE_SIZE = 1024
    NAMES_AT_ONCE = 4096
    TEXT_AT_ONCE = 1 << 18    # unless one name is longer
    NUMBER_SIZE = 4           # of a length, a dimension and a title's size


# The names of a column that have yet to be put or taken.
cdef struct NameCursor:
    int64_t count
    int64_t lengths  # the offset of the next name's length
    int64_t text     # and of its text


cdef struct LabelColumn:
    int dimension
    Bytes title
    NameCursor names


# All zeros is no labels.
cdef struct Labels:
    int count
    LabelColumn* columns  # in ascending order of dimension
    Stash bytes


# Start from all zeros, and release `text` at the end.
cdef struct NameBatch:
    int count
    uint32_t lengths[NAMES_AT_ONCE]
    Bytes text  # the names, one after another


# Overlong forms and surrogates are not UTF-8.
cdef extern bint spti_is_utf8(Span text) noexcept nogil
# Lists and checks the columns, once `bytes` is set. The shape is their tensor's.
cdef extern spt_status spti_labels_parse(Job* job, Labels* labels, const int64_t* shape, int ndim) noexcept nogil
# Begins a column of `count` names, after the last one is complete. Without a budget, labels stay in memory.
cdef extern spt_status spti_labels_add(
    Job* job, const Budget* budget, Labels* labels, int dimension, Span title, int64_t count, NameCursor* cursor
) noexcept nogil
cdef extern spt_status spti_put_names(
    Job* job, const Budget* budget, Labels* labels, NameCursor* cursor, const NameBatch* batch) noexcept nogil
# The cursor starts as a copy of a column's. The batch is empty only at the column's end.
cdef extern spt_status spti_take_names(
    Job* job, const Labels* labels, NameCursor* cursor, NameBatch* batch) noexcept nogil
cdef extern spt_status spti_take_label_bytes(
    Job* job, const Labels* labels, int64_t offset, char* data, int64_t size) noexcept nogil
# Refuses labels that are not those of a tensor of this shape.
cdef extern spt_status spti_labels_check(Job* job, const Labels* labels, const int64_t* shape, int ndim) noexcept nogil
cdef extern void spti_labels_release(Labels* labels) noexcept nogil
