# The last step of making a tensor: giving its arrays the form that its layout states.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport spt_dtype, spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.layout cimport Layout
from sptstore.engine.model.tensor cimport Tensor


cdef struct IndexTypes:
    spt_dtype positions
    spt_dtype coordinates


# Closes the layout's open widths for the largest position and coordinate, and refuses stated ones that are too narrow.
cdef extern spt_status spti_close_widths(
    Job* job, Layout* layout, int64_t position, int64_t coordinate, IndexTypes* types) noexcept nogil
# The same ahead of the data, for at most `entries`. Whether a stated width will do is left for the data to show.
cdef extern spt_status spti_plan_widths(
    Job* job, const int64_t* shape, Layout* layout, int64_t entries, IndexTypes* types) noexcept nogil
cdef extern int64_t spti_largest_position(const Tensor* tensor) noexcept nogil

# Raises `largest` to what the tensor's coordinate width must hold.
cdef extern spt_status spti_largest_coordinate(Job* job, const Tensor* tensor, int64_t* largest) noexcept nogil
# Closes open widths, converts index arrays to them, interleaves AoS regions, and copies whatever is
# only borrowed. Arrays that are right already stay shared.
cdef extern spt_status spti_finish_arrays(Job* job, Tensor* tensor) noexcept nogil
