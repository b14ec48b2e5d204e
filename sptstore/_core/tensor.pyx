"""The Tensor class: a handle on an engine tensor."""

import math
import operator

cimport cython
from libc.stdint cimport int64_t

from sptstore._core.arrays cimport engine_dtype, numpy_dtype, view
from sptstore._core.call cimport Call
from sptstore._core.layout cimport Layout, duplicates_policy, resolve_layout, wrap_layout
from sptstore.engine.base cimport MAX_LEVELS, SPT_MAX_RANK, spt_dtype, spt_status
from sptstore.engine.base.array cimport Array
from sptstore.engine.build.assemble cimport spti_level_array
from sptstore.engine.build.build cimport spti_astype, spti_to_layout
from sptstore.engine.build.duplicates cimport Duplicates
from sptstore.engine.model.layout cimport LevelArray, spti_level_arrays
from sptstore.engine.model.level_type cimport has_coordinates, has_positions
from sptstore.engine.model.tensor cimport spti_tensor_bytes, spti_tensor_release, spti_transpose
from sptstore.engine.ops.compare cimport spti_count_nonzero, spti_equals
from sptstore.engine.ops.select cimport Box, spti_slice

import sptstore
from sptstore._core.errors import LayoutError
from sptstore._core.indexing import resolve_index
from sptstore._core.shapes import as_permutation


cdef object WRAPPING = object()  # keeps users from making a Tensor without a handle


cdef Tensor wrap_tensor(engine.Tensor* handle):
    cdef Tensor tensor = Tensor.__new__(Tensor, WRAPPING)
    tensor.handle = handle
    return tensor


cpdef Tensor repack(Tensor tensor, object layout, object index_width, object duplicates, object call):
    cdef Layout target = resolve_layout(layout, tensor.ndim, index_width)
    cdef Duplicates policy = duplicates_policy(duplicates)
    cdef Call running = <Call?>call
    cdef engine.Tensor* result = NULL
    cdef spt_status status
    with nogil:
        status = spti_to_layout(&running.job, tensor.handle, &target.value, policy, &result)
    running.check(status)
    return wrap_tensor(result)


