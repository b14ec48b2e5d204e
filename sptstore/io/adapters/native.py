"""The formats that the engine reads and writes by itself."""

from collections.abc import Sequence
from contextlib import ExitStack

from sptstore._core.errors import FormatError
from sptstore._core.io.files import EngineFile
from sptstore._core.io.formats import FORMATS, Format, detect_format, open_file
from sptstore._core.io.labels import EngineLabels, labels_in
from sptstore.io.adapter import Adapter, Saving
from sptstore.io.facts import TensorInfo
from sptstore.io.file_objects import OffsetReader, by_offset, rewinds
from sptstore.io.labels.engine import from_engine, to_engine
from sptstore.io.labels.names import Labels
from sptstore.io.open_file import OpenFile
from sptstore.io.options import Reading
from sptstore.io.streams import Endpoint, Source, name_of, open_target
from sptstore.io.utf16 import as_utf8, is_utf16
from sptstore.io.work import Work


class NativeFile(OpenFile):
    """One of the tensors of a file. They all share the engine's handle, which turns to each as it is used."""

    def __init__(self, handle: EngineFile, number: int, source: Source, size: int, work: Work) -> None:
        self.handle, self.number, self.source, self.call, self.name = handle, number, source, work.call, source.name
        self.has_own_faults = len(handle) > 1
        self.is_lazy = bool(size) and FORMATS[handle.format].is_lazy
        self.known_labels: EngineLabels | FormatError | None = None

    def chosen(self) -> EngineFile:
        if len(self.handle) > 1:
            self.handle.choose(self.number, self.call)
        return self.handle

    def describe(self) -> TensorInfo:
        return TensorInfo(**self.chosen().facts())

    @property
    def ndim(self) -> int:
        return self.chosen().ndim

    def engine(self, work: Work) -> EngineFile:
        follow(self.source, work)
        return self.chosen()

    def stored_bytes(self) -> int:
        return self.handle.stored_size

    def stored_labels(self, work: Work) -> Labels:
        return from_engine(self.engine_labels(work), self.ndim, self.name, self.source.stamp)

    def engine_labels(self, work: Work) -> EngineLabels:
        # A stream gives its labels once, so a fault in them is kept too.
        if self.known_labels is None:
            try:
                self.known_labels = labels_in(self.engine(work), work.call)
            except FormatError as error:
                self.known_labels = error
        if isinstance(self.known_labels, FormatError):
            raise self.known_labels
        return self.known_labels

    def left_behind(self) -> list[str]:
        others = self.handle.unlisted
        if others:
            return [f"{others} of the file's {others + 1} tensors"]
        return [self.handle.extras] if self.handle.extras else []


def follow(source: Source, work: Work) -> None:
    work.call.source_path, work.meter.position = source.name, source.position if source.is_compressed else None
    if source.stamp:
        work.call.watch(source.stamp)


def needs_offsets(source: Source, reading: Reading) -> bool:
    """Whether a file object is to be read in parts. One that is read whole takes a single pass instead."""
    if source.size or source.start is None or source.is_compressed:
        return False
    if not reading.get("is_lazy") and (reading.get("select") is None or rewinds(source.raw.file)):
        return False
    return (FORMATS.get(reading.get("format") or "") or detect_format(source.head, source.name)).is_lazy


def open_native(source: Source, work: Work, reading: Reading) -> Sequence[NativeFile]:
    """Unless `reading` names the format, the content shows it, or else the name does."""
    follow(source, work)
    endpoint: Endpoint | OffsetReader
    if is_utf16(source):
        endpoint, size = as_utf8(source), 0
    else:
        endpoint, size = by_offset(source, work) if needs_offsets(source, reading) else (source.endpoint, source.size)
    handle = open_file(work.call, endpoint, size, reading, source.name)
    return [NativeFile(handle, number, source, size, work) for number in range(len(handle))]


def write_native(saving: Saving, format: Format | None = None) -> None:
    """Write the tensor through the engine. `format` is for a file that is a part of another format's target."""
    work, module = saving.work, None

    def check_old(old: int) -> None:
        nonlocal module
        if format is None and saving.engine.recheck(old):
            module = Source(saving.target, stack)

    labels = saving.engine_labels or to_engine(saving.labels, work)
    # The shell names what goes to standard output, so that needs no mark of its format.
    shown = saving.engine.format if name_of(saving.target) in ("<stdout>", "/dev/stdout") else format
    with ExitStack() as stack:
        endpoint = stack.enter_context(open_target(saving.target, saving.fsync, check_old, work.call))
        saving.engine.write(work.call, endpoint, saving.tensor, labels, module, shown)
        work.meter.finish()


ADAPTER = Adapter(open=open_native, write=write_native)
