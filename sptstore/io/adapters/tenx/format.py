"""The adapter that writes 10x folders. They are read as any container is."""

import errno
import os
import re
from dataclasses import replace
from typing import NoReturn

from sptstore._core.errors import FormatError, Message, OptionError, at_path
from sptstore._core.io.flows import Pieces
from sptstore._core.io.formats import FORMATS
from sptstore._core.layout import Layout
from sptstore.io.adapter import Adapter, Saving
from sptstore.io.adapters.folders import HIDDEN, MANIFEST, writers_turn
from sptstore.io.adapters.native import write_native
from sptstore.io.adapters.tenx.folder import ASIDE, ROLES, SPELLINGS, Sample, has_sample
from sptstore.io.adapters.tenx.lists import write_list
from sptstore.io.adapters.zarr.marks import is_store
from sptstore.io.facts import FEATURES_BY_CELLS
from sptstore.io.options import Reading, Writing
from sptstore.io.streams import Place, Source, name_of, path_of
from sptstore.io.work import Work

MTX = FORMATS["mtx"]
SUFFIX = re.compile(r"(?<=.)\.(?!v\d+$)[a-z][a-z\d]*$", re.IGNORECASE)  # but not a version, as in run.2 or run.v2


def refuse_file(source: Source, _work: Work, _reading: Reading) -> NoReturn:
    raise FormatError(Message("10x is a format of folders; name the folder, or leave out `format`"), source.name)


def is_meant_by(path: str) -> bool:
    """Whether a target is a 10x folder without `format`: it holds a sample, or is new and ends in a slash.

    Any other folder may have been named in the belief that a file would be put into it. A name with a suffix, and a
    place in a Zarr store, ask for some other format.
    """
    name, parent = os.path.basename(os.path.normpath(path)), os.path.dirname(os.path.abspath(path))
    if SUFFIX.search(name) or is_store(path) or is_store(parent):
        return False
    # A writer that was killed leaves hidden folders, and perhaps lists without their matrix.
    names = os.listdir(path) if os.path.isdir(path) else []
    if any(name.startswith(ASIDE) for name in names) or has_sample(names):
        return MANIFEST not in names
    return all(name.startswith(HIDDEN) for name in names) and path.endswith(os.sep)


def files_of(path: str, key: str | None) -> list[str]:
    return [file for role in ROLES for file in Sample(path, key or "").paths(role)]


def check_writing(target: Place, writing: Writing) -> None:
    if (path := path_of(target)) is None:
        raise OptionError(Message("10x is a format of folders, so it cannot be written to a stream"))
    if os.path.exists(os.path.realpath(path)) and not os.path.isdir(path):
        raise NotADirectoryError(errno.ENOTDIR, "a 10x folder cannot take the place of a file", path)
    if os.path.lexists(os.path.join(path, MANIFEST)):
        raise FormatError(f"the folder has a {MANIFEST}, which would hide a 10x matrix; choose another", path)
    sample = Sample(path, writing.get("key") or "")
    if os.path.isdir(path):
        with writers_turn(path):
            sample.check_replacing(writing.get("overwrite", False))


def order_by_barcode(tensor: Pieces) -> None:
    """Sort the entries as Cell Ranger does. Unlike CSC, the layout takes no room for empty droplets."""
    layout = Layout.parse("csf:1,0")
    if tensor.layout.name not in ("csc", layout.name):
        tensor.change_layout(layout)


def write(saving: Saving) -> None:
    tensor, shape, folder = saving.tensor, saving.tensor.shape, str(name_of(saving.target))
    sample = Sample(folder, saving.writing.get("key") or "")
    if len(shape) != 2:
        raise FormatError(f"a 10x folder cannot hold rank {len(shape)}; save it as .spt", folder)

    with at_path(folder), sample.replacing(saving.check_old_folder, saving.fsync) as staged:
        matrix, *lists = (os.path.join(staged, sample.prefix + SPELLINGS[role][0]) for role in ROLES)
        saving.work.budget.require_disk(max(shape), "the lists of features and barcodes")
        for dimension, (path, table) in enumerate(zip(lists, saving.labels or (None, None), strict=True)):
            write_list(path, table, dimension, shape[dimension], saving.fsync)
        order_by_barcode(tensor)
        write_native(replace(saving, target=matrix, labels=(), engine_labels=None), MTX)
        saving.note_stored(tensor.layout, tensor.nnz or 0)


ADAPTER = Adapter(
    open=refuse_file,
    write=write,
    check_writing=check_writing,
    is_meant_by=is_meant_by,
    files_of=files_of,
    turn_at=writers_turn,
    dim_names=lambda _place, _writing: FEATURES_BY_CELLS,
)
