from libc.stdint cimport int64_t
from libc.string cimport memset

from formats cimport cell_count
from formats.front.load cimport apply_packing, spti_load, spti_read_for, spti_refit_widths, spti_select_directly
from formats.front.tensor_file cimport as_source_error, spti_file_entries, spti_file_picked_rows, spti_stored_arrays
from sptstore.engine.base cimport MAX_LEVELS, SPT_ERROR_LIMIT, SPT_OK, is_ordered, saturated_product, saturated_sum
from sptstore.engine.base.array cimport Array, release_array
from sptstore.engine.base.dtypes cimport index_dtype_for, spti_dtype_size
from sptstore.engine.base.job cimport Job, failure, recover, spti_require_growth, spti_reserve
from sptstore.engine.model.entries cimport Entries, clear_entries, release_entries
from sptstore.engine.model.layout cimport (
    OPEN_WIDTH, Layout, LevelArray, has_padding, is_all_dense, keeps_input_order, rules_out_duplicates,
    spti_level_arrays, spti_same_levels,
)
from sptstore.engine.model.level cimport Slots
from sptstore.engine.model.stored cimport COORDINATES, POSITIONS, Stored
from sptstore.engine.model.tensor cimport Tensor, spti_tensor_bytes, spti_tensor_release, spti_transpose_layout
from sptstore.engine.pack.build cimport keeps_arrays, spti_build
from sptstore.engine.pack.duplicates cimport Duplicates
from sptstore.engine.pack.matrix cimport can_swap_levels
from sptstore.engine.pack.packing cimport changes_layout, spti_packed_layout, spti_repack, spti_repack_taking
from sptstore.engine.select.ranking cimport SORTING_COST
from sptstore.engine.select.selection cimport (
    Pick, ascends, spti_build_selected, spti_selected_layout, spti_selection_skips_zeros,
)
from sptstore.engine.select.stored cimport spti_narrows_stored
from sptstore.engine.stream.budget cimport SMALLEST_LIMIT, spti_batch_size, spti_budget_left
from sptstore.engine.stream.flow cimport PIECE_ENTRIES, UNKNOWN, Flow, replace_flow, spti_flow_close
from sptstore.engine.stream.gather cimport spti_flow_gather, spti_flow_hold
from sptstore.engine.stream.packer cimport spti_packs_in_pieces
from sptstore.engine.stream.pieces cimport (
    PRESUMED, PROVEN, REQUIRED, spti_change_layout, spti_pieces_of_tensor, spti_prove_claims, spti_stream_pieces,
    spti_transpose_pieces,
)
from sptstore.engine.stream.selecting cimport spti_flow_select
from sptstore.engine.stream.spill cimport spti_flow_settle
from sptstore.engine.stream.stages cimport spti_flow_cast
from sptstore.engine.transform.symmetry cimport GENERAL
from sptstore.engine.values.casts cimport spti_count_nonzero_values


# In memory, an open width follows an array of 64 bits.
cdef spt_status follow_widths(Job* job, const Stored* stored, Layout* layout) noexcept nogil:
    cdef LevelArray fields[2 * MAX_LEVELS]
    cdef Slots nothing = Slots(0, 0)
    cdef Array sample
    cdef int* width
    cdef int i
    memset(&sample, 0, sizeof(sample))
    for i in range(spti_level_arrays(layout, fields)):
        width = &layout.pos_width if fields[i].is_positions else &layout.crd_width
        # No such file stores the two positions of the outermost level.
        if width[0] != OPEN_WIDTH or (fields[i].is_positions and fields[i].level == 0):
            continue
        if stored.read(
            stored.context, job, POSITIONS if fields[i].is_positions else COORDINATES, fields[i].level, &nothing, 1,
            &sample,
        ):
            return as_source_error(job, failure(job))
        if sample.size == 8:
            width[0] = 64
        release_array(&sample)
    return SPT_OK


cdef extern spt_status spti_file_pieces(TensorFile* file, const Budget* budget, Pieces* pieces) noexcept nogil:
    cdef Stored stored
    if spti_file_entries(file, budget, &pieces.flow) or spti_stored_arrays(file, budget.job, &stored):
        return failure(budget.job)
    cdef const Flow* flow = pieces.flow
    pieces.job, pieces.budget = budget.job, budget
    pieces.layout, pieces.policy, pieces.entries = file.facts.layout, file.facts.policy, UNKNOWN
    pieces.symmetry = file.facts.symmetry if file.facts.is_triangle and not file.facts.side else GENERAL
    pieces.is_arranged = flow.next_piece != NULL and spti_same_levels(&flow.layout, &pieces.layout)
    if not (pieces.is_arranged and flow.is_presumed):
        return SPT_OK
    # Files that are joined have the first one's layout, whatever they hold.
    pieces.claims = PRESUMED if stored.read else REQUIRED
    if stored.read and follow_widths(budget.job, &stored, &pieces.layout):
        return failure(budget.job)
    return spti_prove_claims(pieces) if has_padding(&pieces.layout) and stored.read else SPT_OK


