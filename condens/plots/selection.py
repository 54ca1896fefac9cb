"""What helps to choose a model: the pruning curve and importances."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from condens.plots import canvas
from condens.plots.canvas import BLUE, GREY, RED, literal
from condens.plots.scale import Scale


def pruning(ax: Axes, table: pd.DataFrame, size: int, response: str) -> list[str]:
    """Draw the columns `training` and `cv`, with its `se`, against `leaves`. Return notes."""
    leaves, training, cv, se = table[["leaves", "training", "cv", "se"]].to_numpy(float).T
    marker = "o" if len(leaves) <= 40 else ""
    handles = [
        *ax.plot(leaves, cv, color=BLUE, marker=marker, markersize=4),
        *ax.plot(leaves, training, color=GREY, linestyle="--"),
        ax.axvline(size, color=RED, linestyle=":"),
    ]
    ax.fill_between(leaves, cv - se, cv + se, color=BLUE, alpha=0.18, linewidth=0)
    most = max(leaves.max(), 2)
    Scale("leaves", 1, most, log=most > 20, whole=True).apply(ax, "x", pad=0.03)
    ax.set_ylabel(literal(f"log loss of {response}"))
    chosen = f"this fit: {size:,} {'leaf' if size == 1 else 'leaves'}"
    canvas.legend([ax], handles, ["cross-validated", "training", chosen])
    notes = ["The band is one standard error of the difference from the best size."]
    # The largest trees can overfit so badly that the choice among the others would look flat.
    reach = 2 * max(cv[0] - cv.min(), training[0] - training[-1])
    if 0 < reach < cv.max() - cv[0] and cv[leaves <= size].max() < cv[0] + reach:
        ax.set_ylim(min(training.min(), cv.min()) - 0.05 * reach, cv[0] + reach)
        notes.append("The loss of the largest trees is above the axis.")
    return notes


def importance(ax: Axes, table: pd.DataFrame, label: str) -> None:
    """Draw each row's `importance` and two of its `se`, the first row at the top."""
    heights = np.arange(len(table))[::-1]
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.errorbar(table["importance"], heights, xerr=2 * table["se"], fmt="o", color=BLUE, ms=5)
    ax.set_yticks(heights, [literal(name) for name in table.index])
    ax.set(xlabel=literal(label), ylim=(-0.6, len(table) - 0.4))
    ax.grid(axis="y", color="#EEEEEE")
