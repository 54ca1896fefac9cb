"""A smooth increasing map of the line, with its inverse in closed form."""

from __future__ import annotations

import numpy as np

from condens.arrays import Array, Vector
from condens.state import stored

# A knot that rises by less than this would leave a cell too flat to invert.
LEAST_RISE = 1e-12


@stored("monotone")
class Monotone:
    """The rational quadratic spline through points with given slopes, straight beyond them.

    Unlike a cubic, it increases whatever the slopes are, and one square root inverts it. At the
    fraction a of a cell, whose end slopes are l and r times its chord's, it has risen by the
    fraction ``(a**2 + l a (1 - a)) / (1 + (l + r - 2) a (1 - a))`` of the cell's rise.
    """

    knots: Vector
    values: Vector
    slopes: Vector

    @classmethod
    def line(cls, origin: float, unit: float) -> Monotone:
        """``(x - origin) / unit``."""
        return cls(np.array([origin, origin + unit]), np.arange(2.0), np.full(2, 1 / unit))

    @classmethod
    def through(cls, knots: Vector, values: Vector, slopes: Vector) -> Monotone:
        """Build the spline from sorted points, skipping those that rounding has made useless."""
        usable = np.isfinite(values) & np.isfinite(slopes) & (slopes > 0)
        knots, values, slopes = knots[usable], values[usable], slopes[usable]
        rising = (np.diff(knots) > 0) & (
            values[1:] > np.maximum.accumulate(values)[:-1] + LEAST_RISE
        )
        kept = np.r_[True, rising]
        return cls(knots[kept], values[kept], slopes[kept])

    def __call__(self, x: Array) -> Array:
        inside = np.clip(x, self.knots[0], self.knots[-1])
        cell = _cell(self.knots, inside)
        width, rise, left, right = self._shape(cell)
        a = (inside - self.knots[cell]) / width
        both = a * (1 - a)
        fraction = (a * a + left * both) / (1 + (left + right - 2) * both)
        beyond = (x - inside) * np.where(x < inside, self.slopes[0], self.slopes[-1])
        return self.values[cell] + rise * fraction + beyond

    def log_slope(self, x: Array) -> Array:
        inside = np.clip(x, self.knots[0], self.knots[-1])
        cell = _cell(self.knots, inside)
        width, rise, left, right = self._shape(cell)
        a = (inside - self.knots[cell]) / width
        both = a * (1 - a)
        top = right * a * a + 2 * both + left * (1 - a) ** 2
        return np.log(rise / width * top / (1 + (left + right - 2) * both) ** 2)

    def inverse(self, value: Array) -> Array:
        inside = np.clip(value, self.values[0], self.values[-1])
        cell = _cell(self.values, inside)
        width, rise, left, right = self._shape(cell)
        fraction = (inside - self.values[cell]) / rise
        # The root as a ratio of sums of like sign, which neither cancels nor leaves the cell.
        lean = left * (1 - fraction) - right * fraction
        root = np.sqrt(lean * lean + 4 * fraction * (1 - fraction)) + np.abs(lean)
        a = np.where(
            lean >= 0, 2 * fraction / (2 * fraction + root), root / (root + 2 * (1 - fraction))
        )
        beyond = (value - inside) / np.where(value < inside, self.slopes[0], self.slopes[-1])
        return self.knots[cell] + width * a + beyond

    def _shape(self, cell: Array) -> tuple[Array, Array, Array, Array]:
        """Each cell's width and rise, and its end slopes as multiples of its chord's."""
        width, rise = np.diff(self.knots), np.diff(self.values)
        left, right = self.slopes[:-1] * width / rise, self.slopes[1:] * width / rise
        return width[cell], rise[cell], left[cell], right[cell]


def _cell(edges: Vector, x: Array) -> Array:
    return np.searchsorted(edges[1:-1], x, side="right")
