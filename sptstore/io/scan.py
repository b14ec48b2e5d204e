"""What only a pass over a whole file can tell: whether it is sound, and the statistics of its entries."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sptstore._core.errors import FormatError, LayoutError, message_of
from sptstore._core.io.files import EngineFile
from sptstore._core.io.flows import Flow, pads, with_widths
from sptstore._core.io.formats import FORMATS
from sptstore._core.layout import Layout
from sptstore.io.facts import TensorInfo
from sptstore.io.open_file import Loaded, OpenFile
from sptstore.io.work import Work


def loaded_if_small(file: OpenFile, work: Work) -> OpenFile:
    """Loading finds the true level types of a stored layout. Other files' own order is worth seeing."""
    engine, facts = file.engine(work), file.describe()
    if facts.problem is None and file.ndim and engine.is_read_in_parts and facts.dtype is not None:
        longest = engine.longest_array if FORMATS[facts.format].keeps_layout else None
        if longest is None or longest > work.budget.batch_size(file.ndim, facts.dtype):
            return file
    return Loaded(file.read(work), file)


def entries_when_loaded(file: OpenFile, listed: int, work: Work) -> int:
    """A file that does not state its entries may list them without the padding that loading adds."""
    facts = file.describe()
    if facts.number_of_entries is None and facts.layout is not None and pads(facts.layout):
        return file.engine(work).pieces(work).measure().slots[-1]
    return facts.number_of_entries or listed


def closed_for(layout: Layout, shape: Sequence[int], count: int) -> Layout:
    """The layout with its widths for `count` values. Where those include padding, the positions are far fewer."""
    return with_widths(layout, shape, 0 if pads(layout) else count)


def validated(file: OpenFile, work: Work) -> TensorInfo:
    """Make every check that loading would."""
    file = loaded_if_small(file, work)
    if isinstance(file, Loaded):
        return file.describe()
    tensor = file.engine(work).pieces(work)
    count, facts = tensor.scan(), file.describe()
    layout = closed_for(tensor.layout, tensor.shape, count) if FORMATS[facts.format].keeps_layout else facts.layout
    return replace(facts, number_of_entries=entries_when_loaded(file, count, work), layout=layout)


def settled_entries(file: OpenFile, work: Work, keeps_padding: bool = False) -> Flow:
    """The entries with their final coordinates, and by default without padding. The file then knows its shape."""
    entries, layout = file.engine(work).entries(work).settle(), file.describe().layout
    return entries.drop_zeros() if layout and pads(layout) and not keeps_padding else entries


def extremes_of(values: NDArray[Any]) -> list[Any]:
    with np.errstate(all="ignore"):
        if values.dtype.kind == "c":
            values = np.abs(values.astype(np.complex128))
        elif values.dtype.kind not in "biu" and values.itemsize < 4:
            values = values.astype(np.float32)
        if values.dtype.kind == "f" and (is_nan := np.isnan(values)).any():
            values = values[~is_nan]
    return [values.min().item(), values.max().item()] if len(values) else []


def count_and_range(entries: Flow) -> tuple[int, tuple[Any, Any] | None]:
    count = 0
    found: list[Any] = []
    for *_coords, values in entries:
        count, found = count + len(values), found + extremes_of(values)
        found = [min(found), max(found)] if found else []
    return count, (found[0], found[1]) if found else None


def sort_order_of(engine: EngineFile, layout: Layout, work: Work) -> tuple[int, ...] | None:
    """The first of the usual orders that the file's own entries are in."""
    dimensions = tuple(range(layout.ndim))
    for order in dict.fromkeys([tuple(dict.fromkeys(layout.order)), dimensions, dimensions[::-1]]):
        if not order or engine.entries(work, None).reorder(order).prefixes() is not None:
            return order
    return None


