"""10x Genomics Cell Ranger, versions 2 and 3: CSC, features by barcodes. No attribute names the format."""

import h5py

from sptstore._core.errors import FormatError
from sptstore._core.layout import Layout
from sptstore._core.tensor import Tensor
from sptstore.io.formats.hdf5.arrays import ArrayReader, filters_of, stored_type
from sptstore.io.formats.hdf5.assembly import compressed_levels, read_compressed
from sptstore.io.formats.hdf5.nodes import Facts, Levels, Node, checked_shape, dataset

ARRAYS = ("indptr", "indices", "data")


def recognises(node: Node) -> bool:
    return isinstance(node, h5py.Group) and all(node.get(name, getlink=True) for name in (*ARRAYS, "shape"))


def describe(group: Node) -> Facts:
    shape, data = dataset(group, "shape"), dataset(group, "data")
    filters_of(shape)
    if shape.shape != (2,):
        raise FormatError(f"{shape.name} must hold two sizes")
    return Facts(checked_shape(shape[()], group.name), stored_type(data), data.size, Layout.parse("csc"))


def load(group: Node, facts: Facts, reader: ArrayReader) -> Tensor:
    return read_compressed(group, facts.shape, facts.layout, ARRAYS, reader)


def levels(group: Node, facts: Facts, reader: ArrayReader) -> Levels:
    return compressed_levels(group, facts.layout, ARRAYS, reader)