# In memory, only a selection of a file's segments keeps their order. Any other is built anew from its entries.
cdef bint keeps_stored_order(const Layout* layout, const Stored* stored, const Selection* selection) noexcept nogil:
    cdef bint is_sorted = rules_out_duplicates(layout)
    cdef int level
    for level in range(layout.levels):
        is_sorted &= is_ordered(layout.types[level])
    return is_sorted or keeps_input_order(layout) or (stored.read != NULL and spti_narrows_stored(stored, selection))


cdef spt_status select_pieces(TensorFile* file, Pieces* pieces, const Selection* selection) noexcept nogil:
    cdef Layout own = pieces.layout
    cdef Flow* rows = NULL
    cdef Stored stored
    spti_selected_layout(selection, &own, &pieces.layout)
    # The part may outgrow the widths of the whole.
    pieces.layout.pos_width = pieces.layout.crd_width = OPEN_WIDTH
    cdef spt_status status = spti_file_picked_rows(file, selection, pieces.budget, &rows)
    if rows:
        replace_flow(&pieces.flow, rows)
    if status or rows:
        return status
    if spti_stored_arrays(file, pieces.job, &stored) or spti_flow_settle(&pieces.flow) or spti_flow_select(
        &pieces.flow, selection, spti_selection_skips_zeros(selection, &own)
    ):
        return failure(pieces.job)
    pieces.is_arranged &= pieces.flow.next_piece != NULL and keeps_stored_order(&own, &stored, selection)
    pieces.symmetry = GENERAL
    if not pieces.is_arranged:
        pieces.is_listed, pieces.claims = True, PROVEN
    return SPT_OK


cdef spt_status repack_pieces(Pieces* pieces, const Packing* packing, Duplicates policy) noexcept nogil:
    cdef Layout layout
    # A layout that is made from the file's own needs the true one.
    if changes_layout(packing) and not packing.has_layout and pieces.claims == PRESUMED and spti_prove_claims(pieces):
        return failure(pieces.job)
    spti_packed_layout(packing, &pieces.layout, &layout)
    if packing.dtype and spti_flow_cast(&pieces.flow, packing.dtype):
        return failure(pieces.job)
    if packing.has_axes and spti_transpose_pieces(pieces, packing.axes):
        return failure(pieces.job)
    if changes_layout(packing) and spti_change_layout(pieces, &layout):
        return failure(pieces.job)
    pieces.policy = policy
    return SPT_OK


cdef inline bint is_short(const TensorFile* file, const Packing* packing, const Budget* budget) noexcept nogil:
    cdef int64_t size = spti_batch_size(budget, file.facts.ndim, file.facts.dtype)
    if packing.dtype:
        size = min(size, spti_batch_size(budget, file.facts.ndim, packing.dtype))
    return 0 <= file.facts.longest <= size


# Whether the stored arrays can go to a writer as they are, and are long enough for that to be faster than loading them.
# A foreign file that fits in memory is loaded, which is faster than reading it through Python a window at a time.
cdef spt_status can_pass_on(
    const Budget* budget, TensorFile* file, const Packing* packing, bint* answer
) noexcept nogil:
    cdef Job* job = budget.job
    cdef Layout layout, own = file.facts.layout
    cdef Stored stored
    answer[0] = file.facts.longest > PIECE_ENTRIES and not (file.facts.is_triangle or file.held)
    if not answer[0]:
        return SPT_OK
    if spti_stored_arrays(file, job, &stored) or (
        packing.has_axes and spti_transpose_layout(job, &file.facts.layout, packing.axes, &own)
    ):
        return as_source_error(job, failure(job))
    spti_packed_layout(packing, &file.facts.layout, &layout)
    answer[0] = (
        (file.has_pieces or (stored.read and spti_same_levels(&stored.layout, &file.facts.layout)))
        and (file.has_pieces or stored.is_trusted or not is_short(file, packing, budget))
        and (not changes_layout(packing) or (packing.has_layout and keeps_arrays(&own, &layout))))
    return SPT_OK


cdef spt_status load_file(const Pieces* pieces, Tensor** out) noexcept nogil:
    return spti_load(pieces.job, <TensorFile*>pieces.file, NULL, &pieces.packing, pieces.budget, out)


