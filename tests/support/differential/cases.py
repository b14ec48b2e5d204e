"""A case is plain data, drawn from a seed: source files, options, a target, and a path through the library."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any

import numpy as np

import sptstore as spt
from differential.model import (
    CELLS_FIRST,
    GENES_FIRST,
    DimNames,
    Expected,
    Refusal,
    Sparse,
    Table,
    Undecided,
    fits,
    joined,
    mirrored,
    numbering,
    put,
    real_names,
    with_samples,
)
from differential.sources import ALL_TYPES, KINDS, MTX_FIELDS, SCIPY_TYPES, WRAPPERS, Source
from differential.tensors import (
    LARGE_EXTENTS,
    LONG,
    draw_entries,
    draw_extent,
    draw_layout,
    draw_table,
    draw_value,
    is_small,
)

# How often each path is drawn. `paths` has a function for each.
READING_PATHS = {"load": 12, "lazy": 9, "iter_entries": 6, "check": 4}
CONVERTING_PATHS = {"in memory": 14, "batches": 26, "limit": 8, "pipes": 7, "command": 5, "C": 7, "in place": 3}
PATHS = READING_PATHS | CONVERTING_PATHS


@dataclass(frozen=True)
class Target:
    holds: Callable[[Sparse], bool] = lambda _tensor: True
    writings: Sequence[dict[str, Any]] = ({},)
    titles: Sequence[Sequence[str]] | None = ((), ())  # the labels that it holds of each dimension; None for all
    orientation: DimNames | None = None


def is_short_matrix(tensor: Sparse) -> bool:
    return len(tensor.shape) == 2 and max(tensor.shape) < LONG


TARGETS = {
    "spt": Target(writings=[{}, {"compression": "none"}], titles=None),
    "h5": Target(writings=[{}, {"compression": "gzip"}, {"target_key": "a/b"}], titles=None),
    "h5ad": Target(
        lambda tensor: is_short_matrix(tensor) and tensor.dtype in SCIPY_TYPES,
        [{}, {"compression": "gzip"}],
        titles=None,
        orientation=CELLS_FIRST,
    ),
    "10x": Target(is_short_matrix, titles=[("name", "gene_ids"), ("name",)], orientation=GENES_FIRST),
    "mtx": Target(lambda tensor: len(tensor.shape) == 2),
    "mtx.gz": Target(lambda tensor: len(tensor.shape) == 2),
    "tns": Target(
        lambda tensor: "complex" not in tensor.dtype and len(tensor.shape) > 0,
        [{}, {"target_index_base": 0}, {"target_dialect": "mlir"}, {"target_dialect": "parti"}],
    ),
    "npz": Target(lambda tensor: tensor.dtype in SCIPY_TYPES, [{}, {"compression": "none"}]),
    "mlir": Target(),
}
KEEP_DIM_NAMES = ("spt", "h5", "mtx", "mtx.gz", "tns")
C_TARGETS = ("spt", "mtx", "tns", "mlir")


@dataclass(frozen=True)
class Case:
    path: str
    sources: Sequence[Source]
    options: dict[str, Any] = field(default_factory=dict)  # as `load` names them, and `concat_axis`
    target: str | None = None
    writing: dict[str, Any] = field(default_factory=dict)  # as `convert` names them
    batch: int = 0  # the entries in a batch, or 0 to leave that to the library
    threads: int = 1
    seed: int = 0  # for the path's own choices

    @property
    def orientation(self) -> DimNames | None:
        return next(filter(None, (KINDS[source.kind].orientation for source in self.sources)), None)


# What must come of a case


def parts_of(case: Case) -> Iterator[Sparse]:
    """What each file holds, turned the way of the first that has an orientation."""
    for source in case.sources:
        tensor, orientation = source.tensor, KINDS[source.kind].orientation
        names = case.options.get("dim_names", orientation or tensor.dim_names or ())
        tensor = replace(tensor, dim_names=names if any(names) else None)
        if source.symmetry:
            tensor = mirrored(tensor, source.symmetry, case.options.get("triangle"))
        if source.kind == "mlir" and "duplicates" not in case.options:
            tensor = replace(tensor, entries=list(dict(reversed(tensor.entries)).items()))  # MLIR takes the first.
        yield tensor if orientation in (None, case.orientation) else tensor.transposed()


def is_whole_anndata(case: Case) -> bool:
    """Whether anndata carries the tables, for which the numbers that it makes up are names like any other."""
    kinds, is_turned = (
        {source.kind for source in case.sources},
        case.options.get("dim_names", CELLS_FIRST) != CELLS_FIRST,
    )
    return case.target == "h5ad" and kinds - {"h5ad"} == {"dense h5ad"} and not is_turned


def whole_of(case: Case, expected: Expected) -> Sparse:
    parts = list(parts_of(case))
    if len(parts) == 1:
        return parts[0]
    axis, names = case.options["concat_axis"], next(filter(None, (part.dim_names for part in parts)), None)
    tables = [part.labels[axis] for part in parts]
    if names and names[axis] == "cells" and all(tables) and (any(map(real_names, tables)) or is_whole_anndata(case)):
        parts = with_samples(parts, axis, [f"source{number}" for number in range(len(parts))])
    return joined(parts, axis, expected)


def arranged(case: Case, whole: Sparse) -> Sparse:
    """After `dtype`, `select` and `axes`. The values are cast only as they are merged."""
    tensor = replace(whole, dtype=case.options.get("dtype", whole.dtype))
    for dimension, item in enumerate(case.options.get("select", ())):
        tensor = tensor.selected(dimension, item)
    if "axes" in case.options:
        return tensor.transposed(case.options["axes"])
    wanted = case.target and TARGETS[case.target].orientation
    return tensor.transposed() if wanted and wanted not in (tensor.orientations() or [wanted]) else tensor


def check_orientation(case: Case, whole: Sparse, expected: Expected) -> None:
    """Labels must not be taken for those of cells or of genes on a guess."""
    if not (case.target and TARGETS[case.target].orientation) or "axes" in case.options or whole.orientations():
        return
    if any(map(real_names, whole.labels)):
        raise Refusal("nothing says which dimension is the cells")
    expected.may_refuse |= any(table for source in case.sources for table in source.tensor.labels)


def labels_in_target(case: Case, tensor: Sparse, expected: Expected) -> list[Table | None]:
    titles, kept = TARGETS[case.target].titles, []
    for dimension, table in enumerate(map(real_names, tensor.labels)):
        allowed = table or () if titles is None else titles[min(dimension, 1)]
        kept.append({title: names for title, names in (table or {}).items() if title in allowed} or None)
        expected.loses_labels |= kept[-1] != table
    if case.target == "10x":
        genes = kept[0] or numbering(tensor.shape[0])
        kept[0] = {"gene_ids": genes["name"], "feature_types": ["Gene Expression"] * tensor.shape[0]} | genes
    return kept


def needs_layout(case: Case, tensor: Sparse) -> bool:
    """Without `layout` the first file's levels stay, and those may not suit a join or a transpose."""
    own = case.sources[0].layout
    is_vast = not is_small(tensor.shape) and ("axes" in case.options or "concat_axis" in case.options)
    # Blocks give way to `coo` in a join, but a structured level's groups may be overfilled by the other files.
    blocks = own is not None and own.blocks is not None
    groups = blocks and any(level.is_structured for level in own.levels)
    is_rigid = (blocks and "axes" in case.options) or (groups and "concat_axis" in case.options)
    return (is_vast or is_rigid) and "layout" not in case.options


