"""A tensor in an open file, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sptstore._core.errors import Message, OptionError
from sptstore._core.indices import index_count
from sptstore._core.io.bridge import engine_file
from sptstore._core.io.files import EngineFile
from sptstore._core.io.flows import Flow
from sptstore._core.io.labels import EngineLabels
from sptstore._core.layout import Layout
from sptstore._core.selection import Selection, from_items
from sptstore._core.tensor import Tensor
from sptstore.io.facts import TensorInfo
from sptstore.io.labels.engine import from_engine, to_engine
from sptstore.io.labels.names import Labels, without_filler
from sptstore.io.labels.selecting import needs_labels, without_names
from sptstore.io.options import Packing, Reading
from sptstore.io.work import Work

if TYPE_CHECKING:
    from sptstore.io.adapters.hdf5.whole import OpenAnnData

Role: TypeAlias = Literal["positions", "coordinates", "values"]
Offsets: TypeAlias = NDArray[np.int64]

AS_IT_IS = Reading(), Packing()


class OpenFile(ABC):
    """It can be used as long as the `Work` that opened it. A file that cannot be read twice serves only that one."""

    name: str | None = None
    root_key = "/"  # what chooses a tensor that has no key
    lost_labels: Sequence[str] = ()  # that `labels` had to leave out
    is_lazy = False  # a part can be read without the rest, by any `Work`
    anndata: "OpenAnnData | None" = None  # that holds it, where the whole of that was asked for
    is_chosen_member = False  # a key has named its file in a container, but no tensor in that file
    has_own_faults = False  # it is one of several tensors, and damage to it says nothing of the others

    @abstractmethod
    def describe(self) -> TensorInfo:
        """What is known so far. Its value type is the one that was asked for."""

    @abstractmethod
    def engine(self, work: Work) -> EngineFile:
        """The file for the engine's front end, whose errors name this file from now on."""

    @property
    def ndim(self) -> int:
        layout = self.describe().layout
        assert layout is not None
        return layout.ndim

    def restate(self, reading: Reading) -> Self:
        """Put what the options state in place of what the file says. A native format has done so as it opened."""
        if (names := reading.get("dim_names")) and len(names) != self.ndim:
            problem = "`dim_names` has the length {count}, but the rank is {rank}"
            raise OptionError(Message(problem, count=len(names), rank=self.ndim))
        return self

    def stored_bytes(self) -> int:
        """The size of the arrays, uncompressed. Only a lazy file is asked."""
        raise NotImplementedError

    def pieces(self) -> Sequence[int] | None:
        """The coordinates of the outermost level at which the file is stored in pieces, if it is."""
        return None

    def has_changed(self) -> bool:
        """Whether the file must be opened again before it is read."""
        return False

    def left_behind(self) -> Sequence[str]:
        """The names of the file's other tensors and annotations."""
        return ()

    def stored_labels(self, _work: Work) -> Labels:
        """Their lengths have been checked. A file that cannot be read twice is asked before its entries are."""
        return (None,) * self.ndim

    def labels(self, work: Work) -> Labels:
        return without_filler(self.stored_labels(work))

    def engine_labels(self, work: Work) -> EngineLabels:
        """The labels, held by the engine."""
        return to_engine(self.labels(work), work)

    def labels_of_part(self, work: Work, reading: Reading) -> Labels:
        """The labels as `select` and `axes` leave them."""
        items, axes = self.with_indices(work, reading).get("select"), reading.get("axes")
        if items is None and axes is None:
            return self.labels(work)
        held = self.engine_labels(work)
        selection = None if items is None or not held.columns() else self.selection(work, items)
        return from_engine(held.rearranged(work, self.ndim, selection, axes), self.ndim)

    def with_indices(self, work: Work, reading: Reading) -> Reading:
        """The options, with indices in place of any names in `select`."""
        if not any(map(needs_labels, reading.get("select") or ())):
            return reading
        return reading | Reading(select=without_names(reading["select"], self.labels(work)))

    def narrowed(self, _work: Work, selection: Selection) -> tuple["OpenFile", Selection]:
        """Perhaps a smaller file, and the selection that takes the same part of it."""
        return self, selection

    def whole_shape(self, work: Work) -> tuple[int, ...]:
        """The shape. Where only the end of the file shows it, the entries are read and held."""
        if self.describe().shape is None:
            self.engine(work).hold(work)
        shape = self.describe().shape
        assert shape is not None
        return shape

    def selection(self, work: Work, items: Sequence[Any]) -> Selection:
        """In a call that keeps within its limit, the indices of a list or a mask take their share of that."""
        shape = self.whole_shape(work)
        if work.bounds is not None:
            work.call.reserve(8 * sum(map(index_count, items)), "the selection's indices")
        return from_items(items, shape)

    def selecting(self, work: Work, reading: Reading) -> tuple[EngineFile, Selection | None]:
        """The engine's file, and the part of it that `reading` selects."""
        if reading.get("select") is None:
            return self.engine(work), None
        items = self.with_indices(work, reading)["select"]
        file, selection = self.narrowed(work, self.selection(work, items))
        return file.engine(work), selection

    def read(self, work: Work, reading: Reading = AS_IT_IS[0], packing: Packing = AS_IT_IS[1]) -> Tensor:
        engine, selection = self.selecting(work, reading)
        return engine.load(work, selection, reading, packing)

    def read_part(self, work: Work, selection: Selection) -> Tensor:
        file, selection = self.narrowed(work, selection)
        engine = file.engine(work)
        # Finding the free memory for a budget takes longer than reading a row.
        part = engine.select_directly(work.call, selection)
        return engine.load(work, selection, *AS_IT_IS) if part is None else part


