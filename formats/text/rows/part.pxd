# One of several stretches of a file of rows, cut between rows, so that each can be read by itself.

from libc.stdint cimport int64_t

from formats.text.rows.opening cimport RowsFile
from sptstore.engine.base cimport spt_status
from sptstore.engine.base.job cimport Job


cdef struct TextPart:
    Job* job
    int descriptor
    int64_t uncounted  # the bytes before the part, whose lines the reader has not counted
    int64_t offset     # of the next byte to be read
    int64_t end


# Whether the file can be cut into parts that are read independently.
cdef extern bint spti_can_part_rows(const RowsFile* rows) noexcept nogil
# Makes a file whose rows have not been read give only those of one part. `text` outlives the file.
cdef extern spt_status spti_part_rows(RowsFile* rows, int part, int parts, TextPart* text) noexcept nogil
# Makes the line of the job's failure count from the start of the file.
cdef extern void spti_place_failure(const TextPart* text) noexcept nogil
