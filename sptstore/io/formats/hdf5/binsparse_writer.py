"""Writing Binsparse. The descriptor is valid and true by itself; what it cannot say goes under our own key."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.columns import pads
from sptstore._core.layout import Layout
from sptstore._core.level_type import NONORDERED, NONUNIQUE
from sptstore._core.tensor import Tensor, repack
from sptstore.io.formats.hdf5.array_writer import ArrayWriter
from sptstore.io.formats.hdf5.binsparse import is_stored_as_it_is
from sptstore.io.formats.hdf5.descriptor import (
    FORMAT_VERSION,
    TYPES,
    format_keys,
    header_checksum,
    letters_of,
    type_name,
)
from sptstore.io.formats.hdf5.nodes import Node
from sptstore.io.formats.hdf5.stitch import Stitcher, index_types, narrowed
from sptstore.io.large.tensor import LargeTensor, dimension_order, level_sizes

VERSIONS = ("0.1.0", "0.1")
# Every reader takes a fixed-length attribute, but HDF5 caps one near 64 KB.
LONGEST_FIXED_ATTRIBUTE = 60_000


def ordered_and_unique(layout: Layout) -> Layout:
    letters = letters_of(layout)
    levels = [
        level & ~NONORDERED & ~(0 if letters.startswith("+", place + 1) else NONUNIQUE)
        for place, level in enumerate(layout.levels)
    ]
    if tuple(levels) == layout.levels:
        return layout
    return Layout(levels, layout.order, blocks=layout.blocks, pos_width=layout.pos_width, crd_width=layout.crd_width)


def spelled_out(tensor: Tensor, call: Call) -> Tensor:
    """Blocks and groups as plain entries, their zeros included, from which they pack again as they were."""
    by_dense_rows = tensor.ndim == 2 and tensor.layout.order[0] == 0 and tensor.layout.levels[0].is_dense
    layout = "csr" if by_dense_rows and tensor.shape[0] <= tensor.nbytes else "csf"
    return Tensor.from_coo(*tensor.entries(), tensor.shape, layout=layout, threads=call.threads)


def stored_values(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.name == "bfloat16":
        # A cast would change some NaNs.
        return (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    with np.errstate(invalid="ignore"):
        return values if values.dtype in TYPES.values() else values.astype(np.float32)


def pointers(tensor: Tensor, number: int) -> NDArray[Any]:
    positions = tensor.positions(number)
    return np.insert(positions[1::2], 0, 0) if tensor.layout.levels[number].is_loose_compressed else positions


def index_arrays(tensor: Tensor) -> dict[str, NDArray[Any]]:
    arrays = {}
    for number, level in enumerate(tensor.layout.levels):
        if number and (level.is_compressed or level.is_loose_compressed):
            arrays[f"pointers_to_{number}"] = pointers(tensor, number)
        if not level.is_dense:
            arrays[f"indices_{number}"] = tensor.coordinates(number)
    return arrays


def has_empty_slot(tensor: Tensor) -> bool:
    """Whether a sparse level stores a coordinate with nothing below it, which Binsparse forbids."""
    span = 0  # the slots of the level above that one sparse slot has; none until there is a sparse level
    for number, (level, size) in enumerate(
        zip(tensor.layout.levels, level_sizes(tensor.layout, tensor.shape), strict=True)
    ):
        if level.is_dense:
            span *= size
            continue
        if span and not level.is_singleton:
            bounds = pointers(tensor, number)[::span]
            if (bounds[1:] == bounds[:-1]).any():
                return True
        span = 1
    return False


def flat_values(values: NDArray[Any]) -> NDArray[Any]:
    values = np.ascontiguousarray(stored_values(values))
    return (values != 0).view(np.uint8) if values.dtype.kind == "b" else values.view(values.real.dtype)


class Contents(NamedTuple):
    """What was put in a group."""

    layout: Layout  # of the datasets
    number_of_values: int
    index_types: dict[str, np.dtype[Any]]
    checksums: dict[str, int]


def write_arrays(group: Node, tensor: Tensor, writer: ArrayWriter) -> Contents:
    stored = tensor if is_stored_as_it_is(tensor.layout) else spelled_out(tensor, writer.call)
    if has_empty_slot(stored):
        stored = Tensor.from_coo(*stored.entries(), stored.shape, layout=stored.layout, threads=writer.call.threads)
    arrays = index_arrays(stored)
    checksums = writer.write_all(group, {**arrays, "values": flat_values(stored.values)})
    return Contents(stored.layout, stored.nnz, {name: array.dtype for name, array in arrays.items()}, checksums)


def with_real_widths(layout: Layout, shape: Sequence[int], most_entries: int) -> Layout:
    """As a tensor's layout has them. Blocks are only packed on loading, so their widths are checked here."""
    sizes = level_sizes(layout, shape)
    positions, coordinates = index_types(layout, sizes, most_entries)
    if layout.blocks:
        sparse = [size - 1 for size, level in zip(sizes, layout.levels, strict=True) if size and not level.is_dense]
        narrowed(positions, "position", "posWidth", np.array([most_entries if sparse else 0]))
        narrowed(coordinates, "coordinate", "crdWidth", np.array(sparse, np.int64))
    widths = {"pos_width": 8 * positions.itemsize, "crd_width": 8 * coordinates.itemsize}
    return Layout(layout.levels, layout.order, blocks=layout.blocks, **widths)


def stream_arrays(group: Node, tensor: LargeTensor, layout: Layout, writer: ArrayWriter) -> Contents:
    # In memory, this would be a change of layout, which drops padding.
    skips_zeros = pads(layout) and layout.levels != tensor.layout.levels
    if layout.blocks:
        layout = Layout(Layout.parse("csf", layout.ndim).levels, dimension_order(layout))
    stitcher = Stitcher(group, tensor, layout, flat_values, writer)
    checksums = stitcher.write(skips_zeros)
    types = {name: array.chunk.dtype for name, array in stitcher.arrays.items() if name != "values"}
    return Contents(layout, stitcher.arrays["values"].length, types, checksums)


def write_group(
    group: Node, tensor: Tensor | LargeTensor, comment: str | None, version: str, writer: ArrayWriter
) -> None:
    layout = ordered_and_unique(tensor.layout)
    if isinstance(tensor, LargeTensor):
        layout = with_real_widths(layout, tensor.shape, tensor.most)
        contents = stream_arrays(group, tensor, layout, writer)
    else:
        tensor = repack(tensor, layout, None, None, writer.call)
        layout, contents = tensor.layout, write_arrays(group, tensor, writer)
    types = {**contents.index_types, "values": stored_values(np.empty(0, tensor.dtype)).dtype}
    header: dict[str, Any] = {
        "binsparse": {
            "version": version,
            **format_keys(letters_of(contents.layout), contents.layout.order),
            "shape": list(tensor.shape),
            "number_of_stored_values": contents.number_of_values,
            "data_types": {name: type_name(dtype) for name, dtype in types.items()},
        },
        "sptstore": {
            "version": FORMAT_VERSION,
            "layout": str(layout),
            "dtype": tensor.dtype.name,
            "checksums": contents.checksums,
        },
    }
    if isinstance(tensor, LargeTensor) and layout.blocks:
        header["sptstore"]["padding"] = False
    header["sptstore"]["header_checksum"] = header_checksum(header)
    text = json.dumps({**header, "comment": comment} if comment else header)
    group.attrs["binsparse"] = np.bytes_(text) if len(text) <= LONGEST_FIXED_ATTRIBUTE else text
