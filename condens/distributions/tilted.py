"""An instrument times each row's own odds: what an odds estimator predicts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from condens.arrays import Array, Matrix, Vector
from condens.distributions.base import Distribution
from condens.distributions.reweighted import Reweighted
from condens.distributions.tails import Tails

# The levels that are spaced as normal scores reach this far, and the two ends take in the rest.
WIDEST_SCORE = 3.6


def spaced_levels(count: int) -> Vector:
    """Levels from 0 to 1, symmetric about 1/2, half spaced evenly and half as normal scores."""
    score = np.linspace(-WIDEST_SCORE, WIDEST_SCORE, 2001)
    position = special.ndtr(score) + score / (2 * WIDEST_SCORE)
    levels = special.ndtr(np.interp(np.linspace(position[0], position[-1], count), position, score))
    levels[0], levels[-1] = 0, 1
    return (levels + 1 - levels[::-1]) / 2


@dataclass(frozen=True)
class OddsTable:
    """Rows by nodes, each row with an integral of 1; and that integral before normalising."""

    nodes: Vector
    odds: Matrix
    integral: Vector

    @cached_property
    def running(self) -> Array:
        """The integral up to each node from below, then from above: 2 by rows by nodes."""
        cells = (self.odds[:, 1:] + self.odds[:, :-1]) * (np.diff(self.nodes) / 2)
        out = np.zeros((2, *self.odds.shape))
        np.cumsum(cells, axis=1, out=out[0, :, 1:])
        np.cumsum(cells[:, ::-1], axis=1, out=out[1, :, 1:])
        return out


class Tilted(Reweighted):
    """The odds are linear in the base's CDF between nodes, which are symmetric about 1/2.

    Row i has row ``index[i]`` of the table, which selections share, so that they cost little.
    """

    def __init__(self, base: Distribution, table: OddsTable, index: Vector) -> None:
        super().__init__(base)
        self.table, self.index, self.nodes = table, index, table.nodes

    @classmethod
    def of(cls, base: Distribution, nodes: Vector, log_odds: Matrix) -> Tilted:
        odds = np.exp(log_odds, order="C")
        integral = np.trapezoid(odds, nodes, axis=1)
        return cls(base, OddsTable(nodes, odds / integral[:, None], integral), np.arange(len(base)))

    @property
    def integral(self) -> Vector:
        return self.table.integral[self.index]

    def _take(self, rows: Vector) -> Tilted:
        return Tilted(self.base._take(rows), self.table, self.index[rows])

    def _locate(self, level: Array) -> tuple[Array, Array]:
        cell = np.searchsorted(self.nodes[1:-1], level, side="right")
        return cell, level - self.nodes[cell]

    def _line(self, cell: Array, upper: Array) -> tuple[Array, Array]:
        """The odds at the start of a cell, counted from either end, and their slope across it."""
        count, odds = len(self.nodes), self.table.odds
        at = self.index * count + np.where(upper, count - 1 - cell, cell)
        start, end = odds.take(at), odds.take(at + np.where(upper, -1, 1))
        return start, (end - start) / np.diff(self.nodes)[cell]

    def _first(self, upper: Array) -> Array:
        """Where each row starts in the flattened running integrals."""
        return (np.where(upper, len(self.table.odds), 0) + self.index) * len(self.nodes)

    def forward(self, below: Array, above: Array) -> Tails:
        upper = above < below
        cell, past = self._locate(np.minimum(below, above))
        start, slope = self._line(cell, upper)
        before = self.table.running.take(self._first(upper) + cell)
        return _both(before + past * (start + slope * past / 2), upper)

    def log_odds(self, below: Array, above: Array) -> Array:
        cell, past = self._locate(below)
        start, slope = self._line(cell, np.array(False))
        return np.log(start + slope * past)

    def backward(self, below: Array, above: Array) -> Tails:
        running, upper = self.table.running, above < below
        first, level = self._first(upper), np.minimum(below, above)
        cell, last = np.zeros(first.shape, int), len(self.nodes) - 2
        # A binary search in every row at once, for the last cell that starts at or below the level.
        for power in reversed(range(last.bit_length())):
            further = np.minimum(cell + (1 << power), last)
            cell = np.where(running.take(first + further) <= level, further, cell)
        start, slope = self._line(cell, upper)
        rest = level - running.take(first + cell)
        past = 2 * rest / (start + np.sqrt(np.maximum(start**2 + 2 * slope * rest, 0)))
        return _both(self.nodes[cell] + past, upper)


def _both(tail: Array, upper: Array) -> Tails:
    tail = np.minimum(tail, 1)
    return np.where(upper, 1 - tail, tail), np.where(upper, tail, 1 - tail)
