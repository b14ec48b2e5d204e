# A bounded, ordered stream of work: produce -> work -> consume, and perhaps -> finish.
#
# `produce` and `consume` run on the calling thread, in order, so they may do I/O, call back into
# the caller and use the job. `work` and `finish` run on any thread. Each item lives in a slot, which is
# reused once the item is through.

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job


cdef enum:
    MAX_SLOTS = 132  # bounds the memory in flight, and so the threads that can have work


ctypedef void (*SlotTask)(void* context, int slot) noexcept nogil


cdef struct Stages:
    # Sets `filled` unless the stream has ended.
    spt_status (*produce)(void* context, int slot, bint* filled) noexcept nogil
    SlotTask work
    spt_status (*consume)(void* context, int slot) noexcept nogil
    void* context


# Of several failures, the one earliest in the stream is reported, whatever the thread count.
cdef extern spt_status spti_run_finishing_pipeline(Job* job, Stages stages, SlotTask finish) noexcept nogil


cdef inline spt_status spti_run_pipeline(Job* job, Stages stages) noexcept nogil:
    return spti_run_finishing_pipeline(job, stages, NULL)
