"""A tree beside its leaves' distributions, each over a histogram of its rows.

A censored response has survival curves instead, each over the estimate from its rows. A tree with
regressors has each leaf's regression. Rare counts have rates, and ordered levels stacked bars.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from condens.arrays import Vector
from condens.distributions import Distribution
from condens.distributions.mixture import Mixture
from condens.errors import InputError
from condens.formula import Frame
from condens.models.base import Model
from condens.models.cadet.subtree import Subtree
from condens.models.cadet.tree import Cadet
from condens.models.training_rows import without_rows
from condens.notation import count, percent
from condens.plots.data.chosen import typical_fits, typical_fits_note
from condens.plots.data.empirical import Empirical
from condens.plots.data.rates import has_rare_counts
from condens.plots.data.regressions import LeafRegressions
from condens.plots.data.response import PlottedResponse, plotted_responses
from condens.plots.data.shapes import density_shape, histogram
from condens.plots.data.single_tree import single_tree
from condens.plots.data.survival import estimated_survival, fitted_survival
from condens.plots.drawing.axis import AxisScale
from condens.plots.drawing.captions import finish
from condens.plots.drawing.dendrogram import Dendrogram, DendrogramNode
from condens.plots.drawing.panels import BORDER, ONE_PANEL, ONE_PANEL_AXIS, Inches, panels, size_of
from condens.plots.drawing.shapes import DensityShape, ResponseHistogram, draw_histogram
from condens.plots.drawing.style import BLUE, ESTIMATE_STYLE, GRID, PALE, RED, SMALL_FONT
from condens.plots.follow_up import mark_follow_up
from condens.plots.leaf_summaries import draw_rates, draw_stacks
from condens.plots.regressions import draw_regressions

MOST_LEAVES = 200
# With more leaves than this, the response's ticks are labelled at the top too.
MANY_LEAVES = 12
# Exposures within 0.5% of each other are merged, which bounds the work of averaging over them.
GROUPS_A_LOG_EXPOSURE = 200

ROW_INCHES = 0.58
REGRESSION_ROW_INCHES = 1.15
# The width of the responses' panels together, and the least of each.
PANELS_INCHES = 4.2
LEAST_PANEL_INCHES = 2.2
# In the user's Axes the tree's text must shrink to fit, so a panel counts as only this wide.
USER_PANEL_INCHES = 2.4
NO_MORE = Inches(0, 0)

# Within a row of height 1: how far its baseline is below the middle, how high a distribution
# rises, and where a pole is cut off.
BASE = 0.4
RISE = 0.8
CEILING = 1.12 * RISE
# Stems are labelled with their probabilities if they are no more than these.
MOST_LABELLED_ATOMS = 3
MOST_LABELLED_LEVELS = 5

AT_MEAN_REGRESSORS = "Each is for a row at the leaf's mean regressors."


@dataclass(frozen=True)
class LeafShapes:
    """A leaf's fit to one response, and its rows if they were kept."""

    fitted: DensityShape
    observed: ResponseHistogram | None

    @property
    def peak(self) -> float:
        return max(self.fitted.peak, 0 if self.observed is None else self.observed.heights.max())