@cython.final
cdef class Tensor:
    """An immutable sparse tensor. Its arrays are read-only NumPy views that keep their memory alive.

    Make one with `from_coo`, `from_dense`, `assemble`, `Builder`, `as_tensor` or `load`.
    """

    def __cinit__(self, token=None, *_arguments, **_options):
        if token is not WRAPPING:
            raise TypeError("make a Tensor with Tensor.from_coo, Tensor.from_dense, Tensor.assemble or load")

    def __dealloc__(self):
        spti_tensor_release(self.handle)

    @staticmethod
    def from_coo(coords, values, shape=None, *, layout=None, index_width=None, duplicates=None, threads=None):
        """Build from entries in any order. `coords` is (ndim, n): one array, or one for each dimension.

        The layout defaults to "coo", and the shape to the smallest that holds the entries.
        """
        return sptstore._core.operations.from_coo(coords, values, shape, layout, index_width, duplicates, threads)

    @staticmethod
    def from_dense(array, *, layout=None, index_width=None, duplicates=None):
        """Build from an array, leaving out its zeros where the layout can. The layout defaults to "coo"."""
        return sptstore._core.exchange.from_dense(array, layout, index_width, duplicates)

    @staticmethod
    def assemble(shape, layout, level_arrays, values, *, copy=True):
        """Build from stored arrays in MLIR's field order, an AoS region as (n, k). Everything is validated.

        With `copy=False`, arrays of the layout's types are shared, and the caller must leave them unchanged.
        """
        return sptstore._core.operations.assemble(shape, layout, level_arrays, values, copy, Call())

    @property
    def shape(self):
        return tuple([self.handle.shape[dimension] for dimension in range(self.handle.layout.ndim)])

    @property
    def ndim(self):
        return self.handle.layout.ndim

    @property
    def dtype(self):
        return numpy_dtype(self.handle.dtype)

    @property
    def layout(self):
        return wrap_layout(&self.handle.layout)

    @property
    def level_sizes(self):
        return tuple([self.handle.levels[level].size for level in range(self.handle.layout.levels)])

    @property
    def number_of_entries(self):
        """The length of `values`: stored zeros and padding count."""
        return self.handle.values.length

    @property
    def nnz(self):
        """The same as `number_of_entries`."""
        return self.handle.values.length

    @property
    def num_elements(self):
        """The exact number of cells."""
        return math.prod(self.shape)

    @property
    def nbytes(self):
        """The size of the positions, coordinates and values."""
        return spti_tensor_bytes(self.handle)

    @property
    def values(self):
        return view(&self.handle.values, False)

    cdef const Level* level(self, object number) except NULL:
        cdef int levels = self.handle.layout.levels
        if not -levels <= operator.index(number) < levels:
            raise LayoutError(f"there is no level {number} in a layout with {levels} levels")
        return &self.handle.levels[<int>(operator.index(number) % <object>levels)]

    def positions(self, level):
        cdef const Level* stored = self.level(level)
        if not has_positions(stored.type):
            raise LayoutError(f"level {level} is {self.layout.levels[level]}, and has no positions")
        return view(&stored.positions, False)

    def coordinates(self, level):
        """A level's coordinates, strided inside an AoS region."""
        cdef const Level* stored = self.level(level)
        if not has_coordinates(stored.type):
            raise LayoutError(f"level {level} is {self.layout.levels[level]}, and has no coordinates")
        return view(&stored.coordinates, False)

    def coordinates_buffer(self):
        """The AoS region, flat, entry by entry."""
        for array in self.disassemble()[0]:
            if array.ndim == 2:
                return array.reshape(-1)
        raise LayoutError("the layout has no AoS region, as coo_aos has")

    def disassemble(self, *, copy=False):
        """`(level_arrays, values)`, as `assemble` takes them. Copies are writable."""
        cdef LevelArray fields[2 * MAX_LEVELS]
        cdef Array stored
        cdef int i
        arrays = []
        for i in range(spti_level_arrays(&self.handle.layout, fields)):
            stored = spti_level_array(self.handle, fields[i])
            array = view(&stored, False)
            arrays.append(array.reshape(-1, fields[i].columns) if fields[i].columns > 1 else array)
        return ([array.copy() for array in arrays], self.values.copy()) if copy else (arrays, self.values)

    def entries(self):
        """`(coords, values)` of every stored entry, padding included, in storage order. `coords` is (ndim, n)."""
        return sptstore._core.operations.entries(self)

    def count_nonzero(self):
        """The number of cells that are not zero, once duplicates are summed."""
        cdef Call call = Call()
        cdef int64_t count = 0
        cdef spt_status status
        with nogil:
            status = spti_count_nonzero(&call.job, self.handle, &count)
        call.check(status)
        return count

    def equals(self, Tensor other not None):
        """Whether the shapes and the value at every coordinate are equal, whatever the layouts. NaN equals NaN."""
        cdef Call call = Call()
        cdef bint equal = False
        cdef spt_status status
        with nogil:
            status = spti_equals(&call.job, self.handle, other.handle, &equal)
        call.check(status)
        return equal

    def __getitem__(self, key):
        cdef Call call = Call()
        cdef Box box
        cdef engine.Tensor* result = NULL
        cdef spt_status status
        cdef int dimension
        bounds, is_lookup = resolve_index(key, self.shape)
        for dimension in range(self.handle.layout.ndim):
            box.start[dimension], box.stop[dimension], box.dropped[dimension] = bounds[dimension]
        with nogil:
            status = spti_slice(&call.job, self.handle, &box, &result)
        call.check(status)
        part = wrap_tensor(result)
        return part.values[0] if is_lookup else part

    def to_layout(self, layout, *, index_width=None, duplicates=None, threads=None):
        """The same tensor in another layout. Padding is dropped, and explicit zeros are kept."""
        return repack(self, layout, index_width, duplicates, Call(threads))

    def astype(self, dtype):
        """Cast the values. Floats may round; any other change of a number is a LayoutError."""
        cdef Call call = Call()
        cdef spt_dtype target = engine_dtype(dtype)
        cdef engine.Tensor* result = NULL
        cdef spt_status status
        with nogil:
            status = spti_astype(&call.job, self.handle, target, &result)
        call.check(status)
        return wrap_tensor(result)

    def transpose(self, axes=None):
        """Permute the dimensions, by default reversing them. No array is copied: CSR becomes CSC."""
        cdef Call call = Call()
        cdef int permutation[SPT_MAX_RANK]
        cdef engine.Tensor* result = NULL
        for place, axis in enumerate(as_permutation(reversed(range(self.ndim)) if axes is None else axes, self.ndim)):
            permutation[<int>place] = axis
        call.check(spti_transpose(&call.job, self.handle, permutation, &result))
        return wrap_tensor(result)

    @property
    def T(self):
        return self.transpose()

    def to_dense(self):
        """A new NumPy array, with duplicates summed."""
        return sptstore._core.operations.to_dense(self)

    def to_scipy(self, *, copy=True):
        """The matching scipy.sparse array, else a `coo_array`. With `copy=False`, shared arrays are read-only."""
        return sptstore._core.exchange.to_scipy(self, copy)

    def to_pydata(self):
        """A `sparse.COO`, with duplicates summed."""
        return sptstore._core.exchange.to_pydata(self)

    def to_literal(self, *, kind=None, element_type=None, encoding=False):
        """An MLIR `Literal`, with duplicates summed: `dense<>` for the "dense" layout, else `sparse<>`.

        `element_type` casts, as `astype` does. `encoding` puts the layout in the type.
        """
        return sptstore._core.literal.from_tensor(self, kind, element_type, encoding)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("a Tensor is never made dense implicitly; call to_dense()")

    def __iter__(self):
        raise TypeError("a Tensor is not iterable; call entries()")

    def __reduce_ex__(self, _protocol):
        # As bytes, because NumPy sends ml_dtypes' types in band.
        arrays, values = self.disassemble()
        return _unpickle, (self.shape, self.layout, arrays, values.view("uint8"), self.dtype.name)

    def __repr__(self):
        layout = self.layout.name or f"({', '.join([str(level) for level in self.layout.levels])})"
        return f"<Tensor shape={self.shape} dtype={self.dtype} layout={layout} entries={self.nnz}>"

    def _repr_html_(self):
        from sptstore._core.pattern import notebook_view

        return notebook_view(self)


def _unpickle(shape, layout, arrays, values, dtype):
    return Tensor.assemble(shape, layout, arrays, values.view(numpy_dtype(engine_dtype(dtype))), copy=False)


# Pickles name this module, which stays wherever the code moves.
_unpickle.__module__ = "sptstore._tensor"