def expected_of(case: Case) -> Expected:
    expected = Expected(may_refuse=case.path == "in place")
    try:
        whole = whole_of(case, expected)
        check_orientation(case, whole, expected)
        tensor = arranged(case, whole)
        cells = tensor.cells(case.options.get("duplicates", "sum"))
    except Refusal as refusal:
        return Expected(reason=str(refusal))
    expected.may_refuse |= needs_layout(case, tensor)
    # A constant is read whole, so its duplicates are refused even if they are not selected.
    expected.may_refuse |= case.options.get("duplicates") == "error" and any(
        source.kind == "mlir" and len(dict(source.tensor.entries)) < len(source.tensor.entries)
        for source in case.sources
    )
    # A value that is not kept may or may not be looked at.
    read = [mirrored(each.tensor, each.symmetry, None) if each.symmetry else each.tensor for each in case.sources]
    expected.may_refuse |= not all(fits(each, tensor.dtype) for each in (whole, *read))
    labels = labels_in_target(case, tensor, expected) if case.target else tensor.labels
    # Numbers say nothing, though a selection of them would.
    expected.loses_labels &= any(real_names(table) for source in case.sources for table in source.tensor.labels)
    if case.target and (len(case.sources) > 1 or TARGETS[case.target].titles is not None):
        expected.may_warn = any(table for source in case.sources for table in source.tensor.labels)
    names = tensor.dim_names if case.target in KEEP_DIM_NAMES else case.target and TARGETS[case.target].orientation
    expected.tensor = replace(tensor, entries=list(cells.items()), labels=labels, dim_names=names)
    return expected


