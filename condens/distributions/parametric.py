"""Distributions of one family, each row with its own parameters."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions.base import Distribution, Measure
from condens.families.base import Family, Law, log_density
from condens.families.support import Support


def measure_of(support: Support, levels: int = 0) -> Measure:
    return Measure(
        step=1.0 if support.discrete else None,
        atoms=support.atoms,
        period=support.period,
        levels=levels,
        margins=tuple(measure_of(margin) for margin in support.margins),
        simplex=support.simplex,
    )


class Parametric(Distribution):
    """``freeze(*columns of parameters)`` gives the rows' law, which has its mass on `support`."""

    def __init__(
        self, freeze: Callable[..., Law], parameters: Matrix, support: Support, measure: Measure
    ) -> None:
        self.freeze, self.parameters = freeze, parameters
        self.support, self.measure = support, measure

    @classmethod
    def of(cls, family: Family, parameters: Matrix, measure: Measure | None = None) -> Parametric:
        support = family.support
        return cls(family.distribution, parameters, support, measure or measure_of(support))

    @cached_property
    def law(self) -> Law:
        return self.freeze(*np.ascontiguousarray(self.parameters.T))

    def __len__(self) -> int:
        return len(self.parameters)

    def _take(self, rows: Vector) -> Parametric:
        return Parametric(self.freeze, self.parameters[rows], self.support, self.measure)

    def _logpdf(self, y: Array) -> Array:
        return np.where(_inside(self.support, y), log_density(self.law, y), -np.inf)

    def _cdf(self, y: Array) -> Array:
        return self.law.cdf(y)

    def _sf(self, y: Array) -> Array:
        return self.law.sf(y)

    def _ppf(self, p: Array) -> Array:
        y = self.law.ppf(p)
        # scipy puts a discrete distribution's 0 quantile one below its support.
        return np.maximum(y, self.law.support()[0]) if self.measure.discrete else y

    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        if self.measure.margins:
            return self.law.rvs((size, len(self)), rng)
        return super()._rvs(size, rng)

    def _moment(self, name: str) -> Array:
        if self.measure.margins:
            columns = range(len(self.measure.margins))
            return np.column_stack([self.margin(j)._moment(name) for j in columns])
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.array(getattr(self.law, name)(), float)

    def mean(self) -> Array:
        return self._moment("mean")

    def var(self) -> Array:
        return self._moment("var")

    def margin(self, column: int) -> Parametric:
        if not self.measure.margins:
            super().margin(column)
        return Parametric(
            lambda *parameters: self.freeze(*parameters).margin(column),
            self.parameters,
            self.support.margins[column],
            self.measure.margins[column],
        )


def _inside(support: Support, y: Array) -> Array:
    margins = [_inside(margin, y[..., j]) for j, margin in enumerate(support.margins)]
    return np.all(margins or [np.isfinite(y)], 0) & support.contains(y)
