# An item is a slice of a record's key above the record's number. Items are radix-sorted on that
# slice, and any that tie go round again on the next, so the cost does not grow with the key's width.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from sptstore.engine.base cimport bit_length, load_word, store_result


cdef enum:
    NUMBER_BITS = 24  # enough to number the records of the largest bucket
    NUMBER_MASK = (1 << NUMBER_BITS) - 1
    MAX_PASSES = 3
    MAX_DIGIT_BITS = 11  # so that the counts of all passes, 24 KiB, stay in L1
    INSERTION_LIMIT = 32


cdef struct Records:
    const RecordFormat* format
    const char* data
    int passes  # at most, for one slice


# Numbers ascend among equal keys, so comparing whole items is stable.
cdef void insertion_sort(int64_t* items, int64_t count) noexcept nogil:
    cdef int64_t i, hole, item
    for i in range(1, count):
        item, hole = items[i], i
        while hole and items[hole - 1] > item:
            items[hole] = items[hole - 1]
            hole -= 1
        items[hole] = item


cdef void radix_sort(int64_t* items, int64_t* spare, int64_t count, int bits, int passes) noexcept nogil:
    cdef int digit_bits = (bits + passes - 1) // passes
    cdef uint32_t counts[MAX_PASSES][1 << MAX_DIGIT_BITS]
    cdef uint32_t* places
    cdef uint32_t total, size
    cdef uint64_t key, digit, mask = (1 << digit_bits) - 1
    cdef int64_t* source = items
    cdef int64_t* target = spare
    cdef int64_t i, item
    cdef int step, shift
    for step in range(passes):
        memset(counts[step], 0, (mask + 1) * sizeof(uint32_t))
    for i in range(count):
        key = <uint64_t>items[i] >> NUMBER_BITS
        counts[0][key & mask] += 1
        key >>= digit_bits
        counts[1][key & mask] += 1
        if passes > 2:
            counts[2][key >> digit_bits] += 1
    for step in range(passes):
        places, shift = counts[step], NUMBER_BITS + step * digit_bits
        if places[(source[0] >> shift) & mask] == count:
            continue
        total = 0
        for digit in range(mask + 1):
            size = places[digit]
            places[digit] = total
            total += size
        for i in range(count):
            item = source[i]
            digit = (item >> shift) & mask
            target[places[digit]] = item
            places[digit] += 1
        source, target = target, source
    if source != items:
        memcpy(items, source, count * sizeof(int64_t))


# Returns how many items tied on the first slice.
cdef int64_t sort_from_bit(
    Records records, int64_t* items, int64_t* spare, int64_t count, int word, int known_bits
) noexcept nogil:
    cdef int64_t i, number, first, tied = 0, size = records.format.size
    cdef int digit_bits = min(bit_length(count), <int>MAX_DIGIT_BITS)
    if known_bits == records.format.word_bits[word]:
        word, known_bits = word + 1, 0
        if word == records.format.words:
            return 0
    cdef int bits = records.format.word_bits[word] - known_bits
    if count <= INSERTION_LIMIT:
        bits = min(bits, 63 - NUMBER_BITS)
    else:
        bits = min(bits, records.passes * digit_bits)

    cdef uint64_t key
    cdef const char* words = records.data + 8 * word
    for i in range(count):
        number = items[i] & NUMBER_MASK
        key = load_word(words + number * size) << known_bits >> (64 - bits)
        store_result(items + i, key << NUMBER_BITS | number)
    if count <= INSERTION_LIMIT:
        insertion_sort(items, count)
    else:
        radix_sort(items, spare, count, bits, 3 if bits > 2 * digit_bits else 2)

    known_bits += bits
    if word + 1 == records.format.words and known_bits == records.format.word_bits[word]:
        return 0
    records.passes, first = MAX_PASSES, 0
    for i in range(1, count + 1):
        if i == count or (items[i] ^ items[first]) > NUMBER_MASK:
            if i - first > 1:
                sort_from_bit(records, items + first, spare, i - first, word, known_bits)
                tied += i - first
            first = i
    return tied


# Keys that never rise need only turning round, with each stretch of equal ones kept as it is.
cdef bint reverse_if_falling(const char* words, int64_t size, int64_t count, int64_t* order) noexcept nogil:
    cdef int64_t i, number, first = 0
    for i in range(1, count + 1):
        if i < count and load_word(words + i * size) > load_word(words + first * size):
            return False
        if i == count or load_word(words + i * size) < load_word(words + first * size):
            for number in range(first, i):
                order[count - i + number - first] = number
            first = i
    return True


cdef extern void spti_order_records(
    const RecordFormat* format, const char* records, int64_t count, int known_bits, int64_t* order, int64_t* spare,
    bint* ties_are_common
) noexcept nogil:
    cdef Records bucket
    cdef int64_t i
    if format.words == 1 and reverse_if_falling(records, format.size, count, order):
        return
    bucket.format, bucket.data = format, records
    bucket.passes = MAX_PASSES if ties_are_common[0] else MAX_PASSES - 1
    for i in range(count):
        order[i] = i
    ties_are_common[0] |= sort_from_bit(bucket, order, spare, count, 0, known_bits) > count // 16
    for i in range(count):
        order[i] &= NUMBER_MASK
