"""Putting a tensor into an HDF5 file or group, without losing what is there."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import h5py

from sptstore._core.errors import FormatError, Message, OptionError, OverwriteError, at_path
from sptstore._core.io.output import AtomicFile, is_hdf5
from sptstore.io.adapter import AnnDataFill, Destination, Saving
from sptstore.io.adapters.hdf5 import binsparse
from sptstore.io.adapters.hdf5.contents import (
    holds_only_our_tensor,
    is_anndatas,
    own_arrays,
    with_ancestors,
)
from sptstore.io.adapters.hdf5.conventions.anndata import SLOTS, Slot
from sptstore.io.adapters.hdf5.marks import is_anndata_file, key_path
from sptstore.io.adapters.hdf5.nodes import UNREADABLE, Node, blaming, encoded, find, has_member, member, names_in
from sptstore.io.adapters.hdf5.opening import open_file
from sptstore.io.adapters.hdf5.signals import raise_if_interrupted, watching_signals
from sptstore.io.adapters.hdf5.writing import anndata, repacking
from sptstore.io.adapters.hdf5.writing.arrays import TensorWriter
from sptstore.io.adapters.hdf5.writing.binsparse import write_group
from sptstore.io.adapters.hdf5.writing.new_file import Draft, NewFile
from sptstore.io.file_objects import COPIED_AT_ONCE
from sptstore.io.options import Writing
from sptstore.io.streams import ByteMover, Place, Source, is_group, name_of, path_of, write_all, writing_to

PAGE_BYTES = 4096

Fill: TypeAlias = Callable[[Node, TensorWriter], None]  # writes into a root group
KeepOld: TypeAlias = Callable[[int, int], bool]  # as `keep_other_keys`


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
                "{name} is AnnData's, which could not read a tensor there; write to another file, or set `key` to X, "
                "layers/NAME, obsp/NAME, varp/NAME, obsm/NAME or varm/NAME",
                name="the file" if holder.name == "/" else holder.name,
            )
        )
    if binsparse.recognises(holder) and inside in own_arrays(holder):
        raise OverwriteError(
            Message(
                "{key} is a part of another tensor, which not even `overwrite` breaks; choose another `key`", key=key
            )
        )


class Addition(NamedTuple):
    """A write to a key, once it has been checked against what the file holds."""

    key: str
    slot: Slot | None  # in an AnnData
    replaces: bool
    kept: frozenset[str]  # the other keys below the tensor that is replaced


def planned(root: Node, key: str, saving: Saving) -> Addition:
    if place := anndata.slot_at(root, key):
        anndata.check_matrix(*place, saving)
    elif is_anndata_file(saving.target, saving.writing) and not is_anndatas(root):
        raise OverwriteError(Message("the file holds other data than an AnnData; write to another file"))
    else:
        check_place(root, key)
    parent, _, name = key.rpartition("/")
    holder, slot = find(root, parent), place[2] if place else None
    if holder is None or not (has_member(holder, name) if name else len(holder) or binsparse.recognises(holder)):
        return Addition(key, slot, False, frozenset())
    if not saving.writing.get("overwrite", False):
        raise OverwriteError(Message("{key} holds data already; replacing it needs `overwrite`", key=key or root.name))
    old = member(holder, name) if name else None
    if slot is None and old is not None and binsparse.recognises(old):
        return Addition(key, slot, True, frozenset(names_in(old)) - own_arrays(old))
    return Addition(key, slot, True, frozenset())


def link(root: Node, addition: Addition, staged: Node) -> None:
    """Give an object that has no name yet the key of `addition`."""
    parent, _, name = addition.key.rpartition("/")
    if (holder := find(root, parent)) is None:
        holder = anndata.new_mapping(root, parent) if addition.slot else root.create_group(parent)
    for other in sorted(addition.kept):
        if has_member(staged, other):
            problem = "the tensor needs the name {key}/{other}, which holds other data; choose another `key`"
            raise OverwriteError(Message(problem, key=addition.key, other=other))
        repacking.copy_link(encoded(other), holder[name].id, staged.id)
    if addition.replaces:
        del holder[name]
    holder[name] = staged


def move_into(group: Node, staged: Node) -> None:
    """Move a staged tensor's arrays and descriptor into the group, in place of any tensor that the group is."""
    outdated = own_arrays(group) if binsparse.recognises(group) else ()
    for name in {*staged, *outdated}:
        if has_member(group, name):
            del group[name]
    group.update(dict(staged))
    group.attrs["binsparse"] = staged.attrs["binsparse"]


def new_writer(destination: Destination, check: Callable[[], None]) -> TensorWriter:
    return TensorWriter(destination.work, destination.writing.get("compression") == "gzip", check)


def check_anndata_options(writing: Writing) -> None:
    if stated := next(filter(writing.get, ("field", "symmetry")), None):
        raise OptionError(Message("AnnData has no place for `{stated}`; leave it out", stated=stated))


def add(saving: Saving, addition: Addition, root: Node, writer: TensorWriter) -> None:
    """Write the tensor without a name and link it last, so that a failure leaves the group as it was."""
    if addition.slot:
        check_anndata_options(saving.writing)
        staged = anndata.new_matrix(root, None, addition.slot, saving, writer)
    else:
        write_group(staged := root.create_group(None), saving, writer)
    writer.check()
    saving.work.meter.finish()
    if addition.key:
        link(root, addition, staged)
    else:
        move_into(root, staged)


@contextmanager
def plain_system_errors(name: str | None) -> Iterator[None]:
    """Turn HDF5's report of a full disk, a page of its own state, into a plain OSError."""
    try:
        yield
    except (OSError, RuntimeError) as error:
        if code := re.search(r"errno = (\d+), error message", str(error)):
            raise OSError(int(code[1]), os.strerror(int(code[1])), name) from None
        raise


