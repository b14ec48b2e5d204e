"""The client's side of a conversion on Dask: it plans, and sees only headers, counts and samples."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sptstore._core.errors import Error, FormatError, LayoutError, Message, OverwriteError
from sptstore._core.layout import resolve_layout
from sptstore._core.shapes import as_permutation
from sptstore.io.cluster import tasks as parts
from sptstore.io.cluster.tasks import Job, Parsed, Sorted
from sptstore.io.formats.hdf5.binsparse_writer import ordered_and_unique, with_real_widths
from sptstore.io.formats.hdf5.writer import check_options
from sptstore.io.formats.slabs import MANIFEST, Manifest, Slab, read_manifest, write_manifest
from sptstore.io.formats.text import TextFile
from sptstore.io.large.runs import Run
from sptstore.io.large.tensor import can_stream, level_sizes
from sptstore.io.options import Packing, Reading, Running, TensorInfo, Writing
from sptstore.io.packing import check_packing

WORK_NAME = re.compile(r"\.sptstore-\w+\.(work|gone)")
TEMPORARY_NAME = re.compile(r"\.sptstore-[\w-]+\.tmp")
# As `convert` names its slabs. A file that only looks like a slab is ours only if a manifest says so.
OUR_SLAB_NAME = re.compile(r"slab-[0-9a-f]{8}-\d{5,}\.h5")
LARGEST_BLOCK, SMALLEST_BLOCK = 1 << 28, 1 << 16
SLAB_ENTRIES = 1 << 25


class Input(NamedTuple):
    """A file that has been parsed to its end."""

    path: str
    file: TextFile
    declares_shape: bool
    parsed: list[Parsed]


def remove_work(path: str) -> None:
    """Renamed first, so that a task that is still running cannot add to it."""
    with suppress(OSError):
        os.rename(path, gone := path.removesuffix(".work") + ".gone")
        shutil.rmtree(gone, ignore_errors=True)


def files_of_tensor(folder: str) -> set[str]:
    with suppress(Error):
        return {MANIFEST, *(slab.file for slab in read_manifest(folder).slabs)}
    return set()


def holds_only_our_tensor(folder: str) -> bool:
    others = set(os.listdir(folder)) - files_of_tensor(folder)
    return all(any(ours.fullmatch(name) for ours in (OUR_SLAB_NAME, WORK_NAME, TEMPORARY_NAME)) for name in others)


@contextmanager
def replacing(folder: str, overwrite: bool) -> Iterator[tuple[str, str]]:
    """A folder to work in, and a prefix for slabs' names. Until a new manifest names them, the old tensor stands."""
    is_new = not os.path.lexists(folder)
    if is_new:
        os.mkdir(folder)
    elif not holds_only_our_tensor(folder) and not overwrite:
        raise OverwriteError(
            Message("the folder holds other files than one tensor's; writing to it needs `overwrite`"), folder
        )
    token, old = secrets.token_hex(4), files_of_tensor(folder)
    try:
        os.mkdir(work := os.path.join(folder, f".sptstore-{token}.work"))
        yield work, f"slab-{token}"
    finally:
        kept = files_of_tensor(folder)
        for name in os.listdir(folder):
            if WORK_NAME.fullmatch(name):
                remove_work(os.path.join(folder, name))
            elif (name in old or OUR_SLAB_NAME.fullmatch(name)) and (name not in kept if kept else token in name):
                os.remove(os.path.join(folder, name))
        if is_new and not os.listdir(folder):
            os.rmdir(folder)


def gather_in_order(file: TextFile, futures: Sequence[Any]) -> list[Parsed]:
    """So that the error is for the file's first bad line, with its number in the whole file."""
    parsed = []
    for future in futures:
        try:
            parsed.append(future.result())
        except Error as error:
            error.line = error.line and error.line + file.reader.lines_counted
            raise
        file.reader.join(parsed[-1].tally)
    file.reader.finish()
    return parsed


def common_shape(inputs: Sequence[Input]) -> tuple[int, ...]:
    shapes = [each.file.describe().shape or () for each in inputs]
    shape = tuple(max(extents) for extents in zip(*shapes, strict=True))
    for each, own in zip(inputs, shapes, strict=True):
        if each.declares_shape and own != shape:
            raise FormatError(
                Message(
                    "the file has the shape {own}, but the files together have {shape}; give `shape`",
                    own=own,
                    shape=shape,
                ),
                each.path,
            )
    guessed = {each.file.reader.shift: each.path for each in inputs if each.file.reader.guesses_base}
    if len(guessed) > 1:
        raise FormatError(
            Message("the file has an index 0 and {other} has none; set `index_base`", other=guessed[0]), guessed[1]
        )
    return shape


def balanced_bounds(runs: Sequence[Run], samples: Sequence[Any], slabs: int, extent: int, block: int) -> list[int]:
    """Cuts of the outermost dimension with about as many entries between each two. No slice or block is cut."""
    if not runs:
        return [0, extent]
    coordinates = np.concatenate(samples)
    weights = np.concatenate(
        [np.full(len(each), run.size / len(each)) for run, each in zip(runs, samples, strict=True)]
    )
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


