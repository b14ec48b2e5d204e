"""Groups, datasets and attributes, reached without ever leaving the file."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import h5py
import numpy as np
from numpy.typing import NDArray

from sptstore._core.errors import Error, FormatError
from sptstore._core.layout import Layout
from sptstore._core.shapes import as_shape

Node: TypeAlias = Any  # an h5py.Group or h5py.Dataset

MAX_SOFT_LINKS = 16


class Facts(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any] | None
    number_of_entries: int | None
    layout: Layout
    comment: str | None = None
    symmetry: str | None = None
    details: Any = None  # what its kind has parsed already


class Levels(NamedTuple):
    """Where a tensor's arrays are, for reading a part of them. `letters` are as in descriptor.py."""

    letters: str
    order: tuple[int, ...]
    pointers: dict[int, Node]  # by level
    indices: dict[int, Node]
    number_of_values: int
    values: Callable[[int, int], NDArray[Any]]  # from a start to a stop
    is_sorted: bool = False  # known to be, not only said to be
    verify: Callable[[], None] = lambda: None  # once everything has been read in order


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """HDF5 reports a damaged file through exceptions of many types."""
    try:
        yield
    except Error:
        raise
    except (OSError, RuntimeError, LookupError, TypeError, ValueError, OverflowError) as error:
        # A damaged address shows as an invalid seek.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise FormatError(f"{what} is damaged: {error}") from error


def find(group: Node, path: str) -> Node | None:
    node, steps, soft_links = group, path.split("/"), 0
    while steps:
        if (step := steps.pop(0)) in ("", "."):
            continue
        link = node.get(step, getlink=True) if isinstance(node, h5py.Group) else None
        if link is None:
            return None
        if isinstance(link, h5py.ExternalLink):
            raise FormatError(f"{node.name.rstrip('/')}/{step} is an external link, which is not followed")
        if isinstance(link, h5py.SoftLink):
            # Followed here, because HDF5 would pass through an external link on the way.
            if (soft_links := soft_links + 1) > MAX_SOFT_LINKS:
                raise FormatError(f"the soft links at {path} form a loop")
            steps[:0] = link.path.split("/")
            node = node.file if link.path.startswith("/") else node
        else:
            node = node[step]
    return node


def dataset(group: Node, name: str) -> Node:
    found = find(group, name)
    if not isinstance(found, h5py.Dataset) or found.shape is None:
        raise FormatError(f"the dataset {group.name.rstrip('/')}/{name} is missing")
    return found


def text_attribute(node: Node, name: str) -> str | None:
    value = node.attrs.get(name)
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    return value if isinstance(value, str) else None


def checked_shape(extents: Any, where: str) -> tuple[int, ...]:
    extents = extents.tolist() if isinstance(extents, np.ndarray) else extents
    if not isinstance(extents, list) or not all(type(extent) is int and 0 <= extent < 2**63 for extent in extents):
        raise FormatError(f"the shape of {where} is not a list of whole numbers from 0 to 2^63 - 1")
    return as_shape(extents)
