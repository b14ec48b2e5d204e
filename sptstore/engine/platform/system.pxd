# What system.h has, for this folder alone. Where the system lacks a call, it fails with ENOTSUP or does nothing.

from libc.stdint cimport int64_t
from posix.stat cimport struct_stat


cdef extern from "system.h" nogil:
    const bint IS_LINUX "spti_is_linux"  # and so has /proc, control groups and mremap
    int64_t remembered_cpu_quota "spti_remembered_cpu_quota"
    int64_t remembered_spare_mebibytes "spti_remembered_spare_mebibytes"

    int cpus_in_affinity_mask "spti_cpus_in_affinity_mask"()  # 0 where it is unknown
    void* move_pages "spti_move_pages"(void* pages, size_t size, size_t new_size)
    void prefer_huge_pages "spti_prefer_huge_pages"(void* pages, size_t size)
    void populate_pages "spti_populate_pages"(void* pages, size_t size)
    void drop_pages "spti_drop_pages"(void* pages, size_t size)

    int64_t modification_time "spti_modification_time"(const struct_stat* status)  # in nanoseconds
    int open_without_name "spti_open_without_name"(const char* folder)
    int reserve_space "spti_reserve_space"(int file, int64_t offset, int64_t size)
    bint is_on_ext4 "spti_is_on_ext4"(int file)
    int flush_drive "spti_flush_drive"(int file)

    int copy_all_attributes "spti_copy_all_attributes"(int source, int target)
    ssize_t list_attributes "spti_list_attributes"(int file, char* names, size_t size)
    ssize_t get_attribute "spti_get_attribute"(int file, const char* name, void* value, size_t size)
    int set_attribute "spti_set_attribute"(int file, const char* name, const void* value, size_t size)
    int remove_attribute "spti_remove_attribute"(int file, const char* name)
