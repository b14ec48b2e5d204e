# The consumer that gathers a reader's batches into a tensor.

from formats.reader cimport Reader
from sptstore.engine.base cimport spt_status
from sptstore.engine.tensor cimport Tensor


# A coordinate file gives `coo_unordered`, with any mirrored entries last; an array file `dense`.
cdef extern spt_status spti_load_text(Reader* reader, Tensor** out) noexcept nogil
