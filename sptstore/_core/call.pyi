from collections.abc import Callable

__version__: str

def parse_size(size: float | str) -> int: ...
def spare_memory() -> int: ...

class Call:
    def __init__(
        self,
        threads: int | None = None,
        memory_limit: int | str | None = None,
        progress: Callable[[int, int], None] | None = None,
        path: str | None = None,
    ) -> None: ...
    @property
    def threads(self) -> int: ...
    @property
    def merged(self) -> int: ...
    def admit(self, size: int, what: str) -> None: ...
