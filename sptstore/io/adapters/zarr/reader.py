"""A matrix in an open Zarr store."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sptstore._core.call import changed_error
from sptstore._core.errors import FormatError, Message, at_path
from sptstore._core.imports import weakened
from sptstore._core.layout import Layout
from sptstore._core.operations import assemble
from sptstore._core.tensor import Tensor
from sptstore.io.adapters.hdf5.arrays import check_indices, stored_type, whole_pieces
from sptstore.io.adapters.hdf5.chunks.reading import ChunkedArray
from sptstore.io.adapters.hdf5.coding import coding_of
from sptstore.io.adapters.hdf5.conventions import anndata
from sptstore.io.adapters.hdf5.conventions.convention import ARRAYS
from sptstore.io.adapters.hdf5.conventions.elements import Element
from sptstore.io.adapters.hdf5.conventions.names import Columns, as_column, check_lengths
from sptstore.io.adapters.hdf5.levels import assemble_datasets
from sptstore.io.adapters.hdf5.nodes import checked_shape
from sptstore.io.adapters.hdf5.transfer import Transfer
from sptstore.io.adapters.hdf5.whole import OpenAnnData, with_anndata
from sptstore.io.adapters.members import key_error
from sptstore.io.adapters.zarr.chunks import tiles_of
from sptstore.io.adapters.zarr.stores import open_root
from sptstore.io.caching import cached_property
from sptstore.io.damage import reporting_damage
from sptstore.io.facts import TensorInfo
from sptstore.io.labels.names import Column, Labels
from sptstore.io.open_file import Offsets, OpenFile, PythonFile, Role, StoredArrays
from sptstore.io.options import Reading
from sptstore.io.streams import Source, name_of, path_of
from sptstore.io.work import Work


class Store:
    """An open store. Its chunks are found by their paths, so a folder that has been replaced must not be read on."""

    def __init__(self, source: Any, work: Work, reading: Reading) -> None:
        self.name = source.name if isinstance(source, Source) else name_of(source)
        path = None if isinstance(source, Source) else path_of(source)
        self.folder = os.path.abspath(path) if path is not None and os.path.isdir(path) else None
        self.process, self.identity = os.getpid(), self.version_of("/")[:1]
        with at_path(self.name):
            self.root = open_root(source, work, reading.get("storage_options"))

    def version_of(self, path: str) -> tuple[int, ...]:
        with suppress(FileNotFoundError):
            if self.folder is not None:
                status = os.stat(self.folder + path)
                return status.st_ino, status.st_mtime_ns
        return ()


class ZarrMatrix(PythonFile):
    """A sparse matrix in AnnData's encoding, or any array of numbers."""

    is_lazy = True

    def __init__(self, store: Store, element: Element, reading: Reading) -> None:
        self.store, self.element, self.name, self.reading = store, element, store.name, reading
        self.version = store.version_of(element.path)
        self.stored: dict[tuple[Role, int], Any] = {}
        if name := anndata.compressed_layout(element):
            shape, layout = checked_shape(element.node.attrs.get("shape"), element.path), Layout.parse(name)
            self.stored["positions", 1] = check_indices(anndata.array_in(element, "indptr"))
            self.stored["coordinates", 1] = check_indices(anndata.array_in(element, "indices"))
            values = anndata.array_in(element, "data")
            if len(shape) != 2 or values.ndim != 1:
                raise FormatError(f"{element.path} must be a matrix with flat data, but has the shape {shape}")
        else:
            values = element.array()
            shape, layout = values.shape, Layout.parse("dense", values.ndim)
        self.stored["values", 0], self.coding = values, coding_of(values)
        paths = [f"{element.path.rstrip('/')}/{array}" for array in ARRAYS] if name else [element.path]
        self.array_names = dict(zip(("values", "coordinates[1]", "positions[1]"), paths[::-1], strict=False))
        place = next(anndata.places_of(store.root, element.path), None)
        self.holder: Element = place[0] if place else store.root
        self.slot: anndata.Slot | None = place[2] if place else None
        self.layout, self.shape, self.readers = layout, shape, dict[tuple[Role, int], ChunkedArray]()
        self.info = TensorInfo(
            key=None if element.path == "/" else element.path,
            format="zarr",
            shape=shape,
            dtype=stored_type(values) if reading.get("dtype") is None else reading.get("dtype"),
            number_of_entries=values.size,
            layout=layout,
            comment=element.text("comment"),
            dim_names=self.slot.dim_names if self.slot and len(shape) == 2 else None,
        )

    def is_replaced(self) -> bool:
        store = self.store
        return (store.version_of("/")[:1], store.version_of(self.element.path)) != (store.identity, self.version)

    def has_changed(self) -> bool:
        """A zip's position and a server's connection cannot be shared with a forked process either."""
        return self.is_replaced() or (self.store.folder is None and self.store.process != os.getpid())

    def check_unchanged(self) -> None:
        if self.is_replaced():
            raise changed_error(self.name)

    @cached_property
    def columns(self) -> tuple[Columns | None, ...]:
        tables, with_annotations = self.slot.tables if self.slot else (), self.reading.get("wants_annotations", False)
        with at_path(self.name):
            found = [anndata.table_columns(self.holder, table, with_annotations) for table in tables]
            return check_lengths(found, self.shape, self.element.path)

    def names(self, column: Column) -> Iterator[list[str]]:
        with at_path(self.name):
            for batch in column.batches():
                self.check_unchanged()
                yield batch

    def stored_labels(self, _work: Work) -> Labels:
        def table(columns: Columns) -> dict[str, Column]:
            return {
                title: Column(names.length, partial(self.names, as_column(names)), names.may_be_filler)
                for title, names in columns.items()
            }

        return tuple(table(columns) if columns else None for columns in self.columns)

    def left_behind(self) -> list[str]:
        taken = set(self.array_names.values())
        with suppress(FormatError):  # Labels that cannot be read are left behind too.
            taken |= anndata.paths_of(self.columns)
        with suppress(FormatError):
            return list(self.store.root.untaken(taken)) if self.store.root.is_group else []
        return ["whatever else it holds, which cannot be listed"]

    def stored_bytes(self) -> int:
        return sum(array.nbytes for array in self.stored.values())

    def longest_array(self) -> int:
        return int(max(array.size for array in self.stored.values()))

    def ranges(self, transfer: Transfer, role: Role, level: int, starts: Offsets, stops: Offsets) -> NDArray[Any]:
        array = self.stored[role, level]
        if (dtype := stored_type(array)) is None:
            raise FormatError(f"{array.name} does not hold numbers of a type that a tensor can have", self.name)
        target = whole_pieces(int((stops - starts).sum()), dtype)
        if len(target) == 0:
            return target
        reader = self.readers.pop((role, level), None) or ChunkedArray(partial(tiles_of, array, dtype))
        transfer.call.require_memory(2 * reader.tiles.tile_bytes, f"decoding a chunk of {array.name!a}")
        try:
            with at_path(self.name):
                transfer.run(reader.plan_decoding(starts, stops, target, transfer).tasks(0, target, sums=False))
        finally:
            self.check_unchanged()
        self.readers[role, level] = reader  # After a failure, the chunks that it has kept might be wrong.
        if role != "values" or self.coding is None:
            return target
        with at_path(self.name):
            return self.coding.decoded(target, self.reading.get("dtype"))

    def load(self, work: Work) -> Tensor:
        transfer = Transfer(work.call, work.call.reporter)
        transfer.total = self.stored_bytes()
        work.call.require_memory(transfer.total, "the arrays")
        *arrays, values = (
            self.ranges(transfer, *place, np.array([0]), np.array([array.size])) for place, array in self.stored.items()
        )
        with at_path(self.name):
            if not arrays:
                return assemble(self.shape, "dense", [], values, work.call)
            return assemble_datasets(self.shape, weakened(self.layout), arrays, values, self.array_names, work.call)

    def arrays(self, work: Work) -> StoredArrays | None:
        if not self.shape:
            return None
        lengths, is_dense = {place: array.size for place, array in self.stored.items()}, len(self.stored) == 1
        read = partial(self.ranges, Transfer(work.call, None))
        return StoredArrays(self.layout, is_dense, lengths, self.array_names, read, self.check_unchanged)


