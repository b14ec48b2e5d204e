"""Putting a tensor into an HDF5 file or group, without losing what is there."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeAlias, get_args

import h5py

from sptstore._core.choices import BinsparseVersion
from sptstore._core.errors import FormatError, Message, OverwriteError, at_path
from sptstore._core.tensor import Tensor
from sptstore.io.file_format import Saving
from sptstore.io.formats.hdf5 import anndata, binsparse
from sptstore.io.formats.hdf5.array_writer import ArrayWriter
from sptstore.io.formats.hdf5.binsparse_writer import write_group
from sptstore.io.formats.hdf5.contents import is_anndatas, own_arrays, with_ancestors
from sptstore.io.formats.hdf5.marks import is_anndata_name, key_path
from sptstore.io.formats.hdf5.new_file import NewFile
from sptstore.io.formats.hdf5.nodes import Node, find
from sptstore.io.interrupts import raise_if_interrupted, watching_signals
from sptstore.io.native.output import AtomicFile, is_hdf5
from sptstore.io.streams import binary_file, is_group, name_of, path_of

# Writes the tensor into a group, and calls the function now and then, which raises if the write should stop.
Fill: TypeAlias = Callable[[Node, Callable[[], None]], None]


def check_place(group: Node, key: str) -> None:
    """Refuse a key that would damage what is around it."""
    *parents, name = key.split("/")
    holder, inside = group, name
    for depth, step in enumerate(parents, 1):
        if (deeper := find(group, "/".join(parents[:depth]))) is None:
            inside = step
            break
        holder = deeper
    if not isinstance(holder, h5py.Group):
        raise FormatError(Message("{name} is a dataset, so it cannot hold `key`", name=holder.name))
    if any(map(is_anndatas, with_ancestors(holder))):
        raise OverwriteError(
            Message(
                "{name} is AnnData's, which could not read a tensor that sptstore adds there; write to another file, "
                "or set the matrix with anndata",
                name="the file" if holder.name == "/" else holder.name,
            )
        )
    if binsparse.recognises(holder) and inside in own_arrays(holder):
        raise OverwriteError(
            Message(
                "{key} is a part of another tensor, which not even `overwrite` breaks; choose another `key`", key=key
            )
        )


def link(holder: Node, name: str, staged: Node) -> None:
    """Put a new tensor's group in its place. Other keys below the tensor that it replaces are kept."""
    if old_link := holder.get(name, getlink=True):
        if isinstance(old_link, h5py.HardLink) and binsparse.recognises(old := holder[name]):
            for other in set(old) - own_arrays(old):
                kept = old.get(other, getlink=True)
                staged[other] = old[other] if isinstance(kept, h5py.HardLink) else kept
        del holder[name]
    holder[name] = staged


def move_into(group: Node, staged: Node) -> None:
    """Make the group itself the tensor."""
    outdated = own_arrays(group) if binsparse.recognises(group) else ()
    for member in {*staged, *outdated}:
        if group.get(member, getlink=True):
            del group[member]
    group.update(dict(staged))
    group.attrs["binsparse"] = staged.attrs["binsparse"]


def add_to_group(group: Node, key: str, overwrite: bool, fill: Fill, check: Callable[[], None]) -> None:
    """The tensor is written without a name and linked last, so that a failure leaves the group as it was."""
    check_place(group, key)
    parent, _, name = key.rpartition("/")
    holder = find(group, parent)
    is_taken = holder is not None and (
        holder.get(name, getlink=True) if name else len(holder) or binsparse.recognises(holder)
    )
    if is_taken and not overwrite:
        raise OverwriteError(Message("{key} holds data already; replacing it needs `overwrite`", key=key or group.name))
    staged = group.create_group(None)
    fill(staged, check)
    if name:
        link(group.create_group(parent) if holder is None else holder, name, staged)
    else:
        move_into(group, staged)


@contextmanager
def plain_system_errors(name: str | None) -> Iterator[None]:
    """HDF5 buries a full disk in a page of its own state, and on flushing h5py does not call it an OSError."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        if code := re.search(r"errno = (\d+), error message", str(error)):
            raise OSError(int(code[1]), os.strerror(int(code[1])), name) from None
        raise


def write_file(descriptor: int, name: str | None, key: str, overwrite: bool, fill: Fill) -> None:
    new = NewFile(descriptor, name)

    def check() -> None:
        raise_if_interrupted()
        new.check()

    # Aligned, so that the arrays can be mapped.
    file = h5py.File(new, "r+" if new.size else "w", alignment_threshold=64, alignment_interval=64)
    try:
        if key:
            add_to_group(file, key, overwrite, fill, check)
        else:
            fill(file, check)
    except BaseException:
        # A failure to close would hide the cause.
        with suppress(Exception):
            file.close()
        raise
    file.close()
    check()


def write_stream(stream: object, key: str, fill: Fill) -> None:
    """HDF5 must seek, so the file is made elsewhere first."""
    with tempfile.TemporaryFile() as spool:
        write_file(spool.fileno(), tempfile.gettempdir(), key, False, fill)
        shutil.copyfileobj(spool, binary_file(stream, "write"))


def write_path(path: str, key: str, saving: Saving, fill: Fill) -> None:
    writing = saving.writing
    with AtomicFile(path, writing.fsync) as output, open(output.fileno(), "wb", closefd=False) as new:
        if output.is_stream:
            write_stream(new, key, fill)
            return
        if output.old is not None:
            saving.check_old(output.old)
            if key and is_hdf5(output.old):
                with open(output.old, "rb", closefd=False) as old:
                    old.seek(0)
                    shutil.copyfileobj(old, new)
                new.flush()
        write_file(output.fileno(), path, key, writing.overwrite, fill)
        raise_if_interrupted()


def write(saving: Saving) -> None:
    target, tensor, writing, work, origin, _check_old = saving
    name = None if is_group(target) else name_of(target)
    key = "" if is_anndata_name(name) else key_path(writing.key)
    comment = origin.comment if writing.comment is None and origin else writing.comment
    if isinstance(tensor, Tensor):
        work.call.begin_writing()

    def fill(group: Node, check: Callable[[], None]) -> None:
        writer = ArrayWriter(work.call, work.call.reporter, writing.compression is not None, check)
        if is_anndata_name(name):
            anndata.write_file(group, tensor, comment, writer, work)
        else:
            version = writing.binsparse_version or get_args(BinsparseVersion)[0]
            write_group(group, tensor, comment, version, writer, work)
        check()
        work.meter.finish()

    with at_path(name), watching_signals():
        if is_group(target):
            with plain_system_errors(name):
                add_to_group(target, key, writing.overwrite, fill, raise_if_interrupted)
        elif (path := path_of(target)) is not None:
            write_path(path, key, saving, fill)
        else:
            write_stream(target, key, fill)
