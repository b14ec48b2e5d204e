from libc.stdint cimport INT32_MAX, INT64_MAX, uint64_t
from libc.string cimport memset

from formats.spt cimport holds, put_number, take_number
from sptstore.engine.base cimport (
    SPT_BOOL, SPT_FLOAT8_E8M0FNU, SPT_INT32, SPT_INT64, SPT_MAX_RANK, SPT_OK, SPT_UINT16, SPT_UINT32, SPT_UINT8,
    is_loose, saturated_sum,
)
from sptstore.engine.base.dtypes cimport is_complex, part_dtype, spti_dtype_size
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.model.layout cimport (
    INDEX_WIDTH, OPEN_WIDTH, Layout, LevelArray, spti_check_rank, spti_layout_finish, spti_level_arrays,
)
from sptstore.engine.model.level cimport Level, fanout
from sptstore.engine.model.level_type cimport has_positions
from sptstore.engine.model.stored cimport COORDINATES
from sptstore.engine.model.tensor cimport spti_tensor_new


cdef enum:
    FIXED_SIZE = 8
    RECORD_SIZE = 16  # of a dimension or a level


cdef char* put_width(char* out, int width) noexcept nogil:
    return put_number(out, 0 if width == INDEX_WIDTH else width, 1)


cdef extern char* spti_put_header(const Header* header, char* out) noexcept nogil:
    cdef const Layout* layout = &header.outline.layout
    cdef const Level* level
    cdef int i
    out = put_number(put_number(out, header.outline.dtype, 1), header.is_packed, 1)
    out = put_width(put_width(out, layout.pos_width), layout.crd_width)
    out = put_number(put_number(out, layout.ndim, 1), layout.levels, 1)
    out = put_number(put_number(out, header.has_gaps, 1), 0, 1)
    for i in range(layout.ndim):
        out = put_number(put_number(out, header.outline.shape[i], 8), layout.blocks[i], 8)
    for i in range(layout.levels):
        level = &header.outline.levels[i]
        out = put_number(put_number(out, level.type, 4), layout.order[i], 2)
        out = put_number(out, is_loose(level.type) and level.positions.length % 2, 2)
        out = put_number(out, level.slots if has_positions(level.type) else 0, 8)
    return out


cdef extern void spti_count_slots(Tensor* outline) noexcept nogil:
    cdef int64_t slots = 1
    cdef Level* level
    cdef int i
    for i in range(outline.layout.levels):
        level = &outline.levels[i]
        level.parents = slots
        if has_positions(level.type):
            level.positions.length = saturated_sum(
                level.positions.length, saturated_product(slots, 1 + is_loose(level.type)))
        else:
            level.slots = saturated_product(slots, fanout(level))
        slots = level.slots
    outline.values.length = slots


cdef spt_status refuse_field(Job* job, const char* field) noexcept nogil:
    return spti_fail(job, SPT_ERROR_FORMAT, "the file is damaged: its header has an impossible %s", field)


cdef spt_status refuse_unknown(Job* job, const char* field, int number) noexcept nogil:
    return spti_fail(
        job, SPT_ERROR_FORMAT, "the file's %s, %d, is unknown here; a later sptstore may read it", field, number)


cdef spt_status take_width(Job* job, Span* rest, int* width) noexcept nogil:
    width[0] = take_number(rest, 1)
    if width[0] not in (0, 8, 16, 32, 64):
        return refuse_field(job, "index width")
    if width[0] == 0:
        width[0] = INDEX_WIDTH
    return SPT_OK


cdef spt_status take_fixed_fields(
    Job* job, Span* rest, Header* header, spt_dtype* dtype, Layout* layout
) noexcept nogil:
    if not holds(rest, FIXED_SIZE):
        return refuse_field(job, "length")
    cdef int value_type = take_number(rest, 1)
    cdef int compression = take_number(rest, 1)
    if not SPT_BOOL <= value_type <= SPT_FLOAT8_E8M0FNU:
        return refuse_unknown(job, "value type", value_type)
    if compression > 1:
        return refuse_unknown(job, "compression", compression)
    if take_width(job, rest, &layout.pos_width) or take_width(job, rest, &layout.crd_width):
        return failure(job)
    layout.ndim = take_number(rest, 1)
    layout.levels = take_number(rest, 1)
    cdef int gaps = take_number(rest, 2)  # with the zero after it
    dtype[0], header.is_packed, header.has_gaps = <spt_dtype>value_type, compression, gaps
    if spti_check_rank(job, layout.ndim):
        return failure(job)
    if gaps > 1:
        return refuse_field(job, "flag")
    if layout.levels > MAX_LEVELS or not holds(rest, RECORD_SIZE * (layout.ndim + layout.levels)):
        return refuse_field(job, "number of levels")
    return SPT_OK


