"""An open file of any format, and what the engine's front end makes of it."""

cimport cython
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memset

from formats.front.convert cimport spti_file_pieces, spti_prepare
from formats.front.load cimport spti_load, spti_select_directly
from formats.front.options cimport spti_dialect_name, spti_field_name
from formats.front.registry cimport spti_format
from formats.front.tensor_file cimport (
    Facts, as_source_error, spti_file_close, spti_file_entries, spti_file_hold, spti_file_rows,
)
from formats.text.rows.opening cimport RowsFile, spti_as_rows, spti_is_provisional
from sptstore._core.arrays cimport engine_dtype, numpy_dtype
from sptstore._core.call cimport Call
from sptstore._core.io.flows cimport Flow, Pieces, budget_of, new_flow, new_pieces
from sptstore._core.layout cimport Layout, duplicates_policy, resolve_layout, wrap_layout
from sptstore._core.selection cimport Selection, engine_selection
from sptstore._core.spans cimport decoded, decoded_dim_names
from sptstore._core.tensor cimport wrap_tensor
from sptstore.engine.model.tensor cimport Tensor as EngineTensor
from sptstore.engine.pack.packing cimport Packing, spti_choose_width, spti_imply_layout, spti_packed_layout
from sptstore.engine.select.selection cimport Selection as EngineSelection
from sptstore.engine.stream.budget cimport Budget as EngineBudget
from sptstore.engine.stream.flow cimport UNKNOWN, replace_flow
from sptstore.engine.stream.mirrors cimport spti_flow_mirror
from sptstore.engine.transform.symmetry cimport spti_symmetry_name

import math

from sptstore._core.shapes import as_permutation


cdef Packing engine_packing(Call call, int ndim, reading, options) except *:
    cdef Packing packing
    memset(&packing, 0, sizeof(packing))
    if options.get("layout") is not None:
        packing.has_layout, packing.layout = True, resolve_layout(options.get("layout"), ndim, None).value
    if reading.get("dtype") is not None:
        packing.dtype = engine_dtype(reading.get("dtype"))
    if reading.get("axes") is not None:
        packing.has_axes = True
        for number, axis in enumerate(as_permutation(reading.get("axes"), ndim)):
            packing.axes[<int>number] = axis
    packing.has_policy = options.get("duplicates") is not None
    packing.policy = duplicates_policy(options.get("duplicates"))
    call.check(spti_choose_width(&call.job, options.get("index_width") or 0, &packing))
    return packing


cdef object known(int64_t count):
    return None if count == UNKNOWN else count


