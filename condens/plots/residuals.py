"""Quantile residuals against what a right model would give. Each band is pointwise, of 95%."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import special, stats

from condens.arrays import Vector
from condens.plots.canvas import BLUE, GREY, PALE, RED

BAND = np.array([[0.025], [0.975]])
MOST_POINTS = 2000


@dataclass(frozen=True)
class Residuals:
    """`z` is infinite outside the support. `n` is the number of equal rows that are as precise."""

    z: Vector
    weights: Vector
    n: float


def pit(ax: Axes, rows: Residuals) -> None:
    bins, n = int(np.clip(np.sqrt(rows.n) / 2, 5, 20)), max(round(rows.n), 1)
    heights, edges = np.histogram(
        special.ndtr(rows.z), bins, (0, 1), weights=rows.weights, density=True
    )
    low, high = stats.binom.ppf(BAND[:, 0], n, 1 / bins) * bins / n
    ax.axhspan(low, high, color=PALE, linewidth=0)
    ax.axhline(1, color=GREY, linewidth=0.8)
    ax.stairs(heights, edges, fill=True, color=BLUE, alpha=0.2)
    ax.stairs(heights, edges, color=BLUE, linewidth=1.3)
    ax.set(xlim=(0, 1), ylim=(0, 1.1 * max(high, heights.max())))
    ax.set(xlabel="probability integral transform", ylabel="density")


def qq(ax: Axes, rows: Residuals) -> None:
    _against_normal(ax, rows, slope=0)
    ax.set_ylabel("quantile residual")


def worm(ax: Axes, rows: Residuals) -> None:
    """The Q-Q plot less its diagonal (van Buuren and Fredriks, 2001)."""
    _against_normal(ax, rows, slope=1)
    reach = np.abs(ax.get_ylim()).max()
    ax.set(ylabel="residual \N{MINUS SIGN} normal quantile", ylim=(-reach, reach))


def _against_normal(ax: Axes, rows: Residuals, slope: int) -> None:
    """Plot the sorted residuals, less `slope` times the normal quantile, against that quantile."""
    order = np.argsort(rows.z)
    z, weights = rows.z[order], rows.weights[order]
    expected = special.ndtri((weights.cumsum() - weights / 2) / weights.sum())
    along = np.linspace(min(expected[0], -1), max(expected[-1], 1), 200)
    # The k-th of n uniforms has a beta distribution.
    k = special.ndtr(along) * rows.n + 0.5
    band = special.ndtri(stats.beta.ppf(BAND, k, rows.n + 1 - k)) - slope * along
    ax.fill_between(along, *band, color=PALE, linewidth=0)
    ax.plot(along, (1 - slope) * along, color=GREY, linewidth=0.8)
    shown = np.isfinite(z)
    if len(z) > MOST_POINTS:
        # Points that the eye could not tell apart; all those of the sparse tails remain.
        shown &= np.diff(np.floor(expected * MOST_POINTS / 8), prepend=-np.inf) > 0
    size = 2.5 if len(z) > 200 else 4
    ax.plot(expected[shown], (z - slope * expected)[shown], "o", color=BLUE, ms=size, mew=0)
    for end, height, marker in ((-np.inf, 0, "v"), (np.inf, 1, "^")):
        if len(at := expected[z == end]):
            edge: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False}
            ax.plot(at, np.full(len(at), height), marker, color=RED, ms=5, **edge)
    ax.set_xlabel("normal quantile")
