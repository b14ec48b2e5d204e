"""Reading Binsparse."""

import re
from collections.abc import Callable
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.errors import FormatError, LayoutError, Message, message_of
from sptstore._core.hdf5 import expand_triangle
from sptstore._core.imports import weakened
from sptstore._core.layout import Layout
from sptstore._core.level_type import SOA
from sptstore._core.tensor import Tensor, repack
from sptstore.io.adapters.hdf5.arrays import ArrayReader, check_indices, stored_type
from sptstore.io.adapters.hdf5.descriptor import Descriptor, layout_of, letters_of, read_descriptor, stated_facts
from sptstore.io.adapters.hdf5.levels import Levels, Values, assemble_datasets
from sptstore.io.adapters.hdf5.nodes import Facts, Node, dataset, find, key_of
from sptstore.io.open_file import Role
from sptstore.io.options import Reading

NO_INDICES = np.empty(0, np.int32)


def recognises(node: Node) -> bool:
    return isinstance(node, h5py.Group) and h5py.h5a.exists(node.id, b"binsparse")


def describe(group: Node, _reading: Reading | None = None) -> Facts:
    found = read_descriptor(group)
    return Facts(**stated_facts(found, group.name), details=found)


def is_stored_as_it_is(layout: Layout) -> bool:
    """Whether Binsparse has the layout. It has neither blocks nor n:m groups."""
    return layout.blocks is None and not any(level.is_structured for level in layout.levels)


def stored_layout(descriptor: Descriptor) -> Layout:
    """Return the layout of the datasets, which may be plainer than the tensor's."""
    layout = descriptor.layout
    if is_stored_as_it_is(layout) and (letters_of(layout), layout.order) == (descriptor.levels, descriptor.order):
        return layout
    return layout_of(descriptor.levels, descriptor.order)


def check_sum(stored: Node, name: str, descriptor: Descriptor, reader: ArrayReader) -> None:
    if descriptor.checksums is not None and descriptor.checksums.get(name) != reader.checksums.get(stored.name, 0):
        raise FormatError(f"{stored.name} does not match its checksum, so it was damaged or changed since it was saved")


def check_fill(group: Node, descriptor: Descriptor, reader: ArrayReader) -> None:
    if descriptor.has_fill:
        check_fill_value(reader.read(dataset(group, "fill_value")), group.name)


def check_fill_value(fill: NDArray[Any], where: str) -> None:
    if fill.any():
        raise FormatError(
            f"{where} has the non-zero fill_value {fill.flat[0]}, but a tensor is zero where it has no entry"
        )


def check_index_type(dtype: np.dtype[Any], name: str, descriptor: Descriptor, where: str) -> None:
    if descriptor.types.get(name) != dtype.name:
        raise FormatError(f"{where} holds {dtype.name}, but data_types says {descriptor.types.get(name)}")


def index_name(role: Role, level: int) -> str:
    return f"pointers_to_{level}" if role == "positions" else f"indices_{level}"


def index_dataset(group: Node, name: str, descriptor: Descriptor) -> Node | None:
    # The C reference leaves out the indices of an empty tensor.
    if descriptor.number_of_values == 0 and name.startswith("indices") and find(group, name) is None:
        return None
    stored = check_indices(dataset(group, name))
    check_index_type(stored.dtype, name, descriptor, stored.name)
    return stored


def parts_of(dtype: np.dtype[Any]) -> int:
    return 2 if dtype.kind == "c" else 1


def check_values(found: np.dtype[Any], shape: tuple[int, ...], descriptor: Descriptor, where: str) -> None:
    dtype = descriptor.stored_dtype
    length = (1 if descriptor.is_iso else descriptor.number_of_values) * parts_of(dtype)
    if found != np.empty(0, dtype).real.dtype and not (
        dtype.kind == "b" and found.kind in "biu" and found.itemsize == 1
    ):
        raise FormatError(f"{where} holds {found}, but data_types says {descriptor.types['values']}")
    if shape != (length,):
        raise FormatError(f"{where} has the shape {shape}, but the descriptor needs ({length},)")


def checked_values(stored: Node, descriptor: Descriptor) -> Node:
    found = stored_type(stored)
    check_values(stored.dtype if found is None else found, stored.shape, descriptor, stored.name)
    return stored


def decoded(values: NDArray[Any], count: int, descriptor: Descriptor, name: str) -> NDArray[Any]:
    dtype = descriptor.stored_dtype
    if dtype.kind == "b" and values.view(np.uint8).max(initial=0) > 1:
        raise FormatError(f"{name} is declared bint8, but holds more than 0 and 1")
    values = values.view(dtype)
    if descriptor.dtype != dtype:
        values = narrowed(values, descriptor.dtype, name)
    return np.broadcast_to(values, count) if descriptor.is_iso else values


def narrowed(singles: NDArray[Any], dtype: np.dtype[Any], name: str) -> NDArray[Any]:
    """Cast float32 values back to the small float type that the writer widened."""
    if singles.dtype != np.float32 or dtype.itemsize > 2 or dtype.kind in "biu":
        raise FormatError(f"{name} holds {singles.dtype}, which sptstore never writes for {dtype}")
    if dtype.name == "bfloat16":
        return singles.view(np.uint16)[1::2].view(dtype)
    with np.errstate(all="ignore"):
        return singles.astype(dtype)


