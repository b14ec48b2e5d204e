# A C caller's options, layout and picks, in the terms of the engine and the front end.

from libc.stdint cimport int64_t

from formats.front.options cimport Options
from formats.front.target cimport Target
from formats.front.tensor_file cimport TensorFile
from sptstore.abi.call cimport Call
from sptstore.engine.base cimport spt_pick, spt_status
from sptstore.engine.model.entries cimport Entries
from sptstore.engine.pack.packing cimport Packing
from sptstore.engine.select.selection cimport Selection
from sptstore.engine.stream.budget cimport Budget


# Fills in `reading`, which is all zeros but for what is no option. `path` is NULL for a stream.
cdef extern spt_status spti_reading(Call* call, const char* path, Options* reading) noexcept nogil
# Fills in a target of all zeros, and chooses its format. `path` is NULL for a stream.
cdef extern spt_status spti_writing(Call* call, const char* path, Target* target) noexcept nogil

# `layout` may be NULL.
cdef extern spt_status spti_packing(Call* call, const char* layout, int ndim, Packing* packing) noexcept nogil
# Sets the call's result from checked entries, whose values it may replace by their cast. A NULL layout is "coo".
cdef extern spt_status spti_pack_entries(
    Call* call, Entries* entries, const int64_t* shape, const char* layout) noexcept nogil

cdef extern spt_status spti_take_picks(
    Call* call, const spt_pick* picks, int64_t count, int ndim, const int64_t* shape, Selection* selection
) noexcept nogil
# The picks of the call's options. A file that shows its shape only at its end is read first, and held with the budget.
cdef extern spt_status spti_take_file_picks(
    Call* call, TensorFile* file, const Budget* budget, Selection* selection) noexcept nogil
