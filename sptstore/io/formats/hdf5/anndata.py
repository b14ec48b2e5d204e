"""AnnData's sparse matrices, in today's encoding and that of version 0.6, and minimal .h5ad files."""

import h5py
import numpy as np

from sptstore._core.errors import FormatError
from sptstore._core.exports import scipy_holds
from sptstore._core.layout import Layout, resolve_layout
from sptstore._core.tensor import Tensor
from sptstore.io.formats.hdf5.array_writer import ArrayWriter
from sptstore.io.formats.hdf5.arrays import ArrayReader, stored_type
from sptstore.io.formats.hdf5.assembly import compressed_levels, read_compressed
from sptstore.io.formats.hdf5.binsparse_writer import fit_to_write
from sptstore.io.formats.hdf5.levels import Levels
from sptstore.io.formats.hdf5.nodes import (
    Facts,
    Node,
    checked_shape,
    dataset,
    find,
    has_member,
    members,
    text_attribute,
)
from sptstore.io.formats.hdf5.streaming import stream_arrays
from sptstore.io.native.flows import Unpacked
from sptstore.io.open_file import Role
from sptstore.io.work import Work

ARRAYS = ("indptr", "indices", "data")
TABLES = ("obs", "var")
DATASETS: dict[tuple[Role, int], str] = {
    ("positions", 1): "indptr",
    ("coordinates", 1): "indices",
    ("values", 0): "data",
}
NAME_BYTES, NAMES_AT_ONCE = 64, 1 << 15
OUR_MARK = "sptstore"  # anndata drops it when it writes the file again


def layout_name(node: Node) -> str:
    return (text_attribute(node, "encoding-type") or text_attribute(node, "h5sparse_format") or "").removesuffix(
        "_matrix"
    )


def recognises(node: Node) -> bool:
    return isinstance(node, h5py.Group) and layout_name(node) in ("csr", "csc")


def is_table(node: Node) -> bool:
    """Whether this is a dataframe as some version of anndata writes one."""
    if isinstance(node, h5py.Dataset):
        return bool(node.id.get_type().get_class() == h5py.h5t.COMPOUND) and stored_type(node) is None
    return "_index" in node.attrs or text_attribute(node, "encoding-type") == "dataframe"


def is_anndata(group: Node) -> bool:
    if not isinstance(group, h5py.Group):
        return False
    if text_attribute(group, "encoding-type") == "anndata":
        return True
    if not (has_member(group, "obs") and has_member(group, "var")):
        return False
    return has_member(group, "X") or any(is_table(node) for name, node in members(group).items() if name in TABLES)


def is_annotation(group: Node, name: str, member: Node) -> bool:
    """Whether this member of the group describes an AnnData's matrices, and is not one itself."""
    if name not in (*TABLES, "uns"):
        return False
    return is_table(member) or (isinstance(member, h5py.Group) and is_anndata(group))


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


def levels(group: Node, facts: Facts, _reader: ArrayReader) -> Levels:
    return compressed_levels(group, facts.layout, ARRAYS)


def is_our_minimal_file(file: Node) -> bool:
    if OUR_MARK not in file.attrs or set(file) != {"X", "obs", "var"}:
        return False
    return all(set(find(file, axis) or ()) == {"_index"} for axis in ("obs", "var"))


def mark(node: Node, encoding: str, version: str) -> Node:
    node.attrs.update({"encoding-type": encoding, "encoding-version": version})
    return node


def matrix_layout(tensor: Tensor | Unpacked) -> Layout:
    entries = tensor.nnz if isinstance(tensor, Tensor) else tensor.most_entries
    # One width for both arrays, which SciPy would otherwise copy.
    width = 32 if max(entries, *tensor.shape) < 2**31 else 64
    return resolve_layout("csc" if tensor.layout.order[0] == 1 else "csr", 2, width)


def write_matrix(matrix: Node, tensor: Tensor | Unpacked, writer: ArrayWriter, work: Work) -> Layout:
    size, what = NAME_BYTES * max(tensor.shape), "AnnData's names for the rows and columns"
    (work.call.admit if work.bounds is None else work.bounds.admit_on_disk)(size, what)
    layout = matrix_layout(tensor)
    if isinstance(tensor, Tensor):
        tensor = fit_to_write(tensor, layout, work)
    if isinstance(tensor, Tensor):
        writer.write_all(matrix, dict(zip(ARRAYS, (*tensor.disassemble()[0], tensor.values), strict=True)))
    else:
        tensor.change_layout(layout)
        stream_arrays(matrix, tensor, DATASETS, np.ascontiguousarray, writer, work)
    return layout


def write_file(file: Node, tensor: Tensor | Unpacked, comment: str | None, writer: ArrayWriter, work: Work) -> None:
    if len(tensor.shape) != 2 or not scipy_holds(tensor.dtype):
        raise FormatError(f"AnnData cannot hold {tensor.dtype} at rank {len(tensor.shape)}; save it as .h5")
    matrix = file.create_group("X")
    mark(matrix, f"{write_matrix(matrix, tensor, writer, work).name}_matrix", "0.1.0")
    matrix.attrs["shape"] = tensor.shape
    if comment:
        matrix.attrs["comment"] = np.array(
            comment.encode("utf-8", "surrogateescape").replace(b"\0", b"\\x00"), h5py.string_dtype()
        )
    for axis, extent in zip(("obs", "var"), tensor.shape, strict=True):
        table = mark(file.create_group(axis), "dataframe", "0.2.0")
        table.attrs.update({"_index": "_index", "column-order": np.empty(0)})
        names = mark(table.create_dataset("_index", (extent,), h5py.string_dtype()), "string-array", "0.2.0")
        for first in range(0, extent, NAMES_AT_ONCE):
            last = min(first + NAMES_AT_ONCE, extent)
            names[first:last] = np.arange(first, last).astype(bytes).astype(object)
    mark(file, "anndata", "0.1.0").attrs[OUR_MARK] = 1
