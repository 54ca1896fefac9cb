"""Each leaf's regression over its rows, one leaf a row, on shared axes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from condens.arrays import Matrix, Vector
from condens.formula.text import listed
from condens.models.cadet.leading_terms import regression_leaves
from condens.notation import number, percent
from condens.plots.data.rates import mean_label
from condens.plots.data.regressions import BAND, LeafRegression, LeafRegressions
from condens.plots.drawing.axis import AxisScale
from condens.plots.drawing.captions import legend
from condens.plots.drawing.curves import draw_band, draw_curve
from condens.plots.drawing.scatter import Scatter, draw_scatter
from condens.plots.drawing.style import BLUE, DARK_GREY, GRID, INK, PALE, line_style
from condens.plots.drawing.text import literal
from condens.plots.quantiles import FACTOR_JITTER, NUMBER_JITTER
from condens.seeds import stream

# The fraction of a leaf's row that its panel leaves free above and below.
MARGIN = 0.06
# In square points.
LARGEST_DOT, SMALLEST_DOT = 36, 4
MOST_OTHERS_NAMED = 3
CONTRAST_DIGITS = 3
# With more leaves than this, x has its ticks labelled at the top too.
MANY_LEAVES = 5
# The y axis covers these quantiles of the points.
COVERED = (0.01, 0.99)
# The fraction of the y axis that is free at each end; and at the top, if a contrast stands there.
PAD, HEADROOM = 0.04, 0.2


class _Drawing(NamedTuple):
    """What was drawn in the leaves' panels.

    Attributes
    ----------
    centres, centres_are
        Each panel's one curve, at its values of x; and whether those are "means", for example.
    heights
        Those of all the points.
    """

    y_scale: AxisScale
    notes: list[str]
    centres: dict[Axes, Vector]
    centres_are: str
    heights: Vector


def draw_regressions(ax: Axes, regressions: LeafRegressions, font: float) -> list[str]:
    """Draw the leaves in a column of panels that fill `ax`, and return the notes on them."""
    leaves, x_scale = regressions.leaves(), regressions.variable.scale()
    axes = [ax] if len(leaves) == 1 else _rows_of(ax, len(leaves))
    drawn = [(panel, leaf) for panel, leaf in zip(axes, leaves, strict=True) if len(leaf.shown)]
    draw = _draw_means if regressions.shows_means else _draw_quantiles
    drawing = draw(ax, drawn, regressions, x_scale)
    y_scale, notes = drawing.y_scale, list(drawing.notes)
    x_scale.apply(ax, "x", pad=0.02)
    for panel in axes:
        y_scale.apply(panel, "y", pad=PAD)
        panel.set_axisbelow(True)
        panel.grid(axis="y", color=GRID, linewidth=0.6)
        if panel is not ax:
            panel.set(xscale=ax.get_xscale(), xlim=ax.get_xlim(), ylabel="")
            panel.tick_params("x", which="both", bottom=False, labelbottom=False)
            panel.tick_params("y", labelsize=font - 1)
    if len(x_scale.levels) == 2 and any(len(each) == 2 for each in drawing.centres.values()):
        _add_headroom(axes, y_scale)
        notes.append(_draw_contrasts(drawing, regressions, font))
    low, high = axes[0].get_ylim()
    if beyond := float(((drawing.heights < low) | (drawing.heights > high)).mean()):
        notes.append(f"{percent(beyond)} of the points lie beyond the {y_scale.label} axis.")
    if len(leaves) > 1:
        _label_all_rows(ax, y_scale, len(leaves))
    if missing := int(np.isnan(regressions.variable.positions).sum()):
        notes.append(f"{missing:,} rows with no {regressions.x} are not shown.")
    return [*notes, *_held_notes(regressions), regressions.shown[1]]


def _rows_of(ax: Axes, count: int) -> list[Axes]:
    rows = []
    for k in range(count):
        bottom, height = 1 - (k + 1 - MARGIN) / count, (1 - 2 * MARGIN) / count
        panel = ax.inset_axes((0, bottom, 1, height), facecolor="none")
        panel.spines[["top", "left"]].set_visible(False)
        panel.spines["bottom"].set_color(PALE)
        panel.yaxis.tick_right()
        rows.append(panel)
    return rows


def _label_all_rows(ax: Axes, y_scale: AxisScale, count: int) -> None:
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)
    ax.set_ylabel(literal(f"{y_scale.label} (log scale)" if y_scale.log else y_scale.label))
    ax.tick_params("x", labeltop=count > MANY_LEAVES)


def _draw_quantiles(
    ax: Axes,
    drawn: Sequence[tuple[Axes, LeafRegression]],
    regressions: LeafRegressions,
    x_scale: AxisScale,
) -> _Drawing:
    """Draw each leaf's rows and band, with its mean if x has few values or else its median."""
    variable, response = regressions.variable, regressions.response
    curves = [leaf.curve() for _, leaf in drawn]
    has_means = regressions.has_few_values and not regressions.model.design.response.censoring
    has_means = has_means and all(np.isfinite(fitted.mean()).all() for _, fitted in curves)
    jitter = (FACTOR_JITTER if variable.levels else NUMBER_JITTER) * variable.gap
    notes, heights, centres = [], [], {}
    for (panel, leaf), (x, fitted) in zip(drawn, curves, strict=True):
        observations = leaf.rows.observations
        shifts = jitter * stream(0, "jitter").uniform(-1, 1, len(observations))
        bounds = leaf.moved(observations.limits.T).T if observations.is_censored else None
        points = Scatter(
            leaf.positions + shifts, leaf.moved(observations.y), observations.weights, bounds
        )
        draw_scatter(panel, points)
        _draw_band(panel, x_scale, x, fitted.ppf(np.array(BAND)[:, None]), jitter)
        centre = centres[panel] = fitted.mean() if has_means else fitted.ppf(0.5)
        draw_curve(panel, x_scale, x, centre, color=BLUE, linewidth=1.8)
        if has_means:
            groups = leaf.group_means()
            panel.plot(groups.x, groups.means[0], "D", color=INK, markersize=4)
        if not regressions.model.design.response.censoring:
            response = response.covering(centre)
        heights.append(points.y)
        notes += points.censoring_notes
    y = np.concatenate(heights)
    covered = np.quantile(y, COVERED)
    scale = response.covering(covered).scale
    if regressions.has_few_values and covered[0] < covered[1]:
        # Groups differ by little beside the whole response, so the axis spans no more than it must.
        shown = np.concatenate([covered, *centres.values()])
        scale = replace(scale, low=max(shown.min(), scale.low), high=min(shown.max(), scale.high))
    if regressions.model.rows.observations.entry is not None:
        notes.append("Only rows that exceeded their entry were seen.")
    if jitter:
        notes.append("Points are jittered.")
    if np.ptp(variable.weights):
        notes.append("A point's area is its weight.")
    what = "mean" if has_means else "median"
    first = [f"The fitted {what}, and a band for 90% of rows."]
    if has_means:
        first.append("A diamond is the rows' mean.")
    return _Drawing(scale, first + notes, centres, f"{what}s", y)