cdef spt_status set_lengths(Job* job, Tensor* outline, const uint64_t* slots, const int* spare) noexcept nogil:
    cdef Level* level
    cdef int i
    for i in range(outline.layout.levels):
        level = &outline.levels[i]
        if slots[i] > (<uint64_t>INT64_MAX if has_positions(level.type) else 0) or spare[i] > is_loose(level.type):
            return refuse_field(job, "number of slots")
        level.slots, level.positions.length = slots[i], spare[i] if is_loose(level.type) else has_positions(level.type)
    spti_count_slots(outline)
    return SPT_OK


cdef extern spt_status spti_parse_header(Job* job, Span contents, Header* header) noexcept nogil:
    cdef int64_t shape[SPT_MAX_RANK]
    cdef uint64_t slots[MAX_LEVELS]
    cdef int spare[MAX_LEVELS]
    cdef spt_dtype dtype = SPT_BOOL
    cdef Layout layout
    cdef int i
    memset(&layout, 0, sizeof(layout))
    if take_fixed_fields(job, &contents, header, &dtype, &layout):
        return failure(job)
    for i in range(layout.ndim):
        shape[i] = take_number(&contents, 8)
        layout.blocks[i] = take_number(&contents, 8)
    for i in range(layout.levels):
        layout.types[i] = take_number(&contents, 4)
        layout.order[i] = take_number(&contents, 2)
        spare[i] = take_number(&contents, 2)
        slots[i] = take_number(&contents, 8)
    if layout.levels == 0:
        layout.pos_width = layout.crd_width = OPEN_WIDTH  # there is one layout of rank 0
    if spti_layout_finish(job, &layout):
        return as_damage(job)
    cdef Tensor* outline = spti_tensor_new(job, shape, &layout, dtype)
    header.outline, header.notes.comment = outline, contents
    return set_lengths(job, outline, slots, spare) if outline else as_damage(job)


cdef spt_dtype index_dtype(int width, int64_t largest) noexcept nogil:
    if width == 8:
        return SPT_UINT8
    if width == 16:
        return SPT_UINT16
    if width == 32:
        return SPT_INT32 if largest <= INT32_MAX else SPT_UINT32
    return SPT_INT64


cdef FileArray array_of(
    const Header* header, Role role, int level, int columns, spt_dtype dtype, int64_t rows
) noexcept nogil:
    cdef FileArray array
    memset(&array, 0, sizeof(array))
    array.role, array.level, array.columns, array.rows = role, level, columns, rows
    array.dtype, array.size, array.is_packed = dtype, spti_dtype_size(dtype), header.is_packed
    return array


cdef extern int spti_file_arrays(const Header* header, FileArray* arrays) noexcept nogil:
    cdef const Tensor* outline = header.outline
    cdef LevelArray fields[2 * MAX_LEVELS]
    cdef const Level* level
    cdef int64_t largest
    cdef int i, column, count = 0, field_count = spti_level_arrays(&outline.layout, fields)
    for i in range(field_count):
        level = &outline.levels[fields[i].level]
        if fields[i].is_positions:
            arrays[count] = array_of(
                header, POSITIONS, fields[i].level, 1, index_dtype(outline.layout.pos_width, level.slots),
                level.positions.length)
            count += 1
    for i in range(field_count):
        level, largest = &outline.levels[fields[i].level], 0
        if not fields[i].is_positions:
            for column in range(fields[i].columns):
                largest = max(largest, level[column].size - 1)
            arrays[count] = array_of(
                header, COORDINATES, fields[i].level, fields[i].columns, index_dtype(outline.layout.crd_width, largest),
                level.slots)
            count += 1
    arrays[count] = array_of(
        header, VALUES, 0, 1 + is_complex(outline.dtype), part_dtype(outline.dtype), outline.values.length)
    return count + 1


cdef extern int64_t spti_arrays_size(const Header* header) noexcept nogil:
    cdef FileArray arrays[MAX_FILE_ARRAYS]
    cdef int64_t i, size = 0
    for i in range(spti_file_arrays(header, arrays)):
        size = saturated_sum(size, array_size(&arrays[i]))
    return size
