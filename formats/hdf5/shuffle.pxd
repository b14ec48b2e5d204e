# HDF5's shuffle filter: all first bytes of `count` elements, then all second bytes, and so on.

from libc.stdint cimport int64_t


cdef extern void spti_shuffle(char* planes, const char* elements, int64_t count, int size) noexcept nogil
cdef extern void spti_unshuffle(char* elements, const char* planes, int64_t count, int size) noexcept nogil
