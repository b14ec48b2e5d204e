"""The public calls that look into a file without loading it."""

import operator
import os
from collections.abc import Generator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sptstore._core.choices import Dialect, Field, Format, IndexBase, Symmetry
from sptstore._core.errors import FormatError, Message, OptionError
from sptstore.io.docstrings import with_options
from sptstore.io.entries import entries_of
from sptstore.io.facts import TensorInfo
from sptstore.io.options import Reading, Running
from sptstore.io.progress import Progress
from sptstore.io.scan import scanned_in_list, validated
from sptstore.io.streams import Place, name_of
from sptstore.io.table import open_tensors
from sptstore.io.work import Work

DEFAULT_BATCH = 1 << 20


@with_options(Reading, Running)
def info(
    source: Place,
    *,
    scan: bool = False,
    format: Format | None = None,
    key: str | None = None,
    dtype: Any = None,
    shape: Sequence[int] | None = None,
    index_base: IndexBase | None = None,
    dialect: Dialect | None = None,
    field: Field | None = None,
    symmetry: Symmetry | None = None,
    threads: int | None = None,
    progress: Progress = None,
    memory_limit: int | str | None = None,
    temp_dir: str | os.PathLike[str] | None = None,
) -> list[TensorInfo]:
    """Describe each tensor in a file, or the one that `key` names.

    Parameters
    ----------
    source : path, binary file object or h5py group
        As for `load`.
    scan : bool, default False
        Read the whole file, by default in 256 MB, for its statistics and what its header does not tell.
    {options}

    Returns
    -------
    list of TensorInfo

    Raises
    ------
    FormatError
        If what is read is damaged or ambiguous.

    Examples
    --------
    >>> spt.save("eye.tns", spt.as_tensor(np.eye(3), layout="coo"))
    >>> (facts,) = spt.info("eye.tns", scan=True)
    >>> facts.shape, facts.duplicates, facts.is_sorted
    ((3, 3), 0, True)
    """
    arguments = dict(locals())
    reading = Reading.of(arguments, every_key=key is None, wants_comment=True)
    with Work.in_batches(Running.of(arguments)) as work:
        found = [
            scanned_in_list(file, work) if scan else file.describe() for file in open_tensors(source, work, reading)
        ]
        work.meter.finish()
        return found


@with_options(Reading, Running)
def check(
    source: Place,
    *,
    format: Format | None = None,
    key: str | None = None,
    dtype: Any = None,
    shape: Sequence[int] | None = None,
    index_base: IndexBase | None = None,
    dialect: Dialect | None = None,
    field: Field | None = None,
    symmetry: Symmetry | None = None,
    threads: int | None = None,
    progress: Progress = None,
    memory_limit: int | str | None = None,
    temp_dir: str | os.PathLike[str] | None = None,
) -> list[TensorInfo]:
    """Make every check that loading would, checksums included, by default in 256 MB.

    Parameters
    ----------
    source : path, binary file object or h5py group
        Each of its tensors is checked, or the one that `key` names.
    {options}

    Returns
    -------
    list of TensorInfo
        Each has its shape and its number of entries.

    Raises
    ------
    FormatError
        If the file is damaged or ambiguous, or holds no tensor.

    Examples
    --------
    >>> spt.save("eye.h5", spt.as_tensor(np.eye(3), layout="csr"))
    >>> spt.check("eye.h5")[0].number_of_entries
    3
    """
    arguments = dict(locals())
    reading = Reading.of(arguments, every_key=key is None)
    with Work.in_batches(Running.of(arguments)) as work:
        found = [validated(file, work) for file in open_tensors(source, work, reading)]
        work.meter.finish()
    if not found:
        raise FormatError("the file holds no tensor", name_of(source))
    return found


@with_options(Reading, Running)
def iter_entries(
    source: Place,
    *,
    batch_size: int | None = None,
    format: Format | None = None,
    key: str | None = None,
    dtype: Any = None,
    select: Any = None,
    axes: Sequence[int] | None = None,
    shape: Sequence[int] | None = None,
    index_base: IndexBase | None = None,
    dialect: Dialect | None = None,
    field: Field | None = None,
    symmetry: Symmetry | None = None,
    threads: int | None = None,
) -> Generator[tuple[NDArray[np.int64], NDArray[Any]], None, None]:
    """Read a file's entries a batch at a time, in bounded memory.

    A stream cannot look ahead. So without `select`, indices count from 1 unless the file or `index_base` says
    otherwise, a triangle is mirrored without a check that the other is absent, and a fault is raised only when it is
    reached.

    Parameters
    ----------
    source : path, binary file object or h5py group
        As for `load`.
    batch_size : int, default 1048576
        The entries in every batch but the last.
    {options}

    Yields
    ------
    coords, values : numpy.ndarray
        As `Tensor.entries` gives them.

    Raises
    ------
    FormatError
        If the file is damaged or ambiguous.

    Examples
    --------
    >>> spt.save("eye.mtx", spt.as_tensor(np.eye(3), layout="coo"))
    >>> [len(values) for coords, values in spt.iter_entries("eye.mtx", batch_size=2)]
    [2, 1]
    """
    arguments = dict(locals())
    size = DEFAULT_BATCH if batch_size is None else operator.index(batch_size)
    if size < 1:
        raise OptionError(Message("`batch_size` must be at least 1, not {size}", size=batch_size))
    return entries_of(source, size, Reading.of(arguments), Running.of(arguments))
