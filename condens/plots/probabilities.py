"""The probabilities of a factor's levels, stacked, against one predictor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from condens.arrays import Matrix
from condens.errors import InputError
from condens.models.base import Model
from condens.plots.data.bands import AUTO, BandedCurve, Bands
from condens.plots.data.shapes import level_shares
from condens.plots.data.sweep import Profile, Sweep
from condens.plots.drawing.axis import AxisScale
from condens.plots.drawing.captions import finish
from condens.plots.drawing.curves import HALF_DASH, panels_along
from condens.plots.drawing.panels import set_title, size_of
from condens.plots.drawing.stacks import draw_stacked_bars, level_colours, level_legend
from condens.plots.drawing.style import COLOURS, INK, SMALL_FONT
from condens.prediction.bootstrap import Bootstrap

# A narrower upright bar has no room for its percentages.
LABELLED_BAR_INCHES = 0.4
# A white edge makes a line show over every level's colour.
OUTLINE = withStroke(linewidth=1.8, foreground="white")


def plot(
    model: Model,
    *,
    x: str | None = None,
    by: Any = None,
    average: bool = True,
    hold: Any = None,
    newdata: Any = None,
    conf: Any = AUTO,
    bootstrap: Bootstrap | None = None,
    ax: Any = None,
) -> Any:
    response = model.design.response
    levels = response.levels
    if not levels:
        raise InputError(
            f'kind="probabilities" needs a factor, and {response.label} is not one.\n'
            'Use kind="mean" or "quantiles".'
        )
    if len(levels) > len(COLOURS) and not response.order:
        raise InputError(
            f"{response.label} has {len(levels):,} levels in no order, and a plot has "
            f'{len(COLOURS)} colours for them.\nUse kind="heatmap".'
        )
    bands = Bands.of(model, bootstrap, conf)
    sweep = Sweep.of(model, x, hold, newdata, by, average, bands.are_drawn)
    profiles = sweep.profiles

    def boundaries(fit: Model, profile: Profile) -> Matrix:
        """The probability of each level or an earlier one, without the last level's 1."""
        return profile.distribution(fit).pdf(np.arange(len(levels) - 1)[:, None]).cumsum(axis=0)

    estimates = bands.estimates(lambda fit: [boundaries(fit, profile) for profile in profiles])
    x_scale = sweep.scale([-each.value.sum(axis=0) for each in estimates])
    colours = level_colours(len(levels), is_ordered=bool(response.order))
    axes = panels_along(ax, x_scale, len(profiles))
    notes = [sweep.note, bands.note("Dashed")]
    for panel, profile, estimate in zip(axes, profiles, estimates, strict=True):
        _draw_fit(panel, x_scale, sweep.variable.gap, profile, estimate, colours)
        if _draw_observed(panel, x_scale, profile, len(levels)):
            notes += [sweep.dots_note, "Each belongs to a boundary between two levels."]
        x_scale.apply(panel, x_scale.side)
        AxisScale(f"probability of {response.label}", 0, 1).apply(panel, x_scale.other_side)
        set_title(panel, profile.label)
    level_legend(axes, levels, colours)
    return finish(axes, notes)


def _draw_fit(
    ax: Axes,
    x_scale: AxisScale,
    gap: float,
    profile: Profile,
    boundaries: BandedCurve,
    colours: Sequence[Any],
) -> None:
    """Draw bars if x has few values, which are at least `gap` apart, and otherwise areas."""
    x, places = profile.positions, x_scale.place(profile.positions)
    probabilities = np.diff(boundaries.value, axis=0, prepend=0, append=1)
    thickness = 2 * HALF_DASH * gap
    if gap:
        inches = size_of(ax).width * thickness / np.ptp(x_scale.ends)
        has_room = x_scale.upright or inches > LABELLED_BAR_INCHES
        # Confidence limits would run through the percentages.
        font = SMALL_FONT if has_room and boundaries.limits is None else None
        draw_stacked_bars(
            ax, places, probabilities, colours, thickness, sideways=x_scale.upright, font=font
        )
    else:
        ax.stackplot(x, probabilities, colors=colours, linewidth=0)
    if boundaries.limits is None:
        return
    style: dict[str, Any] = {"color": INK, "linewidth": 0.9, "path_effects": [OUTLINE]}
    for limit in boundaries.limits.reshape(-1, len(x)):
        if gap:
            lines = ax.vlines if x_scale.upright else ax.hlines
            lines(limit, places - thickness / 2, places + thickness / 2, linestyles="--", **style)
        else:
            ax.plot(x, limit, linestyle="--", **style)


def _draw_observed(ax: Axes, x_scale: AxisScale, profile: Profile, n_levels: int) -> bool:
    """Mark the share of rows up to each level, in groups along x. Say whether there are any."""
    groups, observations = profile.observed_groups(), profile.observed.observations
    if not groups:
        return False
    places = x_scale.place(profile.variable.medians(groups)).repeat(n_levels - 1)
    shares = [level_shares(observations.take(rows)).cumsum()[:-1] for rows in groups]
    style: dict[str, Any] = {"facecolors": "white", "edgecolors": INK, "linewidths": 0.8}
    at = x_scale.across_and_up(places, np.ravel(shares))
    ax.scatter(*at, s=12, zorder=3, clip_on=False, **style)
    return True
