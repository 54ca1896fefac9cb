"""A scipy distribution as a `Distribution`, each row with its own parameters."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions.base import Distribution
from condens.distributions.measure import Measure


class ScipyFrozen(Protocol):
    """What is used of a frozen scipy distribution, beside its `logpdf` or `logpmf`."""

    def cdf(self, y: Any, /) -> Any: ...
    def sf(self, y: Any, /) -> Any: ...
    def ppf(self, p: Any, /) -> Any: ...
    def mean(self) -> Any: ...
    def var(self) -> Any: ...
    def support(self) -> Any: ...


class Parametric(Distribution):
    """The rows' distributions are ``freeze(*columns of parameters)``.

    `contains` marks the points of the support. Elsewhere the density is 0, even at an end where
    scipy gives a limit, such as a gamma's pole at 0.
    """

    def __init__(
        self,
        freeze: Callable[..., ScipyFrozen],
        parameters: Matrix,
        measure: Measure,
        contains: Callable[[Array], Array] = np.isfinite,
    ) -> None:
        self.freeze, self.parameters = freeze, parameters
        self.measure, self.contains = measure, contains

    @cached_property
    def _frozen(self) -> Any:
        return self.freeze(*np.ascontiguousarray(self.parameters.T))

    def __len__(self) -> int:
        return len(self.parameters)

    def _take(self, rows: Vector) -> Parametric:
        return Parametric(self.freeze, self.parameters[rows], self.measure, self.contains)

    def _logpdf(self, y: Array) -> Array:
        frozen = self._frozen
        values = frozen.logpmf(y) if hasattr(frozen, "logpmf") else frozen.logpdf(y)
        return np.where(np.isfinite(y) & self.contains(y), values, -np.inf)

    def _cdf(self, y: Array) -> Array:
        return self._frozen.cdf(y)

    def _sf(self, y: Array) -> Array:
        return self._frozen.sf(y)

    def _ppf(self, p: Array) -> Array:
        y = self._frozen.ppf(p)
        # scipy puts a discrete distribution's 0 quantile one below its support.
        return np.maximum(y, self._frozen.support()[0]) if self.measure.discrete else y

    def mean(self) -> Array:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.array(self._frozen.mean(), float)

    def var(self) -> Array:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.array(self._frozen.var(), float)
