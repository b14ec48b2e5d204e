"""Opening a Zarr store to read it: a folder, a zip or a URL."""

import base64
import errno
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

import zarr
from zarr.abc.store import OffsetByteRequest, RangeByteRequest
from zarr.core.sync import sync
from zarr.storage import FsspecStore, LocalStore, ZipStore

from sptstore._core.errors import FormatError, Message
from sptstore._core.io.formats import CANDIDATE_MEMBER, member_rank
from sptstore.io.adapters.hdf5.conventions.elements import Element
from sptstore.io.adapters.hdf5.conventions.names import Names, as_text
from sptstore.io.adapters.zarr.marks import MARKS, is_zarr, is_zip_name
from sptstore.io.damage import reporting_damage
from sptstore.io.file_objects import without_short_reads
from sptstore.io.streams import Source, path_of
from sptstore.io.urls import ATTEMPTS, RemoteFile, file_system, is_url, split_url, transfer_error, without_secrets

METADATA = {*MARKS, ".zattrs", ".zmetadata"}
FEWEST_NAMES = 1 << 13  # that are read at once, where the chunks are shorter


@contextmanager
def opening(what: str) -> Iterator[None]:
    """Report a failure to open a node as damage, unless a later zarr has written its data type."""
    with reporting_damage(what):
        try:
            yield
        except Exception as error:
            if not str(error).startswith("No Zarr data type found"):
                raise
            problem = (
                "{what} has a data type that zarr {version} does not know; upgrade zarr, or choose one matrix by `key`"
            )
            raise FormatError(Message(problem, what=what, version=zarr.__version__)) from error


async def names_under(store: Any, path: str) -> set[str]:
    """zarr's own list of a group's members opens them all at once, and logs each failure but the first."""
    return {name async for name in store.list_dir(path)} - {""}


