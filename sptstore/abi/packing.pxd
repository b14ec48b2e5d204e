# A C caller's layout and packing options, in the engine's terms.

from sptstore.abi.call cimport Call
from sptstore.engine.base cimport spt_status
from sptstore.engine.build.packing cimport Packing


# `layout` may be NULL.
cdef extern spt_status spti_packing(Call* call, const char* layout, int ndim, Packing* packing) noexcept nogil
