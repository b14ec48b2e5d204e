"""Writing Binsparse. The descriptor is valid and true by itself; what it cannot say goes under our own key."""

import json
from contextlib import closing, suppress
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from sptstore._core.choices import BinsparseVersion
from sptstore._core.errors import LimitError
from sptstore._core.io.flows import Measured, Pieces, level_sizes, pads, pieces_of
from sptstore._core.layout import Layout
from sptstore._core.level_type import NONORDERED, NONUNIQUE
from sptstore._core.tensor import Tensor
from sptstore.io.adapter import Saving
from sptstore.io.adapters.hdf5.binsparse import index_name, is_stored_as_it_is
from sptstore.io.adapters.hdf5.conventions.names import summed_from, write_names
from sptstore.io.adapters.hdf5.descriptor import (
    FIRST_VERSION,
    FORMAT_VERSION,
    STRUCTURES,
    TYPES,
    LabelColumn,
    facts_checksum,
    format_keys,
    header_checksum,
    letters_of,
    notes_checksum,
    type_name,
)
from sptstore.io.adapters.hdf5.nodes import Node
from sptstore.io.adapters.hdf5.writing.arrays import Storage, TensorWriter
from sptstore.io.adapters.hdf5.writing.pattern import PatternWriter
from sptstore.io.facts import DimNames
from sptstore.io.labels.names import Labels, described
from sptstore.io.open_file import Role
from sptstore.io.work import Work

# Every reader takes a fixed-length attribute, but HDF5 caps one near 64 KB.
LONGEST_FIXED_ATTRIBUTE = 60_000
MOST_ROWS_FOR_A_SLOT = 4  # Beyond this, the pointers of CSR would outweigh the blocks.


def ordered_and_unique(layout: Layout) -> Layout:
    letters = letters_of(layout)
    levels = [
        level & ~NONORDERED & ~(0 if letters.startswith("+", place + 1) else NONUNIQUE)
        for place, level in enumerate(layout.levels)
    ]
    if tuple(levels) == layout.levels:
        return layout
    return Layout(levels, layout.order, blocks=layout.blocks, pos_width=layout.pos_width, crd_width=layout.crd_width)


def plain_layout(measured: Measured, shape: tuple[int, ...]) -> Layout:
    """Return the layout in which a tensor of blocks or n:m groups is stored, since Binsparse has neither."""
    layout = measured.layout
    is_by_rows = len(shape) == 2 and layout.order[0] == 0 and layout.levels[0].is_dense
    if is_by_rows and shape[0] <= MOST_ROWS_FOR_A_SLOT * sum(measured.slots):
        return Layout.parse("csr")
    return Layout(Layout.parse("csf", len(shape)).levels, tuple(dict.fromkeys(layout.order)))


def spelled_out(tensor: Pieces, layout: Layout, work: Work) -> Pieces:
    """Return the tensor in a plain layout, in which the zeros of its blocks are entries like any other."""
    if (whole := tensor.whole) is not None:
        with suppress(LimitError):  # Sorting in memory is faster, where there is room for three lists of the entries.
            work.call.require_memory(
                whole.nbytes + 3 * whole.nnz * (8 * whole.ndim + whole.dtype.itemsize), "the entries"
            )
            plain = Tensor.from_coo(*whole.entries(), whole.shape, layout=layout, threads=work.call.threads)
            return work.enter_context(closing(pieces_of(plain, work)))
    tensor.spell_out(layout)
    return tensor


