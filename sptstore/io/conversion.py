"""Python's side of a conversion: it opens the sources, calls the engine's convert, and reports what was left behind."""

import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sptstore._core.errors import FormatError, LayoutError, Message, OptionError, on_side
from sptstore._core.extras import require
from sptstore._core.io.flows import Pieces
from sptstore._core.io.labels import EngineLabels
from sptstore._core.io.output import is_replaced
from sptstore._core.io.target import orientation_of
from sptstore.io.facts import CELLS_BY_FEATURES, FEATURES_BY_CELLS, ConversionReport
from sptstore.io.inputs import Input, Sources, inputs_of, is_dict, only_input
from sptstore.io.joining import JoinedFiles
from sptstore.io.labels.engine import titles_to_engine
from sptstore.io.labels.names import SAMPLE, described, telling_titles
from sptstore.io.lazy import LazyTensor, file_of, path_of_lazy
from sptstore.io.leftovers import ALL_LABELS, is_chosen, key_of_tensor, warn_of_leftovers
from sptstore.io.open_file import OpenFile, Wrapped
from sptstore.io.options import (
    SIDED,
    SIDED_TARGET,
    ConvertOptions,
    Naming,
    Packing,
    Reading,
    Running,
    SaveOptions,
    Writing,
    reading_of,
    share_of,
)
from sptstore.io.saving import Target
from sptstore.io.streams import Place, is_group, path_of
from sptstore.io.work import Work

ORIENTATIONS = {CELLS_BY_FEATURES: "cells by genes", FEATURES_BY_CELLS: "genes by cells"}


def status_of(place: Any) -> os.stat_result | None:
    with suppress(AttributeError, OSError, ValueError):
        path = place.file.filename if is_group(place) else path_of(place)
        return os.stat(path.removeprefix("file://") if path else place.fileno())
    return None


def share_a_file(places: Iterable[Any], others: Iterable[Any]) -> bool:
    """Whether one file or folder is among both, under whatever names."""
    own, theirs = ({(each.st_dev, each.st_ino) for each in map(status_of, side) if each} for side in (places, others))
    return not own.isdisjoint(theirs)


def is_among(target: Target, sources: Sequence[Any]) -> bool:
    """Whether the target is a file or a folder that is also read."""
    written = None if is_group(target.place) else status_of(target.place)
    if written is None or not (stat.S_ISREG(written.st_mode) or stat.S_ISDIR(written.st_mode)):
        return False
    if not share_a_file([target.place], sources):
        return False
    if target.path is None or not (target.format.is_folder or is_replaced(target.path)):
        raise OptionError(Message("the output is a stream to the file that is being read"))
    return True


def replaces_any(target: Target, names: Iterable[str | None]) -> bool:
    """Whether the write replaces one of these files. The caller may have named only a folder, on either side."""
    if target.path is None or not os.path.exists(target.path):
        return False
    files_of = target.adapter.files_of
    written = [target.path, *(files_of(target.path, target.writing.get("key")) if files_of else ())]
    return share_a_file(written, names)


class Conversion:
    """One open tensor on its way to a target."""

    def __init__(self, file: OpenFile, target: Target, work: Work, reading: Reading) -> None:
        self.file, self.target, self.work, self.reading = file, target, work, reading
        self.sided = work.call.sided_options or ()
        self.lost: list[str] = []  # the labels that the target does not get

    def labels_to_carry(self) -> EngineLabels | None:
        try:
            if self.target.format.takes_labels:
                labels = self.file.engine_labels(self.work)
            else:
                labels = titles_to_engine(map(telling_titles, self.file.labels(self.work)))
        except FormatError:
            # Files that are joined must agree in any case, but one file's faulty names matter only if they are written.
            if self.target.format.takes_labels or isinstance(self.file, JoinedFiles):
                raise
            self.lost.append(ALL_LABELS)
            return None
        self.lost += self.file.lost_labels
        return labels

    def note_dropped(self, labels: EngineLabels | None, is_dropped: list[bool]) -> None:
        columns = [
            column for column, drops in zip(labels.columns() if labels else (), is_dropped, strict=True) if drops
        ]
        if self.target.format.takes_labels:
            self.lost += [str(described(dimension, title)) for dimension, title, _length in columns]
        elif columns:
            self.lost.append(ALL_LABELS)

    def dim_names(self, carries_labels: bool) -> Sequence[str | None] | None:
        """The source's names. Labels that the engine does not get may still show which way round a matrix is."""
        names = self.reading.get("dim_names", self.file.describe().dim_names)
        if carries_labels or not self.target.dim_names or self.file.ndim != 2:
            return names
        with suppress(FormatError):
            titles = () if names else [table or () for table in self.file.stored_labels(self.work)]
            names = orientation_of(names, titles_to_engine(titles)) or names
        return names or self.target.given_names

    def key_in_target(self) -> str | None:
        """The tensor's key, as a target that is also the source has it."""
        file, target = self.file, self.target
        if target.format.is_folder:
            # A store is replaced whole, whichever of its matrices is read.
            replaces = target.adapter.is_one_tensor_folder or replaces_any(target, [file.name])
            return target.writing.get("key") if replaces else file.describe().key
        while isinstance(file, Wrapped):
            file = file.file
        return file.describe().key

    def run(self, packing: Packing, carries_labels: bool, is_source: bool, warns: bool) -> ConversionReport:
        file, target, work = self.file, self.target, self.work
        with on_side("source", self.sided):
            reading = file.with_indices(work, self.reading)
            reading = reading | Reading(dim_names=self.dim_names(carries_labels))
            labels = self.labels_to_carry() if carries_labels else None
            engine, selection = file.selecting(work, reading)
        reports: list[ConversionReport] = []

        def warn() -> bool:
            if not warns:
                return True
            # What a write to the source's own file does not take is still in that file.
            others = () if is_source else file.left_behind()
            return warn_of_leftovers(file.name, self.lost, others, key_of_tensor(file))

        def write(tensor: Pieces, carried: EngineLabels, is_dropped: list[bool]) -> None:
            self.note_dropped(labels, is_dropped)
            has_warned, merged, is_whole = warn(), work.call.merged, tensor.whole is not None
            if is_whole:
                work.call.source_path = None
            with on_side("target", self.sided):
                target.write(tensor, work, carried)
            if not has_warned:
                warn()  # A stream shows its later contents only now.
            layout, entries = target.stored or (tensor.layout, tensor.nnz or 0)
            report = target.report(work, tensor.shape, tensor.dtype, layout, entries)
            # A format without layouts merges a whole tensor's duplicates only to verify a symmetry.
            reports.append(replace(report, merged=merged) if is_whole and not target.format.keeps_layout else report)

        work.call.path, key = target.name, self.key_in_target() if is_source else None
        with on_side("target", self.sided):
            is_turned, expanded, has_layout = target.engine.convert(
                work, engine, selection, labels, reading, packing, key, is_source, write
            )
        (report,) = reports
        layout = report.layout if has_layout and target.format.keeps_layout else None
        turned_to = ORIENTATIONS[target.dim_names or ()] if is_turned else None
        return replace(report, layout=layout, expanded=expanded, turned_to=turned_to)


