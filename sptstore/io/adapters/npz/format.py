"""The adapter for .npz and .npy files."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.errors import Error, FormatError, Message, at_path
from sptstore._core.operations import assemble
from sptstore._core.shapes import as_shape
from sptstore._core.tensor import Tensor, repack
from sptstore.io.adapter import Adapter
from sptstore.io.adapters.content import Content
from sptstore.io.adapters.members import Member, chosen_keys
from sptstore.io.adapters.npz import sparse, writer
from sptstore.io.adapters.npz.arrays import Archive, Header, LoneArray, refuse_pickle
from sptstore.io.adapters.npz.sparse import Found, facts_of, numbers_in
from sptstore.io.options import Reading
from sptstore.io.streams import Source
from sptstore.io.work import Work

LONE_ARRAY = b"\x93NUMPY"  # the start of a .npy file
WHOLE = "/"  # the key of a sparse array that has the archive's own names


def dense(header: Header, read_array: Callable[[Call, int], NDArray[Any]]) -> Found:
    """An array as a dense tensor. `read_array` is told how many bytes are needed beside the array."""
    if header.dtype.hasobject:
        raise refuse_pickle("the array")
    if (dtype := numbers_in(header.dtype)) is None:
        raise FormatError(f"a tensor cannot hold values of type {header.dtype}")

    def read(call: Call) -> Tensor:
        array = read_array(call, header.nbytes * header.is_fortran)
        values = (stored := array.T if header.is_fortran else array).reshape(-1)
        if dtype.kind == "b":  # A file may have any byte for True.
            np.minimum(values.view(np.uint8), 1, out=values.view(np.uint8))
        tensor = assemble(stored.shape, "dense", [], values, call)
        return repack(tensor.T, "dense", None, None, call) if header.is_fortran else tensor

    return Found(facts_of(as_shape(header.shape), dtype, header.size, "dense"), read)


def array_named(archive: Archive, name: str) -> Found:
    return dense(archive.header(name), lambda call, beside: archive.read(call, name, beside=beside)[0])


def library_array(archive: Archive, reading: Reading) -> Found | None:
    if archive.has_text("binsparse"):
        from sptstore.io.adapters.npz import binsparse

        return binsparse.find(archive, reading)
    kind = sparse.kind_of(archive)
    return None if kind is None else sparse.saved_by_library(archive, kind)


def contents(archive: Archive, reading: Reading) -> tuple[dict[str, Callable[[], Found]], list[str]]:
    """Each tensor by its key, and the arrays that are neither a tensor nor a part of one."""
    tensors: dict[str, Callable[[], Found]] = {}
    parts: set[str] = set()
    try:
        if whole := library_array(archive, reading):
            tensors[WHOLE], parts = lambda: whole, set(whole.arrays)
    except FormatError:
        if reading.get("key") not in archive.members:  # The names may be a library's only by chance.
            raise
    for prefix in sparse.prefixes_by_hand(archive):
        if (key := prefix.rstrip("._/") or WHOLE) not in tensors:
            tensors[key] = partial(sparse.saved_by_hand, archive, prefix, reading.get("stored_as"))
            parts |= {prefix + name for name in (*sparse.COMPRESSED, "shape")}
    others = []
    for name in archive.members:
        if name in parts and name != reading.get("key"):
            continue
        if numbers_in(archive.header(name).dtype) is None or name in tensors:
            others.append(name)
        else:
            tensors[name] = partial(array_named, archive, name)
    return tensors, others


def open_archive(source: Source, work: Work, reading: Reading) -> list[Member]:
    archive = Archive(Content.of(source, work.call))
    if not archive.members:
        raise FormatError(Message("this is a zip archive without arrays; name it .zip, and leave out `format`"))
    tensors, others = contents(archive, reading)
    wanted = [name for name in others if name == reading.get("key") or not tensors]
    if pickled := next((name for name in wanted if archive.header(name).dtype.hasobject), None):
        raise refuse_pickle(f"the array {pickled}")
    keys, others = list(tensors), [*others, *archive.other_files]
    takes_whole = WHOLE in tensors and reading.get("key") is None and not reading.get("every_key", False)
    members = []
    for key in [WHOLE] if takes_whole else chosen_keys(keys, reading):
        facts, read, _arrays = tensors[key]()
        facts = replace(facts, key=None if key == WHOLE else key)
        members.append(Member(source.name, facts, reading, read, keys, others))
    return members


def open_array(source: Source, reading: Reading) -> list[Member]:
    array = LoneArray(source)
    found = dense(array.header, array.read)
    if source.size and array.header.nbytes > source.size:
        raise FormatError(f"the array is cut short: the file does not have its {array.header.nbytes} bytes")
    return [Member(source.name, found.facts, reading, found.read) for _key in chosen_keys([WHOLE], reading)]


def open_tensors(source: Source, work: Work, reading: Reading) -> list[Member]:
    with at_path(source.name):
        is_lone = source.decompressed_head().startswith(LONE_ARRAY)
        return open_array(source, reading) if is_lone else open_archive(source, work, reading)


def holds_one_sparse_array(descriptor: int) -> bool:
    """Whether a file has a library's sparse array and nothing else."""
    with suppress(Error), open(descriptor, "rb", closefd=False) as file:
        archive = Archive(Content(file, descriptor))
        if archive.has_text("format") and (kind := sparse.kind_of(archive)) and not archive.other_files:
            return set(archive.members) <= set(sparse.saved_by_library(archive, kind).arrays)
    return False


ADAPTER = Adapter(open=open_tensors, write=writer.write, holds_one_tensor=holds_one_sparse_array)
