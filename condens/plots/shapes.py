"""One distribution, and one sample, as things to draw."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from condens.arrays import Vector
from condens.plots.canvas import PALE


@dataclass(frozen=True)
class Shape:
    """A curve and some spikes.

    Attributes
    ----------
    points, heights
        The density, per unit of the axis.
    spikes, masses
        The values that are drawn with their own probability.
    peak
        The height to leave room for. A pole rises above it.
    """

    points: Vector
    heights: Vector
    spikes: Vector
    masses: Vector
    peak: float


@dataclass(frozen=True)
class Histogram:
    """Observed rows in the units of a `Shape`: bins, and the share of rows at each spike."""

    edges: Vector
    heights: Vector
    spikes: Vector
    masses: Vector


def draw_histogram(
    ax: Axes, rows: Histogram, *, apart: bool, base: float = 0.0, unit: float = 1.0
) -> None:
    """Draw the bins, `apart` if each is one value of a discrete response."""
    edges, heights = rows.edges, rows.heights
    if apart:
        gaps = 0.1 * np.diff(edges)
        edges = np.column_stack([edges[:-1] + gaps, edges[1:] - gaps]).ravel()
        heights = np.column_stack([heights, np.zeros(len(heights))]).ravel()[:-1]
    ax.stairs(base + unit * heights, edges, baseline=base, fill=True, color=PALE, linewidth=0)
