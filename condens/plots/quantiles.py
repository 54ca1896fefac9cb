"""Quantile curves against one predictor, over the observed rows."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.optimize import isotonic_regression

from condens.arrays import Matrix, Vector
from condens.distributions import Measure
from condens.errors import InputError
from condens.limits import MOST_CURVES, check_length
from condens.models.base import Model
from condens.plots.data.bands import AUTO, BandedCurve, Bands
from condens.plots.data.response import PlottedResponse, plotted_responses
from condens.plots.data.sweep import Profile, Sweep
from condens.plots.data.thinning import thinned
from condens.plots.data.variable import PlottedVariable
from condens.plots.drawing.axis import AxisScale
from condens.plots.drawing.captions import finish
from condens.plots.drawing.curves import HALF_DASH, draw_band, draw_curve, panels_along
from condens.plots.drawing.panels import set_title, size_of
from condens.plots.drawing.scatter import Scatter, draw_scatter
from condens.plots.drawing.style import BLUE, POINTS_AN_INCH, SMALL_FONT
from condens.plots.drawing.text import text_width
from condens.plots.follow_up import mark_follow_up
from condens.prediction.bootstrap import Bootstrap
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
# In points, from a curve's end to its label.
LABEL_DISTANCE = 15
TITLE_ABOVE_LABELS = LABEL_DISTANCE + 2 * SMALL_FONT
# Small enough to change only the order of equal medians, which counts often have.
TIE_BREAK = 1e-9


def has_quantile_curves(measure: Measure) -> bool:
    return not any(column.levels or column.period for column in measure.columns)


def plot(
    model: Model,
    *,
    x: str | None = None,
    at: Any = None,
    by: Any = None,
    average: bool = False,
    hold: Any = None,
    newdata: Any = None,
    margin: str | int | None = None,
    log: bool | None = None,
    conf: Any = AUTO,
    bootstrap: Bootstrap | None = None,
    ax: Any = None,
) -> Any:
    check_length("at", at, MOST_CURVES)
    levels = np.unique(quantile_levels(at))
    responses = plotted_responses(model, margin, log)
    if model.measure.levels:
        raise InputError('Quantile curves do not suit a factor. Use kind="probabilities".')
    if not all(has_quantile_curves(response.measure) for response in responses):
        raise InputError('Quantile curves do not suit an angle. Use kind="heatmap".')
    if levels[0] == 0 or levels[-1] == 1:
        raise InputError("The levels of quantile curves must lie strictly between 0 and 1.")
    bands = Bands.of(model, bootstrap, conf)
    sweep = Sweep.of(model, x, hold, newdata, by, average, bands.are_drawn)
    profiles = sweep.profiles

    def quantiles(response: PlottedResponse, fit: Model) -> list[Matrix]:
        return [response.marginal(each.distribution(fit)).ppf(levels[:, None]) for each in profiles]

    by_response = [bands.estimates(partial(quantiles, response)) for response in responses]
    curves = [np.hstack([each.value for each in estimates]) for estimates in by_response]
    pairs = zip(responses, curves, strict=True)
    if any(response.scale.log and (heights < 0).any() for response, heights in pairs):
        if log:
            raise InputError("Some quantiles are below 0, where log=True cannot show them.")
        responses = plotted_responses(model, margin, log=False)

    x_scale = sweep.scale([_middle(levels, each.value) for each in by_response[0]])
    axes = panels_along(ax, x_scale, len(responses) * len(profiles))
    remaining = iter(axes)
    notes = [sweep.note, _other_values_note(sweep), bands.note()]
    for response, estimates, heights in zip(responses, by_response, curves, strict=True):
        response = response.covering(heights)
        for profile, estimate in zip(profiles, estimates, strict=True):
            panel = next(remaining)
            if profile.observed.observations.answered.any():
                scatter, scatter_notes = _scatter(profile, sweep.variable, x_scale, response)
                draw_scatter(panel, scatter)
                notes += scatter_notes
            _draw_curves(panel, x_scale, response.scale, profile.positions, levels, estimate)
            set_title(panel, profile.label, pad=TITLE_ABOVE_LABELS if x_scale.upright else None)
            notes.append(mark_follow_up(panel, x_scale.other_side, model, response.scale))
        notes.append(response.beyond_axis_note(sweep.others.observed))
    return finish(axes, notes)


def _middle(levels: Vector, quantiles: Matrix) -> Vector:
    """The curve nearest to the median, with the mean of all curves to break its ties."""
    return quantiles[np.abs(levels - 0.5).argmin()] + TIE_BREAK * quantiles.mean(axis=0)


def _other_values_note(sweep: Sweep) -> str:
    """Say that the points, unlike the curves, do not have the held values."""
    others = sweep.others
    names = list(others.hold) if others.average else [*others.hold, *others.free]
    held = others.observed.table[[name for name in names if name != sweep.x]]
    if others.observed.observations.answered.any() and held.nunique(dropna=False).gt(1).any():
        return "The points have any values of the held columns."
    return ""


def _scatter(
    profile: Profile, variable: PlottedVariable, x_scale: AxisScale, response: PlottedResponse
) -> tuple[Scatter, list[str]]:
    """A group's observed rows, and what a reader must know of them. `variable` has all rows."""
    frame = profile.observed
    weights = frame.observations.weights
    x = profile.variable.positions
    y = response.scale.place(response.observed(frame))
    rows, thinning_note = thinned(np.flatnonzero(np.isfinite(x + y) & (weights > 0)))
    x_jitter = (FACTOR_JITTER if variable.levels else NUMBER_JITTER) * variable.gap
    y_jitter = RESPONSE_JITTER * (response.measure.step or 0)
    x_noise, y_noise = stream(0, "jitter").uniform(-1, 1, (2, len(rows)))
    shown = frame.observations.take(rows)
    bounds = response.scale.place(shown.limits) if shown.is_censored else None
    x_shown, y_shown = x_scale.place(x[rows]) + x_noise * x_jitter, y[rows] + y_noise * y_jitter
    scatter = Scatter(x_shown, y_shown, weights[rows], bounds, sideways=x_scale.upright)

    notes = [thinning_note, *scatter.censoring_notes]
    if shown.entry is not None:
        notes.append("Only rows that exceeded their entry were seen.")
    if x_jitter or y_jitter:
        notes.append("Points are jittered.")
    if np.ptp(weights):
        notes.append("A point's area is its weight.")
    if missing := np.isnan(variable.positions).sum():
        notes.append(f"{missing:,} rows with no {variable.name} are not shown.")
    return scatter, notes


