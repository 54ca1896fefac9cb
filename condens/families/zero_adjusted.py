"""A point mass at 0, and for a share one at 1, beside a family for the other values."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.hurdle import Hurdle
from condens.errors import InputError
from condens.families.base import CompositeFamily, Family
from condens.families.counts import Bernoulli
from condens.families.positive import Gamma, Lognormal
from condens.families.registry import register, register_term
from condens.families.scalar import xlogx
from condens.families.shares import Beta
from condens.families.sufficient import Term
from condens.families.support import CLOSED_UNIT, Support, with_zero
from condens.observations import Observations

# A point in the support of every base. It stands in for a point mass, where no base has a density.
INSIDE = 0.5


class ZeroAdjusted(CompositeFamily):
    """0 with probability `p_zero`, and otherwise the family `base`."""

    base: ClassVar[Family]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.takes_exposure = cls.base.takes_exposure

    @property
    def parameters(self) -> tuple[str, ...]:
        return ("p_zero", *self.base.parameters)

    @property
    def links(self) -> tuple[str, ...]:
        return ("logit", *self.base.links)

    @property
    def like_mean(self) -> str | None:
        return self.base.like_mean

    @property
    def support(self) -> Support:
        return with_zero(self.base.support)

    def terms(self) -> tuple[Term, ...]:
        return Term(Bernoulli(), part="is_zero"), Term(self.base, part="nonzero")

    def distributions(self, parameters: Matrix) -> Distribution:
        p_zero, rest = parameters[:, 0], self.base.distributions(parameters[:, 1:])
        return Hurdle(rest, (0.0,), np.column_stack([p_zero, 1 - p_zero]))

    @np.errstate(divide="ignore")
    def log_density(self, y: Vector, p_zero: Vector, *rest: Any) -> Vector:
        is_zero = y == 0
        of_base = self.base.log_density(np.where(is_zero, INSIDE, y), *rest)
        return np.where(is_zero, np.log(p_zero), np.log1p(-p_zero) + of_base)

    @np.errstate(divide="ignore")
    def log_survival(self, y: Vector, p_zero: Vector, *rest: Any) -> Vector:
        return np.where(y < 0, 0, np.log1p(-p_zero) + self.base.log_survival(y, *rest))

    def exposed(self, parameters: Matrix, exposure: Vector) -> Matrix:
        return np.column_stack([parameters[:, 0], self.base.exposed(parameters[:, 1:], exposure)])

    def on_boundary(self, parameters: Matrix) -> Vector:
        return Bernoulli().on_boundary(parameters)


@register
class ZeroGamma(ZeroAdjusted):
    """0 with probability `p_zero`, and otherwise a gamma.

    See Also
    --------
    Tweedie : For a probability of 0 that follows from the mean.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.ZeroGamma().mle([0, 0, 1.5, 3.0, 9.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'p_zero': 0.4, 'shape': 2.0, 'rate': 0.44}
    """

    name = "zero_gamma"
    aliases = ("zaga",)
    base = Gamma()


@register
class ZeroLognormal(ZeroAdjusted):
    """0 with probability `p_zero`, and otherwise a lognormal.

    See Also
    --------
    ZeroGamma : For a lighter upper tail.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.ZeroLognormal().mle([0, 0, 1.5, 3.0, 9.0])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'p_zero': 0.4, 'meanlog': 1.23, 'sdlog': 0.74}
    """

    name = "zero_lognormal"
    base = Lognormal()


@register
class ZeroBeta(ZeroAdjusted):
    """0 with probability `p_zero`, and otherwise a beta.

    See Also
    --------
    ZeroOneBeta : For proportions that may also be 1.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.ZeroBeta().mle([0, 0.1, 0.2, 0.4, 0.5])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'p_zero': 0.2, 'shape1': 2.27, 'shape2': 5.34}
    """

    name = "zero_beta"
    aliases = ("bezi",)
    base = Beta()


@register_term
class Ends(Family):
    """Whether a share is 0, 1 or between."""

    name = "zero_one_beta: ends"
    parameters = ("p_zero", "p_one")

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        return np.column_stack([y == 0, y == 1, (y > 0) & (y < 1)]).astype(float)

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        out[0] = min(means[0], 1.0)
        # With no rows between, the two must sum to exactly 1.
        out[1] = means[1] if means[2] > 0 else 1 - out[0]
        return -xlogx(means[0]) - xlogx(means[1]) - xlogx(means[2])


@register
class ZeroOneBeta(CompositeFamily):
    """0 with probability `p_zero`, 1 with `p_one`, and otherwise a beta, as VGAM's dzoabeta.

    See Also
    --------
    ZeroBeta : For proportions that are never 1.

    Examples
    --------
    >>> from condens import families
    >>> estimate = families.ZeroOneBeta().mle([0, 0.1, 0.2, 0.5, 1])
    >>> {name: round(value, 2) for name, value in estimate.parameters.items()}
    {'p_zero': 0.2, 'p_one': 0.2, 'shape1': 1.85, 'shape2': 5.05}
    """

    name = "zero_one_beta"
    aliases = ("beinf", "zoib")
    parameters = ("p_zero", "p_one", "shape1", "shape2")
    links = ("logit", "logit", "log", "log")
    support = CLOSED_UNIT

    def for_sample(self, sample: Observations) -> Family:
        if not sample.is_vector and not sample.levels and np.isin(sample.y, (0, 1)).all():
            raise InputError(
                f'family "{self.name}" needs some values between 0 and 1, but {sample.names[0]} '
                'has none.\nUse family="bernoulli".'
            )
        return super().for_sample(sample)

    def terms(self) -> tuple[Term, ...]:
        return Term(Ends()), Term(Beta(), part="between")

    def distributions(self, parameters: Matrix) -> Distribution:
        p_zero, p_one = parameters[:, :2].T
        probabilities = np.column_stack([p_zero, p_one, 1 - p_zero - p_one])
        probabilities[(probabilities < 0).any(axis=1)] = np.nan
        return Hurdle(Beta().distributions(parameters[:, 2:]), self.support.atoms, probabilities)

    @np.errstate(divide="ignore", invalid="ignore")
    def log_density(
        self, y: Vector, p_zero: Vector, p_one: Vector, shape1: Vector, shape2: Vector
    ) -> Vector:
        p_between, is_between = 1 - p_zero - p_one, (y > 0) & (y < 1)
        of_beta = Beta().log_density(np.where(is_between, y, INSIDE), shape1, shape2)
        logs = np.where(is_between, np.log(p_between) + of_beta, np.log(np.where(y, p_one, p_zero)))
        return np.where(p_between < 0, np.nan, logs)

    def on_boundary(self, parameters: Matrix) -> Vector:
        p_zero, p_one = parameters[:, :2].T
        return (p_zero == 0) | (p_one == 0) | (p_one == 1 - p_zero)

    @classmethod
    def automatic(cls) -> None:
        return None
