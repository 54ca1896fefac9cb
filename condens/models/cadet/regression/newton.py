"""Newton's method for many nodes' regressions, each alone or with some values in common."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import NamedTuple, Self

import numpy as np

from condens.arrays import Array, Matrix, Rows, Vector
from condens.families.newton import LARGEST_UNIT, LEAST_CURVATURE, RETREAT, UNIT_CHANGE
from condens.models.cadet.regression.derivatives import LOCATION
from condens.models.cadet.regression.likelihood import NodeLikelihood, finite_or_infinite

MOST_STEPS, MOST_RETREATS = 100, 12
# A step moves a parameter other than the location by at most this much on its link.
LONGEST_STEP = 1.5
# Far from the peak, the location and the other parameters step as if they were independent. Near
# it, where that promises under this many nats a row, the whole Hessian is used.
NEAR_THE_PEAK = 0.05
# Where there is no maximum, steps stay long while their gains vanish. A search is given up when
# twice in a row a step of this many units promises under this many nats.
LONG_STEP, NO_GAIN = 0.05, 1e-6
# A common column may add nothing to the leaves' own. This fraction of its information is added to
# what is left of it, so that rounding does not pass for a step.
DAMPING = 1e-10
ROUNDING_OF_COSTS = 1e-13
# A normal density's mean log lies this far below its peak.
BELOW_THE_PEAK = 0.5


@dataclass(frozen=True)
class ByNode:
    """Fields that are arrays with one row for each node, or are `ByNode` themselves."""

    def take(self, nodes: Rows) -> Self:
        """A copy of some nodes' rows."""
        parts = (getattr(self, each.name) for each in fields(self))
        return type(self)(
            *(
                part.take(nodes) if isinstance(part, ByNode) else part[nodes].copy()
                for part in parts
            )
        )

    def __setitem__(self, nodes: Rows, other: Self) -> None:
        for each in fields(self):
            getattr(self, each.name)[nodes] = getattr(other, each.name)

    def put(self, nodes: Rows, other: Self) -> Self:
        """A copy in which some nodes have the other's rows."""
        merged = self.take(slice(None))
        merged[nodes] = other
        return merged


@dataclass(frozen=True)
class Point(ByNode):
    """Each node's `values`; the `units` of its coordinates; and which values are `held` still.

    A unit is the standard error that one row would give the location or another parameter.
    """

    values: Matrix
    units: Matrix
    held: Matrix


@dataclass(frozen=True)
class Prior(ByNode):
    """A normal prior on each node's values: independent ones, and one on ``values @ contrast``."""

    mean: Matrix
    precision: Matrix
    contrast: Matrix

    @classmethod
    def flat(cls, values: Matrix) -> Prior:
        return cls(values, np.zeros_like(values), np.zeros_like(values))

    def cost(self, values: Matrix, positions: Vector) -> Vector:
        """Minus its log, in some positions."""
        distance = (values - self.mean)[:, positions]
        alone = (self.precision[:, positions] * distance**2).sum(axis=1)
        return (alone + (self.contrast[:, positions] * distance).sum(axis=1) ** 2) / 2

    def terms(self, values: Matrix, positions: Vector) -> tuple[Matrix, Array]:
        """Its score and its information, in some positions."""
        distance = (values - self.mean)[:, positions]
        precision, contrast = self.precision[:, positions], self.contrast[:, positions]
        pull = precision * distance + contrast * (contrast * distance).sum(axis=1, keepdims=True)
        information = contrast[:, :, None] * contrast[:, None, :]
        diagonal = np.arange(len(positions))
        information[:, diagonal, diagonal] += precision
        return -pull, information


@dataclass(frozen=True)
class Search:
    """What is sought.

    Attributes
    ----------
    width, others
        How many of the first coefficients move, and the positions of the other parameters that do.
    tolerance
        The search ends with a step that promises under this many nats.
    ceiling
        The peak of a normal density whose spread is that of rounding: the floor on a spread.
    common
        The positions among a node's values of those that all nodes have in common, if any.
    needs_a_peak
        The coordinates that must settle. A search that drifts on in one has not converged.
    """

    width: int
    others: list[int]
    tolerance: float
    ceiling: float
    common: list[int] = field(default_factory=list)
    needs_a_peak: list[int] = field(default_factory=list)

    @property
    def coordinates(self) -> list[int]:
        return ([LOCATION] if self.width else []) + [1 + j for j in self.others]

    def positions(self, n_columns: int) -> Vector:
        return np.array([*range(self.width), *(n_columns + j for j in self.others)], int)


class Quadratic(NamedTuple):
    """The log-likelihood near a point: each row's value, and each node's score and information."""

    logs: Vector
    score: Matrix
    information: Array

    @classmethod
    def at(cls, likelihood: NodeLikelihood, point: Point, search: Search) -> Quadratic:
        rows = likelihood.derivatives(point.values, point.units, search.coordinates)
        return cls(rows.logs, *likelihood.information(rows, search.width))


