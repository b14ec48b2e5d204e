# The .mtx and .tns writers: a verified header, then the rows.

from libc.stdint cimport int64_t

from formats.options cimport WriteOptions
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.stream cimport Stream
from sptstore.engine.model.tensor cimport Tensor


# What a header must know of a tensor that comes in pieces. Its symmetry is taken on trust.
cdef struct Whole:
    int64_t rows
    bint is_array  # the pieces list every cell that the file will hold, in its order
    bint has_begun


# Whatever the format cannot hold is refused before the first byte.
cdef extern spt_status spti_write_text(
    Job* job, const Tensor* tensor, const WriteOptions* options, Stream* stream) noexcept nogil
# A piece has the shape of the whole. The first also writes the header.
cdef extern spt_status spti_write_text_piece(
    Job* job, const Tensor* piece, const WriteOptions* options, Whole* whole, Stream* stream) noexcept nogil
