"""Entries a batch at a time, and tensors as writers take them."""

import os
from collections import namedtuple
from contextlib import contextmanager

cimport cython
from libc.stdint cimport INT64_MAX, int64_t

from formats.text.rows.opening cimport spti_allow_late_base
from sptstore._core.arrays cimport borrow, borrow_entries, column_views, engine_dtype, numpy_dtype, view
from sptstore._core.counts cimport Counts
from sptstore._core.handles cimport copy_extents
from sptstore._core.layout cimport Layout, wrap_layout
from sptstore._core.tensor cimport Tensor, wrap_tensor
from sptstore.engine.base cimport MAX_LEVELS, SPT_BOOL, SPT_INT64, SPT_MAX_RANK, SPT_OK, spt_status
from sptstore.engine.base.array cimport Array
from sptstore.engine.base.job cimport Job
from sptstore.engine.model.entries cimport Entries, clear_entries, release_entries
from sptstore.engine.model.layout cimport has_only_children, has_padding, is_all_dense
from sptstore.engine.model.level_type cimport has_coordinates, has_positions
from sptstore.engine.model.stored cimport ArraySink, Role
from sptstore.engine.model.tensor cimport (
    Tensor as EngineTensor, retained, spti_tensor_new, spti_tensor_release, without_gaps,
)
from sptstore.engine.pack.widths cimport IndexTypes, spti_close_widths, spti_plan_widths
from sptstore.engine.stream.budget cimport SCANNING_LIMIT, spti_batch_size, spti_budget, spti_require_disk
from sptstore.engine.stream.chain cimport Parts, spti_flow_chain
from sptstore.engine.stream.flow cimport (
    UNKNOWN, release_piece, replace_flow, spti_flow_close, spti_flow_count, spti_flow_next, spti_flow_rewind,
)
from sptstore.engine.stream.listing cimport Leftovers, spti_fill_batch, spti_note_stored_order
from sptstore.engine.stream.neighbours cimport spti_probe_order
from sptstore.engine.stream.packer cimport Packed, spti_packs_in_pieces
from sptstore.engine.stream.pieces cimport (
    dtype_of, shape_of, spti_arrange, spti_change_layout, spti_check_pieces, spti_count_pieces, spti_load_pieces,
    spti_measure, spti_pack_into, spti_pieces_of_tensor, spti_pieces_release, spti_prepare_packing, spti_scan_pieces,
    spti_stream_pieces,
)
from sptstore.engine.stream.renumbering cimport spti_flow_renumber
from sptstore.engine.stream.spill cimport spti_flow_settle, spti_flow_sort
from sptstore.engine.stream.stages cimport spti_flow_borrow, spti_flow_drop_zeros, spti_flow_reorder

from sptstore._core.call import changed_error

# What a tensor came to: its layout with the widths that it would have in memory, the slots in each level, and the last
# coordinate in level 0.
Measured = namedtuple("Measured", "layout slots last_outer")
ENOUGH_TO_SCAN = SCANNING_LIMIT
ROLES = ("positions", "coordinates", "values")  # by Role


def pads(Layout layout not None):
    """Whether a stored zero is padding."""
    return has_padding(&layout.value)


def is_dense(Layout layout not None):
    """Whether every cell is stored."""
    return is_all_dense(&layout.value)


def limits_children(Layout layout not None):
    """Whether some level has room for only one child of each parent."""
    return has_only_children(&layout.value, layout.value.levels)


def packs_in_pieces(Layout layout not None):
    """Whether a tensor in this layout can be written without being built."""
    return spti_packs_in_pieces(&layout.value)


def level_sizes(Layout layout not None, shape):
    """The size of each level. It refuses blocks that do not divide the shape."""
    cdef int64_t extents[SPT_MAX_RANK]
    cdef Call call = Call()
    copy_extents(tuple(shape), extents)
    outline = spti_tensor_new(&call.job, extents, &layout.value, SPT_BOOL)
    call.check_pointer(outline)
    try:
        return tuple([outline.levels[level].size for level in range(layout.value.levels)])
    finally:
        spti_tensor_release(outline)


def with_widths(Layout layout not None, shape, int64_t position, int64_t coordinate=0):
    """The layout with its widths closed for a shape and a largest position. Stated ones must hold `coordinate` too."""
    cdef int64_t extents[SPT_MAX_RANK]
    cdef Layout closed = wrap_layout(&layout.value)
    cdef Call call = Call()
    cdef IndexTypes types
    copy_extents(tuple(shape), extents)
    call.check(spti_plan_widths(&call.job, extents, &closed.value, position, &types))
    call.check(spti_close_widths(&call.job, &closed.value, position, coordinate, &types))
    return closed