def stored_values(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype in TYPES.values():
        return values
    if values.dtype.name == "bfloat16":
        # A cast would change some NaNs.
        return (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    with np.errstate(invalid="ignore"):
        return values.astype(np.float32)


def array_names(layout: Layout) -> dict[tuple[Role, int], str]:
    names: dict[tuple[Role, int], str] = {}
    for number, level in enumerate(layout.levels):
        if number and (level.is_compressed or level.is_loose_compressed):
            names["positions", number] = index_name("positions", number)
        if not level.is_dense:
            names["coordinates", number] = index_name("coordinates", number)
    return names | {("values", 0): "values"}


def may_have_empty_slot(tensor: Pieces) -> bool:
    """Whether a sparse level stores a coordinate with nothing below it, which Binsparse forbids."""
    whole, sizes = tensor.whole, level_sizes(tensor.layout, tensor.shape)
    span = 0  # the slots of the level above that one sparse slot has; none until there is a sparse level
    for number, (level, size) in enumerate(zip(tensor.layout.levels, sizes, strict=True)):
        if level.is_dense:
            span *= size
            continue
        if span and not level.is_singleton:
            if whole is None:
                return True
            positions = whole.positions(number)
            bounds = (np.insert(positions[1::2], 0, 0) if level.is_loose_compressed else positions)[::span]
            if (bounds[1:] == bounds[:-1]).any():
                return True
        span = 1
    return False


def flat_values(values: NDArray[Any]) -> NDArray[Any]:
    values = np.ascontiguousarray(stored_values(values))
    return (values != 0).view(np.uint8) if values.dtype.kind == "b" else values.view(values.real.dtype)


def write_labels(group: Node, labels: Labels, writer: TensorWriter) -> list[dict[str, Any]]:
    """Write each column as a dataset, and return the descriptor's list of the columns."""
    columns = []
    for dimension, table in enumerate(labels):
        for number, (title, column) in enumerate((table or {}).items()):
            name, start = f"labels_{dimension}_{number}", summed_from(dimension, title)
            checksum = write_names(group, name, column, described(dimension, title), start, writer.check)
            columns.append(LabelColumn(dimension, title, name, checksum)._asdict())
    return columns


def value_count(measured: Measured) -> int:
    return measured.slots[-1] if measured.slots else 1


def add_facts(
    header: dict[str, Any], field: str | None, symmetry: str | None, is_triangle: bool, dim_names: DimNames | None
) -> None:
    if is_triangle:
        (kind,) = (kind for kind, name in STRUCTURES.items() if name == symmetry)
        header["binsparse"]["structure"] = f"{kind}_lower"
    facts = {"field": field, "symmetry": symmetry, "dim_names": dim_names}
    if any(facts.values()):
        header["sptstore"]["facts"] = {name: fact for name, fact in facts.items() if fact}
        header["sptstore"]["facts_checksum"] = facts_checksum(header)


def write_group(group: Node, saving: Saving, writer: TensorWriter) -> None:
    tensor, comment = saving.tensor, saving.comment
    dim_names = saving.dim_names
    labels = write_labels(group, saving.labels, writer)
    tensor.load_if_small()  # Arrays of known lengths are contiguous, and so can be mapped.
    tensor.change_layout(ordered_and_unique(tensor.layout))
    field, symmetry, is_triangle = saving.engine.choose_banner(tensor)
    if symmetry == "hermitian" and tensor.dtype.kind != "c":
        symmetry = "symmetric"  # Binsparse has the other only for complex values, and for these it means the same.
    original = None
    if not is_stored_as_it_is(tensor.layout):
        # Blocks are only packed on loading, so whatever that would refuse is found now.
        original = tensor.measure()
        tensor = spelled_out(tensor, plain_layout(original, tensor.shape), saving.work)
    elif may_have_empty_slot(tensor):
        tensor.stream()
    storage = Storage(array_names(tensor.layout), flat_values, has_checksums=True)
    if field == "pattern" and tensor.dtype.kind != "c":
        storage = storage._replace(values_writer=PatternWriter)
    stored, arrays = writer.write(group, tensor, storage)
    layout, entries, count = (original or stored).layout, value_count(original or stored), value_count(stored)
    saving.note_stored(layout, entries)
    types = {array.name: array.dtype for array in arrays} | {"values": stored_values(np.empty(0, tensor.dtype)).dtype}
    data_types = {name: type_name(dtype) for name, dtype in types.items()}
    pattern = next((array for array in arrays if isinstance(array, PatternWriter)), None)
    if pattern and pattern.is_iso:
        data_types["values"] = f"iso[{data_types['values']}]"
    elif field == "pattern" and (not pattern or pattern.has_others or (pattern.has_zeros and not pads(layout))):
        field = None
    header: dict[str, Any] = {
        "binsparse": {
            "version": saving.writing.get("binsparse_version") or get_args(BinsparseVersion)[0],
            **format_keys(letters_of(stored.layout), stored.layout.order),
            "shape": list(tensor.shape),
            "number_of_stored_values": count,
            "data_types": data_types,
        },
        "sptstore": {
            "version": FORMAT_VERSION if is_triangle else FIRST_VERSION,
            "layout": str(layout),
            "dtype": tensor.dtype.name,
            "checksums": {array.name: array.checksum for array in arrays},
        },
    }
    if labels:
        header["sptstore"]["labels"] = labels
    if count < entries:
        header["sptstore"]["padding"] = False
    add_facts(header, field, symmetry, is_triangle, dim_names)
    header["sptstore"]["header_checksum"] = header_checksum(header)
    if comment:
        header["comment"] = comment
    header["sptstore"]["notes_checksum"] = notes_checksum(header)
    text = json.dumps(header)
    group.attrs["binsparse"] = np.bytes_(text) if len(text) <= LONGEST_FIXED_ATTRIBUTE else text
