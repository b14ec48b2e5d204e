# Threads that last from one parallel loop to the next, within a call.
#
# Work of many passes opens a crew around them. Threads start only as loops want them, and closing joins them all.

from sptstore.engine.base.job cimport Job
from sptstore.engine.platform.threads cimport pthread_cond_t, pthread_mutex_t


# `seat` counts from 1, and no two helpers of one shift have the same.
ctypedef void (*Shift)(void* context, int seat) noexcept nogil


cdef struct Crew:
    void** threads
    int started
    # The lock guards the rest.
    pthread_mutex_t lock
    pthread_cond_t shift_begun
    pthread_cond_t shift_ended
    Shift shift
    void* context
    int seats
    int taken
    int working
    bint closed


# Gives the job this crew, unless it has one. Between the two, the job must not be copied for use after them.
cdef extern void spti_crew_open(Job* job, Crew* crew) noexcept nogil
cdef extern void spti_crew_close(Job* job, Crew* crew) noexcept nogil

# Has at most `helpers` of the job's crew run the shift. Any may fail to come, so the caller must be able to do it all.
cdef extern void spti_begin_shift(Job* job, int helpers, Shift shift, void* context) noexcept nogil
# Waits for those that came.
cdef extern void spti_end_shift(Job* job) noexcept nogil
