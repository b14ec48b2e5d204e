from collections.abc import Callable, Container

__version__: str

def parse_size(size: float | str) -> int: ...

class Call:
    path: str | None
    source_path: str | None
    sided_options: Container[str] | None
    array_names: dict[str, str] | None
    def __init__(
        self,
        threads: int | None = None,
        memory_limit: int | str | None = None,
        progress: Callable[[str, int, int], None] | None = None,
        path: str | None = None,
    ) -> None: ...
    @property
    def threads(self) -> int: ...
    @property
    def memory_limit(self) -> int | None: ...
    @property
    def merged(self) -> int: ...
    @property
    def has_spilled(self) -> bool: ...
    @property
    def reporter(self) -> Callable[[int, int], None] | None: ...
    def begin_writing(self) -> None: ...
    def admit(self, size: int, what: str) -> None: ...
