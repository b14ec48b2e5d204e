from libc.stdint cimport INT64_MAX, uint64_t
from libc.string cimport memset

from sptstore.engine.base cimport (
    SPT_ERROR_LAYOUT, SPT_INT32, SPT_INT64, SPT_OK, SPT_UINT16, SPT_UINT32, SPT_UINT8, spt_dtype,
)
from sptstore.engine.base.array cimport (
    Array, move_array, release_array, shared, spti_array_copy, spti_array_detach, spti_array_new,
)
from sptstore.engine.base.dtypes cimport index_dtype_for, largest_integer, spti_dtype_size
from sptstore.engine.base.job cimport failure, spti_fail, spti_require_growth
from sptstore.engine.model.columns cimport Bounds, spti_column_bounds
from sptstore.engine.model.layout cimport OPEN_WIDTH, buffer_columns
from sptstore.engine.model.level cimport Level
from sptstore.engine.model.level_type cimport has_coordinates, has_positions
from sptstore.engine.model.tensor cimport spti_tensor_bytes, spti_tensor_new, spti_tensor_release, without_gaps


cdef spt_dtype usual_dtype(int width) noexcept nogil:
    if width == 8:
        return SPT_UINT8
    if width == 16:
        return SPT_UINT16
    return SPT_INT32 if width == 32 else SPT_INT64


cdef spt_status choose_dtype(
    Job* job, int* width, int64_t largest, const char* noun, const char* key, spt_dtype* dtype
) noexcept nogil:
    if width[0] == OPEN_WIDTH:
        width[0] = 8 * spti_dtype_size(index_dtype_for(largest))
    dtype[0] = usual_dtype(width[0])
    if dtype[0] == SPT_INT32 and index_dtype_for(largest) != SPT_INT32:
        dtype[0] = SPT_UINT32
    if <uint64_t>largest > largest_integer(dtype[0]):
        return spti_fail(
            job, SPT_ERROR_LAYOUT, "the %s %ld is too wide for %d bits; raise %s or `index_width`",
            noun, largest, width[0], key)
    return SPT_OK


cdef extern int64_t spti_largest_position(const Tensor* tensor) noexcept nogil:
    cdef int64_t largest = 0
    cdef int number
    for number in range(tensor.layout.levels):
        if has_positions(tensor.levels[number].type):
            largest = max(largest, tensor.levels[number].slots)
    return largest


# An open width goes by the level sizes, so that it does not depend on the data. A stated width
# need only hold the coordinates that are there.
cdef extern spt_status spti_largest_coordinate(Job* job, const Tensor* tensor, int64_t* largest) noexcept nogil:
    cdef int number, width = tensor.layout.crd_width
    cdef const Level* level
    cdef Bounds bounds
    for number in range(tensor.layout.levels):
        level = &without_gaps(tensor).levels[number]
        if not has_coordinates(level.type) or level.size == 0:
            continue
        bounds.high = level.size - 1
        if width != OPEN_WIDTH and bounds.high > largest_integer(usual_dtype(width)):
            bounds.high = 0
            if level.coordinates.length and spti_column_bounds(job, &level.coordinates, 1, &bounds):
                return failure(job)
        largest[0] = max(largest[0], <int64_t>bounds.high)
    return SPT_OK


cdef extern spt_status spti_close_widths(
    Job* job, Layout* layout, int64_t position, int64_t coordinate, IndexTypes* types
) noexcept nogil:
    return choose_dtype(job, &layout.pos_width, position, "position", "posWidth", &types.positions) or choose_dtype(
        job, &layout.crd_width, coordinate, "coordinate", "crdWidth", &types.coordinates)


cdef inline int64_t most_held(int width) noexcept nogil:
    return (<int64_t>1 << width) - 1 if width in (8, 16, 32) else INT64_MAX


cdef extern spt_status spti_plan_widths(
    Job* job, const int64_t* shape, Layout* layout, int64_t entries, IndexTypes* types
) noexcept nogil:
    cdef int64_t position = 0, coordinate = 0
    cdef Tensor* outline = spti_tensor_new(job, shape, layout, SPT_INT64)
    cdef int number
    if outline == NULL:
        return failure(job)
    for number in range(layout.levels):
        if has_positions(layout.types[number]):
            position = min(entries, most_held(layout.pos_width))
        if has_coordinates(layout.types[number]):
            coordinate = max(coordinate, min(outline.levels[number].size - 1, most_held(layout.crd_width)))
    spti_tensor_release(outline)
    return spti_close_widths(job, layout, position, coordinate, types)


cdef spt_status finish_array(Job* job, Array* array, spt_dtype dtype) noexcept nogil:
    if array.buffer and array.size == array.stride == spti_dtype_size(dtype):
        array.dtype = dtype
        return SPT_OK
    return spti_array_detach(job, array, dtype)


cdef bint is_interleaved(const Level* region, int columns, int size) noexcept nogil:
    cdef const Array* first = &region[0].coordinates
    cdef const Array* other
    cdef int i
    for i in range(columns):
        other = &region[i].coordinates
        if other.size != size or other.stride != columns * size or other.data != first.data + i * size:
            return False
    return first.buffer != NULL


cdef spt_status finish_region(Job* job, Level* region, int columns, spt_dtype dtype) noexcept nogil:
    cdef Array buffer, column
    cdef int i
    if is_interleaved(region, columns, spti_dtype_size(dtype)):
        for i in range(columns):
            region[i].coordinates.dtype = dtype
        return SPT_OK
    memset(&buffer, 0, sizeof(buffer))
    try:
        if spti_array_new(job, &buffer, dtype, region.slots * columns):
            return failure(job)
        for i in range(columns):
            column = buffer
            column.data, column.length = buffer.data + i * buffer.size, region.slots
            column.stride = columns * buffer.size
            if spti_array_copy(job, &column, &region[i].coordinates):
                return failure(job)
            column = shared(&column)
            move_array(&region[i].coordinates, &column)
        return SPT_OK
    finally:
        release_array(&buffer)


cdef extern spt_status spti_finish_arrays(Job* job, Tensor* tensor) noexcept nogil:
    cdef int64_t coordinate = 0, size = tensor.values.length * tensor.values.size
    cdef IndexTypes types
    cdef Level* level
    cdef int number, columns
    if tensor.layout.levels == 0:
        tensor.layout.pos_width = tensor.layout.crd_width = OPEN_WIDTH  # there is one layout of rank 0
    if spti_largest_coordinate(job, tensor, &coordinate) or spti_close_widths(
        job, &tensor.layout, spti_largest_position(tensor), coordinate, &types
    ):
        return failure(job)
    for number in range(tensor.layout.levels):
        level = &tensor.levels[number]
        size += level.positions.length * spti_dtype_size(types.positions)
        size += level.coordinates.length * spti_dtype_size(types.coordinates)
    if spti_require_growth(job, spti_tensor_bytes(tensor), size, "the tensor"):
        return failure(job)

    number = 0
    while number < tensor.layout.levels:
        level, columns = &tensor.levels[number], buffer_columns(&tensor.layout, number)
        if has_positions(level.type) and finish_array(job, &level.positions, types.positions):
            return failure(job)
        if has_coordinates(level.type) and finish_region(job, level, columns, types.coordinates):
            return failure(job)
        number += columns
    return finish_array(job, &tensor.values, tensor.dtype)
