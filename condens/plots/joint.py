"""Regions of a joint density, in the plane or in a triangle of three shares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from condens.arrays import Array, Matrix, Vector
from condens.plots.canvas import COLOURS, DASHES, GREY, SMALL, literal

# The first share's corner is at the top.
CORNERS = np.array([[0.5, np.sqrt(0.75)], [0, 0], [1, 0]])


@dataclass(frozen=True)
class Surface:
    """Heights on a grid of points in the plane, and those of its contours, innermost first."""

    points: Array
    heights: Matrix
    cuts: Vector


def contours(ax: Axes, surfaces: Sequence[Surface]) -> None:
    for k, surface in enumerate(surfaces):
        x, y = np.moveaxis(surface.points, -1, 0)
        for cut, width in zip(surface.cuts, np.linspace(1.8, 1, len(surface.cuts)), strict=True):
            style = {"colors": COLOURS[k], "linestyles": [DASHES[k % 4]], "linewidths": width}
            ax.contour(x, y, surface.heights, [cut], **style)
            # A density that crowds its edges has a ring as its region, which lines alone hide.
            top = surface.heights.max() + 1
            ax.contourf(x, y, surface.heights, [cut, top], colors=COLOURS[k], alpha=0.1, zorder=0.5)


def triangle(ax: Axes, names: Sequence[str]) -> None:
    """Draw the triangle. Each share is 100% at its corner, and is read on one side."""
    ax.plot(*CORNERS[[0, 1, 2, 0]].T, color="black", linewidth=0.8)
    for k, name in enumerate(names):
        own, following, last = np.roll(CORNERS, -k, axis=0)
        # A tick continues its grid line, which shows which lines it labels.
        outward = following - last
        for share in (0.2, 0.4, 0.6, 0.8):
            ends = share * own + (1 - share) * np.array([last, following])
            tip = ends[1] + 0.015 * outward
            ax.plot(*ends.T, color="#E4E4E4", linewidth=0.6, zorder=0)
            ax.plot(*np.array([ends[1], tip]).T, color=GREY, linewidth=0.8)
            ax.annotate(
                f"{share:.0%}",
                tuple(tip),
                tuple(outward * [13, 9]),
                textcoords="offset points",
                ha="center",
                va="center",
                size=SMALL,
                color="#555555",
            )
        middle = (own + following) / 2
        normal = (middle - last) / np.hypot(*(middle - last))
        ax.annotate(
            literal(name),
            tuple(middle),
            tuple(normal * (36 if k != 1 else 28)),
            textcoords="offset points",
            ha="center",
            va="center",
            rotation=(60, 0, -60)[k],
        )
    ax.set(xlim=(-0.04, 1.04), ylim=(-0.13, 0.89), aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
