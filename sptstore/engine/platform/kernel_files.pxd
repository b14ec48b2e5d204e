# The small text files in which Linux states its figures. Other systems have none.

from libc.stdint cimport int64_t
from libc.stdio cimport FILE, fclose, fgets, fopen, sscanf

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
