# The header, and the list of arrays that follows from it.
#
# An outline is a Tensor that has its slots and the lengths of its positions and values, but perhaps no data.

from libc.stdint cimport int64_t

from formats.front.banner cimport Banner
from formats.spt cimport BLOCK_ROWS
from sptstore.engine.base cimport (
    MAX_LEVELS, SPT_ERROR_ARGUMENT, SPT_ERROR_FORMAT, SPT_ERROR_LAYOUT, ceil_div, saturated_product, spt_dtype,
    spt_status,
)
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.text cimport Span
from sptstore.engine.model.stored cimport POSITIONS, VALUES, Role
from sptstore.engine.model.tensor cimport Tensor


cdef enum:
    MAX_FILE_ARRAYS = 2 * MAX_LEVELS + 1
    MAX_HEADER_SIZE = 8 + 16 * MAX_LEVELS * 2  # without the comment


# What a file says of its tensor, labels aside.
cdef struct Notes:
    Span comment
    Span dim_names
    Banner banner


cdef struct Header:
    const Tensor* outline
    bint is_packed
    bint has_gaps
    Notes notes


cdef struct FileArray:
    Role role
    int level
    int columns
    int size          # of a word
    spt_dtype dtype   # of a word
    bint is_packed
    int64_t rows
    # Offsets, which only the reader of a regular file fills in.
    int64_t padding
    int64_t start
    int64_t table


# Writes all but the comment, and returns the end.
cdef extern char* spti_put_header(const Header* header, char* out) noexcept nogil
# The comment stays in `contents`. The outline is the caller's to release, whatever the result.
cdef extern spt_status spti_parse_header(Job* job, Span contents, Header* header) noexcept nogil
# Completes an outline whose levels with positions have their slots, and as their positions' length the one more than
# their parents need, or 0 for a loose level without that spare one.
cdef extern void spti_count_slots(Tensor* outline) noexcept nogil
# In the file's order. Returns their number.
cdef extern int spti_file_arrays(const Header* header, FileArray* arrays) noexcept nogil
# Of them all, unpacked.
cdef extern int64_t spti_arrays_size(const Header* header) noexcept nogil


cdef inline int64_t row_size(const FileArray* array) noexcept nogil:
    return array.columns * array.size


cdef inline int64_t array_size(const FileArray* array) noexcept nogil:
    return saturated_product(array.rows, row_size(array))


cdef inline int64_t block_count(const FileArray* array) noexcept nogil:
    return ceil_div(array.rows, BLOCK_ROWS)


# What would be a caller's mistake is damage when a file says it.
cdef inline spt_status as_damage(Job* job) noexcept nogil:
    if job.error.status in (SPT_ERROR_LAYOUT, SPT_ERROR_ARGUMENT):
        job.error.status = SPT_ERROR_FORMAT
    return job.error.status


# Where a tensor that has its data keeps an array. A tensor's arrays are contiguous, and an AoS region is interleaved.
cdef inline char* rows_in(const Tensor* tensor, const FileArray* array) noexcept nogil:
    if array.role == VALUES:
        return tensor.values.data
    if array.role == POSITIONS:
        return tensor.levels[array.level].positions.data
    return tensor.levels[array.level].coordinates.data
