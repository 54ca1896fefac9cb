"""The Gaussian process's covariance, and its tuning by marginal likelihood."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import linalg, optimize

from condens.arrays import Matrix, Vector
from condens.learners.inputs import Inputs
from condens.learners.ridge import KNOTS, design_matrix
from condens.state import stored

# The centres of the normal priors on the parameters' logs. The squared scales sum to that of
# PRIOR_SCALE, so that two typical rows are well correlated however many inputs there are.
PRIOR_SCALE = 0.5
PRIOR_TREND = 0.4
PRIOR_NOISE = 0.3
# Their precisions. The scales are held to one another more tightly than to the prior's centre.
SCALE_PRECISION = 0.4
MEAN_SCALE_PRECISION = 0.2
TREND_PRECISION = 0.5
NOISE_PRECISION = 0.3
# Within these limits on the logs, the covariance can be factorised.
LOG_SCALE_LIMITS = (-7, 3)
LOG_TREND_LIMITS = (-12, 5)
LOG_NOISE_LIMITS = (-13, 7)
# Tuning stops after this many steps, which is where accuracy levels off.
TUNING_OPTIONS = {"maxfun": 25, "ftol": 1e-4}
# The inputs' importances count half in the prior at this many rows, and never more than this.
ROWS_FOR_HALF_TRUST = 100
MOST_TRUST = 0.98
# When a shear is added, this fraction of the mean squared scale is added to each.
SECOND_CHANCE = 0.3
# A constant target has no variance, whose log is needed.
LEAST_SUM_OF_SQUARES = 1e-300
# The kinds of term in the trend, which index `Kernel.trend`.
LINE, RAW_LINE, CURVE = range(3)


@stored("kernel")
class Kernel:
    """``k(a, b) = matern(a @ metric, b @ metric) + sum(v[t] f[t](a) f[t](b)) + 1``, plus `noise`.

    The f[t] are the `trend_terms`: lines and curves in single inputs. A term in input j has the
    variance ``v[t] = trend[its kind] * scales[j]**2``, so one number says how much j matters.

    Attributes
    ----------
    shear
        Inputs by inputs and flattened, or else empty. It lets the surface bend along sums and
        differences of inputs, such as the ratio of two that are on log scales.
    """

    scales: Vector
    trend: Vector
    noise: float
    shear: Vector

    @classmethod
    def prior(cls, importance: Vector, rows: int) -> Kernel:
        """The scales follow the inputs' importances, the more so the more `rows` showed them."""
        count = len(importance)
        trust = min(rows / (rows + ROWS_FOR_HALF_TRUST), MOST_TRUST)
        shares = (1 - trust) / count + trust * importance / importance.sum()
        trend = np.full(3, PRIOR_TREND * count)
        return cls(PRIOR_SCALE * np.sqrt(shares), trend, PRIOR_NOISE, shear=np.empty(0))

    def sheared(self) -> Kernel:
        """A start for tuning a shear too.

        No scale is left near 0, where it has no gradient: an input that acts only together with
        another shows its worth once that other is found.
        """
        scales = np.sqrt(self.scales**2 + SECOND_CHANCE * np.mean(self.scales**2))
        return replace(self, scales=scales, shear=np.zeros(len(scales) ** 2))

    @property
    def parameters(self) -> Vector:
        return np.r_[np.log(np.r_[self.scales, self.trend, self.noise]), self.shear]

    def with_parameters(self, parameters: Vector) -> Kernel:
        scales, trend, noise, shear = np.split(parameters, np.cumsum([len(self.scales), 3, 1]))
        return Kernel(np.exp(scales), np.exp(trend), float(np.exp(noise[0])), shear)

    @cached_property
    def metric(self) -> Matrix:
        """``diag(scales) @ (I + shear / sqrt(p))``, for p inputs."""
        count = len(self.scales)
        shear = self.shear.reshape(count, count) if len(self.shear) else 0
        return self.scales[:, None] * (np.eye(count) + shear / np.sqrt(count))

    def term_variances(self, inputs: Inputs) -> Vector:
        kinds, columns = _kinds_and_columns(inputs)
        return self.trend[kinds] * self.scales[columns] ** 2

    def covariance(self, a: Inputs, b: Inputs) -> Matrix:
        """Rows of a by rows of b, without the noise."""
        covariance = matern(a.x @ self.metric, b.x @ self.metric)
        covariance += (trend_terms(a) * self.term_variances(a)) @ trend_terms(b).T + 1
        return covariance

    def variance(self, inputs: Inputs) -> Vector:
        """The diagonal of `covariance`."""
        return 2 + trend_terms(inputs) ** 2 @ self.term_variances(inputs)

    def precision(self, inputs: Inputs, weights: Vector) -> Matrix:
        """The inverse of the rows' covariance, with each row's noise divided by its weight."""
        inverse, _ = invert_with_noise(self.covariance(inputs, inputs), self.noise / weights)
        return inverse

    def tuned(self, inputs: Inputs, target: Vector, weights: Vector, prior: Kernel) -> Kernel:
        """Climb from here to the posterior's mode, under normal priors centred on `prior`."""
        count, shears = len(self.scales), len(self.shear)
        centre = np.r_[prior.parameters, np.zeros(shears)]
        precision = np.repeat(
            [SCALE_PRECISION, TREND_PRECISION, NOISE_PRECISION, 1], [count, 3, 1, shears]
        )
        centred = target - np.average(target, weights=weights)
        terms = trend_terms(inputs)

        def penalised_loss(parameters: Vector) -> tuple[float, Vector]:
            kernel = self.with_parameters(parameters)
            loss, gradient = kernel.marginal_loss(inputs, terms, centred, weights)
            away = parameters - centre
            pull = precision * away
            pull[:count] -= (SCALE_PRECISION - MEAN_SCALE_PRECISION) * away[:count].mean()
            return loss + pull @ away / 2, gradient + pull

        limits = [LOG_SCALE_LIMITS] * count + [LOG_TREND_LIMITS] * 3 + [LOG_NOISE_LIMITS]
        result = optimize.minimize(
            penalised_loss,
            self.parameters,
            jac=True,
            method="L-BFGS-B",
            bounds=limits + [(None, None)] * shears,
            options=TUNING_OPTIONS,
        )
        return self.with_parameters(result.x)

    def marginal_loss(
        self, inputs: Inputs, terms: Matrix, z: Vector, weights: Vector
    ) -> tuple[float, Vector]:
        """Minus the log marginal likelihood at the best overall variance v, and its gradient.

        For n rows of covariance K, and ``alpha = inv(K) @ z``, v is ``alpha @ z / n`` and the loss
        is ``(n log v + log det K) / 2``. Its derivative in a parameter is ``sum(W * dK) / 2``,
        where ``W = inv(K) - outer(alpha, alpha) / v``.
        """
        points = inputs.x @ self.metric
        weighted_terms = terms * np.sqrt(self.term_variances(inputs))
        r = _matern_distances(points, points)
        decay = np.exp(-r)
        slope = (1 + r) * decay
        covariance = slope + r * r / 3 * decay + weighted_terms @ weighted_terms.T + 1
        inverse, log_det = invert_with_noise(covariance, self.noise / weights)
        alpha = inverse @ z
        variance = max(float(alpha @ z), LEAST_SUM_OF_SQUARES) / len(z)

        w = inverse
        w -= np.outer(alpha, alpha / variance)
        kinds, columns = _kinds_and_columns(inputs)
        by_term = (weighted_terms * (w @ weighted_terms)).sum(axis=0) / 2
        # Moving point a changes the Matern part of K[a, b] by -5/3 * slope * (a - b).
        slope *= w
        by_metric = -5 / 3 * inputs.x.T @ (slope.sum(axis=1)[:, None] * points - slope @ points)
        by_scale = 2 * np.bincount(columns, by_term) + (by_metric * self.metric).sum(axis=1)
        by_noise = self.noise * (np.diag(w) / weights).sum() / 2
        gradient = np.r_[by_scale, np.bincount(kinds, by_term), by_noise]
        if len(self.shear):
            by_shear = self.scales[:, None] * by_metric / np.sqrt(len(self.scales))
            gradient = np.r_[gradient, by_shear.ravel()]
        return (len(z) * np.log(variance) + log_det) / 2, gradient


