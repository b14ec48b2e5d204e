from libc.errno cimport errno
from libc.stdint cimport INT64_MAX
from libc.string cimport strerror
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from sptstore.engine.base cimport SPT_CANCELLED, SPT_ERROR_FORMAT, SPT_ERROR_LIMIT, SPT_ERROR_SYSTEM, SPT_OK
from sptstore.engine.base.text cimport va_end, va_list, va_start, vsnprintf
from sptstore.engine.platform.machine cimport spti_usable_cpus, spti_usable_memory


cdef enum:
    POLL_NANOSECONDS = 50_000_000
    PROGRESS_NANOSECONDS = 2_000_000
    MAX_THREADS = 1024
    ALWAYS_AFFORDABLE = 1 << 24  # below this, asking the system would cost more than the work


cdef spt_status record(
    Job* job, spt_status status, int64_t line, const char* pattern, va_list arguments
) noexcept nogil:
    job.error.status = status
    job.error.line = line
    vsnprintf(job.error.message, sizeof(job.error.message), pattern, arguments)
    return status


cdef extern spt_status spti_fail(Job* job, spt_status status, const char* pattern, ...) noexcept nogil:
    cdef va_list arguments
    va_start(arguments, pattern)
    record(job, status, 0, pattern, arguments)
    va_end(arguments)
    return status


cdef extern spt_status spti_fail_at(Job* job, int64_t line, const char* pattern, ...) noexcept nogil:
    cdef va_list arguments
    va_start(arguments, pattern)
    record(job, SPT_ERROR_FORMAT, line, pattern, arguments)
    va_end(arguments)
    return SPT_ERROR_FORMAT


cdef extern spt_status spti_fail_system(Job* job, const char* action) noexcept nogil:
    job.system_error = errno
    return spti_fail(job, SPT_ERROR_SYSTEM, "%s: %s", action, strerror(job.system_error))


cdef extern spt_status spti_poll(Job* job, bint now) noexcept nogil:
    cdef timespec clock
    if job.monitor == NULL:
        return SPT_OK
    clock_gettime(CLOCK_MONOTONIC, &clock)
    cdef int64_t time = <int64_t>clock.tv_sec * 1_000_000_000 + clock.tv_nsec
    if job.next_poll == 0 and not job.shows_progress:
        job.next_poll = time + POLL_NANOSECONDS
    if time < job.next_poll and not now:
        return SPT_OK
    job.next_poll = time + (PROGRESS_NANOSECONDS if job.shows_progress else POLL_NANOSECONDS)
    if job.monitor(job.context, job.done, job.total):
        return spti_fail(job, SPT_CANCELLED, "cancelled")
    return SPT_OK


cdef extern int spti_thread_count(Job* job) noexcept nogil:
    if job.threads <= 0:
        job.threads = spti_usable_cpus()
    return min(job.threads, <int>MAX_THREADS)


cdef extern spt_status spti_admit(Job* job, int64_t size, const char* what) noexcept nogil:
    if job.memory_limit <= 0:
        if size < ALWAYS_AFFORDABLE:
            return SPT_OK
        job.memory_limit = spti_usable_memory()
    if size == INT64_MAX:
        return spti_fail(job, SPT_ERROR_LIMIT, "%s would take more than 2^63 bytes of memory", what)
    if size > job.memory_limit:
        return spti_fail(
            job, SPT_ERROR_LIMIT, "%s would take %ld bytes, above the `memory_limit` of %ld",
            what, size, job.memory_limit)
    return SPT_OK
