"""Newton's method for the parameters of many groups at once, with numerical derivatives.

Each parameter moves on its link's scale, in a unit of its own: the standard error that one row
would give it. Steps, differences and the prior are then the same for any response.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from condens.arrays import Array, Matrix, Rows, Vector
from condens.families.density import Density
from condens.families.linked import LinkedLikelihood, from_linked, to_linked

# Derivatives are differences over this many units.
DIFFERENCE = 2e-4
# A step moves a parameter by at most this many units, and is cut by the second if it does harm.
LONGEST_STEP, RETREAT = 3.0, 0.3
# A search that is cut back to a step this short is at a kink or an edge, and goes no further.
SHORTEST_STEP = 1e-7
# A unit changes by at most this factor in a step. On a log or logit scale it is at most the second.
UNIT_CHANGE, LARGEST_UNIT = 4.0, 5.0
# A last step that promises under this many nats leaves an error of about its square.
LAST_STEP = 1e-5
# No curvature is taken to be under this, for each row.
LEAST_CURVATURE = 1e-6
# What is added in turn to the log of a scale, until the support holds all rows.
WIDENINGS = 0.1 * 1.3 ** np.arange(20)


@dataclass(frozen=True)
class Estimates:
    """A row for each group.

    Attributes
    ----------
    linked, units
        The parameters on their links' scales, and the unit of each.
    cost
        The -log likelihood.
    converged
        Whether the search ended at a peak.
    """

    linked: Matrix
    units: Matrix
    cost: Vector
    converged: Vector

    @classmethod
    def at(cls, linked: Matrix, units: Matrix) -> Estimates:
        """Where a search is to begin."""
        return cls(linked, units, np.full(len(linked), np.inf), np.zeros(len(linked), bool))

    def take(self, groups: Rows) -> Estimates:
        return Estimates(*(each[groups].copy() for each in vars(self).values()))

    def put(self, groups: Rows, other: Estimates) -> Estimates:
        """A copy in which some groups have the other's estimates."""
        merged = self.take(slice(None))
        for own, values in zip(vars(merged).values(), vars(other).values(), strict=True):
            own[groups] = values
        return merged


class _Derivatives(NamedTuple):
    """Of each group's -log likelihood, in units; and each row's score, if all were finite."""

    cost: Vector
    gradient: Matrix
    hessian: Array
    scores: Matrix


def free_positions(family: Density) -> list[int]:
    return [j for j, name in enumerate(family.parameters) if name not in family.fixed]


def shared_positions(family: Density) -> list[int]:
    shared = family.shared_parameters
    return [j for j, name in enumerate(family.parameters) if name in shared]


def covering(likelihood: LinkedLikelihood, start: Estimates) -> Estimates:
    """The estimates, with their scales raised wherever a support that they bound leaves out a row.

    That happens when a shared shape has moved, or when the estimates come from other rows.
    """
    family, linked = likelihood.family, start.linked.copy()
    if not np.any(family.on_boundary(from_linked(family, linked))):
        return start
    scales = [j for j in free_positions(family) if family.links[j] == "log"]
    for widening in WIDENINGS:
        short = ~np.isfinite(likelihood.totals(likelihood.by_row(linked)))
        if not short.any():
            break
        linked[:, scales] += widening * short[:, None]
    return replace(start, linked=linked)


