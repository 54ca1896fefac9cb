"""What kind of response a column is: its lattice, its point masses and its support."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from condens.arrays import Array, Vector
from condens.distributions import Distribution, Measure
from condens.distributions.measure import LATTICE_TOLERANCE
from condens.distributions.reweighted import Truncated
from condens.distributions.rounded import Rounded
from condens.observations import Observations
from condens.state import stored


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
    """

    measure: Measure
    resolution: float
    lower: float
    upper: float
    from_instrument: bool = False

    def cells(self, y: Vector) -> tuple[Vector, Vector]:
        """The finite ends of the interval that each value stands for."""
        low, high = y - self.resolution / 2, y + self.resolution / 2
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
