"""Files of any formats, joined along an axis."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from sptstore._core.errors import FormatError, LayoutError
from sptstore._core.layout import Layout
from sptstore._core.operations import common_type, joined_shape
from sptstore._core.shapes import as_axis
from sptstore._core.tensor import Tensor
from sptstore.io.facts import TensorInfo
from sptstore.io.joined import Joined, has_same_levels
from sptstore.io.leftovers import warn_of_leftovers
from sptstore.io.native.flows import pads
from sptstore.io.open_file import OpenFile
from sptstore.io.options import Reading
from sptstore.io.streams import Place, name_of, path_of
from sptstore.io.table import open_tensor
from sptstore.io.work import Work


class Part(NamedTuple):
    place: Place
    facts: TensorInfo
    longest_array: int | None
    held: OpenFile | None  # where it could not be opened again


def surveyed(place: Place, work: Work, reading: Reading) -> Part:
    path = path_of(place)
    opens_again = path is not None and (os.path.isfile(path) or os.path.isdir(path))
    step = work.within()
    file = open_tensor(place, step, reading)
    warn_of_leftovers(place, reading.key, file)
    engine = file.engine(step)
    longest = engine.longest_array
    if file.describe().dtype is None:
        raise FormatError("the values are not numbers of a type that a tensor can have", file.name)
    if not opens_again:
        engine.hold(step)
        return Part(place, file.describe(), longest, file)
    if file.describe().shape is None:
        longest = sum(len(columns[-1]) for columns in engine.entries(step, "unchecked"))
    facts = file.describe()
    step.close()
    return Part(place, facts, longest, None)


def facts_of_whole(parts: Sequence[Part], axis: int) -> TensorInfo:
    first, counts = parts[0].facts, [part.facts.number_of_entries for part in parts]
    assert first.layout is not None
    shapes = [part.facts.shape or () for part in parts]
    try:
        shape = joined_shape(shapes, axis, "file")
    except LayoutError as error:
        error.path = next((name_of(part.place) for part in parts if not fits(shapes[0], part, axis)), None)
        raise
    layout = Layout(first.layout.levels, first.layout.order, blocks=first.layout.blocks)
    dtype = common_type([part.facts.dtype for part in parts])
    fields = {part.facts.field for part in parts}
    count = None if None in counts or pads(layout) else sum(count or 0 for count in counts)
    field = fields.pop() if len(fields) == 1 else None
    element_type = first.element_type if len({part.facts.element_type for part in parts}) == 1 else None
    return TensorInfo(
        None, first.format, shape, dtype, count, layout, first.comment, field=field, element_type=element_type
    )


def fits(first: tuple[int, ...], part: Part, axis: int) -> bool:
    try:
        joined_shape([first, part.facts.shape or ()], axis, "file")
    except LayoutError:
        return False
    return True


class JoinedFiles(Joined):
    """What `concatenate` gives of the loaded files: the first one's layout and comment, and a common value type."""

    def __init__(self, places: Sequence[Place], axis: int, work: Work, reading: Reading) -> None:
        work.meter.part = 0, len(places)
        self.reading, self.parts = reading, [surveyed(place, work, reading) for place in places]
        facts = facts_of_whole(self.parts, axis)
        super().__init__(facts, len(places), as_axis(axis, len(facts.shape or ())), is_sorted=False)

    def open_part(self, number: int, work: Work) -> OpenFile:
        part = self.parts[number]
        return part.held or open_tensor(part.place, work, self.reading)

    def longest_array(self) -> int | None:
        lengths = [part.longest_array for part in self.parts]
        return None if None in lengths else sum(length or 0 for length in lengths)

    def most_entries(self) -> int | None:
        return self.longest_array()

    def load(self, work: Work) -> Tensor | None:
        """Parts of one layout are joined as they are stored. Any others may have duplicates to merge."""
        layouts = [part.facts.layout for part in self.parts]
        if pads(self.layout) or any(part.held for part in self.parts):
            return None
        if not all(layout and has_same_levels(layout, self.layout) for layout in layouts):
            return None
        step, tensors = work.within(), []
        for number in range(self.count):
            tensors.append(self.turn_to(number, step).read(step))
            if not has_same_levels(tensors[-1].layout, self.layout):
                return None
        return self.concatenated(tensors, work)
