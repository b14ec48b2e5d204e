# Runs: batches in a spill file, each column after column.

from libc.stdint cimport int64_t, uint8_t

from sptstore.engine.base cimport MAX_LEVELS, SPT_INT32, SPT_INT64, SPT_UINT16, SPT_UINT8, spt_dtype, spt_status
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.entries cimport Entries
from sptstore.engine.stream.flow cimport Flow
from sptstore.engine.stream.spill_file cimport SpillFile


# Plain data, so that it can be sent to another process.
cdef struct Run:
    int64_t file    # its number in the list
    int64_t offset
    int64_t length  # of each column
    int64_t begin   # the entries that are still wanted
    int64_t end
    int shift       # to add to each coordinate as it is read
    uint8_t sizes[MAX_LEVELS]  # of a coordinate in each column: 1, 2, 4 or 8


# Start from all zeros. The functions here take the rank, the value type and the budget from a flow.
cdef struct Runs:
    Run* items
    int64_t count
    int64_t capacity
    SpillFile* files  # new runs go to the first
    int64_t file_count


cdef extern spt_status spti_runs_new(Job* job, Runs* runs, int64_t file_count) noexcept nogil
cdef extern void spti_runs_release(Runs* runs) noexcept nogil
# A new run at the end of the list, zeroed; or NULL.
cdef extern Run* spti_runs_add(Job* job, Runs* runs) noexcept nogil

# Adds a run with room for `length` entries whose coordinates have these sizes, or without any those that the
# flow's shape needs. NULL on failure.
cdef extern Run* spti_run_reserve(const Flow* flow, Runs* runs, const int* sizes, int64_t length) noexcept nogil
# Stores a batch with contiguous columns from entry `start` on.
cdef extern spt_status spti_run_write(
    const Flow* flow, Runs* runs, const Run* run, int64_t start, const Entries* batch) noexcept nogil
# Moves the run's next `count` entries to the end of a batch that has room for them.
cdef extern spt_status spti_run_read(
    const Flow* flow, const Runs* runs, Run* run, int64_t count, Entries* batch) noexcept nogil
cdef extern spt_status spti_run_coordinate(
    const Flow* flow, const Runs* runs, const Run* run, int column, int64_t entry, int64_t* coordinate) noexcept nogil
# For a sorted run: how many of its next `count` entries are below `key` in their first `columns` columns or, if
# `inclusive`, not above it.
cdef extern spt_status spti_run_count_before(
    const Flow* flow, const Runs* runs, const Run* run, const int64_t* key, int columns, bint inclusive, int64_t* count
) noexcept nogil


cdef inline spt_dtype coordinate_dtype(int size) noexcept nogil:
    if size <= 2:
        return SPT_UINT8 if size == 1 else SPT_UINT16
    return SPT_INT32 if size == 4 else SPT_INT64
