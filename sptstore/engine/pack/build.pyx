from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from sptstore.engine.base cimport SPT_ERROR_LAYOUT, SPT_MAX_RANK, SPT_OK, STRIP, is_unique
from sptstore.engine.base.array cimport Array, shared, spti_array_new, spti_load_indices, spti_store_indices
from sptstore.engine.base.dtypes cimport index_dtype_for
from sptstore.engine.base.job cimport failure, recover, spti_fail
from sptstore.engine.base.memory cimport Buffer, spti_buffer_new, spti_buffer_release
from sptstore.engine.base.parallel cimport GRAIN, NO_FAULT, Range, spti_for_ranges
from sptstore.engine.base.thread_pool cimport ThreadPool, spti_thread_pool_close, spti_thread_pool_open
from sptstore.engine.model.columns cimport spti_check_order
from sptstore.engine.model.entries cimport clear_entries, release_entries, values_of
from sptstore.engine.model.layout cimport (
    OPEN_WIDTH, WHOLE, has_padding, is_all_dense, is_plainly_dense, is_strictly_sorted, keeps_input_order,
    level_coordinate, merges_duplicates, region_end, rules_out_duplicates,
)
from sptstore.engine.model.layout_names cimport COO, spti_family_layout
from sptstore.engine.model.tensor cimport (
    deliver, retained, spti_tensor_clone, spti_tensor_new, spti_tensor_release, without_gaps,
)
from sptstore.engine.model.traverse cimport spti_list_entries
from sptstore.engine.pack.blocks cimport spti_can_change_blocks, spti_change_blocks
from sptstore.engine.pack.counting_sort cimport can_group
from sptstore.engine.pack.dense cimport spti_check_padding, spti_dense_new, spti_dense_scatter, spti_dense_unfilled
from sptstore.engine.pack.duplicates cimport spti_merge_duplicates
from sptstore.engine.pack.matrix cimport can_swap_levels, spti_pack_matrix, spti_packs_as_matrix, spti_swap_levels
from sptstore.engine.pack.pack cimport spti_pack
from sptstore.engine.pack.transposition cimport spti_transpose_cells
from sptstore.engine.pack.widths cimport spti_finish_arrays
from sptstore.engine.sort.sort cimport spti_sort_into
from sptstore.engine.values.casts cimport spti_cast_values


cdef struct Split:
    const Layout* layout
    int level
    const Array* source
    const Array* target


cdef int64_t split_range(void* context, Range part) noexcept nogil:
    cdef Split* split = <Split*>context
    cdef int64_t coordinates[STRIP]
    cdef int64_t i, count, start = part.begin
    while start < part.end:
        count = min(<int64_t>STRIP, part.end - start)
        spti_load_indices(split.source, start, count, coordinates)
        for i in range(count):
            coordinates[i] = level_coordinate(split.layout, split.level, coordinates[i])
        spti_store_indices(split.target, start, count, coordinates)
        start += count
    return NO_FAULT


cdef spt_status new_column(Job* job, const Tensor* tensor, Entries* entries, int level) noexcept nogil:
    return spti_array_new(job, &entries.columns[level], index_dtype_for(tensor.levels[level].size - 1), entries.count)


cdef extern spt_status spti_map_to_levels(
    Job* job, const Tensor* tensor, const Entries* entries, Entries* mapped
) noexcept nogil:
    cdef Split split
    cdef int level
    split.layout = &tensor.layout
    mapped.count = entries.count
    values_of(mapped)[0] = shared(values_of(entries))
    for level in range(mapped.rank):
        split.level, split.target = level, &mapped.columns[level]
        split.source = &entries.columns[tensor.layout.order[level]]
        if tensor.layout.parts[level] == WHOLE:
            mapped.columns[level] = shared(split.source)
        elif new_column(job, tensor, mapped, level) or spti_for_ranges(
            job, entries.count, GRAIN, split_range, &split, NULL
        ):
            return failure(job)
    for level in range(mapped.rank + 1):
        mapped.columns[level].length = entries.count
    return SPT_OK


