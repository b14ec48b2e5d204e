# The in-cache half of the sort: orders one bucket of records without moving them.

from libc.stdint cimport int64_t

from sptstore.engine.sort.records cimport RecordFormat


cdef enum:
    MAX_BUCKET = 1 << 18


# Fills `order` with the numbers of `count` records, stably sorted by key. The records agree in
# their first `known_bits` bits. `spare` is scratch of the same length. `ties_are_common` carries
# what one bucket showed of the data on to the next; it affects only the speed.
cdef extern void spti_order_records(
    const RecordFormat* format, const char* records, int64_t count, int known_bits, int64_t* order, int64_t* spare,
    bint* ties_are_common
) noexcept nogil
