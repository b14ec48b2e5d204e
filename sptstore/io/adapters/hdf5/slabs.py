"""A folder of Binsparse slabs, which its manifest makes one tensor. docs/large.md specifies it."""

import json
import os
from bisect import bisect_left
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from sptstore._core.arrays import value_type
from sptstore._core.errors import FormatError, LayoutError, LimitError, Message, NotATensorFolderError, at_path
from sptstore._core.io.output import AtomicFile
from sptstore._core.layout import Layout
from sptstore._core.selection import Selection, from_items
from sptstore.io.adapters.folders import MANIFEST, SLAB_NAME
from sptstore.io.adapters.hdf5 import reader
from sptstore.io.adapters.hdf5.descriptor import facts_in, json_checksum, member
from sptstore.io.adapters.hdf5.nodes import checked_shape
from sptstore.io.facts import TensorInfo, known_sum
from sptstore.io.joined import Joined
from sptstore.io.open_file import Loaded, Offsets, OpenFile
from sptstore.io.options import Reading
from sptstore.io.streams import Source
from sptstore.io.work import Work

KIND, VERSION = "sptstore-slabs", 1


class Slab(NamedTuple):
    file: str
    start: int
    stop: int
    number_of_entries: int | None


class Manifest(NamedTuple):
    facts: TensorInfo
    slabs: list[Slab]


def checksum_of(content: dict[str, Any]) -> int:
    return json_checksum({key: value for key, value in content.items() if key != "checksum"})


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
    known = {"field": facts.field, "symmetry": facts.symmetry, "dim_names": facts.dim_names}
    if any(known.values()):
        content["facts"] = {name: fact for name, fact in known.items() if fact}
    content["checksum"] = checksum_of(content)
    with AtomicFile(os.path.join(folder, MANIFEST), fsync) as write:
        write(f"{json.dumps(content, indent=1)}\n".encode())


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
    total = known_sum(slab.number_of_entries for slab in slabs)
    comment = content["comment"] if isinstance(content.get("comment"), str) else None
    dtype = value_type(member(content, "dtype", str))
    # The first release wrote none.
    if "checksum" in content and content["checksum"] != checksum_of(content):
        raise ValueError("it does not match its checksum, so it was damaged or changed since it was written")
    field, symmetry, names = facts_in(content, shape) if "facts" in content else (None, None, None)
    facts = TensorInfo(None, "hdf5", shape, dtype, total, layout, comment)
    return Manifest(replace(facts, field=field, symmetry=symmetry, dim_names=names), slabs)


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


def part_in(wanted: range | Offsets, slab: Slab) -> slice | Offsets | None:
    """Return the wanted coordinates that are in a slab, counted from the slab's start."""
    inside = wanted[bisect_left(wanted, slab.start) : bisect_left(wanted, slab.stop)]
    if len(inside) == 0:
        return None
    if isinstance(inside, range):
        return slice(inside[0] - slab.start, inside[-1] - slab.start + 1, inside.step)
    return inside - slab.start


class Folder(Joined):
    is_lazy = keeps_padding = True

    def __init__(self, path: str, reading: Reading) -> None:
        if reading.get("key") not in (None, "/") or reading.get("format") not in (None, "hdf5"):
            raise FormatError(
                Message("a folder of slabs holds one HDF5 tensor, so it takes no `key` or other `format`"), path
            )
        self.name, self.path, self.reading = path, os.path.abspath(path), Reading(dtype=reading.get("dtype"))
        self.stored, self.slabs = read_manifest(path)
        assert self.stored.layout is not None
        facts = self.stored if reading.get("dtype") is None else replace(self.stored, dtype=reading.get("dtype"))
        self.triangle = reading.get("triangle")
        if self.triangle:
            facts = replace(facts, number_of_entries=None)
        super().__init__(facts, len(self.slabs), self.stored.layout.order[0], is_sorted=not self.stored.layout.blocks)

    def open_part(self, number: int, work: Work) -> reader.StoredTensor:
        slab, shape = self.slabs[number], list(self.shape)
        path, shape[self.axis] = os.path.join(self.path, slab.file), slab.stop - slab.start
        if not os.path.isfile(path):
            raise FormatError(f"the folder is incomplete: {slab.file} is missing", self.name)
        (stored,) = reader.open_tensors(Source(path, work), work, self.reading)
        assert isinstance(stored, reader.StoredTensor)
        found = stored.facts
        expected = (tuple(shape), self.stored.dtype, slab.number_of_entries, self.layout.levels, self.layout.order)
        count = None if slab.number_of_entries is None else found.number_of_entries  # Blocks are not counted.
        if (found.shape, found.dtype, count, found.layout.levels, found.layout.order) != expected:
            raise FormatError("the slab is not the one that the manifest describes", path)
        return stored

    def pieces(self) -> list[int]:
        return [0, *(slab.stop for slab in self.slabs)]

    def stored_bytes(self) -> int:
        with Work() as work:
            step = work.within()
            return sum(self.turn_to(number, step).stored_bytes() for number in range(self.count))

    def narrowed(self, work: Work, selection: Selection) -> tuple[OpenFile, Selection]:
        """Read the selected part of each slab that has one, and return those parts as a tensor in memory."""
        item = selection.items[self.axis]
        if self.triangle or (not isinstance(item, int) and len(item) == 0):
            return self, selection
        with suppress(LimitError), work.within() as step:
            wanted, within = selection.read_set(
                self.axis, (self.layout.blocks or [1] * self.ndim)[self.axis], work.call
            )
            if len(wanted) == self.shape[self.axis]:
                return self, selection
            parts = []
            for number, slab in enumerate(self.slabs):
                if (inside := part_in(wanted, slab)) is not None:
                    file = self.turn_to(number, step)
                    items = [*[slice(None)] * self.axis, inside]
                    parts.append(file.read_part(step, from_items(items, file.whole_shape(step))))
                    work.call.require_memory(4 * sum(part.nbytes for part in parts), "the slabs' parts")
            return Loaded(self.concatenated(parts, work), self), within
        return self, selection
