"""Binsparse in an archive: the descriptor is the array "binsparse", and the others are as in HDF5."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.errors import FormatError
from sptstore._core.imports import weakened
from sptstore._core.tensor import Tensor, assemble_truthfully
from sptstore.io.adapters.hdf5 import binsparse
from sptstore.io.adapters.hdf5.descriptor import descriptor_in, stated_facts
from sptstore.io.adapters.npz.arrays import Archive
from sptstore.io.adapters.npz.sparse import Found, check_indices, values_type, widening
from sptstore.io.facts import TensorInfo
from sptstore.io.options import Reading

WHERE = "the archive"


def find(archive: Archive, reading: Reading) -> Found:
    descriptor = descriptor_in(archive.text("binsparse"), WHERE)

    def read(call: Call) -> Tensor:
        def indices(name: str) -> NDArray[Any]:
            if descriptor.number_of_values == 0 and name.startswith("indices") and name not in archive:
                return np.empty(0, np.int32)
            check_indices(archive, name)
            binsparse.check_index_type(archive.header(name).dtype, name, descriptor, name)
            return archive.read(call, name)[0]

        if descriptor.has_fill:
            binsparse.check_fill_value(archive.small("fill_value"), WHERE)
        binsparse.check_values(values_type(archive, "values"), archive.header("values").shape, descriptor, "values")
        # Arrays may be widened or decoded, and a triangle is mirrored and sorted.
        size = sum(archive.checked_size(name) for name in descriptor.types if name in archive)
        size += widening(archive, [name for name in descriptor.types if name in archive and name != "values"])
        size += descriptor.number_of_values * descriptor.dtype.itemsize
        archive.content.require_memory(call, size * (4 if descriptor.symmetry else 1), "reading the arrays")
        layout = binsparse.stored_layout(descriptor)
        arrays, _names = binsparse.level_arrays(descriptor, layout, indices, WHERE)
        values = binsparse.decoded(archive.read(call, "values")[0], descriptor.number_of_values, descriptor, "values")
        stored = assemble_truthfully(descriptor.shape, weakened(layout), arrays, values, copy=False, call=call)
        return binsparse.as_described(stored, layout, descriptor, reading, WHERE, call)

    if len(descriptor.shape) != descriptor.layout.ndim:
        raise FormatError(f"the Binsparse descriptor's layout does not suit the shape {descriptor.shape}")
    facts = TensorInfo(None, "npz", **stated_facts(descriptor, WHERE))
    return Found(facts, read, ["binsparse", "fill_value", *descriptor.types])
