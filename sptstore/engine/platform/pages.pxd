# Large stretches of memory, straight from the system. Sizes are in bytes, and need not be whole pages.

from libc.stdint cimport int64_t


cdef enum:
    HUGE_PAGE = 1 << 21


# Zeroed, and taking memory only as it is touched; or NULL.
cdef extern char* spti_map_pages(int64_t size) noexcept nogil
# Asks for huge pages in memory that came from elsewhere.
cdef extern void spti_advise_huge_pages(char* data, int64_t size) noexcept nogil
# The data may move. NULL leaves it as it was.
cdef extern char* spti_resize_pages(char* pages, int64_t size, int64_t new_size) noexcept nogil
# If a huge page starts between two addresses, has the system clear the next one, unless that reaches past `limit`.
cdef extern void spti_prepare_next_page(char* begin, char* end, char* limit) noexcept nogil
# Gives back the whole pages between two addresses, whose content is then undefined.
cdef extern void spti_discard_pages(char* begin, char* end) noexcept nogil
cdef extern void spti_unmap_pages(char* pages, int64_t size) noexcept nogil