class ZarrElement(Element):
    def __init__(self, node: Any, root: str) -> None:
        super().__init__(node)
        self.root = root  # the store's folder in its zip, if it has one
        self.found: dict[str, Self | None] = {}  # since each lookup reads up to three files

    @property
    def path(self) -> str:
        return f"/{self.node.path.removeprefix(self.root).lstrip('/')}"

    @property
    def is_group(self) -> bool:
        return isinstance(self.node, zarr.Group)

    @property
    def is_records(self) -> bool:
        return not self.is_group and self.node.dtype.names is not None

    @property
    def is_text(self) -> bool:
        return not self.is_group and self.node.dtype.kind in "OSTU"

    def names(self) -> list[str]:
        if not (self.node.store.supports_listing or self.node.metadata.consolidated_metadata):
            raise FormatError("the server cannot list the store; run zarr.consolidate_metadata on it first")
        with reporting_damage(self.path):
            if consolidated := self.node.metadata.consolidated_metadata:
                return sorted(consolidated.metadata)
            listed = sync(names_under(self.node.store, self.node.path))
        return sorted(name for name in listed if name not in METADATA and self.find(name))

    def find(self, path: str) -> Self | None:
        name, _, rest = path.lstrip("/").partition("/")
        if name in ("", "."):
            return self.find(rest) if rest else self
        if name not in self.found:
            with opening(f"{self.path.rstrip('/')}/{name}"):
                node = self.node.get(name) if self.is_group and name != ".." and "\0" not in name else None
            self.found[name] = None if node is None else type(self)(node, self.root)
        return (inner := self.found[name]) and inner.find(rest)

    def text(self, attribute: str) -> str | None:
        return value if isinstance(value := self.node.attrs.get(attribute), str) else None

    def array(self) -> Any:
        if "pickle" in repr((self.node.filters, self.node.compressors, self.node.serializer)).lower():
            raise FormatError(f"{self.path} is pickled, and is not read because that could run any code")
        return self.node

    def labels(self, field: str | None = None) -> Names | None:
        if self.is_group or self.node.ndim != 1:
            return None
        (length,), (chunk,) = self.node.shape, self.node.chunks
        if length and (self.node.dtype if field is None else self.node.dtype[field]).kind not in "OSTUiu":
            return None

        def batches(_descriptor: int | None) -> Iterator[list[str]]:
            array = self.array()
            for start in range(0, length, step := chunk * max(1, FEWEST_NAMES // chunk)):
                with reporting_damage(self.path):
                    stored = array[start : start + step] if field is None else array[start : start + step][field]
                yield stored.tolist() if stored.dtype.kind in "TU" else as_text(stored, self.path, start)

        return Names(length, batches, (self.path if field is None else f"{self.path}/{field}",))


def as_structured(metadata: dict[str, Any]) -> dict[str, Any]:
    """Restate an array of the type "struct", which newer versions of zarr write, as the "structured" of zarr 3.1."""
    kind, fill = metadata.get("data_type"), metadata.get("fill_value")
    if not (isinstance(kind, dict) and kind.get("name") == "struct" and isinstance(fill, dict)) or any(fill.values()):
        return metadata
    fields = [[field["name"], field["data_type"]] for field in kind["configuration"]["fields"]]
    kind = {"name": "structured", "configuration": {"fields": fields}}
    size = zarr.dtype.parse_dtype(kind, zarr_format=3).to_native_dtype().itemsize
    return metadata | {"data_type": kind, "fill_value": base64.b64encode(bytes(size)).decode()}


class WithStructs:
    """Lets a store give records such as scanpy's marker genes, whichever zarr wrote them."""

    async def get(self, key: str, prototype: Any = None, byte_range: Any = None) -> Any:
        data = await super().get(key, prototype, byte_range)  # type: ignore[misc]
        if data is None or "zarr.json" not in key or b'"struct"' not in (text := data.to_bytes()):
            return data
        return data.from_bytes(json.dumps(json.loads(text, object_hook=as_structured)).encode())


class FolderStore(WithStructs, LocalStore):  # type: ignore[misc]
    pass


class ZipFileStore(WithStructs, ZipStore):  # type: ignore[misc]
    pass


class RemoteStore(WithStructs, FsspecStore):  # type: ignore[misc]  # zarr is not type-checked
    """A store that asks again after a dropped connection, and cuts the answer of a server that ignores ranges."""

    query = ""  # of a signed link, which must follow each file's name

    @property
    def supports_listing(self) -> bool:
        """The links on a web page need not be all that a folder holds."""
        return not self.path.startswith(("http://", "https://"))

    async def get(self, key: str, prototype: Any = None, byte_range: Any = None) -> Any:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                data = await super().get(key + self.query, prototype, byte_range)
                break
            except Exception as error:
                if attempt == ATTEMPTS:
                    raise transfer_error(error, f"{without_secrets(self.path)}/{key}") from None
        if data is None or byte_range is None or isinstance(byte_range, OffsetByteRequest):
            return data
        if isinstance(byte_range, RangeByteRequest):
            return data[byte_range.start : byte_range.end] if len(data) > byte_range.end - byte_range.start else data
        return data[max(len(data) - byte_range.suffix, 0) :]


def open_zip(file: Any) -> tuple[ZipStore, str]:
    """Return the store in a zip, and its folder there, which `zip -r` adds."""
    with reporting_damage("the zip file"), zipfile.ZipFile(file) as archive:
        names = [name for name in archive.namelist() if is_zarr([name]) or member_rank(name) >= CANDIDATE_MEMBER]
    marks = (name for name in names if is_zarr([name]))
    folder = min(marks, key=lambda name: name.count("/"), default="").rpartition("/")[0]
    if folder and (other := next((name for name in names if not name.startswith(f"{folder}/")), None)):
        problem = "the zip holds {other} beside the Zarr store {folder}; unpack it"
        raise FormatError(Message(problem, other=other, folder=folder))
    store = ZipFileStore("", mode="r")
    store.path = file  # It goes to zipfile, which takes a file object too.
    return store, folder


def open_root(place: Any, stack: ExitStack, storage_options: Any) -> ZarrElement:
    """Open a store's root, given a path, a URL, or the `Source` of a zip."""
    path, folder, is_consolidated = None if isinstance(place, Source) else path_of(place), "", False
    store: Any
    if path is not None and os.path.isdir(path):
        # The consolidated copy of the metadata is out of date once an element has been added.
        store = FolderStore(os.path.abspath(path), read_only=True)
    elif path is not None and is_url(path) and not is_zip_name(without_secrets(path)):
        from fsspec.implementations.asyn_wrapper import AsyncFileSystemWrapper

        system, inside = file_system(path, storage_options)
        inside, query = split_url(inside)
        store = RemoteStore(AsyncFileSystemWrapper(system, asynchronous=True), read_only=True, path=inside.rstrip("/"))
        store.query, is_consolidated = query, True
    else:
        if path is not None:
            place = Source(stack.enter_context(RemoteFile(path, storage_options)) if is_url(path) else path, stack)
        if place.start != 0 or place.is_compressed or not zipfile.is_zipfile(file := without_short_reads(place)):
            raise FormatError("a Zarr store is a folder, or a whole zip file that can seek")
        store, folder = open_zip(file)
    with opening("the Zarr store"):
        try:
            root = zarr.open(store, path=folder, mode="r", use_consolidated=None if is_consolidated else False)
        except zarr.errors.NodeNotFoundError:
            if is_consolidated:
                raise FileNotFoundError(errno.ENOENT, "there is no Zarr store", without_secrets(str(path))) from None
            raise FormatError("this is not a Zarr store") from None
    return ZarrElement(root, folder)
