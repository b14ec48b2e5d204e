# An item is a slice of a record's key above the record's number. Items are radix-sorted on that
# slice, and any that tie go round again on the next, so the cost does not grow with the key's width.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from sptstore.engine.base cimport bit_length, load_word, store_result


cdef enum:
    NUMBER_BITS = 24
    NUMBER_MASK = (1 << NUMBER_BITS) - 1
    PASSES = 3
    MAX_DIGIT_BITS = 11
    INSERTION_LIMIT = 32


cdef struct Records:
    const RecordFormat* format
    const char* data


# Numbers ascend among equal keys, so comparing whole items is stable.
cdef void insertion_sort(int64_t* items, int64_t count) noexcept nogil:
    cdef int64_t i, hole, item
    for i in range(1, count):
        item, hole = items[i], i
        while hole and items[hole - 1] > item:
            items[hole] = items[hole - 1]
            hole -= 1
        items[hole] = item


cdef void radix_sort(int64_t* items, int64_t* spare, int64_t count, int digit_bits) noexcept nogil:
    cdef uint32_t counts[PASSES][1 << MAX_DIGIT_BITS]
    cdef uint32_t* places
    cdef uint32_t total, size
    cdef uint64_t key, digit, mask = (1 << digit_bits) - 1
    cdef int64_t* source = items
    cdef int64_t* target = spare
    cdef int64_t i, item
    cdef int step, shift
    for step in range(PASSES):
        memset(counts[step], 0, (mask + 1) * sizeof(uint32_t))
    for i in range(count):
        key = <uint64_t>items[i] >> NUMBER_BITS
        counts[0][key & mask] += 1
        key >>= digit_bits
        counts[1][key & mask] += 1
        counts[2][key >> digit_bits] += 1
    for step in range(PASSES):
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


cdef void sort_from_bit(
    Records records, int64_t* items, int64_t* spare, int64_t count, int word, int known_bits
) noexcept nogil:
    cdef int64_t i, number, run, size = records.format.size
    if known_bits == records.format.word_bits[word]:
        word, known_bits = word + 1, 0
        if word == records.format.words:
            return
    cdef int bits = records.format.word_bits[word] - known_bits
    if count <= INSERTION_LIMIT:
        bits = min(bits, 63 - NUMBER_BITS)
    else:
        bits = min(bits, PASSES * min(bit_length(count), <int>MAX_DIGIT_BITS))

    cdef uint64_t key
    cdef const char* words = records.data + 8 * word
    for i in range(count):
        number = items[i] & NUMBER_MASK
        key = load_word(words + number * size) << known_bits >> (64 - bits)
        store_result(items + i, key << NUMBER_BITS | number)
    if count <= INSERTION_LIMIT:
        insertion_sort(items, count)
    else:
        radix_sort(items, spare, count, (bits + PASSES - 1) // PASSES)

    known_bits += bits
    if word + 1 == records.format.words and known_bits == records.format.word_bits[word]:
        return
    run = 0
    for i in range(1, count + 1):
        if i == count or (items[i] ^ items[run]) > NUMBER_MASK:
            if i - run > 1:
                sort_from_bit(records, items + run, spare, i - run, word, known_bits)
            run = i


cdef extern void spti_order_records(
    const RecordFormat* format, const char* records, int64_t count, int known_bits, int64_t* order, int64_t* spare
) noexcept nogil:
    cdef Records bucket
    cdef int64_t i
    bucket.format, bucket.data = format, records
    for i in range(count):
        order[i] = i
    sort_from_bit(bucket, order, spare, count, 0, known_bits)
    for i in range(count):
        order[i] &= NUMBER_MASK