class Cluster:
    def __init__(self, client: Any, stack: ExitStack) -> None:
        self.client = client
        self.futures: list[Any] = []
        stack.callback(self.drop_tasks)
        self.tasks_at_once = max(1, sum(client.nthreads().values()))

    def submit(self, task: Any, *arguments: Any) -> Any:
        self.futures.append(self.client.submit(task, *arguments, pure=False))
        return self.futures[-1]

    def drop_tasks(self) -> None:
        """Held on to, even a finished task would be run again whenever a worker is lost."""
        self.client.cancel(self.futures)
        self.futures = []

    def parse(self, paths: Sequence[str], files: Sequence[TextFile], job: Job, block_size: int | None) -> list[Input]:
        share = sum(file.source.stored_size for file in files) // (2 * self.tasks_at_once)
        block_size = block_size or min(max(share, SMALLEST_BLOCK), LARGEST_BLOCK)
        futures = [
            [self.submit(parts.parse, part, job) for part in parts.parts_of(path, file, block_size)]
            for path, file in zip(paths, files, strict=True)
        ]
        inputs = [
            Input(path, file, file.describe().shape is not None, gather_in_order(file, own))
            for path, file, own in zip(paths, files, futures, strict=True)
        ]
        self.drop_tasks()
        return inputs

    def write(
        self,
        inputs: Sequence[Input],
        job: Job,
        duplicates: str | None,
        writing: Writing,
        prefix: str,
        slabs: int | None,
    ) -> Manifest:
        extents, facts = common_shape(inputs), inputs[0].file.describe()
        shape, outer = tuple(extents[axis] for axis in job.axes), job.order[0]
        level_sizes(job.layout, shape)
        runs, samples = [], []
        for each in inputs:
            shift = each.file.reader.shift
            runs += [run.moved([shift] * len(shape)) for parsed in each.parsed for run in parsed.runs]
            samples += [sample + shift for parsed in each.parsed for sample in parsed.samples]
        assert facts.dtype is not None
        count = sum(run.size for run in runs)
        # A task rather than scattered data, which a lost worker would take with it.
        whole = self.submit(Sorted, runs, shape, facts.dtype, duplicates)
        if len({side for each in inputs for parsed in each.parsed for side in parsed.sides}) > 1:
            self.submit(parts.check_triangles, whole, inputs[0].file.passage().triangle, job).result()

        slabs = slabs or max(-(-count // SLAB_ENTRIES), 2 * self.tasks_at_once)
        bounds = balanced_bounds(runs, samples, slabs, shape[outer], (job.layout.blocks or [1] * len(shape))[outer])
        planned = [Slab(f"{prefix}-{number:05}.h5", *ends, None) for number, ends in enumerate(pairwise(bounds))]
        futures = [self.submit(parts.write_slab, slab, whole, writing, job) for slab in planned]
        written = [future.result() for future in futures]
        self.drop_tasks()
        stored = sum(slab.number_of_entries or 0 for slab in written)
        layout = with_real_widths(
            ordered_and_unique(job.layout), shape, count if job.layout.blocks else min(stored, count)
        )
        comment = facts.comment if writing.comment is None else writing.comment or None
        return Manifest(TensorInfo(None, "hdf5", shape, facts.dtype, None, layout, comment), written)


def read_headers(paths: Sequence[str], reading: Reading) -> list[TextFile]:
    files: list[TextFile] = []
    for path in paths:
        with ExitStack() as stack:
            files.append(parts.open_text(path, stack, reading._replace(wants_comment=not files), Running()))
        kinds = [
            (file.ndim, file.describe().dtype, file.passage().triangle and file.describe().symmetry)
            for file in (files[0], files[-1])
        ]
        if kinds[0] != kinds[1]:
            raise FormatError(f"the file's rank, value type or symmetry is not that of {paths[0]}", path)
    return files


def convert(
    client: Any,
    paths: Sequence[str],
    folder: str,
    reading: Reading,
    writing: Writing,
    packing: Packing,
    running: Running,
    block_size: int | None,
    slabs: int | None,
) -> None:
    files = read_headers(paths, reading)
    ndim = files[0].ndim
    check_packing(ndim, reading, packing)
    check_options(writing, None)
    running.call(None)
    layout = resolve_layout("coo" if packing.layout is None else packing.layout, ndim, packing.index_width)
    if not can_stream(layout):
        raise LayoutError("a scalar, an n:m layout, or blocks over unique singletons cannot be cut into slabs")
    axes = tuple(range(ndim)) if reading.axes is None else as_permutation(reading.axes, ndim)
    with replacing(folder, writing.overwrite) as (work, prefix), ExitStack() as stack:
        cluster, job = Cluster(client, stack), Job(reading, axes, layout, running, work)
        inputs = cluster.parse(paths, files, job, block_size)
        manifest = cluster.write(inputs, job, packing.duplicates, writing._replace(overwrite=True), prefix, slabs)
        for slab in manifest.slabs:
            os.replace(os.path.join(work, slab.file), os.path.join(folder, slab.file))
        write_manifest(folder, manifest, writing.fsync)
