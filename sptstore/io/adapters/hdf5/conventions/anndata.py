"""AnnData: cells by genes, named by the tables `obs` and `var` in any form that anndata has written.

These rules are for HDF5 and Zarr alike.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sptstore._core.errors import FormatError
from sptstore.io.adapters.hdf5.arrays import check_indices, stored_type
from sptstore.io.adapters.hdf5.conventions.convention import ARRAYS, Convention
from sptstore.io.adapters.hdf5.conventions.elements import Element, Hdf5Element
from sptstore.io.adapters.hdf5.conventions.names import Columns, Names, as_column, columns_of, with_names
from sptstore.io.adapters.hdf5.nodes import Node, ancestor
from sptstore.io.facts import CELLS, FEATURES, DimNames
from sptstore.io.labels.indexing import indexed
from sptstore.io.labels.names import CHARACTERS_AT_ONCE, NAME, batches_of_ranges, in_step, only_numbers

TABLES = ("obs", "var")
INDEX = "_index"
FEATURE_COLUMNS = ("gene_ids", "feature_types", "feature_name")  # of scanpy's 10x readers, and of CELLxGENE
OUR_MARK = "sptstore"  # an attribute of the root, which anndata drops when it writes the file again
OUR_CHECKSUM = "sptstore-checksum"  # an attribute of a column of labels, which shows whether it has been changed
ROOT_ATTRIBUTES = frozenset({"encoding-type", "encoding-version", OUR_MARK})
MOST_ANNOTATIONS = 500  # of a table; the engine holds 1024 columns of labels in all


class Slot(NamedTuple):
    path: str  # a pattern, below the AnnData
    tables: tuple[str, ...]  # of its leading dimensions
    is_written: bool = True
    keeps_dense: bool = False  # because scanpy cannot use a sparse embedding

    @property
    def dim_names(self) -> DimNames:
        return (*(CELLS if table == "obs" else FEATURES for table in self.tables), None)[:2]


SLOTS = [
    Slot("X", ("obs", "var")),
    Slot("layers/[^/]+", ("obs", "var")),
    Slot("raw/X", ("obs", "raw/var")),
    Slot(r"raw\.X", ("obs", "raw.var"), is_written=False),
    Slot("obsp/[^/]+", ("obs", "obs")),
    Slot("varp/[^/]+", ("var", "var")),
    Slot("obsm/[^/]+", ("obs",), keeps_dense=True),
    Slot("varm/[^/]+", ("var",), keeps_dense=True),
    Slot("raw/varm/[^/]+", ("raw/var",), keeps_dense=True),
]


def slots_of(path: str) -> Iterator[tuple[str, Slot]]:
    """Yield each slot that a path from the root may be, and the end of the path that would be inside the AnnData."""
    return ((found[1], slot) for slot in SLOTS if (found := re.search(f"/({slot.path})\\Z", path)))


def is_table(element: Element) -> bool:
    """Whether this is a dataframe as some version of anndata writes one."""
    return (INDEX in element.node.attrs or element.encoding == "dataframe") if element.is_group else element.is_records


def is_anndata(group: Element | None) -> bool:
    if group is None or not group.is_group:
        return False
    if group.encoding == "anndata":
        return True
    tables = [table for name in TABLES if (table := group.member(name))]
    return len(tables) == len(TABLES) and (group.member("X") is not None or any(map(is_table, tables)))


def places_of(root: Element, path: str) -> Iterator[tuple[Element, str, Slot]]:
    """Yield each AnnData in which a path is the place of a matrix, with the path inside that AnnData and its slot."""
    for inside, slot in slots_of(path):
        if (holder := root.find(path.removesuffix(inside))) and is_anndata(holder):
            yield holder, inside, slot


def is_annotation(group: Element, name: str, member: Element) -> bool:
    """Whether this member of the group describes an AnnData's matrices, and is not one itself."""
    return name in (*TABLES, "uns") and (is_table(member) or (member.is_group and is_anndata(group)))


def compressed_layout(element: Element) -> str | None:
    """Return the layout of a group that has AnnData's encoding, of today or of version 0.6."""
    name = element.encoding or element.text("h5sparse_format") or ""
    return name[:3] if element.is_group and name.removesuffix("_matrix") in ("csr", "csc") else None


