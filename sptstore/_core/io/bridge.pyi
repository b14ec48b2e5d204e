from typing import Any

from sptstore._core.io.files import EngineFile
from sptstore._core.io.flows import _Work

def engine_file(work: _Work, source: Any, info: Any, longest: int | None) -> EngineFile: ...
