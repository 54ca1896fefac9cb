"""A reliability diagram: what the "diagnostics" plot draws for each level of a factor."""

import numpy as np
from matplotlib.axes import Axes
from scipy import stats

from condens.arrays import Vector
from condens.plots.drawing.style import BAND_LEVELS, BLUE, GREY, PALE
from condens.plots.drawing.text import literal
from condens.resampling import Resampling

BINS = 10
NOTE = "Rows are binned by probability. Grey: the 95% range of a right model."


def draw(
    ax: Axes, level: str, probabilities: Vector, occurred: Vector, resampling: Resampling
) -> None:
    """Bin rows by their probability of the level, and draw how often it occurred in each bin."""
    bins = np.minimum(np.floor(probabilities * BINS), BINS - 1)
    summaries = []
    for each in np.unique(bins):
        rows = bins == each
        within = resampling.take(rows)
        n_independent = within.effective_rows_for(occurred[rows] - probabilities[rows])
        summaries.append(
            (within.mean(probabilities[rows]), within.mean(occurred[rows]), n_independent)
        )
    predicted, observed, effective_rows = np.transpose(summaries)
    n = np.maximum(np.rint(effective_rows), 1)
    low, high = stats.binom.ppf(BAND_LEVELS, n, predicted.clip(0, 1)) / n
    ax.vlines(predicted, low, high, color=PALE, linewidth=6)
    ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    ax.plot(predicted, observed, "o", color=BLUE, markersize=4)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    ax.set(xlabel=literal(f"probability of {level}"), ylabel="share observed")
