"""Columns of names, and the forms in which users give and get them."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sptstore._core.errors import FormatError, LayoutError, Message, OptionError
from sptstore.io.options import GivenLabels

FIRST_NAMES, NAMES_AT_ONCE, CHARACTERS_AT_ONCE = 1 << 4, 1 << 13, 1 << 18
NAME, GENE_IDS, FEATURE_TYPES = "name", "gene_ids", "feature_types"
SYMBOLS = "feature_name"  # CELLxGENE's genes have their IDs as names, and their symbols here
SAMPLE = "sample"  # the column that a join adds to the cells
USUAL_TYPE = "Gene Expression"


@dataclass(frozen=True, eq=False, repr=False)
class Column:
    """A name for each index of a dimension. It can be read any number of times while its file is open."""

    length: int
    batches: Callable[[], Iterator[list[str]]]
    may_be_filler: bool = False  # we wrote numbers here for want of names, though somebody may have changed them

    def __iter__(self) -> Iterator[str]:
        return itertools.chain.from_iterable(self.batches())


Table: TypeAlias = dict[str, Column]  # one dimension's columns by title, with NAME first
Labels: TypeAlias = tuple[Table | None, ...]  # for each dimension
LabelArrays: TypeAlias = tuple[dict[str, NDArray[np.object_]] | None, ...]  # as users get them


def batches_of_ranges(length: int, read: Callable[[int, int], list[str]]) -> Iterator[list[str]]:
    """Yield what `read` gives from a start to a stop, in batches that are short if the names are long.

    `read` may stop early, after one name at least.
    """
    start, count = 0, min(FIRST_NAMES, NAMES_AT_ONCE)
    while start < length:
        names = read(start, min(start + count, length))
        start += len(names)
        fitting = len(names) * CHARACTERS_AT_ONCE // (len("".join(names)) + 1)
        count = max(1, min(fitting, 32 * count, NAMES_AT_ONCE))
        yield names


def column_of_ranges(length: int, read: Callable[[int, int], list[str]], may_be_filler: bool = False) -> Column:
    return Column(length, lambda: batches_of_ranges(length, read), may_be_filler)


def column_of(names: list[str], may_be_filler: bool = False) -> Column:
    return column_of_ranges(len(names), lambda start, stop: names[start:stop], may_be_filler)


def numbering(length: int) -> Column:
    """Return the numbers from 0 as names, for a format that cannot do without names."""
    return column_of_ranges(length, lambda start, stop: list(map(str, range(start, stop))))


def repeated(name: str, length: int) -> Column:
    return column_of_ranges(length, lambda start, stop: [name] * (stop - start))


def end_to_end(columns: Sequence[Column]) -> Column:
    length = sum(column.length for column in columns)
    return Column(length, lambda: itertools.chain.from_iterable(column.batches() for column in columns))


def with_suffix(column: Column, suffix: str) -> Column:
    return replace(column, batches=lambda: ([name + suffix for name in names] for names in column.batches()))


def in_step(*columns: Column) -> Iterator[tuple[int, list[list[str]]]]:
    """Yield batches of the same indices from equally long columns, and the first index of each batch."""
    readers = [column.batches() for column in columns]
    waiting: list[list[str]] = [[] for _column in columns]
    start = 0
    while start < columns[0].length:
        waiting = [names or next(reader) for names, reader in zip(waiting, readers, strict=True)]
        if count := min(map(len, waiting)):
            yield start, [names[:count] for names in waiting]
        waiting, start = [names[count:] for names in waiting], start + count
    for reader in readers:
        deque(reader, maxlen=0)  # A file verifies its checksum at the end.


def first_difference(one: Column, other: Column) -> tuple[int, str, str] | None:
    """Return the first index at which two columns differ, and their names there."""
    for start, (ones, others) in in_step(one, other):
        if ones != others:
            offset = next(offset for offset, name in enumerate(ones) if name != others[offset])
            return start + offset, ones[offset], others[offset]
    return None


def only_numbers(table: Table) -> bool:
    """Whether a table has only the numbers from 0, which anndata makes up for missing names."""
    return list(table) == [NAME] and first_difference(table[NAME], numbering(table[NAME].length)) is None


def telling_titles(table: Table | None) -> list[str]:
    """The titles of the columns that say something. A writer makes up the others where its format needs them."""
    if not table:
        return []
    length = table[NAME].length
    fillers = {NAME: numbering(length), GENE_IDS: table[NAME], FEATURE_TYPES: repeated(USUAL_TYPE, length)}
    return [
        title for title, column in table.items() if title not in fillers or first_difference(column, fillers[title])
    ]


def without_filler(labels: Labels) -> Labels:
    return tuple(None if table and table[NAME].may_be_filler and only_numbers(table) else table for table in labels)


def first_names(labels: Labels, count: int) -> Labels:
    """Return the first names of each column, without reading the rest."""

    def shortened(column: Column) -> Column:
        return column_of(list(itertools.islice(column, count)), column.may_be_filler)

    return tuple(table and {title: shortened(column) for title, column in table.items()} for table in labels)


def described(dimension: int, title: str) -> Message:
    """Return the words for a column in a message."""
    if title == NAME:
        return Message("the names of dimension {dimension}", dimension=dimension)
    return Message("the labels {title!r} of dimension {dimension}", title=title, dimension=dimension)


def without(characters: str, column: Column, what: Message, holder: str) -> Column:
    """Return a column that refuses a name with any of these characters, because `holder` cannot hold them."""

    def batches() -> Iterator[list[str]]:
        start = 0
        for names in column.batches():
            text = "".join(names)
            for character in filter(text.__contains__, characters):
                offset = next(offset for offset, name in enumerate(names) if character in name)
                raise unfit(names[offset], start + offset, what, holder, f"it has the character {character!r}")
            start += len(names)
            yield names

    return Column(column.length, batches)


def unfit(name: str, index: int, what: Message, holder: str, reason: str) -> FormatError:
    problem = "{holder} cannot hold {name!r}, at index {index} of {what}: {reason}; rename it, or write a .spt file"
    return FormatError(Message(problem, holder=holder, name=name[:80], index=index, what=what, reason=reason))


def given_column(names: Any, what: Message, extent: int) -> Column:
    if isinstance(names, str | bytes | Set | Mapping) or not isinstance(names, Iterable):
        raise TypeError(f"{what} must be a sequence of str, not {type(names).__name__}")
    # Indexing a pandas object would go by its own labels.
    held = names if isinstance(names, list | tuple | np.ndarray) else list(names)
    if len(held) != extent:
        problem = "`labels` has {count} of {what}, which has the extent {extent}"
        raise LayoutError(Message(problem, count=len(held), what=what, extent=extent))

    def read(start: int, stop: int) -> list[str]:
        return part.tolist() if isinstance(part := held[start:stop], np.ndarray) else list(part)

    def checked(start: int, stop: int) -> list[str]:
        try:
            "".join(batch := read(start, stop)).encode()
        except (TypeError, UnicodeEncodeError):
            for index, name in enumerate(batch, start):
                check_text(name, f"index {index} of {what}")
        return batch

    deque(batches_of_ranges(extent, checked), maxlen=0)
    return column_of_ranges(extent, read)


def check_text(name: object, where: str) -> None:
    if not isinstance(name, str):
        raise TypeError(f"{where} must be a str, not {type(name).__name__} ({name!r:.80})")
    try:
        name.encode()
    except UnicodeEncodeError:
        raise OptionError(Message("{where} is not valid Unicode: {name!r}", where=where, name=name[:80])) from None


def given_columns(item: Any, dimension: int) -> dict[str, Any]:
    """One dimension's names by their titles, which are checked."""
    if hasattr(item, "columns"):
        raise TypeError(f'the labels of dimension {dimension} are a dataframe; give {{"name": frame.index, ...}}')
    columns = item if isinstance(item, Mapping) else {NAME: item}
    if NAME not in columns:
        raise OptionError(Message('`labels` has no column "name" for dimension {dimension}', dimension=dimension))
    for title in columns:
        check_text(title, f"a title of the labels of dimension {dimension}")
        if not title:
            raise OptionError(Message("`labels` has an empty title for dimension {dimension}", dimension=dimension))
    return {NAME: columns[NAME], **columns}


