"""The proportional-odds family, for an ordered factor."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from scipy import special

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.finite import FiniteDistribution
from condens.errors import InputError
from condens.families.base import CompositeFamily, Family
from condens.families.registry import register
from condens.families.support import ORDERED
from condens.observations import Observations

# The search for the thresholds takes time that grows as the square of their number.
MAX_LEVELS = 30
# A leaf whose rows all have the first or the last level has no finite MLE. It counts as such when
# its location is this far beyond the thresholds, where all other levels have 1 chance in a million.
BEYOND_THRESHOLDS = 14.0


@register
class Ordinal(CompositeFamily):
    """Proportional odds, as MASS's polr: logit P(Y <= level) = that level's threshold - location.

    Each leaf has its own `location`. All leaves share the thresholds, of which the first is 0.

    Parameters
    ----------
    levels : tuple of str, optional
        The names of the levels. A model fills them in from the response.
    values : tuple of float, optional
        The number that stands for each level, which is filled in likewise.

    See Also
    --------
    Categorical : For a separate probability of each level in each leaf.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.Ordinal().mle([1, 2, 2, 3])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'location': 1.1, '1|2': 0.0, '2|3': 2.2}
    """

    name = "ordinal"
    aliases = ("polr", "proportional_odds")
    support = ORDERED

    def __init__(self, levels: tuple[str, ...] = (), values: tuple[float, ...] = ()) -> None:
        self.levels, self.values = tuple(levels), tuple(values)

    def for_sample(self, sample: Observations) -> Family:
        if sample.is_vector or not sample.is_whole:
            return super().for_sample(sample)
        values = sample.distinct.tolist()
        if len(values) > MAX_LEVELS:
            raise InputError(
                f'family "ordinal" takes up to {MAX_LEVELS} levels, but {sample.names[0]} has '
                f'{len(values):,}.\nMerge neighbouring ones, or use family="auto".'
            )
        levels = (sample.levels[int(each)] if sample.levels else f"{each:.0f}" for each in values)
        return Ordinal(tuple(levels), tuple(values))

    @property
    def fixed(self) -> tuple[str, ...]:
        """The thresholds, each named for the levels that it parts."""
        return tuple(f"{lower}|{upper}" for lower, upper in pairwise(self.levels))

    @property
    def given(self) -> dict[str, float]:
        return dict.fromkeys(self.fixed[:1], 0.0)

    @property
    def parameters(self) -> tuple[str, ...]:
        return ("location", *self.fixed)

    @property
    def links(self) -> tuple[str, ...]:
        return ("identity",) * len(self.parameters)

    def start(self, y: Vector) -> Vector:
        # Half a row at each level keeps the thresholds apart.
        counts = (y[:, None] == np.array(self.values)).sum(axis=0) + 0.5
        logits = special.logit(counts.cumsum()[:-1] / counts.sum())
        return np.append(0, logits) - logits[:1].sum()

    def log_density(self, y: Vector, *parameters: Vector) -> Vector:
        location, *thresholds = parameters
        position = np.searchsorted(self.values, y)
        edges = np.array(np.broadcast_arrays(-np.inf, *thresholds, np.inf))
        edges = np.where((np.diff(edges, axis=0) > 0).all(axis=0), edges, np.nan)
        rows = (np.arange(len(y)),) if edges.ndim > 1 else ()
        return _log_between(edges[(position, *rows)], edges[(position + 1, *rows)], location)

    def distributions(self, parameters: Matrix) -> Distribution:
        edges = np.pad(parameters[:, 1:], ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
        logs = _log_between(edges[:, :-1], edges[:, 1:], parameters[:, :1])
        return FiniteDistribution(np.array(self.values), np.exp(logs), self.support.measure)

    def on_boundary(self, parameters: Matrix) -> Vector:
        location, last_threshold = parameters[:, 0], parameters[:, -1]
        return np.maximum(-location, location - last_threshold) > BEYOND_THRESHOLDS

    @classmethod
    def automatic(cls) -> None:
        return None


def _log_between(lower: Matrix, upper: Matrix, location: Matrix) -> Matrix:
    """The log of a logistic distribution's probability between two thresholds; NaN if they cross.

    It is F(upper) * (1 - F(lower)) * (1 - exp(lower - upper)), in which nothing cancels.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        tails = special.log_expit(upper - location) + special.log_expit(location - lower)
        return tails + np.log(-np.expm1(lower - upper))
