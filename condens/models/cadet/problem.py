"""A table made ready for growing trees: binned predictors, settled families, statistics."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from condens.arrays import Matrix, Vector, blocks
from condens.distributions import Measure
from condens.errors import InputError
from condens.formula import Frame
from condens.models.cadet.criterion import Criterion, NodeCriterion
from condens.observations import Observations
from condens.parallel import threads_for
from condens.resampling import Fold
from condens.trees.nodes import Grown, binned_levels
from condens.trees.objective import TIE

if TYPE_CHECKING:
    from condens.trees.binning import Bins  # which loads numba

# Gains shrink with the ratio of the responses' variance to a given one. The least that counts
# shrinks with them, down to this fraction, below which it would be the rounding of the costs.
LEAST_TIE_FRACTION = 1e-5
LEAST_VARIANCE_RATIO = 1e-12


def bins_of(frame: Frame, n_jobs: int | None = None) -> Bins:
    from condens.trees.binning import bin_columns

    predictors = frame.design.predictors[: frame.design.n_split]
    levels = [len(p.levels) if p.kind == "factor" else 0 for p in predictors]
    columns, n_threads = frame.columns[: len(levels)], threads_for(n_jobs, len(frame))
    return bin_columns(columns, levels, frame.observations.weights, n_threads)


def routing_matrix(frame: Frame, level_bins: Sequence[Vector | None]) -> Matrix:
    """The predictors to split on, as `Tree.route` reads them; and then any model matrix."""
    x = np.empty((len(frame), len(level_bins)))
    for j, bins in enumerate(level_bins):
        x[:, j] = frame.columns[j] if bins is None else binned_levels(frame.columns[j], bins)
    regression = frame.design.regression
    return x if regression is None else np.hstack([x, regression.matrix(frame.columns, len(frame))])


def continuous_responses(
    observations: Observations, measure: Measure, only_repeating: bool = False
) -> Matrix | None:
    """The continuous responses by rows, if any, with NaN for their atoms."""
    responses = [
        np.where(own.has_mass(column.y) | ~column.is_exact, np.nan, column.y / column.exposure)
        for column, own in zip(observations.columns, measure.columns, strict=True)
        if not own.discrete
        if not only_repeating or len(np.unique(column.y / column.exposure)) < len(column)
    ]
    return np.array(responses) if responses else None


@dataclass(frozen=True)
class Problem(ABC):
    """All that a worker needs to grow trees on some of the rows."""

    criterion: NodeCriterion
    observations: Observations
    bins: Bins
    min_leaf: float
    max_depth: int | None

    @property
    @abstractmethod
    def root(self) -> Matrix:
        """The sums of all rows, as one row."""

    @property
    def trees_at_once(self) -> int:
        """How many trees are best passed to `grow_all` together."""
        return 1

    @abstractmethod
    def grow_all(
        self, folds: Sequence[Fold | None], seeds: Sequence[int], **drawing: Any
    ) -> list[Grown]:
        """Grow a tree on each fold's training rows, or on all. The rest is for a forest's trees."""

    def grow(self, n_jobs: int | None) -> Grown:
        """Grow one tree on all the rows."""
        return self.grow_all([None], [0])[0]

    def batches(self, numbers: Sequence[int]) -> list[Sequence[int]]:
        return [numbers[block] for block in blocks(len(numbers), self.trees_at_once)]

    @cached_property
    def _responses_that_can_tie(self) -> Matrix | None:
        """None if no leaf can be tied."""
        observations = self.observations
        one_row_can_dominate = self.min_leaf <= 1 or observations.given_weights is not None
        return continuous_responses(
            observations, self.criterion.measure, only_repeating=not one_row_can_dominate
        )


@dataclass(frozen=True)
class SumsProblem(Problem):
    """A `Problem` whose families have sufficient statistics."""

    criterion: Criterion

    @cached_property
    def statistics(self) -> Matrix:
        return self.criterion.statistics(self.observations)

    @cached_property
    def root(self) -> Matrix:
        rows = np.arange(len(self.statistics))
        return self.criterion.combine(self.statistics, np.zeros_like(rows), rows, 1)

    @cached_property
    def tie(self) -> float:
        """The least gain that counts, which is less if a given spread dwarfs the responses' own."""
        criterion, observations = self.criterion, self.observations
        has_given_parameter = any(each.fixed for each in criterion.families)
        if not has_given_parameter or criterion.has_shared or criterion.measure.discrete:
            return TIE
        fitted = criterion.leaves(self.root).fitted(np.zeros(1, int))
        ratio = float(np.max(observations.y.var(axis=0) / fitted.var()))
        if ratio < LEAST_VARIANCE_RATIO:
            raise InputError(
                f'The spread given to family "{criterion.families[0].label}" is too large for any '
                f"split to gain: the response's own is {observations.y.std():.2g}.\n"
                "Give one near that, or rescale the response."
            )
        return TIE * float(np.clip(np.nan_to_num(ratio, nan=1), LEAST_TIE_FRACTION, 1))

    def grow_all(
        self, folds: Sequence[Fold | None], seeds: Sequence[int], **drawing: Any
    ) -> list[Grown]:
        pairs = zip(folds, seeds, strict=True)
        return [self._grow(fold, seed=seed, **drawing) for fold, seed in pairs]

    def grow(self, n_jobs: int | None) -> Grown:
        return self._grow(None, n_threads=threads_for(n_jobs, len(self.observations)))

    def _grow(self, fold: Fold | None, **drawing: Any) -> Grown:
        from condens.trees.grower import grow

        statistics, layout = self.statistics, self.criterion.layout
        if fold is not None and fold.train_fractions is not None:
            statistics = statistics.copy()
            statistics[fold.train, : layout.n_summed] *= fold.train_fractions[:, None]
        return grow(
            self.criterion.objective,
            self.bins,
            statistics,
            np.arange(len(statistics), dtype=np.int32) if fold is None else fold.train,
            responses=self._responses_that_can_tie,
            size_column=layout.size_column,
            tie=self.tie,
            min_leaf=self.min_leaf,
            max_depth=self.max_depth,
            **drawing,
        )
