"""Observed rows as faint points."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from condens.arrays import Matrix, Vector
from condens.plots.drawing.style import DARK_GREY, RED

# In square points.
LARGEST_AREA = 300
# More points than this are an image, even in a PDF or SVG file.
MOST_VECTOR_POINTS = 1000
CENSORED = {
    "^": "An upward triangle is censored: its value lies above.",
    "v": "A downward triangle is censored: its value lies below.",
    "|": "An upright line spans a value known only to an interval.",
    ">": "A triangle that points right is censored: its value is larger.",
    "<": "A triangle that points left is censored: its value is smaller.",
    "_": "A level line spans a value known only to an interval.",
}


@dataclass(frozen=True)
class Scatter:
    """If the rows are censored, `bounds` has each one's two limits on y.

    If they are drawn `sideways`, y runs across the panel.
    """

    x: Vector
    y: Vector
    weights: Vector
    bounds: Matrix | None = None
    sideways: bool = False

    @property
    def markers(self) -> Vector:
        """A dot for a value, a triangle that points to an open end, or a line for an interval."""
        if self.bounds is None:
            return np.full(len(self.x), "o")
        lower, upper = self.bounds.T
        *marks, line = list("o><_" if self.sideways else "o^v|")
        return np.select([lower == upper, upper == np.inf, lower == -np.inf], marks, line)

    @property
    def censoring_notes(self) -> list[str]:
        return [note for marker, note in CENSORED.items() if marker in self.markers]


def draw_scatter(ax: Axes, scatter: Scatter) -> None:
    """Draw the points, smaller and fainter the more there are, with their weights as areas."""
    count = len(scatter.x)
    if not count:
        return
    mean_area = np.clip(90 / count**0.35, 5, 16)
    areas = mean_area * scatter.weights / scatter.weights.mean()
    areas *= min(1, LARGEST_AREA / areas.max())
    alpha = float(np.clip(7 / count**0.45, 0.15, 0.5))
    style: dict[str, Any] = {"rasterized": count > MOST_VECTOR_POINTS, "zorder": 1}
    markers = scatter.markers
    for marker in np.unique(markers).tolist():
        rows = markers == marker
        x, y = scatter.x[rows], scatter.y[rows]
        if scatter.sideways:
            x, y = y, x
        if marker == "o":
            ax.scatter(x, y, areas[rows], color=DARK_GREY, alpha=alpha, linewidths=0, **style)
        elif marker in "|_":
            assert scatter.bounds is not None
            lower, upper = scatter.bounds[rows].T
            lines = ax.hlines if scatter.sideways else ax.vlines
            lines(
                scatter.x[rows],
                lower,
                upper,
                color=DARK_GREY,
                alpha=alpha / 2,
                linewidth=0.8,
                **style,
            )
        else:
            hollow: dict[str, Any] = {"facecolors": "none", "edgecolors": RED, "linewidths": 0.6}
            ax.scatter(x, y, 1.5 * areas[rows], marker=marker, alpha=1.5 * alpha, **hollow, **style)
