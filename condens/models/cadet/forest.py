"""The model of a forest."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.errors import InputError, check_choice, check_count
from condens.formula import Frame
from condens.models.cadet import forest_report
from condens.models.cadet.base import TreeModel
from condens.models.cadet.ensemble import BAG_SHARE, Ensemble
from condens.models.cadet.prepare import set_up
from condens.models.cadet.problem import Problem, routing_matrix
from condens.models.cadet.tree import DEFAULT_FOLDS, Cadet
from condens.models.cadet.validation import WORST_LOSS
from condens.models.model import common_fields
from condens.reports.content import Content
from condens.seeds import stream
from condens.state import stored

MTRY_SHARE = 0.75
TRIAL_TREES = 40
SMALLEST_LEAF = 5
LEAF_GROWTH = 3
ROWS_TO_CHOOSE_LEAF = 4000


def _enlarge_leaves(
    problem: Problem, ensemble: Ensemble, frame: Frame, mtry: int, options: dict[str, Any]
) -> tuple[Problem, Ensemble]:
    """Grow the forest again with larger leaves for as long as its out-of-bag log loss falls.

    No one size will do: on weak signal, small leaves are worse than no predictors at all.
    """
    rows = stream(options["seed"], "leaf size").permutation(len(frame))[:ROWS_TO_CHOOSE_LEAF]
    part = frame.take(rows)
    x = routing_matrix(part.columns, problem.bins.level_bins, len(part))

    def losses(each: Ensemble) -> Vector:
        predicted = each.predict(x, part.exposure, options["combine"], rows)
        return -np.nan_to_num(predicted.logpdf(part.observed), neginf=-1e300)

    best, size = losses(ensemble), problem.min_leaf
    while 2 * (size := LEAF_GROWTH * size) <= BAG_SHARE * frame.counts.sum():
        larger = replace(problem, min_leaf=size)
        grown = Ensemble.grow(larger, options["n_trees"], mtry, options)
        found = losses(grown)
        if part.counts @ np.clip(best - found, -WORST_LOSS, WORST_LOSS) <= 0:
            break
        problem, ensemble, best = larger, grown, found
    return problem, ensemble


@stored("forest")
class Forest(TreeModel):
    ensemble: Ensemble
    mtry: int
    min_leaf: float

    title: ClassVar[str] = "CADET forest"
    held_out_label: ClassVar[str] = "out of bag"
    summary_importance: ClassVar[bool] = True

    @classmethod
    def learn(cls, frame: Frame, **options: Any) -> Self:
        n_trees, combine, mtry = options["n_trees"], options["combine"], options["mtry"]
        check_count("n_trees", n_trees, 1)
        check_choice("combine", combine, ("pooled", "mixture"))
        if mtry is not None:
            check_count("mtry", mtry, 1)
        mtry = min(int(mtry or math.ceil(MTRY_SHARE * len(frame.columns))), len(frame.columns))

        def trial(problem: Problem, x: Matrix) -> Distribution:
            small = Ensemble.grow(problem, min(n_trees, TRIAL_TREES), mtry, options)
            return small.predict(x, None, combine, np.arange(len(x)))

        given = options["min_leaf"]
        smallest = round(SMALLEST_LEAF * max(frame.counts.mean(), 1))
        problem = set_up(frame, options, smallest if given is None else given, trial)
        ensemble = Ensemble.grow(problem, n_trees, mtry, options)
        if given is None and frame.columns:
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
        combine = self.options["combine"]
        return self.ensemble.predict(self.matrix(frame), frame.exposure, combine, out_of_bag)

    def distribution(self, frame: Frame) -> Distribution:
        return self._predict(frame, None)

    def held_out_distribution(self, frame: Frame) -> Distribution:
        return self._predict(frame, np.arange(len(frame)))

    def parameters(self, frame: Frame) -> pd.DataFrame:
        if self.options["combine"] == "mixture":
            raise InputError(
                "A mixture of leaves has no one set of parameters.\n"
                'Use type="mean" or "quantile", or fit the forest with combine="pooled".'
            )
        pooled = self.ensemble.pooled(self.matrix(frame))
        table = pooled.table(np.arange(len(frame)) + 1, frame.exposure)
        # Every family's columns, so that they do not depend on the rows asked for.
        names = dict.fromkeys(name for family in pooled.families for name in family.parameters)
        return table.reindex(columns=[*table.columns.difference(list(names)), *names])

    def null(self) -> Cadet:
        shared = ("response", "seed", "n_jobs", "progress")
        return Cadet.learn(
            self.rows.without_predictors(),
            **{name: self.options[name] for name in shared},
            family=self.criterion.families,
            min_leaf=self.min_leaf,
            max_depth=0,
            prune=None,
            folds=DEFAULT_FOLDS,
        )

    def brief(self) -> Content:
        return forest_report.brief(self)

    def describe(self) -> Content:
        return forest_report.describe(self)
