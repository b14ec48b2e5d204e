"""The adapter for HDF5. Whatever needs h5py is imported on first use, since that takes long."""

import os
import re
from collections.abc import Sequence
from typing import Any

from sptstore._core.errors import FormatError, Message
from sptstore._core.io.formats import compression_of_name
from sptstore.io.adapter import Adapter, AnnDataFill, Destination, Saving
from sptstore.io.adapters.folders import MANIFEST
from sptstore.io.adapters.hdf5.marks import is_anndata_file, key_path
from sptstore.io.facts import CELLS_BY_FEATURES, DimNames
from sptstore.io.open_file import OpenFile
from sptstore.io.options import Reading, Writing
from sptstore.io.streams import Place, is_group, name_of, path_of
from sptstore.io.work import Work

CELLS_BY_GENES = "X|raw/X|layers/[^/]+"


def owns(place: Place) -> bool:
    """An h5py object is HDF5's, and so is a folder of slabs."""
    return is_group(place) or ((path := path_of(place)) is not None and os.path.lexists(os.path.join(path, MANIFEST)))


def open_tensors(source: Any, work: Work, reading: Reading) -> Sequence[OpenFile]:
    from sptstore.io.adapters.hdf5 import reader, slabs

    if (folder := path_of(source)) is not None:
        return [slabs.Folder(folder, reading)]
    return reader.open_tensors(source, work, reading)


def write(saving: Saving) -> None:
    from sptstore.io.adapters.hdf5.writing import files

    files.write(saving)


def write_anndata(destination: Destination, fill: AnnDataFill) -> None:
    from sptstore.io.adapters.hdf5.writing import files

    files.write_anndata(destination, fill)


def check_writing(target: Place, writing: Writing) -> None:
    name, key = None if is_group(target) else name_of(target), key_path(writing.get("key"))
    if compression_of_name(path_of(target)) is not None:
        message = Message("an HDF5 file is compressed inside; end its name with .h5 and set `compression`")
        raise FormatError(message, name)
    if "\0" in key:
        raise FormatError(Message("`key` cannot hold a NUL"), name)


def dim_names(target: Place, writing: Writing) -> DimNames | None:
    """A matrix of cells by genes goes into a .h5ad file, or into a slot of any AnnData that exists."""
    key = key_path(writing.get("key"))
    if is_anndata_file(target, writing):
        return CELLS_BY_FEATURES if re.fullmatch(f"|{CELLS_BY_GENES}", key) else None
    if not key:
        return None
    from sptstore.io.adapters.hdf5.writing import files

    return CELLS_BY_FEATURES if files.is_cells_by_genes(target, key) else None


def holds_only_our_tensor(descriptor: int) -> bool:
    from sptstore.io.adapters.hdf5 import contents

    return contents.holds_only_our_tensor(descriptor)


ADAPTER = Adapter(
    open=open_tensors,
    owns=owns,
    write=write,
    write_anndata=write_anndata,
    check_writing=check_writing,
    dim_names=dim_names,
    normal_key=lambda key: key if key_path(key) else None,
    holds_one_tensor=holds_only_our_tensor,
)
