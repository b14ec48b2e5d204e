from libc.string cimport memset

from sptstore.engine.base cimport STRIP, bit_length, load_word, store_word
from sptstore.engine.base.array cimport (
    spti_gather_elements, spti_load_indices, spti_scatter_elements, spti_store_indices, tail,
)


cdef extern void spti_plan_records(
    RecordFormat* format, const Array* columns, const Bounds* bounds, int keys, int column_count
) noexcept nogil:
    cdef KeyPlace* place
    cdef int column, word = 0
    memset(format, 0, sizeof(RecordFormat))
    for column in range(keys):
        place = &format.places[column]
        place.low = bounds[column].low
        place.bits = bit_length(bounds[column].high - place.low)
        if format.word_bits[word] + place.bits > 64:
            word += 1
        format.word_bits[word] += place.bits
        place.word = word
        place.shift = 64 - format.word_bits[word] if place.bits else 0
    format.keys, format.columns, format.words = keys, column_count, word + 1
    format.size = 8 * format.words
    for column in range(keys, column_count):
        format.size += columns[column].size


cdef extern void spti_pack_word(
    const RecordFormat* format, const Array* columns, int word, int bits, int64_t start, int64_t count, uint64_t* out
) noexcept nogil:
    cdef int64_t keys[STRIP]
    cdef KeyPlace place
    cdef int64_t i
    cdef int column
    memset(out, 0, count * sizeof(uint64_t))
    for column in range(format.keys):
        place = format.places[column]
        if place.word == word and place.bits and place.shift + place.bits > 64 - bits:
            spti_load_indices(&columns[column], start, count, keys)
            for i in range(count):
                out[i] |= (<uint64_t>keys[i] - place.low) << place.shift


cdef inline Array payload_in_records(const RecordFormat* format, char* first, const Array* column) noexcept nogil:
    cdef Array view = tail(column, 0)
    view.data, view.stride = first, format.size
    return view


cdef extern void spti_write_records(
    const RecordFormat* format, char* records, const int64_t* slots,
    const Array* columns, int64_t start, int64_t count, uint64_t* first_words
) noexcept nogil:
    cdef int64_t i, size = format.size
    cdef Array source, target
    cdef int word, column
    for word in range(format.words):
        if word:
            spti_pack_word(format, columns, word, 64, start, count, first_words)
        for i in range(count):
            store_word(records + slots[i] * size, first_words[i])
        records += 8
    for column in range(format.keys, format.columns):
        source = tail(&columns[column], start)
        target = payload_in_records(format, records, &source)
        spti_scatter_elements(&target, slots, &source, count)
        records += source.size


cdef extern void spti_read_records(
    const RecordFormat* format, char* records, const int64_t* slots,
    const Array* columns, int64_t start, int64_t count
) noexcept nogil:
    cdef uint64_t words[STRIP]
    cdef int64_t keys[STRIP]
    cdef int64_t i, size = format.size
    cdef uint64_t mask
    cdef KeyPlace place
    cdef Array source, target
    cdef int column, word = -1
    for column in range(format.keys):
        place = format.places[column]
        if place.word != word:
            word = place.word
            for i in range(count):
                words[i] = load_word(records + slots[i] * size + 8 * word)
        mask = ~<uint64_t>0 >> (64 - place.bits) if place.bits else 0
        for i in range(count):
            keys[i] = ((words[i] >> place.shift) & mask) + place.low
        spti_store_indices(&columns[column], start, count, keys)
    records += 8 * format.words
    for column in range(format.keys, format.columns):
        target = tail(&columns[column], start)
        source = payload_in_records(format, records, &target)
        spti_gather_elements(&target, &source, slots, count)
        records += target.size
