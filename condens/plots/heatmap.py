"""The density as colour, over one predictor and the response."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from condens.arrays import Matrix, Vector
from condens.models.base import Model
from condens.notation import percent
from condens.plots.data.others import centres, check_has_average_density
from condens.plots.data.response import PlottedResponse, plotted_responses
from condens.plots.data.sweep import Sweep
from condens.plots.drawing.axis import AxisScale
from condens.plots.drawing.captions import finish
from condens.plots.drawing.curves import panels_along, size_beside
from condens.plots.drawing.panels import Inches, panels
from condens.plots.drawing.style import RED
from condens.plots.drawing.text import literal
from condens.plots.follow_up import mark_follow_up

CELLS = 200
# The probability that the response's axis may leave out at each end.
TAIL = 0.05
# The colours end at this multiple of this quantile of the cells' heights. A pole or one narrow
# leaf would otherwise take their whole range.
DARKEST_MULTIPLE = 1.5
DARKEST_QUANTILE = 0.995
# The band of a point mass of probability 1, as a fraction of the axis.
THICKEST_BAND = 0.06
EACH_OF_SEVERAL = Inches(4.4, 3.4)


def plot(
    model: Model,
    *,
    x: str | None = None,
    average: bool = False,
    hold: Any = None,
    newdata: Any = None,
    margin: str | int | None = None,
    log: bool | None = None,
    ax: Any = None,
) -> Any:
    responses = plotted_responses(model, margin, log)
    sweep = Sweep.of(model, x, hold, newdata, average=average)
    check_has_average_density(model, average)
    (profile,) = sweep.profiles
    joint, positions = profile.distribution(model), profile.positions
    x_scale = sweep.scale([centres(joint) if sweep.variable.levels else positions])
    order = np.argsort(x_scale.place(positions))
    joint = joint[order]
    x_edges = _edges_around(x_scale.place(positions)[order], x_scale)
    axes = _panels(ax, x_scale, responses)
    notes = [sweep.note]
    for panel, response in zip(axes, responses, strict=True):
        predicted = response.marginal(joint)
        response = response.covering_bulk(predicted, TAIL)
        y_edges = response.edges(CELLS)
        heights = response.cell_heights(predicted, y_edges)
        _draw_cells(panel, x_scale, response, x_edges, y_edges, heights)
        masses = {atom: predicted.mass(atom) for atom in response.measure.atoms}
        for atom, mass in masses.items():
            _draw_band(panel, x_scale, response.scale, x_edges, atom, mass)
        x_scale.apply(panel, x_scale.side)
        response.scale.apply(panel, x_scale.other_side, pad=THICKEST_BAND / 2 if masses else 0)
        notes += [_band_note(response.scale.label, masses), response.below_zero_note(predicted)]
        if response.measure.has_limits:
            notes.append("The point mass at a row's limit is not drawn.")
        notes.append(mark_follow_up(panel, x_scale.other_side, model, response.scale))
    return finish(axes, notes)


def _panels(ax: Any, x_scale: AxisScale, responses: list[PlottedResponse]) -> list[Axes]:
    count = len(responses)
    if x_scale.upright:
        return panels_along(ax, x_scale, count)
    if count == 1:
        return panels(ax, size=size_beside(responses[0].scale))
    width, height = EACH_OF_SEVERAL
    return panels(ax, count, columns=2, size=Inches(2 * width, math.ceil(count / 2) * height))


def _edges_around(positions: Vector, scale: AxisScale) -> Vector:
    """The ends of the axis, and the points that look halfway between neighbouring positions."""
    even = scale.forward(positions)
    return np.concatenate([[scale.low], scale.inverse((even[1:] + even[:-1]) / 2), [scale.high]])


def _draw_cells(
    ax: Axes,
    x_scale: AxisScale,
    response: PlottedResponse,
    x_edges: Vector,
    y_edges: Vector,
    heights: Matrix,
) -> None:
    if response.scale.levels:
        darkest = 1.0
        power = 1.0
    else:
        bulk = DARKEST_MULTIPLE * np.quantile(heights, DARKEST_QUANTILE, method="higher")
        darkest = min(bulk or np.inf, heights.max()) or 1.0
        # On a square-root scale a wide distribution stays visible beside a narrow one.
        power = 0.5
    norm = PowerNorm(power, vmin=0, vmax=darkest)
    edges, cells = (
        x_scale.across_and_up(x_edges, y_edges),
        heights.T if x_scale.upright else heights,
    )
    mesh = ax.pcolormesh(*edges, cells, cmap="Blues", norm=norm, rasterized=True)
    bar = ax.figure.colorbar(mesh, ax=ax, extend="max" if heights.max() > darkest else "neither")
    bar.set_label(literal(response.height_label))
    bar.ax.spines[:].set_visible(False)


def _draw_band(
    ax: Axes, x_scale: AxisScale, y_scale: AxisScale, x_edges: Vector, atom: float, mass: Vector
) -> None:
    """Draw a point mass as a band, whose thickness at each x is in proportion to `mass`."""
    length = np.ptp(y_scale.forward(y_scale.ends_with_zero))
    half = THICKEST_BAND / 2 * length * np.append(mass, mass[-1])
    middle = y_scale.forward(y_scale.place(np.array(atom)))
    bottom, top = y_scale.inverse(middle + np.array([-half, half]))
    fill = ax.fill_betweenx if x_scale.upright else ax.fill_between
    fill(x_edges, bottom, top, step="post", color=RED, linewidth=0)


def _band_note(name: str, masses: dict[float, Vector]) -> str:
    if not masses:
        return ""
    if len(masses) > 1:
        return "Each band is a point mass, as thick as it is probable."
    ((atom, mass),) = masses.items()
    least, most = percent(mass.min()), percent(mass.max())
    span = least if least == most else f"{least} to {most}"
    return f"The band's thickness is the probability that {name} = {atom:g}: {span}."
