"""The MLE of a whole tree's regressions in fixed leaves, with no shrinkage and no constraint.

Under separation some coefficients are infinite. The others still have an MLE, which the rows that
are not separated give.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.families.linked import largest_log_density
from condens.models.cadet.regression.blocks import BlockInverse
from condens.models.cadet.regression.criterion import EXACT, FINER_THAN_THE_GAPS
from condens.models.cadet.regression.derivatives import LOCATION, RowDerivatives
from condens.models.cadet.regression.leaf_design import LeafDesign
from condens.models.cadet.regression.likelihood import NodeLikelihood
from condens.models.cadet.regression.newton import Point, Prior, Search, maximise

# A search is resumed, at most so many times, while its units still change by more than this factor.
MOST_SEARCHES, SETTLED_UNITS = 12, 1.5
# A bounded support is doubled in width at most this many times, until it holds every row.
MOST_DOUBLINGS = 40
# An estimate is at a peak if Newton's step from it promises under this many nats.
AT_A_PEAK = 1e-3
# A value whose variance on its link exceeds this is on its way to infinity, if its score is under
# the second. A separated row's score is under the third.
ENDLESS_VARIANCE, FLAT_SCORE, NO_SCORE = 1e3, 0.05, 1e-4
# This much information, shared among all rows, keeps that of separated rows above its rounding.
TRACE_OF_INFORMATION = 1e-4


@dataclass(frozen=True)
class PlainMle:
    """The estimates of the leaves that have any.

    Attributes
    ----------
    design
        It counts neither the separated rows nor those of a leaf with no MLE.
    scores
        The entries' scores in the location and in each of the other parameters.
    covariance
        The inverse of the observed information of all leaves' values.
    """

    design: LeafDesign
    point: Point
    has_mle: Vector
    scores: Matrix
    covariance: BlockInverse


def plain_mle(design: LeafDesign, start: Point) -> PlainMle:
    """Search from `start`. A leaf with no MLE is set aside, lest it spoil what the leaves share."""
    likelihood, point = design.likelihood, _covering(design.likelihood, start)
    has_mle = _has_enough_rows(design) & np.isfinite(likelihood.cost(point.values))
    is_shared = _is_common(design).any()
    while True:
        own = design.without(~has_mle[likelihood.groups])
        point = _searched(own, point, has_mle, jointly=False)
        found = _at_peak(own, point, has_mle, jointly=False)
        if is_shared and (found.has_mle == has_mle).all():
            point = _searched(own, point, has_mle, jointly=True)
            found = _at_peak(own, point, has_mle, jointly=True)
        if (found.has_mle == has_mle).all():
            return found
        has_mle = found.has_mle


def _is_common(design: LeafDesign) -> Vector:
    """Which of a leaf's values all leaves share."""
    location = design.likelihood.location
    return np.append(design.is_common, np.isin(range(len(location.others)), location.shared))


def _has_enough_rows(design: LeafDesign) -> Vector:
    """A spread needs more rows than coefficients, and responses that differ."""
    likelihood, ranks = design.likelihood, design.local_ranks
    location, y = likelihood.location, likelihood.observations.y
    has_spread = any(list(location.others.values())[j] == "log" for j in location.free)
    n_coefficients = ranks.sum() + design.common_rank
    if location.shared and design.sizes.sum() <= n_coefficients + len(location.shared):
        return np.zeros(len(ranks), bool)
    if not has_spread:
        return ranks > 0
    lowest = -likelihood.largest(np.where(design.counted, -y, -np.inf))
    varies = likelihood.largest(np.where(design.counted, y, -np.inf)) > lowest
    return varies & (design.sizes > ranks)


def _covering(likelihood: NodeLikelihood, start: Point) -> Point:
    """The start, with supports that are wide enough for the rows."""
    location, values = likelihood.location, start.values.copy()
    n_columns = likelihood.x.shape[1]
    # A generalized Pareto's location is its scale.
    width = LOCATION if location.spread is None else n_columns + location.spread
    for _ in range(MOST_DOUBLINGS):
        outside = np.isinf(likelihood.cost(values))
        if not outside.any():
            break
        values[outside, width] += np.log(2)
    return replace(start, values=values)


def _searched(design: LeafDesign, start: Point, leaves: Vector, *, jointly: bool) -> Point:
    """Move the own values of some leaves, and if `jointly` what they share."""
    if not leaves.any():
        return start
    likelihood, location = design.likelihood.only(leaves), design.likelihood.location
    ceiling = largest_log_density(likelihood.observations) + np.log(FINER_THAN_THE_GAPS)
    search = Search(design.n_local, location.free, EXACT, ceiling)
    is_common = _is_common(design)
    if jointly:
        others, common = location.free + location.shared, np.flatnonzero(is_common).tolist()
        search = replace(search, width=len(design.is_common), others=others, common=common)

    held = np.pad(design.aliased, ((0, 0), (0, len(location.others))))
    point = replace(start, held=held).take(leaves)
    for _ in range(MOST_SEARCHES):
        before, (point, _) = point, maximise(likelihood, point, Prior.flat(point.values), search)
        if (np.abs(np.log(point.units / before.units)) < np.log(SETTLED_UNITS)).all():
            break
    found = start.put(leaves, point)
    found.values[:, is_common] = point.values[0, is_common]
    return found


