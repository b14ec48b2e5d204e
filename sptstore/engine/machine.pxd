# What this process may use, with its affinity mask, resource limits and control group applied.

from libc.stdint cimport int64_t


cdef extern int spti_usable_cpus() noexcept nogil
cdef extern int64_t spti_usable_memory() noexcept nogil
