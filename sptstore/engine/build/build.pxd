# Making tensors: entries -> sort -> merge -> pack.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport spt_dtype, spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.build.duplicates cimport Duplicates
from sptstore.engine.model.entries cimport Entries
from sptstore.engine.model.layout cimport Layout
from sptstore.engine.model.tensor cimport Tensor


# `entries` are known to lie within `shape`. They are not changed, and the tensor may share any
# column that has a buffer.
cdef extern spt_status spti_build(
    Job* job, const Entries* entries, const int64_t* shape, const Layout* layout, Duplicates policy, Tensor** out
) noexcept nogil
cdef extern spt_status spti_to_layout(
    Job* job, const Tensor* tensor, const Layout* layout, Duplicates policy, Tensor** out) noexcept nogil
cdef extern spt_status spti_astype(Job* job, const Tensor* tensor, spt_dtype dtype, Tensor** out) noexcept nogil
