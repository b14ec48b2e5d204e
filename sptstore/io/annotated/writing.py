"""Converting AnnData files to one AnnData, from reading their contents to the report."""

from collections.abc import Sequence
from typing import Any

import anndata
import numpy as np
import pandas as pd

from sptstore._core.errors import Message, OverwriteError
from sptstore._core.shapes import as_axis
from sptstore.io.adapter import Destination
from sptstore.io.adapters.hdf5.conventions.anndata import MOST_ANNOTATIONS
from sptstore.io.adapters.hdf5.signals import watching_signals
from sptstore.io.adapters.hdf5.writing.anndata import MAPPINGS, mark, new_mapping
from sptstore.io.adapters.hdf5.writing.arrays import TensorWriter
from sptstore.io.annotated.contents import Contents, holds_counts, naming, read_contents
from sptstore.io.annotated.matrices import Written
from sptstore.io.annotated.merging import Merge
from sptstore.io.annotated.plan import AXES, Plan
from sptstore.io.facts import CELLS_BY_FEATURES, ConversionReport
from sptstore.io.inputs import Input
from sptstore.io.joining import chosen_axis
from sptstore.io.labels.engine import titles_to_engine
from sptstore.io.labels.names import NAME
from sptstore.io.leftovers import listed, warn
from sptstore.io.options import ConvertOptions, Packing, share_of
from sptstore.io.saving import Target
from sptstore.io.silence import ignoring
from sptstore.io.work import Work

MOST_NAMED = 50  # of the elements that are left behind


def is_same_column(one: Any, other: Any) -> bool:
    """Lists of strings compare several times faster than pandas does it."""
    if one.name != other.name or one.dtype != other.dtype:
        return False
    return bool(one.tolist() == other.tolist() if one.dtype == object else one.equals(other))


def is_same_frame(one: Any, other: Any) -> bool:
    if list(one) != list(other) or not is_same_column(one.index, other.index):
        return False
    return all(is_same_column(pd.Index(one[title]), pd.Index(other[title])) for title in one)


def read_all(inputs: Sequence[Input], work: Work) -> list[Contents]:
    """Read each source's contents. A table that the one before has too is kept once."""
    files: list[Contents] = []
    for source in inputs:
        with work.step() as step:
            whole = source.open(step).anndata
            assert whole is not None
            files.append(read_contents(source, whole, step))
        for table, frame in files[-2].frames.items() if len(files) > 1 else ():
            if table in files[-1].frames and is_same_frame(frame, files[-1].frames[table]):
                files[-1].frames[table] = frame
    return files


def writable(value: Any) -> Any:
    """Give a dataframe's columns types that can store what a join makes: gaps, and text among numbers."""
    if not isinstance(value, pd.DataFrame):
        return value
    frame = value.copy(deep=False)
    for title, column in value.items():
        kind = pd.api.types.infer_dtype(column.cat.categories if column.dtype == "category" else column)
        if kind in ("mixed", "mixed-integer"):
            frame[title] = column.astype(object).map(str, na_action="ignore").astype("category")
        elif column.dtype == object and column.hasnans:
            frame[title] = column.astype("boolean" if kind == "boolean" else "category")
    # anndata refuses an index that has the title of a column with other values.
    if (title := frame.index.name) in frame and not frame[title].equals(frame.index.to_series()):
        frame.index = frame.index.rename(None)
    return frame


def write_annotations(root: Any, plan: Plan, writer: TensorWriter) -> None:
    """Write all but the matrices, and then let go of it."""
    mark(root, "anndata", "0.1.0")
    for name in set(MAPPINGS) - {"uns"}:
        new_mapping(root, name)
    if "raw/var" in plan.frames:
        new_mapping(mark(root.create_group("raw"), "raw", "0.1.0"), "varm")

    for path, value in {**plan.frames, **plan.small, "uns": plan.uns}.items():
        parent, _, name = path.rpartition("/")
        with naming(f"anndata cannot write {path}", None), anndata.settings.override(allow_write_nullable_strings=True):
            anndata.io.write_elem(
                root[parent] if parent else root, name, writable(value), dataset_kwargs=writer.settings
            )
        writer.check()
    plan.frames, plan.small, plan.uns = {}, {}, {}


def checked_target(target: Target, plan: Plan, is_source: bool) -> Target:
    """Refuse to destroy what the new file would not hold. A source may be replaced by all of itself."""
    if not is_source:
        # Only these columns can be labels, as the old file's are.
        titles = ([str(title) for title in plan.frames[table] if title and title != NAME] for table in AXES)
        target.engine.set_labels(titles_to_engine([NAME, *own[:MOST_ANNOTATIONS]] for own in titles))
        target.engine.check_annotations()
        return target
    if plan.lost or plan.is_partial:
        what = "the entries that are not selected" if plan.is_partial else listed(plan.lost)
        problem = "converting the file onto itself would lose {what}; write to another file"
        raise OverwriteError(Message(problem, what=what), target.name)
    (target := Target(target.place, target.writing | {"overwrite": True})).engine.inspect()
    return target


@watching_signals
def convert_whole(
    inputs: Sequence[Input], target: Target, work: Work, options: ConvertOptions, is_source: bool, joins: bool
) -> ConversionReport:
    packing, results = share_of(Packing, options), dict[str, Written]()
    # anndata warns of old encodings, and of names that are not unique, as the sources have them.
    with ignoring():
        files = read_all(inputs, work)
        if joins:
            axis = as_axis(chosen_axis(options.get("concat_axis"), CELLS_BY_FEATURES), 2)
            plan = Merge(inputs, files, axis, options.get("join") or "exact", work).run()
        else:
            plan = Plan.of(files[0])
        del files
        if joins and is_source:
            plan.lost.append("its own names and shape")
        plan.select(options.get("select") or ())
        if (axes := options.get("axes")) is not None:
            plan.permute(axes)
    target, shape = checked_target(target, plan, is_source), plan.shape
    if plan.lost:
        source = "the join" if joins else Message("{name}: the conversion", name=inputs[0].name or "the source")
        warn(Message("{source} leaves behind {what}", source=source, what=listed(plan.lost, MOST_NAMED)))

    def fill(root: Any, writer: TensorWriter) -> None:
        write_annotations(root, plan, writer)
        for path, matrix in plan.matrices.items():
            parent, _, name = path.rpartition("/")
            own, comment = packing if holds_counts(path) else Packing(), options.get("comment") if path == "X" else None
            results[path] = matrix.write(root[parent] if parent else root, name, writer, own, comment)

    assert target.adapter.write_anndata is not None
    work.call.path = target.name
    target.adapter.write_anndata(Destination(target.place, target.writing, work, target.engine), fill)
    dtype, layout, entries = results.get("X", (np.dtype(np.float32), None, 0))
    return target.report(work, shape, dtype, layout if "layout" in packing else None, entries)
