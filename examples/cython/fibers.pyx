"""A kernel over the levels of a CSF tensor, without the GIL."""

from libc.stdint cimport int64_t

from sptstore cimport capi

import numpy as np


def as_csf(tensor):
    """The tensor as the kernel wants it. Arrays that are right already are shared."""
    cdef capi.spt_tensor* source = capi.tensor_borrow(tensor)
    cdef capi.spt_tensor* result = NULL
    cdef capi.spt_options options = capi.spt_default_options()
    cdef capi.spt_error error
    options.dtype, options.index_width = capi.SPT_FLOAT64, 64
    with nogil:
        capi.spt_to_layout(source, "csf", &options, &result, &error)
    capi.check(&error)
    try:
        return capi.tensor_wrap(result)
    finally:
        capi.spt_tensor_release(result)


cdef double sum_below(const capi.spt_tensor* csf, int level, int64_t slot) noexcept nogil:
    if level == capi.spt_number_of_levels(csf) - 1:
        return (<const double*>capi.spt_values(csf).data)[slot]
    cdef const int64_t* positions = <const int64_t*>capi.spt_positions(csf, level + 1).data
    cdef double total = 0
    cdef int64_t child
    for child in range(positions[slot], positions[slot + 1]):
        total += sum_below(csf, level + 1, child)
    return total


def slice_sums(tensor):
    """The sum of each slice along the first dimension."""
    tensor = as_csf(tensor)
    sums = np.zeros(tensor.shape[0])
    cdef double[::1] out = sums
    cdef const capi.spt_tensor* csf = capi.tensor_borrow(tensor)
    cdef const int64_t[::1] slices = capi.array_view(capi.spt_coordinates(csf, 0), tensor)
    cdef int64_t slot
    with nogil:
        for slot in range(slices.shape[0]):
            out[slices[slot]] = sum_below(csf, 0, slot)
    return sums
