"""The Axes to draw in: those of a new figure, or the user's."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.gridspec import GridSpec
from matplotlib.transforms import Bbox

from condens.errors import InputError
from condens.plots.drawing.text import literal, wrapped


class Inches(NamedTuple):
    width: float
    height: float

    def plus(self, more: "Inches") -> "Inches":
        return Inches(self.width + more.width, self.height + more.height)


ONE_PANEL = Inches(6.4, 4.4)
# The width of its Axes, until the figure is laid out.
ONE_PANEL_AXIS = 4.9
EACH_OF_SEVERAL = Inches(3.3, 2.9)
# What a figure of several panels adds to their width and height, in inches.
BORDER = 0.4
TITLE_CHARACTERS_AN_INCH = 13


def size_of(*axes: Axes) -> Inches:
    """The size of some panels together."""
    box = Bbox.union([ax.get_window_extent() for ax in axes])
    dpi = axes[0].figure.dpi
    return Inches(box.width / dpi, box.height / dpi)


def set_title(ax: Axes, title: str, pad: float | None = None) -> None:
    """Name a panel, in lines no wider than it is, and `pad` points above it."""
    characters = int(TITLE_CHARACTERS_AN_INCH * size_of(ax).width) + 1
    ax.set_title(literal(wrapped(title, characters)), loc="left", size="medium", pad=pad)


def panels(
    ax: Any,
    count: int = 1,
    *,
    columns: int | None = None,
    size: Inches | None = None,
    widths: Sequence[float] | None = None,
) -> list[Axes]:
    """Return `count` Axes: those of a new figure, the user's own, or their one cut into parts.

    Parameters
    ----------
    ax
        The user's ``ax=``.
    columns, widths
        The number of columns of panels, and their relative widths.
    size
        The size of a new figure.
    """
    if columns is None:
        columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    if ax is None:
        axes = _new_figure(count, rows, columns, widths, size)
    else:
        axes = _checked(ax, count)
        if len(axes) < count:
            axes = _divided(axes[0], count, rows, columns, widths)
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return axes


def _new_figure(
    count: int, rows: int, columns: int, widths: Sequence[float] | None, size: Inches | None
) -> list[Axes]:
    from matplotlib import pyplot

    if size is None and count > 1:
        width, height = EACH_OF_SEVERAL
        size = Inches(width * columns + BORDER, height * rows + BORDER)
    figure = pyplot.figure(figsize=size or ONE_PANEL)
    figure.set_layout_engine("constrained", w_pad=0.07, h_pad=0.07)
    grid = figure.add_gridspec(rows, columns, width_ratios=widths)
    return [figure.add_subplot(grid[k]) for k in range(count)]


def _checked(ax: Any, count: int) -> list[Axes]:
    axes = list(np.ravel(np.array(ax, object)))
    if not all(isinstance(each, Axes) for each in axes) or len(axes) not in (1, count):
        many = f", or a list of {count} for this plot's panels" if count > 1 else ""
        raise InputError(f"ax must be one matplotlib Axes{many}, not {ax!r:.60}.")
    return axes


def _divided(
    ax: Axes, count: int, rows: int, columns: int, widths: Sequence[float] | None
) -> list[Axes]:
    """Cut up the place of an Axes, which becomes the last panel."""
    place = ax.get_subplotspec()
    if place is None:
        box = ax.get_position()
        place = GridSpec(1, 1, left=box.x0, bottom=box.y0, right=box.x1, top=box.y1)[0]
    gaps = {}
    if not ax.figure.get_constrained_layout():
        gaps = {"wspace": 0.05 if widths else 0.4, "hspace": 0.5}
    grid = place.subgridspec(rows, columns, width_ratios=widths, **gaps)
    ax.set_subplotspec(grid[count - 1])
    return [*(ax.figure.add_subplot(grid[k]) for k in range(count - 1)), ax]
