"""The likelihood of many groups of rows at once, as a function of their linked parameters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.distributions.tails import LOG_ROOT_TWO_PI
from condens.errors import InputError
from condens.families.density import Density
from condens.families.links import LINKS, Link
from condens.observations import Observations


def links_of(family: Density) -> list[Link]:
    if not has_links(family):
        raise InputError(
            f'family "{family.name}" needs statistics() and fit(), or else links.\n'
            f"Give one link for each parameter, from {', '.join(LINKS)}, "
            'as in links = ("identity", "log").'
        )
    return [LINKS[name] for name in family.links]


def has_links(family: Density) -> bool:
    return len(family.links) == len(family.parameters) and set(family.links) <= LINKS.keys()


def to_linked(family: Density, parameters: Array) -> Array:
    """Apply each parameter's link, along the last axis."""
    with np.errstate(divide="ignore", invalid="ignore"):
        columns = [link.function(parameters[..., j]) for j, link in enumerate(links_of(family))]
    return np.stack(columns, axis=-1)


def from_linked(family: Density, linked: Array) -> Array:
    with np.errstate(over="ignore"):
        columns = [link.inverse(linked[..., j]) for j, link in enumerate(links_of(family))]
    return np.stack(columns, axis=-1)


def largest_log_density(observations: Observations) -> float:
    """The peak of a normal density whose spread is that of rounding. Ties count for no more."""
    return -float(np.log(observations.least_sd) + LOG_ROOT_TWO_PI)


@dataclass(frozen=True)
class _Part:
    """Some rows, with the point at which each needs its density or its survival function."""

    rows: Vector | slice
    groups: Vector | slice
    points: Vector
    exposure: Vector | None


@dataclass(frozen=True)
class LinkedLikelihood:
    """`groups` numbers, from 0, the sets of rows that each have their own parameters.

    The family's `fixed` parameters are the same for all groups. `ceiling` caps a log density.
    """

    family: Density
    observations: Observations
    groups: Vector
    n_groups: int
    ceiling: float
    groups_are_rows: bool = False

    @classmethod
    def of_each_row(cls, family: Density, observations: Observations) -> LinkedLikelihood:
        """Every row is a group, and no density is capped."""
        return cls(
            family, observations, np.arange(len(observations)), len(observations), np.inf, True
        )

    def only(self, kept: Vector) -> LinkedLikelihood:
        """The likelihood of the groups that a mask keeps."""
        if kept.all():
            return self
        rows = np.flatnonzero(kept[self.groups])
        groups = (np.cumsum(kept) - 1)[self.groups[rows]]
        observations = self.observations.take(rows)
        return LinkedLikelihood(self.family, observations, groups, int(kept.sum()), self.ceiling)

    def totals(self, values: Vector) -> Vector:
        """Each group's weighted sum of a value for each row."""
        weights = self.observations.given_weights
        return np.bincount(
            self.groups, values if weights is None else values * weights, self.n_groups
        )

    @cached_property
    def weights(self) -> Vector:
        return self.totals(np.ones(len(self.groups)))

    @cached_property
    def events(self) -> Vector:
        """Each group's weight, less that of the rows which are open on its commoner open side."""
        if self.observations.bounds is None:
            return self.weights
        below, above = (self.totals(np.isinf(end)) for end in self.observations.bounds.T)
        return self.weights - np.maximum(below, above)

    def by_row(self, linked: Matrix) -> Vector:
        """Each row's log-likelihood, given groups by linked parameters; NaN at invalid ones."""
        family = self.family
        with np.errstate(all="ignore"):
            columns = [
                link.inverse(linked[0, j] if name in family.fixed else linked[:, j])
                for j, (name, link) in enumerate(zip(family.parameters, self._links, strict=True))
            ]
        return self.at(columns)

    def at(self, columns: Sequence[Array]) -> Vector:
        """As `by_row`, given for each parameter, off its link, one value or one for each group."""
        exact, lower, upper, entry = self._parts
        family = self.family
        with np.errstate(all="ignore"):
            logs = np.zeros(len(self.groups))
            if exact is not None:
                densities = family.log_density(exact.points, *self._of_rows(columns, exact))
                logs[exact.rows] = np.minimum(densities, self._ceilings)
            if lower is not None:
                logs[lower.rows] = self._log_survival(columns, lower)
            if upper is not None:
                # S(a) - S(b) is S(a) times 1 - S(b) / S(a).
                log_ratio = self._log_survival(columns, upper) - logs[upper.rows]
                logs[upper.rows] += np.log(-np.expm1(log_ratio))
            if entry is not None:
                logs[entry.rows] -= self._log_survival(columns, entry)
        return logs

    def _log_survival(self, columns: Sequence[Array], part: _Part) -> Vector:
        return self.family.log_survival(part.points, *self._of_rows(columns, part))

    def _of_rows(self, columns: Sequence[Array], part: _Part) -> Sequence[Array]:
        own = [column[part.groups] if np.ndim(column) else column for column in columns]
        if part.exposure is None:
            return own
        unexposed = np.column_stack(np.broadcast_arrays(part.points, *own)[1:])
        exposed = self.family.exposed(unexposed, part.exposure).T
        # A parameter that is still one number is passed as one, which saves much work.
        pairs = zip(own, exposed, strict=False)
        kept = [old if not np.ndim(old) and (new == old).all() else new for old, new in pairs]
        return [*kept, *exposed[len(own) :]]  # a binomial's trials follow its parameters

    @cached_property
    def _links(self) -> list[Link]:
        return links_of(self.family)

    @cached_property
    def _ceilings(self) -> Vector | float:
        exact, measure = self._parts[0], self.family.support.measure
        assert exact is not None
        if not measure.has_point_masses:
            return self.ceiling
        return np.where(measure.has_mass(exact.points), 0, self.ceiling)

    @cached_property
    def _parts(self) -> tuple[_Part | None, ...]:
        """The exact rows, those with a lower bound, those with an upper one, and the truncated."""
        observations = self.observations
        if observations.bounds is None:
            exposure = observations.given_exposure
            groups = slice(None) if self.groups_are_rows else self.groups
            return _Part(slice(None), groups, observations.y, exposure), None, None, None
        exact, (lower, upper) = observations.is_exact, observations.bounds.T
        entry = observations.entry
        return (
            self._part(exact, lower),
            self._part(~exact & np.isfinite(lower), lower),
            self._part(~exact & np.isfinite(upper), upper),
            None if entry is None else self._part(np.isfinite(entry), entry),
        )

    def _part(self, wanted: Vector, points: Vector) -> _Part | None:
        rows, exposure = np.flatnonzero(wanted), self.observations.given_exposure
        if not len(rows):
            return None
        return _Part(
            rows, self.groups[rows], points[rows], None if exposure is None else exposure[rows]
        )
