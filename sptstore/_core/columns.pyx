"""The engine calls on entries held as NumPy columns: one for each dimension, then the values."""

from libc.stdint cimport int64_t
from libc.stdlib cimport free

from formats.options cimport spti_field_named, spti_symmetry_named
from formats.rows.row_writer cimport RowStyle
from formats.rows.verify cimport spti_verify_field, spti_verify_symmetry
from sptstore._core.arrays cimport adopt, borrow_entries, column_views
from sptstore._core.call cimport Call
from sptstore._core.layout cimport Layout, duplicates_policy
from sptstore._core.tensor cimport Tensor, wrap_tensor
from sptstore.engine.base cimport SPT_ERROR_FORMAT, SPT_MAX_RANK, spt_status
from sptstore.engine.base.job cimport failure, spti_fail
from sptstore.engine.base.memory cimport spti_allocate
from sptstore.engine.base.parallel cimport NO_FAULT
from sptstore.engine.base.text cimport span_of
from sptstore.engine.build.build cimport spti_build
from sptstore.engine.build.duplicates cimport Duplicates
from sptstore.engine.model cimport tensor as engine
from sptstore.engine.model.entries cimport (
    Entries, clear_entries, release_entries, spti_entries_append, spti_entries_check, spti_entries_new, values_of,
)
from sptstore.engine.model.layout cimport has_padding, merges_duplicates
from sptstore.engine.model.tensor cimport spti_tensor_release, without_gaps
from sptstore.engine.model.traverse cimport spti_list_entries
from sptstore.engine.ops.compare cimport Difference, Tolerance, spti_differences
from sptstore.engine.ops.symmetry cimport Symmetry, spti_append_mirrors, spti_check_one_sided, spti_find_unmirrorable


def pads(Layout layout not None):
    """Whether a stored zero is padding."""
    return has_padding(&layout.value)


def merges(Layout layout not None):
    return merges_duplicates(&layout.value)


def columns_of(Tensor tensor not None, bint skips_zeros, Call call not None):
    """The entries in storage order. A column may be the tensor's own memory."""
    cdef Entries entries
    cdef spt_status status
    with nogil:
        status = spti_list_entries(&call.job, tensor.handle, skips_zeros, &entries)
    try:
        call.check(status)
        return column_views(&entries)
    finally:
        release_entries(&entries)


def build(columns, shape, Layout layout not None, duplicates, Call call not None):
    """A tensor that shares the columns where it can."""
    cdef Duplicates policy = duplicates_policy(duplicates)
    cdef int64_t extents[SPT_MAX_RANK]
    cdef engine.Tensor* result = NULL
    cdef Entries entries
    cdef spt_status status
    cdef int number, ndim = layout.value.ndim
    for number in range(ndim):
        extents[number] = shape[number]
    clear_entries(&entries, ndim)
    entries.count = len(columns[ndim])
    try:
        for number in range(ndim + 1):
            entries.columns[number] = adopt(call, columns[number])
        with nogil:
            status = (
                spti_entries_check(&call.job, &entries, extents)
                or spti_build(&call.job, &entries, extents, &layout.value, policy, &result)
            )
    finally:
        release_entries(&entries)
    call.check(status)
    return wrap_tensor(result)


def mirrors_of(columns, int64_t extent, str symmetry not None, Call call not None):
    """The mirror of each entry off the diagonal of a square matrix."""
    cdef Symmetry mirror = spti_symmetry_named(span_of(symmetry.encode()))
    cdef int64_t[2] shape = [extent, extent]
    cdef const char* reason = NULL
    cdef Entries stored, whole
    cdef spt_status status
    borrow_entries(list(columns), &stored)
    clear_entries(&whole, 2)
    with nogil:
        if spti_find_unmirrorable(&stored, mirror, &reason) != NO_FAULT:
            status = spti_fail(&call.job, SPT_ERROR_FORMAT, reason)
        else:
            status = (
                spti_entries_new(&call.job, &whole, 2, shape, values_of(&stored).dtype, stored.count)
                or spti_entries_append(&call.job, &whole, &stored) or spti_append_mirrors(&call.job, &whole, mirror)
            )
    try:
        call.check(status)
        return [column[stored.count:] for column in column_views(&whole)]
    finally:
        release_entries(&whole)


def check_one_sided(columns, int base, Call call not None):
    cdef Entries entries
    cdef spt_status status
    borrow_entries(list(columns), &entries)
    with nogil:
        status = spti_check_one_sided(&call.job, &entries, base)
    call.check(status)


def verify_symmetry(Tensor tensor not None, str symmetry not None, Call call not None):
    cdef Symmetry mirror = spti_symmetry_named(span_of(symmetry.encode()))
    cdef engine.Tensor* verified = NULL
    cdef spt_status status
    with nogil:
        status = spti_verify_symmetry(&call.job, tensor.handle, mirror, &verified)
    spti_tensor_release(verified)
    call.check(status)


def field_holds(str field not None, Tensor tensor not None, Call call not None):
    cdef RowStyle style
    cdef spt_status status
    style.tensor, style.field = without_gaps(tensor.handle), spti_field_named(span_of(field.encode()))
    with nogil:
        status = spti_verify_field(&call.job, &style, "", "")
    return status != SPT_ERROR_FORMAT and call.check(status) == 0


def differences(Tensor a not None, Tensor b not None, double rtol, double atol, int64_t room, Call call not None):
    """How many cells differ between tensors of one shape, and the coordinates of the lowest `room` of them."""
    cdef Tolerance tolerance
    cdef int64_t i, count = 0
    cdef spt_status status
    if a.shape != b.shape:
        raise ValueError("the shapes differ")
    tolerance.relative, tolerance.absolute = rtol, atol
    room = min(room, a.handle.values.length + b.handle.values.length)
    cdef Difference* listed = <Difference*>spti_allocate(&call.job, room, sizeof(Difference))
    if listed == NULL:
        call.check(failure(&call.job))
    try:
        with nogil:
            status = spti_differences(&call.job, a.handle, b.handle, tolerance, listed, room, &count)
        call.check(status)
        return count, [tuple([listed[i].coordinates[d] for d in range(a.ndim)]) for i in range(min(room, count))]
    finally:
        free(listed)
