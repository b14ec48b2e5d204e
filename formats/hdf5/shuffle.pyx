from libc.string cimport memcpy


cdef enum:
    TILE = 64  # elements; a local tile of fixed size lets the compiler vectorise
    MAX_SIZE = 8


cdef inline void shuffle_tile(char* planes, const char* elements, int64_t count, int size) noexcept nogil:
    cdef char tile[MAX_SIZE][TILE]
    cdef int64_t i, byte
    for i in range(TILE):
        for byte in range(size):
            tile[byte][i] = elements[i * size + byte]
    for byte in range(size):
        memcpy(planes + byte * count, tile[byte], TILE)


cdef inline void unshuffle_tile(char* elements, const char* planes, int64_t count, int size) noexcept nogil:
    cdef char tile[MAX_SIZE][TILE]
    cdef int64_t i, byte
    for byte in range(size):
        memcpy(tile[byte], planes + byte * count, TILE)
    for i in range(TILE):
        for byte in range(size):
            elements[i * size + byte] = tile[byte][i]


cdef extern void spti_shuffle(char* planes, const char* elements, int64_t count, int size) noexcept nogil:
    cdef int64_t i, byte, done = 0
    while size in (4, 8) and done + TILE <= count:
        if size == 8:
            shuffle_tile(planes + done, elements + done * 8, count, 8)
        else:
            shuffle_tile(planes + done, elements + done * 4, count, 4)
        done += TILE
    for byte in range(size):
        for i in range(done, count):
            planes[byte * count + i] = elements[i * size + byte]


cdef extern void spti_unshuffle(char* elements, const char* planes, int64_t count, int size) noexcept nogil:
    cdef int64_t i, byte, done = 0
    while size in (4, 8) and done + TILE <= count:
        if size == 8:
            unshuffle_tile(elements + done * 8, planes + done, count, 8)
        else:
            unshuffle_tile(elements + done * 4, planes + done, count, 4)
        done += TILE
    for byte in range(size):
        for i in range(done, count):
            elements[i * size + byte] = planes[byte * count + i]
