"""10x Genomics Cell Ranger, versions 2 and 3: CSC, features by barcodes. No attribute names the format.

Other programs use the same four datasets for CSR.
"""

import h5py

from sptstore._core.errors import FormatError, Message
from sptstore._core.layout import Layout
from sptstore._core.tensor import Tensor
from sptstore.io.formats.hdf5.arrays import ArrayReader, filters_of, stored_type
from sptstore.io.formats.hdf5.assembly import compressed_levels, read_compressed
from sptstore.io.formats.hdf5.nodes import (
    Facts,
    Levels,
    Node,
    checked_shape,
    dataset,
    decoded,
    find,
    has_member,
    key_of,
    text_attribute,
)

ARRAYS = ("indptr", "indices", "data")
LABELS = ("barcodes", "features", "genes")
LAYOUT_TAGS = ("layout", "format", "sparse_format", "matrix_format", "type")


def recognises(node: Node) -> bool:
    has_names = isinstance(node, h5py.Group) and all(has_member(node, name) for name in (*ARRAYS, "shape"))
    return has_names and isinstance(find(node, "shape"), h5py.Dataset)


def text_dataset(group: Node, name: str) -> str | None:
    node = find(group, name)
    if not isinstance(node, h5py.Dataset) or node.size != 1 or node.id.get_type().get_class() != h5py.h5t.STRING:
        return None
    filters_of(node)
    return decoded(node[...].item())


def stated_layout(group: Node) -> str | None:
    tags = [(read(group, name) or "").lower() for name in LAYOUT_TAGS for read in (text_attribute, text_dataset)]
    return next((tag[:3] for tag in tags if tag[:3] in ("csr", "csc")), None)


def describe(group: Node) -> Facts:
    sizes, data, name = dataset(group, "shape"), dataset(group, "data"), key_of(group)
    filters_of(sizes)
    if sizes.shape != (2,):
        raise FormatError(f"{sizes.name} must hold two sizes")
    rows, columns = shape = checked_shape(sizes[()], name)
    layout, guess = stated_layout(group), None
    if layout is None:
        layout = "csr" if columns != rows == dataset(group, "indptr").size - 1 else "csc"
        if rows == columns and not any(has_member(group, label) for label in LABELS):
            guess = Message(
                "{name} is square and does not say whether it is CSR or CSC, so it is read as CSC; "
                "set `axes` to 0,1 if that is right, or to 1,0 if it is CSR",
                name=name,
            )
    return Facts(shape, stored_type(data), data.size, Layout.parse(layout), guess=guess)


def load(group: Node, facts: Facts, reader: ArrayReader) -> Tensor:
    return read_compressed(group, facts.shape, facts.layout, ARRAYS, reader)


def levels(group: Node, facts: Facts, reader: ArrayReader) -> Levels:
    return compressed_levels(group, facts.layout, ARRAYS, reader)
