"""What an instrument gives the classifier."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.reweighted import Truncated
from condens.distributions.tails import tails
from condens.models.ocde.learners.neighbours import Nearby
from condens.models.ocde.reading import Reading

# How much of a row's own scale is added as noise to its location, when that serves as an input.
BLUR = 0.3


@dataclass(frozen=True)
class Placed:
    """An instrument's distribution for some rows, and what it knows of them.

    Attributes
    ----------
    centre, scale
        In units of the response's standard deviation, or of its transform's.
    """

    distribution: Distribution
    centre: Vector
    scale: Vector
    nearby: Nearby | None = None

    def features(self, x: Matrix, rng: np.random.Generator | None = None) -> Matrix:
        """The inputs with this knowledge added. Training rows are to pass `rng`."""
        centre = self.centre if rng is None else blurred(self.centre, self.scale, rng)
        columns = [x, centre, np.log(self.scale)]
        return np.column_stack(columns + ([] if self.nearby is None else [self.nearby.features]))


def blurred(centre: Vector, scale: Vector, rng: np.random.Generator) -> Vector:
    """Hide a left-out prediction's last digits.

    Among rows with equal predictors, the one whose left-out prediction is lowest has the highest
    response, and a tree would learn to read that off.
    """
    return centre + BLUR * scale * rng.standard_normal(len(centre))


def bounded(distribution: Distribution, reading: Reading) -> Distribution:
    """Confine a continuous distribution to the support. A discrete one is confined by rounding."""
    if reading.measure.discrete or np.isinf([reading.lower, reading.upper]).all():
        return distribution
    return Truncated(distribution, reading.lower, reading.upper)


def open_cells(reading: Reading, y: Vector) -> tuple[Vector, Vector]:
    """Each row's cell, which at the end of a discrete support takes in all beyond it."""
    low, high = reading.cells(y)
    if not reading.measure.discrete:
        return low, high
    step = reading.resolution
    first, last = y - step < reading.lower - step / 1e6, y + step > reading.upper + step / 1e6
    return np.where(first, -np.inf, low), np.where(last, np.inf, high)


def observed_levels(distribution: Distribution, reading: Reading, y: Vector) -> Matrix:
    """The CDF at the two ends of each row's cell or point mass: 2 by rows."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if distribution.measure.discrete or distribution.measure.atoms:
            top = distribution.cdf(y)
            return np.array([np.maximum(top - distribution.mass(y), 0), top])
        return np.clip(tails(distribution, np.array(open_cells(reading, y)))[0], 0, 1)
