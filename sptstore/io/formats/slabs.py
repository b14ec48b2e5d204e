"""A folder of Binsparse slabs, which its manifest makes one tensor. docs/large.md specifies it."""

import json
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sptstore._core.arrays import value_type
from sptstore._core.errors import FormatError, LayoutError, Message, NotATensorFolderError, at_path
from sptstore._core.layout import Layout
from sptstore._core.output import AtomicFile
from sptstore._core.tensor import Tensor
from sptstore.io.formats.hdf5 import reader
from sptstore.io.formats.hdf5.descriptor import member
from sptstore.io.formats.hdf5.nodes import checked_shape
from sptstore.io.large.batches import Batch, empty_batch, joined
from sptstore.io.large.tensor import dimension_order
from sptstore.io.options import Passage, Reading, Running, TensorInfo
from sptstore.io.progress import Report
from sptstore.io.streams import Source

MANIFEST = "manifest.json"
KIND, VERSION = "sptstore-slabs", 1
SLAB_NAME = re.compile(r"slab-[\w-]+\.h5")
LOADING_BATCH = 1 << 22


class Slab(NamedTuple):
    file: str
    start: int
    stop: int
    number_of_entries: int | None


class Manifest(NamedTuple):
    facts: TensorInfo
    slabs: list[Slab]


def checksum_of(content: dict[str, Any]) -> int:
    covered = {key: value for key, value in content.items() if key != "checksum"}
    return zlib.crc32(json.dumps(covered, sort_keys=True, separators=(",", ":")).encode())


def write_manifest(folder: str, manifest: Manifest, fsync: bool) -> None:
    facts = manifest.facts
    assert facts.layout is not None and facts.dtype is not None
    content: dict[str, Any] = {
        "format": KIND,
        "version": VERSION,
        "shape": facts.shape,
        "dtype": facts.dtype.name,
        "layout": str(facts.layout),
        "dimension": facts.layout.order[0],
        "comment": facts.comment,
        "slabs": [slab._asdict() for slab in manifest.slabs],
    }
    content["checksum"] = checksum_of(content)
    with AtomicFile(os.path.join(folder, MANIFEST), fsync) as output, open(output.fileno(), "w", closefd=False) as file:
        file.write(json.dumps(content, indent=1) + "\n")


def parse_manifest(content: Any) -> Manifest:
    if member(content, "format", str) != KIND:
        raise ValueError(f"its format is not {KIND}")
    if member(content, "version", int) > VERSION:
        raise FormatError(
            f"the folder has format version {content['version']}, which is newer than version {VERSION} "
            "that this release reads; upgrade sptstore"
        )
    shape = checked_shape(content.get("shape"), "the folder")
    layout = Layout.parse(member(content, "layout", str), len(shape))
    slabs: list[Slab] = []
    for slab in member(content, "slabs", list):
        name, start, stop = member(slab, "file", str), member(slab, "start", int), member(slab, "stop", int)
        count = None if slab.get("number_of_entries") is None else member(slab, "number_of_entries", int)
        if not SLAB_NAME.fullmatch(name):
            raise ValueError(f"{name!r} is not the name of a slab")
        if start != (slabs[-1].stop if slabs else 0) or stop < start:
            raise ValueError(f"{name} does not start where the slab before it stops")
        slabs.append(Slab(name, start, stop, count))
    if (
        layout.order[:1] != (member(content, "dimension", int),)
        or not slabs
        or slabs[-1].stop != shape[layout.order[0]]
    ):
        raise ValueError("its slabs do not cover the outermost dimension")
    if len({slab.file for slab in slabs}) < len(slabs):
        raise ValueError("it names one slab twice")
    counts = [slab.number_of_entries for slab in slabs]
    total = None if None in counts else sum(count or 0 for count in counts)
    comment = content["comment"] if isinstance(content.get("comment"), str) else None
    dtype = value_type(member(content, "dtype", str))
    # The first release wrote none.
    if "checksum" in content and content["checksum"] != checksum_of(content):
        raise ValueError("it does not match its checksum, so it was damaged or changed since it was written")
    return Manifest(TensorInfo(None, "hdf5", shape, dtype, total, layout, comment), slabs)