class Wrapped(OpenFile):
    """Another open file, to which a subclass adds what lies around that file."""

    def __init__(self, file: OpenFile) -> None:
        self.file, self.name, self.has_own_faults = file, file.name, file.has_own_faults

    def describe(self) -> TensorInfo:
        return self.file.describe()

    def engine(self, work: Work) -> EngineFile:
        return self.file.engine(work)

    @property
    def ndim(self) -> int:
        return self.file.ndim

    def whole_shape(self, work: Work) -> tuple[int, ...]:
        return self.file.whole_shape(work)

    def left_behind(self) -> Sequence[str]:
        return self.file.left_behind()

    def stored_labels(self, work: Work) -> Labels:
        labels = self.file.stored_labels(work)
        self.lost_labels = self.file.lost_labels
        return labels

    def narrowed(self, work: Work, selection: Selection) -> tuple[OpenFile, Selection]:
        return self.file.narrowed(work, selection)


class StoredArrays(NamedTuple):
    """A tensor's arrays where a file keeps them, as `Stored` has them in the engine. The values' level is 0."""

    layout: Layout
    is_trusted: bool  # to be as ordered and unique as the layout says
    lengths: Mapping[tuple[Role, int], int]
    names: dict[str, str]  # for messages: what the file calls "positions[1]", "values" and so on
    read: Callable[[Role, int, Offsets, Offsets], NDArray[Any]]  # the elements from some starts to their stops
    verify: Callable[[], None]  # once every array has been read in order


class PythonFile(OpenFile):
    """A format that Python reads. It must load its tensor, or else give its arrays or its entries."""

    info: TensorInfo
    arrays: Callable[[Work], StoredArrays | None] | None = None
    flow: Callable[[Work], Flow] | None = None
    triangle: str | None = None  # the option, for a format that takes it

    def describe(self) -> TensorInfo:
        return self.info

    def restate(self, reading: Reading) -> Self:
        if (names := reading.get("dim_names")) is not None:
            self.info = replace(self.describe(), dim_names=tuple(names) if any(names) else None)
        return super().restate(reading)

    def load(self, _work: Work) -> Tensor | None:
        """The tensor as the file holds it, which the engine then casts; or None to have it built from the entries."""
        return None

    def longest_array(self) -> int | None:
        """The most elements in any array that loading would hold."""
        return self.describe().number_of_entries

    def has_pieces(self) -> bool:
        """Whether its `flow` is packed."""
        return False

    def engine(self, work: Work) -> EngineFile:
        work.call.source_path, work.meter.position = self.name, None
        longest = None if work.bounds is None else self.longest_array()
        return engine_file(work, self, self.describe(), longest)


class Loaded(PythonFile):
    """A tensor in memory, standing in for the file that it came from."""

    def __init__(self, tensor: Tensor, file: OpenFile) -> None:
        self.tensor, self.name = tensor, file.name
        self.info = replace(file.describe(), shape=tensor.shape, number_of_entries=tensor.nnz, layout=tensor.layout)

    def engine(self, work: Work) -> EngineFile:
        # The mirrors of a triangle are in the tensor already.
        return engine_file(work, self, replace(self.info, symmetry=None), self.tensor.nnz)

    def load(self, _work: Work) -> Tensor:
        return self.tensor
