"""An open matrix that takes its labels and its dimension names from the lists beside it."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

from sptstore._core.errors import FormatError, LayoutError, Message
from sptstore.io.adapters.container import Container
from sptstore.io.adapters.lists.conventions import Lists
from sptstore.io.caching import cached_property
from sptstore.io.facts import CELLS, FEATURES, DimNames, TensorInfo
from sptstore.io.labels.lists import WrongLengthError
from sptstore.io.labels.names import NAME, Column, Labels, Table, end_to_end, with_suffix
from sptstore.io.open_file import OpenFile, Wrapped
from sptstore.io.options import Reading
from sptstore.io.streams import Place, Source
from sptstore.io.urls import RemoteFile, is_url
from sptstore.io.work import Work

COMPARED_AT_ONCE = 1 << 20
MOST_HEADING_LINES = 5
OR_NONE = "give `labels` the right list, or `labels=False` for the matrix alone"


def have_same_content(one: Place, other: Place) -> bool:
    with ExitStack() as stack:
        sources = Source(one, stack), Source(other, stack)
        while True:
            pieces = [source.read(COMPARED_AT_ONCE) for source in sources]
            if pieces[0] != pieces[1] or not pieces[0]:
                return pieces[0] == pieces[1]


def only_one(container: Container, names: Sequence[str], advice: Message) -> str:
    """The first of several members for one purpose. An unpacked copy may lie beside a file, but must not differ."""
    for other in names[1:]:
        if not have_same_content(container.open(names[0]), container.open(other)):
            problem = Message("{one} and {other} differ; {advice}", one=names[0], other=other, advice=advice)
            raise FormatError(problem, container.name or None)
    return names[0]


def in_blocks(column: Column, suffixes: Sequence[str]) -> Column:
    """The names once with each suffix."""
    return end_to_end([with_suffix(column, suffix) for suffix in suffixes])


class ListedMatrix(Wrapped):
    """`find` is asked only once the labels or the facts are, so that loading costs nothing more.

    `reading` may have the caller's own list, or None, for each dimension.
    """

    def __init__(
        self,
        file: OpenFile,
        work: Work,
        container: Container,
        find: Callable[[], Lists | None],
        reading: Reading,
    ) -> None:
        super().__init__(file)
        self.work, self.container, self.find = work, container, find
        self.given, self.storage_options = reading.get("lists", ()), reading.get("storage_options")
        self.known_labels: Labels | None = None

    @cached_property
    def lists(self) -> Lists | None:
        return self.find() if self.file.ndim == 2 else None

    def describe(self) -> TensorInfo:
        """The matrix's own dimension names, or those of the caller, outrank the convention's."""
        facts = self.file.describe()
        if facts.dim_names or self.lists is None:
            return facts
        return replace(facts, dim_names=self.lists.convention.dim_names)

    @property
    def roles(self) -> DimNames:
        """What each dimension's list is a list of."""
        names = self.describe().dim_names or (None,) * self.ndim
        if self.lists is None or set(names) == {CELLS, FEATURES}:
            return names
        usual = self.lists.convention.dim_names
        return usual[::-1] if usual[0] == names[1] or usual[1] == names[0] else usual

    def check_unchanged(self) -> None:
        """Refuse lists that may be another matrix's. A writer moves the matrix away before it moves the lists."""
        if self.name is None or not (stamp := self.work.versions.stamps.get(self.name)):
            return
        with suppress(FileNotFoundError):
            if ((status := os.stat(self.name)).st_dev, status.st_ino) == stamp.identity:
                return
        raise FormatError("the matrix was replaced while it was read", self.name)

    def opener(self, members: list[str], expected: str) -> Callable[[], Place]:
        if not members:
            problem = "the matrix has no {expected} beside it, compressed or not; " + OR_NONE
            raise FormatError(Message(problem, expected=expected), self.name)
        member = only_one(self.container, members, Message("give `labels` the right one, or move the other away"))
        return partial(self.container.open, member)

    def openers(self, dimension: int, role: str | None) -> list[Callable[[], Place]]:
        """For a dimension's list, and then for any list of its symbols."""
        if self.given and (path := self.given[dimension]) is not None:
            return [lambda: self.work.enter_context(RemoteFile(path, self.storage_options)) if is_url(path) else path]
        if (lists := self.lists) is None:
            return []
        if role == CELLS:
            return [self.opener(lists.cells, lists.expected[0])]
        return [self.opener(members, lists.expected[1]) for members in (lists.features, *filter(None, [lists.symbols]))]

    def length_error(self, error: WrongLengthError, dimension: int, shape: tuple[int, ...]) -> FormatError:
        what = ("rows", "columns")[dimension] if len(shape) == 2 else f"indices in dimension {dimension}"
        advice = Message(OR_NONE)
        if len(shape) == 2 and error.count == shape[1 - dimension]:
            if self.given and self.given[dimension] is not None:
                advice = Message("`labels` takes the list of the rows first")
            else:
                order = ",".join(map(str, self.roles[::-1]))
                advice = Message("set `dim_names` to {order} if the matrix is stored that way round", order=order)
        if 0 < error.count - shape[dimension] <= MOST_HEADING_LINES:
            advice = Message("if it starts with a heading, remove that, and otherwise {advice}", advice=advice)
        problem = "the list has {count} names, but the matrix has {extent} {what}; {advice}"
        message = Message(problem, count=error.count, extent=shape[dimension], what=what, advice=advice)
        return FormatError(message, error.name)

    def read_table(self, dimension: int, role: str | None, extent: int, work: Work) -> Table | None:
        from sptstore.io.labels.columns import NameList  # Its patterns take long to compile.

        lists = [NameList(opener, role, extent, work, self.check_unchanged) for opener in self.openers(dimension, role)]
        if not lists:
            return self.file.stored_labels(work)[dimension]
        longer = (os.path.basename(each.name or "") for each in lists if each.form.has_more)
        self.lost_labels = [*self.lost_labels, *(f"the further fields of {name}" for name in longer)]
        return lists[0].table() | {NAME: lists[-1].table()[NAME]}

    def read_labels(self, work: Work) -> Labels:
        shape, tables = self.whole_shape(work), list[Table | None]()
        if len(self.given) not in (0, len(shape)):
            problem = "`labels` has {count} lists, but the rank is {rank}; give one, or none, for each dimension"
            raise LayoutError(Message(problem, count=len(self.given), rank=len(shape)))
        self.lost_labels = []
        for dimension, role in enumerate(self.roles):
            try:
                tables.append(self.read_table(dimension, role, shape[dimension], work))
            except WrongLengthError as error:
                blocks = self.lists.convention.blocks if self.lists and role == FEATURES else ()
                if not blocks or error.count * len(blocks) != shape[dimension]:
                    raise self.length_error(error, dimension, shape) from None
                table = self.read_table(dimension, role, error.count, work) or {}
                tables.append({title: in_blocks(column, blocks) for title, column in table.items()})
        return tuple(tables)

    def stored_labels(self, work: Work) -> Labels:
        if not self.given and self.lists is None:
            return super().stored_labels(work)
        self.known_labels = self.known_labels or self.read_labels(work)
        return self.known_labels
