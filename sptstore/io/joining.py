"""Files of any formats, joined along an axis with their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from sptstore._core.errors import FormatError, LayoutError, Message, OptionError, message_of, set_message
from sptstore._core.shapes import as_axis
from sptstore.io.caching import cached_property
from sptstore.io.facts import CELLS, DimNames
from sptstore.io.inputs import Input
from sptstore.io.labels.aligning import Alignment, aligned_table, alignment_of
from sptstore.io.labels.joining import Labelled, digest_of, joined_table, labelled, shared_table
from sptstore.io.labels.names import Column, Labels, column_of
from sptstore.io.leftovers import is_chosen, key_of_tensor, warn_of_leftovers
from sptstore.io.open_file import OpenFile
from sptstore.io.opening import opens_again
from sptstore.io.options import Packing
from sptstore.io.parts import JoinedParts, Part, shape_of_whole
from sptstore.io.work import Work

BYTES_FOR_A_NAME = 64  # in a list of str, besides its characters
SHARE_FOR_LABELS = 8  # The labels that are kept in memory may take this fraction of the limit.


def chosen_axis(axis: int | str | None, names: DimNames | None) -> int:
    if axis in (None, "auto") and CELLS in (names or ()):
        axis = CELLS
    if axis is None:
        raise OptionError(Message("a list of files needs `concat_axis`, the dimension to join them along"))
    if not isinstance(axis, str):
        return axis
    if names and names.count(axis) == 1:
        return names.index(axis)
    if axis == "auto":
        return 0
    problem = "`concat_axis` is {axis!r}, but the files' dimensions {have}; give its number"
    have = f"are {', '.join(name or 'unnamed' for name in names)}" if names else "have no names"
    raise OptionError(Message(problem, axis=axis, have=have))


class LabelKeeper:
    """Keeps the files' labels in memory while there is room, and a list that several files have only once."""

    def __init__(self, work: Work) -> None:
        self.work, self.room = work, work.budget.limit // SHARE_FOR_LABELS
        self.latest: dict[tuple[int, str], tuple[list[str], int, Column]] = {}

    def kept(self, dimension: int, title: str, column: Column) -> Column | None:
        earlier, allowed, same = self.latest.get((dimension, title), (None, 0, column))
        names, size = list[str](), BYTES_FOR_A_NAME * column.length
        batches = column.batches()
        while size <= max(self.room, allowed) and (batch := next(batches, None)) is not None:
            names += batch
            size += len("".join(batch))
        if size <= allowed and names == earlier and same.may_be_filler == column.may_be_filler:
            return same
        if size > self.room:
            return None
        self.room -= size
        self.latest[dimension, title] = names, size, (held := column_of(names, column.may_be_filler))
        return held

    def labels_of(self, source: Input, file: OpenFile, work: Work) -> Labels:
        """Return columns that outlast the open file. Reading one that is not kept opens the file again."""

        def batches(dimension: int, title: str) -> Iterator[list[str]]:
            with self.work.apart() as again:
                yield from (source.open(again).stored_labels(again)[dimension] or {})[title].batches()

        def lasting(dimension: int, title: str, column: Column) -> Column:
            return self.kept(dimension, title, column) or replace(column, batches=partial(batches, dimension, title))

        return tuple(
            table and {title: lasting(dimension, title, column) for title, column in table.items()}
            for dimension, table in enumerate(file.stored_labels(work))
        )


class Survey(NamedTuple):
    part: Part
    labels: Labels
    left_behind: Sequence[str]
    name: str | None  # of the file that holds those
    key: str | None  # with which the join would take this tensor alone


def key_in_join(source: Input, file: OpenFile) -> str | None:
    from sptstore.io.adapters.containers.reader import Contained
    from sptstore.io.adapters.containers.samples import is_pattern, key_for_all_samples

    given = source.reading.get("key")
    if isinstance(file, Contained) and opens_again(source.place) and (given is None or is_pattern(given)):
        return key_for_all_samples(file, given)
    return key_of_tensor(file)


