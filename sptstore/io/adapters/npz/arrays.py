"""The arrays in a .npz archive, or the one in a .npy file. Nothing is unpickled."""

import bz2
import io
import lzma
import math
import re
import struct
import tokenize
import zipfile
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from isal import igzip_lib, isal_zlib
from numpy.lib import format as npy
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.errors import FormatError, Message
from sptstore._core.inputs import swapped_to_native
from sptstore.io.adapters.content import MOST_INFLATION, PIECE, STEP, Buffer, Content, decompressed
from sptstore.io.damage import reporting_damage
from sptstore.io.streams import Source
from sptstore.io.threads import in_order

LONGEST_HEADER = 1 << 14  # NumPy refuses one of more than 10,000 characters
LARGEST_DICTIONARY = 1 << 27  # of LZMA, twice what its best preset uses
LOCAL_HEADER = struct.Struct("<26xHH")
# A header of version 1 as NumPy writes it. Its own parser compiles the text, which takes longer than a small file does.
USUAL_HEADER = re.compile(
    rb"\x93NUMPY\x01\x00(..)\{'descr': '([<|](?:b1|[iu][1248]|f[248]|c8|c16|[SU][1-9]))', 'fortran_order': False, "
    rb"'shape': \(((?:[1-9]\d{0,17},)?)\), \} *\n",
    re.DOTALL,
)
# What zipfile, the codecs and NumPy's parser of headers raise for damage.
DAMAGE: tuple[Any, ...] = (
    *(zipfile.BadZipFile, igzip_lib.IsalError, lzma.LZMAError, struct.error),
    *(EOFError, OSError, OverflowError, RuntimeError, TypeError, ValueError),
)


class Header(NamedTuple):
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: np.dtype[Any]
    length: int  # of the header itself

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def array_in(self, data: NDArray[np.uint8]) -> NDArray[Any]:
        return swapped_to_native(data.view(self.dtype)).reshape(self.shape, order="F" if self.is_fortran else "C")


def read_header(pieces: Iterator[bytes]) -> tuple[Header, bytes]:
    """The header at the start of a .npy file, and the data that was read along with it."""
    head = io.BytesIO()
    while head.tell() < LONGEST_HEADER and (piece := next(pieces, b"")):
        head.write(piece)
    usual = USUAL_HEADER.match(content := head.getvalue())
    if usual and int.from_bytes(usual[1], "little") == usual.end() - usual.end(1):
        shape = (int(usual[3][:-1]),) if usual[3] else ()
        return Header(shape, False, np.dtype(usual[2].decode()), usual.end()), content[usual.end() :]
    head.seek(0)
    # Version 3 differs from 2 only in the names of a record's fields.
    read = npy.read_array_header_1_0 if npy.read_magic(head) == (1, 0) else npy.read_array_header_2_0
    try:
        header = Header(*read(head), head.tell())
    except (ValueError, SyntaxError, tokenize.TokenError):  # Their texts are about Python's parser.
        raise ValueError("its header cannot be parsed") from None
    if any(not 0 <= extent < 2**63 for extent in header.shape):
        raise ValueError(f"it has the shape {header.shape}")
    return header, head.read()


def refuse_pickle(what: str) -> FormatError:
    return FormatError(
        Message(
            "{what} is a pickle, which could run any code and is never loaded; write sparse arrays with "
            "scipy.sparse.save_npz",
            what=what,
        )
    )


def fill_together(fillings: list[Iterator[int]], total: int, call: Call, threads: int) -> None:
    """Take a step of each at a time, and report progress between the steps."""
    done = 0
    while fillings:
        counts = list(in_order(lambda filling: next(filling, None), fillings, threads))
        fillings = [filling for filling, count in zip(fillings, counts, strict=True) if count is not None]
        done += sum(filter(None, counts))
        if call.reporter:
            call.reporter(done, total)


class LoneArray:
    """The array of a .npy file, which is kept once it has been read, since the source may not go back."""

    def __init__(self, source: Source) -> None:
        self.source, self.pieces = source, iter(lambda: source.read(PIECE), b"")
        self.array: NDArray[Any] | None = None
        with reporting_damage("the array", DAMAGE):
            self.header, self.first = read_header(self.pieces)

    def data(self, call: Call) -> NDArray[np.uint8]:
        source, header = self.source, self.header
        if source.size == header.length + header.nbytes:
            data = Content.of(source, call).array_at(header.length, header.nbytes, call)
            source.stamp.check(source.name)
            return data
        buffer = Buffer(header.nbytes, source.stored_size)
        fill_together([buffer.fill(chain([self.first], self.pieces))], buffer.size, call, 1)
        return buffer.whole()

    def read(self, call: Call, beside: int) -> NDArray[Any]:
        call.require_memory(self.header.nbytes + beside, "the array")
        if self.array is None:
            with reporting_damage("the array", DAMAGE):
                self.array = self.header.array_in(self.data(call))
        return self.array


def stored_name(member: zipfile.ZipInfo) -> bytes:
    return member.orig_filename.encode("utf-8" if member.flag_bits & 0x800 else "cp437")


