"""The C interface for Cython extensions, which `cimport` this module. It has no Python names."""

from cpython.buffer cimport PyBuffer_FillInfo
from libc.errno cimport errno

from sptstore._core.arrays cimport numpy_dtype
from sptstore._core.call cimport Call
from sptstore._core.tensor cimport Tensor, wrap_tensor
from sptstore.engine.model cimport tensor as engine

import numpy as np


# Cython hands other extensions only functions that a module defines, so each of these is forwarded below. The C++
# compiler checks the arguments against the header.
cdef extern from "sptstore.h" nogil:
    const char* c_version "spt_version"(...)
    int c_dtype_size "spt_dtype_size"(...)
    void c_tensor_retain "spt_tensor_retain"(...)
    void c_tensor_release "spt_tensor_release"(...)
    int c_ndim "spt_ndim"(...)
    const int64_t* c_shape "spt_shape"(...)
    int64_t c_block_size "spt_block_size"(...)
    int64_t c_number_of_entries "spt_number_of_entries"(...)
    spt_array c_values "spt_values"(...)
    int c_number_of_levels "spt_number_of_levels"(...)
    spt_level_type c_level_type_of "spt_level_type_of"(...)
    int c_level_dimension "spt_level_dimension"(...)
    int64_t c_level_size "spt_level_size"(...)
    spt_array c_positions "spt_positions"(...)
    spt_array c_coordinates "spt_coordinates"(...)
    spt_array c_coordinates_buffer "spt_coordinates_buffer"(...)
    size_t c_encoding "spt_encoding"(...)
    spt_status c_entries "spt_entries"(...)
    spt_status c_load "spt_load"(...)
    spt_status c_load_memory "spt_load_memory"(...)
    spt_status c_load_stream "spt_load_stream"(...)
    spt_status c_save "spt_save"(...)
    spt_status c_save_stream "spt_save_stream"(...)
    spt_status c_from_coo "spt_from_coo"(...)
    spt_status c_assemble "spt_assemble"(...)
    spt_status c_to_layout "spt_to_layout"(...)
    spt_status c_transpose "spt_transpose"(...)
    spt_status c_sort_coo "spt_sort_coo"(...)
    spt_status c_num_elements "spt_num_elements"(...)
    spt_status c_convert "spt_convert"(...)
    spt_status c_info "spt_info"(...)
    void c_facts_release "spt_facts_release"(...)
    spt_status c_reader_open "spt_reader_open"(...)
    spt_status c_reader_next "spt_reader_next"(...)
    const spt_facts* c_reader_facts "spt_reader_facts"(...)
    void c_reader_close "spt_reader_close"(...)
    spt_status c_select "spt_select"(...)
    spt_status c_file_open "spt_file_open"(...)
    spt_status c_file_select "spt_file_select"(...)
    const spt_facts* c_file_facts "spt_file_facts"(...)
    void c_file_close "spt_file_close"(...)
    spt_status c_builder_new "spt_builder_new"(...)
    spt_status c_builder_insert "spt_builder_insert"(...)
    spt_status c_builder_extend "spt_builder_extend"(...)
    spt_status c_builder_finish "spt_builder_finish"(...)
    void c_builder_release "spt_builder_release"(...)


cdef spt_tensor* tensor_borrow(object tensor) except NULL:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"expected a sptstore.Tensor, not {type(tensor).__name__}")
    return <spt_tensor*>(<Tensor>tensor).handle


cdef object tensor_wrap(spt_tensor* tensor):
    if tensor == NULL:
        raise ValueError("cannot wrap a NULL tensor")
    return wrap_tensor(engine.retained(<engine.Tensor*>tensor))


cdef class _Borrowed:
    cdef const void* data
    cdef Py_ssize_t size
    cdef object owner

    def __getbuffer__(self, Py_buffer* buffer, int flags):
        PyBuffer_FillInfo(buffer, self, <void*>self.data, self.size, True, flags)


