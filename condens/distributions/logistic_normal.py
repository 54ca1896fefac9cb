"""The distribution of one share of a logistic normal, which has no closed form.

Given the ratios among the other shares, the share's logit is normal. Averaging over those ratios
on a fixed set of points gives a smooth mixture of logit-normals, exact for two shares.
"""

from __future__ import annotations

from functools import cache, cached_property

import numpy as np
from scipy import special, stats

from condens.arrays import Array, Matrix, Vector
from condens.distributions.base import Distribution
from condens.distributions.measure import Measure
from condens.distributions.tails import LOG_ROOT_TWO_PI
from condens.roots import invert_continuous

# Points of the quadrature: Gauss-Hermite in one dimension, and mirrored Sobol points in more.
HERMITE_POINTS, SOBOL_PAIRS = 48, 128


@cache
def _normal_points(dimensions: int) -> tuple[Matrix, Vector]:
    """Points and weights that integrate against a standard normal."""
    if dimensions == 0:
        return np.empty((1, 0)), np.ones(1)
    if dimensions == 1:
        points, weights = special.roots_hermitenorm(HERMITE_POINTS)
        return points[:, None], weights / weights.sum()
    half = special.ndtri(stats.qmc.Sobol(dimensions, rng=0).random(SOBOL_PAIRS))
    points = np.vstack([half, -half])
    # Mirrored and whitened, the points have a normal's first three moments exactly.
    points = points @ np.linalg.inv(np.linalg.cholesky(points.T @ points / len(points))).T
    return points, np.full(len(points), 1 / len(points))


class LogisticNormalMargin(Distribution):
    """Share `column`, where the log ratios to the last share have this mean and covariance."""

    measure = Measure()

    def __init__(self, centre: Matrix, covariance: Array, column: int) -> None:
        self.centre, self.covariance, self.column = centre, covariance, column
        self.points, self.weights = _normal_points(centre.shape[1] - 1)

    def __len__(self) -> int:
        return len(self.centre)

    def _take(self, rows: Vector) -> LogisticNormalMargin:
        return LogisticNormalMargin(self.centre[rows], self.covariance[rows], self.column)

    @cached_property
    def _logits(self) -> tuple[Matrix, Matrix]:
        """The logit's mean at each point, rows by points; and its sd, as one column."""
        d = self.centre.shape[1]
        # Take log ratios to another share, and put this share's last.
        logs = np.eye(d + 1, d)
        others = np.delete(logs, self.column, 0)
        change = np.vstack([others[1:], logs[self.column]]) - others[0]
        root = np.linalg.cholesky(change @ self.covariance @ change.T)
        ratios = (self.centre @ change.T)[..., None] + root[..., :-1] @ self.points.T
        log_rest = special.logsumexp(np.insert(ratios[:, :-1], 0, 0, axis=1), axis=1)
        return ratios[:, -1] - log_rest, root[:, -1, -1:]

    def _scores(self, y: Array) -> Array:
        means, sd = self._logits
        return (special.logit(np.clip(y, 0, 1))[..., None] - means) / sd

    def _logpdf(self, y: Array) -> Array:
        inside, sd = (y > 0) & (y < 1), self._logits[1][:, 0]
        y = np.where(inside, y, 0.5)
        kernel = special.logsumexp(-(self._scores(y) ** 2) / 2, -1, b=self.weights)
        return np.where(inside, kernel - LOG_ROOT_TWO_PI - np.log(sd * y * (1 - y)), -np.inf)

    def _cdf(self, y: Array) -> Array:
        return special.ndtr(self._scores(y)) @ self.weights

    def _sf(self, y: Array) -> Array:
        return special.ndtr(-self._scores(y)) @ self.weights

    def _ppf(self, p: Array) -> Array:
        means, sd = self._logits
        out = np.array(np.broadcast_to(p, (len(p), len(self))))
        inner = (out > 0) & (out < 1)
        row = np.nonzero(inner)[1]

        def cdf(logit: Vector, which: Vector) -> Vector:
            return (
                special.ndtr((logit[:, None] - means[row[which]]) / sd[row[which]]) @ self.weights
            )

        # A mixture's quantile lies between those of its components.
        shift = sd[row, 0] * special.ndtri(out[inner])
        low, high = means.min(axis=1)[row] + shift, means.max(axis=1)[row] + shift
        out[inner] = special.expit(invert_continuous(cdf, out[inner], low, high))
        return out

    def _moment(self, about: Array | float, power: int) -> Array:
        means, sd = self._logits
        total = np.zeros(means.shape)
        for (z,), weight in zip(*_normal_points(1), strict=True):
            total += weight * (special.expit(means + sd * z) - about) ** power
        return total @ self.weights

    def mean(self) -> Array:
        return self._moment(0.0, 1)

    def var(self) -> Array:
        return self._moment(self.mean()[:, None], 2)
