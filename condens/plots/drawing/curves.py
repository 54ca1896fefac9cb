"""A quantity against one predictor, whose axis may run across the panel or up it."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from condens.arrays import Array, Matrix, Vector
from condens.plots.drawing.axis import AxisScale
from condens.plots.drawing.panels import BORDER, EACH_OF_SEVERAL, ONE_PANEL, Inches, panels
from condens.plots.drawing.style import BAND_ALPHA, GRID

# A predictor with at most this many values is drawn at those alone, each with a marker.
FEW_VALUES = 30
HALF_DASH = 0.35
# If levels run up a figure: the inches above and below its panels, and the width of a lone one.
CAPTION_INCHES, LONE_PANEL_INCHES = 1.6, 5.2


class Slot(NamedTuple):
    """One `among` several curves, whose dashes stand side by side at each level of a factor."""

    position: int = 0
    among: int = 1

    def middle(self, x_scale: AxisScale, x: Vector) -> Vector:
        if not x_scale.levels:
            return x
        return x_scale.place(x) + HALF_DASH * ((2 * self.position + 1) / self.among - 1)

    def spread(self, x_scale: AxisScale, x: Vector, y: Array) -> tuple[Vector, Array]:
        """The points of a line; or for a factor, of a dash at each level, with gaps between."""
        if not x_scale.levels:
            return x, y
        half = HALF_DASH / self.among
        ends = self.middle(x_scale, x)[:, None] + [-half, half, np.nan]
        return ends.ravel(), np.repeat(y, 3, axis=-1)


ALONE = Slot()


def panels_along(ax: Any, x_scale: AxisScale, count: int = 1, slots: int = 1) -> list[Axes]:
    """As `panels`. If levels run up them they stand in a row, in a figure that fits the levels."""
    if not x_scale.upright:
        return panels(ax, count)
    axes = panels(ax, count, columns=count, size=size_beside(x_scale, count, slots))
    for panel in axes:
        panel.set_axisbelow(True)
        panel.grid(axis="y", color=GRID, linewidth=0.6)
    if np.ndim(ax) == 0:  # the user's own several panels need not stand in a row
        for panel in axes[1:]:
            panel.tick_params(labelleft=False)
            panel.yaxis.label.set_visible(False)
    return axes


def size_beside(scale: AxisScale, count: int = 1, slots: int = 1) -> Inches:
    """The size of a figure with these levels up the side of a row of `count` panels."""
    width = scale.longest_label + BORDER + max(count * EACH_OF_SEVERAL.width, LONE_PANEL_INCHES)
    height = CAPTION_INCHES + scale.length_for_levels(least_lines=slots / 2)
    return Inches(max(width, ONE_PANEL.width), max(height, ONE_PANEL.height))


def draw_curve(
    ax: Axes, x_scale: AxisScale, x: Vector, y: Vector, slot: Slot = ALONE, **style: Any
) -> Line2D:
    """Draw a line, or for a factor a dash at each level, since nothing lies between levels."""
    if not x_scale.levels and len(x) <= FEW_VALUES:
        style.update(marker="o", markersize=3)
    if x_scale.upright or (x_scale.levels and slot != ALONE):
        style.update(linestyle="-", solid_capstyle="butt")  # too short to show a pattern
    (line,) = ax.plot(*x_scale.across_and_up(*slot.spread(x_scale, x, y)), **style)
    return line


def draw_band(
    ax: Axes,
    x_scale: AxisScale,
    x: Vector,
    limits: Matrix | None,
    colour: Any,
    slot: Slot = ALONE,
    alpha: float = BAND_ALPHA,
) -> None:
    """Shade between a curve's lower and upper `limits`, if it has any."""
    if limits is None:
        return
    x, (lower, upper) = slot.spread(x_scale, x, limits)
    fill = ax.fill_betweenx if x_scale.upright else ax.fill_between
    fill(x, lower, upper, color=colour, alpha=alpha, linewidth=0)


def draw_dots(
    ax: Axes, x_scale: AxisScale, x: Vector, y: Vector, bars: Matrix, colour: Any
) -> None:
    """Draw observed values at places on the axis of x, with the two ends of their error bars."""
    lines = ax.hlines if x_scale.upright else ax.vlines
    lines(x, *bars, color=colour, alpha=0.6, linewidth=0.8)
    style: dict[str, Any] = {"facecolors": "white", "edgecolors": colour, "linewidths": 0.9}
    ax.scatter(*x_scale.across_and_up(x, y), s=16, zorder=3, **style)
