"""MATLAB's versions 5 to 7, whose variables are trees of tagged elements. Each variable may be compressed."""

import math
import struct
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from isal import igzip_lib
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.imports import compressed_storage
from sptstore._core.tensor import Tensor, from_storage
from sptstore.io.adapters.content import MOST_INFLATION, PIECE, SHARE, Buffer, Content, decompressed
from sptstore.io.adapters.mat import sptensor
from sptstore.io.adapters.mat.names import MOST_DEPTH, cell_key, field_key
from sptstore.io.adapters.mat.variables import Columns, Variable, columns_in, converted_size, dense_tensor, values_of

FILE_HEADER, TAG = 128, 8
HEAD = 4096  # bytes of an array, which hold its flags, its sizes and its name
INT32, MATRIX, COMPRESSED = 5, 14, 15
NUMBER_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
CELL, STRUCT, OBJECT, SPARSE, OPAQUE = 1, 2, 3, 5, 17
CLASSES = dict(enumerate(["f8", "f8", "f4", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"], SPARSE))
IS_COMPLEX, IS_LOGICAL = 0x800, 0x200


class Element(NamedTuple):
    kind: int
    data: memoryview  # all of its `size` bytes, or only the first
    size: int
    is_last: bool


class Array(NamedTuple):
    kind: int  # its class
    flags: int
    shape: tuple[int, ...]
    name: str
    rest: Iterator[Element]

    @property
    def dtype(self) -> np.dtype[Any]:
        if self.flags & IS_COMPLEX:
            return np.dtype("c8" if CLASSES[self.kind] == "f4" else "c16")
        return np.dtype(bool if self.flags & IS_LOGICAL else CLASSES[self.kind])

    def variable(self, read: Callable[[Call], Tensor]) -> Variable:
        return Variable(self.shape, self.dtype, "csc" if self.kind == SPARSE else "dense", read)


def text_of(data: memoryview) -> str:
    return bytes(data).partition(b"\0")[0].decode("utf-8", "replace")


class Walker:
    """Lists and reads a file's variables. Damage shows as a ValueError, or as an error of struct or of isal."""

    def __init__(self, content: Content) -> None:
        self.content = content
        self.order = "<" if content.bytes_at(FILE_HEADER - 2, 2) == b"IM" else ">"
        self.tag = struct.Struct(self.order + "2L")

    def elements(self, data: memoryview, left: int) -> Iterator[Element]:
        """The elements in `left` bytes, of which `data` has all or only the first."""
        while left > 0 and data:
            kind, size = self.tag.unpack(data[:TAG])
            # An element of up to four bytes has them in its tag.
            start, kind, size, room = (4, kind & 0xFFFF, kind >> 16, 4) if kind >> 16 else (TAG, kind, size, size)
            if size > min(room, left - start):
                raise ValueError("an element is longer than what holds it")
            length = -(-(start + room) // TAG) * TAG
            yield Element(kind, data[start : start + size], size, left - length < TAG)
            data, left = data[length:], left - length

    def array(self, data: memoryview, size: int | None = None) -> Array | None:
        """The array in an element of `size` bytes, or None if the element is empty."""
        parts = self.elements(data, len(data) if size is None else size)
        if (first := next(parts, None)) is None:
            return None
        flags, _room = self.tag.unpack(first.data)
        if (kind := flags & 0xFF) == OPAQUE:  # It has no sizes.
            (name,) = islice(parts, 1)
            return Array(kind, flags, (), text_of(name.data), parts)
        sizes, name = islice(parts, 2)
        shape = struct.unpack(f"{self.order}{len(sizes.data) // 4}l", sizes.data)
        if flags & IS_LOGICAL and kind in CLASSES and (numbers := next(parts, None)):
            # Octave gives a logical sparse matrix the class uint8. Only its further elements tell.
            kind, parts = SPARSE if numbers.kind == INT32 and not numbers.is_last else kind, chain([numbers], parts)
        if min(shape) < 0 or (kind == SPARSE and len(shape) != 2):
            raise ValueError(f"an array has the shape {shape}")
        return Array(kind, flags, shape, text_of(name.data), parts)

    def numbers(self, element: Element) -> NDArray[Any]:
        if element.kind not in NUMBER_TYPES:
            raise ValueError("an array lacks its numbers")
        return np.frombuffer(element.data, self.order + NUMBER_TYPES[element.kind])

    def tensor(self, data: memoryview, is_alone: bool, call: Call) -> Tensor:
        """Decode an array. `is_alone` says that `data` has a buffer of its own, which the tensor may keep."""
        if (array := self.array(data)) is None or array.kind not in CLASSES:
            raise ValueError("a variable changed while it was read")
        count = (3 if array.kind == SPARSE else 1) + bool(array.flags & IS_COMPLEX)
        if len(parts := list(islice(array.rest, count + 1))) != count:
            raise ValueError(f"an array does not have the {count} elements of its class")
        if array.kind == SPARSE:
            return self.sparse_tensor(array, parts, len(data) * is_alone, call)
        numbers = list(map(self.numbers, parts))
        self.content.require_memory(
            call, len(data) * is_alone + converted_size(numbers, array.dtype), "reading the variable"
        )
        return dense_tensor(array.shape, numbers, array.dtype, call)

    def sparse_tensor(self, array: Array, parts: list[Element], own_bytes: int, call: Call) -> Tensor:
        rows, starts = map(self.numbers, parts[:2])
        if not (len(starts) > array.shape[1] and starts.dtype.kind in "iu"):
            raise ValueError("a sparse matrix lacks the starts of its columns")
        starts, count = starts[: array.shape[1] + 1], max(int(starts[array.shape[1]]), 0)
        # MATLAB stores logical values as bytes, and may tag them as doubles.
        has_bytes = (
            array.dtype.kind == "b" and len(parts[2].data) < 8 * count and NUMBER_TYPES.get(parts[2].kind) == "f8"
        )
        numbers = [np.frombuffer(parts[2].data, np.uint8)] if has_bytes else map(self.numbers, parts[2:])
        rows, values = rows[:count], [part[:count] for part in numbers]
        if any(len(part) != count for part in (rows, *values)):
            raise ValueError(f"a sparse matrix does not have its {count} entries")
        is_final = values[0].dtype == array.dtype and starts.dtype == rows.dtype == np.int32
        # The tensor shares the buffer, unless that would keep much else alive.
        if is_final and values[0].nbytes < own_bytes < 2 * (starts.nbytes + rows.nbytes + values[0].nbytes):
            stored = values[0]
        else:
            size = 4 * (len(starts) + count) + converted_size(values, array.dtype)
            self.content.require_memory(call, own_bytes + size, "reading the variable")
            starts, rows = (indices.astype(indices.dtype.newbyteorder("=")) for indices in (starts, rows))
            stored = values_of(values, array.dtype, call)
        return from_storage(compressed_storage(array.shape, "csc", starts, rows, stored), False, call)

    def held_by(self, holder: Array, key: str) -> Iterator[tuple[str, Element]]:
        if holder.kind == CELL:
            yield from ((cell_key(key, number), part) for number, part in enumerate(holder.rest))
            return
        length, names = islice(holder.rest, 2)
        (step,) = struct.unpack(self.order + "L", length.data)
        fields = [text_of(names.data[start : start + step]) for start in range(0, len(names.data), step or 1)]
        for number, part in enumerate(holder.rest if fields else ()):
            yield field_key(key, number // len(fields), math.prod(holder.shape), fields[number % len(fields)]), part

    def object_variable(self, array: Array) -> Variable | None:
        """An sptensor. An object is a struct after the name of its class."""
        (name,) = islice(array.rest, 1)
        if text_of(name.data) != sptensor.CLASS or array.shape != (1, 1):
            return None
        fields = {key.lstrip("/"): part.data for key, part in self.held_by(array, "")}
        arrays = {field: self.array(fields[field]) for field in sptensor.FIELDS if field in fields}
        types = {field: each.dtype for field, each in arrays.items() if each and each.kind in CLASSES}
        if "size" not in types:
            return None

        def numbers(field: str, call: Call) -> NDArray[Any]:
            return self.tensor(fields[field], False, call).to_dense() if field in types else np.empty(0)

        def read(call: Call) -> Tensor:
            return sptensor.tensor_of(shape, numbers("subs", call), numbers("vals", call), call)

        shape = sptensor.shape_of(numbers("size", Call(1)))
        return Variable(shape, types.get("vals", np.dtype(float)), sptensor.LAYOUT, read)

    def variables_in(self, data: memoryview, key: str, depth: int = 0) -> Iterator[tuple[str, Variable | None]]:
        # MATLAB fills what was never set with [].
        if (array := self.array(data)) is None or array.shape == (0, 0):
            return
        if array.kind == OBJECT:
            yield key, self.object_variable(array)
            return
        if array.kind not in (CELL, STRUCT):
            yield key, array.variable(partial(self.tensor, data, False)) if array.kind in CLASSES else None
            return
        if depth > MOST_DEPTH:
            raise ValueError(f"cells and structs are nested more than {MOST_DEPTH} deep")
        for inner, part in self.held_by(array, key):
            if part.kind != MATRIX:
                raise ValueError(f"{inner} is no array")
            yield from self.variables_in(part.data, inner, depth + 1)

    def pieces(self, offset: int, at_once: int = PIECE) -> Iterator[bytes]:
        """The top element at an offset, decompressed."""
        kind, stored = self.tag.unpack(self.content.bytes_at(offset, TAG))
        if kind != COMPRESSED:
            return self.content.pieces(offset, TAG + stored)
        inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_ZLIB)
        return decompressed(self.content.pieces(offset + TAG, stored), inflater, at_once)

    def is_compressed(self, offset: int) -> bool:
        return bool(self.tag.unpack(self.content.bytes_at(offset, TAG))[0] == COMPRESSED)

    def whole(self, offset: int, size: int, stored: int, call: Call) -> memoryview:
        self.content.require_memory(call, size, "reading the variable")
        if not self.is_compressed(offset):
            return self.content.array_at(offset + TAG, size, call).data
        buffer = Buffer(2 * TAG + size, stored)
        for _added in buffer.fill(self.pieces(offset)):
            if call.reporter:
                call.reporter(buffer.filled, buffer.size)
        return buffer.data[: buffer.filled].data[TAG : TAG + size]

    def inflated_columns(
        self, offset: int, start: int, shape: tuple[int, ...], numbers: np.dtype[Any], call: Call
    ) -> Columns:
        """The columns of a compressed top element, whose numbers are at `start`."""
        pieces, count = self.pieces(offset), math.prod(shape)
        unread = memoryview(next(pieces))[start:]

        def read(first: int, last: int) -> NDArray[Any]:
            nonlocal unread
            data, filled = np.empty(last - first, numbers), 0
            while filled < data.nbytes:
                if not (unread := unread or memoryview(next(pieces, b""))):
                    raise EOFError("an array lacks some of its numbers")
                part, unread = unread[: data.nbytes - filled], unread[data.nbytes - filled :]
                data.view(np.uint8).data[filled : filled + len(part)] = part
                filled += len(part)
            # Only padding may follow. Reading on to the end verifies the checksum.
            if last == count and len(unread) + sum(map(len, islice(pieces, 2 * TAG))) >= 2 * TAG:
                raise ValueError("it is longer than its header says")
            return data

        return Columns(shape, numbers, read, 1, call.reporter)

    def long_columns(self, offset: int, size: int, stored: int, call: Call) -> tuple[Columns, np.dtype[Any]] | None:
        """The columns and the type of a long dense array of real numbers, which then need not be held twice."""
        if not SHARE < size <= MOST_INFLATION * stored:
            return None
        head = memoryview(next(self.pieces(offset, HEAD), b""))[:HEAD]
        array = self.array(head[TAG:], size)
        if array is None or array.kind not in CLASSES or array.kind == SPARSE or array.flags & IS_COMPLEX:
            return None
        if not (part := next(array.rest, None)) or not part.is_last or part.kind not in NUMBER_TYPES:
            return None
        numbers, start = np.dtype(self.order + NUMBER_TYPES[part.kind]), len(head) - len(part.data)
        if part.size != math.prod(array.shape) * numbers.itemsize:
            return None
        if self.is_compressed(offset):
            return self.inflated_columns(offset, start, array.shape, numbers, call), array.dtype
        return columns_in(self.content, offset + start, array.shape, numbers, call), array.dtype

    def read(self, offset: int, size: int, stored: int, call: Call) -> Tensor:
        if (found := self.long_columns(offset, size, stored, call)) is None:
            return self.tensor(self.whole(offset, size, stored, call), True, call)
        columns, dtype = found
        self.content.require_memory(call, columns.peak_bytes(dtype), "reading the variable")
        return columns.tensor(dtype, call)

    def variables(self, call: Call, opens: Callable[[str], bool]) -> Iterator[tuple[str, Variable | None]]:
        """Each key, with None if it has no numbers or is a cell, a struct or an object that `opens` does not want."""
        offset = FILE_HEADER
        while offset < self.content.size:
            stored = self.tag.unpack(self.content.bytes_at(offset, TAG))[1]
            if offset + TAG + stored > self.content.size:
                raise ValueError("it ends inside a variable")
            head = memoryview(next(self.pieces(offset, HEAD), b""))
            kind, size = self.tag.unpack(head[:TAG])
            if kind != MATRIX:
                raise ValueError(f"it has an element of type {kind} in place of a variable")
            # The variable without a name holds the insides of objects.
            if (array := self.array(head[TAG:], size)) is not None and array.name:
                if array.kind in (CELL, STRUCT, OBJECT) and opens(array.name):
                    data = self.whole(offset, size, stored, call)
                    self.content.held += len(data)
                    yield from self.variables_in(data, array.name)
                else:
                    read = partial(self.read, offset, size, stored)
                    yield array.name, array.variable(read) if array.kind in CLASSES else None
            offset += TAG + stored
