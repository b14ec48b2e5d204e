"""A tensor's sparsity pattern, counted into a grid."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

AT_ONCE = 1 << 18
NOTEBOOK_BINS, NOTEBOOK_PIXELS, NOTEBOOK_SHADES = 64, 192, 6


class Pattern:
    """The entries in each bin, projected onto two dimensions. A rank below two is one row."""

    def __init__(self, shape: Sequence[int], dimensions: Sequence[int], most_bins: tuple[int, int]) -> None:
        self.dimensions = [None] * (2 - len(dimensions)) + list(dimensions)
        self.extents = [1 if dimension is None else shape[dimension] for dimension in self.dimensions]
        # Whole steps, because bins of unequal sizes would show as stripes.
        self.steps = [max(1, -(-extent // bins)) for extent, bins in zip(self.extents, most_bins, strict=True)]
        sizes = [-(-extent // step) for extent, step in zip(self.extents, self.steps, strict=True)]
        self.counts = np.zeros(sizes, np.int64)

    def add(self, coords: Sequence[NDArray[Any]], count: int) -> None:
        for start in range(0, count, AT_ONCE):
            bins = np.zeros(min(AT_ONCE, count - start), np.int64)
            for dimension, step, size in zip(self.dimensions, self.steps, self.counts.shape, strict=True):
                if dimension is not None:
                    bins = bins * size + coords[dimension][start : start + AT_ONCE].astype(np.int64) // step
            np.add.at(self.counts.reshape(-1), bins, 1)

    def shades(self, darkest: int) -> NDArray[np.int64]:
        """0 for an empty bin, and then up to `darkest` by the logarithm of its count."""
        most = self.counts.max(initial=0)
        scale = np.log(np.maximum(self.counts, 1)) / np.log(most) if most > 1 else np.ones(self.counts.shape)
        return np.where(self.counts, 1 + np.rint(scale * (darkest - 1)), 0).astype(np.int64)


def notebook_view(title: str, shape: Sequence[int], columns: Sequence[NDArray[Any]]) -> str:
    """HTML that shows the entries' first two dimensions. `columns` are their coordinates and then their values."""
    caption = f"<code>{html.escape(title)}</code>"
    if not shape or 0 in shape:
        return caption
    pattern = Pattern(shape, range(min(len(shape), 2)), (NOTEBOOK_BINS, NOTEBOOK_BINS))
    *coords, values = columns
    pattern.add(coords, len(values))
    shades = pattern.shades(NOTEBOOK_SHADES)
    paths = [
        f'<path fill-opacity="{shade / NOTEBOOK_SHADES:.2f}" d="'
        + "".join(f"M{column} {row}h1v1h-1z" for row, column in np.argwhere(shades == shade))
        + '"/>'
        for shade in np.unique(shades[shades > 0])
    ]
    height, width = shades.shape
    scale = NOTEBOOK_PIXELS / max(height, width)
    return (
        f'<div>{caption}<br><svg width="{max(width * scale, 8):.0f}" height="{max(height * scale, 8):.0f}" '
        f'viewBox="0 0 {width} {height}" preserveAspectRatio="none" fill="currentColor" shape-rendering="crispEdges" '
        f'style="border:1px solid #8888" role="img" aria-label="sparsity pattern">{"".join(paths)}</svg></div>'
    )
