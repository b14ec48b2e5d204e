# One call into the library: its resources, its caller's monitor, and its failure.
#
# A function that takes a Job and returns a status has recorded any failure in the job, so callers
# pass it on with `if step(job): return failure(job)`. Only the calling thread may use a job.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport spt_error, spt_status


# Returns non-zero to cancel. `total` is 0 where it is unknown.
ctypedef int (*Monitor)(void* context, int64_t done, int64_t total) noexcept nogil


# All zeros is a valid job with default settings.
cdef struct Job:
    int threads           # 0: the CPUs that the process may use
    int64_t memory_limit  # for a result, in bytes; 0: what the process may use
    Monitor monitor       # may be NULL
    void* context
    bint shows_progress   # the monitor wants frequent calls, not only a chance to cancel
    int64_t done          # progress, in the unit of the running step
    int64_t total
    int64_t next_poll     # monotonic nanoseconds
    int64_t merged        # duplicates folded into another entry so far
    int system_error      # the errno behind SPT_ERROR_SYSTEM
    spt_error error


cdef extern spt_status spti_fail(Job* job, spt_status status, const char* pattern, ...) noexcept nogil
# A format error at a line of the input.
cdef extern spt_status spti_fail_at(Job* job, int64_t line, const char* pattern, ...) noexcept nogil
# A failure that errno explains.
cdef extern spt_status spti_fail_system(Job* job, const char* action) noexcept nogil
# Calls the monitor, if it is due or `now`.
cdef extern spt_status spti_poll(Job* job, bint now) noexcept nogil
cdef extern int spti_thread_count(Job* job) noexcept nogil
# Refuses a result of `size` bytes that is above the memory limit.
cdef extern spt_status spti_admit(Job* job, int64_t size, const char* what) noexcept nogil


cdef inline spt_status failure(const Job* job) noexcept nogil:
    return job.error.status