class Archive:
    """The arrays of a zip archive. zipfile lists them, but isal inflates twice as fast, and each can have a thread."""

    def __init__(self, content: Content) -> None:
        self.content = content
        with reporting_damage("the zip archive", DAMAGE):
            listed = zipfile.ZipFile(content.file).infolist()
            # zipfile does not count the records, so a damaged length would hide the later ones.
            if any(b"PK\1\2" in member.comment or "PK\1\2" in member.filename for member in listed):
                raise ValueError("a record of its directory runs into the next")
        files = {each.filename: each for each in listed if not each.filename.startswith("__MACOSX/")}
        self.files = {name: member for name, member in files.items() if not name.endswith("/")}
        self.members = {name.removesuffix(".npy"): member for name, member in files.items() if name.endswith(".npy")}
        self.other_files = [name for name in self.files if not name.endswith(".npy")]
        self.headers: dict[str, Header] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.members

    def header(self, name: str) -> Header:
        if name not in self.members:
            raise FormatError(Message("the array {name} is missing", name=name))
        if name not in self.headers:
            with reporting_damage(f"the array {name}", DAMAGE):
                self.headers[name] = read_header(self.pieces(self.members[name], LONGEST_HEADER))[0]
        return self.headers[name]

    def pieces(self, member: zipfile.ZipInfo, at_once: int = PIECE) -> Iterator[bytes]:
        start, name = member.header_offset + LOCAL_HEADER.size, stored_name(member)
        record = self.content.bytes_at(member.header_offset, LOCAL_HEADER.size + len(name))
        name_length, extra_length = LOCAL_HEADER.unpack_from(record)
        # Only this second copy shows that the directory's name for the array is damaged.
        if name_length != len(name) or record[LOCAL_HEADER.size :] != name:
            raise ValueError("its name is not the one in the directory")
        if member.flag_bits & 1:
            raise ValueError("it is encrypted")
        start, method = start + name_length + extra_length, member.compress_type
        stored = self.content.pieces(start, member.compress_size)
        if method == zipfile.ZIP_STORED:
            return stored
        if method == zipfile.ZIP_DEFLATED:
            return decompressed(stored, igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_DEFLATE), at_once)
        if method == zipfile.ZIP_BZIP2:
            return decompressed(stored, bz2.BZ2Decompressor(), at_once)
        if method != zipfile.ZIP_LZMA:
            raise ValueError(f"its method of compression, {method}, is not read")
        # After four bytes come the properties that a .lzma file starts with. That file then has its size.
        size = -1 if member.flag_bits & 2 else member.file_size
        head = self.content.bytes_at(start + 4, 5) + struct.pack("<q", size)
        stored = chain([head], self.content.pieces(start + 9, member.compress_size - 9))
        return decompressed(stored, lzma.LZMADecompressor(lzma.FORMAT_ALONE, LARGEST_DICTIONARY), at_once)

    def checked_pieces(self, member: zipfile.ZipInfo) -> Iterator[bytes]:
        checksum = 0
        for piece in self.pieces(member):
            checksum = isal_zlib.crc32(piece, checksum)
            yield piece
        if checksum != member.CRC:
            raise ValueError("it does not match its checksum")

    def data_pieces(self, name: str) -> Iterator[bytes]:
        skipped = self.header(name).length
        for piece in self.checked_pieces(self.members[name]):
            yield piece[skipped:]
            skipped = max(skipped - len(piece), 0)

    def checked_size(self, name: str) -> int:
        header, member = self.header(name), self.members[name]
        if header.dtype.hasobject:
            raise refuse_pickle(f"the array {name}")
        growth = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: MOST_INFLATION}.get(member.compress_type, math.inf)
        if header.length + header.nbytes != member.file_size or member.file_size > growth * self.stored_size(name):
            raise FormatError(f"the array {name} does not have the {header.nbytes} bytes that its header says")
        return header.nbytes

    def stored_size(self, name: str) -> int:
        return min(self.members[name].compress_size, self.content.size)

    def filling(self, name: str, buffer: Buffer) -> Iterator[int]:
        with reporting_damage(f"the array {name}", DAMAGE):
            yield from buffer.fill(self.data_pieces(name))
            buffer.whole()

    def read(self, call: Call, *names: str, beside: int = 0) -> list[NDArray[Any]]:
        """Read arrays, if they fit in memory along with the caller's `beside` bytes."""
        sizes = [self.checked_size(name) for name in names]
        self.content.require_memory(call, sum(sizes) + beside, f"reading {', '.join(names)}")
        buffers = [Buffer(size, self.stored_size(name)) for name, size in zip(names, sizes, strict=True)]
        threads = self.content.threads(call) if sum(sizes) > PIECE else 1
        fill_together(list(map(self.filling, names, buffers)), sum(sizes), call, threads)
        with reporting_damage(f"the array {names[0]}", DAMAGE):
            return [self.header(name).array_in(buffer.data) for name, buffer in zip(names, buffers, strict=True)]

    def small(self, name: str) -> NDArray[Any]:
        """Read an array that describes others, such as a shape."""
        return self.read(Call(1, self.content.held + STEP), name)[0]

    def has_text(self, name: str) -> bool:
        return name in self and self.header(name).dtype.kind in "SU" and self.header(name).size == 1

    def has_integers(self, name: str, ndim: int = 1) -> bool:
        """Whether there is an array of integers of this name and rank. NumPy saves an empty list as floats."""
        header = self.header(name) if name in self else None
        return header is not None and len(header.shape) == ndim and (header.dtype.kind in "iu" or header.size == 0)

    def text(self, name: str) -> str:
        if not self.has_text(name):
            raise FormatError(f"the array {name} is not a text")
        with reporting_damage(f"the array {name}", DAMAGE):
            data = self.small(name).tobytes()
            return data.decode("utf-8" if self.header(name).dtype.kind == "S" else "utf-32-le", "surrogatepass").rstrip(
                "\0"
            )
