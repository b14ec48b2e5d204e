# Writing a file in batches. The entries are gathered, and then converted as a file of unordered entries is.

from libc.stdint cimport INT64_MAX, int64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport free
from libc.string cimport memcpy, strlen
from posix.stat cimport S_ISFIFO, stat, struct_stat
from posix.unistd cimport getcwd

from formats.front.conversion cimport Conversion, spti_convert
from formats.front.load cimport spti_load_entries
from formats.front.option_check cimport Member, spti_members
from formats.front.options cimport Options
from formats.front.target cimport Target, spti_check_annotations, spti_inspect_target, spti_target_release
from formats.front.tensor_file cimport TensorFile
from sptstore.abi.call cimport (
    Call, enum_value, require, spti_borrow_entries, spti_call_begin, spti_call_end, spti_refuse_null,
    spti_require_dtype, spti_require_shape,
)
from sptstore.abi.options cimport spti_packing, spti_writing
from sptstore.engine.base cimport SPT_OK, spt_array, spt_dtype, spt_error, spt_options, spt_status, spt_writer
from sptstore.engine.base.job cimport Job, failure
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.base.output cimport Output, spti_output_close, spti_output_open
from sptstore.engine.model.entries cimport Entries, release_entries
from sptstore.engine.model.layout cimport Layout
from sptstore.engine.model.layout_names cimport COO_UNORDERED, spti_family_layout
from sptstore.engine.model.tensor cimport Tensor, spti_check_shape
from sptstore.engine.pack.build cimport spti_build
from sptstore.engine.platform.files cimport PATH_CAPACITY
from sptstore.engine.stream.budget cimport Budget, spti_budget
from sptstore.engine.stream.flow cimport Flow, spti_flow_new
from sptstore.engine.stream.intake cimport (
    Intake, spti_intake_add, spti_intake_begin, spti_intake_end, spti_intake_release,
)
from sptstore.engine.stream.stages cimport spti_flow_borrow


cdef struct Writer:
    TensorFile file  # the entries, as the conversion's source
    Options reading  # all zeros
    Call call        # whose job keeps the first failure
    Budget budget
    Intake intake
    Target target
    Conversion conversion
    # The options' texts follow, and then the path.


# Gives each text of the options its own copy in `room`, unless that is NULL. Returns the bytes that they take.
cdef size_t copy_texts(spt_options* options, char* room) noexcept nogil:
    cdef const Member* member = spti_members
    cdef const char** text
    cdef size_t size = 0
    while member.name:
        text = <const char**>(<char*>options + member.offset)
        if member.is_text and text[0]:
            if room:
                text[0] = <char*>memcpy(room + size, text[0], strlen(text[0]) + 1)
            size += strlen(text[0]) + 1
        member += 1
    return size


cdef spt_status new_writer(Call* call, const char* path, Writer** out) noexcept nogil:
    cdef char folder[PATH_CAPACITY]
    # The program may change its folder before it closes the writer.
    cdef bint is_relative = path[0] != c'/' and path[0] != 0 and getcwd(folder, sizeof(folder)) != NULL
    cdef size_t texts_size = copy_texts(&call.options, NULL)
    cdef size_t path_size = (strlen(folder) + 1 if is_relative else 0) + strlen(path) + 1
    cdef Writer* writer = <Writer*>spti_allocate(&call.job, 1, sizeof(Writer) + texts_size + path_size)
    if writer == NULL:
        return failure(&call.job)
    cdef char* own_path = <char*>(writer + 1) + texts_size
    if is_relative:
        snprintf(own_path, path_size, "%s/%s", folder, path)
    else:
        memcpy(own_path, path, path_size)
    writer.call, writer.target.path, out[0] = call[0], own_path, writer
    copy_texts(&writer.call.options, <char*>(writer + 1))
    return SPT_OK


# A program should learn of a missing folder before it has computed its result. Opening a pipe would end its reader.
cdef spt_status try_output(Job* job, const char* path) noexcept nogil:
    cdef struct_stat old
    cdef Output output
    if stat(path, &old) == 0 and S_ISFIFO(old.st_mode):
        return SPT_OK
    cdef spt_status status = spti_output_open(job, &output, path)
    spti_output_close(&output)
    return status


