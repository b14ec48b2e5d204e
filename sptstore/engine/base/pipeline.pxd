# A bounded, ordered stream of work: produce -> work -> consume.
#
# `produce` and `consume` run on the calling thread, in order, so they may do I/O, call back into
# the caller and use the job. `work` runs on any thread. Each item lives in a slot, which is
# reused once the item is consumed.

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job


cdef enum:
    MAX_PIPELINE_THREADS = 16  # the ordered stages are the bottleneck beyond this
    MAX_SLOTS = 2 * MAX_PIPELINE_THREADS + 4  # one in work and one waiting for each thread, and spares for the two ends


cdef struct Stages:
    # Sets `filled` unless the stream has ended.
    spt_status (*produce)(void* context, int slot, bint* filled) noexcept nogil
    void (*work)(void* context, int slot) noexcept nogil
    spt_status (*consume)(void* context, int slot) noexcept nogil
    void* context


# Of several failures, the one earliest in the stream is reported, whatever the thread count.
cdef extern spt_status spti_run_pipeline(Job* job, Stages stages) noexcept nogil
