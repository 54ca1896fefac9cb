"""Split conformal prediction: the nominal level at which a model's regions really cover."""

from __future__ import annotations

from typing import Any

import numpy as np

from condens.arrays import Vector
from condens.distributions import Distribution, regions
from condens.errors import warn
from condens.observations import Observations
from condens.state import stored

# Regions are widened by this much, so that rounding cannot exclude a tied score.
SLACK = 1e-9
# The weight that a quantile must reach is lowered by this fraction, so that rounding cannot raise
# its rank.
RANK_TOLERANCE = 1e-12


def nearer_tails(distribution: Distribution, observations: Observations) -> Vector:
    """Return the `tails` of `Conformal`."""
    (_, at_or_above), (at_or_below, _) = distribution.pit_bounds(observations)
    return np.minimum(at_or_below, at_or_above)


@stored("conformal")
class Conformal:
    """How far out the calibration rows lay in their predicted distributions.

    Attributes
    ----------
    tails
        The smaller of P(Y <= y) and P(Y >= y): the largest tail that an interval can leave out
        on each side and still hold y.
    entries
        The level above which the highest-density region holds y. These are dear, so a function
        may stand for them until they are read: for a region, or to be saved or pickled.
    weights
        The rows' weights. The rows of a group share the weight of one.
    weights_column, new_weight
        The column that gives a predicted row its own weight, and the weight of a row without one.
    unit, n_units
        What the independent units are called, and their number.
    by
        The same scores within each group, if the coverage is to hold in each.
    """

    tails: Vector
    entries: Vector
    weights: Vector
    weights_column: str | None
    new_weight: float
    unit: str
    n_units: int
    by: ConformalGroups | None = None

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        return value() if name == "entries" and callable(value) else value

    @property
    def columns(self) -> list[str]:
        """The columns that it reads in a predicted row."""
        names = [self.weights_column, None if self.by is None else self.by.column]
        return [name for name in names if name is not None]

    def tails_for(self, level: float, new_weights: Vector, place: str = "") -> Vector:
        """The probability to leave out on each side, for a coverage of at least `level`."""
        tails = np.minimum(0.5, -self._quantiles(-self.tails, level, new_weights))
        tails = np.maximum(tails * (1 - SLACK) - np.finfo(float).eps, 0)
        self._warn_of_whole_line(level, new_weights, tails == 0, place)
        return tails

    def levels_for(self, level: float, new_weights: Vector, place: str = "") -> Vector:
        """The nominal level of a region that covers at least `level`."""
        nominal = self._quantiles(self.entries, level, new_weights) + SLACK
        whole_line = nominal >= regions.HIGHEST_LEVEL
        self._warn_of_whole_line(level, new_weights, whole_line, place)
        return np.where(whole_line, 1.0, nominal)

    def _quantiles(self, scores: Vector, level: float, new_weights: Vector) -> Vector:
        """The weighted quantile of the scores, when the new row's weight is put at infinity.

        That is the rule of Tibshirani, Barber, Candes and Ramdas (2019). With equal weights it is
        the ceil((n + 1) * level)-th smallest score.
        """
        order = np.argsort(scores)
        cumulative = self.weights[order].cumsum()
        needed = level * (cumulative[-1] + new_weights) * (1 - RANK_TOLERANCE)
        return np.append(scores[order], np.inf)[np.searchsorted(cumulative, needed)]

    def _warn_of_whole_line(
        self, level: float, new_weights: Vector, whole_line: Vector, place: str
    ) -> None:
        """`place` says which group these scores are of, if they are of one."""
        if not whole_line.any():
            return
        needed = int(np.ceil(level / (1 - level) - SLACK))
        if not np.isinf(self._quantiles(self.tails, level, new_weights[whole_line])).any():
            cause = "the model gave too many of its rows almost no probability; try another model"
        elif self.n_units < needed:
            cause = f"that needs at least {needed:,} {self.unit}, and it had {self.n_units:,}"
        else:
            cause = "a new row outweighs too many of its rows; give it more rows"
        where = "" if whole_line.all() else f" in {whole_line.sum():,} rows"
        if place:
            where += f" where {place}"
        warn(f"Only the whole line covers {100 * level:g}%{where} after conformalize(): {cause}.")


@stored("conformal_groups")
class ConformalGroups:
    """Mondrian conformal prediction: each value of a column has scores of its own.

    Attributes
    ----------
    column, column_type
        The column's name, and what it held, by which new rows are read.
    levels
        Its values, as text.
    scores
        Those of each level; and last those of the rows without a value, if there were any.
    """

    column: str
    column_type: str
    levels: tuple[str, ...]
    scores: tuple[Conformal, ...]

    @property
    def has_missing(self) -> bool:
        return len(self.scores) > len(self.levels)

    def place(self, k: int) -> str:
        """Describe the k-th group, as in "area = north"."""
        if k == len(self.levels):
            return f"{self.column} is missing"
        return f"{self.column} = {self.levels[k]}"