@cython.final
cdef class Budget:
    """The memory and the disk that a call may use for batches. It may lower the call's threads."""

    def __cinit__(self, Call call not None, folder, enough):
        cdef const char* name = NULL
        self.call = call
        if folder is not None:
            self.folder = os.fsencode(folder)
            name = self.folder
        self.value = spti_budget(&call.job, name, enough or INT64_MAX)

    @property
    def limit(self):
        return self.value.limit

    def batch_size(self, int ndim, dtype):
        return spti_batch_size(&self.value, ndim, engine_dtype(dtype))

    def limit_batches(self, int64_t size):
        self.value.fixed_batch = self.value.fixed_batch or size

    @contextmanager
    def borrowing(self):
        """Give back at the end of a block what was reserved in it, which would otherwise last as long as the call."""
        reserved, limit = self.call.job.reserved, self.call.job.memory_limit
        try:
            yield
        finally:
            self.call.job.reserved, self.call.job.memory_limit = reserved, limit

    def require_disk(self, size, str what not None):
        self.call.check(spti_require_disk(&self.value, min(size, INT64_MAX), what.encode()))


cdef const EngineBudget* budget_of(object work) except NULL:
    return &(<Budget?>work.budget).value


cdef const EngineBudget* bounds_of(object work) except? NULL:
    if work.bounds is None:
        return NULL
    return budget_of(work)


cdef Flow new_flow(object work):
    cdef Flow flow = Flow.__new__(Flow)
    flow.call, flow.work = work.call, work
    work.callback(flow.close)
    return flow


cdef tuple extents_of(const int64_t* shape, int rank):
    return tuple([shape[column] for column in range(rank)])


cdef list next_columns(Flow flow):
    cdef EngineFlow* handle = flow.place()[0]
    cdef Entries batch
    clear_entries(&batch, 0)
    try:
        with nogil:
            flow.call.check(spti_flow_next(handle, &batch))
        return column_views(&batch) if batch.count else None
    finally:
        release_entries(&batch)


@cython.final
cdef class Flow:
    """A pass over it gives lists of columns: one for each dimension, then the values. A stage changes it in place."""

    def __dealloc__(self):
        spti_flow_close(self.handle)

    def close(self):
        replace_flow(&self.handle, NULL)

    cdef EngineFlow** place(self) except NULL:
        if self.handle == NULL:
            raise ValueError("the entries are closed")
        return &self.handle

    cdef EngineFlow* take(self) except NULL:
        cdef EngineFlow* handle = self.place()[0]
        self.handle = NULL
        return handle

    @property
    def shape(self):
        return extents_of(self.place()[0].shape, self.handle.rank)

    @property
    def dtype(self):
        return numpy_dtype(self.place()[0].dtype)

    @property
    def most_entries(self):
        """A bound for a whole pass, or None."""
        return None if self.place()[0].most == UNKNOWN else self.handle.most

    @property
    def shift(self):
        """What has been added to the latest batch's coordinates: 1 once text has shown that it counts from 0."""
        return self.place()[0].shift

    def allow_late_base(self):
        """Let `shift` change in a stream, for a caller who holds the earlier batches and can correct them."""
        spti_allow_late_base(self.place()[0])

    def __iter__(self):
        self.call.check(spti_flow_rewind(self.place()[0]))
        while (columns := next_columns(self)) is not None:
            yield columns
            del columns

    def count(self):
        """Read the entries to their end, and count them."""
        cdef EngineFlow* handle = self.place()[0]
        cdef int64_t count = 0
        with nogil:
            self.call.check(spti_flow_count(handle, &count))
        return count

    def borrow(self):
        """Another flow over the same entries, whose stages leave this one as it is."""
        cdef Flow borrower = new_flow(self.work)
        borrower.handle = spti_flow_borrow(self.place()[0])
        self.call.check_pointer(borrower.handle)
        return borrower

    def settle(self):
        """Make the shape and the index base final, if need be by reading to the end."""
        cdef EngineFlow** place = self.place()
        with nogil:
            self.call.check(spti_flow_settle(place))
        return self

    def sort(self):
        cdef EngineFlow** place = self.place()
        with nogil:
            self.call.check(spti_flow_sort(place))
        return self

    def reorder(self, columns):
        """Keep these columns of coordinates, in this order."""
        cdef int order[MAX_LEVELS]
        for number, column in enumerate(columns):
            order[<int>number] = column
        self.call.check(spti_flow_reorder(self.place(), order, len(columns)))
        return self

    def renumber(self, int column, numbers, int64_t extent):
        """Give each coordinate of a column its new number, below `extent`. A negative number drops its entries."""
        cdef Array given = borrow(self.work.keep(numbers), SPT_INT64)
        if given.length != self.settle().shape[column]:
            raise changed_error(self.call.source_path)
        self.call.check(spti_flow_renumber(self.place(), column, <const int64_t*>given.data, extent))
        return self

    def drop_zeros(self):
        self.call.check(spti_flow_drop_zeros(self.place()))
        return self

    def prefixes(self):
        """For each length, the number of distinct prefixes of the coordinates; or None if they are not sorted."""
        cdef EngineFlow* handle = self.place()[0]
        cdef int64_t counts[MAX_LEVELS]
        cdef bint in_order = False
        with nogil:
            self.call.check(spti_probe_order(handle, &in_order, counts))
        return [counts[column] for column in range(handle.rank)] if in_order else None


