"""The sparse arrays of SciPy and pydata/sparse, and CSR that was saved by hand."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sptstore._core.arrays import value_type
from sptstore._core.call import Call
from sptstore._core.errors import FormatError, LayoutError, Message, message_of
from sptstore._core.imports import compressed_storage, coordinate_storage
from sptstore._core.layout import Layout
from sptstore._core.shapes import as_shape
from sptstore._core.tensor import Tensor, from_storage
from sptstore.io.adapters.members import csr_or_csc
from sptstore.io.adapters.npz.arrays import Archive
from sptstore.io.facts import TensorInfo

COMPRESSED = ("indptr", "indices", "data")
KINDS = ("csr", "csc", "bsr", "coo", "dia", "gcxs")
DESCRIPTIONS = ("format", "shape", "_is_array", "fill_value")
# The graph data sets that gnn-benchmark and PPNP publish use these, always for CSR.
CSR_PREFIXES = ("adj_", "attr_", "adj_matrix.", "attr_matrix.")


class Found(NamedTuple):
    """A tensor that has been found in a file, and has not been read yet."""

    facts: TensorInfo
    read: Callable[[Call], Tensor]
    arrays: Sequence[str] = ()  # the names of those that it is made of


def facts_of(shape: tuple[int, ...], dtype: np.dtype[Any], entries: int | None, layout: str) -> TensorInfo:
    return TensorInfo(None, "npz", shape, dtype, entries, Layout.parse(layout, len(shape)), None)


def numbers_in(dtype: np.dtype[Any]) -> np.dtype[Any] | None:
    """The value type for an array's type, or None if a tensor cannot hold it."""
    try:
        return value_type(dtype.newbyteorder("=")) if dtype.kind in "biufc" else None
    except (LayoutError, TypeError):
        return None


def values_type(archive: Archive, name: str, ndim: int = 1) -> np.dtype[Any]:
    archive.checked_size(name)
    header = archive.header(name)
    if (dtype := numbers_in(header.dtype)) is None or len(header.shape) != ndim:
        raise FormatError(f"the array {name} must hold numbers at rank {ndim}, not {header.dtype} of {header.shape}")
    return dtype


def check_indices(archive: Archive, *names: str, ndim: int = 1) -> None:
    for name in names:
        values_type(archive, name, ndim)
        if not archive.has_integers(name, ndim):
            raise FormatError(f"the array {name} must hold integers, not {archive.header(name).dtype}")


def widening(archive: Archive, names: Sequence[str]) -> int:
    """The bytes of the copies that the engine makes of index arrays, unless they have one signed type that it uses."""
    headers = [archive.header(name) for name in names]
    if {header.dtype.str[1:] for header in headers} in ({"i4"}, {"i8"}) and not any(h.is_fortran for h in headers):
        return 0
    return sum(8 * header.size for header in headers)


def whole_numbers(archive: Archive, name: str) -> list[int]:
    check_indices(archive, name)
    numbers: list[int] = archive.small(name).tolist()
    if not all(0 <= number < 2**63 for number in numbers):
        raise FormatError(f"the array {name} must hold numbers from 0 to 2^63 - 1")
    return numbers


@contextmanager
def naming(arrays: Mapping[str, str]) -> Iterator[None]:
    """Make an error in the block call the level arrays by their names in the file."""
    try:
        yield
    except LayoutError as error:
        raise LayoutError(message_of(error).with_arrays(arrays)) from None


def narrow_if_empty(indices: NDArray[Any]) -> NDArray[Any]:
    """The type of an empty array says nothing about the width that the tensor needs."""
    return indices if len(indices) else np.empty(0, np.int32)


