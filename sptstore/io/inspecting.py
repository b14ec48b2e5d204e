"""The public calls that look into a file without loading it."""

import operator
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from sptstore._core.errors import FormatError, Message, OptionError
from sptstore.io.entries import Head, entries_of, first_entries
from sptstore.io.excerpts import adding_excerpt
from sptstore.io.facts import TensorInfo
from sptstore.io.labels.names import LabelArrays, Labels, as_arrays, first_names, without_filler
from sptstore.io.open_file import OpenFile
from sptstore.io.opening import open_tensor, open_tensors
from sptstore.io.options import EntryOptions, LabelOptions, Reading, Running, ScanOptions, reading_of, share_of
from sptstore.io.scan import scanned_in_list, validated
from sptstore.io.signatures import takes_options
from sptstore.io.streams import Place, name_of, path_of
from sptstore.io.work import Work

DEFAULT_BATCH = 1 << 20
NAMES_SHOWN = 3


def each_tensor(
    source: Place, work: Work, reading: Reading, inspect: Callable[[OpenFile, Work], TensorInfo]
) -> list[TensorInfo]:
    """Inspect the tensors in turn, and free what each needed before the next."""
    found = []
    for file in open_tensors(source, work, reading):
        with work.step() as step:
            found.append(inspect(file, step))
    return found


def described(file: OpenFile, work: Work, scan: bool) -> TensorInfo:
    labels: Labels = ()
    problem = None
    try:
        labels = without_filler(first_names(file.stored_labels(work), NAMES_SHOWN))
    except FormatError as error:
        problem = f"the labels cannot be read: {error}"
    facts = scanned_in_list(file, work) if scan else file.describe()
    if not any(labels):
        return replace(facts, problem=facts.problem or problem) if problem else facts
    shown = tuple({title: list(column) for title, column in table.items()} if table else None for table in labels)
    return replace(facts, first_labels=shown)


def checked(file: OpenFile, work: Work) -> TensorInfo:
    for table in filter(None, file.stored_labels(work)):
        for column in table.values():
            deque(column.batches(), maxlen=0)
    return validated(file, work)


@takes_options
def info(source: Place, *, scan: bool = False, **options: Unpack[ScanOptions]) -> list[TensorInfo]:
    """Describe each tensor in a file, or the one that `key` names.

    Parameters
    ----------
    source : path, URL, binary file object or h5py group
        As for `load`.
    scan : bool, default False
        Read the entries too, for statistics and for facts that the header lacks. `memory_limit` defaults to 256 MB.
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
    reading = reading_of(options) | Reading(every_key="key" not in options, wants_comment=True)
    with Work.scanning(path_of(source), share_of(Running, options)) as work:
        found = each_tensor(source, work, reading, partial(described, scan=scan))
        work.meter.finish()
        return found


@takes_options
def check(source: Place, **options: Unpack[ScanOptions]) -> list[TensorInfo]:
    """Validate a whole file, with its labels and checksums, in bounded memory.

    This makes every check that `load` and `read_labels` would. The default `memory_limit` is 256 MB.

    Parameters
    ----------
    source : path, URL, binary file object or h5py group
        Each of its tensors is checked, or the one that `key` names.
    {options}

    Returns
    -------
    list of TensorInfo
        Each has its shape and its number of entries.

    Raises
    ------
    FormatError
        If the file is damaged or ambiguous, or holds no tensor. For a path to text, its `excerpt` shows the bad line.

    Examples
    --------
    >>> spt.save("eye.h5", spt.as_tensor(np.eye(3), layout="csr"))
    >>> spt.check("eye.h5")[0].number_of_entries
    3
    """
    reading = reading_of(options) | Reading(every_key="key" not in options)
    with adding_excerpt(source), Work.scanning(path_of(source), share_of(Running, options)) as work:
        found = each_tensor(source, work, reading, checked)
        work.meter.finish()
    if not found:
        raise FormatError("the file holds no tensor", name_of(source))
    return found


@takes_options
def iter_entries(
    source: Place, *, batch_size: int | None = None, **options: Unpack[EntryOptions]
) -> Generator[tuple[NDArray[np.int64], NDArray[Any]], None, None]:
    """Read a file's entries a batch at a time, in bounded memory.

    The batches hold the entries that `load` gives, or else an error is raised, at the latest after the last batch.
    Text's index base and a triangle's side of the diagonal are taken from the first rows, and later rows that disagree
    are such an error.

    Parameters
    ----------
    source : path, URL, binary file object or h5py group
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
    size = DEFAULT_BATCH if batch_size is None else operator.index(batch_size)
    if size < 1:
        raise OptionError(Message("`batch_size` must be at least 1, not {size}", size=batch_size))
    return entries_of(source, size, reading_of(options), share_of(Running, options))


@takes_options
def head(source: Place, count: int = 10, **options: Unpack[EntryOptions]) -> Head:
    """Read a file's first entries with their names, and no more of the file than that needs.

    Text that does not state its index base is read until its indices show the base, which may be to its end.
    Give `index_base` to avoid that.

    Parameters
    ----------
    source : path, URL, binary file object or h5py group
        As for `load`.
    count : int, default 10
        The most entries to read. They come in the order of `iter_entries`.
    {options}

    Returns
    -------
    coords, values : numpy.ndarray
        As `Tensor.entries` gives them.
    names : tuple
        For each dimension, a list with the name at each entry, or None if the dimension has no labels.

    Raises
    ------
    FormatError
        If what is read is damaged or ambiguous.

    Examples
    --------
    >>> spt.save("pair.h5", spt.as_tensor([[0, 4], [7, 0]], layout="csr"), labels=(None, ["CD4", "CD8A"]))
    >>> coords, values, names = spt.head("pair.h5", 1)
    >>> values.tolist(), names
    ([4], (None, ['CD8A']))
    """
    if operator.index(count) < 0:
        raise OptionError(Message("`count` must be at least 0, not {count}", count=count))
    return first_entries(source, operator.index(count), reading_of(options), share_of(Running, options))


@takes_options
def read_labels(source: Place, **options: Unpack[LabelOptions]) -> LabelArrays:
    """Read the names of a tensor's indices, and none of its entries.

    Parameters
    ----------
    source : path, URL, binary file object or h5py group
        As for `load`.
    {options}

    Returns
    -------
    tuple
        For each dimension of what `load` gives: None, or a dict of arrays of str. The column "name" comes first.
        10x's features also have "gene_ids" and, where the file has them, "feature_types".

    Raises
    ------
    FormatError
        If a list is damaged, or is not as long as its dimension.

    Examples
    --------
    >>> spt.save("pair.h5", np.eye(2), labels=(["CD4", "CD8A"], None))
    >>> spt.read_labels("pair.h5")
    ({'name': array(['CD4', 'CD8A'], dtype=object)}, None)
    """
    reading = reading_of(options)
    with Work() as work:
        return as_arrays(open_tensor(source, work, reading).labels_of_part(work, reading))
