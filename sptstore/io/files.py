"""The public calls on files."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from sptstore._errors import Error, rename_options
from sptstore._exchange import as_tensor
from sptstore._layout import Layout, duplicates_policy, resolve_layout
from sptstore._shapes import as_permutation
from sptstore._tensor import Tensor, repack
from sptstore.io.formats import FORMATS, OpenFile, format_to_write, open_tensors
from sptstore.io.mlir import Constant
from sptstore.io.options import Packing, Reading, Running, TensorInfo, Writing
from sptstore.io.progress import Progress, metered
from sptstore.io.streams import Place, name_of

ON_BOTH_SIDES = ("format", "key", "dialect", "field", "symmetry")


def load_packed(file: OpenFile, name: str | None, reading: Reading, packing: Packing, running: Running) -> Tensor:
    layout = "coo" if packing.layout is None and packing.duplicates is not None else packing.layout
    # A mistake in the options should not wait for the whole file.
    duplicates_policy(packing.duplicates)
    resolve_layout("coo" if layout is None else layout, file.ndim, packing.index_width)
    axes = None if reading.axes is None else as_permutation(reading.axes, file.ndim)

    # A file with its own rule for duplicates applies it in `load`, which is too early for another layout or rule.
    own_rule = getattr(file, "duplicates", None)
    tensor = file.load_unmerged() if isinstance(file, Constant) and layout is not None else file.load()
    if layout is None and axes is None and packing.index_width is None:
        return tensor
    if layout is None:
        layout = tensor.layout.name or tensor.layout
    if axes is not None:
        tensor = tensor.transpose(axes)
    return repack(tensor, layout, packing.index_width, packing.duplicates or own_rule, running.call(name))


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
    In HDF5, a new `key` is added beside the file's other objects, and replacing any of those needs `overwrite`.
    """
    name = format_to_write(target, format)
    writing = Writing(name, comment, fsync, field, symmetry, dialect, key, overwrite, compression, binsparse_version)
    with metered(progress) as meter:
        FORMATS[name].write(target, as_tensor(tensor), writing, Running(threads, memory_limit), meter, None)


@contextmanager
def on_side(side: str) -> Iterator[None]:
    """Give the options that an error names the prefix that they have in `convert`."""
    try:
        yield
    except (Error, ValueError) as error:
        rename_options(error, lambda name: f"`{side}_{name}`" if name in ON_BOTH_SIDES else f"`{name}`")
        raise


def convert(
    source: Place,
    target: Place,
    *,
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
    """`load` and then `save`, carrying over the comment, field and symmetry wherever they still hold."""
    reading = Reading(
        source_format,
        dtype,
        axes,
        shape,
        index_base,
        source_dialect,
        source_field,
        source_symmetry,
        source_key,
        wants_comment=comment is None,
    )
    running = Running(threads, memory_limit)
    with on_side("target"):
        name = format_to_write(target, target_format)
    writing = Writing(
        name,
        comment,
        fsync,
        target_field,
        target_symmetry,
        target_dialect,
        target_key,
        overwrite,
        compression,
        binsparse_version,
    )
    with metered(progress, steps=2) as meter:
        with on_side("source"), ExitStack() as stack:
            (file,) = open_tensors(source, stack, reading, running, meter.first_step())
            origin = file.describe()
            tensor = load_packed(file, name_of(source), reading, Packing(layout, index_width, duplicates), running)
        if dtype is not None and origin.field != "pattern":
            origin = replace(origin, field=None)
        with on_side("target"):
            FORMATS[name].write(target, tensor, writing, running, meter, origin)


def scanned(file: OpenFile) -> TensorInfo:
    facts, tensor = file.describe(), file.load()
    return replace(facts, shape=tensor.shape, number_of_entries=tensor.number_of_entries, layout=tensor.layout)


def info(source: Place, *, scan: bool = False) -> list[TensorInfo]:
    """Describe each tensor in a file. What its header does not tell is None, unless `scan` reads it all."""
    with ExitStack() as stack:
        files = open_tensors(source, stack, Reading(every_key=True, wants_comment=True), Running(), None)
        return [scanned(file) if scan else file.describe() for file in files]
