# Strided arrays whose element type is data.
#
# Kernels stay free of type parameters by moving values by size, and by working on strips of
# indices widened to int64.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memmove, memset

from sptstore.engine.base cimport (
    SPT_INT16, SPT_INT32, SPT_INT8, SPT_OK, SPT_UINT32, atomic_load, fetch_add, prefetch, spt_dtype, spt_status,
)
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.memory cimport Buffer, spti_buffer_release


cdef enum:
    CACHE_LINE = 64  # bytes
    COPIED_AT_ONCE = 1 << 18


# All zeros is the absent array.
cdef struct Array:
    char* data
    int64_t length
    int64_t stride    # in bytes
    int64_t size      # of an element, in bytes
    spt_dtype dtype   # SPT_NO_DTYPE for opaque elements
    Buffer* buffer    # one reference; NULL when the data is borrowed for the length of a call


# Makes a zeroed, contiguous array. Whatever `array` held is released.
cdef extern spt_status spti_array_new(Job* job, Array* array, spt_dtype dtype, int64_t length) noexcept nogil
# The same with undefined elements, for an array that is about to be filled. Zeroing costs half as much again.
cdef extern spt_status spti_array_unfilled(Job* job, Array* array, spt_dtype dtype, int64_t length) noexcept nogil
# The same for the only array of a result, as spti_buffer_recycled explains.
cdef extern spt_status spti_array_recycled(Job* job, Array* array, spt_dtype dtype, int64_t length) noexcept nogil
# Changes the length of an exclusive array. Added elements are undefined.
cdef extern spt_status spti_array_resize(Job* job, Array* array, int64_t length) noexcept nogil
# Copies source.length elements. Where the types differ, both are integers and the values fit.
cdef extern spt_status spti_array_copy(Job* job, const Array* target, const Array* source) noexcept nogil
# Copies `count` elements on this thread, adding `step` to each. Only indices may have a step, or differ in size.
cdef extern void spti_copy_shifted(const Array* target, const Array* source, int64_t count, int64_t step) noexcept nogil
# Replaces an array with an exclusive copy of type `dtype`, as spti_array_copy makes it.
cdef extern spt_status spti_array_detach(Job* job, Array* array, spt_dtype dtype) noexcept nogil

# Elements of one size, in bulk. Copying allows a target that overlaps its source from below.
cdef extern void spti_copy_elements(const Array* target, const Array* source, int64_t count) noexcept nogil
cdef extern void spti_gather_elements(
    const Array* target, const Array* source, const int64_t* slots, int64_t count) noexcept nogil
cdef extern void spti_scatter_elements(
    const Array* target, const int64_t* slots, const Array* source, int64_t count) noexcept nogil

# Integers of any type, to and from int64.
cdef extern void spti_load_indices(const Array* array, int64_t start, int64_t count, int64_t* out) noexcept nogil
cdef extern void spti_gather_indices(
    const Array* array, const int64_t* slots, int64_t count, int64_t* out) noexcept nogil
cdef extern void spti_store_indices(
    const Array* array, int64_t start, int64_t count, const int64_t* indices) noexcept nogil


cdef inline char* element(const Array* array, int64_t index) noexcept nogil:
    return array.data + index * array.stride


# The target may overlap the source from below. On AMD's CPUs, glibc is a tenth slower for a copy that exceeds L2.
cdef inline void copy_bytes(char* target, const char* source, int64_t size) noexcept nogil:
    while size > COPIED_AT_ONCE:
        memmove(target, source, COPIED_AT_ONCE)
        target, source, size = target + COPIED_AT_ONCE, source + COPIED_AT_ONCE, size - COPIED_AT_ONCE
    memmove(target, source, size)


cdef inline int64_t index_at(const Array* array, int64_t index) noexcept nogil:
    cdef char* place = element(array, index)
    if array.dtype == SPT_INT32:
        return (<int32_t*>place)[0]
    if array.size == 8:
        return (<int64_t*>place)[0]
    if array.dtype == SPT_UINT32:
        return (<uint32_t*>place)[0]
    if array.size == 2:
        return <int64_t>(<int16_t*>place)[0] if array.dtype == SPT_INT16 else <int64_t>(<uint16_t*>place)[0]
    return <int64_t>(<int8_t*>place)[0] if array.dtype == SPT_INT8 else <int64_t>(<uint8_t*>place)[0]


# Stores into an int32 or int64 array, which are the kinds that the engine makes.
cdef inline void set_index(const Array* array, int64_t index, int64_t value) noexcept nogil:
    if array.size == 4:
        (<int32_t*>element(array, index))[0] = value
    else:
        (<int64_t*>element(array, index))[0] = value


# A kernel that takes short strips of many arrays in turn outruns the CPU's own prefetching.
cdef inline void prefetch_elements(const Array* array, int64_t start, int64_t count) noexcept nogil:
    cdef int64_t line
    if 0 < array.stride <= CACHE_LINE:
        for line in range((min(count, array.length - start) * array.stride + CACHE_LINE - 1) // CACHE_LINE):
            prefetch(element(array, start) + CACHE_LINE * line, 0)


# A borrowed view of the elements from `start` on.
cdef inline Array tail(const Array* array, int64_t start) noexcept nogil:
    cdef Array view = array[0]
    view.data = element(array, start)
    view.length -= start
    view.buffer = NULL
    return view


cdef inline Array part_of(const Array* array, int64_t start, int64_t length) noexcept nogil:
    cdef Array view = tail(array, start)
    view.length = length
    return view


cdef inline Array shared(const Array* array) noexcept nogil:
    if array.buffer:
        fetch_add(&array.buffer.references, 1)
    return array[0]


cdef inline void release_array(Array* array) noexcept nogil:
    spti_buffer_release(array.buffer)
    memset(array, 0, sizeof(Array))


# Hands `source`'s reference over to `target`.
cdef inline void move_array(Array* target, Array* source) noexcept nogil:
    spti_buffer_release(target.buffer)
    target[0] = source[0]
    memset(source, 0, sizeof(Array))


# Whether the array is all of a buffer that nobody else can see, and so may be changed.
cdef inline bint is_exclusive(const Array* array) noexcept nogil:
    return (
        array.buffer != NULL and array.buffer.release == NULL and array.data == array.buffer.data
        and array.stride == array.size and atomic_load(&array.buffer.references) == 1
    )


cdef inline spt_status make_exclusive(Job* job, Array* array, spt_dtype dtype) noexcept nogil:
    return SPT_OK if array.dtype == dtype and is_exclusive(array) else spti_array_detach(job, array, dtype)
