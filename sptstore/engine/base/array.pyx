from libc.string cimport memmove

from sptstore.engine.base cimport SPT_OK, SPT_UINT16, STRIP, saturated_product
from sptstore.engine.base.dtypes cimport spti_dtype_size
from sptstore.engine.base.job cimport failure
from sptstore.engine.base.memory cimport Buffer, spti_buffer_new, spti_buffer_recycled, spti_buffer_resize
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, spti_for_ranges


cdef extern from "vector.h" nogil:
    void widest_load "SPTI_WIDEST"(
        void (*load)(const Array*, int64_t, int64_t, int64_t*) noexcept nogil, const Array*, int64_t, int64_t, int64_t*)
    void widest_store "SPTI_WIDEST"(
        void (*store)(const Array*, int64_t, int64_t, const int64_t*) noexcept nogil,
        const Array*, int64_t, int64_t, const int64_t*)


ctypedef fused integer:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t


cdef spt_status take_buffer(Job* job, Array* array, Buffer* buffer, spt_dtype dtype, int64_t length) noexcept nogil:
    if buffer == NULL:
        return failure(job)
    array.buffer, array.data, array.length, array.dtype = buffer, buffer.data, length, dtype
    array.stride = array.size = spti_dtype_size(dtype)
    return SPT_OK


cdef extern spt_status spti_array_new(Job* job, Array* array, spt_dtype dtype, int64_t length) noexcept nogil:
    release_array(array)
    return take_buffer(
        job, array, spti_buffer_new(job, saturated_product(length, spti_dtype_size(dtype))), dtype, length)


cdef extern spt_status spti_array_recycled(Job* job, Array* array, spt_dtype dtype, int64_t length) noexcept nogil:
    release_array(array)
    return take_buffer(
        job, array, spti_buffer_recycled(job, saturated_product(length, spti_dtype_size(dtype))), dtype, length)


cdef extern spt_status spti_array_unfilled(Job* job, Array* array, spt_dtype dtype, int64_t length) noexcept nogil:
    if spti_array_new(job, array, dtype, 0) or spti_array_resize(job, array, length):
        release_array(array)
        return failure(job)
    return SPT_OK


cdef extern spt_status spti_array_resize(Job* job, Array* array, int64_t length) noexcept nogil:
    if spti_buffer_resize(job, array.buffer, saturated_product(length, array.size)):
        return failure(job)
    array.data, array.length = array.buffer.data, length
    return SPT_OK


cdef extern void spti_copy_shifted(
    const Array* target, const Array* source, int64_t count, int64_t step
) noexcept nogil:
    cdef int64_t indices[STRIP]
    cdef int64_t i, length, done = 0
    if step == 0 and target.size == source.size:
        spti_copy_elements(target, source, count)
        return
    if step == 0 and source.size == source.stride == sizeof(int64_t):
        spti_store_indices(target, 0, count, <const int64_t*>source.data)
        return
    while done < count:
        length = min(<int64_t>STRIP, count - done)
        spti_load_indices(source, done, length, indices)
        for i in range(length if step else 0):
            indices[i] += step
        spti_store_indices(target, done, length, indices)
        done += length


cdef struct Copy:
    const Array* target
    const Array* source


cdef int64_t copy_range(void* context, Range part) noexcept nogil:
    cdef Array target = tail((<Copy*>context).target, part.begin), source = tail((<Copy*>context).source, part.begin)
    spti_copy_shifted(&target, &source, part.end - part.begin, 0)
    return NO_FAULT


cdef extern spt_status spti_array_copy(Job* job, const Array* target, const Array* source) noexcept nogil:
    cdef Copy copy
    copy.target, copy.source = target, source
    # A copy does so little for each element that only a longer range pays for a thread.
    return spti_for_ranges(job, source.length, 8 * GRAIN, copy_range, &copy, NULL)


cdef extern spt_status spti_array_detach(Job* job, Array* array, spt_dtype dtype) noexcept nogil:
    cdef Array copy
    memset(&copy, 0, sizeof(copy))
    if spti_array_unfilled(job, &copy, dtype, array.length) or spti_array_copy(job, &copy, array):
        release_array(&copy)
        return failure(job)
    move_array(array, &copy)
    return SPT_OK


# A NULL list of slots stands for 0, 1, 2, ...
cdef inline void move_sized(
    Array target, const int64_t* target_slots, Array source, const int64_t* source_slots, int64_t count, size_t size
) noexcept nogil:
    cdef int64_t i
    if source_slots:
        for i in range(count):
            memmove(element(&target, i), element(&source, source_slots[i]), size)
    elif target_slots:
        for i in range(count):
            memmove(element(&target, target_slots[i]), element(&source, i), size)
    else:
        for i in range(count):
            memmove(element(&target, i), element(&source, i), size)