def plot(
    model: Model,
    *,
    x: str | None = None,
    margin: str | int | None = None,
    log: bool | None = None,
    ax: Any = None,
) -> Any:
    model = single_tree(model, "tree")
    subtree = model.subtree
    if subtree.n_leaves > MOST_LEAVES:
        raise InputError(
            f"The tree has {subtree.n_leaves:,} leaves, and a plot has room for {MOST_LEAVES}.\n"
            'Draw its top with fit.prune(leaves=20).plot(), or use kind="quantiles".'
        )
    responses = plotted_responses(model, margin, log)
    training = subtree.training
    if x is not None or (model.design.regressors and training is not None):
        return _plot_regressions(LeafRegressions.of(model, subtree, responses[0], x), ax)
    leaves = subtree.leaf_order
    routes = np.empty(0) if training is None else subtree.route(training)
    members = [np.flatnonzero(routes == leaf) for leaf in leaves]
    if model.design.response.order or has_rare_counts(model):
        # A sample's few events would stand beside the sizes of all the rows.
        return _plot_summaries(without_rows(model) if model.is_sampled else model, members, ax)
    fits = [_leaf_fit(subtree, leaf, rows) for leaf, rows in zip(leaves, members, strict=True)]

    dendrogram = Dendrogram.of(_nodes(subtree))
    more = responses[0].scale.room_lacking(PANELS_INCHES)
    axes, font = _panels(ax, dendrogram.width, subtree.n_leaves, len(responses), more=more)
    tree_panel, *response_panels = axes
    dendrogram.draw(tree_panel, font)
    notes = []
    for panel, response in zip(response_panels, responses, strict=True):
        predicted = response.marginal(typical_fits(subtree, leaves))
        if training is None or training.observations.given_exposure is None:
            response = response.covering_curves(predicted, tail=0.02)
        if model.design.response.censoring:
            notes += _draw_survival(panel, response, fits, training, members, font)
            notes.append(mark_follow_up(panel, "x", model, response.scale))
        else:
            shapes = [
                _shapes(response, *each, training) for each in zip(fits, members, strict=True)
            ]
            _draw_leaves(panel, response.scale, shapes, font)
            notes += _notes(subtree, response)
        panel.set_ylim(tree_panel.get_ylim())
        if model.design.regressors:
            notes.append(AT_MEAN_REGRESSORS)
        notes.append(_exposure_note(subtree))
        notes += [response.beyond_axis_note(training), response.below_zero_note(predicted)]
    figure = finish(axes, notes)
    return response_panels[0] if len(responses) == 1 else figure


def _plot_summaries(model: Cadet, members: Sequence[Vector], ax: Any) -> Axes:
    subtree = model.subtree
    events = None
    if model.training is not None and not model.design.response.order:
        events = subtree.totals(model.training, model.training.observations.y)
    dendrogram = Dendrogram.of(_nodes(subtree, events))
    (tree_panel, panel), font = _panels(ax, dendrogram.width, subtree.n_leaves, 1)
    dendrogram.draw(tree_panel, font)
    draw = draw_stacks if model.design.response.order else draw_rates
    scale, notes = draw(panel, model, members, font)
    _lay_out(panel, scale, subtree.n_leaves, pad=0)
    panel.set_ylim(tree_panel.get_ylim())
    if model.design.regressors:
        notes.append(AT_MEAN_REGRESSORS)
    finish([tree_panel, panel], notes)
    return panel


def _plot_regressions(regressions: LeafRegressions, ax: Any) -> Axes:
    subtree, x_scale = regressions.subtree, regressions.variable.scale()
    if subtree.n_leaves == 1:
        size = ONE_PANEL.plus(x_scale.room_lacking(ONE_PANEL_AXIS))
        axes, font = panels(ax, size=size), SMALL_FONT
    else:
        dendrogram = Dendrogram.of(_nodes(subtree))
        more = x_scale.room_lacking(PANELS_INCHES)
        axes, font = _panels(ax, dendrogram.width, subtree.n_leaves, 1, REGRESSION_ROW_INCHES, more)
        dendrogram.draw(axes[0], font)
    finish(axes, draw_regressions(axes[-1], regressions, font))
    return axes[-1]


def _shapes(
    response: PlottedResponse, fitted: Distribution, rows: Vector, training: Frame | None
) -> LeafShapes:
    observed = None if training is None else histogram(response, training, rows)
    return LeafShapes(density_shape(response, response.marginal(fitted)), observed)


def _leaf_fit(subtree: Subtree, leaf: int, rows: Vector) -> Distribution:
    """A leaf's distribution. To compare with its rows, it must average over their exposures."""
    training = subtree.training
    # A leaf may have no rows in the sample of a Dask DataFrame.
    if training is None or training.observations.given_exposure is None or not len(rows):
        return typical_fits(subtree, np.array([leaf]))
    own = training.observations.take(rows)
    _, group = np.unique(np.rint(GROUPS_A_LOG_EXPOSURE * np.log(own.exposure)), return_inverse=True)
    totals = np.bincount(group, own.weights)
    mean_exposures = np.bincount(group, own.weights * own.exposure) / totals
    if subtree.design.response.trials:
        mean_exposures = np.rint(mean_exposures)
    exposed = training.take(rows[: len(totals)]).with_exposure(mean_exposures)
    parts = subtree.for_rows(exposed, np.full(len(totals), leaf)).predict()
    return Mixture(parts, np.arange(len(totals))[None], totals[None] / totals.sum())


