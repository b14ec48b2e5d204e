from libc.stdint cimport INT32_MAX, INT64_MAX, int32_t
from libc.string cimport memcpy, memset

from formats.front.options cimport COMPLEX, FROM_ONE, PATTERN, UNSTATED_BASE
from formats.text.rows.chunk cimport spti_line_of_entry
from formats.text.rows.header cimport UNDECLARED, ZERO_IN_EVERY_COLUMN, ZERO_OR_FULL_SIZE
from sptstore.engine.base cimport SPT_ERROR_LIMIT, SPT_OK, saturated_product
from sptstore.engine.base.array cimport Array, element, index_at
from sptstore.engine.base.job cimport failure, spti_explain, spti_fail, spti_fail_at, take_failure
from sptstore.engine.base.parallel cimport NO_FAULT
from sptstore.engine.model.entries cimport values_of
from sptstore.engine.transform.symmetry cimport (
    BOTH_SIDES, GENERAL, HERMITIAN, LOWER_SIDE, SKEW_SYMMETRIC, SYMMETRIC, UPPER_SIDE, spti_find_unmirrorable,
    spti_note_sides, spti_symmetry_name,
)


cdef extern void spti_tally_start(Tally* tally, const Header* header) noexcept nogil:
    cdef int dimension
    memset(tally, 0, sizeof(Tally))
    for dimension in range(header.rank):
        tally.high[dimension] = -2
    tally.cell[0] = header.symmetry == SKEW_SYMMETRIC


cdef extern spt_status spti_advise_on_count(Job* job, const Header* header) noexcept nogil:
    if header.is_array:
        return failure(job)
    return spti_explain(job, "; if the file is whole and only that count is wrong, give `check_count=False`")


# Drops the entry and those after it, so that later checks can only find an earlier fault.
cdef int64_t stop_at(const Tally* tally, const Header* header, Chunk* chunk, int64_t entry) noexcept nogil:
    chunk.entries.count = entry
    return 0 if header.rows.scan_slices else tally.lines + spti_line_of_entry(&header.rows, chunk, entry)


# Column by column; for a symmetric matrix, each from its diagonal down.
cdef void number_cells(Tally* tally, const Header* header, Chunk* chunk) noexcept nogil:
    cdef int64_t* cell = tally.cell
    cdef int64_t* coordinates
    cdef int64_t i, first, run, done = 0
    cdef int dimension
    while done < chunk.entries.count:
        run = max(1, min(chunk.entries.count - done, header.sizes[0] - cell[0]))
        for dimension in range(header.rank):
            coordinates, first = <int64_t*>chunk.entries.columns[dimension].data + done, cell[dimension]
            for i in range(run):
                coordinates[i] = first if dimension else first + i
        dimension = 0
        cell[0] += run
        done += run
        while cell[dimension] == header.sizes[dimension] and dimension + 1 < header.rank:
            cell[dimension + 1] += 1
            cell[dimension] = 0 if header.symmetry == GENERAL else cell[1] + (header.symmetry == SKEW_SYMMETRIC)
            dimension += 1


