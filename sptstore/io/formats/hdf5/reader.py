"""Finding the tensors in an HDF5 file."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import NamedTuple

import h5py

from sptstore._core.arrays import value_type
from sptstore._core.call import Call
from sptstore._core.errors import FormatError, at_path
from sptstore._core.tensor import Tensor
from sptstore.io.formats.hdf5 import anndata, binsparse, contents, matlab, plain, tenx
from sptstore.io.formats.hdf5.arrays import ArrayReader
from sptstore.io.formats.hdf5.nodes import Facts, Levels, Node, blaming, find
from sptstore.io.formats.hdf5.windows import Walker
from sptstore.io.large.batches import Batch, batch_of, split, with_mirrors
from sptstore.io.options import Passage, Reading, Running, TensorInfo, Triangle
from sptstore.io.progress import Report
from sptstore.io.streams import Source, SteadyFile
from sptstore.io.table import HDF5_SIGNATURE, SIGNATURE_OFFSETS

TEXT_OPTIONS = ("shape", "index_base", "dialect", "field", "symmetry")
KEYS_SHOWN = 30


class Kind(NamedTuple):
    recognises: Callable[[Node], bool]
    describe: Callable[[Node], Facts]
    load: Callable[[Node, Facts, ArrayReader], Tensor]
    levels: Callable[[Node, Facts, ArrayReader], Levels]


KINDS = [
    Kind(kind.recognises, kind.describe, kind.load, kind.levels) for kind in (binsparse, anndata, tenx, matlab, plain)
]


def kind_of(node: Node) -> Kind | None:
    return next((kind for kind in KINDS if kind.recognises(node)), None)


@contextmanager
def reading_file(name: str | None) -> Iterator[None]:
    with at_path(name), blaming("the HDF5 file"):
        yield


def worth_searching(group: Node, name: str) -> bool:
    """MATLAB keeps the contents of cells under names with a #, and AnnData has tables of annotations."""
    is_annotation = name in ("obs", "var", "uns") and (anndata.is_anndata(group) or group.name.endswith("/raw"))
    return not name.startswith("#") and not is_annotation and isinstance(group.get(name, getlink=True), h5py.HardLink)


def tensors_under(root: Node) -> list[Node]:
    found, pending, seen = [], [root], set()
    while pending:
        if (node := pending.pop()).id in seen:
            continue
        seen.add(node.id)
        if kind := kind_of(node):
            found.append(node)
        # Only Binsparse puts other tensors inside a tensor's group.
        if isinstance(node, h5py.Group) and (kind is None or binsparse.recognises(node)):
            members = [node[name] for name in node if worth_searching(node, name)]
            pending += [member for member in reversed(members) if kind is None or isinstance(member, h5py.Group)]
    return found


def choose(root: Node, key: str | None) -> Node:
    node = root if key is None else find(root, key)
    if key is None and kind_of(root) is None and anndata.is_anndata(root):
        node = find(root, "X")
    if node is not None and kind_of(node):
        return node
    candidates = tensors_under(root)
    if key is None and len(candidates) == 1:
        return candidates[0]
    if not candidates:
        raise FormatError("the file holds no tensor; external links are not followed")
    problem = f"the file holds {len(candidates)} tensors" if key is None else f"there is no tensor at {key}"
    keys = [candidate.name for candidate in candidates[:KEYS_SHOWN]] + ["..."] * (len(candidates) > KEYS_SHOWN)
    raise FormatError(f"{problem}; set `key` to one of {', '.join(keys)}")


