# What this process may use, with its affinity mask, resource limits and control group applied.

from libc.stdint cimport int64_t


cdef extern int spti_usable_cpus() noexcept nogil
# The bytes that it could still take now. Cached files count as free, since the kernel drops them at need.
cdef extern int64_t spti_spare_memory() noexcept nogil
# The last answer of spti_spare_memory, if that was in this second, and otherwise 0.
cdef extern int64_t spti_recently_spare_memory() noexcept nogil
