"""The questions that a convention answers, and the answers for a file that follows none."""

from typing import Any

import h5py

from sptstore.io.adapters.hdf5.arrays import filters_of
from sptstore.io.adapters.hdf5.conventions.names import Columns
from sptstore.io.adapters.hdf5.nodes import Node, decoded, find, has_member, text_attribute
from sptstore.io.facts import DimNames

ARRAYS = ("indptr", "indices", "data")
LAYOUT_TAGS = ("layout", "format", "sparse_format", "matrix_format", "type")


def has_arrays(node: Node | None) -> bool:
    """Whether this is a group with the three arrays of CSR or CSC."""
    return isinstance(node, h5py.Group) and all(has_member(node, name) for name in ARRAYS)


def text_dataset(group: Node, name: str) -> str | None:
    node = find(group, name)
    if not isinstance(node, h5py.Dataset) or node.size != 1 or node.id.get_type().get_class() != h5py.h5t.STRING:
        return None
    filters_of(node)
    return decoded(node[...].item())


def sizes_attribute(node: Node, name: str) -> Any:
    """Return an attribute if it holds two integers, and otherwise None."""
    if name not in node.attrs:
        return None
    stored = node.attrs.get_id(name)
    return node.attrs[name] if stored.shape == (2,) and stored.get_type().get_class() == h5py.h5t.INTEGER else None


class Convention:
    square_layout: str | None = None  # that the producer always uses, where a file does not state one

    def main_matrix(self, root: Node) -> Node | None:
        """Return the matrix that a file of this convention gives without a key."""
        return None

    def holds(self, matrix: Node) -> bool:
        """Whether the matrix is in a place that this convention gives a meaning."""
        return True

    def sizes(self, group: Node) -> Any:
        """Return the shape of a group of compressed arrays, as a dataset or as numbers; or None if it has none."""
        if isinstance(stored := find(group, "shape"), h5py.Dataset):
            return stored
        found = (sizes_attribute(group, name) for name in ("shape", "dims"))
        return next((sizes for sizes in found if sizes is not None), None)

    def layout(self, group: Node) -> str | None:
        """Return "csr" or "csc" for a group of compressed arrays, if the file says which."""
        tags = [(read(group, name) or "").lower() for name in LAYOUT_TAGS for read in (text_attribute, text_dataset)]
        return next((tag[:3] for tag in tags if tag[:3] in ("csr", "csc")), None)

    def reverses_axes(self, _dataset: Node) -> bool:
        """Whether a dense array is stored column by column, as R stores it."""
        return False

    def dim_names(self, matrix: Node) -> DimNames | None:
        return None

    def labels(self, matrix: Node) -> tuple[Columns | None, ...]:
        """Return the columns of names for the matrix's leading dimensions."""
        return ()

    def annotated_labels(self, matrix: Node) -> tuple[Columns | None, ...]:
        """Return those columns and any others of text, for a target that can hold them all."""
        return self.labels(matrix)

    def repetitions(self, matrix: Node) -> list[Node | None]:
        """Return the objects that only repeat the matrix or list its parts. A conversion loses nothing with them."""
        return []
