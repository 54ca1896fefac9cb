"""A family's log-likelihood as a sum of terms, and its maximum."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from condens.arrays import Matrix, Vector
from condens.families.base import Family, Law
from condens.families.fitness import check_fits
from condens.families.sample import Sample
from condens.state import stored


@stored("term")
class Term:
    """One simple family, fitted to a part of the response.

    Attributes
    ----------
    column
        The column of a vector response that it models, or None for the whole response.
    part
        Whether it models the values, the non-zero values alone, or whether a value is zero.
    constants
        The family's constants, once `calibrated`.
    """

    family: Family
    column: int | None = None
    part: Literal["values", "nonzero", "is_zero"] = "values"
    constants: Vector | None = None

    @property
    def key(self) -> tuple[Family, int | None, str]:
        return self.family, self.column, self.part

    def select(self, sample: Sample) -> tuple[Vector | slice, Sample]:
        """The rows that the term models, and the sample that it sees."""
        if self.column is not None:
            sample = sample.columns[self.column]
        if self.part == "nonzero":
            return sample.y != 0, sample.take(sample.y != 0)
        if self.part == "is_zero":
            sample = replace(sample, y=(sample.y == 0).astype(float))
        return slice(None), sample

    def statistics(self, seen: Sample) -> Matrix:
        assert self.constants is not None
        with np.errstate(over="ignore"):
            return self.family.statistics(seen.y, seen.exposure, self.constants)

    def calibrated(self, sample: Sample, groups: Vector | None = None) -> Term:
        """Set the constants. A shared parameter is the MLE when each group has its own others."""
        from scipy.optimize import minimize_scalar

        rows, seen = self.select(sample)
        constants = np.array(self.family.constants(seen), float)
        limits = self.family.shared_range(seen)
        if limits is None:
            return replace(self, constants=constants)
        within = None if groups is None else np.unique(groups[rows], return_inverse=True)[1]
        to_search, back = (np.log, np.exp) if limits[0] > 0 else (np.array, np.array)

        def at(x: float) -> Term:
            return replace(self, constants=np.append(constants[:-1], back(x)))

        def cost(x: float) -> float:
            return at(x).solve(seen, within)[0] / seen.weights.sum()

        low, high = to_search(limits)
        x = minimize_scalar(cost, bounds=(low, high), options={"xatol": 1e-5}).x
        # Comparing costs finds only half the digits of a flat minimum; a Newton step adds more.
        step = 1e-4
        before, here, after = cost(x - step), cost(x), cost(x + step)
        if abs(after - before) < 2 * (after - 2 * here + before):
            x -= step * (after - before) / (2 * (after - 2 * here + before))
        return at(x)

    def solve(self, seen: Sample, groups: Vector | None = None) -> tuple[float, Matrix]:
        """Total -log likelihood and each group's MLE, by the uncompiled `fit`."""
        assert self.constants is not None
        groups = np.zeros(len(seen.y), int) if groups is None else groups
        statistics, sizes = self.statistics(seen), np.bincount(groups, seen.weights)
        summed = statistics.shape[1] - self.family.maxima
        means = np.full((len(sizes), statistics.shape[1]), -np.inf)
        for j in range(summed):
            means[:, j] = np.bincount(groups, seen.weights * statistics[:, j]) / sizes
        if self.family.maxima:
            np.maximum.at(means[:, summed:], groups, statistics[:, summed:])
        out = np.empty((len(sizes), len(self.family.parameters)))
        costs = [self.family.fit(m, self.constants, o) for m, o in zip(means, out, strict=True)]
        return float(sizes @ costs), out


@dataclass(frozen=True)
class Estimate:
    """A maximum-likelihood fit. `impurity` is the mean of -log density at it."""

    parameters: dict[str, float]
    impurity: float
    distribution: Law


def estimate(family: Family, sample: Sample) -> Estimate:
    family = family.for_sample(sample)
    check_fits(family, sample, range(len(sample.y)))
    solved = [term.calibrated(sample).solve(term.select(sample)[1]) for term in family.terms()]
    values = np.concatenate([parameters[0] for _, parameters in solved])
    return Estimate(
        dict(zip(family.parameters, values.tolist(), strict=True)),
        sum(cost for cost, _ in solved) / float(sample.weights.sum()),
        family.distribution(*values),
    )
