# Bitmaps over a text, one bit a byte, which let the row scanner find tokens without a loop over bytes.

from libc.stdint cimport int64_t, uint64_t

from sptstore.engine.base cimport load_word


cdef enum:
    WINDOW = 56  # bits of a bitmap that one load is sure to give: 64, less a byte for the offset within the first


cdef struct Bitmaps:
    uint64_t* edges      # a token's first byte, and the byte after its last
    uint64_t* nondigits
    uint64_t* line_ends  # LF, and CR unless LF follows


# Fills `words` words of each bitmap, each from 64 bytes of text. Reads one byte past the last of those.
cdef extern void spti_classify(const char* text, int64_t words, bint vector, Bitmaps bitmaps) noexcept nogil


# The bits from `offset` on, of which at least WINDOW are right.
cdef inline uint64_t window(const uint64_t* bitmap, uint64_t offset) noexcept nogil:
    return load_word(<const char*>bitmap + (offset >> 3)) >> (offset & 7)
