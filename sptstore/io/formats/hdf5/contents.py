"""What an HDF5 file holds besides one tensor: what a write must keep, and what a conversion leaves behind."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import h5py

from sptstore._core.errors import Error
from sptstore.io.formats.hdf5 import anndata, binsparse, matlab
from sptstore.io.formats.hdf5.conventions.names import Columns
from sptstore.io.formats.hdf5.conventions.table import convention_of
from sptstore.io.formats.hdf5.descriptor import read_descriptor
from sptstore.io.formats.hdf5.nodes import Node, ancestor, find, key_of, member, names_in, text_attribute

# Of the sparse matrices that are not Binsparse.
MATRIX_ARRAYS = frozenset({"data", "indices", "indptr", "shape", "ir", "jc"})
NAMES_AT_ONCE = 1 << 16
# Whichever of these h5py raises, the file cannot be shown to hold nothing else.
UNREADABLE = (Error, OSError, RuntimeError, LookupError, TypeError, ValueError, OverflowError)


def own_arrays(group: Node) -> frozenset[str]:
    """The members of a tensor's group that are the tensor."""
    return frozenset({*read_descriptor(group).types, "fill_value"}) if binsparse.recognises(group) else MATRIX_ARRAYS


def is_numbering(table: Node) -> bool:
    """Whether this is an AnnData table with no columns, whose names are only the rows' numbers."""
    if not isinstance(table, h5py.Group) or list(table) != ["_index"]:
        return False
    names = find(table, "_index")
    if isinstance(names, h5py.Group):  # nullable strings
        names = find(names, "values")
    if not isinstance(names, h5py.Dataset) or names.ndim != 1:
        return False
    for first in range(0, len(names), NAMES_AT_ONCE):
        found = names[first : first + NAMES_AT_ONCE].tolist()
        if found != [b"%d" % number for number in range(first, first + len(found))]:
            return False
    return True


def holds_only_our_tensor(descriptor: int) -> bool:
    with suppress(*UNREADABLE), open(descriptor, "rb", closefd=False) as old, h5py.File(old, "r") as file:
        if not binsparse.recognises(file):
            return anndata.is_our_minimal_file(file) and not left_behind(file["X"])
        checksums = read_descriptor(file).checksums
        if checksums is None or set(file) != set(checksums) or len(file.attrs) != 1 or file.userblock_size:
            return False
        return not any(dataset is None or dataset.attrs for dataset in (find(file, name) for name in checksums))
    return False


def with_ancestors(node: Node) -> Iterator[Node]:
    yield node
    while key_of(node) not in ("", "/"):
        yield (node := ancestor(node, 1))


def is_anndatas(group: Node) -> bool:
    """Whether anndata reads this group, and so expects its own encoding of every member. Old files have no mark."""
    if text_attribute(group, "encoding-type") is not None:
        return True
    tables = (member(group, axis) if isinstance(group, h5py.Group) else None for axis in anndata.TABLES)
    return all(table is not None and anndata.is_table(table) for table in tables)


def holds_something(group: Node, name: str) -> bool:
    """An empty group does not, nor MATLAB's heap, whose contents belong to other variables."""
    with suppress(*UNREADABLE):
        if (node := member(group, name)) is None or name in matlab.PRIVATE_GROUPS:
            return False
        if isinstance(node, h5py.Dataset):
            return text_attribute(node, "encoding-type") != "null"
        return (len(node) > 0 or "MATLAB_sparse" in node.attrs) and not is_numbering(node)
    return True


def left_behind(tensor: Node, labels: Iterable[Columns | None] = ()) -> list[str]:
    """The paths of what the file holds besides the tensor and these labels, each as near the root as can be."""
    key = key_of(tensor).rstrip("/")
    taken = {f"{key}/{name}" for name in own_arrays(tensor)} if isinstance(tensor, h5py.Group) else {key}
    taken |= {path for columns in labels for names in (columns or {}).values() for path in names.paths}
    with suppress(*UNREADABLE):
        taken |= {key_of(node) for node in convention_of(tensor).repetitions(tensor) if node is not None} - {key}

    def others(node: Node, path: str) -> Iterator[str]:
        is_group = isinstance(node, h5py.Group)
        for name in names_in(node) if is_group else node.dtype.names:
            if (inner := f"{path}/{name}") in taken:
                continue
            if any(part.startswith(f"{inner}/") for part in taken) and (holder := member(node, name)) is not None:
                yield from others(holder, inner)
            elif not is_group or holds_something(node, name):
                yield inner

    return list(others(tensor.file, "")) if key_of(tensor) else []