cdef spt_status replace_by_sorted(Job* job, const Tensor* tensor, Entries* entries) noexcept nogil:
    cdef Entries unsorted = entries[0]
    cdef int level
    clear_entries(entries, unsorted.rank)
    entries.count = unsorted.count
    try:
        for level in range(entries.rank):
            if new_column(job, tensor, entries, level):
                return failure(job)
        if spti_array_new(job, values_of(entries), tensor.dtype, entries.count):
            return failure(job)
        return spti_sort_into(job, entries.columns, unsorted.columns, entries.rank, entries.rank + 1)
    finally:
        release_entries(&unsorted)


cdef spt_status sort_and_pack(Job* job, Tensor* tensor, Entries* entries, Duplicates policy) noexcept nogil:
    cdef Buffer* buffer = spti_buffer_new(job, entries.count)
    cdef bint in_order = False
    if buffer == NULL:
        return failure(job)
    cdef uint8_t* depths = <uint8_t*>buffer.data
    try:
        if spti_check_order(job, entries.columns, entries.rank, entries.count, depths, &in_order):
            return failure(job)
        if not in_order and spti_packs_as_matrix(job, tensor, entries.count):
            return spti_pack_matrix(job, tensor, entries, policy)
        if not in_order and (
            replace_by_sorted(job, tensor, entries)
            or spti_check_order(job, entries.columns, entries.rank, entries.count, depths, &in_order)
        ):
            return failure(job)
        if merges_duplicates(&tensor.layout) and spti_merge_duplicates(job, entries, depths, policy, &tensor.layout):
            return failure(job)
        return spti_pack(job, tensor, entries, depths)
    finally:
        spti_buffer_release(buffer)


# `spent`, which may be `entries` or NULL, is released early, so that the sort can use up what nothing else holds.
# Entries that are ready go into the layout's one region as they come.
cdef spt_status build(
    Job* job, const Entries* entries, Entries* spent, bint are_ready, const int64_t* shape, const Layout* layout,
    Duplicates policy, Tensor** out
) noexcept nogil:
    cdef Tensor* tensor = spti_tensor_new(job, shape, layout, values_of(entries).dtype)
    cdef Entries mapped
    cdef ThreadPool thread_pool
    if tensor == NULL:
        return failure(job)
    clear_entries(&mapped, layout.levels)
    spti_thread_pool_open(job, &thread_pool)
    cdef spt_status status = spti_map_to_levels(job, tensor, entries, &mapped)
    if spent:
        release_entries(spent)
    if status == SPT_OK and are_ready:
        status = spti_pack(job, tensor, &mapped, NULL)
    elif status == SPT_OK:
        status = sort_and_pack(job, tensor, &mapped, policy)
    release_entries(&mapped)
    status = status or spti_finish_arrays(job, tensor)
    spti_thread_pool_close(job, &thread_pool)
    return deliver(status, tensor, out)


cdef extern spt_status spti_build(
    Job* job, const Entries* entries, const int64_t* shape, const Layout* layout, Duplicates policy, Tensor** out
) noexcept nogil:
    return build(job, entries, NULL, keeps_input_order(layout), shape, layout, policy, out)


cdef spt_status build_widening(
    Job* job, const Entries* entries, const int64_t* shape, const Layout* source, Duplicates policy, Tensor** out
) noexcept nogil:
    cdef Layout layout = source[0]
    cdef spt_status status = spti_build(job, entries, shape, &layout, policy, out)
    if recover(job, status, SPT_ERROR_LAYOUT):
        layout.pos_width = layout.crd_width = OPEN_WIDTH
        status = spti_build(job, entries, shape, &layout, policy, out)
    return status


cdef extern spt_status spti_rebuild(
    Job* job, const Entries* entries, const int64_t* shape, const Layout* source, Duplicates policy, Tensor** out
) noexcept nogil:
    cdef spt_status status = build_widening(job, entries, shape, source, policy, out)
    cdef Layout layout
    if recover(job, status, SPT_ERROR_LAYOUT):
        spti_family_layout(&layout, COO, source.ndim)
        status = spti_build(job, entries, shape, &layout, policy, out)
    return status


