"""The constants in an .mlir file."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from sptstore._core.errors import FormatError, Message
from sptstore._core.module import Module
from sptstore._core.tensor import Tensor
from sptstore.io.formats.text import reading_call
from sptstore.io.large.batches import Batch
from sptstore.io.loaded import batches_of
from sptstore.io.options import Passage, Reading, Running, TensorInfo
from sptstore.io.progress import Report
from sptstore.io.streams import Source


class Constant:
    """A constant whose type has been read."""

    duplicates = "first"

    def __init__(self, module: Module, number: int, reading: Reading, comment: str | None) -> None:
        self.module, self.number, self.dtype = module, number, reading.dtype
        self.facts = TensorInfo(format="mlir", comment=comment, **module.facts(number, reading.dtype))
        self.ndim = len(self.facts.shape or ())

    def describe(self) -> TensorInfo:
        return self.facts

    def load(self) -> Tensor:
        return self.module.load(self.number, self.dtype, True, self.duplicates)

    def left_behind(self) -> list[str]:
        others = len(self.module) - 1
        return [f"{others} of the module's {len(self.module)} constants"] if others else []

    def passage(self) -> Passage:
        return Passage(self.facts.number_of_entries, is_settled=True, is_repeatable=True)

    def batches(self, size: int, _box: Sequence[range] | None = None) -> Iterator[Batch]:
        """A literal lists all its indices before its first value, so it is parsed whole."""
        return batches_of(self.load(), size)

    def load_unmerged(self, duplicates: str | None) -> Tensor:
        """Every entry as it is written, whatever the type's encoding. Only rank 0 must merge its `duplicates` now."""
        return self.module.load(self.number, self.dtype, False, duplicates or self.duplicates)


def open_constants(
    source: Source, _stack: ExitStack, reading: Reading, running: Running, report: Report | None
) -> Sequence[Constant]:
    for option in ("shape", "index_base", "dialect", "field", "symmetry"):
        if getattr(reading, option) is not None:
            raise FormatError(
                Message("`{option}` is for .mtx and .tns files, and this is MLIR", option=option), source.name
            )
    module = Module(reading_call(source, running, report), source.endpoint, source.size)
    comment = module.comment() if reading.wants_comment else None
    numbers = range(len(module)) if reading.every_key else [module.pick(reading.key)]
    return [Constant(module, number, reading, comment) for number in numbers]
