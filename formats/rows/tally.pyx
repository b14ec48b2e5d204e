from libc.stdint cimport INT64_MAX
from libc.string cimport memset

from formats.options cimport FROM_ONE, SPTENSOR
from formats.rows.chunk cimport spti_line_of_entry
from formats.rows.header cimport UNDECLARED
from sptstore.engine.base cimport SPT_OK
from sptstore.engine.base.array cimport index_at, set_index
from sptstore.engine.base.job cimport failure, spti_fail_at
from sptstore.engine.base.parallel cimport NO_FAULT
from sptstore.engine.ops.symmetry cimport GENERAL, SKEW_SYMMETRIC, spti_find_unmirrorable


cdef extern void spti_census_start(Census* census, const Header* header) noexcept nogil:
    cdef int dimension
    memset(census, 0, sizeof(Census))
    for dimension in range(header.rank):
        census.high[dimension] = -2
    census.cell[0] = header.symmetry == SKEW_SYMMETRIC


# Drops the entry and those after it, so that later checks can only find an earlier fault.
cdef int64_t stop_at(const Census* census, const Header* header, Chunk* chunk, int64_t entry) noexcept nogil:
    chunk.entries.count = entry
    return census.lines + spti_line_of_entry(&header.rows, chunk, entry)


# Column by column; for a symmetric matrix, each from its diagonal down.
cdef void number_cells(Census* census, const Header* header, Chunk* chunk) noexcept nogil:
    cdef int64_t* cell = census.cell
    cdef int64_t entry
    cdef int dimension
    for entry in range(chunk.entries.count):
        for dimension in range(header.rank):
            set_index(&chunk.entries.columns[dimension], entry, cell[dimension])
        dimension = 0
        cell[0] += 1
        while cell[dimension] == header.sizes[dimension] and dimension + 1 < header.rank:
            cell[dimension + 1] += 1
            cell[dimension] = 0 if header.symmetry == GENERAL else cell[1] + (header.symmetry == SKEW_SYMMETRIC)
            dimension += 1


cdef inline int64_t size_of(const Header* header, int dimension) noexcept nogil:
    return header.sizes[dimension] if header.has_sizes else INT64_MAX


cdef spt_status refuse_both_bases(Job* job, const Census* census) noexcept nogil:
    return spti_fail_at(
        job, census.first_zero_line,
        "the file has an index 0 and also an index equal to its size, so it fits neither `index_base`; check `shape`")


cdef spt_status check_entry(Job* job, Census* census, const Header* header, Chunk* chunk, int64_t entry) noexcept nogil:
    cdef int64_t coordinate, size
    cdef int dimension
    for dimension in range(header.rank):
        coordinate, size = index_at(&chunk.entries.columns[dimension], entry), size_of(header, dimension)
        if coordinate >= size:
            return spti_fail_at(
                job, stop_at(census, header, chunk, entry),
                "the index %ld in column %d is beyond the size %ld; check `shape` and `index_base`",
                coordinate + header.rows.base, dimension + 1, size)
        if coordinate < 0 and header.base == FROM_ONE:
            return spti_fail_at(
                job, stop_at(census, header, chunk, entry),
                "index 0 in a file that counts from 1; if it counts from 0, set `index_base` to 0")
        if coordinate < 0 and not census.first_zero_line:
            census.first_zero_line = census.lines + spti_line_of_entry(&header.rows, chunk, entry)
        census.reaches_size |= coordinate == size - 1
        if census.first_zero_line and census.reaches_size:
            chunk.entries.count = entry
            return refuse_both_bases(job, census)
    return SPT_OK


# Entries are looked at one by one only when the chunk's bounds show that something is new or wrong.
cdef spt_status check_indices(Job* job, Census* census, const Header* header, Chunk* chunk) noexcept nogil:
    cdef bint suspicious = False, reaches_size = False
    cdef int64_t entry
    cdef int dimension
    for dimension in range(header.rank):
        census.has_negative[dimension] |= chunk.has_negative[dimension]
        census.high[dimension] = max(census.high[dimension], chunk.high[dimension])
        suspicious |= chunk.high[dimension] >= size_of(header, dimension)
        suspicious |= chunk.has_negative[dimension] and not census.first_zero_line
        reaches_size |= chunk.high[dimension] == size_of(header, dimension) - 1
    for entry in range(chunk.entries.count if suspicious or (reaches_size and census.first_zero_line) else 0):
        if check_entry(job, census, header, chunk, entry):
            return failure(job)
    census.reaches_size |= reaches_size
    return SPT_OK


