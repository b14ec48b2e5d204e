"""A new AnnData before it is written: one source as it is, a part of that, or its transpose."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import anndata
import numpy as np

from sptstore._core.selection import from_items
from sptstore._core.shapes import as_permutation
from sptstore.io.annotated.contents import Contents, holds_counts, naming, tables_of
from sptstore.io.annotated.matrices import Matrix, Placed
from sptstore.io.labels.names import GENE_IDS, NAME, SYMBOLS, Table, column_of
from sptstore.io.labels.selecting import needs_labels, without_names

AXES = ("obs", "var")


def labels_of(frame: Any, titles: Sequence[str] = (GENE_IDS,)) -> Table:
    """Return the columns that identify a dataframe's rows."""
    table = {NAME: column_of(frame.index.to_numpy(object, na_value="").tolist())}
    for title in filter(frame.__contains__, titles):
        table[title] = column_of(list(map(str, frame[title].to_numpy(object, na_value="").tolist())))
    return table


def along(table: str, frame: Any, small: dict[str, Any], uns: dict[str, Any], name: str | None) -> Any:
    """Return an AnnData whose observations are one table's rows, with the small elements that go with those."""
    data = anndata.AnnData(obs=frame, uns=uns)
    for path, value in small.items():
        if tables_of(path)[0] == table:
            with naming(f"{path} does not fit {table}", name):
                (data.obsm if len(tables_of(path)) == 1 else data.obsp)[path.rpartition("/")[2]] = value
    return data


def small_of(table: str, data: Any) -> dict[str, Any]:
    """Return the small elements of what `along` gave, by their paths."""
    mappings = {"m": data.obsm, "p": data.obsp}
    return {f"{table}{kind}/{key}": value for kind, mapping in mappings.items() for key, value in mapping.items()}


@dataclass
class Plan:
    """As `Contents`. `lost` names what the sources hold and this does not."""

    frames: dict[str, Any]
    uns: dict[str, Any]
    small: dict[str, Any] = field(default_factory=dict)
    matrices: dict[str, Matrix] = field(default_factory=dict)
    lost: list[str] = field(default_factory=list)
    is_partial: bool = False  # the caller has asked for some indices to be dropped

    @classmethod
    def of(cls, contents: Contents) -> "Plan":
        matrices = {
            path: Matrix([Placed(part, tuple(map(range, part.shape)))], part.shape)
            for path, part in contents.matrices.items()
        }
        return cls(contents.frames, contents.uns, contents.small, matrices, contents.left_behind)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(self.frames[table]) for table in AXES)

    def select(self, items: Sequence[Any]) -> None:
        """Keep some cells and features. As in anndata, `raw` keeps all its features, and unused categories go."""
        if any(map(needs_labels, items)):
            items = without_names(items, tuple(labels_of(self.frames[table], (GENE_IDS, SYMBOLS)) for table in AXES))
        picks = {}
        for table, item in zip(AXES, from_items(items, self.shape).items, strict=True):
            if isinstance(item, range) and item == range(len(self.frames[table])):
                continue
            picks[table] = np.asarray(item, np.int64)
            with naming(f"anndata cannot cut {table}", None):
                cut = along(table, self.frames[table], self.small, self.uns, None)[picks[table]].copy()
            self.frames[table], self.uns, self.is_partial = cut.obs, dict(cut.uns), True
            self.small |= small_of(table, cut)
        for path, matrix in self.matrices.items():
            own = {number: picks[table] for number, table in enumerate(tables_of(path)) if table in picks}
            self.matrices[path] = matrix._replace(picks=own)

    def permute(self, axes: Sequence[int]) -> None:
        """Swap the cells and the features, if `axes` says so. As in anndata, `raw` cannot follow."""

        def swapped(elements: dict[str, Any]) -> dict[str, Any]:
            return {
                re.sub("^(obs|var)", lambda found: AXES[found[0] == "obs"], path): value
                for path, value in elements.items()
                if not path.startswith("raw/")
            }

        if as_permutation(axes, 2) == (0, 1):
            return
        self.lost += ["raw (which cannot be transposed)"] if "raw/var" in self.frames else []
        matrices = {path: each._replace(is_transposed=holds_counts(path)) for path, each in self.matrices.items()}
        self.frames, self.small, self.matrices = swapped(self.frames), swapped(self.small), swapped(matrices)