@cython.final
cdef class Filler:
    """Writes a flow's entries into the caller's arrays, in one pass."""

    cdef Flow flow
    cdef Leftovers rest

    def __cinit__(self, Flow flow not None):
        self.flow = flow
        flow.call.check(spti_flow_rewind(flow.place()[0]))

    def __dealloc__(self):
        release_piece(&self.rest.piece)
        release_entries(&self.rest.batch)

    def fill(self, list columns not None):
        """Fill an array for each dimension and one of values, all of one length. Return how many entries came."""
        cdef EngineFlow* handle = self.flow.place()[0]
        cdef Entries target
        borrow_entries(columns, &target)
        with nogil:
            self.flow.call.check(spti_fill_batch(handle, &self.rest, &target))
        return target.count


cdef Pieces new_pieces(object work):
    cdef Pieces pieces = Pieces.__new__(Pieces)
    pieces.call, pieces.work = work.call, work
    work.callback(pieces.close)
    return pieces


def pieces_of(Tensor tensor not None, work):
    """A tensor in memory, as a writer takes it. It stays in memory unless the work has a budget."""
    cdef Pieces pieces = new_pieces(work)
    spti_pieces_of_tensor(&pieces.call.job, bounds_of(work), tensor.handle, &pieces.value)
    return pieces


cdef spt_status append_in_python(void* sink, Job* _job, Role role, int level, const Array* elements) noexcept with gil:
    try:
        (<tuple>sink)[1](ROLES[<int>role], level, view(elements, False))
    except BaseException as exception:
        return (<Call>(<tuple>sink)[0]).fail_with(exception)
    return SPT_OK


cdef spt_status restart_in_python(void* sink, Job* _job) noexcept with gil:
    try:
        (<tuple>sink)[2]()
    except BaseException as exception:
        return (<Call>(<tuple>sink)[0]).fail_with(exception)
    return SPT_OK