def compressed(archive: Archive, shape: tuple[int, ...], name: str, prefix: str = "") -> Found:
    names = [prefix + array for array in COMPRESSED]
    check_indices(archive, *names[:2])
    dtype, data = values_type(archive, names[2], 3 if name == "bsr" else 1), archive.header(names[2])
    if len(shape) != 2 and (len(shape), name) != (1, "csr"):
        raise FormatError(f"a {name} array cannot have the shape {shape}")
    if name == "bsr" and not all(
        size and extent % size == 0 for extent, size in zip(shape, data.shape[1:], strict=True)
    ):
        raise FormatError(f"blocks of {data.shape[1:]} do not fill the shape {shape}")
    name = "bsr:{}x{}".format(*data.shape[1:]) if name == "bsr" else name if len(shape) == 2 else "csf"

    def read(call: Call) -> Tensor:
        beside = widening(archive, names[:1]) + widening(archive, names[1:2]) + data.nbytes * data.is_fortran
        indptr, indices, values = archive.read(call, *names, beside=beside)
        level = len(shape) - 1
        with naming({f"positions[{level}]": names[0], f"coordinates[{level}]": names[1]}):
            return from_storage(compressed_storage(shape, name, indptr, narrow_if_empty(indices), values), False, call)

    return Found(facts_of(shape, dtype, data.size, name), read, names)


def coordinates(archive: Archive, shape: tuple[int, ...], names: Sequence[str]) -> Found:
    is_stacked = names[0] == "coords"
    check_indices(archive, *names, ndim=1 + is_stacked)
    if (count := archive.header("coords").shape[0] if is_stacked else len(names)) != len(shape):
        raise FormatError(f"there are coordinates for {count} dimensions, but the shape is {shape}")

    def read(call: Call) -> Tensor:
        data, *coords = archive.read(call, "data", *names, beside=widening(archive, names))
        columns = [f"coords[{level}]" for level in range(count)] if is_stacked else names
        with naming({"positions[0]": "data"} | {f"coordinates[{level}]": name for level, name in enumerate(columns)}):
            rows = map(narrow_if_empty, coords[0] if is_stacked else coords)
            return from_storage(coordinate_storage(shape, rows, data), False, call)

    dtype = values_type(archive, "data")
    return Found(facts_of(shape, dtype, archive.header("data").size, "coo"), read, ["data", *names])


def diagonals(archive: Archive, shape: tuple[int, ...]) -> Found:
    """SciPy's DIA format, as COO. Its zeros are padding, as they are to SciPy."""
    check_indices(archive, "offsets")
    dtype, stored = values_type(archive, "data", 2), archive.header("data")
    if len(shape) != 2 or stored.shape[0] != archive.header("offsets").size:
        raise FormatError(f"the offsets and data of a dia array do not suit each other or the shape {shape}")

    def read(call: Call) -> Tensor:
        offsets, data = archive.read(call, "offsets", "data")
        size = stored.nbytes + (80 + 3 * dtype.itemsize) * int(np.count_nonzero(data))
        archive.content.require_memory(call, size, "the entries of the diagonals")
        if len(offsets) and max(-int(offsets.min()), int(offsets.max())) >= 2**62:
            raise FormatError("the array offsets has a number beyond 2^62")
        numbers, columns = np.nonzero(data[:, : shape[1]])
        rows = columns - offsets.astype(np.int64)[numbers]
        inside = (rows >= 0) & (rows < shape[0])
        coords = [rows[inside], columns[inside]]
        return Tensor.from_coo(coords, data[numbers[inside], coords[1]], shape, layout="coo", threads=call.threads)

    return Found(facts_of(shape, dtype, None, "coo"), read, ["offsets", "data"])


def general_compressed(archive: Archive, shape: tuple[int, ...]) -> Found:
    """pydata/sparse's GCXS: CSR whose rows are some of the dimensions, and whose columns are the others."""
    if len(shape) == 1:
        return coordinates(archive, shape, ["indices"])
    outer = whole_numbers(archive, "compressed_axes")
    inner = [axis for axis in range(len(shape)) if axis not in outer]
    flat = tuple(math.prod(shape[axis] for axis in axes if axis < len(shape)) for axes in (outer, inner))
    if not (outer and inner) or sorted(outer + inner) != list(range(len(shape))) or max(flat) >= 2**63:
        raise FormatError(f"the compressed_axes {outer} do not suit the shape {shape}")
    if len(shape) == 2:
        return compressed(archive, shape, "csc" if outer == [1] else "csr")
    matrix = compressed(archive, flat, "csr")
    dtype, count = values_type(archive, "data"), archive.header("data").size

    def read(call: Call) -> Tensor:
        size = count * (24 * len(shape) + 48 + 3 * dtype.itemsize)
        archive.content.require_memory(call, size, "the entries")
        places, values = matrix.read(call).entries(threads=call.threads)
        coords = np.empty((len(shape), len(values)), np.int64)
        for axes, place in zip((outer, inner), places, strict=True):
            for axis in reversed(axes):
                place, coords[axis] = np.divmod(place, shape[axis])
        return Tensor.from_coo(coords, values, shape, layout="coo", threads=call.threads)

    return Found(facts_of(shape, dtype, count, "coo"), read, matrix.arrays)