def matrices_under(element: Element) -> Iterator[Element]:
    if anndata.is_matrix(element):
        yield element
    elif element.is_group:
        for name in element.names():
            if (member := element.member(name)) and not anndata.is_annotation(element, name, member):
                yield from matrices_under(member)


def chosen(root: Element, key: str | None) -> Element:
    is_anndata = anndata.is_anndata(root)
    if (element := root.find("X" if key is None and is_anndata else key or "")) and anndata.is_matrix(element):
        return element
    if not (keys := [matrix.path for matrix in matrices_under(root)]):
        raise FormatError("the store holds no matrix")
    if key is not None:
        raise key_error(Message("there is no tensor at {key}", key=key), keys)
    raise key_error(Message("the AnnData has no X" if is_anndata else "the store is not one AnnData"), keys)


def open_tensors(source: Any, work: Work, reading: Reading) -> list[OpenFile]:
    store = Store(source, work, reading)

    def open_chosen() -> list[OpenFile]:
        found = matrices_under(store.root) if reading.get("every_key") else [chosen(store.root, reading.get("key"))]
        return [ZarrMatrix(store, element, reading) for element in found]

    with at_path(store.name):
        whole = OpenAnnData(store.name, store.root, partial(ZarrMatrix, store), reporting_damage, None)
        return with_anndata(whole, reading, open_chosen)