cdef object array_view(spt_array array, object owner):
    cdef int size = c_dtype_size(array.dtype)
    if size == 0:
        raise ValueError("cannot view an array that is not there, such as the positions of a dense level")
    cdef _Borrowed memory = _Borrowed()
    memory.data, memory.owner = array.data, owner
    memory.size = ((array.length - 1) * array.stride + 1) * size if array.length else 0
    stride = array.stride * size if array.length > 1 else size
    return np.ndarray((array.length,), numpy_dtype(array.dtype), memory if array.length else b"", 0, (stride,))


cdef int check(const spt_error* error) except -1:
    cdef int system_error = errno
    if error.status == SPT_OK:
        return 0
    cdef Call call = Call()
    call.job.error, call.job.system_error = error[0], system_error
    return call.check(call.job.error.status)


cdef const char* spt_version() noexcept nogil:
    return c_version()


cdef int spt_dtype_size(spt_dtype dtype) noexcept nogil:
    return c_dtype_size(dtype)


cdef void spt_tensor_retain(spt_tensor* tensor) noexcept nogil:
    c_tensor_retain(tensor)


cdef void spt_tensor_release(spt_tensor* tensor) noexcept nogil:
    c_tensor_release(tensor)


cdef int spt_ndim(const spt_tensor* tensor) noexcept nogil:
    return c_ndim(tensor)


cdef const int64_t* spt_shape(const spt_tensor* tensor) noexcept nogil:
    return c_shape(tensor)


cdef int64_t spt_block_size(const spt_tensor* tensor, int dimension) noexcept nogil:
    return c_block_size(tensor, dimension)


cdef int64_t spt_number_of_entries(const spt_tensor* tensor) noexcept nogil:
    return c_number_of_entries(tensor)


cdef spt_array spt_values(const spt_tensor* tensor) noexcept nogil:
    return c_values(tensor)


cdef int spt_number_of_levels(const spt_tensor* tensor) noexcept nogil:
    return c_number_of_levels(tensor)


cdef spt_level_type spt_level_type_of(const spt_tensor* tensor, int level) noexcept nogil:
    return c_level_type_of(tensor, level)


cdef int spt_level_dimension(const spt_tensor* tensor, int level) noexcept nogil:
    return c_level_dimension(tensor, level)


cdef int64_t spt_level_size(const spt_tensor* tensor, int level) noexcept nogil:
    return c_level_size(tensor, level)


cdef spt_array spt_positions(const spt_tensor* tensor, int level) noexcept nogil:
    return c_positions(tensor, level)


cdef spt_array spt_coordinates(const spt_tensor* tensor, int level) noexcept nogil:
    return c_coordinates(tensor, level)


cdef spt_array spt_coordinates_buffer(const spt_tensor* tensor) noexcept nogil:
    return c_coordinates_buffer(tensor)


cdef size_t spt_encoding(const spt_tensor* tensor, char* text, size_t size) noexcept nogil:
    return c_encoding(tensor, text, size)


cdef spt_status spt_entries(
    const spt_tensor* tensor, int64_t start, int64_t capacity, int64_t* coordinates, void* values, int64_t* count,
    spt_error* error
) noexcept nogil:
    return c_entries(tensor, start, capacity, coordinates, values, count, error)


