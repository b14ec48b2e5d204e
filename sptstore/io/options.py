"""Every option of the calls on files, declared once for Python.

The declarations give the calls their signatures and docstrings, and the commands their flags. An option reaches the
engine if `spt_options` has a member of its name. Inside the package, options are dicts that hold only what was given.
"""

import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, TypeAlias, TypedDict, cast, get_args

from sptstore._core import choices
from sptstore._core.arrays import value_type
from sptstore._core.errors import Message, OptionError
from sptstore._core.io.formats import FORMATS, EngineOptions
from sptstore._core.layout import Layout, duplicates_policy, resolve_layout
from sptstore._core.shapes import as_shape
from sptstore.io.facts import ConversionReport, DimNames
from sptstore.io.facts import TensorInfo as TensorInfo  # Stored pickles name it here.
from sptstore.io.progress import Progress

GivenLabels: TypeAlias = Sequence[Mapping[str, Iterable[str]] | Iterable[str] | None]

# After its meaning, a declaration may have a parser, and ON for a flag that is True by default. A parser takes the
# option's name and its value, and returns the value as the package uses it.
Parser: TypeAlias = Callable[[str, Any], Any]
ON = True


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    return value


def one_of(literal: Any) -> Parser:
    def parse(name: str, value: object) -> object:
        if value not in get_args(literal):
            known = " or ".join(map(str, get_args(literal)))
            raise OptionError(Message("`{name}` is {known}, not {value!r}", name=name, known=known, value=value))
        return value

    return parse


def column_list(_name: str, columns: Any) -> str:
    """The engine takes the columns with commas between them, as a command does."""
    items = columns.split(",") if isinstance(columns, str) else columns
    chosen = tuple(item if isinstance(item, str) else operator.index(item) for item in items)
    if not chosen or any("," in item if isinstance(item, str) else item < 0 for item in chosen):
        raise OptionError(Message("`columns` are numbers from 0, or titles without a comma, not {given}", given=chosen))
    return ",".join(map(str, chosen))


def name_list(name: str, names: Any) -> DimNames:
    """A command gives the names with commas between them."""
    items = [item.strip() for item in names.split(",")] if isinstance(names, str) else list(names)
    if any(item is not None and "," in text(f"each of {name}", item) for item in items):
        raise OptionError(Message("a name in `{name}` cannot have a comma, as in {given}", name=name, given=items))
    return tuple(item or None for item in items)


def duplicates_rule(_name: str, rule: Any) -> Any:
    duplicates_policy(rule)
    return rule


def index_bits(_name: str, width: Any) -> Any:
    resolve_layout("coo", 1, width)
    return width


def format_name(_name: str, format: Any) -> Any:
    return "hdf5" if format == H5AD else format


H5AD = "h5ad"  # as a format to write, it is HDF5 that holds an AnnData
READ = ", ".join(FORMATS)
WRITTEN = ", ".join([*(name for name, format in FORMATS.items() if format.is_written), H5AD])

# These options exist for reading and for writing, so `convert` has each of them twice.
ReadFormat: TypeAlias = Annotated[
    str | None, f"The format, in place of what the content or suffix shows: {READ}.", format_name
]
ReadKey: TypeAlias = Annotated[
    str | None, "Which tensor to read: a path inside the file, a member of an archive or folder, or an MLIR name.", text
]
ReadDialect: TypeAlias = Annotated[
    choices.Dialect | None, "The dialect of a .tns file, where the file does not show it."
]
ReadField: TypeAlias = Annotated[choices.Field | None, "The field of a text file, in place of what the file says."]
ReadSymmetry: TypeAlias = Annotated[
    choices.Symmetry | None, "The symmetry of a text file, in place of what the file says."
]
ReadTriangle: TypeAlias = Annotated[
    choices.Triangle | None, "Read only this side of a symmetric, skew or hermitian file."
]
ReadIndexBase: TypeAlias = Annotated[
    choices.IndexBase | None, "What the indices in a text file count from.", one_of(choices.IndexBase)
]
WriteFormat: TypeAlias = Annotated[str | None, f"The format, in place of what the suffix shows: {WRITTEN}."]
WriteKey: TypeAlias = Annotated[
    str | None, "A path in an HDF5 file, an MLIR constant's name, or a 10x sample's prefix. Other keys stay.", text
]
WriteDialect: TypeAlias = Annotated[choices.Dialect | None, "The dialect of a .tns file."]
WriteField: TypeAlias = Annotated[choices.Field | None, "The field to state. It is verified against the values."]
WriteSymmetry: TypeAlias = Annotated[
    choices.Symmetry | None, "The symmetry to state. It is verified, and only one triangle is stored."
]
WriteTriangle: TypeAlias = Annotated[
    choices.Triangle | None, "The tensor is only this side of a matrix with the stated symmetry."
]
WriteIndexBase: TypeAlias = Annotated[
    choices.IndexBase | None, "What the indices of a .tns file count from.", one_of(choices.IndexBase)
]


