from libc.stdint cimport INT64_MAX
from libc.stdio cimport FILE, fclose, fgets, snprintf
from libc.string cimport strchr, strcspn, strrchr, strstr

from sptstore.engine.base cimport ceil_div
from sptstore.engine.platform.kernel_files cimport open_kernel_file, recall, remember, stated_number
from sptstore.engine.platform.system cimport remembered_cpu_quota


cdef enum:
    LINE_CAPACITY = 4096
    GROUP_PATH_CAPACITY = LINE_CAPACITY + 64


cdef struct Group:
    const char* hierarchy  # its folder in /sys/fs/cgroup, which is empty in version 2
    char* path


ctypedef int64_t (*Measure)(Group group) noexcept nogil


cdef inline bint is_version_2(Group group) noexcept nogil:
    return group.hierarchy[0] == 0


# Negative where the file is missing, or says "max".
cdef int64_t number_in(Group group, const char* name, const char* pattern) noexcept nogil:
    cdef char path[GROUP_PATH_CAPACITY]
    snprintf(
        path, sizeof(path), "/sys/fs/cgroup%s%s%s/%s", &(<const char*>"/")[is_version_2(group)], group.hierarchy,
        group.path, name)
    return stated_number(path, pattern)


cdef int64_t limit_in(Group group, const char* name) noexcept nogil:
    cdef int64_t limit = number_in(group, name, "%lld")
    return limit if limit > 0 else INT64_MAX


cdef int64_t cpu_limit(Group group) noexcept nogil:
    cdef int64_t quota, period
    if is_version_2(group):
        quota, period = number_in(group, "cpu.max", "%lld"), number_in(group, "cpu.max", "%*s %lld")
    else:
        quota, period = number_in(group, "cpu.cfs_quota_us", "%lld"), number_in(group, "cpu.cfs_period_us", "%lld")
    return ceil_div(quota, period) if quota > 0 and period > 0 else INT64_MAX


# Above memory.high a process is not killed, but is throttled almost to a stop.
cdef int64_t memory_limit(Group group) noexcept nogil:
    if is_version_2(group):
        return min(limit_in(group, "memory.max"), limit_in(group, "memory.high"))
    return limit_in(group, "memory.limit_in_bytes")


cdef int64_t spare_memory(Group group) noexcept nogil:
    cdef int64_t charged, cached, shared, limit = memory_limit(group)
    if limit == INT64_MAX:
        return limit
    if is_version_2(group):
        charged = number_in(group, "memory.current", "%lld")
        cached, shared = number_in(group, "memory.stat", "file %lld"), number_in(group, "memory.stat", "shmem %lld")
        cached += max(number_in(group, "memory.stat", "slab_reclaimable %lld"), 0)
    else:
        charged = number_in(group, "memory.usage_in_bytes", "%lld")
        cached = number_in(group, "memory.stat", "total_cache %lld")
        shared = number_in(group, "memory.stat", "total_shmem %lld")
    if charged < 0:
        charged = 1024 * stated_number("/proc/self/status", "RssAnon: %lld")
    # Shared memory and tmpfs are counted as cached files, but cannot be dropped.
    return limit - max(charged - max(cached - max(shared, 0), 0), 0)


# A container may see only its own group, at the top, and then the folders below that are missing.
cdef int64_t lowest_from(Group group, Measure measure) noexcept nogil:
    cdef int64_t lowest = INT64_MAX
    cdef char* slash
    if group.path[0] and group.path[1] == 0:
        group.path[0] = 0
    while True:
        lowest = min(lowest, measure(group))
        slash = strrchr(group.path, c'/')
        if slash == NULL:
            return lowest
        slash[0] = 0


cdef bint lists(const char* controllers, const char* controller) noexcept nogil:
    cdef char padded[LINE_CAPACITY + 2]
    cdef char wanted[16]
    snprintf(padded, sizeof(padded), ",%s,", controllers)
    snprintf(wanted, sizeof(wanted), ",%s,", controller)
    return strstr(padded, wanted) != NULL


# Each line is "number:controllers:path", with no controllers in version 2.
cdef int64_t lowest_of(const char* controller, Measure measure) noexcept nogil:
    cdef char line[LINE_CAPACITY]
    cdef int64_t lowest = INT64_MAX
    cdef char* controllers
    cdef char* colon
    cdef FILE* file = open_kernel_file("/proc/self/cgroup")
    while file and fgets(line, sizeof(line), file):
        line[strcspn(line, "\n")] = 0
        controllers = strchr(line, c':')
        colon = strchr(controllers + 1, c':') if controllers else NULL
        if colon == NULL:
            continue
        controllers += 1
        colon[0] = 0
        if controllers[0] == 0:
            lowest = min(lowest, lowest_from(Group(hierarchy="", path=colon + 1), measure))
        elif lists(controllers, controller):
            # Controllers that are mounted together each have a link with their own name.
            lowest = min(lowest, lowest_from(Group(hierarchy=controller, path=colon + 1), measure))
    if file:
        fclose(file)
    return lowest


cdef extern int64_t spti_group_cpus() noexcept nogil:
    return recall(&remembered_cpu_quota) or remember(&remembered_cpu_quota, lowest_of("cpu", cpu_limit))


cdef extern int64_t spti_group_spare_memory() noexcept nogil:
    return lowest_of("memory", spare_memory)
