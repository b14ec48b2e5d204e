# The sort's working form: each entry as one record, its keys packed into 64-bit words and its
# payloads behind them.
#
# A key takes only the bits that its range needs. Words fill from their top bit and no key spans
# two, so comparing words in turn compares keys in turn.

from libc.stdint cimport int64_t, uint64_t

from sptstore.engine.base cimport MAX_LEVELS
from sptstore.engine.base.array cimport Array
from sptstore.engine.model.columns cimport Bounds


# Where in a record a key is.
cdef struct KeyPlace:
    uint64_t low  # subtracted from the key
    int word
    int shift
    int bits      # 0 for a constant key


cdef struct RecordFormat:
    int keys      # the first columns
    int columns
    int words
    int64_t size  # of a record, in bytes
    int word_bits[MAX_LEVELS]
    KeyPlace places[MAX_LEVELS]


cdef extern void spti_plan_records(
    RecordFormat* format, const Array* columns, const Bounds* bounds, int keys, int column_count) noexcept nogil
# One word of at most STRIP entries. Only its top `bits` bits need be right.
cdef extern void spti_pack_word(
    const RecordFormat* format, const Array* columns, int word, int bits, int64_t start, int64_t count, uint64_t* out
) noexcept nogil
# Writes at most STRIP entries to the records numbered `slots`. `first_words` is used up.
cdef extern void spti_write_records(
    const RecordFormat* format, char* records, const int64_t* slots,
    const Array* columns, int64_t start, int64_t count, uint64_t* first_words) noexcept nogil
# The reverse: the records numbered `slots` become the entries from `start` on.
cdef extern void spti_read_records(
    const RecordFormat* format, char* records, const int64_t* slots,
    const Array* columns, int64_t start, int64_t count) noexcept nogil