@np.errstate(over="ignore", invalid="ignore")
def maximise(
    likelihood: NodeLikelihood,
    start: Point,
    prior: Prior,
    search: Search,
    known: Quadratic | None = None,
) -> tuple[Point, Vector]:
    """Each node's estimate, and whether its search converged. `known` is at the start."""
    found, nodes = start.take(slice(None)), np.arange(likelihood.n_groups)
    converged, drifts = np.zeros(len(nodes), bool), np.zeros(len(nodes), int)
    for _ in range(MOST_STEPS):
        at, own_prior = found.take(nodes), prior.take(nodes)
        here, known = known or Quadratic.at(likelihood, at, search), None
        cost, step, promised, found.units[nodes] = _step_from(
            likelihood, at, here, own_prior, search
        )
        if search.common:
            cost, promised = np.full(len(cost), cost.sum()), np.full(len(cost), promised.sum())
        found.values[nodes], gained = _downhill(
            likelihood, at.values, step, cost, own_prior, search
        )

        is_done = promised < search.tolerance
        if search.needs_a_peak and is_done.any():
            is_long = _length(likelihood, step, at.units, search.needs_a_peak) > LONG_STEP
            drifts[nodes] = np.where(is_long & (promised < NO_GAIN), drifts[nodes] + 1, 0)
            is_done &= ~is_long
        elif search.tolerance > NO_GAIN and not search.needs_a_peak:
            # A cubic term that makes a step miss its promise by m leaves (1.5 m)**2 / promised.
            is_done |= (1.5 * (gained - promised)) ** 2 < search.tolerance * promised
        converged[nodes] = is_done & np.isfinite(cost)
        going = ~is_done & ~np.isnan(gained) & (drifts[nodes] < 2)
        if not going.any():
            break
        nodes, likelihood = nodes[going], likelihood.only(going)
    return found, converged


def _downhill(
    likelihood: NodeLikelihood,
    values: Matrix,
    step: Matrix,
    cost: Vector,
    prior: Prior,
    search: Search,
) -> tuple[Matrix, Vector]:
    """Take each step, cut back until it does no harm. Also give its gain, or else NaN."""
    found, gained = values.copy(), np.full(len(values), np.nan)
    nodes, positions = np.arange(len(values)), search.positions(likelihood.x.shape[1])
    for retreats in range(MOST_RETREATS):
        tried = _within_ranges(likelihood, values[nodes] + step[nodes] * RETREAT**retreats)
        new = likelihood.cost(tried) + prior.take(nodes).cost(tried, positions)
        with np.errstate(invalid="ignore"):
            gain = cost[nodes] - (new.sum() if search.common else new)
        # Rounding in a long sum can hide a small gain.
        is_better = gain > -ROUNDING_OF_COSTS * np.maximum(np.abs(cost[nodes]), likelihood.weights)
        if search.common:
            is_better[:] = is_better.any()
        found[nodes[is_better]], gained[nodes[is_better]] = tried[is_better], gain[is_better]
        if is_better.all():
            break
        nodes, likelihood = nodes[~is_better], likelihood.only(~is_better)
    return found, gained


def _step_from(
    likelihood: NodeLikelihood, at: Point, here: Quadratic, prior: Prior, search: Search
) -> tuple[Vector, Matrix, Vector, Matrix]:
    """The penalised cost at a point, the step from it, the gain that it promises, and new units."""
    width, positions = search.width, search.positions(likelihood.x.shape[1])
    logs, score, information = here
    units = _new_units(likelihood, at.units, information, search)
    pull, stiffness = prior.terms(at.values, positions)
    score, information = score + pull, information + stiffness

    held = at.held[:, positions].copy()
    held[:, width:] |= _is_at_a_limit(likelihood, at.values, logs, score[:, width:], search)
    score[held] = 0
    information[held[:, :, None] | held[:, None, :]] = 0
    information += held[:, :, None] * np.eye(len(positions))

    is_common, own_units = np.isin(positions, search.common), at.units[:, 1:][:, search.others]
    step, _ = _solution(score, _cautious(information, own_units, likelihood.weights), is_common)
    if width and search.others:
        is_near = (step * score).sum(axis=1) / 2 < NEAR_THE_PEAK * likelihood.weights
        newton, is_definite = _solution(score, information, is_common)
        is_better = is_near & is_definite
        if search.common:
            is_better[:] = (step * score).sum() / 2 < NEAR_THE_PEAK * likelihood.weights.sum()
            is_better &= is_definite.all()
        step = np.where(is_better[:, None], newton, step)
    gain = (step * score).sum(axis=1) / 2
    excess = np.abs(step[:, width:]).max(axis=1, initial=LONGEST_STEP) / LONGEST_STEP
    step /= excess.max() if search.common else excess[:, None]
    cost = prior.cost(at.values, positions) - likelihood.totals(logs)
    of_all_values = np.zeros_like(at.values)
    of_all_values[:, positions] = step
    return finite_or_infinite(cost), of_all_values, gain, units


