from collections.abc import Callable
from typing import Any, TypeVar

from sptstore._core.tensor import Tensor
from sptstore.io.native.files import EngineFile
from sptstore.io.native.flows import Flow, _Work

_W = TypeVar("_W", bound=_Work)

def engine_file(
    work: _W,
    info: Any,
    longest: int | None,
    load: Callable[[_W], Tensor | None],
    open_arrays: Callable[[_W], Any] | None,
    open_flow: Callable[[_W], Flow] | None,
    triangle: str | None = None,
) -> EngineFile: ...
