"""Highest-density regions in the plane."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from condens.arrays import Array, Matrix, Vector
from condens.plots.drawing.captions import legend
from condens.plots.drawing.style import line_style


@dataclass(frozen=True)
class DensitySurface:
    """Heights on a grid of points in the plane, and those of its contours, innermost first."""

    points: Array
    heights: Matrix
    cuts: Vector


def draw_regions(ax: Axes, surfaces: Sequence[DensitySurface], labels: Sequence[str]) -> None:
    """Outline and shade each surface's regions, and name the surfaces in a legend."""
    styles = [line_style(k) for k in range(len(surfaces))]
    for surface, style in zip(surfaces, styles, strict=True):
        x, y = np.moveaxis(surface.points, -1, 0)
        heights = surface.heights
        colour, dashes = style["color"], style["linestyle"]
        for cut, width in zip(surface.cuts, np.linspace(1.8, 1, len(surface.cuts)), strict=True):
            ax.contour(x, y, heights, [cut], colors=colour, linestyles=[dashes], linewidths=width)
            # A density that crowds its edges has a ring as its region, which lines alone hide.
            inside = [cut, heights.max() + 1]
            ax.contourf(x, y, heights, inside, colors=colour, alpha=0.1, zorder=0.5)
    legend([ax], [Line2D([], [], **style) for style in styles], labels)