def _nodes(subtree: Subtree, events: Vector | None = None) -> list[DendrogramNode]:
    """The nodes to draw. Leaves show these `events`, or else those of a censored response."""
    events = subtree.events if events is None else events
    tree = subtree.tree
    rules = subtree.rules()
    position = {node: k for k, node in enumerate(subtree.node_order)}
    nodes = []
    for node in position:
        is_split_root = node == 0 and subtree.n_leaves > 1
        condition = "" if is_split_root else rules.step(node)
        caption = _caption(subtree, node, events) if tree.is_leaf[node] else ""
        nodes.append(DendrogramNode(position.get(tree.parent[node], -1), condition, caption))
    return nodes


def _caption(subtree: Subtree, leaf: int, events: Vector | None) -> str:
    leaves = subtree.leaves
    lines = [f"node {subtree.tree.ids[leaf]}", f"n = {count(leaves.n[leaf])}"]
    if events is not None:
        lines[-1] += f", events = {count(events[leaf])}"
    if len(leaves.families) > 1:
        lines.append(leaves.families[leaves.chosen[leaf]].label)
    return "\n".join(lines)


def _notes(subtree: Subtree, response: PlottedResponse) -> list[str]:
    has_rows = subtree.training is not None
    if response.margin is None:
        what = response.height_label.replace("probability", "probabilities")
    else:
        what = "marginal distributions"
    notes = [f"Fitted {what} over each leaf's rows (grey)." if has_rows else f"Fitted {what}."]
    if not response.measure.levels and subtree.n_leaves > 1:
        notes.append("Each leaf has its own vertical scale.")
    if response.measure.atoms:
        notes.append("A stem is the probability of that exact value.")
    return notes


def _exposure_note(subtree: Subtree) -> str:
    if subtree.training is None or subtree.training.observations.given_exposure is None:
        return typical_fits_note(subtree)
    sizes = "exposures" if subtree.design.offset else "trials"
    return f"The fit is averaged over the {sizes} of the leaf's rows."


def _panels(
    ax: Any,
    tree_width: float,
    n_leaves: int,
    n_responses: int,
    row_inches: float = ROW_INCHES,
    more: Inches = NO_MORE,
) -> tuple[list[Axes], float]:
    """A panel for the tree and one for each response, and the size of text that fits in them.

    A new figure has `more` room, for the labels of levels.
    """
    if ax is not None:
        widths = [tree_width] + [USER_PANEL_INCHES] * n_responses
        axes = panels(ax, len(widths), columns=len(widths), widths=widths)
        room = size_of(axes[0])
        shrinkage = min(1, room.width / tree_width, 1.2 * room.height / (ROW_INCHES * n_leaves))
        return axes, SMALL_FONT * shrinkage
    widths = [tree_width] + [max(PANELS_INCHES / n_responses, LEAST_PANEL_INCHES)] * n_responses
    widths[-1] += more.width
    # A few leaves get taller rows than many do.
    height = max(row_inches * n_leaves, min(0.9 * n_leaves + 0.8, 3.6))
    size = Inches(sum(widths) + BORDER, height + 1.0 + more.height)
    return panels(None, len(widths), columns=len(widths), size=size, widths=widths), SMALL_FONT


def _draw_leaves(ax: Axes, scale: AxisScale, leaves: Sequence[LeafShapes], font: float) -> None:
    """Draw one leaf a row, from 0 down. Only a factor's leaves share a vertical scale."""
    highest = max(leaf.peak for leaf in leaves)
    for row, leaf in enumerate(leaves):
        base = -row - BASE
        peak = highest if scale.levels else leaf.peak
        unit = RISE / (peak or 1)
        ax.axhline(base, color=PALE, linewidth=0.6)
        if leaf.observed is not None:
            draw_histogram(ax, leaf.observed, apart=not leaf.fitted.has_curve, base=base, unit=unit)
        if leaf.fitted.has_curve:
            heights = unit * leaf.fitted.heights
            heights = np.where(heights > CEILING, np.nan, heights)
            ax.plot(leaf.fitted.points, base + heights, color=BLUE, linewidth=1.4)
        if leaf.fitted.has_stems:
            _draw_stems(ax, scale, leaf, base, unit, font)
    _lay_out(ax, scale, len(leaves))