def is_matrix(element: Element) -> bool:
    """Whether this is a sparse matrix, or an array of numbers."""
    if element.is_group:
        return compressed_layout(element) is not None
    return element.encoding != "null" and element.node.shape is not None and stored_type(element.node) is not None


def array_in(group: Element, name: str) -> Any:
    if (found := group.find(name)) is None or found.is_group or found.node.shape is None:
        raise FormatError(f"the dataset {group.path.rstrip('/')}/{name} is missing")
    return found.array()


def categorical(
    path: str, length: int, codes: Callable[[slice], NDArray[Any]], categories: Names | None
) -> Names | None:
    """Return the names of a column of codes. A missing name, which has the code -1, is empty."""
    if categories is None:
        return None

    def batches(descriptor: int | None) -> Iterator[list[str]]:
        def read(start: int, stop: int) -> list[str]:
            found = codes(slice(start, stop))[: max(1, CHARACTERS_AT_ONCE // (listed.longest + 1))]
            if found.dtype.kind not in "iu" or ((found < -1) | (found >= categories.length)).any():
                raise FormatError(f"{path} has a code that is none of its {categories.length} categories")
            used, places = np.unique(found, return_inverse=True)
            names = np.array([listed[code] if code >= 0 else "" for code in used.tolist()], object)
            return list(names[places])

        with indexed(as_column(categories, descriptor)) as listed:
            yield from batches_of_ranges(length, read)

    return Names(length, batches, (path, *categories.paths))


def nullable(group: Element) -> Names | None:
    """Return the names of a column of values with a mask. A missing name is empty."""
    stored, mask = group.find("values"), array_in(group, "mask")
    if stored is None or (values := stored.labels()) is None:
        return None
    if mask.shape != (values.length,):
        raise FormatError(f"{group.path}/mask has the shape {mask.shape}, but needs ({values.length},)")

    def batches(descriptor: int | None) -> Iterator[list[str]]:
        for start, (names,) in in_step(as_column(values, descriptor)):
            for offset in np.flatnonzero(mask[start : start + len(names)]).tolist():
                names[offset] = ""
            yield names

    return Names(values.length, batches, (group.path,))


def encoded_names(element: Element | None) -> Names | None:
    if element is None:
        return None
    return nullable(element) if element.is_group and element.member("mask") else element.labels()


def is_categorical(column: Element) -> bool:
    return column.encoding == "categorical" if column.is_group else "categories" in column.node.attrs


def group_column(table: Element, title: str) -> Names | None:
    if (column := table.find(title)) is None or not is_categorical(column):
        return encoded_names(column)
    if column.is_group:
        codes, categories = array_in(column, "codes"), column.find("categories")
    else:  # anndata 0.7
        codes, categories = column.array(), table.find(f"__categories/{title}")
    return categorical(column.path, check_indices(codes).shape[0], codes.__getitem__, encoded_names(categories))


def record_column(holder: Element, table: Element, title: str) -> Names | None:
    """Return a column of anndata 0.6, which has an array of records and keeps their categories in `uns`."""
    if title not in (fields := table.node.dtype).names:
        return None
    if fields[title].kind not in "iu" or (categories := holder.find(f"uns/{title}_categories")) is None:
        return table.labels(title)
    records = table.array()
    return categorical(
        f"{table.path}/{title}", records.shape[0], lambda part: records[part][title], categories.labels()
    )


def titles_of(table: Element, is_wanted: Callable[[Element], bool]) -> list[str]:
    """Return the titles of some of a dataframe's columns, in its order. "name" is the title of the index."""
    wanted = {title for title in table.names() if (column := table.member(title)) and is_wanted(column)}
    wanted -= {NAME, table.text(INDEX) or INDEX}
    return [title for title in table.node.attrs.get("column-order", ()) if title in wanted] if wanted else []


def is_label(column: Element, with_annotations: bool) -> bool:
    """The columns that we wrote as labels always are. Any other text or category is one `with_annotations`."""
    if OUR_CHECKSUM in column.node.attrs:
        return True
    return with_annotations and (column.is_text or is_categorical(column) or column.encoding == "nullable-string-array")


def check_member_names(group: Element) -> None:
    """Refuse a dict or a dataframe whose members go by numbers, with their names in a list beside them."""
    if (group.encoding, group.text("encoding-version")) in (("dict", "0.2.0"), ("dataframe", "0.3.0")):
        raise FormatError(f'{group.path} has an encoding that is not read; have anndata write it without compat="0.14"')


def table_columns(holder: Element, path: str, with_annotations: bool = False) -> Columns | None:
    if (table := holder.find(path)) is None:
        return None
    if table.is_group:
        check_member_names(table)
        index = group_column(table, name := table.text(INDEX) or INDEX)
        if index and OUR_MARK in holder.node.attrs and (stored := table.find(name)):
            index = index._replace(may_be_filler=OUR_CHECKSUM not in stored.node.attrs)
        titles = titles_of(table, partial(is_label, with_annotations=with_annotations))
        titles = titles[:MOST_ANNOTATIONS] if with_annotations else titles
        titles += [title for title in FEATURE_COLUMNS if title not in titles]
        return columns_of(index, {title: group_column(table, title) for title in titles})
    if not table.is_records or table.node.ndim != 1:
        return None
    first, *others = (fields := table.node.dtype).names
    texts = [title for title in others if fields[title].kind in "SUO" or holder.find(f"uns/{title}_categories")]
    titles = [*(title for title in texts[:MOST_ANNOTATIONS] if with_annotations and title != NAME), *FEATURE_COLUMNS]
    return columns_of(table.labels(first), {title: record_column(holder, table, title) for title in titles})


def paths_of(tables: Sequence[Columns | None]) -> set[str]:
    return {path for columns in tables for names in (columns or {}).values() for path in names.paths}


def bare_tables(root: Element) -> list[Columns] | None:
    """Return the labels of an AnnData that holds nothing but a sparse X with its labels; otherwise None."""
    if (matrix := root.find("X")) is None or compressed_layout(matrix) is None:
        return None
    tables = [columns for table in TABLES if (columns := table_columns(root, table))]
    taken = paths_of(tables) | {f"{matrix.path}/{name}" for name in ARRAYS}
    return tables if len(tables) == len(TABLES) and not any(root.untaken(taken)) else None


def is_bare(root: Element) -> bool:
    """Whether a matrix with labels is all of an AnnData: writing those again would not even change a column's type."""
    if (tables := bare_tables(root)) is None or not ROOT_ATTRIBUTES.issuperset(root.node.attrs):
        return False
    columns = (root.find(names.paths[0]) for table in tables for names in table.values())
    is_plain = all(column and (column.is_text or OUR_CHECKSUM in column.node.attrs) for column in columns)
    return is_plain and all(table[NAME].paths[0].endswith(f"/{INDEX}") for table in tables)


def is_as_we_wrote_it(root: Element, columns: Columns, may_have_labels: bool) -> bool:
    for title, names in columns.items():
        stored = root.find(names.paths[0])
        if stored is None or (stated := stored.node.attrs.get(OUR_CHECKSUM)) is None:
            return len(columns) == 1 and only_numbers({title: as_column(names)})
        if not may_have_labels or reduce(with_names, as_column(names).batches(), 0) != stated:
            return False
    return True


def holds_only_our_matrix(root: Element, may_have_labels: bool = True) -> bool:
    tables = bare_tables(root) if OUR_MARK in root.node.attrs else None
    return tables is not None and all(is_as_we_wrote_it(root, columns, may_have_labels) for columns in tables)


def place_of(matrix: Node) -> tuple[Element, Slot] | None:
    """Return the AnnData that holds a matrix of an HDF5 file, and the matrix's slot in it."""
    for inside, slot in slots_of(Hdf5Element(matrix).path):
        if is_anndata(holder := Hdf5Element(ancestor(matrix, inside.count("/") + 1))):
            return holder, slot
    return None


def columns_beside(matrix: Node, with_annotations: bool) -> tuple[Columns | None, ...]:
    if (place := place_of(matrix)) is None:
        return ()
    return tuple(table_columns(place[0], table, with_annotations) for table in place[1].tables)


class AnnData(Convention):
    def holds(self, matrix: Node) -> bool:
        return place_of(matrix) is not None

    def dim_names(self, matrix: Node) -> DimNames | None:
        return place[1].dim_names if (place := place_of(matrix)) else None

    def labels(self, matrix: Node) -> tuple[Columns | None, ...]:
        return columns_beside(matrix, with_annotations=False)

    def annotated_labels(self, matrix: Node) -> tuple[Columns | None, ...]:
        return columns_beside(matrix, with_annotations=True)
