"""Any dataset of numbers, as a dense tensor."""

import h5py

from sptstore._core.layout import Layout
from sptstore._core.operations import assemble
from sptstore._core.tensor import Tensor, repack
from sptstore.io.adapters.hdf5.arrays import ArrayReader, stored_type
from sptstore.io.adapters.hdf5.conventions.table import convention_of
from sptstore.io.adapters.hdf5.levels import Levels, plain_values
from sptstore.io.adapters.hdf5.nodes import Facts, Node, text_attribute
from sptstore.io.options import Reading


def recognises(node: Node) -> bool:
    # MATLAB's text is stored as numbers.
    is_array = isinstance(node, h5py.Dataset) and node.shape is not None and "MATLAB_class" not in node.attrs
    return is_array and stored_type(node) is not None


def describe(node: Node, _reading: Reading | None = None) -> Facts:
    comment = text_attribute(node, "comment") if "encoding-type" in node.attrs else None  # as we put it in an AnnData
    shape = node.shape[::-1] if convention_of(node).reverses_axes(node) else node.shape
    return Facts(shape, stored_type(node), node.size, Layout.parse("dense", node.ndim), comment)


def load(node: Node, _facts: Facts, reader: ArrayReader) -> Tensor:
    stored = assemble(node.shape, "dense", [], reader.decoded(node, reader.read(node)).reshape(-1), reader.call)
    return repack(stored.T, "dense", None, None, reader.call) if convention_of(node).reverses_axes(node) else stored


def levels(node: Node, facts: Facts, _reader: ArrayReader) -> Levels:
    order = facts.layout.order[::-1] if convention_of(node).reverses_axes(node) else facts.layout.order
    return Levels(Layout(facts.layout.levels, order), {}, {}, plain_values(node), is_trusted=True)
