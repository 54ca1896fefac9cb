"""The corrections of a forest whose leaves hold parameters, and not statistics.

An average on the scale of the links is a geometric mean of rates, which is too low, and a spread
that leaves out how much the leaves differ. One shift for each parameter mends both on the whole.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from condens.arrays import Matrix, Vector
from condens.families.linked import LinkedLikelihood
from condens.families.newton import free_positions
from condens.models.cadet.ensemble import Ensemble
from condens.models.cadet.regression.criterion import RegressionCriterion
from condens.models.cadet.regression.leaves import RegressionLeaves
from condens.models.cadet.score_criterion import ScoreCriterion
from condens.observations import Observations

# No shift exceeds this many of its parameter's units, and no row loses more than these nats
# against the median row: one outside a bounded support must not decide.
LARGEST_SHIFT, LARGEST_EXCESS = 1.0, 50.0
# A mixture's shifts are chosen on at most this many trees a row.
MIXED_TREES = 40


def balanced(ensemble: Ensemble, x: Matrix, observations: Observations, rows: Vector) -> Ensemble:
    """Choose the shifts by the likelihood of these training rows out of bag."""
    criterion = ensemble.criterion
    assert isinstance(criterion, ScoreCriterion)
    sums, _ = ensemble.averages(x, rows)
    likelihoods = criterion.likelihoods(observations, np.arange(len(rows)), len(rows))
    shifts = tuple(
        _best_shift(likelihood, criterion.linked(sums, k), criterion.units[k])
        for k, likelihood in enumerate(likelihoods)
    )
    return replace(ensemble, criterion=replace(criterion, pooling_shifts=shifts))


def recalibrated(
    ensemble: Ensemble, x: Matrix, observations: Observations, rows: Vector, combine: str
) -> Ensemble:
    """Shift the spreads of regressions, pooled or mixed. Each allows for one tree's error."""
    criterion, leaves = ensemble.criterion, ensemble.leaves
    assert isinstance(criterion, RegressionCriterion)
    assert isinstance(leaves, RegressionLeaves)
    links = list(criterion.location.others.values())
    moving = [1 + j for j in criterion.fitter.free if links[j] == "log"]
    if not moving:
        return ensemble
    nodes, votes = ensemble.votes(x, rows)
    if combine == "pooled":
        entries, levels = np.arange(len(x)), leaves.averaged(x, nodes, votes)
    else:
        votes &= np.arange(votes.shape[1]) < MIXED_TREES
        entries = np.nonzero(votes)[0]
        levels = leaves.levels(x, entries, nodes[votes])
    observed, starts = observations.take(entries), np.flatnonzero(np.diff(entries, prepend=-1))

    def shift_of(steps: Vector) -> Vector:
        shift = np.zeros(len(criterion.shift))
        shift[moving] = steps * criterion.units[moving]
        return shift

    def logs_at(steps: Vector) -> Vector:
        own = replace(leaves, shift=shift_of(steps)).at_levels(levels, observed.given_exposure)
        logs = np.nan_to_num(own.predict().log_likelihood(observed), nan=-np.inf)
        return np.logaddexp.reduceat(logs, starts)

    steps = _best_steps(logs_at, len(moving), observations.weights)
    return replace(ensemble, criterion=replace(criterion, shift=shift_of(steps)))


def _best_shift(likelihood: LinkedLikelihood, linked: Matrix, units: Vector) -> Vector:
    free = free_positions(likelihood.family)

    def logs_at(steps: Vector) -> Vector:
        shifted = linked.copy()
        shifted[:, free] += steps * units[free]
        return likelihood.by_row(shifted)

    return _best_steps(logs_at, len(free), likelihood.observations.weights) * units[free]


def _best_steps(logs_at: Callable[[Vector], Vector], count: int, weights: Vector) -> Vector:
    """The shifts, in units, at which the rows' log-likelihoods have their greatest mean."""
    from scipy.optimize import minimize

    floor = np.nanmedian(logs_at(np.zeros(count))) - LARGEST_EXCESS

    def loss(steps: Vector) -> float:
        return -float(np.average(np.fmax(logs_at(steps), floor), weights=weights))

    bounds = [(-LARGEST_SHIFT, LARGEST_SHIFT)] * count
    return minimize(loss, np.zeros(count), method="L-BFGS-B", bounds=bounds).x
