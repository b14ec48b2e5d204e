"""Open tensors that are turned or renumbered to fit one another, and then put end to end."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sptstore._core.errors import LayoutError, LimitError
from sptstore._core.io.flows import Flow, is_dense, limits_children, pads
from sptstore._core.io.formats import FORMATS
from sptstore._core.layout import Layout
from sptstore._core.operations import common_type, joined_shape
from sptstore._core.shapes import as_axis
from sptstore._core.tensor import Tensor
from sptstore.io.facts import TensorInfo, known_sum
from sptstore.io.joined import Joined, has_same_levels
from sptstore.io.open_file import Offsets, OpenFile, PythonFile
from sptstore.io.options import Packing, Reading
from sptstore.io.scan import settled_entries
from sptstore.io.work import Work

Stage = Callable[[Flow], Flow]


class Rearranged(PythonFile):
    """A file whose entries pass through stages, which `facts` describe the result of."""

    def __init__(self, file: OpenFile, facts: TensorInfo, stages: Sequence[Stage], keeps_padding: bool) -> None:
        self.file, self.name, self.info = file, file.name, facts
        self.stages, self.keeps_padding = stages, keeps_padding

    def flow(self, work: Work) -> Flow:
        entries = settled_entries(self.file, work, self.keeps_padding)
        for stage in self.stages:
            entries = stage(entries)
        return entries


class Part(NamedTuple):
    name: str | None
    facts: TensorInfo  # after the stages
    longest_array: int | None
    open_file: Callable[[Work], OpenFile]  # for as long as that work lasts
    is_held: bool = False  # it is a stream, whose entries had to be read ahead
    stages: tuple[Stage, ...] = ()
    layout_before_stages: Layout | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.facts.shape or ()

    @property
    def stored_layout(self) -> Layout | None:
        return self.layout_before_stages if self.stages else self.facts.layout

    @property
    def is_dense(self) -> bool:
        return self.stored_layout is not None and is_dense(self.stored_layout)

    def open(self, work: Work, keeps_padding: bool = False) -> OpenFile:
        file = self.open_file(work)
        return Rearranged(file, self.facts, self.stages, keeps_padding) if self.stages else file

    def rearranged(self, facts: TensorInfo, stage: Stage) -> "Part":
        facts = replace(facts, number_of_entries=None, symmetry=None, entries_in_triangle=None)
        return self._replace(facts=facts, stages=(*self.stages, stage), layout_before_stages=self.stored_layout)

    def turned(self) -> "Part":
        layout, names = Layout.parse("coo_unordered", 2), self.facts.dim_names and self.facts.dim_names[::-1]
        facts = replace(self.facts, shape=self.shape[::-1], layout=layout, dim_names=names)
        return self.rearranged(facts, lambda entries: entries.reorder((1, 0)))

    def renumbered(self, places: Mapping[int, Offsets | range], extents: Mapping[int, int]) -> "Part":
        """Give the indices of some dimensions new places, below their `extents`. The place -1 drops an index."""

        def stage(entries: Flow) -> Flow:
            for dimension, own in places.items():
                entries.renumber(dimension, np.asarray(own, np.int64), extents[dimension])
            return entries

        if not places:
            return self
        shape = tuple(extents.get(number, own) for number, own in enumerate(self.shape))
        old = self.facts.layout
        assert old is not None
        layout = Layout.parse("coo_unordered", old.ndim) if pads(old) or old.blocks else Layout(old.levels, old.order)
        return self.rearranged(replace(self.facts, shape=shape, layout=layout), stage)


def layout_asked_for(packing: Packing, ndim: int) -> Layout | None:
    layout = packing.get("layout")
    return Layout.parse(layout, ndim) if isinstance(layout, str) else layout


def all_have_levels(parts: Sequence[Part], layout: Layout) -> bool:
    return all(part.facts.layout and has_same_levels(part.facts.layout, layout) for part in parts)


def layout_of_whole(parts: Sequence[Part], shape: tuple[int, ...], packing: Packing) -> Layout:
    """The first file's levels, unless the whole or the other files might not fit them."""
    first = parts[0].stored_layout
    assert first is not None
    is_replaced = packing.get("layout") is not None or packing.get("duplicates") is not None
    if is_replaced and (limits_children(first) or not all_have_levels(parts, first)):
        first = Layout.parse("coo_unordered", first.ndim)
    if any(block and extent % block for extent, block in zip(shape, first.blocks or (), strict=False)):
        return Layout.parse("coo", first.ndim)
    return Layout(first.levels, first.order, blocks=first.blocks)


