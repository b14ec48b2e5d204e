"""The optional packages that some calls need."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any


@contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Say how to install a package that the block cannot import."""
    try:
        yield
    except ModuleNotFoundError as error:
        problem = f"{purpose} needs the package {error.name}; install it with: pip install 'sptstore[{extra}]'"
        raise ModuleNotFoundError(problem, name=error.name) from None


def require(package: str, extra: str, purpose: str) -> Any:
    with needing(extra, purpose):
        return import_module(package)
