"""Exchange with NumPy, scipy.sparse and pydata/sparse."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.errors import LayoutError
from sptstore._core.inputs import as_array
from sptstore._core.layout import Layout
from sptstore._core.level_type import NONORDERED, NONUNIQUE, LevelType
from sptstore._core.operations import assemble
from sptstore._core.tensor import Tensor


def plain_name(layout: Layout) -> str:
    """The name that the layout would have if its compressed levels were ordered and unique."""
    levels = [LevelType.COMPRESSED if level.is_compressed else level for level in layout.levels]
    return Layout(levels, layout.order, blocks=layout.blocks).name or ""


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


def from_compressed(shape: Sequence[int], name: str, indptr: NDArray[Any], indices: Any, data: Any) -> Tensor:
    used = max(indptr[-1], 0)  # SciPy allows spare room at the end
    layouts, arrays = weakened(Layout.parse(name, len(shape))), [indptr, indices[:used]]
    return assemble_truthfully(shape, layouts, arrays, data[:used].reshape(-1), copy=True, call=Call())


def from_coordinates(shape: Sequence[int], coords: Any, data: Any) -> Tensor:
    if not shape:
        return Tensor.from_coo(coords, data, shape)
    return assemble_truthfully(shape, ["coo", "coo_unordered"], [[0, len(data)], *coords], data, copy=True, call=Call())


def from_scipy(matrix: Any) -> Tensor:
    if matrix.format not in ("csr", "csc", "bsr"):
        matrix = matrix.tocoo()
        return from_coordinates(matrix.shape, matrix.coords, matrix.data)
    name = "bsr:{}x{}".format(*matrix.blocksize) if matrix.format == "bsr" else matrix.format
    return from_compressed(
        matrix.shape, name if matrix.ndim == 2 else "csf", matrix.indptr, matrix.indices, matrix.data
    )


def from_pydata(array: Any) -> Tensor:
    if array.fill_value != 0:
        raise LayoutError(f"a tensor is zero where it has no entry, but the array's fill_value is {array.fill_value}")
    if array.ndim == 2 and hasattr(array, "compressed_axes"):
        name = "csr" if array.compressed_axes[0] == 0 else "csc"
        return from_compressed(array.shape, name, array.indptr, array.indices, array.data)
    array = array.asformat("coo")
    return from_coordinates(array.shape, array.coords, array.data)


def from_dense(array: Any, layout: Layout | str | None, index_width: int | None, duplicates: str | None) -> Tensor:
    cells = as_array(array, "the array")
    borrowed = Tensor.assemble(cells.shape, "dense", [], cells.reshape(-1), copy=False)
    tensor = borrowed.to_layout("coo" if layout is None else layout, index_width=index_width, duplicates=duplicates)
    if np.may_share_memory(tensor.values, cells):
        return Tensor.assemble(tensor.shape, tensor.layout, *tensor.disassemble())
    return tensor


def as_tensor(
    obj: Any, *, layout: Layout | str | None = None, index_width: int | None = None, duplicates: str | None = None
) -> Tensor:
    """A Tensor from a NumPy, scipy.sparse or pydata/sparse array, in the source's layout unless one is given."""
    if layout is None and duplicates is not None:
        layout = "coo"
    # An object of theirs can exist only if its library is loaded already.
    scipy, pydata = sys.modules.get("scipy.sparse"), sys.modules.get("sparse")
    if isinstance(obj, Tensor):
        tensor = obj
    elif scipy and scipy.issparse(obj):
        tensor = from_scipy(obj)
    elif pydata and isinstance(obj, getattr(pydata, "SparseArray", ())):
        tensor = from_pydata(obj)
    elif isinstance(obj, list | tuple | int | float | complex) or hasattr(obj, "__array__"):
        return from_dense(obj, "dense" if layout is None else layout, index_width, duplicates)
    else:
        raise TypeError(f"expected a Tensor or a NumPy, scipy.sparse or pydata/sparse array, not {type(obj).__name__}")
    if layout is None and index_width is None:
        return tensor
    return tensor.to_layout(tensor.layout if layout is None else layout, index_width=index_width, duplicates=duplicates)


def signed(indices: NDArray[Any]) -> NDArray[Any]:
    return indices if indices.dtype.kind == "i" else indices.astype(np.int64 if indices.itemsize == 4 else np.int32)


def scipy_holds(dtype: np.dtype[Any]) -> bool:
    """It has no floats narrower than float32."""
    return dtype.kind in "biuc" or dtype.itemsize >= 4


def to_scipy(tensor: Tensor, copy: bool) -> Any:
    import scipy.sparse

    if tensor.ndim == 0:
        raise LayoutError("scipy.sparse has no arrays of rank 0; call to_dense()")
    if not scipy_holds(tensor.dtype):
        raise LayoutError(f"scipy.sparse cannot hold {tensor.dtype}; call astype('float32') first")
    name = plain_name(tensor.layout) if tensor.ndim == 2 else ""
    if name in ("csr", "csc") or name.startswith("bsr"):
        indptr, indices = map(signed, tensor.disassemble()[0])
        data = tensor.values.reshape(-1, *tensor.layout.blocks or ())
        return getattr(scipy.sparse, f"{name[:3]}_array")((data, indices, indptr), shape=tensor.shape, copy=copy)
    is_canonical = tensor.layout.name == "coo"
    if not is_canonical:
        tensor = tensor.to_layout("coo_unordered")
    coords = tuple(signed(tensor.coordinates(level)) for level in range(tensor.ndim))
    result = scipy.sparse.coo_array((tensor.values, coords), shape=tensor.shape, copy=copy)
    result.has_canonical_format = is_canonical
    return result


def to_pydata(tensor: Tensor) -> Any:
    import sparse

    coords, values = tensor.to_layout("coo").entries()
    return sparse.COO(coords, values.copy(), shape=tensor.shape, has_duplicates=False, sorted=True)
