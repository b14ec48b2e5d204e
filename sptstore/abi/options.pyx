from libc.stdint cimport uint64_t
from libc.string cimport memset

from formats.front.option_check cimport spti_check_options
from formats.front.options cimport UNSTATED_BASE
from formats.front.registry cimport spti_format_of_name
from formats.front.target cimport spti_choose_target_format
from formats.front.tensor_file cimport spti_file_hold
from sptstore.abi.call cimport enum_value, require, spti_require_shape
from sptstore.engine.base cimport (
    SPT_DETECT_BASE, SPT_ERROR_ARGUMENT, SPT_OK, SPT_PICK_ALL, SPT_PICK_LIST, SPT_PICK_RANGE, spt_options,
)
from sptstore.engine.base.job cimport Job, failure, spti_fail
from sptstore.engine.base.text cimport span_of, text_of
from sptstore.engine.model.entries cimport values_of
from sptstore.engine.model.layout cimport Layout
from sptstore.engine.model.layout_names cimport spti_layout_parse
from sptstore.engine.pack.build cimport spti_build
from sptstore.engine.pack.duplicates cimport SUM
from sptstore.engine.pack.packing cimport spti_choose_policy, spti_choose_width, spti_packed_layout
from sptstore.engine.select.selection cimport Pick, list_pick, range_pick, whole_pick
from sptstore.engine.values.casts cimport spti_cast_values


cdef extern spt_status spti_reading(Call* call, const char* path, Options* reading) noexcept nogil:
    cdef const spt_options* given = &call.options
    if (given.shape or given.ndim) and spti_require_shape(&call.job, given.ndim, given.shape):
        return failure(&call.job)
    reading.suffix, reading.lacks_python = spti_format_of_name(text_of(path), False), True
    return spti_check_options(&call.job, given, reading)


cdef extern spt_status spti_writing(Call* call, const char* path, Target* target) noexcept nogil:
    cdef spt_options given = call.options
    given.shape = NULL
    if spti_check_options(&call.job, &given, &target.options):
        return failure(&call.job)
    # Programs may read and write with one set of options. So other formats ignore `index_base`, and so does .tns for a
    # program that was built before it applied.
    target.options.given.index_base = SPT_DETECT_BASE
    if given.struct_size <= <size_t>(<const char*>&given.triangle - <const char*>&given):
        target.options.base = UNSTATED_BASE
    target.path, target.options.lacks_python = path, True
    return spti_choose_target_format(&call.job, path, &target.options)


cdef extern spt_status spti_packing(Call* call, const char* layout, int ndim, Packing* packing) noexcept nogil:
    memset(packing, 0, sizeof(Packing))
    packing.dtype, packing.has_layout = call.options.dtype, layout != NULL
    return (
        (spti_layout_parse(&call.job, span_of(layout), ndim, &packing.layout) if layout else SPT_OK)
        or spti_choose_width(&call.job, call.options.index_width, packing)
        or spti_choose_policy(&call.job, text_of(call.options.duplicates), packing)
    )


cdef extern spt_status spti_pack_entries(
    Call* call, Entries* entries, const int64_t* shape, const char* layout
) noexcept nogil:
    cdef Packing packing
    cdef Layout target
    if spti_packing(call, layout if layout else <const char*>"coo", entries.rank, &packing):
        return failure(&call.job)
    spti_packed_layout(&packing, &packing.layout, &target)
    return (
        spti_cast_values(&call.job, values_of(entries), call.options.dtype or values_of(entries).dtype)
        or spti_build(&call.job, entries, shape, &target, packing.policy, &call.result)
    )


cdef spt_status refuse_coordinate(Job* job, int64_t coordinate, int dimension, int64_t extent) noexcept nogil:
    return spti_fail(
        job, SPT_ERROR_ARGUMENT, "the coordinate %ld is out of range for dimension %d of extent %ld",
        coordinate, dimension, extent)


cdef spt_status take_range(Job* job, const spt_pick* given, int dimension, Pick* pick) noexcept nogil:
    cdef int64_t step = given.step or 1
    if given.start >= given.stop if step > 0 else given.start <= given.stop:
        pick[0] = range_pick(pick.extent, 0, 0, 1)
        return SPT_OK
    if not 0 <= given.start < pick.extent:
        return refuse_coordinate(job, given.start, dimension, pick.extent)
    # Unsigned, as the distance between two int64 may not fit one.
    cdef uint64_t stride = <uint64_t>step if step > 0 else -<uint64_t>step
    cdef uint64_t reach = <uint64_t>max(given.start, given.stop) - <uint64_t>min(given.start, given.stop) - 1
    cdef int64_t last = <uint64_t>given.start + reach // stride * <uint64_t>step
    if not 0 <= last < pick.extent:
        return refuse_coordinate(job, last, dimension, pick.extent)
    pick[0] = range_pick(pick.extent, given.start, reach // stride + 1, step)
    return SPT_OK


cdef spt_status take_list(Job* job, const spt_pick* given, int dimension, Pick* pick) noexcept nogil:
    cdef int64_t i
    if given.count < 0 or (given.count and given.list == NULL):
        return spti_fail(job, SPT_ERROR_ARGUMENT, "pick %d has a `list` that is NULL, or a negative `count`", dimension)
    for i in range(given.count):
        if not 0 <= given.list[i] < pick.extent:
            return refuse_coordinate(job, given.list[i], dimension, pick.extent)
    pick[0] = list_pick(pick.extent, given.list, given.count)
    return SPT_OK


cdef extern spt_status spti_take_picks(
    Call* call, const spt_pick* picks, int64_t count, int ndim, const int64_t* shape, Selection* selection
) noexcept nogil:
    cdef spt_status status = SPT_OK
    cdef int dimension, kind
    if not 0 <= count <= ndim:
        return spti_fail(&call.job, SPT_ERROR_ARGUMENT, "a tensor of rank %d cannot take %ld picks", ndim, count)
    if count and require(call, picks, "picks"):
        return failure(&call.job)
    selection.ndim, selection.policy = ndim, SUM
    for dimension in range(ndim):
        selection.picks[dimension] = whole_pick(shape[dimension])
        kind = enum_value(&picks[dimension].kind) if dimension < count else <int>SPT_PICK_ALL
        if kind == <int>SPT_PICK_RANGE:
            status = take_range(&call.job, &picks[dimension], dimension, &selection.picks[dimension])
        elif kind == <int>SPT_PICK_LIST:
            status = take_list(&call.job, &picks[dimension], dimension, &selection.picks[dimension])
        elif kind != <int>SPT_PICK_ALL:
            status = spti_fail(&call.job, SPT_ERROR_ARGUMENT, "`kind` is %d, which is not an spt_pick_kind", kind)
        if status:
            return status
    return SPT_OK


cdef extern spt_status spti_take_file_picks(
    Call* call, TensorFile* file, const Budget* budget, Selection* selection
) noexcept nogil:
    if not file.facts.has_shape and spti_file_hold(file, budget):
        return failure(&call.job)
    return spti_take_picks(
        call, call.options.picks, call.options.pick_count, file.facts.ndim, file.facts.shape, selection)
