"""The standard errors of contrasts of a `PlainMle`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from condens.arrays import Array, Matrix, Vector
from condens.families.information import LEAST_CLUSTERS
from condens.families.location import Location
from condens.families.positive import Lognormal
from condens.families.real import Gaussian
from condens.models.cadet.regression.plain_mle import PlainMle
from condens.observations import Observations
from condens.resampling import Resampling

# A sandwich error under this fraction of the likelihood's own is the rounding of scores that sum to
# 0 in every cluster, as those of a cluster's own dummy do.
LEAST_SANDWICH = 1e-3


def is_least_squares(location: Location, observations: Observations) -> bool:
    """Whether the regression is R's lm, of the response or of its log."""
    is_normal = type(location.family) in (Gaussian, Lognormal)
    return is_normal and bool(location.free) and not observations.is_partial


def standard_errors(mle: PlainMle, contrasts: Array, resampling: Resampling) -> Matrix:
    """Leaves by contrasts, which are leaves by contrasts by values. `resampling` is the entries'.

    An error is NaN where the leaf has no MLE, or the contrast rests on a value that has no peak.
    """
    design, likelihood = mle.design, mle.design.likelihood
    with np.errstate(invalid="ignore", divide="ignore"):
        errors = np.sqrt([mle.covariance.variances(k, contrasts[k]) for k in design.leaves])
        if resampling.sampling.needs_robust_errors:
            sandwich = _sandwich(mle, contrasts, resampling)
            errors = np.where(sandwich > LEAST_SANDWICH * errors, sandwich, np.nan)
            errors *= _for_lost_rows(mle, contrasts, allowed_for=1)
        elif is_least_squares(likelihood.location, likelihood.observations):
            errors *= _for_lost_rows(mle, contrasts, allowed_for=0)
    is_sound = mle.has_mle[:, None] & (errors > _effects_of_the_stuck(mle, contrasts))
    return np.where(is_sound & np.isfinite(errors), errors, np.nan)


def _effects_of_the_stuck(mle: PlainMle, contrasts: Array) -> Matrix:
    """How far each contrast moves with a unit of the parameters that are not at a peak."""
    location, n_columns = mle.design.likelihood.location, len(mle.design.is_common)
    estimated = n_columns + np.array(location.free + location.shared, int)
    is_stuck = mle.covariance.left_out[:, None, estimated]
    return (np.abs(contrasts[:, :, estimated]) * is_stuck).sum(axis=2)


def _is_common(mle: PlainMle, contrasts: Array) -> Vector:
    """Which contrasts are of common values alone, and so the same in every leaf."""
    return (contrasts[:, :, ~mle.covariance.is_common] == 0).all(axis=(0, 2))


def _for_lost_rows(mle: PlainMle, contrasts: Array, allowed_for: int) -> Matrix:
    """The root of (n - allowed_for) / (n - p), for p coefficients. Leaves share the common ones."""
    design, n = mle.design, mle.design.sizes
    p = design.local_ranks + design.common_rank * n / n.sum()
    of_leaves, of_all = (n - allowed_for) / (n - p), (n.sum() - allowed_for) / (n - p).sum()
    return np.sqrt(np.where(_is_common(mle, contrasts), of_all, of_leaves[:, None]))


def _sandwich(mle: PlainMle, contrasts: Array, resampling: Resampling) -> Matrix:
    """To first order, an error is the sum of the rows' influences, and clusters are independent.

    A row acts on its own leaf's values directly, and on every leaf's through the common ones.
    """
    design, covariance, weights = mle.design, mle.covariance, resampling.weights
    clusters = np.arange(len(weights)) if resampling.clusters is None else resampling.clusters
    on_common = np.vstack([common for _, common in _influences(mle)])
    by_cluster = np.zeros((clusters.max() + 1, on_common.shape[1]))
    np.add.at(by_cluster, clusters, weights[:, None] * on_common)
    common_covariance = by_cluster.T @ by_cluster

    errors = np.empty(contrasts.shape[:2])
    for k, (on_own, _) in enumerate(_influences(mle)):
        entries = design.entries(k)
        own, common = covariance.parts(k, contrasts[k])
        direct = on_own @ own.T
        corrected, uncorrected = _errors_of_sums(direct, resampling.take(entries))
        indirect = by_cluster[clusters[entries]] @ common.T
        variances = uncorrected**2 + 2 * weights[entries] @ (direct * indirect)
        variances += ((common @ common_covariance) * common).sum(axis=1)
        errors[k] = np.sqrt(variances) * corrected / uncorrected

    is_common, used = _is_common(mle, contrasts), mle.has_mle[design.likelihood.groups]
    if is_common.any() and used.any():
        influences = on_common[used] @ contrasts[0, is_common][:, covariance.is_common].T
        errors[:, is_common] = _errors_of_sums(influences, resampling.take(used))[0]
    return errors


def _influences(mle: PlainMle) -> Iterator[tuple[Matrix, Matrix]]:
    """Each leaf's rows' influences: on its own values given the common ones, and on those."""
    design, covariance = mle.design, mle.covariance
    for k in design.leaves:
        scores = mle.scores[:, design.entries(k)].T
        own, common = covariance.parts(k, np.hstack([scores[:, :1] * design.x(k), scores[:, 1:]]))
        yield own @ covariance.own_inverse[k], common @ covariance.common_inverse


def _errors_of_sums(columns: Matrix, resampling: Resampling) -> Matrix:
    """Two rows of errors of weighted sums: with the correction for few clusters, and without."""
    if Resampling(resampling.independent_terms()[0]).effective_rows < LEAST_CLUSTERS:
        return np.full((2, columns.shape[1]), np.nan)
    errors = [
        [resampling.mean_and_error(column, corrected=corrected)[1] for column in columns.T]
        for corrected in (True, False)
    ]
    return resampling.weights.sum() * np.array(errors)