def maximise(
    likelihood: LinkedLikelihood,
    start: Estimates,
    *,
    tolerance: float,
    most_steps: int,
    prior_weight: Vector | None = None,
    gradient: Matrix | None = None,
) -> tuple[Estimates, Matrix]:
    """Estimate each group's free parameters, and give the rows' scores.

    The search ends with the first step that promises under `tolerance` nats. If the `gradient` of
    the log-likelihood at the start is known, that saves a step.

    A `prior_weight` of w adds ``w * log(1 + d**2) / 2`` to the cost for a parameter d units from
    its start. That is as much as w rows would add nearby, and yields to a group that lies far away.
    """
    family, found = likelihood.family, start.take(slice(None))
    free = free_positions(family)
    prior_weight = np.zeros(likelihood.n_groups) if prior_weight is None else prior_weight
    penalised = np.full(likelihood.n_groups, np.inf)
    steps, scores = np.zeros_like(found.linked), np.zeros((len(free), len(likelihood.groups))).T
    groups, rows = np.arange(likelihood.n_groups), np.arange(len(likelihood.groups))
    if gradient is not None:
        # In units, the Hessian is near the weight times the identity.
        first = gradient * start.units[:, free] / (likelihood.weights + prior_weight)[:, None]
        steps[:, free] = _shortened(first) * start.units[:, free]
    whole = likelihood
    for _ in range(most_steps):
        tried, units = (
            _within_ranges(family, found.linked[groups] + steps[groups]),
            found.units[groups],
        )
        here = _derivatives(likelihood, tried, units, free)
        prior = _prior(tried, units, start.take(groups), prior_weight[groups], free)
        better = here.cost + prior.cost < penalised[groups]
        moved = groups[better]
        found.linked[moved], found.cost[moved] = tried[better], here.cost[better]
        penalised[moved] = (here.cost + prior.cost)[better]
        _put_rows(scores, rows, here.scores, better[likelihood.groups])

        slope, hessian = here.gradient + prior.gradient, here.hessian + prior.hessian
        _hold_at_ranges(family, tried, free, slope, hessian)
        step, gain = _newton_step(slope, hessian, likelihood.weights)
        steps[groups] *= RETREAT
        steps[moved[:, None], free] = (_shortened(step) * units[:, free])[better]
        found.units[moved] = _updated_units(family, units, hessian, likelihood.weights, free)[
            better
        ]
        found.converged[moved] = gain[better] < tolerance
        is_stuck = ~(np.abs(steps[groups] / units).max(axis=1) > SHORTEST_STEP)
        going = ~found.converged[groups] & ~is_stuck
        if not going.any():
            break
        groups, rows = groups[going], rows[going[likelihood.groups]]
        likelihood = likelihood.only(going)

    # The last step is small enough to need no derivatives, but it may leave a bounded support.
    last = _within_ranges(family, found.linked + np.where(found.converged[:, None], steps, 0))
    cost = -whole.totals(whole.by_row(last))
    better = cost + _prior(last, found.units, start, prior_weight, free).cost < penalised
    found.linked[better], found.cost[better] = last[better], cost[better]
    return found, scores


def _put_rows(target: Matrix, rows: Vector, values: Matrix, wanted: Vector) -> None:
    """A column at a time, since NumPy is several times as slow at indexing short rows."""
    kept = slice(None) if wanted.all() else np.flatnonzero(wanted)
    for column, own in zip(target.T, values.T, strict=True):
        column[rows[kept]] = own[kept]


def maximise_jointly(
    likelihood: LinkedLikelihood,
    start: Estimates,
    held: Vector,
    *,
    tolerance: float,
    most_steps: int,
) -> Estimates:
    """Estimate the shared parameters too. The groups marked as `held` keep their free ones.

    A step in the shared ones is Newton's on their profile likelihood, whose Hessian is a Schur
    complement. The free ones move with it, and are then maximised again.
    """
    family = likelihood.family
    free, shared = free_positions(family), shared_positions(family)
    weights, k = likelihood.weights, len(free)
    total_weight, moving = weights.sum(keepdims=True), likelihood.only(~held)

    inner = max(tolerance, LAST_STEP)

    def profiled(linked: Matrix, units: Matrix) -> Estimates:
        found = Estimates.at(linked, units)
        if not held.all():
            own, _ = maximise(moving, found.take(~held), tolerance=inner, most_steps=most_steps)
            found = found.put(~held, own)
        if held.any():
            found.cost[held] = -likelihood.totals(likelihood.by_row(linked))[held]
        return found

    found, gain = profiled(start.linked, start.units), 0.0
    for _ in range(most_steps if shared else 0):
        here = _derivatives(likelihood, found.linked, found.units, free + shared)
        own, cross = here.hessian[:, :k, :k], here.hessian[:, :k, k:]
        is_moving = (found.converged & ~held)[:, None, None]
        follow = np.where(is_moving, -_inverse(own, weights) @ cross, 0)
        hessian = (here.hessian[:, k:, k:] + cross.swapaxes(1, 2) @ follow).sum(0, keepdims=True)
        gradient = here.gradient[:, k:] + (here.gradient[:, None, :k] @ follow)[:, 0]
        gradient = gradient.sum(0, keepdims=True)
        _hold_at_ranges(family, found.linked[:1], shared, gradient, hessian)
        step, (gain,) = _newton_step(gradient, hessian, total_weight)
        if not gain >= tolerance:
            break
        step, units = _shortened(step)[0], found.units.copy()
        units[:, shared] = _updated_units(family, units[:1], hessian, total_weight, shared)[
            :, shared
        ]
        while np.abs(step).max() > SHORTEST_STEP:
            linked = found.linked.copy()
            linked[:, shared] += step * found.units[:, shared]
            linked[:, free] += _shortened(follow @ step) * found.units[:, free]
            tried = profiled(_within_ranges(family, linked), units)
            if tried.cost.sum() < found.cost.sum():
                break
            step *= RETREAT
        else:
            break
        found = tried
    # Rounding in a long sum can hide the last small gain.
    return replace(found, converged=found.converged & (gain < max(tolerance, DIFFERENCE)))


