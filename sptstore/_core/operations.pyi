from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.layout import Layout
from sptstore._core.tensor import Tensor

def from_coo(
    coords: Any,
    values: Any,
    shape: Sequence[int] | None,
    layout: Layout | str | None,
    index_width: int | None,
    duplicates: str | None,
    threads: int | None,
) -> Tensor: ...
def assemble(
    shape: Sequence[int], layout: Layout | str, level_arrays: Any, values: Any, copy: bool, call: Call
) -> Tensor: ...
def entries(tensor: Tensor) -> tuple[NDArray[np.int64], NDArray[Any]]: ...
def to_dense(tensor: Tensor) -> NDArray[Any]: ...
def concatenate(tensors: Iterable[Tensor], axis: int = 0) -> Tensor: ...
