"""What the front end asks of a format that Python reads or writes. Its row in the registry names its adapter."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

from sptstore._core.io.flows import Pieces
from sptstore._core.io.formats import Format
from sptstore._core.io.labels import EngineLabels
from sptstore._core.io.target import EngineTarget
from sptstore._core.layout import Layout
from sptstore.io.facts import DimNames
from sptstore.io.labels.names import Labels
from sptstore.io.open_file import OpenFile
from sptstore.io.options import Reading, Writing
from sptstore.io.streams import Place
from sptstore.io.work import Work

# Fills the root group of a new AnnData, with the help of a `TensorWriter` for its container.
AnnDataFill: TypeAlias = Callable[[Any, Any], None]


@dataclass
class Destination:
    """Where one call writes, and how. A writer calls `work.meter.finish` before the file is put in place."""

    target: Place
    writing: Writing
    work: Work
    engine: EngineTarget

    @property
    def fsync(self) -> bool:
        return self.writing.get("fsync", True)

    def check_old_folder(self) -> None:
        """Refuse to replace a folder's files, if that would lose data. No other writer may be able to change them."""
        if check_writing := adapter_of(self.engine.format).check_writing:
            check_writing(self.target, self.writing)
        self.engine.inspect()
        self.engine.check_annotations()


@dataclass
class Saving(Destination):
    """One tensor on its way into a file."""

    tensor: Pieces  # a format that takes literals may also get a Literal
    # A writer that changes the layout reports the layout that the file will load in, and its number of entries.
    note_stored: Callable[[Layout, int], None]
    labels: Labels  # that fit the tensor and the format
    engine_labels: EngineLabels | None  # the same, where the engine holds them already

    @property
    def comment(self) -> str | None:
        return self.engine.comment

    @property
    def dim_names(self) -> DimNames | None:
        return self.engine.dim_names(self.tensor.ndim)


class Adapter(NamedTuple):
    # Opens the one tensor that the options pick, or with `every_key` all of them. It gets a `Source`, or a place that
    # the format `owns`.
    open: Callable[[Any, Work, Reading], Iterable[OpenFile]]
    owns: Callable[[Place], bool] | None = None  # a folder or a library's object
    write: Callable[[Saving], None] | None = None
    write_anndata: Callable[[Destination, AnnDataFill], None] | None = None
    check_writing: Callable[[Place, Writing], None] | None = None  # refuses what it can before any work is done
    dim_names: Callable[[Place, Writing], DimNames | None] | None = None  # that a matrix must have there
    normal_key: Callable[[str | None], str | None] | None = None  # gives None for a key that means the whole file
    holds_one_tensor: Callable[[int], bool] | None = None  # and nothing else, in the file that a descriptor reads
    # The rest is for a format of folders: whether a path without a suffix is one, and the files that a key has there.
    is_meant_by: Callable[[str], bool] | None = None
    files_of: Callable[[str, str | None], list[str]] | None = None
    is_one_tensor_folder: Callable[[str], bool] | None = None  # where a write replaces more than those files
    turn_at: Callable[[str], AbstractContextManager[object]] = nullcontext  # in which no other writer swaps those files


@cache
def adapter_of(format: Format) -> Adapter:
    module = f"{format.adapter}.format" if format.adapter else "native"
    adapter: Adapter = import_module(f"sptstore.io.adapters.{module}").ADAPTER
    return adapter