# The limit is for each of two copies of the part. Putting it in a new order takes memory beside those.
cdef spt_status select_if_small(Job* job, TensorFile* file, const Selection* selection, Tensor** tensor) noexcept nogil:
    cdef int64_t count, limit = job.memory_limit
    cdef const Pick* pick
    cdef int dimension
    for dimension in range(selection.ndim):
        pick = &selection.picks[dimension]
        if not ascends(pick):
            count = pick.count if pick.list else min(pick.count, max(file.facts.longest, 0))
            job.memory_limit = max(job.memory_limit - saturated_product(count, SORTING_COST), 1)
    cdef spt_status status = spti_select_directly(job, file, selection, tensor)
    job.memory_limit = limit
    return status


# Gives the tensor as the file holds it, or else leaves it NULL.
cdef spt_status read_if_small(
    TensorFile* file, const Selection* selection, const Packing* packing, const Budget* budget, Tensor** tensor
) noexcept nogil:
    cdef spt_status status = SPT_OK
    if selection:
        return select_if_small(budget.job, file, selection, tensor)
    if file.held == NULL and is_short(file, packing, budget):
        status = as_source_error(budget.job, file.load(file, budget.job, NULL, tensor))
    # Stored arrays can be read again, and few entries may still fill many blocks.
    return SPT_OK if file.stored and recover(budget.job, status, SPT_ERROR_LIMIT) else status


# Where the length is not known ahead, the first batch shows whether it is all.
cdef spt_status build_if_small(
    Pieces* pieces, const Selection* selection, const Layout* own, Tensor** tensor
) noexcept nogil:
    cdef Job* job = pieces.job
    cdef spt_status status = SPT_OK
    cdef bint fits = False
    cdef Flow* gathering
    cdef Entries whole
    clear_entries(&whole, 0)
    if spti_flow_gather(&pieces.flow, &whole, &fits):
        status = failure(job)
    elif not fits and pieces.flow.source.next_piece:
        # Reading one batch again costs less than listing all the others.
        gathering, pieces.flow = pieces.flow, pieces.flow.source
        gathering.source = NULL
        spti_flow_close(gathering)
    elif fits:
        if selection:
            status = spti_build_selected(job, selection, own, &whole, tensor) or spti_refit_widths(
                job, selection.policy, tensor)
        else:
            status = spti_build(job, &whole, pieces.flow.shape, own, pieces.policy, tensor)
        if status == SPT_OK:
            replace_flow(&pieces.flow, NULL)
        elif recover(job, status, SPT_ERROR_LIMIT):
            pieces.is_arranged, pieces.claims = pieces.is_arranged and pieces.claims == PROVEN, PROVEN
            status = spti_flow_hold(&pieces.flow, &whole)
    release_entries(&whole)
    return status


