from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcpy, memset

from formats.spt cimport BLOCK_ROWS, holds, low_bits, put_number, take_number
from formats.spt.encodings cimport (
    DICTIONARY, ROW_NUMBER_SIZE, integer_column, is_wide_float, put_inner_integers, stored_word, take_apart,
    take_inner_integers, word, word_at,
)


cdef enum:
    DICTIONARY_SAMPLE = 256
    TAG_BITS = 10
    ROUNDING_BITS = 16   # of a float64, in which sums of the same terms may differ
    FEWEST_REPEATS = 3   # in a sample. Were every word there twice, it would have about 16.
    SLOT_BITS = 13
    MOST_PROBES = 64     # only words that were chosen to collide come near it
    CODE_SIZE = 2
    # Words are listed by frequency if one fills such a share of the rows, and on average each fills so many.
    COMMON_SHARE = 5
    MEAN_FREQUENCY = 8


# A column's words, numbered in the order in which they first come.
cdef struct Distinct:
    int64_t count
    uint64_t words[BLOCK_ROWS]
    uint32_t frequencies[BLOCK_ROWS]
    uint16_t of_row[BLOCK_ROWS]


cdef struct Dictionary:
    int64_t count
    int has_signs  # each code's lowest bit is its word's sign, and the words are magnitudes
    uint64_t words[BLOCK_ROWS]
    uint16_t codes[BLOCK_ROWS]  # by a distinct word's number


cdef inline uint64_t hashed(uint64_t bits) noexcept nogil:
    return (bits ^ bits >> 32) * 0x9E3779B97F4A7C15ULL


cdef extern Repeats spti_repeats(const Words* words) noexcept nogil:
    cdef uint32_t tags[1 << TAG_BITS]
    cdef uint64_t hash, mask = low_bits(8 * words.size - is_wide_float(words.dtype))
    cdef int64_t i, row, size = 0, repeats = 0
    cdef uint32_t tag
    if words.count <= 2 * DICTIONARY_SAMPLE:
        return MANY_REPEATS
    if words.size == 8 and is_wide_float(words.dtype):
        mask -= low_bits(ROUNDING_BITS)
    memset(tags, 0, sizeof(tags))
    for i in range(DICTIONARY_SAMPLE):
        # Triangular numbers are distinct, and lie at all sorts of distances from each other.
        row = i * (i + 1) // 2 % BLOCK_ROWS
        if row < words.count:
            hash = hashed(word_at(words, row) & mask)
            tag = hash >> 22 | 1
            repeats += tags[hash >> (64 - TAG_BITS)] == tag
            tags[hash >> (64 - TAG_BITS)] = tag
            size += 1
    return MANY_REPEATS if repeats >= size // 4 else SOME_REPEATS if repeats >= FEWEST_REPEATS else NO_REPEATS


# Returns False if too many words collide.
cdef bint find_distinct(const word* words, int64_t rows, Distinct* distinct) noexcept nogil:
    cdef uint16_t slots[(1 << SLOT_BITS) + MOST_PROBES]  # a word's number + 1
    cdef int64_t row, slot, first_slot, number, count = 0
    cdef uint64_t wanted
    memset(slots, 0, sizeof(slots))
    for row in range(rows):
        wanted = words[row]
        slot = first_slot = hashed(wanted) >> (64 - SLOT_BITS)
        number = slots[slot] - 1
        while number < 0 or distinct.words[number] != wanted:
            if number < 0:
                distinct.words[count], distinct.frequencies[count] = wanted, 0
                number, count = count, count + 1
                slots[slot] = count
                break
            slot += 1
            if slot == first_slot + MOST_PROBES:
                return False
            number = slots[slot] - 1
        distinct.of_row[row] = number
        distinct.frequencies[number] += 1
    distinct.count = count
    return True


# Lists the numbers of some keys, in ascending order of the keys. It is a radix sort, from the lowest byte up.
cdef void sort_keys(const uint64_t* keys, int64_t count, uint16_t* order) noexcept nogil:
    cdef uint16_t before[BLOCK_ROWS]
    cdef uint16_t starts[256]
    cdef uint64_t varying = 0
    cdef int64_t i, byte, total, shift
    for i in range(count):
        order[i] = i
        varying |= keys[i] ^ keys[0]
    for shift in range(0, 64, 8):
        if <uint8_t>(varying >> shift) == 0:
            continue
        memset(starts, 0, sizeof(starts))
        for i in range(count):
            starts[<uint8_t>(keys[i] >> shift)] += 1
        total = 0
        for byte in range(256):
            starts[byte], total = total, total + starts[byte]
        memcpy(before, order, count * sizeof(uint16_t))
        for i in range(count):
            byte = <uint8_t>(keys[before[i]] >> shift)
            order[starts[byte]] = before[i]
            starts[byte] += 1


cdef bint is_skewed(const Distinct* distinct, int64_t rows) noexcept nogil:
    cdef uint32_t highest = 0
    cdef int64_t i
    for i in range(distinct.count):
        highest = max(highest, distinct.frequencies[i])
    return highest * COMMON_SHARE >= rows and distinct.count * MEAN_FREQUENCY <= rows