@cython.final
cdef class EngineFile:
    """Its methods take the `Work` that they are part of. A text file's must be the one that opened it."""

    def __dealloc__(self):
        spti_file_close(self.handle)

    def __len__(self):
        return self.handle.count

    @property
    def format(self):
        return spti_format(self.handle.format).name.decode()

    @property
    def ndim(self):
        return self.handle.facts.ndim

    @property
    def unlisted(self):
        return self.handle.unlisted

    @property
    def extras(self):
        """What the file holds beside its tensors, or None."""
        return self.handle.facts.extras.decode() if self.handle.facts.extras else None

    @property
    def longest_array(self):
        return known(self.handle.facts.longest)

    @property
    def stored_size(self):
        return self.handle.facts.stored_size

    @property
    def is_read_in_parts(self):
        return self.handle.flow != NULL or self.handle.stored != NULL

    @property
    def is_provisional(self):
        """Whether unread rows of text could still show that a stream has misread its first rows."""
        cdef const RowsFile* rows = spti_as_rows(self.handle)
        return rows != NULL and spti_is_provisional(rows)

    def choose(self, int64_t number, Call call not None):
        """Turn to another of the file's tensors."""
        call.check(as_source_error(&call.job, self.handle.choose(self.handle, &call.job, number)))

    def merge_by(self, str duplicates not None):
        """Replace the format's own rule for duplicates."""
        self.handle.facts.policy = duplicates_policy(duplicates)

    def facts(self):
        """What a file of a native format tells, under the names of `TensorInfo`."""
        cdef const Facts* facts = &self.handle.facts
        shape = tuple([facts.shape[dimension] for dimension in range(facts.ndim)]) if facts.has_shape else None
        return {
            "key": decoded(facts.key) if facts.key.start else None,
            "format": self.format,
            "shape": shape,
            "dtype": numpy_dtype(facts.dtype) if facts.dtype else None,
            # The count of a vast array saturates.
            "number_of_entries": math.prod(shape) if facts.entries == INT64_MAX and shape else known(facts.entries),
            "layout": None if facts.problem.start and not facts.has_shape else wrap_layout(&facts.layout),
            "comment": decoded(facts.comment) or None,
            "dialect": spti_dialect_name(facts.dialect).decode() if facts.dialect else None,
            "field": spti_field_name(facts.field).decode() if facts.field else None,
            "symmetry": spti_symmetry_name(facts.symmetry).decode() if facts.symmetry else None,
            "entries_in_triangle": known(facts.rows) if facts.is_triangle else None,
            "element_type": decoded(facts.element_type) or None,
            "dim_names": decoded_dim_names(facts.dim_names),
            "problem": decoded(facts.problem) or None,
        }

    def target_layout(self, work, reading, options):
        """The layout that loading would give. It makes every check of the options that needs the file's rank."""
        cdef Packing packing = engine_packing(work.call, self.handle.facts.ndim, reading, options)
        cdef Layout layout = wrap_layout(&self.handle.facts.layout)
        spti_imply_layout(&packing, self.handle.facts.ndim)
        spti_packed_layout(&packing, &self.handle.facts.layout, &layout.value)
        return layout

    def load(self, work, Selection selection, reading, options):
        cdef Call call = work.call
        cdef Packing packing = engine_packing(call, self.handle.facts.ndim, reading, options)
        cdef const EngineSelection* chosen = engine_selection(selection)
        cdef const EngineBudget* budget = NULL
        cdef EngineTensor* tensor = NULL
        if selection is not None:
            budget = budget_of(work)
        with nogil:
            call.check(spti_load(&call.job, self.handle, chosen, &packing, budget, &tensor))
        return wrap_tensor(tensor)

    def select_directly(self, Call call not None, Selection selection not None):
        """What `load` gives of a selection, if the file's arrays let that be read without a budget; else None."""
        cdef EngineTensor* tensor = NULL
        with nogil:
            call.check(
                as_source_error(&call.job, spti_select_directly(&call.job, self.handle, &selection.value, &tensor)))
        return wrap_tensor(tensor) if tensor else None

    def prepare(self, work, Selection selection, reading, options, bint may_stream):
        """What a writer takes: the tensor in memory where it fits, and otherwise as it is read."""
        cdef Call call = work.call
        cdef Packing packing = engine_packing(call, self.handle.facts.ndim, reading, options)
        cdef const EngineSelection* chosen = engine_selection(selection)
        cdef const EngineBudget* budget = budget_of(work)
        cdef Pieces pieces = new_pieces(work)
        work.keep((self, selection))
        with nogil:
            call.check(spti_prepare(self.handle, chosen, &packing, budget, may_stream, &pieces.value))
        return pieces

    def pieces(self, work):
        """The tensor as it would load, without building it."""
        cdef const EngineBudget* budget = budget_of(work)
        cdef Pieces pieces = new_pieces(work)
        work.keep(self)
        with nogil:
            pieces.call.check(spti_file_pieces(self.handle, budget, &pieces.value))
        return pieces

    def hold(self, work):
        """Make the shape known and the entries repeatable, if need be by reading them all."""
        cdef const EngineBudget* budget = budget_of(work)
        cdef Call call = work.call
        work.callback(self.let_go)
        with nogil:
            call.check(spti_file_hold(self.handle, budget))

    def let_go(self):
        replace_flow(&self.handle.held, NULL)

    def entries(self, work, mirrors="checked"):
        """A flow of the entries. The mirrors of a triangle are "checked" and last, "unchecked" in one pass, or None."""
        cdef const EngineBudget* budget = budget_of(work)
        cdef Flow flow = new_flow(work)
        cdef bint expands = mirrors == "checked", follows = mirrors == "unchecked"
        cdef const Facts* facts = &self.handle.facts
        work.keep(self)
        with nogil:
            if expands:
                flow.call.check(spti_file_entries(self.handle, budget, &flow.handle))
            else:
                flow.call.check(spti_file_rows(self.handle, budget, &flow.handle))
            if follows and facts.is_triangle:
                flow.call.check(
                    as_source_error(budget.job, spti_flow_mirror(&flow.handle, facts.symmetry, facts.side, NULL)))
        return flow
