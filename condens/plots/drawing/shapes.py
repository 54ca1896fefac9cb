"""One distribution, and some observed responses, as things to draw."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from condens.arrays import Matrix, Vector
from condens.plots.drawing.style import PALE

# The gap on each side of a discrete value's bar, as a fraction of its bin.
BAR_GAP = 0.1


@dataclass(frozen=True)
class DensityShape:
    """A distribution as a curve, some stems, or both.

    Attributes
    ----------
    points, heights
        The density, per unit of the axis.
    stems, masses
        The values that are drawn with their own probability, and those probabilities.
    peak
        The height to leave room for. A pole rises above it.
    height_limits, mass_limits
        The lower and upper confidence limits of the heights and of the masses, if there are any.
    """

    points: Vector
    heights: Vector
    stems: Vector
    masses: Vector
    peak: float
    height_limits: Matrix | None = None
    mass_limits: Matrix | None = None

    @property
    def has_curve(self) -> bool:
        return len(self.points) > 0

    @property
    def has_stems(self) -> bool:
        return len(self.stems) > 0


@dataclass(frozen=True)
class ResponseHistogram:
    """Observed rows in the units of a `DensityShape`: bins, and the proportion at each atom."""

    edges: Vector
    heights: Vector
    atoms: Vector
    masses: Vector


def draw_histogram(
    ax: Axes, histogram: ResponseHistogram, *, apart: bool, base: float = 0.0, unit: float = 1.0
) -> None:
    """Draw the bins up to ``base + unit * height``, and `apart` if each is one discrete value."""
    edges, heights = histogram.edges, histogram.heights
    if apart:
        gaps = BAR_GAP * np.diff(edges)
        edges = np.column_stack([edges[:-1] + gaps, edges[1:] - gaps]).ravel()
        heights = np.column_stack([heights, np.zeros(len(heights))]).ravel()[:-1]
    ax.stairs(base + unit * heights, edges, baseline=base, fill=True, color=PALE, linewidth=0)
