from typing import Any

import numpy as np
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.layout import Layout
from sptstore._core.tensor import Tensor

def shuffle(elements: NDArray[Any]) -> NDArray[np.uint8]: ...
def unshuffle(planes: bytes, elements: NDArray[Any]) -> None: ...
def expand_triangle(triangle: Tensor, symmetry: str, side: str | None, layout: Layout, call: Call) -> Tensor: ...
