from libc.stdint cimport int64_t
from libc.string cimport memset

from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.job cimport failure, spti_poll, spti_thread_count
from sptstore.engine.platform.threads cimport (
    pthread_cond_broadcast, pthread_cond_destroy, pthread_cond_init, pthread_cond_signal, pthread_cond_t,
    pthread_cond_wait, pthread_mutex_destroy, pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t,
    pthread_mutex_unlock, thread_join, thread_start,
)


cdef enum:
    SERIAL_ITEMS = 2  # a stream this short starts no thread


cdef struct Pipeline:
    Stages stages
    int slots
    int64_t consumed
    int helpers_wanted
    int helpers_started
    void* helpers[MAX_PIPELINE_THREADS]
    # The lock guards the rest. consumed <= claimed <= produced <= consumed + slots.
    pthread_mutex_t lock
    pthread_cond_t item_produced
    pthread_cond_t item_worked
    int64_t produced
    int64_t claimed
    bint worked[MAX_SLOTS]
    bint closed


# Entered and left with the lock held.
cdef void work_on_next(Pipeline* line) noexcept nogil:
    cdef int slot = line.claimed % line.slots
    line.claimed += 1
    pthread_mutex_unlock(&line.lock)
    line.stages.work(line.stages.context, slot)
    pthread_mutex_lock(&line.lock)
    line.worked[slot] = True
    pthread_cond_signal(&line.item_worked)


cdef void help_until_closed(void* context) noexcept nogil:
    cdef Pipeline* line = <Pipeline*>context
    pthread_mutex_lock(&line.lock)
    while not line.closed:
        if line.claimed < line.produced:
            work_on_next(line)
        else:
            pthread_cond_wait(&line.item_produced, &line.lock)
    pthread_mutex_unlock(&line.lock)


cdef void publish(Pipeline* line) noexcept nogil:
    cdef void* helper
    pthread_mutex_lock(&line.lock)
    line.worked[line.produced % line.slots] = False
    line.produced += 1
    pthread_mutex_unlock(&line.lock)
    pthread_cond_signal(&line.item_produced)
    if line.produced > SERIAL_ITEMS and line.helpers_started < line.helpers_wanted:
        helper = thread_start(help_until_closed, line)
        if helper:
            line.helpers[line.helpers_started] = helper
            line.helpers_started += 1
        else:
            line.helpers_wanted = line.helpers_started


# Whether the oldest item is ready. Unless the caller has better things to do, it works or waits.
cdef bint oldest_is_ready(Pipeline* line, bint idle) noexcept nogil:
    cdef int slot = line.consumed % line.slots
    pthread_mutex_lock(&line.lock)
    if idle and not line.worked[slot]:
        if line.claimed < line.produced:
            work_on_next(line)
        else:
            pthread_cond_wait(&line.item_worked, &line.lock)
    cdef bint ready = line.worked[slot]
    pthread_mutex_unlock(&line.lock)
    return ready


cdef spt_status drive(Job* job, Pipeline* line) noexcept nogil:
    cdef spt_status producing = SPT_OK
    cdef bint more = True, has_room
    while more or line.consumed < line.produced:
        has_room = more and line.produced - line.consumed < line.slots
        if has_room:
            more = False
            producing = line.stages.produce(line.stages.context, line.produced % line.slots, &more)
            more = more and producing == SPT_OK
            if more:
                publish(line)
        if line.consumed < line.produced and oldest_is_ready(line, not has_room):
            if line.stages.consume(line.stages.context, line.consumed % line.slots) or spti_poll(job, False):
                return failure(job)
            line.consumed += 1
    return producing


cdef extern spt_status spti_run_pipeline(Job* job, Stages stages) noexcept nogil:
    cdef Pipeline line
    cdef int i, threads = min(spti_thread_count(job), <int>MAX_PIPELINE_THREADS)
    memset(&line, 0, sizeof(line))
    line.stages = stages
    line.slots = 1 if threads == 1 else 2 * threads + 4
    line.helpers_wanted = threads - 1
    pthread_mutex_init(&line.lock, NULL)
    pthread_cond_init(&line.item_produced, NULL)
    pthread_cond_init(&line.item_worked, NULL)

    cdef spt_status status = drive(job, &line)

    pthread_mutex_lock(&line.lock)
    line.closed = True
    pthread_mutex_unlock(&line.lock)
    pthread_cond_broadcast(&line.item_produced)
    for i in range(line.helpers_started):
        thread_join(line.helpers[i])
    pthread_cond_destroy(&line.item_worked)
    pthread_cond_destroy(&line.item_produced)
    pthread_mutex_destroy(&line.lock)
    return status
