"""What kind of response a column is: its lattice, its point masses and its support."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from condens.arrays import Array, Vector
from condens.distributions import Distribution, Measure
from condens.distributions.measure import LATTICE_TOLERANCE
from condens.distributions.reweighted import Truncated
from condens.distributions.rounded import Rounded
from condens.observations import Observations
from condens.state import stored

# The usual transforms of a rounded measurement or a count, each with its inverse.
TRANSFORMS: dict[str, tuple[Callable[[Vector], Vector], Callable[[Vector], Vector]]] = {
    "square root": (np.sqrt, np.square),
    "log": (np.log, np.exp),
    "log10": (np.log10, partial(np.power, 10.0)),
    "log2": (np.log2, np.exp2),
}


@stored("ocde.response_spec")
class ResponseSpec:
    """What is known of one response column before any model is fitted.

    Attributes
    ----------
    resolution
        The width of the cell that a recorded value stands for; 0 if the values are exact.
    lower, upper
        The support, ends included.
    from_instrument
        Whether the measure is a given instrument's, which then models any point masses itself.
    rounded_before
        The one of `TRANSFORMS` that the response is of a rounded number, if it is any. The
        resolution is then that number's.
    """

    measure: Measure
    resolution: float
    lower: float
    upper: float
    from_instrument: bool = False
    rounded_before: str | None = None

    def is_only_signed(self, y: Vector) -> bool:
        """Whether the support's one bound is a 0 that no value reaches, as by chance none may."""
        is_half_line = (self.lower, self.upper) in ((0, np.inf), (-np.inf, 0))
        return is_half_line and not self.measure.discrete and bool((y != 0).all())

    def cells(self, y: Vector) -> tuple[Vector, Vector]:
        """The finite ends of the interval that each value stands for."""
        low, high = y - self.resolution / 2, y + self.resolution / 2
        if self.rounded_before is not None:
            transform, inverse = TRANSFORMS[self.rounded_before]
            rounded = inverse(y)
            # A log's argument must stay above 0.
            low = transform(np.maximum(rounded - self.resolution / 2, rounded / 2))
            high = transform(rounded + self.resolution / 2)
        if self.measure.discrete:
            return low, high
        return np.maximum(low, self.lower), np.minimum(high, self.upper)

    def midpoints(self, y: Vector) -> Vector:
        """The middle of each value's cell, which the support may have cut short."""
        if not self.resolution:
            return y
        low, high = self.cells(y)
        return (low + high) / 2

    def open_cells(self, y: Vector) -> tuple[Vector, Vector]:
        """The `cells`, but one at an end of a discrete support takes in everything beyond it."""
        low, high = self.cells(y)
        if not self.measure.discrete:
            return low, high
        slack = LATTICE_TOLERANCE * self.resolution
        is_first = y - self.resolution < self.lower - slack
        is_last = y + self.resolution > self.upper + slack
        return np.where(is_first, -np.inf, low), np.where(is_last, np.inf, high)

    def as_recorded(self, observations: Observations, measure: Measure) -> Observations:
        """What the recorded values tell a distribution on this `measure`.

        To a continuous one, a rounded or discrete value is known only to lie within its cell.
        """
        if measure.has_point_masses or not self.resolution:
            return observations
        if self.measure.discrete and observations.is_censored:
            entry = None if observations.entry is None else self._cell_top(observations.entry)
            bounds = np.column_stack(self.open_cells(observations.y))
            censored = ~observations.is_exact
            bounds[censored] = self._cell_top(observations.limits[censored])
            return replace(observations, bounds=bounds, entry=entry)
        lower, upper = self.open_cells(observations.y)
        if observations.entry is not None:
            lower = np.maximum(lower, observations.entry)
        return observations.within(lower, upper)

    def _cell_top(self, y: Array) -> Array:
        """The edge between the values of a discrete response up to y, and those above it."""
        steps = np.floor(self.measure.steps(y) + LATTICE_TOLERANCE)
        edge = self.measure.origin + (steps + 0.5) * self.resolution
        # As in `open_cells`, an edge with no value of the support beyond it is open.
        to_a_value = (0.5 - LATTICE_TOLERANCE) * self.resolution
        edge = np.where(edge - to_a_value < self.lower, -np.inf, edge)
        return np.where(edge + to_a_value > self.upper, np.inf, edge)

    def truncate(self, distribution: Distribution) -> Distribution:
        """Confine a distribution to the support. For a discrete response, `discretise` does."""
        if self.measure.discrete or np.isinf([self.lower, self.upper]).all():
            return distribution
        return Truncated(distribution, self.lower, self.upper)

    def discretise(self, distribution: Distribution) -> Distribution:
        """Round a continuous distribution if the response is discrete."""
        if not self.measure.discrete or distribution.measure.discrete:
            return distribution
        return Rounded(distribution, self.measure, self.lower, self.upper)
