"""A few rows' survival curves or CDFs, over the estimate from all the training rows."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from condens.arrays import Array, Vector
from condens.errors import InputError
from condens.models.base import Model
from condens.plots.data.bands import AUTO, BandedCurve, Bands
from condens.plots.data.chosen import ChosenRows
from condens.plots.data.empirical import Empirical
from condens.plots.data.notes import own_exposures_note
from condens.plots.data.response import PlottedResponse, plotted_responses
from condens.plots.data.survival import estimated_survival, survival_heights, survival_points
from condens.plots.data.thinning import thinned
from condens.plots.drawing.captions import finish, legend
from condens.plots.drawing.curves import draw_band
from condens.plots.drawing.panels import panels
from condens.plots.drawing.style import COLOURS, ESTIMATE_STYLE, line_style
from condens.plots.follow_up import mark_follow_up
from condens.prediction.bootstrap import Bootstrap

# The probability that the axis may leave out at each end.
TAIL = 0.01
HEIGHT_LABELS = {"survival": "survival probability", "cdf": "cumulative probability"}


def _plot(
    kind: str,
    model: Model,
    *,
    newdata: Any = None,
    x: str | None = None,
    by: Any = None,
    average: bool = False,
    hold: Any = None,
    margin: str | int | None = None,
    log: bool | None = None,
    conf: Any = AUTO,
    bootstrap: Bootstrap | None = None,
    ax: Any = None,
) -> Any:
    responses = plotted_responses(model, margin, log)
    if any(each.measure.levels or each.measure.period for each in responses):
        what = "a factor" if model.measure.levels else "an angle"
        raise InputError(f'kind="{kind}" does not suit {what}. Use kind="density".')
    bands = Bands.of(model, bootstrap, conf)
    chosen = ChosenRows.of(model, newdata, x, hold, by, average, for_refits=bands.are_drawn)
    training = model.training
    axes = panels(ax, len(responses))
    handles = [Line2D([], [], **line_style(k)) for k in range(len(chosen.labels))]
    labels, notes = chosen.labels, [chosen.note, bands.note()]

    def heights(survival: Array) -> Array:
        return survival if kind == "survival" else 1 - survival

    for panel, response in zip(axes, responses, strict=True):
        response = response.covering_curves(response.marginal(chosen.distribution), TAIL)
        if training is not None:
            estimate = Empirical.of(response.observations(training))
            at_entry = _share_entering(model, estimate.entry)
            line = estimated_survival(response, estimate, at_entry)
            panel.plot(line.points, heights(line.heights), **ESTIMATE_STYLE)
        for k, (points, (survival, limits)) in enumerate(_curves(response, chosen, bands)):
            if limits is not None:
                draw_band(panel, response.scale, points, heights(limits), COLOURS[k])
            panel.plot(points, heights(survival), **line_style(k))
        response.scale.apply(panel, "x", pad=_padding(response))
        panel.set(ylim=(-0.02, 1.02), ylabel=HEIGHT_LABELS[kind])
        notes.append(mark_follow_up(panel, "x", model, response.scale))
    if training is not None:
        handles.append(Line2D([], [], **ESTIMATE_STYLE))
        labels = [*labels, f"all training rows ({estimate.name})"]
        if at_entry < 1:
            notes.append("The grey curve starts from the fit's own value at the least entry.")
    notes.append(own_exposures_note(model.design, training))
    legend(axes, handles, labels)
    return finish(axes, notes)


plot_survival = partial(_plot, "survival")
plot_cdf = partial(_plot, "cdf")


def _curves(
    response: PlottedResponse, chosen: ChosenRows, bands: Bands
) -> list[tuple[Vector, BandedCurve]]:
    """Each chosen distribution's places on the axis, and its survival there."""
    grids = [survival_points(response, response.marginal(one)) for one in chosen.each()]

    def survivals(fit: Model) -> list[Vector]:
        pairs = zip(chosen.each(fit), grids, strict=True)
        return [survival_heights(response.marginal(one), points) for one, points in pairs]

    places = [response.scale.place(points.repeat(2)) for points in grids]
    return list(zip(places, bands.estimates(survivals), strict=True))


def _padding(response: PlottedResponse) -> float:
    """A step at the end of the axis would be hidden by its spine."""
    return 0.02 if response.measure.atoms else 0


def _share_entering(model: Model, entry: float) -> float:
    """The fit's probability of exceeding the least entry, in the population of the training rows.

    A row that had the probability s of being seen stands for 1 / s of that population.
    """
    if entry == -np.inf:
        return 1.0
    rows = model.rows.take(thinned(np.arange(len(model.rows)))[0])
    survival = np.maximum(model.distribution(rows).sf(entry), np.finfo(float).eps)
    return float(1 / np.average(1 / survival, weights=rows.observations.weights))
