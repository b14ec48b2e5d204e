# Making tensors: entries -> sort -> merge -> pack.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport spt_dtype, spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.entries cimport Entries
from sptstore.engine.model.layout cimport (
    Layout, is_all_dense, merges_duplicates, rules_out_duplicates, spti_same_levels,
)
from sptstore.engine.model.tensor cimport Tensor
from sptstore.engine.pack.duplicates cimport Duplicates


# `entries` are known to lie within `shape`. They are not changed, and the tensor may share any
# column that has a buffer.
cdef extern spt_status spti_build(
    Job* job, const Entries* entries, const int64_t* shape, const Layout* layout, Duplicates policy, Tensor** out
) noexcept nogil
# As spti_build, but widths that the entries have outgrown are chosen anew. Entries that the levels cannot hold, such as
# an overfull n:m group, or a shape that the blocks do not divide, give `coo`.
cdef extern spt_status spti_rebuild(
    Job* job, const Entries* entries, const int64_t* shape, const Layout* source, Duplicates policy, Tensor** out
) noexcept nogil
cdef extern spt_status spti_to_layout(
    Job* job, const Tensor* tensor, const Layout* layout, Duplicates policy, Tensor** out) noexcept nogil
# The same, but it takes over the caller's reference, and frees the tensor's arrays as it goes if that was the last.
cdef extern spt_status spti_into_layout(
    Job* job, Tensor* tensor, const Layout* layout, Duplicates policy, Tensor** out) noexcept nogil
cdef extern spt_status spti_astype(Job* job, const Tensor* tensor, spt_dtype dtype, Tensor** out) noexcept nogil
# Gives `mapped`, which is cleared and has a rank for each of the tensor's levels, the entries' coordinates in those.
cdef extern spt_status spti_map_to_levels(
    Job* job, const Tensor* tensor, const Entries* entries, Entries* mapped) noexcept nogil


# Whether a change of layout has nothing to do but for the widths.
cdef inline bint keeps_arrays(const Layout* source, const Layout* target) noexcept nogil:
    return spti_same_levels(source, target) and (rules_out_duplicates(target) or not merges_duplicates(target))


# Whether it leaves the source's padding as it is, and so the sign of each zero.
cdef inline bint keeps_padding(const Layout* source, const Layout* target) noexcept nogil:
    return keeps_arrays(source, target) or (is_all_dense(target) and rules_out_duplicates(source))