class Naming(TypedDict, total=False):
    dim_names: Annotated[
        Sequence[str | None] | None,
        "A name for each dimension, such as cells,features, in place of any that the source has. An empty "
        "name leaves its dimension unnamed.",
        name_list,
    ]


class OnlyForReading(Naming, total=False):
    dtype: Annotated[
        Any,
        "The value type, such as float32. A value that this type cannot hold is refused.",
        lambda _name, dtype: value_type(dtype),
    ]
    shape: Annotated[
        Sequence[int] | None,
        "The shape of a text file, in place of what the file says or implies.",
        lambda _name, shape: as_shape(shape),
    ]
    index_base: ReadIndexBase
    columns: Annotated[
        Sequence[int | str] | None,
        "The columns of a text file that hold the indices and then the value, by number from 0 or by title.",
        column_list,
    ]
    check_count: Annotated[bool, "Refuse a text file whose header miscounts its rows.", ON]
    stored_as: Annotated[
        choices.StoredAs | None,
        "Whether a square matrix of data, indices and indptr is CSR or CSC, where its file does not say.",
        one_of(choices.StoredAs),
    ]
    storage_options: Annotated[
        Mapping[str, Any] | None, "The settings, such as credentials, with which fsspec opens a source that is a URL."
    ]


class ReadOptions(OnlyForReading, total=False):
    """What every call that reads a file takes."""

    format: ReadFormat
    key: ReadKey
    dialect: ReadDialect
    field: ReadField
    symmetry: ReadSymmetry
    triangle: ReadTriangle


class Transposing(TypedDict, total=False):
    axes: Annotated[
        Sequence[int] | None,
        "The file's dimensions in their new order, as 1,0 to transpose. It applies after `select`.",
    ]


class Selecting(Transposing, total=False):
    select: Annotated[
        Any,
        "The part to take: a tuple with indices or labels for each of the file's leading dimensions.",
        lambda _name, items: items if isinstance(items, tuple) else (items,),
    ]


class Storing(TypedDict, total=False):
    comment: Annotated[str | None, "Text to keep with the tensor. A conversion keeps the source's by default.", text]
    overwrite: Annotated[bool, "Allow the write to destroy names, a comment, other data or a key that is taken."]
    fsync: Annotated[bool, "Wait until the file is on the disk.", ON]
    compression: Annotated[
        choices.Compression | None, "How the arrays of a binary file are compressed. For text, end the name with .gz."
    ]
    binsparse_version: Annotated[
        choices.BinsparseVersion | None,
        "The version that an HDF5 file states. Finch needs 0.1.",
        one_of(choices.BinsparseVersion),
    ]


class OnlyForWriting(Storing, total=False):
    exist_ok: Annotated[bool, "Replace a tensor that is at the target already.", ON]
    element_type: Annotated[
        str | None, "The element type of an MLIR constant, such as i4 or tf32. Floats may round to this type.", text
    ]
    encoding: Annotated[bool, "Put the layout in an MLIR constant's type, where MLIR's sparsifier refuses it.", ON]


class Writing(OnlyForWriting, total=False):
    format: WriteFormat
    key: WriteKey
    dialect: WriteDialect
    field: WriteField
    symmetry: WriteSymmetry
    triangle: WriteTriangle
    index_base: WriteIndexBase


class Packing(TypedDict, total=False):
    layout: Annotated[
        Layout | str | None, "The layout, such as csr or csf:2,0,1. The default is the file's own layout."
    ]
    index_width: Annotated[
        choices.IndexWidth | None,
        "The bits of each position and coordinate. The default is 32 where that fits.",
        index_bits,
    ]
    duplicates: Annotated[
        choices.Duplicates | None,
        "How entries with the same coordinates merge. Without a `layout` it implies coo.",
        duplicates_rule,
    ]


