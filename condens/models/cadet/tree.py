"""The model of one tree."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from condens.arrays import Matrix, Vector
from condens.distributions import Distribution
from condens.distributions.leaves import Leaves
from condens.errors import InputError, check_choice
from condens.evaluation.folds import assign_folds
from condens.formula import Frame
from condens.models.cadet import tree_report
from condens.models.cadet.base import OVERFITTING, TreeModel
from condens.models.cadet.criterion import Criterion
from condens.models.cadet.prepare import set_up
from condens.models.cadet.problem import Problem, bins_of, sample_of
from condens.models.cadet.sizing import Rule, Subtrees
from condens.models.cadet.validation import Curve, FoldTrees
from condens.models.model import common_fields
from condens.reports.content import Content
from condens.state import stored
from condens.trees.nodes import Grown, Tree

DEFAULT_FOLDS = 10


def check_prune(prune: Any) -> None:
    if isinstance(prune, bool) or not isinstance(prune, Real):
        check_choice("prune", prune, ("cv", "aic", "bic", None))
    elif not float(prune) >= 0:
        raise InputError(f"The price of a split must be 0 or more nats, not {prune!r}.")


@stored("cadet")
class Cadet(TreeModel):
    """A grown tree and the subtree of it that predicts.

    Attributes
    ----------
    rule
        What picks the subtree, here and in each fold.
    curve
        The cross-validation curve, if pruning has needed it.
    fitted, sums
        The subtree's criterion and statistics. They differ from the grown tree's where leaves
        share a parameter, which is estimated again for the subtree.
    """

    grown: Grown
    rule: Rule
    curve: Curve | None
    fitted: Criterion
    sums: Matrix

    title: ClassVar[str] = "CADET tree"

    @classmethod
    def learn(cls, frame: Frame, **options: Any) -> Self:
        check_prune(options["prune"])
        if isinstance(options["folds"], str) or np.ndim(options["folds"]):
            options["folds"] = assign_folds(frame.align(options["folds"]), len(frame), 0)
        else:
            assign_folds(options["folds"], 2, 0)

        def trial(problem: Problem, x: Matrix) -> Distribution:
            folds = assign_folds(options["folds"], len(frame), options["seed"])
            return FoldTrees.grow(problem, folds, options).predict(x, None, "bic")

        problem = set_up(frame, options, options["min_leaf"], trial)
        grown = problem.grow()
        whole = cls(
            **common_fields(frame, options, problem.criterion.measure),
            criterion=problem.criterion,
            level_bins=problem.bins.level_bins,
            grown=grown,
            rule=None,
            curve=None,
            fitted=problem.criterion,
            sums=grown.sums,
        )
        if options["prune"] == "cv":
            vars(whole)["fold_trees"] = whole._grow_folds(problem)
        return whole.pruned(options["prune"])

    def pruned(self, prune: Rule) -> Self:
        """The same grown tree, cut back by another rule."""
        rule, curve = prune, self.curve
        if prune == "cv":
            curve = self.validated
            rule = float(self.subtrees.ladder[curve.choice])
        tree, kept = self.grown.tree.cut(self.subtrees.splits(rule))
        fitted, sums = self.criterion, self.grown.sums[kept]
        if any(fitted.n_shared):
            sample, leaves = sample_of(self.rows), tree.route(self.matrix(self.rows))
            fitted = fitted.given_leaves(sample, leaves)
            rows, nodes = tree.paths(leaves)
            sums = fitted.combine(fitted.statistics(sample), nodes, rows, len(tree))
        options = {**self.options, "prune": prune}
        model = replace(self, options=options, rule=rule, curve=curve, fitted=fitted, sums=sums)
        # Neither depends on the pruning, and both are dear.
        vars(model).update({k: v for k, v in vars(self).items() if k in ("subtrees", "fold_trees")})
        model.leaves  # noqa: B018  A family that cannot fit fails here, not at the first prediction.
        return model

    @cached_property
    def subtrees(self) -> Subtrees:
        return Subtrees(self.criterion, self.grown)

    @cached_property
    def _cut(self) -> tuple[Tree, Vector]:
        return self.grown.tree.cut(self.subtrees.splits(self.rule))

    @property
    def tree(self) -> Tree:
        return self._cut[0]

    @property
    def kept(self) -> Vector:
        """Where the subtree's nodes are in the grown tree."""
        return self._cut[1]

    @cached_property
    def leaves(self) -> Leaves:
        return self.fitted.leaves(self.sums)

    @property
    def loglik(self) -> float:
        return -float(self.leaves.cost[self.tree.is_leaf].sum())

    @property
    def n_parameters(self) -> int:
        """The leaves' own parameters, the shared ones in use, and one for each split."""
        is_leaf, criterion = self.tree.is_leaf, self.criterion
        terms = {t for k in np.unique(self.leaves.chosen[is_leaf]) for t in criterion.members[k]}
        shared = sum(criterion.n_shared[t] for t in terms)
        return int(self.leaves.n_free[is_leaf].sum() + shared + (~is_leaf).sum())

    def _grow_folds(self, problem: Problem) -> FoldTrees:
        folds = assign_folds(self.options["folds"], self.nobs, self.options["seed"])
        return FoldTrees.grow(problem, folds, self.options)

    @cached_property
    def fold_trees(self) -> FoldTrees:
        limits = self.options["min_leaf"], self.options["max_depth"]
        sample, bins = sample_of(self.rows), bins_of(self.rows)
        return self._grow_folds(Problem(self.criterion, sample, bins, *limits))

    @cached_property
    def validated(self) -> Curve:
        if self.curve is not None:
            return self.curve
        frame, ladder = self.rows, self.subtrees.ladder
        return self.fold_trees.curve(self.matrix(frame), sample_of(frame), frame.exposure, ladder)

    def route(self, frame: Frame) -> Vector:
        return self.tree.route(self.matrix(frame))

    def distribution(self, frame: Frame) -> Distribution:
        return self.leaves.predict(self.route(frame), frame.exposure)

    def held_out_distribution(self, frame: Frame) -> Distribution:
        return self.fold_trees.predict(self.matrix(frame), frame.exposure, self.rule)

    def parameters(self, frame: Frame) -> pd.DataFrame:
        ends = np.flatnonzero(self.tree.is_leaf)
        columns = self.leaves.table(ends).columns
        return self.leaves.table(self.route(frame), frame.exposure).reindex(columns=columns)

    def nodes(self, frame: Frame) -> Vector:
        return self.tree.ids[self.route(frame)]

    def refit(self, frame: Frame, **changes: Any) -> Self:
        labels = self.options["folds"]
        if np.ndim(labels) and len(frame) != len(labels) and "folds" not in changes:
            changes["folds"] = self._labels_for(frame)
        return super().refit(frame, **changes)

    def _labels_for(self, frame: Frame) -> Vector | int:
        """The user's folds on a subset of the rows, if its index says which rows they are."""
        index = self.rows.index
        if index.is_unique and frame.index.isin(index).all():
            labels = self.options["folds"][index.get_indexer(frame.index)]
            if len(np.unique(labels)) > 1:
                return labels
        return DEFAULT_FOLDS

    def null(self) -> Cadet:
        families = self.criterion.families
        return self.refit(self.rows.without_predictors(), family=families, prune=None)

    def brief(self) -> Content:
        return tree_report.brief(self)

    def describe(self) -> Content:
        return tree_report.describe(self)

    def suggest(self, symptom: str) -> str:
        if symptom in OVERFITTING and self.options["prune"] != "cv":
            return "Let cross-validation choose the size with fit.prune()."
        return super().suggest(symptom)
