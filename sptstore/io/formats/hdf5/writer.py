"""Putting a tensor into an HDF5 file or group, without losing what is there."""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeAlias

import h5py

from sptstore._core.errors import Error, FormatError, OverwriteError, at_path
from sptstore._core.layout import Layout
from sptstore._core.output import AtomicFile
from sptstore._core.tensor import Tensor
from sptstore.io.formats.hdf5 import anndata, binsparse
from sptstore.io.formats.hdf5.array_writer import ArrayWriter
from sptstore.io.formats.hdf5.binsparse_writer import VERSIONS, write_group
from sptstore.io.formats.hdf5.descriptor import read_descriptor
from sptstore.io.formats.hdf5.nodes import Node, blaming, find
from sptstore.io.formats.hdf5.reader import is_hdf5, open_to_read
from sptstore.io.large.tensor import LargeTensor, dimension_order
from sptstore.io.options import Running, TensorInfo, Writing
from sptstore.io.progress import Meter
from sptstore.io.streams import Place, binary_file, is_group, name_of, path_of, split_suffixes

Fill: TypeAlias = Callable[[Node], None]


def holds_only_our_tensor(descriptor: int) -> bool:
    with suppress(Error), blaming("the file"), open_to_read(descriptor) as file:
        if not binsparse.recognises(file):
            return anndata.is_our_minimal_file(file)
        checksums = read_descriptor(file).checksums
        return checksums is not None and set(file) == set(checksums) and len(file.attrs) == 1
    return False


def add_to_group(group: Node, key: str, overwrite: bool, fill: Fill) -> None:
    """The tensor is written without a name and linked last, so that a failure leaves the group as it was."""
    parent, _, name = key.rpartition("/")
    holder = find(group, parent)
    if holder is not None and not isinstance(holder, h5py.Group):
        raise FormatError(f"{parent} is a dataset, so it cannot hold `key`")
    is_taken = holder is not None and (
        holder.get(name, getlink=True) if name else len(holder) or binsparse.recognises(holder)
    )
    if is_taken and not overwrite:
        raise OverwriteError(f"{key or group.name} holds data already; replacing it needs `overwrite`")
    staged = group.create_group(None)
    fill(staged)
    holder = group.create_group(parent) if holder is None else holder
    links = {name: staged} if name else dict(staged)
    outdated = [] if name or not binsparse.recognises(holder) else list(read_descriptor(holder).types)
    for member in {*links, *outdated}:
        if holder.get(member, getlink=True):
            del holder[member]
    holder.update(links)
    if not name:
        holder.attrs["binsparse"] = staged.attrs["binsparse"]


@contextmanager
def plain_system_errors(name: str | None) -> Iterator[None]:
    """HDF5 buries a full disk in a page of its own state, and on flushing h5py does not call it an OSError."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        if code := re.search(r"errno = (\d+), error message", str(error)):
            raise OSError(int(code[1]), os.strerror(int(code[1])), name) from None
        raise


def write_file(descriptor: int, key: str, overwrite: bool, fill: Fill) -> None:
    mode = "r+" if os.fstat(descriptor).st_size else "w"
    # Aligned, so that the arrays can be mapped.
    file = h5py.File(f"/proc/self/fd/{descriptor}", mode, locking=False, alignment_threshold=64, alignment_interval=64)
    try:
        if key:
            add_to_group(file, key, overwrite, fill)
        else:
            fill(file)
        file.flush()
    except BaseException:
        # After a failed write, closing fails too, and would hide the cause.
        with suppress(Exception):
            file.close()
        raise
    file.close()


def write_stream(stream: object, key: str, fill: Fill) -> None:
    """HDF5 must seek, so the file is made elsewhere first."""
    with tempfile.NamedTemporaryFile() as spool:
        write_file(spool.fileno(), key, False, fill)
        shutil.copyfileobj(spool, binary_file(stream, "write"))


def write_path(path: str, key: str, writing: Writing, fill: Fill) -> None:
    with AtomicFile(path, writing.fsync) as output, open(output.fileno(), "wb", closefd=False) as new:
        if not stat.S_ISREG(os.fstat(output.fileno()).st_mode):
            write_stream(new, key, fill)
            return
        if os.path.exists(path) and os.path.getsize(path):
            with open(path, "rb") as old:
                if key and is_hdf5(old.fileno()):
                    shutil.copyfileobj(old, new)
                    new.flush()
                elif not writing.overwrite and not holds_only_our_tensor(old.fileno()):
                    raise OverwriteError(
                        "the file holds other data than one tensor that sptstore wrote; replacing it needs `overwrite`"
                    )
        write_file(output.fileno(), key, writing.overwrite, fill)


def order_to_write(layout: Layout, _writing: Writing) -> tuple[int, ...]:
    return dimension_order(layout)


def check_options(writing: Writing, compression: str | None) -> None:
    for option in ("field", "symmetry", "dialect"):
        if getattr(writing, option) is not None:
            raise ValueError(f"`{option}` is for text files, not HDF5")
    if writing.compression not in (None, "gzip"):
        raise ValueError(f"`compression` is gzip or None, not {writing.compression!r}")
    if writing.binsparse_version not in (None, *VERSIONS):
        raise ValueError(f"`binsparse_version` is {' or '.join(VERSIONS)}, not {writing.binsparse_version!r}")
    if compression is not None:
        raise FormatError("an HDF5 file is compressed inside; end its name with .h5 and set `compression`")


def write(
    target: Place,
    tensor: Tensor | LargeTensor,
    writing: Writing,
    running: Running,
    meter: Meter,
    origin: TensorInfo | None,
) -> None:
    name = None if is_group(target) else name_of(target)
    suffix, compression = split_suffixes(name)
    key = "/".join(step for step in (writing.key or "").split("/") if step not in ("", "."))
    comment = origin.comment if writing.comment is None and origin else writing.comment
    writer = ArrayWriter(running.call(None), meter.last_step(), writing.compression is not None)

    def fill(group: Node) -> None:
        if suffix == ".h5ad":
            anndata.write_file(group, tensor, comment, writer)
        else:
            write_group(group, tensor, comment, writing.binsparse_version or VERSIONS[0], writer)
        meter.finish()

    with at_path(name), plain_system_errors(name):
        check_options(writing, compression if path_of(target) else None)
        if "\0" in key or (suffix == ".h5ad" and key not in ("", "X")):
            raise FormatError("`key` cannot hold a NUL, and in a .h5ad file it can only be X")
        key = "" if suffix == ".h5ad" else key
        if is_group(target):
            add_to_group(target, key, writing.overwrite, fill)
        elif (path := path_of(target)) is not None:
            write_path(path, key, writing, fill)
        else:
            write_stream(target, key, fill)
