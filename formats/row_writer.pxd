# A tensor's entries as rows of text, formatted on any thread and written in order.

from libc.stdint cimport int64_t

from formats.options cimport Field
from formats.stream cimport Stream
from sptstore.engine.base cimport SPT_MAX_RANK, spt_dtype, spt_status
from sptstore.engine.job cimport Job
from sptstore.engine.symmetry cimport Symmetry
from sptstore.engine.tensor cimport Tensor


cdef struct RowStyle:
    const Tensor* tensor  # without gaps
    bint is_array         # every cell, column by column, without indices
    int indices           # those beyond the tensor's rank are 1
    Symmetry symmetry     # unless general, only the lower triangle is written
    Field field
    spt_dtype precision   # reals read back exactly as this type
    bint marks_reals      # "1.0" rather than "1"


cdef struct Survey:
    int64_t rows
    int64_t extents[SPT_MAX_RANK]  # the largest index written in each dimension


cdef extern spt_status spti_survey_rows(Job* job, const RowStyle* style, Survey* survey) noexcept nogil
# The job's progress is in entries.
cdef extern spt_status spti_write_rows(Job* job, const RowStyle* style, Stream* stream) noexcept nogil
