"""gzip, bzip2, xz and zstd: known by their first bytes, and read to the end of their last stream."""

import io
import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

SIGNATURES = {
    "gz": rb"\x1f\x8b",
    "bz2": rb"BZh",
    "xz": rb"\xfd7zXZ\x00",
    "zst": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # a frame, or a skippable one
}
COMPRESSIONS = tuple(SIGNATURES)
READ_AT_ONCE = 1 << 16


class Codec(NamedTuple):
    decompressor: Callable[[], Any]  # for one stream
    padding: int | None  # zero bytes may follow a stream in multiples of this


class Streams(io.RawIOBase):
    """The content of a file's streams, one after another.

    The standard library's readers stop without a word at padding, and at a later stream that is damaged.
    """

    def __init__(self, file: Any, codec: Codec) -> None:
        self.file, self.codec = file, codec
        self.stream = codec.decompressor()
        self.unread = b""
        self.has_ended = False

    def readable(self) -> bool:
        return True

    def start_next_stream(self) -> None:
        data, zeros = self.stream.unused_data, 0
        while not (rest := data.lstrip(b"\0")):
            zeros += len(data)
            if not (data := self.file.read(READ_AT_ONCE)):
                break
        zeros += len(data) - len(rest)
        if zeros and (self.codec.padding is None or zeros % self.codec.padding):
            raise ValueError(f"{zeros} zero bytes follow a stream")
        self.stream, self.unread, self.has_ended = self.codec.decompressor(), rest, not rest

    def readinto(self, buffer: Any) -> int:
        filled = 0
        while filled < len(buffer) and not self.has_ended:
            data, self.unread = self.unread, b""
            if not data and self.stream.needs_input and not (data := self.file.read(READ_AT_ONCE)):
                raise EOFError("the file ends inside a stream")
            content = self.stream.decompress(data, len(buffer) - filled)
            buffer[filled : filled + len(content)] = content
            filled += len(content)
            if self.stream.eof:
                self.start_next_stream()
        return filled


def zstd_module() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def compression_of(head: bytes) -> str | None:
    return next((name for name, signature in SIGNATURES.items() if re.match(signature, head)), None)


def decompressing(file: Any, compression: str) -> Any:
    """A buffered reader of the content."""
    if compression == "gz":
        from isal.igzip import IGzipFile

        return IGzipFile(fileobj=file, mode="rb")  # type: ignore[no-untyped-call]
    if compression == "bz2":
        from bz2 import BZ2Decompressor

        return io.BufferedReader(Streams(file, Codec(BZ2Decompressor, 1)))
    if compression == "xz":
        from lzma import FORMAT_XZ, LZMADecompressor

        return io.BufferedReader(Streams(file, Codec(lambda: LZMADecompressor(FORMAT_XZ), 4)))
    zstd = zstd_module()
    window = zstd.DecompressionParameter.window_log_max
    any_window = {window: window.bounds()[1]}  # for what `zstd --long` wrote
    return io.BufferedReader(Streams(file, Codec(lambda: zstd.ZstdDecompressor(options=any_window), None)))


def compressing(file: Any, compression: str) -> Any:
    """A writer whose output carries a checksum, and neither a name nor a time."""
    if compression == "gz":
        from isal.igzip import IGzipFile

        return IGzipFile(filename="", mode="wb", compresslevel=1, fileobj=file, mtime=0)  # type: ignore[no-untyped-call]
    if compression == "bz2":
        from bz2 import BZ2File

        return BZ2File(file, "wb")
    if compression == "xz":
        from lzma import LZMAFile

        return LZMAFile(file, "wb")
    zstd = zstd_module()
    return zstd.ZstdFile(file, "wb", options={zstd.CompressionParameter.checksum_flag: 1})