# Drawing


def draw_dim_names(rng: Random, rank: int) -> DimNames:
    if rank == 2 and rng.random() < 0.5:
        return rng.choice([GENES_FIRST, CELLS_FIRST])
    return tuple(rng.choices([None, None, "cells", "features", "user id"], k=rank))


def draw_symmetric(rng: Random, path: str, shape: tuple[int, ...] = ()) -> Source:
    shape = shape or (draw_extent(rng, rng.random() < 0.2),) * 2
    symmetry, sides = rng.choice(["symmetric", "skew-symmetric", "hermitian"]), rng.choice([[1], [-1], [1, -1]])
    dtype = "complex128" if symmetry == "hermitian" else rng.choice(list(MTX_FIELDS))
    pairs = dict.fromkeys(tuple(sorted(point)) for point, _value in draw_entries(rng, shape, dtype, False))
    points = [pair[:: rng.choice(sides)] for pair in pairs if pair[0] != pair[1] or symmetry == "symmetric"]
    entries = [(point, draw_value(rng, dtype, False)) for point in points]
    name = rng.choice({"lazy": ["spt", "h5"], "C": ["mtx", "spt"]}.get(path, ["mtx", "mtx", "spt", "h5"]))
    layouts = ["coo", "dcsr", "coo_unordered", *["csr", "csc", "dense"] * is_small(shape)]
    tensor = Sparse(shape, dtype, entries, (None, None))
    layout = None if name == "mtx" else spt.Layout.parse(rng.choice(layouts), 2)
    if name != "mtx" and rng.random() < 0.5:
        layout = draw_layout(rng, mirrored(tensor, symmetry, None), is_unique=False)
    return Source(name, tensor, rng.getrandbits(32), layout, symmetry)


def draw_triangles(rng: Random, path: str) -> Case:
    first, count = draw_symmetric(rng, path), rng.choice([1, 1, 2, 3]) if can_join(path) else 1
    shape = first.tensor.shape
    sources = [first, *(draw_symmetric(rng, path, shape) for _ in range(count - 1))]
    options: dict[str, Any] = {"concat_axis": rng.randrange(2)} if count > 1 else {}
    if path != "in place" and rng.random() < 0.4:
        options["triangle"] = rng.choice(["lower", "upper"])
    if count > 1 and is_small(shape) and rng.random() < 0.5:  # Files that are alike are joined in pieces.
        layout = spt.Layout.parse(rng.choice(["csr", "csc", "dcsc"]))
        sources = [replace(source, kind=rng.choice(["spt", "h5"]), layout=layout) for source in sources]
    return Case(path, sources, options)


def can_join(path: str) -> bool:
    return path in CONVERTING_PATHS and path not in ("C", "in place")


def kinds_for(path: str, shape: Sequence[int], is_joined: bool) -> list[str]:
    needed = {"C": {"native"}, "lazy": {"lazy"}}.get(path, set()) | (set() if is_small(shape) else {"huge"})
    names = [name for name, kind in KINDS.items() if len(shape) in kind.ranks and needed <= kind.traits]
    names = [name for name in names if KINDS[name].takes_shape(shape)]
    if path == "in place":
        return [name for name in names if KINDS[name].suffix[1:] in TARGETS]
    # The options that such a file needs would apply to the others too.
    names = [name for name in names if not (is_joined and name in ("frostt", "table", "grid", "metis"))]
    # Our own formats have the most ways to go wrong, and few shapes are square.
    return names + [name for name in names if name in ("spt", "h5", "metis")]


def draw_labels(rng: Random, name: str, tables: Sequence[Table | None]) -> list[Table | None]:
    """Those of `tables` that this kind of file has, as it stores them."""
    kind, labels = KINDS[name], []
    for dimension, table in enumerate(tables):
        are_genes = dimension == (kind.orientation == CELLS_FIRST)
        if "gene_ids" in kind.traits:
            labels.append(table if are_genes else {"name": table["name"]})
        elif "names" in kind.traits:
            labels.append({"name": table["name"]})
        elif table and "labels" in kind.traits and (kind.orientation or rng.random() < 0.7):
            labels.append(table if are_genes and rng.random() < 0.4 else {"name": table["name"]})
        else:
            labels.append(None)
    return labels


