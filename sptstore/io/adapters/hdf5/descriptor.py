"""Binsparse's JSON descriptor, and our own facts beside it."""

import json
import re
from decimal import Decimal
from typing import Any, NamedTuple, get_args

import numpy as np
from isal import isal_zlib

from sptstore._core.arrays import value_type
from sptstore._core.choices import Field
from sptstore._core.errors import FormatError, LayoutError
from sptstore._core.layout import Layout
from sptstore._core.level_type import NONUNIQUE, SOA, LevelType
from sptstore._core.shapes import MAX_RANK, check_rank
from sptstore.io.adapters.hdf5.nodes import Node, checked_shape, text_attribute
from sptstore.io.facts import DimNames

# A file has the later version only if it stores a triangle, which the first release would take for damage.
FIRST_VERSION, FORMAT_VERSION = 1, 2

# Each letter is one level: dense, the start of a sparse level, or a further rank of it.
PREDEFINED = {
    "DVEC": ("d", (0,)),
    "CVEC": ("s", (0,)),
    "DMATR": ("dd", (0, 1)),
    "DMATC": ("dd", (1, 0)),
    "CSR": ("ds", (0, 1)),
    "CSC": ("ds", (1, 0)),
    "DCSR": ("ss", (0, 1)),
    "DCSC": ("ss", (1, 0)),
    "COOR": ("s+", (0, 1)),
    "COOC": ("s+", (1, 0)),
}
ALIASES = {"DMAT": "DMATR", "COO": "COOR"}
STRUCTURES = {"symmetric": "symmetric", "hermitian": "hermitian", "skew_symmetric": "skew-symmetric"}


class LabelColumn(NamedTuple):
    dimension: int
    title: str
    dataset: str
    checksum: int


class Descriptor(NamedTuple):
    shape: tuple[int, ...]
    levels: str
    order: tuple[int, ...]
    number_of_values: int
    types: dict[str, str]
    is_iso: bool
    stored_dtype: np.dtype[Any]
    has_fill: bool  # and cells that it would fill
    symmetry: str | None  # of which one triangle is stored
    field: str | None
    comment: str | None
    # The rest are ours.
    dtype: np.dtype[Any]
    layout: Layout
    checksums: dict[str, int] | None
    is_intact: bool
    omits_padding: bool
    labels: list[LabelColumn]
    recorded_symmetry: str | None
    dim_names: DimNames | None


def letters_of(layout: Layout) -> str:
    return "".join("d" if level.is_dense else "+" if level.is_singleton else "s" for level in layout.levels)


def layout_of(levels: str, order: tuple[int, ...]) -> Layout:
    formats = {"d": LevelType.DENSE, "s": LevelType.COMPRESSED, "+": LevelType.SINGLETON | SOA}
    types = [formats[letter] | NONUNIQUE * levels.startswith("+", place + 1) for place, letter in enumerate(levels)]
    return Layout(types, order)


def type_name(dtype: np.dtype[Any]) -> str:
    if dtype.kind == "c":
        return f"complex[float{4 * dtype.itemsize}]"
    return "bint8" if dtype.kind == "b" else dtype.name


NUMBERS = [
    "bool",
    "float32",
    "float64",
    "complex64",
    "complex128",
    *(f"{s}int{8 << n}" for s in ("", "u") for n in range(4)),
]
TYPES = {type_name(np.dtype(name)): np.dtype(name) for name in NUMBERS}


def format_keys(levels: str, order: tuple[int, ...]) -> dict[str, Any]:
    for name, predefined in PREDEFINED.items():
        if predefined == (levels, order):
            return {"format": name}
    level: dict[str, Any] = {"level_desc": "element"}
    for run in reversed(re.findall(r"d|s\+*", levels)):
        level = {"level_desc": "dense" if run == "d" else "sparse", "rank": len(run), "level": level}
    return {"format": "custom", "custom": {"level": level, "transpose": list(order)}}


def header_checksum(header: dict[str, Any]) -> int:
    """Return the checksum of the keys that decide what the arrays mean."""
    covered = [header["binsparse"].get(key) for key in ("shape", "format", "custom", "data_types")]
    covered += [header["sptstore"].get(key) for key in ("layout", "dtype")]
    return json_checksum(covered)


