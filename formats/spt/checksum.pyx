from libc.stdint cimport uint8_t, uint64_t

from sptstore.engine.base cimport load_word
from sptstore.engine.base.text cimport span_between, span_length


cdef extern from "crc32c.h" nogil:
    uint64_t add_word_by_instruction "spti_crc32c_instruction"(uint64_t state, uint64_t word)
    const uint32_t state_after "spti_crc32c.after"[8][256]


cdef enum:
    ABREAST = 3  # the instruction takes three cycles, and another can start in each


cdef inline uint64_t add_word_by_tables(uint64_t state, uint64_t word) noexcept nogil:
    cdef uint64_t mixed = state ^ word, result = 0
    cdef int byte
    for byte in range(8):
        result ^= state_after[7 - byte][<uint8_t>(mixed >> 8 * byte)]
    return result


cdef extern uint32_t spti_checksum(uint32_t so_far, Span more, bint is_vector) noexcept nogil:
    cdef uint64_t state = <uint32_t>~so_far
    while span_length(more) >= 8:
        if is_vector:
            state = add_word_by_instruction(state, load_word(more.start))
        else:
            state = add_word_by_tables(state, load_word(more.start))
        more.start += 8
    while more.start < more.end:
        state = state >> 8 ^ state_after[0][<uint8_t>(state ^ more.start[0])]
        more.start += 1
    return <uint32_t>~state


cdef void checksums_abreast(const char* const* edges, uint32_t* checksums) noexcept nogil:
    cdef uint64_t states[ABREAST]
    cdef int64_t word, piece, words = (edges[1] - edges[0]) // 8
    for piece in range(ABREAST):
        states[piece] = ~<uint32_t>0
        words = min(words, <int64_t>(edges[piece + 1] - edges[piece]) // 8)
    for word in range(words):
        for piece in range(ABREAST):
            states[piece] = add_word_by_instruction(states[piece], load_word(edges[piece] + 8 * word))
    for piece in range(ABREAST):
        checksums[piece] = spti_checksum(
            <uint32_t>~states[piece], span_between(edges[piece] + 8 * words, edges[piece + 1]), True)


cdef extern void spti_checksums(
    const char* const* edges, int64_t count, uint32_t* checksums, bint is_vector
) noexcept nogil:
    cdef int64_t piece, done = 0
    while is_vector and done + ABREAST <= count:
        checksums_abreast(edges + done, checksums + done)
        done += ABREAST
    for piece in range(done, count):
        checksums[piece] = spti_checksum(0, span_between(edges[piece], edges[piece + 1]), is_vector)
