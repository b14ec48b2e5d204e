"""A file of one of Python's formats, made to look to the engine like one of its own."""

from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcpy

from formats.front.load cimport spti_load_entries
from formats.front.options cimport spti_choose_field, spti_choose_side, spti_choose_symmetry
from formats.front.tensor_file cimport Facts, TensorFile, as_source_error, spti_file_new, spti_file_take_side
from sptstore._core.arrays cimport adopt, borrow, engine_dtype
from sptstore._core.call cimport Call
from sptstore._core.handles cimport copy_extents
from sptstore._core.io.files cimport EngineFile
from sptstore._core.io.flows cimport Flow, budget_of
from sptstore._core.layout cimport Layout
from sptstore._core.spans cimport encoded, span_of_bytes
from sptstore._core.tensor cimport Tensor
from sptstore.engine.base cimport SPT_INT64, SPT_NO_DTYPE, SPT_OK, spt_dtype, spt_status
from sptstore.engine.base.array cimport Array, move_array
from sptstore.engine.base.job cimport Job, failure
from sptstore.engine.model.layout cimport Layout as EngineLayout
from sptstore.engine.model.level cimport Slots
from sptstore.engine.model.stored cimport VALUES, Role, Stored
from sptstore.engine.model.tensor cimport Tensor as EngineTensor, retained
from sptstore.engine.pack.build cimport spti_astype
from sptstore.engine.stream.budget cimport Budget as EngineBudget
from sptstore.engine.stream.flow cimport UNKNOWN, Flow as EngineFlow
from sptstore.engine.transform.symmetry cimport GENERAL, UNSTATED_SYMMETRY
from sptstore.engine.values.casts cimport spti_cast_values

import numpy as np

from sptstore._core.io.flows import ROLES


cdef class Callbacks:
    cdef Call call
    cdef object work
    cdef object file    # a `PythonFile`
    cdef object arrays  # what its `arrays` gave
    cdef tuple texts    # that the facts point to
    cdef spt_dtype dtype


cdef struct Bridge:
    TensorFile file
    void* callbacks


cdef spt_status load_in_python(
    TensorFile* file, Job* _job, const EngineLayout* _goal, EngineTensor** out
) noexcept with gil:
    cdef Callbacks python = <Callbacks>(<Bridge*>file).callbacks
    cdef const EngineBudget* budget = NULL
    cdef const EngineTensor* loaded = NULL
    cdef Job* job = &python.call.job
    cdef spt_status status = SPT_OK
    try:
        tensor = python.file.load(python.work)
        if tensor is None:
            budget = budget_of(python.work)
        else:
            loaded = (<Tensor?>tensor).handle
    except BaseException as exception:
        return python.call.fail_with(exception)
    with nogil:
        if loaded == NULL:
            status = spti_load_entries(file, NULL, budget, out)
        elif loaded.dtype == file.facts.dtype:
            out[0] = retained(loaded)
        else:
            status = spti_astype(job, loaded, file.facts.dtype, out)
    return status


cdef spt_status flow_in_python(TensorFile* file, const EngineBudget* _budget, EngineFlow** out) noexcept with gil:
    cdef Callbacks python = <Callbacks>(<Bridge*>file).callbacks
    try:
        out[0] = (<Flow?>python.file.flow(python.work)).take()
    except BaseException as exception:
        return python.call.fail_with(exception)
    return SPT_OK


cdef spt_status call_read(
    Callbacks python, Role role, int level, const Slots* ranges, int64_t count, Array* out
) noexcept:
    cdef int64_t i, length = 0
    cdef Array found
    try:
        starts, stops = np.empty(count, np.int64), np.empty(count, np.int64)
        begins, ends = <int64_t*>borrow(starts, SPT_INT64).data, <int64_t*>borrow(stops, SPT_INT64).data
        for i in range(count):
            begins[i], ends[i] = ranges[i].begin, ranges[i].end
            length += ranges[i].end - ranges[i].begin
        elements = python.arrays.read(ROLES[<int>role], level, starts, stops)
        if not (elements.flags.c_contiguous and elements.flags.aligned):
            elements = elements.copy()
        if elements.shape != (length,):
            raise RuntimeError("a format gave other elements than were asked for")
        found = adopt(python.call, elements)
    except BaseException as exception:
        return python.call.fail_with(exception)
    move_array(out, &found)
    return SPT_OK