def _cautious(information: Array, units: Matrix, weights: Vector) -> Array:
    """The information without its terms between location and others, and positive in the others."""
    width = information.shape[1] - units.shape[1]
    if not units.shape[1]:
        return information
    cautious = information.copy()
    cautious[:, :width, width:] = cautious[:, width:, :width] = 0
    squared_units = units[:, :, None] * units[:, None, :]
    values, vectors = np.linalg.eigh(information[:, width:, width:] * squared_units)
    values = np.maximum(np.abs(values), LEAST_CURVATURE * weights[:, None])
    positive = (vectors * values[:, None, :]) @ vectors.swapaxes(1, 2)
    cautious[:, width:, width:] = positive / squared_units
    return cautious


def _solution(score: Matrix, information: Array, is_common: Vector) -> tuple[Matrix, Vector]:
    """Newton's steps, and whether each node's information is positive definite.

    The common values take the step of their profile likelihood, through a Schur complement.
    """
    from condens.trees.linear import solved

    if not is_common.any():
        step, aliased = solved(information, score[:, None, :])
        return step[:, 0], aliased.sum(axis=1) == 0
    own, common = np.flatnonzero(~is_common), np.flatnonzero(is_common)
    cross = information[:, common][:, :, own]
    sides = np.concatenate([score[:, None, own], cross], axis=1)
    solutions, aliased = solved(information[:, own][:, :, own], sides)
    explained = (cross @ solutions.swapaxes(1, 2)).sum(axis=0)
    profile_score = score[:, common].sum(axis=0) - explained[:, 0]
    total = information[:, common][:, :, common].sum(axis=0)
    profile = total - explained[:, 1:] + DAMPING * np.diag(np.diag(total))
    ((common_step,),), common_aliased = solved(profile[None], profile_score[None, None])
    step = np.empty_like(score)
    step[:, common], step[:, own] = common_step, solutions[:, 0] - common_step @ solutions[:, 1:]
    return step, aliased.sum(axis=1) + common_aliased.sum() == 0


def _is_at_a_limit(
    likelihood: NodeLikelihood, values: Matrix, logs: Vector, score: Matrix, search: Search
) -> Matrix:
    """Which of the other parameters are pushed beyond their range, or are a floored spread."""
    location, others = likelihood.location, search.others
    (low, high), at = location.ranges[:, others], values[:, likelihood.x.shape[1] :][:, others]
    if search.common:
        is_common = np.isin(likelihood.x.shape[1] + np.array(others, int), search.common)
        score = np.where(is_common, score.sum(axis=0), score)
    is_pushed = ((at <= low) & (score < 0)) | ((at >= high) & (score > 0))
    if not others or location.family.support.discrete:
        return is_pushed
    excess = np.where(likelihood.has_density, logs - search.ceiling + BELOW_THE_PEAK, 0)
    is_floored = likelihood.totals(excess) > 0
    links = list(location.others.values())
    is_a_spread = [links[j] == "log" and (j in location.free or not search.common) for j in others]
    return is_pushed | (is_floored[:, None] & np.array(is_a_spread))


def _within_ranges(likelihood: NodeLikelihood, values: Matrix) -> Matrix:
    n_columns = likelihood.x.shape[1]
    others = np.clip(values[:, n_columns:], *likelihood.location.ranges)
    return np.hstack([values[:, :n_columns], others])


def _new_units(
    likelihood: NodeLikelihood, units: Matrix, information: Array, search: Search
) -> Matrix:
    places = ([0] if search.width else []) + list(range(search.width, information.shape[1]))
    old = units[:, search.coordinates]
    curvature = np.abs(information[:, places, places]) * old * old / likelihood.weights[:, None]
    change = np.sqrt(np.clip(curvature, UNIT_CHANGE**-2, UNIT_CHANGE**2))
    updated = units.copy()
    updated[:, search.coordinates] = np.where(curvature > 0, old / change, old)
    first_bounded = 1 if likelihood.location.scale == "identity" else 0
    updated[:, first_bounded:] = np.minimum(updated[:, first_bounded:], LARGEST_UNIT)
    return updated


def _length(
    likelihood: NodeLikelihood, steps: Matrix, units: Matrix, coordinates: list[int]
) -> Vector:
    """The most that a step moves any row's coordinates, in units of at most 1 on a link."""
    n_columns = likelihood.x.shape[1]
    of_location = likelihood.largest(np.abs(likelihood.predictors(steps[:, :n_columns])))
    lengths = np.column_stack([of_location, np.abs(steps[:, n_columns:])])
    capped = np.minimum(units, 1)
    if likelihood.location.scale == "identity":
        capped[:, LOCATION] = units[:, LOCATION]
    return (lengths / capped)[:, coordinates].max(axis=1)
