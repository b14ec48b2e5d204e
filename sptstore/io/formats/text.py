"""MatrixMarket and .tns, which share one reader that tells them apart by content, and writing any text."""

from collections.abc import Iterator, Sequence

from sptstore._core.call import Call
from sptstore._core.errors import FormatError, Message, OptionError
from sptstore._core.layout import Layout
from sptstore._core.tensor import Tensor
from sptstore._core.text import check_writing, write_text
from sptstore._core.text_reader import TextReader
from sptstore.io.large.batches import Batch, split, with_mirrors
from sptstore.io.options import Passage, Reading, Running, TensorInfo, Triangle, Writing
from sptstore.io.progress import Meter, Report
from sptstore.io.replacing import check_target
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
            raise FormatError(Message("`key` is for HDF5 files and MLIR modules, and this is neither"), source.name)
        call = reading_call(source, running, report)
        self.reader = TextReader(call, source.endpoint, source.size, reading, suggested, reading.wants_comment)
        self.source, self.ndim, self.threads = source, self.reader.ndim, running.threads

    def describe(self) -> TensorInfo:
        facts = self.reader.facts()
        return TensorInfo(key=None, **{**facts, "layout": Layout.parse(facts["layout"], self.ndim)})

    def load(self) -> Tensor:
        return self.reader.load()

    def passage(self) -> Passage:
        facts, rows = self.describe(), self.reader.declared_rows
        is_mirrored = facts.symmetry not in (None, "general") and self.ndim == 2
        triangle = Triangle(facts.shape[0], self.reader.base) if is_mirrored and facts.shape else None
        is_settled = facts.shape is not None and not self.reader.guesses_base and not is_mirrored
        return Passage(rows and rows * (1 + is_mirrored), is_settled, triangle=triangle)

    def unfinished_batches(self, size: int) -> Iterator[Batch]:
        facts, call = self.describe(), Call(self.threads, path=self.source.name)
        while not self.reader.ended:
            rows = Batch.of(self.reader.read(size))._replace(shift=self.reader.shift)
            for batch in split(rows, size):
                yield from with_mirrors(batch, max(facts.shape or (), default=0), facts.symmetry, call)
                del batch
            del rows

    def batches(self, size: int, _box: Sequence[range] | None = None) -> Iterator[Batch]:
        yield from self.unfinished_batches(size)
        self.reader.finish()


def check_options(writing: Writing) -> None:
    check_writing(writing)
    if writing.key is not None and writing.format != "mlir":
        raise OptionError(Message("`key` is for HDF5 files and MLIR modules"))
    for option in ("compression", "binsparse_version"):
        if getattr(writing, option) is not None:
            raise OptionError(
                Message(
                    "`{option}` is for HDF5 files; the suffix of a text file chooses its compression", option=option
                )
            )


def write(
    target: Place, tensor: Tensor, writing: Writing, running: Running, meter: Meter, origin: TensorInfo | None
) -> None:
    check_options(writing)
    call = running.call(name_of(target), meter.last_step())
    with open_target(target, writing.fsync) as endpoint:
        if writing.key is not None:
            check_target(target, writing)
        write_text(call, endpoint, tensor, writing, origin)
        meter.finish()