def _draw_band(ax: Axes, x_scale: AxisScale, x: Vector, ends: Matrix, jitter: float) -> None:
    """Draw a band that is as wide as the jittered points."""
    if jitter and not x_scale.levels:
        x = np.concatenate([x[:1] - jitter, x, x[-1:] + jitter])
        ends = np.pad(ends, ((0, 0), (1, 1)), "edge")
    draw_band(ax, x_scale, x, ends, BLUE)


def _add_headroom(axes: Sequence[Axes], y_scale: AxisScale) -> None:
    for panel in axes:
        low, high = y_scale.forward(np.array(panel.get_ylim()))
        panel.set_ylim(top=float(y_scale.inverse(high + HEADROOM * (high - low))))


@np.errstate(divide="ignore", invalid="ignore")
def _draw_contrasts(drawing: _Drawing, regressions: LeafRegressions, font: float) -> str:
    """Write how the fit at x's second level compares with the first, and return a note on that."""
    is_ratio = regression_leaves(regressions.subtree).location.scale == "log"
    name = "ratio" if is_ratio else "difference"
    style: dict[str, Any] = {"ha": "center", "va": "top", "size": font + 1, "color": BLUE}
    for panel, centre in drawing.centres.items():
        if len(centre) < 2:
            continue  # the leaf has rows at only one level
        first, second = centre
        contrast = number(second / first if is_ratio else second - first, CONTRAST_DIGITS)
        text = f"{name} of {drawing.centres_are}: {contrast}".replace("-", "\N{MINUS SIGN}")
        panel.text(0.5, 0.98, text, transform=panel.transAxes, **style)
        panel.axhline(first, color=BLUE, linewidth=0.8, linestyle=":")
    reference, other = regressions.variable.levels
    return f"The {name} compares the fit at {regressions.x} = {other} with {reference} (dotted)."


def _draw_means(
    ax: Axes,
    drawn: Sequence[tuple[Axes, LeafRegression]],
    regressions: LeafRegressions,
    x_scale: AxisScale,
) -> _Drawing:
    """Draw each leaf's fitted means or probabilities, over those of groups of its rows."""
    response, heights, centres = regressions.model.design.response, [], {}
    every_group = [leaf.group_means() for _, leaf in drawn]
    heaviest = max(groups.weights.max() for groups in every_group)
    for (panel, leaf), groups in zip(drawn, every_group, strict=True):
        x, fitted = leaf.curve()
        curves, lines = leaf.means(fitted), []
        areas = np.maximum(LARGEST_DOT * groups.weights / heaviest, SMALLEST_DOT)
        for k, (curve, means) in enumerate(zip(curves, groups.means, strict=True)):
            style: dict[str, Any] = line_style(k)
            lines.append(draw_curve(panel, x_scale, x, curve, linewidth=1.8, **style))
            colour = style["color"] if len(curves) > 1 else DARK_GREY
            panel.scatter(groups.x, means, areas, color=colour, alpha=0.7, linewidths=0, zorder=3)
        if len(curves) == 1:
            centres[panel] = curves[0]
        heights += [curves.ravel(), groups.means.ravel()]
    if len(response.levels) > 2:
        legend([ax], lines, [f"P({response.label} > {level})" for level in response.levels[:-1]])
    y = np.concatenate(heights)
    y = y[np.isfinite(y)]
    what = "proportion" if response.levels or response.trials else "mean"
    which = f"at one value of {regressions.x}" if regressions.has_few_values else "in a group"
    note = f"A dot is the {what} of the rows {which}, and is larger for more of them."
    scale = AxisScale(
        mean_label(regressions.model, response.label), y.min(initial=0), y.max(initial=0) or 1
    )
    return _Drawing(scale, [note], centres, f"{what}s", y)


def _held_notes(regressions: LeafRegressions) -> list[str]:
    held = []
    if regressions.others:
        whose = "the leaf's" if regressions.subtree.n_leaves > 1 else "the"
        names = listed(regressions.others, MOST_OTHERS_NAMED)
        held.append(f"{names} at {whose} median or commonest level")
    if regressions.model.design.offset:
        held.append("the offset at 0")
    if not held:
        return []
    return [
        f"The fit holds {', and '.join(held)}. The rows are adjusted to that (partial residuals)."
    ]
