"""The panels of a tree's plot that give a leaf one mark: its rate, or a stacked bar.

They are for responses whose distributions would all look alike, or be hard to compare, as stems.
The leaves stand one a row, from 0 down.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from condens.arrays import Vector
from condens.models.cadet.tree import Cadet
from condens.notation import number
from condens.plots.data.rates import ObservedMeans, is_per_unit, mean_label
from condens.plots.data.shapes import level_shares
from condens.plots.drawing.axis import AxisScale
from condens.plots.drawing.stacks import draw_stacked_bars, level_colours, level_legend
from condens.plots.drawing.style import BLUE, GREY, INK, PALE

RATE_DIGITS = 3
# The axis goes this many times as far as the longest bar.
ROOM_FOR_LABELS = 1.15
# Within a row of height 1: the thickness of a leaf's bar, and of the strip for its rows below it.
BAR, STRIP = 0.5, 0.14
STRIP_OFFSET = 0.36


def draw_rates(
    ax: Axes, model: Cadet, members: Sequence[Vector], font: float
) -> tuple[AxisScale, list[str]]:
    """Draw each leaf's fitted rate over that of its rows, and return the axis and the notes."""
    subtree, training, per_unit = model.subtree, model.training, is_per_unit(model)
    places = -np.arange(subtree.n_leaves)
    what = "rate" if per_unit else "mean"
    if training is None:
        rates = subtree.leaves.predict(subtree.leaf_order).mean()
        ends, notes = rates, [f"Each leaf's fitted {what}."]
    else:
        # Like the observed rate, this is a total over the leaf's own rows and exposures.
        fitted = model.distribution(training).mean()
        rates = ObservedMeans.of(training, fitted, members, per_unit).means
        y = training.observations.y
        observed = ObservedMeans.of(training, y, members, per_unit)
        overall = ObservedMeans.of(training, y, [np.arange(len(y))], per_unit).means[0]
        ax.barh(places, observed.means, BAR, color=PALE, linewidth=0)
        ax.hlines(places, *observed.bars.clip(0), color=INK, linewidth=0.9)
        ax.axvline(overall, color=GREY, linewidth=0.9, linestyle="--")
        ends = np.nanmax([rates, observed.means, observed.bars[1]], axis=0)
        notes = [
            f"Each leaf's fitted {what} (blue), over that of its rows (grey). Dashed: all rows.",
            "Lines reach two standard errors each way, which take the tree as given.",
        ]
    ax.plot(rates, places, "o", color=BLUE, markersize=5)
    box = {"facecolor": ax.get_facecolor(), "edgecolor": "none", "pad": 1}
    style: dict[str, Any] = {"va": "center", "size": font, "color": BLUE, "bbox": box}
    for rate, end, place in zip(rates, ends, places, strict=True):
        text = number(rate, RATE_DIGITS)
        ax.annotate(text, (end, place), (6, 0), textcoords="offset points", **style)
    label = mean_label(model, model.design.response.label)
    return AxisScale.spanning(label, 0, ROOM_FOR_LABELS * ends.max()), notes


def draw_stacks(
    ax: Axes, model: Cadet, members: Sequence[Vector], font: float
) -> tuple[AxisScale, list[str]]:
    """Draw each leaf's probabilities above its rows' shares, and return the axis and the notes."""
    subtree, response = model.subtree, model.design.response
    places, codes = -np.arange(subtree.n_leaves), np.arange(len(response.levels))
    colours = level_colours(len(codes), is_ordered=True)
    fitted = subtree.leaves.predict(subtree.leaf_order).pdf(codes[:, None])
    draw_stacked_bars(ax, places, fitted, colours, BAR, sideways=True, font=font)
    notes = ["Each leaf's fitted probabilities."]
    if model.training is not None:
        observations = model.training.observations
        shares = np.transpose([level_shares(observations.take(rows)) for rows in members])
        draw_stacked_bars(ax, places - STRIP_OFFSET, shares, colours, STRIP, sideways=True)
        notes.append("The thin bar below has the shares of its rows.")
    level_legend([ax], response.levels, colours)
    return AxisScale(f"probability of {response.label}", 0, 1), notes
