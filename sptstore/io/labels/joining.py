"""The labels of tensors that are joined."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from sptstore._core.errors import FormatError, Message
from sptstore.io.labels.names import GENE_IDS, NAME, Column, Labels, Table, described, first_difference, only_numbers


class Labelled(NamedTuple):
    name: str  # of its file
    labels: Labels


def end_to_end(columns: Sequence[Column]) -> Column:
    length = sum(column.length for column in columns)
    return Column(length, lambda: itertools.chain.from_iterable(column.batches() for column in columns))


def joined_table(parts: Sequence[Labelled], dimension: int, lost: list[str]) -> Table | None:
    """The columns that every part has."""
    tables = [part.labels[dimension] or {} for part in parts]
    if all(only_numbers(table) for table in tables if table):
        return None
    joined = {}
    for title in dict.fromkeys(title for table in tables for title in table):
        if lacking := [part.name for part, table in zip(parts, tables, strict=True) if title not in table]:
            lost.append(f"{described(dimension, title)} (which {lacking[0]} lacks)")
        else:
            joined[title] = end_to_end([table[title] for table in tables])
    return joined or None


def shared_table(parts: Sequence[Labelled], dimension: int, lost: list[str]) -> Table | None:
    """The columns that any part has. Those that identify an index must agree, since entries are joined by position."""
    named = [(part.name, table) for part in parts if (table := part.labels[dimension]) and not only_numbers(table)]
    shared = {}
    for title in dict.fromkeys(title for _name, table in named for title in table):
        (first_name, first), *others = [(name, table[title]) for name, table in named if title in table]
        differences = ((name, found) for name, column in others if (found := first_difference(first, column)))
        if (difference := next(differences, None)) is None:
            shared[title] = first
        elif title in (NAME, GENE_IDS):
            other_name, (index, ours, theirs) = difference
            problem = (
                "{what} differ: index {index} is {ours!r} in {first} and {theirs!r} in {other}; "
                "select the same ones from each file first, or join by position with `labels=False`"
            )
            fields = {"index": index, "ours": ours[:80], "theirs": theirs[:80], "first": first_name}
            raise FormatError(Message(problem, what=described(dimension, title), other=other_name, **fields))
        else:
            lost.append(f"{described(dimension, title)} (which differ in {difference[0]})")
    return shared or None


def joined(parts: Sequence[Labelled], axis: int, lost: list[str]) -> Labels:
    """The parts' shapes fit together. What cannot be carried over is added to `lost`."""
    return tuple(
        (joined_table if dimension == axis else shared_table)(parts, dimension, lost)
        for dimension in range(len(parts[0].labels))
    )
