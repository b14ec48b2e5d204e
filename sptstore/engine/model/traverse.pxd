# Levels back to entries. Any range of values can be walked on its own, so threads need no
# coordination. The tensor must be without gaps.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport BLOCK, spt_status
from sptstore.engine.base.array cimport Array
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.entries cimport Entries
from sptstore.engine.model.tensor cimport Tensor


cdef enum:
    BATCH_COORDINATES = 8 * BLOCK


cdef struct Batch:
    int64_t count                           # at most batch_capacity()
    int64_t slots[BLOCK]                    # in the values, ascending
    int64_t coordinates[BATCH_COORDINATES]  # [dimension][entry]


# Fills in the coordinates of the batch's slots.
cdef extern void spti_batch_coordinates(const Tensor* tensor, Batch* batch) noexcept nogil
# Takes the next entries from `cursor` up to `end`. False when none are left.
cdef extern bint spti_next_batch(
    const Tensor* tensor, int64_t* cursor, int64_t end, bint skip_zeros, Batch* batch) noexcept nogil
# Writes every entry's coordinates to one column for each dimension.
cdef extern spt_status spti_fill_coordinates(Job* job, const Tensor* tensor, const Array* columns) noexcept nogil
# The entries in storage order, sharing the tensor's arrays where it can. This one takes gaps too.
cdef extern spt_status spti_list_entries(
    Job* job, const Tensor* tensor, bint skip_zeros, Entries* entries) noexcept nogil


cdef inline int64_t batch_capacity(int ndim) noexcept nogil:
    return min(<int>BLOCK, BATCH_COORDINATES // max(ndim, 1))


cdef inline int64_t* batch_column(const Batch* batch, int dimension) noexcept nogil:
    return <int64_t*>batch.coordinates + dimension * batch.count
