"""The mean against one predictor, over the means of groups of rows.

With an exposure it is a rate, and with trials or for a factor of two levels it is a probability.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from condens.arrays import Array, Vector
from condens.distributions import Distribution
from condens.errors import InputError
from condens.models.base import Model
from condens.plots.data.bands import AUTO, BandedCurve, Bands
from condens.plots.data.rates import ObservedMeans, is_per_unit, mean_label
from condens.plots.data.response import PlottedResponse, plotted_responses
from condens.plots.data.sweep import Profile, Sweep
from condens.plots.drawing.axis import AxisScale
from condens.plots.drawing.captions import finish, legend
from condens.plots.drawing.curves import Slot, draw_band, draw_curve, draw_dots, panels_along
from condens.plots.drawing.style import DARK_GREY, line_style
from condens.prediction.bootstrap import Bootstrap

# The axis covers these quantiles of the ends of the error bars, since a tiny group's are very long.
COVERED_BARS = (0.1, 0.9)


def plot(
    model: Model,
    *,
    x: str | None = None,
    by: Any = None,
    average: bool = True,
    hold: Any = None,
    newdata: Any = None,
    margin: str | int | None = None,
    conf: Any = AUTO,
    bootstrap: Bootstrap | None = None,
    ax: Any = None,
) -> Any:
    responses = plotted_responses(model, margin, log=False)
    if model.measure.levels > 2:
        raise InputError('A factor of more than two levels has no mean. Use kind="probabilities".')
    if any(response.measure.period for response in responses):
        raise InputError('A curve of means does not suit an angle. Use kind="heatmap".')
    bands = Bands.of(model, bootstrap, conf)
    sweep = Sweep.of(model, x, hold, newdata, by, average, bands.are_drawn)
    per_unit = is_per_unit(model)
    sweep = replace(sweep, per_unit=per_unit)
    profiles = sweep.profiles

    def means(response: PlottedResponse, fit: Model) -> list[Vector]:
        return [
            _mean(response.marginal(each.distribution(fit))) / (each.exposure if per_unit else 1)
            for each in profiles
        ]

    by_response = [bands.estimates(partial(means, response)) for response in responses]
    for response, estimates in zip(responses, by_response, strict=True):
        if not any(np.isfinite(each.value).any() for each in estimates):
            raise InputError(
                f"The fitted tail of {response.scale.label} is too heavy to have a mean.\n"
                'Use kind="quantiles".'
            )

    x_scale = sweep.scale([each.value for each in by_response[0]])
    axes = panels_along(ax, x_scale, len(responses), slots=len(profiles))
    for panel, response, estimates in zip(axes, responses, by_response, strict=True):
        lines = _draw_panel(panel, model, x_scale, response, profiles, estimates)
    if by is not None:
        legend(axes, lines, [profile.label for profile in profiles])
    return finish(axes, [sweep.note, bands.note(), _dots_note(model, sweep)])


def _mean(distribution: Distribution) -> Vector:
    return distribution.pdf(1) if distribution.measure.levels else distribution.mean()


def _draw_panel(
    ax: Axes,
    model: Model,
    x_scale: AxisScale,
    response: PlottedResponse,
    profiles: Sequence[Profile],
    estimates: Sequence[BandedCurve],
) -> list[Any]:
    """Draw each group's curve and observed means, and return the curves."""
    least = 0 if (model.response_quantiles >= 0).all() else -np.inf
    lines = []
    covered: list[Array] = []
    for k, (profile, estimate) in enumerate(zip(profiles, estimates, strict=True)):
        slot, style = Slot(k, len(profiles)), line_style(k)
        x = profile.positions
        draw_band(ax, x_scale, x, estimate.limits, style["color"], slot)
        lines.append(draw_curve(ax, x_scale, x, estimate.value, slot, linewidth=2, **style))
        covered.append(estimate.value if estimate.limits is None else estimate.limits.ravel())
        if groups := profile.observed_groups():
            y = response.observed(profile.observed)
            observed = ObservedMeans.of(profile.observed, y, groups, is_per_unit(model))
            places = slot.middle(x_scale, profile.variable.medians(groups))
            colour = style["color"] if len(profiles) > 1 else DARK_GREY
            bars = observed.bars.clip(least)
            draw_dots(ax, x_scale, places, observed.means, bars, colour)
            ends = np.where(np.isnan(bars), observed.means, bars)
            covered += [observed.means, np.quantile(ends, COVERED_BARS)]
    values = np.concatenate(covered)
    values = values[np.isfinite(values)]
    x_scale.apply(ax, x_scale.side, pad=0.02)
    label = mean_label(model, response.scale.label)
    AxisScale.spanning(label, values.min(), values.max()).apply(ax, x_scale.other_side, pad=0.05)
    return lines


def _dots_note(model: Model, sweep: Sweep) -> str:
    if model.design.response.censoring:
        return "The mean relies on the fit's extrapolation beyond what could be observed."
    if not any(profile.observed_groups() for profile in sweep.profiles):
        return ""
    return f"{sweep.dots_note} Bars reach two standard errors each way."
