"""Several AnnData files as one, as `anndata.concat` makes it. Along the other axis, what they agree on is kept."""

import itertools
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import anndata
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sptstore._core.errors import FormatError, LayoutError, Message
from sptstore.io.annotated.contents import Contents, naming, tables_of
from sptstore.io.annotated.matrices import Matrix, Placed, Places
from sptstore.io.annotated.plan import AXES, Plan, along, labels_of, small_of
from sptstore.io.inputs import Input
from sptstore.io.labels.aligning import aligned_table, alignment_of
from sptstore.io.labels.joining import Labelled, digest_of, shared_table
from sptstore.io.labels.names import GENE_IDS, NAME, SAMPLE, only_numbers
from sptstore.io.labels.samples import collide
from sptstore.io.work import Work

EXACT_IN_A_FLOAT = 2**53


def end_to_end(lengths: Sequence[int]) -> list[Places]:
    return list(itertools.starmap(range, itertools.pairwise([0, *itertools.accumulate(lengths)])))


def leaves(mapping: dict[str, Any], path: str) -> Iterator[str]:
    for key, value in mapping.items():
        yield from leaves(value, f"{path}/{key}") if isinstance(value, dict) else [f"{path}/{key}"]


def agreed_column(columns: Sequence[Any], places: Sequence[Places], extent: int) -> Any:
    """Return each row's value in the files that have one, or None if any two differ."""
    values, rows = pd.concat(columns, ignore_index=True), np.concatenate(places)
    if all(column.dtype == "category" for column in columns):
        values = values.astype("category")
    given = np.flatnonzero(values.notna().to_numpy() & (rows >= 0))
    first = np.full(extent, -1)
    first[rows[given[::-1]]] = given[::-1]
    if not (values.array.take(given) == values.array.take(first[rows[given]])).all():
        return None
    return values.reindex(first).array


def protect_large_integers(frame: Any) -> None:
    """A column with gaps becomes floats, unless it is nullable. Floats would round the 19-digit IDs of cells."""
    for title, column in frame.items():
        if column.dtype.kind in "iu" and ((column > EXACT_IN_A_FLOAT) | (column < -EXACT_IN_A_FLOAT)).any():
            frame[title] = column.convert_dtypes()


def is_text_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "OSU"


def moved_text(array: NDArray[Any], places: Places, extent: int) -> NDArray[Any]:
    """Put the rows of an array of text in their new places, with empty strings in any gaps."""
    whole = np.full((extent + 1, *array.shape[1:]), "", array.dtype)  # The last row takes what is dropped.
    whole[places] = array
    return whole[:-1]


