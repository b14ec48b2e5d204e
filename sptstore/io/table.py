"""The table of file formats."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from sptstore._core.errors import FormatError, Message, OptionError
from sptstore._core.layout import Layout
from sptstore._core.tensor import Tensor
from sptstore._core.text import detect_format, format_of_suffix, text_suffixes
from sptstore.io.formats import mlir, text
from sptstore.io.large.batches import Batch
from sptstore.io.options import Passage, Reading, Running, TensorInfo, Writing
from sptstore.io.progress import Meter, Report
from sptstore.io.streams import Place, Source, is_group, name_of, path_of, split_suffixes

if TYPE_CHECKING:
    from sptstore.io.large.tensor import LargeTensor


class OpenFile(Protocol):
    @property
    def ndim(self) -> int: ...
    def describe(self) -> TensorInfo: ...
    def load(self) -> Tensor: ...
    def passage(self) -> Passage: ...
    def batches(self, size: int, box: Sequence[range] | None = None, /) -> Iterator[Batch]:
        """In place of `load`: every entry in the file's order, or at least those in `box`. Then it knows its shape."""


class LargeWriter(NamedTuple):
    order: Callable[[Layout, Writing], tuple[int, ...] | None]  # in which it needs the entries
    write: Callable[[Place, "LargeTensor", Writing, Running, Meter, TensorInfo | None], None]


class FileFormat(NamedTuple):
    suffixes: tuple[str, ...]  # for writing
    open: Callable[[Any, ExitStack, Reading, Running, Report | None], Sequence[OpenFile]]
    write: Callable[[Place, Tensor, Writing, Running, Meter, TensorInfo | None], None]
    large: LargeWriter | None = None


def open_text(source: Source, _stack: ExitStack, *options: Any) -> Sequence[OpenFile]:
    return [text.TextFile(source, suggested_format(source.name), *options)]


def deferred(module: str, function: str) -> Callable[..., Any]:
    """Imported on first use, to keep `import sptstore` light."""
    return lambda *arguments: getattr(import_module(f"sptstore.io.{module}"), function)(*arguments)


open_hdf5, write_hdf5 = deferred("formats.hdf5.reader", "open_tensors"), deferred("formats.hdf5.writer", "write")
LARGE_TEXT = LargeWriter(deferred("large.text_writer", "order_to_write"), deferred("large.text_writer", "write"))
LARGE_HDF5 = LargeWriter(deferred("formats.hdf5.writer", "order_to_write"), write_hdf5)
FORMATS = {
    "mtx": FileFormat(text_suffixes("mtx", True), open_text, text.write, LARGE_TEXT),
    "tns": FileFormat(text_suffixes("tns", True), open_text, text.write, LARGE_TEXT),
    "hdf5": FileFormat((".h5", ".hdf5", ".h5ad"), open_hdf5, write_hdf5, LARGE_HDF5),
    "mlir": FileFormat(text_suffixes("mlir", True), mlir.open_constants, text.write),
}
HEAD_SIZE = 8192
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
SIGNATURE_OFFSETS = (0, *(512 << doublings for doublings in range(24)))  # after a user block


def check_format(name: str) -> str:
    if name not in FORMATS:
        raise OptionError(Message("`format` is one of {known}, not {name!r}", known=", ".join(FORMATS), name=name))
    return name


def suggested_format(name: str | None) -> str:
    suffix = split_suffixes(name)[0]
    return "hdf5" if suffix in (*FORMATS["hdf5"].suffixes, ".mat") else format_of_suffix(suffix, False)


def decompressed_head(source: Source) -> bytes:
    if not source.is_compressed:
        return source.head
    with source.blaming_damage():
        return bytes(source.decoded.peek(HEAD_SIZE))


def format_to_read(source: Source) -> str:
    has_signature = any(source.head.startswith(HDF5_SIGNATURE, offset) for offset in SIGNATURE_OFFSETS)
    if has_signature or source.head.startswith(b"MATLAB "):
        return "hdf5"
    suggested = suggested_format(source.name)
    detected = detect_format(decompressed_head(source), suggested)
    # "tns" is also the answer for content that shows no format.
    return "hdf5" if (suggested, detected) == ("hdf5", "tns") else detected


def open_tensors(
    place: Place, stack: ExitStack, reading: Reading, running: Running, report: Report | None
) -> Sequence[OpenFile]:
    """The one tensor that `reading` picks, or with `every_key` all of them."""
    if is_group(place):
        return FORMATS["hdf5"].open(place, stack, reading, running, report)
    if (path := path_of(place)) is not None and os.path.isdir(path):
        return [deferred("formats.slabs", "Folder")(path, reading, running, report)]
    source = Source(place, stack)
    name = format_to_read(source) if reading.format is None else check_format(reading.format)
    return FORMATS[name].open(source, stack, reading, running, report)


def format_to_write(target: Place, format: str | None) -> str:
    if is_group(target):
        return "hdf5"
    if format is not None:
        return check_format(format)
    suffix = split_suffixes(name_of(target))[0]
    for name, row in FORMATS.items():
        if suffix in row.suffixes:
            return name
    known = ", ".join(suffix for row in FORMATS.values() for suffix in row.suffixes)
    raise FormatError(
        Message("the format to write is unknown; end the name with one of {known}, or give `format`", known=known),
        name_of(target),
    )