def scalar(archive: Archive) -> Found:
    """An array of rank 0, whose one value pydata/sparse mostly keeps as the fill value."""
    dtype = values_type(archive, "data")
    name = "data" if archive.header("data").size else "fill_value"
    if archive.header(name).size != 1 or numbers_in(archive.header(name).dtype) is None:
        raise FormatError(f"the array {name} of a scalar must be one number")

    def read(_call: Call) -> Tensor:
        return Tensor.from_dense(archive.small(name).reshape(()), layout="dense")

    return Found(facts_of((), dtype, 1, "dense"), read, ["data", "coords"])


def kind_of(archive: Archive) -> str | None:
    """The format of the sparse array that a library saved here, or None if arrays merely share its names."""
    if "shape" not in archive or "data" not in archive:
        return None
    named = archive.text("format").lower() if archive.has_text("format") else None
    if named in KINDS:
        return named
    if len(archive.header("data").shape) != 1 or not archive.has_integers("shape"):
        return None
    count, ndim = archive.header("data").size, archive.header("shape").size
    shapes = {name: archive.header(name).shape for name in ("coords", "row", "col") if name in archive}
    # Early releases of pydata/sparse wrote no format.
    if "compressed_axes" in archive and "indices" in archive:
        return named or "gcxs"
    if shapes.get("coords") == (ndim, count) and archive.has_integers("coords", 2):
        return named or "coo"
    if all(shapes.get(name) == (count,) and archive.has_integers(name) for name in ("row", "col")):
        return named or "coo"
    return named if all(name in archive for name in COMPRESSED) else None


def saved_by_library(archive: Archive, kind: str) -> Found:
    facts, read, own = library_array(archive, kind)
    arrays = [*own, *DESCRIPTIONS]
    if archive.has_text("comment") and archive.header("comment").dtype.kind == "U":
        facts = replace(facts, comment=archive.text("comment") or None)
        arrays.append("comment")
    if kind == "gcxs" or "compressed_axes" in archive:
        arrays += ["compressed_axes", *COMPRESSED]
    return Found(facts, read, arrays)


def library_array(archive: Archive, kind: str) -> Found:
    shape = as_shape(whole_numbers(archive, "shape"))
    if not shape:
        return scalar(archive)
    if "fill_value" in archive:
        values_type(archive, "fill_value", 0)
        if fill := archive.small("fill_value"):
            raise FormatError(f"the array has the fill_value {fill}, but a tensor is zero where it has no entry")
    if kind == "coo":
        is_stacked = archive.has_integers("coords", 2) or "row" not in archive
        return coordinates(archive, shape, ["coords"] if is_stacked else ["row", "col"])
    if kind == "dia":
        return diagonals(archive, shape)
    if kind == "bsr" or (kind in ("csr", "csc") and "compressed_axes" not in archive):
        return compressed(archive, shape, kind)
    if kind in ("gcxs", "csr", "csc"):
        return general_compressed(archive, shape)
    raise FormatError(Message("the sparse format {kind!r} is unknown", kind=kind))


def prefixes_by_hand(archive: Archive) -> list[str]:
    """Each prefix, such as "adj_", under which the archive has data, indices, indptr and shape."""
    prefixes = [name.removesuffix("indptr") for name in archive.members if name.endswith("indptr")]
    return [prefix for prefix in prefixes if all(prefix + name in archive for name in ("indices", "data", "shape"))]


def saved_by_hand(archive: Archive, prefix: str, stored_as: str | None) -> Found:
    shape = as_shape(whole_numbers(archive, prefix + "shape"))
    if_square = stored_as or ("csr" if prefix in CSR_PREFIXES else None)
    name = csr_or_csc(prefix.rstrip("._/") or "the matrix", shape, archive.header(prefix + "indptr").size, if_square)
    return compressed(archive, shape, name, prefix)