def used_coordinates(entries: Flow, dimension: int, work: Work) -> int:
    extent = entries.shape[dimension]
    if extent > work.budget.limit // 4:
        with closing(entries.borrow().reorder([dimension])) as column:
            return (column.sort().prefixes() or [0])[0]
    is_used = np.zeros(extent, bool)
    for columns in entries:
        is_used[columns[dimension]] = True
    return int(np.count_nonzero(is_used))


def stored_bytes(layout: Layout, shape: Sequence[int], slots: Sequence[int], itemsize: int) -> int:
    """`slots` has the number for each level that is not dense."""
    positions = coordinates = 0
    parents = 1
    for level, dimension, count in zip(layout.levels, layout.order, slots, strict=True):
        if not level.is_dense:
            positions += (parents + 1) * level.is_compressed
            coordinates += count
        parents = parents * shape[dimension] if level.is_dense else count
    closed = with_widths(layout, shape, max(slots, default=0))
    return (positions * (closed.pos_width or 0) + coordinates * (closed.crd_width or 0)) // 8 + parents * itemsize


def common_layouts(shape: Sequence[int], prefixes: Sequence[int], used: Sequence[int], itemsize: int) -> dict[str, int]:
    slots = {"coo": [*prefixes[-1:]] * len(shape), "csf": list(prefixes)} if shape else {}
    if len(shape) == 2:
        cells = slots.pop("csf")[-1]
        slots |= {"csr": [0, cells], "csc": [0, cells], "dcsr": [used[0], cells], "dcsc": [used[1], cells]}
    sizes = {
        name: stored_bytes(Layout.parse(name, len(shape)), shape, count, itemsize) for name, count in slots.items()
    }
    return {**sizes, "dense": math.prod(shape) * itemsize}


def true_layout(file: OpenFile, count: int, work: Work) -> Layout:
    """The layout that loading gives, whatever the file claims."""
    facts = file.describe()
    assert facts.layout is not None and facts.shape is not None
    if isinstance(file, Loaded):
        return facts.layout
    if FORMATS[facts.format].keeps_layout:
        (tensor := file.engine(work).pieces(work)).stream()
        return closed_for(tensor.layout, facts.shape, count)
    return facts.layout if pads(facts.layout) else with_widths(facts.layout, facts.shape, count)


def scanned(file: OpenFile, work: Work) -> TensorInfo:
    file = loaded_if_small(file, work)
    engine = file.engine(work)
    engine.hold(work)
    facts, entries = file.describe(), engine.entries(work)
    assert facts.layout is not None and facts.dtype is not None and facts.shape is not None
    count, value_range = count_and_range(entries)
    nonzero = entries.borrow().drop_zeros().count()
    listed = nonzero if pads(facts.layout) else count
    if pads(facts.layout):
        entries.drop_zeros()
    used = [used_coordinates(entries, dimension, work) for dimension in range(file.ndim)]
    prefixes = (entries.sort().prefixes() or []) if file.ndim else []
    sort_order = sort_order_of(engine, facts.layout, work)
    return replace(
        facts,
        number_of_entries=entries_when_loaded(file, count, work),
        layout=true_layout(file, count, work),
        duplicates=listed - prefixes[-1] if prefixes else 0,
        explicit_zeros=listed - nonzero,
        empty_slices=tuple(extent - count for extent, count in zip(facts.shape, used, strict=True)),
        is_sorted=sort_order is not None,
        sort_order=sort_order,
        value_range=value_range,
        layout_bytes=common_layouts(facts.shape, prefixes, used, facts.dtype.itemsize),
    )


def scanned_in_list(file: OpenFile, work: Work) -> TensorInfo:
    """A tensor that cannot be read says why, where the list can go on without it."""
    if (facts := file.describe()).problem is not None:
        return facts
    try:
        return scanned(file, work)
    except (FormatError, LayoutError) as error:
        if not file.has_own_faults:
            raise
        return replace(facts, problem=(f"line {error.line}: " if error.line else "") + str(message_of(error)))
