"""A base distribution times odds that are a function of its own probability transform."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property

import numpy as np

from condens.arrays import Array, Vector
from condens.distributions.base import Distribution
from condens.distributions.monotone import Monotone
from condens.distributions.tails import (
    FARTHEST,
    Tails,
    TwoTailed,
    between,
    invert,
    normal_score,
    normal_tails,
    tails,
)


class Reweighted(TwoTailed):
    """The CDF is ``forward(base.cdf(y))``, so quantiles are exact and need no grid in y."""

    def __init__(self, base: Distribution) -> None:
        self.base, self.measure = base, base.measure

    @abstractmethod
    def forward(self, below: Array, above: Array) -> Tails: ...

    @abstractmethod
    def backward(self, below: Array, above: Array) -> Tails: ...

    @abstractmethod
    def log_odds(self, below: Array, above: Array) -> Array:
        """The log of the derivative of `forward`."""

    def __len__(self) -> int:
        return len(self.base)

    def tails(self, y: Array) -> Tails:
        return self.forward(*tails(self.base, y))

    def invert(self, below: Array, above: Array) -> Array:
        if self.measure.discrete or self.measure.atoms:
            # A level that is exactly the top of a step must not round onto the next step.
            slack = np.where(above > 0, 1e-12 * np.minimum(below, above) + 4e-16 * below, 0)
            below, above = below - slack, above + slack
        return invert(self.base, *self.backward(below, above))

    def _logpdf(self, y: Array) -> Array:
        log_base, (below, above) = self.base.logpdf(y), tails(self.base, y)
        out = log_base + self.log_odds(below, above)
        massive = self.measure.discrete | np.isin(y, self.measure.atoms)
        if massive.any():
            mass, step = np.where(massive, np.exp(log_base), 0), self.measure.step
            start = self.tails(np.nextafter(y, -np.inf) if step is None else y - step)
            # The odds are constant over a sliver, whose difference of CDFs would cancel.
            wide = mass > np.maximum(1e-7 * np.minimum(below, above), 1e-290)
            out = np.where(wide, np.log(between(start, self.forward(below, above))), out)
        return out

    def _moment(self, values: Array, name: str) -> Array:
        """Quadrature would give a finite number where a heavy-tailed base has none."""
        root = self.base
        while isinstance(root, Reweighted):
            root = root.base
        if isinstance(root, TwoTailed):
            return values
        bounded = np.isfinite(self.ppf(np.array([[0.0], [1.0]]))).all(axis=0)
        return np.where(bounded | np.isfinite(own := getattr(root, name)()), values, own)

    def mean(self) -> Array:
        return self._moment(super().mean(), "mean")

    def var(self) -> Array:
        return self._moment(super().var(), "var")


class Truncated(Reweighted):
    """A continuous distribution given that it lies from `lower` to `upper`."""

    def __init__(self, base: Distribution, lower: float, upper: float) -> None:
        super().__init__(base)
        self.lower, self.upper = lower, upper

    def _take(self, rows: Vector) -> Truncated:
        return Truncated(self.base._take(rows), self.lower, self.upper)

    @cached_property
    def _ends(self) -> tuple[Tails, Tails, Array]:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            start, end = (tails(self.base, np.array([[y]])) for y in (self.lower, self.upper))
        return start, end, between(start, end)

    def forward(self, below: Array, above: Array) -> Tails:
        start, end, mass = self._ends
        point = below, above
        return np.minimum(between(start, point) / mass, 1), np.minimum(
            between(point, end) / mass, 1
        )

    def backward(self, below: Array, above: Array) -> Tails:
        start, end, mass = self._ends
        return start[0] + below * mass, end[1] + above * mass

    def log_odds(self, below: Array, above: Array) -> Array:
        return -np.log(self._ends[2])

    def invert(self, below: Array, above: Array) -> Array:
        return np.clip(super().invert(below, above), self.lower, self.upper)

    def _logpdf(self, y: Array) -> Array:
        inside = (y >= self.lower) & (y <= self.upper)
        return np.where(inside, self.base.logpdf(y) - np.log(self._ends[2]), -np.inf)


class Recalibrated(Reweighted):
    """The base's normal score passed through `correction` is standard normal."""

    def __init__(self, base: Distribution, correction: Monotone) -> None:
        super().__init__(base)
        self.correction = correction

    def _take(self, rows: Vector) -> Recalibrated:
        return Recalibrated(self.base._take(rows), self.correction)

    def forward(self, below: Array, above: Array) -> Tails:
        return normal_tails(self.correction(normal_score(below, above)))

    def backward(self, below: Array, above: Array) -> Tails:
        return normal_tails(self.correction.inverse(normal_score(below, above)))

    def log_odds(self, below: Array, above: Array) -> Array:
        score = np.clip(normal_score(below, above), -FARTHEST, FARTHEST)
        return self.correction.log_slope(score) + (score**2 - self.correction(score) ** 2) / 2
