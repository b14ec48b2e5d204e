// The calls that only some systems have. Where one is missing its stand-in fails, and the caller falls back on POSIX.
// Defining SPTI_ONLY_POSIX takes those fallbacks on any system, so that they can be tested.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#if defined(__linux__) && !defined(SPTI_ONLY_POSIX)
#include <sched.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

inline constexpr bool spti_is_linux = true;

inline int spti_cpus_in_affinity_mask() {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 0;
}
inline void *spti_move_pages(void *pages, size_t size, size_t new_size) { return mremap(pages, size, new_size, MREMAP_MAYMOVE); }
inline void spti_prefer_huge_pages(void *pages, size_t size) { madvise(pages, size, MADV_HUGEPAGE); }
// This is MADV_POPULATE_WRITE, which Linux has had since 5.14 and older headers do not name.
inline void spti_populate_pages(void *pages, size_t size) { madvise(pages, size, 23); }
inline int spti_open_without_name(const char *folder) { return open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600); }
inline int spti_reserve_space(int file, int64_t offset, int64_t size) { return fallocate(file, FALLOC_FL_KEEP_SIZE, offset, size); }
inline bool spti_is_on_ext4(int file) {
    struct statfs system;
    return fstatfs(file, &system) == 0 && system.f_type == 0xEF53;
}
inline ssize_t spti_list_attributes(int file, char *names, size_t size) { return flistxattr(file, names, size); }
inline ssize_t spti_get_attribute(int file, const char *name, void *value, size_t size) { return fgetxattr(file, name, value, size); }
inline int spti_set_attribute(int file, const char *name, const void *value, size_t size) { return fsetxattr(file, name, value, size, 0); }
inline int spti_remove_attribute(int file, const char *name) { return fremovexattr(file, name); }
#else
inline constexpr bool spti_is_linux = false;

inline int spti_unsupported() { return errno = ENOTSUP, -1; }
inline int spti_cpus_in_affinity_mask() { return 0; }
inline void *spti_move_pages(void *, size_t, size_t) { return MAP_FAILED; }
inline void spti_prefer_huge_pages(void *, size_t) {}
inline void spti_populate_pages(void *, size_t) {}
inline int spti_open_without_name(const char *) { return spti_unsupported(); }
inline int spti_reserve_space(int, int64_t, int64_t) { return spti_unsupported(); }
inline bool spti_is_on_ext4(int) { return false; }
inline ssize_t spti_list_attributes(int, char *, size_t) { return spti_unsupported(); }
inline ssize_t spti_get_attribute(int, const char *, void *, size_t) { return spti_unsupported(); }
inline int spti_set_attribute(int, const char *, const void *, size_t) { return spti_unsupported(); }
inline int spti_remove_attribute(int, const char *) { return spti_unsupported(); }
#endif

#if defined(__APPLE__) && !defined(SPTI_ONLY_POSIX)
#include <copyfile.h>

// Its MADV_DONTNEED keeps the pages' content, and its fsync stops at the drive's cache.
inline void spti_drop_pages(void *pages, size_t size) { madvise(pages, size, MADV_FREE); }
inline int spti_flush_drive(int file) { return fcntl(file, F_FULLFSYNC); }
inline int spti_copy_all_attributes(int source, int target) { return fcopyfile(source, target, nullptr, COPYFILE_ACL | COPYFILE_XATTR); }
#else
inline void spti_drop_pages(void *pages, size_t size) { madvise(pages, size, MADV_DONTNEED); }
inline int spti_flush_drive(int) { return errno = ENOTSUP, -1; }
inline int spti_copy_all_attributes(int, int) { return errno = ENOTSUP, -1; }
#endif

inline int64_t spti_modification_time(const struct stat *status) {
#ifdef __APPLE__
    const timespec &time = status->st_mtimespec;
#else
    const timespec &time = status->st_mtim;
#endif
    return uint64_t(time.tv_sec) * 1000000000 + time.tv_nsec;  // unsigned, so that a time far in the future wraps
}

// The library's modules have no variables, so this is where they keep what they last read of the kernel's files.
inline int64_t spti_remembered_cpu_quota, spti_remembered_spare_mebibytes;
