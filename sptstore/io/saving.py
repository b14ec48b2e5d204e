"""A place to write, and writing a tensor there."""

import os
from contextlib import suppress
from functools import partial
from typing import Any

from sptstore._core.errors import FormatError, Message, OptionError
from sptstore._core.io.flows import Pieces, pieces_of
from sptstore._core.io.formats import FORMATS, format_of_name
from sptstore._core.io.labels import EngineLabels
from sptstore._core.io.target import EngineTarget, orientation_of
from sptstore._core.layout import Layout
from sptstore._core.tensor import Literal, Tensor
from sptstore.io.adapter import Saving, adapter_of
from sptstore.io.facts import ConversionReport, DimNames
from sptstore.io.labels.engine import from_engine, titles_to_engine
from sptstore.io.labels.names import described, given_labels, given_titles
from sptstore.io.old_file import describe_old_file
from sptstore.io.opening import owner_of
from sptstore.io.options import GivenLabels, Reading, Running, Writing, format_name
from sptstore.io.streams import Place, binary_file, is_group, name_of, path_of
from sptstore.io.urls import is_url
from sptstore.io.work import Work


def with_format(place: Place, writing: Writing) -> Writing:
    """The options, with the format of a library's object or of a folder, and the key as that format writes it."""
    path, named = path_of(place), FORMATS.get(format_name("format", writing.get("format")) or "")
    if named is None and "format" in writing:
        return writing  # The engine refuses the unknown name.
    format = (owner_of(place, named) if is_group(place) else None) or named or format_of_name(name_of(place), True)
    if format is None and path is not None:
        folders = (each for each in FORMATS.values() if each.is_folder)
        format = next((each for each in folders if (is_meant := adapter_of(each).is_meant_by) and is_meant(path)), None)
    if format is None:
        return writing
    normal_key = adapter_of(format).normal_key
    return writing | {
        "format": writing.get("format") if format is named else format.name,
        "key": normal_key(writing.get("key")) if normal_key else writing.get("key"),
    }


def is_terminal(place: Place) -> bool:
    with suppress(AttributeError, ValueError):
        return bool(place.isatty())  # type: ignore[union-attr]
    return False


class Target:
    """A place and the options to write there, which its format has accepted.

    `naming` has the call's `dim_names` and `axes`, which say which way round its `labels` are.
    """

    def __init__(
        self, place: Place, writing: Writing, labels: GivenLabels | None = None, naming: Reading | None = None
    ) -> None:
        if is_url(place):
            raise OptionError(Message("a URL can only be read; write a local file, and upload that"))
        if path_of(place) is None and not is_group(place):
            binary_file(place, "write")
        self.place, self.path, self.writing = place, path_of(place), with_format(place, writing)
        self.name, titles, naming = None if is_group(place) else name_of(place), given_titles(labels), naming or {}
        options = {
            **self.writing,
            "format": format_name("format", self.writing.get("format")),
            "labels": any(titles) or None,
        }
        describe_old = partial(describe_old_file, str(self.path), self.writing.get("key"))
        self.engine = EngineTarget(self.name, self.path, options, describe_old)
        self.format = self.engine.format
        self.adapter = adapter_of(self.format)
        self.stored: tuple[Layout, int] | None = None
        if not self.format.is_text and is_terminal(place):
            raise OptionError(Message("the output is not text, so it is not written to a terminal"))
        if self.adapter.check_writing:
            self.adapter.check_writing(place, self.writing)
        # The dimensions that a matrix must have there, and those that the call's own arguments show.
        self.dim_names = self.adapter.dim_names(place, self.writing) if self.adapter.dim_names else None
        self.given_names: DimNames | None = None
        if self.dim_names:
            self.engine.orient(self.dim_names)
            if "axes" not in naming:
                self.given_names = orientation_of(naming.get("dim_names"), titles_to_engine(titles))
        self.turns_given = self.given_names not in (None, self.dim_names)
        if self.turns_given and labels is not None:
            labels, titles = labels[::-1], titles[::-1]
        self.given_labels = labels
        if any(titles):
            self.check_titles(titles)
            self.engine.set_labels(titles_to_engine(titles))

    def check_titles(self, titles: list[list[str]]) -> None:
        for dimension, own in enumerate(titles):
            if lost := [title for title in own if not self.engine.holds_label(dimension, title)]:
                what = described(dimension, lost[0])
                raise FormatError(
                    Message("{title} files cannot hold {what}", title=self.format.title, what=what), self.name
                )

    def size(self) -> int | None:
        """The bytes of the files that hold the tensor, or None for a stream."""
        if self.path is not None and self.adapter.files_of:
            with self.adapter.turn_at(self.path):
                return sum(map(os.path.getsize, self.adapter.files_of(self.path, self.writing.get("key"))))
        return os.path.getsize(self.path) if self.path is not None and os.path.isfile(self.path) else None

    def report(
        self, work: Work, shape: tuple[int, ...], dtype: Any, layout: Layout | None, entries: int
    ) -> ConversionReport:
        """The summary of a conversion that has been written here, and was neither mirrored nor turned."""
        return ConversionReport(
            shape=shape,
            dtype=dtype,
            layout=layout,
            entries=entries,
            merged=work.call.merged,
            expanded=None,
            turned_to=None,
            spilled=work.call.has_spilled,
            size=self.size(),
        )

    def with_temp_dir(self, running: Running) -> Running:
        """By default spill files go beside the target, where there must be room for about as much."""
        path = self.path
        if "temp_dir" in running or path is None:
            return running
        if os.path.isdir(path):
            return running | {"temp_dir": path}
        if os.path.exists(path) and not os.path.isfile(path):
            return running
        return running | {"temp_dir": os.path.dirname(os.path.realpath(path))}

    def note_stored(self, layout: Layout, entries: int) -> None:
        self.stored = layout, entries

    def write(self, tensor: Pieces | Any, work: Work, carried: EngineLabels | None = None) -> None:
        """Hand the tensor to the format's writer. `carried` are a source's labels, where the caller gave none."""
        assert self.adapter.write is not None
        work.call.path = self.name
        if self.given_labels is not None:
            labels, carried = given_labels(self.given_labels, tensor.shape), None
        else:
            labels = from_engine(carried, tensor.ndim) if carried is not None and carried.columns() else ()
        self.adapter.write(
            Saving(self.place, self.writing, work, self.engine, tensor, self.note_stored, labels, carried)
        )

    def save(self, tensor: Tensor | Literal, work: Work) -> None:
        """Write a tensor that is in memory."""
        self.engine.dim_names(len(tensor.shape))  # Wrong names are refused before the matrix is turned by them.
        self.engine.inspect()
        self.engine.check_annotations()
        if isinstance(tensor, Literal) and not self.format.takes_literals:
            tensor = tensor.to_tensor(threads=work.call.threads)
        if self.turns_given and isinstance(tensor, Tensor):
            tensor = tensor.transpose()
        self.write(tensor if isinstance(tensor, Literal) else pieces_of(tensor, work), work)
