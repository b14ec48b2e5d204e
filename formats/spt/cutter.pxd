# Cuts rows in memory into blocks, and packs and sums them on threads.

from libc.stdint cimport int64_t

from formats.spt.header cimport FileArray
from formats.spt.stretch cimport Stretch
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.pipeline cimport MAX_SLOTS


# Runs on the calling thread, for each stretch in turn.
ctypedef spt_status (*Receiver)(void* context, const Stretch* stretch) noexcept nogil


# Start from all zeros. It keeps its buffers from one array to the next.
cdef struct Cutter:
    Job* job
    const FileArray* array
    const char* rows
    bint is_vector
    int64_t next_block
    Receiver receive
    void* context
    Stretch slots[MAX_SLOTS]


cdef extern spt_status spti_cut_rows(
    Job* job, Cutter* cutter, const FileArray* array, const char* rows, Receiver receive, void* context) noexcept nogil
cdef extern void spti_cutter_release(Cutter* cutter) noexcept nogil