def level_arrays(
    descriptor: Descriptor, layout: Layout, read: Callable[[str], NDArray[Any]], where: str
) -> tuple[list[Any], dict[str, str]]:
    """Return the index arrays in MLIR's field order, and the name of the dataset behind each."""
    arrays: list[Any] = []
    names = {"values": "values"}
    for run in re.finditer(r"s\+*", descriptor.levels):
        first, levels = run.start(), range(*run.span())
        pointers, indices = index_name("positions", first), [index_name("coordinates", level) for level in levels]
        names[f"positions[{first}]"] = pointers
        names |= {f"coordinates[{level}]": name for level, name in zip(levels, indices, strict=True)}
        columns = [read(name) for name in indices]
        if len({len(column) for column in columns}) > 1:
            raise FormatError(f"{indices[0]} to {indices[-1]} of {where} differ in length")
        positions = read(pointers) if first else np.array([0, len(columns[0])], np.min_scalar_type(len(columns[0])))
        arrays.append(np.repeat(positions, 2)[1:] if layout.levels[first].is_loose_compressed else positions)
        is_aos = len(levels) > 1 and not layout.levels[levels[-1]] & SOA
        arrays += [np.stack(columns, axis=1)] if is_aos else columns
    return arrays, names


def load(group: Node, facts: Facts, reader: ArrayReader) -> Tensor:
    descriptor: Descriptor = facts.details
    stored = levels(group, facts, reader)
    reader.keeps_checksums = stored.is_trusted
    *columns, values = reader.read_all([*stored.datasets.values(), stored.values.dataset])
    stored.verify(reader)
    indices = {index_name(*array): column for array, column in zip(stored.datasets, columns, strict=True)}
    arrays, names = level_arrays(descriptor, stored.layout, lambda name: indices.get(name, NO_INDICES), group.name)
    values = decoded(values, descriptor.number_of_values, descriptor, stored.values.dataset.name)
    # Binsparse demands sorted, unique indices, but its reference writes SciPy's as they come.
    layouts = [stored.layout] if stored.is_trusted else weakened(stored.layout)
    paths = {array: f"{key_of(group).rstrip('/')}/{name}" for array, name in names.items()}
    tensor = assemble_datasets(descriptor.shape, layouts, arrays, values, paths, reader.call)
    return as_described(tensor, stored.layout, descriptor, reader.reading, group.name, reader.call)


def as_described(
    stored: Tensor, layout: Layout, descriptor: Descriptor, reading: Reading, where: str, call: Call
) -> Tensor:
    """Return the tensor that the descriptor states, from stored arrays that may be a triangle or a plainer layout."""
    # Every reader casts a triangle before it mirrors it, and so refuses the same value.
    if descriptor.symmetry and (dtype := reading.get("dtype")) is not None:
        stored = stored.astype(dtype, threads=call.threads)
    try:
        if descriptor.symmetry:
            return expand_triangle(stored, descriptor.symmetry, reading.get("triangle"), descriptor.layout, call)
        return stored if layout is descriptor.layout else repack(stored, descriptor.layout, None, None, call)
    except (FormatError, LayoutError) as error:
        if "dtype" in error.options:
            raise
        # The engine's advice is about options for text files.
        cause = message_of(error).cause
        raise FormatError(Message("{name} is not what its descriptor says: {cause}", name=where, cause=cause)) from None


def levels(group: Node, facts: Facts, reader: ArrayReader) -> Levels:
    descriptor: Descriptor = facts.details
    check_fill(group, descriptor, reader)
    letters, values = descriptor.levels, checked_values(dataset(group, "values"), descriptor)
    pointers = {at: index_name("positions", at) for at, letter in enumerate(letters) if at and letter == "s"}
    indices = {at: index_name("coordinates", at) for at, letter in enumerate(letters) if letter != "d"}
    datasets = {name: index_dataset(group, name, descriptor) for name in (*pointers.values(), *indices.values())}

    def read(reader: ArrayReader, starts: NDArray[np.int64], stops: NDArray[np.int64]) -> NDArray[Any]:
        parts = parts_of(descriptor.stored_dtype)
        if descriptor.is_iso:
            stored = reader.part(values, 0, parts)
        else:
            stored = reader.ranges(values, starts * parts, stops * parts)
        return decoded(stored, int((stops - starts).sum()), descriptor, values.name)

    def verify(reader: ArrayReader) -> None:
        for name, stored in {**datasets, "values": values}.items():
            if stored is not None:
                check_sum(stored, name, descriptor, reader)

    is_ours = descriptor.checksums is not None
    return Levels(
        stored_layout(descriptor),
        {at: datasets[name] for at, name in pointers.items()},
        {at: datasets[name] for at, name in indices.items() if datasets[name] is not None},
        Values(values, descriptor.number_of_values, read),
        is_trusted=is_ours,
        verify=verify if is_ours else None,
    )
