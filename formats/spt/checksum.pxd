# CRC-32C. `is_vector` is wants_vector_path(), which is asked once for each file.

from libc.stdint cimport int64_t, uint32_t

from sptstore.engine.base.text cimport Span


# The checksum of some bytes followed by `more`, from that of the first. Nothing has the checksum 0.
cdef extern uint32_t spti_checksum(uint32_t so_far, Span more, bint is_vector) noexcept nogil
# Of `count` pieces, piece i being from edges[i] to edges[i + 1]. This is faster than one at a time.
cdef extern void spti_checksums(
    const char* const* edges, int64_t count, uint32_t* checksums, bint is_vector) noexcept nogil