cdef spt_status start_writing(
    Writer* writer, int ndim, const int64_t* shape, spt_dtype dtype, const char* layout
) noexcept nogil:
    cdef Call* call = &writer.call
    cdef Job* job = &call.job
    writer.file.facts.ndim, writer.file.facts.dtype, writer.file.facts.has_shape = ndim, dtype, True
    if ndim:
        memcpy(writer.file.facts.shape, shape, ndim * sizeof(int64_t))
    writer.budget = spti_budget(job, call.options.temp_dir, INT64_MAX)
    writer.intake.flow = spti_flow_new(&writer.budget, sizeof(Flow), NULL, ndim, writer.file.facts.shape, dtype)
    if writer.intake.flow == NULL:
        return failure(job)
    return (
        spti_packing(call, layout if layout else <const char*>"coo", ndim, &writer.conversion.packing)
        or spti_check_shape(job, writer.file.facts.shape, &writer.conversion.packing.layout)
        or spti_writing(call, writer.target.path, &writer.target) or spti_inspect_target(job, &writer.target)
        or spti_check_annotations(job, &writer.target) or try_output(job, writer.target.path)
        or spti_intake_begin(&writer.intake)
    )


cdef void release_writer(Writer* writer) noexcept nogil:
    if writer:
        spti_intake_release(&writer.intake)
        spti_target_release(&writer.target)
        free(writer)


cdef public spt_status spt_writer_open(
    const char* path, int ndim, const int64_t* shape, spt_dtype dtype, const char* layout, const spt_options* options,
    spt_writer** out, spt_error* error
) noexcept nogil:
    cdef Writer* writer = NULL
    cdef Call call
    cdef spt_status status = (
        spti_call_begin(&call, options) or require(&call, path, "path") or require(&call, out, "out")
        or spti_require_shape(&call.job, ndim, shape) or spti_require_dtype(&call.job, enum_value(&dtype))
        or new_writer(&call, path, &writer) or start_writing(writer, ndim, shape, dtype, layout)
    )
    if status and writer:
        call = writer.call
        release_writer(writer)
        writer = NULL
    if out:
        out[0] = <spt_writer*>writer
    return spti_call_end(&call, status, NULL, error)


cdef public spt_status spt_writer_append(
    spt_writer* handle, const spt_array* coordinates, spt_array values, spt_error* error
) noexcept nogil:
    cdef Writer* writer = <Writer*>handle
    cdef Entries batch
    if writer == NULL:
        return spti_refuse_null("writer", error)
    cdef spt_status status = (
        failure(&writer.call.job)
        or spti_borrow_entries(&writer.call, writer.file.facts.ndim, coordinates, &values, &batch)
        or spti_intake_add(&writer.intake, &batch)
    )
    return spti_call_end(&writer.call, status, NULL, error)


cdef spt_status load_recent(TensorFile* file, Job* job, const Layout* _goal, Tensor** out) noexcept nogil:
    cdef Entries* recent = &(<Writer*>file).intake.recent
    cdef spt_status status = spti_build(job, recent, file.facts.shape, &file.facts.layout, file.facts.policy, out)
    release_entries(recent)
    return status


cdef spt_status load_spilled(TensorFile* file, Job* _job, const Layout* _goal, Tensor** out) noexcept nogil:
    return spti_load_entries(file, NULL, &(<Writer*>file).budget, out)


cdef spt_status flow_of_spilled(TensorFile* file, const Budget* budget, Flow** out) noexcept nogil:
    out[0] = spti_flow_borrow(file.held)
    return SPT_OK if out[0] else failure(budget.job)


cdef spt_status finish_writer(Writer* writer) noexcept nogil:
    cdef TensorFile* file = &writer.file
    cdef Conversion* conversion = &writer.conversion
    cdef bint has_spilled = False
    if spti_intake_end(&writer.intake, &has_spilled):
        return failure(&writer.call.job)
    file.count, file.load, file.facts.policy = 1, load_recent, conversion.packing.policy
    file.facts.rows = writer.intake.flow.count if has_spilled else writer.intake.recent.count
    file.facts.entries = file.facts.longest = file.facts.rows
    spti_family_layout(&file.facts.layout, COO_UNORDERED, file.facts.ndim)
    if has_spilled:
        file.held, file.load, file.flow = writer.intake.flow, load_spilled, flow_of_spilled
    conversion.file, conversion.reading, conversion.target = file, &writer.reading, &writer.target
    return spti_convert(conversion, &writer.budget)


cdef public spt_status spt_writer_close(spt_writer* handle, spt_error* error) noexcept nogil:
    cdef Writer* writer = <Writer*>handle
    if writer == NULL:
        return spti_refuse_null("writer", error)
    cdef spt_status status = failure(&writer.call.job) or finish_writer(writer)
    cdef Call call = writer.call
    release_writer(writer)
    return spti_call_end(&call, status, NULL, error)


cdef public void spt_writer_abandon(spt_writer* writer) noexcept nogil:
    release_writer(<Writer*>writer)
