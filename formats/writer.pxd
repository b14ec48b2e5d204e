# The .mtx and .tns writers: a verified header, then the rows.

from formats.options cimport WriteOptions
from formats.stream cimport Stream
from sptstore.engine.base cimport spt_status
from sptstore.engine.job cimport Job
from sptstore.engine.tensor cimport Tensor


# Whatever the format cannot hold is refused before the first byte.
cdef extern spt_status spti_write_text(
    Job* job, const Tensor* tensor, const WriteOptions* options, Stream* stream) noexcept nogil