def _draw_survival(
    ax: Axes,
    response: PlottedResponse,
    fits: Sequence[Distribution],
    training: Frame | None,
    members: Sequence[Vector],
    font: float,
) -> list[str]:
    """Draw one leaf's survival curve a row, from 0 down, and return the notes on them."""
    bases = -np.arange(len(fits)) - BASE
    names, is_truncated = set(), False
    for base, fitted, rows in zip(bases, fits, members, strict=True):
        ax.axhline(base, color=PALE, linewidth=0.6)
        ax.axhline(base + RISE / 2, color=GRID, linewidth=0.6)
        if training is not None:
            estimate = Empirical.of(training.observations.take(rows))
            at_entry = float(fitted.sf(estimate.entry)[0])
            line = estimated_survival(response, estimate, at_entry)
            ax.plot(line.points, base + RISE * line.heights, **ESTIMATE_STYLE)
            names.add(estimate.name)
            is_truncated |= at_entry < 1 and estimate.entry > -np.inf
        line = fitted_survival(response, fitted)
        ax.plot(line.points, base + RISE * line.heights, color=BLUE, linewidth=1.4)
    _lay_out(ax, response.scale, len(fits))
    ticks = bases[:, None] + RISE * np.array([0, 0.5, 1])
    ax.set_yticks(ticks.ravel(), ["0", "0.5", "1"] * len(fits))
    ax.tick_params("y", left=False, labelleft=False, labelright=True, labelsize=font - 2, pad=0)
    if not names:
        return ["Fitted survival curves."]
    notes = [
        f"Fitted survival curves over each leaf's {' or '.join(sorted(names))} estimate (grey)."
    ]
    if is_truncated:
        notes.append("That starts from the fit's own value at the leaf's least entry.")
    return notes


def _lay_out(ax: Axes, scale: AxisScale, n_leaves: int, pad: float = 0.02) -> None:
    scale.apply(ax, "x", pad)
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)
    ax.set_axisbelow(True)
    if not scale.levels:
        ax.grid(axis="x", color=GRID, linewidth=0.6)
        if n_leaves > MANY_LEAVES:
            ax.tick_params(labeltop=True)


def _draw_stems(
    ax: Axes, scale: AxisScale, leaf: LeafShapes, base: float, unit: float, font: float
) -> None:
    fitted, observed = leaf.fitted, leaf.observed
    colour = BLUE
    if fitted.has_curve:
        # A stem beside a density has its own scale, on which the full height is probability 1.
        unit = RISE
        colour = RED
    if observed is not None and len(observed.atoms):
        tops = base + unit * observed.masses
        ax.vlines(scale.place(observed.atoms), base, tops, color="#BBBBBB", linewidth=6)
    stems = scale.place(fitted.stems)
    tops = base + unit * fitted.masses
    ax.vlines(stems, base, tops, color=colour, linewidth=1.1)
    ax.plot(stems, tops, "o", color=colour, markersize=3 if len(stems) < 30 else 2)

    style: dict[str, Any] = {
        "textcoords": "offset points",
        "va": "center",
        "size": font - 1,
        "color": colour,
    }
    if fitted.has_curve and len(stems) <= MOST_LABELLED_ATOMS:
        _, middle, _ = scale.grid(3)
        for stem, top, mass in zip(stems, tops, fitted.masses, strict=True):
            shift, alignment = (-5, "right") if stem > middle else (5, "left")
            at = (stem, max(top, base + 0.15))
            ax.annotate(percent(mass), at, (shift, 0), ha=alignment, **style)
    elif scale.levels and len(stems) <= MOST_LABELLED_LEVELS:
        for stem, top, mass in zip(stems, tops, fitted.masses, strict=True):
            ax.annotate(percent(mass), (stem, top), (5, 5), ha="left", **style)
