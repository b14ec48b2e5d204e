"""A tensor in memory, standing in for the file that it came from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sptstore._core.call import Call
from sptstore._core.tensor import Tensor
from sptstore.io.large.batches import Batch, batch_of, joined, split
from sptstore.io.options import Passage, TensorInfo


def batches_of(tensor: Tensor, size: int) -> Iterator[Batch]:
    return (joined([part]) for part in split(batch_of(tensor, Call()), size))


@dataclass
class Loaded:
    tensor: Tensor
    facts: TensorInfo

    @property
    def ndim(self) -> int:
        return self.tensor.ndim

    def describe(self) -> TensorInfo:
        tensor = self.tensor
        return replace(self.facts, shape=tensor.shape, number_of_entries=tensor.nnz, layout=tensor.layout)

    def load(self) -> Tensor:
        return self.tensor

    def passage(self) -> Passage:
        return Passage(self.tensor.nnz, is_settled=True, is_repeatable=True)

    def batches(self, size: int, _box: Sequence[range] | None = None) -> Iterator[Batch]:
        return batches_of(self.tensor, size)
