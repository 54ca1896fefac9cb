"""A scipy distribution as a `Distribution`, each row with its own parameters."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions.base import Distribution
from condens.distributions.circular import nearest_turn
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
    def frozen(self) -> Any:
        return self.freeze(*np.ascontiguousarray(self.parameters.T))

    @property
    def scipy_name(self) -> str | None:
        """The name of a frozen scipy distribution whose shapes are its first `args`."""
        dist = getattr(self.frozen, "dist", None)
        return dist.name if dist is not None and len(self.frozen.args) >= dist.numargs else None

    def __len__(self) -> int:
        return len(self.parameters)

    def _take(self, rows: Vector) -> Parametric:
        return Parametric(self.freeze, self.parameters[rows], self.measure, self.contains)

    def _logpdf(self, y: Array) -> Array:
        frozen = self.frozen
        values = frozen.logpmf(y) if hasattr(frozen, "logpmf") else frozen.logpdf(y)
        return np.where(np.isfinite(y) & self.contains(y), values, -np.inf)

    def _cdf(self, y: Array) -> Array:
        return self.frozen.cdf(y)

    def _sf(self, y: Array) -> Array:
        return self.frozen.sf(y)

    def _ppf(self, p: Array) -> Array:
        y = self.frozen.ppf(p)
        # scipy puts a discrete distribution's 0 quantile one below its support.
        return np.maximum(y, self.frozen.support()[0]) if self.measure.discrete else y

    def _rvs(self, size: int, rng: np.random.Generator) -> Array:
        """scipy calls NumPy's generator if there is one, and otherwise inverts the CDF."""
        try:
            draws = np.asarray(self.frozen.rvs(size=(size, len(self)), random_state=rng), float)
        except (AttributeError, TypeError, ValueError):
            # A user's distribution need have no rvs(), and NumPy refuses counts beyond 2**63.
            return super()._rvs(size, rng)
        period = self.measure.period
        return nearest_turn(draws, self.mean(), period) if period else draws

    def mean(self) -> Array:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.array(self.frozen.mean(), float)

    def var(self) -> Array:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.array(self.frozen.var(), float)
