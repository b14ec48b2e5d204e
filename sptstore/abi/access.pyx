# What a C caller can read of a tensor.

from libc.stdint cimport int64_t
from libc.stdio cimport snprintf
from libc.string cimport memcpy, memset

from sptstore.abi.call cimport Call, describe_layout, require, spti_call_begin, spti_call_end, tensor_of
from sptstore.engine.base cimport (
    SPT_ERROR_ARGUMENT, SPT_OK, spt_array, spt_error, spt_level_type, spt_status, spt_tensor,
)
from sptstore.engine.base.array cimport Array, element
from sptstore.engine.base.job cimport spti_fail
from sptstore.engine.base.text cimport Text, clear_text
from sptstore.engine.model.layout cimport LevelArray, buffer_columns, spti_coo_start
from sptstore.engine.model.tensor cimport Tensor, retained, spti_tensor_release, without_gaps
from sptstore.engine.model.traverse cimport Strip, spti_next_strip, strip_column
from sptstore.engine.pack.assemble cimport spti_level_array


cdef public void spt_tensor_retain(spt_tensor* tensor) noexcept nogil:
    if tensor:
        retained(tensor_of(tensor))


cdef public void spt_tensor_release(spt_tensor* tensor) noexcept nogil:
    spti_tensor_release(<Tensor*>tensor)


cdef public int spt_ndim(const spt_tensor* tensor) noexcept nogil:
    return tensor_of(tensor).layout.ndim if tensor else 0


cdef public const int64_t* spt_shape(const spt_tensor* tensor) noexcept nogil:
    if tensor == NULL:
        return NULL
    return tensor_of(tensor).shape


cdef public int64_t spt_block_size(const spt_tensor* tensor, int dimension) noexcept nogil:
    return max(tensor_of(tensor).layout.blocks[dimension], 1) if 0 <= dimension < spt_ndim(tensor) else 0


cdef public int64_t spt_number_of_entries(const spt_tensor* tensor) noexcept nogil:
    return tensor_of(tensor).values.length if tensor else 0


cdef public int spt_number_of_levels(const spt_tensor* tensor) noexcept nogil:
    return tensor_of(tensor).layout.levels if tensor else 0


cdef inline bint has_level(const spt_tensor* tensor, int level) noexcept nogil:
    return 0 <= level < spt_number_of_levels(tensor)


cdef public spt_level_type spt_level_type_of(const spt_tensor* tensor, int level) noexcept nogil:
    return tensor_of(tensor).layout.types[level] if has_level(tensor, level) else 0


cdef public int spt_level_dimension(const spt_tensor* tensor, int level) noexcept nogil:
    return tensor_of(tensor).layout.order[level] if has_level(tensor, level) else -1


cdef public int64_t spt_level_size(const spt_tensor* tensor, int level) noexcept nogil:
    return tensor_of(tensor).levels[level].size if has_level(tensor, level) else 0


cdef spt_array view_of(const Array* array) noexcept nogil:
    cdef spt_array view
    memset(&view, 0, sizeof(view))
    if array and array.size:
        view.data, view.length, view.dtype = array.data, array.length, array.dtype
        view.stride = array.stride // array.size
    return view


cdef public spt_array spt_values(const spt_tensor* tensor) noexcept nogil:
    return view_of(&tensor_of(tensor).values) if tensor else view_of(NULL)


cdef public spt_array spt_positions(const spt_tensor* tensor, int level) noexcept nogil:
    return view_of(&tensor_of(tensor).levels[level].positions) if has_level(tensor, level) else view_of(NULL)


cdef public spt_array spt_coordinates(const spt_tensor* tensor, int level) noexcept nogil:
    return view_of(&tensor_of(tensor).levels[level].coordinates) if has_level(tensor, level) else view_of(NULL)


cdef public spt_array spt_coordinates_buffer(const spt_tensor* tensor) noexcept nogil:
    cdef LevelArray field
    field.level = spti_coo_start(&tensor_of(tensor).layout) if tensor else -1
    if field.level < 0:
        return view_of(NULL)
    field.is_positions, field.columns = False, buffer_columns(&tensor_of(tensor).layout, field.level)
    cdef Array region = spti_level_array(tensor_of(tensor), field)
    return view_of(&region)


cdef public size_t spt_encoding(const spt_tensor* tensor, char* text, size_t size) noexcept nogil:
    cdef Text whole
    clear_text(&whole)
    if tensor:
        describe_layout(&whole, &tensor_of(tensor).layout)
    if text:
        snprintf(text, min(size, sizeof(whole.data)), "%s", whole.data)
    return whole.length


cdef void copy_coordinates(const Tensor* tensor, int64_t start, int64_t end, int64_t* out) noexcept nogil:
    cdef Strip strip
    cdef int64_t i
    cdef int dimension, ndim = tensor.layout.ndim
    while spti_next_strip(tensor, &start, end, False, &strip):
        for dimension in range(ndim):
            for i in range(strip.count):
                out[i * ndim + dimension] = strip_column(&strip, dimension)[i]
        out += strip.count * ndim


cdef public spt_status spt_entries(
    const spt_tensor* tensor, int64_t start, int64_t capacity, int64_t* coordinates, void* values, int64_t* count,
    spt_error* error
) noexcept nogil:
    cdef Call call
    cdef const Tensor* stored
    cdef spt_status status = (
        spti_call_begin(&call, NULL) or require(&call, tensor, "tensor") or require(&call, count, "count"))
    if status == SPT_OK and (start < 0 or capacity < 0):
        status = spti_fail(&call.job, SPT_ERROR_ARGUMENT, "`start` and `capacity` cannot be negative")
    if count:
        count[0] = 0
    if status == SPT_OK:
        stored = without_gaps(tensor_of(tensor))
        count[0] = max(0, min(capacity, stored.values.length - start))
        if coordinates:
            copy_coordinates(stored, start, start + count[0], coordinates)
        if values and count[0]:
            memcpy(values, element(&stored.values, start), count[0] * stored.values.size)
    return spti_call_end(&call, status, NULL, error)
