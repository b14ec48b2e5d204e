from libc.stdlib cimport free, realloc
from libc.string cimport memset

from sptstore.engine.platform.threads cimport (
    pthread_cond_broadcast, pthread_cond_destroy, pthread_cond_init, pthread_cond_signal, pthread_cond_wait,
    pthread_mutex_destroy, pthread_mutex_init, pthread_mutex_lock, pthread_mutex_unlock, thread_join, thread_start,
)


cdef void serve(void* context) noexcept nogil:
    cdef Crew* crew = <Crew*>context
    cdef int seat
    pthread_mutex_lock(&crew.lock)
    while not crew.closed:
        if crew.taken == crew.seats:
            pthread_cond_wait(&crew.shift_begun, &crew.lock)
            continue
        crew.taken = seat = crew.taken + 1
        crew.working += 1
        pthread_mutex_unlock(&crew.lock)
        crew.shift(crew.context, seat)
        pthread_mutex_lock(&crew.lock)
        crew.working -= 1
        pthread_cond_signal(&crew.shift_ended)
    pthread_mutex_unlock(&crew.lock)


cdef void hire(Crew* crew, int helpers) noexcept nogil:
    cdef void** threads = <void**>realloc(crew.threads, helpers * sizeof(void*))
    if threads == NULL:
        return
    crew.threads = threads
    while crew.started < helpers:
        threads[crew.started] = thread_start(serve, crew)
        if threads[crew.started] == NULL:
            return
        crew.started += 1


cdef extern void spti_crew_open(Job* job, Crew* crew) noexcept nogil:
    if job.crew:
        return
    memset(crew, 0, sizeof(Crew))
    pthread_mutex_init(&crew.lock, NULL)
    pthread_cond_init(&crew.shift_begun, NULL)
    pthread_cond_init(&crew.shift_ended, NULL)
    job.crew = crew


cdef extern void spti_crew_close(Job* job, Crew* crew) noexcept nogil:
    cdef int i
    if job.crew != crew:
        return
    job.crew = NULL
    pthread_mutex_lock(&crew.lock)
    crew.closed = True
    pthread_mutex_unlock(&crew.lock)
    pthread_cond_broadcast(&crew.shift_begun)
    for i in range(crew.started):
        thread_join(crew.threads[i])
    free(crew.threads)
    pthread_cond_destroy(&crew.shift_ended)
    pthread_cond_destroy(&crew.shift_begun)
    pthread_mutex_destroy(&crew.lock)


cdef extern void spti_begin_shift(Job* job, int helpers, Shift shift, void* context) noexcept nogil:
    cdef Crew* crew = <Crew*>job.crew
    pthread_mutex_lock(&crew.lock)
    crew.shift, crew.context, crew.seats, crew.taken = shift, context, helpers, 0
    pthread_mutex_unlock(&crew.lock)
    pthread_cond_broadcast(&crew.shift_begun)
    if crew.started < helpers:
        hire(crew, helpers)


cdef extern void spti_end_shift(Job* job) noexcept nogil:
    cdef Crew* crew = <Crew*>job.crew
    pthread_mutex_lock(&crew.lock)
    crew.seats = crew.taken
    while crew.working:
        pthread_cond_wait(&crew.shift_ended, &crew.lock)
    pthread_mutex_unlock(&crew.lock)
