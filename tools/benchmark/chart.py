"""The ratios as a bar chart."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure


class Bar(NamedTuple):
    label: str
    ratio: float


def draw(bars: Sequence[Bar], path: Path) -> None:
    labels, ratios = zip(*reversed(bars), strict=True)
    figure = Figure(figsize=(8, 0.27 * len(bars) + 0.8), layout="constrained")
    axes = figure.subplots()
    axes.barh(labels, [ratio - 1 for ratio in ratios], left=1, color="#4878a8")
    for place, ratio in enumerate(ratios):
        axes.text(1.05 * ratio, place, f"{ratio:.{int(ratio < 10)}f}x", va="center")
    axes.set(xscale="log", xlim=(min(1, *ratios) * 0.95, max(ratios) * 1.5), xlabel="times as fast as the peer")
    axes.set_xticks(ticks := [tick for tick in (1, 2, 5, 10, 20, 50) if tick < max(ratios) * 1.5], map(str, ticks))
    axes.margins(y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fixed"}):
        figure.savefig(path, metadata={"Date": None})
