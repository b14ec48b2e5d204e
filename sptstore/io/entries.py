"""A file's entries as NumPy arrays, a batch at a time."""

from collections.abc import Generator, Iterator, Sequence
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sptstore._core.io.files import EngineFile
from sptstore._core.io.flows import Filler, Flow
from sptstore._core.shapes import as_permutation
from sptstore.io.labels.names import NAME, Column
from sptstore.io.open_file import OpenFile
from sptstore.io.opening import open_tensor
from sptstore.io.options import Packing, Reading, Running
from sptstore.io.streams import Place, path_of
from sptstore.io.work import Work

Batch: TypeAlias = tuple[NDArray[np.int64], NDArray[Any]]  # coordinates, values
Head: TypeAlias = tuple[NDArray[np.int64], NDArray[Any], tuple[list[str] | None, ...]]  # coordinates, values, names

SMALLEST_READ, LARGEST_READ = 1 << 12, 1 << 24
CHECKED_BY_HEAD = 1 << 14  # entries, so that a small file is refused as `load` refuses it


def batches_in(flow: Flow, axes: Sequence[int], size: int) -> Iterator[Batch]:
    """Batches of `size` entries, but for the last. Row k of their coordinates is the flow's dimension `axes[k]`."""
    filler, left, has_ended = Filler(flow), flow.most_entries, False
    while not has_ended:
        parts: list[Batch] = []
        room = size
        while room and not has_ended:
            # The size may be far above what the file has. Asking for more than is left finds its end.
            length = min(room, LARGEST_READ, room if left is None else max(left, 1))
            coords, values = np.empty((len(axes), length), np.int64), np.empty(length, flow.dtype)
            count = filler.fill([*(coords[axes.index(axis)] for axis in range(len(axes))), values])
            room, left, has_ended = room - count, left and left - count, count < length
            if count:
                parts.append((coords[:, :count].copy(), values[:count].copy()) if has_ended else (coords, values))
        if len(parts) > 1:
            parts = [(np.concatenate([part[0] for part in parts], 1), np.concatenate([part[1] for part in parts]))]
        yield from parts


def flow_of(file: OpenFile, work: Work, reading: Reading, size: int) -> Flow:
    """The entries in the file's order, or those of a selection in the order of the tensor that it loads as.

    The caller takes about `size` at a time.
    """
    if reading.get("select") is None:
        work.budget.limit_batches(min(max(size, SMALLEST_READ), LARGEST_READ))
    engine, selection = file.selecting(work, reading)
    if selection is None:
        return engine.entries(work, "unchecked")
    part = engine.prepare(work, selection, reading | Reading(axes=None), Packing(), True)
    part.arrange()
    return part.take_flow()


def axes_of(file: OpenFile, reading: Reading) -> Sequence[int]:
    return range(file.ndim) if (order := reading.get("axes")) is None else as_permutation(order, file.ndim)


def entries_of(
    source: Place, size: int, reading: Reading, running: Running
) -> Generator[tuple[NDArray[np.int64], Any], None, None]:
    with Work.scanning(path_of(source), running) as work:
        # A selection waits for the shape, and so may as well wait for the index base.
        file = open_tensor(source, work, reading | Reading(is_streamed=reading.get("select") is None))
        axes = axes_of(file, reading)
        yield from batches_in(flow_of(file, work, reading, size), axes, size)


def names_at(column: Column, indices: list[int]) -> list[str]:
    wanted = set(indices)
    found = {index: name for index, name in enumerate(islice(column, max(wanted, default=-1) + 1)) if index in wanted}
    return [found[index] for index in indices]


def start_of(flow: Flow, engine: EngineFile, count: int) -> Batch:
    """The first entries of a file's flow. Only a later index 0 may show that text counts from 0, and so move them."""
    ndim, seen = len(flow.shape), 0
    coords, values = [np.empty((ndim, 0), np.int64)], [np.empty(0, flow.dtype)]
    flow.allow_late_base()
    for *columns, own in flow if count else ():
        if (wanted := min(count - seen, len(own))) > 0:
            coords.append(np.array([each[:wanted] for each in columns], np.int64).reshape(ndim, wanted) - flow.shift)
            values.append(own[:wanted].copy())
        seen += len(own)
        if seen >= max(count, CHECKED_BY_HEAD) and not engine.is_provisional:
            break
    return np.concatenate(coords, 1) + flow.shift, np.concatenate(values)


def first_entries(source: Place, count: int, reading: Reading, running: Running) -> Head:
    with Work.scanning(path_of(source), running) as work:
        file = open_tensor(source, work, reading | Reading(is_streamed=reading.get("select") is None))
        labels = file.labels_of_part(work, reading)
        axes, flow = axes_of(file, reading), flow_of(file, work, reading, max(count, CHECKED_BY_HEAD))
        coords, values = start_of(flow, file.engine(work), count)
        coords = coords[list(axes)]
        pairs = zip(labels, coords, strict=True)
        return coords, values, tuple(names_at(table[NAME], at.tolist()) if table else None for table, at in pairs)
