# Sorted entries into levels.

from libc.stdint cimport uint8_t

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.entries cimport Entries
from sptstore.engine.model.tensor cimport Tensor


# Gives a new tensor its arrays, sharing the entries' columns where a level keeps them all.
# `entries` are in level coordinates and merged as the layout requires, with `depths` as in
# columns.pxd. `depths` is NULL for a layout that keeps its input's order.
cdef extern spt_status spti_pack(Job* job, Tensor* tensor, const Entries* entries, const uint8_t* depths) noexcept nogil