class Threading(TypedDict, total=False):
    threads: Annotated[int | None, "The number of threads. The default is one for each usable CPU."]


class Limiting(Threading, total=False):
    memory_limit: Annotated[int | str | None, "The most memory to use, in bytes or as in 2GB."]


class Reporting(Limiting, total=False):
    progress: Annotated[
        Progress, "True draws a bar on a terminal. A function gets how much is done, and the total or None."
    ]


class Running(Reporting, total=False):
    temp_dir: Annotated[str | os.PathLike[str] | None, "The folder for temporary files."]


class MemoryMapping(TypedDict, total=False):
    mmap: Annotated[bool, "Map uncompressed arrays. The file must then stay unchanged."]


class Reading(ReadOptions, Selecting, MemoryMapping, total=False):
    """How a file is opened inside the package: the caller's options, and what the call needs of the file."""

    every_key: bool
    lists: Sequence[str | None]  # for each dimension, the path of a file with its labels
    wants_comment: bool
    wants_annotations: bool  # an AnnData's other columns of text, as labels
    wants_whole: bool  # an AnnData with all its elements
    is_streamed: bool
    is_lazy: bool


class LoadOptions(ReadOptions, Selecting, MemoryMapping, Packing, Reporting):
    pass


class OpenOptions(ReadOptions, Threading):
    pass


class ScanOptions(ReadOptions, Running):
    pass


class EntryOptions(ReadOptions, Selecting, Threading):
    pass


class LabelOptions(ReadOptions, Selecting):
    pass


class SaveOptions(Writing, Naming, Reporting, total=False):
    labels: Annotated[
        GivenLabels | None, "For each dimension: None, a sequence of names, or a dict of them as `read_labels` gives."
    ]


class ConvertOptions(OnlyForReading, Selecting, OnlyForWriting, Packing, Running, total=False):
    source_format: ReadFormat
    source_key: ReadKey
    source_dialect: ReadDialect
    source_field: ReadField
    source_symmetry: ReadSymmetry
    source_triangle: ReadTriangle
    source_index_base: ReadIndexBase
    target_format: WriteFormat
    target_key: WriteKey
    target_dialect: WriteDialect
    target_field: WriteField
    target_symmetry: WriteSymmetry
    target_triangle: WriteTriangle
    target_index_base: WriteIndexBase
    concat_axis: Annotated[
        int | str | None,
        "The dimension along which files are joined, by number or by name. Single-cell files default to the "
        "cells. The name auto means the cells, or else 0.",
    ]
    join: Annotated[
        choices.Join | None,
        "How the labels of the other dimensions are aligned. By default they must be the same. An inner join keeps "
        "those that all files have, and an outer join all.",
        one_of(choices.Join),
    ]
    labels: Annotated[
        bool | GivenLabels | Sequence[str | os.PathLike[str] | None],
        "Carry the source's labels. A tuple of paths gives the source's lists, one or None for each dimension. "
        "A tuple of names, as `save` takes it, is written in their place.",
        ON,
    ]
    report: Annotated[Callable[[ConversionReport], Any] | None, "A function that is told what was written."]


class ClusterOptions(ReadOptions, Transposing, Storing, Packing, Limiting):
    pass


# What `convert` calls source_NAME and target_NAME.
SIDED = frozenset(ReadOptions.__annotations__) - frozenset(OnlyForReading.__annotations__)
SIDED_TARGET = frozenset(Writing.__annotations__) - frozenset(OnlyForWriting.__annotations__)


def share_of(group: Any, options: Mapping[str, Any], side: str = "") -> Any:
    """The options of a call that belong to one group, without the prefix of their side."""
    prefix, sided = f"{side}_", SIDED_TARGET if side == "target" else ()
    share = {}
    for given, value in options.items():
        name = given.removeprefix(prefix) if side else given
        if name in group.__annotations__ and (name != given or name not in sided):
            if name in share:
                raise TypeError(f"{name} and {prefix}{name} are the same option; give only one")
            share[name] = value
    return share


def reading_of(options: Mapping[str, Any], side: str = "") -> Reading:
    """The reading options of a call. A wrong one is refused here, before any file is opened."""
    if reading := share_of(Reading, options, side):
        EngineOptions(reading)
    return cast(Reading, reading)
