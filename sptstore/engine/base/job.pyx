from libc.errno cimport errno
from libc.stdint cimport INT64_MAX
from libc.stdio cimport snprintf
from libc.string cimport strchr, strerror, strlen, strspn
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from sptstore.engine.base cimport (
    SPT_CANCELLED, SPT_ERROR_FORMAT, SPT_ERROR_LIMIT, SPT_ERROR_SYSTEM, SPT_OK, ceil_div, saturated_sum,
)
from sptstore.engine.base.text cimport Span, span_between, span_of, starts_with, va_copy, va_end, va_start, vsnprintf
from sptstore.engine.platform.machine cimport spti_recently_spare_memory, spti_spare_memory, spti_usable_cpus
from sptstore.engine.platform.stamp cimport spti_has_changed


cdef enum:
    POLL_NANOSECONDS = 50_000_000
    PROGRESS_NANOSECONDS = 2_000_000
    MAX_THREADS = 1024
    PATTERN_CAPACITY = 512  # as for a message
    NEGLIGIBLE = 1 << 21         # bytes, beside the readers' own buffers
    REMAINING_SHARE = 8
    ALWAYS_AFFORDABLE = 1 << 24  # below this, asking the system would cost more than the work
    SLIGHT_SHARE = 256           # of the memory that was free a moment ago, which is not worth asking again for


# The length of the part that a pattern has at `at`, or 0 if none starts there.
cdef int match_part(const char* pattern, int at, MarkKind* kind) noexcept nogil:
    cdef Span rest = span_of(pattern + at)
    cdef int name_length
    if starts_with(rest, "`"):
        kind[0] = OPTION_MARK
        name_length = strspn(rest.start + 1, "%_abcdefghijklmnopqrstuvwxyz")
        if name_length and starts_with(span_between(rest.start + 1 + name_length, rest.end), "=False"):
            name_length += strlen("=False")
        return name_length + 2 if name_length and rest.start[1 + name_length] == c'`' else 0
    if starts_with(rest, "%q"):
        kind[0] = QUOTE_MARK
        return strlen("%q")
    if starts_with(rest, "; "):
        kind[0] = ADVICE_MARK
        return strlen("; ")
    kind[0] = ARRAY_MARK
    if starts_with(rest, "positions[%d]") or starts_with(rest, "coordinates[%d]"):
        return strchr(rest.start, c']') + 1 - rest.start
    return strlen("values") if at == 0 and starts_with(rest, "values ") else 0


# How many characters the first `length` of a pattern print.
cdef int printed_length(char* pattern, int length, va_list arguments) noexcept nogil:
    cdef char following = pattern[length]
    cdef va_list copy
    pattern[length] = 0
    va_copy(copy, arguments)
    cdef int printed = vsnprintf(NULL, 0, pattern, copy)
    va_end(copy)
    pattern[length] = following
    return printed


cdef extern spt_status spti_explain_with(Job* job, const char* pattern, va_list arguments) noexcept nogil:
    cdef char printable[PATTERN_CAPACITY]  # the pattern, with %s for %q
    cdef int length, at = 0, start = strlen(job.error.message), room = sizeof(job.error.message)
    cdef Mark mark
    snprintf(printable, sizeof(printable), "%s", pattern)
    while printable[at]:
        length = match_part(printable, at, &mark.kind)
        if length == 0:
            at += 2 if starts_with(span_of(printable + at), "%%") else 1
            continue
        if mark.kind == QUOTE_MARK:
            printable[at + 1] = c's'
        mark.begin = start + printed_length(printable, at, arguments)
        mark.end = start + printed_length(printable, at + length, arguments)
        if mark.end < room and job.details.mark_count < MAX_MARKS:
            job.details.marks[job.details.mark_count] = mark
            job.details.mark_count += 1
        at += length
    vsnprintf(job.error.message + start, room - start, printable, arguments)
    return failure(job)


cdef extern spt_status spti_explain(Job* job, const char* pattern, ...) noexcept nogil:
    cdef va_list arguments
    va_start(arguments, pattern)
    spti_explain_with(job, pattern, arguments)
    va_end(arguments)
    return failure(job)


cdef spt_status record(
    Job* job, spt_status status, int64_t line, const char* pattern, va_list arguments
) noexcept nogil:
    job.error.status = status
    job.error.line = line
    job.error.message[0] = 0
    job.details.column = job.details.mark_count = 0
    job.details.path = NULL
    job.details.is_in_source = False
    return spti_explain_with(job, pattern, arguments)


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


cdef extern int64_t spti_memory_limit(Job* job) noexcept nogil:
    if job.memory_limit > 0:
        return job.memory_limit
    job.free_memory = job.free_memory or spti_spare_memory()
    return job.free_memory


cdef spt_status check_limit(Job* job, int64_t size, int64_t limit, const char* what) noexcept nogil:
    if size == INT64_MAX:
        return spti_fail(job, SPT_ERROR_LIMIT, "%s would take more than 2^63 bytes of memory", what)
    if size > limit:
        return spti_fail(
            job, SPT_ERROR_LIMIT, "%s would take %ld bytes, but `memory_limit` leaves only %ld", what, size, limit)
    return SPT_OK


cdef bint is_affordable(int64_t size) noexcept nogil:
    return size < ALWAYS_AFFORDABLE or size < spti_recently_spare_memory() // SLIGHT_SHARE


cdef extern spt_status spti_require_memory(Job* job, int64_t size, const char* what) noexcept nogil:
    if job.memory_limit <= 0 and is_affordable(size):
        return SPT_OK
    return check_limit(job, size, spti_memory_limit(job), what)


cdef extern spt_status spti_require_growth(Job* job, int64_t held, int64_t size, const char* what) noexcept nogil:
    if job.memory_limit > 0:
        return check_limit(job, size, job.memory_limit, what)
    return SPT_OK if is_affordable(size - held) else check_limit(job, size, held + spti_spare_memory(), what)


cdef extern void spti_reserve(Job* job, int64_t size) noexcept nogil:
    if size > NEGLIGIBLE:
        job.reserved += size
        job.memory_limit = max(job.memory_limit - size, ceil_div(job.memory_limit, REMAINING_SHARE))
        job.free_memory = 0


cdef extern spt_status spti_reserve_memory(Job* job, int64_t size, const char* what) noexcept nogil:
    if size > NEGLIGIBLE and spti_require_memory(job, saturated_sum(size, size // (REMAINING_SHARE - 1)), what):
        return failure(job)
    spti_reserve(job, size)
    return SPT_OK


cdef extern spt_status spti_check_source(Job* job, spt_status status) noexcept nogil:
    # A change explains any damage that was seen, so it takes the place of such a failure.
    if status in (SPT_CANCELLED, SPT_ERROR_SYSTEM) or not spti_has_changed(&job.source):
        return status
    spti_fail(job, SPT_ERROR_FORMAT, "the file changed while it was read; try again once nothing writes to it")
    job.details.is_in_source = True
    return SPT_ERROR_FORMAT
