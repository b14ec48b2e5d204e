from typing import Any

import numpy as np
from numpy.typing import NDArray

from sptstore._call import Call
from sptstore._layout import Layout
from sptstore._tensor import Tensor

def shuffle(elements: NDArray[Any]) -> NDArray[np.uint8]: ...
def unshuffle(planes: bytes, elements: NDArray[Any]) -> None: ...
def expand_triangle(triangle: Tensor, symmetry: str, layout: Layout, call: Call) -> Tensor: ...
