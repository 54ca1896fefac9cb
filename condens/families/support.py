"""The sets of values that families can model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from condens.arrays import Array
from condens.families.sample import sums_to_one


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


REAL = Support("{y} to be a number", np.isfinite)
POSITIVE = Support("{y} > 0", lambda y: y > 0)
NON_NEGATIVE = Support("{y} >= 0", lambda y: y >= 0)
UNIT = Support("0 < {y} < 1", lambda y: (y > 0) & (y < 1))
WHOLE = Support("{y} to be a factor or whole numbers", lambda y: y == np.floor(y), discrete=True)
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
