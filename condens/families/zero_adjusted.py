"""A point mass at 0 beside a family for the positive values."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.families.base import Family, Law
from condens.families.counts import Bernoulli
from condens.families.positive import Gamma, Lognormal
from condens.families.registry import register
from condens.families.shares import Beta
from condens.families.support import Support, with_zero
from condens.families.terms import Term


class _ZeroOr:
    """0 with probability `zero`, and otherwise a draw from `rest`."""

    def __init__(self, zero: Array, rest: Law) -> None:
        self.zero, self.rest = zero, rest

    def logpdf(self, y: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(y == 0, np.log(self.zero), np.log1p(-self.zero) + self.rest.logpdf(y))

    def cdf(self, y: Array) -> Array:
        return self.zero * (y >= 0) + (1 - self.zero) * self.rest.cdf(y)

    def sf(self, y: Array) -> Array:
        return self.zero * (y < 0) + (1 - self.zero) * self.rest.sf(y)

    def ppf(self, p: Array) -> Array:
        above = np.maximum(p - self.zero, 0) / np.where(self.zero < 1, 1 - self.zero, 1)
        return self.rest.ppf(above)

    def mean(self) -> Array:
        return (1 - self.zero) * self.rest.mean()

    def var(self) -> Array:
        return (1 - self.zero) * (self.rest.var() + self.zero * self.rest.mean() ** 2)


class ZeroAdjusted(Family):
    """0 with probability `p_zero`, and otherwise the family `base`."""

    base: ClassVar[Family]

    @property
    def parameters(self) -> tuple[str, ...]:
        return ("p_zero", *self.base.parameters)

    @property
    def like_mean(self) -> str | None:
        return self.base.like_mean

    @property
    def support(self) -> Support:
        return with_zero(self.base.support)

    def terms(self) -> tuple[Term, ...]:
        return Term(Bernoulli(), part="is_zero"), Term(self.base, part="nonzero")

    def distribution(self, p_zero: Vector, *rest: Vector) -> Law:
        return _ZeroOr(p_zero, self.base.distribution(*rest))

    def on_boundary(self, parameters: Matrix) -> Vector:
        return Bernoulli().on_boundary(parameters)


@register
class ZeroGamma(ZeroAdjusted):
    """0 with probability `p_zero`, and otherwise a gamma."""

    name = "zero_gamma"
    aliases = ("zaga",)
    base = Gamma()


@register
class ZeroLognormal(ZeroAdjusted):
    """0 with probability `p_zero`, and otherwise a lognormal."""

    name = "zero_lognormal"
    base = Lognormal()


@register
class ZeroBeta(ZeroAdjusted):
    """0 with probability `p_zero`, and otherwise a beta."""

    name = "zero_beta"
    aliases = ("bezi",)
    base = Beta()
