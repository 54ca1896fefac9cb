"""One arm's doubly robust estimates with their confidence limits, and differences between arms."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from condens.arrays import Matrix, Vector
from condens.effects.arm import Arm
from condens.effects.outcomes import Outcomes, Paired, thinned
from condens.resampling import Resampling

# With fewer rows than this on one side of a point, their scatter cannot be trusted to show an error
# that is smaller than the binomial one.
FEW_EVENTS = 10
# A search for quantiles evaluates the CDF at this many of the arm's values in each round.
POINTS_A_ROUND = 32
# A quantile's standard error is that which would give the width of its interval of this confidence.
CONF_OF_SE = 0.95
# Probabilities that differ by less than this are equal.
ROUNDING = 1e-12


@dataclass(frozen=True)
class ArmEstimates:
    """One figure for each point of ``at=``. `scores` are points by rows, as in `Arm.scores`."""

    estimate: Vector
    se: Vector
    lower: Vector
    upper: Vector
    scores: Matrix

    @classmethod
    def unknown(cls, n_points: int, n_rows: int) -> ArmEstimates:
        nans = np.full(n_points, np.nan)
        return cls(nans, nans, nans, nans, np.broadcast_to(np.nan, (n_points, n_rows)))

    @property
    def figures(self) -> Matrix:
        return np.array([self.estimate, self.se, self.lower, self.upper])

    def minus(self, other: ArmEstimates, resampling: Resampling) -> ArmEstimates:
        """The difference, with limits by the method of variance estimates recovery.

        That combines each side's own limits, so their skewness carries over. For two probabilities
        it is Newcombe's interval.
        """
        own, others = _errors(self.scores, resampling), _errors(other.scores, resampling)
        scores = self.scores - other.scores
        covariance = (own**2 + others**2 - _errors(scores, resampling) ** 2) / 2
        correlation = np.nan_to_num(covariance / (own * others), posinf=0, neginf=0).clip(-1, 1)

        def combined(a: Vector, b: Vector) -> Vector:
            square = (a - b) ** 2 + 2 * (1 - correlation) * a * b
            return np.where(np.isinf(a + b), np.inf, np.sqrt(square))

        estimate = self.estimate - other.estimate
        lower = estimate - combined(self.estimate - self.lower, other.upper - other.estimate)
        upper = estimate + combined(self.upper - self.estimate, other.estimate - other.lower)
        return ArmEstimates(estimate, combined(self.se, other.se), lower, upper, scores)


def of_means(arm: Arm, paired: Paired, conf: float) -> ArmEstimates:
    """Student's interval. A mean that the model makes infinite in any row is infinite."""
    estimate, scores = arm.estimate(*paired), arm.scores(*paired)
    estimate[(paired.predicted == np.inf).any(axis=1)] = np.inf
    se = _errors(scores, arm.resampling) if np.isfinite(arm.df) else np.full(len(scores), np.nan)
    margin = _critical_value(arm, conf) * se
    return ArmEstimates(estimate, se, estimate - margin, estimate + margin, scores)


def of_probabilities(arm: Arm, paired: Paired, conf: float) -> ArmEstimates:
    """Wilson's interval, for as many independent rows as would give the standard error."""
    means = of_means(arm, paired, conf)
    p = means.estimate.clip(0, 1)
    n, t = _binomial_size(arm, p, means.se), _critical_value(arm, conf)
    centre = (n * p + t**2 / 2) / (n + t**2)
    margin = t * np.sqrt(n * p * (1 - p) + t**2 / 4) / (n + t**2)
    lower, upper = (centre - margin).clip(0, p), (centre + margin).clip(p, 1)
    # Such as the CDF at the last level, on which the model and every row agree.
    is_certain = np.ptp(np.hstack(paired), axis=1) < ROUNDING
    lower, upper = np.where(is_certain, p, lower), np.where(is_certain, p, upper)
    return ArmEstimates(p, np.sqrt(p * (1 - p) / n), lower, upper, means.scores)


def of_quantiles(outcomes: Outcomes, levels: Vector, conf: float) -> ArmEstimates:
    """Woodruff's interval: the quantiles at the confidence limits of the CDF.

    A quantile is NaN if under one row is expected beyond it, or if follow-up ends before it.
    """
    arm = outcomes.arm
    estimate = quantiles(outcomes, levels)
    is_seen = np.isfinite(estimate) & (arm.effective_rows * np.minimum(levels, 1 - levels) >= 1)
    cdf = of_means(arm, outcomes.cdf(np.where(is_seen, estimate, outcomes.y.min())), conf)
    error = np.sqrt(levels * (1 - levels) / _binomial_size(arm, cdf.estimate.clip(0, 1), cdf.se))
    t, t_of_se = _critical_value(arm, conf), _critical_value(arm, CONF_OF_SE)
    shifted = levels + np.array([-t, t, -t_of_se, t_of_se])[:, None] * error
    lower, upper, low, high = quantiles(outcomes, shifted.ravel()).reshape(shifted.shape)
    se = (high - low) / (2 * t_of_se)
    estimate, se, lower, upper = np.where(is_seen, [estimate, se, lower, upper], np.nan)
    return ArmEstimates(estimate, se, lower, upper, -cdf.scores)


def quantiles(outcomes: Outcomes, levels: Vector) -> Vector:
    """The least of the arm's values at which its corrected CDF reaches each level.

    That CDF need not rise everywhere, so the points below a level are counted, which sorts it. A
    level that it does not reach, or that is 0 or less, gives the end of the support.
    """
    values = np.unique(outcomes.y)
    # The answer's position among the values is at least `first` and at most `last`.
    first = np.zeros(len(levels), int)
    last = np.where(levels > 0, len(values), 0)
    while (unsettled := first < last).any():
        brackets = set(zip(first[unsettled], last[unsettled], strict=True))
        tried = np.unique(
            np.concatenate([thinned(np.arange(*each), POINTS_A_ROUND) for each in brackets])
        )
        cdf = outcomes.arm.estimate(*outcomes.cdf(values[tried]))
        for k in np.flatnonzero(unsettled):
            inside = (tried >= first[k]) & (tried < last[k])
            below = np.count_nonzero(cdf[inside] < levels[k] - ROUNDING)
            bounds = np.r_[first[k] - 1, tried[inside], last[k]]
            first[k], last[k] = bounds[below] + 1, bounds[below + 1]
    lowest, highest = outcomes.distribution.ppf(np.array([[0.0], [1.0]]))
    found = np.append(values, np.inf if np.isfinite(outcomes.end) else highest.max())[first]
    return np.select([levels <= 0, levels > 0], [min(lowest.min(), values[0]), found], np.nan)


def _errors(scores: Matrix, resampling: Resampling) -> Vector:
    return np.array([resampling.mean_and_error(each)[1] for each in scores])


def _critical_value(arm: Arm, conf: float) -> float:
    return float(special.stdtrit(arm.df, (1 + conf) / 2))


def _binomial_size(arm: Arm, p: Vector, se: Vector) -> Vector:
    """The number of independent rows whose proportion would have this standard error."""
    rows = arm.effective_rows
    size = np.where((se > 0) & (p > 0) & (p < 1), p * (1 - p) / se**2, rows)
    has_few_events = rows * np.minimum(p, 1 - p) < FEW_EVENTS
    return np.where(np.isnan(se), np.nan, np.where(has_few_events, np.minimum(size, rows), size))