cdef spt_status spt_load(
    const char* path, const char* layout, const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil:
    return c_load(path, layout, options, out, error)


cdef spt_status spt_load_memory(
    const void* data, size_t size, const char* layout, const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil:
    return c_load_memory(data, size, layout, options, out, error)


cdef spt_status spt_load_stream(
    spt_read_callback read, void* context, const char* layout, const spt_options* options, spt_tensor** out,
    spt_error* error
) noexcept nogil:
    return c_load_stream(read, context, layout, options, out, error)


cdef spt_status spt_save(
    const char* path, const spt_tensor* tensor, const spt_options* options, spt_error* error
) noexcept nogil:
    return c_save(path, tensor, options, error)


cdef spt_status spt_save_stream(
    spt_write_callback write, void* context, const spt_tensor* tensor, const spt_options* options, spt_error* error
) noexcept nogil:
    return c_save_stream(write, context, tensor, options, error)


cdef spt_status spt_from_coo(
    int ndim, const int64_t* shape, const spt_array* coordinates, spt_array values, const char* layout,
    const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil:
    return c_from_coo(ndim, shape, coordinates, values, layout, options, out, error)


cdef spt_status spt_assemble(
    int ndim, const int64_t* shape, const char* layout, const spt_array* level_arrays, int array_count,
    spt_array values, spt_release_callback release, void* owner, const spt_options* options, spt_tensor** out,
    spt_error* error
) noexcept nogil:
    return c_assemble(ndim, shape, layout, level_arrays, array_count, values, release, owner, options, out, error)


cdef spt_status spt_to_layout(
    const spt_tensor* tensor, const char* layout, const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil:
    return c_to_layout(tensor, layout, options, out, error)


cdef spt_status spt_transpose(
    const spt_tensor* tensor, const int* axes, spt_tensor** out, spt_error* error
) noexcept nogil:
    return c_transpose(tensor, axes, out, error)


cdef spt_status spt_sort_coo(
    const spt_column* columns, int column_count, int key_count, const spt_options* options, spt_error* error
) noexcept nogil:
    return c_sort_coo(columns, column_count, key_count, options, error)


cdef spt_status spt_num_elements(int ndim, const int64_t* shape, int64_t* count, spt_error* error) noexcept nogil:
    return c_num_elements(ndim, shape, count, error)


cdef spt_status spt_convert(
    const char* source, const char* target, const char* layout, const spt_options* options,
    const spt_options* target_options, spt_error* error
) noexcept nogil:
    return c_convert(source, target, layout, options, target_options, error)


cdef spt_status spt_info(
    const char* path, const spt_options* options, spt_facts** out, spt_error* error
) noexcept nogil:
    return c_info(path, options, out, error)


cdef void spt_facts_release(spt_facts* facts) noexcept nogil:
    c_facts_release(facts)


cdef spt_status spt_reader_open(
    const char* path, const spt_options* options, spt_reader** out, spt_error* error
) noexcept nogil:
    return c_reader_open(path, options, out, error)


cdef spt_status spt_reader_next(
    spt_reader* reader, int64_t capacity, int64_t* coordinates, void* values, int64_t* count, spt_error* error
) noexcept nogil:
    return c_reader_next(reader, capacity, coordinates, values, count, error)


cdef const spt_facts* spt_reader_facts(const spt_reader* reader) noexcept nogil:
    return c_reader_facts(reader)


cdef void spt_reader_close(spt_reader* reader) noexcept nogil:
    c_reader_close(reader)


cdef spt_status spt_select(
    const spt_tensor* tensor, const spt_pick* picks, int pick_count, const char* layout, const spt_options* options,
    spt_tensor** out, spt_error* error
) noexcept nogil:
    return c_select(tensor, picks, pick_count, layout, options, out, error)


cdef spt_status spt_file_open(
    const char* path, const spt_options* options, spt_file** out, spt_error* error
) noexcept nogil:
    return c_file_open(path, options, out, error)


cdef spt_status spt_file_select(
    const spt_file* file, const spt_pick* picks, int pick_count, const char* layout, const spt_options* options,
    spt_tensor** out, spt_error* error
) noexcept nogil:
    return c_file_select(file, picks, pick_count, layout, options, out, error)


cdef const spt_facts* spt_file_facts(const spt_file* file) noexcept nogil:
    return c_file_facts(file)


cdef void spt_file_close(spt_file* file) noexcept nogil:
    c_file_close(file)


cdef spt_status spt_builder_new(
    int ndim, const int64_t* shape, spt_dtype dtype, spt_builder** out, spt_error* error
) noexcept nogil:
    return c_builder_new(ndim, shape, dtype, out, error)


cdef spt_status spt_builder_insert(
    spt_builder* builder, const int64_t* coordinates, const void* value, spt_error* error
) noexcept nogil:
    return c_builder_insert(builder, coordinates, value, error)


cdef spt_status spt_builder_extend(
    spt_builder* builder, const spt_array* coordinates, spt_array values, spt_error* error
) noexcept nogil:
    return c_builder_extend(builder, coordinates, values, error)


cdef spt_status spt_builder_finish(
    const spt_builder* builder, const char* layout, const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil:
    return c_builder_finish(builder, layout, options, out, error)


cdef void spt_builder_release(spt_builder* builder) noexcept nogil:
    c_builder_release(builder)
