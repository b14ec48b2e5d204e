# Reading some rows of an array from a regular file, on threads. Only the blocks that hold them are touched, each once.

from libc.stdint cimport int64_t

from formats.spt.file cimport SptFile
from formats.spt.header cimport FileArray
from formats.spt.stretch cimport Destination
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.level cimport Slots


# The ranges lie within the array, ascend and do not overlap. Their rows arrive one after another.
cdef extern spt_status spti_read_ranges(
    Job* job, const SptFile* file, const FileArray* array, const Slots* ranges, int64_t count, Destination destination
) noexcept nogil
