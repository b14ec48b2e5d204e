"""Writing Binsparse. The descriptor is valid and true by itself; what it cannot say goes under our own key."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sptstore._call import Call
from sptstore._layout import Layout
from sptstore._level_type import NONORDERED, NONUNIQUE
from sptstore._operations import from_coo
from sptstore._tensor import Tensor, repack
from sptstore.io.hdf5.arrays import ArrayWriter
from sptstore.io.hdf5.binsparse import is_stored_as_it_is
from sptstore.io.hdf5.descriptor import FORMAT_VERSION, TYPES, format_keys, header_checksum, letters_of, type_name
from sptstore.io.hdf5.nodes import Node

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
    return from_coo(*tensor.entries(), tensor.shape, layout, None, None, call.threads)


def stored_values(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.name == "bfloat16":
        # A cast would change some NaNs.
        return (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    with np.errstate(invalid="ignore"):
        return values if values.dtype in TYPES.values() else values.astype(np.float32)


def index_arrays(tensor: Tensor) -> dict[str, NDArray[Any]]:
    arrays = {}
    for number, level in enumerate(tensor.layout.levels):
        if number and level.is_compressed:
            arrays[f"pointers_to_{number}"] = tensor.positions(number)
        elif number and level.is_loose_compressed:
            arrays[f"pointers_to_{number}"] = np.insert(tensor.positions(number)[1::2], 0, 0)
        if not level.is_dense:
            arrays[f"indices_{number}"] = tensor.coordinates(number)
    return arrays


def write_group(group: Node, tensor: Tensor, comment: str | None, version: str, writer: ArrayWriter) -> None:
    tensor = repack(tensor, ordered_and_unique(tensor.layout), None, None, writer.call)
    stored = tensor if is_stored_as_it_is(tensor.layout) else spelled_out(tensor, writer.call)
    arrays, values = index_arrays(stored), stored_values(stored.values)
    types = {name: type_name(array.dtype) for name, array in {**arrays, "values": values}.items()}
    arrays["values"] = (values != 0).view(np.uint8) if values.dtype.kind == "b" else values.view(values.real.dtype)
    header: dict[str, Any] = {
        "binsparse": {
            "version": version,
            **format_keys(letters_of(stored.layout), stored.layout.order),
            "shape": list(stored.shape),
            "number_of_stored_values": stored.number_of_entries,
            "data_types": types,
        },
        "sptstore": {
            "version": FORMAT_VERSION,
            "layout": str(tensor.layout),
            "dtype": tensor.dtype.name,
            "checksums": writer.write_all(group, arrays),
        },
    }
    header["sptstore"]["header_checksum"] = header_checksum(header)
    text = json.dumps({**header, "comment": comment} if comment else header)
    group.attrs["binsparse"] = np.bytes_(text) if len(text) <= LONGEST_FIXED_ATTRIBUTE else text
