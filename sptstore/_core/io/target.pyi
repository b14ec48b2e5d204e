from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeAlias, final

from sptstore._core.call import Call
from sptstore._core.io.files import EngineFile
from sptstore._core.io.flows import Pieces, _Work
from sptstore._core.io.formats import Format, _Endpoint
from sptstore._core.io.labels import EngineLabels
from sptstore._core.selection import Selection
from sptstore._core.tensor import Literal

_DimNames: TypeAlias = tuple[str | None, ...] | None

def orientation_of(dim_names: Sequence[str | None] | None, labels: EngineLabels) -> _DimNames: ...

@final
class EngineTarget:
    def __new__(
        cls, name: str | None, path: str | None, writing: Mapping[str, Any], inspect_old: Callable[[Self], None]
    ) -> Self: ...
    @property
    def format(self) -> Format: ...
    @property
    def comment(self) -> str | None: ...
    def dim_names(self, ndim: int) -> _DimNames: ...
    def orient(self, dim_names: _DimNames) -> None: ...
    def choose_banner(self, tensor: Pieces) -> tuple[str | None, str | None, bool]: ...
    def holds_label(self, dimension: int, title: str) -> bool: ...
    def inspect_stream(self, endpoint: _Endpoint, size: int) -> Format: ...
    def describe_old(self, is_one_tensor: bool, facts: Any = None, titles: EngineLabels | None = None) -> None: ...
    def inspect(self) -> None: ...
    def set_labels(self, titles: EngineLabels) -> None: ...
    def check_annotations(self) -> None: ...
    def recheck(self, old: int) -> bool: ...
    def write(
        self,
        call: Call,
        endpoint: _Endpoint,
        tensor: Pieces | Literal,
        labels: EngineLabels | None,
        old: Any,
        format: Format | None,
    ) -> None: ...
    def convert(
        self,
        work: _Work,
        file: EngineFile,
        selection: Selection | None,
        labels: EngineLabels | None,
        reading: Mapping[str, Any],
        packing: Mapping[str, Any],
        key: str | None,
        is_source: bool,
        write_pieces: Callable[[Pieces, EngineLabels, list[bool]], None],
    ) -> tuple[bool, str | None, bool]: ...
