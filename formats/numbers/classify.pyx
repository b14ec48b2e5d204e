from libc.string cimport memset


cdef extern from "scanning.h" nogil:
    ctypedef struct ByteClasses "spti_byte_classes":
        uint64_t blank, carriage_return, line_feed, digit
    void classify_vector "spti_classify_vectors"(const char* text, int64_t words, ByteClasses* out)


cdef enum:
    STRETCH = 32  # words of the bitmaps that one call classifies


# One bit for each byte of `word` that, xor `base`, is below `limit`.
cdef inline uint64_t bytes_near(uint64_t word, uint64_t base, uint64_t limit) noexcept nogil:
    cdef uint64_t ones = 0x0101010101010101ULL
    word ^= base * ones
    # Adding 0x80 - limit to a byte's low seven bits sets its top bit unless it is below the limit.
    word = ~(((word & 0x7F * ones) + (0x80 - limit) * ones) | word) & 0x80 * ones
    # The factor has every seventh bit set, so the product has the top bit of byte i at bit 56 + i.
    return (word * 0x0002040810204081ULL) >> 56


cdef void classify_portable(const char* text, int64_t words, ByteClasses* out) noexcept nogil:
    cdef ByteClasses classes
    cdef uint64_t word
    cdef int64_t number
    cdef int shift
    for number in range(words):
        memset(&classes, 0, sizeof(classes))
        for shift in range(0, 64, 8):
            word = load_word(text + 64 * number + shift)
            classes.blank |= (bytes_near(word, c' ', 1) | bytes_near(word, c'\t', 1)) << shift
            classes.carriage_return |= bytes_near(word, c'\r', 1) << shift
            classes.line_feed |= bytes_near(word, c'\n', 1) << shift
            classes.digit |= bytes_near(word, c'0', 10) << shift
        out[number] = classes


cdef extern void spti_classify(const char* text, int64_t words, bint vector, Bitmaps bitmaps) noexcept nogil:
    cdef ByteClasses stretch[STRETCH]
    cdef ByteClasses classes
    cdef uint64_t tokens, before_line_feed, in_token = 0
    cdef uint64_t number
    for number in range(<uint64_t>words):
        if number % STRETCH == 0:
            if vector:
                classify_vector(text + 64 * number, min(<uint64_t>STRETCH, words - number), stretch)
            else:
                classify_portable(text + 64 * number, min(<uint64_t>STRETCH, words - number), stretch)
        classes = stretch[number % STRETCH]
        tokens = ~(classes.blank | classes.carriage_return | classes.line_feed)
        before_line_feed = classes.line_feed >> 1 | <uint64_t>(text[64 * number + 64] == c'\n') << 63
        bitmaps.edges[number] = tokens ^ (tokens << 1 | in_token)
        bitmaps.nondigits[number] = ~classes.digit
        bitmaps.line_ends[number] = classes.line_feed | classes.carriage_return & ~before_line_feed
        in_token = tokens >> 63
