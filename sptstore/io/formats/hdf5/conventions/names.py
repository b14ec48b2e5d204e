"""Columns of names, read a part at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import h5py
from numpy.typing import NDArray

from sptstore._core.errors import FormatError, Message
from sptstore.io.formats.hdf5.arrays import filters_of
from sptstore.io.formats.hdf5.nodes import Node, find, key_of


class Names(NamedTuple):
    length: int
    read: Callable[[int, int], list[str]]  # from a start to a stop
    paths: tuple[str, ...]  # of what holds them in the file


Columns: TypeAlias = dict[str, Names]  # by title, with "name" first


def as_text(stored: NDArray[Any], path: str, start: int) -> list[str]:
    if stored.dtype.kind in "iu":
        return list(map(str, stored.tolist()))
    names: list[str] = []
    try:
        names.extend(name.decode() for name in stored.tolist())
    except UnicodeDecodeError as error:
        problem = "the name at offset {offset} of {path} is not UTF-8: {name!r}"
        raise FormatError(Message(problem, offset=start + len(names), path=path, name=error.object[:60])) from None
    return names


def is_flat(node: Node | None) -> bool:
    return isinstance(node, h5py.Dataset) and node.ndim == 1


def names_of(node: Node | None, field: str | None = None) -> Names | None:
    """A flat dataset of text or of whole numbers, or such a field of its records. Anything else holds no names."""
    if node is None or not is_flat(node):
        return None
    stored_type, path = node.id.get_type(), key_of(node)
    if field is not None:
        stored_type = stored_type.get_member_type(stored_type.get_member_index(field.encode()))
    if len(node) and stored_type.get_class() not in (h5py.h5t.STRING, h5py.h5t.INTEGER):
        return None

    def read(start: int, stop: int) -> list[str]:
        filters_of(node)
        return as_text((node if field is None else node.fields(field))[start:stop], path, start)

    # The other fields of a record are not taken with this one.
    return Names(len(node), read, (path,) if field is None else (f"{path}/{field}",))


def first_names(group: Node | None, *paths: str) -> Names | None:
    """The first of these members that holds names."""
    found = (names_of(find(group, path)) for path in paths if group is not None)
    return next(filter(None, found), None)


def columns_of(name: Names | None, **others: Names | None) -> Columns | None:
    if name is None:
        return None
    return {"name": name} | {title: names for title, names in others.items() if names is not None}
