"""The Tensor class: a handle on an engine tensor."""

import math
import operator
from contextlib import suppress

cimport cython

from sptstore._core.arrays cimport engine_dtype, numpy_dtype, view
from sptstore._core.call cimport Call
from sptstore._core.counts cimport Counts
from sptstore._core.handles cimport (
    assemble_handle, build_handle, compact_handle, entry_arrays, filter_handle, reshape_handle, unpadded_columns,
    values_at, with_values_handle,
)
from sptstore._core.layout cimport Layout, duplicates_policy, resolve_layout, wrap_layout
from sptstore._core.selection cimport Selection
from sptstore.engine.base cimport MAX_LEVELS, SPT_MAX_RANK, spt_dtype
from sptstore.engine.base.array cimport Array, is_exclusive
from sptstore.engine.base.dtypes cimport spti_dtype_name
from sptstore.engine.model.layout cimport LevelArray, spti_level_arrays
from sptstore.engine.model.level_type cimport has_coordinates, has_positions
from sptstore.engine.model.tensor cimport spti_tensor_bytes, spti_tensor_release, spti_transpose
from sptstore.engine.pack.assemble cimport spti_level_array
from sptstore.engine.pack.build cimport spti_astype, spti_to_layout
from sptstore.engine.pack.duplicates cimport Duplicates
from sptstore.engine.select.select cimport spti_select
from sptstore.engine.transform.compare cimport spti_equals
from sptstore.engine.transform.counts cimport spti_count_cells

import numpy as np

from sptstore._core import exports
from sptstore._core.errors import LayoutError, LimitError
from sptstore._core.imports import Storage, imported
from sptstore._core.indices import resolve_key
from sptstore._core.inputs import as_array
from sptstore._core.pattern import notebook_view
from sptstore._core.selection import from_items, from_resolved
from sptstore._core.shapes import as_permutation

include "literal.pxi"


cdef enum:
    SHORT_ARRAY = 4096  # bytes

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
    with nogil:
        running.check(spti_to_layout(&running.job, tensor.handle, &target.value, policy, &result))
    return wrap_tensor(result)


def assemble_truthfully(shape, layouts, arrays, values, *, bint copy, Call call not None):
    """Assemble in the first layout whose claims hold. Other libraries' own flags can be stale."""
    for layout in layouts[:-1]:
        with suppress(LayoutError):
            return wrap_tensor(assemble_handle(shape, layout, arrays, values, copy, False, call))
    return wrap_tensor(assemble_handle(shape, layouts[-1], arrays, values, copy, False, call))


def from_storage(storage, bint copy, Call call not None):
    """The tensor that another library's arrays hold."""
    if not storage.shape:
        return wrap_tensor(build_handle(storage.arrays[1:], storage.values, (), None, None, None, call))
    return assemble_truthfully(*storage, copy=copy, call=call)


cdef Tensor without_zeros(Tensor tensor, object duplicates, Call call):
    cdef Tensor merged = repack(tensor, "coo", None, duplicates, call)
    return wrap_tensor(filter_handle(merged.handle, merged.values.astype(bool), call))


def selected(Tensor tensor not None, Selection selection not None, Call call not None):
    """The engine's result for a selection that was made for the tensor's shape."""
    cdef engine.Tensor* result = NULL
    assert selection.source_shape == tensor.shape
    with nogil:
        call.check(spti_select(&call.job, tensor.handle, &selection.value, &result))
    return wrap_tensor(result)


