from libc.errno cimport errno
from libc.stdint cimport INT64_MAX, uintptr_t
from libc.string cimport memcpy, memset

from sptstore.engine.base cimport (
    SPT_BOOL, SPT_ERROR_FORMAT, SPT_ERROR_LAYOUT, SPT_ERROR_SYSTEM, SPT_FLOAT8_E8M0FNU, SPT_VERSION, saturated_product,
    spt_dtype,
)
from sptstore.engine.base.dtypes cimport is_integral, part_dtype, spti_dtype_name, spti_dtype_size
from sptstore.engine.base.job cimport OPTION_MARK, failure, spti_explain
from sptstore.engine.base.text cimport Span, span_between, spells
from sptstore.engine.model.entries cimport clear_entries, values_of
from sptstore.engine.model.layout cimport spti_check_rank
from sptstore.engine.model.tensor cimport spti_tensor_release


cdef enum:
    # In ABI version 1, and more than any later version will need.
    FIRST_OPTIONS_SIZE = 120
    LARGEST_OPTIONS_SIZE = 4096


cdef public const char* spt_version() noexcept nogil:
    return SPT_VERSION


cdef inline bint is_dtype(int code) noexcept nogil:
    return <int>SPT_BOOL <= code <= <int>SPT_FLOAT8_E8M0FNU


cdef public int spt_dtype_size(spt_dtype dtype) noexcept nogil:
    return spti_dtype_size(dtype) if is_dtype(enum_value(&dtype)) else 0


cdef public spt_options spt_default_options() noexcept nogil:
    cdef spt_options options
    memset(&options, 0, sizeof(options))
    options.struct_size = sizeof(options)
    return options


cdef spt_status copy_options(Call* call, const spt_options* options) noexcept nogil:
    cdef size_t offset, size = options.struct_size, known = sizeof(spt_options) - sizeof(options.reserved)
    cdef char unknown = 0
    if not FIRST_OPTIONS_SIZE <= size <= LARGEST_OPTIONS_SIZE:
        return spti_fail(
            &call.job, SPT_ERROR_ARGUMENT, "`struct_size` is %zu; start the options from spt_default_options()", size)
    for offset in range(known, size):
        unknown |= (<const char*>options)[offset]
    if unknown:
        return spti_fail(&call.job, SPT_ERROR_ARGUMENT, "an option is set that this older library does not have")
    memcpy(&call.options, options, min(size, sizeof(spt_options)))
    return SPT_OK


cdef extern spt_status spti_call_begin(Call* call, const spt_options* options) noexcept nogil:
    cdef Job* job = &call.job
    cdef int dtype
    memset(call, 0, sizeof(Call))
    if options and copy_options(call, options):
        return failure(job)
    job.threads, job.memory_limit = call.options.threads, call.options.memory_limit
    job.monitor, job.context = call.options.progress, call.options.progress_context
    job.shows_progress = job.monitor != NULL
    if job.threads < 0 or job.memory_limit < 0:
        return spti_fail(job, SPT_ERROR_ARGUMENT, "`threads` and `memory_limit` cannot be negative")
    dtype = enum_value(&call.options.dtype)
    return spti_require_dtype(job, dtype) if dtype else SPT_OK


# Messages give an option the name and the values that it has in Python.
cdef void explain_in_c(Job* job) noexcept nogil:
    cdef Span option
    cdef int i
    for i in range(job.details.mark_count):
        if job.details.marks[i].kind != OPTION_MARK:
            continue
        option = span_between(
            job.error.message + job.details.marks[i].begin, job.error.message + job.details.marks[i].end)
        if spells(option, "`index_base`") and job.error.status == SPT_ERROR_FORMAT:
            spti_explain(job, " (in C, 0 is SPT_FROM_ZERO and 1 is SPT_FROM_ONE)")
        elif spells(option, "`check_count=False`"):
            spti_explain(job, " (in C, set skip_count_check)")


