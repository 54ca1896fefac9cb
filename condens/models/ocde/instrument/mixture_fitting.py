"""Fitting a mixture of normals to weighted values by EM, with its size chosen by BIC."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from condens.arrays import Vector
from condens.learners.task import Task
from condens.models.ocde.instrument.normal_mixture import NormalMixture

MOST_COMPONENTS = 6
ROWS_A_COMPONENT = 12
PARAMETERS_A_COMPONENT = 3
# A search that may go past this many components goes on after one size that does not lower BIC.
FEW_COMPONENTS = 3
# EM runs on at most this many groups of neighbouring values.
MOST_GROUPS = 160
# It stops once a step gains less than SETTLED nats in all, within these numbers of steps.
SETTLED = 0.03
LEAST_STEPS = 6
MOST_STEPS = 60
# No component's variance is below this fraction of that of all the values.
LEAST_RELATIVE_VARIANCE = 1e-4
# Added to each component's weight, by which its moments are divided.
WEIGHT_OFFSET = 1e-12
WIDENING = 1.04
# Two ways to split a standard normal component: sideways, and by width.
SPLITS = (
    NormalMixture(np.array([0.5, 0.5]), np.array([-0.8, 0.8]), np.array([0.6, 0.6])),
    NormalMixture(np.array([0.8, 0.2]), np.array([0.0, 0.0]), np.array([0.6, 1.9])),
)


def fit_normal_mixture(
    x: Vector,
    task: Task,
    least_sd: float,
    *,
    most_components: int = MOST_COMPONENTS,
    unimodal: bool = False,
) -> NormalMixture:
    """Fit mixtures of more and more components, and keep the best by BIC."""
    rows = task.evidence(x)
    groups = _GroupedValues.of(x, task.weights, rows)
    mean = groups.proportions @ groups.means
    variance = groups.proportions @ ((groups.means - mean) ** 2 + groups.variances)
    floor = max(least_sd**2, variance * LEAST_RELATIVE_VARIANCE)
    best = NormalMixture(np.ones(1), np.array([mean]), np.sqrt([max(variance, floor)]))
    least_bic = -2 * rows * _em_step(best, groups, floor).log_likelihood

    latest = best
    patience = 1 if most_components > FEW_COMPONENTS else 0
    for size in range(2, min(most_components, int(rows) // ROWS_A_COMPONENT) + 1):
        trials = [_em(start, groups, floor) for start in _split_bulkiest(latest)]
        latest, log_likelihood = max(trials, key=lambda trial: trial.log_likelihood)
        candidate = latest
        if unimodal:
            candidate = _widened_to_one_mode(latest)
            log_likelihood = _em_step(candidate, groups, floor).log_likelihood
        bic = -2 * rows * log_likelihood + PARAMETERS_A_COMPONENT * (size - 1) * np.log(rows)
        if bic < least_bic:
            best = candidate
            least_bic = bic
        elif size > len(best) + patience:
            break
    return best


def _widened_to_one_mode(mixture: NormalMixture) -> NormalMixture:
    """The components that fit a skewed or a flat law leave ripples, unless they run together."""
    while not mixture.is_unimodal:
        mixture = replace(mixture, sds=WIDENING * mixture.sds)
    return mixture


@dataclass(frozen=True)
class _GroupedValues:
    """The values of so many independent `rows`, in groups that are smallest in the tails."""

    means: Vector
    variances: Vector
    proportions: Vector
    rows: float

    @classmethod
    def of(cls, x: Vector, weights: Vector, rows: float) -> _GroupedValues:
        order = np.argsort(x, kind="stable")
        x = x[order]
        weights = weights[order] / weights.sum()
        # This runs from 0 to 1 over the ranks, fastest at the ends.
        angle = np.arccos(1 - 2 * (np.arange(len(x)) + 0.5) / len(x)) / np.pi
        _, group = np.unique((angle * MOST_GROUPS).astype(int), return_inverse=True)
        proportions = np.bincount(group, weights)
        means = np.bincount(group, weights * x) / proportions
        variances = np.bincount(group, weights * (x - means[group]) ** 2) / proportions
        return cls(means, variances, proportions, rows)


class _EmResult(NamedTuple):
    """A mixture, and the mean log-likelihood, up to a constant, before its last step."""

    mixture: NormalMixture
    log_likelihood: float


def _split_bulkiest(mixture: NormalMixture) -> list[NormalMixture]:
    """Starts with one more component, from splitting that of the largest weight times sd."""
    k = (mixture.weights * mixture.sds).argmax()
    return [
        NormalMixture(
            np.r_[np.delete(mixture.weights, k), mixture.weights[k] * split.weights],
            np.r_[np.delete(mixture.means, k), mixture.means[k] + mixture.sds[k] * split.means],
            np.r_[np.delete(mixture.sds, k), mixture.sds[k] * split.sds],
        )
        for split in SPLITS
    ]


def _em(mixture: NormalMixture, groups: _GroupedValues, least_variance: float) -> _EmResult:
    result = _EmResult(mixture, -np.inf)
    for step in range(1, MOST_STEPS + 1):
        before = result.log_likelihood
        result = _em_step(result.mixture, groups, least_variance)
        if step >= LEAST_STEPS and groups.rows * (result.log_likelihood - before) < SETTLED:
            break
    return result


def _em_step(mixture: NormalMixture, groups: _GroupedValues, least_variance: float) -> _EmResult:
    # The E step: components by groups.
    logs = mixture.log_terms(groups.means) - groups.variances / (2 * mixture.sds[:, None] ** 2)
    largest = logs.max(axis=0)
    terms = np.exp(logs - largest)
    total = terms.sum(axis=0)
    responsibilities = terms * (groups.proportions / total)
    log_likelihood = float(groups.proportions @ (largest + np.log(total)))

    weights = responsibilities.sum(axis=1) + WEIGHT_OFFSET
    means = responsibilities @ groups.means / weights
    deviations = (groups.means - means[:, None]) ** 2 + groups.variances
    squares = (responsibilities * deviations).sum(axis=1)
    # One imagined row at the typical spread keeps a component from closing in on a few points.
    typical = np.exp(2 * mixture.weights @ np.log(mixture.sds))
    variances = (squares + typical / groups.rows) / (weights + 1 / groups.rows)
    sds = np.sqrt(np.maximum(variances, least_variance))
    return _EmResult(NormalMixture(weights, means, sds), log_likelihood)