@cython.final
cdef class Tensor:
    """Tensor()\n--\n
    An immutable sparse tensor of any rank.

    Make one with `from_coo`, `from_dense`, `assemble`, `Builder`, `as_tensor` or `load`. Its arrays are read-only NumPy
    views that keep their memory alive.

    Examples
    --------
    >>> t = spt.as_tensor([[0, 1, 0], [2, 0, 3]], layout="csr")
    >>> t.shape, t.nnz, t.layout.name
    ((2, 3), 3, 'csr')
    >>> print(t[1, 2], t[1].to_dense(), t.values)
    3 [2 0 3] [1 2 3]
    """

    def __cinit__(self, token=None, *_arguments, **_options):
        if token is not WRAPPING:
            raise TypeError("make a Tensor with Tensor.from_coo, Tensor.from_dense, Tensor.assemble or load")

    def __dealloc__(self):
        spti_tensor_release(self.handle)

    @staticmethod
    def from_coo(coords, values, shape=None, *, layout=None, index_width=None, duplicates=None, threads=None):
        """Build a tensor from entries in any order.

        Parameters
        ----------
        coords : array_like of int, (ndim, n)
            One array, or one for each dimension.
        values : array_like, (n,)
            The entries' values, which give the tensor its type.
        shape : sequence of int, optional
            By default, the smallest that holds the entries.
        layout : Layout or str, optional
            A name such as "csr", MLIR's encoding text, or a `Layout`. The default is "coo".
        index_width : {32, 64}, optional
            The bits of each position and coordinate, in place of the layout's.
        duplicates : {"sum", "first", "last", "error"}, optional
            How entries of one cell merge, where the layout is unique. The default is "sum".
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        Tensor

        Raises
        ------
        LayoutError
            If a coordinate is outside the shape, the layout cannot hold the entries, or a sum overflows.
        LimitError
            If the rank is above 64, or the result would not fit in memory.

        Examples
        --------
        >>> spt.Tensor.from_coo([[1, 0, 1], [2, 0, 2]], [1.0, 2.0, 4.0], layout="csr").to_dense()
        array([[2., 0., 0.],
               [0., 0., 5.]])
        """
        return wrap_tensor(build_handle(coords, values, shape, layout, index_width, duplicates, Call(threads)))

    @staticmethod
    def from_dense(array, *, layout=None, index_width=None, duplicates=None, threads=None):
        """Build a tensor from an array, leaving out its zeros where the layout can.

        Parameters
        ----------
        array : array_like
            Every cell's value, in anything that `as_tensor` takes. It is copied.
        layout : Layout or str, optional
            A name such as "csr", MLIR's encoding text, or a `Layout`. The default is "coo".
        index_width : {32, 64}, optional
            The bits of each position and coordinate, in place of the layout's.
        duplicates : {"sum", "first", "last", "error"}, optional
            How entries of one cell merge, where the layout is unique. The default is "sum".
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        Tensor

        Raises
        ------
        LayoutError
            If a tensor cannot hold the array's type, or the layout cannot hold its entries.

        Examples
        --------
        >>> spt.Tensor.from_dense(np.eye(3))
        <Tensor shape=(3, 3) dtype=float64 layout=coo entries=3>
        """
        call, array, layout = Call(threads), imported(array), "coo" if layout is None else layout
        if isinstance(array, Storage):
            array = from_storage(array, True, call)
        if isinstance(array, Tensor):
            return repack(without_zeros(array, duplicates, call), layout, index_width, None, call)
        cells = as_array(array, "the array")
        borrowed = Tensor.assemble(cells.shape, "dense", [], cells.reshape(-1), copy=False, threads=threads)
        tensor = repack(borrowed, layout, index_width, duplicates, call)
        if np.may_share_memory(tensor.values, cells):
            return Tensor.assemble(tensor.shape, tensor.layout, *tensor.disassemble(), threads=threads)
        return tensor

    @staticmethod
    def assemble(shape, layout, level_arrays, values, *, copy=True, threads=None):
        """Build a tensor from its stored arrays, all of which are validated.

        Parameters
        ----------
        shape : sequence of int
            The extent of each dimension.
        layout : Layout or str
            The layout that the arrays are in.
        level_arrays : iterable of array_like
            In MLIR's order: level by level, the positions and then the coordinates. An AoS region is one (n, k) array.
        values : array_like
            One value for each slot of the last level. Like MLIR's buffers, these and the level arrays may have spare
            room beyond what the positions use.
        copy : bool, default True
            If False, arrays of the layout's types are shared, and the caller must leave them unchanged.
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        Tensor

        Raises
        ------
        LayoutError
            If an array breaks a rule of the layout. The message names the array and the offset.

        Examples
        --------
        >>> spt.Tensor.assemble((2, 3), "csr", [[0, 1, 2], [2, 0]], [5, 6]).to_dense()
        array([[0, 0, 5],
               [6, 0, 0]])
        """
        return wrap_tensor(assemble_handle(shape, layout, level_arrays, values, copy, True, Call(threads)))

    @property
    def shape(self):
        """The extent of each dimension."""
        return tuple([self.handle.shape[dimension] for dimension in range(self.handle.layout.ndim)])

    @property
    def ndim(self):
        """The number of dimensions."""
        return self.handle.layout.ndim

    @property
    def dtype(self):
        """The NumPy type of the values."""
        return numpy_dtype(self.handle.dtype)

    @property
    def layout(self):
        """The `Layout`, with the widths that the arrays really have."""
        return wrap_layout(&self.handle.layout)

    @property
    def level_sizes(self):
        """The number of coordinates that each level can have, outermost first."""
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
        """The stored values, in storage order, as a read-only view."""
        return view(&self.handle.values, False)

    cdef const Level* level(self, object number) except NULL:
        cdef int levels = self.handle.layout.levels
        if not -levels <= operator.index(number) < levels:
            raise LayoutError(f"there is no level {number} in a layout with {levels} levels")
        return &self.handle.levels[<int>(operator.index(number) % <object>levels)]

    def positions(self, level):
        """Give a level's positions, which say where the children of each slot above it begin and end.

        Parameters
        ----------
        level : int
            Counted from the outermost, or if negative from the last.

        Returns
        -------
        ndarray
            A read-only view.

        Raises
        ------
        LayoutError
            If there is no such level, or it stores no positions.

        Examples
        --------
        >>> spt.as_tensor([[0, 1, 0], [2, 0, 3]], layout="csr").positions(1)
        array([0, 1, 3], dtype=int32)
        """
        cdef const Level* stored = self.level(level)
        if not has_positions(stored.type):
            raise LayoutError(f"level {level} is {self.layout.levels[level]}, and has no positions")
        return view(&stored.positions, False)

    def coordinates(self, level):
        """Give the coordinate of each of a level's slots.

        Parameters
        ----------
        level : int
            Counted from the outermost, or if negative from the last.

        Returns
        -------
        ndarray
            A read-only view, which is strided inside an AoS region.

        Raises
        ------
        LayoutError
            If there is no such level, or it stores no coordinates.

        Examples
        --------
        >>> spt.as_tensor([[0, 1, 0], [2, 0, 3]], layout="csr").coordinates(1)
        array([1, 0, 2], dtype=int32)
        """
        cdef const Level* stored = self.level(level)
        if not has_coordinates(stored.type):
            raise LayoutError(f"level {level} is {self.layout.levels[level]}, and has no coordinates")
        return view(&stored.coordinates, False)

    def coordinates_buffer(self):
        """Give the coordinates of the AoS region, entry by entry.

        Returns
        -------
        ndarray
            A flat, read-only view.

        Raises
        ------
        LayoutError
            If the layout has no AoS region.

        Examples
        --------
        >>> spt.as_tensor([[0, 1, 0], [2, 0, 3]], layout="coo_aos").coordinates_buffer()
        array([0, 1, 1, 0, 1, 2], dtype=int32)
        """
        for array in self.disassemble()[0]:
            if array.ndim == 2:
                return array.reshape(-1)
        raise LayoutError("the layout has no AoS region, as coo_aos has")

    def disassemble(self, *, copy=False):
        """Give the stored arrays, as `assemble` takes them.

        Parameters
        ----------
        copy : bool, default False
            Whether to give writable copies in place of read-only views.

        Returns
        -------
        level_arrays : list of ndarray
        values : ndarray

        Examples
        --------
        >>> (positions, coordinates), values = spt.as_tensor([[0, 1, 0], [2, 0, 3]], layout="csr").disassemble()
        >>> print(positions, coordinates, values)
        [0 1 3] [1 0 2] [1 2 3]
        """
        cdef LevelArray level_arrays[2 * MAX_LEVELS]
        cdef Array stored
        cdef int i
        arrays = []
        for i in range(spti_level_arrays(&self.handle.layout, level_arrays)):
            stored = spti_level_array(self.handle, level_arrays[i])
            array, columns = view(&stored, False), level_arrays[i].columns
            arrays.append(array.reshape(-1, columns) if columns > 1 else array)
        return ([array.copy() for array in arrays], self.values.copy()) if copy else (arrays, self.values)

    def entries(self, *, threads=None):
        """List every stored entry, padding included, in storage order.

        Parameters
        ----------
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        coords : ndarray of int64, (ndim, n)
        values : ndarray, (n,)

        Raises
        ------
        LimitError
            If the coordinates would not fit in memory.

        Examples
        --------
        >>> coords, values = spt.as_tensor([[0, 1, 0], [2, 0, 3]], layout="csc").entries()
        >>> coords.tolist(), values.tolist()
        ([[1, 0, 1], [0, 1, 2]], [2, 1, 3])
        """
        return entry_arrays(self.handle, Call(threads))

    def count_nonzero(self, axis=None, *, threads=None):
        """Count the cells that are not zero, once duplicates are summed.

        Parameters
        ----------
        axis : int or tuple of int, optional
            The dimensions to count along, as in NumPy. By default, all of them.
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        int or ndarray of int64
            With `axis`, an array of the other dimensions.

        Raises
        ------
        LayoutError
            If an axis is out of range or repeated, or a sum of duplicates overflows.
        LimitError
            If the counts would not fit in memory.

        Examples
        --------
        >>> t = spt.Tensor.from_coo([[0, 1]], [5, 0])
        >>> t.nnz, t.count_nonzero()
        (2, 1)
        >>> spt.as_tensor([[0, 1, 0], [2, 0, 3]], layout="csr").count_nonzero(axis=1)
        array([1, 2])
        """
        cdef Call call = Call(threads)
        cdef Counts counts = Counts(self.shape, axis, call)
        with nogil:
            call.check(spti_count_cells(&call.job, &counts.value, self.handle))
        return counts.result()

    def equals(self, Tensor other not None, *, threads=None):
        """Tell whether two tensors have one shape and exactly the same value in every cell.

        Parameters
        ----------
        other : Tensor
            Its layout and value type do not matter. Duplicates count as their sum, and NaN equals NaN.
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        bool

        Examples
        --------
        >>> spt.as_tensor([[0, 1]], layout="csr").equals(spt.as_tensor([[0.0, 1.0]]))
        True
        """
        cdef Call call = Call(threads)
        cdef bint equal = False
        with nogil:
            call.check(spti_equals(&call.job, self.handle, other.handle, &equal))
        return equal

    def __getitem__(self, key):
        key = resolve_key(key, self.shape)
        if len(key.lists) > 1 and not any([isinstance(item, range) for item in key.items]):
            return values_at(self.handle, list(np.broadcast_arrays(*key.items)), Call())
        selection = from_resolved(key, self.shape)
        return selection.finish(selected(self, selection, Call()))

    def select(self, *items, threads=None):
        """Take a part of each dimension, independently of the others. The rank stays.

        Parameters
        ----------
        *items : slice, or array_like of int or bool
            One for each leading dimension: a slice, a mask as long as the dimension, or indices in any order, which may
            repeat and be negative.
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        Tensor
            In the same layout if that can hold the part, and otherwise as "coo".

        Raises
        ------
        IndexError
            If an index is out of range, or a mask has the wrong length.
        LimitError
            If the result would not fit in memory.

        Examples
        --------
        >>> t = spt.as_tensor([[0, 1, 0], [2, 0, 3]], layout="csr")
        >>> t.select([1, 1, 0], [True, False, True]).to_dense()
        array([[2, 3],
               [2, 3],
               [0, 0]])
        """
        return selected(self, from_items(items, self.shape), Call(threads))

    def to_layout(self, layout, *, index_width=None, duplicates=None, threads=None):
        """Give the same tensor in another layout. Padding is dropped, and explicit zeros are kept.

        Parameters
        ----------
        layout : Layout or str
            A name such as "csr", MLIR's encoding text, or a `Layout`.
        index_width : {32, 64}, optional
            The bits of each position and coordinate, in place of the layout's.
        duplicates : {"sum", "first", "last", "error"}, optional
            How entries of one cell merge, where the layout is unique. The default is "sum".
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        Tensor

        Raises
        ------
        LayoutError
            If the layout cannot hold the entries, or a sum of duplicates overflows.
        LimitError
            If the result would not fit in memory.

        Examples
        --------
        >>> spt.as_tensor(np.eye(4)).to_layout("bsr:2x2")
        <Tensor shape=(4, 4) dtype=float64 layout=bsr:2x2 entries=8>
        """
        return repack(self, layout, index_width, duplicates, Call(threads))

    def astype(self, dtype, *, threads=None):
        """Cast the values, keeping the layout.

        Parameters
        ----------
        dtype : dtype or str
            A NumPy type, or the name of one of ml_dtypes' such as "bfloat16".
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        Tensor

        Raises
        ------
        LayoutError
            If a number would change, other than by rounding from one float to another.

        Examples
        --------
        >>> spt.as_tensor([1.0, 200.0]).astype("uint8").values
        array([  1, 200], dtype=uint8)
        >>> spt.as_tensor([1.5]).astype("uint8")
        Traceback (most recent call last):
        sptstore.LayoutError: ...
        """
        cdef Call call = Call(threads)
        cdef spt_dtype target = engine_dtype(dtype)
        cdef engine.Tensor* result = NULL
        with nogil:
            call.check(spti_astype(&call.job, self.handle, target, &result))
        return wrap_tensor(result)

    def transpose(self, axes=None):
        """Permute the dimensions. No array is copied: CSR becomes CSC.

        Parameters
        ----------
        axes : iterable of int, optional
            The old dimension for each new one, as in NumPy. By default they are reversed.

        Returns
        -------
        Tensor

        Raises
        ------
        LayoutError
            If `axes` does not name each dimension once.

        Examples
        --------
        >>> spt.as_tensor([[0, 1, 0], [2, 0, 3]], layout="csr").transpose()
        <Tensor shape=(3, 2) dtype=int64 layout=csc entries=3>
        """
        cdef Call call = Call()
        cdef int permutation[SPT_MAX_RANK]
        cdef engine.Tensor* result = NULL
        for place, axis in enumerate(as_permutation(reversed(range(self.ndim)) if axes is None else axes, self.ndim)):
            permutation[<int>place] = axis
        call.check(spti_transpose(&call.job, self.handle, permutation, &result))
        return wrap_tensor(result)

    @property
    def T(self):
        """The tensor with its dimensions reversed, as from `transpose()`."""
        return self.transpose()

    def reshape(self, shape, *, layout=None, threads=None):
        """Give the same cells, in row-major order, under another shape. It is exact for any number of cells.

        Parameters
        ----------
        shape : int or sequence of int
            It has as many cells. One extent may be -1, for what the others leave.
        layout : Layout or str, optional
            By default the tensor's own if that suits every rank, as "dense" and "csf" do, and otherwise "coo".
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        Tensor

        Raises
        ------
        LayoutError
            If the shape has another number of cells, or the layout cannot hold the entries.

        Examples
        --------
        >>> t = spt.Tensor.from_coo([[0, 1], [2, 0], [3, 1]], [5, 6], (2, 3, 4))
        >>> t.transpose((1, 0, 2)).reshape((3, -1), layout="csr")  # unfolds mode 1
        <Tensor shape=(3, 8) dtype=int64 layout=csr entries=2>
        """
        return wrap_tensor(reshape_handle(self.handle, shape, layout, Call(threads)))

    def compact(self, axes=None, *, threads=None):
        """Drop the slices that have no entries. A stored zero is an entry, and padding is not.

        Parameters
        ----------
        axes : int or sequence of int, optional
            The dimensions to shorten. By default, all of them.
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        tensor : Tensor
            In the same layout if that can hold the result, and otherwise as "coo".
        kept : tuple of ndarray of int64
            For each dimension, the old index of each new one. A dimension that is not in `axes` has all its indices,
            as a `range` if they outnumber both 2^20 and the entries.

        Raises
        ------
        LayoutError
            If an axis is out of range or repeated.

        Examples
        --------
        >>> small, (rows, columns) = spt.Tensor.from_coo([[7, 10**12], [3, 3]], [5, 6]).compact()
        >>> small.shape, rows.tolist(), columns.tolist()
        ((2, 1), [7, 1000000000000], [3])
        """
        kept = []
        tensor = wrap_tensor(compact_handle(self.handle, axes, kept, Call(threads)))
        return tensor, tuple(kept)

    def filter(self, mask, *, threads=None):
        """Keep some of the stored entries. The shape and the layout stay.

        Parameters
        ----------
        mask : array_like of bool
            One for each entry, in the order of `entries()`. Where the layout pads, a dropped entry becomes a zero.
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        Tensor

        Raises
        ------
        LayoutError
            If the mask has another length, or is not of booleans.

        Examples
        --------
        >>> t = spt.as_tensor([[0, 1, 0], [2, 0, 3]], layout="csr")
        >>> t.filter(t.values > 1).to_dense()
        array([[0, 0, 0],
               [2, 0, 3]])
        """
        return wrap_tensor(filter_handle(self.handle, imported(mask), Call(threads)))

    def with_values(self, values, *, copy=True, threads=None):
        """Give a tensor that shares this one's positions and coordinates, and has other values.

        Parameters
        ----------
        values : array_like
            One for each entry, in the order of `entries()`. They give the result its type.
        copy : bool, default True
            If False, a contiguous array is shared, and the caller must leave it unchanged.
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        Tensor

        Raises
        ------
        LayoutError
            If there are more or fewer values than entries.

        Examples
        --------
        >>> t = spt.as_tensor([[0, 1, 0], [2, 0, 3]], layout="csr")
        >>> t.with_values(t.values / 2).to_dense()
        array([[0. , 0.5, 0. ],
               [1. , 0. , 1.5]])
        """
        return wrap_tensor(with_values_handle(self.handle, imported(values), copy, Call(threads)))

    def to_dense(self, *, threads=None):
        """Make a NumPy array of every cell, with duplicates summed.

        Parameters
        ----------
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        ndarray
            A new, writable array.

        Raises
        ------
        LayoutError
            If a sum overflows, or the value type has no zero.
        LimitError
            If the array would not fit in memory.

        Examples
        --------
        >>> spt.Tensor.from_coo([[3, 1]], [7, 8]).to_dense()
        array([0, 8, 0, 7])
        """
        cdef Tensor dense = self.to_layout("dense", threads=threads)
        cells = view(&dense.handle.values, True) if is_exclusive(&dense.handle.values) else dense.values.copy()
        try:
            return cells.reshape(dense.shape)
        except ValueError:
            raise LimitError(f"NumPy cannot hold an array of shape {dense.shape}") from None

    def to_scipy(self, *, copy=True, threads=None):
        """Give the tensor as a scipy.sparse array. This needs the extra `scipy`.

        Parameters
        ----------
        copy : bool, default True
            If False, arrays are shared where they can be, and are then read-only.
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        scipy.sparse.sparray
            A CSR, CSC or BSR array for those layouts, and a `coo_array` for any other.

        Raises
        ------
        LayoutError
            For rank 0, or floats narrower than float32, which SciPy cannot hold.

        Examples
        --------
        >>> spt.as_tensor(np.eye(2), layout="csc").to_scipy().format
        'csc'
        """
        return exports.to_scipy(self, copy, Call(threads))

    def to_torch(self, *, copy=True, threads=None):
        """Give the tensor as a torch tensor on the CPU. This needs the extra `torch`.

        Parameters
        ----------
        copy : bool, default True
            If False, arrays are shared where they can be. torch has no read-only tensors, so you must not change the
            result in place.
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        torch.Tensor
            Strided for a dense layout, CSR, CSC, BSR or BSC for those layouts, and COO for any other. Entries are
            sorted and duplicates summed, as torch expects.

        Raises
        ------
        LayoutError
            If torch lacks the value type.

        Examples
        --------
        >>> spt.as_tensor(np.eye(2), layout="coo").astype("bfloat16").to_torch().dtype
        torch.bfloat16
        """
        return exports.to_torch(self, copy, threads)

    def to_pydata(self, *, threads=None):
        """Give a copy of the tensor as a pydata/sparse array. This needs the extra `pydata`.

        Parameters
        ----------
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        sparse.COO
            With duplicates summed.

        Raises
        ------
        LayoutError
            If a sum overflows.

        Examples
        --------
        >>> spt.as_tensor(np.eye(2)).to_pydata().nnz
        2
        """
        return exports.to_pydata(self, threads)

    def to_literal(self, *, kind=None, element_type=None, encoding=False, threads=None):
        """Give the tensor as an MLIR constant, with duplicates summed and padding dropped.

        Parameters
        ----------
        kind : {"dense", "sparse"}, optional
            By default, "dense" for the layout of that name and "sparse" for any other.
        element_type : str, optional
            MLIR's name of a type to cast to, as `astype` does.
        encoding : bool, default False
            Whether to put the layout in the type.
        threads : int, optional
            By default, the CPUs that the process may use.

        Returns
        -------
        Literal

        Raises
        ------
        LayoutError
            If the cast would change a number.

        Examples
        --------
        >>> print(spt.as_tensor([[0, 5]], layout="csr").to_literal(element_type="i4"))
        sparse<[[0, 1]], 5> : tensor<1x2xi4>
        """
        return literal_of(self, kind, element_type, encoding, Call(threads))

    def __array__(self, dtype=None, copy=None):
        raise TypeError("a Tensor is never made dense implicitly; call to_scipy() to compute with it, or to_dense()")

    def __len__(self):
        if not self.shape:
            raise TypeError("a Tensor of rank 0 has no len()")
        return self.shape[0]

    def __bool__(self):
        return True  # as any object, whatever its length

    def __iter__(self):
        raise TypeError("a Tensor is not iterable; call entries()")

    def __reduce_ex__(self, protocol):
        # As bytes, because NumPy sends ml_dtypes' types in band.
        arrays, values = self.disassemble()
        *arrays, values = [pickled_form(array, protocol) for array in (*arrays, values.view(np.uint8))]
        return _unpickle, (self.shape, self.layout, arrays, values, spti_dtype_name(self.handle.dtype).decode())

    def __repr__(self):
        layout = self.layout.name or f"({', '.join([str(level) for level in self.layout.levels])})"
        return f"<Tensor shape={self.shape} dtype={self.dtype} layout={layout} entries={self.nnz}>"

    def _repr_html_(self):
        return notebook_view(repr(self), self.shape, unpadded_columns(self.handle))


# NumPy's own pickling takes longer than copying a short array. But it lets a long one be shared or mapped, and sends
# any out of band from protocol 5 on.
cdef object pickled_form(array, int protocol):
    if protocol >= 5 or array.nbytes > SHORT_ARRAY:
        return array
    return array.shape, array.dtype.str, array.tobytes()


def _unpickle(shape, layout, arrays, values, dtype):
    *arrays, values = [np.ndarray(*form) if isinstance(form, tuple) else form for form in (*arrays, values)]
    return Tensor.assemble(shape, layout, arrays, values.view(numpy_dtype(engine_dtype(dtype))), copy=False)


# Pickles name this module, which stays wherever the code moves.
_unpickle.__module__ = "sptstore._tensor"
