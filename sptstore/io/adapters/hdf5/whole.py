"""An open AnnData in HDF5 or Zarr, for a conversion that carries all of it."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import NamedTuple

from sptstore._core.errors import FormatError
from sptstore.io.adapters.hdf5.conventions.anndata import TABLES, is_anndata, is_bare
from sptstore.io.adapters.hdf5.conventions.elements import Element
from sptstore.io.adapters.hdf5.signals import watching_signals
from sptstore.io.facts import TensorInfo
from sptstore.io.open_file import OpenFile, PythonFile
from sptstore.io.options import Reading


class OpenAnnData(NamedTuple):
    name: str | None
    root: Element
    open_matrix: Callable[[Element, Reading], OpenFile]
    reading: Callable[[str], AbstractContextManager[None]]  # reports a failure inside as damage to what it is told
    descriptor: int | None  # through which an HDF5 file's strings are read faster
    beside: Callable[[], Iterable[str]] = tuple  # the other members of its archive

    @watching_signals
    def has_annotations(self) -> bool:
        with self.reading("the AnnData"):
            return not is_bare(self.root)


class WithoutX(PythonFile):
    """An AnnData that can be converted whole, but gives no tensor."""

    def __init__(self, name: str | None, refusal: FormatError) -> None:
        self.name, self.refusal, self.is_lazy = name, refusal, True
        refusal.path = name

    def describe(self) -> TensorInfo:
        raise self.refusal


def with_anndata(whole: OpenAnnData, reading: Reading, open_chosen: Callable[[], list[OpenFile]]) -> list[OpenFile]:
    """Open the chosen tensors. If `reading` wants the whole of an AnnData of version 0.7 or later, they lead to it."""
    wants_whole = reading.get("wants_whole") and reading.get("key") is None
    if not (wants_whole and whole.root.path == "/" and is_anndata(whole.root)):
        return open_chosen()
    if not all((table := whole.root.member(name)) and table.is_group for name in TABLES):
        return open_chosen()
    try:
        (file,) = open_chosen()
    except FormatError as refusal:
        file = WithoutX(whole.name, refusal)
    file.anndata = whole
    return [file]
