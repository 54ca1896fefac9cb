"""The model of a forest."""

from __future__ import annotations

import math
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from condens.arrays import Matrix
from condens.distributions import Distribution
from condens.errors import InputError, check_choice, check_count
from condens.formula import Frame
from condens.models.cadet import forest_report
from condens.models.cadet.base import TreeModel
from condens.models.cadet.ensemble import Ensemble
from condens.models.cadet.prepare import set_up
from condens.models.cadet.problem import Problem
from condens.models.cadet.tree import DEFAULT_FOLDS, Cadet
from condens.models.model import common_fields
from condens.reports.content import Content
from condens.state import stored

MTRY_SHARE = 0.75
TRIAL_TREES = 40


@stored("forest")
class Forest(TreeModel):
    ensemble: Ensemble
    mtry: int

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
            return small.predict(x, None, combine, out_of_bag=True)

        problem = set_up(frame, options, trial)
        return cls(
            **common_fields(frame, options, problem.criterion.measure),
            criterion=problem.criterion,
            level_bins=problem.bins.level_bins,
            ensemble=Ensemble.grow(problem, n_trees, mtry, options),
            mtry=mtry,
        )

    def _predict(self, frame: Frame, out_of_bag: bool) -> Distribution:
        combine = self.options["combine"]
        return self.ensemble.predict(self.matrix(frame), frame.exposure, combine, out_of_bag)

    def distribution(self, frame: Frame) -> Distribution:
        return self._predict(frame, out_of_bag=False)

    def held_out_distribution(self, frame: Frame) -> Distribution:
        return self._predict(frame, out_of_bag=True)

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
        shared = ("response", "seed", "n_jobs", "progress", "min_leaf")
        return Cadet.learn(
            self.rows.without_predictors(),
            **{name: self.options[name] for name in shared},
            family=self.criterion.families,
            max_depth=0,
            prune=None,
            folds=DEFAULT_FOLDS,
        )

    def brief(self) -> Content:
        return forest_report.brief(self)

    def describe(self) -> Content:
        return forest_report.describe(self)
