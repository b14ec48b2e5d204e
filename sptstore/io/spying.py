"""Where a file's entries are: counted into bins, and drawn."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from sptstore._core.call import Call
from sptstore._core.errors import Message, OptionError
from sptstore._core.pattern import count_into_bins, plane_of, shades_of
from sptstore.io.opening import open_tensor
from sptstore.io.options import Running, ScanOptions, reading_of, share_of
from sptstore.io.scan import settled_entries
from sptstore.io.signatures import takes_options
from sptstore.io.silence import ignoring
from sptstore.io.streams import Place, open_target, path_of, write_all
from sptstore.io.work import Work

MOST_STRETCH = 4  # a picture keeps the tensor's proportions up to this ratio of its sides


def proportions(height: int, width: int) -> float:
    return min(max(max(height, 1) / max(width, 1), 1 / MOST_STRETCH), MOST_STRETCH)


def bins_in_proportion(extents: Sequence[int], rows: int, columns: int) -> tuple[int, int]:
    """The most bins, within `rows` and `columns`, that keep a picture of square bins in proportion."""
    if extents[0] <= rows and extents[1] <= columns:
        return rows, columns
    height = min(rows, columns * proportions(*extents))
    return max(1, round(height)), max(1, round(height / proportions(*extents)))


@dataclass(frozen=True, eq=False)
class Pattern:
    """A tensor's entries, counted into a grid of bins, as `spy` gives them.

    Parameters
    ----------
    shape : tuple of int
        The shape of the tensor.
    dims : tuple of int
        The dimensions along the grid's rows and columns. A vector has only one, and its grid is one row.
    steps : tuple of int
        The height and the width of a bin, in cells.
    counts : numpy.ndarray
        The number of entries in each bin.

    Examples
    --------
    >>> spt.save("eye.mtx", np.eye(6))
    >>> spt.spy("eye.mtx", bins=(2, 2)).steps
    (3, 3)
    """

    __module__ = "sptstore"

    shape: tuple[int, ...]
    dims: tuple[int, ...]
    steps: tuple[int, ...]
    counts: NDArray[np.int64]

    def shades(self, darkest: int) -> NDArray[np.int64]:
        """Give each bin a shade. Bins with similar counts share a shade, so structure shows even if no bin is empty.

        Parameters
        ----------
        darkest : int
            The shade of the fullest bins. An empty bin has 0.

        Returns
        -------
        numpy.ndarray

        Examples
        --------
        >>> spt.save("corner.mtx", np.tri(8))
        >>> spt.spy("corner.mtx", bins=(2, 2)).shades(2).tolist()
        [[1, 0], [2, 1]]
        """
        return shades_of(self.counts, darkest)

    def plot(self, target: Place, title: str = "") -> None:
        """Write a density plot as PNG. This needs matplotlib, which the extra sptstore[plot] installs.

        Parameters
        ----------
        target : path or binary file object
            A file at the path is replaced whole or not at all.
        title : str, optional
            The text above the plot.

        Examples
        --------
        >>> spt.save("eye.mtx", np.eye(6))
        >>> spt.spy("eye.mtx").plot("eye.png")
        """
        picture = density_plot(self, title)
        with open_target(target, True, lambda _old: None, Call()) as write:
            write_all(write, picture)


def density_plot(pattern: Pattern, title: str) -> bytes:
    from matplotlib import colormaps
    from matplotlib.colors import ListedColormap, LogNorm
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, MaxNLocator

    figure = Figure(figsize=(8, 7), dpi=125, layout="compressed")
    axes, (height, width) = figure.subplots(), plane_of(pattern.shape, pattern.dims)
    if pattern.counts.size:
        bottom, right = (float(size * step) for size, step in zip(pattern.counts.shape, pattern.steps, strict=True))
        most = int(pattern.counts.max())
        image = axes.imshow(
            pattern.counts,
            # Fuller bins are darker. The palest part of the scale is left out, as it would be lost on white.
            cmap=ListedColormap(colormaps["magma_r"](np.linspace(0.35, 1, 256))),
            norm=LogNorm(1 if most > 1 else 0.5, max(most, 1)),
            extent=(-0.5, right - 0.5, bottom - 0.5, -0.5),
            aspect="auto",
            interpolation="nearest",
        )
        axes.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5))
        if most > 1:
            ticks = LogLocator(subs=(1, 2, 5) if most < 1000 else (1,))
            label = "entries in {} x {} cells".format(*pattern.steps)
            figure.colorbar(image, label=label, ticks=ticks, format="{x:,.0f}").minorticks_off()
    axes.set_box_aspect(proportions(height, width))
    labels = ["", "", *(f"dimension {dimension}" for dimension in pattern.dims)][-2:]
    for axis, label in zip((axes.yaxis, axes.xaxis), labels, strict=True):
        axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axis.set_label_text(label)
    axes.set_title(title, parse_math=False, fontsize="medium")
    # A name in a script that the font lacks is drawn as boxes, which is no reason to warn.
    with ignoring():
        figure.savefig(picture := io.BytesIO(), format="png", bbox_inches="tight")
    return picture.getvalue()


def chosen_dimensions(dims: Sequence[int] | None, ndim: int) -> tuple[int, ...]:
    if dims is not None and not (len(dims) == len(set(dims)) == 2 and set(dims) <= set(range(ndim))):
        problem = "`dims` must be two different dimensions, counted from 0, of a tensor of rank {ndim}"
        raise OptionError(Message(problem, ndim=ndim))
    return tuple(range(min(ndim, 2)) if dims is None else dims)


@takes_options
def spy(
    source: Place,
    *,
    bins: tuple[int, int] = (512, 512),
    dims: Sequence[int] | None = None,
    **options: Unpack[ScanOptions],
) -> Pattern:
    """Count a file's entries into a grid of bins.

    Explicit zeros count, and padding does not. The default `memory_limit` is 256 MB.

    Parameters
    ----------
    source : path, URL, binary file object or h5py group
        As for `load`.
    bins : tuple of int, default (512, 512)
        The most rows and columns of bins. A tensor that does not fit gets a grid in its own proportions, up to 4 to 1.
    dims : sequence of int, default (0, 1)
        The two dimensions that the entries are projected onto.
    {options}

    Returns
    -------
    Pattern

    Raises
    ------
    FormatError
        If the file is damaged or ambiguous.

    Examples
    --------
    >>> spt.save("eye.mtx", np.eye(6))
    >>> spt.spy("eye.mtx", bins=(2, 2)).counts.tolist()
    [[3, 0], [0, 3]]
    """
    if np.shape(bins) != (2,) or min(bins) < 1:
        raise OptionError(Message("`bins` must be two numbers of at least 1, not {bins}", bins=bins))
    with Work.scanning(path_of(source), share_of(Running, options)) as work:
        file = open_tensor(source, work, reading_of(options))
        dims, batches = chosen_dimensions(dims, file.ndim), settled_entries(file, work)
        shape = file.whole_shape(work)
        bins = bins_in_proportion(plane_of(shape, dims), *bins)
        return Pattern(shape, dims, *count_into_bins(batches, shape, dims, bins))
