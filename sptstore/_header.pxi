# The constants, types and inline functions of sptstore.h, which documents them.

from libc.stdint cimport int64_t, uint32_t


cdef extern from "sptstore.h" nogil:
    const char* SPT_VERSION
    enum:
        SPT_ABI_VERSION, SPT_MAX_RANK

    ctypedef enum spt_status:
        SPT_OK, SPT_ERROR_FORMAT, SPT_ERROR_LAYOUT, SPT_ERROR_LIMIT
        SPT_ERROR_MEMORY, SPT_ERROR_SYSTEM, SPT_ERROR_ARGUMENT, SPT_CANCELLED

    ctypedef struct spt_error:
        spt_status status
        int64_t line
        char message[512]

    ctypedef enum spt_dtype:
        SPT_NO_DTYPE, SPT_BOOL
        SPT_INT8, SPT_INT16, SPT_INT32, SPT_INT64
        SPT_UINT8, SPT_UINT16, SPT_UINT32, SPT_UINT64
        SPT_FLOAT16, SPT_BFLOAT16, SPT_FLOAT32, SPT_FLOAT64, SPT_COMPLEX64, SPT_COMPLEX128
        SPT_FLOAT8_E3M4, SPT_FLOAT8_E4M3, SPT_FLOAT8_E4M3B11FNUZ, SPT_FLOAT8_E4M3FN
        SPT_FLOAT8_E4M3FNUZ, SPT_FLOAT8_E5M2, SPT_FLOAT8_E5M2FNUZ, SPT_FLOAT8_E8M0FNU

    ctypedef uint32_t spt_level_type
    enum:
        SPT_NONUNIQUE, SPT_NONORDERED, SPT_DENSE, SPT_COMPRESSED, SPT_SINGLETON
        SPT_LOOSE_COMPRESSED, SPT_STRUCTURED, SPT_BATCH, SPT_SOA

    bint spt_level_is_any(spt_level_type level, uint32_t formats)
    bint spt_level_is_dense(spt_level_type level)
    bint spt_level_is_compressed(spt_level_type level)
    bint spt_level_is_singleton(spt_level_type level)
    bint spt_level_is_loose_compressed(spt_level_type level)
    bint spt_level_is_structured(spt_level_type level)
    bint spt_level_is_unique(spt_level_type level)
    bint spt_level_is_ordered(spt_level_type level)

    ctypedef struct spt_tensor
    ctypedef struct spt_reader
    ctypedef struct spt_file
    ctypedef struct spt_builder

    ctypedef struct spt_array:
        const void* data
        int64_t length
        int64_t stride
        spt_dtype dtype

    ctypedef struct spt_column:
        void* data
        int64_t length
        int64_t stride
        spt_dtype dtype

    ctypedef int (*spt_progress_callback)(void* context, int64_t done, int64_t total) noexcept nogil
    ctypedef int64_t (*spt_read_callback)(void* context, void* data, int64_t size) noexcept nogil
    ctypedef int64_t (*spt_write_callback)(void* context, const void* data, int64_t size) noexcept nogil
    ctypedef void (*spt_release_callback)(void* owner) noexcept nogil

    ctypedef enum spt_index_base:
        SPT_DETECT_BASE, SPT_FROM_ZERO, SPT_FROM_ONE

    ctypedef struct spt_options:
        size_t struct_size
        const char* format
        const char* key
        const char* dialect
        const char* field
        const char* symmetry
        const int64_t* shape
        int ndim
        spt_index_base index_base
        const char* comment
        bint skip_fsync
        int threads
        int64_t memory_limit
        spt_progress_callback progress
        void* progress_context
        const char* duplicates
        spt_dtype dtype
        int index_width
        bint overwrite
        const char* compression
        bint mmap
        int part
        int parts
        const char* temp_dir
        const char* columns
        bint skip_count_check
        const char* triangle
        const char* element_type
        bint omit_encoding

    spt_options spt_default_options()

    ctypedef struct spt_facts:
        const char* format
        const char* key
        const char* dialect
        const char* field
        const char* symmetry
        const char* layout
        const char* comment
        int64_t comment_size
        spt_dtype dtype
        int ndim
        bint has_shape
        int64_t shape[SPT_MAX_RANK]
        int64_t entries
        int64_t listed
        int64_t read
        const char* warning

    ctypedef enum spt_pick_kind:
        SPT_PICK_ALL, SPT_PICK_RANGE, SPT_PICK_LIST

    ctypedef struct spt_pick:
        spt_pick_kind kind
        int64_t start
        int64_t stop
        int64_t step
        const int64_t* list
        int64_t count

    spt_pick spt_pick_all()
    spt_pick spt_pick_range(int64_t start, int64_t stop)
    spt_pick spt_pick_list(const int64_t* list, int64_t count)
