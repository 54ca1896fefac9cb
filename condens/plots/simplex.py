"""Highest-density regions of three shares, in a triangle."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from condens.arrays import Array, Vector
from condens.distributions import Measure
from condens.errors import InputError
from condens.models.base import Model
from condens.plots.data import regions
from condens.plots.data.chosen import ChosenRows
from condens.plots.drawing.captions import finish
from condens.plots.drawing.panels import Inches, panels
from condens.plots.drawing.regions import draw_regions
from condens.plots.drawing.scatter import draw_scatter
from condens.plots.drawing.style import DARK_GREY, GREY, SMALL_FONT
from condens.plots.drawing.text import literal

SIZE = Inches(5.6, 6.0)
# The first share's corner is at the top.
CORNERS = np.array([[0.5, np.sqrt(0.75)], [0, 0], [1, 0]])
TICKS = (0.2, 0.4, 0.6, 0.8)
TICK_LENGTH = 0.015
# For the left, bottom and right sides: the angle of the share's name, and its distance in points.
NAME_ANGLES = (60, 0, -60)
NAME_DISTANCES = (36, 28, 36)


def fits_in_triangle(measure: Measure) -> bool:
    return measure.simplex and len(measure.margins) == 3 and regions.has_contours(measure)


def plot(
    model: Model,
    *,
    newdata: Any = None,
    x: str | None = None,
    hold: Any = None,
    level: Any = None,
    ax: Any = None,
) -> Any:
    if not fits_in_triangle(model.measure):
        other = "contour" if regions.has_contours(model.measure) else "density"
        raise InputError(
            'kind="simplex" needs a joint density of three shares that sum to 1, and this fit of '
            f'{model.design.response.label} is not one.\nUse kind="{other}".'
        )
    chosen = ChosenRows.of(model, newdata, x, hold)
    levels = regions.region_levels(level, len(chosen.labels))
    surfaces = [regions.exact_surface(one, levels, _project) for one in chosen.each()]

    (panel,) = panels(ax, size=SIZE)
    notes = [regions.levels_note(levels), chosen.note]
    if model.training is not None:
        scatter, scatter_note = regions.training_scatter(model.training, _project)
        draw_scatter(panel, scatter)
        notes.append(scatter_note)
    draw_regions(panel, surfaces, chosen.labels)
    _draw_triangle(panel, model.design.response.names)
    return finish([panel], notes)


def _project(shares: Array) -> Array:
    return shares @ CORNERS


def _draw_triangle(ax: Axes, names: Sequence[str]) -> None:
    """Each share is 100% at its corner, and is read on the side from there to the next corner."""
    ax.plot(*CORNERS[[0, 1, 2, 0]].T, color="black", linewidth=0.8)
    for k, name in enumerate(names):
        own, following, opposite = np.roll(CORNERS, -k, axis=0)
        for share in TICKS:
            _draw_grid_line(ax, share, own, following, opposite)
        middle = (own + following) / 2
        outward = (middle - opposite) / np.hypot(*(middle - opposite))
        _label(ax, literal(name), middle, outward * NAME_DISTANCES[k], rotation=NAME_ANGLES[k])
    ax.set(xlim=(-0.04, 1.04), ylim=(-0.13, 0.89), aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set_visible(False)


def _draw_grid_line(
    ax: Axes, share: float, own: Vector, following: Vector, opposite: Vector
) -> None:
    """The line on which the corner `own` has this share, and a labelled tick that continues it."""
    start, end = share * own + (1 - share) * np.array([opposite, following])
    outward = following - opposite
    tip = end + TICK_LENGTH * outward
    ax.plot(*np.transpose([start, end]), color="#E4E4E4", linewidth=0.6, zorder=0)
    ax.plot(*np.transpose([end, tip]), color=GREY, linewidth=0.8)
    _label(ax, f"{share:.0%}", tip, outward * [13, 9], size=SMALL_FONT, color=DARK_GREY)


def _label(ax: Axes, text: str, at: Vector, offset: Vector, **style: Any) -> None:
    ax.annotate(
        text,
        tuple(at),
        tuple(offset),
        textcoords="offset points",
        ha="center",
        va="center",
        **style,
    )
