# Reference-counted buffers, so that tensors can share arrays.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job


ctypedef void (*Release)(void* owner) noexcept nogil


cdef struct Buffer:
    int64_t references
    char* data
    int64_t size
    int64_t mapped   # the bytes that it has from mmap; 0 where it is from malloc
    void* pool       # that gets them back, or NULL
    Release release  # set when the memory is someone else's; `data` is then unused
    void* owner


# Zeroed memory for `free`, or NULL with the failure recorded.
cdef extern void* spti_allocate(Job* job, int64_t count, int64_t size) noexcept nogil

# A zeroed buffer with one reference, or NULL. A large buffer takes memory only as it is touched.
cdef extern Buffer* spti_buffer_new(Job* job, int64_t size) noexcept nogil
# The same, not zeroed, for the only array of a result. It may have the pages of the last such result, which need no
# clearing. Results of several arrays gain nothing, since malloc gives their pages back once all are freed.
cdef extern Buffer* spti_buffer_recycled(Job* job, int64_t size) noexcept nogil
# Calls `release(owner)` when the last reference goes, or at once on failure.
cdef extern Buffer* spti_buffer_foreign(Job* job, Release release, void* owner) noexcept nogil
# Changes the size of a buffer that has one owner. The data may move, and added bytes are undefined.
cdef extern spt_status spti_buffer_resize(Job* job, Buffer* buffer, int64_t size) noexcept nogil
# Gives the system back what it can of bytes that will not be read again.
cdef extern void spti_buffer_discard(Buffer* buffer, int64_t begin, int64_t end) noexcept nogil
cdef extern void spti_buffer_release(Buffer* buffer) noexcept nogil
