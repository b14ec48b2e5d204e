from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

def sort_coo(
    coords: NDArray[Any] | Sequence[NDArray[Any]],
    *payloads: NDArray[Any],
    order: Sequence[int] | None = None,
    threads: int | None = None,
) -> None: ...
