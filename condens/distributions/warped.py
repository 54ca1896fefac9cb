"""A location-scale distribution on a transformed response."""

from __future__ import annotations

import numpy as np

from condens.arrays import Array, Vector
from condens.distributions.measure import Measure
from condens.distributions.monotone import Monotone
from condens.distributions.tails import LOG_ROOT_TWO_PI, Tails, normal_score, normal_tails
from condens.distributions.two_tailed import TwoTailed


class Warped(TwoTailed):
    """``shape((transform(Y) - location) / scale)`` is standard normal."""

    measure = Measure()

    def __init__(
        self, transform: Monotone, shape: Monotone, location: Vector, scale: Vector
    ) -> None:
        self.transform, self.shape, self.location, self.scale = transform, shape, location, scale

    def __len__(self) -> int:
        return len(self.location)

    def _take(self, rows: Vector) -> Warped:
        return Warped(self.transform, self.shape, self.location[rows], self.scale[rows])

    def _residual(self, y: Array) -> Array:
        return (self.transform(y) - self.location) / self.scale

    def _tails(self, y: Array) -> Tails:
        return normal_tails(self.shape(self._residual(y)))

    def _invert(self, below: Array, above: Array) -> Array:
        residual = self.shape.inverse(normal_score(below, above))
        return self.transform.inverse(self.location + self.scale * residual)

    def _logpdf(self, y: Array) -> Array:
        residual = self._residual(y)
        slope = self.shape.log_slope(residual) + self.transform.log_slope(y) - np.log(self.scale)
        return slope - self.shape(residual) ** 2 / 2 - LOG_ROOT_TWO_PI
