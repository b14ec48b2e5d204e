from libc.stdint cimport INT64_MAX
from libc.stdio cimport FILE, fclose, fgets, fopen, fscanf, snprintf, sscanf
from libc.string cimport strcpy, strcspn, strncmp, strrchr
from posix.resource cimport RLIMIT_AS, RLIMIT_DATA, getrlimit, rlim_t, rlimit


cdef extern from "<sched.h>" nogil:
    ctypedef struct cpu_set_t:
        pass
    int sched_getaffinity(int pid, size_t size, cpu_set_t* cpus)
    int CPU_COUNT(cpu_set_t* cpus)

cdef extern from "<unistd.h>" nogil:
    long sysconf(int name)
    enum:
        _SC_NPROCESSORS_ONLN, _SC_PAGESIZE, _SC_PHYS_PAGES


cdef extern int spti_usable_cpus() noexcept nogil:
    cdef cpu_set_t cpus
    if sched_getaffinity(0, sizeof(cpus), &cpus) == 0:
        return CPU_COUNT(&cpus)
    return max(1, sysconf(_SC_NPROCESSORS_ONLN))  # more CPUs than the mask has bits


cdef void lower_to_file(int64_t* limit, const char* path) noexcept nogil:
    cdef int64_t value = 0
    cdef FILE* file = fopen(path, "re")
    if file:
        if fscanf(file, "%ld", &value) == 1 and 0 < value < limit[0]:
            limit[0] = value
        fclose(file)


cdef void lower_to_control_group(int64_t* limit) noexcept nogil:
    cdef char line[1024]
    cdef char group[1024]
    cdef char path[1100]
    cdef FILE* file = fopen("/proc/self/cgroup", "re")
    group[0] = 0
    if file:
        while fgets(line, sizeof(line), file):
            if strncmp(line, "0::", 3) == 0:
                line[strcspn(line, "\n")] = 0
                strcpy(group, line + 3)
        fclose(file)
    # Every ancestor's limit binds too.
    while True:
        snprintf(path, sizeof(path), "/sys/fs/cgroup%s/memory.max", group)
        lower_to_file(limit, path)
        if strrchr(group, c'/') == NULL:
            break
        strrchr(group, c'/')[0] = 0
    lower_to_file(limit, "/sys/fs/cgroup/memory/memory.limit_in_bytes")


cdef void lower_to_resource_limit(int64_t* limit, int resource) noexcept nogil:
    cdef rlimit current
    if getrlimit(resource, &current) == 0 and current.rlim_cur < <rlim_t>limit[0]:
        limit[0] = current.rlim_cur


cdef extern int64_t spti_usable_memory() noexcept nogil:
    cdef int64_t limit = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)
    lower_to_resource_limit(&limit, RLIMIT_AS)
    lower_to_resource_limit(&limit, RLIMIT_DATA)
    lower_to_control_group(&limit)
    return limit


# `pattern` reads a number of kibibytes from one of the file's lines.
cdef int64_t stated_bytes(const char* path, const char* pattern, int64_t otherwise) noexcept nogil:
    cdef char line[256]
    cdef int64_t kibibytes = -1
    cdef FILE* file = fopen(path, "re")
    if file:
        while fgets(line, sizeof(line), file) and sscanf(line, pattern, &kibibytes) != 1:
            pass
        fclose(file)
    return 1024 * kibibytes if kibibytes >= 0 else otherwise


cdef extern int64_t spti_spare_memory() noexcept nogil:
    cdef int64_t addresses = INT64_MAX, data = INT64_MAX
    lower_to_resource_limit(&addresses, RLIMIT_AS)
    lower_to_resource_limit(&data, RLIMIT_DATA)
    return max(1, min(
        stated_bytes("/proc/meminfo", "MemAvailable: %ld", INT64_MAX),
        spti_usable_memory() - stated_bytes("/proc/self/status", "VmRSS: %ld", 0),
        addresses - stated_bytes("/proc/self/status", "VmSize: %ld", 0),
        data - stated_bytes("/proc/self/status", "VmData: %ld", 0)))