# About the most memory that repacking takes, with the tensor itself. One that `is_taken` is freed on the way.
cdef spt_status size_to_repack(
    Job* job, const Tensor* tensor, const Packing* packing, bint is_taken, int64_t* size
) noexcept nogil:
    cdef int64_t entries = tensor.values.length
    cdef int64_t entry_size = spti_dtype_size(packing.dtype or tensor.dtype)
    cdef Layout layout, own = tensor.layout
    cdef int number
    size[0] = spti_tensor_bytes(tensor)
    if packing.dtype and packing.dtype != tensor.dtype:
        size[0] += entries * entry_size
    if packing.has_axes and spti_transpose_layout(job, &tensor.layout, packing.axes, &own):
        return failure(job)
    spti_packed_layout(packing, &tensor.layout, &layout)
    if not changes_layout(packing) or layout.ndim != own.ndim:
        return SPT_OK
    if keeps_arrays(&own, &layout):
        size[0] += 8 * entries * (layout.crd_width not in (OPEN_WIDTH, own.crd_width) and not is_all_dense(&layout))
        return SPT_OK
    if is_all_dense(&layout):
        size[0] = saturated_sum(size[0], saturated_product(cell_count(tensor.shape, layout.ndim), entry_size))
        if rules_out_duplicates(&own):
            return SPT_OK
    if has_padding(&own) and spti_count_nonzero_values(job, &tensor.values, NULL, &entries):
        return failure(job)
    for number in range(layout.ndim):
        entry_size += spti_dtype_size(index_dtype_for(tensor.shape[number] - 1))
    entry_size += 4 * (layout.levels - layout.ndim)
    # The entries are listed and then sorted into a copy, unless they only change places.
    cdef int halves = 2 if can_swap_levels(&own, &layout) else 3 if is_taken else 4
    size[0] = saturated_sum(size[0], entries * entry_size * halves // 2)
    return SPT_OK


# Gives `tensor` where there is room to repack `read`, and otherwise streams that into `pieces`. The job's limit is one
# of `shares` equal parts of the call's.
cdef spt_status repack_or_stream(
    const Budget* budget, const Tensor* read, const Packing* packing, Duplicates policy, int shares, Tensor** tensor,
    Pieces* pieces
) noexcept nogil:
    cdef Job* job = budget.job
    cdef int64_t size = 0, held = spti_tensor_bytes(read)
    # Few entries can still make a large tensor, in a layout with dense levels.
    cdef spt_status status = (
        size_to_repack(job, read, packing, False, &size)
        or spti_require_growth(job, held // shares, size // shares, "the tensor and its new layout")
        or spti_repack(job, read, packing, policy, tensor))
    if not recover(job, status, SPT_ERROR_LIMIT):
        return as_source_error(job, status)
    if spti_require_growth(job, held // shares, (held + held // 7) // shares, "the tensor and its batches"):
        return as_source_error(job, failure(job))
    spti_reserve(job, held)
    spti_pieces_of_tensor(job, budget, read, pieces)
    return spti_stream_pieces(pieces) or repack_pieces(pieces, packing, policy)


cdef spt_status prepare_either(
    TensorFile* file, const Selection* selection, const Packing* packing, const Budget* budget, Tensor** read,
    Tensor** tensor, Pieces* pieces
) noexcept nogil:
    cdef Job* job = budget.job
    cdef bint passes_on = False
    cdef Layout own
    if selection == NULL and can_pass_on(budget, file, packing, &passes_on):
        return failure(job)
    if passes_on:
        if spti_file_pieces(file, budget, pieces) or repack_pieces(pieces, packing, file.facts.policy):
            return failure(job)
        if is_short(file, packing, budget):
            pieces.load, pieces.file, pieces.packing = load_file, <void*>file, packing[0]
        return SPT_OK
    if read_if_small(file, selection, packing, budget, read):
        return failure(job)
    if read[0] == NULL:
        if spti_file_pieces(file, budget, pieces):
            return failure(job)
        if selection and pieces.claims == PRESUMED and spti_prove_claims(pieces):
            return failure(job)
        own = pieces.layout
        if selection and select_pieces(file, pieces, selection):
            return failure(job)
        if (selection or file.facts.longest == UNKNOWN) and build_if_small(pieces, selection, &own, read):
            return failure(job)
    if read[0] == NULL:
        return repack_pieces(pieces, packing, file.facts.policy)
    return repack_or_stream(budget, read[0], packing, file.facts.policy, 2, tensor, pieces)


# For a source that is read whole, or a target that is written so.
cdef spt_status prepare_whole(
    TensorFile* file, const Selection* selection, const Packing* packing, const Budget* budget, bint may_stream,
    Tensor** read, Tensor** tensor, Pieces* pieces
) noexcept nogil:
    cdef Job* job = budget.job
    cdef int64_t size = 0, limit = job.memory_limit
    # The whole and the part are in memory together.
    if selection and limit:
        job.memory_limit = max(limit // 2, <int64_t>SMALLEST_LIMIT)
    cdef spt_status status = spti_read_for(job, file, selection, packing, budget, read)
    job.memory_limit = limit
    if status:
        return status
    if may_stream:
        return repack_or_stream(budget, read[0], packing, file.facts.policy, 1, tensor, pieces)
    if size_to_repack(job, read[0], packing, True, &size) or spti_require_growth(
        job, spti_tensor_bytes(read[0]), size, "the tensor and its new layout"
    ):
        return as_source_error(job, failure(job))
    status = spti_repack_taking(job, read[0], packing, file.facts.policy, tensor)
    read[0] = NULL
    if status == SPT_OK:
        spti_reserve(job, spti_tensor_bytes(tensor[0]))
    return as_source_error(job, status)


cdef extern spt_status spti_prepare(
    TensorFile* file, const Selection* selection, const Packing* packing, const Budget* budget, bint may_stream,
    Pieces* out
) noexcept nogil:
    cdef Job* job = budget.job
    cdef int64_t limit = job.memory_limit
    cdef Packing implied = packing[0]
    cdef Tensor* read = NULL
    cdef Tensor* tensor = NULL
    cdef spt_status status
    cdef Selection chosen
    cdef Layout layout
    selection = apply_packing(file, selection, &implied, &chosen)
    spti_packed_layout(&implied, &file.facts.layout, &layout)
    may_stream &= spti_packs_in_pieces(&layout)
    if may_stream and (file.flow or file.stored):
        # The tensor as it is read and the tensor as it is packed are in memory together.
        job.memory_limit = max(spti_budget_left(budget) // 2, <int64_t>SMALLEST_LIMIT)
        status = prepare_either(file, selection, &implied, budget, &read, &tensor, out)
        job.memory_limit = limit
    else:
        status = prepare_whole(file, selection, &implied, budget, may_stream, &read, &tensor, out)
    if tensor:
        spti_pieces_of_tensor(job, budget, tensor, out)
    spti_tensor_release(read)
    spti_tensor_release(tensor)
    return status