def inspect_target(target: Target, sources: Sequence[Any]) -> bool:
    """Refuse early what the old file forbids. Returns whether that is a source, which the engine inspects later."""
    if not (is_source := is_among(target, sources)):
        target.engine.inspect()
    return is_source


def work_for(target: Target, options: Mapping[str, Any]) -> Work:
    return Work.in_batches(target.with_temp_dir(share_of(Running, options)), steps=2, enough=None)


def save_lazy(tensor: LazyTensor, target: Target, options: SaveOptions) -> None:
    is_source = inspect_target(target, [path_of_lazy(tensor)])
    with work_for(target, options) as work:
        conversion = Conversion(file_of(tensor), target, work, share_of(Naming, options))
        conversion.run(Packing(), carries_labels="labels" not in options, is_source=is_source, warns=False)


def paths_among(labels: Any) -> list[str | None] | None:
    """The files that `labels` names, if it has a path or None for each dimension."""
    if not isinstance(labels, list | tuple):
        return None
    paths = list(map(path_of, labels))
    return paths if any(paths) and all(path or item is None for path, item in zip(paths, labels, strict=True)) else None


def wanted_of_anndata(target: Target, reading: Reading, carries_labels: bool) -> Reading:
    """What the target takes of an AnnData besides a matrix and its names."""
    is_anndata = target.dim_names == CELLS_BY_FEATURES
    if not carries_labels or (is_anndata and target.writing.get("key")):
        return Reading()
    takes_whole = is_anndata and not is_group(target.place) and reading.get("dim_names") in (None, CELLS_BY_FEATURES)
    # A key asks for the matrix alone, unless it proves to name a member that is a whole AnnData.
    takes_annotations = target.engine.holds_label(1, SAMPLE) and not (is_anndata and "key" in reading)
    return Reading(wants_whole=takes_whole, wants_annotations=takes_annotations)


def needs_anndata(inputs: Sequence[Input], work: Work) -> bool:
    """Whether all the sources are AnnData, and any holds more than a tensor with its labels can carry."""
    has_more = False
    for source in inputs:
        with work.step() as step:
            if (whole := source.open(step).anndata) is None:
                return False
            source.is_bare = not (has_more or whole.has_annotations())
            has_more = not source.is_bare
    return has_more


def convert_files(source: Sources, place: Place, options: ConvertOptions) -> ConversionReport:
    sources: Any = source if isinstance(source, list | tuple) or is_dict(source) else [source]
    axis, join, labels = options.get("concat_axis"), options.get("join"), options.get("labels")
    joins = sources is source or axis is not None or join is not None
    if not sources:
        raise OptionError(Message("there are no files to join"))
    with on_side("source", SIDED):
        reading = reading_of(options, "source") | Reading(wants_comment="comment" not in options)
        if lists := paths_among(labels):
            reading["lists"], labels = lists, None
    with on_side("target", SIDED_TARGET):
        given: Any = None if isinstance(labels, bool) else labels
        target = Target(place, share_of(Writing, options, "target"), given, reading)
        is_source = inspect_target(target, [*sources.values()] if isinstance(sources, Mapping) else sources)
    reading |= wanted_of_anndata(target, reading, labels is None and not lists)
    with work_for(target, options) as work:
        work.call.sided_options, packing = SIDED, share_of(Packing, options)
        with on_side("source", SIDED):
            inputs = inputs_of(sources, work, reading, packing) if joins else [only_input(source, work, reading)]
            is_source = is_source or replaces_any(target, ((each.file or each).name for each in inputs))
            if reading.get("wants_whole") and needs_anndata(inputs, work):
                require("anndata", "anndata", "carrying more of an AnnData than its key X")
                from sptstore.io.annotated.writing import convert_whole

                return convert_whole(inputs, target, work, options, is_source, joins)
            if joins:
                file: OpenFile = JoinedFiles(inputs, axis, join or "exact", work, packing, labels is None)
            else:
                file = inputs[0].open(work)
        warns = not is_chosen(file, inputs[0].place, reading.get("key"))
        try:
            return Conversion(file, target, work, reading).run(packing, labels is None, is_source, warns)
        except LayoutError as error:
            # Duplicates merge in the whole, while any of the files may be the open one.
            if len(inputs) > 1 and {"duplicates", "dtype"}.intersection(error.options):
                error.path = None
            raise
