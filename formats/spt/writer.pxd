# Writes the parts of a file in their order, and keeps what the tables and the footer will say of them.

from libc.stdint cimport int64_t, uint32_t

from formats.front.labels cimport Labels
from formats.spt.header cimport FileArray, Header
from formats.spt.spool cimport Spool
from formats.spt.stretch cimport Stretch
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.base.stream cimport Bytes, Stream
from sptstore.engine.stream.budget cimport Budget


cdef struct Writer:
    Job* job
    Stream* stream
    const Header* header
    bint is_vector
    int64_t offset
    Bytes unwritten    # small parts are gathered into one write
    uint32_t checksum  # of the open section's contents so far
    Spool table        # of the open array


cdef struct BlockSum:
    uint32_t size
    uint32_t checksum


# Puts all the blocks of an array, with spti_put_stretch or spti_put_spooled.
ctypedef spt_status (*BlockSource)(void* context, Writer* writer, const FileArray* array) noexcept nogil

# `labels` may be NULL, and are refused if they do not suit the tensor. With a budget, a long table waits on its disk.
cdef extern spt_status spti_write_spt_file(
    Job* job, const Budget* budget, Stream* stream, const Header* header, const Labels* labels, BlockSource put_blocks,
    void* context) noexcept nogil

# Its blocks have been summed.
cdef extern spt_status spti_put_stretch(Writer* writer, const Stretch* stretch) noexcept nogil
# The same for blocks that have waited in a spool. Another has a BlockSum for each. Both have been rewound.
cdef extern spt_status spti_put_spooled(Writer* writer, Spool* blocks, Spool* sums) noexcept nogil
