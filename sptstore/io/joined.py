"""Tensors in several files, as one that is their concatenation."""

from abc import abstractmethod
from collections.abc import Sequence

from sptstore._core.io.flows import Flow, chain
from sptstore._core.layout import Layout
from sptstore._core.operations import concatenate
from sptstore._core.tensor import Tensor
from sptstore.io.facts import TensorInfo
from sptstore.io.open_file import OpenFile, PythonFile
from sptstore.io.scan import settled_entries
from sptstore.io.work import Work


def has_same_levels(one: Layout, other: Layout) -> bool:
    return (one.levels, one.order, one.blocks) == (other.levels, other.order, other.blocks)


class Joined(PythonFile):
    """Only one of the parts is open at a time, since there may be thousands.

    `is_sorted` says that their entries, one after another, are sure to be in the layout's order and unique.
    """

    keeps_padding = False  # of the parts; else their zeros are dropped, and the whole is padded anew

    def __init__(self, facts: TensorInfo, count: int, axis: int, is_sorted: bool) -> None:
        assert facts.shape is not None and facts.layout is not None
        self.info, self.shape, self.layout = facts, facts.shape, facts.layout
        self.count, self.axis, self.is_sorted = count, axis, is_sorted

    @abstractmethod
    def open_part(self, number: int, work: Work) -> OpenFile:
        """The part, which is open as long as `work`."""

    def has_pieces(self) -> bool:
        """Whether the parts' arrays are likely to follow one another in the whole's."""
        return self.layout.order[:1] == (self.axis,) and not self.layout.blocks

    def turn_to(self, number: int, step: Work) -> OpenFile:
        step.close()
        step.callback(step.kept.clear)
        step.meter.part = number, self.count
        return self.open_part(number, step)

    def concatenated(self, parts: Sequence[Tensor], work: Work) -> Tensor:
        work.call.require_memory(2 * sum(part.nbytes for part in parts), "the parts and the whole")
        return concatenate(parts, self.axis, threads=work.call.threads)

    def flow(self, work: Work) -> Flow:
        step = work.within()

        def entries_of(number: int) -> Flow:
            return settled_entries(self.turn_to(number, step), step, self.keeps_padding)

        sorted_as = self.layout if self.is_sorted else None
        packed_as, dtype = self.layout if self.has_pieces() else None, self.info.dtype
        return chain(
            work, entries_of, self.count, self.axis, self.shape, dtype, self.longest_array(), sorted_as, packed_as
        )
