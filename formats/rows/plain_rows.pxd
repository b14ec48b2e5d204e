# The fast path: rows of plain numbers with any blanks between them and any line ending.

from libc.stdint cimport int64_t

from formats.numbers.classify cimport Bitmaps
from formats.rows.row cimport RowFormat
from sptstore.engine.model.entries cimport Entries


# Appends rows from `offset` on, one for each line, and returns the offset of the first line that it
# leaves to spti_scan_row. It never reports an error itself.
cdef extern int64_t spti_scan_plain_rows(
    const RowFormat* rows, const char* text, const Bitmaps* bitmaps, int64_t offset, int64_t length, Entries* entries
) noexcept nogil
