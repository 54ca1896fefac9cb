"""An instrument times each row's own odds: what an odds estimator predicts."""

from __future__ import annotations

import numpy as np
from scipy import special

from condens.arrays import Array, Matrix, Vector
from condens.distributions.base import Distribution
from condens.distributions.reweighted import Reweighted
from condens.distributions.tails import Tails


def spaced_levels(count: int) -> Vector:
    """Levels from 0 to 1, symmetric about 1/2, half spaced evenly and half as normal scores."""
    score = np.linspace(-3.6, 3.6, 2001)
    position = special.ndtr(score) + score / 7.2
    levels = special.ndtr(np.interp(np.linspace(position[0], position[-1], count), position, score))
    levels[0], levels[-1] = 0, 1
    return (levels + 1 - levels[::-1]) / 2


class Tilted(Reweighted):
    """The odds are linear in the base's CDF between `nodes`, which are symmetric about 1/2.

    Attributes
    ----------
    odds
        Rows by nodes, each row with an integral of 1.
    integral
        Each row's integral before it was normalised.
    """

    def __init__(self, base: Distribution, nodes: Vector, odds: Matrix, integral: Vector) -> None:
        super().__init__(base)
        self.nodes, self.odds, self.integral = nodes, odds, integral

    @classmethod
    def of(cls, base: Distribution, nodes: Vector, log_odds: Matrix) -> Tilted:
        odds = np.exp(log_odds)
        integral = np.trapezoid(odds, nodes, axis=1)
        return cls(base, nodes, odds / integral[:, None], integral)

    def _take(self, rows: Vector) -> Tilted:
        return Tilted(self.base._take(rows), self.nodes, self.odds[rows], self.integral[rows])

    def _sides(self) -> tuple[Array, Array]:
        """The odds and their running integral, from below and from above: 2 by rows by nodes."""
        odds = np.stack([self.odds, self.odds[:, ::-1]])
        cells = (odds[..., 1:] + odds[..., :-1]) * np.diff(self.nodes) / 2
        return odds, np.concatenate([np.zeros((2, len(self), 1)), cells.cumsum(-1)], -1)

    def _locate(self, level: Array) -> tuple[Array, Array]:
        cell = np.searchsorted(self.nodes[1:-1], level, side="right")
        return cell, level - self.nodes[cell]

    def _line(self, odds: Array, first: Array, cell: Array) -> tuple[Array, Array]:
        """The odds at the start of a cell, and their slope across it."""
        start = odds.take(first + cell)
        return start, (odds.take(first + cell + 1) - start) / np.diff(self.nodes)[cell]

    def _first(self, upper: Array) -> Array:
        """Where each row starts in the flattened `_sides`."""
        return (upper * len(self) + np.arange(len(self))) * len(self.nodes)

    def forward(self, below: Array, above: Array) -> Tails:
        (odds, running), upper = self._sides(), above < below
        first, (cell, past) = self._first(upper), self._locate(np.minimum(below, above))
        start, slope = self._line(odds, first, cell)
        return _both(running.take(first + cell) + past * (start + slope * past / 2), upper)

    def log_odds(self, below: Array, above: Array) -> Array:
        cell, past = self._locate(below)
        start, slope = self._line(self.odds, self._first(np.array(0)), cell)
        return np.log(start + slope * past)

    def backward(self, below: Array, above: Array) -> Tails:
        (odds, running), upper = self._sides(), above < below
        first, level = self._first(upper), np.minimum(below, above)
        cell, last = np.zeros(first.shape, int), len(self.nodes) - 2
        for power in reversed(range(last.bit_length())):
            further = np.minimum(cell + (1 << power), last)
            cell = np.where(running.take(first + further) <= level, further, cell)
        start, slope = self._line(odds, first, cell)
        rest = level - running.take(first + cell)
        past = 2 * rest / (start + np.sqrt(np.maximum(start**2 + 2 * slope * rest, 0)))
        return _both(self.nodes[cell] + past, upper)


def _both(tail: Array, upper: Array) -> Tails:
    tail = np.minimum(tail, 1)
    return np.where(upper, 1 - tail, tail), np.where(upper, tail, 1 - tail)
