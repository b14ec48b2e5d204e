"""The steps of a conversion that is shared among processes: parts of a text file, and runs in files with names."""

import os

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from formats.text.rows.both_ways cimport spti_check_edge_count, spti_flow_merge_both_ways
from formats.text.rows.header cimport UNDECLARED
from formats.text.rows.opening cimport RowsFile, spti_as_rows, spti_finish_rows, spti_waits_to_mirror
from formats.text.rows.part cimport TextPart, spti_can_part_rows, spti_part_rows, spti_place_failure
from formats.text.rows.tally cimport Tally, spti_tally_join
from sptstore._core.arrays cimport engine_dtype
from sptstore._core.call cimport Call
from sptstore._core.handles cimport copy_extents
from sptstore._core.io.files cimport EngineFile
from sptstore._core.io.flows cimport Flow, Pieces, budget_of, new_flow, new_pieces
from sptstore._core.layout cimport Layout, duplicates_policy
from sptstore.engine.base cimport SPT_MAX_RANK, int, spt_status
from sptstore.engine.base.job cimport spti_fail_at
from sptstore.engine.model.layout cimport merges_duplicates
from sptstore.engine.pack.duplicates cimport Duplicates
from sptstore.engine.stream.flow cimport UNKNOWN, Flow as EngineFlow, spti_flow_new
from sptstore.engine.stream.folding cimport spti_flow_fold
from sptstore.engine.stream.merge cimport spti_flow_from_runs
from sptstore.engine.stream.mirrors cimport spti_check_flow_one_sided, spti_flow_mirror
from sptstore.engine.stream.runs cimport (
    Run, Runs, spti_run_coordinate, spti_run_count_before, spti_runs_add, spti_runs_new, spti_runs_release,
)
from sptstore.engine.stream.spill cimport spti_write_sorted_runs
from sptstore.engine.stream.stages cimport spti_flow_move, spti_flow_to_dimensions
from sptstore.engine.transform.symmetry cimport BOTH_SIDES

cdef enum:
    SAMPLES = 256  # from each run


def has_rows(EngineFile file not None):
    return spti_as_rows(file.handle) != NULL


cdef int restore(void* target, size_t size, bytes state) except -1:
    if <size_t>len(state) != size:
        raise ValueError("a worker runs another version of sptstore")
    memcpy(target, <const char*>state, size)
    return 0


@cython.final
cdef class Rows:
    """A text file whose parts are read apart. Each is counted by itself, and their tallies are then joined."""

    cdef EngineFile file
    cdef RowsFile* rows
    cdef Call call
    cdef TextPart part

    def __cinit__(self, EngineFile file not None, Call call not None):
        self.file, self.rows, self.call = file, spti_as_rows(file.handle), call
        if self.rows == NULL:
            raise TypeError("the file has no rows")
        if spti_waits_to_mirror(self.rows):
            call.check(spti_fail_at(
                &call.job, 0,
                "the parts of a triangle are mirrored before its end is seen; give `shape` and `index_base`"))
        self.rows.is_part = True

    @property
    def is_array(self):
        return self.rows.reader.header.is_array

    @property
    def is_triangle(self):
        return self.rows.file.facts.is_triangle

    @property
    def may_list_mirrors(self):
        """Whether it is a list of edges, in which one that is listed both ways is one edge."""
        return self.rows.reader.header.may_list_mirrors

    @property
    def declared_count(self):
        return None if self.rows.reader.header.count == UNDECLARED else self.rows.reader.header.count

    @property
    def base(self):
        return self.rows.file.facts.base

    @property
    def guesses_base(self):
        return not self.rows.reader.header.base

    @property
    def shift(self):
        """1 once an index 0 has shown that the file counts from 0."""
        return int(self.rows.reader.tally.first_zero_line != 0)

    @property
    def can_be_cut(self):
        """False for a compressed file, and for an array file, whose cells are known by counting."""
        return spti_can_part_rows(self.rows)

    def take_part(self, int number, int count):
        """Read only the lines of one of `count` equal ranges of the bytes."""
        self.call.check(spti_part_rows(self.rows, number, count, &self.part))

    def tally(self):
        return (<const char*>&self.rows.reader.tally)[:sizeof(Tally)]

    def join(self, bytes tally not None):
        """Count in the next part of the file, from the `tally` of the reader that read it."""
        cdef Tally later
        restore(&later, sizeof(Tally), tally)
        self.call.check(spti_tally_join(&self.call.job, &self.rows.reader.tally, &self.rows.reader.header, &later))

    def finish(self):
        """Make the checks that need every row. They also settle the shape."""
        cdef const Tally* tally = &self.rows.reader.tally
        self.call.check(spti_finish_rows(self.rows))
        if self.may_list_mirrors and tally.sides != BOTH_SIDES:
            self.call.check(spti_check_edge_count(&self.call.job, &self.rows.reader.header, tally.rows, tally.rows))

    def entries(self, work):
        """A flow of the rows as they are listed."""
        return self.file.entries(work, None)

    def merge_both_ways(self, Flow flow not None, declared_count):
        """Leave one row for each edge of a flow, which has the rows of this file and of any others like it."""
        cdef EngineFlow** place = flow.place()
        self.rows.reader.header.count = UNDECLARED if declared_count is None else declared_count
        flow.work.keep(self)
        with nogil:
            self.call.check(spti_flow_merge_both_ways(place, &self.rows.reader.header))

    def write_runs(self, Flow flow not None, path, columns, bint mirrors, bint drops_zeros):
        """Sort a flow of the rows by `columns` into runs in a file that exists.

        Returns the runs, the sides of the diagonal that a triangle has entries on as bits, and for each run its length
        and some evenly spaced coordinates of its first column, without any shift.
        """
        cdef bytes name = os.fsencode(path)
        cdef int sides = 0
        cdef spt_status status
        cdef Runs runs
        if mirrors and self.is_triangle:
            self.call.check(
                spti_flow_mirror(flow.place(), self.rows.file.facts.symmetry, self.rows.file.facts.side, &sides))
        if drops_zeros:
            flow.drop_zeros()
        flow.reorder(columns)
        memset(&runs, 0, sizeof(runs))
        try:
            self.call.check(spti_runs_new(&self.call.job, &runs, 1))
            runs.files[0].path = name
            with nogil:
                status = spti_write_sorted_runs(flow.handle, &runs)
                if status:
                    spti_place_failure(&self.part)
            self.call.check(status)
            states = [(<const char*>&runs.items[number])[:sizeof(Run)] for number in range(runs.count)]
            return states, sides, [sample(flow, &runs, &runs.items[number]) for number in range(runs.count)]
        finally:
            flow.close()
            spti_runs_release(&runs)


