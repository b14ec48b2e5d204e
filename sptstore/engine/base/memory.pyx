from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memcpy

from sptstore.engine.base cimport SPT_ERROR_MEMORY, SPT_OK, fetch_add, saturated_product
from sptstore.engine.base.job cimport spti_fail
from sptstore.engine.base.page_pool cimport PagePool, Pages, spti_page_pool_give, spti_page_pool_take
from sptstore.engine.platform.pages cimport (
    HUGE_PAGE, spti_advise_huge_pages, spti_discard_pages, spti_map_pages, spti_resize_pages, spti_unmap_pages,
)


cdef extern from *:
    # The build sets this. It is off under a sanitizer, which guards only what comes from malloc.
    const bint SPTI_MAPS_PAGES


cdef enum:
    MAPPED_SIZE = 2 * HUGE_PAGE  # from here on, huge pages halve the cost of filling an array
    POOLED_SIZE = HUGE_PAGE // 2
    RECYCLED_SIZE = 16 * HUGE_PAGE  # glibc's malloc keeps no larger block


cdef spt_status out_of_memory(Job* job, int64_t size) noexcept nogil:
    return spti_fail(job, SPT_ERROR_MEMORY, "out of memory: cannot allocate %ld bytes", size)


cdef extern void* spti_allocate(Job* job, int64_t count, int64_t size) noexcept nogil:
    cdef void* memory = calloc(max(count, 1), max(size, 1))
    if memory == NULL:
        out_of_memory(job, saturated_product(count, size))
    return memory


cdef inline bint needs_pages(const Job* job, int64_t size) noexcept nogil:
    return SPTI_MAPS_PAGES and size >= (POOLED_SIZE if job.pool else MAPPED_SIZE)


# NULL leaves the buffer as it was.
cdef char* map_pages(Job* job, Buffer* buffer, int64_t size, bint is_zeroed) noexcept nogil:
    cdef PagePool* pool = <PagePool*>job.pool
    cdef Pages pages = spti_page_pool_take(pool, size, is_zeroed) if pool else Pages(spti_map_pages(size), size)
    if pages.data:
        buffer.mapped, buffer.pool = pages.size, job.pool
    return pages.data


cdef Buffer* new_buffer(Job* job, int64_t size, bint is_zeroed) noexcept nogil:
    cdef Buffer* buffer = <Buffer*>spti_allocate(job, 1, sizeof(Buffer))
    if buffer == NULL:
        return NULL
    buffer.references = 1
    buffer.size = size
    if needs_pages(job, size) and (is_zeroed or job.pool or size >= RECYCLED_SIZE):
        buffer.data = map_pages(job, buffer, size, is_zeroed)
    else:
        buffer.data = <char*>(calloc(max(size, 1), 1) if is_zeroed else malloc(max(size, 1)))
    if buffer.data == NULL:
        free(buffer)
        out_of_memory(job, size)
        return NULL
    if needs_pages(job, size) and not buffer.mapped:
        spti_advise_huge_pages(buffer.data, size)
    return buffer


cdef extern Buffer* spti_buffer_new(Job* job, int64_t size) noexcept nogil:
    return new_buffer(job, size, True)


cdef extern Buffer* spti_buffer_recycled(Job* job, int64_t size) noexcept nogil:
    return new_buffer(job, size, False)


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
    if buffer.pool and size <= buffer.mapped:
        data = buffer.data
    elif buffer.mapped:
        data = spti_resize_pages(buffer.data, buffer.mapped, size)
        buffer.mapped = max(size, 1) if data else buffer.mapped
    elif needs_pages(job, size):
        data = map_pages(job, buffer, size, False)
        if data:
            memcpy(data, buffer.data, min(buffer.size, size))
            free(buffer.data)
    else:
        data = realloc(buffer.data, max(size, 1))
    if data == NULL:
        return out_of_memory(job, size)
    buffer.data = <char*>data
    buffer.size = size
    return SPT_OK


cdef extern void spti_buffer_discard(Buffer* buffer, int64_t begin, int64_t end) noexcept nogil:
    if buffer.mapped and buffer.pool == NULL:
        spti_discard_pages(buffer.data + begin, buffer.data + end)


cdef extern void spti_buffer_release(Buffer* buffer) noexcept nogil:
    if buffer == NULL or fetch_add(&buffer.references, -1) > 1:
        return
    if buffer.release:
        buffer.release(buffer.owner)
    elif buffer.pool:
        spti_page_pool_give(<PagePool*>buffer.pool, Pages(buffer.data, buffer.mapped))
    elif buffer.mapped:
        spti_unmap_pages(buffer.data, buffer.mapped)
    else:
        free(buffer.data)
    free(buffer)
