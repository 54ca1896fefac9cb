"""The PITs, or values of the instrument's CDF, at which the odds are evaluated.

Between two points of the grid, the odds are linear in the PIT.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import special

from condens.arrays import Matrix, Vector
from condens.distributions.tilted import spaced_levels

SIZE = 129
GRID = spaced_levels(SIZE)
WIDTHS = np.diff(GRID)
# The odds integrate to ``odds @ TRAPEZOID_WEIGHTS``.
TRAPEZOID_WEIGHTS = (np.r_[0, WIDTHS] + np.r_[WIDTHS, 0]) / 2
# The two ends would be infinite responses, so their odds are taken from this far inside.
END_MARGIN = GRID[1] / 4
INTERIOR_GRID = np.clip(GRID, END_MARGIN, 1 - END_MARGIN)
SCORES = special.ndtri(INTERIOR_GRID)
# Trees are slow to evaluate and are smoothed anyway, so they skip every other point.
COARSE_POSITIONS = np.arange(0, SIZE, 2)
# An exact response is given an interval of PITs with this half width.
LEAST_HALF_WIDTH = 1e-9
# A censored row's PIT is drawn from this many even points of its interval.
POINTS_TO_DRAW_FROM = 32


def interior(pits: Matrix) -> Matrix:
    return np.clip(pits, END_MARGIN, 1 - END_MARGIN)


def nearest_positions(pits: Matrix) -> Matrix:
    """The position in the grid of the point nearest to each PIT."""
    return np.rint(np.interp(pits, GRID, np.arange(SIZE))).astype(int)


@dataclass(frozen=True)
class PitIntervals:
    """The least and the greatest PIT that each row can have. They differ for a rounded response.

    A censored or truncated response also has the PIT that each row had to exceed, which may be 0.
    """

    lower: Vector
    upper: Vector
    entry: Vector | None = None

    @property
    def widths(self) -> Vector:
        return self.upper - self.lower

    @cached_property
    def averaging(self) -> Matrix:
        """Rows by grid points: ``odds @ row`` is the mean of the odds over that row's interval."""
        middle = np.clip((self.lower + self.upper) / 2, LEAST_HALF_WIDTH, 1 - LEAST_HALF_WIDTH)
        half = np.maximum(self.widths / 2, LEAST_HALF_WIDTH)
        weights = np.zeros((len(middle), SIZE), np.float32)
        for cell, (start, width) in enumerate(zip(GRID[:-1], WIDTHS, strict=True)):
            # The interval covers this cell from a to b, as fractions of its width.
            a = np.clip((middle - half - start) / width, 0, 1)
            b = np.clip((middle + half - start) / width, 0, 1)
            fraction = (b - a) * width / (2 * half)
            weights[:, cell] += fraction * (1 - (a + b) / 2)
            weights[:, cell + 1] += fraction * (a + b) / 2
        return weights

    @cached_property
    def _possible(self) -> PitIntervals | None:
        """The PITs at which each row would have been seen, unless that is all of them."""
        if self.entry is None or not self.entry.any():
            return None
        return PitIntervals(self.entry, np.ones(len(self.entry)))

    def take(self, rows: Vector) -> PitIntervals:
        entry = None if self.entry is None else self.entry[rows]
        return PitIntervals(self.lower[rows], self.upper[rows], entry)

    def observed(self, odds: Matrix) -> Vector:
        """Each row's odds at its own response."""
        return np.einsum("ij,ij->i", odds, self.averaging)

    def expected(self, odds: Matrix) -> Vector:
        """The mean odds of a draw from the instrument that exceeds the row's entry."""
        return odds @ TRAPEZOID_WEIGHTS if self._possible is None else self._possible.observed(odds)

    def gains(self, log_odds: Matrix) -> Vector:
        """Each row's log-likelihood under the normalised odds, less that under the instrument."""
        odds = np.exp(log_odds)
        return np.log(self.observed(odds) / self.expected(odds))

    def draw(self, log_odds: Matrix, rng: np.random.Generator) -> Vector:
        """A PIT in each row's interval. If that may be wide, its density is the odds'."""
        if self.entry is None:
            return self.lower + rng.random(len(self.lower)) * self.widths
        fractions = (
            np.arange(POINTS_TO_DRAW_FROM) + rng.random((len(log_odds), 1))
        ) / POINTS_TO_DRAW_FROM
        points = self.lower[:, None] + fractions * self.widths[:, None]
        at_points = np.take_along_axis(log_odds, nearest_positions(points), axis=1)
        chosen = (at_points + rng.gumbel(size=points.shape)).argmax(axis=1)
        return points[np.arange(len(points)), chosen]


@cache
def smoother(bandwidth: float) -> Matrix:
    """``table @ smoother`` takes values at the `COARSE_POSITIONS` to the whole grid.

    It is a Gaussian kernel smoother, whose bandwidth is in points of the grid.
    """
    gaps = (COARSE_POSITIONS[:, None] - np.arange(SIZE)) / bandwidth
    kernel = np.exp(-(gaps**2) / 2)
    return kernel / kernel.sum(axis=0)
