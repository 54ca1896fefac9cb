"""A smooth estimate of one sample's distribution, as the map to its normal scores."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from condens.arrays import Array, Vector
from condens.distributions.monotone import Monotone
from condens.distributions.tails import normal_score

MOST_POINTS = 160
# EM stops at this many steps, or once a step gains less than this many nats in all.
ITERATIONS, SETTLED = 60, 0.03
# Wide components that give an unforeseen outlier a usable density: multiples of the sample's
# standard deviation, and weights in rows. They are too light to move the variance.
GUARD_SDS, GUARD_ROWS = np.array([2.5, 7.0, 25.0]), np.array([0.2, 0.005, 0.0001])


@dataclass(frozen=True)
class Normals:
    """A mixture of normal laws."""

    weights: Vector
    means: Vector
    sds: Vector

    def log_parts(self, x: Vector) -> Array:
        scaled = (x - self.means[:, None]) / self.sds[:, None]
        return np.log(self.weights / self.sds)[:, None] - scaled**2 / 2

    def scores(self, x: Vector) -> tuple[Vector, Vector]:
        """The normal scores of x, and their derivatives."""
        scaled = (x - self.means[:, None]) / self.sds[:, None]
        score = normal_score(*(self.weights @ special.ndtr(side * scaled) for side in (1, -1)))
        with np.errstate(over="ignore"):
            return score, np.exp(np.logaddexp.reduce(self.log_parts(x)) + score**2 / 2)

    @property
    def has_one_hump(self) -> bool:
        rises = np.diff(np.logaddexp.reduce(self.log_parts(self.knots()))) > 0
        return bool(np.count_nonzero(np.diff(rises)) <= 1)

    def guarded(self, rows: int) -> Normals:
        mean = self.weights @ self.means
        sd = np.sqrt(self.weights @ (self.sds**2 + (self.means - mean) ** 2))
        weights = np.r_[self.weights, GUARD_ROWS / rows]
        means = np.r_[self.means, np.full(len(GUARD_SDS), mean)]
        return Normals(weights / weights.sum(), means, np.r_[self.sds, sd * GUARD_SDS])

    def knots(self) -> Vector:
        """Points that resolve every component, without near repeats."""
        spots = np.sort((self.means + self.sds * np.linspace(-7, 7, 57)[:, None]).ravel())
        return spots[np.r_[True, np.diff(spots) > self.sds.min() / 20]]

    def monotone(self) -> Monotone:
        knots = self.knots()
        return Monotone.through(knots, *self.scores(knots))


def fit_normals(
    x: Vector, weights: Vector, rows: int, least_sd: float, most: int = 6, one_hump: bool = False
) -> Normals:
    """Fit mixtures of more and more components by EM, and keep the best by BIC."""
    points, shares, within = _grouped(x, weights)
    mean = shares @ points
    variance = shares @ ((points - mean) ** 2 + within)
    floor = max(least_sd**2, variance * 1e-4)
    best = latest = Normals(np.ones(1), np.array([mean]), np.sqrt([max(variance, floor)]))
    least = -2 * rows * _step(best, points, shares, within, rows, floor)[1]
    for count in range(2, min(most, rows // 12) + 1):
        trials = [_climb(each, points, shares, within, rows, floor) for each in _splits(latest)]
        if not (trials := [each for each in trials if not one_hump or each[1].has_one_hump]):
            break
        fit, latest = max(trials, key=lambda trial: trial[0])
        if (cost := -2 * rows * fit + 3 * (count - 1) * np.log(rows)) < least:
            best, least = latest, cost
        elif count > len(best.weights) + (most > 3):
            break
    return best


def _grouped(x: Vector, weights: Vector) -> tuple[Vector, Vector, Vector]:
    """Means, shares and variances of groups of neighbours, which are smallest in the tails."""
    order = np.argsort(x, kind="stable")
    x, weights = x[order], weights[order] / weights.sum()
    angle = np.arccos(1 - 2 * (np.arange(len(x)) + 0.5) / len(x)) / np.pi
    group = np.unique((angle * MOST_POINTS).astype(int), return_inverse=True)[1]
    shares = np.bincount(group, weights)
    points = np.bincount(group, weights * x) / shares
    return points, shares, np.bincount(group, weights * (x - points[group]) ** 2) / shares


def _splits(mixture: Normals) -> list[Normals]:
    """Two starts with one more component: the bulkiest one split sideways, or by width."""
    k = (mixture.weights * mixture.sds).argmax()
    weight, mean, sd = mixture.weights[k], mixture.means[k], mixture.sds[k]
    rest = [np.delete(each, k) for each in (mixture.weights, mixture.means, mixture.sds)]
    return [
        Normals(
            np.r_[rest[0], weight * np.array(shares)],
            np.r_[rest[1], mean + sd * np.array(shifts)],
            np.r_[rest[2], sd * np.array(widths)],
        )
        for shares, shifts, widths in (
            ((0.5, 0.5), (-0.8, 0.8), (0.6, 0.6)),
            ((0.8, 0.2), (0, 0), (0.6, 1.9)),
        )
    ]


def _climb(
    mixture: Normals, points: Vector, shares: Vector, within: Vector, rows: int, floor: float
) -> tuple[float, Normals]:
    fit = -np.inf
    for iteration in range(ITERATIONS):
        before = fit
        mixture, fit = _step(mixture, points, shares, within, rows, floor)
        if iteration >= 5 and rows * (fit - before) < SETTLED:
            break
    return fit, mixture


def _step(
    mixture: Normals, points: Vector, shares: Vector, within: Vector, rows: int, floor: float
) -> tuple[Normals, float]:
    """One step of EM, and the mean log-likelihood before it."""
    parts = mixture.log_parts(points) - within / (2 * mixture.sds[:, None] ** 2)
    top = parts.max(axis=0)
    parts = np.exp(parts - top)
    total = parts.sum(axis=0)
    parts *= shares / total
    weights = parts.sum(axis=1) + 1e-12
    means = parts @ points / weights
    squares = (parts * ((points - means[:, None]) ** 2 + within)).sum(axis=1)
    # One imagined row at the typical spread keeps a component from closing in on a few points.
    typical = np.exp(2 * mixture.weights @ np.log(mixture.sds))
    variances = np.maximum((squares + typical / rows) / (weights + 1 / rows), floor)
    return Normals(weights, means, np.sqrt(variances)), float(shares @ (top + np.log(total)))