def draw_source(rng: Random, path: str, name: str, outline: Sparse) -> Source:
    """`outline` has the shape, the labels to choose from, and the value type to prefer."""
    kind, shape = KINDS[name], outline.shape
    dtypes = [each for each in kind.dtypes if not outline.dtype or each in SCIPY_TYPES]
    dtype = outline.dtype if outline.dtype in dtypes and rng.random() < 0.7 else rng.choice(dtypes)
    entries = draw_entries(rng, shape, dtype, "duplicates" in kind.traits and rng.random() < 0.4)
    if "graph" in kind.traits:
        edges = {tuple(sorted(point)): weight for point, weight in entries if point[0] != point[1]}
        entries = [(point[::step], weight) for point, weight in edges.items() for step in (1, -1)]
    tensor, layout = Sparse(shape, dtype, entries, draw_labels(rng, name, outline.labels)), None
    if "own" in kind.traits:
        layout = draw_layout(rng, tensor, is_unique=False)
        if not layout.levels or layout.levels[-1].is_unique:
            tensor = replace(tensor, entries=list(dict(entries).items()))
    may_wrap = path not in ("C", "lazy", "in place") and kind.suffix and "unmarked" not in kind.traits
    wrappers = WRAPPERS if path != "pipes" and name != "table" else ["gz"]
    wrapper = rng.choice(wrappers) if may_wrap and rng.random() < 0.15 else None
    return Source(name, tensor, rng.getrandbits(32), layout, wrapper=wrapper)


def tidied(source: Source, layout: str) -> Source:
    """The source as most real files are: sorted, without duplicates, and in a usual layout."""
    entries, rank = sorted(dict(source.tensor.entries).items()), len(source.tensor.shape)
    own = source.layout and spt.Layout.parse(layout if rank == 2 and is_small(source.tensor.shape) else "csf", rank)
    return replace(source, tensor=replace(source.tensor, entries=entries), layout=own)


def draw_sources(rng: Random, path: str) -> Case:
    if rng.random() < 0.18:
        return draw_triangles(rng, path)
    rank, may_be_huge = rng.choice([0, 1, 2, 2, 2, 2, 2, 2, 2, 3, 3, 4, 5]), rng.random() < 0.15
    count = rng.choice([1, 1, 2, 3]) if rank and can_join(path) else 1
    axis, shape = rng.randrange(rank or 1), tuple(draw_extent(rng, may_be_huge) for _ in range(rank))
    if is_large := rank == 2 and rng.random() < (0.4 if path == "limit" else 0.02):
        shape = tuple(rng.choices(LARGE_EXTENTS, k=2))
    tables = [draw_table(rng, extent, f"d{d}") if extent < LONG else None for d, extent in enumerate(shape)]
    case, dtype = Case(path, []), rng.choice(SCIPY_TYPES) if count > 1 else ""
    # Files that are tidy and alike take the paths that never list entries.
    tidy_layout = rng.choice(["csr", "csr", "csc", "dcsr", "coo"]) if rank and rng.random() < 0.35 else None
    for number in range(count):
        if number:
            extent = rng.choice(LARGE_EXTENTS) if is_large else draw_extent(rng, may_be_huge)
            shape = put(shape, axis, extent)
            tables[axis] = draw_table(rng, extent, f"f{number}") if extent < LONG else None
            if tables[other := rng.randrange(rank)] and rng.random() < 0.1:
                tables[other] = {title: names[::-1] for title, names in tables[other].items()}
        names, outline = kinds_for(path, shape, count > 1), Sparse(shape, dtype, [], tables)
        stored = [name for name in names if name in ("spt", "h5", "h5ad")]
        name = rng.choice(stored if tidy_layout and stored else names)
        if case.orientation and KINDS[name].orientation not in (None, case.orientation):
            outline = outline.transposed()
        source = draw_source(rng, path, name, outline)
        if count == 1 and rank and "own" in KINDS[name].traits and rng.random() < 0.4:
            source = replace(source, tensor=replace(source.tensor, dim_names=draw_dim_names(rng, rank)))
        case = replace(case, sources=[*case.sources, tidied(source, tidy_layout) if tidy_layout else source])
    return replace(case, options={"concat_axis": axis} if count > 1 else {})


