# Selecting from entries in any order, a batch at a time.

from libc.stdint cimport int64_t

from sptstore.engine.base cimport SPT_MAX_RANK, spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.entries cimport Entries
from sptstore.engine.select.ranking cimport Ranking
from sptstore.engine.select.selection cimport Selection


# Its size follows the selection, whose lists it borrows. Threads may share it.
cdef struct Lookup:
    Selection selection
    int64_t most_copies  # that one entry can become: 1 without repeats. It saturates.
    Ranking rankings[SPT_MAX_RANK]


# `lookup` need not be set up, and is to be released even after a failure. Releasing all zeros does nothing.
cdef extern spt_status spti_lookup_new(Job* job, Lookup* lookup, const Selection* selection) noexcept nogil
cdef extern void spti_lookup_release(Lookup* lookup) noexcept nogil
# Appends the batch's selected entries to `found`, in the batch's order, renumbered and once for each repeat.
# `batch` is in dimension coordinates of any integer types. `found` is from spti_entries_new, with
# spti_selected_shape and the batch's value type.
cdef extern spt_status spti_select_entries(
    Job* job, const Lookup* lookup, const Entries* batch, bint skip_zeros, Entries* found) noexcept nogil
