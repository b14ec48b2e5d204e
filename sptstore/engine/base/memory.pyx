from libc.stdint cimport uintptr_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy
from posix.mman cimport (
    MADV_DONTNEED, MADV_HUGEPAGE, MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE, madvise, mmap, munmap,
)

from sptstore.engine.base cimport SPT_ERROR_MEMORY, SPT_OK, ceil_div, fetch_add, saturated_product
from sptstore.engine.base.job cimport spti_fail


cdef extern from "<sys/mman.h>" nogil:
    void* mremap(void* pages, size_t size, size_t new_size, int flags)
    enum:
        MREMAP_MAYMOVE


cdef extern from *:
    # The build sets this. It is off under a sanitizer, which guards only what comes from malloc.
    const bint SPTI_MAPS_PAGES


cdef enum:
    HUGE_PAGE = 1 << 21
    MAPPED_SIZE = 2 * HUGE_PAGE  # from here on, huge pages halve the cost of filling an array


cdef spt_status out_of_memory(Job* job, int64_t size) noexcept nogil:
    return spti_fail(job, SPT_ERROR_MEMORY, "out of memory: cannot allocate %ld bytes", size)


cdef int64_t mapping_size(int64_t size) noexcept nogil:
    return saturated_product(ceil_div(max(size, 1), HUGE_PAGE), HUGE_PAGE)


cdef char* map_pages(int64_t size) noexcept nogil:
    cdef void* pages = mmap(NULL, mapping_size(size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
    if pages == MAP_FAILED:
        return NULL
    madvise(pages, mapping_size(size), MADV_HUGEPAGE)
    return <char*>pages


cdef extern void* spti_allocate(Job* job, int64_t count, int64_t size) noexcept nogil:
    cdef void* memory = calloc(max(count, 1), max(size, 1))
    if memory == NULL:
        out_of_memory(job, saturated_product(count, size))
    return memory


cdef extern Buffer* spti_buffer_new(Job* job, int64_t size) noexcept nogil:
    cdef Buffer* buffer = <Buffer*>spti_allocate(job, 1, sizeof(Buffer))
    if buffer == NULL:
        return NULL
    buffer.references = 1
    buffer.size = size
    buffer.mapped = SPTI_MAPS_PAGES and size >= MAPPED_SIZE
    buffer.data = map_pages(size) if buffer.mapped else <char*>calloc(max(size, 1), 1)
    if buffer.data == NULL:
        free(buffer)
        out_of_memory(job, size)
        return NULL
    return buffer


cdef extern Buffer* spti_buffer_foreign(Job* job, Release release, void* owner) noexcept nogil:
    cdef Buffer* buffer = <Buffer*>spti_allocate(job, 1, sizeof(Buffer))
    if buffer == NULL:
        release(owner)
        return NULL
    buffer.references = 1
    buffer.release = release
    buffer.owner = owner
    return buffer


cdef extern spt_status spti_buffer_resize(Job* job, Buffer* buffer, int64_t size) noexcept nogil:
    cdef void* data
    if buffer.mapped:
        data = mremap(buffer.data, mapping_size(buffer.size), mapping_size(size), MREMAP_MAYMOVE)
        if data == MAP_FAILED:
            data = NULL
    elif SPTI_MAPS_PAGES and size >= MAPPED_SIZE:
        data = map_pages(size)
        if data:
            memcpy(data, buffer.data, buffer.size)
            free(buffer.data)
            buffer.mapped = True
    else:
        data = realloc(buffer.data, max(size, 1))
    if data == NULL:
        return out_of_memory(job, size)
    buffer.data = <char*>data
    buffer.size = size
    return SPT_OK


cdef extern void spti_buffer_discard(Buffer* buffer, int64_t begin, int64_t end) noexcept nogil:
    cdef uintptr_t first = (<uintptr_t>buffer.data + begin + HUGE_PAGE - 1) // HUGE_PAGE * HUGE_PAGE
    cdef uintptr_t last = (<uintptr_t>buffer.data + end) // HUGE_PAGE * HUGE_PAGE
    if buffer.mapped and first < last:
        madvise(<void*>first, last - first, MADV_DONTNEED)


cdef extern void spti_buffer_release(Buffer* buffer) noexcept nogil:
    if buffer == NULL or fetch_add(&buffer.references, -1) > 1:
        return
    if buffer.release:
        buffer.release(buffer.owner)
    elif buffer.mapped:
        munmap(buffer.data, mapping_size(buffer.size))
    else:
        free(buffer.data)
    free(buffer)