def notes_checksum(header: dict[str, Any]) -> int:
    """Return the checksum of the other keys that we write. Files of 0.1.0 do not store it."""
    return json_checksum([header.get("comment"), *(header["sptstore"].get(key) for key in ("labels", "padding"))])


def facts_checksum(header: dict[str, Any]) -> int | None:
    """Return the checksum of the field, the symmetry and the dimension names, or None if there are none."""
    covered = [header["binsparse"].get("structure"), header["sptstore"].get("facts")]
    return json_checksum(covered) if symmetry_in(header["binsparse"]) or covered[1] is not None else None


def json_checksum(content: Any) -> int:
    return isal_zlib.crc32(json.dumps(content, sort_keys=True, separators=(",", ":")).encode())


def is_as_written(header: dict[str, Any]) -> bool:
    """Whether our descriptor is unchanged: its checksums match, and no key was added that changes its meaning."""
    binsparse = header["binsparse"]
    ours = header["sptstore"]
    has_other_facts = ours.get("facts_checksum") != facts_checksum(header)
    has_additions = binsparse.get("fill") or "tensor" in binsparse or has_other_facts
    has_other_notes = "notes_checksum" in ours and ours["notes_checksum"] != notes_checksum(header)
    return not has_additions and not has_other_notes and ours.get("header_checksum") == header_checksum(header)


def exact_number(text: str) -> int | float:
    """Parse a JSON number, as an int if it is whole. cJSON prints 10^15 as 1e+15."""
    is_whole = 1 <= abs(float(text)) <= 2**63 and Decimal(text) % 1 == 0
    return int(Decimal(text)) if is_whole or re.fullmatch(r"0\.0+", text) else float(text)


def member(parent: Any, key: str, kind: type) -> Any:
    if not isinstance(parent, dict) or type(parent.get(key)) is not kind:
        raise ValueError(f"{key} is missing or is not a {kind.__name__}")
    return parent[key]


def custom_levels(custom: Any) -> tuple[str, tuple[int, ...]]:
    levels, level = "", member(custom, "level", dict)
    # Finch called these "tensor" and "level_kind" in 2024.
    while (kind := level.get("level_desc", level.get("level_kind"))) != "element":
        rank = member(level, "rank", int)
        if level.get("contiguous"):
            raise ValueError("contiguous levels are not supported")
        if kind not in ("dense", "sparse") or rank < 1:
            raise ValueError(f"it has a level {kind!r} of rank {rank}")
        check_rank(len(levels) + min(rank, MAX_RANK + 1))
        levels += "d" * rank if kind == "dense" else "s".ljust(rank, "+")
        level = member(level, "level", dict)
    return levels, tuple(custom.get("transpose", range(len(levels))))


def levels_in(binsparse: dict[str, Any]) -> tuple[str, tuple[int, ...]]:
    if custom := binsparse.get("custom", binsparse.get("tensor")):
        return custom_levels(custom)
    name = member(binsparse, "format", str)
    if ALIASES.get(name, name) not in PREDEFINED:
        raise ValueError(f"the format {name!r} is unknown")
    return PREDEFINED[ALIASES.get(name, name)]


def symmetry_in(binsparse: dict[str, Any]) -> str | None:
    if binsparse.get("structure", "general") == "general":
        return None
    kind, _, side = member(binsparse, "structure", str).rpartition("_")
    if kind not in STRUCTURES or side not in ("lower", "upper"):
        raise ValueError(f"the structure {binsparse['structure']!r} is unknown")
    return STRUCTURES[kind]


def labels_in(ours: dict[str, Any], rank: int) -> list[LabelColumn]:
    kinds = LabelColumn.__annotations__.items()
    columns = [LabelColumn(*(member(each, *kind) for kind in kinds)) for each in member(ours, "labels", list)]
    for before, column in zip([None, *columns], columns, strict=False):
        is_first = before is None or before.dimension != column.dimension
        if not 0 <= column.dimension < rank or is_first != (column.title == "name"):
            raise ValueError(f"the labels {column.title!r} of dimension {column.dimension} are out of place")
    return columns