@cython.final
cdef class Pieces:
    """A tensor as every writer takes it, whether it is in memory or is read as it is written.

    `measured` is what its first measuring or packing found.
    """

    def __dealloc__(self):
        spti_pieces_release(&self.value)

    def close(self):
        spti_pieces_release(&self.value)

    cdef EnginePieces* open(self) except NULL:
        if self.value.flow == NULL and self.value.whole == NULL:
            raise ValueError("the entries are closed")
        return &self.value

    @property
    def whole(self):
        """The tensor, if it is in memory; else None."""
        return wrap_tensor(retained(self.value.whole)) if self.value.whole else None

    @property
    def ndim(self):
        return self.value.layout.ndim

    @property
    def dtype(self):
        return numpy_dtype(dtype_of(self.open()))

    @property
    def layout(self):
        return wrap_layout(&self.value.layout)

    @property
    def shape(self):
        """Where only the end of a file tells it, the entries are read and sorted first."""
        if self.open().flow and not self.value.flow.is_settled:
            self.arrange()
        return extents_of(shape_of(&self.value), self.value.layout.ndim)

    @property
    def nnz(self):
        """Known once it is measured or written, and else None."""
        return None if self.value.entries == UNKNOWN else self.value.entries

    @property
    def most_entries(self):
        """A bound, for choosing widths ahead of the data."""
        if self.open().whole:
            return self.value.entries
        if self.value.flow.most == UNKNOWN:
            self.plan_packing()
        return self.value.flow.most

    @property
    def lengths(self):
        """The length of each array that `pack_into` will give, by role and level; or None if only that will tell."""
        cdef const EngineTensor* tensor
        if self.open().whole == NULL:
            return None
        tensor = without_gaps(self.value.whole)
        lengths = {("values", 0): tensor.values.length}
        for level in range(tensor.layout.levels):
            if has_positions(tensor.layout.types[level]):
                lengths["positions", level] = tensor.levels[level].parents + 1
            if has_coordinates(tensor.layout.types[level]):
                lengths["coordinates", level] = tensor.levels[level].slots
        return lengths

    def stream(self):
        """Take the entries a batch at a time from here on, and pack them anew."""
        self.open().budget = budget_of(self.work)
        with nogil:
            self.call.check(spti_stream_pieces(&self.value))

    def load_if_small(self):
        """Bring the tensor into memory if it fits, so that `whole` and `lengths` are known."""
        cdef EnginePieces* tensor = self.open()
        with nogil:
            self.call.check(spti_load_pieces(tensor))

    def arrange(self):
        cdef EnginePieces* tensor = self.open()
        with nogil:
            self.call.check(spti_arrange(tensor))

    def change_layout(self, Layout layout not None):
        """What `Tensor.to_layout` does, after any error that building it in its present layout would raise."""
        cdef EnginePieces* tensor = self.open()
        cdef bint is_same = layout == self.layout
        if is_same and tensor.whole and not tensor.whole.compact:
            return
        with nogil:
            if not is_same:
                self.call.check(spti_check_pieces(tensor))
            self.call.check(spti_change_layout(tensor, &layout.value))

    def spell_out(self, Layout layout not None):
        """Give it a layout without padding, in which the zeros that it has are entries like any other."""
        self.stream()
        self.arrange()
        self.value.layout, self.value.is_arranged = layout.value, False

    def scan(self):
        """Read the source to its end with every check, and count its entries. The layout is then the true one."""
        cdef EnginePieces* tensor = self.open()
        cdef int64_t count = 0
        with nogil:
            self.call.check(spti_scan_pieces(tensor, &count))
        return count

    def count_nonzero(self, Counts counts not None):
        cdef EnginePieces* tensor = self.open()
        with nogil:
            self.call.check(spti_count_pieces(tensor, &counts.value))
        return counts.result()

    def take_flow(self):
        """The entries as they stand, which are then no longer this tensor's."""
        cdef Flow flow = new_flow(self.work)
        self.stream()
        flow.handle = self.open().flow
        self.value.flow = NULL
        return flow

    def try_layout(self):
        """Refuse entries that do not fit the layout. This is a trial, so the call does not count what it merges."""
        merged = self.call.job.merged
        try:
            self.measure()
        finally:
            self.call.job.merged = merged

    def measure(self):
        """Make every check that building would, and count the slots."""
        cdef EnginePieces* tensor = self.open()
        cdef Packed packed
        with nogil:
            self.call.check(spti_measure(tensor, &packed))
        return note_measured(self, &packed)

    def plan_packing(self):
        """Sort the entries and close the layout's widths. Returns the types of the positions and of the coordinates."""
        cdef EnginePieces* tensor = self.open()
        cdef IndexTypes types
        with nogil:
            self.call.check(spti_prepare_packing(tensor, &types))
        return numpy_dtype(types.positions), numpy_dtype(types.coordinates)

    def pack_into(self, append, restart=None):
        """Call `append(role, level, elements)` as each array grows. The elements are valid only during the call.

        `restart()` drops all that was appended. It spares a pass that checks the order of a foreign file.
        """
        cdef EnginePieces* tensor = self.open()
        cdef tuple context = (self.call, append, restart)
        cdef ArraySink sink = ArraySink(append=append_in_python, restart=NULL, context=<void*>context)
        cdef Packed packed
        if restart is not None:
            sink.restart = restart_in_python
        with nogil:
            self.call.check(spti_pack_into(tensor, &sink, &packed))
        return note_measured(self, &packed)


cdef object note_measured(Pieces pieces, const Packed* packed):
    slots = tuple([packed.slots[level] for level in range(packed.layout.levels)])
    measured = Measured(wrap_layout(&packed.layout), slots, packed.last_outer)
    pieces.measured = pieces.measured or measured
    return measured


cdef spt_status open_in_python(void* context, int64_t number, EngineFlow** out) noexcept with gil:
    cdef tuple parts = <tuple>context
    try:
        out[0] = (<Flow?>parts[1](number)).take()
    except BaseException as exception:
        return (<Call>parts[0]).fail_with(exception)
    return SPT_OK


def chain(work, open_part, int64_t count, int axis, shape, dtype, most, Layout sorted_as, Layout packed_as):
    """The settled flows that `open_part(number)` gives, one after another along `axis`.

    `most` bounds their entries, or is None. `sorted_as` is a layout whose order the whole is sure to have, or None.
    `packed_as` is one in which the parts are likely to be stored, with `axis` outermost and no blocks; or None.
    """
    cdef int64_t extents[SPT_MAX_RANK]
    cdef Flow flow = new_flow(work)
    cdef tuple context = (flow.call, open_part)
    cdef Parts parts
    parts.count, parts.axis, parts.open, parts.context = count, axis, open_in_python, <void*>context
    parts.layout = NULL
    if packed_as is not None:
        parts.layout = &packed_as.value
    work.keep(context)
    copy_extents(tuple(shape), extents)
    flow.handle = spti_flow_chain(budget_of(work), parts, len(shape), extents, engine_dtype(dtype))
    flow.call.check_pointer(flow.handle)
    flow.handle.most = UNKNOWN if most is None else min(most, INT64_MAX)
    if sorted_as is not None:
        spti_note_stored_order(flow.handle, &sorted_as.value)
    return flow
