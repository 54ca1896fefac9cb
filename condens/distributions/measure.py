"""What kind of mass a response has: a density, probabilities on a lattice, or some of each."""

from __future__ import annotations

import numpy as np

from condens.arrays import Array
from condens.state import stored

# How far from a lattice point, in steps, a number may lie and still be that point.
LATTICE_TOLERANCE = 1e-6


@stored("measure")
class Measure:
    """What a density is taken with respect to. Log densities compare only on equal measures.

    Attributes
    ----------
    step, origin
        With a step, the response is discrete on ``origin + k * step`` and every density is a
        probability. Without one, a density is per unit of length.
    atoms
        The points of an otherwise continuous response whose density is a probability.
    period
        The length of the circle, for an angle.
    levels
        The number of levels of a factor, which are coded 0, 1, ... with a step of 1.
    margins
        The measure of each column of a vector response.
    simplex
        Whether the columns sum to 1, so that the density is that of all but the last.
    has_limits
        Whether each row of a continuous response can also have point masses at limits of its own.
    """

    step: float | None = None
    origin: float = 0.0
    atoms: tuple[float, ...] = ()
    period: float | None = None
    levels: int = 0
    margins: tuple[Measure, ...] = ()
    simplex: bool = False
    has_limits: bool = False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Measure) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    @property
    def discrete(self) -> bool:
        return self.step is not None

    @property
    def ordered(self) -> bool:
        """Whether the response is one number, so that it has a CDF and quantiles."""
        return not (self.levels or self.margins)

    @property
    def columns(self) -> tuple[Measure, ...]:
        """The measure of each column of a vector response; or else this one alone."""
        return self.margins or (self,)

    @property
    def has_point_masses(self) -> bool:
        """Whether any one value has a probability of its own."""
        return self.discrete or bool(self.atoms) or self.has_limits

    def has_mass(self, y: Array) -> Array:
        """Whether the density at each point is a probability; for a vector, in each column."""
        if self.margins:
            columns = [margin.has_mass(y[..., j]) for j, margin in enumerate(self.margins)]
            return np.stack(columns, axis=-1)
        return self.discrete | np.isin(y, self.atoms)

    def steps(self, y: Array | float) -> Array:
        """How many steps of the lattice each point lies above the origin."""
        assert self.step is not None
        return (np.asarray(y) - self.origin) / self.step

    def nearest(self, y: Array) -> Array:
        """Round points to the lattice. Without one, they stay as they are."""
        if self.step is None:
            return y
        return self.origin + self.step * np.rint(self.steps(y))

    def on_lattice(self, y: Array) -> Array:
        steps = self.steps(y)
        return np.abs(steps - np.rint(steps)) <= LATTICE_TOLERANCE
