# What this process may use, with its affinity mask, resource limits and control group applied.

from libc.stdint cimport int64_t


cdef extern int spti_usable_cpus() noexcept nogil
cdef extern int64_t spti_usable_memory() noexcept nogil
# What it could still take now, with what it and other processes hold left out.
cdef extern int64_t spti_spare_memory() noexcept nogil
