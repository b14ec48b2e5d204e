# A loop over ranges of indices, on as many threads as it has work for.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job


cdef enum:
    GRAIN = 1 << 17  # entries in a range: enough to pay for a thread, few enough to cancel quickly
    NO_FAULT = -1


cdef struct Range:
    int64_t number  # begin // grain
    int64_t begin
    int64_t end
    int worker      # below spti_worker_count(); no two running ranges share it


# Returns the first index of its range that is at fault, or NO_FAULT.
ctypedef int64_t (*RangeTask)(void* context, Range part) noexcept nogil


cdef extern int spti_worker_count(Job* job, int64_t count, int64_t grain) noexcept nogil

# Runs `task` over [0, count). `fault`, which may be NULL, receives the lowest faulty index whatever
# the thread count; ranges after it may be skipped. Fails only by being cancelled.
cdef extern spt_status spti_for_ranges(
    Job* job, int64_t count, int64_t grain, RangeTask task, void* context, int64_t* fault) noexcept nogil


# Turns counts into offsets, and returns their total.
cdef inline int64_t accumulate(int64_t* counts, int64_t length, int64_t stride) noexcept nogil:
    cdef int64_t i, count, total = 0
    for i in range(length):
        count = counts[i * stride]
        counts[i * stride] = total
        total += count
    return total
