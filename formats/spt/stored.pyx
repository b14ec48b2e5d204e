from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memmove, memset

from formats.spt cimport BLOCK_ROWS
from formats.spt.file cimport spti_verify_sections
from formats.spt.header cimport FileArray
from formats.spt.input cimport is_called_back, is_seekable
from formats.spt.ranges cimport spti_read_ranges
from formats.spt.stretch cimport ALL_COLUMNS, Destination
from sptstore.engine.base cimport (
    SPT_ERROR_FORMAT, SPT_OK, bit_length, ceil_div, is_loose, saturated_product, spt_dtype, spt_status,
)
from sptstore.engine.base.array cimport (
    Array, element, index_at, is_exclusive, release_array, spti_array_new, spti_array_resize, spti_array_unfilled,
)
from sptstore.engine.base.dtypes cimport spti_dtype_size
from sptstore.engine.base.job cimport Job, failure, spti_fail, spti_require_memory
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.model.level cimport Level, Slots
from sptstore.engine.model.level_type cimport has_coordinates, has_positions
from sptstore.engine.model.stored cimport COORDINATES, POSITIONS, VALUES, Role
from sptstore.engine.model.tensor cimport Tensor
from sptstore.engine.values.casts cimport spti_cast_values


cdef enum:
    ROOM_BITS = 4  # that the length of a buffer is rounded up to


cdef const FileArray* array_with(const SptFile* file, Role role, int level) noexcept nogil:
    cdef const FileArray* array = &file.arrays[file.array_count - 1]
    while array.role != role or array.level > level:
        array -= 1
    return array


cdef int64_t total_length(const Slots* ranges, int64_t count) noexcept nogil:
    cdef int64_t i, length = 0
    for i in range(count):
        length += ranges[i].end - ranges[i].begin
    return length


# Memory that is used again needs neither page faults nor zeroing. The next read may well be a little longer.
cdef spt_status make_room(Job* job, Array* out, spt_dtype dtype, int64_t length) noexcept nogil:
    cdef int64_t step = <int64_t>1 << max(bit_length(length) - ROOM_BITS, 0)
    if out.dtype != dtype or not is_exclusive(out) or out.buffer.size < length * out.size:
        if spti_array_unfilled(job, out, dtype, saturated_product(ceil_div(length, step), step)):
            return failure(job)
    out.length = length
    return SPT_OK


cdef spt_status read_rows(
    Job* job, const SptFile* file, Role role, int level, const Slots* ranges, int64_t count, Array* out
) noexcept nogil:
    cdef const FileArray* array = array_with(file, role, level)
    cdef spt_dtype dtype = file.header.outline.dtype if role == VALUES else array.dtype
    cdef int64_t length = total_length(ranges, count)
    cdef Destination destination
    if (
        spti_require_memory(job, saturated_product(length, spti_dtype_size(dtype)), "the part that is read")
        or make_room(job, out, dtype, length)
    ):
        return failure(job)
    memset(&destination, 0, sizeof(destination))
    destination.data, destination.column = out.data, ALL_COLUMNS
    if role == COORDINATES and array.columns > 1:
        destination.column = level - array.level
    return spti_read_ranges(job, file, array, ranges, count, destination)


# Position i is stored as the end of segment i - 1 and as the beginning of segment i, where there are such segments.
cdef Slots in_pairs(Slots positions, int64_t parents) noexcept nogil:
    cdef Slots pairs
    pairs.begin = min(max(2 * positions.begin - 1, 0), 2 * parents)
    pairs.end = min(max(2 * positions.end - 1, 0), 2 * parents)
    return pairs


cdef spt_status keep_one_of_each_pair(
    Job* job, int64_t parents, const Slots* ranges, int64_t count, Array* positions
) noexcept nogil:
    cdef int64_t i, position, taken = 0, kept = 0
    for i in range(count):
        for position in range(ranges[i].begin, ranges[i].end):
            if 0 < position < parents:
                if index_at(positions, taken) != index_at(positions, taken + 1):
                    return spti_fail(job, SPT_ERROR_FORMAT, "the file is damaged: its header is wrong about gaps")
                taken += 1
            memmove(element(positions, kept), element(positions, taken), positions.size)
            taken += 1
            kept += 1
    return spti_array_resize(job, positions, kept)


cdef spt_status read_loose_positions(
    Job* job, const SptFile* file, int level, const Slots* ranges, int64_t count, Array* out
) noexcept nogil:
    cdef int64_t i, parents = file.header.outline.levels[level].parents
    if parents == 0:
        return spti_array_new(job, out, array_with(file, POSITIONS, level).dtype, total_length(ranges, count))
    cdef Slots* pairs = <Slots*>spti_allocate(job, count, sizeof(Slots))
    if pairs == NULL:
        return failure(job)
    for i in range(count):
        pairs[i] = in_pairs(ranges[i], parents)
    cdef spt_status status = read_rows(job, file, POSITIONS, level, pairs, count, out)
    free(pairs)
    return status or keep_one_of_each_pair(job, parents, ranges, count, out)


cdef spt_status read(
    void* context, Job* job, Role role, int level, const Slots* ranges, int64_t count, Array* out
) noexcept nogil:
    cdef const SptFile* file = <const SptFile*>context
    if role == POSITIONS and is_loose(file.header.outline.layout.types[level]):
        return read_loose_positions(job, file, level, ranges, count, out)
    return read_rows(job, file, role, level, ranges, count, out) or (
        spti_cast_values(job, out, file.dtype) if role == VALUES else SPT_OK)


cdef spt_status verify(void* context, Job* job) noexcept nogil:
    cdef SptFile* file = <SptFile*>context
    cdef spt_status status = spti_verify_sections(job, file)
    cdef const FileArray* array = file.arrays
    cdef Array position
    cdef Slots last
    memset(&position, 0, sizeof(position))
    # No walk comes to a spare position, or to the only one of a level without parents.
    while array.role == POSITIONS and status == SPT_OK:
        last.begin, last.end = max(array.rows - 1, 0), array.rows
        status = read_rows(job, file, POSITIONS, array.level, &last, 1, &position)
        array += 1
    release_array(&position)
    return status


cdef extern bint spti_spt_stored(const SptFile* file, Stored* stored) noexcept nogil:
    cdef const Tensor* outline = file.header.outline
    cdef const Level* level
    cdef int i
    if file.header.has_gaps or not is_seekable(&file.input.stream):
        return False
    memset(stored, 0, sizeof(Stored))
    memcpy(stored.shape, outline.shape, sizeof(stored.shape))
    stored.dtype, stored.layout, stored.values = file.dtype, outline.layout, outline.values.length
    for i in range(outline.layout.levels):
        level = &outline.levels[i]
        if has_positions(level.type):
            stored.positions[i] = level.parents + 1
        if has_coordinates(level.type):
            stored.coordinates[i] = level.slots
    stored.block, stored.is_shared = BLOCK_ROWS, not is_called_back(&file.input.stream)
    stored.is_trusted, stored.read, stored.verify, stored.context = True, read, verify, <void*>file
    return True