# An entry adds a hash of its value and its two indices, in either order, times their difference.
cdef uint64_t imbalance_of(const Chunk* chunk, bint has_values) noexcept nogil:
    cdef const int32_t* rows = <const int32_t*>chunk.entries.columns[0].data
    cdef const int32_t* columns = <const int32_t*>chunk.entries.columns[1].data
    cdef const Array* values = values_of(&chunk.entries)
    cdef uint64_t row, column, mixed, bits = 0, total = 0
    cdef int64_t i
    for i in range(chunk.entries.count):
        row, column = rows[i], columns[i]
        if has_values:
            memcpy(&bits, element(values, i), min(values.size, <int64_t>sizeof(bits)))
        mixed = ((max(row, column) << 32 | min(row, column)) ^ bits ^ bits >> 32) * 0x9E3779B97F4A7C15ULL
        total += (row - column) * ((mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9ULL >> 16 | 1)
    return total


cdef spt_status number_slices(Job* job, Tally* tally, const Header* header, Chunk* chunk) noexcept nogil:
    cdef int32_t* slices = <int32_t*>chunk.entries.columns[0].data
    cdef int32_t first = tally.slices
    cdef int64_t i
    if chunk.slices > INT32_MAX - tally.slices:
        return spti_fail(job, SPT_ERROR_LIMIT, "the file has more lines than the limit of 2^31 - 1")
    for i in range(chunk.entries.count):
        slices[i] += first
    chunk.high[0] += first if chunk.entries.count else 0
    tally.slices += chunk.slices
    if header.lists_mirrors:
        tally.imbalance += imbalance_of(chunk, header.rows.field != PATTERN)
    if header.has_sizes and chunk.high[0] >= header.sizes[0]:
        return spti_fail_at(job, 0, "the file has more lines of entries than its %ld rows", header.sizes[0])
    return SPT_OK


cdef inline int64_t most_listed(const Header* header) noexcept nogil:
    return INT64_MAX if header.count == UNDECLARED else saturated_product(header.count, 1 + header.may_list_mirrors)


cdef inline int64_t size_of(const Header* header, int dimension) noexcept nogil:
    return header.sizes[dimension] if header.has_sizes else INT64_MAX


cdef spt_status refuse_both_bases(Job* job, const Tally* tally) noexcept nogil:
    return spti_fail_at(
        job, tally.first_zero_line,
        "the file has an index 0 and also an index equal to its size, so it fits neither `index_base`; check `shape`")


cdef spt_status check_entry(Job* job, Tally* tally, const Header* header, Chunk* chunk, int64_t entry) noexcept nogil:
    cdef bint is_base_fixed = tally.is_streamed and not tally.allows_late_base
    cdef int64_t coordinate, size
    cdef int dimension
    for dimension in range(header.rank):
        coordinate, size = index_at(&chunk.entries.columns[dimension], entry), size_of(header, dimension)
        if coordinate >= size:
            return spti_fail_at(
                job, stop_at(tally, header, chunk, entry),
                "the index %ld in column %d is beyond the size %ld; check `shape` and `index_base`",
                coordinate + header.rows.base, dimension + 1, size)
        if coordinate < 0 and is_base_fixed and not (header.base or tally.first_zero_line):
            return spti_fail_at(
                job, stop_at(tally, header, chunk, entry),
                "index 0 after rows that were taken to count from 1; if the file counts from 0, set `index_base` to 0")
        if coordinate < 0 and header.base == FROM_ONE:
            return spti_fail_at(
                job, stop_at(tally, header, chunk, entry),
                "index 0 in a file that counts from 1; if it counts from 0, set `index_base` to 0")
        if coordinate < 0 and not tally.first_zero_line:
            tally.first_zero_line = tally.lines + spti_line_of_entry(&header.rows, chunk, entry)
        tally.reaches_size |= coordinate == size - 1
        if tally.first_zero_line and tally.reaches_size:
            chunk.entries.count = entry
            return refuse_both_bases(job, tally)
    return SPT_OK


# Entries are looked at one by one only when the chunk's bounds show that something is new or wrong.
cdef spt_status check_indices(Job* job, Tally* tally, const Header* header, Chunk* chunk) noexcept nogil:
    cdef bint suspicious = False, reaches_size = False
    cdef int64_t entry
    cdef int dimension
    for dimension in range(header.rank):
        tally.has_negative[dimension] |= chunk.has_negative[dimension]
        tally.high[dimension] = max(tally.high[dimension], chunk.high[dimension])
        suspicious |= chunk.high[dimension] >= size_of(header, dimension)
        suspicious |= chunk.has_negative[dimension] and not tally.first_zero_line
        reaches_size |= chunk.high[dimension] == size_of(header, dimension) - 1
    if suspicious or (reaches_size and tally.first_zero_line):
        for entry in range(chunk.entries.count):
            if check_entry(job, tally, header, chunk, entry):
                return failure(job)
    tally.reaches_size |= reaches_size
    return SPT_OK


cdef spt_status note_sides(Job* job, Tally* tally, const Header* header, const Chunk* chunk) noexcept nogil:
    if not header.notes_sides or tally.sides == BOTH_SIDES:
        return SPT_OK
    if spti_note_sides(job, &chunk.entries, &tally.sides):
        return failure(job)
    if tally.sides == BOTH_SIDES and tally.is_streamed and header.symmetry != GENERAL:
        return spti_fail_at(
            job, 0, "the file's first entries are on one side of the diagonal and later ones on the other, so a stream "
            "cannot tell whether they are mirrors; if it lists both triangles set `symmetry` to general, and if not "
            "convert it first")
    return SPT_OK


cdef extern spt_status spti_tally_take(Job* job, Tally* tally, const Header* header, Chunk* chunk) noexcept nogil:
    cdef spt_status status = failure(&chunk.job)
    cdef const char* reason = NULL
    if chunk.first_line:
        tally.lines = chunk.first_line - 1
    if status:
        take_failure(job, &chunk.job)
        job.error.line += tally.lines if job.error.line else 0
    if header.rows.scan_slices and (status or number_slices(job, tally, header, chunk)):
        return failure(job)
    if chunk.entries.count > most_listed(header) - tally.rows:
        status = spti_fail_at(
            job, stop_at(tally, header, chunk, most_listed(header) - tally.rows),
            "more entries than the %ld that the header declares", header.count)
        spti_advise_on_count(job, header)
    if header.is_array:
        number_cells(tally, header, chunk)
    else:
        status = check_indices(job, tally, header, chunk) or status
    cdef int64_t entry = spti_find_unmirrorable(&chunk.entries, header.symmetry, &reason)
    if entry != NO_FAULT:
        status = spti_fail_at(job, stop_at(tally, header, chunk, entry), reason)
    status = status or note_sides(job, tally, header, chunk)
    tally.rows += chunk.entries.count
    tally.lines += chunk.lines
    return status


cdef extern spt_status spti_tally_join(
    Job* job, Tally* tally, const Header* header, const Tally* later
) noexcept nogil:
    cdef int dimension
    for dimension in range(header.rank):
        tally.has_negative[dimension] |= later.has_negative[dimension]
        tally.high[dimension] = max(tally.high[dimension], later.high[dimension])
    if later.first_zero_line and not tally.first_zero_line:
        tally.first_zero_line = tally.lines + later.first_zero_line
    tally.reaches_size |= later.reaches_size
    tally.sides |= later.sides
    tally.rows += later.rows
    tally.lines += later.lines
    tally.slices += later.slices
    tally.imbalance += later.imbalance
    if tally.rows > most_listed(header):
        spti_fail_at(job, 0, "more entries than the %ld that the header declares", header.count)
        return spti_advise_on_count(job, header)
    return refuse_both_bases(job, tally) if tally.first_zero_line and tally.reaches_size else SPT_OK


cdef bint within_first_row(const Tally* tally, const Header* header) noexcept nogil:
    cdef int dimension
    for dimension in range(header.rank):
        if tally.high[dimension] + header.rows.base > header.suspect_sizes[dimension]:
            return False
    return True


cdef bint shows_base(const Tally* tally, const Header* header) noexcept nogil:
    cdef int dimension
    if not tally.first_zero_line:
        return tally.reaches_size
    for dimension in range(header.rank):
        if header.base_rule == ZERO_IN_EVERY_COLUMN and not tally.has_negative[dimension]:
            return False
    return True


cdef spt_status decide_base(Job* job, Tally* tally, const Header* header) noexcept nogil:
    if shows_base(tally, header):
        return SPT_OK
    if tally.first_zero_line:
        return spti_fail_at(
            job, tally.first_zero_line,
            "index 0 occurs in some columns but not all, so it is unclear where indices start; set `index_base`")
    if header.base_rule == ZERO_OR_FULL_SIZE and tally.rows:
        return spti_fail_at(
            job, header.line, "the indices could count from 0 (GenTen) or 1 (Tensor Toolbox); set `index_base`")
    return SPT_OK


cdef extern bint spti_tally_is_sure(const Tally* tally, const Header* header) noexcept nogil:
    if header.may_be_triangle and tally.sides != BOTH_SIDES:
        return False
    if header.suspect_count and tally.rows - 1 <= header.suspect_count and within_first_row(tally, header):
        return False
    return header.base != UNSTATED_BASE or shows_base(tally, header)


cdef extern spt_status spti_tally_finish(Job* job, Tally* tally, const Header* header) noexcept nogil:
    cdef int dimension
    if tally.rows < header.count:
        spti_fail_at(job, 0, "the file ends after %ld of %ld entries", tally.rows, header.count)
        return spti_advise_on_count(job, header)
    if tally.imbalance:
        return spti_fail_at(
            job, 0, "some edge is not listed alike from both its ends; if the graph is directed set `symmetry` to "
            "general, and if each line is one edge set `format` to edges")
    if header.may_be_triangle and tally.sides in (LOWER_SIDE, UPPER_SIDE):
        return spti_fail_at(
            job, header.line, "all entries are on one side of the diagonal, and the file does not say whether it "
            "leaves out their mirrors; set `symmetry` to %s as CHOLMOD would, or to general",
            spti_symmetry_name(HERMITIAN if header.rows.field == COMPLEX else SYMMETRIC))
    if 0 < header.suspect_count == tally.rows - 1 and within_first_row(tally, header):
        return spti_fail_at(
            job, header.line, "this row could be the sizes and the number of entries; if it is an entry %s, "
            "and if not remove it and give `shape`", header.suspect_cure)
    if not header.base and decide_base(job, tally, header):
        return failure(job)
    for dimension in range(header.rank):
        if header.has_sizes:
            tally.shape[dimension] = header.sizes[dimension]
        else:
            tally.shape[dimension] = max(tally.high[dimension] + (tally.first_zero_line != 0) + 1, 0)
    if header.rows.scan_slices and not header.has_sizes:
        tally.shape[0], tally.shape[1] = tally.slices, header.rows.picks.width
    if header.is_square and not header.has_sizes:
        tally.shape[0] = tally.shape[1] = max(tally.shape[0], tally.shape[1], header.least_size)
    return SPT_OK
