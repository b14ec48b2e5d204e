# Selecting from arrays that stay in a file.
#
# The dense levels on top, or else an ordered outermost level, decide which segments are read. Those are read in the
# file's order with one `read` for each array, and checked. spti_select then puts them in the order asked, and applies
# the rest of the selection. So memory follows those segments, even where inner dimensions keep little of them.

from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.stored cimport Stored
from sptstore.engine.model.tensor cimport Tensor
from sptstore.engine.select.selection cimport Selection


# Whether the selection leaves any of the file unread. If not, batches through lookup.pxd need less memory.
cdef extern bint spti_narrows_stored(const Stored* stored, const Selection* selection) noexcept nogil
# What spti_select gives of the loaded tensor, for any selection. Open widths are closed as the whole would close them.
# Damage in what is read is SPT_ERROR_FORMAT. Where the level types are not trusted, the result's claim only what is
# true of the segments read.
cdef extern spt_status spti_select_stored(
    Job* job, const Stored* stored, const Selection* selection, Tensor** out) noexcept nogil