def write_file(descriptor: int, name: str | None, destination: Destination, fill: Fill, **settings: Any) -> None:
    new = NewFile(descriptor, name)

    def check() -> None:
        raise_if_interrupted()
        new.check()

    # Aligned, so that the arrays can be mapped. An AnnData's are chunks, which are written faster in whole pages.
    is_anndata = is_anndata_file(destination.target, destination.writing)
    least, step = (8 * PAGE_BYTES, PAGE_BYTES) if is_anndata else (64, 64)
    file = h5py.File(new, "r+" if new.size else "w", alignment_threshold=least, alignment_interval=step, **settings)
    try:
        fill(file, new_writer(destination, check))
    except BaseException:
        # A failure to close would hide the cause.
        with suppress(Exception):
            file.close()
        raise
    file.close()
    check()


def write_stream(write: ByteMover, destination: Destination, fill: Fill) -> None:
    """Write a file to a stream. HDF5 must seek, so the file is made in the temporary folder first."""
    with tempfile.TemporaryFile() as spool:
        write_file(spool.fileno(), tempfile.gettempdir(), destination, fill)
        while part := spool.read(COPIED_AT_ONCE):
            write_all(write, part)


def is_only_x(key: str, old: int) -> bool:
    """Whether the key is all that the old file holds, so that not even its shape need stay."""
    return key == "X" and holds_only_our_tensor(old, may_have_labels=False)


@watching_signals
def is_cells_by_genes(target: Place, key: str) -> bool:
    """Whether the key is such a slot of an AnnData at the target."""
    path = path_of(target)
    with suppress(*UNREADABLE), ExitStack() as stack:
        if is_group(target) or (path is not None and os.path.isfile(path)):
            root = target if is_group(target) else open_file(Source(target, stack), stack).root
            return (place := anndata.slot_at(root, key)) is not None and len(set(place[2].tables)) == 2
    return False


def replace_key(old: int, new: int, path: str, key: str, saving: Saving) -> bool:
    """If the key is taken, write a new file with the tensor and all else that the old file holds, and return True."""
    draft = Draft(old, path)
    with blaming("the HDF5 file"), h5py.File(Draft(old, path), "r") as original:
        parent, _, name = key.rpartition("/")
        if not isinstance(holder := find(original, parent), h5py.Group) or not has_member(holder, name):
            return False
        addition = planned(original, key, saving)
        with h5py.File(draft, "r+") as edited:
            link(edited, addition, edited.create_group(None))

        def fill(root: Node, writer: TensorWriter) -> None:
            with h5py.File(draft, "r") as kept:
                draft.before_read = writer.check
                try:
                    repacking.copy_objects(kept, root)
                finally:
                    draft.before_read = None
                    writer.check()
                add(saving, addition, root, writer)
                repacking.copy_references(original, kept, root, writer.check)

        write_file(new, path, saving, fill, **repacking.file_settings(original, old))
        repacking.copy_user_block(original.userblock_size, old, new)
    return True


def write_to(destination: Destination, fill: Fill, keep_old: KeepOld | None = None) -> None:
    if (path := path_of(destination.target)) is None:
        with writing_to(destination.target) as write:
            write_stream(write, destination, fill)
        return
    with AtomicFile(path, destination.fsync) as output:
        if output.is_stream:
            write_stream(output, destination, fill)
            return
        if output.old is not None:
            destination.engine.recheck(output.old)
        if output.old is None or keep_old is None or not keep_old(output.old, output.fileno()):
            write_file(output.fileno(), path, destination, fill)
        raise_if_interrupted()


def keep_other_keys(saving: Saving, old: int, new: int) -> bool:
    """Put into the new file what a write to a key keeps of the old one. Return True if that wrote the tensor too."""
    key, path = key_path(saving.writing.get("key")), str(path_of(saving.target))
    if not key or not is_hdf5(old) or (is_anndata_file(path, saving.writing) and is_only_x(key, old)):
        return False
    if saving.writing.get("overwrite", False) and replace_key(old, new, path, key, saving):
        return True
    with open(old, "rb", closefd=False) as source, open(new, "wb", closefd=False) as copy:
        source.seek(0)
        shutil.copyfileobj(source, copy)
    return False


def put(saving: Saving, root: Node, writer: TensorWriter) -> None:
    """Write into the user's group, or into the file that will be the target."""
    key = key_path(saving.writing.get("key"))
    if is_anndata_file(saving.target, saving.writing) and not (len(root) or len(root.attrs) or root.userblock_size):
        anndata.start_file(root, key or "X", saving, writer)
        add(saving, Addition(key or "X", SLOTS[0], False, frozenset()), root, writer)
    elif key or is_group(saving.target):
        add(saving, planned(root, key, saving), root, writer)
    else:
        write_group(root, saving, writer)
        writer.check()
        saving.work.meter.finish()


@watching_signals
def write(saving: Saving) -> None:
    target = saving.target
    name = None if is_group(target) else name_of(target)
    if saving.tensor.whole is not None:
        saving.work.call.begin_writing()
    with at_path(name):
        if is_group(target):
            with plain_system_errors(name):
                put(saving, target, new_writer(saving, raise_if_interrupted))
        else:
            write_to(saving, partial(put, saving), partial(keep_other_keys, saving))


@watching_signals
def write_anndata(destination: Destination, fill: AnnDataFill) -> None:
    def fill_file(root: Node, writer: TensorWriter) -> None:
        fill(root, writer)
        writer.check()
        destination.work.meter.finish()

    check_anndata_options(destination.writing)
    with at_path(name_of(destination.target)):
        write_to(destination, fill_file)
