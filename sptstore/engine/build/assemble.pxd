# Tensors from other people's arrays, which are checked before any kernel sees them.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.array cimport Array
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.layout cimport Field, Layout
from sptstore.engine.model.tensor cimport Tensor


# `fields` has an integer array for each of spti_layout_fields, an AoS run flat. Arrays that have
# a buffer are shared where their type suits the layout, and an open width follows them.
cdef extern spt_status spti_assemble(
    Job* job, const int64_t* shape, const Layout* layout, const Array* fields, const Array* values, Tensor** out
) noexcept nogil
# One field, an AoS run flat. The reference stays the tensor's.
cdef extern Array spti_field_array(const Tensor* tensor, Field field) noexcept nogil