def shape_of_whole(parts: Sequence[Part], axis: int) -> tuple[int, ...]:
    try:
        return joined_shape([part.shape for part in parts], axis, "file")
    except LayoutError as error:
        error.path = next((part.name for part in parts if not fits(parts[0], part, axis)), None)
        raise


def facts_of_whole(parts: Sequence[Part], axis: int, packing: Packing) -> TensorInfo:
    first, shape = parts[0].facts, shape_of_whole(parts, axis)
    dtype = common_type([part.facts.dtype for part in parts])
    fields = {part.facts.field for part in parts}
    has_padding = any(part.facts.layout and pads(part.facts.layout) for part in parts)
    count = None if has_padding else known_sum(part.facts.number_of_entries for part in parts)
    field = fields.pop() if len(fields) == 1 else None
    element_type = first.element_type if len({part.facts.element_type for part in parts}) == 1 else None
    names = next(filter(None, (part.facts.dim_names for part in parts)), None)
    facts = TensorInfo(None, first.format, shape, dtype, count, layout_of_whole(parts, shape, packing), first.comment)
    return replace(facts, field=field, element_type=element_type, dim_names=names)


def fits(first: Part, part: Part, axis: int) -> bool:
    try:
        joined_shape([first.shape, part.shape], axis, "file")
    except LayoutError:
        return False
    return True


class JoinedParts(Joined):
    """What `concatenate` gives of the loaded parts: the first one's layout and comment, and a common value type."""

    def __init__(self, parts: Sequence[Part], axis: int, packing: Packing, work: Work) -> None:
        self.parts, facts = parts, facts_of_whole(parts, axis, packing)
        super().__init__(facts, len(parts), as_axis(axis, len(facts.shape or ())), is_sorted=False)
        self.stays_dense = parts[0].is_dense and is_dense(layout_asked_for(packing, self.ndim) or self.layout)
        self.keeps_padding = self.stays_dense or self.interleaves()
        if not self.fits_layout(work):
            self.layout = Layout.parse("coo", self.ndim)
            self.info = replace(facts, layout=self.layout)

    def are_alike(self) -> bool:
        return all_have_levels(self.parts, self.layout)

    def interleaves(self) -> bool:
        """Whether the whole has the very slots of the parts, and so their padding and the signs of its zeros."""
        *above, level = self.layout.levels[: self.layout.order.index(self.axis) + 1]
        return self.are_alike() and all(each.is_dense for each in above) and not level.is_structured

    def fits_layout(self, work: Work) -> bool:
        """Where a level has room for only so many entries, it takes a pass to tell."""
        is_limited = limits_children(self.layout) or any(level.is_structured for level in self.layout.levels)
        if not is_limited or self.interleaves():
            return True
        try:
            # A whole that is too large for memory may still be wanted in part.
            with suppress(LimitError), work.step() as step:
                self.engine(step).pieces(step).try_layout()
        except LayoutError:
            return False
        return True

    def open_part(self, number: int, work: Work) -> OpenFile:
        return self.parts[number].open(work, keeps_padding=self.stays_dense)

    def longest_array(self) -> int | None:
        return known_sum(part.longest_array for part in self.parts)

    def has_one_layout(self) -> bool:
        """Whether the files can be read again, and their arrays need only be put together."""
        keeps_slots = self.interleaves() if pads(self.layout) else self.are_alike()
        return keeps_slots and not any(part.is_held for part in self.parts)

    def has_pieces(self) -> bool:
        stores_levels = all(FORMATS[part.facts.format].is_lazy for part in self.parts)
        return super().has_pieces() and stores_levels and self.has_one_layout()

    def load(self, work: Work) -> Tensor | None:
        """Parts of one layout are joined as they are stored. Any others may have duplicates to merge."""
        if not self.has_one_layout():
            return None
        step, tensors = work.within(), []
        for number in range(self.count):
            # Each part is cast by itself, so that an inexact value is blamed on its file.
            tensors.append(self.turn_to(number, step).read(step, Reading(dtype=self.info.dtype)))
            if not has_same_levels(tensors[-1].layout, self.layout):
                return None
        # The widths are chosen anew, as they are when the entries stream.
        return self.concatenated(tensors, work).to_layout(self.layout, threads=work.call.threads)
