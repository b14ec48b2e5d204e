"""Tensors from the arrays of other libraries. `exports` goes the other way."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.choices import Duplicates, IndexWidth
from sptstore._core.errors import LayoutError
from sptstore._core.layout import Layout
from sptstore._core.level_type import NONORDERED, NONUNIQUE
from sptstore._core.operations import assemble
from sptstore._core.tensor import Tensor


def weakened(layout: Layout) -> list[Layout]:
    """The layout, then forms of it that claim less and less about order and duplicates."""
    if any(level.is_singleton for level in layout.levels):
        claims: tuple[int, ...] = (NONUNIQUE | NONORDERED,)
    else:
        claims = (NONORDERED, NONUNIQUE, NONUNIQUE | NONORDERED)
    levels = [[level if level.is_dense else level | claim for level in layout.levels] for claim in claims]
    return [layout, *(Layout(types, layout.order, blocks=layout.blocks) for types in levels)]


def assemble_truthfully(
    shape: Sequence[int], layouts: Sequence[Layout | str], arrays: Sequence[Any], values: Any, *, copy: bool, call: Call
) -> Tensor:
    """Assemble in the first layout whose claims hold. Other libraries' own flags can be stale."""
    for layout in layouts[:-1]:
        with suppress(LayoutError):
            return assemble(shape, layout, arrays, values, copy, call)
    return assemble(shape, layouts[-1], arrays, values, copy, call)


def from_compressed(
    shape: Sequence[int], name: str, indptr: NDArray[Any], indices: Any, data: Any, call: Call
) -> Tensor:
    used = max(indptr[-1], 0)  # SciPy allows spare room at the end
    layouts, arrays = weakened(Layout.parse(name, len(shape))), [indptr, indices[:used]]
    return assemble_truthfully(shape, layouts, arrays, data[:used].reshape(-1), copy=True, call=call)


def from_coordinates(shape: Sequence[int], coords: Any, data: Any, call: Call) -> Tensor:
    if not shape:
        return Tensor.from_coo(coords, data, shape)
    return assemble_truthfully(shape, ["coo", "coo_unordered"], [[0, len(data)], *coords], data, copy=True, call=call)


def from_scipy(matrix: Any, call: Call) -> Tensor:
    if matrix.format not in ("csr", "csc", "bsr"):
        matrix = matrix.tocoo()
        return from_coordinates(matrix.shape, matrix.coords, matrix.data, call)
    name = "bsr:{}x{}".format(*matrix.blocksize) if matrix.format == "bsr" else matrix.format
    return from_compressed(
        matrix.shape, name if matrix.ndim == 2 else "csf", matrix.indptr, matrix.indices, matrix.data, call
    )


def from_pydata(array: Any, call: Call) -> Tensor:
    if array.ndim == 0:
        # Its one value is mostly kept as the fill value.
        return Tensor.from_dense(array.todense())
    if array.fill_value != 0:
        raise LayoutError(f"a tensor is zero where it has no entry, but the array's fill_value is {array.fill_value}")
    if array.ndim == 2 and hasattr(array, "compressed_axes"):
        name = "csr" if array.compressed_axes[0] == 0 else "csc"
        return from_compressed(array.shape, name, array.indptr, array.indices, array.data, call)
    array = array.asformat("coo")
    return from_coordinates(array.shape, array.coords, array.data, call)


def as_tensor(
    obj: Any,
    *,
    layout: Layout | str | None = None,
    index_width: IndexWidth | None = None,
    duplicates: Duplicates | None = None,
    threads: int | None = None,
) -> Tensor:
    """Make a Tensor from an array of another library.

    Parameters
    ----------
    obj : Tensor, array_like, or a scipy.sparse or pydata/sparse array
        An array is copied.
    layout : Layout or str, optional
        By default the source's own, whose level types say so if its indices are unsorted or repeated. With
        `duplicates`, the default is "coo".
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
        If the source's arrays are not valid, or its type or fill value is not one that a tensor can have.
    TypeError
        If `obj` is not an array.

    Examples
    --------
    >>> import scipy.sparse
    >>> spt.as_tensor(scipy.sparse.eye_array(3, format="csc"))
    <Tensor shape=(3, 3) dtype=float64 layout=csc entries=3>
    """
    call = Call(threads)
    if layout is None and duplicates is not None:
        layout = "coo"
    # An object of theirs can exist only if its library is loaded already.
    scipy, pydata = sys.modules.get("scipy.sparse"), sys.modules.get("sparse")
    if isinstance(obj, Tensor):
        tensor = obj
    elif scipy and scipy.issparse(obj):
        tensor = from_scipy(obj, call)
    elif pydata and isinstance(obj, getattr(pydata, "SparseArray", ())):
        tensor = from_pydata(obj, call)
    elif isinstance(obj, list | tuple | int | float | complex) or hasattr(obj, "__array__"):
        layout = "dense" if layout is None else layout
        return Tensor.from_dense(obj, layout=layout, index_width=index_width, duplicates=duplicates, threads=threads)
    else:
        raise TypeError(f"expected a Tensor or a NumPy, scipy.sparse or pydata/sparse array, not {type(obj).__name__}")
    if layout is None and index_width is None:
        return tensor
    layout = tensor.layout if layout is None else layout
    return tensor.to_layout(layout, index_width=index_width, duplicates=duplicates, threads=threads)
