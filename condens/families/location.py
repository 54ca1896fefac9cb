"""A family's parameters as a regression sees them: one location, and the others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import special

from condens.arrays import Array, Matrix, Vector
from condens.errors import InputError
from condens.families.base import Family
from condens.families.categorical import Categorical
from condens.families.counts import Geometric
from condens.families.linked import has_links
from condens.families.links import LINKS, Link
from condens.families.ordinal import Ordinal
from condens.families.piecewise_exponential import PiecewiseExponential
from condens.families.positive import Exponential, Gamma, InverseGaussian
from condens.families.shares import Beta
from condens.families.zero_adjusted import ZeroBeta, ZeroGamma, ZeroOneBeta

# The usual names of a parameter that alone sets the spread about the location.
SPREAD_NAMES = ("sd", "sdlog", "sigma", "scale", "shape")
HURDLES = {"p_zero": 0.0, "p_one": 1.0}


@dataclass(frozen=True)
class Location:
    """By default the location is the family's `like_mean`, or its first parameter, on its link.

    A row of coordinates holds the location, and then the `others` on their links' scales.
    """

    family: Family

    @cached_property
    def _position(self) -> int:
        names = self.family.parameters
        return names.index(self.family.like_mean) if self.family.like_mean in names else 0

    @cached_property
    def others(self) -> dict[str, str]:
        """The name and the link of each parameter that no regressor moves."""
        pairs = enumerate(zip(self.family.parameters, self.family.links, strict=True))
        return {name: link for j, (name, link) in pairs if j != self._position}

    @property
    def link(self) -> str:
        return self.family.links[self._position]

    @property
    def scale(self) -> str:
        """What a coefficient adds to: the response, its "log", or a "logit"."""
        is_positive = not self.family.support.contains(np.array(-1.0))
        return "log" if self.link == "identity" and is_positive else self.link

    @property
    def ratio(self) -> str:
        """What the exponential of a coefficient is called, if it means anything."""
        if self.scale == "log":
            return "rate ratio" if self.family.support.discrete else "ratio"
        return "odds ratio" if self.scale == "logit" else ""

    def parameters(self, location: Array, others: Sequence[Array]) -> list[Array]:
        """The family's parameters, from the location and the others off their links."""
        own = LINKS[self.link].inverse(location)
        return [*others[: self._position], own, *others[self._position :]]

    def _located(self, parameters: Vector) -> tuple[float, Vector]:
        """The inverse of `parameters`."""
        location = LINKS[self.link].function(parameters[self._position])
        return location, np.delete(parameters, self._position)

    @cached_property
    def links(self) -> list[Link]:
        """Those of the others."""
        return [LINKS[link] for link in self.others.values()]

    def coordinates(self, parameters: Vector) -> Vector:
        location, others = self._located(parameters)
        pairs = zip(self.links, others, strict=True)
        return np.array([location, *(link.function(value) for link, value in pairs)])

    @np.errstate(over="ignore", divide="ignore")
    def table(self, coordinates: Matrix) -> Matrix:
        """Rows by the family's parameters."""
        location, *linked = coordinates.T
        others = [link.inverse(each) for link, each in zip(self.links, linked, strict=True)]
        return np.column_stack(self.parameters(location, others))

    @property
    def free(self) -> list[int]:
        """The positions among the others of those that each leaf estimates."""
        return [j for j, name in enumerate(self.others) if name not in self.family.fixed]

    @property
    def shared(self) -> list[int]:
        """The positions of those that have one estimate for all leaves."""
        names = self.family.shared_parameters
        return [j for j, name in enumerate(self.others) if name in names]

    @property
    def spread(self) -> int | None:
        """The position of the free parameter that scales the errors about the location, if any."""
        names = list(self.others)
        found = [j for j in self.free if names[j] in SPREAD_NAMES]
        return found[0] if found else None

    @property
    def hurdles(self) -> tuple[float, ...]:
        """The responses whose probability is a parameter of its own, which no regressor moves."""
        return tuple(value for name, value in HURDLES.items() if name in self.others)

    @cached_property
    def ranges(self) -> Matrix:
        """The least value of each of the others on its link, and in a second row the greatest."""
        ends = np.tile([[-np.inf], [np.inf]], len(self.others))
        for j, name in enumerate(self.others):
            if name in self.family.ranges and name not in self.family.given:
                ends[:, j] = self.links[j].function(np.array(self.family.ranges[name], float))
        return ends


