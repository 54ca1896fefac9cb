"""The fast path: a density whose MLE follows from the means of a few statistics."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np

from condens.arrays import Matrix, Rows, Vector
from condens.families.density import Density
from condens.observations import Observations
from condens.state import stored

# A shared parameter is bracketed to within the first, and then takes one Newton step whose
# derivatives come from differences over the second.
SEARCH_TOLERANCE, DIFFERENCE_STEP = 1e-5, 1e-4


class SufficientStatistics(Density):
    """A density that may define `statistics` and `fit`, which let trees split by sums."""

    maxima: ClassVar[int] = 0

    def terms(self) -> tuple[Term, ...]:
        """The parts whose log-likelihoods add up to this family's."""
        return (Term(self),)

    @property
    def has_statistics(self) -> bool:
        """Whether every term has sufficient statistics, as the search for splits needs."""
        undefined = SufficientStatistics.statistics
        return all(type(term.family).statistics is not undefined for term in self.terms())

    def has_statistics_for(self, sample: Observations) -> bool:
        """Whether `row_statistics` are sufficient for these rows, which may be censored."""
        return self.has_statistics and not sample.is_censored

    def constants(self, sample: Observations) -> Vector:
        """Numbers worked out once from all rows, for `statistics` and `fit`.

        By default a typical value to centre by, and the floor on a standard deviation.
        """
        return np.array([sample.centre, sample.least_sd])

    def statistics(self, y: Vector, exposure: Vector, constants: Vector) -> Matrix:
        """Each row's sufficient statistics, rows by statistics."""
        raise NotImplementedError(f"{type(self).__name__} must define statistics().")

    def row_statistics(self, sample: Observations, constants: Vector) -> Matrix:
        """The `statistics` of a sample. A family that keeps them under censoring reads it here."""
        return self.statistics(sample.y, sample.exposure, constants)

    @staticmethod
    def fit(means: Vector, constants: Vector, out: Vector) -> float:
        """Write the MLE into `out` and return the mean of -log density at it, constants and all.

        `means` holds the statistics' weighted means, or maxima. numba compiles this function, so
        keep to arithmetic, loops and the `math` module.
        """
        raise NotImplementedError("A family must define fit().")

    def shared_range(self, sample: Observations) -> tuple[float, float] | None:
        """Where to search for the last constant, if it is a parameter that all leaves share."""
        return None


@stored("term")
class Term:
    """One family with sufficient statistics, fitted to a part of the response.

    Attributes
    ----------
    column
        The column of a vector response that it models, or None for the whole response.
    part
        Whether it models the values, the non-zero values alone, whether a value is zero, or the
        values strictly between 0 and 1.
    constants
        The family's constants, which `with_constants` works out.
    """

    family: SufficientStatistics
    column: int | None = None
    part: Literal["values", "nonzero", "is_zero", "between"] = "values"
    constants: Vector | None = None

    @property
    def key(self) -> tuple[SufficientStatistics, int | None, str]:
        return self.family, self.column, self.part

    @property
    def has_own_rows(self) -> bool:
        """Whether it models only some of the rows."""
        return self.part in ("nonzero", "between")

    def select(self, sample: Observations) -> tuple[Rows, Observations]:
        """The rows that the term models, and its own part of their responses."""
        if self.column is not None:
            sample = sample.columns[self.column]
        if self.has_own_rows:
            rows = sample.y != 0 if self.part == "nonzero" else (sample.y > 0) & (sample.y < 1)
            return rows, sample.take(rows)
        if self.part == "is_zero":
            sample = replace(sample, y=(sample.y == 0).astype(float))
        return slice(None), sample

    def statistics(self, own: Observations) -> Matrix:
        assert self.constants is not None
        with np.errstate(over="ignore"):
            return self.family.row_statistics(own, self.constants)

    def with_constants(self, sample: Observations, groups: Vector | None = None) -> Term:
        """Set the constants. A shared parameter is the MLE when each group has its own others."""
        rows, own = self.select(sample)
        term = replace(self, constants=np.array(self.family.constants(own), float))
        limits = self.family.shared_range(own)
        if limits is None:
            return term
        if groups is not None:
            groups = np.unique(groups[rows], return_inverse=True)[1]
        return term._with_shared_mle(own, groups, limits)

    def _with_shared_mle(
        self, own: Observations, groups: Vector | None, limits: tuple[float, float]
    ) -> Term:
        """Maximise the profile likelihood of the last constant; on a log scale if it is above 0."""
        from scipy.optimize import minimize_scalar

        assert self.constants is not None
        others, on_log_scale = self.constants[:-1], limits[0] > 0

        def at(x: float) -> Term:
            return replace(self, constants=np.append(others, np.exp(x) if on_log_scale else x))

        def loss(x: float) -> float:
            return at(x).solve(own, groups)[0] / own.weights.sum()

        bounds = np.log(limits) if on_log_scale else np.array(limits)
        x = minimize_scalar(loss, bounds=tuple(bounds), options={"xatol": SEARCH_TOLERANCE}).x
        # Comparing losses finds only half the digits of a flat minimum; a Newton step adds more.
        before, here, after = loss(x - DIFFERENCE_STEP), loss(x), loss(x + DIFFERENCE_STEP)
        curvature = after - 2 * here + before
        if abs(after - before) < 2 * curvature:
            x -= DIFFERENCE_STEP * (after - before) / (2 * curvature)
        return at(x)

    def solve(self, own: Observations, groups: Vector | None = None) -> tuple[float, Matrix]:
        """Total -log likelihood and each group's MLE, by the uncompiled `fit`."""
        assert self.constants is not None
        groups = np.zeros(len(own), int) if groups is None else groups
        statistics, sizes = self.statistics(own), np.bincount(groups, own.weights)
        n_summed = statistics.shape[1] - self.family.maxima
        means = np.full((len(sizes), statistics.shape[1]), -np.inf)
        for j in range(n_summed):
            means[:, j] = np.bincount(groups, own.weights * statistics[:, j]) / sizes
        if self.family.maxima:
            np.maximum.at(means[:, n_summed:], groups, statistics[:, n_summed:])
        parameters = np.empty((len(sizes), len(self.family.parameters)))
        losses = [
            self.family.fit(group_means, self.constants, out)
            for group_means, out in zip(means, parameters, strict=True)
        ]
        return float(sizes @ losses), parameters
