"""Folds, bags, means and standard errors that keep to what is independent."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from condens.arrays import Rows, Vector
from condens.resampling.folds import Fold, Folds, ForwardFolds, ListedFolds, SharedFolds
from condens.resampling.sampling import Sampling, numbered, time_blocks

# Times are cut into this many blocks for bags and standard errors: enough to estimate a variance,
# and few enough for neighbouring blocks to be nearly independent.
TIME_BLOCKS = 20
# If the rows allow it, forward validation fits on no fewer than this many.
LEAST_FORWARD_ROWS = 20
# Sharing out counts takes a table of rows by folds.
MOST_SHARED_FOLDS = 100
# With fewer units than this, few bags could differ. A bag then leaves out only this fraction of
# the units, and makes up for it by drawing among the others' rows.
FEW_UNITS = 20
FEW_UNITS_LEFT_OUT = 0.2
# A whole number that arithmetic has raised by this much is still that number.
ROUNDING_OF_COUNTS = 1e-6
# Dividing counts into rows adds at most this many. Beyond it, each row holds several draws.
MOST_ADDED_ROWS = 20_000
# The cap on heavy weights depends on the capped ones' mean, so it is found by iteration.
CAPPING_ROUNDS = 50


@dataclass(frozen=True)
class Resampling:
    """The folds, bags, means and standard errors of some weighted rows.

    `divisible` marks the rows whose weight counts independent draws, if there are any such rows.
    `counts` are those weights, if `reweighted` has since given the rows others.
    """

    weights: Vector
    sampling: Sampling = field(default_factory=Sampling)
    divisible: Vector | None = None
    counts: Vector | None = None

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Rows) -> Resampling:
        divisible = None if self.divisible is None else self.divisible[rows]
        counts = None if self.counts is None else self.counts[rows]
        return Resampling(self.weights[rows], self.sampling.take(rows), divisible, counts)

    def reweighted(self, weights: Vector) -> Resampling:
        """The same independent draws, with other weights in a mean."""
        return replace(self, weights=weights, counts=self._counts)

    @property
    def _counts(self) -> Vector:
        return self.weights if self.counts is None else self.counts

    @property
    def n(self) -> float:
        """The number of rows, as a report gives it. Only a frequency weight counts rows."""
        return float(len(self) if self.sampling.weight_type == "sampling" else self.weights.sum())

    # What is independent

    @cached_property
    def draws(self) -> Vector:
        """How many independent draws each row stands for."""
        if self.divisible is None:
            return np.broadcast_to(1, len(self))
        counts = np.maximum(np.ceil(self._counts - ROUNDING_OF_COUNTS), 1)
        return np.where(self.divisible, counts, 1).astype(np.int64)

    @cached_property
    def units(self) -> Vector | None:
        """A number for each set of rows that no split may part; None if each row is alone."""
        sampling = self.sampling
        blocks = None if sampling.times is None else time_blocks(sampling.times, TIME_BLOCKS)
        for labels in (blocks, sampling.groups, sampling.folds, sampling.copies):
            # A fold's training rows may be all of one unit, and must still be split somehow.
            if labels is not None and (labels != labels[:1]).any():
                return numbered(labels)
        return None

    @cached_property
    def clusters(self) -> Vector | None:
        """A number for each set of rows that is one term of a standard error; None for rows."""
        sampling = self.sampling
        if sampling.groups is not None:
            return numbered(sampling.groups)
        if sampling.times is not None:
            return time_blocks(sampling.times, TIME_BLOCKS)
        return None if sampling.copies is None else numbered(sampling.copies)

    @property
    def _shares_counts(self) -> bool:
        """Whether splits divide a row's draws, as they cannot if they must keep it in a unit."""
        declared = self.sampling.is_dependent or self.sampling.folds is not None
        return self.divisible is not None and not declared and bool((self.draws > 1).any())

    @property
    def weight_of_a_draw(self) -> float:
        """The mean weight of one draw, when a row and its exact copies are one."""
        _, draws = self._by_cluster(self.weights, self.sampling.copies)
        return float(self.weights.sum() / draws.sum())

    def _by_cluster(self, values: Vector, clusters: Vector | None) -> tuple[Vector, Vector]:
        """The total of the values in each cluster, and how many independent draws that holds."""
        if clusters is None:
            return values, self.draws
        clusters = numbered(clusters)
        draws = np.ones(clusters.max(initial=-1) + 1)
        if not self.sampling.is_dependent:
            np.maximum.at(draws, clusters, self.draws)
        return np.bincount(clusters, values), draws

    def one_row_a_draw(self) -> tuple[Resampling, Vector]:
        """Divide each count of draws into several rows. Also return the row that each came from."""
        added = float((self.draws - 1).sum())
        n_rows = np.ceil(self.draws / max(added / MOST_ADDED_ROWS, 1)).astype(int)
        rows = np.repeat(np.arange(len(self)), n_rows)
        weights, counts = ((each / n_rows)[rows] for each in (self.weights, self._counts))
        return replace(self.take(rows), weights=weights, counts=counts), rows

    # Splits

    def folds(self, count: int, rng: np.random.Generator) -> Folds:
        """At most `count` folds of about equal size: blocks of times, or else random."""
        times = self.sampling.times
        if times is not None and np.ptp(times) > 0:
            return Folds(time_blocks(times, count))
        if self.units is None:
            labels = rng.permutation(len(self)) % min(count, len(self))
        else:
            labels = _dealt(np.bincount(self.units), count, rng)[self.units]
        if not self._shares_counts:
            return Folds(labels)
        count = int(min(count, MOST_SHARED_FOLDS, self.draws.sum()))
        counts = rng.multinomial(self.draws - 1, np.full(count, 1 / count))
        counts[np.arange(len(self)), labels % count] += 1
        return SharedFolds(labels % count, counts)

    def given_or_folds(self, count: int, rng: np.random.Generator) -> Folds:
        """The user's folds, if enough of them are among these rows; or else `folds`."""
        given = self.sampling.folds
        if given is not None and given.ndim == 2:
            listed = ListedFolds.of(given)
            if len(listed):
                return listed
        elif given is not None and np.ptp(given) > 0:
            return Folds(given)
        return self.folds(count, rng)

    def reporting_folds(self, count: int, rng: np.random.Generator) -> Folds:
        """As `given_or_folds`, but a block of times is predicted from earlier ones alone."""
        if self.sampling.times is None:
            return self.given_or_folds(count, rng)
        blocks = self.given_or_folds(min(count, max(len(self) // LEAST_FORWARD_ROWS, 2)), rng)
        return blocks if isinstance(blocks, ListedFolds) else ForwardFolds(blocks.labels - 1)

    def holdout(self, size: int, rng: np.random.Generator) -> Fold:
        """One fold that holds out about `size` random rows, in whole units."""
        if self.units is None or size == 0:
            training = rng.permutation(len(self)) >= size
        else:
            n_units = self.units.max() + 1
            n_held_out = max(round(n_units * size / len(self)), 1)
            training = (rng.permutation(n_units) >= n_held_out)[self.units]
        return Folds(training.astype(int))[0]

    def bag(self, fraction: float, rng: np.random.Generator) -> Fold:
        """A random fraction of the units, drawn without replacement. The others are its `test`."""
        n_units = len(self) if self.units is None else self.units.max() + 1
        few_units = self.units is not None and n_units < FEW_UNITS
        size = max(int((1 - FEW_UNITS_LEFT_OUT if few_units else fraction) * n_units), 1)
        in_bag = np.zeros(n_units, bool)
        in_bag[rng.choice(n_units, size, replace=False, shuffle=False)] = True
        if self.units is not None:
            in_bag = in_bag[self.units]
        train, test = np.flatnonzero(in_bag), np.flatnonzero(~in_bag)
        if self._shares_counts:
            # As in `SharedFolds`, a row's first draw decides whether the row is out of the bag.
            fractions = (in_bag + rng.binomial(self.draws - 1, fraction)) / self.draws
            return Fold(0, np.flatnonzero(fractions), test, fractions[fractions > 0])
        if few_units:
            train = np.sort(rng.permutation(train)[: max(int(fraction * len(self)), 1)])
        return Fold(0, train, test)

    def bootstrap(self, rng: np.random.Generator) -> Fold:
        """As many clusters, or independent draws, as there are, drawn with replacement.

        A row that is drawn twice has twice its weight, so no inner fold can part it from its copy.
        """
        _, draws = self.independent_terms()
        multiples = rng.multinomial(int(draws.sum()), draws / draws.sum()) / draws
        if self.clusters is not None:
            multiples = multiples[self.clusters]
        drawn = np.flatnonzero(multiples)
        return Fold(0, drawn, np.flatnonzero(multiples == 0), multiples[drawn])

    def sample(self, size: int, rng: np.random.Generator) -> Vector:
        """The positions of at most `size` rows in random order, so the first few are random too."""
        return rng.permutation(len(self))[:size]

    def of_tests(self, folds: Iterable[Fold]) -> Resampling:
        """The resampling of the folds' test rows, laid end to end."""
        tests = [(fold.test, fold.test_fractions) for fold in folds]
        rows = np.concatenate([test for test, _ in tests])
        fractions = np.concatenate([np.ones(len(test)) if f is None else f for test, f in tests])
        tested = replace(self.take(rows), weights=self.weights[rows] * fractions)
        if self._shares_counts or self.clusters is not None or (fractions == 1).all():
            return tested
        # The tests of one row by several folds are one piece of evidence.
        return replace(tested, sampling=replace(tested.sampling, copies=rows))

    # Means and their errors

    @cached_property
    def capped(self) -> Resampling:
        """The same rows, in which no draw weighs more than sqrt(n) times the mean of all n.

        Choices inside a fit use this, or one heavy row would make them all. The cap is that of
        truncated importance sampling (Ionides, 2008), whose bias vanishes as n grows.
        """
        copies = self.sampling.copies
        totals, draws = self._by_cluster(self.weights, copies)
        capped = totals
        for _ in range(CAPPING_ROUNDS):
            cap = draws * capped.sum() / np.sqrt(draws.sum())
            if (capped <= cap).all():
                break
            capped = np.minimum(totals, cap)
        if capped is totals:
            return replace(self)
        factors = capped / totals
        by_row = factors if copies is None else factors[numbered(copies)]
        return replace(self, weights=self.weights * by_row)

    @property
    def effective_rows(self) -> float:
        """Kish's number of equally weighted, independent rows that would be as precise."""
        return float(1 / ((self.weights / self.weights.sum()) ** 2 / self.draws).sum())

    @property
    def effective_clusters(self) -> float:
        """As `effective_rows`, but a cluster counts as one."""
        weights, draws = self.independent_terms()
        return float(1 / ((weights / weights.sum()) ** 2 / draws).sum())

    def design_effect(self, values: Vector) -> float:
        """How many times the clusters multiply the variance of the values' mean; at least 1."""
        if self.clusters is None:
            return 1.0
        _, clustered = self.mean_and_error(values)
        _, independent = replace(self, sampling=Sampling()).mean_and_error(values)
        if not independent > 0:
            return 1.0
        return self.effective_rows if np.isnan(clustered) else max(clustered / independent, 1) ** 2

    def effective_rows_for(self, values: Vector) -> float:
        """The `effective_rows` for the mean of these values, given the clusters too."""
        return max(self.effective_rows / self.design_effect(values), 1.0)

    def mean(self, values: Vector) -> float:
        """The weighted mean: infinite if a value is, and NaN if there are no rows."""
        if not len(values):
            return np.nan
        # One impossible row outweighs any gain, even the infinite one of a density's pole.
        if (values == np.inf).any():
            return np.inf
        return float(np.average(values, weights=self.weights))

    def mean_and_error(self, values: Vector, *, corrected: bool = True) -> tuple[float, float]:
        """The weighted mean m of the values v, and its sandwich standard error.

        With weights w that sum to 1, each cluster adds ``sum(w * (v - m))**2`` to the variance.
        If `corrected`, that is divided by ``1 - 2 h + sum(h**2)``, for clusters of weights h,
        which is what estimating m takes from it. For n equal clusters this is (n - 1) / n, as in
        R's t.test. Reports are corrected, and choices inside a fit are not.
        """
        mean = self.mean(values)
        if not np.isfinite(mean):
            return mean, np.nan
        weights = self.weights / self.weights.sum()
        totals, draws = self._by_cluster(weights * (values - mean), self.clusters)
        terms = totals / np.sqrt(draws)
        if corrected:
            if draws.sum() < 2:
                return mean, np.nan
            h = self._by_cluster(weights, self.clusters)[0] / draws
            remaining = (1 - h) ** 2 + np.maximum(draws @ h**2 - h**2, 0)
            terms = terms / np.sqrt(np.maximum(remaining, np.finfo(float).tiny))
        # hypot, since squares of losses in extreme units would overflow or vanish.
        return mean, float(np.hypot.reduce(np.abs(terms)))

    def difference(self, losses: Vector, reference: Vector) -> tuple[float, float]:
        """The mean of paired differences and its standard error; NaN if both means are infinite."""
        if np.isfinite(losses).all() and np.isfinite(reference).all():
            return self.mean_and_error(losses - reference)
        return self.mean(losses) - self.mean(reference), np.nan

    def is_significant(self, gains: Vector, errors: float, least: float = 0.0) -> bool:
        """Whether the mean gain exceeds both `least` and this many of its standard errors."""
        mean, error = self.capped.mean_and_error(gains, corrected=False)
        return bool(mean > max(errors * error, least))

    def is_negligible(self, gains: Vector, errors: float, least: float) -> bool:
        """Whether the mean gain is not significant, and is significantly below `least`."""
        return not self.is_significant(gains, errors) and self.is_significant(least - gains, errors)

    def independent_terms(self) -> tuple[Vector, Vector]:
        """Each cluster's weight and number of draws; or each row's, if there are no clusters."""
        return self._by_cluster(self.weights, self.clusters)


def _dealt(sizes: Vector, count: int, rng: np.random.Generator) -> Vector:
    """A fold for each unit. The largest are dealt first, one to each fold in random order."""
    count = min(count, len(sizes))
    shuffled = rng.permutation(len(sizes))
    largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    rounds = np.tile(np.arange(count), (len(sizes) // count + 1, 1))
    labels = np.empty(len(sizes), int)
    labels[largest_first] = rng.permuted(rounds, axis=1).ravel()[: len(sizes)]
    return labels