def given_table(item: Any, dimension: int, extent: int) -> Table:
    columns = given_columns(item, dimension)
    return {title: given_column(names, described(dimension, title), extent) for title, names in columns.items()}


def given_titles(labels: GivenLabels | None) -> list[list[str]]:
    """The titles of each dimension's columns."""
    if isinstance(labels, str | bytes) or not isinstance(labels, Sequence | None):
        raise TypeError(f"labels must be a tuple with an item for each dimension, not {type(labels).__name__}")
    return [[] if item is None else list(given_columns(item, dimension)) for dimension, item in enumerate(labels or ())]


def given_labels(labels: GivenLabels, shape: Sequence[int]) -> Labels:
    """Check what a user gave against the shape that it is for."""
    if len(labels) != len(shape):
        problem = "`labels` has the length {count}, but the rank is {rank}; give names or None for each dimension"
        raise LayoutError(Message(problem, count=len(labels), rank=len(shape)))
    return tuple(
        None if item is None else given_table(item, dimension, shape[dimension])
        for dimension, item in enumerate(labels)
    )


def as_arrays(labels: Labels) -> LabelArrays:
    """Return the columns as arrays of objects. pandas takes those as they are, and a long name widens no other."""
    return tuple(
        {title: np.array(list(column), object) for title, column in table.items()} if table else None
        for table in labels
    )
