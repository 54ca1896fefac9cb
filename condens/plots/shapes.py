"""One distribution, and one sample, as things to draw."""

from dataclasses import dataclass

from condens.arrays import Vector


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


@dataclass(frozen=True)
class Cloud:
    """Observed rows as points."""

    x: Vector
    y: Vector
    weights: Vector