# Common words get short codes.
cdef void list_by_frequency(const Distinct* distinct, Dictionary* dictionary) noexcept nogil:
    cdef uint16_t order[BLOCK_ROWS]
    cdef int64_t i
    for i in range(distinct.count):
        dictionary.words[i] = BLOCK_ROWS - distinct.frequencies[i]
    sort_keys(dictionary.words, distinct.count, order)
    dictionary.count, dictionary.has_signs = distinct.count, False
    for i in range(distinct.count):
        dictionary.words[i], dictionary.codes[order[i]] = distinct.words[order[i]], i


# Words that are close come together, so the dictionary packs well as differences.
cdef void list_by_magnitude(const Words* words, const Distinct* distinct, Dictionary* dictionary) noexcept nogil:
    cdef uint16_t order[BLOCK_ROWS]
    cdef uint64_t bits, varying = 0, sign = <uint64_t>is_wide_float(words.dtype) << (8 * words.size - 1)
    cdef int64_t i, count = 0
    for i in range(distinct.count):
        varying |= distinct.words[i] ^ distinct.words[0]
    sign &= varying
    for i in range(distinct.count):
        dictionary.words[i] = distinct.words[i] & ~sign
    sort_keys(dictionary.words, distinct.count, order)
    dictionary.has_signs = sign != 0
    for i in range(distinct.count):
        bits = distinct.words[order[i]]
        if count == 0 or bits & ~sign != dictionary.words[count - 1]:
            dictionary.words[count] = bits & ~sign
            count += 1
        dictionary.codes[order[i]] = (count - 1) << dictionary.has_signs | (bits & sign != 0)
    dictionary.count = count


cdef extern char* spti_put_dictionary(const Words* words, char* out) noexcept nogil:
    cdef uint16_t codes[BLOCK_ROWS]
    cdef Dictionary dictionary
    cdef Distinct distinct
    cdef int64_t row
    cdef bint is_hashed
    if words.size == 8:
        is_hashed = find_distinct(<const uint64_t*>words.data, words.count, &distinct)
    else:
        is_hashed = find_distinct(<const uint32_t*>words.data, words.count, &distinct)
    # Every column has a word, but the compiler would warn that none might be listed.
    if not is_hashed or distinct.count <= 0:
        return NULL
    if is_skewed(&distinct, words.count):
        list_by_frequency(&distinct, &dictionary)
    else:
        list_by_magnitude(words, &distinct, &dictionary)
    for row in range(words.count):
        codes[row] = dictionary.codes[distinct.of_row[row]]
    cdef Array listed = integer_column(dictionary.words, dictionary.count, words.size, sizeof(uint64_t))
    listed.dtype = words.dtype
    out = put_number(put_number(out, dictionary.count, ROW_NUMBER_SIZE), dictionary.has_signs, 1)
    out = words.put_inner(&listed, DICTIONARY, out, words.is_vector)
    return put_inner_integers(words, integer_column(codes, words.count, CODE_SIZE, CODE_SIZE), out)


cdef inline void look_up(
    const stored_word* words, int64_t word_count, bint has_signs, const uint16_t* codes, const Array* column
) noexcept nogil:
    cdef stored_word with_signs[2 * BLOCK_ROWS]
    cdef stored_word* out = <stored_word*>column.data
    cdef int64_t i, count = column.length
    if has_signs:
        for i in range(word_count):
            with_signs[2 * i] = words[i]
            with_signs[2 * i + 1] = words[i] ^ <uint64_t>1 << (8 * sizeof(stored_word) - 1)
        words = with_signs
    for i in range(count):
        out[i] = words[codes[i]]


cdef bint take_dictionary(Body* body, const Array* column) noexcept nogil:
    cdef uint64_t words[BLOCK_ROWS]
    cdef uint16_t codes[BLOCK_ROWS]
    cdef uint16_t highest = 0
    cdef int64_t i, count = column.length
    cdef Array listed = column[0]
    if not holds(&body.rest, ROW_NUMBER_SIZE + 1):
        return False
    listed.data = <char*>words
    listed.length = take_number(&body.rest, ROW_NUMBER_SIZE)
    cdef int has_signs = take_number(&body.rest, 1)
    if not 0 < listed.length <= count or has_signs > 1:
        return False
    if not body.take_inner(body, &listed) or not take_inner_integers(body, codes, count, CODE_SIZE):
        return False
    for i in range(count):
        highest = max(highest, codes[i])
    if highest >> has_signs >= listed.length:
        return False
    if column.size == 8:
        look_up(<const uint64_t*>words, listed.length, has_signs, codes, column)
    elif column.size == 4:
        look_up(<const uint32_t*>words, listed.length, has_signs, codes, column)
    elif column.size == 2:
        look_up(<const uint16_t*>words, listed.length, has_signs, codes, column)
    else:
        look_up(<const uint8_t*>words, listed.length, has_signs, codes, column)
    return True


cdef extern bint spti_take_dictionary(Body* body, const Array* column) noexcept nogil:
    return take_apart(take_dictionary, body.is_vector, body, column)
