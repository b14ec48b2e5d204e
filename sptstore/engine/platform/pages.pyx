from libc.stdint cimport uintptr_t
from libc.string cimport memcpy
from posix.mman cimport MAP_ANON, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE, mmap, munmap

from sptstore.engine.base cimport ceil_div, saturated_product
from sptstore.engine.platform.system cimport IS_LINUX, drop_pages, move_pages, populate_pages, prefer_huge_pages


cdef int64_t mapping_size(int64_t size) noexcept nogil:
    return saturated_product(ceil_div(max(size, 1), HUGE_PAGE), HUGE_PAGE)


cdef extern char* spti_map_pages(int64_t size) noexcept nogil:
    cdef void* pages = mmap(NULL, mapping_size(size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0)
    if pages == MAP_FAILED:
        return NULL
    prefer_huge_pages(pages, mapping_size(size))
    return <char*>pages


cdef extern void spti_advise_huge_pages(char* data, int64_t size) noexcept nogil:
    cdef int64_t skipped = -<uintptr_t>data % HUGE_PAGE
    if skipped < size:
        prefer_huge_pages(data + skipped, size - skipped)


cdef extern void spti_unmap_pages(char* pages, int64_t size) noexcept nogil:
    munmap(pages, mapping_size(size))


cdef extern char* spti_resize_pages(char* pages, int64_t size, int64_t new_size) noexcept nogil:
    cdef int64_t mapped = mapping_size(size), wanted = mapping_size(new_size)
    cdef char* moved
    if IS_LINUX:
        moved = <char*>move_pages(pages, mapped, wanted)
        return moved if moved != MAP_FAILED else <char*>NULL
    if wanted <= mapped:
        if wanted < mapped:
            munmap(pages + wanted, mapped - wanted)
        return pages
    moved = spti_map_pages(new_size)
    if moved:
        memcpy(moved, pages, size)
        spti_unmap_pages(pages, size)
    return moved


cdef extern void spti_prepare_next_page(char* begin, char* end, char* limit) noexcept nogil:
    cdef uintptr_t last = <uintptr_t>end // HUGE_PAGE * HUGE_PAGE
    if <uintptr_t>begin < last and last + 2 * HUGE_PAGE <= <uintptr_t>limit:
        populate_pages(<void*>(last + HUGE_PAGE), HUGE_PAGE)


cdef extern void spti_discard_pages(char* begin, char* end) noexcept nogil:
    cdef uintptr_t first = (<uintptr_t>begin + HUGE_PAGE - 1) // HUGE_PAGE * HUGE_PAGE
    cdef uintptr_t last = <uintptr_t>end // HUGE_PAGE * HUGE_PAGE
    if first < last:
        drop_pages(<void*>first, last - first)
