"""The model of a forest."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.errors import InputError
from condens.formula import Frame
from condens.models.base import common_fields
from condens.models.cadet.base import TreeModel
from condens.models.cadet.ensemble import BAG_FRACTION, Ensemble
from condens.models.cadet.estimates import features
from condens.models.cadet.forest_report import ensemble_fields, evenly_spaced_rows, ranges_table
from condens.models.cadet.forest_size import SMALLEST_LEAF
from condens.models.cadet.loss_limits import LossLimits
from condens.models.cadet.options import DEFAULT_FOLDS, ForestOptions
from condens.models.cadet.pooling import balanced, recalibrated
from condens.models.cadet.problem import Problem, routing_matrix
from condens.models.cadet.regression.prepare import preparation_for
from condens.models.cadet.regression.problem import RegressionProblem
from condens.models.cadet.score_problem import ScoreProblem
from condens.models.cadet.tree import Cadet
from condens.models.cadet.wording import shape_notes
from condens.reports.content import Content
from condens.seeds import stream
from condens.state import stored

# By default, a split tries this fraction of the predictors.
MTRY_FRACTION = 0.75
# The size of the forests by which family="auto" chooses between probabilities and a density.
TRIAL_TREES = 40
# By default min_leaf starts at SMALLEST_LEAF rows, and is multiplied by this while that helps.
LEAF_GROWTH = 3
# With regressors, it starts at what gives room for this many leaves, but at no more than the second
# number of rows. Smaller leaves cost time and gain nothing.
MOST_REGRESSIONS, ROWS_FOR_A_REGRESSION = 200, 20
ROWS_TO_CHOOSE_LEAF = 4000


def _size_of_a_draw(frame: Frame) -> float:
    """What one independent row, with its copies, adds to the size of a leaf on average."""
    if frame.sampling.weight_type == "sampling":
        frame = frame.with_weights(None)
    return max(frame.resampling.capped.weight_of_a_draw, 1)


def mtry_of(frame: Frame, options: ForestOptions) -> int:
    n_predictors = frame.design.n_split
    return min(int(options.mtry or math.ceil(MTRY_FRACTION * n_predictors)), n_predictors)


def _grow(problem: Problem, frame: Frame, mtry: int, options: ForestOptions) -> Ensemble:
    ensemble = Ensemble.grow(problem, frame.resampling, mtry, options)
    is_searched = options.combine == "pooled" and isinstance(problem, ScoreProblem)
    if not is_searched and not isinstance(problem, RegressionProblem):
        return ensemble
    rows = frame.resampling.sample(ROWS_TO_CHOOSE_LEAF, stream(options.seed, "pooling"))
    x = routing_matrix(frame.take(rows), problem.bins.level_bins)
    if is_searched:
        return balanced(ensemble, x, problem.observations.take(rows), rows)
    return recalibrated(ensemble, x, problem.observations.take(rows), rows, options.combine)


def _enlarge_leaves(
    problem: Problem, ensemble: Ensemble, frame: Frame, mtry: int, options: ForestOptions
) -> tuple[Problem, Ensemble]:
    """Grow the forest again with larger leaves for as long as its out-of-bag log loss falls.

    No one size will do: on weak signal, small leaves are worse than no predictors at all.
    """
    rows = frame.resampling.sample(ROWS_TO_CHOOSE_LEAF, stream(options.seed, "leaf size"))
    judged = frame.take(rows)
    x = routing_matrix(judged, problem.bins.level_bins)

    def losses_of(trees: Ensemble) -> Vector:
        predicted = trees.predict(x, judged.observations.given_exposure, options.combine, rows)
        # Finite, so that a row that is impossible under both forests favours neither.
        return -np.nan_to_num(predicted.log_likelihood(judged.observations), neginf=-1e300)

    best = losses_of(ensemble)
    size_in_bag = BAG_FRACTION * problem.root[0, problem.criterion.layout.size_column]
    # The last size tried allows no split.
    while 2 * problem.min_leaf <= size_in_bag:
        larger = replace(problem, min_leaf=LEAF_GROWTH * problem.min_leaf)
        grown = _grow(larger, frame, mtry, options)
        losses = losses_of(grown)
        worst = LossLimits.of(losses).worst
        if judged.resampling.capped.mean(np.clip(best - losses, -worst, worst)) <= 0:
            break
        problem, ensemble, best = larger, grown, losses
    return problem, ensemble


@stored("forest")
class Forest(TreeModel):
    """`mtry` and `min_leaf` are those in use, whether `options` gave them or not."""

    options: ForestOptions
    ensemble: Ensemble
    mtry: int
    min_leaf: float

    title: ClassVar[str] = "CADET forest"
    summary_importance: ClassVar[bool] = True
    _leaf_choice: ClassVar[str] = "out of bag"

    @classmethod
    def fit(cls, frame: Frame, options: ForestOptions) -> Self:
        frame = frame.read_as(discrete=options.asks_for_discrete)
        mtry, min_leaf = mtry_of(frame, options), options.min_leaf
        if min_leaf is None:
            smallest = SMALLEST_LEAF
            if frame.design.regressors:
                smallest = max(min(len(frame) // MOST_REGRESSIONS, ROWS_FOR_A_REGRESSION), smallest)
            min_leaf = round(smallest * _size_of_a_draw(frame))

        def trial(problem: Problem, x: Matrix) -> Distribution:
            fewer = replace(options, n_trees=min(options.n_trees, TRIAL_TREES))
            small = Ensemble.grow(problem, frame.resampling, mtry, fewer)
            exposure = problem.observations.given_exposure
            return small.predict(x, exposure, options.combine, np.arange(len(x)))

        kind = preparation_for(frame, options)
        problem = kind(frame, options, min_leaf, options.max_depth, trial).problem()
        ensemble = _grow(problem, frame, mtry, options)
        if options.min_leaf is None and frame.design.n_split:
            problem, ensemble = _enlarge_leaves(problem, ensemble, frame, mtry, options)
        return cls(
            **common_fields(frame, options, problem.criterion.measure),
            criterion=problem.criterion,
            level_bins=problem.bins.level_bins,
            ensemble=ensemble,
            mtry=mtry,
            min_leaf=problem.min_leaf,
        )

    def _predict(self, frame: Frame, out_of_bag: Vector | None) -> Distribution:
        combine = self.options.combine
        return self.ensemble.predict(
            self.matrix(frame), frame.observations.given_exposure, combine, out_of_bag
        )

    def distribution(self, frame: Frame) -> Distribution:
        return self._predict(frame, None)

    def held_out_distribution(self, frame: Frame) -> Distribution:
        if self._is_judged_by_bags:
            return self._predict(frame, np.arange(len(frame)))
        return super().held_out_distribution(frame)

    @property
    def _is_judged_by_bags(self) -> bool:
        """A bag holds later times too, and is not the folds that a user asks for."""
        roles = self.design.roles
        return self.options.folds is None and not roles.has("folds") and not roles.has("time")

    @property
    def held_out_label(self) -> str:
        return "out of bag" if self._is_judged_by_bags else super().held_out_label

    @property
    def n_folds(self) -> int:
        # Out of bag, only the model with no predictors needs folds, and they cost it little.
        return DEFAULT_FOLDS if self._is_judged_by_bags else super().n_folds

    def parameters(self, frame: Frame) -> pd.DataFrame:
        if self.options.combine == "mixture":
            raise InputError(
                "A mixture of leaves has no one set of parameters.\n"
                'Use type="mean" or "quantile", or fit the forest with combine="pooled".'
            )
        table = self.ensemble.pooled(self.matrix(frame), frame.observations.given_exposure).table()
        # Every family's columns, so that they do not depend on the rows asked for.
        families = self.criterion.families
        names = dict.fromkeys(name for family in families for name in family.parameters)
        return table.reindex(columns=[*table.columns.difference(list(names)), *names])

    def null(self) -> Cadet:
        options = self.options.of_a_tree(min_leaf=self.min_leaf, max_depth=0)
        options = replace(options, family=self.criterion.families, folds=self.n_folds)
        return Cadet.fit(self.rows.without_predictors(), options)

    def _fields(self) -> tuple[tuple[str, str], ...]:
        splits = f"mtry = {self.mtry} of {self.design.n_split}"
        splits += f", min_leaf = {self.min_leaf:,g}"
        if self.options.min_leaf is None:
            splits += f" (chosen {self._leaf_choice})"
        return (*ensemble_fields(self.ensemble, self.design, self.options), ("Splits", splits))

    def brief(self) -> Content:
        fields = (*self._fields(), ("Rows", f"{self.nobs:,}"))
        return Content(f"{self.title}: {self.design.formula}", fields)

    def describe(self) -> Content:
        title = f"{self.title} for {self.design.response.label}"
        if self.training is None:
            return Content(title, self._fields())
        frame = evenly_spaced_rows(self.training).with_exposure(None)
        families = self.criterion.families
        if self.options.combine == "pooled" and len(families) == 1:
            values = self.parameters(frame).drop(columns=list(families[0].fixed))
        else:
            values = features(self.distribution(frame), self.design.response)
        ranges = ranges_table(values, self.training, self.ensemble.leaves)
        return Content(title, self._fields(), (ranges,), shape_notes(self.ensemble.leaves))