cdef extern spt_status spti_census_take(Job* job, Census* census, const Header* header, Chunk* chunk) noexcept nogil:
    cdef spt_status status = failure(&chunk.job)
    cdef const char* reason = NULL
    if chunk.first_line:
        census.lines = chunk.first_line - 1
    if status:
        job.error = chunk.job.error
        job.error.line += census.lines if job.error.line else 0
    if header.count != UNDECLARED and chunk.entries.count > header.count - census.rows:
        status = spti_fail_at(
            job, stop_at(census, header, chunk, header.count - census.rows),
            "more entries than the %ld that the header declares", header.count)
    if header.is_array:
        number_cells(census, header, chunk)
    else:
        status = check_indices(job, census, header, chunk) or status
    cdef int64_t entry = spti_find_unmirrorable(&chunk.entries, header.symmetry, &reason)
    if entry != NO_FAULT:
        status = spti_fail_at(job, stop_at(census, header, chunk, entry), "%s", reason)
    census.rows += chunk.entries.count
    census.lines += chunk.lines
    return status


cdef extern spt_status spti_census_join(
    Job* job, Census* census, const Header* header, const Census* later
) noexcept nogil:
    cdef int dimension
    for dimension in range(header.rank):
        census.has_negative[dimension] |= later.has_negative[dimension]
        census.high[dimension] = max(census.high[dimension], later.high[dimension])
    if later.first_zero_line and not census.first_zero_line:
        census.first_zero_line = census.lines + later.first_zero_line
    census.reaches_size |= later.reaches_size
    census.rows += later.rows
    census.lines += later.lines
    if header.count != UNDECLARED and census.rows > header.count:
        return spti_fail_at(job, 0, "more entries than the %ld that the header declares", header.count)
    return refuse_both_bases(job, census) if census.first_zero_line and census.reaches_size else SPT_OK


cdef bint first_row_could_be_sizes(const Census* census, const Header* header) noexcept nogil:
    cdef int dimension
    for dimension in range(header.rank):
        if census.high[dimension] + header.rows.base > header.suspect_sizes[dimension]:
            return False
    return header.suspect_count > 0 and header.suspect_count == census.rows - 1


cdef spt_status decide_base(Job* job, Census* census, const Header* header) noexcept nogil:
    cdef int dimension
    census.shift = census.first_zero_line != 0
    if header.dialect == SPTENSOR:
        if census.rows and not census.shift and not census.reaches_size:
            return spti_fail_at(
                job, header.line, "the indices could count from 0 (GenTen) or 1 (Tensor Toolbox); set `index_base`")
        return SPT_OK
    for dimension in range(header.rank):
        if census.shift and not census.has_negative[dimension]:
            return spti_fail_at(
                job, census.first_zero_line,
                "index 0 occurs in some columns but not all, so it is unclear where indices start; set `index_base`")
    return SPT_OK


cdef extern spt_status spti_census_finish(Job* job, Census* census, const Header* header) noexcept nogil:
    cdef int dimension
    if census.rows < header.count:
        return spti_fail_at(job, 0, "the file ends after %ld of %ld entries", census.rows, header.count)
    if first_row_could_be_sizes(census, header):
        return spti_fail_at(
            job, header.line, "this row could be the sizes and the number of entries; if so remove it and give "
            "`shape`, and if it is an entry set `dialect` to frostt")
    if not header.base and decide_base(job, census, header):
        return failure(job)
    for dimension in range(header.rank):
        if header.has_sizes:
            census.shape[dimension] = header.sizes[dimension]
        else:
            census.shape[dimension] = census.high[dimension] + census.shift + 1
    return SPT_OK