def _draw_curves(
    ax: Axes, x_scale: AxisScale, y_scale: AxisScale, x: Vector, levels: Vector, curves: BandedCurve
) -> None:
    """Draw a curve for each of the increasing `levels`. The estimate is levels by `x`."""
    labels = [f"{100 * level:g}%" for level in levels]
    heights = y_scale.place(curves.value)
    for k, (level, label) in enumerate(zip(levels, labels, strict=True)):
        dashes = "-" if abs(level - 0.5) < DASHED_FROM else (0, (4, 1.5))
        width = 2.4 if level == 0.5 else 1.2
        if curves.limits is not None:
            draw_band(ax, x_scale, x, y_scale.place(curves.limits[:, k]), BLUE)
        draw_curve(
            ax, x_scale, x, heights[k], color=BLUE, linewidth=width, linestyle=dashes, label=label
        )
    x_scale.apply(ax, x_scale.side, pad=0.01)
    y_scale.apply(ax, x_scale.other_side, pad=0.03)
    places = x_scale.place(x)
    if x_scale.upright:
        ax.hlines(places, heights[0], heights[-1], color=BLUE, linewidth=0.6)
    last = places.argmax()
    end = places[last] + (HALF_DASH if x_scale.levels else 0)
    _label_ends(ax, x_scale, y_scale, end, heights[:, last], labels)


def _label_ends(
    ax: Axes, x_scale: AxisScale, y_scale: AxisScale, x: float, ends: Vector, labels: Sequence[str]
) -> None:
    """Write the labels where the curves end, in order, pushed apart where curves are close."""
    alignment: dict[str, Any]
    if x_scale.upright:
        limits, inches = ax.get_xlim(), size_of(ax).width
        spacing = POINTS_AN_INCH * max(map(text_width, labels)) + SMALL_FONT
        alignment, start = {"ha": "center", "va": "bottom"}, (0.5, 0.0)
    else:
        limits, inches, spacing = ax.get_ylim(), size_of(ax).height, LABEL_SPACING
        alignment, start = {"ha": "left", "va": "center"}, (0.0, 0.5)
    low, high = y_scale.forward(np.array(limits))
    wanted = POINTS_AN_INCH * inches * (y_scale.forward(ends) - low) / (high - low)
    # Labels are far enough apart exactly when their places, less these steps, never decrease.
    steps = spacing * np.arange(len(ends))
    placed = np.maximum(isotonic_regression(wanted - steps).x, LOWEST_LABEL) + steps
    line = {"arrowstyle": "-", "color": BLUE, "linewidth": 0.5, "relpos": start, "shrinkB": 3}
    for label, end, shift in zip(labels, ends, placed - wanted, strict=True):
        # Anchored to the data, a label stays with its curve if the user changes the limits.
        ax.annotate(
            label,
            x_scale.across_and_up(x, end),
            x_scale.across_and_up(LABEL_DISTANCE, shift),
            textcoords="offset points",
            size=SMALL_FONT,
            color=BLUE,
            weight="bold" if label == "50%" else "normal",
            arrowprops={**line, "patchA": None},
            **alignment,
        )