class Merge:
    """`places` and `extents` tell, for each table that is done, where each file's rows go and how many there are."""

    def __init__(self, inputs: Sequence[Input], files: Sequence[Contents], axis: int, join: str, work: Work) -> None:
        self.inputs, self.files, self.axis, self.join, self.work = inputs, files, axis, join, work
        self.names = [source.name or f"file {number}" for number, source in enumerate(inputs)]
        self.plan = Plan({}, {})
        self.places: dict[str, list[Places]] = {}
        self.extents: dict[str, int] = {}

    def lose(self, what: str, reason: str) -> None:
        self.plan.lost.append(f"{what} ({reason})")

    def is_kept(self, what: str, has_it: Sequence[bool], is_filled: bool = True) -> bool:
        """Whether the result has something that only some files may have. An outer join fills in for the others."""
        if all(has_it) or (self.join == "outer" and is_filled):
            return True
        self.lose(what, f"which {self.names[list(has_it).index(False)]} lacks")
        return False

    def is_stacked(self, table: str) -> bool:
        return table.endswith(AXES[self.axis])

    def small_paths(self, table: str) -> list[str]:
        return list(dict.fromkeys(path for file in self.files for path in file.small if tables_of(path)[0] == table))

    def widths_of(self, path: str, shapes: Sequence[tuple[int, ...]]) -> tuple[int, ...]:
        """An embedding is as wide as the widest in an outer join, and otherwise as the narrowest."""
        if len(set(map(len, shapes))) > 1:
            raise LayoutError(f"{path} has different numbers of dimensions in the files")
        if self.join != "outer" and len(set(shapes)) > 1:
            self.lose(f"the last columns of {path}", "which some files lack")
        return tuple(map(max if self.join == "outer" else min, zip(*shapes, strict=True)))

    def stacked_text(self, path: str, arrays: Sequence[NDArray[Any] | None], table: str) -> NDArray[Any]:
        """Put arrays of text end to end. Gaps are empty strings, since anndata's NaN cannot be stored among text."""
        given = [array for array in arrays if array is not None]
        widths = self.widths_of(path, [array.shape[1:] for array in given])
        whole = np.full((self.extents[table], *widths), "", np.result_type(*{array.dtype for array in given}))
        for array, rows in zip(arrays, self.places[table], strict=True):
            if array is not None:
                shared = tuple(map(slice, map(min, array.shape[1:], widths)))
                whole[rows, *shared] = array[:, *shared]
        return whole

    def stack_table(self, table: str) -> None:
        frames = [file.frames[table] for file in self.files]
        if table == "obs":
            samples = [source.sample for source in self.inputs]
            frames = [frame.copy(deep=False) for frame in frames]
            for frame, sample in zip(frames, samples, strict=True):
                own = frame.get(SAMPLE, pd.Categorical.from_codes(np.zeros(len(frame), np.int8), [sample]))
                frame[SAMPLE] = own.astype("category")
        for title in dict.fromkeys(title for frame in frames for title in frame):
            self.is_kept(f"{table}/{title}", [title in frame for frame in frames])
        self.places[table], self.extents[table] = end_to_end(list(map(len, frames))), sum(map(len, frames))
        others = [dict(file.small) for file in self.files]
        for path in self.small_paths(table):
            if all(is_text_array(small[path]) for small in others if path in small):
                arrays = [small.pop(path, None) for small in others]
                if self.is_kept(path, [array is not None for array in arrays]):
                    self.plan.small[path] = self.stacked_text(path, arrays, table)
        parts = [
            along(table, frame, small, {}, name) for frame, small, name in zip(frames, others, self.names, strict=True)
        ]
        smalls = [small_of(table, part) for part in parts]
        with naming(f"anndata cannot join {', '.join([table, *dict.fromkeys(itertools.chain(*smalls))])}", None):
            joined = anndata.concat(
                dict(zip((source.sample for source in self.inputs), parts, strict=True)),
                join="outer" if self.join == "outer" else "inner",
                index_unique="_" if table == "obs" and collide(frame.index for frame in frames) else None,
                pairwise=True,
            )
        self.plan.frames[table], kept = joined.obs, small_of(table, joined)
        self.plan.small |= kept
        for path in dict.fromkeys(itertools.chain(*smalls)):
            if self.is_kept(path, [path in small for small in smalls]) and hasattr(kept[path], "columns"):
                for title in dict.fromkeys(title for small in smalls for title in small.get(path, ())):
                    self.is_kept(f"{path}/{title}", [title in small.get(path, ()) for small in smalls])

    def align(self, table: str) -> list[str]:
        """Find where each file's rows of a shared table go, and return the names of the rows."""
        frames, dimension, lost = [file.frames[table] for file in self.files], 1 - self.axis, list[str]()
        # Most samples of a study have the same table, which `read_all` then keeps once.
        labels, digest = {id(frame): frame for frame in frames}, cache(digest_of)
        tables = {key: labels_of(frame) for key, frame in labels.items()}
        parts = [
            Labelled(f"{name}/{table}", own, only_numbers(own), {title: digest(own[title]) for title in own})
            for name, own in zip(self.names, (tables[id(frame)] for frame in frames), strict=True)
        ]
        if alignment := alignment_of(parts, dimension, self.join):
            self.places[table], merged = [*alignment.places], aligned_table(parts, dimension, alignment, lost)
        elif other := next((number for number, frame in enumerate(frames) if len(frame) != len(frames[0])), None):
            problem = "{table} has {count} rows, but {needed} in {first}; set `join` to inner or outer"
            fields = {"count": len(frames[other]), "needed": len(frames[0]), "first": self.names[0]}
            raise LayoutError(Message(problem, table=table, **fields), self.names[other])
        else:
            self.places[table] = [range(len(frames[0]))] * len(frames)
            merged = shared_table(parts, dimension, lost) or parts[0].table
        self.plan.lost += [what for what in lost if GENE_IDS not in what.partition("(")[0]]
        self.extents[table] = merged[NAME].length
        return list(merged[NAME])

    def shared_frame(self, path: str, frames: Sequence[Any], table: str, index: Any) -> Any:
        """Merge the files' dataframes, of which a file without one has None."""
        sources = {id(frame): (frame, own) for frame, own in zip(frames, self.places[table], strict=True)}
        sources.pop(id(None), None)
        first, places = next(iter(sources.values()))
        if len(sources) == 1 and isinstance(places, range):
            return first.set_axis(index)
        columns = {}
        for title in dict.fromkeys(title for frame, _own in sources.values() for title in frame):
            values, owns = zip(*((frame[title], own) for frame, own in sources.values() if title in frame), strict=True)
            with naming(f"{path}/{title} cannot be merged", None):
                columns[title] = agreed_column(values, owns, len(index))
            if columns[title] is None:
                self.lose(f"{path}/{title}", "which differs between the files")
        return pd.DataFrame({title: column for title, column in columns.items() if column is not None}, index=index)

    def share_table(self, table: str) -> None:
        frames = [file.frames[table] for file in self.files]
        index = pd.Index(self.align(table), dtype=object, name=frames[0].index.name)
        self.plan.frames[table] = self.shared_frame(table, frames, table, index)
        for path in self.small_paths(table):
            values = [file.small.get(path) for file in self.files]
            if all(value is None or hasattr(value, "columns") for value in values):
                self.plan.small[path] = self.shared_frame(path, values, table, index)
                continue
            if is_text := all(value is None or is_text_array(value) for value in values):
                pairs = zip(values, self.places[table], strict=True)
                values = [None if value is None else moved_text(value, own, len(index)) for value, own in pairs]
            parts = [anndata.AnnData(uns={} if value is None else {"value": value}) for value in values]
            agreed = anndata.concat(parts, uns_merge="unique").uns
            if "value" in agreed and (is_text or isinstance(self.places[table][0], range)):
                self.plan.small[path] = agreed["value"]
            else:
                self.lose(path, "which differs between the files")

    def merge_uns(self) -> None:
        if not (having := [anndata.AnnData(uns=file.uns) for file in self.files if file.uns]):
            return
        with naming("anndata cannot merge uns", None):
            self.plan.uns = uns = dict(anndata.concat(having, uns_merge="unique").uns)
        kept = set(leaves(uns, "uns"))
        for path in dict.fromkeys(path for file in self.files for path in leaves(file.uns, "uns") if path not in kept):
            self.lose(path, "which differs between the files")

    def matrix_of(self, path: str, numbers: Sequence[int]) -> Matrix:
        """Return the matrix that some of the files make."""
        tables, parts = tables_of(path), [self.files[number].matrices.get(path) for number in numbers]
        rest = self.widths_of(path, [part.shape[len(tables) :] for part in parts if part])
        sources = []
        for number, part in zip(numbers, parts, strict=True):
            others: list[Places] = [
                range(own) if own <= extent else np.r_[:extent, np.full(own - extent, -1)]
                for own, extent in zip(part.shape[len(tables) :] if part else rest, rest, strict=True)
            ]
            sources.append(Placed(part, (*(self.places[table][number] for table in tables), *others)))
        stacked = [number for number, table in enumerate(tables) if self.is_stacked(table)]
        shape = (*(self.extents[table] for table in tables), *rest)
        return Matrix(sources, shape, stacked[0] if stacked else None, is_graph=len(stacked) == 2)

    def merge_matrix(self, path: str) -> None:
        has_it = [path in file.matrices for file in self.files]
        if other := next((name for name, file in zip(self.names, self.files, strict=True) if path in file.small), None):
            raise FormatError(f"{path} is a matrix of numbers in {self.names[has_it.index(True)]}, but not here", other)
        if any(map(self.is_stacked, tables_of(path))):
            if path == "X" and not all(has_it):
                raise FormatError("there is no X to join with that of the others", self.names[has_it.index(False)])
            if self.is_kept(path, has_it):
                self.plan.matrices[path] = self.matrix_of(path, range(len(self.files)))
            return
        first, *others = (self.matrix_of(path, [number]) for number, has in enumerate(has_it) if has)
        digest = first.digest(self.work) if others else None
        if all(matrix.digest(self.work) == digest for matrix in others):
            self.plan.matrices[path] = first
        else:
            self.lose(path, "which differs between the files")

    def run(self) -> Plan:
        for name, file in zip(self.names, self.files, strict=True):
            self.plan.lost += [f"{what} of {name}" for what in file.left_behind]
        if self.join == "outer":
            values = (value for file in self.files for value in (*file.frames.values(), *file.small.values()))
            # Files may share a table, which is scanned once.
            for frame in {id(value): value for value in values if isinstance(value, pd.DataFrame)}.values():
                protect_large_integers(frame)
        has_raw = ["raw/var" in file.frames for file in self.files]
        tables = (*AXES, "raw/var") if any(has_raw) and self.is_kept("raw", has_raw, is_filled=False) else AXES
        for table in tables:
            (self.stack_table if self.is_stacked(table) else self.share_table)(table)
        self.merge_uns()
        for path in dict.fromkeys(path for file in self.files for path in file.matrices):
            if tables_of(path)[-1] in tables:
                self.merge_matrix(path)
        return self.plan
