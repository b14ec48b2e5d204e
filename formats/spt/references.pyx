from libc.stdint cimport uint16_t, uint64_t
from libc.string cimport memset

from formats.spt cimport holds, put_number, take_number
from formats.spt.encodings cimport ROW_NUMBER_SIZE
from formats.spt.planes cimport GROUP, spti_pack_plane, spti_unpack_plane
from sptstore.engine.base cimport ceil_div, load_word
from sptstore.engine.platform.lanes cimport LANES, load_lanes, store_lanes


cdef extern from "vector.h" nogil:
    char* pack_references_apart "SPTI_APART"(
        char* (*pack)(const uint32_t*, int64_t, int64_t, char*, bint) noexcept nogil,
        bint is_vector, const uint32_t*, int64_t, int64_t, char*, bint)
    bint unpack_references_apart "SPTI_APART"(
        bint (*unpack)(Span*, int64_t, uint32_t*, bint) noexcept nogil, bint is_vector, Span*, int64_t, uint32_t*, bint)


cdef enum:
    SHORTEST = 2  # reference, in numbers
    MOST_REFERENCES = BLOCK_ROWS // SHORTEST
    REFERENCE_BITS = 18  # about what one takes
    WORTH_ANY = 12       # numbers, that are referred to however well they pack
    LONG_ENOUGH = 32     # numbers, for no longer match to be looked for
    CANDIDATES = 8       # earlier places that are compared at each step
    BUCKET_BITS = 12
    PROBE_BITS = 26      # what a probe stands for: enough that a reference to it would clearly gain
    LONGEST_HASHED = 32
    PROBES = 16
    FEWEST_HITS = 3
    HASH_LANES = 2 * LANES
    NOWHERE = 0xFFFF


# The numbers as they are stored.
cdef struct References:
    int64_t count
    int64_t literal_count
    uint32_t runs[MOST_REFERENCES]       # the literals before each
    uint32_t lengths[MOST_REFERENCES]    # less SHORTEST
    uint32_t distances[MOST_REFERENCES]  # less 1
    uint32_t literals[BLOCK_ROWS + LANES]


# A hash of the `length` numbers from each place on.
cdef struct Hashes:
    uint16_t of[BLOCK_ROWS]
    int64_t count
    int64_t length


cdef struct Overlap:
    int64_t length
    int64_t distance


cdef inline void hash_each(const uint32_t* numbers, int64_t count, Hashes* hashes) noexcept nogil:
    cdef uint32_t golden_ratio = 0x9E3779B1U
    cdef int64_t i
    hashes.count, hashes.length = count, 1
    for i in range(count):
        hashes.of[i] = <uint32_t>(numbers[i] * golden_ratio) >> 16


# Each pass joins two hashes, and so at most doubles the length.
cdef inline void lengthen(Hashes* hashes, int64_t length) noexcept nogil:
    cdef uint16_t* each = hashes.of
    cdef int64_t i, step, count
    while hashes.length < length:
        step = min(hashes.length, length - hashes.length)
        count = hashes.count - step
        for i in range(count):
            each[i] = <uint16_t>(each[i] ^ each[i] >> 7) * 0x6F4B + each[i + step]
        hashes.count, hashes.length = count, hashes.length + step


cdef inline int64_t count_changes(const Hashes* hashes) noexcept nogil:
    cdef const uint16_t* each = &hashes.of[0]
    cdef uint16_t changes = 0
    cdef int64_t i
    for i in range(1, hashes.count):
        changes += each[i] != each[i - 1]
    return changes


# Looks at four quarters side by side, which overlap to be whole vectors. One stream would leave the CPU half idle.
cdef inline bint has_come_before(const uint16_t* hashes, int64_t place) noexcept nogil:
    cdef int64_t i, length = min(place, ceil_div(place, 4 * HASH_LANES) * HASH_LANES), last = place - length
    cdef const uint16_t* second = hashes + min(length, last)
    cdef const uint16_t* third = hashes + min(2 * length, last)
    cdef uint16_t wanted = hashes[place], found = 0
    for i in range(length):
        found += (hashes[i] == wanted) + (second[i] == wanted) + (third[i] == wanted) + (hashes[last + i] == wanted)
    return found != 0