cdef spt_status densify(Job* job, const Tensor* tensor, const Layout* layout, Tensor** out) noexcept nogil:
    cdef bint transposes = is_plainly_dense(&tensor.layout) and is_plainly_dense(layout)
    cdef Tensor* dense = (spti_dense_unfilled if transposes else spti_dense_new)(
        job, tensor.shape, layout, tensor.dtype)
    if dense == NULL:
        return failure(job)
    cdef spt_status status = (
        spti_check_padding(job, dense, tensor.values.length)
        or (spti_transpose_cells if transposes else spti_dense_scatter)(job, dense, tensor))
    return deliver(status or spti_finish_arrays(job, dense), dense, out)


# Whether the target is a list of entries, in the order that the source has them in.
cdef bint lists_in_order(const Layout* source, const Layout* target) noexcept nogil:
    cdef int level
    if not (is_strictly_sorted(source) and 1 < source.levels == target.levels == region_end(target, 0)):
        return False
    for level in range(target.levels - 1):
        if target.order[level] != source.order[level] or is_unique(target.types[level]):
            return False
    return True


cdef spt_status change_layout(
    Job* job, Tensor** source, const Layout* layout, Duplicates policy, Tensor** out
) noexcept nogil:
    cdef const Tensor* tensor = without_gaps(source[0])
    cdef int64_t shape[SPT_MAX_RANK]
    cdef Layout wanted
    cdef Entries entries
    cdef Tensor* clone
    if layout.ndim != tensor.layout.ndim:
        return spti_fail(
            job, SPT_ERROR_LAYOUT, "the layout has rank %d, but the tensor has rank %d",
            layout.ndim, tensor.layout.ndim)
    if keeps_arrays(&tensor.layout, layout):
        clone = spti_tensor_clone(job, tensor)
        if clone == NULL:
            return failure(job)
        clone.layout = layout[0]
        return deliver(spti_finish_arrays(job, clone), clone, out)
    if is_all_dense(layout) and rules_out_duplicates(&tensor.layout):
        return densify(job, tensor, layout, out)
    if can_swap_levels(&tensor.layout, layout) and can_group(tensor.shape):
        return spti_swap_levels(job, tensor, layout, out)
    if spti_can_change_blocks(tensor, layout):
        return spti_change_blocks(job, tensor, layout, out)
    cdef bint are_ready = keeps_input_order(layout) or lists_in_order(&tensor.layout, layout)
    try:
        if spti_list_entries(job, tensor, has_padding(&tensor.layout), &entries):
            return failure(job)
        wanted = layout[0]
        memcpy(shape, tensor.shape, layout.ndim * sizeof(int64_t))
        spti_tensor_release(source[0])
        source[0] = NULL
        return build(job, &entries, &entries, are_ready, shape, &wanted, policy, out)
    finally:
        release_entries(&entries)


cdef extern spt_status spti_into_layout(
    Job* job, Tensor* tensor, const Layout* layout, Duplicates policy, Tensor** out
) noexcept nogil:
    cdef ThreadPool thread_pool
    spti_thread_pool_open(job, &thread_pool)
    cdef spt_status status = change_layout(job, &tensor, layout, policy, out)
    spti_thread_pool_close(job, &thread_pool)
    spti_tensor_release(tensor)
    return status


cdef extern spt_status spti_to_layout(
    Job* job, const Tensor* tensor, const Layout* layout, Duplicates policy, Tensor** out
) noexcept nogil:
    return spti_into_layout(job, retained(tensor), layout, policy, out)


cdef extern spt_status spti_astype(Job* job, const Tensor* tensor, spt_dtype dtype, Tensor** out) noexcept nogil:
    cdef Tensor* clone = spti_tensor_clone(job, without_gaps(tensor))
    if clone == NULL:
        return failure(job)
    clone.dtype, clone.layout = dtype, tensor.layout
    return deliver(spti_cast_values(job, &clone.values, dtype) or spti_finish_arrays(job, clone), clone, out)
