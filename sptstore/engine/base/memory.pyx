from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy

from sptstore.engine.base cimport SPT_ERROR_MEMORY, SPT_OK, fetch_add, saturated_product
from sptstore.engine.base.job cimport spti_fail
from sptstore.engine.platform.pages cimport (
    HUGE_PAGE, spti_discard_pages, spti_map_pages, spti_resize_pages, spti_unmap_pages,
)


cdef extern from *:
    # The build sets this. It is off under a sanitizer, which guards only what comes from malloc.
    const bint SPTI_MAPS_PAGES


cdef enum:
    MAPPED_SIZE = 2 * HUGE_PAGE  # from here on, huge pages halve the cost of filling an array


cdef spt_status out_of_memory(Job* job, int64_t size) noexcept nogil:
    return spti_fail(job, SPT_ERROR_MEMORY, "out of memory: cannot allocate %ld bytes", size)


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
    buffer.data = spti_map_pages(size) if buffer.mapped else <char*>calloc(max(size, 1), 1)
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
        data = spti_resize_pages(buffer.data, buffer.size, size)
    elif SPTI_MAPS_PAGES and size >= MAPPED_SIZE:
        data = spti_map_pages(size)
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
    if buffer.mapped:
        spti_discard_pages(buffer.data + begin, buffer.data + end)


cdef extern void spti_buffer_release(Buffer* buffer) noexcept nogil:
    if buffer == NULL or fetch_add(&buffer.references, -1) > 1:
        return
    if buffer.release:
        buffer.release(buffer.owner)
    elif buffer.mapped:
        spti_unmap_pages(buffer.data, buffer.size)
    else:
        free(buffer.data)
    free(buffer)
