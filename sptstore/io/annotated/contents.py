"""What one AnnData holds: its dataframes and `uns` in memory, and where its matrices are."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import anndata
import h5py
import numpy as np

from sptstore._core.errors import Error, FormatError, Message
from sptstore.io.adapters.hdf5.conventions.anndata import ROOT_ATTRIBUTES, SLOTS, check_member_names, is_matrix
from sptstore.io.adapters.hdf5.conventions.elements import Element
from sptstore.io.adapters.hdf5.conventions.names import as_column
from sptstore.io.adapters.hdf5.whole import OpenAnnData
from sptstore.io.inputs import Input
from sptstore.io.open_file import OpenFile
from sptstore.io.options import Reading
from sptstore.io.parts import Part
from sptstore.io.work import Work

MAPPINGS = ("layers", "obsm", "obsp", "varm", "varp", "raw/varm")
ELEMENTS = frozenset({"X", "obs", "var", "uns", "raw/X", "raw/var", *MAPPINGS})
MATRIX_ENCODINGS = {(None, None), ("array", "0.2.0"), ("csr_matrix", "0.1.0"), ("csc_matrix", "0.1.0")}
DEEPEST = 64  # groups inside one another; a link may lead round in a circle


def tables_of(path: str) -> tuple[str, ...]:
    """Return the tables of an element's leading dimensions."""
    return next(slot.tables for slot in SLOTS if re.fullmatch(slot.path, path))


def holds_counts(path: str) -> bool:
    """Whether an element is cells by features, so that `layout` and `dtype` are meant for it."""
    return len(set(tables_of(path))) == 2


@dataclass
class Contents:
    """Each element is under its path. `small` has the aligned elements that are no matrices of numbers."""

    frames: dict[str, Any]
    uns: dict[str, Any]
    small: dict[str, Any] = field(default_factory=dict)
    matrices: dict[str, Part] = field(default_factory=dict)
    left_behind: list[str] = field(default_factory=list)


@contextmanager
def naming(what: str, name: str | None) -> Iterator[None]:
    """Report a failure of anndata or pandas as a FormatError that names the element."""
    try:
        yield
    except (Error, OSError, MemoryError, ImportError):
        raise
    except Exception as error:
        cause = " ".join([str(error), *getattr(error, "__notes__", ())])
        raise FormatError(Message("{what}: {cause}", what=what, cause=" ".join(cause.split())), name) from error


def check_tree(element: Element, depth: int = 0) -> None:
    """Refuse what anndata would follow into other files."""
    if depth > DEEPEST:
        raise FormatError(f"the groups at {element.path} go on without end")
    if not element.is_group:
        element.array()
        return
    for member in filter(None, map(element.find, element.names())):
        check_tree(member, depth + 1)


def read_element(file: OpenAnnData, element: Element) -> Any:
    def read(read_by_anndata: Any, _name: str, node: Any, iospec: Any) -> Any:
        # We read the strings of an HDF5 file several times faster than h5py does.
        if iospec.encoding_type == "string-array" and file.descriptor and (names := type(element)(node).labels()):
            return np.fromiter(as_column(names, file.descriptor), object, names.length)
        value = read_by_anndata(node)
        # Zarr's strings become HDF5's, so that they compare equal in a merge. NumPy before 2.2.5 also cannot copy them.
        return value.astype(object) if isinstance(value, np.ndarray) and value.dtype.kind == "T" else value

    with naming(f"anndata cannot read {element.path}", file.name), file.reading(element.path):
        check_tree(element)
        # anndata finds its readers by the exact class, and ours is a subclass.
        node = h5py.Dataset(element.node.id) if isinstance(element.node, h5py.Dataset) else element.node
        return anndata.experimental.read_dispatched(node, read)


def open_matrix(source: Input, path: str, reading: Reading, work: Work) -> OpenFile:
    main = source.open(work)
    if path == "X":
        return main
    file = main.anndata
    assert file is not None
    with file.reading(path):
        if (element := file.root.find(path)) is None:
            raise FormatError(f"{path} has gone since the file was opened", source.name)
        return file.open_matrix(element, reading)


def aligned_elements(root: Element) -> Iterator[tuple[str, Element]]:
    paths = ["X", "raw/X"]
    for mapping in MAPPINGS:
        if (group := root.find(mapping)) is None or group.encoding == "null":
            continue
        if not group.is_group or group.encoding not in (None, "dict"):
            raise FormatError(f"{group.path} has the encoding {group.encoding or 'array'}, but must be a dict")
        check_member_names(group)
        paths += [f"{mapping}/{name}" for name in group.names()]
    return ((path, found) for path in paths if (found := root.find(path)) and found.encoding != "null")


def check_shape(path: str, shape: tuple[int, ...], contents: Contents, name: str | None) -> None:
    tables = tables_of(path)
    if tables[-1] not in contents.frames:
        raise FormatError(f"{path} needs the table {tables[-1]}, which is missing", name)
    needed = tuple(len(contents.frames[table]) for table in tables)
    if (shape if len(tables) == 2 else shape[:1]) != needed:
        problem = "{path} has the shape {shape}, but needs {needed} to fit {tables}"
        fitting = " by ".join(map(str, needed)) if len(needed) == 2 else f"{needed[0]} rows"
        raise FormatError(Message(problem, path=path, shape=shape, needed=fitting, tables=" and ".join(tables)), name)


def read_frame(file: OpenAnnData, table: Element) -> Any:
    if not hasattr(frame := read_element(file, table), "columns"):
        raise FormatError(f"{table.path} has the encoding {table.encoding}, but must be a dataframe", file.name)
    frame.index = frame.index if frame.index.dtype.kind == "O" else frame.index.astype(str)
    return frame


def read_contents(source: Input, file: OpenAnnData, work: Work) -> Contents:
    with file.reading("the AnnData"):
        root = file.root
        frames = {path: read_frame(file, table) for path in ("obs", "var", "raw/var") if (table := root.find(path))}
        contents = Contents(frames, dict(read_element(file, uns) or {}) if (uns := root.find("uns")) else {})
        contents.left_behind += root.untaken({f"/{path}" for path in ELEMENTS})
        contents.left_behind += [f"the attribute {name}" for name in root.node.attrs if name not in ROOT_ATTRIBUTES]
        contents.left_behind += file.beside()
        for path, element in aligned_elements(root):
            if is_matrix(element) and (element.encoding, element.text("encoding-version")) in MATRIX_ENCODINGS:
                reading = Reading(dtype=source.reading.get("dtype") if holds_counts(path) else None)
                matrix = file.open_matrix(element, reading)
                longest, opener = matrix.engine(work).longest_array, partial(open_matrix, source, path, reading)
                contents.matrices[path] = part = Part(source.name, matrix.describe(), longest, opener)
                check_shape(path, part.shape, contents, source.name)
                continue
            contents.small[path] = value = read_element(file, element)
            if len(tables_of(path)) == 2 or isinstance(value, dict | str) or not hasattr(value, "__len__"):
                raise FormatError(f"{path} has the encoding {element.encoding}, but must be a matrix", source.name)
            check_shape(path, (len(value),), contents, source.name)
    if "neighbors" in contents.uns:  # Before 0.7.2, the graph was there. anndata moves it.
        with naming("anndata cannot read /uns/neighbors", source.name):
            moved = anndata.AnnData(obs=frames["obs"][[]], uns=contents.uns)
        contents.uns = dict(moved.uns)
        contents.small |= {f"obsp/{key}": graph for key, graph in moved.obsp.items()}
        contents.small = {path: each for path, each in contents.small.items() if path not in contents.matrices}
    return contents
