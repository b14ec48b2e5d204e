"""A tensor as the array of another library. Tensor's methods call this, which needs only its public face."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.errors import LayoutError
from sptstore._core.layout import Layout
from sptstore._core.level_type import LevelType

if TYPE_CHECKING:
    from sptstore._core.tensor import Tensor


def plain_name(layout: Layout) -> str:
    """The name that the layout would have if its compressed levels were ordered and unique."""
    levels = [LevelType.COMPRESSED if level.is_compressed else level for level in layout.levels]
    return Layout(levels, layout.order, blocks=layout.blocks).name or ""


def signed(indices: NDArray[Any]) -> NDArray[Any]:
    return indices if indices.dtype.kind == "i" else indices.astype(np.int64 if indices.itemsize == 4 else np.int32)


def scipy_holds(dtype: np.dtype[Any]) -> bool:
    """Whether scipy.sparse has the type: it has no floats narrower than float32."""
    return dtype.kind in "biuc" or dtype.itemsize >= 4


def to_scipy(tensor: Tensor, copy: bool, call: Call) -> Any:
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
        tensor = tensor.to_layout("coo_unordered", threads=call.threads)
    coords = tuple(signed(tensor.coordinates(level)) for level in range(tensor.ndim))
    result = scipy.sparse.coo_array((tensor.values, coords), shape=tensor.shape, copy=copy)
    result.has_canonical_format = is_canonical
    return result


def to_pydata(tensor: Tensor, threads: int | None) -> Any:
    import sparse

    if tensor.ndim == 0:
        # Its own operations expect the one value as the fill value.
        return sparse.COO.from_numpy(tensor.to_dense())
    coords, values = tensor.to_layout("coo", threads=threads).entries(threads=threads)
    return sparse.COO(coords, values.copy(), shape=tensor.shape, has_duplicates=False, sorted=True)
