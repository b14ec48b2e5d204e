"""A tensor as SciPy saves a matrix, or at another rank as pydata/sparse saves an array."""

import io
import struct
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
from isal import isal_zlib
from numpy.lib import format as npy
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.errors import FormatError, Message
from sptstore._core.exports import plain_name, scipy_holds, signed
from sptstore._core.io.flows import pads
from sptstore._core.tensor import Tensor, repack
from sptstore.io.adapter import Saving
from sptstore.io.compressing import LAST_BLOCK, PIECE, compressing_threads, deflated
from sptstore.io.streams import ByteMover, open_target, write_all
from sptstore.io.threads import in_order

SMALL = 1 << 16  # bytes that are copied sooner than they are deflated or written by themselves

# zipfile deflates on one thread, with zlib. These are the records of a zip64 archive that is written in one pass.
VERSION, SIZES_FOLLOW, DATE, SEE_ZIP64 = 45, 8, 0x21, 0xFFFFFFFF  # the date is the earliest, in 1980
LARGEST_PLAIN = SEE_ZIP64 - (SEE_ZIP64 >> 6)  # of a member whose sizes fit 32 bits, even if deflate lengthens it
LOCAL_HEADER = struct.Struct("<4s5H3L2H")
LOCAL_EXTRA = struct.Struct("<2H2Q")
CENTRAL_HEADER = struct.Struct("<4s6H3L5H2L")
CENTRAL_EXTRA = struct.Struct("<2H3Q")
END = struct.Struct("<4sQ2H2L4Q" + "4sLQL" + "4s4H2LH")

# The shape of an array, and the arrays that hold its elements one after another.
Parts = tuple[tuple[int, ...], list[NDArray[Any]]]


def whole(array: Any) -> Parts:
    return np.shape(array), [np.asarray(array).reshape(-1)]


def coordinates_of(tensor: Tensor, held: int, call: Call) -> dict[str, Parts]:
    """The arrays of COO. Beyond rank 2 they are sorted and unique, as pydata/sparse assumes."""
    names = ("coo", "coo_unordered") if tensor.ndim == 2 else ("coo",)
    coo = tensor
    if tensor.layout.name not in names:
        # The entries are listed and perhaps sorted beside the tensor.
        entries = int(np.count_nonzero(tensor.values)) if pads(tensor.layout) else tensor.values.size
        width = 4 if max(tensor.shape, default=0) < 2**31 else 8
        call.require_memory(
            held + 2 * entries * (width * tensor.ndim + tensor.dtype.itemsize), "listing the entries for .npz"
        )
        coo = repack(tensor, "coo", None, None, call)
    coords = [signed(coo.coordinates(level)) for level in range(coo.ndim)]
    arrays = {"format": whole("coo"), "data": whole(coo.values)}
    if tensor.ndim == 2:
        return arrays | {"format": whole(b"coo"), "row": whole(coords[0]), "col": whole(coords[1])}
    stacked = (coo.ndim, len(coo.values)), coords or [np.empty(0, np.int64)]
    return arrays | {"coords": stacked, "fill_value": whole(np.zeros((), coo.dtype))}


def arrays_of(tensor: Tensor, held: int, call: Call) -> dict[str, Parts]:
    """The arrays of the file, by name. `held` is the bytes that count towards the memory limit already."""
    if tensor.dtype.type.__module__ != "numpy" or (tensor.ndim == 2 and not scipy_holds(tensor.dtype)):
        message = Message(
            "a .npz file cannot hold {dtype}; cast the values to float32, as `dtype` does", dtype=tensor.dtype
        )
        raise FormatError(message, call.path)
    name, blocks = plain_name(tensor.layout) if tensor.ndim == 2 else "", tensor.layout.blocks or ()
    described = {"shape": whole(np.array(tensor.shape, np.int64)), "_is_array": whole(True)}
    if name not in ("csr", "csc") and not name.startswith("bsr"):
        return coordinates_of(tensor, held, call) | described
    levels = tensor.disassemble()[0]
    call.require_memory(held + sum(8 * array.size for array in levels if array.dtype.kind == "u"), "the arrays of .npz")
    indptr, indices = map(signed, levels)
    data = (len(indices), *blocks), [tensor.values]
    arrays = {"format": whole(name[:3].encode()), "indptr": whole(indptr), "indices": whole(indices), "data": data}
    return arrays | described


