"""Predicted probabilities of a factor's level against how often it occurred."""

import numpy as np
from matplotlib.axes import Axes
from scipy import stats

from condens.arrays import Matrix
from condens.plots.canvas import BLUE, GREY, PALE, literal
from condens.plots.residuals import BAND


def draw(ax: Axes, level: str, bins: Matrix) -> None:
    """Each row of `bins` holds a mean probability, the share observed and a number of rows."""
    predicted, observed, n = bins.T
    n = np.maximum(np.rint(n), 1)
    low, high = stats.binom.ppf(BAND, n, predicted.clip(0, 1)) / n
    ax.vlines(predicted, low, high, color=PALE, linewidth=6)
    ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    ax.plot(predicted, observed, "o", color=BLUE, markersize=4)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    ax.set(xlabel=literal(f"probability of {level}"), ylabel="share observed")
