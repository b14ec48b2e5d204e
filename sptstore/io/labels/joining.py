"""The labels of tensors that are put side by side: the parts of a join, or a new layer and its AnnData."""

import hashlib
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sptstore._core.errors import FormatError, Message
from sptstore.io.labels.names import (
    GENE_IDS,
    NAME,
    SAMPLE,
    Column,
    Labels,
    Table,
    described,
    end_to_end,
    first_difference,
    only_numbers,
    repeated,
    with_suffix,
)
from sptstore.io.labels.samples import collide


class Labelled(NamedTuple):
    """One dimension of one of the files that are joined."""

    name: str  # of the file
    table: Table
    is_numbered: bool  # it has only the numbers that anndata makes up
    digests: dict[str, bytes]  # of each column, unless the files are joined along this dimension


def digest_of(column: Column) -> bytes:
    digest = hashlib.sha256()
    for names in column.batches():
        text = "\0".join([*names, ""]).encode()
        if text.count(0) > len(names):  # UTF-8 has no byte 255, so it can stand for a NUL inside a name.
            text = b"".join(name.encode().replace(b"\0", b"\xff") + b"\0" for name in names)
        digest.update(text)
    return digest.digest()


def labelled(name: str, labels: Labels, axis: int, digest: Callable[[Column], bytes]) -> list[Labelled]:
    """Read what a join compares of a file, so that the file need not be open beside the others."""
    return [
        Labelled(
            name,
            table,
            only_numbers(table),
            {} if dimension == axis else {title: digest(column) for title, column in table.items()},
        )
        for dimension, table in enumerate(table or {} for table in labels)
    ]


def has_numbers(column: Column) -> bool:
    """Whether any name is a number. The numbers that anndata makes up are then names like any other."""
    return any(any(map(str.isdecimal, names)) for names in column.batches())


def identifying_columns(table: Table, other: Table) -> Table:
    """Return the names and the gene IDs, without made-up numbers and without IDs that only repeat the names."""
    columns = {title: table[title] for title in (NAME, GENE_IDS) if title in table}
    if GENE_IDS in columns and first_difference(table[NAME], table[GENE_IDS]) is None:
        del columns[GENE_IDS]
    if only_numbers({NAME: table[NAME]}) and not has_numbers(other[NAME]):
        del columns[NAME]
    return columns


def tells_apart(identifiers: Column, one: Column, other: Column) -> bool:
    """Whether each index at which two columns differ has an identifier that no other index has."""
    hashes = np.fromiter(map(hash, identifiers), np.int64, identifiers.length)
    hashes.sort()
    twice = set(hashes[1:][hashes[1:] == hashes[:-1]].tolist())
    triples = zip(identifiers, one, other, strict=True)
    return not twice or all(ours == theirs or hash(each) not in twice for each, ours, theirs in triples)


def disagreement(one: Table, other: Table) -> tuple[str, int, str, str] | None:
    """Return a title, an index and its two labels, if two tables may not describe the same things in the same order.

    Gene IDs decide where both have them. Names may differ where identifiers agree, since either side may go by gene
    IDs, or have made its names unique.
    """
    ours, theirs = identifying_columns(one, other), identifying_columns(other, one)
    if GENE_IDS in ours and GENE_IDS in theirs and (found := first_difference(ours[GENE_IDS], theirs[GENE_IDS])):
        return GENE_IDS, *found
    if not ours or not theirs or (found := first_difference(one[NAME], other[NAME])) is None:
        return None
    for column, other_column in itertools.product(ours.values(), theirs.values()):
        if first_difference(column, other_column) is None and tells_apart(column, one[NAME], other[NAME]):
            return None
    return NAME, *found


def with_samples(tables: Sequence[Table], samples: Sequence[str]) -> list[Table]:
    """Add the column of samples to each table that lacks one. If names collide, add the sample to every name."""
    have_suffix = collide(table[NAME] for table in tables)
    return [
        table
        | {NAME: with_suffix(table[NAME], f"_{sample}") if have_suffix else table[NAME]}
        | {SAMPLE: table.get(SAMPLE) or repeated(sample, table[NAME].length)}
        for table, sample in zip(tables, samples, strict=True)
    ]


def joined_table(
    parts: Sequence[Labelled], dimension: int, join: str, samples: Sequence[str] | None, lost: list[str]
) -> Table | None:
    """Return the columns that every part has, or in an outer join any part, end to end. Cells have `samples`."""
    if all(part.is_numbered for part in parts if part.table):
        return None
    tables = [{} if part.is_numbered and part.table[NAME].may_be_filler else part.table for part in parts]
    if samples and all(tables):
        tables = with_samples(tables, samples)
    joined = {}
    for title in dict.fromkeys(title for table in tables for title in table):
        lacking = [part.name for part, table in zip(parts, tables, strict=True) if title not in table]
        if lacking and not (join == "outer" and all(tables)):
            lost.append(f"{described(dimension, title)} (which {lacking[0]} lacks)")
        else:
            joined[title] = end_to_end([table.get(title) or repeated("", table[NAME].length) for table in tables])
    return joined or None


def has_same_ids(parts: Sequence[Labelled]) -> bool:
    """Whether the files have the same gene IDs, and each ID stands for one index."""
    if len({part.digests.get(GENE_IDS) for part in parts}) > 1 or GENE_IDS not in (table := parts[0].table):
        return False
    return len(set(map(hash, table[GENE_IDS]))) == table[GENE_IDS].length


def shared_table(parts: Sequence[Labelled], dimension: int, lost: list[str]) -> Table | None:
    """Return the columns that any part has. Entries are joined by position, so gene IDs or else names must agree."""
    named = [part for part in parts if part.table and not part.is_numbered]
    if any(part.is_numbered for part in parts) and named and has_numbers(named[0].table[NAME]):
        named = [part for part in parts if part.table]
    shared = {}
    for title in dict.fromkeys(title for part in named for title in part.table):
        first, *others = [part for part in named if title in part.table]
        other = next((part for part in others if part.digests[title] != first.digests[title]), None)
        if other is None or (difference := first_difference(first.table[title], other.table[title])) is None:
            shared[title] = first.table[title]
        elif title == GENE_IDS or (title == NAME and not has_same_ids(named)):
            index, ours, theirs = difference
            problem = (
                "{what} differ: index {index} is {ours!r} in {first} and {theirs!r} in {other}; "
                "set `join` to inner or outer, or join by position with `labels=False`"
            )
            fields = {"index": index, "ours": ours[:80], "theirs": theirs[:80], "first": first.name}
            raise FormatError(Message(problem, what=described(dimension, title), other=other.name, **fields))
        else:
            lost.append(f"{described(dimension, title)} (which differ in {other.name})")
            shared |= {NAME: first.table[NAME]} if title == NAME else {}
    return shared or None