def trend_terms(inputs: Inputs) -> Matrix:
    """A line in each input, a line in each untransformed predictor, and each input's curves."""
    return design_matrix(inputs.both, curved=np.arange(inputs.x.shape[1]))


def _kinds_and_columns(inputs: Inputs) -> tuple[Vector, Vector]:
    """For each of the `trend_terms`, its kind and the column of `inputs.x` that it belongs to."""
    count = inputs.x.shape[1]
    of_x, of_raw = np.split(inputs.predictors, [count])
    columns = np.arange(count), np.searchsorted(of_x, of_raw), np.arange(count).repeat(len(KNOTS))
    kinds = np.repeat([LINE, RAW_LINE, CURVE], [len(each) for each in columns])
    return kinds, np.concatenate(columns)


def matern(a: Matrix, b: Matrix) -> Matrix:
    """The Matern 5/2 kernel, ``(1 + r + r**2 / 3) * exp(-r)``, between the rows of a and of b."""
    r = _matern_distances(a, b)
    # In place, since these are the largest arrays of a fit.
    kernel = r / 3
    kernel += 1
    kernel *= r
    kernel += 1
    kernel *= np.exp(np.negative(r, out=r), out=r)
    return kernel


def _matern_distances(a: Matrix, b: Matrix) -> Matrix:
    """The r of `matern`: sqrt(5) times the Euclidean distance."""
    squares = a @ (-10 * b.T)
    squares += 5 * (a * a).sum(axis=1)[:, None]
    squares += 5 * (b * b).sum(axis=1)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def root_with_noise(covariance: Matrix, noise: float | Vector) -> Matrix:
    """The lower Cholesky factor with `noise` on the diagonal. It overwrites `covariance`."""
    covariance[np.diag_indices_from(covariance)] += noise
    return linalg.cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)


def invert_with_noise(covariance: Matrix, noise: float | Vector) -> tuple[Matrix, float]:
    """The inverse and the log determinant, from `root_with_noise`."""
    root = root_with_noise(covariance, noise)
    log_det = 2 * float(np.log(np.diag(root)).sum())
    lower, _ = linalg.lapack.dpotri(root, lower=True, overwrite_c=True)
    inverse = lower + lower.T
    inverse[np.diag_indices_from(inverse)] /= 2
    return inverse, log_det
