# The small text files in which Linux states its figures. Other systems have none.

from libc.stdint cimport INT32_MAX, int64_t
from libc.stdio cimport FILE, fclose, fgets, fopen, sscanf
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from sptstore.engine.base cimport atomic_load, atomic_store
from sptstore.engine.platform.system cimport IS_LINUX


cdef inline FILE* open_kernel_file(const char* path) noexcept nogil:
    return fopen(path, "re") if IS_LINUX else NULL


# What `pattern` reads with its %lld from the first line that it suits, or -1.
cdef inline int64_t stated_number(const char* path, const char* pattern) noexcept nogil:
    cdef char line[256]
    cdef long long number = -1
    cdef FILE* file = open_kernel_file(path)
    if file:
        while fgets(line, sizeof(line), file) and sscanf(line, pattern, &number) != 1:
            pass
        fclose(file)
    return number


cdef inline int64_t this_second() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec & INT32_MAX


# Reading the files takes longer than a small call's work. One word holds a number and the second it was read in.
cdef inline int64_t remember(int64_t* word, int64_t number) noexcept nogil:
    atomic_store(word, this_second() << 32 | min(number, <int64_t>INT32_MAX))
    return number


# The number, or 0 if it is out of date.
cdef inline int64_t recall(int64_t* word) noexcept nogil:
    cdef int64_t remembered = atomic_load(word)
    return remembered & INT32_MAX if remembered >> 32 == this_second() else 0