def _derivatives(
    likelihood: LinkedLikelihood, linked: Matrix, units: Matrix, positions: list[int]
) -> _Derivatives:
    def moved(by: dict[int, float]) -> Vector:
        shifted = linked.copy()
        for j, sign in by.items():
            shifted[:, j] += sign * DIFFERENCE * units[:, j]
        return likelihood.by_row(shifted)

    logs, k = likelihood.by_row(linked), len(positions)
    cost = -likelihood.totals(logs)
    scores, hessian = np.empty((k, len(logs))).T, np.empty((likelihood.n_groups, k, k))
    rises, gradient = np.empty((2, likelihood.n_groups, k))
    with np.errstate(invalid="ignore", over="ignore"):
        for i, j in enumerate(positions):
            up, down = moved({j: 1}) - logs, moved({j: -1}) - logs
            scores[:, i] = (up - down) / (2 * DIFFERENCE * units[:, j])[likelihood.groups]
            rises[:, i], fall = likelihood.totals(up), likelihood.totals(down)
            gradient[:, i] = (fall - rises[:, i]) / (2 * DIFFERENCE)
            hessian[:, i, i] = -(rises[:, i] + fall) / DIFFERENCE**2
        for a, b in combinations(range(k), 2):
            both = likelihood.totals(moved({positions[a]: 1, positions[b]: 1}) - logs)
            hessian[:, a, b] = hessian[:, b, a] = (rises[:, a] + rises[:, b] - both) / DIFFERENCE**2
    # A row at the very edge of a support leaves no derivatives, and the search stops there.
    at_edge = ~np.isfinite(hessian.sum(axis=(1, 2)))
    if at_edge.any():
        gradient[at_edge], hessian[at_edge], scores[at_edge[likelihood.groups]] = np.nan, 0, 0
    return _Derivatives(np.where(np.isfinite(cost), cost, np.inf), gradient, hessian, scores)


class _Prior(NamedTuple):
    cost: Vector
    gradient: Matrix
    hessian: Array


def _prior(
    linked: Matrix, units: Matrix, start: Estimates, weight: Vector, free: list[int]
) -> _Prior:
    distance = ((linked - start.linked) / start.units)[:, free]
    scale, pull = (units / start.units)[:, free], weight[:, None] / (1 + distance**2)
    cost = weight * np.log1p(distance**2).sum(axis=1) / 2
    return _Prior(cost, pull * distance * scale, (pull * scale**2)[:, :, None] * np.eye(len(free)))


def _inverse(hessian: Array, weights: Vector) -> Array:
    """With each eigenvalue made positive, so that a step always goes downhill."""
    values, vectors = np.linalg.eigh(hessian)
    values = np.maximum(np.abs(values), LEAST_CURVATURE * weights[:, None])
    return (vectors / values[:, None, :]) @ vectors.swapaxes(1, 2)


def _newton_step(gradient: Matrix, hessian: Array, weights: Vector) -> tuple[Matrix, Vector]:
    """The step, and the gain that it promises."""
    step = -(_inverse(hessian, weights) @ gradient[:, :, None])[:, :, 0]
    return step, -(step * gradient).sum(axis=1) / 2


def _shortened(steps: Matrix) -> Matrix:
    return steps / np.maximum(np.abs(steps).max(axis=1, keepdims=True) / LONGEST_STEP, 1)


def _updated_units(
    family: Density, units: Matrix, hessian: Array, weights: Vector, positions: list[int]
) -> Matrix:
    curvature = np.abs(np.diagonal(hessian, 0, 1, 2)) / weights[:, None]
    updated = units.copy()
    updated[:, positions] /= np.sqrt(np.clip(curvature, UNIT_CHANGE**-2, UNIT_CHANGE**2))
    is_unbounded = np.array(family.links) == "identity"
    return np.where(is_unbounded, updated, np.minimum(updated, LARGEST_UNIT))


def _linked_ranges(family: Density) -> Matrix:
    """The least value of each linked parameter, and in a second row the greatest."""
    ends = np.array(
        [family.ranges.get(name, (np.nan, np.nan)) for name in family.parameters], float
    )
    linked = to_linked(family, ends.T)
    is_open = np.isnan(linked) | np.isin(family.parameters, list(family.given))
    return np.where(is_open, [[-np.inf], [np.inf]], linked)


def _within_ranges(family: Density, linked: Matrix) -> Matrix:
    return np.clip(linked, *_linked_ranges(family)) if family.ranges else linked


def _hold_at_ranges(
    family: Density, linked: Matrix, positions: list[int], gradient: Matrix, hessian: Array
) -> None:
    """Take out of the step any parameter that is at an end of its range, and is pushed beyond."""
    if not family.ranges:
        return
    (low, high), at = _linked_ranges(family)[:, positions], linked[:, positions]
    held = ((at <= low) & (gradient > 0)) | ((at >= high) & (gradient < 0))
    gradient[held] = 0
    hessian[(held[:, :, None] | held[:, None, :]) & ~np.eye(len(positions), dtype=bool)] = 0
