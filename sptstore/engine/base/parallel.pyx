from libc.stdlib cimport calloc, free

from sptstore.engine.base cimport SPT_OK, atomic_load, atomic_store, ceil_div, fetch_add
from sptstore.engine.base.job cimport spti_poll, spti_thread_count
from sptstore.engine.platform.threads cimport thread_join, thread_start


cdef struct Loop:
    RangeTask task
    void* context
    int64_t count
    int64_t grain
    int64_t next_range  # claimed in order, so every range below a faulty one is finished
    int64_t stopped


cdef struct Worker:
    Loop* loop
    int number
    int64_t fault
    void* thread


cdef bint run_next_range(Worker* worker) noexcept nogil:
    cdef Loop* loop = worker.loop
    cdef Range part
    if atomic_load(&loop.stopped):
        return False
    part.number = fetch_add(&loop.next_range, 1)
    part.begin = part.number * loop.grain
    if part.begin >= loop.count:
        return False
    part.end = min(loop.count, part.begin + loop.grain)
    part.worker = worker.number
    worker.fault = loop.task(loop.context, part)
    if worker.fault != NO_FAULT:
        atomic_store(&loop.stopped, 1)
    return True


cdef void run_ranges(void* worker) noexcept nogil:
    while run_next_range(<Worker*>worker):
        pass


cdef void prepare(Worker* worker, Loop* loop, int number) noexcept nogil:
    worker.loop = loop
    worker.number = number
    worker.fault = NO_FAULT


cdef extern int spti_worker_count(Job* job, int64_t count, int64_t grain) noexcept nogil:
    if count <= grain:
        return 1
    return min(ceil_div(count, grain), <int64_t>spti_thread_count(job))


cdef extern spt_status spti_for_ranges(
    Job* job, int64_t count, int64_t grain, RangeTask task, void* context, int64_t* fault
) noexcept nogil:
    cdef Loop loop
    cdef Worker caller
    cdef spt_status status = SPT_OK
    cdef int i, started = 0, wanted = spti_worker_count(job, count, grain) - 1
    cdef Worker* helpers = <Worker*>calloc(wanted, sizeof(Worker)) if wanted else NULL
    loop.task, loop.context, loop.count, loop.grain = task, context, count, grain
    loop.next_range = loop.stopped = 0
    prepare(&caller, &loop, 0)

    # Whatever threads cannot be had, the caller does their work.
    while helpers and started < wanted:
        prepare(&helpers[started], &loop, started + 1)
        helpers[started].thread = thread_start(run_ranges, &helpers[started])
        if helpers[started].thread == NULL:
            break
        started += 1
    while status == SPT_OK and run_next_range(&caller):
        status = spti_poll(job, False)
    if status != SPT_OK:
        atomic_store(&loop.stopped, 1)

    for i in range(started):
        thread_join(helpers[i].thread)
        if helpers[i].fault != NO_FAULT and (caller.fault == NO_FAULT or helpers[i].fault < caller.fault):
            caller.fault = helpers[i].fault
    free(helpers)
    if fault:
        fault[0] = caller.fault
    return status
