# Bytes that are read again at any offset. They are in memory while they are few, and else in a file.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.stream cimport Bytes, Stream
from sptstore.engine.base.text cimport Span
from sptstore.engine.stream.budget cimport Budget
from sptstore.engine.stream.spill_file cimport SpillFile


# All zeros is empty.
cdef struct Stash:
    int64_t size
    Bytes held       # the bytes, unless they are in a file
    bint is_in_file
    Stream file      # borrowed, or that of `spill`
    int64_t start    # in the file
    SpillFile spill


# The stash grows to hold the data. Once it is larger than `room`, it moves to the budget's disk, if there is a budget.
cdef extern spt_status spti_stash_write(
    Job* job, const Budget* budget, int64_t room, Stash* stash, int64_t offset, Span data) noexcept nogil
# The bytes lie within the stash. Any thread may call this, with a job of its own.
cdef extern spt_status spti_stash_read(
    Job* job, const Stash* stash, int64_t offset, char* data, int64_t size) noexcept nogil
cdef extern void spti_stash_release(Stash* stash) noexcept nogil


# Leaves the bytes where they are in a regular file, which must outlive the stash.
cdef inline void stash_in_place(Stash* stash, const Stream* file, int64_t start, int64_t size) noexcept nogil:
    stash.is_in_file, stash.file, stash.start, stash.size = True, file[0], start, size
