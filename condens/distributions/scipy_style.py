"""A `Distribution` with the shapes of a frozen scipy distribution, for users of a family."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from condens.arrays import Array
from condens.distributions.base import Distribution
from condens.limits import check_result_size


@dataclass(frozen=True)
class ScipyStyle:
    """The distributions `rows`, laid out in the `shape` of the parameters that gave them.

    Points broadcast against that shape, so single parameters and a single point give a number.
    """

    rows: Distribution
    shape: tuple[int, ...]

    def _at(self, method: Callable[[Distribution, Array], Array], points: ArrayLike) -> Array:
        points = np.asarray(points, float)
        coordinates = points.shape[-1:] if self.rows.measure.margins else ()
        shape = np.broadcast_shapes(points.shape[: points.ndim - len(coordinates)], self.shape)
        check_result_size(math.prod(shape), 1)
        paired = np.broadcast_to(points, shape + coordinates).reshape(-1, *coordinates)
        return method(self._spread(shape), paired).reshape(shape)[()]

    def _spread(self, shape: tuple[int, ...]) -> Distribution:
        """One distribution for each entry of an array of this shape."""
        positions = np.arange(len(self.rows)).reshape(self.shape)
        return self.rows[np.broadcast_to(positions, shape).ravel()]

    def _shaped(self, values: Array) -> Array:
        return values.reshape(self.shape + values.shape[1:])[()]

    def logpdf(self, y: ArrayLike) -> Array:
        return self._at(Distribution.logpdf, y)

    logpmf = logpdf

    def cdf(self, y: ArrayLike) -> Array:
        return self._at(Distribution.cdf, y)

    def sf(self, y: ArrayLike) -> Array:
        return self._at(Distribution.sf, y)

    def ppf(self, p: ArrayLike) -> Array:
        return self._at(Distribution.ppf, p)

    def support(self) -> tuple[Array, Array]:
        return self.ppf(0), self.ppf(1)

    def mean(self) -> Array:
        return self._shaped(self.rows.mean())

    def var(self) -> Array:
        return self._shaped(self.rows.var())

    def rvs(self, size: int | tuple[int, ...], random_state: np.random.Generator) -> Array:
        shape = np.broadcast_shapes(size, self.shape)
        check_result_size(math.prod(shape), len(self.rows.measure.columns))
        draws = self._spread(shape).rvs(None, random_state)
        return draws.reshape(shape + draws.shape[1:])

    def margin(self, column: int) -> ScipyStyle:
        return ScipyStyle(self.rows.margin(column), self.shape)
