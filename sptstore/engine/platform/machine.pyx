from libc.stdint cimport INT64_MAX
from posix.resource cimport RLIMIT_AS, RLIMIT_DATA, getrlimit, rlim_t, rlimit

from sptstore.engine.platform.control_group cimport spti_group_cpus, spti_group_spare_memory
from sptstore.engine.platform.kernel_files cimport recall, remember, stated_number
from sptstore.engine.platform.system cimport cpus_in_affinity_mask, remembered_spare_mebibytes


cdef extern from "<unistd.h>" nogil:
    long sysconf(int name)
    enum:
        _SC_NPROCESSORS_ONLN, _SC_PAGESIZE, _SC_PHYS_PAGES


cdef extern int spti_usable_cpus() noexcept nogil:
    cdef int64_t cpus = cpus_in_affinity_mask() or sysconf(_SC_NPROCESSORS_ONLN)
    return max(1, min(cpus, spti_group_cpus()))


# Where the system does not say, half of its memory is taken to be in use.
cdef int64_t available_memory() noexcept nogil:
    cdef int64_t available = stated_number("/proc/meminfo", "MemAvailable: %lld")
    return 1024 * available if available >= 0 else sysconf(_SC_PHYS_PAGES) // 2 * sysconf(_SC_PAGESIZE)


# `pattern` reads the kibibytes that the process has of the resource.
cdef int64_t left_of(int resource, const char* pattern) noexcept nogil:
    cdef rlimit current
    if getrlimit(resource, &current) != 0 or current.rlim_cur >= <rlim_t>INT64_MAX:
        return INT64_MAX
    cdef int64_t limit = current.rlim_cur, taken = stated_number("/proc/self/status", pattern)
    return limit - 1024 * taken if taken >= 0 else limit // 2


cdef extern int64_t spti_spare_memory() noexcept nogil:
    cdef int64_t spare = max(1, min(
        available_memory(), spti_group_spare_memory(), left_of(RLIMIT_AS, "VmSize: %lld"),
        left_of(RLIMIT_DATA, "VmData: %lld")))
    remember(&remembered_spare_mebibytes, spare >> 20)
    return spare


cdef extern int64_t spti_recently_spare_memory() noexcept nogil:
    return recall(&remembered_spare_mebibytes) << 20
