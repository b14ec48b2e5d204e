"""What an HDF5 file holds besides one tensor: what a write must keep, and what a conversion leaves behind."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress

import h5py

from sptstore._core.errors import Error
from sptstore.io.formats.hdf5 import anndata, binsparse, matlab
from sptstore.io.formats.hdf5.descriptor import read_descriptor
from sptstore.io.formats.hdf5.nodes import Node, encoded, find, key_of, member, names_in, text_attribute

# Of AnnData's, 10x's and MATLAB's sparse matrices.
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
    while (key := key_of(node)) not in ("", "/"):
        yield (node := node.file[encoded(posixpath.dirname(key))])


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


def left_behind(tensor: Node) -> list[str]:
    """The paths of the file's other contents, each as near the root as can be."""
    paths: list[str] = []
    taken = own_arrays(tensor) if isinstance(tensor, h5py.Group) else frozenset()
    for node in with_ancestors(tensor):
        if isinstance(node, h5py.Group):
            others = [name for name in names_in(node) if name not in taken and holds_something(node, name)]
            paths += [f"{key_of(node).rstrip('/')}/{name}" for name in others]
        taken = frozenset({key_of(node).rpartition("/")[2]})
    return paths
