# The limits that a container or a batch scheduler sets through control groups, of version 1 or 2. The process's own
# group binds it, and so does every group around that. Each of these is at least 2^31 - 1 where there is no limit.

from libc.stdint cimport int64_t


# The quota of CPU time, in whole CPUs, rounded up. It may be a second old.
cdef extern int64_t spti_group_cpus() noexcept nogil
# The limit on memory, less what the groups' processes hold. Caches do not count, as the kernel drops them at need.
cdef extern int64_t spti_group_spare_memory() noexcept nogil
