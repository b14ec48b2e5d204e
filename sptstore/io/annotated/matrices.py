"""One matrix of a new AnnData, made of the matching matrices of the sources in bounded memory."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sptstore._core.errors import FormatError
from sptstore._core.io.flows import Pieces, is_dense
from sptstore._core.layout import Layout
from sptstore._core.operations import common_type
from sptstore._core.selection import from_items
from sptstore._core.tensor import Tensor
from sptstore.io.adapters.hdf5.writing.anndata import mark, matrix_layout, write_sparse
from sptstore.io.adapters.hdf5.writing.arrays import TensorWriter
from sptstore.io.open_file import Loaded, Offsets, OpenFile
from sptstore.io.options import Packing, Reading
from sptstore.io.parts import JoinedParts, Part, layout_asked_for
from sptstore.io.work import Work

Places = Offsets | range  # the new index of each old one, or -1

BLOCKS_IN_THE_LIMIT = 8  # A block is read, cut and cast before it is written.
LARGEST_BLOCK = 1 << 26


class Placed(NamedTuple):
    """A source's matrix, or None where it has none, and the places of its indices along each dimension."""

    part: Part | None
    places: tuple[Places, ...]


class Written(NamedTuple):
    dtype: np.dtype[Any]
    layout: Layout
    entries: int


@contextmanager
def step_for_one_matrix(work: Work) -> Iterator[Work]:
    """The memory that one matrix reserves, as for a selection's indices, is free again for the next."""
    with work.budget.borrowing(), work.step() as step:
        yield step


def as_item(indices: Offsets) -> slice | Offsets:
    """A run of indices is faster as a slice."""
    return slice(int(indices[0]), int(indices[-1]) + 1) if len(indices) and (np.diff(indices) == 1).all() else indices


def matched(places: Places, wanted: Offsets, extent: int) -> tuple[Offsets, Offsets]:
    """Return which of some new indices a source has, and its own index for each."""
    if isinstance(places, range):
        found = np.flatnonzero((wanted >= places.start) & (wanted < places.stop))
        return found, wanted[found] - places.start
    own = np.full(extent + 1, -1)  # The last one takes what is dropped.
    own[places] = np.arange(len(places))
    found = np.flatnonzero(own[wanted] >= 0)
    return found, own[wanted[found]]