cdef tuple sample(Flow flow, const Runs* runs, const Run* run):
    cdef int64_t number, coordinate = 0, count = min(run.length, <int64_t>SAMPLES)
    coordinates = []
    for number in range(count):
        flow.call.check(spti_run_coordinate(flow.handle, runs, run, 0, run.length * number // count, &coordinate))
        coordinates.append(coordinate)
    return run.length, coordinates


def has_both_sides(int sides):
    return sides == BOTH_SIDES


cdef int cut_run(Flow flow, const Runs* runs, Run* run, int64_t start, int64_t stop) except -1:
    cdef int64_t below = run.length, inside = run.length
    flow.call.check(
        spti_run_count_before(flow.handle, runs, run, &start, 1, False, &below)
        or spti_run_count_before(flow.handle, runs, run, &stop, 1, False, &inside))
    run.begin, run.end = below, inside
    return 0


def merge_runs(work, files, shape, dtype, int64_t start, int64_t stop):
    """A sorted flow of the entries whose first column is from `start` up to `stop`.

    `files` has each one's path, the shift of its coordinates and its runs. `shape` has the extent of each column.
    """
    cdef int64_t extents[SPT_MAX_RANK]
    cdef Flow flow = new_flow(work)
    cdef list names = work.keep([os.fsencode(path) for path, _shift, _states in files])
    cdef Runs runs
    cdef Run* run
    copy_extents(tuple(shape), extents)
    flow.handle = spti_flow_new(budget_of(work), sizeof(EngineFlow), NULL, len(shape), extents, engine_dtype(dtype))
    flow.call.check_pointer(flow.handle)
    memset(&runs, 0, sizeof(runs))
    try:
        flow.call.check(spti_runs_new(&flow.call.job, &runs, len(files)))
        for number, (_path, shift, states) in enumerate(files):
            runs.files[<int64_t>number].path = <bytes>names[number]
            for state in states:
                run = spti_runs_add(&flow.call.job, &runs)
                flow.call.check_pointer(run)
                restore(run, sizeof(Run), state)
                run.file, run.shift = number, run.shift + shift
                cut_run(flow, &runs, run, start, stop)
                runs.count -= run.begin == run.end
        with nogil:
            flow.call.check(spti_flow_from_runs(&flow.handle, &runs, True))
        return flow
    finally:
        spti_runs_release(&runs)


def check_one_sided(Flow flow not None, int base):
    """Refuse the rows of a triangle if one is the mirror of another."""
    cdef EngineFlow* handle = flow.place()[0]
    with nogil:
        flow.call.check(spti_check_flow_one_sided(handle, base))


def slab_of(
    Flow flow not None, Layout columns not None, Layout layout not None, duplicates, int64_t start, int64_t stop
):
    """The merged runs of a range, whose columns are the levels of `columns`, as a tensor that counts from its start."""
    cdef Pieces slab = new_pieces(flow.work)
    cdef Duplicates policy = duplicates_policy(duplicates)
    # Duplicates merge in the whole tensor's coordinates, which are the ones that an error should show.
    if merges_duplicates(&layout.value):
        flow.call.check(spti_flow_fold(flow.place(), policy, &columns.value))
    flow.call.check(
        spti_flow_move(flow.place(), 0, -start, stop - start) or spti_flow_to_dimensions(flow.place(), &columns.value))
    slab.value.job, slab.value.budget = flow.handle.job, flow.handle.budget
    slab.value.flow, slab.value.layout = flow.take(), layout.value
    slab.value.policy, slab.value.entries = policy, UNKNOWN
    return slab