class StoredTensor:
    def __init__(self, node: Node, name: str | None, reading: Reading, reader: ArrayReader) -> None:
        self.node, self.name, self.dtype, self.reader = node, name, reading.dtype, reader
        self.kind = next(kind for kind in KINDS if kind.recognises(node))
        self.facts = self.kind.describe(node)
        self.ndim = len(self.facts.shape)
        if self.facts.layout.ndim != self.ndim:
            raise FormatError(f"{node.name} is a matrix, but has the shape {self.facts.shape}")

    def describe(self) -> TensorInfo:
        shape, stored_type, count, layout, comment, symmetry, _details = self.facts
        key = None if self.node.name == "/" else self.node.name
        dtype = stored_type if self.dtype is None else value_type(self.dtype)
        return TensorInfo(key, "hdf5", shape, dtype, count, layout, comment, symmetry=symmetry)

    def left_behind(self) -> list[str]:
        with reading_file(self.name):
            return contents.left_behind(self.node)

    @cached_property
    def datasets(self) -> list[Node]:
        with reading_file(self.name):
            members = (
                [find(self.node, name) for name in self.node] if isinstance(self.node, h5py.Group) else [self.node]
            )
            return [member for member in members if isinstance(member, h5py.Dataset) and member.shape is not None]

    @property
    def nbytes(self) -> int:
        return sum(member.nbytes for member in self.datasets)

    def start_progress(self) -> None:
        if self.reader.report:
            self.reader.total = self.nbytes

    def load(self) -> Tensor:
        self.start_progress()
        with reading_file(self.name):
            tensor = self.kind.load(self.node, self.facts, self.reader)
            return tensor if self.dtype is None else tensor.astype(self.dtype)

    @cached_property
    def walker(self) -> Walker | None:
        """A scalar has no levels, and MATLAB stores no arrays for a variable without entries."""
        if self.ndim == 0 or (self.facts.number_of_entries == 0 and matlab.recognises(self.node)):
            return None
        with reading_file(self.name):
            if self.facts.symmetry and (self.ndim != 2 or len(set(self.facts.shape)) != 1):
                raise FormatError(f"{self.node.name} is stored as a triangle, but is not a square matrix")
            return Walker(
                self.node, self.facts.shape, self.kind.levels(self.node, self.facts, self.reader), self.reader
            )

    def passage(self) -> Passage:
        levels = self.walker and self.walker.levels
        longest = max(0, levels.number_of_values if levels else 0, *(member.size for member in self.datasets))
        return Passage(
            most_entries=max(longest, self.facts.number_of_entries or 0) * (2 if self.facts.symmetry else 1),
            is_settled=not self.facts.symmetry,
            is_repeatable=True,
            order=levels.order if levels and levels.is_sorted else None,
            triangle=Triangle(self.facts.shape[0], 0) if self.facts.symmetry else None,
        )

    def batches(self, size: int, box: Sequence[range] | None = None) -> Iterator[Batch]:
        if self.walker is None:
            yield from split(batch_of(self.load(), self.reader.call), size)
            return
        self.start_progress()
        wanted = None if box is None or self.facts.symmetry else box[self.walker.levels.order[0]]
        call, stored_type, dtype = Call(self.reader.call.threads), self.facts.dtype, self.describe().dtype
        assert stored_type is not None and dtype is not None
        with reading_file(self.name):
            for window in self.walker.windows(size, wanted):
                batch = batch_of(window.astype(stored_type).astype(dtype), call)
                del window
                for part in split(batch, size):
                    yield from with_mirrors(part, self.facts.shape[0], self.facts.symmetry, call)


def seekable_descriptor(source: Source, stack: ExitStack) -> int:
    if isinstance(source.endpoint, int):
        return source.endpoint
    spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 - the stack closes it
    with source.blaming_damage():
        shutil.copyfileobj(source.decoded, spool)
    spool.flush()
    return spool.fileno()


def is_hdf5(descriptor: int) -> bool:
    return any(os.pread(descriptor, 8, offset) == HDF5_SIGNATURE for offset in SIGNATURE_OFFSETS)


def open_to_read(descriptor: int) -> Node:
    """By descriptor, so that h5py and we read the same file whatever happens to its name."""
    return h5py.File(SteadyFile(descriptor), "r")


def open_tensors(
    source: Source | Node, stack: ExitStack, reading: Reading, running: Running, report: Report | None
) -> list[StoredTensor]:
    name = source.name if isinstance(source, Source) else source.file.filename
    with reading_file(name):
        if given := [option for option in TEXT_OPTIONS if getattr(reading, option) is not None]:
            raise FormatError(f"`{given[0]}` is for text files, and this is HDF5")
        root, descriptor = source, None
        if isinstance(source, Source):
            descriptor = seekable_descriptor(source, stack)
            if not is_hdf5(descriptor):
                is_old_matlab = os.pread(descriptor, 8, 0) == b"MATLAB 5"
                kind = "a MATLAB file older than v7.3; save it with -v7.3" if is_old_matlab else "something else"
                raise FormatError(f"this is not an HDF5 file but {kind}")
            root = stack.enter_context(open_to_read(descriptor))
        nodes = tensors_under(root) if reading.every_key else [choose(root, reading.key)]
        call = running.call(None)
        return [
            StoredTensor(node, name, reading, ArrayReader(call, report, descriptor, reading.mmap)) for node in nodes
        ]
