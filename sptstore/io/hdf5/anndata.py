"""AnnData's sparse matrices, in today's encoding and that of version 0.6, and minimal .h5ad files."""

import h5py
import numpy as np

from sptstore._errors import FormatError
from sptstore._exchange import scipy_holds
from sptstore._layout import Layout
from sptstore._tensor import Tensor, repack
from sptstore.io.hdf5.arrays import ArrayReader, ArrayWriter, stored_type
from sptstore.io.hdf5.assembly import read_compressed
from sptstore.io.hdf5.nodes import Facts, Node, checked_shape, dataset, find, text_attribute

ARRAYS = ("indptr", "indices", "data")
OUR_MARK = "sptstore"  # anndata drops it when it writes the file again


def layout_name(node: Node) -> str:
    return (text_attribute(node, "encoding-type") or text_attribute(node, "h5sparse_format") or "").removesuffix(
        "_matrix"
    )


def recognises(node: Node) -> bool:
    return isinstance(node, h5py.Group) and layout_name(node) in ("csr", "csc")


def is_anndata(group: Node) -> bool:
    return isinstance(group, h5py.Group) and all(group.get(name, getlink=True) for name in ("obs", "var"))


def describe(group: Node) -> Facts:
    shape, data = (
        checked_shape(group.attrs.get("shape", group.attrs.get("h5sparse_shape")), group.name),
        dataset(group, "data"),
    )
    return Facts(
        shape, stored_type(data), data.size, Layout.parse(layout_name(group)), text_attribute(group, "comment")
    )


def load(group: Node, facts: Facts, reader: ArrayReader) -> Tensor:
    return read_compressed(group, facts.shape, facts.layout, ARRAYS, reader)


def is_our_minimal_file(file: Node) -> bool:
    if OUR_MARK not in file.attrs or set(file) != {"X", "obs", "var"}:
        return False
    return all(set(find(file, axis) or ()) == {"_index"} for axis in ("obs", "var"))


def mark(node: Node, encoding: str, version: str) -> Node:
    node.attrs.update({"encoding-type": encoding, "encoding-version": version})
    return node


def write_file(file: Node, tensor: Tensor, comment: str | None, writer: ArrayWriter) -> None:
    if tensor.ndim != 2 or not scipy_holds(tensor.dtype):
        raise FormatError(f"AnnData cannot hold {tensor.dtype} at rank {tensor.ndim}; save it as .h5")
    writer.call.admit(64 * max(tensor.shape), "AnnData's names for the rows and columns")
    name = "csc" if tensor.layout.order[0] == 1 else "csr"
    # One width for both arrays, which SciPy would otherwise copy.
    tensor = repack(tensor, name, 32 if max(tensor.number_of_entries, *tensor.shape) < 2**31 else 64, None, writer.call)
    matrix = mark(file.create_group("X"), f"{name}_matrix", "0.1.0")
    matrix.attrs["shape"] = tensor.shape
    if comment:
        matrix.attrs["comment"] = np.array(
            comment.encode("utf-8", "surrogateescape").replace(b"\0", b"\\x00"), h5py.string_dtype()
        )
    writer.write_all(matrix, dict(zip(ARRAYS, (*tensor.disassemble()[0], tensor.values), strict=True)))
    for axis, extent in zip(("obs", "var"), tensor.shape, strict=True):
        table = mark(file.create_group(axis), "dataframe", "0.2.0")
        table.attrs.update({"_index": "_index", "column-order": np.empty(0)})
        names = np.arange(extent).astype(bytes).astype(object)
        mark(table.create_dataset("_index", data=names, dtype=h5py.string_dtype()), "string-array", "0.2.0")
    mark(file, "anndata", "0.1.0").attrs[OUR_MARK] = 1
