"""The adapter for Zarr. Whatever needs zarr is imported on first use."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import Any

from sptstore._core.errors import FormatError, Message, OptionError, OverwriteError, at_path
from sptstore._core.extras import require
from sptstore._core.io.formats import compression_of_name
from sptstore.io.adapter import Adapter, AnnDataFill, Destination, Saving
from sptstore.io.adapters.folders import writers_turn
from sptstore.io.adapters.zarr.marks import files_in, is_store, is_zip_name
from sptstore.io.facts import CELLS_BY_FEATURES
from sptstore.io.open_file import OpenFile
from sptstore.io.options import Reading, Writing
from sptstore.io.streams import Place, path_of
from sptstore.io.work import Work


def require_zarr() -> None:
    require("zarr", "zarr", "a Zarr store")


def is_meant_by(path: str) -> bool:
    return path.rstrip("/").lower().endswith((".zarr", ".zarr.zip")) or is_store(path)


def owns(place: Place) -> bool:
    return (path := path_of(place)) is not None and is_store(path)


def open_tensors(source: Any, work: Work, reading: Reading) -> Sequence[OpenFile]:
    require_zarr()
    from sptstore.io.adapters.zarr import reader

    return reader.open_tensors(source, work, reading)


def anndata_above(path: str) -> str | None:
    from sptstore.io.adapters.hdf5.conventions.anndata import is_anndata
    from sptstore.io.adapters.zarr.stores import open_root

    folder = os.path.abspath(path)
    while folder != (folder := os.path.dirname(folder)) and is_store(folder):
        with suppress(FormatError), ExitStack() as stack:
            if is_anndata(open_root(folder, stack, None)):
                return folder
    return None


def check_writing(target: Place, _writing: Writing) -> None:
    require_zarr()
    if (path := path_of(target)) is None:
        raise OptionError(Message("a Zarr store cannot be written to a stream; set `format` to h5ad"))
    if compression_of_name(path) is not None:
        raise FormatError("a Zarr store is compressed inside; end its name with .zarr or .zarr.zip", path)
    if holder := anndata_above(path):
        raise FormatError(f"an element of the AnnData {holder} cannot be written alone; set it with anndata", path)
    if is_zip_name(path) or not os.path.exists(path):
        return
    if not os.path.isdir(path) or (os.listdir(path) and not is_store(path)):
        raise OverwriteError(Message("this is no Zarr store, so not even `overwrite` replaces it"), path)


def files_of(path: str, _key: str | None) -> list[str]:
    return [path] if os.path.isfile(path) else files_in(path)


def turn_at(path: str) -> AbstractContextManager[object]:
    """A store is swapped whole, so its writers meet in the folder that holds it."""
    return writers_turn(os.path.dirname(os.path.realpath(path)))


def holds_only_our_tensor(path: str) -> bool:
    from sptstore.io.adapters.hdf5.conventions.anndata import holds_only_our_matrix
    from sptstore.io.adapters.zarr.stores import open_root

    with suppress(FormatError), ExitStack() as stack:
        return holds_only_our_matrix(open_root(path, stack, None))
    return False


def write_anndata(destination: Destination, fill: AnnDataFill) -> None:
    from sptstore.io.adapters.zarr.writer import write_store

    with at_path(path := str(path_of(destination.target))):
        write_store(path, destination, fill)


def write(saving: Saving) -> None:
    from sptstore.io.adapters.hdf5.conventions.anndata import SLOTS
    from sptstore.io.adapters.hdf5.writing import anndata

    def fill(root: Any, writer: Any) -> None:
        anndata.start_file(root, "X", saving, writer)
        anndata.new_matrix(root, "X", SLOTS[0], saving, writer)

    write_anndata(saving, fill)


ADAPTER = Adapter(
    open=open_tensors,
    owns=owns,
    write=write,
    write_anndata=write_anndata,
    check_writing=check_writing,
    dim_names=lambda _place, _writing: CELLS_BY_FEATURES,
    is_meant_by=is_meant_by,
    files_of=files_of,
    is_one_tensor_folder=holds_only_our_tensor,
    turn_at=turn_at,
)