class Matrix(NamedTuple):
    """The sources follow one another along `axis`, if there are several."""

    sources: Sequence[Placed]
    shape: tuple[int, ...]
    axis: int | None = None
    is_graph: bool = False  # the sources lie along its diagonal, so it is sparse
    picks: Mapping[int, Offsets] = {}  # the indices that are selected, by dimension
    is_transposed: bool = False

    @property
    def parts(self) -> list[Part]:
        return [part for part, _places in self.sources if part]

    def sparse_part(self, source: Placed) -> Part:
        part, places = source
        if part is None:
            shape = tuple(len(own) if number == self.axis else self.shape[number] for number, own in enumerate(places))
            facts = self.parts[0].facts
            assert facts.dtype is not None
            empty = Tensor.from_coo(np.empty((2, 0), int), np.empty(0, facts.dtype), shape, layout=self.sparse_layout)
            facts = replace(facts, shape=shape, layout=empty.layout, number_of_entries=0)
            return Part(None, facts, max(shape) + 1, lambda work: Loaded(empty, self.parts[0].open(work)))
        moved = {
            number: own
            for number, own in enumerate(places)
            if number != self.axis and not (isinstance(own, range) and own == range(self.shape[number]))
        }
        return part.renumbered(moved, {number: self.shape[number] for number in moved})

    @property
    def sparse_layout(self) -> str:
        return "csc" if all(part.facts.layout and part.facts.layout.name == "csc" for part in self.parts) else "csr"

    def pieces(self, work: Work, packing: Packing) -> Pieces:
        parts = [self.sparse_part(source) for source in self.sources]
        if len(parts) > 1 and not self.is_transposed:
            packing = Packing(layout=self.sparse_layout) | packing
        file: OpenFile = JoinedParts(parts, self.axis or 0, packing, work) if len(parts) > 1 else parts[0].open(work)
        reading = Reading(axes=(1, 0)) if self.is_transposed else Reading()
        if self.picks:
            items = (as_item(self.picks[number]) if number in self.picks else slice(None) for number in range(2))
            reading["select"] = tuple(items)
        engine, selection = file.selecting(work, reading)
        return engine.prepare(work, selection, reading, packing, True)

    def dense_type(self) -> tuple[np.dtype[Any], float]:
        """Return the value type, and the value where no source has one: NaN among dense matrices, as in anndata."""
        dtype = common_type([part.facts.dtype for part in self.parts])
        covered = sum(
            math.prod(len(own) if isinstance(own, range) else int((own >= 0).sum()) for own in places)
            for part, places in self.sources
            if part
        )
        if covered == math.prod(self.shape) or not all(part.is_dense for part in self.parts):
            return dtype, 0
        return np.result_type(dtype, np.nan), np.nan

    def wanted(self) -> list[Offsets]:
        return [self.picks.get(number, np.arange(extent)) for number, extent in enumerate(self.shape)]

    def blocks(self, work: Work) -> Iterator[NDArray[Any]]:
        """Yield the dense result, some rows at a time."""
        (dtype, fill), wanted, outer = self.dense_type(), self.wanted(), int(self.is_transposed)
        rows = wanted[outer]
        row_bytes = 8 * math.prod(len(own) for number, own in enumerate(wanted) if number != outer)
        count = max(1, min(work.budget.limit // BLOCKS_IN_THE_LIMIT, LARGEST_BLOCK) // max(row_bytes, 1))
        for start in range(0, len(rows), count):
            wanted[outer] = rows[start : start + count]
            block = np.full(tuple(map(len, wanted)), fill, dtype)
            for part, places in self.sources:
                found, own = zip(*map(matched, places, wanted, self.shape), strict=True)
                if part is None or not all(map(len, own)):
                    continue
                with work.step() as step:
                    read = part.open(step).read_part(step, from_items(list(map(as_item, own)), part.shape))
                items = tuple(map(as_item, found))
                index = items if sum(not isinstance(item, slice) for item in items) < 2 else np.ix_(*found)
                block[index] = read.astype(dtype).to_dense()
            yield block.T if self.is_transposed else block

    def stays_dense(self, packing: Packing) -> bool:
        if (layout := layout_asked_for(packing, 2)) is not None:
            return is_dense(layout)
        return all(part.is_dense for part in self.parts) and not self.is_graph

    def digest(self, work: Work) -> bytes:
        """Return a value that only an equal matrix has."""
        digests = {role: hashlib.sha256(repr(self.shape).encode()) for role in ("positions", "coordinates", "values")}
        with step_for_one_matrix(work) as step:
            if self.stays_dense(Packing()):
                for block in self.blocks(step):
                    digests["values"].update(block.tobytes())
            else:
                pieces = self.pieces(step, Packing(layout="csr", index_width=64))
                pieces.pack_into(lambda role, _level, elements: digests[role].update(elements.tobytes()))
        return b"".join(digest.digest() for digest in digests.values())

    def write(self, group: Any, name: str, writer: TensorWriter, packing: Packing, comment: str | None) -> Written:
        with step_for_one_matrix(writer.work) as step:
            if self.stays_dense(packing):
                shape, (dtype, _fill) = tuple(map(len, self.wanted())), self.dense_type()
                if dtype.isbuiltin == 2:  # Only ml_dtypes knows it, so it would be stored as mere bytes.
                    raise FormatError(f"AnnData cannot hold {dtype}; save it as .h5")
                shape = shape[::-1] if self.is_transposed else shape
                node = mark(writer.write_blocks(group, name, shape, dtype, self.blocks(step)), "array", "0.2.0")
                written = Written(dtype, Layout.parse("dense", len(shape)), math.prod(shape))
            else:
                node = write_sparse(group, name, pieces := self.pieces(step, packing), writer)
                written = Written(pieces.dtype, matrix_layout(pieces), pieces.nnz or 0)
        if comment := self.parts[0].facts.comment if comment is None else comment:
            writer.set_comment(node, comment)
        return written