def facts_in(ours: dict[str, Any], shape: tuple[int, ...]) -> tuple[str | None, str | None, DimNames | None]:
    facts = member(ours, "facts", dict)
    field, symmetry = facts.get("field"), facts.get("symmetry")
    names = tuple(member(facts, "dim_names", list)) if "dim_names" in facts else None
    if field not in (None, *get_args(Field)) or symmetry not in (None, *STRUCTURES.values()):
        raise ValueError(f"the field {field!r} or the symmetry {symmetry!r} is unknown")
    if symmetry and (len(shape) != 2 or shape[0] != shape[1]):
        raise ValueError(f"a tensor of the shape {shape} cannot be {symmetry}")
    if names is not None and (len(names) != len(shape) or not all(map(is_dim_name, names))):
        raise ValueError(f"dim_names are not {len(shape)} plain names")
    return field, symmetry, names


def is_dim_name(name: object) -> bool:
    return name is None or (isinstance(name, str) and re.fullmatch(r"(?! )[^,\0-\x1f\x7f]+(?<! )", name) is not None)


def parse(header: Any, where: str) -> Descriptor:
    binsparse = member(header, "binsparse", dict)
    ours = member(header, "sptstore", dict) if "sptstore" in header else None
    if ours is not None and member(ours, "version", int) > FORMAT_VERSION:
        raise FormatError(
            f"{where} has sptstore's format version {ours['version']}, which is newer than version "
            f"{FORMAT_VERSION} that this release reads; upgrade sptstore"
        )
    if not re.fullmatch(r"0\.1(\.\d+)?([-+][\w.+-]+)?", member(binsparse, "version", str)):
        raise ValueError(f"Binsparse version {binsparse['version']!r} is not 0.1")
    shape, (levels, order) = checked_shape(binsparse.get("shape"), where), levels_in(binsparse)
    types, count = member(binsparse, "data_types", dict), member(binsparse, "number_of_stored_values", int)
    iso = re.fullmatch(r"iso\[(.*)\]", member(types, "values", str))
    stored_dtype = TYPES.get(iso[1] if iso else types["values"])
    if stored_dtype is None:
        raise ValueError(f"the value type {types['values']!r} is unknown")
    if len(shape) != len(levels) or not 0 <= count < 2**58:
        raise ValueError(f"it has {len(levels)} levels and {count} values for the shape {shape}")
    layout, comment = layout_of(levels, order), header.get("comment")
    field, recorded_symmetry, dim_names = facts_in(ours, shape) if ours and "facts" in ours else (None, None, None)
    return Descriptor(
        shape,
        levels,
        order,
        count,
        types,
        iso is not None,
        stored_dtype,
        bool(binsparse.get("fill")) and "s" in levels,
        symmetry_in(binsparse),
        "pattern" if ours is None and types["values"] == "iso[bint8]" else field,
        comment if isinstance(comment, str) and comment else None,
        stored_dtype if ours is None else value_type(member(ours, "dtype", str)),
        layout if ours is None else Layout.parse(member(ours, "layout", str), len(shape)),
        None if ours is None else member(ours, "checksums", dict),
        ours is None or is_as_written(header),
        ours is not None and ours.get("padding") is False,
        labels_in(ours, len(shape)) if ours and "labels" in ours else [],
        recorded_symmetry,
        dim_names,
    )


def stated_facts(descriptor: Descriptor, where: str) -> dict[str, Any]:
    """Return what a descriptor says of its tensor, under the names of `TensorInfo`. Refuse one that has changed."""
    if not descriptor.is_intact:
        raise FormatError(f"the Binsparse descriptor of {where} does not match its checksum")
    return {
        "shape": descriptor.shape,
        "dtype": descriptor.dtype,
        "number_of_entries": None if descriptor.symmetry or descriptor.omits_padding else descriptor.number_of_values,
        "layout": descriptor.layout,
        "comment": descriptor.comment,
        "symmetry": descriptor.symmetry or descriptor.recorded_symmetry or (descriptor.field and "general"),
        "entries_in_triangle": descriptor.number_of_values if descriptor.symmetry else None,
        "field": descriptor.field,
        "dim_names": descriptor.dim_names,
    }


def descriptor_in(text: str, where: str) -> Descriptor:
    try:
        return parse(json.loads(text, parse_float=exact_number), where)
    except FormatError:
        raise
    except (LayoutError, ValueError, TypeError, RecursionError) as error:
        raise FormatError(f"the Binsparse descriptor of {where} cannot be read: {error}") from None


def read_descriptor(group: Node) -> Descriptor:
    return descriptor_in(text_attribute(group, "binsparse") or "", group.name)
