# One call from C: its job, its options, and the checks on what a caller passes.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport SPT_ERROR_ARGUMENT, SPT_OK, spt_array, spt_error, spt_options, spt_status, spt_tensor
from sptstore.engine.base.array cimport Array
from sptstore.engine.base.job cimport Job, spti_fail
from sptstore.engine.base.text cimport Text, clear_text, spti_append
from sptstore.engine.model.encoding cimport spti_encoding_print
from sptstore.engine.model.entries cimport Entries
from sptstore.engine.model.layout cimport Layout
from sptstore.engine.model.tensor cimport Tensor


cdef struct Call:
    Job job
    spt_options options  # all of this version's members, whatever the caller's version has
    Tensor* result       # one reference, or NULL


# Sets up `call` even when it fails.
cdef extern spt_status spti_call_begin(Call* call, const spt_options* options) noexcept nogil
# Tells the caller how it went. The result goes to `out`, which may be NULL, or on failure is released.
cdef extern spt_status spti_call_end(Call* call, spt_status status, spt_tensor** out, spt_error* error) noexcept nogil
# The whole of a call whose handle, which would have held the Call, is NULL.
cdef extern spt_status spti_refuse_null(const char* name, spt_error* error) noexcept nogil

cdef extern spt_status spti_require_dtype(Job* job, int dtype) noexcept nogil
cdef extern spt_status spti_require_rank(Job* job, int ndim) noexcept nogil
cdef extern spt_status spti_require_shape(Job* job, int ndim, const int64_t* shape) noexcept nogil
# Checks a caller's array. `name` is for messages.
cdef extern spt_status spti_borrow_array(
    Job* job, const spt_array* given, const char* name, bint holds_indices, Array* array) noexcept nogil
# The same for `ndim` arrays of coordinates and one of values, of one length.
cdef extern spt_status spti_borrow_entries(
    Call* call, int ndim, const spt_array* coordinates, const spt_array* values, Entries* entries) noexcept nogil
cdef extern spt_status spti_require_length(Job* job, const Array* column, int64_t length) noexcept nogil


cdef inline spt_status require(Call* call, const void* pointer, const char* name) noexcept nogil:
    return SPT_OK if pointer else spti_fail(&call.job, SPT_ERROR_ARGUMENT, "`%s` is NULL", name)


# C lets an enum hold any int, and C++ does not.
cdef inline int enum_value(const void* member) noexcept nogil:
    return (<const int*>member)[0]


cdef inline const Tensor* tensor_of(const spt_tensor* handle) noexcept nogil:
    return <const Tensor*>handle


# Replaces the text with the layout as a caller can give it back. MLIR has no encoding of rank 0.
cdef inline void describe_layout(Text* text, const Layout* layout) noexcept nogil:
    clear_text(text)
    if layout.levels:
        spti_encoding_print(text, layout)
    else:
        spti_append(text, "dense")
