"""Split conformal prediction: the nominal level at which a model's regions really cover."""

from __future__ import annotations

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution, regions
from condens.errors import warn
from condens.state import stored

# Regions are widened by this much, so that rounding cannot exclude a tied score.
SLACK = 1e-9


def conformity(distribution: Distribution, y: Vector) -> Matrix:
    """Return each row's `tails` and `entries`, as `Conformal` defines them, in two columns."""
    tails = np.minimum(distribution.cdf(y), distribution.sf(y) + distribution.mass(y))
    return np.column_stack([tails, regions.entry_level(distribution, y)])


@stored("conformal")
class Conformal:
    """How far out the calibration rows lay in their predicted distributions.

    Attributes
    ----------
    tails
        The smaller of P(Y <= y) and P(Y >= y): the largest tail that an interval can leave out
        on each side and still hold y.
    entries
        The level above which the highest-density region holds y.
    """

    tails: Vector
    entries: Vector
    weights: Vector

    def tail(self, level: float) -> float:
        """The probability to leave out on each side, for a coverage of at least `level`."""
        tail = min(0.5, -self._bound(-self.tails, level))
        tail = tail * (1 - SLACK) - np.finfo(float).eps
        return tail if tail > 0 else self._unbounded(level, 0.0)

    def region_level(self, level: float) -> float:
        """The nominal level of a region that covers at least `level`."""
        nominal = self._bound(self.entries, level) + SLACK
        return nominal if nominal < regions.HIGHEST_LEVEL else self._unbounded(level, 1.0)

    def _bound(self, scores: Vector, level: float) -> float:
        """The ceil((n + 1) * level)-th smallest score, or infinity if there are too few."""
        order = np.argsort(scores)
        counted = self.weights[order].cumsum()
        # The new row counts as the lightest one: as one row where weights are counts of rows,
        # and so that multiplying all weights by 100 does not claim 100 times the evidence.
        needed = level * (counted[-1] + self.weights.min()) * (1 - 1e-12)
        rank = np.searchsorted(counted, needed)
        return float(scores[order[rank]]) if rank < len(scores) else np.inf

    def _unbounded(self, level: float, value: float) -> float:
        if np.isinf(self._bound(self.entries, level)):
            needed = int(np.ceil(level / (1 - level) - SLACK))
            cause = f"that needs at least {needed:,} rows, and it had {len(self.tails):,}"
        else:
            cause = "the model gave too many of its rows almost no probability; try another model"
        warn(f"Only the whole line covers {100 * level:g}% after conformalize(): {cause}.")
        return value
