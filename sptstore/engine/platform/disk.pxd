# Room on disk, and files that have no name.

from libc.stdint cimport int64_t


cdef extern const char* spti_temporary_folder() noexcept nogil
# INT64_MAX where the system cannot tell.
cdef extern int64_t spti_free_disk(const char* folder) noexcept nogil
# A descriptor for reading and writing, or -1 with errno set.
cdef extern int spti_open_unnamed(const char* folder) noexcept nogil