def warn_of_all_leftovers(surveys: Sequence[Survey]) -> None:
    """A join has one key for all its files, so it advises only one that suits them all."""
    key, *others = {survey.key for survey in surveys}
    for survey in surveys:
        warn_of_leftovers(survey.name, (), survey.left_behind, None if others else key)


def surveyed(source: Input, work: Work, keeper: LabelKeeper | None) -> Survey:
    """Learn what a join needs of a file before its entries. Without a `keeper`, that is none of its labels."""
    is_stream = not opens_again(source.place)
    step = work.within()
    file = source.open(step)
    if file.describe().dtype is None:
        raise FormatError("the values are not numbers of a type that a tensor can have", file.name)
    is_alone = source.is_bare or is_chosen(file, source.place, source.reading.get("key"))
    left_behind = () if is_alone else file.left_behind()
    labels = keeper.labels_of(source, file, step) if keeper else (None,) * file.ndim
    longest = (engine := file.engine(step)).longest_array
    if is_stream:
        engine.hold(step)
    elif file.describe().shape is None:
        longest = engine.entries(step, "unchecked").count()
    part = Part(source.name, file.describe(), longest, source.open, is_stream)
    survey = Survey(part, labels, left_behind, file.name, key_in_join(source, file))
    if not is_stream:
        step.close()
    return survey


class JoinedFiles(JoinedParts):
    """The files, turned the way of the first that names its dimensions, and aligned as `join` says."""

    def __init__(
        self, inputs: Sequence[Input], axis: int | str | None, join: str, work: Work, packing: Packing, has_labels: bool
    ) -> None:
        keeper = LabelKeeper(work) if has_labels or join != "exact" else None
        surveys = [surveyed(source, work, keeper) for source in inputs]
        warn_of_all_leftovers(surveys)
        parts, labels = [survey.part for survey in surveys], [survey.labels for survey in surveys]
        names = next(filter(None, (part.facts.dim_names for part in parts)), None)
        for number, part in enumerate(parts):
            if (own := part.facts.dim_names) and len(own) == 2 and own != names and own[::-1] == names:
                parts[number], labels[number] = part.turned(), labels[number][::-1]
        axis = as_axis(chosen_axis(axis, names), len(parts[0].shape))
        self.join, self.samples = join, [source.sample for source in inputs] if names and names[axis] == CELLS else None
        digest = cache(digest_of)
        files = [
            labelled(part.name or f"file {number}", own, axis, digest)
            for number, (part, own) in enumerate(zip(parts, labels, strict=True))
        ]
        # Files of different ranks are refused below.
        self.dimensions: list[Sequence[Labelled]] = list(zip(*files, strict=False))
        self.alignments: dict[int, Alignment] = {
            dimension: found
            for dimension, tables in enumerate(self.dimensions)
            if dimension != axis and (found := alignment_of(tables, dimension, join))
        }
        extents = {dimension: alignment.extent for dimension, alignment in self.alignments.items()}
        parts = [
            part.renumbered({dimension: each.places[number] for dimension, each in self.alignments.items()}, extents)
            for number, part in enumerate(parts)
        ]
        try:
            shape_of_whole(parts, axis)
        except LayoutError as error:
            if join == "exact" and any(all(each.digests for each in tables) for tables in self.dimensions):
                set_message(error, Message("{cause}; set `join` to inner or outer", cause=message_of(error)))
            raise
        super().__init__(parts, axis, packing, work)

    @cached_property
    def joined_labels(self) -> Labels:
        self.lost_labels = lost = list[str]()
        tables = []
        for dimension, parts in enumerate(self.dimensions):
            if dimension == self.axis:
                tables.append(joined_table(parts, dimension, self.join, self.samples, lost))
            elif alignment := self.alignments.get(dimension):
                tables.append(aligned_table(parts, dimension, alignment, lost))
            else:
                tables.append(shared_table(parts, dimension, lost))
        return tuple(tables)

    def stored_labels(self, _work: Work) -> Labels:
        return self.joined_labels