class LogMeanOfARate(Location):
    """The mean is shape / rate, or 1 / rate. The rate is the last parameter."""

    def parameters(self, location: Array, others: Sequence[Array]) -> list[Array]:
        shape = others[-1] if others else 1
        return [*others, shape * np.exp(-location)]

    def _located(self, parameters: Vector) -> tuple[float, Vector]:
        *others, rate = parameters
        return np.log((others[-1] if others else 1) / rate), parameters[:-1]


class LogMeanOfAGeometric(Location):
    link: ClassVar[str] = "log"

    def parameters(self, location: Array, others: Sequence[Array]) -> list[Array]:
        return [special.expit(-location)]

    def _located(self, parameters: Vector) -> tuple[float, Vector]:
        return -special.logit(parameters[0]), parameters[1:]


class LogMeanWithAChangingShape(Location):
    """A family whose relative spread changes with its mean."""

    spread: ClassVar[None] = None


class LogitMeanOfABeta(Location):
    """As in betareg, the last two parameters give way to the mean and their sum, the precision."""

    link: ClassVar[str] = "logit"

    @cached_property
    def others(self) -> dict[str, str]:
        return dict.fromkeys(self.family.parameters[:-2], "logit") | {"precision": "log"}

    def parameters(self, location: Array, others: Sequence[Array]) -> list[Array]:
        *masses, precision = others
        return [*masses, precision * special.expit(location), precision * special.expit(-location)]

    def _located(self, parameters: Vector) -> tuple[float, Vector]:
        *masses, first, second = parameters
        return np.log(first / second), np.array([*masses, first + second])


class LogitMeanBetweenTwoHurdles(LogitMeanOfABeta):
    """The second of the others is P(1 | not 0), so that all their values are valid."""

    def parameters(self, location: Array, others: Sequence[Array]) -> list[Array]:
        p_zero, given_not_zero, precision = others
        return super().parameters(location, [p_zero, (1 - p_zero) * given_not_zero, precision])

    def _located(self, parameters: Vector) -> tuple[float, Vector]:
        location, (p_zero, p_one, precision) = super()._located(parameters)
        return location, np.array([p_zero, p_one / (1 - p_zero), precision])


class LogHazard(Location):
    """Proportional hazards: the first piece's log rate, and each later rate over the first."""

    ratio: ClassVar[str] = "hazard ratio"

    def parameters(self, location: Array, others: Sequence[Array]) -> list[Array]:
        first = np.exp(location)
        return [first, *(first * ratio for ratio in others)]

    def _located(self, parameters: Vector) -> tuple[float, Vector]:
        return np.log(parameters[0]), parameters[1:] / parameters[0]


class ProportionalOdds(Location):
    scale: ClassVar[str] = "logit"


class LogitOfTheSecondLevel(Location):
    link: ClassVar[str] = "logit"

    @cached_property
    def others(self) -> dict[str, str]:
        return {}

    def parameters(self, location: Array, others: Sequence[Array]) -> list[Array]:
        return [special.expit(-location), special.expit(location)]

    def _located(self, parameters: Vector) -> tuple[float, Vector]:
        return np.log(parameters[1] / parameters[0]), parameters[2:]


_SPECIAL: dict[type[Location], tuple[type[Family], ...]] = {
    LogMeanOfARate: (Gamma, ZeroGamma, Exponential),
    LogMeanOfAGeometric: (Geometric,),
    LogMeanWithAChangingShape: (InverseGaussian,),
    LogitMeanOfABeta: (Beta, ZeroBeta),
    LogitMeanBetweenTwoHurdles: (ZeroOneBeta,),
    LogHazard: (PiecewiseExponential,),
    ProportionalOdds: (Ordinal,),
    LogitOfTheSecondLevel: (Categorical,),
}


def has_location(family: Family) -> bool:
    if isinstance(family, Categorical):
        return len(family.levels) == 2
    return has_links(family) and not family.support.period and not family.support.margins


def location_of(family: Family) -> Location:
    """The family's `Location`; or an error that says why no regression can move it."""
    if not has_location(family):
        raise InputError(
            f'family "{family.label}" has no location for a regression or monotone= to move.\n'
            f"{_remedy(family)}"
        )
    kinds = (kind for kind, families in _SPECIAL.items() if isinstance(family, families))
    return next(kinds, Location)(family)


def _remedy(family: Family) -> str:
    if family.support.margins:
        return "Model each column of the response alone, or leave out the bars and monotone=."
    if isinstance(family, Categorical):
        return (
            'If the levels have an order, make the response ordered() and use family="ordinal".\n'
            "Otherwise leave out the bars and monotone=."
        )
    return 'Use family="auto" or a family with links, or leave out the bars and monotone=.'