# Each constant size compiles to plain loads and stores.
cdef void move(
    const Array* target, const int64_t* target_slots, const Array* source, const int64_t* source_slots, int64_t count
) noexcept nogil:
    if source.size == 8:
        move_sized(target[0], target_slots, source[0], source_slots, count, 8)
    elif source.size == 4:
        move_sized(target[0], target_slots, source[0], source_slots, count, 4)
    elif source.size == 16:
        move_sized(target[0], target_slots, source[0], source_slots, count, 16)
    elif source.size == 2:
        move_sized(target[0], target_slots, source[0], source_slots, count, 2)
    elif source.size == 1:
        move_sized(target[0], target_slots, source[0], source_slots, count, 1)
    else:
        move_sized(target[0], target_slots, source[0], source_slots, count, source.size)


cdef extern void spti_copy_elements(const Array* target, const Array* source, int64_t count) noexcept nogil:
    if count and target.stride == source.size and source.stride == source.size:
        copy_bytes(target.data, source.data, count * source.size)
    else:
        move(target, NULL, source, NULL, count)


cdef extern void spti_gather_elements(
    const Array* target, const Array* source, const int64_t* slots, int64_t count
) noexcept nogil:
    move(target, NULL, source, slots, count)


cdef extern void spti_scatter_elements(
    const Array* target, const int64_t* slots, const Array* source, int64_t count
) noexcept nogil:
    move(target, slots, source, NULL, count)


cdef void widen_typed(
    const integer* data, int64_t stride, const int64_t* slots, int64_t count, int64_t* out
) noexcept nogil:
    cdef int64_t i
    if slots:
        for i in range(count):
            out[i] = (<const integer*>(<const char*>data + slots[i] * stride))[0]
    elif stride == sizeof(integer):
        for i in range(count):
            out[i] = data[i]
    else:
        for i in range(count):
            out[i] = (<const integer*>(<const char*>data + i * stride))[0]


cdef void widen(const Array* array, int64_t start, const int64_t* slots, int64_t count, int64_t* out) noexcept nogil:
    cdef char* data = element(array, start)
    if array.dtype == SPT_INT32:
        widen_typed(<int32_t*>data, array.stride, slots, count, out)
    elif array.size == 8:
        widen_typed(<int64_t*>data, array.stride, slots, count, out)
    elif array.dtype == SPT_UINT32:
        widen_typed(<uint32_t*>data, array.stride, slots, count, out)
    elif array.dtype == SPT_INT16:
        widen_typed(<int16_t*>data, array.stride, slots, count, out)
    elif array.dtype == SPT_UINT16:
        widen_typed(<uint16_t*>data, array.stride, slots, count, out)
    elif array.dtype == SPT_INT8:
        widen_typed(<int8_t*>data, array.stride, slots, count, out)
    else:
        widen_typed(<uint8_t*>data, array.stride, slots, count, out)


cdef void load_indices(const Array* array, int64_t start, int64_t count, int64_t* out) noexcept nogil:
    widen(array, start, NULL, count, out)


cdef extern void spti_load_indices(const Array* array, int64_t start, int64_t count, int64_t* out) noexcept nogil:
    widest_load(load_indices, array, start, count, out)


cdef extern void spti_gather_indices(
    const Array* array, const int64_t* slots, int64_t count, int64_t* out
) noexcept nogil:
    widen(array, 0, slots, count, out)


cdef void narrow_typed(integer* data, int64_t stride, int64_t count, const int64_t* indices) noexcept nogil:
    cdef int64_t i
    if stride == sizeof(integer):
        for i in range(count):
            data[i] = <integer>indices[i]
    else:
        for i in range(count):
            (<integer*>(<char*>data + i * stride))[0] = <integer>indices[i]


cdef void store_indices(const Array* array, int64_t start, int64_t count, const int64_t* indices) noexcept nogil:
    cdef char* data = element(array, start)
    if array.size == 4:
        narrow_typed(<int32_t*>data, array.stride, count, indices)
    elif array.size == 8:
        narrow_typed(<int64_t*>data, array.stride, count, indices)
    elif array.size == 2:
        narrow_typed(<int16_t*>data, array.stride, count, indices)
    else:
        narrow_typed(<int8_t*>data, array.stride, count, indices)


cdef extern void spti_store_indices(
    const Array* array, int64_t start, int64_t count, const int64_t* indices
) noexcept nogil:
    widest_store(store_indices, array, start, count, indices)
