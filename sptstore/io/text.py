"""MatrixMarket and .tns, which share one reader that tells them apart by content, and writing any text."""

from sptstore._call import Call
from sptstore._errors import FormatError
from sptstore._layout import Layout
from sptstore._tensor import Tensor
from sptstore._text import TextReader, write_text
from sptstore.io.options import Reading, Running, TensorInfo, Writing
from sptstore.io.progress import Meter, Report
from sptstore.io.streams import Place, Source, name_of, open_target


def reading_call(source: Source, running: Running, report: Report | None) -> Call:
    def report_stored_bytes(done: int, _total: int) -> None:
        if report:
            report(source.raw.bytes_read if source.is_compressed else done, source.stored_size)

    return running.call(source.name, report and report_stored_bytes)


class TextFile:
    """An open text file whose header has been read."""

    def __init__(
        self, source: Source, suggested: str, reading: Reading, running: Running, report: Report | None
    ) -> None:
        if reading.key is not None:
            raise FormatError("`key` is for HDF5 files and MLIR modules, and this is neither", source.name)
        call = reading_call(source, running, report)
        self.reader = TextReader(call, source.endpoint, source.size, reading, suggested, reading.wants_comment)
        self.ndim = self.reader.ndim

    def describe(self) -> TensorInfo:
        facts = self.reader.facts()
        return TensorInfo(key=None, **{**facts, "layout": Layout.parse(facts["layout"], self.ndim)})

    def load(self) -> Tensor:
        return self.reader.load()


def write(
    target: Place, tensor: Tensor, writing: Writing, running: Running, meter: Meter, origin: TensorInfo | None
) -> None:
    if writing.key is not None and writing.format != "mlir":
        raise ValueError("`key` is for HDF5 files and MLIR modules")
    for option in ("compression", "binsparse_version"):
        if getattr(writing, option) is not None:
            raise ValueError(f"`{option}` is for HDF5 files; the suffix of a text file chooses its compression")
    call = running.call(name_of(target), meter.last_step())
    with open_target(target, writing.fsync) as endpoint:
        write_text(call, endpoint, tensor, writing, origin)
        meter.finish()
