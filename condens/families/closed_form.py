"""Families whose distribution is built from their own formulas, in place of scipy's."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from scipy import special

from condens.arrays import Array, Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.tails import Tails
from condens.errors import InputError
from condens.families.base import CompositeFamily

NORMAL_INTERQUARTILE_RANGE = 2 * special.ndtri(0.75)


class ClosedForm(CompositeFamily):
    """A family that defines `log_density`, `log_survival`, `quantile` and `moments`.

    The arguments of all four broadcast, and any parameter may be a single number.
    """

    def quantile(self, level: Tails, *parameters: Any, **named: Any) -> Array:
        """The point with these probabilities below and above it. Either may be 0."""
        raise NotImplementedError

    def moments(self, *parameters: Any, **named: Any) -> tuple[Array, Array]:
        """The mean and the variance. One that does not exist is infinite."""
        raise NotImplementedError

    def draws(
        self, rng: np.random.Generator, size: tuple[int, int], *parameters: Any, **named: Any
    ) -> Array:
        """Random values. By default they are quantiles at random levels."""
        below = rng.uniform(np.finfo(float).tiny, 1, size)
        return self.quantile((below, 1 - below), *parameters)

    def likeliest(self, y: Vector, starts: Iterable[Vector]) -> Vector:
        """The best of several starts. One far value can make a light tail hopeless as a start."""
        with np.errstate(all="ignore"):
            return max(starts, key=lambda start: self.log_density(y, *start).sum())

    def distributions(self, parameters: Matrix) -> Distribution:
        return FromFormulas(self, parameters)


class FromFormulas(Distribution):
    """The distributions of a `ClosedForm` family, one for each row of parameters."""

    def __init__(self, family: ClosedForm, parameters: Matrix) -> None:
        self.family, self.parameters, self.measure = family, parameters, family.support.measure

    @cached_property
    def _columns(self) -> list[Array]:
        """A parameter that all rows share is one number, so its special functions run once."""
        columns = np.ascontiguousarray(self.parameters.T, float)
        return [each[0] if len(each) and (each == each[0]).all() else each for each in columns]

    def __len__(self) -> int:
        return len(self.parameters)

    def _take(self, rows: Vector) -> FromFormulas:
        return FromFormulas(self.family, self.parameters[rows])

    def _for_each_row(self, values: Array) -> Array:
        return np.array(np.broadcast_to(values, (*np.shape(values)[:-1], len(self))), float)

    @np.errstate(all="ignore")
    def _logpdf(self, y: Array) -> Array:
        inside = self.family.support.contains(y) & np.isfinite(y)
        logs = self.family.log_density(np.where(inside, y, 1.0), *self._columns)
        return self._for_each_row(np.where(inside, logs, -np.inf))

    @np.errstate(all="ignore")
    def _log_survival(self, y: Array) -> Array:
        logs = self.family.log_survival(np.where(np.isinf(y), 1.0, y), *self._columns)
        return self._for_each_row(np.where(np.isinf(y), np.minimum(-y, 0), logs))

    def _cdf(self, y: Array) -> Array:
        return self._tails(y)[0]

    def _sf(self, y: Array) -> Array:
        return np.exp(self._log_survival(y))

    def _tails(self, y: Array) -> Tails:
        logs = self._log_survival(y)
        return np.abs(np.expm1(logs)), np.exp(logs)

    def _ppf(self, p: Array) -> Array:
        return self._invert(p, 1 - p)

    @np.errstate(all="ignore")
    def _invert(self, below: Array, above: Array) -> Array:
        return self._for_each_row(self.family.quantile((below, above), *self._columns))

    @np.errstate(all="ignore")
    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        return self.family.draws(rng, (size, len(self)), *self._columns)

    @np.errstate(all="ignore")
    def mean(self) -> Array:
        return self._for_each_row(self.family.moments(*self._columns)[0])

    @np.errstate(all="ignore")
    def var(self) -> Array:
        return self._for_each_row(self.family.moments(*self._columns)[1])


def known(
    name: str, value: float | None, low: float = -np.inf, high: float = np.inf
) -> float | None:
    """An option that gives a parameter its value, strictly between the limits; or None."""
    if value is None:
        return None
    if isinstance(value, bool) or not (isinstance(value, Real) and low < value < high):
        limits = [f" above {low:g}"] if np.isfinite(low) else []
        if np.isfinite(high):
            limits.append(f" below {high:g}")
        raise InputError(f"{name} must be a finite number{' and'.join(limits)}, not {value!r}.")
    return float(value)


def centre_and_spread(y: Vector) -> tuple[float, float]:
    """The median, and the standard deviation of a normal with the same quartiles. Never 0."""
    low, median, high = np.quantile(y, [0.25, 0.5, 0.75])
    spread = (high - low) / NORMAL_INTERQUARTILE_RANGE or np.mean(np.abs(y - median))
    return float(median), float(spread or 1.0)
