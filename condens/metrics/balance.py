"""Balance: whether what was observed adds up to what a model expected."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.quick_moments import quick_moments
from condens.observations import Observations
from condens.resampling import Resampling
from condens.resampling.sampling import numbered

# Predictions that agree to this many bits are tied: a leaf's rate is a mean divided by an exposure,
# which rounding makes differ from row to row.
TIED_BITS = 24
# A range of survival probabilities that is narrower than this fraction of its top is a point.
NARROW = 1e-6


def moments(distribution: Distribution, observations: Observations) -> Matrix:
    """Return each row's response, its predicted mean and its predicted variance, in columns."""
    return np.column_stack([observations.y, *quick_moments(distribution)])


def events(distribution: Distribution, observations: Observations, censoring: str) -> Matrix:
    """As `moments`, for the number of events in a censored row, which is 0 or 1.

    The expected number is the cumulative hazard from the row's entry to its exit, so the difference
    is the martingale residual. Left censoring is mirrored. An event on a point mass takes the mean
    cumulative hazard of its randomised PIT, which keeps the residual's mean at 0.
    """
    least, greatest = distribution.pit_bounds(observations)
    before, after = (greatest[0], least[0]) if censoring == "left" else (least[1], greatest[1])
    before = np.maximum(before, np.finfo(float).tiny)
    observed = observations.is_exact
    expected = -np.log(before)
    on_a_mass = observed & (after < before * (1 - NARROW))
    staying = after[on_a_mass] / before[on_a_mass]
    expected[on_a_mass] += 1 + special.xlogy(staying, staying) / (1 - staying)
    # Each of the two has the residual's variance as its mean. Their average gives a test that is
    # close to the likelihood ratio's, on both sides.
    return np.column_stack([observed, expected, (observed + expected) / 2])


@dataclass(frozen=True)
class Balance:
    """The `observed` and `expected` means of `n` rows.

    Attributes
    ----------
    error, df
        The standard error of their difference, or NaN if it has none; and its degrees of freedom.
    sd
        The standard deviation that the model gives a row, as a root mean square.
    """

    n: float
    observed: float
    expected: float
    error: float
    df: float
    sd: float

    @classmethod
    def of(cls, moments: Matrix, resampling: Resampling) -> Balance:
        """Compare the rows' `moments`.

        The error is the larger of two. The model's own is too small if the model is too narrow.
        The sandwich is too small if rare or large values happen to be absent from these rows.
        """
        observed, expected, variances = moments.T
        means = resampling.mean(observed), resampling.mean(expected)
        df = resampling.independent_terms()[1].sum() - 1
        if not np.isfinite(moments).all():
            return cls(resampling.n, *means, np.nan, df, np.nan)
        residuals = observed - expected
        shares = resampling.weights / resampling.weights.sum()
        if_independent = (shares**2 * variances / resampling.draws).sum()
        by_model = np.sqrt(if_independent * resampling.design_effect(residuals))
        _, sandwich = resampling.mean_and_error(residuals)
        error = float(np.maximum(by_model, sandwich))
        return cls(resampling.n, *means, error, df, np.sqrt(resampling.mean(variances)))

    def z(self, expected: float) -> float:
        """The normal score of Student's t for the observed mean against this one; else NaN."""
        if not self.error > 0:
            return np.nan
        t = (self.observed - expected) / self.error
        tail = max(special.stdtr(self.df, -abs(t)), np.finfo(float).tiny)
        return float(-np.sign(t) * special.ndtri(tail))


def bands(predicted: Vector, weights: Vector, count: int) -> Vector:
    """Place the rows in `count` bands of rising predictions and about equal weight.

    Tied rows share a band, so some bands may be empty.
    """
    mantissas, exponents = np.frexp(predicted)
    which = numbered(np.ldexp(np.round(mantissas * 2**TIED_BITS), exponents - TIED_BITS))
    totals = np.bincount(which, weights)
    middles = (totals.cumsum() - totals / 2) / totals.sum()
    return np.minimum(count * middles, count - 1).astype(int)[which]
