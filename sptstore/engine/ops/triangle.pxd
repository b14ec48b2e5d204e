from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.layout cimport Layout
from sptstore.engine.model.tensor cimport Tensor
from sptstore.engine.ops.symmetry cimport Symmetry


# The whole matrix, in a layout of rank 2, of which `triangle` holds one side.
cdef extern spt_status spti_expand_triangle(
    Job* job, const Tensor* triangle, Symmetry symmetry, const Layout* layout, Tensor** out) noexcept nogil
