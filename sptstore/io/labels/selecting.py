"""Finding the indices that a selection gives by their labels."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sptstore._core.errors import FormatError, LayoutError, Message, message_of, set_message
from sptstore.io.labels.lists import line_batches
from sptstore.io.labels.names import GENE_IDS, NAME, SYMBOLS, Labels, Table, only_numbers

INTEGER = re.compile(r"\s*[-+]?[0-9]{1,30}\s*")
QUOTED = re.compile(r'"([^"]|"")*"')


def needs_labels(item: Any) -> bool:
    """Whether this item of a selection may hold names."""
    if isinstance(item, os.PathLike):
        return True
    is_flat = isinstance(item, list | tuple) or getattr(item, "ndim", None) == 1
    return is_flat and isinstance(next(iter(item), None), str)


class Finder:
    """Finds the indices of some names in a dimension. A gene's ID may stand for its name, which may be repeated.

    Where `wanted` is None it holds every name, for any number of searches.
    """

    def __init__(self, table: Table | None, wanted: set[str] | None, dimension: int) -> None:
        self.table, self.dimension = table or {}, dimension
        self.places: dict[str, int] = {}
        self.second_places: dict[str, int] = {}
        for title in (NAME, GENE_IDS, SYMBOLS):
            if title in self.table and (wanted is None or wanted - self.places.keys()):
                found: dict[str, int] = {}
                for index, name in enumerate(self.table[title]):
                    is_missing = (wanted is None or name in wanted) and name not in self.places
                    if is_missing and found.setdefault(name, index) != index:
                        self.second_places.setdefault(name, index)
                self.places |= found

    def indices_of(self, names: Any) -> list[int]:
        if not all(isinstance(name, str) for name in names):
            raise IndexError(f"the list for dimension {self.dimension} mixes labels with other things")
        return [self.index_of(str(name)) for name in names]

    def index_of(self, name: str, path: str | None = None, line: int | None = None) -> int:
        if name in self.places and name not in self.second_places:
            return self.places[name]
        if name in self.places:
            problem = "{name!r} is ambiguous: dimension {dimension} has it at {first} and at {second}; give its {cure}"
        elif self.table:
            problem = "{name!r} is not a label of dimension {dimension}"
        else:
            problem = "{name!r} is no index, and dimension {dimension} has no labels"
        first, second = self.places.get(name), self.second_places.get(name)
        cure = "gene ID" if GENE_IDS in self.table else "index"
        fields = {"name": name[:80], "dimension": self.dimension, "first": first, "second": second, "cure": cure}
        raise LayoutError(Message(problem, **fields), path, line)


def listed_indices(path: str, table: Table | None, dimension: int) -> list[int]:
    """Return the indices that the lines of a file name.

    A line is a label if it can be. Among labels that look like numbers, an unknown one is never an index.
    """
    from sptstore.io.labels.fields import is_title  # Its patterns take long to compile.

    lines = [line for _number, batch in line_batches(path) for line in batch]
    # R quotes the names that it writes.
    lines = [line[1:-1].replace('""', '"') if QUOTED.fullmatch(line) else line for line in lines]
    table = None if table and only_numbers(table) else table
    finder = Finder(table, {form for line in lines for form in (line, line.strip()) if form}, dimension)
    takes_indices = not (table and finder.places and any(map(INTEGER.fullmatch, table[NAME])))
    if not (filled := [line.strip() for line in lines if line.strip()]):
        raise FormatError("the list to select by has no names or indices", path)
    first, *others = filled
    if first == "0" and first not in finder.places and others and all(name in finder.places for name in others):
        problem = "0 may be an index, or the title that pandas puts above names; remove it, or give the name at index 0"
        raise LayoutError(Message(problem), path, 1 + [line.strip() for line in lines].index(first))
    indices: list[int] = []
    for number, line in enumerate(lines, 1):
        if not (name := line if line in finder.places else line.strip()):
            continue
        if not indices and others and name == first and name not in finder.places and is_title(name):
            continue
        is_index = takes_indices and name not in finder.places and INTEGER.fullmatch(name)
        indices.append(int(name) if is_index else finder.index_of(name, path, number))
    return indices


def indices_named(item: Any, table: Table | None, dimension: int) -> list[int]:
    """Return the indices of an item of a selection that `needs_labels`."""
    if isinstance(item, os.PathLike):
        return listed_indices(os.fsdecode(item), table, dimension)
    return Finder(table, {name for name in item if isinstance(name, str)}, dimension).indices_of(item)


def dimension_naming(item: Any, labels: Labels, besides: int) -> int | None:
    """Return another dimension that has all the names of an item, if there is one."""
    for dimension, table in enumerate(labels):
        if table and dimension != besides:
            with suppress(LayoutError):
                indices_named(item, table, dimension)
                return dimension
    return None


def without_names(items: Sequence[Any], labels: Labels) -> tuple[Any, ...]:
    """Return the items of a selection, with indices in place of any names."""
    indices = list(items)
    for dimension, (item, table) in enumerate(zip(items, labels, strict=False)):
        if needs_labels(item):
            try:
                indices[dimension] = indices_named(item, table, dimension)
            except LayoutError as error:
                if (other := dimension_naming(item, labels, dimension)) is not None:
                    advice = "{cause}; these are labels of dimension {other}, so put a whole slice before them"
                    advice = advice if other > dimension else "{cause}; these are labels of dimension {other}"
                    set_message(error, Message(advice, cause=message_of(error).cause, other=other))
                raise
    return tuple(indices)
