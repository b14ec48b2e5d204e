"""Building a tensor entry by entry."""

import operator

cimport cython
from libc.stdint cimport int64_t

from sptstore._core.arrays cimport borrow_entries, engine_dtype
from sptstore._core.call cimport Call
from sptstore._core.handles cimport copy_extents
from sptstore._core.layout cimport Layout, duplicates_policy, resolve_layout
from sptstore._core.tensor cimport wrap_tensor
from sptstore.engine.base cimport SPT_MAX_RANK, spt_status
from sptstore.engine.model.entries cimport Entries, release_entries, spti_entries_new
from sptstore.engine.model.tensor cimport Tensor
from sptstore.engine.pack cimport builder as engine
from sptstore.engine.pack.builder cimport spti_builder_extend, spti_builder_finish, spti_builder_insert
from sptstore.engine.pack.duplicates cimport Duplicates
from sptstore.engine.values.number cimport Number, float_number, integer_number

import numpy as np

from sptstore._core.errors import LayoutError
from sptstore._core.inputs import as_columns
from sptstore._core.shapes import as_shape


cdef Number as_number(value) except *:
    if isinstance(value, (np.generic, np.ndarray)):
        value = value.item()
    if isinstance(value, float):
        return float_number(value, 0)
    if isinstance(value, complex):
        return float_number(value.real, value.imag)
    if not isinstance(value, int):
        raise TypeError(f"a value must be a number that a tensor can hold, not {type(value).__name__}")
    if value.bit_length() > 64:
        raise LayoutError(f"an integer of {value.bit_length()} bits is too large; pass a float if it may round")
    return integer_number(value < 0, abs(value))


@cython.final
cdef class Builder:
    """Builder(shape, dtype)\n--\n
    Collects entries in any order, in amortised constant time each, and makes a tensor of them.

    Parameters
    ----------
    shape : sequence of int
        The extent of each dimension.
    dtype : dtype or str
        The type that values are cast to, as by `Tensor.astype`.

    Raises
    ------
    LayoutError
        If an extent is negative, or a tensor cannot hold the type.

    Examples
    --------
    >>> builder = spt.Builder((2, 2), "int8")
    >>> builder.insert((1, 0), 5)
    >>> builder.finish(layout="csr")
    <Tensor shape=(2, 2) dtype=int8 layout=csr entries=1>
    """

    cdef engine.Builder builder
    cdef Call call
    cdef cython.pymutex lock  # the buffers move as they grow, and `extend` and `finish` release the GIL

    def __cinit__(self, shape, dtype):
        self.call, shape = Call(), as_shape(shape)
        copy_extents(shape, self.builder.shape)
        self.call.check(spti_entries_new(
            &self.call.job, &self.builder.entries, len(shape), self.builder.shape, engine_dtype(dtype), 0))

    def __dealloc__(self):
        release_entries(&self.builder.entries)

    @property
    def number_of_entries(self):
        """How many entries have been added, duplicates included."""
        return self.builder.entries.count

    def insert(self, coords, value):
        """Add one entry.

        Parameters
        ----------
        coords : sequence of int
            A coordinate for each dimension.
        value : number
            It is cast to the builder's type.

        Raises
        ------
        LayoutError
            If a coordinate is outside the shape, or the cast would change the number.

        Examples
        --------
        >>> builder = spt.Builder((3,), "float32")
        >>> builder.insert([2], 0.5)
        >>> builder.number_of_entries
        1
        """
        cdef int64_t coordinates[SPT_MAX_RANK]
        cdef Number number = as_number(value)
        cdef int dimension, ndim = self.builder.entries.rank
        if len(coords) != ndim:
            raise LayoutError(f"an entry needs {ndim} coordinates, but has {len(coords)}")
        try:
            for dimension in range(ndim):
                coordinates[dimension] = operator.index(coords[dimension])
        except (OverflowError, TypeError):
            raise LayoutError(f"coordinates must be integers from 0 to 2^63 - 1, not {coords!r}") from None
        with self.lock:
            self.call.check(spti_builder_insert(&self.call.job, &self.builder, coordinates, number))

    def extend(self, coords, values):
        """Add many entries. If any is refused, none is added.

        Parameters
        ----------
        coords : array_like of int, (ndim, n)
            One array, or one for each dimension.
        values : array_like, (n,)
            They are cast to the builder's type.

        Raises
        ------
        LayoutError
            If a coordinate is outside the shape, or the cast would change a number.

        Examples
        --------
        >>> builder = spt.Builder((2, 3), "float32")
        >>> builder.extend([[0, 1], [2, 0]], [0.5, 1.5])
        >>> builder.number_of_entries
        2
        """
        cdef Entries batch
        cdef spt_status status
        columns = as_columns(coords, values, self.builder.entries.rank)
        borrow_entries(columns, &batch)
        with self.lock:
            with nogil:
                status = spti_builder_extend(&self.call.job, &self.builder, &batch)
                release_entries(&batch)
            self.call.check(status)

    def finish(self, *, layout=None, index_width=None, duplicates=None, threads=None):
        """Make a tensor of the entries so far. More entries can be added afterwards.

        Parameters
        ----------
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
            If the layout cannot hold the entries, or a sum of duplicates overflows.

        Examples
        --------
        >>> builder = spt.Builder((2,), "int64")
        >>> builder.extend([[1, 1]], [3, 4])
        >>> builder.finish(duplicates="last").to_dense()
        array([0, 4])
        """
        cdef Layout target = resolve_layout("coo" if layout is None else layout, self.builder.entries.rank, index_width)
        cdef Duplicates policy = duplicates_policy(duplicates)
        cdef Call call = Call(threads)
        cdef Tensor* result = NULL
        with self.lock:
            with nogil:
                call.check(spti_builder_finish(&call.job, &self.builder, &target.value, policy, &result))
        return wrap_tensor(result)
