"""The table of file formats."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from sptstore._errors import FormatError
from sptstore._tensor import Tensor
from sptstore.io import text
from sptstore.io.options import Reading, Running, TensorInfo, Writing
from sptstore.io.progress import Meter, Report
from sptstore.io.streams import Place, Source, name_of, split_suffixes


class OpenFile(Protocol):
    ndim: int

    def describe(self) -> TensorInfo: ...
    def load(self) -> Tensor: ...


class FileFormat(NamedTuple):
    suffixes: tuple[str, ...]
    read_only_suffixes: tuple[str, ...]
    open: Callable[[Source, str, Reading, Running, Report | None, bool], OpenFile]
    write: Callable[[Place, Tensor, Writing, Running, Meter, TensorInfo | None], None]


FORMATS = {
    "mtx": FileFormat((".mtx", ".mm"), (".ttx",), text.TextFile, text.write),
    "tns": FileFormat((".tns",), (), text.TextFile, text.write),
}


def check_format(name: str) -> str:
    if name not in FORMATS:
        raise ValueError(f"`format` is {' or '.join(FORMATS)}, not {name!r}")
    return name


def open_file(source: Source, reading: Reading, running: Running, report: Report | None, comment: bool) -> OpenFile:
    suffix = split_suffixes(source.name)[0]
    suggested = next((name for name, row in FORMATS.items() if suffix in row.suffixes + row.read_only_suffixes), "")
    name = suggested or "tns" if reading.format is None else check_format(reading.format)
    return FORMATS[name].open(source, suggested, reading, running, report, comment)


def format_to_write(target: Place, format: str | None) -> str:
    if format is not None:
        return check_format(format)
    suffix = split_suffixes(name_of(target))[0]
    for name, row in FORMATS.items():
        if suffix in row.suffixes:
            return name
    known = ", ".join(suffix for row in FORMATS.values() for suffix in row.suffixes)
    raise FormatError(
        f"the format to write is unknown; end the name with one of {known}, or give `format`", name_of(target)
    )
