from typing import Any, final

from sptstore._call import Call
from sptstore._tensor import Tensor
from sptstore.io.options import Reading, TensorInfo, Writing
from sptstore.io.streams import Endpoint

@final
class TextReader:
    def __init__(
        self, call: Call, endpoint: Endpoint, size: int, reading: Reading, suffix: str, keeps_comment: bool
    ) -> None: ...
    @property
    def ndim(self) -> int: ...
    def facts(self) -> dict[str, Any]: ...
    def load(self) -> Tensor: ...

def write_text(call: Call, endpoint: Endpoint, tensor: Tensor, writing: Writing, source: TensorInfo | None) -> None: ...
