from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sptstore._core.call import Call
from sptstore._core.layout import Layout
from sptstore._core.tensor import Tensor

def assemble(
    shape: Sequence[int], layout: Layout | str, level_arrays: Any, values: Any, copy: bool, call: Call
) -> Tensor: ...
def concatenate(tensors: Iterable[Tensor], axis: int = 0, *, threads: int | None = None) -> Tensor: ...
def joined_shape(shapes: Sequence[Sequence[int]], axis: int, noun: str) -> tuple[int, ...]: ...
def find_differences(
    a: Tensor, b: Tensor, rtol: float, atol: float, room: int, call: Call
) -> tuple[int, list[tuple[int, ...]]]: ...
def common_type(dtypes: Iterable[Any]) -> np.dtype[Any]: ...
