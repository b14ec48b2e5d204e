"""The client's side of a conversion on Dask. The client plans the tasks, and never reads an entry."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from sptstore._core.errors import FormatError, LayoutError, Message
from sptstore._core.io.cluster import has_both_sides
from sptstore._core.io.flows import level_sizes, packs_in_pieces, with_widths
from sptstore._core.layout import Layout
from sptstore._core.shapes import as_permutation
from sptstore.io.adapters.hdf5.slabs import Manifest, Slab
from sptstore.io.adapters.hdf5.writing.binsparse import ordered_and_unique
from sptstore.io.cluster import tasks
from sptstore.io.cluster.replacing import Replacement
from sptstore.io.cluster.tasks import Parsed, Part, Plan, Sorted, TextFile, Written
from sptstore.io.facts import TensorInfo, known_sum
from sptstore.io.options import Packing, Reading, Running, Writing, reading_of, share_of
from sptstore.io.saving import Target
from sptstore.io.work import Work

LARGEST_BLOCK, SMALLEST_BLOCK = 1 << 28, 1 << 16
SLAB_FORMAT = "hdf5"
SLAB_ENTRIES = 1 << 25


class Input(NamedTuple):
    """A file that has been parsed to its end."""

    path: str
    text: TextFile
    declares_shape: bool
    parts: list[Part]
    parsed: list[Parsed]


def common_shape(inputs: Sequence[Input]) -> tuple[int, ...]:
    """The shape of the files together. Files that disagree on the shape or the index base are refused."""
    shapes = [each.text.file.describe().shape or () for each in inputs]
    shape = tuple(map(max, zip(*shapes, strict=True)))
    for each, own in zip(inputs, shapes, strict=True):
        if each.declares_shape and own != shape:
            problem = "the file has the shape {own}, but the files together have {shape}; give `shape`"
            raise FormatError(Message(problem, own=own, shape=shape), each.path)
    by_shift = {each.text.rows.shift: each.path for each in inputs if each.text.rows.guesses_base}
    if len(by_shift) > 1:
        problem = "the file has an index 0 and {other} has none; set `index_base`"
        raise FormatError(Message(problem, other=by_shift[0]), by_shift[1])
    return shape


def balanced_bounds(inputs: Sequence[Input], slabs: int, extent: int, block: int) -> list[int]:
    """Cut the outermost dimension into ranges of about equally many entries. No slice or block is cut."""
    samples = [
        (length, np.array(sample, np.int64) + each.text.rows.shift)
        for each in inputs
        for parsed in each.parsed
        for length, sample in parsed.samples
    ]
    if not samples:
        return [0, extent]
    coordinates = np.concatenate([sample for _length, sample in samples])
    weights = np.concatenate([np.full(len(sample), length / len(sample)) for length, sample in samples])
    starts, places = np.unique(coordinates // block * block, return_inverse=True)
    before = np.concatenate([[0], np.cumsum(np.bincount(places, weights))])
    edges, bounds, taken = [*starts.tolist(), extent], [0], 0
    # What is left is shared out again after each cut, because one slice may take the room of many slabs.
    for left in range(slabs, 1, -1):
        goal = before[taken] + (before[-1] - before[taken]) / left
        above = int(np.searchsorted(before, goal))
        taken = max(taken + 1, above - int(goal - before[above - 1] < before[above] - goal))
        if taken >= len(starts):
            break
        bounds.append(edges[taken])
    return [*bounds, extent]


def layout_of_whole(plan: Plan, shape: Sequence[int], slabs: Sequence[Written]) -> Layout:
    """The layout with the widths that it would have in memory. Each slab may fit widths that the whole does not."""
    found = [(each.slab.start, each.measured) for each in slabs if each.measured]
    sparse = [number for number, level in enumerate(plan.layout.levels) if not level.is_dense]
    position = max((sum(measured.slots[level] for _start, measured in found) for level in sparse), default=0)
    ends = [start // plan.block + measured.last_outer for start, measured in found if measured.last_outer >= 0]
    return with_widths(ordered_and_unique(plan.layout), shape, position, max(ends, default=0) if 0 in sparse else 0)


def common_field(texts: Sequence[TextFile], reading: Reading) -> str | None:
    """The field that all the files have. As in any conversion, only a pattern outlasts a cast."""
    field, *others = {text.file.describe().field for text in texts}
    return None if others or (reading.get("dtype") is not None and field != "pattern") else field


def common_symmetry(texts: Sequence[TextFile], reading: Reading) -> str | None:
    """The symmetry that all the files have, unless only one triangle of them is read."""
    symmetry, *others = {text.file.describe().symmetry for text in texts}
    return None if others or reading.get("triangle") or symmetry == "general" else symmetry


class Conversion:
    """Submits the tasks of one conversion, and gathers their results."""

    def __init__(self, client: Any, plan: Plan) -> None:
        self.client, self.plan = client, plan
        self.futures: list[Any] = []
        self.enough_tasks = 2 * max(1, sum(client.nthreads().values()))

    def submit(self, task: Any, *arguments: Any) -> Any:
        self.futures.append(self.client.submit(task, *arguments, pure=False))
        return self.futures[-1]

    def drop_tasks(self) -> None:
        """Cancel every task. Dask would run even a finished one again if its worker were lost."""
        self.client.cancel(self.futures)
        self.futures = []

    def parse(self, paths: Sequence[str], texts: Sequence[TextFile], block_size: int | None) -> list[Input]:
        """Sort the files into runs. Results are taken in the files' order, so an error is for the first bad line."""
        share = sum(text.stamp.size for text in texts) // self.enough_tasks
        block_size = block_size or min(max(share, SMALLEST_BLOCK), LARGEST_BLOCK)
        inputs = [
            Input(path, text, text.file.describe().shape is not None, tasks.parts_of(path, text, block_size), [])
            for path, text in zip(paths, texts, strict=True)
        ]
        futures = [[self.submit(tasks.parse, part, self.plan) for part in each.parts] for each in inputs]
        for each, own in zip(inputs, futures, strict=True):
            for future in own:
                each.parsed.append(future.result())
                each.text.rows.join(each.parsed[-1].tally)
            each.text.rows.finish()
        self.drop_tasks()
        return inputs

    def one_sided(self, inputs: Sequence[Input], shape: tuple[int, ...], dtype: Any) -> Sequence[Input]:
        """The inputs, once no entry is listed with its mirror. Edges that are listed so merge, and others are refused.

        That takes entries on both sides of the diagonal, and then a task that sees them all.
        """
        if not has_both_sides(reduce(or_, (parsed.sides for each in inputs for parsed in each.parsed))):
            return inputs
        futures = [(self.submit(tasks.parse, part, self.plan, False), each) for each in inputs for part in each.parts]
        files = [(future.result().path, each.text.rows.shift, future.result().runs) for future, each in futures]
        listed, first = Sorted(files, shape, dtype), inputs[0]
        if not all(each.text.rows.may_list_mirrors for each in inputs):
            self.submit(tasks.check_triangles, listed, first.text.rows.base, self.plan).result()
            return inputs
        count = known_sum(each.text.rows.declared_count for each in inputs)
        merged = self.submit(tasks.merge_edges, listed, first.parts[0], count, self.plan).result()
        return [first._replace(parsed=[merged])]

    def write(self, inputs: Sequence[Input], prefix: str, slabs: int | None) -> Manifest:
        """Merge the runs into slabs whose names start with `prefix`."""
        plan, extents, facts = self.plan, common_shape(inputs), inputs[0].text.file.describe()
        shape = tuple(extents[axis] for axis in plan.axes)
        symmetry = common_symmetry([each.text for each in inputs], plan.reading)
        inputs = self.one_sided(inputs, extents, facts.dtype)
        level_sizes(plan.layout, shape)  # Refuses a shape that the blocks do not fill.
        files = [(parsed.path, each.text.rows.shift, parsed.runs) for each in inputs for parsed in each.parsed]
        count = sum(length for each in inputs for parsed in each.parsed for length, _sample in parsed.samples)
        # A task rather than scattered data, which a lost worker would take with it.
        whole = self.submit(Sorted, files, shape, facts.dtype)
        slabs = slabs or max(-(-count // SLAB_ENTRIES), self.enough_tasks)
        bounds = balanced_bounds(inputs, slabs, shape[plan.order[0]], plan.block)
        planned = [Slab(f"{prefix}-{number:05}.h5", *ends, None) for number, ends in enumerate(pairwise(bounds))]
        futures = [self.submit(tasks.write_slab, slab, whole, plan) for slab in planned]
        written = [future.result() for future in futures]
        layout, comment = layout_of_whole(plan, shape, written), plan.writing.get("comment", facts.comment) or None
        names = facts.dim_names and tuple(facts.dim_names[axis] for axis in plan.axes)
        described = TensorInfo(None, SLAB_FORMAT, shape, facts.dtype, None, layout, comment, dim_names=names)
        field = None if any(each.belies_field for each in written) else plan.field
        return Manifest(replace(described, field=field, symmetry=symmetry), [each.slab for each in written])


def read_headers(paths: Sequence[str], reading: Reading) -> list[TextFile]:
    texts: list[TextFile] = []
    for path in paths:
        with Work() as work:
            texts.append(tasks.open_text(path, work, reading | Reading(wants_comment=not texts)))
        kinds = [
            (text.file.ndim, text.file.describe().dtype, text.rows.is_triangle and text.file.describe().symmetry)
            for text in (texts[0], texts[-1])
        ]
        if kinds[0] != kinds[1]:
            raise FormatError(f"the file's rank, value type or symmetry is not that of {paths[0]}", path)
    return texts


def convert(
    client: Any,
    paths: Sequence[str],
    folder: str,
    arguments: Mapping[str, Any],
    block_size: int | None,
    slabs: int | None,
) -> None:
    """Convert files on a cluster. `arguments` are the options of `sptstore.dask.convert`."""
    reading, running = reading_of(arguments), share_of(Running, arguments)
    writing = share_of(Writing, arguments, "target") | Writing(format=SLAB_FORMAT)
    packing = Packing(layout="coo") | share_of(Packing, arguments)
    Target("slab.h5", writing)  # Refuses a wrong option before any task does.
    texts = read_headers(paths, reading)
    with Work(running) as work:
        layout = texts[0].file.engine(work).target_layout(work, reading, packing)
    if not packs_in_pieces(layout):
        raise LayoutError("a scalar or an n:m layout cannot be cut into slabs")
    axes = tuple(range(layout.ndim)) if (order := reading.get("axes")) is None else as_permutation(order, layout.ndim)
    with Replacement(folder, paths, writing) as target:
        running |= Running(temp_dir=target.work)
        duplicates, field = packing.get("duplicates"), common_field(texts, reading)
        plan = Plan(reading, axes, layout, duplicates, field, writing | Writing(overwrite=True), running)
        conversion = Conversion(client, plan)
        try:
            manifest = conversion.write(conversion.parse(paths, texts, block_size), target.prefix, slabs)
        finally:
            conversion.drop_tasks()
        target.commit(manifest)