cdef spt_status read_in_python(
    void* callbacks, Job* job, Role role, int level, const Slots* ranges, int64_t count, Array* out
) noexcept nogil:
    cdef spt_dtype dtype
    with gil:
        dtype = (<Callbacks>callbacks).dtype
        if call_read(<Callbacks>callbacks, role, level, ranges, count, out):
            return failure(job)
    return spti_cast_values(job, out, dtype) if role == VALUES else SPT_OK


cdef spt_status verify_in_python(void* callbacks, Job* _job) noexcept with gil:
    try:
        (<Callbacks>callbacks).arrays.verify()
    except BaseException as exception:
        return (<Callbacks>callbacks).call.fail_with(exception)
    return SPT_OK


cdef spt_status arrays_in_python(TensorFile* file, Job* _job, Stored* stored) noexcept with gil:
    cdef Callbacks python = <Callbacks>(<Bridge*>file).callbacks
    cdef int level
    try:
        arrays = python.arrays = python.arrays or python.file.arrays(python.work)
        if arrays is None:
            return SPT_OK
        stored.layout, stored.is_trusted = (<Layout?>arrays.layout).value, arrays.is_trusted
        for level in range(stored.layout.levels):
            stored.positions[level] = arrays.lengths.get(("positions", level), 0)
            stored.coordinates[level] = arrays.lengths.get(("coordinates", level), 0)
        stored.values = arrays.lengths["values", 0]
        python.call.array_names = arrays.names
    except BaseException as exception:
        return python.call.fail_with(exception)
    memcpy(stored.shape, file.facts.shape, sizeof(stored.shape))
    stored.dtype, stored.context = file.facts.dtype, <void*>python
    stored.read, stored.verify = read_in_python, verify_in_python
    return SPT_OK


cdef int describe(Callbacks python, Facts* facts, info, longest) except -1:
    cdef Call call = python.call
    python.texts = comment, element_type = encoded(info.comment), encoded(info.element_type)
    facts.comment, facts.element_type = span_of_bytes(comment), span_of_bytes(element_type)
    facts.layout, facts.ndim, facts.has_shape = (<Layout?>info.layout).value, len(info.shape), True
    copy_extents(info.shape, facts.shape)
    facts.dtype = SPT_NO_DTYPE if info.dtype is None else engine_dtype(info.dtype)
    facts.longest = UNKNOWN if longest is None else min(longest, INT64_MAX)
    field, symmetry = encoded(info.field), encoded(info.symmetry)
    call.check(
        spti_choose_field(&call.job, span_of_bytes(field), &facts.field)
        or spti_choose_symmetry(&call.job, span_of_bytes(symmetry), &facts.symmetry))
    facts.is_triangle = facts.symmetry not in (UNSTATED_SYMMETRY, GENERAL) and info.entries_in_triangle is not None
    return 0


def engine_file(work, source, info, longest):
    """A `PythonFile` for one `work`. `info` has its facts, and `longest` is the length of its longest array or None."""
    cdef Callbacks python = Callbacks()
    cdef int side = 0
    cdef EngineFile file = EngineFile.__new__(EngineFile)
    python.call, python.work, python.file = work.call, work, source
    file.owner, file.handle = python, spti_file_new(&python.call.job, sizeof(Bridge))
    python.call.check_pointer(file.handle)
    describe(python, &file.handle.facts, info, longest)
    (<Bridge*>file.handle).callbacks, python.dtype = <void*>python, file.handle.facts.dtype
    file.handle.load, file.handle.has_pieces = load_in_python, source.has_pieces()
    # Loading says why values that are not numbers cannot be read.
    if source.arrays is not None and python.dtype:
        file.handle.stored = arrays_in_python
    if source.flow is not None:
        file.handle.flow = flow_in_python
    name = encoded(source.triangle)
    python.call.check(
        spti_choose_side(&python.call.job, span_of_bytes(name), &side)
        or as_source_error(&python.call.job, spti_file_take_side(&python.call.job, file.handle, side)))
    return file
