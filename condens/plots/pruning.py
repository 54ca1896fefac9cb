"""A tree's training and cross-validated losses, against its number of leaves."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from condens.models.base import Model
from condens.plots.data.single_tree import single_tree
from condens.plots.drawing.axis import AxisScale
from condens.plots.drawing.captions import finish, legend
from condens.plots.drawing.panels import panels
from condens.plots.drawing.style import BLUE, GREY, RED
from condens.plots.drawing.text import literal

MOST_MARKED_SIZES = 40
# With more leaves than this, their axis is logarithmic.
MOST_LINEAR_LEAVES = 20


def plot(model: Model, *, ax: Any = None) -> Any:
    model = single_tree(model, "pruning")
    table = model.cp_table()
    n_leaves = model.subtree.n_leaves
    (panel,) = panels(ax)
    _draw(panel, table, n_leaves, model.design.response.label)
    notes = ["The band is one standard error of the difference from the best size."]
    limits = _limits_without_overfit(table, n_leaves)
    if limits is not None:
        panel.set_ylim(limits)
        notes.append("The loss of the largest trees is above the axis.")
    return finish([panel], notes)


def _draw(ax: Axes, table: pd.DataFrame, n_leaves: int, response: str) -> None:
    leaves, training, cv, se = table[["leaves", "training", "cv", "se"]].to_numpy(float).T
    marker = "o" if len(leaves) <= MOST_MARKED_SIZES else ""
    handles = [
        *ax.plot(leaves, cv, color=BLUE, marker=marker, markersize=4),
        *ax.plot(leaves, training, color=GREY, linestyle="--"),
        ax.axvline(n_leaves, color=RED, linestyle=":"),
    ]
    ax.fill_between(leaves, cv - se, cv + se, color=BLUE, alpha=0.18, linewidth=0)
    most = max(leaves.max(), 2)
    AxisScale("leaves", 1, most, log=most > MOST_LINEAR_LEAVES, whole=True).apply(ax, "x", pad=0.03)
    ax.set_ylabel(literal(f"log loss of {response}"))
    chosen = f"this fit: {n_leaves:,} {'leaf' if n_leaves == 1 else 'leaves'}"
    legend([ax], handles, ["cross-validated", "training", chosen])


def _limits_without_overfit(table: pd.DataFrame, n_leaves: int) -> tuple[float, float] | None:
    """Limits that leave out the largest trees, if beside their losses the others' would look flat.

    The top is the root's loss plus twice the greatest improvement on it. The trees up to this
    fit's size must all lie below that.
    """
    leaves, training, cv = table[["leaves", "training", "cv"]].to_numpy(float).T
    reach = 2 * max(cv[0] - cv.min(), training[0] - training[-1])
    top = cv[0] + reach
    if 0 < reach < cv.max() - cv[0] and cv[leaves <= n_leaves].max() < top:
        return min(training.min(), cv.min()) - 0.05 * reach, top
    return None
