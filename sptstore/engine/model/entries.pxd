# Entries as columns: what readers yield, what the sort orders and what the packer takes.

from libc.stdint cimport int64_t
from libc.string cimport memset

from sptstore.engine.base cimport MAX_LEVELS, spt_dtype, spt_status
from sptstore.engine.base.array cimport Array, part_of, release_array
from sptstore.engine.base.job cimport Job


cdef struct Entries:
    int rank
    int64_t count  # the columns are longer while they are being filled
    Array columns[MAX_LEVELS + 1]  # `rank` columns of coordinates, then the values


# Empty columns that can grow, each as narrow as its extent allows. `entries` need not be set up.
cdef extern spt_status spti_entries_new(
    Job* job, Entries* entries, int rank, const int64_t* shape, spt_dtype dtype, int64_t capacity) noexcept nogil
# Makes room for `more` entries, in amortised constant time each.
cdef extern spt_status spti_entries_reserve(Job* job, Entries* entries, int64_t more) noexcept nogil
# `batch` has values of the same type, and coordinates that fit the columns.
cdef extern spt_status spti_entries_append(Job* job, Entries* entries, const Entries* batch) noexcept nogil
# Gives back the spare room.
cdef extern spt_status spti_entries_trim(Job* job, Entries* entries) noexcept nogil
# Adds `step` to a column's coordinates from entry `start` on.
cdef extern void spti_entries_shift(const Entries* entries, int column, int64_t start, int64_t step) noexcept nogil
# The check that coordinates from outside must pass.
cdef extern spt_status spti_entries_check(Job* job, const Entries* entries, const int64_t* shape) noexcept nogil
# The smallest shape that holds the entries, which need spti_entries_check all the same.
cdef extern spt_status spti_entries_shape(Job* job, const Entries* entries, int64_t* shape) noexcept nogil


cdef inline Array* values_of(const Entries* entries) noexcept nogil:
    return <Array*>&entries.columns[entries.rank]


# A borrowed view of a column without its spare room.
cdef inline Array filled(const Entries* entries, int column) noexcept nogil:
    return part_of(&entries.columns[column], 0, entries.count)


cdef inline void clear_entries(Entries* entries, int rank) noexcept nogil:
    entries.rank, entries.count = rank, 0
    memset(entries.columns, 0, (rank + 1) * sizeof(Array))


cdef inline void release_entries(Entries* entries) noexcept nogil:
    cdef int column
    for column in range(entries.rank + 1):
        release_array(&entries.columns[column])
    entries.count = 0
