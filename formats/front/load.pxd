# The one load, for every format and every caller.

from formats.front.tensor_file cimport TensorFile
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.tensor cimport Tensor
from sptstore.engine.pack.duplicates cimport Duplicates
from sptstore.engine.pack.packing cimport Packing, spti_imply_layout
from sptstore.engine.select.selection cimport Selection
from sptstore.engine.stream.budget cimport Budget


# Reads the file's chosen tensor and packs it. `selection`, which may be NULL, comes before the packing, and needs a
# file that knows its shape. `budget` is only for a selection.
cdef extern spt_status spti_load(
    Job* job, TensorFile* file, const Selection* selection, const Packing* packing, const Budget* budget, Tensor** out
) noexcept nogil
# The first half of that: the tensor that a packing, whose layout has been implied, is then applied to. The caller
# releases `out` whatever the result.
cdef extern spt_status spti_read_for(
    Job* job, TensorFile* file, const Selection* selection, const Packing* packing, const Budget* budget, Tensor** out
) noexcept nogil
# What spti_select gives of the loaded tensor, where the file's arrays let it be read without the rest; else NULL.
cdef extern spt_status spti_select_directly(
    Job* job, TensorFile* file, const Selection* selection, Tensor** out) noexcept nogil
# Replaces a part that was selected from a file by the same with widths of its own, as the whole's may be far too wide.
cdef extern spt_status spti_refit_widths(Job* job, Duplicates policy, Tensor** part) noexcept nogil
# The `load` of a format that has only a flow. `selection` may be NULL.
cdef extern spt_status spti_load_entries(
    TensorFile* file, const Selection* selection, const Budget* budget, Tensor** out) noexcept nogil


# How a load and a conversion begin: gives the packing its implied layout, and its rule for duplicates, if there is one,
# to the file and the selection. Returns that selection, for which `copy` is the room.
cdef inline const Selection* apply_packing(
    TensorFile* file, const Selection* selection, Packing* packing, Selection* copy
) noexcept nogil:
    spti_imply_layout(packing, file.facts.ndim)
    if packing.has_policy:
        file.facts.policy = packing.policy
    if selection == NULL or not packing.has_policy:
        return selection
    copy[0] = selection[0]
    copy.policy = packing.policy
    return copy
