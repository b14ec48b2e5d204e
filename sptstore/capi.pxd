# sptstore.h for Cython: `from sptstore cimport capi`. The header documents each name.
#
# An extension finds these functions when it is imported, so it needs get_include() and links to nothing.

include "_header.pxi"


# The handle of a sptstore.Tensor, valid while that object lives; spt_tensor_retain keeps it longer.
cdef spt_tensor* tensor_borrow(object tensor) except NULL
# A sptstore.Tensor with a reference of its own. The caller still has, and releases, the one that it had.
cdef object tensor_wrap(spt_tensor* tensor)
# For a typed memoryview such as `const double[:]`: a read-only view of an array, which may be empty or strided. It
# keeps `owner` alive, which is the Tensor or whatever else the memory belongs to.
cdef object array_view(spt_array array, object owner)
# Raises what Python would for the failure, if there was one. Call it before anything else can change errno.
cdef int check(const spt_error* error) except -1

cdef const char* spt_version() noexcept nogil
cdef int spt_dtype_size(spt_dtype dtype) noexcept nogil
cdef void spt_tensor_retain(spt_tensor* tensor) noexcept nogil
cdef void spt_tensor_release(spt_tensor* tensor) noexcept nogil
cdef int spt_ndim(const spt_tensor* tensor) noexcept nogil
cdef const int64_t* spt_shape(const spt_tensor* tensor) noexcept nogil
cdef int64_t spt_block_size(const spt_tensor* tensor, int dimension) noexcept nogil
cdef int64_t spt_number_of_entries(const spt_tensor* tensor) noexcept nogil
cdef spt_array spt_values(const spt_tensor* tensor) noexcept nogil
cdef int spt_number_of_levels(const spt_tensor* tensor) noexcept nogil
cdef spt_level_type spt_level_type_of(const spt_tensor* tensor, int level) noexcept nogil
cdef int spt_level_dimension(const spt_tensor* tensor, int level) noexcept nogil
cdef int64_t spt_level_size(const spt_tensor* tensor, int level) noexcept nogil
cdef spt_array spt_positions(const spt_tensor* tensor, int level) noexcept nogil
cdef spt_array spt_coordinates(const spt_tensor* tensor, int level) noexcept nogil
cdef spt_array spt_coordinates_buffer(const spt_tensor* tensor) noexcept nogil
cdef size_t spt_encoding(const spt_tensor* tensor, char* text, size_t size) noexcept nogil
cdef spt_status spt_entries(
    const spt_tensor* tensor, int64_t start, int64_t capacity, int64_t* coordinates, void* values, int64_t* count,
    spt_error* error
) noexcept nogil
cdef spt_status spt_load(
    const char* path, const char* layout, const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil
cdef spt_status spt_load_memory(
    const void* data, size_t size, const char* layout, const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil
cdef spt_status spt_load_stream(
    spt_read_callback read, void* context, const char* layout, const spt_options* options, spt_tensor** out,
    spt_error* error
) noexcept nogil
cdef spt_status spt_save(
    const char* path, const spt_tensor* tensor, const spt_options* options, spt_error* error
) noexcept nogil
cdef spt_status spt_save_stream(
    spt_write_callback write, void* context, const spt_tensor* tensor, const spt_options* options, spt_error* error
) noexcept nogil
cdef spt_status spt_from_coo(
    int ndim, const int64_t* shape, const spt_array* coordinates, spt_array values, const char* layout,
    const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil
cdef spt_status spt_assemble(
    int ndim, const int64_t* shape, const char* layout, const spt_array* level_arrays, int array_count,
    spt_array values, spt_release_callback release, void* owner, const spt_options* options, spt_tensor** out,
    spt_error* error
) noexcept nogil
cdef spt_status spt_to_layout(
    const spt_tensor* tensor, const char* layout, const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil
cdef spt_status spt_transpose(
    const spt_tensor* tensor, const int* axes, spt_tensor** out, spt_error* error
) noexcept nogil
cdef spt_status spt_sort_coo(
    const spt_column* columns, int column_count, int key_count, const spt_options* options, spt_error* error
) noexcept nogil
cdef spt_status spt_num_elements(int ndim, const int64_t* shape, int64_t* count, spt_error* error) noexcept nogil
cdef spt_status spt_convert(
    const char* source, const char* target, const char* layout, const spt_options* options,
    const spt_options* target_options, spt_error* error
) noexcept nogil
cdef spt_status spt_info(
    const char* path, const spt_options* options, spt_facts** out, spt_error* error
) noexcept nogil
cdef void spt_facts_release(spt_facts* facts) noexcept nogil
cdef spt_status spt_reader_open(
    const char* path, const spt_options* options, spt_reader** out, spt_error* error
) noexcept nogil
cdef spt_status spt_reader_next(
    spt_reader* reader, int64_t capacity, int64_t* coordinates, void* values, int64_t* count, spt_error* error
) noexcept nogil
cdef const spt_facts* spt_reader_facts(const spt_reader* reader) noexcept nogil
cdef void spt_reader_close(spt_reader* reader) noexcept nogil
cdef spt_status spt_select(
    const spt_tensor* tensor, const spt_pick* picks, int pick_count, const char* layout, const spt_options* options,
    spt_tensor** out, spt_error* error
) noexcept nogil
cdef spt_status spt_file_open(
    const char* path, const spt_options* options, spt_file** out, spt_error* error
) noexcept nogil
cdef spt_status spt_file_select(
    const spt_file* file, const spt_pick* picks, int pick_count, const char* layout, const spt_options* options,
    spt_tensor** out, spt_error* error
) noexcept nogil
cdef const spt_facts* spt_file_facts(const spt_file* file) noexcept nogil
cdef void spt_file_close(spt_file* file) noexcept nogil
cdef spt_status spt_builder_new(
    int ndim, const int64_t* shape, spt_dtype dtype, spt_builder** out, spt_error* error
) noexcept nogil
cdef spt_status spt_builder_insert(
    spt_builder* builder, const int64_t* coordinates, const void* value, spt_error* error
) noexcept nogil
cdef spt_status spt_builder_extend(
    spt_builder* builder, const spt_array* coordinates, spt_array values, spt_error* error
) noexcept nogil
cdef spt_status spt_builder_finish(
    const spt_builder* builder, const char* layout, const spt_options* options, spt_tensor** out, spt_error* error
) noexcept nogil
cdef void spt_builder_release(spt_builder* builder) noexcept nogil
