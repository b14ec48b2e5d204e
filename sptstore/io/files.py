"""The public calls on files."""

import operator
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sptstore._core.errors import Message, OptionError
from sptstore._core.exchange import as_tensor
from sptstore._core.layout import Layout
from sptstore._core.shapes import as_permutation
from sptstore._core.tensor import Tensor
from sptstore.io.formats.text import TextFile
from sptstore.io.large.batches import regrouped
from sptstore.io.options import Packing, Reading, Running, TensorInfo, Writing
from sptstore.io.packing import load_packed
from sptstore.io.progress import Progress, metered
from sptstore.io.replacing import check_target
from sptstore.io.streams import Place, name_of
from sptstore.io.table import FORMATS, format_to_write, open_tensors

if TYPE_CHECKING:
    from sptstore.io.lazy import LazyTensor

DEFAULT_BATCH = 1 << 20
SMALLEST_READ, LARGEST_READ = 1 << 12, 1 << 24


def load(
    source: Place,
    *,
    mmap: bool = False,
    format: str | None = None,
    key: str | None = None,
    dtype: Any = None,
    axes: Sequence[int] | None = None,
    shape: Sequence[int] | None = None,
    index_base: int | None = None,
    dialect: str | None = None,
    field: str | None = None,
    symmetry: str | None = None,
    layout: Layout | str | None = None,
    index_width: int | None = None,
    duplicates: str | None = None,
    threads: int | None = None,
    progress: Progress = None,
    memory_limit: int | str | None = None,
) -> Tensor:
    """Read a tensor from a path, a binary file object or an h5py group.

    Without `layout` you get what the file holds: "coo_unordered" for coordinates, "dense" for an array.
    `shape`, `index_base`, `dialect`, `field` and `symmetry` override what a text file says or leaves open.
    `key` picks a tensor in an HDF5 file, and `mmap` maps its uncompressed arrays; the file must then stay unchanged.
    """
    reading = Reading(format, dtype, axes, shape, index_base, dialect, field, symmetry, key, mmap)
    running = Running(threads, memory_limit)
    with ExitStack() as stack:
        meter = stack.enter_context(metered(progress))
        (file,) = open_tensors(source, stack, reading, running, meter.first_step())
        tensor = load_packed(file, name_of(source), reading, Packing(layout, index_width, duplicates), running)
        meter.finish()
        return tensor


def save(
    target: Place,
    tensor: Any,
    *,
    format: str | None = None,
    key: str | None = None,
    comment: str | None = None,
    overwrite: bool = False,
    fsync: bool = True,
    compression: str | None = None,
    binsparse_version: str | None = None,
    field: str | None = None,
    symmetry: str | None = None,
    dialect: str | None = None,
    threads: int | None = None,
    progress: Progress = None,
    memory_limit: int | str | None = None,
) -> None:
    """Write anything that `as_tensor` takes to a path, atomically, or to a binary file object or an h5py group.

    The suffix chooses the format, and for text the compression. `field` and `symmetry` are verified against the data.
    Replacing a file that holds more than one tensor needs `overwrite`, and with a `key` nothing but that key changes.
    """
    name = format_to_write(target, format)
    writing = Writing(name, comment, fsync, field, symmetry, dialect, key, overwrite, compression, binsparse_version)
    check_target(target, writing)
    with metered(progress) as meter:
        FORMATS[name].write(target, as_tensor(tensor), writing, Running(threads, memory_limit), meter, None)


def convert(
    source: Place,
    target: Place,
    *,
    temp_dir: str | os.PathLike[str] | None = None,
    source_format: str | None = None,
    source_key: str | None = None,
    dtype: Any = None,
    axes: Sequence[int] | None = None,
    shape: Sequence[int] | None = None,
    index_base: int | None = None,
    source_dialect: str | None = None,
    source_field: str | None = None,
    source_symmetry: str | None = None,
    target_format: str | None = None,
    target_key: str | None = None,
    comment: str | None = None,
    overwrite: bool = False,
    fsync: bool = True,
    compression: str | None = None,
    binsparse_version: str | None = None,
    target_field: str | None = None,
    target_symmetry: str | None = None,
    target_dialect: str | None = None,
    layout: Layout | str | None = None,
    index_width: int | None = None,
    duplicates: str | None = None,
    threads: int | None = None,
    progress: Progress = None,
    memory_limit: int | str | None = None,
) -> None:
    """`load` and then `save`, carrying over the comment, field and symmetry wherever they still hold.

    What does not fit in `memory_limit`, by default most of the free memory, is streamed or sorted on disk.
    The files for that go in `temp_dir`, by default the target's folder. If the source holds more than the tensor, and
    no `source_key` chose it, a `DataWarning` says what is left behind.
    """
    options = dict(locals())
    from sptstore.io.conversion import convert_file

    convert_file(**options)


def info(source: Place, *, scan: bool = False) -> list[TensorInfo]:
    """Describe each tensor in a file. What its header does not tell is None, unless `scan` reads it all."""
    with ExitStack() as stack:
        files = open_tensors(source, stack, Reading(every_key=True, wants_comment=True), Running(), None)
        if not scan:
            return [file.describe() for file in files]
        from sptstore.io.scan import scanned, scanning_budget

        return [scanned(file, scanning_budget(Running())) for file in files]


def iter_entries(
    source: Place,
    *,
    batch_size: int | None = None,
    format: str | None = None,
    key: str | None = None,
    dtype: Any = None,
    axes: Sequence[int] | None = None,
    shape: Sequence[int] | None = None,
    index_base: int | None = None,
    dialect: str | None = None,
    field: str | None = None,
    symmetry: str | None = None,
) -> Iterator[tuple[NDArray[np.int64], NDArray[Any]]]:
    """Yield `(coords, values)` as `Tensor.entries` gives them, `batch_size` entries at a time, in bounded memory.

    A stream cannot look ahead. So indices count from 1 unless the file or `index_base` says otherwise, a triangle is
    mirrored without a check that the other is absent, and a fault is raised when it is reached.
    """
    size = DEFAULT_BATCH if batch_size is None else operator.index(batch_size)
    if size < 1:
        raise OptionError(Message("`batch_size` must be at least 1, not {size}", size=batch_size))
    return _entries(source, size, Reading(format, dtype, axes, shape, index_base, dialect, field, symmetry, key))


def _entries(source: Place, size: int, reading: Reading) -> Iterator[tuple[NDArray[np.int64], NDArray[Any]]]:
    with ExitStack() as stack:
        (file,) = open_tensors(source, stack, reading, Running(), None)
        axes = range(file.ndim) if reading.axes is None else as_permutation(reading.axes, file.ndim)
        if isinstance(file, TextFile):
            file.reader.assume_base_one()
        for parts in regrouped(file.batches(min(max(size, SMALLEST_READ), LARGEST_READ)), size):
            values = np.concatenate([part.values for part in parts])
            coords = np.empty((file.ndim, len(values)), np.int64)
            for row, axis in zip(coords, axes, strict=True):
                np.concatenate([part.coords[axis] for part in parts], out=row)
            yield coords, values


def open(source: Place, *, key: str | None = None) -> "LazyTensor":
    """An HDF5 tensor, or a folder of slabs, that is read only as it is indexed. It is a context manager.

    A slice of the outermost level's dimension reads only that slab. Checksums cover whole arrays, so none is verified.
    """
    from sptstore.io.lazy import LazyTensor

    return LazyTensor(source, key)
