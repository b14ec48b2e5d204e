# The checks on a file's rows that need them in order: their number, their bounds, and the evidence
# for their index base.

from libc.stdint cimport int64_t, uint64_t

from formats.text.rows.chunk cimport Chunk
from formats.text.rows.header cimport Header
from sptstore.engine.base cimport SPT_MAX_RANK, spt_status
from sptstore.engine.base.job cimport Job


# Coordinates are indices less the row format's base, which is 1 until shown otherwise.
cdef struct Tally:
    int64_t rows
    int64_t lines
    bint has_negative[SPT_MAX_RANK]
    int64_t high[SPT_MAX_RANK]
    int64_t first_zero_line  # of an index 0 while the base is open
    bint reaches_size        # some index equals its declared size
    int sides                # of the diagonal that have entries, where that matters
    int64_t cell[SPT_MAX_RANK]  # the next one of an array file
    int64_t slices           # where each line is one
    uint64_t imbalance       # a sum over the entries in which each cancels its mirror
    bint is_streamed         # entries leave as they are read, so later rows cannot change the base or add a side
    bint allows_late_base    # they can change the base all the same, since whoever has the entries will shift them
    int64_t shape[SPT_MAX_RANK]  # set at the end


cdef extern void spti_tally_start(Tally* tally, const Header* header) noexcept nogil
# Takes in the next parsed chunk and gives an array file's entries their coordinates. Fails at the
# chunk's first bad line, whatever kind of fault it has.
cdef extern spt_status spti_tally_take(Job* job, Tally* tally, const Header* header, Chunk* chunk) noexcept nogil
# Takes in the tally of the lines that follow, which were counted by themselves.
cdef extern spt_status spti_tally_join(
    Job* job, Tally* tally, const Header* header, const Tally* later) noexcept nogil
# Ends the message of a failure about the number of rows.
cdef extern spt_status spti_advise_on_count(Job* job, const Header* header) noexcept nogil
cdef extern spt_status spti_tally_finish(Job* job, Tally* tally, const Header* header) noexcept nogil
# Whether the rows so far show the index base, and rule out every other reading of the file.
cdef extern bint spti_tally_is_sure(const Tally* tally, const Header* header) noexcept nogil
