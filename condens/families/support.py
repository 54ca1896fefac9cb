"""The sets of values that families can model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from condens.arrays import Array
from condens.distributions import Measure
from condens.rounding import sums_to_one


@dataclass(frozen=True)
class Support:
    """Where a family has its mass, and what kind of mass it is.

    Two supports are equal when their densities are on one measure, so that they can compete.

    Attributes
    ----------
    condition
        What a response must satisfy, for messages, with ``{y}`` for its name.
    contains
        Says for each row whether it does.
    discrete
        Whether the family gives probabilities of whole numbers instead of densities.
    atoms
        The points at which an otherwise continuous family gives a probability.
    period
        The length of the circle, for angles.
    margins
        For a vector response, the support of each column.
    simplex
        Whether the columns sum to 1.
    """

    condition: str = field(compare=False)
    contains: Callable[[Array], Array] = field(compare=False)
    discrete: bool = False
    atoms: tuple[float, ...] = ()
    period: float | None = None
    margins: tuple[Support, ...] = ()
    simplex: bool = False

    @property
    def measure(self) -> Measure:
        return Measure(
            step=1.0 if self.discrete else None,
            atoms=self.atoms,
            period=self.period,
            margins=tuple(margin.measure for margin in self.margins),
            simplex=self.simplex,
        )

    @property
    def all_discrete(self) -> bool:
        """Whether the response, or every column of it, gets probabilities."""
        return all(each.discrete for each in self.margins or (self,))

    def contains_vector(self, y: Array) -> Array:
        """Whether each point of a vector response meets this condition and its margins'."""
        inside = self.contains(y) & np.isfinite(y).all(axis=-1)
        for j, margin in enumerate(self.margins):
            inside = inside & margin.contains(y[..., j])
        return inside


REAL = Support("{y} to be a number", np.isfinite)
POSITIVE = Support("{y} > 0", lambda y: y > 0)
NON_NEGATIVE = Support("{y} >= 0", lambda y: y >= 0)
UNIT = Support("0 < {y} < 1", lambda y: (y > 0) & (y < 1))
WHOLE = Support("{y} to be a factor or whole numbers", lambda y: y == np.floor(y), discrete=True)
ORDERED = Support("{y} to be an ordered factor or whole numbers", WHOLE.contains, discrete=True)
CLOSED_UNIT = Support("0 <= {y} <= 1", lambda y: (y >= 0) & (y <= 1), atoms=(0.0, 1.0))
COUNTS = Support("{y} to be 0, 1, 2, ...", lambda y: (y >= 0) & (y == np.floor(y)), discrete=True)
BINARY = Support("{y} to be 0 or 1", lambda y: (y == 0) | (y == 1), discrete=True)
ANGLES = Support(
    "{y} in radians, between -2 pi and 2 pi", lambda y: np.abs(y) < 6.29, period=2 * np.pi
)


def with_zero(support: Support) -> Support:
    """A support and a point mass at 0."""
    condition = support.condition + " or {y} = 0"
    return Support(condition, lambda y: (y == 0) | support.contains(y), atoms=(0.0,))


def vector(margins: tuple[Support, ...], simplex: bool = False) -> Support:
    """The support of a vector response. Only the sum is its own; each margin has a condition."""
    contains = sums_to_one if simplex else lambda y: np.ones(y.shape[:-1], bool)
    return Support("{y} to sum to 1 in each row", contains, margins=margins, simplex=simplex)