cdef extern spt_status spti_call_end(Call* call, spt_status status, spt_tensor** out, spt_error* error) noexcept nogil:
    cdef Job reported
    if status or out == NULL:
        spti_tensor_release(call.result)
        call.result = NULL
    if out:
        out[0] = <spt_tensor*>call.result
    if error and status:
        reported = call.job  # A reader repeats its failure, so the job's own message must stay as it is.
        explain_in_c(&reported)
        error[0] = reported.error
    elif error:
        error.status, error.line, error.message[0] = SPT_OK, 0, 0
    if status == SPT_ERROR_SYSTEM:
        (&errno)[0] = call.job.system_error
    return status


cdef extern spt_status spti_refuse_null(const char* name, spt_error* error) noexcept nogil:
    cdef Call call
    return spti_call_end(&call, spti_call_begin(&call, NULL) or require(&call, NULL, name), NULL, error)


cdef extern spt_status spti_require_dtype(Job* job, int dtype) noexcept nogil:
    if is_dtype(dtype):
        return SPT_OK
    return spti_fail(job, SPT_ERROR_ARGUMENT, "`dtype` is %d, which is not an spt_dtype", dtype)


cdef extern spt_status spti_require_rank(Job* job, int ndim) noexcept nogil:
    if ndim < 0:
        return spti_fail(job, SPT_ERROR_ARGUMENT, "`ndim` cannot be %d", ndim)
    return spti_check_rank(job, ndim)


cdef extern spt_status spti_require_shape(Job* job, int ndim, const int64_t* shape) noexcept nogil:
    cdef int dimension
    if spti_require_rank(job, ndim):
        return failure(job)
    if ndim and shape == NULL:
        return spti_fail(job, SPT_ERROR_ARGUMENT, "`shape` is NULL")
    for dimension in range(ndim):
        if shape[dimension] < 0:
            return spti_fail(
                job, SPT_ERROR_LAYOUT, "an extent is from 0 to 2^63 - 1, but `shape` has %ld", shape[dimension])
    return SPT_OK


cdef extern spt_status spti_borrow_array(
    Job* job, const spt_array* given, const char* name, bint holds_indices, Array* array
) noexcept nogil:
    memset(array, 0, sizeof(Array))
    if not is_dtype(enum_value(&given.dtype)):
        return spti_fail(job, SPT_ERROR_ARGUMENT, "an array of `%s` has no valid dtype", name)
    if holds_indices and (given.dtype == SPT_BOOL or not is_integral(given.dtype)):
        return spti_fail(job, SPT_ERROR_LAYOUT, "`%s` must be integers, not %s", name, spti_dtype_name(given.dtype))
    array.length, array.dtype, array.size = given.length, given.dtype, spti_dtype_size(given.dtype)
    array.stride = saturated_product(given.stride, array.size) if given.length > 1 else array.size
    if array.length < 0 or array.stride < 1 or saturated_product(array.length, array.stride) == INT64_MAX:
        return spti_fail(
            job, SPT_ERROR_ARGUMENT, "an array of `%s` cannot have the length %ld and the stride %ld",
            name, given.length, given.stride)
    if (given.length and given.data == NULL) or <uintptr_t>given.data % spti_dtype_size(part_dtype(given.dtype)):
        return spti_fail(job, SPT_ERROR_ARGUMENT, "an array of `%s` has data that is NULL or not aligned", name)
    array.data = <char*>given.data
    return SPT_OK


cdef extern spt_status spti_require_length(Job* job, const Array* column, int64_t length) noexcept nogil:
    if column.length == length:
        return SPT_OK
    return spti_fail(
        job, SPT_ERROR_LAYOUT, "the arrays must have equal lengths, not %ld and %ld", length, column.length)


cdef extern spt_status spti_borrow_entries(
    Call* call, int ndim, const spt_array* coordinates, const spt_array* values, Entries* entries
) noexcept nogil:
    cdef Job* job = &call.job
    cdef int dimension
    clear_entries(entries, ndim)
    if ndim and require(call, coordinates, "coordinates"):
        return failure(job)
    if spti_borrow_array(job, values, "values", False, values_of(entries)):
        return failure(job)
    entries.count = values.length
    for dimension in range(ndim):
        if (
            spti_borrow_array(job, &coordinates[dimension], "coordinates", True, &entries.columns[dimension])
            or spti_require_length(job, &entries.columns[dimension], entries.count)
        ):
            return failure(job)
    return SPT_OK