def draw_item(rng: Random, path: str, tensor: Sparse, dimension: int) -> Any:
    extent, table = tensor.shape[dimension], real_names(tensor.labels[dimension])
    kinds = ["all", "slice", "slice", *["names"] * 2 * bool(table and path != "C")]
    # In the command's list of lines, a number is a name if it can be.
    if path != "command" or not any(name.isdigit() for name in (tensor.labels[dimension] or {}).get("name", ())):
        kinds += ["list"] * 2 * (extent > 0) + ["mask"] * (extent < LONG)
    if (kind := rng.choice(kinds)) == "all":
        return slice(None)
    if kind == "slice":
        start, stop = rng.choices([None, None, 0, 1, 2, -1, -2, extent // 2, extent + 3], k=2)
        return slice(start, stop, rng.choice([None, None, 1, 2, 3, -1, -2]))
    if kind == "mask":
        return np.array([rng.random() < 0.6 for _ in range(extent)], bool)
    likely = [point[dimension] for point, _value in tensor.entries[:9]] + [rng.randrange(extent) for _ in range(4)]
    indices = rng.choices(likely, k=rng.choice([1, 2, 4, 8]))
    if rng.random() < 0.4:
        indices.sort()
    if kind == "names":
        return [table[rng.choice(list(table))][index] for index in indices]
    return [index - extent * (rng.random() < 0.2) for index in indices]


def draw_reading(rng: Random, case: Case, whole: Sparse) -> dict[str, Any]:
    options, rank, path = dict(case.options), len(whole.shape), case.path
    if path == "check":
        return options
    if rank and path != "in place" and rng.random() < {"lazy": 0.85, "C": 0.3}.get(path, 0.5):
        options["select"] = tuple(draw_item(rng, path, whole, dimension) for dimension in range(rng.randint(1, rank)))
    if path != "lazy" and rng.random() < 0.25:
        options["dtype"] = rng.choice(rng.choice([ALL_TYPES, ["float32", "float64", "complex128", "int64"]]))
    if rank > 1 and path not in ("lazy", "C") and rng.random() < 0.3:
        options["axes"] = tuple(rng.sample(range(rank), rank))
    if rank and path in CONVERTING_PATHS and len(case.sources) == 1 and rng.random() < 0.2:
        options["dim_names"] = names = draw_dim_names(rng, rank)
        # For a matrix with lists, these names say that it is stored the other way round, which ours never is.
        if case.sources[0].kind == "10x" and (names[0] == "cells" or names[1] == "features"):
            del options["dim_names"]
    return options


def draw_target(rng: Random, case: Case, tensor: Sparse) -> Case:
    if case.path == "in place":
        target = KINDS[case.sources[0].kind].suffix[1:]
        if not TARGETS[target].holds(tensor):
            raise Undecided("the format cannot hold the result")
        return replace(case, target=target, writing={"overwrite": rng.random() < 0.5})
    names = C_TARGETS if case.path == "C" else [*TARGETS, "spt", "spt", "h5"]
    symmetry = None if "concat_axis" in case.options else case.sources[0].symmetry
    target = rng.choice([name for name in [*names, *["mtx"] * 5 * bool(symmetry)] if TARGETS[name].holds(tensor)])
    writings = list(TARGETS[target].writings)
    if target in ("mtx", "spt", "h5") and symmetry and not {"select", "triangle", "dtype"} & case.options.keys():
        writings += [{"target_symmetry": symmetry}, {"target_symmetry": "general"}]
    return replace(case, target=target, writing={} if case.path == "C" else rng.choice(writings))


def draw_packing(rng: Random, case: Case, tensor: Sparse) -> dict[str, Any]:
    options, first = dict(case.options), case.sources[0]
    # C loads before it selects, and loading a constant has merged its duplicates.
    if rng.random() < 0.35 and not (case.path == "C" and first.kind == "mlir" and "select" in options):
        options["duplicates"] = rng.choice(["sum", "first", "last", "last", "error"])
    if rng.random() < 0.6 or needs_layout(case, tensor):
        options["layout"] = draw_layout(rng, tensor, is_unique="duplicates" in options)
    if rng.random() < 0.1:
        options["index_width"] = 64
    return options


def draw_case(rng: Random) -> Case:
    """Raises `Undecided` for a draw that is no fair test."""
    path = rng.choices(list(PATHS), list(PATHS.values()))[0]
    batch = rng.choice({"batches": [1, 3, 3, 7, 50], "in memory": [0], "limit": [0]}.get(path, [0, 3]))
    case = replace(draw_sources(rng, path), batch=batch, threads=rng.choice([1, 2, 5]), seed=rng.getrandbits(32))
    try:
        case = replace(case, options=draw_reading(rng, case, whole_of(case, Expected())))
        whole = whole_of(case, Expected())  # with any names that were drawn
        if path in CONVERTING_PATHS:
            case = draw_target(rng, case, arranged(case, whole))
        if path not in ("lazy", "iter_entries", "check"):
            case = replace(case, options=draw_packing(rng, case, arranged(case, whole)))
    except Refusal:
        # The labels are at fault, and no further option matters.
        case = replace(case, target="spt" if path in CONVERTING_PATHS else None)
    return case
