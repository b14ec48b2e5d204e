"""Tensors as the arrays of SciPy, pydata/sparse and torch."""

from __future__ import annotations

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.errors import LayoutError
from sptstore._core.extras import require
from sptstore._core.layout import Layout
from sptstore._core.level_type import LevelType

if TYPE_CHECKING:
    from sptstore._core.tensor import Tensor


def plain_name(layout: Layout) -> str:
    """The name that the layout would have if its compressed levels were ordered and unique."""
    if (name := layout.name) in ("csr", "csc"):
        return name
    levels = [LevelType.COMPRESSED if level.is_compressed else level for level in layout.levels]
    return Layout(levels, layout.order, blocks=layout.blocks).name or ""


def signed(indices: NDArray[Any]) -> NDArray[Any]:
    return indices if indices.dtype.kind == "i" else indices.astype(np.int64 if indices.itemsize == 4 else np.int32)


def scipy_holds(dtype: np.dtype[Any]) -> bool:
    """Whether scipy.sparse can hold a type. It has no floats narrower than float32."""
    return dtype.kind in "biuc" or dtype.itemsize >= 4


def to_scipy(tensor: Tensor, copy: bool, call: Call) -> Any:
    import scipy.sparse

    if tensor.ndim == 0:
        raise LayoutError("scipy.sparse has no arrays of rank 0; call to_dense()")
    if not scipy_holds(tensor.dtype):
        raise LayoutError(f"scipy.sparse cannot hold {tensor.dtype}; call astype('float32') first")
    layout = tensor.layout
    name = plain_name(layout) if tensor.ndim == 2 else ""
    if name in ("csr", "csc") or name.startswith("bsr"):
        (indptr, indices), data = tensor.disassemble()
        arrays = data.reshape(-1, *layout.blocks) if layout.blocks else data, signed(indices), signed(indptr)
        return getattr(scipy.sparse, f"{name[:3]}_array")(arrays, shape=tensor.shape, copy=copy)
    is_canonical = layout.name == "coo"
    if not is_canonical:
        tensor = tensor.to_layout("coo_unordered", threads=call.threads)
    coords = tuple(signed(tensor.coordinates(level)) for level in range(tensor.ndim))
    result = scipy.sparse.coo_array((tensor.values, coords), shape=tensor.shape, copy=copy)
    result.has_canonical_format = is_canonical
    return result


def to_pydata(tensor: Tensor, threads: int | None) -> Any:
    sparse = require("sparse", "pydata", "to_pydata")
    if tensor.ndim == 0:
        # Its own operations expect the one value as the fill value.
        return sparse.COO.from_numpy(tensor.to_dense())
    coords, values = tensor.to_layout("coo", threads=threads).entries(threads=threads)
    return sparse.COO(coords, values.copy(), shape=tensor.shape, has_duplicates=False, sorted=True)


def torch_array(array: NDArray[Any], copy: bool) -> Any:
    """Make a strided torch tensor from an array's bytes, since torch takes none of ml_dtypes' types."""
    import torch

    if not hasattr(torch, array.dtype.name):
        raise LayoutError(f"torch cannot hold {array.dtype}; call astype('float32') first")
    bits = (np.array if copy else np.asarray)(array, order="C").reshape(-1).view(np.uint8)
    dtype = getattr(torch, array.dtype.name)
    if array.size == 0:
        return torch.empty(array.shape, dtype=dtype, device="cpu")
    # torch warns of an array that is read-only, and the caller has taken that on.
    interface = bits.__array_interface__ | {"data": (bits.ctypes.data, False)}
    writable = np.asarray(SimpleNamespace(__array_interface__=interface, owner=bits))
    return torch.from_numpy(writable).view(dtype).reshape(array.shape)


def torch_compression(tensor: Tensor) -> tuple[str, Layout] | None:
    """torch's name for a compressed matrix, and the layout with its entries sorted and merged."""
    layout = tensor.layout
    blocks = layout.blocks or (1, 1)
    if tensor.ndim != 2 or any(extent % size for extent, size in zip(tensor.shape, blocks, strict=True)):
        return None
    inner = tuple(dimension for dimension in range(2) if blocks[dimension] > 1)
    outer, second, *rest = layout.levels
    if not (outer.is_dense and second.is_compressed and all(level.is_dense for level in rest)):
        return None
    if tuple(layout.order) not in ((0, 1, *inner), (1, 0, *inner)):
        return None
    name = f"sparse_{'b' if inner else 'c'}s{'c' if layout.order[0] else 'r'}"
    if second == LevelType.COMPRESSED:
        return name, layout
    return name, Layout([outer, LevelType.COMPRESSED, *rest], layout.order, blocks=layout.blocks)


def to_torch(tensor: Tensor, copy: bool, threads: int | None) -> Any:
    torch = require("torch", "torch", "to_torch")
    options = {"size": tensor.shape, "device": "cpu", "check_invariants": False}
    if all(level.is_dense for level in tensor.layout.levels):
        dense = tensor if tensor.layout.name == "dense" else tensor.to_layout("dense", threads=threads)
        return torch_array(dense.values.reshape(tensor.shape), copy)
    if (compression := torch_compression(tensor)) is None:
        coo = tensor if tensor.layout.name == "coo" else tensor.to_layout("coo", threads=threads)
        coords = torch.from_numpy(np.stack([coo.coordinates(level) for level in range(coo.ndim)], dtype=np.int64))
        return torch.sparse_coo_tensor(coords, torch_array(coo.values, copy), is_coalesced=True, **options)
    name, layout = compression
    if layout != tensor.layout:
        tensor = tensor.to_layout(layout, threads=threads)
    arrays = tensor.disassemble()[0]
    # Both arrays must have one type, which holds the extents too.
    dtype = np.result_type(*map(signed, arrays), np.int32 if max(tensor.shape) < 2**31 else np.int64)
    starts, indices = (torch_array(array.astype(dtype, copy=False), copy) for array in arrays)
    values = torch_array(tensor.values.reshape(-1, *layout.blocks or ()), copy)
    return torch.sparse_compressed_tensor(starts, indices, values, layout=getattr(torch, name), **options)