def pieces_of(shape: tuple[int, ...], parts: list[NDArray[Any]]) -> Iterator[NDArray[Any]]:
    """The content of a .npy file."""
    header, dtype = io.BytesIO(), parts[0].dtype
    npy.write_array_header_1_0(header, {"descr": npy.dtype_to_descr(dtype), "fortran_order": False, "shape": shape})
    if sum(part.nbytes for part in parts) <= SMALL:
        yield np.frombuffer(b"".join([header.getvalue(), *map(bytes_of, parts)]), np.uint8)
        return
    yield np.frombuffer(header.getvalue(), np.uint8)
    step = max(PIECE // dtype.itemsize, 1)
    for part in parts:
        yield from (part[start : start + step] for start in range(0, len(part), step))


def bytes_of(piece: NDArray[Any]) -> memoryview:
    return np.ascontiguousarray(piece).view(np.uint8).data


class ZipWriter:
    def __init__(self, endpoint: ByteMover, deflates: bool, call: Call, total: int) -> None:
        self.endpoint, self.call, self.total = endpoint, call, total
        self.method = zipfile.ZIP_DEFLATED if deflates else zipfile.ZIP_STORED
        self.threads = compressing_threads(call)
        self.offset = self.done = 0
        self.directory: list[bytes] = []
        self.waiting = bytearray()

    def write(self, data: Any) -> None:
        self.offset += len(data)
        if len(self.waiting) + len(data) <= SMALL:
            self.waiting += data
        else:
            self.flush(data)

    def flush(self, data: Any) -> None:
        self.waiting, waiting = bytearray(), self.waiting
        write_all(self.endpoint, waiting)
        write_all(self.endpoint, data)

    def encoded(self, piece: NDArray[Any]) -> tuple[memoryview, Any]:
        data = bytes_of(piece)
        return data, data if self.method == zipfile.ZIP_STORED else deflated(data)

    def write_pieces(self, pieces: list[NDArray[Any]]) -> int:
        """Write a member's content, and give its checksum if it is deflated."""
        checksum = 0
        with closing(in_order(self.encoded, pieces, self.threads if len(pieces) > 2 else 1)) as results:
            for data, stored in results:
                if self.method == zipfile.ZIP_DEFLATED:
                    checksum = isal_zlib.crc32(data, checksum)
                self.write(stored)
                self.done += len(data)
                if self.call.reporter:
                    self.call.reporter(min(self.done, self.total), self.total)
        return checksum

    def add(self, name: bytes, pieces: list[NDArray[Any]]) -> None:
        """Add a member. Streaming readers need a stored member's size first, and 32-bit sizes where those fit."""
        place, size, checksum = self.offset, sum(piece.nbytes for piece in pieces), 0
        deflates, is_large = self.method == zipfile.ZIP_DEFLATED, size > LARGEST_PLAIN
        kind, known = (VERSION, SIZES_FOLLOW if deflates else 0, self.method, 0, DATE), 0 if deflates else size
        for piece in () if deflates else pieces:
            checksum = isal_zlib.crc32(bytes_of(piece), checksum)
        extra = LOCAL_EXTRA.pack(1, LOCAL_EXTRA.size - 4, known, known) if is_large else b""
        sizes = [SEE_ZIP64 if is_large else known] * 2
        self.write(LOCAL_HEADER.pack(b"PK\3\4", *kind, checksum, *sizes, len(name), len(extra)) + name + extra)
        start = self.offset
        checksum, stored_size = self.write_pieces(pieces) or checksum, size
        if deflates:
            self.write(LAST_BLOCK)
            stored_size = self.offset - start
            self.write(struct.pack("<4sL2Q" if is_large else "<4s3L", b"PK\7\x08", checksum, stored_size, size))
        fields = checksum, SEE_ZIP64, SEE_ZIP64, len(name), CENTRAL_EXTRA.size, 0, 0, 0, 0, SEE_ZIP64
        extra = CENTRAL_EXTRA.pack(1, CENTRAL_EXTRA.size - 4, size, stored_size, place)
        self.directory.append(CENTRAL_HEADER.pack(b"PK\1\2", VERSION, *kind, *fields) + name + extra)

    def finish(self) -> None:
        start, count, directory = self.offset, len(self.directory), b"".join(self.directory)
        self.write(directory)
        zip64 = b"PK\6\6", 44, VERSION, VERSION, 0, 0, count, count, len(directory), start
        plain = b"PK\5\6", 0, 0, count, count, len(directory), min(start, SEE_ZIP64), 0
        self.flush(END.pack(*zip64, b"PK\6\7", 0, self.offset, 1, *plain))


def write(saving: Saving) -> None:
    tensor = saving.tensor.whole
    assert tensor is not None
    writing, call = saving.writing, saving.work.call
    arrays = arrays_of(tensor, tensor.nbytes if saving.work.bounds else 0, call)  # A conversion made the tensor.
    if saving.comment:
        arrays["comment"] = whole(saving.comment)
    total = sum(part.nbytes for _shape, parts in arrays.values() for part in parts)
    call.begin_writing()
    with open_target(saving.target, saving.fsync, saving.engine.recheck, call) as endpoint:
        archive = ZipWriter(endpoint, writing.get("compression") != "none", call, total)
        for name, (shape, parts) in arrays.items():
            archive.add(f"{name}.npy".encode(), list(pieces_of(shape, parts)))
        archive.finish()
        saving.work.meter.finish()
