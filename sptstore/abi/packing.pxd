# A C caller's layout and packing options, in the engine's terms.

from sptstore.abi.call cimport Call
from sptstore.engine.base cimport spt_status
from sptstore.engine.build.duplicates cimport Duplicates
from sptstore.engine.model.layout cimport Layout
from sptstore.engine.model.tensor cimport Tensor


cdef struct Packing:
    Layout layout
    Duplicates policy


# A NULL `layout` is "coo".
cdef extern spt_status spti_packing(Call* call, const char* layout, int ndim, Packing* packing) noexcept nogil
# Replaces the call's result by `tensor`, which may be that result, cast and packed. A NULL `layout` is its own.
cdef extern spt_status spti_repack(Call* call, const Tensor* tensor, const char* layout) noexcept nogil
