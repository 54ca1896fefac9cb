"""Quantile curves against one predictor, over the observed rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.optimize import isotonic_regression

from condens.arrays import Matrix, Vector
from condens.distributions import Measure
from condens.errors import InputError
from condens.limits import MOST_CURVES, check_length
from condens.models.base import Model
from condens.plots.data.response import PlottedResponse, plotted_responses
from condens.plots.data.sweep import Sweep
from condens.plots.data.thinning import thinned
from condens.plots.drawing.axis import AxisScale
from condens.plots.drawing.captions import finish
from condens.plots.drawing.curves import HALF_DASH, draw_curve
from condens.plots.drawing.panels import panels, size_of
from condens.plots.drawing.scatter import Scatter, draw_scatter
from condens.plots.drawing.style import BLUE, POINTS_AN_INCH, SMALL_FONT
from condens.plots.follow_up import mark_follow_up
from condens.prediction.points import quantile_levels
from condens.seeds import stream

# How far a point may be moved each way, as a fraction of the gap between possible values.
FACTOR_JITTER = 0.3
NUMBER_JITTER = 0.15
RESPONSE_JITTER = 0.25
# The curve of a level that is at least this far from 0.5 is dashed.
DASHED_FROM = 0.3
# In points: the least distance between two labels, and between a label and the x axis.
LABEL_SPACING = 1.3 * SMALL_FONT
LOWEST_LABEL = 0.8 * SMALL_FONT


def has_quantile_curves(measure: Measure) -> bool:
    return not any(column.levels or column.period for column in measure.columns)


def plot(
    model: Model,
    *,
    x: str | None = None,
    at: Any = None,
    hold: Any = None,
    newdata: Any = None,
    margin: str | int | None = None,
    log: bool | None = None,
    ax: Any = None,
) -> Any:
    check_length("at", at, MOST_CURVES)
    levels = np.unique(quantile_levels(at))
    responses = plotted_responses(model, margin, log)
    if not all(has_quantile_curves(response.measure) for response in responses):
        what = "a factor" if model.measure.levels else "an angle"
        raise InputError(f'Quantile curves do not suit {what}. Use kind="heatmap".')
    if levels[0] == 0 or levels[-1] == 1:
        raise InputError("The levels of quantile curves must lie strictly between 0 and 1.")

    sweep = Sweep.of(model, x, hold, newdata)
    grid, positions = sweep.grid()
    joint = model.distribution(grid)
    curves = [response.marginal(joint).ppf(levels[:, None]) for response in responses]
    pairs = zip(responses, curves, strict=True)
    if any(response.scale.log and (quantiles < 0).any() for response, quantiles in pairs):
        if log:
            raise InputError("Some quantiles are below 0, where log=True cannot show them.")
        responses = plotted_responses(model, margin, log=False)

    x_scale = sweep.variable.scale()
    axes = panels(ax, len(responses))
    notes = [sweep.note]
    for panel, response, quantiles in zip(axes, responses, curves, strict=True):
        response = response.covering(quantiles)
        if sweep.observed.observations.answered.any():
            scatter, scatter_notes = _scatter(sweep, response)
            draw_scatter(panel, scatter)
            notes += [*scatter_notes, response.beyond_axis_note(sweep.observed)]
        _draw_curves(panel, x_scale, response.scale, positions, levels, quantiles)
        notes.append(mark_follow_up(panel, "y", model, response.scale))
    return finish(axes, notes)


def _scatter(sweep: Sweep, response: PlottedResponse) -> tuple[Scatter, list[str]]:
    """The observed rows, and what a reader must know of them."""
    frame, variable = sweep.observed, sweep.variable
    weights = frame.observations.weights
    x = variable.positions
    y = response.scale.place(response.observed(frame))
    rows, thinning_note = thinned(np.flatnonzero(np.isfinite(x + y) & (weights > 0)))
    x_jitter = (FACTOR_JITTER if variable.levels else NUMBER_JITTER) * variable.gap
    y_jitter = RESPONSE_JITTER * (response.measure.step or 0)
    x_noise, y_noise = stream(0, "jitter").uniform(-1, 1, (2, len(rows)))
    shown = frame.observations.take(rows)
    bounds = response.scale.place(shown.limits) if shown.is_censored else None
    x_shown, y_shown = x[rows] + x_noise * x_jitter, y[rows] + y_noise * y_jitter
    scatter = Scatter(x_shown, y_shown, weights[rows], bounds)

    notes = []
    held_columns = frame.table[sweep.held.columns.drop(sweep.x)].iloc[rows]
    if held_columns.nunique(dropna=False).gt(1).any():
        notes.append("The points have any values of these.")
    notes += [thinning_note, *scatter.censoring_notes]
    if shown.entry is not None:
        notes.append("Only rows that exceeded their entry were seen.")
    if x_jitter or y_jitter:
        notes.append("Points are jittered.")
    if np.ptp(weights):
        notes.append("A point's area is its weight.")
    if np.isnan(x).any():
        notes.append(f"{np.isnan(x).sum():,} rows with no {sweep.x} are not shown.")
    return scatter, notes


def _draw_curves(
    ax: Axes, x_scale: AxisScale, y_scale: AxisScale, x: Vector, levels: Vector, quantiles: Matrix
) -> None:
    """Draw a curve for each of the increasing `levels`; `quantiles` is levels by `x`."""
    labels = [f"{100 * level:g}%" for level in levels]
    heights = y_scale.place(quantiles)
    for level, label, y in zip(levels, labels, heights, strict=True):
        dashes = "-" if abs(level - 0.5) < DASHED_FROM else (0, (4, 1.5))
        width = 2.4 if level == 0.5 else 1.2
        draw_curve(ax, x_scale, x, y, color=BLUE, linewidth=width, linestyle=dashes, label=label)
    x_scale.apply(ax, "x", pad=0.01)
    y_scale.apply(ax, "y", pad=0.03)
    right_end = x[-1] + HALF_DASH if x_scale.levels else x[-1]
    _label_ends(ax, y_scale, right_end, heights[:, -1], labels)


def _label_ends(
    ax: Axes, y_scale: AxisScale, x: float, ends: Vector, labels: Sequence[str]
) -> None:
    """Write the labels where the curves end, in order, pushed apart where curves are close."""
    low, high = y_scale.forward(np.array(ax.get_ylim()))
    wanted = POINTS_AN_INCH * size_of(ax).height * (y_scale.forward(ends) - low) / (high - low)
    # Labels are far enough apart exactly when their heights, less these steps, never decrease.
    steps = LABEL_SPACING * np.arange(len(ends))
    placed = np.maximum(isotonic_regression(wanted - steps).x, LOWEST_LABEL) + steps
    line = {"arrowstyle": "-", "color": BLUE, "linewidth": 0.5, "relpos": (0, 0.5), "shrinkB": 3}
    for label, end, shift in zip(labels, ends, placed - wanted, strict=True):
        # Anchored to the data, a label stays with its curve if the user changes the limits.
        ax.annotate(
            label,
            (x, end),
            (15, shift),
            textcoords="offset points",
            va="center",
            size=SMALL_FONT,
            color=BLUE,
            weight="bold" if label == "50%" else "normal",
            arrowprops={**line, "patchA": None},
        )
