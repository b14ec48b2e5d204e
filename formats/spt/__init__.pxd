# The .spt file, as docs/spt.md specifies it.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from sptstore.engine.base.text cimport Span, span_length


cdef enum:
    SIGNATURE_SIZE = 8
    VERSION = 1
    BLOCK_ROWS = 2048
    ALIGNMENT = 64     # of an array that is not packed
    CHECKSUM_SIZE = 4
    OFFSET_SIZE = 8
    TABLE_ENTRY_SIZE = OFFSET_SIZE + CHECKSUM_SIZE


cdef inline const char* signature() noexcept nogil:
    return b"\x89SPT\r\n\x1a\n"


cdef inline uint64_t low_bits(int count) noexcept nogil:
    return ~<uint64_t>0 >> (64 - count) if count else 0


# Numbers of `size` bytes, at most 8.
cdef inline uint64_t number_at(const char* place, int size) noexcept nogil:
    cdef uint64_t number = 0
    memcpy(&number, place, size)
    return number


cdef inline char* put_number(char* place, uint64_t number, int size) noexcept nogil:
    memcpy(place, &number, size)
    return place + size


# For bytes that are known to be there.
cdef inline uint64_t take_number(Span* rest, int size) noexcept nogil:
    rest.start += size
    return number_at(rest.start - size, size)


cdef inline bint holds(const Span* rest, int64_t size) noexcept nogil:
    return span_length(rest[0]) >= size


# Before an array that would otherwise start at `offset`.
cdef inline int64_t padding_at(int64_t offset, bint is_packed) noexcept nogil:
    return 0 if is_packed else -offset & (ALIGNMENT - 1)
