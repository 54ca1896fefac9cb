"""What an instrument gives the odds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.learners.neighbours import Neighbourhoods

# The sd of the noise added to a training row's location, as a fraction of the row's own scale.
JITTER = 0.3
# And that of the noise added to its log scale, which would give the response away likewise.
LOG_SCALE_JITTER = 0.1


@dataclass(frozen=True)
class InstrumentPrediction:
    """An instrument's distribution for some rows, and what it knows of them.

    Attributes
    ----------
    distribution
        What the odds multiply.
    uncorrected
        What a summary compares the estimate with: a user's instrument as it was before
        recalibration, or else the same as `distribution`.
    centre, scale
        In units of the response's standard deviation, or of its transform's.
    """

    distribution: Distribution
    uncorrected: Distribution
    centre: Vector
    scale: Vector
    neighbourhoods: Neighbourhoods | None = None

    def take(self, rows: Vector) -> Self:
        distributions = self.distribution[rows], self.uncorrected[rows]
        neighbourhoods = None if self.neighbourhoods is None else self.neighbourhoods.take(rows)
        return type(self)(*distributions, self.centre[rows], self.scale[rows], neighbourhoods)

    def features(self, x: Matrix) -> Matrix:
        """The inputs, followed by the centre, the log scale and any features of the neighbours."""
        columns = [x, self.centre, np.log(self.scale)]
        if self.neighbourhoods is not None:
            columns.append(self.neighbourhoods.features)
        return np.column_stack(columns)

    def training_features(self, x: Matrix, rng: np.random.Generator) -> Matrix:
        """The `features` of the training rows, whose held-out values must be `jittered`."""
        centre = jittered(self.centre, self.scale, rng)
        scale = self.scale * np.exp(LOG_SCALE_JITTER * rng.standard_normal(len(centre)))
        return replace(self, centre=centre, scale=scale).features(x)


def jittered(centre: Vector, scale: Vector, rng: np.random.Generator) -> Vector:
    """Hide a left-out prediction's last digits.

    Among rows with equal predictors, the one whose left-out prediction is lowest has the highest
    response, and a tree would learn to read that off.
    """
    return centre + JITTER * scale * rng.standard_normal(len(centre))
