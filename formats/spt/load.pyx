from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memset
from posix.mman cimport MAP_FAILED, MAP_SHARED, PROT_READ, mmap, munmap

from formats.spt cimport BLOCK_ROWS
from formats.spt.file cimport spti_take_footer, spti_take_padding, spti_verify_sections
from formats.spt.header cimport (
    MAX_FILE_ARRAYS, FileArray, array_size, as_damage, block_count, rows_in, spti_arrays_size,
)
from formats.spt.in_order cimport spti_read_in_order
from formats.spt.input cimport is_seekable, spti_take_end
from formats.spt.ranges cimport spti_read_ranges
from formats.spt.stretch cimport ALL_COLUMNS, Destination, stretch_blocks
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_OK, atomic_store, saturated_product, spt_dtype
from sptstore.engine.base.array cimport Array, move_array, release_array, shared, spti_array_new
from sptstore.engine.base.dtypes cimport spti_dtype_size
from sptstore.engine.base.job cimport failure, spti_fail, spti_fail_system, spti_require_memory
from sptstore.engine.base.memory cimport Buffer, spti_allocate, spti_buffer_foreign, spti_buffer_release
from sptstore.engine.base.text cimport Span, span_length
from sptstore.engine.model.layout cimport LevelArray
from sptstore.engine.model.level cimport Slots
from sptstore.engine.model.stored cimport COORDINATES, POSITIONS, VALUES
from sptstore.engine.model.tensor cimport deliver, spti_tensor_new, spti_tensor_release
from sptstore.engine.pack.assemble cimport spti_attach_array
from sptstore.engine.pack.build cimport spti_astype
from sptstore.engine.pack.gaps cimport spti_compact_and_check
from sptstore.engine.pack.validate cimport (
    spti_check_coordinates, spti_check_structure, spti_levels_to_sort, spti_slots_are_sound,
)
from sptstore.engine.pack.widths cimport spti_finish_arrays


cdef struct Loading:
    Job* job
    SptFile* file
    Tensor* tensor
    Buffer* mapping  # of the whole file, or NULL
    const char* mapped
    const FileArray* array  # that is being read
    int64_t is_damaged      # some of its coordinates are not sound


cdef void unmap(void* owner) noexcept nogil:
    munmap(<void*>(<Span*>owner).start, span_length((<Span*>owner)[0]))
    free(owner)


cdef spt_status map_file(Loading* loading) noexcept nogil:
    cdef int64_t size = loading.file.input.stream.size
    cdef Span* pages = <Span*>spti_allocate(loading.job, 1, sizeof(Span))
    if pages == NULL:
        return failure(loading.job)
    pages.start = <char*>mmap(NULL, size, PROT_READ, MAP_SHARED, loading.file.input.stream.descriptor, 0)
    if pages.start == MAP_FAILED:
        spti_fail_system(loading.job, "cannot map")
        free(pages)
        return failure(loading.job)
    loading.mapped, pages.end = pages.start, pages.start + size
    loading.mapping = spti_buffer_foreign(loading.job, unmap, pages)
    return SPT_OK if loading.mapping else failure(loading.job)


cdef spt_status require_memory(Loading* loading) noexcept nogil:
    cdef const Tensor* outline = loading.file.header.outline
    cdef int64_t size = spti_arrays_size(&loading.file.header), most_slots = 0
    cdef int i
    loading.job.done, loading.job.total = 0, size
    if spti_require_memory(loading.job, size, "the tensor"):
        return failure(loading.job)
    if not loading.file.header.has_gaps:
        return SPT_OK
    # Closing the gaps takes a list of each level's slots.
    for i in range(outline.layout.levels):
        most_slots = max(most_slots, outline.levels[i].slots)
    return spti_require_memory(loading.job, saturated_product(most_slots, sizeof(int64_t)), "closing the tensor's gaps")