# Whether enough of a few sequences, from the last two thirds, have come before.
cdef inline bint has_repeats(const Hashes* hashes) noexcept nogil:
    cdef int64_t probe = 0, hits = 0
    while 0 < FEWEST_HITS - hits <= PROBES - probe:
        hits += has_come_before(&hashes.of[0], hashes.count - 1 - probe * 2 * hashes.count // (3 * PROBES))
        probe += 1
    return hits == FEWEST_HITS


# Gives each place the nearest one before it that may start the same sequence.
cdef inline void link_places(const Hashes* hashes, int64_t count, uint16_t* before) noexcept nogil:
    cdef uint16_t latest[1 << BUCKET_BITS]
    cdef int64_t i, bucket
    memset(latest, 0xFF, sizeof(latest))
    for i in range(hashes.count):
        bucket = hashes.of[i] >> (16 - BUCKET_BITS)
        before[i] = latest[bucket]
        latest[bucket] = i
    for i in range(hashes.count, count):
        before[i] = NOWHERE


cdef inline int64_t common_length(const uint32_t* one, const uint32_t* other, int64_t most) noexcept nogil:
    cdef int64_t length = 0
    while length + 2 <= most and load_word(one + length) == load_word(other + length):
        length += 2
    return length + (length < most and one[length] == other[length])


cdef inline Overlap longest_match(
    const uint32_t* numbers, int64_t count, const uint16_t* before, int64_t place
) noexcept nogil:
    cdef Overlap best = Overlap(length=0, distance=0)
    cdef int64_t _tried, length, candidate = before[place]
    for _tried in range(CANDIDATES):
        if candidate == NOWHERE or best.length >= LONG_ENOUGH or place + best.length == count:
            break
        if numbers[candidate + best.length] == numbers[place + best.length]:
            length = common_length(numbers + candidate, numbers + place, count - place)
            if length > best.length:
                best = Overlap(length=length, distance=place - candidate)
        candidate = before[candidate]
    return best


cdef inline void find_references(
    const uint32_t* numbers, int64_t count, const Hashes* hashes, References* found
) noexcept nogil:
    cdef uint16_t before[BLOCK_ROWS]
    cdef int64_t place = 0, run = 0
    cdef Overlap match
    link_places(hashes, count, before)
    found.count = found.literal_count = 0
    while place < count:
        match = longest_match(numbers, count, before, place)
        if match.length < hashes.length:
            found.literals[found.literal_count] = numbers[place]
            found.literal_count += 1
            place, run = place + 1, run + 1
            continue
        found.runs[found.count], found.lengths[found.count] = run, match.length - SHORTEST
        found.distances[found.count] = match.distance - 1
        found.count += 1
        place, run = place + match.length, 0


cdef char* put_plane(uint32_t* numbers, int64_t count, char* out, bint is_vector) noexcept nogil:
    memset(numbers + count, 0, (-count & (GROUP - 1)) * sizeof(uint32_t))
    return spti_pack_plane(numbers, count, out, is_vector)


# How many numbers take some bits, when all `count` of them take `size` bytes.
cdef inline int64_t numbers_in(int bits, int64_t count, int64_t size) noexcept nogil:
    return min(max(ceil_div(bits * count, 8 * size), <int64_t>SHORTEST), <int64_t>LONGEST_HASHED)


cdef char* pack(const uint32_t* numbers, int64_t count, int64_t plain_size, char* out, bint is_vector) noexcept nogil:
    cdef References found
    cdef Hashes hashes
    if count <= 2 * LONGEST_HASHED:
        return NULL
    hash_each(numbers, count, &hashes)
    # Skewed numbers repeat by chance, and the common ones cost less than the average.
    lengthen(&hashes, numbers_in(PROBE_BITS, count, plain_size * count_changes(&hashes) // count + 1))
    if not has_repeats(&hashes):
        return NULL
    hash_each(numbers, count, &hashes)
    lengthen(&hashes, min(numbers_in(REFERENCE_BITS, count, plain_size), <int64_t>WORTH_ANY))
    find_references(numbers, count, &hashes, &found)
    out = put_number(out, found.count, ROW_NUMBER_SIZE)
    out = put_plane(found.runs, found.count, out, is_vector)
    out = put_plane(found.lengths, found.count, out, is_vector)
    out = put_plane(found.distances, found.count, out, is_vector)
    return put_plane(found.literals, found.literal_count, out, is_vector)


cdef extern char* spti_pack_references(
    const uint32_t* numbers, int64_t count, int64_t plain_size, char* out, bint is_vector
) noexcept nogil:
    return pack_references_apart(pack, is_vector, numbers, count, plain_size, out, is_vector)


# Afterwards the lengths and the literals add up to `count`, and the runs to no more than the literals.
cdef inline bint take_references(Span* rest, int64_t count, References* taken, bint is_vector) noexcept nogil:
    cdef uint64_t in_runs = 0, referred = 0
    cdef int64_t i
    if not holds(rest, ROW_NUMBER_SIZE):
        return False
    taken.count = take_number(rest, ROW_NUMBER_SIZE)
    if not (
        taken.count <= MOST_REFERENCES and spti_unpack_plane(rest, taken.count, taken.runs, is_vector)
        and spti_unpack_plane(rest, taken.count, taken.lengths, is_vector)
        and spti_unpack_plane(rest, taken.count, taken.distances, is_vector)
    ):
        return False
    for i in range(taken.count):
        in_runs += taken.runs[i]
        referred += <uint64_t>taken.lengths[i] + SHORTEST
    if in_runs + referred > <uint64_t>count:
        return False
    taken.literal_count = count - referred
    return spti_unpack_plane(rest, taken.literal_count, taken.literals, is_vector)


# Copies up to eight numbers too many, and returns the end of those that were asked for.
cdef inline uint32_t* copy_numbers(uint32_t* target, const uint32_t* source, int64_t count) noexcept nogil:
    cdef int64_t copied = LANES
    store_lanes(target, load_lanes(source))
    while copied < count:
        store_lanes(target + copied, load_lanes(source + copied))
        copied += LANES
    return target + count


cdef bint unpack(Span* rest, int64_t count, uint32_t* numbers, bint is_vector) noexcept nogil:
    cdef References taken
    cdef const uint32_t* literal = taken.literals
    cdef uint32_t* out = numbers
    cdef int64_t i, length, distance
    if not take_references(rest, count, &taken, is_vector):
        return False
    for i in range(taken.count):
        out = copy_numbers(out, literal, taken.runs[i])
        literal += taken.runs[i]
        length, distance = taken.lengths[i] + SHORTEST, <int64_t>taken.distances[i] + 1
        if distance > out - numbers:
            return False
        # A reference that overlaps its source repeats a pattern, of which each copy doubles what is there.
        while length > distance:
            out = copy_numbers(out, out - distance, distance)
            length, distance = length - distance, 2 * distance
        out = copy_numbers(out, out - distance, length)
    copy_numbers(out, literal, numbers + count - out)
    return True


cdef extern bint spti_unpack_references(Span* rest, int64_t count, uint32_t* numbers, bint is_vector) noexcept nogil:
    return unpack_references_apart(unpack, is_vector, rest, count, numbers, is_vector)
