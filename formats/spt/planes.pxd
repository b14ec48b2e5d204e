# Planes: 32-bit numbers bit-packed in groups, with the few that are wider than their group patched in.

from libc.stdint cimport int64_t, uint32_t

from sptstore.engine.base.text cimport Span


cdef enum:
    GROUP = 256
    PLACE_BITS = 8  # what an exception costs beside its extra bits


# `numbers` are followed by zeros up to a whole group. Returns the end of the plane, which takes at most 4 bytes a
# number and 2 a group, with the count rounded up to 8. Up to 32 bytes after it may be overwritten.
cdef extern char* spti_pack_plane(const uint32_t* numbers, int64_t count, char* out, bint is_vector) noexcept nogil
# Takes a plane from `rest`, or returns False if it is malformed. Reads up to 64 bytes beyond `rest`, and may overwrite
# `numbers` up to a whole group.
cdef extern bint spti_unpack_plane(Span* rest, int64_t count, uint32_t* numbers, bint is_vector) noexcept nogil