cdef spt_status add_array(Loading* loading, const FileArray* array) noexcept nogil:
    cdef spt_dtype dtype = loading.tensor.dtype if array.role == VALUES else array.dtype
    cdef LevelArray field
    cdef Array made
    memset(&made, 0, sizeof(made))
    made.size = made.stride = spti_dtype_size(dtype)
    if loading.mapping:
        made.data, made.length = <char*>loading.mapped + array.start, array_size(array) // made.size
        made.dtype, made.buffer = dtype, loading.mapping
        shared(&made)
    elif spti_array_new(loading.job, &made, dtype, array_size(array) // made.size):
        return failure(loading.job)
    if array.role == VALUES:
        move_array(&loading.tensor.values, &made)
        return SPT_OK
    field.level, field.is_positions, field.columns = array.level, array.role == POSITIONS, array.columns
    cdef spt_status status = spti_attach_array(loading.job, loading.tensor, field, &made)
    release_array(&made)
    return status


cdef void inspect_coordinates(void* context, Slots rows) noexcept nogil:
    cdef Loading* loading = <Loading*>context
    cdef int level
    for level in range(loading.array.level, loading.array.level + loading.array.columns):
        if not spti_slots_are_sound(loading.tensor, level, rows):
            atomic_store(&loading.is_damaged, True)


# Each stretch has been inspected by itself. Only a fault, or duplicates that could lie far apart, need another pass.
cdef spt_status conclude_coordinates(Loading* loading) noexcept nogil:
    cdef const FileArray* array = loading.array
    cdef int64_t level, block = stretch_blocks(array)
    cdef Slots seam
    while block < block_count(array):
        seam.begin, seam.end = block * BLOCK_ROWS - 1, block * BLOCK_ROWS + 1
        inspect_coordinates(loading, seam)
        block += stretch_blocks(array)
    for level in range(array.level, array.level + array.columns):
        if loading.is_damaged or spti_levels_to_sort(loading.tensor, level):
            if spti_check_coordinates(loading.job, loading.tensor, level, NULL):
                return failure(loading.job)
    return SPT_OK


cdef spt_status read_array(Loading* loading, FileArray* array) noexcept nogil:
    cdef bint inspects = array.role == COORDINATES and not loading.file.header.has_gaps
    cdef Destination destination = Destination(
        data=rows_in(loading.tensor, array), column=ALL_COLUMNS, is_the_file=loading.mapping != NULL,
        adds_progress=True, inspect=NULL, context=loading)
    cdef Slots every_row = Slots(begin=0, end=array.rows)
    cdef spt_status status
    loading.array = array
    if inspects:
        destination.inspect = inspect_coordinates
    if is_seekable(&loading.file.input.stream):
        status = spti_read_ranges(loading.job, loading.file, array, &every_row, 1, destination)
    else:
        status = (
            spti_take_padding(loading.job, loading.file, array)
            or spti_read_in_order(loading.job, loading.file, array, destination)
        )
    return conclude_coordinates(loading) if inspects and status == SPT_OK else status


cdef spt_status check_positions(Loading* loading) noexcept nogil:
    cdef bint has_gaps = False
    if spti_check_structure(loading.job, loading.tensor, &has_gaps):
        return failure(loading.job)
    if has_gaps != loading.file.header.has_gaps:
        return spti_fail(loading.job, SPT_ERROR_FORMAT, "the file is damaged: its header is wrong about gaps")
    return SPT_OK


cdef spt_status end_pipe(Job* job, SptFile* file) noexcept nogil:
    cdef int64_t tables[MAX_FILE_ARRAYS]
    cdef int i
    if spti_take_footer(job, &file.input, file.array_count, tables):
        return failure(job)
    for i in range(file.array_count):
        if tables[i] != file.arrays[i].table:
            return spti_fail(job, SPT_ERROR_FORMAT, "the file is damaged: its footer does not match its arrays")
    return spti_take_end(job, &file.input)


cdef spt_status fill(Loading* loading) noexcept nogil:
    cdef SptFile* file = loading.file
    cdef Job* job = loading.job
    cdef int i
    for i in range(file.array_count):
        if add_array(loading, &file.arrays[i]):
            return failure(job)
    for i in range(file.array_count):
        # All positions come first, so that they are known to be sound by the time that coordinates are inspected.
        if file.arrays[i].role != POSITIONS and (i == 0 or file.arrays[i - 1].role == POSITIONS):
            if check_positions(loading):
                return failure(job)
        if read_array(loading, &file.arrays[i]):
            return failure(job)
    if not is_seekable(&file.input.stream) and end_pipe(job, file):
        return failure(job)
    if file.header.has_gaps and spti_compact_and_check(job, loading.tensor):
        return failure(job)
    return spti_finish_arrays(job, loading.tensor)


cdef extern spt_status spti_spt_load(Job* job, SptFile* file, bint maps, Tensor** out) noexcept nogil:
    cdef const Tensor* outline = file.header.outline
    cdef spt_status status = SPT_OK
    cdef Loading loading
    memset(&loading, 0, sizeof(loading))
    loading.job, loading.file = job, file
    out[0] = NULL
    if require_memory(&loading) or spti_verify_sections(job, file):
        return failure(job)
    if maps and is_seekable(&file.input.stream) and not file.header.is_packed and map_file(&loading):
        return failure(job)
    loading.tensor = spti_tensor_new(job, outline.shape, &outline.layout, outline.dtype)
    if loading.tensor == NULL or fill(&loading):
        status = as_damage(job)
    spti_buffer_release(loading.mapping)
    if status or outline.dtype == file.dtype:
        return deliver(status, loading.tensor, out)
    status = spti_astype(job, loading.tensor, file.dtype, out)
    spti_tensor_release(loading.tensor)
    return status
