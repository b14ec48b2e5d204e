# A stretch is some consecutive blocks of one array: what a thread reads or writes at once, and what fits in its cache.

from libc.stdint cimport int64_t, uint32_t

from formats.spt cimport BLOCK_ROWS
from formats.spt.encodings cimport COLUMN_HEAD_SIZE
from formats.spt.header cimport FileArray, block_count, row_size
from formats.spt.input cimport Input
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.stream cimport Bytes, Stream
from sptstore.engine.base.text cimport Span, span_between
from sptstore.engine.model.level cimport Slots


cdef enum:
    STRETCH_SIZE = 1 << 18  # decoded
    MAX_STRETCH_BLOCKS = 64
    ALL_COLUMNS = -1


# All zeros but for `is_vector` at first. Release `bytes` at the end.
cdef struct Stretch:
    const FileArray* array
    int64_t first  # block
    int64_t count
    bint is_vector
    Bytes bytes    # holds the blocks, unless they are the rows of an array in memory
    const char* edges[MAX_STRETCH_BLOCKS + 1]
    uint32_t checksums[MAX_STRETCH_BLOCKS]  # of the blocks alone


# Where the rows of an array go as they are read.
cdef struct Destination:
    char* data
    int column          # or ALL_COLUMNS
    bint is_the_file    # `data` is the array itself, mapped, and only needs to be verified
    bint adds_progress  # each row's bytes, to the job's
    # May be NULL. Called on any thread with the rows of each stretch, as soon as they are in place.
    void (*inspect)(void* context, Slots rows) noexcept nogil
    void* context


# Makes the blocks those of unpacked rows in memory.
cdef extern void spti_stretch_over(Stretch* stretch, const char* rows) noexcept nogil
# Makes room in `bytes` for the blocks, and for encoding them.
cdef extern spt_status spti_reserve_stretch(Job* job, Stretch* stretch) noexcept nogil
cdef extern void spti_encode_stretch(Stretch* stretch, const char* rows) noexcept nogil
# Gives block `index` of the stretch row by row, or one column of it.
cdef extern spt_status spti_decode_block(
    Job* job, const Stretch* stretch, int64_t index, int column, char* out) noexcept nogil

# Takes one encoded column of block `index` onto the end of `bytes`.
cdef extern spt_status spti_take_column(Job* job, Input* input, Stretch* stretch, int64_t index) noexcept nogil
# From a regular file, verified. Blocks that are not packed go to `place`, if that is not NULL; if `is_there`,
# they are not read.
cdef extern spt_status spti_fetch_stretch(
    Job* job, const Stream* file, Stretch* stretch, char* place, bint is_there) noexcept nogil
# Has an OffsetReader read some blocks, and their entries in the table, at once.
cdef extern spt_status spti_announce_blocks(
    Job* job, const Stream* file, const FileArray* array, int64_t first, int64_t count) noexcept nogil

cdef extern void spti_sum_stretch(Stretch* stretch) noexcept nogil
# The table's entry for a block that has this checksum and ends at `end`. Returns the end of the entry.
cdef extern char* spti_put_entry(uint32_t checksum, int64_t end, char* out, bint is_vector) noexcept nogil
# The entries for summed blocks that begin at `offset`.
cdef extern void spti_put_entries(const Stretch* stretch, int64_t offset, char* out) noexcept nogil
# Compares the entries that `count` blocks from `first` should have with those that they do have.
cdef extern spt_status spti_compare_entries(
    Job* job, const FileArray* array, int64_t first, int64_t count, const char* expected, const char* found
) noexcept nogil


cdef inline int64_t stretch_blocks(const FileArray* array) noexcept nogil:
    return min(max(<int64_t>1, STRETCH_SIZE // (BLOCK_ROWS * row_size(array))), <int64_t>MAX_STRETCH_BLOCKS)


cdef inline Slots rows_of(const FileArray* array, int64_t first_block, int64_t count) noexcept nogil:
    cdef Slots rows
    rows.begin = first_block * BLOCK_ROWS
    rows.end = rows.begin + min(count * BLOCK_ROWS, array.rows - rows.begin)
    return rows


cdef inline int64_t block_rows(const Stretch* stretch, int64_t index) noexcept nogil:
    return min(<int64_t>BLOCK_ROWS, stretch.array.rows - (stretch.first + index) * BLOCK_ROWS)


# A block's size if it is not packed, and else the most that it can be.
cdef inline int64_t block_size(const Stretch* stretch, int64_t index) noexcept nogil:
    cdef int64_t heads = stretch.array.columns * COLUMN_HEAD_SIZE if stretch.array.is_packed else 0
    return block_rows(stretch, index) * row_size(stretch.array) + heads


cdef inline Span stretch_bytes(const Stretch* stretch) noexcept nogil:
    return span_between(stretch.edges[0], stretch.edges[stretch.count])


# Moves on to the stretch of `array` that starts at block `first`, or returns False if there is none.
cdef inline bint start_stretch(Stretch* stretch, const FileArray* array, int64_t first) noexcept nogil:
    stretch.array, stretch.first = array, first
    stretch.count = min(stretch_blocks(array), block_count(array) - first)
    return stretch.count > 0


# Decoded.
cdef inline int64_t stretch_size(const Stretch* stretch) noexcept nogil:
    cdef Slots rows = rows_of(stretch.array, stretch.first, stretch.count)
    return (rows.end - rows.begin) * row_size(stretch.array)