def read_manifest(folder: str) -> Manifest:
    path = os.path.join(folder, MANIFEST)
    if not os.path.isfile(path):
        raise NotATensorFolderError(f"the folder has no {MANIFEST}, so it is incomplete, or not a tensor", folder)
    with at_path(path), open(path, "rb") as file:
        try:
            return parse_manifest(json.load(file))
        except FormatError:
            raise
        except (LayoutError, ValueError, TypeError, RecursionError) as error:
            raise FormatError(f"the manifest cannot be read: {error}") from None


class Folder:
    def __init__(self, path: str, reading: Reading, running: Running, report: Report | None) -> None:
        if reading.key not in (None, "/") or reading.format not in (None, "hdf5"):
            raise FormatError(
                Message("a folder of slabs holds one HDF5 tensor, so it takes no `key` or other `format`"), path
            )
        self.path, self.reading, self.running, self.report = path, reading._replace(mmap=False), running, report
        self.stored, self.slabs = read_manifest(path)
        assert self.stored.layout is not None and self.stored.shape is not None
        self.layout, self.shape, self.ndim = self.stored.layout, self.stored.shape, len(self.stored.shape)
        self.outer = self.layout.order[0]

    def describe(self) -> TensorInfo:
        return self.stored if self.reading.dtype is None else replace(self.stored, dtype=value_type(self.reading.dtype))

    @contextmanager
    def opened(self, slab: Slab) -> Iterator[reader.StoredTensor]:
        path, shape = os.path.join(self.path, slab.file), list(self.shape)
        shape[self.outer] = slab.stop - slab.start
        if not os.path.isfile(path):
            raise FormatError(f"the folder is incomplete: {slab.file} is missing", self.path)
        with ExitStack() as stack:
            reading = self.reading._replace(every_key=False)
            (stored,) = reader.open_tensors(Source(path, stack), stack, reading, self.running, None)
            found = stored.facts
            expected = (tuple(shape), self.stored.dtype, slab.number_of_entries, self.layout.levels, self.layout.order)
            if (found.shape, found.dtype, found.number_of_entries, found.layout.levels, found.layout.order) != expected:
                raise FormatError("the slab is not the one that the manifest describes", path)
            yield stored

    @property
    def nbytes(self) -> int:
        total = 0
        for slab in self.slabs:
            with self.opened(slab) as stored:
                total += stored.nbytes
        return total

    def passage(self) -> Passage:
        most = self.stored.number_of_entries
        return Passage(self.nbytes if most is None else most, True, True, dimension_order(self.layout))

    def batches(self, size: int, box: Sequence[range] | None = None) -> Iterator[Batch]:
        for number, slab in enumerate(self.slabs, 1):
            local = None if box is None else list(box)
            if local is not None:
                wanted = local[self.outer]
                local[self.outer] = range(
                    max(wanted.start, slab.start) - slab.start, min(wanted.stop, slab.stop) - slab.start
                )
                if not local[self.outer]:
                    continue
            with self.opened(slab) as stored:
                for batch in stored.batches(size, local):
                    coords = list(batch.coords)
                    coords[self.outer] = coords[self.outer] + (np.int32 if slab.stop < 2**31 else np.int64)(slab.start)
                    yield Batch(coords, batch.values)
            if self.report:
                self.report(number, len(self.slabs))

    def load(self) -> Tensor:
        call, nothing = self.running.call(self.path), empty_batch(self.ndim, self.describe().dtype)
        call.admit((self.stored.number_of_entries or 0) * (4 * self.ndim + nothing.values.itemsize), "the entries")
        return joined([nothing, *self.batches(LOADING_BATCH)]).tensor(self.shape, call, self.layout)
