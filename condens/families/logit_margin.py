"""The distribution of one share of a logistic normal, which has no closed form.

Given the ratios among the other shares, the share's logit is normal. Averaging over those ratios
on a fixed set of points gives a smooth mixture of logit-normals, exact for two shares.
"""

from functools import cache

import numpy as np
from scipy import special, stats

from condens.arrays import Array, Matrix, Vector
from condens.families.laws import search_quantiles
from condens.families.scalar import HALF_LOG_2PI


@cache
def _normal_points(dimensions: int) -> tuple[Matrix, Vector]:
    """Points and weights that integrate against a standard normal."""
    if dimensions == 0:
        return np.empty((1, 0)), np.ones(1)
    if dimensions == 1:
        points, weights = special.roots_hermitenorm(48)
        return points[:, None], weights / weights.sum()
    half = special.ndtri(stats.qmc.Sobol(dimensions, rng=0).random(128))
    points = np.vstack([half, -half])
    # Mirrored and whitened, the points have a normal's first three moments exactly.
    points = points @ np.linalg.inv(np.linalg.cholesky(points.T @ points / len(points))).T
    return points, np.full(len(points), 1 / len(points))


class _LogitNormalMixture:
    """Logits that are normal with one `sd`, about `centres` that lie along the last axis."""

    def __init__(self, centres: Array, sd: Array, weights: Vector) -> None:
        self.centres, self.sd, self.weights = centres, sd, weights

    def _scores(self, y: Array) -> Array:
        return (special.logit(np.clip(y, 0, 1))[..., None] - self.centres) / self.sd[..., None]

    def logpdf(self, y: Array) -> Array:
        inside = (y > 0) & (y < 1)
        y = np.where(inside, y, 0.5)
        kernel = special.logsumexp(-(self._scores(y) ** 2) / 2, -1, b=self.weights)
        return np.where(inside, kernel - HALF_LOG_2PI - np.log(self.sd * y * (1 - y)), -np.inf)

    def cdf(self, y: Array) -> Array:
        return special.ndtr(self._scores(y)) @ self.weights

    def sf(self, y: Array) -> Array:
        return special.ndtr(-self._scores(y)) @ self.weights

    def ppf(self, p: Array) -> Array:
        centres, sd = self.centres.reshape(-1, len(self.weights)), self.sd.reshape(-1, 1)

        def cdf(logit: Vector, row: Vector) -> Vector:
            at = row.astype(int)
            return special.ndtr((logit[:, None] - centres[at]) / sd[at]) @ self.weights

        inner = np.clip(p, 1e-300, 1 - 1e-16)
        shift = self.sd * special.ndtri(inner)
        low, high = self.centres.min(-1) + shift, self.centres.max(-1) + shift
        rows = np.arange(self.sd.size).reshape(self.sd.shape)
        found = special.expit(search_quantiles(cdf, inner, (rows,), low, high))
        return np.where((p == 0) | (p == 1), p, found)

    def _expect(self, about: Array | float, power: int) -> Array:
        points, weights = _normal_points(1)
        shares = (special.expit(self.centres + self.sd[..., None] * z) for z in points[:, 0])
        terms = (w * (share - about) ** power for w, share in zip(weights, shares, strict=True))
        return sum(terms) @ self.weights

    def mean(self) -> Array:
        return self._expect(0.0, 1)

    def var(self) -> Array:
        return self._expect(self.mean()[..., None], 2)


def logistic_normal_margin(mean: Array, covariance: Array, column: int) -> _LogitNormalMixture:
    d = mean.shape[-1]
    # Take log ratios to another share, and put this share's last.
    logs = np.eye(d + 1, d)
    others = np.delete(logs, column, 0)
    change = np.vstack([others[1:], logs[column]]) - others[0]
    root = np.linalg.cholesky(change @ covariance @ change.T)
    points, weights = _normal_points(d - 1)
    ratios = (mean @ change.T)[..., None] + root[..., :-1] @ points.T
    rest = special.logsumexp(np.insert(ratios[..., :-1, :], 0, 0, -2), -2)
    return _LogitNormalMixture(ratios[..., -1, :] - rest, root[..., -1, -1], weights)
