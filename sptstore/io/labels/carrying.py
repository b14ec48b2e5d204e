"""What becomes of a source's labels on their way to a target."""

from collections.abc import Collection, Sequence

from sptstore._core.indices import resolve_items
from sptstore._core.shapes import as_permutation
from sptstore.io.labels.names import Labels, described, only_numbers
from sptstore.io.labels.selecting import Folder, selected
from sptstore.io.options import Reading


def rearranged(labels: Labels, reading: Reading, shape: Sequence[int], folder: Folder = None) -> Labels:
    """As `select`, which holds no more names, and then `axes` leave them."""
    if reading.select is not None:
        labels = selected(labels, resolve_items(reading.select, shape), folder)
    return labels if reading.axes is None else tuple(labels[axis] for axis in as_permutation(reading.axes, len(shape)))


def say_something(labels: Labels) -> bool:
    return any(table and not only_numbers(table) for table in labels)


def with_titles(labels: Labels, titles: Sequence[Collection[str]], lost: list[str]) -> Labels:
    """The columns that have one of their dimension's `titles`. The others are added to `lost`."""
    if len(labels) != len(titles):
        return labels  # The writer refuses the rank.
    for dimension, table in enumerate(labels):
        lost += [str(described(dimension, title)) for title in table or () if title not in titles[dimension]]
    return tuple(
        table and {title: column for title, column in table.items() if title in allowed}
        for table, allowed in zip(labels, titles, strict=True)
    )