def _at_peak(design: LeafDesign, point: Point, tried: Vector, *, jointly: bool) -> PlainMle:
    """Find which of the `tried` leaves are at a peak, and the covariance there."""
    likelihood, n_columns = design.likelihood, len(design.is_common)
    location, is_common = likelihood.location, _is_common(design)
    moved = sorted(location.free + location.shared) if jointly else location.free
    coordinates = [LOCATION, *(1 + j for j in moved)]
    rows = likelihood.derivatives(point.values, point.units, coordinates)
    rows.scores[:, ~tried[likelihood.groups]] = 0
    rows.curvatures[:, :, ~tried[likelihood.groups]] = 0
    design = design.without(_is_separated(design, point, rows, jointly=jointly))

    count, width = point.values.shape
    positions = np.array([*range(n_columns), *(n_columns + j for j in moved)])
    score, information = np.zeros((count, width)), np.zeros((count, width, width))
    score[:, positions], information[:, positions[:, None], positions] = likelihood.information(
        rows, n_columns, exact=True
    )
    held = np.hstack([design.aliased, _has_no_peak(design, point, score, information)])
    if not jointly:
        held[:, is_common] = True
    covariance = BlockInverse.of(information, is_common, held)

    is_singular = (covariance.left_out & ~held).any(axis=1)
    own_score = score[:, ~is_common]
    own_gains = np.einsum("ka,kab,kb->k", own_score, covariance.own_inverse, own_score) / 2
    has_mle = (
        tried & ~is_singular & (own_gains < AT_A_PEAK) & _has_a_level(design, point, covariance)
    )
    common_gain = (score * covariance.solve(score)).sum() / 2 - own_gains.sum()
    if (has_mle == tried).all() and not common_gain < AT_A_PEAK:
        has_mle[:] = False
    scores = np.zeros((1 + len(location.others), len(rows.logs)))
    scores[coordinates] = rows.scores
    return PlainMle(design, point, has_mle, scores, covariance)


def _location_units(design: LeafDesign, point: Point) -> Vector:
    """A change in each leaf's location that matters: 1 on a log or logit scale."""
    if design.likelihood.location.scale == "identity":
        return point.units[:, LOCATION]
    return np.ones(len(point.units))


def _is_separated(
    design: LeafDesign, point: Point, rows: RowDerivatives, *, jointly: bool
) -> Vector:
    """Which entries have a linear predictor that is on its way to infinity."""
    likelihood = design.likelihood
    units = _location_units(design, point)[likelihood.groups]
    is_flat = design.counted & (np.abs(rows.scores[0]) * units < NO_SCORE)
    if not is_flat.any():
        return is_flat
    curvatures = likelihood.observations.weights * np.maximum(rows.curvatures[0, 0], 0)
    curvatures += TRACE_OF_INFORMATION / len(units) / units**2
    information = design.cross_products(curvatures * design.counted)
    held = design.aliased if jointly else design.aliased | design.is_common
    inverse = BlockInverse.of(information, design.is_common, held)
    variances = np.concatenate([inverse.variances(k, design.x(k)) for k in design.leaves])
    is_endless = variances > ENDLESS_VARIANCE * units**2
    # Information that is lost in rounding hides the variances. Flat rows are then the suspects.
    is_hidden = (inverse.left_out & ~held).sum(axis=1)[likelihood.groups] > 0
    return is_flat & (is_endless | is_hidden)


def _has_no_peak(design: LeafDesign, point: Point, score: Matrix, information: Array) -> Matrix:
    """Leaves by other parameters: those that are given, at the end of a range, or drifting off."""
    n_columns, is_common = len(design.is_common), _is_common(design)
    score, curvature = (
        np.where(is_common, each.sum(axis=0), each)[:, n_columns:]
        for each in (score, np.diagonal(information, 0, 1, 2))
    )
    (low, high), values = design.likelihood.location.ranges, point.values[:, n_columns:]
    is_flat = (curvature < 1 / ENDLESS_VARIANCE) & (np.abs(score) < FLAT_SCORE)
    return is_flat | (values <= low) | (values >= high)


def _has_a_level(design: LeafDesign, point: Point, covariance: BlockInverse) -> Vector:
    """Whether each leaf's mean linear predictor is finite, with its other parameters free too."""
    totals = np.pad(design.moments[:, 0], ((0, 0), (0, len(design.likelihood.location.others))))
    variances = np.array([covariance.variances(k, totals[[k]])[0] for k in design.leaves])
    return variances < ENDLESS_VARIANCE * (totals[:, 0] * _location_units(design, point)) ** 2
